"""The figures and cautions of an analysis, and what must hold for any trials."""

import math
import subprocess
import sys
from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from scorers import Design, analyze
from scorers.result import Analysis
from scorers.trial import Judgement, Trial, columns
from tests.scorers.experiments import compare, design_for, frame, passes


def test_records_load_without_numpy_and_scheduling_without_scipy_stats():
    script = """
import sys, scorers.trial, scorers.result, scorers.confounds
from scorers import Design
assert not {"numpy", "pandas", "scipy"} & set(sys.modules)
from scorers import next_round
import scorers.power
assert not {"pingouin", "scipy.stats"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr == ""


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"cases": []}, "cases is empty"),
        ({"cases": ["a", "a"]}, "more than once"),
        ({"candidates": "on"}, "list of names"),
        ({"candidates": ["off"]}, "both the baseline and a candidate"),
        ({"k": 0}, "k is 0"),
        ({"stop": "soon"}, "fixed or early"),
        ({"primary": "speed"}, "Choose one of: passed"),
        ({"margin": 0}, "above 0"),
        ({"margin": 10}, "as 0.1"),
        ({"seed": -1}, "0 or more"),
        ({"direction": "up"}, "lower or higher"),
    ],
)
def test_a_bad_design_names_the_cause(change, cause):
    with pytest.raises(ValueError, match=cause):
        Design(**{"cases": ["a"], "baseline": "off", "candidates": ["on"], **change})


@pytest.mark.parametrize("trials", [pd.DataFrame(), pd.DataFrame(columns([])), frame(off=[passes(1, 2)])])
def test_with_nothing_to_compare_every_figure_is_null(trials):
    analysis = analyze(design_for(1), trials)
    comparison = analysis.comparisons[0]
    assert (analysis.complete, comparison.verdict, comparison.decision) == (False, "inconclusive", "REVIEW")
    assert comparison.metrics["passed"].effect is comparison.metrics["passed"].ci is None


def test_each_case_weighs_the_same_and_a_table_is_complete_with_any_counts():
    trials = frame(off=[passes(0, 2), passes(10, 20), passes(1, 1)], on=[passes(3, 3), passes(5, 10)])
    analysis = analyze(design_for(3, k=20, lever="table"), trials)
    assert analysis.complete
    assert analysis.comparisons[0].metrics["passed"].effect == 0.5
    assert analysis.cautions == ["on has no pass rate for 1 case, left out of its comparison: c2."]


def test_the_interval_for_new_cases_is_the_paired_t_interval():
    off, on = np.array([2, 10, 18, 5, 9]), np.array([15, 9, 20, 18, 4])
    effect = compare(frame(off=[passes(n, 20) for n in off], on=[passes(n, 20) for n in on])).metrics["passed"]
    assert effect.ci_new_cases == pytest.approx(stats.ttest_rel(on / 20, off / 20).confidence_interval())


def test_two_cases_that_agree_exactly_do_not_prove_the_rest():
    low, high = compare(frame(off=[passes(0, 20)] * 2, on=[passes(20, 20)] * 2)).metrics["passed"].ci_new_cases
    assert low <= 0 < high


def test_errors_are_not_scored_and_the_caution_bounds_them():
    on = passes(8, 10, status=["error"] * 2 + ["timeout"] * 8)
    analysis = analyze(design_for(1), frame(off=[passes(5, 10, status="completed")], on=[on]))
    assert not analysis.complete
    assert (analysis.arms[1].trials, analysis.arms[1].errors, analysis.arms[1].pass_rate.value) == (8, 2, 0.75)
    assert "could be +10 to +30 percentage points" in analysis.cautions[0]


def test_candidates_and_secondary_metrics_are_corrected():
    off, on = ([passes(n, 20, lint=passes(n, 20)["passed"], build=True)] for n in (6, 14))
    alone = compare(frame(off=off, on=on))
    among = analyze(design_for(1, 2, k=20), frame(off=off, on0=on, on1=off)).comparisons[0]
    p = alone.metrics["passed"].p
    assert (among.ci_level, among.metrics["passed"].p) == pytest.approx((0.975, 2 * p))
    assert among.metrics["passed"].ci[0] < alone.metrics["passed"].ci[0]
    assert (alone.metrics["lint"].secondary, alone.metrics["lint"].p) == (True, pytest.approx(2 * p))


def test_an_arm_is_summarised():
    cases = [passes(5, 10, cost_usd=1.0, seconds=3.0, value=range(10)), passes(10, 10, cost_usd=2.0, seconds=3.0)]
    arm = analyze(design_for(2), frame(off=cases, on=cases)).arms[0]
    assert (arm.cost_per_pass.value, arm.seconds_per_pass.value, arm.mean_cost_usd, arm.pass_k) == (2, 4, 1.5, 5)
    assert arm.pass_at_k.value == pytest.approx(1 - 0.5 / math.comb(10, 5))
    assert arm.pass_hat_k.value == pytest.approx(0.5 + 0.5 / math.comb(10, 5))
    assert (arm.median_value, arm.p95_value) == pytest.approx((4.5, 8.55))
    assert arm.pass_rate.ci == pytest.approx(stats.binomtest(15, 20).proportion_ci(method="wilson"))


def test_activation_is_reported_beside_the_effect_and_never_decides():
    on = [passes(6, 10, activated=[True] * 6 + [False] * 4), passes(5, 10, activated=[True] + [False] * 9)]
    design = design_for(2, should_activate={"c0": True, "c1": False})
    analysis = analyze(design, frame(off=[passes(5, 10)] * 2, on=on))
    arm, comparison = analysis.arms[1], analysis.comparisons[0]
    assert (arm.activation_rate, arm.triggers.hit_rate.value, arm.triggers.false_fire_rate.value) == (0.35, 0.6, 0.1)
    assert (comparison.per_protocol.trials, comparison.per_protocol.effect) == (7, 0.5)
    assert comparison.verdict == "inconclusive"
    assert analysis.arms[0].activation_rate is analysis.arms[0].triggers is None


@pytest.mark.parametrize(
    ("winners", "rate", "pairs"),
    [(["tie"] * 7, 0.5, 7), (["candidate", "candidate", "tie", "baseline", None], 0.625, 4), ([None], None, 0)],
)
def test_the_judge_counts_a_tie_half_and_leaves_out_unreadable_answers(winners, rate, pairs):
    judgements = [Judgement(case_id="c0", candidate="on", trial=1, winner=winner) for winner in winners]
    judge = analyze(design_for(1), pd.DataFrame(), judgements).comparisons[0].judge
    assert (judge.win_rate, judge.pairs, judge.missing) == (rate, pairs, len(winners) - pairs)
    assert judge.ci is None if rate is None else judge.ci[0] < rate < judge.ci[1]


def test_what_the_trials_recorded_becomes_cautions():
    on = passes(1, 2, tampered=[("tests/a.py",), ()], denied=[(), ("Bash",)], skill_loaded=[True, False])
    trials = frame(off=[passes(1, 2, cost_estimated=True)], on=[on])
    assert analyze(design_for(1, k=2), trials).cautions == [
        "1 of 2 trials of on changed protected files: tests/a.py.",
        "1 of 2 trials of on had tool calls denied by the set-up: Bash.",
        "The CLI did not load the skill in 1 of 2 trials of on.",
        "Costs are estimated from token counts and list prices; the CLI did not report them.",
    ]


def test_the_last_look_is_the_result():
    rounds = {"trial": range(1, 9)}
    comparison = compare(frame(off=[passes(2, 8, **rounds)] * 2, on=[passes(7, 8, **rounds)] * 2), stop="early", k=20)
    assert [(look.round, look.trials) for look in comparison.looks] == [(at, 4 * at) for at in range(1, 9)]
    assert comparison.looks[-1].ci == comparison.metrics["passed"].ci


def numbers(record):
    if isinstance(record, dict):
        record = list(record.values())
    if isinstance(record, list | tuple):
        return [number for part in record for number in numbers(part)]
    return [record] if isinstance(record, float) else []


TRIALS = st.builds(
    Trial,
    case_id=st.sampled_from(["c0", "c1", "c2"]),
    arm=st.sampled_from(["off", "on"]),
    trial=st.integers(1, 2),
    status=st.sampled_from(["completed"] * 5 + ["error"]),
    passed=st.sampled_from([True, False, None]),
    cost_usd=st.sampled_from([0.0, 0.1, 0.7, 1e6, None]),
    value=st.sampled_from([-3.0, 0.0, 0.1, 2.0, None]),
)
DESIGNS = st.builds(
    design_for,
    cases=st.just(3),
    k=st.sampled_from([1, 4, 300]),
    stop=st.sampled_from(["fixed", "early"]),
    primary=st.sampled_from(["passed", "cost_usd", "value"]),
    lever=st.sampled_from([None, "function", "table"]),
)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(derandomize=True, deadline=None, max_examples=80)
@given(DESIGNS, st.lists(TRIALS, max_size=30) | st.lists(TRIALS, min_size=15, max_size=30))
def test_any_trials_give_finite_figures_whatever_their_order_and_names(design, trials):
    table = pd.DataFrame(columns(trials))
    analysis = analyze(design, table)
    figures = numbers(msgspec.to_builtins(analysis))
    assert np.isfinite(figures).all()
    assert msgspec.convert(analysis.to_dict(), Analysis) == analysis
    for effect in analysis.comparisons[0].metrics.values():
        assert effect.ci is None or effect.ci[0] <= effect.effect <= effect.ci[1]

    renamed = table.sample(frac=1, random_state=0).replace({"arm": {"off": "z", "on": "a"}})
    assert numbers(msgspec.to_builtins(analyze(replace(design, baseline="z", candidates=["a"]), renamed))) == figures
