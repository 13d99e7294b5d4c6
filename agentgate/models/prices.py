"""What a reply cost. Prices come from the user or from the data that genai-prices ships; nothing is downloaded."""

import re
from dataclasses import dataclass, field
from itertools import product

from pydantic import ConfigDict, NonNegativeFloat

from agentgate.core.records import Record, Usage


@dataclass(frozen=True)
class Tokens:
    """`input` includes the cache's reads and writes, and `cache_write` includes those kept for an hour."""

    input: int | None
    output: int | None
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0
    tier: dict[str, str] = field(default_factory=dict)
    """What else sets the price, such as `service_tier`."""


_REGIONAL = 1.1
# The list has only the global price for these. It does know Bedrock's regions.
_REGIONAL_URL = re.compile(
    r"https://([\w-]+-aiplatform\.googleapis\.com|aiplatform\.\w+\.rep\.googleapis\.com|\w+\.api\.openai\.com)\b"
)


class Price(Record):
    """US dollars for a million tokens. Unless given, the cache costs as input does, and a write for an hour double."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None
    cache_write_1h: NonNegativeFloat | None = None


def usage_of(tokens: Tokens, price: Price | None, model_ids: list[str], url: str, vendor: str) -> Usage | None:
    if not tokens.input and not tokens.output:  # some servers write zeros where they do not count
        return None
    cost = cost_at(price, tokens) if price else listed_cost(tokens, model_ids, url, vendor)
    if cost and (tokens.tier.get("inference_geo") == "us" or (not price and _REGIONAL_URL.match(url))):
        cost *= _REGIONAL
    return Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cached_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
        cost=cost,
    )


def cost_at(price: Price, tokens: Tokens) -> float | None:
    if tokens.input is None or tokens.output is None:
        return None
    write = price.input if price.cache_write is None else price.cache_write
    long_write = max(write, 2 * price.input) if price.cache_write_1h is None else price.cache_write_1h
    return (
        max(0, tokens.input - tokens.cache_read - tokens.cache_write) * price.input
        + tokens.cache_read * (price.input if price.cache_read is None else price.cache_read)
        + max(0, tokens.cache_write - tokens.cache_write_1h) * write
        + tokens.cache_write_1h * long_write
        + tokens.output * price.output
    ) / 1_000_000


def listed_cost(tokens: Tokens, model_ids: list[str], url: str, vendor: str) -> float | None:
    """The list price of the provider at `url` or, as behind a proxy, of the vendor whose API it speaks."""
    if tokens.input is None or tokens.output is None:
        return None
    try:
        import genai_prices
    except ImportError:
        return None
    usage = genai_prices.Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
        cache_write_1h_tokens=tokens.cache_write_1h,
    )
    providers = [{"provider_api_url": url}, {"provider_id": vendor}]
    for provider, model_id in product(providers, model_ids):
        try:
            priced = genai_prices.calc_price(usage, model_id, price_context=tokens.tier, **provider)  # type: ignore[call-overload]
        except (LookupError, ValueError):  # not listed, or counts that contradict each other
            continue
        return float(priced.total_price) or None  # the list also has entries with no prices
    return None
