"""One conversation with a vendor's SDK: making the client, calling it, retrying, and saying why a call failed.

This is the one place where a model call is retried; the SDKs' own retries are off. A server's text may quote a key or
the draft, so no error repeats it: only its status, its code word and the names of the request's fields.
"""

import inspect
import os
import re
import time
from asyncio import sleep
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

from agentgate.core.errors import StepFailed
from agentgate.models.wire import Json, dig, json_object, word

_NO_CREDIT = re.compile(r"insufficient_quota|spend_limit_reached|billing_error|billing_hard_limit|credit balance")
_TOO_LONG = re.compile(r"context[_ ](length|size|window)|prompt is too long")
_STATUS_OF_WORD = {"rate_limit_exceeded": 429, "rate_limit_error": 429, "server_error": 500, "overloaded_error": 529}
_SLOW_TOKENS_PER_SECOND = 35
_NO_KEY = "no-key"
"""Sent to a server of the user's choice when no key is set, because the SDKs will not send a request without one."""


@dataclass(frozen=True)
class Vendor:
    package: str
    """Also the name of the extra, and of the vendor in the price list."""
    client_class: str
    key_variable: str
    url_variable: str
    default_url: str

    @property
    def install(self) -> str:
        return f'Install the extra agentgate-verify[{self.package}]: in a clone, pip install ".[{self.package}]".'

    def new_client(self, sdk: Any, http_client: Any, model_name: str) -> Any:
        """An async client. A server that the user names needs no key until it asks for one."""
        key, url = os.environ.get(self.key_variable, "").strip(), os.environ.get(self.url_variable, "").strip()
        settings = {"http_client": http_client, "max_retries": 0}
        if self.url_variable in os.environ:  # to the SDKs, a variable that is set but blank is an address
            settings["base_url"] = url or self.default_url
        make = getattr(sdk, self.client_class)
        if key:
            return make(api_key=key, **settings)
        if self.package == "anthropic":  # its SDK also finds tokens, profiles and workload identities
            try:
                client = make(**settings)
                if client.auth_token or client.credentials:
                    return client
            except sdk.CredentialsError:
                if os.environ.get("ANTHROPIC_PROFILE"):
                    raise
        if url:
            return make(api_key=_NO_KEY, **settings)
        raise self.missing_key(model_name)

    def missing_key(self, model_name: str) -> StepFailed:
        return StepFailed("missing_key", f"{model_name} needs an API key. Set {self.key_variable}.")


ANTHROPIC = Vendor(
    "anthropic", "AsyncAnthropic", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "https://api.anthropic.com"
)
OPENAI = Vendor("openai", "AsyncOpenAI", "OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1")


class _Transient(StepFailed):
    """A failure that may pass. `wait` is the seconds that the server asked for, or 0."""

    def __init__(self, code: str, message: str, wait: float = 0) -> None:
        super().__init__(code, message)
        self.wait = wait


@dataclass(frozen=True, repr=False)
class Connection:
    model_name: str
    vendor: Vendor
    sdk: Any
    client: Any
    endpoint: str
    """The attribute of the client that has `create`, such as `chat.completions`."""
    from_environment: bool
    """Whether the client was made from environment variables, and is not the user's own."""

    async def call(self, arguments: Json, output_cap: int, max_attempts: int, max_wait: float) -> Json | None:
        """The body of the reply, or None if it is no JSON object. Raises `StepFailed`."""
        import tenacity

        backoff = tenacity.wait_exponential(multiplier=0.5, max=max_wait) + tenacity.wait_random(0, 0.25)

        def wait(state: tenacity.RetryCallState) -> float:
            failure = state.outcome.exception() if state.outcome else None
            asked = failure.wait if isinstance(failure, _Transient) else 0
            return min(asked if asked > 0 else backoff(state), max_wait)

        attempts = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(_Transient),
            stop=tenacity.stop_after_attempt(max_attempts),
            wait=wait,
            sleep=sleep,
            reraise=True,
        )
        try:
            return await attempts(self._attempt, arguments, output_cap)
        except _Transient as failure:
            tried = f" Gave up after {max_attempts} attempts." if max_attempts > 1 else ""
            raise StepFailed(failure.code, failure.message + tried) from None

    async def _attempt(self, arguments: Json, output_cap: int) -> Json | None:
        try:
            response = await self._post(arguments, output_cap)
        except self.sdk.APIStatusError as error:
            response = error.response
        except Exception as error:
            raise self._no_reply(error, arguments) from None
        body = json_object(response.content)
        status = _status_in_body(body) if response.is_success else response.status_code
        if status:
            raise self._http_error(status, body or {}, response.headers, arguments)
        return body

    async def _post(self, arguments: Json, output_cap: int) -> Any:
        import anyio.to_thread

        if self.client.timeout == self.sdk.DEFAULT_TIMEOUT:
            # A long reply needs longer. Under its default timeout, anthropic refuses to ask for one at all.
            seconds = max(self.client.timeout.read, output_cap / _SLOW_TOKENS_PER_SECOND)
            arguments = {"timeout": self.sdk.Timeout(seconds, connect=self.client.timeout.connect), **arguments}
        create = partial(attrgetter(self.endpoint)(self.client).with_raw_response.create, **arguments)
        if is_async(self.client):
            return (await create()).http_response
        # Unlike asyncio's executor, this lets a run end at its time limit while a sync client still waits.
        return (await anyio.to_thread.run_sync(create, abandon_on_cancel=True)).http_response

    @property
    def _keyless(self) -> bool:
        return self.from_environment and self.client.api_key == _NO_KEY

    def _setting(self, variable: str, of_client: str) -> str:
        return variable if self.from_environment else f"the client's {of_client}"

    def _no_reply(self, error: Exception, arguments: Json) -> StepFailed:
        if isinstance(error, self.sdk.APITimeoutError):
            advice = 'Try again later, or allow more seconds with the model\'s options={"timeout": ...}.'
            return _Transient("model_timeout", f"{self.model_name} did not answer in time. {advice}")
        if isinstance(error, self.sdk.APIConnectionError):
            key = f" ({self.vendor.key_variable} is not set)" if self._keyless else ""
            advice = f"Check the network and {self._setting(self.vendor.url_variable, 'base URL')}, then try again."
            return _Transient("model_unreachable", f"{self.model_name} could not be reached{key}. {advice}")
        if isinstance(error, TypeError):
            known = inspect.signature(attrgetter(self.endpoint)(self.client).create).parameters
            if unknown := [name for name in arguments if name not in known]:
                problem = f"The SDK of {self.model_name} has no option {unknown[0]!r}."
                return StepFailed("unknown_option", f'{problem} Correct it, or put it inside "extra_body".')
        problem = f"The SDK could not send a request to {self.model_name} ({type(error).__name__})."
        return StepFailed("client_error", f"{problem} Check the credentials and the model's options.")

    def _http_error(self, status: int, body: Json, headers: Mapping[str, str], fields: Iterable[str]) -> StepFailed:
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
            return _Transient(code, message, _retry_after(headers))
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


def is_async(client: Any) -> bool:
    return inspect.iscoroutinefunction(client.close)


def _status_in_body(body: Json | None) -> int | None:
    """The status that an error in a 200 reply stands for. Responses and some proxies report outages that way."""
    code = dig(body, "error", "code")
    if isinstance(code, int) and code >= 400:
        return code
    return _STATUS_OF_WORD.get(word(code) or word(dig(body, "error", "type")) or "")


def _retry_after(headers: Mapping[str, str]) -> float:
    from email.utils import parsedate_to_datetime

    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError, OverflowError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return 0
