"""Several models in one role, of which the next takes over after an outage."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from agentgate.core.errors import StepFailed, UsageError
from agentgate.models.connection import retrying_for
from agentgate.models.failures import OUTAGES
from agentgate.models.protocol import NOT_THE_API, Model, ModelLike, Reply, Request, connected, name_of
from agentgate.models.vendors import resolve_model

_RETRY_SECONDS = 20
"""While another model is waiting, a longer `Retry-After` is not waited for."""
_BROKE_OFF = (NOT_THE_API, "error", "insufficient_system_resource")
"""The `detail`s of an outage that came with the status 200."""


class StartOver(StepFailed):
    """The model is down and the next has taken its place. The conversation is to begin again."""


class Fallback:
    """The first of `models` that is up. After an outage or a spent quota, the next starts that conversation afresh.

    A verdict, a refusal, a cut-off reply or a wrong key never moves it on. Each conversation begins with the first.
    """

    def __init__(self, *models: ModelLike) -> None:
        if not models:
            raise UsageError('Fallback needs models, as in Fallback("anthropic:ID", "openai:ID").')
        self._models: list[Model] = []
        for model in map(resolve_model, models):
            self._models += model._models if isinstance(model, Fallback) else [model]  # noqa: SLF001
        self.name = ",".join(map(_label, self._models))

    async def respond(self, request: Request) -> Reply:
        async with self.connect() as live:
            while True:
                with suppress(StartOver):
                    return await live.respond(request)

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Model]:
        """The model for one conversation. Its `name` is that of whichever model has it now."""
        async with AsyncExitStack() as opened:
            yield _Succession(self._models, opened)


class _Succession:
    def __init__(self, models: Sequence[Model], opened: AsyncExitStack) -> None:
        self._models = list(models)
        self._opened = opened
        self._live: Model | None = None
        self._outages: list[str] = []

    @property
    def name(self) -> str:
        return name_of(self._live) or _label(self._models[0])

    async def respond(self, request: Request) -> Reply:
        is_last = len(self._models) == 1
        try:
            self._live = self._live or await self._opened.enter_async_context(connected(self._models[0]))
            with retrying_for(None if is_last else _RETRY_SECONDS):
                reply = await self._live.respond(request)
            if is_last or not (isinstance(reply, Reply) and reply.stop == "malformed" and reply.detail in _BROKE_OFF):
                return reply
            code, message = "model_unavailable", f"{self.name} broke off ({reply.detail})."
        except StartOver:  # of a Fallback inside a wrapper, which has a model left
            raise
        except StepFailed as error:
            code, message = error.code, error.message
            if code not in OUTAGES and not self._outages:
                raise
        except (ConnectionError, TimeoutError) as error:
            code, message = "model_unreachable", f"{self.name} raised {type(error).__name__}. Try again later."
        if is_last or code not in OUTAGES:
            raise StepFailed(code, " ".join([message, *self._outages]))
        self._outages.append(f"Before it, {self.name} failed with {code}.")
        self._models, self._live = self._models[1:], None
        raise StartOver(code, message)


def _label(model: Model) -> str:
    return name_of(model) or type(model).__name__
