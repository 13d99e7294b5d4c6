"""Every error that agentgate raises.

AgentgateError
├── UsageError          the program or command line asks for something that cannot work
│   ├── InputError      a file or text cannot be read, or is past a limit
│   └── DecisionRefused a person's decision is stale or does not apply
├── GateBlocked         a draft was asked for that has not passed
├── IllegalMove         the state machine has no such transition
├── StepFailed          a step could not finish; the run ends in `error` and can be resumed
├── StoreError          the store cannot be read or written
│   └── RunConflict     someone else moved the run first
└── ToolError           raised by a tool to tell the model what went wrong
    ├── OutOfBounds     a call aimed outside what the tool may reach
    └── FindingRefused  a ledger does not take a finding (in agentgate.findings)
"""

from typing import Any


class AgentgateError(Exception):
    """The root of every error that agentgate raises."""


class UsageError(AgentgateError):
    """The program or command line asks for something that cannot work."""


class InputError(UsageError):
    """A file or text cannot be read, or is past a limit."""


class DecisionRefused(UsageError):
    """A person's decision is stale or does not apply. The run is unchanged."""


class GateBlocked(AgentgateError):
    """A draft was asked for, or a guarded call was made, that has not passed the gate. `report` says what blocks."""

    def __init__(self, message: str, report: Any = None) -> None:
        super().__init__(message)
        self.report = report


class IllegalMove(AgentgateError):
    """The state machine has no such transition."""


class StepFailed(AgentgateError):
    """A step could not finish. `code` is a stable word for programs; the message is for people."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class StoreError(AgentgateError):
    """The store cannot be read or written."""


class RunConflict(StoreError):
    """Someone else moved the run first."""


class ToolError(AgentgateError):
    """Raise it in a tool to tell the model what went wrong. Its text is never evidence."""


class OutOfBounds(ToolError):
    """A call aimed outside what the tool may reach. The report lists it as refused."""
