import numpy as np
import pytest

from scorers import Design, analyze
from scorers.ranking import entrants, rank
from scorers.result import ArmSummary
from scorers.tally import Tally
from tests.benchmarks.ranking import ranked
from tests.scorers.experiments import design_for, frame, passes
from tests.scorers.test_verdicts import costs


def ranking(settings=None, **arms):
    baseline, *candidates = arms
    design = Design(cases=["c0"], baseline=baseline, candidates=candidates, k=60, **settings or {})
    return analyze(design, frame(**{arm: [case] for arm, case in arms.items()})).ranking


def test_one_candidate_has_no_ranking():
    assert ranking(off=passes(10, 60), a=passes(50, 60)) is None


@pytest.mark.parametrize(("a", "b", "best"), [(30, 55, ["b"]), (52, 55, ["b", "a"]), (12, 14, ["b", "a", "off"])])
def test_arms_stand_in_order_and_only_a_clear_loss_rules_one_out(a, b, best):
    found = ranking(off=passes(10, 60), a=passes(a, 60), b=passes(b, 60, cost_usd=0.5))
    assert ([arm.name for arm in found.arms], found.best) == (["b", "a", "off"], best)
    assert found.arms[0].pass_rate.value == found.arms[0].value == pytest.approx(b / 60)
    assert found.arms[0].cost_per_pass.value == pytest.approx(30 / b)


@pytest.mark.parametrize(("passed", "best"), [(50, ["a"]), (10, ["a", "b"]), (0, ["a", "b"])])
def test_an_arm_that_is_cheap_because_it_gives_up_rules_out_no_other(passed, best):
    off, a, b = (passes(count, 60, cost_usd=costs(usd, 60)) for count, usd in [(50, 3), (passed, 1), (50, 2)])
    found = ranking({"primary": "cost_usd", "pass_margin": 0.3}, off=off, a=a, b=b)
    assert found.best == best and (found.arms[0].caveat is None) == (passed == 50)


@pytest.mark.parametrize(
    "odd", [passes(0, 60, status="crashed"), {"passed": [True] * 20 + [None] * 40}, {"passed": [None] * 60}]
)
def test_an_arm_that_crashed_or_has_gaps_is_neither_the_best_nor_ruled_out(odd):
    found = ranking(off=passes(5, 60), a=passes(30, 60), odd=odd)
    assert set(found.best) == {"a", "odd"}
    assert [arm.name for arm in found.arms if arm.caveat] == ["odd"]


def test_arms_are_ranked_on_the_cases_that_all_have():
    trials = frame(off=[passes(20, 60), passes(0, 60)], on0=[passes(55, 60), passes(0, 60)], on1=[passes(35, 60)])
    found = analyze(design_for(2, 2, k=60), trials).ranking
    assert (found.best, found.cases) == (["on0"], 1)


def test_a_confounded_ranking_is_suggestive():
    assert ranking(off=passes(5, 60, cli="x"), a=passes(9, 60, cli="y"), b=passes(50, 60, cli="z")).suggestive


def test_tied_arms_are_seldom_ruled_out():
    design, random = design_for(2, 2, k=6, stop="early"), np.random.default_rng(0)
    assert np.mean([ranked(design, [[0.5] * 3], random) for _ in range(30)]) > 0.95


def test_across_jobs_a_large_gain_from_a_low_start_is_not_the_best():
    field = []
    for model, counts in {"small": (1, 5), "large": (8, 9)}.items():
        trials = frame(off=[passes(counts[0], 9)], on=[passes(counts[1], 9)])
        summaries = [ArmSummary(name=f"{model} {arm}", trials=9, errors=0) for arm in ("off", "on")]
        field += entrants(Tally(design_for(1, k=9), trials), summaries, [])
    found = rank(field, suggestive=False)
    assert [arm.name for arm in found.arms] == ["large on", "large off", "small on", "small off"]
    assert found.best[:2] == ["large on", "large off"] and "small off" not in found.best
