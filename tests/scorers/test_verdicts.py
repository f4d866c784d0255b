"""Verdicts, decisions and guards, on trials written out."""

import numpy as np
import pandas as pd
import pytest

from scorers import analyze
from tests.scorers.experiments import compare, design_for, frame, passes


def outcome(comparison):
    return comparison.verdict, comparison.decision


def costs(mean, k):
    return list(mean * np.linspace(0.9, 1.1, k))


def answers(*outcomes, k=3):
    return [{"outcome": [each] * k, "passed": each == "pass"} for each in outcomes]


def test_one_task_falling_from_all_to_none_is_worse():
    comparison = compare(frame(off=[passes(20, 20)], on=[passes(0, 20)]))
    assert outcome(comparison) == ("worse", "REVERT")
    assert comparison.metrics["passed"].ci_new_cases is None
    assert "On this case, the candidate's pass rate is 100 percentage points lower" in comparison.reasons[0]


def test_a_clear_gain_is_kept():
    comparison = compare(frame(off=[passes(8, 20)] * 3, on=[passes(16, 20)] * 3))
    assert outcome(comparison) == ("better", "KEEP")
    assert comparison.metrics["passed"].effect_size.value == pytest.approx(0.8449, abs=1e-4)


@pytest.mark.parametrize(("cost", "decision"), [(0.5, "KEEP"), (1.0, "REVERT"), (None, "REVIEW")])
def test_cost_decides_between_equivalent_arms(cost, decision):
    on = passes(200, 400, cost_usd=cost and costs(cost, 400))
    trials = frame(off=[passes(200, 400, cost_usd=cost and costs(1, 400))], on=[on])
    assert outcome(compare(trials)) == ("equivalent", decision)


@pytest.mark.parametrize(
    ("off", "on", "settings", "why"),
    [
        (passes(0, 100), passes(0, 100), {}, "Every trial failed"),
        (passes(100, 100), passes(100, 100), {"passing_at_base": ["c0"]}, "no work done"),
        (passes(100, 100), passes(100, 100, activated=False), {}, "never fired"),
        (passes(100, 100), passes(100, 100, skill_loaded=False, activated=False), {}, "never loaded"),
        (passes(100, 100), passes(100, 100, denied=[("Bash",)] * 100), {}, "denied"),
    ],
)
def test_trials_that_could_not_show_a_difference_are_not_equivalent(off, on, settings, why):
    assert compare(frame(off=[passes(100, 100)], on=[passes(100, 100)])).verdict == "equivalent"
    comparison = compare(frame(off=[off], on=[on]), **settings)
    assert outcome(comparison) == ("inconclusive", "REVIEW")
    assert why in comparison.reasons[1]
    assert comparison.next_k is None


def test_arms_that_fail_at_the_same_cost_are_not_equivalent():
    cases = [passes(0, 100, cost_usd=costs(1, 100))]
    analysis = analyze(design_for(1, k=100, primary="cost_usd"), frame(off=cases, on=cases))
    assert analysis.comparisons[0].verdict == "inconclusive"
    assert "No trial passed" in analysis.cautions[0]


def test_an_inconclusive_result_names_a_larger_experiment():
    comparison = compare(frame(off=[passes(4, 10)] * 3, on=[passes(6, 10)] * 3))
    assert outcome(comparison) == ("inconclusive", "REVIEW")
    assert 30 < comparison.next_k < 200
    assert f"k={comparison.next_k}" in comparison.reasons[-1]


@pytest.mark.parametrize(
    ("primary", "direction", "verdict"),
    [("seconds", None, "better"), ("value", "lower", "better"), ("value", "higher", "worse")],
)
def test_which_way_is_better_follows_the_metric(primary, direction, verdict):
    trials = frame(off=[{primary: costs(2, 10)}], on=[{primary: costs(1, 10)}])
    comparison = compare(trials, primary=primary, direction=direction)
    assert comparison.verdict == verdict
    assert comparison.metrics[primary].relative == pytest.approx(-0.5)


@pytest.mark.parametrize(("k", "verdict"), [(1, "inconclusive"), (3, "inconclusive"), (4, "better")])
def test_constant_values_differ_only_where_the_permutation_test_agrees(k, verdict):
    trials = frame(off=[passes(0, k, cost_usd=0.7)], on=[passes(k, k, cost_usd=0.1)])
    assert compare(trials).verdict == verdict
    by_cost = compare(trials, primary="cost_usd")
    assert by_cost.verdict == verdict
    assert (by_cost.metrics["cost_usd"].ci is None) == (verdict == "inconclusive")
    assert by_cost.metrics["cost_usd"].effect_size.value is None


@pytest.mark.parametrize(("k", "verdict"), [(5, "inconclusive"), (30, "equivalent")])
def test_equal_constants_are_equivalent_only_in_enough_trials(k, verdict):
    cases = [{"turns": [3] * k}]
    assert compare(frame(off=cases, on=cases), primary="turns").verdict == verdict


@pytest.mark.parametrize(
    ("off", "on", "settings", "guard"),
    [
        ([passes(2, 20)] * 4 + [passes(19, 20)], [passes(18, 20)] * 4 + [passes(5, 20)], {}, "worse on 1 case: c4"),
        ([passes(4, 20, lint=True)], [passes(18, 20, lint=False)], {}, "lint pass rate is clearly lower"),
        ([passes(4, 20, build=True)], [passes(18, 20, build=False)], {}, "build pass rate is clearly lower"),
        ([passes(20, 40, cost_usd=costs(1, 40))], [passes(38, 40, cost_usd=costs(9, 40))], {}, "more than doubled"),
        ([passes(4, 20)], [{"passed": [True] * 10 + [None] * 10}], {}, "missing more often"),
        ([passes(4, 20)], [passes(18, 19)], {}, "incomplete"),
        ([passes(8, 10, cost_usd=costs(2, 10))], [passes(7, 10, cost_usd=costs(1, 10))], {"primary": "cost_usd"}, "up"),
    ],
)
def test_each_guard_holds_back_a_better_candidate(off, on, settings, guard):
    comparison = compare(frame(off=off, on=on), **settings)
    assert outcome(comparison) == ("better", "REVIEW")
    assert [guard in sentence for sentence in comparison.guards] == [True]


def test_a_case_that_is_only_a_little_worse_trips_no_guard():
    trials = frame(off=[passes(2, 10)] * 9 + [passes(7, 10)], on=[passes(8, 10)] * 9 + [passes(3, 10)])
    assert outcome(compare(trials)) == ("better", "KEEP")


@pytest.mark.parametrize("fixes", [2, 9])
def test_turning_an_abstention_into_a_wrong_answer_needs_review(fixes):
    trials = frame(off=answers(*["fail"] * fixes, "inconclusive"), on=answers(*["pass"] * fixes, "wrong"))
    comparison = compare(trials, lever="function")
    assert comparison.decision == "REVIEW"
    assert [case.case_id for case in comparison.cases if case.regressed] == [f"c{fixes}"]


def test_repeats_of_deterministic_code_add_no_certainty_about_other_cases():
    def analysis(k):
        trials = frame(off=answers("fail", "fail", "pass", k=k), on=answers("pass", "pass", "pass", k=k))
        return analyze(design_for(3, k=k, lever="function"), trials)

    often = analysis(50)
    effect = often.comparisons[0].metrics["passed"]
    assert effect.ci == analysis(1).comparisons[0].metrics["passed"].ci and effect.ci[0] < 0
    assert "the evidence is the number of cases (3)" in often.cautions[1]
    assert "fewer than 10" in often.cautions[0]


@pytest.mark.parametrize(("broken", "expected"), [(2, ("inconclusive", "REVIEW")), (6, ("worse", "REVERT"))])
@pytest.mark.parametrize(("k", "stop"), [(1, "fixed"), (182, "fixed"), (182, "early")])
def test_deterministic_code_gets_the_same_result_at_any_k(broken, expected, k, stop):
    trials = frame(off=answers(*["pass"] * 10, k=k), on=answers(*["fail"] * broken, *["pass"] * (10 - broken), k=k))
    comparison = compare(trials, lever="function", stop=stop)
    assert outcome(comparison) == expected and comparison.next_k is None
    assert ("Add more cases" in comparison.reasons[-1]) == (broken == 2)


def test_deterministic_code_that_fixes_enough_cases_is_kept():
    trials = frame(off=answers(*["fail"] * 6, *["pass"] * 4), on=answers(*["pass"] * 10))
    assert outcome(compare(trials, lever="ref")) == ("better", "KEEP")


@pytest.mark.parametrize(("gain", "fewest", "most"), [(0.0, 0, 5), (0.2, 95, 100)])
def test_noisy_functions_are_kept_only_for_a_real_gain(gain, fewest, most):
    design, random = design_for(10, k=5, primary="value", direction="lower", lever="function"), np.random.default_rng(0)
    trials = pd.DataFrame({"case_id": np.tile(design.cases, 10), "arm": np.repeat(design.arms, 50)})
    runs = (trials.assign(value=random.normal(np.repeat([100, 100 * (1 - gain)], 50), 10)) for _ in range(100))
    assert fewest <= sum(analyze(design, run).comparisons[0].decision == "KEEP" for run in runs) <= most
