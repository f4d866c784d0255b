"""Verdicts and summaries when a grader, `score`, `triggered` or the judge decides."""

import pandas as pd
import pytest

from scorers import analyze, next_round
from scorers.metrics import Metric
from scorers.power import needed, power
from scorers.trial import Judgement, Trial, columns
from tests.scorers.experiments import compare, design_for, frame, passes

SUBJECT = Metric("subject", "rate", "higher", "subject rate", "subject")
WORDS = Metric("words", "number", "lower", "word count", "words")


def kinds(comparison):
    return [finding.kind for finding in comparison.findings]


def judged(*cases, **settings):
    """Each case is a string of pairs: won, lost, tied, unreadable or the same."""
    winners = {"w": "candidate", "l": "baseline", "t": "tie", "?": None, "=": "tie"}
    judgements = [
        Judgement(case_id=f"c{at}", candidate="on", trial=trial, winner=winners[mark], asked=mark != "=")
        for at, marks in enumerate(cases)
        for trial, mark in enumerate(marks)
    ]
    k = len(cases[0])
    trials = [{"activated": [True] * k}] * len(cases)
    return analyze(
        design_for(len(cases), k=k, **{"primary": "judge", **settings}), frame(off=trials, on=trials), judgements
    )


def test_a_higher_score_is_kept_and_told_in_points():
    trials = frame(off=[{"score": [0.4, 0.6] * 5}] * 3, on=[{"score": [0.8, 1.0] * 5}] * 3)
    comparison = compare(trials, primary="score")
    assert (comparison.verdict, comparison.decision, comparison.primary_effect.relative) == ("better", "KEEP", None)
    assert "score is 40 percentage points higher" in comparison.reasons[0]


def test_a_case_whose_score_falls_trips_the_guard():
    low, high = {"score": [0.2, 0.4] * 10}, {"score": [0.8, 1.0] * 10}
    comparison = compare(frame(off=[low] * 4 + [high], on=[high] * 4 + [low]), primary="score")
    assert (comparison.verdict, comparison.decision) == ("better", "REVIEW")
    assert [case.case_id for case in comparison.cases if case.regressed] == ["c4"]


def test_the_k_named_for_constant_scores_settles_them():
    def at(k):
        return compare(frame(off=[{"score": [0.8] * k}], on=[{"score": [0.8] * k}]), primary="score")

    assert at(5).verdict == "inconclusive"
    assert 20 < at(5).next_k < 150
    assert at(at(5).next_k).verdict == "equivalent"


@pytest.mark.parametrize(
    ("primary", "value", "settings", "verdict", "words"),
    [
        ("score", 1, {}, "equivalent", "a loss but no gain"),
        ("subject", 1, {}, "equivalent", "a loss but no gain"),
        ("score", 1, {"passing_at_base": ["c0"]}, "inconclusive", "The graders pass with no work done"),
        ("score", 0, {}, "inconclusive", "score was 0 in every trial"),
        ("subject", 0, {}, "inconclusive", "subject rate was 0 in every trial"),
    ],
)
def test_arms_at_the_floor_or_the_ceiling_say_so(primary, value, settings, verdict, words):
    cases = [{primary: [value] * 60}]
    comparison = compare(frame(off=cases, on=cases), primary=primary, further_metrics=[SUBJECT], **settings)
    assert comparison.verdict == verdict
    assert words in " ".join(comparison.reasons)
    assert "test" not in " ".join(comparison.reasons)


def test_scores_can_match_though_no_trial_passed():
    cases = [passes(0, 100, score=[0.25, 0.5] * 50)]
    analysis = analyze(design_for(1, k=100, primary="score", further_metrics=[SUBJECT]), frame(off=cases, on=cases))
    assert analysis.comparisons[0].verdict == "equivalent"
    assert "the graders can pass" in analysis.cautions[0]


@pytest.mark.parametrize("column", [[87, 12], ["good", "bad"]])
def test_a_frames_own_score_is_left_out_unless_it_is_to_decide(column):
    trials = frame(off=[passes(1, 2, score=column)], on=[passes(1, 2, score=column)])
    assert list(compare(trials).metrics) == ["passed"]
    with pytest.raises(ValueError, match="not from 0 to 1"):
        compare(trials, primary="score")


@pytest.mark.parametrize(
    ("fires", "loaded", "verdict"), [(False, True, "equivalent"), (True, True, "worse"), (False, False, "inconclusive")]
)
def test_a_skill_that_never_fires_is_a_result_when_triggering_decides(fires, loaded, verdict):
    def arm(fired, loaded):
        return [{"triggered": [fired] * 60, "activated": fired, "skill_loaded": loaded}]

    trials = frame(off=arm(fires, True), on=arm(False, loaded))
    analysis = analyze(design_for(1, k=60, primary="triggered"), trials)
    assert (analysis.comparisons[0].verdict, analysis.comparisons[0].per_protocol) == (verdict, None)
    assert ["never loaded" in caution for caution in analysis.cautions] == ([] if loaded else [True])


@pytest.mark.parametrize(
    ("off", "on", "verdict"),
    [
        ([200, 220] * 6, [90, 110] * 6, "better"),
        ([99, 100] * 5, [99, 100] * 5, "inconclusive"),
        ([99, 100] * 15, [99, 100] * 15, "equivalent"),
        ([-5, -6] * 15, [-4, -3] * 15, "worse"),
    ],
)
def test_a_number_decides(off, on, verdict):
    comparison = compare(frame(off=[{"words": off}], on=[{"words": on}]), primary="words", further_metrics=[WORDS])
    assert comparison.verdict == verdict
    assert verdict != "inconclusive" or comparison.next_k >= 29


def test_a_baseline_near_zero_gives_no_percentage():
    trials = frame(off=[{"words": [-1, 1.01] * 20}], on=[{"words": [-1, 1.2] * 20}])
    comparison = compare(trials, primary="words", further_metrics=[WORDS])
    assert comparison.primary_effect.relative is comparison.primary_effect.relative_ci is None
    assert "baseline that may be 0" in comparison.reasons[1]


def test_the_judge_decides_against_even():
    analysis = judged("w" * 9 + "t", "w" * 8 + "ll")
    comparison = analysis.comparisons[0]
    effect = comparison.primary_effect
    assert (comparison.verdict, comparison.decision, analysis.cautions) == ("better", "KEEP", [])
    assert (effect.baseline, effect.candidate, effect.effect) == pytest.approx((0.5, 0.875, 0.375))
    assert comparison.judge.ci == pytest.approx((0.5 + effect.ci[0], 0.5 + effect.ci[1]))
    assert [case.effect for case in comparison.cases] == pytest.approx([0.45, 0.3])
    assert "is 88%, where 50% is even" in comparison.reasons[0]
    assert "judge" not in judged("w" * 10, primary="passed").comparisons[0].metrics


@pytest.mark.parametrize(
    ("cases", "verdict", "words", "counts"),
    [
        (["wwww"], "inconclusive", "A fresh experiment", (4, 0, 0)),
        (["w"] * 8, "better", "100%", (8, 0, 0)),
        (["l" * 8 + "=" * 20], "worse", "In 20 of 28 pairs the two submissions were the same", (8, 0, 20)),
        (["wltt" * 20 + "?"], "equivalent", "could not be read for 1 pair", (80, 1, 0)),
        (["t" * 80], "inconclusive", "Every pair was a tie", (80, 0, 0)),
        (["===="], "inconclusive", "was not asked and there is no win rate", (0, 0, 4)),
        (["??=="], "inconclusive", "could be read", (0, 2, 2)),
    ],
)
def test_the_judge_is_credited_only_with_what_it_answered(cases, verdict, words, counts):
    comparison = judged(*cases).comparisons[0]
    judge = comparison.judge
    assert (comparison.verdict, (judge.pairs, judge.missing, judge.alike)) == (verdict, counts)
    assert words in " ".join(comparison.reasons)
    assert (judge.win_rate is None) == (judge.pairs == 0)


def test_the_judge_cannot_stop_a_run_early():
    with pytest.raises(ValueError, match="Set it to fixed"):
        design_for(1, primary="judge", stop="early")


def test_cases_without_the_metric_are_not_missing():
    trials = frame(off=[passes(2, 20), {"triggered": [True] * 20}], on=[passes(19, 20), {"triggered": [True] * 12}])
    design = design_for(2, k=20, measured_on={"passed": ["c0"], "triggered": ["c1"]}, closed=True)
    analysis = analyze(design, trials)
    assert (analysis.cautions, analysis.complete, analysis.comparisons[0].decision) == ([], True, "KEEP")
    assert "missing_unevenly" in kinds(compare(trials))


def test_a_closed_design_owes_nothing_and_keeps_its_stricter_level():
    trials = frame(off=[passes(2, 6)], on=[passes(4, 6)])
    running, closed = (design_for(1, k=30, stop="early", closed=closed) for closed in (False, True))
    assert (len(next_round(running, trials)), next_round(closed, trials)) == (2, [])
    assert analyze(closed, trials).comparisons[0].metrics == analyze(running, trials).comparisons[0].metrics


def test_an_arm_is_summed_up_by_grader_and_broken_ones_are_named():
    facts = [
        {"score": 1.0, "grades": {"subject": 1, "words": 90}, "tool_calls": {"read": 3}, "ran_tests": True},
        {"score": 0.5, "grades": {"subject": 0, "words": 110}, "tool_calls": {"shell": 1}, "ran_tests": False},
        {"grades": {"words": 100}},
    ]
    trials = [
        Trial(case_id="c0", arm="on", trial=at, status="completed", reasons={"subject": "why"}, **each)
        for at, each in enumerate(facts)
    ]
    analysis = analyze(design_for(1, further_metrics=[SUBJECT, WORDS]), pd.DataFrame(columns(trials)))
    off, on = analysis.arms
    levels = {name: (each.level.value, each.trials, each.missing) for name, each in on.graders.items()}
    assert levels == {"subject": (0.5, 2, 1), "words": (100, 3, 0)}
    assert (on.score.value, on.tool_calls, on.ran_tests.value) == (0.75, {"read": 1.5, "shell": 0.5}, 0.5)
    assert 0 < on.score.ci[0] < 0.5 < on.score.ci[1] <= 1
    assert off.score is off.tool_calls is off.ran_tests is off.graders["words"].level.value is None
    assert "subject broke in 1 of 3 trials" in analysis.cautions[0]
    assert "`leverlab regrade`" in analysis.cautions[0]


def test_the_judge_needs_about_the_textbook_number_of_pairs():
    # One proportion, 70% against 50%, needs 47 for 80% power, and a few more with the continuity correction.
    assert 47 <= 2 * needed(design_for(2, primary="judge"), 0.2).k <= 60


def test_power_comes_from_the_measured_cases_and_trials_from_all():
    alone = power(design_for(2, primary="score"), 0.2, runs=200)
    among_others = power(design_for(6, primary="score", measured_on={"score": ["c0", "c1"]}), 0.2, runs=200)
    assert (among_others.better, among_others.trials) == (alone.better, pytest.approx(3 * alone.trials))
