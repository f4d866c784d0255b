"""An arm that crashes shows a fault in its set-up, and not what its lever does."""

from collections import Counter
from collections.abc import Iterator
from textwrap import shorten

import numpy as np
from scipy import stats

from scorers.design import ALPHA
from scorers.layout import STDERR_FILE
from scorers.result import Finding
from scorers.stats.cells import Flags
from scorers.tally import BASELINE, Tally
from scorers.wording import counted

SHOWN_CHARACTERS = 200


def is_broken(tally: Tally, arm: int) -> bool:
    """Code may raise on the very inputs that a change mends, so it is broken only if it never answers."""
    crashed, scored = _crashed(tally, arm).sum(), tally.rows(arm).sum()
    return bool(crashed and (crashed == scored if tally.design.traits.calls_code else 2 * crashed > scored))


def findings(tally: Tally, candidate: int) -> Iterator[Finding]:
    if is_broken(tally, BASELINE) or _baseline_crashes_more(tally, candidate):
        yield _finding(tally, BASELINE)
    if is_broken(tally, candidate):
        yield _finding(tally, candidate)


def _crashed(tally: Tally, arm: int) -> Flags:
    return np.asarray(tally.rows(arm) & (tally.column("status") == "crashed"))


def _baseline_crashes_more(tally: Tally, candidate: int) -> bool:
    """By Fisher's exact test. The candidate's gain may then be no more than those crashes."""
    crashes, trials = ([rows(tally, arm).sum() for arm in (BASELINE, candidate)] for rows in (_crashed, Tally.rows))
    if tally.design.traits.calls_code or not crashes[0]:
        return False
    return bool(stats.hypergeom.sf(crashes[0] - 1, sum(trials), sum(crashes), trials[0]) < ALPHA)


def _finding(tally: Tally, arm: int) -> Finding:
    rows = _crashed(tally, arm)
    details, folders = tally.column("detail")[rows].tolist(), tally.column("folder")[rows].tolist()
    ((commonest, _),) = Counter(sorted(details, key=str)).most_common(1)
    text = f"{tally.design.arms[arm]} crashed in {rows.sum():,} of {counted(tally.rows(arm).sum(), 'trial')}"
    text += f" ({shorten(str(commonest), SHOWN_CHARACTERS, placeholder='…')})." if commonest else "."
    logs = [str(folder) for detail, folder in zip(details, folders, strict=True) if folder and detail == commonest]
    advice = f"See {min(logs)}/{STDERR_FILE} in the experiment's folder," if logs else "Find the cause in its logs,"
    return Finding("crashed", f"{text} {advice} and mend that first.")
