"""The gate: DRAFT, VERIFY, FINALIZE, with a person after the last round."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from agentgate.agents.drafter import NEEDS_A_DRAFT, Drafter
from agentgate.agents.finalizer import Finalizer
from agentgate.agents.verifier import Verifier
from agentgate.core.decisions import Decision
from agentgate.core.errors import UsageError
from agentgate.core.events import Drafted, Event, Planned, Started, Verified
from agentgate.core.limits import Limits
from agentgate.core.records import Stakes, Waiver
from agentgate.core.report import Report
from agentgate.core.result import Result
from agentgate.core.state import DraftState
from agentgate.load_draft import GivenDraft, load_draft, new_run_id
from agentgate.run import GateConfig, Run, RunContext
from agentgate.sources.file_tools import live_file_tools
from agentgate.sources.library import checked_sources
from agentgate.sources.source import Source
from agentgate.store.journal import EventLog, Journal, now
from agentgate.store.sqlite import Store
from agentgate.tools.meter import Meter, Subscriber
from agentgate.tools.threads import run_blocking
from agentgate.tools.tool import Tool
from agentgate.tools.toolbox import Toolbox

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

        for agent, kind in ((verifier, Verifier), (drafter, Drafter), (finalizer, Finalizer)):
            if not isinstance(agent, kind) and (agent is not None or kind is Verifier):
                raise UsageError(f"`{kind.__name__.lower()}` must be a {kind.__name__}, not {type(agent).__name__}.")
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
        run_id: str | None = None,
    ) -> Result:
        """Draft, verify and revise until the document is emitted, needs a person, or cannot be finished.

        `draft` is a text to start from. `context` is for the Drafter only. `sources` are more, for this run alone.
        """
        self.require_drafter(has_draft=draft is not None)
        return await self.create(task, draft=draft, context=context, sources=sources, run_id=run_id).resume()

    def run_sync(
        self,
        task: str = "",
        *,
        draft: GivenDraft | None = None,
        context: object = None,
        sources: Iterable[Source] = (),
        run_id: str | None = None,
    ) -> Result:
        return run_blocking(self.run(task, draft=draft, context=context, sources=sources, run_id=run_id))

    async def start(
        self, task: str = "", *, context: object = None, sources: Iterable[Source] = (), run_id: str | None = None
    ) -> Run:
        """Begin a run whose drafts come from a loop of your own. Call it before your agent begins to work."""
        run = self.create(task, context=context, sources=sources, run_id=run_id)
        await run.watch_sources()
        return run

    def create(
        self,
        task: str = "",
        *,
        draft: GivenDraft | None = None,
        context: object = None,
        sources: Iterable[Source] = (),
        run_id: str | None = None,
        after: Result | None = None,
    ) -> Run:
        """Record a new run, and do no work on it. It remembers the FAILs of `after` as if they were its own."""
        if not isinstance(task, str):
            raise UsageError(f"The task is a string, not {type(task).__name__}. Pass other objects as `context`.")
        sources = checked_sources(sources)
        earlier = after.state.drafts if after else ()
        failed = [each for each in earlier if any(claim.is_remembered for claim in each.claims)]
        loaded = None if draft is None else load_draft(draft, self._config.policy, self.limits, is_first=True)
        origin: dict[str, Any] = loaded.origin if loaded else {}
        start = Started(
            run_id=run_id or new_run_id(),
            at=now(),
            task=self.mask(task),
            max_rounds=len(failed) + self.max_rounds,
            profile=self._config.profile(sources),
            setup=self.metadata,
            **origin,
        )
        journal = Journal.begin(start, self.store, *_as_earlier_rounds(failed), *([loaded.event] if loaded else []))
        return Run(self._config, RunContext(journal, task, context, sources))

    def open(self, run: Result | str, *, context: object = None, sources: Iterable[Source] = ()) -> Run:
        """An earlier run, by its result or, with a store, by its id. No work is done on it."""
        own = self._context_of(run)
        context, sources = own.context if context is None else context, checked_sources(sources) or own.sources
        return Run(self._config, replace(own, context=context, sources=sources))

    async def check(
        self, draft: GivenDraft, *, sources: Iterable[Source] = (), run_id: str | None = None, peers: Iterable[str] = ()
    ) -> Report:
        """One pass with this gate's Verifier, checks and waivers. Nothing is revised or emitted.

        `peers` are the paths of other documents under check, which cannot vouch for this one.
        """
        from agentgate.verify.verification import check_once

        return await check_once(
            self._config.verifier,
            self._config.policy,
            draft,
            checked_sources(sources),
            self.limits,
            log=self.store,
            subscribers=self.on_progress,
            run_id=run_id or new_run_id(),
            setup=self.metadata,
            peer_paths=tuple(map(os.path.realpath, peers)),
        )

    def check_sync(
        self, draft: GivenDraft, *, sources: Iterable[Source] = (), run_id: str | None = None, peers: Iterable[str] = ()
    ) -> Report:
        return run_blocking(self.check(draft, sources=sources, run_id=run_id, peers=peers))

    async def resume(
        self,
        run: Result | str,
        decisions: Iterable[Decision] = (),
        *,
        draft: GivenDraft | None = None,
        context: object = None,
        sources: Iterable[Source] = (),
    ) -> Result:
        """Go on after `error`, or after `needs_human` with `decisions` or a person's new `draft`.

        Finished work is not repeated. A decision sent twice changes nothing, and a stale one raises `DecisionRefused`.
        With a store, a run id will do; then give `context` and the run's own `sources` again.
        """
        seen = run if isinstance(run, Result) else None
        return await self.open(run, context=context, sources=sources).resume(decisions, draft=draft, seen=seen)

    def resume_sync(
        self,
        run: Result | str,
        decisions: Iterable[Decision] = (),
        *,
        draft: GivenDraft | None = None,
        context: object = None,
        sources: Iterable[Source] = (),
    ) -> Result:
        return run_blocking(self.resume(run, decisions, draft=draft, context=context, sources=sources))

    def _context_of(self, run: Result | str) -> RunContext:
        if isinstance(run, Result) and isinstance(own := run._run, RunContext):  # noqa: SLF001
            return own
        if not isinstance(run, Result | str) or self.store is None:
            raise UsageError("Resume takes a result of `run` or, if the gate has a store, a run id.")
        journal = Journal.load(run if isinstance(run, str) else run.run_id, self.store)
        return RunContext(journal, journal.state.start.task)


def _as_earlier_rounds(failed: Iterable[DraftState]) -> Iterator[Event]:
    """Another run's failed drafts as events of a new one. A person's keep was for that document alone."""
    for old in failed:
        claims = tuple(claim if claim.kept and claim.kept.waiver else claim.but(kept=None) for claim in old.claims)
        yield Drafted(draft=old.draft)
        yield Planned(draft_hash=old.draft_hash, claims=claims, coverage=old.coverage)
        yield Verified(draft_hash=old.draft_hash, at=now())
