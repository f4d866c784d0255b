"""Token counts, the same for every CLI, and their list price where a CLI reports no cost."""

from msgspec import Struct
from msgspec.structs import astuple


class Tokens(Struct, frozen=True, kw_only=True):
    input: int = 0  # cache reads and writes included
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0  # reasoning included
    reasoning: int = 0

    def __add__(self, other: "Tokens") -> "Tokens":
        sums = (mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True))
        return Tokens(**dict(zip(self.__struct_fields__, sums, strict=True)))


def list_price(model: str | None, tokens: Tokens, requests: int = 1) -> float | None:
    """In dollars, or None for a model that genai-prices does not know."""
    if not model:
        return None
    from genai_prices import Usage, calc_price

    # Some rates rise with the length of one request, so a run's total must not be priced as one.
    mean_input = -(-tokens.input // requests)
    read, write = tokens.cache_read // requests, tokens.cache_write // requests
    try:
        usage = Usage(
            input_tokens=mean_input,
            cache_read_tokens=read,
            cache_write_tokens=write,
            output_tokens=round(tokens.output / requests),
        )
        return float(calc_price(usage, model.rpartition("/")[2]).total_price) * requests
    except (LookupError, ValueError):
        return None


def is_priced(model: str) -> bool:
    return list_price(model, Tokens(input=1)) is not None
