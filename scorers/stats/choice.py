"""Which method a metric gets."""

from scorers.metrics import JUDGE, VALUE, Metric
from scorers.stats.bounded import ScoreTest
from scorers.stats.cells import Pair
from scorers.stats.means import MeanDifference
from scorers.stats.measurements import MeasuredDifference
from scorers.stats.rates import RATES
from scorers.stats.shares import SHARES, WINS


def score_test(metric: Metric) -> ScoreTest:
    """For a metric that is absolute."""
    return RATES if metric.is_rate else WINS if metric == JUDGE else SHARES


def mean_difference(metric: Metric, pair: Pair) -> MeanDifference:
    """For any other."""
    from_grader = metric.kind == "number" and metric.name != VALUE.name
    return MeasuredDifference(pair) if from_grader else MeanDifference(pair)
