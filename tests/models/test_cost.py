"""Tokens and money. Expected list prices are asked of the library, so that its updates break nothing."""

import sys

import genai_prices
import pytest

from agentgate.models import Price
from agentgate.models.prices import Tokens, listed_cost
from tests.models.apis import CHAT, HELLO, MESSAGES, RESPONSES

LISTED = {MESSAGES: "claude-sonnet-4-6", RESPONSES: "gpt-6.2-sol", CHAT: "gpt-6.2-sol"}
CACHE = {"cached_tokens": 600, "cache_write_tokens": 300}
USAGE = {
    MESSAGES: {
        "input_tokens": 100,
        "cache_read_input_tokens": 600,
        "cache_creation_input_tokens": 300,
        "output_tokens": 50,
    },
    RESPONSES: {"input_tokens": 1000, "input_tokens_details": CACHE, "output_tokens": 50},
    CHAT: {"prompt_tokens": 1000, "prompt_tokens_details": CACHE, "completion_tokens": 50},
}


@pytest.fixture
def spent(api, serve):
    async def usage_of(model_id, price=None, **fields):
        serve(api, api.reply("Hi", **{"usage": USAGE[api], **fields}))
        return (await api.adapter(model_id, price=price).respond(HELLO)).usage

    return usage_of


async def test_input_counts_the_cache_and_cost_follows_the_list(api, spent):
    usage = await spent(LISTED[api])
    assert (usage.input_tokens, usage.cached_tokens, usage.output_tokens) == (1000, 600, 50)
    tokens = genai_prices.Usage(input_tokens=1000, cache_read_tokens=600, cache_write_tokens=300, output_tokens=50)
    assert usage.cost == float(genai_prices.calc_price(tokens, LISTED[api]).total_price) > 0


async def test_a_deployment_is_priced_as_the_model_that_answered(api, spent):
    assert (await spent("our-deployment", model=LISTED[api])).cost == (await spent(LISTED[api])).cost > 0


async def test_an_unlisted_model_has_no_cost(spent):
    usage = await spent("nobody-knows")
    assert (usage.cost, usage.input_tokens) == (None, 1000)


async def test_without_the_library_there_is_no_cost(api, spent, monkeypatch):
    monkeypatch.setitem(sys.modules, "genai_prices", None)
    assert (await spent(LISTED[api])).cost is None


async def test_a_users_price_wins(api, spent):
    full = Price(input=10, output=100, cache_read=1, cache_write=20)
    assert (await spent(LISTED[api], full)).cost == pytest.approx((1000 + 600 + 6000 + 5000) / 1e6)
    assert (await spent("local", Price(input=10, output=100))).cost == pytest.approx((10_000 + 5000) / 1e6)
    assert (await spent("local", Price(input=0, output=0))).cost == 0


async def test_counts_that_are_missing_or_all_zero_are_not_free(api, spent):
    half = await spent(LISTED[api], usage={"output_tokens": 5, "completion_tokens": 5})
    assert (half.input_tokens, half.output_tokens, half.cost) == (None, 5, None)
    assert await spent(LISTED[api], usage=api.reply(tokens=(0, 0))["usage"]) is None


@pytest.mark.parametrize("api", [RESPONSES, CHAT])
async def test_the_service_tier_sets_the_price(api, spent):
    flex, default, priority = [(await spent("gpt-5.4", service_tier=t)).cost for t in ("flex", "default", "priority")]
    assert flex < default < priority


@pytest.mark.parametrize("api", [MESSAGES])
async def test_an_hour_in_the_cache_costs_more(api, spent):
    hour = {**USAGE[api], "cache_creation": {"ephemeral_1h_input_tokens": 300}}
    assert (await spent(LISTED[api], usage=hour)).cost > (await spent(LISTED[api])).cost


def test_the_address_picks_the_provider():
    tokens = Tokens(input=1000, output=50)
    assert listed_cost(tokens, ["deepseek-chat"], "https://api.deepseek.com/v1/", "openai") > 0
    assert listed_cost(tokens, ["deepseek-chat"], "http://127.0.0.1:9/v1/", "openai") is None


def test_counts_that_contradict_each_other_have_no_cost():
    assert listed_cost(Tokens(input=10, output=5, cache_read=99), ["gpt-5.4"], "", "openai") is None
