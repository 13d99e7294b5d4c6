"""Outages, rate limits and refused requests."""

import asyncio
import time
import traceback
from email.utils import formatdate

import httpx
import httpx2
import pytest

from agentgate.core.errors import StepFailed
from tests.models.apis import HELLO, RESPONSES


def error(status, headers=None, **fields):
    return httpx.Response(status, headers=headers, json={"error": {"message": "No.", **fields}})


def gemini(status, message, *details):
    return httpx.Response(status, json=[{"error": {"code": status, "message": message, "details": details}}])


async def failure_of(model):
    with pytest.raises(StepFailed) as caught:
        await model.respond(HELLO)
    assert type(caught.value) is StepFailed
    assert model.name in caught.value.message
    assert "\n" not in caught.value.message
    return caught.value


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (error(429), "rate_limited"),
        (gemini(429, "You exceeded your current quota, please check your plan and billing details."), "rate_limited"),
        *[(error(status), "model_unavailable") for status in (408, 409, 500, 503, 529)],
        (httpx.Response(502, text="<html>Bad gateway</html>"), "model_unavailable"),
        (httpx.Response(200, json={"error": {"code": 429}}), "rate_limited"),
        (httpx2.ConnectError("refused"), "model_unreachable"),
        (httpx2.RemoteProtocolError("closed"), "model_unreachable"),
        (httpx2.ReadTimeout("slow"), "model_timeout"),
    ],
)
async def test_a_lasting_outage_is_tried_four_times_in_a_few_seconds(api, serve, waits, answer, code):
    server = serve(api, answer)
    failure = await failure_of(api.adapter("m"))
    assert (failure.code, len(server.bodies)) == (code, 4)
    assert "4 attempts" in failure.message
    assert waits == sorted(waits)
    assert 3.5 <= sum(waits) <= 4.25


async def test_a_passing_outage_is_ridden_out_with_the_same_request(api, serve):
    server = serve(api, error(429), error(500), httpx2.ConnectError("refused"), api.reply("Hi"))
    assert (await api.adapter("m").respond(HELLO)).text == "Hi"
    assert server.bodies == [server.bodies[0]] * 4


async def test_a_failed_response_with_a_server_error_is_retried(serve):
    serve(RESPONSES, RESPONSES.reply(status="failed", error={"code": "server_error"}), RESPONSES.reply("Hi"))
    assert (await RESPONSES.adapter("m").respond(HELLO)).text == "Hi"


@pytest.mark.parametrize(
    ("headers", "least", "most"),
    [
        ({"retry-after": "7"}, 7, 7),
        ({"retry-after-ms": "250", "retry-after": "1"}, 0.25, 0.25),
        *[({"retry-after": str(value)}, value, value) for value in (60, 120, 1800)],
        *[({"retry-after": value}, 0.5, 0.75) for value in ("-5", "nan", "soon", "", formatdate(0, usegmt=True))],
    ],
    ids=range(10),
)
async def test_retry_after_is_obeyed(api, serve, waits, headers, least, most):
    serve(api, error(429, headers), api.reply("Hi"))
    await api.adapter("m").respond(HELLO)
    (wait,) = waits
    assert least <= wait <= most


@pytest.mark.parametrize("value", ["4000", "inf", formatdate(time.time() + 86400, usegmt=True)], ids=range(3))
async def test_a_wait_of_hours_is_not_begun(api, serve, waits, value):
    serve(api, error(429, {"retry-after": value}))
    failure = await failure_of(api.adapter("m"))
    assert (failure.code, waits) == ("rate_limited", [])
    assert "asks for a wait" in failure.message


async def test_a_wait_that_the_body_asks_for_is_obeyed(api, serve, waits):
    serve(api, gemini(429, "Slow down.", {"retryDelay": "14s"}), api.reply("Hi"))
    await api.adapter("m").respond(HELLO)
    assert waits == [14]


async def test_attempts_and_cap_can_be_set(api, serve, waits):
    serve(api, error(429, {"retry-after": "3600"}))
    await failure_of(api.adapter("m", max_attempts=3, max_wait=90))
    assert waits == [90, 90]


@pytest.mark.parametrize(
    ("answer", "code", "advice"),
    [
        (error(429, code="insufficient_quota"), "out_of_credit", "Add credit"),
        (error(429, details={"error_code": "enforced_spend_limit_reached"}), "out_of_credit", "Add credit"),
        (error(400, message="Your credit balance is too low."), "out_of_credit", "Add credit"),
        (error(402), "out_of_credit", "Add credit"),
        (error(400, message="You have reached your specified API usage limits."), "out_of_credit", "spending limit"),
        (error(429, type="exceeded_current_quota_error"), "out_of_credit", "Add credit"),
        (error(429, code="project_spend_limit_exceeded"), "out_of_credit", "Add credit"),
        (gemini(429, "Quota exceeded.", {"violations": [{"quotaId": "RequestsPerDay"}]}), "out_of_credit", "quota"),
        (gemini(400, "API key not valid. Please pass a valid API key."), "access_denied", "_API_KEY"),
        (gemini(400, "API key expired.", {"reason": "API_KEY_INVALID"}), "access_denied", "_API_KEY"),
        (gemini(400, "The count exceeds the maximum number of tokens allowed (9)."), "context_too_long", "Shorten"),
        (httpx.Response(400, json={"message": "Input is too long for this model."}), "context_too_long", "Shorten"),
        (error(400, message="input length and `max_tokens` exceed context limit: 3 > 2"), "context_too_long", "lower"),
        (error(429, code="rate_limit_exceeded", message="Request too large for m"), "context_too_long", "rate limit"),
        (error(400, message="Function tools are not supported. Use /v1/responses."), "request_rejected", "Responses"),
        (error(400, type="invalid_model"), "model_not_found", "ID"),
        (error(401), "access_denied", "_API_KEY"),
        (error(403), "access_denied", "may use this model"),
        (error(404), "model_not_found", "_BASE_URL"),
        (error(413), "context_too_long", "batch_size"),
        (error(400, code="context_length_exceeded"), "context_too_long", "batch_size"),
        (error(400, message="prompt is too long: 3 > 2"), "context_too_long", "batch_size"),
        (error(400, {"request-id": "req_1"}, type="invalid_request_error"), "request_rejected", "error; request req_1"),
        (httpx.Response(422, json={"detail": [{"loc": ["body", "model"]}]}), "request_rejected", "about model"),
        (httpx.Response(400, json={"error": "unknown model"}), "request_rejected", "about model"),
        (error(500, {"x-should-retry": "false"}), "model_unavailable", "later"),
    ],
)
async def test_what_waiting_cannot_fix_is_tried_once(api, serve, answer, code, advice):
    server = serve(api, answer)
    failure = await failure_of(api.adapter("m"))
    assert (failure.code, len(server.bodies)) == (code, 1)
    assert advice in failure.message


LEAK = "sk-test-key MARKER"


@pytest.mark.parametrize(
    "answer",
    [
        *[error(status, message=LEAK, code=LEAK, type=LEAK, param=LEAK) for status in (400, 401, 429, 500)],
        httpx2.LocalProtocolError(LEAK),
    ],
)
async def test_an_error_repeats_neither_key_nor_draft(api, serve, answer):
    serve(api, answer)
    told = "".join(traceback.format_exception(await failure_of(api.adapter("m"))))
    assert not any(secret in told for secret in LEAK.split())


async def test_cancelling_is_not_retried(api, serve, monkeypatch):
    server, waiting = serve(api, error(429)), asyncio.Event()

    async def sleep(seconds):
        waiting.set()
        await asyncio.Event().wait()

    monkeypatch.setattr("agentgate.models.connection.sleep", sleep)
    task = asyncio.create_task(api.adapter("m").respond(HELLO))
    await waiting.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert len(server.bodies) == 1


@pytest.mark.parametrize(
    ("status", "message", "code"),
    [
        (403, "Your team has used all available credits or reached its monthly spending limit.", "out_of_credit"),
        (403, "This API requires a quota project.", "access_denied"),
        (429, "Rate limit exceeded. Add 10 credits to raise it.", "rate_limited"),
        (400, "The prompt (length 9000) is longer than the maximum model length of 4096.", "context_too_long"),
        (400, "This model's maximum prompt length is 131072.", "context_too_long"),
        (400, "Model Not Exist", "model_not_found"),
        (400, "acme/m is not a valid model ID", "model_not_found"),
    ],
)
async def test_a_cause_under_the_status_of_another_is_named(api, serve, status, message, code):
    serve(api, error(status, message=message))
    assert (await failure_of(api.adapter("m"))).code == code
