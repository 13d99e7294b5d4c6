"""All the drafts of one coding assistant, as a chain of runs with one FAIL memory.

The assistant names no run and no draft, so it cannot ask for a fresh start. When a run ends, the next one opens
with the drafts that failed before, and the gate's own memory does the rest.
"""

import asyncio
import itertools

from agentgate import Gate, Result, Run, Store, UsageError
from agentgate.integrations.gated import stored
from agentgate.machine import Phase
from agentgate.tools.threads import in_thread

_TASK = "Check an assistant's draft."


class Session:
    """Its runs are NAME-1, NAME-2 and so on. If the gate's store has such runs, it goes on from the last."""

    def __init__(self, gate: Gate, name: str) -> None:
        self._gate = gate.replace(drafter=None)
        self._name = name
        self._turn = asyncio.Lock()
        self._runs = _last_number(gate, name)
        self._run = self._gate.open(f"{name}-{self._runs}") if self._runs else None
        self._work = [source for source in self._gate.sources if source.is_the_work]
        self._work_as_checked: list[object] = []

    @property
    def how_to_mend(self) -> str:
        """What the assistant may do about a blocked draft."""
        advice = "Put the source's value in place of each blocking quote, or delete the statement"
        return advice + ", or mend the code so that the statement is true" * bool(self._work) + "."

    async def standing(self) -> Result | None:
        """The latest run, with whatever a person has decided since."""
        async with self._turn:
            return await in_thread(self._latest)

    async def check(self, text: str, *, user_spoke: bool | None = None) -> tuple[Result, bool]:
        """How the run stands after this draft, and whether that is about this draft at all.

        `user_spoke` says whether the user has sent a message since the last draft, where the caller can know that.
        """
        if not text.strip():
            raise UsageError("The draft is empty. Give the whole document as `text`.")
        async with self._turn:
            result, run = await in_thread(self._latest), self._run
            work: list[object] = [await asyncio.to_thread(source.listing) for source in self._work]
            is_same_work, self._work_as_checked = work == self._work_as_checked, work
            if result is None or run is None:
                return await self._submit_to_next(text, None), True
            state = result.state
            is_same = bool(state.drafts) and state.current.draft.text == self._gate.mask(text)
            repeats = bool(state.drafts) and any(each.quote in text for each in state.current.blocking_claims)
            if state.phase is Phase.DRAFT and (repeats or not user_spoke):
                return await run.submit(text), True
            if user_spoke:
                return await self._submit_to_next(text, result), True
            if _only_a_person_can_go_on(result):
                return result, is_same
            is_cut_short = result.status in ("error", "running")
            if is_same and (is_same_work or is_cut_short):  # nothing is emitted twice
                return await self._gate.resume(result) if is_cut_short else result, True
            # Neither a spent cap nor a check that was cut short wins more attempts at the same task.
            if state.phase is Phase.NEEDS_HUMAN and (repeats or user_spoke is False):
                return await self._submit_to_next(text, result, rounds_left=1), True
            is_unfinished = Phase.VERIFY in (state.phase, state.interrupted)
            left = state.start.max_rounds - state.rounds if is_unfinished else None
            return await self._submit_to_next(text, result, rounds_left=left), True

    async def _submit_to_next(self, text: str, last: Result | None, *, rounds_left: int | None = None) -> Result:
        run = await in_thread(lambda: self._follow(last, rounds_left=rounds_left))
        return await run.submit(text)

    def _latest(self) -> Result | None:
        if self._run is None:
            return None
        try:
            return self._run.refresh()
        except UsageError:  # a person has deleted the run, and its drafts must not come back with the next one
            self._run = None
            return None

    def _follow(self, last: Result | None, *, rounds_left: int | None = None) -> Run:
        """A run for the next task or, with `rounds_left`, for the same one."""
        gate = self._gate.replace(max_rounds=rounds_left or self._gate.max_rounds)
        self._run = gate.create(_TASK, run_id=f"{self._name}-{self._runs + 1}", after=last, new_task=not rounds_left)
        self._runs += 1
        return self._run


def _only_a_person_can_go_on(result: Result) -> bool:
    """As after a stop-ship check, or once a person has begun. A run that only spent its attempts holds up no other."""
    state = result.state
    if state.phase is Phase.NEEDS_HUMAN:
        return state.with_person or state.current.is_stopped or not state.current.is_blocked
    return state.with_person and result.status in ("error", "running")


def _last_number(gate: Gate, name: str) -> int:
    """Of the session's stored runs. The first ones may have been pruned, and the last has all of their FAILs."""
    if not isinstance(gate.store, Store):
        return next(number for number in itertools.count() if not stored(gate, f"{name}-{number + 1}"))
    parts = (run_id.rpartition("-") for run_id in gate.store.run_ids())
    return max((int(number) for session, _, number in parts if session == name and number.isdecimal()), default=0)
