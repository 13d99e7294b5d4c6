"""The classes that ordinary words spell, as "the mock agent" does `MockAgent`."""

import re
from collections import defaultdict
from functools import cached_property

from agentgate.rules.code.likeness import folded
from agentgate.rules.code.resolving.imports import Imports
from agentgate.sources.definitions import Definition, Table
from agentgate.sources.library import Library

_CAPITALS = re.compile(r"\n([A-Z][A-Za-z0-9]*[a-z])(?=\n)")
_MOST_NAMESAKES = 4


class Nouns:
    """Build it with `library.derived(Nouns)`."""

    def __init__(self, library: Library) -> None:
        self.library, self.table, self.imports = library, library.derived(Table), library.derived(Imports)
        self._types: dict[str, list[Definition]] = {}

    def spelt(self, *words: str) -> list[Definition]:
        """The class that is called just so, in any case, or in the singular."""
        whole = folded(" ".join(words))
        for noun in dict.fromkeys((whole, whole.removesuffix("s"))):
            if found := [one for each in (*self._by_spelling.get(noun, ()), noun) for one in self._declared(each)]:
                return found
        return []

    def chief(self, noun: str) -> list[Definition]:
        """The class that a noun means when nothing qualifies it: `Client`, else `BaseClient` or the package's own."""
        prefixes = ("", "base", *list(self.imports.packages)[:2])
        return next((found for each in prefixes if (found := self.spelt(each, noun))), [])

    def family(self, noun: str) -> list[Definition]:
        """That class, and others whose names end in the noun."""
        noun = noun if self.spelt(noun) or len(noun) < 4 else noun.removesuffix("s")
        words = self.table.index.words_containing(noun) if len(noun) > 2 else []
        ends = sorted((each for each in words if each.endswith(noun.title()) and each[0].isupper()), key=len)
        declared = [each for each in ends[:12] if self._may_be_type(each)][:_MOST_NAMESAKES]
        return list(dict.fromkeys([*self.chief(noun), *(one for each in declared for one in self._declared(each))]))

    def is_product(self, word: str) -> bool:
        return word in self.table.folders or word in self.imports.packages

    def _declared(self, name: str) -> list[Definition]:
        if name not in self._types:
            self._types[name] = self.table.types(name) if len(name) > 2 and self._may_be_type(name) else []
        return self._types[name]

    def _may_be_type(self, name: str) -> bool:
        """It spares the parser the files that only use the word."""
        if name[0].isupper() and self.table.index.is_small:
            return True
        paths = self.table.index.files_with(name)
        signs = (
            (f"class {name}", f"interface {name}") if name[0].isupper() else (f"\nclass {name}:", f"\nclass {name}(")
        )
        return (name[0].isupper() or len(paths) < 30) and any(
            sign in self.library.read(path) for path in paths for sign in signs
        )

    @cached_property
    def _by_spelling(self) -> dict[str, list[str]]:
        """The code's words that may name a class, by their lower case."""
        words = defaultdict(list)
        for each in _CAPITALS.findall(self.table.index.vocabulary):
            words[each.lower()].append(each)
        return words
