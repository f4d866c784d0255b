"""`goal=cheaper`: no worse than the margin, and clearly cheaper."""

from dataclasses import replace

import numpy as np
import pytest

from scorers import analyze
from scorers.power import Assumptions, detectable, needed, power
from tests.benchmarks.savings import kept, truth_of
from tests.scorers.experiments import compare, design_for, run_experiment
from tests.scorers.test_decisions import arms
from tests.scorers.test_verdicts import outcome


@pytest.mark.parametrize(
    ("on", "saving", "expected"),
    [
        (700, 0.5, ("no_worse", "KEEP")),
        (650, 0.5, ("no_worse", "KEEP")),  # clearly lower, but within the margin
        (740, 0.5, ("better", "KEEP")),
        (735, 0.5, ("no_worse", "KEEP")),  # higher by the one-sided test alone
        (620, 0.5, ("worse", "REVERT")),
        (700, 0, ("no_worse", "REVERT")),
        (700, -0.5, ("no_worse", "REVERT")),
        (800, -0.5, ("better", "REVIEW")),
    ],
)
def test_it_takes_both_no_worse_and_cheaper(on, saving, expected):
    comparison = compare(arms(700, on, k=1000, saving=saving), goal="cheaper")
    assert outcome(comparison) == expected and comparison.ci_level == pytest.approx(0.9)


@pytest.mark.parametrize(("on", "verdict"), [(9.0, "better"), (10.5, "no_worse"), (12.0, "worse")])
def test_the_bad_end_follows_the_metrics_direction(on, verdict):
    trials = arms(700, 700, k=1000)
    trials["seconds"] = np.where(trials.arm == "on", on, 10) + np.resize([-1, 1], len(trials))
    assert compare(trials, goal="cheaper", primary="seconds").verdict == verdict


@pytest.mark.parametrize(
    ("columns", "settings", "verdict"),
    [
        ({"skill_loaded": False}, {}, "inconclusive"),
        ({"activated": False}, {}, "inconclusive"),
        ({"denied": [("Bash",)] * 2000}, {}, "inconclusive"),
        ({"status": "crashed"}, {}, "inconclusive"),
        ({"passed": False}, {}, "inconclusive"),
        ({"passed": np.arange(2000) % 20 == 0}, {}, "inconclusive"),
        ({}, {"passing_at_base": ["c0"]}, "inconclusive"),
        ({"cli": ["one"] * 1000 + ["other"] * 1000}, {}, "suggestive"),
    ],
)
def test_a_blind_or_confounded_comparison_is_never_no_worse(columns, settings, verdict):
    comparison = compare(arms(700, 700, k=1000).assign(**columns), goal="cheaper", **settings)
    assert outcome(comparison) == (verdict, "REVIEW") and comparison.next_k is None


def test_the_next_k_is_sized_for_the_one_sided_question_and_for_the_cost():
    trials = arms(14, 14, k=20)
    k = compare(trials, goal="cheaper").next_k
    assert compare(arms(round(0.7 * k), round(0.7 * k), k), goal="cheaper").decision == "KEEP"
    assert power(design_for(1, k=k, stop="early", goal="cheaper"), 0, Assumptions([0.7]), runs=300).kept > 0.7
    noisy = arms(60, 60, k=60, saving=0.1)
    noisy["cost_usd"] *= np.resize([0.1, 0.2, 2.7], 120)
    comparison = compare(noisy, goal="cheaper")
    assert outcome(comparison) == ("no_worse", "REVIEW") and comparison.next_k > 60


@pytest.mark.parametrize(("rate", "cost", "decision"), [(0.8, 0.4, "KEEP"), (0.8, 2, "REVERT"), (0.3, 0.4, "REVERT")])
def test_early_stopping_ends_once_the_decision_is_known(rate, cost, decision):
    design = design_for(4, k=60, stop="early", goal="cheaper", margin=0.2)
    trials = run_experiment(
        design, [[0.8] * 4, [rate] * 4], np.random.default_rng(1), 0.3, beside={"cost_usd": [1, cost]}
    )
    analysis = analyze(design, trials)
    assert analysis.complete and len(trials) < 300
    assert analysis.comparisons[0].decision == decision


@pytest.mark.parametrize("stop", ["fixed", "early"])
def test_a_candidate_at_the_margin_is_seldom_kept(stop):
    design = design_for(3, goal="cheaper", stop=stop, margin=0.2)
    assert kept(design, truth_of([0.5, 0.7, 0.9], [0.3, 0.5, 0.7], 0.6, 0.3), k=20)[0] < 0.055


def test_power_follows_the_goal():
    design = design_for(4, goal="cheaper")
    found = needed(design, 0)
    # One side at 5%, for 50% in both arms and a margin of 10 points, takes 310 trials an arm.
    assert found.trials == pytest.approx(2 * 310, rel=0.12)
    sized = replace(design, k=found.k)
    assert detectable(sized).margin == pytest.approx(0.1, abs=0.011)
    assert power(sized, -0.1).no_worse < 0.06
    assert power(sized, 0, Assumptions(saving=0)).kept < 0.04
