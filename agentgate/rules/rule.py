"""The one protocol behind every rule, built in or a user's."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from agentgate.core.records import Evidence
from agentgate.sources.library import Library
from agentgate.text.outline import Outline

T = TypeVar("T")


@dataclass(frozen=True)
class Case:
    """What a rule is given: one draft, and the sources as they are now."""

    outline: Outline
    library: Library
    deliverable: str | None = None
    """The format in which the document will be delivered, such as "docx"."""
    _derived: dict[Callable[["Case"], Any], Any] = field(default_factory=dict, repr=False)

    @property
    def text(self) -> str:
        return self.outline.text

    def derived(self, build: Callable[["Case"], T]) -> T:
        """`build(self)`, worked out once and shared by all rules."""
        if build not in self._derived:
            self._derived[build] = build(self)
        result: T = self._derived[build]
        return result


@dataclass(frozen=True, slots=True, kw_only=True)
class Ruling:
    """A rule's word on `text[start:end]`, the narrowest piece of the draft that carries the fact.

    OPEN hands the claim to the Verifier's model and, with no model, becomes UNVERIFIABLE. UNVERIFIABLE itself is final:
    no model is asked. PASS needs evidence. `actual` must be fit to stand in place of the piece.

    A FAIL that is not `certain` becomes SUSPECTED: it blocks, but the Verifier's model may dismiss it. Such a PASS is
    left open.
    """

    start: int
    end: int
    verdict: Literal["PASS", "FAIL", "UNVERIFIABLE", "OPEN"]
    category: str = "other"
    """R1 to R7 for the built-in rules, as the rules reference lists them. Any other word will do."""
    reason: str = "custom_rule"
    evidence: tuple[Evidence, ...] = ()
    actual: str | None = None
    tried: str | None = None
    why: str | None = None
    next_step: str | None = None
    certain: bool = True


Rule = Callable[[Case], Iterable[Ruling] | Awaitable[Iterable[Ruling]]]
"""A sync or async function that finds the claims of its kind in a draft, and rules on each."""
