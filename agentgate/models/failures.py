"""Says why a model call failed, and what to do, whichever vendor worded it.

A server's text may quote a key or the draft, so no error repeats it: only its status, its code word and the names of
the request's fields.
"""

import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from agentgate.core.errors import StepFailed
from agentgate.models.wire import dig, word

TRANSIENT = frozenset({"rate_limited", "model_unavailable", "model_unreachable", "model_timeout"})
OUTAGES = TRANSIENT | {"out_of_credit"}

# Vendors send these causes under the status of another, so only their words tell them apart.
_NO_CREDIT = re.compile(
    r"insufficient.(quota|balance)|exceeded_current_quota|(spend|usage)_limit_(reached|exceeded)|api usage limits"
    r"|billing_error|billing_hard_limit|enable billing|credit.balance|'quotaid': '\w*perday"
)
_TOO_LONG = re.compile(
    r"context[_ ](length|size|window|limit)|(prompt|input) is too long|input tokens exceeded|number of tokens allowed"
    r"|reduce the length of the messages|maximum (model|prompt) length"
)
_SPENT = re.compile(r"\bcredits\b|spending limit|limit exceeded")  # in a 429, these would be a passing limit
_NO_MODEL = re.compile(r"\b(model.(not.found|not.exist|decommissioned)|invalid_model|not a valid model)\b")
_BAD_KEY = re.compile(r"api.key.(not.valid|invalid|expired)|(invalid|incorrect).api.key")

_CAUSES = {
    "out_of_credit": ("is out of credit", "Add credit or raise the account's spending limit or quota."),
    "rate_limited": ("is rate limited", "Try again later, or lower Limits.concurrent_batches."),
    "context_too_long": (
        "cannot take a conversation this long",
        "Shorten the draft, or lower Limits.batch_size, tool_output_chars or max_output_tokens.",
    ),
    "access_denied": ("denied access", "Check {key}, and that the account may use this model."),
    "model_not_found": ("was not found", "Check the model's ID and {address}."),
    "model_unavailable": ("is unavailable", "Try again later."),
    "model_unreachable": ("could not be reached", "Check the network and {address}, then try again."),
    "model_timeout": (
        "did not answer in time",
        'Try again later, or allow more seconds with the model\'s options={{"timeout": ...}}.',
    ),
    "request_rejected": (
        "rejected the request",
        "Check that the model takes tools, its options and Limits.max_output_tokens.",
    ),
}


class CallFailed(StepFailed):
    """One attempt's failure. `wait` is the seconds that the server asked for, 0 if none, or None if no retry helps."""

    def __init__(self, code: str, message: str, wait: float | None, said: str = "") -> None:
        super().__init__(code, message)
        self.wait = wait
        self.said = said
        """The server's own words, for an adapter that can mend its request. They are never shown."""


@dataclass(frozen=True)
class Explainer:
    """Words the failures of one model. `key` and `address` say where its user sets those."""

    model_name: str
    key: str
    address: str

    def failure(self, code: str, facts: Iterable[str] = (), wait: float | None = 0, said: str = "") -> CallFailed:
        cause, advice = _CAUSES[code]
        advice = advice.format(key=self.key, address=self.address)
        if code == "model_not_found" and self.model_name.startswith("openai:"):
            advice += ' Many compatible servers need "openai-chat:ID".'
        elif code == "request_rejected" and "/v1/responses" in said:
            advice = 'This model takes tools only on the Responses API: use "openai:ID" or OpenAIModel.'
        detail = f" ({listed})" if (listed := "; ".join(facts)) else ""
        return CallFailed(
            code, f"{self.model_name} {cause}{detail}. {advice}", wait if code in TRANSIENT else None, said
        )

    def http_failure(
        self, status: int, body: Any, headers: Mapping[str, str], fields: Iterable[str] = (), code: str | None = None
    ) -> CallFailed:
        """`fields` are the request's own. `code` is the cause, where a library has already told it."""
        body = body[0] if isinstance(body, list) and body else body  # as Gemini sends it
        error = dig(body, "error") or body
        codes = [dig(error, "details", "error_code"), dig(error, "code"), dig(error, "type")]
        parts = [*codes, dig(error, "param"), dig(error, "message") or error, dig(error, "details")]
        said = " ".join(str(each)[:2000] for each in [*parts, dig(error, "metadata", "raw")]).lower()
        code = "out_of_credit" if status == 403 and _SPENT.search(said) else code or _cause(status, said)
        facts = [f"HTTP {status}", *[each for each in codes if word(each)][:1]]
        named = [name for name in fields if re.search(rf"\b{re.escape(name)}\b", said)]
        if code == "request_rejected" and named:
            facts.append(f"about {', '.join(named)}")
        if code == "context_too_long" and status == 429:
            facts.append("one request is more than the account's rate limit")
        if re.fullmatch(r"[\w-]{1,64}", request_id := headers.get("request-id") or headers.get("x-request-id", "")):
            facts.append(f"request {request_id}")
        wait = None if headers.get("x-should-retry") == "false" else _retry_after(headers, said)
        return self.failure(code, facts, wait, said)


def _cause(status: int, said: str) -> str:
    if status == 402 or (status < 500 and _NO_CREDIT.search(said)):
        return "out_of_credit"
    if status == 429:
        return "context_too_long" if "request too large" in said else "rate_limited"
    if status == 413 or (status in (400, 422) and _TOO_LONG.search(said)):
        return "context_too_long"
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(said)):
        return "access_denied"
    if status in (404, 405) or (status == 400 and _NO_MODEL.search(said)):
        return "model_not_found"
    return "model_unavailable" if status in (408, 409, 498) or status >= 500 else "request_rejected"


def _retry_after(headers: Mapping[str, str], said: str) -> float:
    from email.utils import parsedate_to_datetime

    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError, OverflowError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    in_body = re.search(r"'retrydelay': '(\d+(?:\.\d+)?)s'", said)  # Gemini sends no header
    return float(in_body[1]) if in_body else 0
