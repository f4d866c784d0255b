"""A made-up experiment on a skill that writes emails: graders, answers and submitted files, and no tests."""

import io
import struct
import tarfile
import zlib

from msgspec.structs import replace

from scorers.metrics import Metric
from scorers.result import GraderSummary
from scorers.trial import Judgement, Trial
from tests.reports.samples import result_of

DOCUMENT = b"PK\x03\x04" + bytes(range(256)) * 4
RAMBLING = (
    "Hi Sam,\n\nI hope that all is well. I was wondering whether you might look at the budget some time, and also "
    "whether we could move Thursday's review, and perhaps talk about hiring too.\n\nThanks!"
)
DIRECT = "Subject: Approve the budget by Friday\n\nHi Sam,\n\nPlease approve the attached budget by Friday.\n\nThanks!"


def grader(name, kind, rule, *, weight=1, required=True):
    metric = Metric(name, *(("number", "lower") if kind == "number" else ("rate", "higher")), name, name)
    return GraderSummary(metric=metric, kind=kind, rule=rule, weight=weight, required=required)


GRADERS = [
    grader("Subject", "match", "The answer matches ^Subject:", required=False),
    grader("one-ask", "rubric", "The email makes exactly one request.", weight=2),
    grader("words", "number", "The last line that `wc -w < $LEVERLAB_ANSWER` prints"),
]


def email_trials(cases=("budget", "review"), k=10):
    """In each case, 3 in 10 of the baseline's emails are direct and 9 in 10 of the skill's. One rubric call broke."""
    trials = [
        _email_trial(case_id, arm, number, direct=number > 10 - share)
        for arm, share in {"baseline": 3, "brief": 9}.items()
        for case_id in cases
        for number in range(1, k + 1)
    ]
    broken = trials[-1]
    del broken.grades["one-ask"]
    broken.reasons["one-ask"], broken.passed, broken.score = "The grader's reply could not be read.", None, None
    return trials


def _email_trial(case_id, arm, number, direct):
    answer = DIRECT if direct else RAMBLING
    return Trial(
        case_id=case_id,
        arm=arm,
        trial=number,
        status="completed",
        passed=direct,
        score=float(direct),
        grades={"Subject": float(direct), "one-ask": float(direct), "words": len(answer.split()) + number},
        reasons={
            "Subject": "1 match" if direct else "No match",
            "one-ask": "It asks only for approval." if direct else "It asks for a look, a new date and a talk.",
        },
        answer=answer,
        tool_calls={"read": 2, "edit": 1} | ({"skill": 1} if arm == "brief" else {}),
        cost_usd=0.02 + number / 1000,
        folder=f"trials/{case_id}-{arm}-{number}",
    )


def graded_result(trials, graders=GRADERS, **fields):
    return result_of(trials, further_metrics=[each.metric for each in graders], graders=graders, **fields)


def judged(asked, alike, primary="judge"):
    """The judge prefers the skill in three of each four pairs that it sees."""
    trials = [
        replace(trial, passed=None, score=None, grades={}, reasons={})
        for trial in email_trials(cases=["budget"], k=asked + alike)
    ]
    judgements = [
        Judgement(case_id="budget", candidate="brief", trial=number, winner=None, asked=False)
        for number in range(1, asked + alike + 1)
    ]
    for each in judgements[:asked]:
        each.asked, each.winner, each.reasons = True, "candidate" if each.trial % 4 else "baseline", ("Clear", "Short")
    return result_of(trials, primary=primary, judgements=judgements), trials


def trigger_trials():
    return [
        Trial(case_id="ask", arm=arm, trial=number, status="completed", triggered=number <= right)
        for arm, right in {"vague": 2, "sharp": 9}.items()
        for number in range(1, 11)
    ]


def archive(members):
    """A member is a file's content, or the fields of a tar header."""
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as tar:
        for name, given in members.items():
            member = tarfile.TarInfo(name)
            content = b"" if isinstance(given, dict) else given if isinstance(given, bytes) else given.encode()
            for field, value in (given if isinstance(given, dict) else {"size": len(content)}).items():
                setattr(member, field, value)
            tar.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def png(width, height):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    rows = b"".join(b"\0" + bytes([row % 256]) * width for row in range(height))
    header = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def email_files(trial):
    members = {"email.md": trial.answer}
    if trial.arm == "brief":
        members |= {
            "out/memo.docx": DOCUMENT,
            "chart.png": png(240, 120),
            "draft.txt": {"type": tarfile.CHRTYPE},
            "latest": {"type": tarfile.SYMTYPE, "linkname": "email.md"},
            "empty": {"type": tarfile.DIRTYPE},
        }
    return {
        "answer.txt": f"{trial.answer}\n\nDraft {trial.trial}",
        "diff.patch": "",
        "submission.tar": archive(members),
        "graders.log": "$ wc -w\n23\n",
    }
