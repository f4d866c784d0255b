"""How a run ends, and which of a provider's errors mean what."""

import re
from typing import NamedTuple

from scorers.trial import Status

LONGEST_DETAIL = 500

# These are matched only against a provider's error, never against what the agent said.
OVERFLOW = re.compile(
    r"prompt.is.too.long|context.(window|length|limit)|maximum number of tokens|input is too long|request.too.large",
    re.I,
)
REFUSAL = re.compile(r"(usage|content|cyber).polic|content.filter|invalid.prompt|flagged|response was blocked", re.I)
RATE_LIMIT = re.compile(r"rate.limit|(tokens|requests) per (min|sec)", re.I)  # some word these as an overflow
EXHAUSTED = re.compile(
    r"usage.limit|insufficient.(quota|credits|balance)|quota exceeded\. check|credit balance|daily quota|exhausted your"
    r"|out of credits|spend(ing)?.(cap|limit)|upgrade to (plus|pro)|usage.not.included",
    re.I,
)
# A refresh token that was "already used" went to a parallel trial, whose new one the next attempt will find.
LOGGED_OUT = re.compile(r"api.key (is )?(not valid|missing|expired)|^(?!.*already used).*(sign|log) in again", re.I)
NO_MODEL = re.compile(r"model.{0,80}(not.found|does not exist|not supported)", re.I)


class Ending(NamedTuple):
    status: Status
    detail: str | None = None
    retry: bool = True


COMPLETED = Ending("completed")


def provider_failure(message: str, status: int, codes: str, login_mend: str) -> Ending:
    """From a provider's error, its HTTP status and any error codes. Some are the agent's own doing."""
    signs, message = f"{codes} {message}", message.strip()[:LONGEST_DETAIL]
    transient = status == 429 or status >= 500 or bool(RATE_LIMIT.search(signs))
    if not transient and (status == 413 or OVERFLOW.search(signs)):
        return Ending("limit", f"the context overflowed: {message}")
    if not transient and REFUSAL.search(signs):
        return Ending("crashed", f"the model refused: {message}")
    if status == 402 or EXHAUSTED.search(signs):
        return Ending("error", f"the plan's limit is reached: {message}", retry=False)
    if status in (401, 403) or LOGGED_OUT.search(signs):
        return Ending("error", f"the login failed ({message}). {login_mend}", retry=False)
    if not transient and (status == 404 or NO_MODEL.search(signs)):
        mend = "Set agent.model to one that this login can use."
        return Ending("error", f"the model is unknown ({message}). {mend}", retry=False)
    return Ending("error", f"the service failed: {message}")
