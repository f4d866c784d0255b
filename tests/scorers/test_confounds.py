import pytest

from scorers.confounds import across
from scorers.result import ArmSummary, Result
from tests.scorers.experiments import compare, frame, passes, traits_of


@pytest.mark.parametrize(
    ("lever", "off", "on", "confound"),
    [
        ("skill", {"cli": "claude", "model": "a"}, {"cli": "claude", "model": "a"}, None),
        ("skill", {"cli": "claude", "model": "a"}, {"model": [None] * 20}, None),
        ("skill", {"model": "a"}, {"model": ["a"] * 19 + [None]}, None),
        ("model", {"model": "a"}, {"model": "b"}, None),
        ("table", {"model": "a"}, {"model": "b"}, None),
        ("cli", {}, {}, "differ in CLI"),
        ("table", {"cli": "claude"}, {"cli": "codex"}, "CLI (claude against codex)"),
        ("skill", {"model": "a"}, {"model": "b"}, "skill and model (a against b)"),
        ("none", {"model": "a"}, {"model": "b"}, "should be identical"),
        ("model", {"model": "a", "cli_version": "1"}, {"model": "b", "cli_version": "2"}, "more than one thing"),
        ("skill", {"cli_version": ["1", "2"] * 10}, {"cli_version": ["1", "2"] * 10}, "CLI version changed"),
        ("model", {"model": "a"}, {"model": ["b", "c"] * 10}, "model changed during the experiment in on: b, c"),
    ],
)
def test_a_confounded_gain_is_only_suggestive(lever, off, on, confound):
    comparison = compare(frame(off=[passes(2, 20, **off)], on=[passes(18, 20, **on)]), lever=lever)
    if confound is None:
        assert (comparison.verdict, comparison.decision, comparison.confounds) == ("better", "KEEP", [])
    else:
        assert (comparison.verdict, comparison.decision) == ("suggestive", "REVIEW")
        assert confound in comparison.confounds[0]


def job(cli="claude", model="a", lever="skill", setting="x"):
    arm = ArmSummary(name="on", trials=1, errors=0, clis=[cli] if cli else [], models=[model] if model else [])
    texts = dict.fromkeys(("id", "name", "report", "started_at", "stop"), "")
    lists = {name: [] for name in ("confounds", "cautions", "comparisons")}
    settings = {"on": {lever: setting}}
    return Result(
        complete=True,
        simulated=False,
        k=1,
        margin=0.1,
        lever=lever,
        traits=traits_of(lever),
        arms=[arm],
        settings=settings,
        **texts,
        **lists,
    )


@pytest.mark.parametrize(
    ("other", "confound"),
    [
        (job(), None),
        (job(model="b"), None),
        (job(setting="y"), None),
        (job(cli=None, model=None, setting="y"), None),
        (job(cli="codex"), "different CLIs (claude, codex)"),
        (job(model="b", setting="y"), "more than one thing: model, lever"),
    ],
)
def test_jobs_that_differ_in_cli_or_in_two_things_cannot_be_compared(other, confound):
    found = across([job(), other])
    assert confound in found[0] if confound else found == []
