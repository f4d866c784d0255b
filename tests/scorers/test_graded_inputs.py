"""How tables and the history supply the statistics with scores."""

from types import SimpleNamespace

import pytest

from pipelines.commands.plan import assumptions, check
from pipelines.errors import InputError
from pipelines.importers.tables import read_table
from pipelines.results.likeness import Like
from scorers.power import USUAL
from tests.benchmarks.graded import NUMBER
from tests.scorers.experiments import design_for


def table(tmp_path, score, **options):
    (path := tmp_path / "trials.csv").write_text(f"case,arm,passed,Score,triggered\na,off,1,{score},yes\n")
    return read_table(path, **options)


def flags(**given):
    return SimpleNamespace(**{"effect": None, "rate": None, "sigma": None, "saving": None, **given})


def assumed(primary, rows=(), **given):
    design = design_for(1, primary=primary, further_metrics=[NUMBER])
    check(flags(**given), design)
    like = Like(same=[{"case_id": "c0", **row} for row in rows], nearest=[])
    return assumptions(flags(**given), design, SimpleNamespace(like=[like]))


@pytest.mark.parametrize("score", ["0.5", "87", "good"])
def test_a_tables_score_is_not_read_unasked(tmp_path, score):
    read = table(tmp_path, score)
    assert (read.trials[0].score, read.trials[0].triggered, read.unused) == (None, None, ["Score", "triggered"])


@pytest.mark.parametrize("asked", [{"primary": "score"}, {"renamed": {"score": "Score"}}])
def test_a_score_that_is_asked_for_lies_from_0_to_1(tmp_path, asked):
    assert table(tmp_path, "0.5", **asked).trials[0].score == 0.5
    with pytest.raises(InputError, match="is above 1"):
        table(tmp_path, "87", **asked)


def test_a_plan_takes_the_spread_of_scores_from_the_history():
    steady, wild = (assumed("score", [{"score": each} for each in pair * 30])[0] for pair in ([0.4, 0.6], [0, 1]))
    assert steady.means == wild.means == [0.5]
    assert steady.all_or_nothing < 0.1 < 0.95 < wild.all_or_nothing
    assert assumed("score", rate=0.8)[0].all_or_nothing == USUAL.all_or_nothing


@pytest.mark.parametrize("primary", [NUMBER.name, "judge"])
def test_a_plan_assumes_what_the_history_has_no_column_for(primary):
    assert assumed(primary, [{"passed": True}])[1].startswith("assuming")
    with pytest.raises(InputError, match="--rate does not apply"):
        assumed(primary, rate=0.5)
