"""Finds definitions by name, and parses a file only when it may hold one that is asked for."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from importlib import import_module

from agentgate.core.records import Evidence
from agentgate.sources.definitions.definition import Definition, Kind
from agentgate.sources.definitions.index import Index, Spot
from agentgate.sources.definitions.languages import language_of
from agentgate.sources.library import Library

TYPE_KINDS: frozenset[Kind] = frozenset({"class", "enum", "alias"})

_LARGEST_PARSED = 3_000_000
_MOST_FILES = 24
_DECLARES_TYPE = ("class ", "interface ", "type ", "enum ", "message ", "struct ", "namespace ", "service ")
_DECLARES = ("def ", "function ", "func ", "const ", "let ", "var ", "rpc ")
_GIVES_VALUE = re.compile(r"""["']?\??[ \t]*(?::|=(?!=)|\|\||\?\?)""")
_MODULE_ENDING = re.compile(r"(?:/(?:__init__|index))?(?:\.d)?\.(?:pyi?|[cm]?[jt]sx?)$")


class Table:
    """Build it with `library.derived(Table)`, so that rules and tools share what has been parsed."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.index = Index(library)
        self.unparsed: set[str] = set()
        self._files: dict[str, Definition] = {}
        self._by_name: dict[str, dict[str, list[Definition]]] = {}
        self._ranked: dict[str, list[tuple[int, str]]] = {}

    def file(self, path: str) -> Definition:
        """A file as a module. One that no parser could read is open and empty."""
        if path not in self._files:
            self._files[path] = self._parse(path)
        return self._files[path]

    def _parse(self, path: str) -> Definition:
        name = posixpath.basename(_MODULE_ENDING.sub("", path))
        language, text = language_of(path), self.library.read(path)
        if language and language.reader and len(text) <= _LARGEST_PARSED:
            file = Definition(name, "module", path)
            try:
                import_module(f"{__package__}.{language.reader}").read(text, file)
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                pass
            else:
                return file
        self.unparsed.add(path)
        return Definition(name, "module", path, is_open=True)

    def in_file(self, path: str, name: str) -> list[Definition]:
        if path not in self._by_name:
            names = self._by_name[path] = defaultdict(list)
            for each in self.file(path).walk():
                names[each.name].append(each)
        return self._by_name[path].get(name, [])

    def named(self, name: str, kinds: Collection[Kind] = (), most_files: int = _MOST_FILES) -> Iterator[Definition]:
        """Definitions of `name`, likeliest files first. Files are parsed as the answers are taken."""
        for _, path in self._candidates(name)[:most_files]:
            for each in self.in_file(path, name):
                if each.kind in kinds if kinds else each.kind not in ("import", "local"):
                    yield each

    def declared(self, name: str) -> list[Definition]:
        """The types, functions and top-level constants called `name`."""
        paths = [path for rank, path in self._candidates(name) if rank <= 2][:_MOST_FILES]
        found = [each for path in paths for each in self.in_file(path, name)]
        return [each for each in found if each.kind not in ("import", "local", "parameter", "member")]

    def types(self, name: str) -> list[Definition]:
        paths = [path for rank, path in self._candidates(name) if rank in (0, 2)][:_MOST_FILES]
        return [each for path in paths for each in self.in_file(path, name) if each.kind in TYPE_KINDS]

    def count_files(self, name: str) -> int:
        return len(self._candidates(name))

    def _candidates(self, name: str) -> list[tuple[int, str]]:
        if name not in self._ranked:
            ranks = [(self._rank(path, name), self.library.size(path), path) for path in self.index.files_with(name)]
            self._ranked[name] = [(rank, path) for rank, _, path in sorted(ranks) if rank < 5]
        return self._ranked[name]

    def _rank(self, path: str, name: str) -> int:
        """How surely a file defines `name`, by the text around it: 0 is as a type, and 5 is not at all."""
        text, best = self.library.read(path), 5
        at = text.find(name) if name else -1
        while at >= 0 and best:
            end = at + len(name)
            if not (text[at - 1 : at] + "a").isidentifier() or at == 0:
                best = min(best, _rank_at(path, text, at, end))
            at = text.find(name, end)
        return best

    @cached_property
    def _modules(self) -> dict[str, list[str]]:
        """Each source file under every ending of its path: `a/b.py` under `a/b` and `b`."""
        modules = defaultdict(list)
        for path in self.library.paths:
            stem, is_module = _MODULE_ENDING.subn("", path)
            parts = stem.split("/") if is_module else []
            for first in range(len(parts)):
                modules["/".join(parts[first:])].append(path)
        return modules

    @cached_property
    def folders(self) -> frozenset[str]:
        folders = {posixpath.dirname(path) for path in self.library.paths}
        return frozenset(
            "/".join(parts[:n]) for each in folders for parts in [each.split("/")] for n in range(1, len(parts) + 1)
        )

    def modules(self, ending: str) -> list[str]:
        """The files of the modules whose path ends so. The ending has slashes and no suffix."""
        return self._modules.get(ending, [])

    def module_at(self, stem: str) -> list[str]:
        stem = _MODULE_ENDING.sub("", stem)
        return [path for path in self.modules(stem) if _MODULE_ENDING.sub("", path) == stem]

    def evidence(self, place: Definition | Spot) -> Evidence:
        line = place.line if isinstance(place, Definition) else self.index.line_of(place)
        if isinstance(place, Definition) and place.kind == "module" and place.owner is None:
            return Evidence(locator=f"{place.path}:1", quote=place.path)  # a file is its own evidence
        return self.library.evidence(place.path, line)


def _rank_at(path: str, text: str, start: int, end: int) -> int:
    following = text[end : end + 1]
    if following.isalnum() or following == "_":
        return 5
    if text.endswith(_DECLARES_TYPE, 0, start):
        return 0
    if text.endswith(_DECLARES, 0, start):
        return 1
    if _GIVES_VALUE.match(text, end):
        is_schema = text[start].isupper() and path.endswith((".json", ".yaml", ".yml"))
        return 2 if start == 0 or text[start - 1] == "\n" or is_schema else 3
    # Only Python's definitions always show one of the signs above, bar parameters.
    return 4 if not path.endswith(".py") or following in ",)\"'" else 5
