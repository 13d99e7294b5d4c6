"""How a run stands when the gate hands it back."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from agentgate.core.errors import GateBlocked
from agentgate.core.footer import joined
from agentgate.core.report import Report, Status, next_action, report_of, status_of
from agentgate.core.state import Phase, State


class Result:
    """A snapshot of a run. The document can be had from it only if the run was emitted."""

    def __init__(self, state: State, run: object = None) -> None:
        self.state = state
        """All that the machine knows of the run, for an integration that needs more than the report."""
        self._run = run

    def __repr__(self) -> str:
        return f"Result(run_id={self.run_id!r}, status={self.status!r})"

    @property
    def run_id(self) -> str:
        return self.state.start.run_id

    @property
    def status(self) -> Status:
        return status_of(self.state)

    @property
    def task(self) -> str:
        """As it was recorded, with anything confidential masked."""
        return self.state.start.task

    @property
    def phase(self) -> Phase:
        """As `status`, but it tells apart the steps of a running run: `draft`, `verify` and `finalize`."""
        return self.state.phase

    @property
    def draft_hash(self) -> str | None:
        """Names the current draft, as a `Decision` can."""
        return self.state.draft_hash or None

    @property
    def metadata(self) -> Mapping[str, Any]:
        """The `metadata` of the gate that began the run."""
        return self.state.start.setup

    @cached_property
    def report(self) -> Report:
        return report_of(self.state)

    @property
    def body(self) -> str:
        """The verified text, byte for byte."""
        return self._emitted().current.draft.text

    @property
    def footer(self) -> str:
        return self._emitted().footer or ""

    @property
    def text(self) -> str:
        """The body and the footer."""
        return joined(self.body, self.footer)

    def _emitted(self) -> State:
        state = self.state
        if state.phase is not Phase.EMITTED:
            cause = f" ({state.failure.code})" if state.failure else ""
            raise GateBlocked(f"Run {self.run_id} was not emitted: it is {self.status}{cause}. {next_action(state)}")
        return state
