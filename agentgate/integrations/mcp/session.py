"""All the drafts of one assistant, as a chain of runs with one FAIL memory.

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

    async def standing(self) -> Result | None:
        """The latest run, with whatever a person has decided since."""
        async with self._turn:
            return await in_thread(self._latest)

    async def check(self, text: str) -> tuple[Result, bool]:
        """How the run stands after this draft, and whether that is about this draft at all."""
        if not text.strip():
            raise UsageError("The draft is empty. Give the whole document as `text`.")
        async with self._turn:
            result, run = await in_thread(self._latest), self._run
            if result is None or run is None:
                return await self._submit_to_next(None, text), True
            state = result.state
            if state.phase is Phase.DRAFT:
                return await run.submit(text), True
            is_same = state.current.draft.text == self._gate.mask(text)
            if state.phase is Phase.NEEDS_HUMAN or (state.with_person and result.status in ("error", "running")):
                return result, is_same
            if is_same:  # nothing is emitted twice, and a check that was cut short goes on
                return await self._gate.resume(result) if result.status in ("error", "running") else result, True
            return await self._submit_to_next(result, text), True

    async def _submit_to_next(self, last: Result | None, text: str) -> Result:
        return await (await in_thread(lambda: self._follow(last))).submit(text)

    def _latest(self) -> Result | None:
        if self._run is None:
            return None
        try:
            return self._run.refresh()
        except UsageError:  # a person has deleted the run, and its drafts must not come back with the next one
            self._run = None
            return None

    def _follow(self, last: Result | None) -> Run:
        gate = self._gate
        if last and Phase.VERIFY in (last.phase, last.state.interrupted):  # a check that was cut short wins no rounds
            gate = gate.replace(max_rounds=last.state.start.max_rounds - last.state.rounds)
        self._run = gate.create(_TASK, run_id=f"{self._name}-{self._runs + 1}", after=last)
        self._runs += 1
        return self._run


def _last_number(gate: Gate, name: str) -> int:
    """Of the session's stored runs. The first ones may have been pruned, and the last has all of their FAILs."""
    if not isinstance(gate.store, Store):
        return next(number for number in itertools.count() if not stored(gate, f"{name}-{number + 1}"))
    parts = (run_id.rpartition("-") for run_id in gate.store.run_ids())
    return max((int(number) for session, _, number in parts if session == name and number.isdecimal()), default=0)
