"""What a look-up in the sources answers, before the draft's stance is weighed."""

from dataclasses import dataclass
from typing import Literal

from agentgate.rules.code.likeness import Likeness, nearest
from agentgate.sources.definitions import Definition
from agentgate.sources.definitions.index import Spot

Place = Definition | Spot
Answer = Literal[
    "found",
    "wrong",  # the source contradicts it: FAIL unless the draft proposes it or calls it gone
    "suspect",  # absent where it should be: FAIL unless the sentence is hedged
    "absent",  # nowhere in the code, and perhaps never meant to be
    "open",  # the sources do not settle it
    "foreign",  # no claim about the sources
]


@dataclass(frozen=True, slots=True)
class Finding:
    answer: Answer
    reason: str = ""
    places: tuple[Place, ...] = ()
    """For `found`, all that the mention may mean. Otherwise, what the source has instead."""
    actual: str | None = None
    why: str = ""
    category: str = "R4"
    span: tuple[int, int] | None = None
    """Where it is not the mention's own."""

    @property
    def definitions(self) -> list[Definition]:
        return [each for each in self.places if isinstance(each, Definition)] if self.answer == "found" else []


FOREIGN = Finding("foreign")


def closest(claimed: str, members: list[Definition]) -> tuple[Likeness, tuple[Definition, ...], str | None]:
    """How like `claimed` the likest members are, those members, and the one name to put in its place, if any."""
    grade, names = nearest(claimed, (each.name for each in members))
    places = tuple(next(each for each in members if each.name == name) for name in names[:3])
    return grade, places, names[0] if len(names) == 1 and grade >= Likeness.CLOSE else None
