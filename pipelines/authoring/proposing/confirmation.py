"""Shows the drafts, and takes an OK or corrections."""

import json
import re
import sys

from msgspec import UNSET

from pipelines.authoring.messages import say, tell
from pipelines.authoring.proposing.drafts import Draft

HELP = 'OK? [y]es · N=VALUE sets an answer, as JSON ("text" in quotes) · +N takes a suggestion · -N drops · [q]uit'
CORRECTION = re.compile(r"(?P<sign>[-+])(?P<chosen>\d{1,6})|(?P<number>\d{1,6})\s*=\s*(?P<value>.+)")


def correct(drafts: dict[int, Draft], line: str) -> str:
    match = CORRECTION.fullmatch(line)
    if not match or not (draft := drafts.get(number := int(match["chosen"] or match["number"]))):
        return f"That names no case. {HELP}"
    if match["sign"] == "-":
        del drafts[number]
        return f"Dropped {number}."
    if match["sign"] and draft.suggested is UNSET:
        return f"Case {number} has no suggestion. Write {number}=VALUE."
    try:
        draft.expected = draft.suggested if match["sign"] else json.loads(match["value"])
    except ValueError:
        return f'That is not JSON. Put text in double quotes: {number}="text"'
    draft.why = "model-drafted, confirmed by you" if match["sign"] else "labelled by you"
    draft.wrong = UNSET
    return f"{number:>3}. {draft}"


def confirm(drafts: dict[int, Draft], assume_yes: bool) -> bool:
    """Corrects the drafts in place. False if the input ended with no OK."""
    say(*(f"{number:>3}. {draft}" for number, draft in drafts.items()))
    if assume_yes:
        return True
    tell(HELP)
    for line in map(str.strip, sys.stdin):
        if line.lower() in ("", "y", "yes", "ok"):
            return True
        if line.lower() in ("q", "quit", "n", "no"):
            tell("Nothing was written.")
            raise KeyboardInterrupt
        tell(correct(drafts, line))
    return False
