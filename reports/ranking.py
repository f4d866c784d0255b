"""Which arm is best, in the words and the table that every medium shares."""

from typing import NamedTuple

from reports import formats
from reports.tables import Table
from scorers.metrics import COST, PASSED
from scorers.result import RankedArm, Ranking, Result, SweepResult
from scorers.wording import counted

MOST_NAMED = 3


class Standings(NamedTuple):
    ranking: Ranking
    headline: str
    explanation: str
    table: Table  # its rows are in the order of `ranking.arms`
    caveats: list[str]


def standings(subject: Result | SweepResult) -> Standings | None:
    if not (ranking := subject.ranking):
        return None
    caveats = [f"{arm.name}: {arm.caveat}." for arm in ranking.arms if arm.caveat]
    if isinstance(subject, Result) and subject.goal == "cheaper":
        caveats.insert(0, _cheapest_kept(subject))
    return Standings(ranking, _headline(ranking, subject.complete), _explanation(ranking), _table(ranking), caveats)


def _headline(ranking: Ranking, complete: bool) -> str:
    best, metric = ranking.best, formats.metric_name(ranking.metric)
    if len(best) == len(ranking.arms):
        return f"No arm is shown to be best on {metric}: the {len(best)} cannot be told apart"
    if len(best) > 1:
        names = f"{', '.join(best[:-1])} and {best[-1]}" if len(best) <= MOST_NAMED else counted(len(best), "arm")
        return f"{names} cannot be told apart as the best on {metric}"
    if ranking.suggestive:
        return f"{best[0]} looks best on {metric}, but the comparison is confounded"
    if not complete:
        return f"{best[0]} leads on {metric}, but the run is incomplete"
    doubted = any(arm.caveat for arm in ranking.arms if arm.name in best)
    return f"{best[0]} is best on {metric}" + ", but needs a closer look" * doubted


def _explanation(ranking: Ranking) -> str:
    scope = "this case" if ranking.cases == 1 else f"these {ranking.cases:,} cases"
    return (
        f"An arm is ruled out when another is clearly better on {scope}, compared case by case, even if their own "
        f"intervals overlap. Those left hold the true best at least {formats.level(ranking.level)} of the time"
        + ("; their order may be chance." if ranking.best[1:] else ".")
    )


def _cheapest_kept(result: Result) -> str:
    savings = {
        each.candidate: each.metrics[COST.name].relative or 0 for each in result.comparisons if each.decision == "KEEP"
    }
    if not savings:
        return "No candidate is shown to be no worse and cheaper."
    return (
        f"Of the candidates shown to be no worse and cheaper, {min(savings, key=savings.__getitem__)} cost least here."
    )


def _standing(ranking: Ranking, arm: RankedArm) -> str:
    if arm.name not in ranking.best:
        return "ruled out"
    return "not ruled out" if ranking.best[1:] else "best"


def _table(ranking: Ranking) -> Table:
    arms, metric = ranking.arms, ranking.metric
    columns = {"Arm": [arm.name for arm in arms], "Standing": [_standing(ranking, arm) for arm in arms]}
    # An arm's own rate is over all of its cases, which others may lack.
    as_summarised = metric == PASSED and all(
        arm.value is None or (arm.pass_rate and abs((arm.pass_rate.value or 0) - arm.value) < 1e-9) for arm in arms
    )
    if not as_summarised:
        columns[metric.title] = [formats.amount(metric, arm.value) for arm in arms]
    if (as_summarised or metric != PASSED) and any(arm.pass_rate for arm in arms):
        columns[PASSED.title] = [formats.estimate(PASSED, arm.pass_rate) for arm in arms]
    if any(arm.cost_per_pass for arm in arms):
        columns["Cost per pass"] = [formats.estimate(COST, arm.cost_per_pass) for arm in arms]
    return Table(list(columns), [list(row) for row in zip(*columns.values(), strict=True)], first_figure=2)
