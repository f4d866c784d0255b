"""What may be said of the blind judge. A pair that it was not shown is never its opinion."""

from reports import formats
from scorers.metrics import JUDGE
from scorers.result import Comparison, Estimate, JudgeResult
from scorers.wording import counted


def decides(comparison: Comparison) -> bool:
    return comparison.primary == JUDGE.name


def answered(comparison: Comparison) -> bool:
    """Whether it gave an opinion on any pair. Without one there is no win rate."""
    judged = comparison.judge
    return judged is not None and judged.pairs > 0 and judged.win_rate is not None


def account(comparison: Comparison, judged: JudgeResult) -> list[str]:
    """Its win rate, the pairs that are not in it, and its cost, as clauses."""
    if answered(comparison):
        rate = formats.estimate(JUDGE, Estimate(value=judged.win_rate, ci=judged.ci))
        pairs = counted(judged.pairs, "pair")
        clauses = [f"{comparison.candidate} won {rate} of {pairs} against {comparison.baseline}; a tie counts half"]
    else:
        clauses = ["No pair was judged"]
    if judged.alike:
        clauses.append(not_shown(judged.alike))
    if judged.missing:
        clauses.append(f"{counted(judged.missing, 'pair')} had no readable answer")
    if judged.cost_usd:
        clauses.append(f"Judging cost {formats.money(judged.cost_usd)}")
    return clauses


def not_shown(pairs: int) -> str:
    return f"It was not shown {counted(pairs, 'pair')} whose two submissions were the same"
