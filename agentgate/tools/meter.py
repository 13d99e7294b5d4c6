"""Counts a run's tokens, cost and tool calls against its limits, and reports progress to subscribers and the log."""

import itertools
import logging
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal

from agentgate.core.errors import StepFailed
from agentgate.core.events import Event, Spent, ToolCrashed, ToolRefused
from agentgate.core.limits import Limits
from agentgate.core.progress import Activity, Progress
from agentgate.core.records import Role, ToolIncident, Usage
from agentgate.text.words import one_line

Subscriber = Callable[[Progress], object]

_enclosing: ContextVar[tuple["Meter", int] | None] = ContextVar("enclosing_span", default=None)


@dataclass(slots=True)
class SpanResult:
    """Filled in by an activity, and reported when it finishes."""

    counts: Mapping[str, int] = field(default_factory=dict)
    usage: Usage | None = None
    status: str | None = None
    error: str | None = None


@dataclass(eq=False)
class Meter:
    run_id: str = ""
    limits: Limits = field(default_factory=Limits)
    record: Callable[[Event], object] = lambda event: None
    mask: Callable[[str], str] = lambda text: text
    subscribers: Sequence[Subscriber] = ()
    round: int = 1
    spent: Usage = field(default_factory=Usage)
    """By earlier meters of the same run, which share the budget."""

    def __post_init__(self) -> None:
        if (logger := _host_logger()) is not None:
            self.subscribers = (*self.subscribers, lambda progress: _log(logger, progress))
        self._span_ids = itertools.count(1)
        self._tool_calls: Counter[Role] = Counter()
        self._tokens = (self.spent.input_tokens or 0) + (self.spent.output_tokens or 0)
        self._cost = self.spent.cost

    @contextmanager
    def span(self, activity: Activity, *, role: Role | None = None, name: str | None = None) -> Iterator[SpanResult]:
        span = SpanResult()
        if not self.subscribers:
            yield span
            return
        number, outer = next(self._span_ids), _enclosing.get()
        parent = outer[1] if outer and outer[0] is self else None
        fixed = {"activity": activity, "round": self.round, "span": number, "parent": parent, "role": role}
        self._publish("started", name=name, **fixed)
        token = _enclosing.set((self, number))
        try:
            yield span
        except BaseException as error:
            span.error = error.code if isinstance(error, StepFailed) else type(error).__name__
            raise
        finally:
            _enclosing.reset(token)
            outcome = {"counts": span.counts, "usage": span.usage, "status": span.status, "error": span.error}
            self._publish("finished", name=name, **fixed, **outcome)

    def _publish(self, stage: Literal["started", "finished"], **fields: Any) -> None:
        progress = Progress(stage=stage, run_id=self.run_id, **fields)
        for subscriber in self.subscribers:
            try:
                subscriber(progress)
            except Exception:  # a broken progress bar must not cost a run
                logging.getLogger("agentgate").exception("A progress callback raised; the run goes on.")

    def check_budget(self) -> None:
        """Call before each model call, so that a reply already paid for is still used."""
        tokens, cost = self.limits.max_tokens, self.limits.max_cost
        if tokens is not None and self._tokens >= tokens:
            raise StepFailed("token_limit", f"The budget of {tokens:,} tokens is spent. Resume, or raise max_tokens.")
        if cost is None:
            return
        if self._cost is None:
            raise StepFailed(
                "cost_unknown",
                "max_cost is set, but a model's price or usage is unknown. "
                "Install agentgate-verify[cost], give the model a `price`, or limit max_tokens instead.",
            )
        if self._cost >= cost:
            raise StepFailed("cost_limit", f"The budget of ${cost:g} is spent. Resume, or raise max_cost.")

    def spend(self, role: Role, usage: Usage, *, estimated_tokens: Callable[[], int]) -> None:
        """Where a server reports no usage, the report says unknown and the budget is charged an estimate."""
        if usage.input_tokens is None or usage.output_tokens is None:
            self._tokens += estimated_tokens()
        else:
            self._tokens += usage.input_tokens + usage.output_tokens
        self._cost = None if self._cost is None or usage.cost is None else self._cost + usage.cost
        self.record(Spent(role=role, usage=usage))

    def count_tool_call(self, role: Role) -> None:
        self._tool_calls[role] += 1

    def flush(self) -> None:
        """Record the tool calls counted so far. One event for many keeps the log short."""
        counted, self._tool_calls = self._tool_calls, Counter()
        for role, calls in counted.items():
            self.record(Spent(role=role, usage=Usage(tool_calls=calls)))

    def refused(self, role: Role, tool: str, reason: str) -> None:
        self.record(ToolRefused(incident=self._incident(role, tool, reason)))

    def crashed(self, role: Role, tool: str, reason: str) -> None:
        self.record(ToolCrashed(incident=self._incident(role, tool, reason)))

    def _incident(self, role: Role, tool: str, reason: str) -> ToolIncident:
        tool, reason = (self.mask(text.encode("utf-8", "replace").decode()) for text in (tool, reason))
        return ToolIncident(role=role, tool=one_line(tool, 64), reason=one_line(reason, 300))


def _host_logger() -> Any:
    """A structlog logger if the host app has configured structlog or `logging`. Unconfigured, structlog prints."""
    if "structlog" in sys.modules and sys.modules["structlog"].is_configured():
        return sys.modules["structlog"].get_logger("agentgate")
    standard = logging.getLogger("agentgate")
    if not standard.isEnabledFor(logging.INFO):
        return None
    import structlog

    return structlog.wrap_logger(standard, processors=[structlog.processors.LogfmtRenderer(key_order=["event"])])


def _log(logger: Any, progress: Progress) -> None:
    details = {"name": progress.name, "status": progress.status, "error": progress.error, **progress.counts}
    if progress.usage:
        details |= {"input_tokens": progress.usage.input_tokens, "output_tokens": progress.usage.output_tokens}
    write = logger.debug if progress.activity in ("model", "tool") else logger.info
    write(
        f"{progress.activity}.{progress.stage}",
        run_id=progress.run_id,
        role=progress.role,
        round=progress.round,
        **{key: value for key, value in details.items() if value is not None},
    )
