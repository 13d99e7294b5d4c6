"""The gate: DRAFT, VERIFY, FINALIZE, with a person after the last round."""

import logging
import os
from collections.abc import AsyncIterable, Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, cast

from agentgate.agents.drafter import NEEDS_A_DRAFT, Drafter
from agentgate.agents.finalizer import Finalizer
from agentgate.agents.verifier import Verifier
from agentgate.blocking import sync_twin
from agentgate.chat import FALLBACK, Answer, Stream, verified_stream
from agentgate.core.decisions import Decision
from agentgate.core.errors import UsageError
from agentgate.core.events import Drafted, Event, Failed, Planned, Started, Verified
from agentgate.core.limits import Limits
from agentgate.core.machine import replay
from agentgate.core.records import Failure, Stakes, Turn, Waiver
from agentgate.core.report import Report
from agentgate.core.result import Result
from agentgate.core.state import DraftState
from agentgate.core.values import TypedDraft
from agentgate.guard import guarded
from agentgate.history import turns_of
from agentgate.load_draft import GivenDraft, LoadedDraft, load_beside_the_loop, load_draft, new_run_id
from agentgate.run import GateConfig, Run, RunContext
from agentgate.run_inputs import from_inputs, to_inputs
from agentgate.sources.file_tools import live_file_tools
from agentgate.sources.library import checked_sources
from agentgate.sources.source import Source
from agentgate.store.journal import EventLog, Journal, now
from agentgate.store.runs import Store
from agentgate.tools.meter import Meter, Subscriber
from agentgate.tools.threads import in_thread
from agentgate.tools.tool import Tool
from agentgate.tools.toolbox import Toolbox, allowed

F = TypeVar("F", bound=Callable[..., Any])
Tools = Iterable[Tool | Callable[..., Any]]

_ATTRIBUTES = ("verifier", "drafter", "finalizer", "max_rounds", "limits", "store", "on_progress", "metadata")


class Gate:
    """Lets a draft out only when nothing blocks it. It holds no run's state, so one gate serves concurrent runs.

    Without a `drafter` it can still `check` a draft, and `start` a run whose drafts you write yourself. `metadata` is
    JSON of your own, which is stored with each run as it is.
    """

    def __init__(
        self,
        *,
        verifier: Verifier,
        drafter: Drafter | None = None,
        finalizer: Finalizer | None = None,
        max_rounds: int = 3,
        stakes: Stakes = "medium",
        checks: Iterable[Any] = (),
        max_unverifiable: int | None = None,
        waivers: Iterable[Waiver] = (),
        limits: Limits | None = None,
        store: EventLog | str | os.PathLike[str] | None = None,
        on_progress: Subscriber | Sequence[Subscriber] = (),
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        from agentgate.checks.policy import Policy

        parts = (verifier, Verifier), (drafter, Drafter), (finalizer, Finalizer), (limits, Limits)
        for part, kind in parts:
            if not isinstance(part, kind) and (part is not None or kind is Verifier):
                raise UsageError(f"`{kind.__name__.lower()}` must be a {kind.__name__}, not {type(part).__name__}.")
        if not isinstance(max_rounds, int) or max_rounds < 1:
            raise UsageError(f"max_rounds must be 1 or more, not {max_rounds!r}.")
        self.verifier, self.drafter, self.finalizer = verifier, drafter, finalizer or Finalizer()
        self.max_rounds, self.limits = max_rounds, limits or Limits()
        self.store: EventLog | None = Store(store) if isinstance(store, str | os.PathLike) else store
        self.on_progress = (on_progress,) if callable(on_progress) else tuple(on_progress)
        self.metadata = dict(metadata or {})
        self._demands: dict[str, Any] = {
            "stakes": stakes,
            "checks": tuple(checks) if isinstance(checks, Iterator) else checks,
            "max_unverifiable": max_unverifiable,
            "waivers": tuple(waivers) if isinstance(waivers, Iterator) else waivers,
        }
        self._config = GateConfig(
            writer=drafter._writer if drafter else None,  # noqa: SLF001
            verifier=verifier._config,  # noqa: SLF001
            finalization=self.finalizer._step,  # noqa: SLF001
            policy=Policy(**self._demands),
            limits=self.limits,
            subscribers=self.on_progress,
        )

    def __setattr__(self, name: str, value: object) -> None:
        if name in _ATTRIBUTES and name in vars(self):
            raise UsageError(f"Runs share a gate, so it does not change. Use gate.replace({name}=...).")
        super().__setattr__(name, value)

    def replace(self, **changes: Any) -> "Gate":
        """A gate like this one, with some of its arguments changed."""
        return Gate(**{name: getattr(self, name) for name in _ATTRIBUTES} | self._demands | changes)

    @property
    def sources(self) -> tuple[Source, ...]:
        """The Verifier's, and then the Drafter's."""
        writer = self._config.writer
        return (*self._config.verifier.sources, *(writer.sources if writer else ()))

    def mask(self, text: str) -> str:
        """The text as a run would record it, with secrets and anything confidential masked."""
        return self._config.policy.mask(text)

    def toolbox(self, *tools: Tool) -> Toolbox:
        """For an agent of your own: grep, read_file and glob on the gate's sources, and `tools`, with receipts."""
        return Toolbox("drafter", [*tools, *live_file_tools(self.sources)], Meter(limits=self.limits))

    def require_drafter(self, *, has_draft: bool) -> None:
        """Raises `UsageError` unless this gate can run by itself, from a draft or from a task alone."""
        if self._config.writer is None:
            raise UsageError("This gate has no drafter. Give it one, such as Drafter.corrector(), or use `check`.")
        if self._config.writer.needs_a_draft and not has_draft:
            raise UsageError(NEEDS_A_DRAFT)

    async def run(
        self,
        task: str = "",
        *,
        draft: GivenDraft | None = None,
        context: object = None,
        sources: Iterable[Source] = (),
        tools: Tools = (),
        run_id: str | None = None,
    ) -> Result:
        """Draft, verify and revise until the document is emitted, needs a person, or cannot be finished.

        `draft` is a text to start from. `context` is for the Drafter only. `sources` and `tools`, which may
        only read, are more for this run alone.
        """
        self.require_drafter(has_draft=draft is not None)
        policy = self._config.policy
        first = None if draft is None else await load_beside_the_loop(draft, policy, self.limits, is_first=True)
        return await self._begin(task, context, sources, tools, run_id, first).resume()

    run_sync = sync_twin(run)

    async def start(
        self,
        task: str = "",
        *,
        context: object = None,
        sources: Iterable[Source] = (),
        tools: Tools = (),
        run_id: str | None = None,
    ) -> Run:
        """Begin a run whose drafts come from a loop of your own. Call it before your agent begins to work."""
        run = self._begin(task, context, sources, tools, run_id)
        await run.watch_sources()
        return run

    def create(
        self,
        task: str = "",
        *,
        draft: GivenDraft | None = None,
        context: object = None,
        sources: Iterable[Source] = (),
        tools: Tools = (),
        run_id: str | None = None,
        after: Result | None = None,
        new_task: bool = False,
        store_inputs: bool = False,
    ) -> Run:
        """Record a new run, and do no work on it. It remembers the FAILs of `after` as if they were its own.

        With `new_task`, they still may not be restated, but other text may be UNVERIFIABLE, as in any first draft.
        With `store_inputs`, a `context` that is JSON and `sources` that are `Documents` come back when it is opened.
        """
        first = None if draft is None else load_draft(draft, self._config.policy, self.limits, is_first=True)
        sources, earlier = checked_sources(sources), after.state.drafts if after else ()
        failed = [each for each in earlier if any(claim.is_remembered for claim in each.claims)]
        of_other_tasks = len(failed) if new_task or not after else after.state.start.earlier_tasks_drafts
        inputs = to_inputs(context, sources, self.mask) if store_inputs else None
        run = self._begin(
            task, context, sources, tools, run_id, first, failed, earlier_tasks_drafts=of_other_tasks, inputs=inputs
        )
        run._journal.flush_sync()  # noqa: SLF001 (in other runs, the first coroutine waits for the store)
        return run

    def open(
        self, run: Result | str, *, context: object = None, sources: Iterable[Source] = (), tools: Tools = ()
    ) -> Run:
        """An earlier run, by its result or, with a store, by its id. No work is done on it."""
        own = self._context_of(run)
        context, sources = own.context if context is None else context, checked_sources(sources) or own.sources
        return Run(self._config, replace(own, context=context, sources=sources, tools=_readers(tools) or own.tools))

    async def check(
        self,
        draft: GivenDraft,
        *,
        sources: Iterable[Source] = (),
        tools: Tools = (),
        run_id: str | None = None,
        peers: Iterable[str] = (),
    ) -> Report:
        """One pass with this gate's Verifier, checks and waivers. Nothing is revised or emitted.

        `peers` are the paths of other documents under check, which cannot vouch for this one.
        """
        peer_paths = tuple(map(os.path.realpath, peers))
        return await self._check(draft, sources, tools, run_id=run_id or new_run_id(), peer_paths=peer_paths)

    check_sync = sync_twin(check)

    async def resume(
        self,
        run: Result | str,
        decisions: Iterable[Decision] = (),
        *,
        draft: GivenDraft | None = None,
        context: object = None,
        sources: Iterable[Source] = (),
        tools: Tools = (),
    ) -> Result:
        """Go on after `error`, or after `needs_human` with `decisions` or a person's new `draft`.

        Finished work is not repeated. A decision sent twice changes nothing, and a stale one raises `DecisionRefused`.
        With a store, a run id will do; then give `context` and the run's own `sources` again.
        """
        seen = run if isinstance(run, Result) else None
        open_run = partial(self.open, run, context=context, sources=sources, tools=tools)
        opened = open_run() if self.store is None else await in_thread(open_run)
        return await opened.resume(decisions, draft=draft, seen=seen)

    resume_sync = sync_twin(resume)

    async def answer(
        self,
        question: str,
        *,
        history: Iterable[Any] | None = None,
        sources: Iterable[Source] = (),
        tools: Tools = (),
        context: object = None,
        fallback: str = FALLBACK,
    ) -> Answer:
        """A chat's next message. Its `text` is verified or, whatever blocks or goes wrong in the run, the fallback.

        `history` is the chat so far, in your framework's shape. It is never evidence. UNVERIFIABLE blocks.
        """
        self.require_drafter(has_draft=False)
        chat = self._chat("An answer", question, history, fallback)
        run = self._begin(question, context, sources, tools, None, chat=chat)
        try:
            result = await run.resume()
        except Exception as error:  # only the store's gets out of a run, since that cannot be recorded
            failed = Failed(failure=Failure(code="store_failed", message=self.mask(str(error))))
            result = Result(replay([run.result.state.start, failed]))
        if failure := result.report.error:
            logging.getLogger("agentgate").warning("Run %s gave the fallback: %s.", result.run_id, failure.code)
        is_verified = result.status == "emitted"
        return Answer(result.body if is_verified else fallback, is_verified, result)

    answer_sync = sync_twin(answer)

    def stream(
        self,
        chunks: AsyncIterable[str],
        *,
        question: str = "",
        history: Iterable[Any] | None = None,
        sources: Iterable[Source] = (),
        tools: Tools = (),
        fallback: str = FALLBACK,
    ) -> Stream:
        """Your model's text, a paragraph at a time as each is verified. At the first that blocks comes the fallback.

        Nothing is revised, since what has been shown cannot be taken back. UNVERIFIABLE blocks.
        """
        chat = self._chat("A stream", question, history, fallback)
        sources, tools = checked_sources(sources), _readers(tools)

        async def check(text: str, start: int, is_partial: bool) -> Report:
            return await self._check(text, sources, tools, chat=chat, checked_from=start, is_partial=is_partial)

        return verified_stream(chunks, check, fallback, self.limits.max_draft_chars)

    def guard(
        self, function: F, *, sources: Iterable[Source] = (), tools: Tools = (), ignore: Collection[str] = ()
    ) -> F:
        """The same function, which raises `GateBlocked` in place of running unless each argument is verified.

        `ignore` names the parameters that state no fact, such as a connection. Defaults are not checked.
        """
        self._config.verifier.require_judge("A call")
        sources, tools = checked_sources(sources), _readers(tools)

        async def check(purpose: str, arguments: TypedDraft) -> Report:
            return await self._check(arguments, sources, tools, chat=(Turn(role="app", content=self.mask(purpose)),))

        return cast(F, guarded(function, check, ignore))

    def _chat(self, what: str, question: str, history: Iterable[Any] | None, fallback: str) -> tuple[Turn, ...]:
        self._config.verifier.require_judge(what)
        for name, text in (("question", question), ("fallback", fallback)):
            if not isinstance(text, str):
                raise UsageError(f"The {name} is a string, not {type(text).__name__}.")
        turns = (*turns_of(history), Turn(role="user", content=question))
        return tuple(each.but(content=self.mask(each.content.encode("utf-8", "replace").decode())) for each in turns)

    def _begin(
        self,
        task: str,
        context: object,
        sources: Iterable[Source],
        tools: Tools,
        run_id: str | None,
        first: LoadedDraft | None = None,
        failed: Sequence[DraftState] = (),
        **more: Any,
    ) -> Run:
        """`failed` are the drafts of other runs that this one remembers. `more` holds further fields of `Started`."""
        if not isinstance(task, str):
            raise UsageError(f"The task is a string, not {type(task).__name__}. Pass other objects as `context`.")
        config, sources, tools = self._config, checked_sources(sources), _readers(tools)
        config.verifier.with_tools(tools)  # a name that is taken is refused before anything is recorded
        values = [first.typed] if first and first.typed else []
        if values or (config.writer and config.writer.output):
            config.verifier.require_judge("A typed value")
        start = Started(
            run_id=run_id or new_run_id(),
            at=now(),
            task=self.mask(task),
            max_rounds=len(failed) + self.max_rounds,
            profile=config.profile(sources, tools),
            setup=self.metadata,
            **more | (first.origin if first else {}),
        )
        journal = Journal.begin(start, self.store, *_as_earlier_rounds(failed), *([first.event] if first else []))
        return Run(config, RunContext(journal, task, context, sources, tools, values))

    async def _check(self, draft: GivenDraft, sources: Iterable[Source], tools: Tools, **start: Any) -> Report:
        from agentgate.verify.verification import check_once

        return await check_once(
            self._config.verifier.with_tools(_readers(tools)),
            self._config.policy,
            draft,
            checked_sources(sources),
            self.limits,
            log=self.store,
            subscribers=self.on_progress,
            setup=self.metadata,
            **start,
        )

    def _context_of(self, run: Result | str) -> RunContext:
        if isinstance(run, Result) and isinstance(own := run._run, RunContext):  # noqa: SLF001
            return own
        if not isinstance(run, Result | str) or self.store is None:
            raise UsageError("Resume takes a result of `run` or, if the gate has a store, a run id.")
        journal = Journal.load(run if isinstance(run, str) else run.run_id, self.store)
        start = journal.state.start
        return RunContext(journal, start.task, *(from_inputs(start.inputs) if start.inputs else (None, ())))


def _readers(tools: Tools) -> tuple[Tool, ...]:
    """A run's own tools reach the Verifier, so they pass its allowlist."""
    return tuple(allowed("verifier", tools).values())


def _as_earlier_rounds(failed: Iterable[DraftState]) -> Iterator[Event]:
    """Another run's failed drafts as events of a new one. A person's keep was for that document alone."""
    for old in failed:
        claims = tuple(claim if claim.kept and claim.kept.waiver else claim.but(kept=None) for claim in old.claims)
        yield Drafted(draft=old.draft, choices=old.choices, model=old.model)
        yield Planned(draft_hash=old.draft_hash, claims=claims, coverage=old.coverage)
        yield Verified(draft_hash=old.draft_hash, at=now())
