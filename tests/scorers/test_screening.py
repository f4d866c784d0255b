from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from scorers import analyze, next_round
from scorers.power import detectable, needed, power
from tests.benchmarks.screening import false_verdicts, pass_rates, played
from tests.scorers.experiments import compare
from tests.scorers.screenings import planned, run_screening, screening


def coins(rate, seed=0):
    return lambda on: np.random.default_rng(seed).random(on.shape[1]) < rate(on)


def verdicts(result):
    return [part.verdict for part in result.parts]


def test_it_names_the_part_that_helps_and_the_one_that_harms():
    design = screening(4, 10, k=100)
    trials = planned(
        design,
        passed=coins(lambda on: 0.5 + 0.2 * on[0] - 0.2 * on[1]),
        cost_usd=lambda on: np.random.default_rng(1).lognormal(0, 0.3, on.shape[1]) * (1 - 0.3 * on[2]),
    )
    result = analyze(design, trials)
    assert verdicts(result) == ["better", "worse", "equivalent", "equivalent"]
    assert [part.dropped for part in result.parts] == [False, True, False, True]  # the third saves money
    on = trials.arm.str[0] == "1"
    assert result.parts[0].metrics["passed"].effect == pytest.approx(
        trials.passed[on].mean() - trials.passed[~on].mean()
    )
    low, high = result.parts[2].metrics["cost_usd"].relative_ci
    assert low < -0.3 < high < 0 and result.complete
    assert analyze(design, trials.sample(frac=1, random_state=0)) == result


def test_one_part_is_a_plain_comparison():
    design = screening(1, 3, k=10)
    trials = planned(design, passed=coins(lambda on: 0.3 + 0.4 * on[0]))
    plain = compare(trials.replace({"arm": {"0": "off", "1": "on"}}))
    (part,) = analyze(design, trials).parts
    assert part.metrics["passed"].ci == pytest.approx(plain.metrics["passed"].ci) and part.verdict == plain.verdict


@pytest.mark.parametrize("primary", ["passed", "score", "cost_usd", "measured"])
def test_a_part_that_decides_alone_lends_no_verdict_to_another(primary):
    design = screening(6, 2, k=16, primary=primary)
    trials = planned(design, **{primary: lambda on: on[3] + (0.0 if design.metric.is_absolute else 1.1)})
    found = verdicts(analyze(design, trials))
    assert found.pop(3) == ("worse" if primary == "cost_usd" else "better")
    assert not {"better", "worse"} & set(found)


def test_too_small_a_screening_gives_no_verdict_but_the_least_k():
    design = screening(8, 2, k=5)
    result = analyze(design, planned(design, passed=lambda on: on[0]))
    assert set(verdicts(result)) == {"inconclusive"} and not any(part.dropped for part in result.parts)
    assert result.screening.next_k == design.screening.least_k == 8 and "k=8" in result.screening.inseparable
    assert power(design, 0.5).better == 0 and detectable(design) is None
    design = replace(design, k=8)
    assert verdicts(analyze(design, planned(design, passed=lambda on: on[0])))[0] == "better"


def test_a_part_that_loses_its_trials_gets_no_verdict_from_the_rest():
    design = screening(3, 4, k=30)
    trials = planned(design, passed=lambda on: on[1], status=lambda on: np.where(on[0], "error", "completed"))
    result = analyze(design, trials)
    assert (
        set(verdicts(result)) == {"inconclusive"}
        and "Too few rounds" in result.screening.inseparable
        and not result.complete
    )
    assert set(verdicts(analyze(design, pd.DataFrame()))) == {"inconclusive"}


def test_nothing_is_dropped_where_nothing_could_have_shown():
    design = screening(3, 10, k=20)
    for part in analyze(design, planned(design, passed=lambda on: False)).parts:
        assert part.verdict == "inconclusive" and not part.dropped and "Every trial failed" in part.blind


def test_an_open_part_stays_unless_it_cannot_help_by_the_margin():
    design = screening(4, 10, k=12)
    result = analyze(design, planned(design, passed=coins(lambda on: 0.5 + 0.05 * on[0] - 0.1 * on[1], seed=1)))
    undecided = [part for part in result.parts if part.verdict == "inconclusive"]
    assert [part.dropped for part in undecided] == [part.metrics["passed"].ci[1] < 0.1 for part in undecided]
    assert {part.dropped for part in undecided} == {True, False} and result.screening.next_k > design.k


def test_a_costly_part_stays_if_it_clearly_makes_trials_pass():
    design = screening(2, 4, k=40, primary="cost_usd")
    trials = planned(design, passed=lambda on: on[0], cost_usd=lambda on: 1.0 + on.sum(0))
    assert [(part.verdict, part.dropped) for part in analyze(design, trials).parts] == [
        ("worse", False),
        ("worse", True),
    ]


def test_a_costly_part_stays_while_the_pass_rate_may_depend_on_it():
    design = screening(2, 4, k=10, primary="cost_usd")
    parts = analyze(design, planned(design, passed=coins(lambda on: 0.5), cost_usd=lambda on: 1.0 + on.sum(0))).parts
    assert [(part.verdict, part.dropped) for part in parts] == [("worse", False)] * 2


def test_a_trial_without_its_complement_is_left_out():
    design = screening(8, 4, k=8)
    trials = planned(design, passed=coins(lambda on: 0.5))
    result = analyze(design, trials.drop(5))
    assert (result.screening.left_out, result.complete) == (1, False)
    without_both = analyze(design, trials.drop([4, 5]))
    for part, other in zip(result.parts, without_both.parts, strict=True):
        assert part.metrics["passed"].ci == other.metrics["passed"].ci


def test_it_stops_early_only_when_every_part_is_settled():
    design = screening(2, 5, k=40, stop="early")
    trials = run_screening(design, lambda x: 0.5 + 0.24 * (x[..., 0] - x[..., 1]), np.random.default_rng(0))
    result = analyze(design, trials)
    assert verdicts(result) == ["better", "worse"] and result.complete and len(trials) < 200
    one_open = planned(design, passed=coins(lambda on: 0.1 + 0.7 * on[0] + 0.1 * on[1])).head(100)
    assert verdicts(analyze(design, one_open)) == ["better", "inconclusive"] and next_round(design, one_open)


def test_arms_that_were_read_as_numbers_are_refused():
    with pytest.raises(ValueError, match="as text"):
        analyze(screening(3, 1), pd.DataFrame({"case_id": ["c0"], "arm": [11]}))


@pytest.mark.parametrize(
    "cell",
    [
        ("nothing", ("passed", [0.5], 0.25), 8, 10, 20, "fixed"),
        ("two repeat each other", ("passed", [0.5], 0.25), 5, 4, 12, "early"),
        ("cases disagree", ("passed", [0.5], 0.5), 5, 3, 5, "fixed"),
        ("three-way", ("passed", [0.5], 0.5), 16, 20, 40, "fixed"),
        ("three-way, by case", ("cost_usd", [1, 2], 0.4, 0.1), 8, 10, 20, "fixed"),
    ],
)
def test_false_verdicts_stay_near_five_percent_over_all_parts(cell):
    assert false_verdicts(*cell, runs=300, seeds=20) <= 0.075


def test_the_k_that_is_needed_finds_the_part():
    found = needed(screening(8, 10), 0.2)
    signs, _, _ = played(screening(8, 10, k=found.k), partial(pass_rates, [0.6] * 10, [0.2], False), 600)
    assert (signs[:, 0] > 0).mean() == pytest.approx(found.better, abs=0.06) and found.trials == 20 * found.k
