"""The pieces of a draft that name something in code.

`prose` finds them in running text and `code` in snippets and command lines. `draft` runs both over a whole draft.
"""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal[
    "name",  # an identifier, or several joined by dots; `parent` is the module or the call that it is taken from
    "module",  # what an import names
    "argument",  # a keyword argument of the call `parent`
    "key",  # a key in an object or a settings file, inside the call or key `parent`
    "literal",  # a string, or a token such as `order-created`; the value of `parent`, or its first argument
    "word",  # an ordinary word that its place suggests may be a value
    "path",
    "route",
    "command",  # a program or, with a `parent`, a subcommand
    "flag",
]
Marking = Literal["bare", "quoted", "ticked", "block"]


@dataclass(eq=False, slots=True)
class Mention:
    kind: Kind
    text: str
    start: int
    marking: Marking
    parent: "Mention | None" = None
    is_called: bool = False
    is_assigned: bool = False
    position: int = 0
    """Of a key: which argument of the call its object is."""
    is_labelled: bool = False
    """A word that its sentence calls an option or the like, or a subcommand that follows its command directly."""
    method: str = ""
    """A route's HTTP method, which stands at `method_start`."""
    method_start: int = 0
    implied_method: str = ""
    """The method that a call or a command would use, though it is not spelt out."""
    is_guessed: bool = False
    """A route whose method may be another path's, or whose server may be another's."""
    address: str = ""
    """The whole URL, if a route was given as the path of a link."""
    peers: list["Mention"] = field(default_factory=list, repr=False)
    """The mentions of its list or table column, itself among them."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_plain(self) -> bool:
        """Spelt as an ordinary word is, so that finding it somewhere in code says little."""
        return self.text.isalpha() and (self.text[1:].islower() or self.text.isupper() or len(self.text) == 1)


@dataclass
class Mentions:
    programs: frozenset[str] = frozenset()
    """The names that open a command line even in running text."""
    found: list[Mention] = field(default_factory=list)
    bound: dict[str, list[tuple[int, Mention | None]]] = field(default_factory=dict)
    """The names that the draft's own code defines: where, and as what, if that is known."""

    def add(self, kind: Kind, text: str, start: int, marking: Marking, parent: Mention | None = None) -> Mention:
        self.found.append(Mention(kind, text, start, marking, parent))
        return self.found[-1]

    def bind(self, name: str, at: int, value: Mention | None = None) -> None:
        self.bound.setdefault(name, []).append((at, value))

    def value_of(self, name: str, at: int) -> Mention | None:
        """What `name` was last bound to before `at`."""
        return next((value for where, value in reversed(self.bound.get(name, ())) if where < at), None)
