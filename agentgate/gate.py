"""The gate: DRAFT, VERIFY, FINALIZE, with a person after the last round."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from agentgate.agents.drafter import Drafter
from agentgate.agents.finalizer import Finalizer
from agentgate.agents.verifier import Verifier
from agentgate.core.decisions import Decision
from agentgate.core.errors import UsageError
from agentgate.core.events import Event, Profile, Started
from agentgate.core.limits import Limits
from agentgate.core.records import Stakes, Waiver
from agentgate.core.report import Report
from agentgate.core.result import Result
from agentgate.core.review import may_sign
from agentgate.load_draft import GivenDraft, load_draft, new_run_id
from agentgate.run import GateConfig, Run, RunContext, checked_decisions
from agentgate.sources.library import checked_sources
from agentgate.sources.source import Source
from agentgate.store.journal import EventLog, Journal, now
from agentgate.store.sqlite import Store
from agentgate.tools.meter import Subscriber
from agentgate.tools.threads import run_blocking

_STAKES = ("low", "medium", "high")


class Gate:
    """Lets a draft out only when nothing blocks it. It holds no run's state, so one gate serves concurrent runs.

    Without a `drafter` it can still `check` a draft, and `start` a run whose drafts you write yourself.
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
    ) -> None:
        from agentgate.checks.policy import Policy

        for agent, kind in ((verifier, Verifier), (drafter, Drafter), (finalizer, Finalizer)):
            if not isinstance(agent, kind) and (agent is not None or kind is Verifier):
                raise UsageError(f"`{kind.__name__.lower()}` must be a {kind.__name__}, not {type(agent).__name__}.")
        if not isinstance(max_rounds, int) or max_rounds < 1:
            raise UsageError(f"max_rounds must be 1 or more, not {max_rounds!r}.")
        self._crew = GateConfig(
            drafter=drafter,
            examiner=verifier._examiner,
            finalizer=finalizer or Finalizer(),
            policy=Policy(stakes=stakes, checks=checks, max_unverifiable=max_unverifiable, waivers=waivers),
            limits=limits or Limits(),
            subscribers=(on_progress,) if callable(on_progress) else tuple(on_progress),
        )
        self._max_rounds = max_rounds
        self._store: EventLog | None = Store(store) if isinstance(store, str | os.PathLike) else store
        self._setup: dict[str, Any] = {}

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
        self._check_can_draft(draft)
        return await self._begin(task, context, sources, run_id, draft)._go()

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
        run = self._begin(task, context, sources, run_id)
        await run._watch_for_writes()
        return run

    async def check(
        self, draft: GivenDraft, *, sources: Iterable[Source] = (), run_id: str | None = None, peers: Iterable[str] = ()
    ) -> Report:
        """One pass with this gate's Verifier, checks and waivers. Nothing is revised or emitted.

        `peers` are the paths of other documents under check, which cannot vouch for this one.
        """
        from agentgate.verify.verification import check_once

        crew = self._crew
        return await check_once(
            crew.examiner,
            crew.policy,
            draft,
            checked_sources(sources),
            crew.limits,
            log=self._store,
            subscribers=crew.subscribers,
            run_id=run_id or new_run_id(),
            setup=self._setup,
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
        decisions = checked_decisions(decisions, draft)
        shown = run._state if isinstance(run, Result) else None
        return await self._reopen(run, decisions, context, sources)._resume(decisions, draft, shown=shown)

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

    def _profile(self, sources: Sequence[Source]) -> Profile:
        return self._crew.examiner.profile(self._crew.policy, sources, list(self._crew.finalizer._emitters))

    def _reopen(
        self,
        run: Result | str,
        decisions: Sequence[Decision] = (),
        context: object = None,
        sources: Iterable[Source] = (),
    ) -> Run:
        own = self._belongings(run)
        sources = checked_sources(sources) or own.sources
        if not any(each.action == "reject" for each in decisions):
            _check_no_weaker(self._profile(sources), own.journal.state.start.profile)
        own.context, own.sources = own.context if context is None else context, sources
        return Run(self._crew, own)

    def _belongings(self, run: Result | str) -> RunContext:
        if isinstance(run, Result) and isinstance(run._run, RunContext):
            return run._run
        if not isinstance(run, Result | str) or self._store is None:
            raise UsageError("Resume takes a result of `run` or, if the gate has a store, a run id.")
        journal = Journal.load(run if isinstance(run, str) else run.run_id, self._store)
        return RunContext(journal, journal.state.start.task)

    def _check_can_draft(self, draft: GivenDraft | None) -> None:
        if self._crew.drafter is None:
            raise UsageError("This gate has no drafter. Give it one, such as Drafter.corrector(), or use `check`.")
        if draft is None and not self._crew.drafter._can_begin:
            raise UsageError("The corrector has no model, so it cannot write. Give it a draft to correct.")

    def _begin(
        self,
        task: str,
        context: object,
        sources: Iterable[Source],
        run_id: str | None,
        draft: GivenDraft | None = None,
        **setup: Any,
    ) -> Run:
        if not isinstance(task, str):
            raise UsageError(f"The task is a string, not {type(task).__name__}. Pass other objects as `context`.")
        sources = checked_sources(sources)
        intake = None if draft is None else load_draft(draft, self._crew.policy, self._crew.limits, is_first=True)
        origin: dict[str, Any] = intake.origin if intake else {}
        first: list[Event] = [intake.event] if intake else []
        start = Started(
            run_id=run_id or new_run_id(),
            at=now(),
            task=self._crew.policy.mask(task),
            max_rounds=self._max_rounds,
            profile=self._profile(sources),
            setup={**self._setup, **setup},
            **origin,
        )
        return Run(self._crew, RunContext(Journal.begin(start, self._store, *first), task, context, sources))


def _check_no_weaker(now: Profile, then: Profile) -> None:
    """Otherwise resuming with a laxer gate would be a way round."""
    lacks = [
        *(f"the check {name}" for name in sorted({*then.checks} - {*now.checks} | {*then.demands} - {*now.demands})),
        *(f"the source {name}" for name in then.sources if name not in now.sources),
        *(f"the rule {name}" for name in Counter(then.rules) - Counter(now.rules)),
        *(f"the emit tool {name}" for name in then.emit_tools if name not in now.emit_tools),
    ]
    if then.signers and not (now.signers and all(may_sign(name, then.signers) for name in now.signers)):
        lacks.append(f"a sign-off by {' or '.join(then.signers)} only")
    if then.judges_prose and not now.judges_prose:
        lacks.append("a verifier model")
    if (then.suspicions, now.suspicions) == ("block", "warn"):
        lacks.append("suspicions that block")
    if _STAKES.index(now.stakes) < _STAKES.index(then.stakes):
        lacks.append(f"{then.stakes} stakes")
    if then.max_unverifiable is not None and (
        now.max_unverifiable is None or now.max_unverifiable > then.max_unverifiable
    ):
        lacks.append(f"max_unverifiable={then.max_unverifiable}")
    if lacks:
        raise UsageError(f"The run began with {', '.join(lacks)}, which this gate lacks. Resume it with the same gate.")
