"""Says why a call failed and what to do about it, in words that hold no key and no draft text."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from agentgate.core.errors import StepFailed
from agentgate.models.retries import Transient, asked_wait
from agentgate.models.vendors import NO_KEY, Vendor
from agentgate.models.wire import Json, dig, word

_NO_CREDIT = re.compile(r"insufficient_quota|spend_limit_reached|billing_error|billing_hard_limit|credit balance")
_TOO_LONG = re.compile(r"context[_ ](length|size|window)|prompt is too long")
_STATUS_OF_WORD = {"rate_limit_exceeded": 429, "rate_limit_error": 429, "server_error": 500, "overloaded_error": 529}


def status_inside(body: Json) -> int | None:
    """The status that an error in a 200 reply stands for. Responses and some proxies report outages that way."""
    code = dig(body, "error", "code")
    if isinstance(code, int) and code >= 400:
        return code
    return _STATUS_OF_WORD.get(word(code) or word(dig(body, "error", "type")) or "")


@dataclass(frozen=True)
class Diagnosis:
    """Turns the failures of one client's calls into errors for its user."""

    model_name: str
    vendor: Vendor
    client: Any
    from_environment: bool

    @property
    def _keyless(self) -> bool:
        return self.from_environment and self.client.api_key == NO_KEY

    def _setting(self, variable: str, of_client: str) -> str:
        return variable if self.from_environment else f"the client's {of_client}"

    def timed_out(self) -> StepFailed:
        advice = 'Try again later, or allow more seconds with the model\'s options={"timeout": ...}.'
        return Transient("model_timeout", f"{self.model_name} did not answer in time. {advice}")

    def unreachable(self) -> StepFailed:
        address = self._setting(self.vendor.url_variable, "base URL")
        key = f" ({self.vendor.key_variable} is not set)" if self._keyless else ""
        return Transient(
            "model_unreachable",
            f"{self.model_name} could not be reached{key}. Check the network and {address}, then try again.",
        )

    def http_error(self, status: int, body: Json, headers: Mapping[str, str], fields: Iterable[str]) -> StepFailed:
        """`fields` are the request's own. They are named in place of the server's text, which may quote the draft."""
        if status in (401, 403) and self._keyless:
            return self.vendor.missing_key(self.model_name)
        error = body.get("error", body)
        codes = [dig(error, "details", "error_code"), dig(error, "code"), dig(error, "type")]
        said = " ".join(str(each)[:1000] for each in [*codes, dig(error, "param"), dig(error, "message") or error])
        code, cause, advice = self._cause(status, said.lower())
        named = [name for name in fields if re.search(rf"\b{re.escape(name)}\b", said)]
        facts = [f"HTTP {status}", *[each for each in codes if word(each)][:1]]
        if code == "request_rejected" and named:
            facts.append(f"about {', '.join(named)}")
        if re.fullmatch(r"[\w-]{1,64}", request_id := headers.get("request-id") or headers.get("x-request-id", "")):
            facts.append(f"request {request_id}")
        message = f"{self.model_name} {cause} ({'; '.join(facts)}). {advice}"
        if code in ("rate_limited", "model_unavailable") and headers.get("x-should-retry") != "false":
            return Transient(code, message, asked_wait(headers))
        return StepFailed(code, message)

    def _cause(self, status: int, said: str) -> tuple[str, str, str]:
        if status == 402 or (status < 500 and _NO_CREDIT.search(said)):
            return "out_of_credit", "is out of credit", "Add credit or raise the account's spending limit."
        if status == 429:
            return "rate_limited", "is rate limited", "Try again later, or lower Limits.concurrent_batches."
        if status == 413 or (status == 400 and _TOO_LONG.search(said)):
            advice = "Shorten the draft, or lower Limits.batch_size, tool_output_chars or max_output_tokens."
            return "context_too_long", "cannot take a conversation this long", advice
        if status in (401, 403):
            key = self._setting(self.vendor.key_variable, "credentials")
            return "access_denied", "denied access", f"Check {key}, and that the account may use this model."
        if status in (404, 405):
            address = self._setting(self.vendor.url_variable, "base URL")
            chat = ' Many compatible servers need "openai-chat:ID".' if self.model_name.startswith("openai:") else ""
            return "model_not_found", "was not found", f"Check the model's ID and {address}.{chat}"
        if status in (408, 409) or status >= 500:
            return "model_unavailable", "is unavailable", "Try again later."
        advice = "Check that the model takes tools, its options and Limits.max_output_tokens."
        return "request_rejected", "rejected the request", advice
