"""One row of the table of definitions."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Literal

Kind = Literal[
    "module",  # a file, a package or a namespace
    "import",  # `value` is the module, and `same_as` the name in it
    "class",  # also an interface, struct, message or schema
    "enum",
    "alias",  # a named type
    "function",
    "parameter",
    "attribute",  # also a constant, a field or a key
    "local",  # a variable inside a function
    "member",  # one value of an enum or of a union of literals
    "flag",
    "route",  # `name` is the path, and `value` the method if there is just one
    "request",  # a route as a client calls it
    "mount",  # `name` is a prefix, put before the routes of the router in `types`
]
Value = str | int | float | bool | None

_FIELDS = attrgetter(
    "name", "kind", "line", "value", "unit", "same_as", "types", "is_open", "declares_router", "unread"
)


@dataclass(eq=False, slots=True)
class Definition:
    name: str
    kind: Kind
    path: str
    line: int = 1
    owner: "Definition | None" = field(default=None, repr=False)
    value: Value = None
    """A constant's value, or a default."""
    unit: str = ""
    """Of `value`, where the code states one."""
    same_as: str = ""
    """The name that supplies the value, as `LIMIT` does in `limit=LIMIT`."""
    types: tuple[str, ...] = ()
    """The names of its type, its bases or its result, whose members it has too."""
    is_open: bool = False
    """It may have more members than are written down, as with `**kwargs`."""
    declares_router: bool = False
    """Of a mount: the prefix was given when the router was made, not when another took it in."""
    unread: tuple[str, ...] = ()
    """Of a file: what its parser could not make out, each as a clause."""
    members: list["Definition"] = field(default_factory=list, repr=False)

    def add(self, name: str, kind: Kind, line: int, value: Value = None) -> "Definition":
        self.members.append(Definition(name, kind, self.path, line, self, value))
        return self.members[-1]

    def member(self, name: str) -> "Definition | None":
        return next((each for each in self.members if each.name == name), None)

    def walk(self) -> Iterator["Definition"]:
        """Everything that it holds, at any depth, outer ones first."""
        pending = list(self.members)
        for each in pending:
            pending += each.members
            yield each

    def owners(self) -> Iterator["Definition"]:
        """From the nearest outwards, ending with the file."""
        owner = self.owner
        while owner:
            yield owner
            owner = owner.owner

    @property
    def file(self) -> "Definition":
        return [self, *self.owners()][-1]

    @property
    def full_name(self) -> str:
        """With its owners inside the file, as in `Client.send.timeout`."""
        return ".".join(each.name for each in [*reversed(list(self.owners())[:-1]), self] if each.name)


def as_rows(file: Definition) -> list[Any]:
    """A file's definitions as JSON data, with no path. Owners and members are given by their row."""
    numbers, listed = {file: 0}, [file]
    for each in listed:
        for other in (each.owner, *each.members):
            if other is not None and other not in numbers:
                numbers[other] = len(listed)
                listed.append(other)
    links = ((numbers[each.owner] if each.owner else None, (*map(numbers.get, each.members),)) for each in listed)
    return [(*link, *_FIELDS(each)) for link, each in zip(links, listed, strict=True)]


def from_rows(rows: list[Any], path: str) -> Definition:
    made = [
        Definition(name, kind, path, line, None, value, unit, same_as, tuple(types), is_open, router, tuple(unread))
        for _, _, name, kind, line, value, unit, same_as, types, is_open, router, unread in rows
    ]
    for each, row in zip(made, rows, strict=True):
        each.owner = None if row[0] is None else made[row[0]]
        if row[1]:
            each.members = [made[number] for number in row[1]]
    return made[0]
