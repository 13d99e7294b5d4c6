"""What a look-up in the sources answers, before the draft's stance is weighed."""

from dataclasses import dataclass
from typing import Literal

from agentgate.codeindex import Definition
from agentgate.codeindex.index import Occurrence

Place = Definition | Occurrence
Answer = Literal[
    "found",
    "wrong",  # the source contradicts it: flagged unless the draft proposes it or calls it gone
    "suspect",  # absent where it should be: flagged unless the sentence is hedged
    "absent",  # nowhere in the code, and perhaps never meant to be
    "open",  # the sources do not settle it
    "foreign",  # no claim about the sources
]


@dataclass(frozen=True, slots=True)
class Lookup:
    answer: Answer
    reason: str = ""
    places: tuple[Place, ...] = ()
    """For `found`, all that the mention may mean. Otherwise, what the source has instead."""
    actual: str | None = None
    why: str = ""
    category: str = "R4"
    span: tuple[int, int] | None = None
    """Where it is not the mention's own."""
    is_guess: bool = False
    """Its owner was inferred, and may be another."""
    is_exact: bool = False
    """For `wrong`: the draft's syntax names a closed scope. For `found`: this is what the draft means."""

    @property
    def definitions(self) -> list[Definition]:
        return [each for each in self.places if isinstance(each, Definition)] if self.answer == "found" else []


FOREIGN = Lookup("foreign")
UNKNOWN_OWNER = Lookup("open", "owner_unknown", why="The sources do not show what this belongs to.")
