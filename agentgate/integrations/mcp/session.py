"""All the drafts of one assistant, as a chain of runs with one FAIL memory.

The assistant names no run and no draft, so it cannot ask for a fresh start. When a run ends, the next one opens
with the drafts that failed before, and the gate's own memory does the rest.
"""

import asyncio
import copy
import itertools
from collections.abc import Iterator

from agentgate.core.errors import UsageError
from agentgate.core.events import Drafted, Event, Planned, Verified
from agentgate.core.result import Result
from agentgate.core.state import DraftState, Phase, State
from agentgate.gate import Gate
from agentgate.integrations.gated import stored, with_drafter
from agentgate.load_draft import load_draft
from agentgate.run import Run, RunContext
from agentgate.store.journal import Journal, now
from agentgate.store.sqlite import Store

_TASK = "Check an assistant's draft."


class Session:
    """Its runs are NAME-1, NAME-2 and so on. If the gate's store has such runs, it goes on from the last."""

    def __init__(self, gate: Gate, name: str) -> None:
        self._gate = with_drafter(gate, None)
        self._name = name
        self._turn = asyncio.Lock()
        self._runs = _last_number(gate, name)
        self._run = Run(self._gate._crew, self._gate._belongings(f"{name}-{self._runs}")) if self._runs else None

    async def standing(self) -> Result | None:
        """The latest run, with whatever a person has decided since."""
        async with self._turn:
            return self._latest()

    async def check(self, text: str) -> tuple[Result, bool]:
        """How the run stands after this draft, and whether that is about this draft at all."""
        if not text.strip():
            raise UsageError("The draft is empty. Give the whole document as `text`.")
        crew = self._gate._crew
        masked = load_draft(text, crew.policy, crew.limits).event.draft.text
        async with self._turn:
            result, run = self._latest(), self._run
            if result is None or run is None:
                return await self._follow(None).submit(text), True
            state = result._state
            if state.phase is Phase.DRAFT:
                return await run.submit(text), True
            is_same = state.current.draft.text == masked
            if state.phase is Phase.NEEDS_HUMAN or (state.with_person and result.status in ("error", "running")):
                return result, is_same
            if is_same:  # nothing is emitted twice, and a check that was cut short goes on
                return await self._gate.resume(result) if result.status in ("error", "running") else result, True
            return await self._follow(state).submit(text), True

    def _latest(self) -> Result | None:
        if self._run is None:
            return None
        try:
            self._run._journal.catch_up()
        except UsageError:  # a person has deleted the run, and its drafts must not come back with the next one
            self._run = None
            return None
        return self._run.result

    def _follow(self, last: State | None) -> Run:
        failed = _failed_drafts(last) if last else []
        is_cut_short = last is not None and Phase.VERIFY in (last.phase, last.interrupted)
        blank = copy.copy(self._gate)
        blank._store = None
        blank._max_rounds = len(failed) + (
            last.start.max_rounds - last.rounds if last and is_cut_short else self._gate._max_rounds
        )
        start = blank._begin(_TASK, None, (), f"{self._name}-{self._runs + 1}")._journal.state.start
        journal = Journal.begin(start, self._gate._store, *(event for each in failed for event in _replayed(each)))
        self._runs, self._run = self._runs + 1, Run(self._gate._crew, RunContext(journal, _TASK))
        return self._run


def _last_number(gate: Gate, name: str) -> int:
    """Of the session's stored runs. The first ones may have been pruned, and the last has all of their FAILs."""
    if not isinstance(gate._store, Store):
        return next(number for number in itertools.count() if not stored(gate, f"{name}-{number + 1}"))
    parts = (run_id.rpartition("-") for run_id in gate._store.run_ids())
    return max((int(number) for session, _, number in parts if session == name and number.isdecimal()), default=0)


def _failed_drafts(state: State) -> list[DraftState]:
    return [each for each in state.drafts if any(claim.is_remembered for claim in each.claims)]


def _replayed(old: DraftState) -> Iterator[Event]:
    """A failed draft as an earlier round of a new run. A person's keep was for that document alone."""
    claims = tuple(claim if claim.kept and claim.kept.waiver else claim.but(kept=None) for claim in old.claims)
    yield Drafted(draft=old.draft)
    yield Planned(draft_hash=old.draft_hash, claims=claims, coverage=old.coverage)
    yield Verified(draft_hash=old.draft_hash, at=now())
