"""The intervals and boundaries against independent calculations, and a quick part of the error-rate grid."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

from scorers.arms import cost_per_pass_ratio
from scorers.effects import interval
from scorers.metrics import COST, METRICS
from scorers.stats.cells import Cells, Pair
from scorers.stats.means import MeanDifference
from scorers.stats.permutation import constant_p
from scorers.stats.rates import RATES
from scorers.stats.simulation import Truth, simulate
from scorers.stats.spending import nominal_alpha, repeated_p
from scorers.tally import Tally
from tests.benchmarks.error_rates import grid_cell, loop_cell
from tests.scorers.experiments import design_for


def rate_cells(passes, n):
    passes, n = np.broadcast_arrays(np.asarray(passes, float), np.asarray(n, float))
    return Cells(n, passes / n, passes * (n - passes) / n / np.maximum(n - 1, 1))


def sample_cells(values):
    return Cells(np.array([float(len(values))]), np.array([np.mean(values)]), np.array([np.var(values, ddof=1)]))


COUNTS = st.integers(1, 30).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(COUNTS, COUNTS, st.floats(-0.95, 0.95))
def test_the_score_matches_one_from_a_numerical_maximum_likelihood(off, on, difference):
    def surprise(rate):
        return -stats.binom.logpmf(*off, rate) - stats.binom.logpmf(*on, rate + difference)

    limits = max(0, -difference), min(1, 1 - difference)
    rate = optimize.minimize_scalar(surprise, bounds=limits, options={"xatol": 1e-10}).x
    variance = rate * (1 - rate) / off[1] + (rate + difference) * (1 - rate - difference) / on[1]
    expected = (on[0] / on[1] - off[0] / off[1] - difference) / np.sqrt(variance / (1 - 1 / (off[1] + on[1])))
    pair = Pair(rate_cells([off[0]], off[1]), rate_cells([on[0]], on[1]))
    assert RATES.score(pair, difference, continuity=0) == pytest.approx(expected, rel=1e-3, abs=1e-2)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(COUNTS, COUNTS), min_size=1, max_size=5))
def test_a_rate_interval_has_width_mirrors_and_agrees_with_p(cases):
    off, on = (rate_cells(*np.transpose(arm)) for arm in zip(*cases, strict=True))
    low, high = RATES.interval(Pair(off, on), 0.05)
    assert -1 <= low < high <= 1
    assert RATES.interval(Pair(on, off), 0.05) == pytest.approx((-high, -low), abs=1e-6)
    assert (RATES.p_value(Pair(off, on)) < 0.05) == (low > 0 or high < 0)


@pytest.mark.parametrize("k", [2, 3, 5, 10, 25, 40])
def test_one_case_errs_at_most_one_time_in_twenty_exactly(k):
    off, on = np.indices((k + 1, k + 1))
    low, high = RATES.interval(Pair(rate_cells(off[..., None], k), rate_cells(on[..., None], k)), 0.05)
    for rate0, rate1 in [(0.5, 0.5), (0.1, 0.1), (0.3, 0.6), (0, 0.05), (0.05, 0.95)]:
        chances = stats.binom.pmf(off, k, rate0) * stats.binom.pmf(on, k, rate1)
        assert chances[(low > rate1 - rate0) | (high < rate1 - rate0)].sum() <= 0.05


def test_means_with_no_skew_to_allow_for_get_welchs_interval():
    off, on = np.random.default_rng(0).normal([[-5], [-4]], [[1], [3]], (2, 12))
    difference, welch = (
        MeanDifference(Pair(sample_cells(off), sample_cells(on))),
        stats.ttest_ind(on, off, equal_var=False),
    )
    assert difference.interval(0.05) == pytest.approx(welch.confidence_interval())
    assert difference.p_value() == pytest.approx(welch.pvalue)


@pytest.mark.parametrize("differences", [[1] * 6, [1, 1, 1, -1, 0, 1, 1], [3, -1, 2, 4, 6]])
def test_the_permutation_test_matches_scipys(differences):
    off, on = (rate_cells(np.zeros(len(differences)), 1) for _ in range(2))
    pair = Pair(off, Cells(on.n, np.array(differences, float), on.variance))
    expected = stats.permutation_test([differences], np.mean, permutation_type="samples").pvalue
    assert constant_p(pair, np.array(True)) == pytest.approx(expected)


@pytest.mark.parametrize("k", [2, 10, 150])
def test_the_boundaries_spend_alpha_on_normal_random_walks(k):
    rounds = np.arange(1, k + 1)
    critical = stats.norm.isf([nominal_alpha(0.05, k, done / k) / 2 for done in rounds])
    walks = np.random.default_rng(k).standard_normal((40_000, k)).cumsum(1) / np.sqrt(rounds)
    assert (np.abs(walks) > critical).any(1).mean() == pytest.approx(0.05, abs=0.003)
    assert repeated_p(nominal_alpha(0.05, k, 0.5), 0.05, k, 0.5) == pytest.approx(0.05)


@pytest.mark.parametrize("primary", ["passed", "cost_usd"])
def test_the_stopping_rule_agrees_with_the_reported_interval(primary):
    design = design_for(3, k=20, stop="early", primary=primary, margin=0.3)
    for ending in simulate(design, Truth(np.full(3, 0.5), np.full(3, 0.6)), runs=300):
        low, high = interval(METRICS[primary], ending.pair, ending.level)
        assert (ending.different == ((low > 0) | (high < 0))).all()
        if primary == "cost_usd":
            low, high = MeanDifference(ending.pair).relative_interval(ending.level.alpha)
            assert (ending.different == ((low > 0) | (high < 0))).all()
        assert (ending.within_margin == (~ending.different & (low > -0.3) & (high < 0.3))).all()


@pytest.mark.parametrize("stop", ["fixed", "early"])
@pytest.mark.parametrize(
    ("name", "cases", "k", "sigma"),
    [
        ("even", 1, 25, None),
        ("even", 30, 1, None),
        ("effects cancel", 10, 5, None),
        ("rare gain", 10, 10, None),
        ("saturated", 5, 10, None),
        ("at the margin from 1", 10, 10, None),
        ("same", 1, 10, (0.3, 1)),
        ("fivefold", 1, 10, (1, 1)),
        ("scales differ", 10, 1, (1, 1)),
    ],
)
def test_error_rates_hold(name, cases, k, sigma, stop):
    cell = grid_cell(name, cases, k, stop, sigma, runs=2000)
    assert cell.holds(errors=2), cell


@pytest.mark.parametrize(("cases", "k"), [(3, 10), (30, 1)])
def test_the_intervals_for_ratios_cover_the_truth(cases, k):
    design, random = design_for(cases, k=k), np.random.default_rng(0)
    trials = pd.DataFrame({"case_id": np.tile(design.cases, 2 * k), "arm": np.repeat(design.arms, 30)})
    covered = []
    for _ in range(300):
        costs = np.repeat([1, 3], 30) * random.lognormal(size=60)
        tally = Tally(design, trials.assign(passed=random.random(60) < np.repeat([0.4, 0.6], 30), cost_usd=costs))
        per_pass = cost_per_pass_ratio(tally, 1, 0.05).ci
        relative = MeanDifference(tally.contrast(COST, 1).pair).relative_interval(0.05)
        covered.append([low <= 2 <= high for low, high in (per_pass, relative)])
    assert min(np.mean(covered, axis=0)) > 0.92


def test_error_rates_hold_with_several_candidates_overrun_and_errors():
    cell = loop_cell(2, 8, "early", "passed", [0, 0], ahead=6, lost=0.05, runs=100)
    assert cell.holds(errors=2), cell
