"""One conversation with a vendor's SDK: making the client, calling it, and retrying.

This is the one place where a model call is retried; the SDKs' own retries are off.
"""

import inspect
import os
import time
from asyncio import sleep
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

from agentgate.core.errors import StepFailed, UsageError
from agentgate.models.failures import CallFailed, Explainer
from agentgate.models.protocol import Reply, Request
from agentgate.models.wire import Json, dig, json_value, word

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


_MAX_BACKOFF_SECONDS = 20
_MAX_WAIT_SECONDS = 3600
"""Where no time limit is set."""
_deadline: ContextVar[float | None] = ContextVar("retry_deadline", default=None)


@contextmanager
def retrying_for(seconds: float | None) -> Iterator[None]:
    """Inside it, a call fails at once where its next try would come more than `seconds` from now."""
    deadlines = [_deadline.get(), seconds and time.monotonic() + seconds]
    token = _deadline.set(min(filter(None, deadlines), default=None))
    try:
        yield
    finally:
        _deadline.reset(token)


@dataclass(frozen=True)
class Retries:
    max_attempts: int
    max_wait: float | None

    def __post_init__(self) -> None:
        if self.max_attempts < 1 or (self.max_wait or 0) < 0:
            raise UsageError("max_attempts must be 1 or more, and max_wait 0 or more.")

    async def call(self, attempt: Callable[[Request], Awaitable[Reply]], request: Request) -> Reply:
        """Raises a plain `StepFailed`, which holds nothing of what the server said."""
        import tenacity

        backoff = tenacity.wait_exponential(multiplier=0.5, max=_MAX_BACKOFF_SECONDS) + tenacity.wait_random(0, 0.25)

        def wait(state: tenacity.RetryCallState) -> float:
            asked = getattr(state.outcome and state.outcome.exception(), "wait", None) or 0
            seconds = asked if asked > 0 else backoff(state)
            return seconds if self.max_wait is None else min(seconds, self.max_wait)

        def is_out_of_time(state: tenacity.RetryCallState) -> bool:
            deadline = _deadline.get()
            return state.upcoming_sleep > (deadline - time.monotonic() if deadline else _MAX_WAIT_SECONDS)

        attempts = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(lambda error: isinstance(error, CallFailed) and error.wait is not None),
            stop=lambda state: state.attempt_number >= self.max_attempts or is_out_of_time(state),
            wait=wait,
            sleep=sleep,
            reraise=True,
        )
        try:
            return await attempts(attempt, request)
        except CallFailed as failure:
            code, message, asked = failure.code, failure.message, failure.wait
        if asked is not None and attempts.statistics["attempt_number"] == self.max_attempts:
            message += f" Gave up after {self.max_attempts} attempts." * (self.max_attempts > 1)
        elif asked and asked > 0:
            message += f" It asks for a wait of {asked:,.0f} s, and there is no time for that."
        raise StepFailed(code, message)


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

    async def send(self, arguments: Json, output_cap: int) -> Json | None:
        """One attempt: the body of the reply, or None if it is no JSON object. Raises `StepFailed`."""
        try:
            response = await self._post(arguments, output_cap)
        except self.sdk.APIStatusError as error:
            response = error.response
        except Exception as error:
            raise self._no_reply(error, arguments) from None
        body = json_value(response.content)
        status = _status_in_body(body) if response.is_success else response.status_code
        if status:
            failure = self._explainer.http_failure(status, body, response.headers, arguments)
            if failure.code == "access_denied" and self._keyless:
                raise self.vendor.missing_key(self.model_name)
            raise failure
        return body if isinstance(body, dict) else None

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

    @property
    def _explainer(self) -> Explainer:
        if self.from_environment:
            return Explainer(self.model_name, self.vendor.key_variable, self.vendor.url_variable)
        return Explainer(self.model_name, "the client's credentials", "the client's base URL")

    def _no_reply(self, error: Exception, arguments: Json) -> StepFailed:
        if isinstance(error, self.sdk.APITimeoutError):
            return self._explainer.failure("model_timeout")
        if isinstance(error, self.sdk.APIConnectionError):
            facts = [f"{self.vendor.key_variable} is not set"] if self._keyless else []
            return self._explainer.failure("model_unreachable", facts)
        if isinstance(error, TypeError):
            known = inspect.signature(attrgetter(self.endpoint)(self.client).create).parameters
            if unknown := [name for name in arguments if name not in known]:
                problem = f"The SDK of {self.model_name} has no option {unknown[0]!r}."
                return StepFailed("unknown_option", f'{problem} Correct it, or put it inside "extra_body".')
        problem = f"The SDK could not send a request to {self.model_name} ({type(error).__name__})."
        return StepFailed("client_error", f"{problem} Check the credentials and the model's options.")


def is_async(client: Any) -> bool:
    return inspect.iscoroutinefunction(client.close)


def _status_in_body(body: Any) -> int | None:
    """The status that an error in a 200 reply stands for. Responses and some proxies report outages that way."""
    code = dig(body, "error", "code")
    if isinstance(code, int) and code >= 400:
        return code
    return _STATUS_OF_WORD.get(word(code) or word(dig(body, "error", "type")) or "")
