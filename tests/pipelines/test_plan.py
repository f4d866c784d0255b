import json
from pathlib import Path

import pytest

from pipelines.cli import main
from pipelines.store import Store
from scorers.trial import Trial

CASES = ("split-bill", "due-date", "parse-amount")  # of the bundled example


@pytest.fixture
def plan(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main(["plan", *arguments])
        return status, *capsys.readouterr()

    return run


def remember(cli, model, cost_usd):
    experiment = Store(Path(".leverlab").resolve()).new_experiment("earlier")
    experiment.describe(name="earlier", lever="skill", spec={"agent": {"model": model}})
    facts = {"arm": "baseline", "status": "completed", "cli": cli, "model": model, "cost_usd": cost_usd, "seconds": 60}
    trials = [Trial(case_id=case, trial=at, passed=at <= 2, **facts) for case in CASES for at in range(1, 10)]
    experiment.journal.append("attempts", *trials)


def test_with_no_history_it_states_its_assumptions_and_writes_nothing(plan, tmp_path):
    status, out, _ = plan("agent=claude", "k=20", "budget_usd=10", "--effect", "0.2")
    assert status == 0
    assert "Trials: 120 (3 cases × 2 arms × k=20)" in out
    assert "about $60.00, at $0.50 a trial (assumed" in out
    assert "may run out" in out and "A budget of $10.00 covers k=3, which" in out
    assert "assuming a baseline pass rate of 50%" in out
    assert "A gain of 20 percentage points needs k=" in out
    assert list(tmp_path.iterdir()) == []


def test_cost_time_and_rates_come_from_like_trials_alone(plan):
    remember("claude", "small", cost_usd=0.25)
    remember("claude", "large", cost_usd=9)
    remember("codex", "small", cost_usd=9)
    figures = json.loads(plan("agent=claude", "agent.model=small", "json=true")[1])
    assert (figures["trials"], figures["cost_usd"], figures["seconds"]) == (60, 15, 15 * 60)
    assert figures["assumptions"]["means"] == [0.25] * 3


def test_the_k_that_it_names_has_the_power_that_it_states(plan):
    arguments = "stop=early", "json=true", "--effect", "0.25", "--rate", "0.4"
    needed = json.loads(plan(*arguments)[1])["needed"]
    assert json.loads(plan(f"k={needed['k']}", *arguments)[1])["wanted"] == needed
    assert needed["better"] >= 0.8
    assert needed["trials"] < 6 * needed["k"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["k=1"], "Smallest detectable effect: none"),
        (["--rate", "0.95"], "more than the baseline leaves room for"),
        (["primary=cost_usd", "--sigma", "0.2"], "lognormal cost with sigma 0.2"),
        (["primary=cost_usd", "--effect", "0.4"], "KEEP also needs a pass rate shown within 10 points"),
        (["agent=claude", "budget_usd=1"], "does not cover one round, which costs about $3.00"),
        (["lever=function"], "only more cases add power"),
    ],
)
def test_it_says_what_limits_the_design(plan, arguments, words):
    assert words in plan(*arguments)[1]


@pytest.mark.parametrize(
    "flags", [["--effect", "15"], ["--effect", "nan"], ["--rate", "40"], ["--sigma", "1"], ["--saving", "0.3"]]
)
def test_a_bad_flag_is_named(plan, flags):
    status, _, err = plan(*flags)
    assert (status, flags[0] in err) == (2, True)


def test_each_model_has_its_own_price_and_a_budget_says_what_it_can_show(plan):
    arms = "lever=model", "agent=claude", "lever.baseline=opus", "lever.candidates=[haiku]"
    figures = json.loads(plan(*arms, "goal=cheaper", "margin=0.3", "budget_usd=40", "json=true")[1])
    opus, haiku = figures["trial_usd"].values()
    assert opus > 2 * haiku > 0 and figures["assumptions"]["saving"] == pytest.approx(1 - haiku / opus)
    assert figures["budget"]["k"] == 40 // (3 * (opus + haiku))
    assert figures["budget"]["detectable"]["kept"] >= 0.8 <= figures["needed"]["kept"]


def test_a_model_is_not_priced_as_one_whose_name_holds_its_own(plan):
    remember("claude", "small-mini", cost_usd=9)
    assert json.loads(plan("agent=claude", "agent.model=small", "json=true")[1])["cost_usd"] == 30
