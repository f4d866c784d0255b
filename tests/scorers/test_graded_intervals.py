"""The intervals for `score`, a grader's number and the judge, and a quick part of their error-rate grid."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from scorers.effects import interval
from scorers.stats.cells import Pair, summarise
from scorers.stats.choice import mean_difference
from scorers.stats.means import MeanDifference
from scorers.stats.rates import RATES
from scorers.stats.shares import SHARES, WINS, against_even
from scorers.stats.simulation import simulate
from tests.benchmarks.error_rates import graded_cell
from tests.benchmarks.graded import NUMBER, SCORE_GAINS, WORLDS, truth_of
from tests.scorers.experiments import design_for


def cells(*cases):
    index = np.repeat(np.arange(len(cases)), [len(values) for values in cases])
    return summarise(index, np.concatenate(cases).astype(float), (1, len(cases)))[0]


def pairs(values):
    trials = st.lists(st.sampled_from(values), min_size=1, max_size=12)
    cases = st.lists(st.tuples(trials, trials), min_size=1, max_size=3)
    return cases.map(lambda both: Pair(*(cells(*arm) for arm in zip(*both, strict=True))))


@settings(derandomize=True, deadline=None, max_examples=15)
@given(pairs([0, 1]))
def test_scores_of_only_0_and_1_get_the_rates_answer(pair):
    assert SHARES.interval(pair, 0.05) == pytest.approx(np.array(RATES.interval(pair, 0.05)), abs=1e-6)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(pairs([0, 0.25, 0.8, 1]))
def test_a_share_interval_has_width_mirrors_and_agrees_with_p(pair):
    low, high = SHARES.interval(pair, 0.05)
    assert -1 <= low <= pair.effect <= high <= 1
    assert high - low > 0.05
    assert SHARES.interval(Pair(pair.candidate, pair.baseline), 0.05) == pytest.approx((-high, -low), abs=1e-6)
    assert (SHARES.p_value(pair) < 0.05) == (low > 0 or high < 0)


def test_a_share_finds_a_gain_that_a_yes_or_no_would_miss():
    arms, cases, k = SCORE_GAINS["5 graders: 0.6, 0.8"]
    (ending,) = simulate(design_for(cases, k=k, primary="score"), truth_of(arms, cases), 500)
    assert ending.different.mean() > 0.8 > 0.25 > (RATES.p_value(ending.pair) < 0.05).mean()


@pytest.mark.parametrize(("wins", "count"), [(4, 4), (0, 9), (13, 20)])
def test_wins_with_no_ties_get_wilsons_corrected_interval(wins, count):
    ends = WINS.interval(against_even(cells([1] * wins + [0] * (count - wins))), 0.05)
    assert np.add(ends, 0.5) == pytest.approx(stats.binomtest(wins, count).proportion_ci(method="wilsoncc"), abs=1e-6)


def test_a_value_that_can_be_negative_has_no_floor_at_zero():
    noise = [-1.2, 0.9, 1.4, -0.6, 0.1]
    difference = MeanDifference(Pair(cells([0] * 5), cells(noise)))
    assert difference.interval(0.05) == pytest.approx(stats.ttest_1samp(noise, 0).confidence_interval())


@pytest.mark.parametrize(("off", "on", "count"), [(100, 50, 12), (-40, -38, 40), (100, 101, 40), (100, 90, 8)])
def test_a_numbers_intervals_and_p_agree(off, on, count):
    noise = np.random.default_rng(0).standard_normal((2, count))
    difference = mean_difference(NUMBER, Pair(cells(off + noise[0]), cells(on + 3 * noise[1])))
    (low, high), (least, most) = difference.interval(0.05), difference.relative_interval(0.05)
    assert least < difference.relative < most
    assert (low > 0, high < 0) == (least > 0, most < 0)
    assert (difference.p_value() < 0.05) == (low > 0 or high < 0)


@pytest.mark.parametrize(("primary", "world"), [("score", "at the margin"), (NUMBER.name, "at the margin")])
def test_the_stopping_rule_agrees_with_the_reported_interval(primary, world):
    design = design_for(3, k=16, stop="early", primary=primary, margin=0.2, further_metrics=[NUMBER])
    for ending in simulate(design, truth_of(WORLDS[primary][world], 3), runs=100):
        low, high = interval(design.metric, ending.pair, ending.level)
        assert (ending.different == ((low > 0) | (high < 0))).all()
        if primary != "score":
            low, high = mean_difference(NUMBER, ending.pair).relative_interval(ending.level.alpha)
        assert (ending.within_margin == (~ending.different & (low > -0.2) & (high < 0.2))).all()


@pytest.mark.parametrize(
    ("primary", "name", "cases", "k", "stop"),
    [
        ("score", "correlated", 3, 10, "early"),
        ("score", "near the ceiling", 20, 1, "fixed"),
        ("score", "constant against a rare 0", 1, 20, "fixed"),
        ("score", "unequal spreads", 6, 2, "fixed"),
        ("score", "at the margin by a rare 0", 1, 25, "fixed"),
        ("score", "at the margin from the ceiling", 3, 12, "early"),
        (NUMBER.name, "constant 0 against noise", 1, 10, "fixed"),
        (NUMBER.name, "left skew, unequal", 3, 10, "fixed"),
        (NUMBER.name, "right skew, unequal", 3, 10, "early"),
        (NUMBER.name, "at the margin by outliers", 1, 10, "fixed"),
        (NUMBER.name, "a gain that outliers cancel", 3, 20, "early"),
        ("triggered", "fires more on both", 4, 10, "early"),
        ("judge", "even", 1, 4, "fixed"),
        ("judge", "half ties", 10, 5, "fixed"),
        ("judge", "at the margin by rare wins", 1, 10, "fixed"),
    ],
)
def test_error_rates_hold(primary, name, cases, k, stop):
    cell = graded_cell(primary, name, cases, k, stop, runs=1000)
    assert cell.holds(errors=2), cell
