"""The record-time gate: what a finding needs before it may claim `critical`."""

import copy
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from agentgate.core.errors import ToolError, UsageError
from agentgate.text.words import one_line

Predicate = Callable[[Any], object]


class FindingRefused(ToolError):
    """The finding was not recorded. The message says what would do, and an agent gets it as its tool result."""


class Gating:
    """A ledger's gating fields, fixed when it is made."""

    def __init__(self, predicates: Mapping[str, Predicate]) -> None:
        if not isinstance(predicates, Mapping):
            raise UsageError(
                '`gating` maps fields to predicates, as in gating={"error_rate": lambda rate: rate > 0.01}.'
            )
        self._predicates = dict(predicates)
        for name, predicate in self._predicates.items():
            if not (isinstance(name, str) and callable(predicate)) or inspect.iscoroutinefunction(predicate):
                raise UsageError(
                    f"The gating field {name!r} needs a string for a name, and a plain function of its value."
                )
        self.fields = tuple(self._predicates)

    @property
    def rule(self) -> str:
        if not self.fields:
            return "This ledger declares no gating field, so no finding can be critical."
        fields = ", ".join(self.fields)
        return f"A critical finding needs one of these in `evidence`, with a value that meets its threshold: {fields}."

    def objection(self, evidence: Mapping[str, Any]) -> str | None:
        """Why `evidence` does not admit a critical finding; None if it does."""
        misses = []
        for name in self.fields:
            if name in evidence:
                if (miss := self._miss(name, evidence[name])) is None:
                    return None
                misses.append(f"{name}={one_line(repr(evidence[name]), 80)} {miss}.")
        advice = "Give such a value, or claim a lower severity." if self.fields else "Claim a lower severity."
        return " ".join([self.rule, *misses, advice])

    def _miss(self, name: str, value: object) -> str | None:
        try:
            answer = self._predicates[name](copy.deepcopy(value))
            return None if answer and not inspect.isawaitable(answer) else "does not meet it"
        except Exception as error:
            return f"could not be tested ({type(error).__name__}); check its type"
