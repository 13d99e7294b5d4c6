"""The owner that the items of a list or a table column share. It tells where the odd one out should have been."""

import re
from collections import Counter
from dataclasses import dataclass

from agentgate.codeindex import Definition
from agentgate.codeindex.index import Occurrence
from agentgate.rules.code.finding import Place
from agentgate.rules.code.resolving.scopes import Scope, Scopes
from agentgate.rules.code.stated.enums import has_values, spellings
from agentgate.rules.mentions.mention import Mention

_SHORT_STRING = re.compile(r"""["']([A-Za-z][\w.:-]{1,60})(?=["'])""")
_LEAD = re.compile(r"(?:\b(?P<function>\w+)\(|[,\[(|=:])\s*$")
_FILES = 3


@dataclass(frozen=True)
class Company:
    holder: Definition
    scope: Scope
    places: dict[str, Place]
    """All that the holder has, by spelling."""
    hits: int
    size: int

    @property
    def is_enum(self) -> bool:
        return has_values(self.holder)

    @property
    def is_strong(self) -> bool:
        """The holder has nearly the whole list."""
        return self.hits >= 3 and self.hits >= 0.7 * self.size


class Companies:
    def __init__(self, scopes: Scopes) -> None:
        self.scopes, self.table, self.index = scopes, scopes.table, scopes.table.index
        self._found: dict[int, Company | None] = {}

    def of(self, mention: Mention) -> Company | None:
        """The class, function, enum, object or file that holds at least two, and half, of the mention's peers."""
        if len(mention.peers) < 3:
            return None
        if id(mention.peers) not in self._found:
            self._found[id(mention.peers)] = self._find({each.text for each in mention.peers[:60]})
        return self._found[id(mention.peers)]

    def _find(self, texts: set[str]) -> Company | None:
        files = Counter(path for text in sorted(texts) for path in self.index.files_with(text))
        needed = max(2, len(texts) / 2)
        shared = sorted((path for path in files if files[path] >= needed), key=lambda path: -files[path])[:40]
        declaring = {path: sum(self.table.may_define(path, text) for text in texts) for path in shared}
        paths = sorted(shared, key=lambda path: (-declaring[path], -files[path], self.table.library.size(path)))[
            :_FILES
        ]
        holders = [each for path in paths for each in (self.table.file(path), *self.table.file(path).walk())]
        close = [each for each in holders if len(texts & spellings(_held(each)).keys()) >= 2]
        companies = [self._company(each, texts) for each in close[:30]] + [self._strings(path, texts) for path in paths]
        best = max(companies, key=lambda each: (each.hits, each.is_enum, each.holder.kind != "module"), default=None)
        if best is None or best.hits < needed:
            return None
        rivals = [each for each in companies if each.hits == best.hits and each.is_enum == best.is_enum]
        is_ambiguous = any(texts & each.places.keys() != texts & best.places.keys() for each in rivals)
        return None if is_ambiguous and best.is_enum else best

    def _company(self, holder: Definition, texts: set[str]) -> Company:
        scope = self.scopes.values([holder]) if has_values(holder) else self.scopes.members([holder])
        places: dict[str, Place] = dict(spellings(_held(holder) + (scope.members if holder.kind != "function" else [])))
        return Company(holder, scope, places, len(texts & places.keys()), len(texts))

    def _strings(self, path: str, texts: set[str]) -> Company:
        """Events and states are often just strings of one file: those that it uses as it does most of the list."""
        spots = [spot for spot in self.index.matches(_SHORT_STRING, [path]) if spot.string]
        listed = {(spot.text, self._use(spot)) for spot in spots if spot.text in texts}
        uses = Counter(use for _, use in listed)
        places: dict[str, Place] = {spot.text: spot for spot in spots if uses[self._use(spot)] > 1}
        return Company(Definition(path, "module", path), Scope(), places, len(texts & places.keys()), len(texts))

    def _use(self, string: Occurrence) -> str:
        """What leads up to a string: the function that it is given to, or else whether it is an item or a value."""
        lead = _LEAD.search(self.index.before(string, 40)[:-1])
        return (lead["function"] or ("item" if lead[0][0] in ",[(|" else "value")) if lead else ""


def _held(holder: Definition) -> list[Definition]:
    return [each for each in holder.members if each.kind not in ("local", "import")]
