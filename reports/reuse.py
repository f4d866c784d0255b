"""What came of `reuse`, in words."""

from reports import formats
from scorers.result import Result, Reuse
from scorers.wording import counted

RISK = "A drift that the test misses can make a verdict false, so repeat one that matters without reuse."


def reused_trials(result: Result) -> int:
    return result.reuse.trials if result.reuse else 0


def drift(reuse: Reuse) -> str:
    """The intervals of fresh minus old."""
    return "; ".join(
        f"{formats.metric_name(effect.metric)} "
        + (
            formats.change_range(effect.metric, effect.ci) + " points" * effect.metric.is_absolute
            if effect.ci
            else "of any size"
        )
        for effect in sorted(reuse.metrics.values(), key=lambda effect: effect.secondary)
    )


def account(reuse: Reuse) -> list[str]:
    """How many trials were reused and how far they can be trusted, or why none was."""
    if not reuse.trials:
        source = f" of experiment {reuse.experiment}" * bool(reuse.experiment)
        return [f"No trial{source} was reused{f', since {reuse.reason}' * bool(reuse.reason)}."]
    one = reuse.trials == 1
    told = [
        f"{reuse.trials:,} of the baseline’s trials {'is' if one else 'are'} from experiment {reuse.experiment}, "
        f"and {'was' if one else 'were'} not run or paid for again."
    ]
    if reuse.reason:
        told.append(f"Others were not reused, since {reuse.reason}.")
    if reuse.metrics:
        told.append(f"A test against {counted(reuse.fresh, 'fresh trial')} cannot rule out this drift: {drift(reuse)}.")
    return [*told, RISK]
