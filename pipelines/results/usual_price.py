"""What a trial is likely to cost on a model that the history has never seen."""

import re

from pipelines.agents.pricing import Tokens, list_price

# An assumed trial: twenty requests over a growing, mostly cached context. On Sonnet 4.5 it makes $0.50.
USUAL_TOKENS, USUAL_REQUESTS = Tokens(input=600_000, cache_read=560_000, cache_write=39_000, output=12_000), 20


def usual_price(model: str | None) -> float | None:
    """At list prices; None for a model that has none."""
    if not model:
        return None
    price = list_price(model, USUAL_TOKENS, USUAL_REQUESTS)
    return price if price is not None else list_price(_newest_of_family(model), USUAL_TOKENS, USUAL_REQUESTS)


def _newest_of_family(alias: str) -> str | None:
    """Claude Code takes a family's name, such as `opus` or `opus[1m]`, for its newest model."""
    from genai_prices.data import providers

    member = re.compile(rf"claude-{re.escape(alias.partition('[')[0])}-(\d+(?:-\d{{1,2}})?)")
    models = (model.id for provider in providers if provider.id == "anthropic" for model in provider.models)
    versions = {name: tuple(map(int, match[1].split("-"))) for name in models if (match := member.fullmatch(name))}
    return max(versions, key=versions.__getitem__, default=None)
