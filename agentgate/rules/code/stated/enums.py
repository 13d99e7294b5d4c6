"""Finds the enum that a sentence names in ordinary words, as "the order's status" does `OrderStatus`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from agentgate.codeindex import Definition, SymbolTable
from agentgate.rules.code.likeness import parts
from agentgate.sources.library import Library
from agentgate.text.words import FILLER

_OPENING = re.compile(r"\n(?:class (\w+)\([\w., ]*Enum\)|(\w+)[\w :]{0,12}= Literal\[|(?:\w+ ){0,3}enum (\w+))")


class Enums:
    """Build it with `library.derived(Enums)`."""

    def __init__(self, library: Library) -> None:
        self.table = library.derived(SymbolTable)
        self._by_last_word: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for name, path in dict.fromkeys(self._names()):
            if words := _words(name):
                self._by_last_word[words[-1]].append((name, path))

    def _names(self) -> Iterator[tuple[str, str]]:
        """A large source is not parsed for them: its text shows where they begin."""
        index = self.table.index
        if index.is_small:
            yield from ((each.name, each.path) for each in self.of_small_source)
            return
        paths = dict.fromkeys(
            path for word in ("enum", "Enum", "AutoEnum", "Literal") for path in index.files_with(word)
        )
        for path, text in self.table.library.texts(paths):
            yield from ((match[match.lastindex or 0], path) for match in _OPENING.finditer(text))

    @cached_property
    def of_small_source(self) -> list[Definition]:
        """All of them, where they are so few that any may be meant."""
        return [each for each in self.table.everything() if has_values(each)] if self.table.index.is_small else []

    def called(self, said: set[str]) -> list[Definition]:
        """The enums whose whole name is among the words said; in a small source, those whose last word is."""
        said = said | {word.removesuffix(ending) for word in said for ending in ("s", "es")}
        named = [each for word in sorted(said) for each in self._by_last_word.get(word, ())]
        whole = [(name, path) for name, path in named if said.issuperset(_words(name))]
        most = max((len(_words(name)) for name, _ in whole), default=0)
        chosen = [each for each in whole if len(_words(each[0])) == most] or (
            named if self.table.index.is_small else []
        )
        return [each for name, path in chosen[:6] for each in self.table.in_file(path, name)]


def _words(name: str) -> list[str]:
    return [word for word in parts(name) if word != "enum" and word not in FILLER]


def has_values(definition: Definition) -> bool:
    return any(each.kind == "member" for each in definition.members)


def spellings(members: list[Definition]) -> dict[str, Definition]:
    """An enum's member is written by its name or by its value."""
    values = {each.value: each for each in reversed(members) if each.kind == "member" and isinstance(each.value, str)}
    return values | {each.name: each for each in reversed(members)}
