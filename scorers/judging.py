"""What the blind judge's answers say of one candidate."""

import math
from collections.abc import Iterator

from scorers.metrics import JUDGE
from scorers.result import JudgeResult
from scorers.stats.shares import EVEN, WINS
from scorers.tally import Tally
from scorers.wording import counted


def judge_result(tally: Tally, candidate: int) -> JudgeResult | None:
    if not (judgements := tally.judgements(candidate)):
        return None
    costs = [judgement.cost_usd for judgement in judgements if judgement.cost_usd is not None]
    asked = [judgement for judgement in judgements if judgement.asked]
    missing = sum(judgement.winner is None for judgement in asked)
    result = JudgeResult(
        win_rate=None,
        ci=None,
        pairs=len(asked) - missing,
        missing=missing,
        alike=len(judgements) - len(asked),
        cost_usd=math.fsum(costs) if costs else None,
    )
    if contrast := tally.contrast(JUDGE, candidate):
        low, high = WINS.interval(contrast.pair, tally.design.alpha)
        result.win_rate, result.ci = float(contrast.pair.candidate.average), (EVEN + float(low), EVEN + float(high))
    return result


def why_no_win_rate(judged: JudgeResult | None) -> str:
    if judged is None:
        return "The judge has seen no pair, so there is no win rate."
    if judged.missing:
        return "None of the judge's answers could be read, so there is no win rate."
    return "The two submissions were the same in every pair, so the judge was not asked and there is no win rate."


def pairs_left_out(judged: JudgeResult) -> Iterator[str]:
    total = judged.alike + judged.pairs + judged.missing
    if 2 * judged.alike > total:
        yield (
            f"In {judged.alike:,} of {counted(total, 'pair')} the two submissions were the same, so the judge was not "
            "asked. The win rate is of the others alone."
        )
    if judged.missing:
        yield f"The judge's answer could not be read for {counted(judged.missing, 'pair')}, left out of the win rate."
