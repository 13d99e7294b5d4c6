"""Finds definitions by name, and parses a file only when it may hold one that is asked for."""

import posixpath
import re
import string
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from importlib import import_module
from itertools import islice

from agentgate.codeindex import schemas
from agentgate.codeindex.definition import Definition, Kind, as_rows, from_rows
from agentgate.codeindex.index import Occurrence, WordIndex, line_at, memoized
from agentgate.codeindex.languages import language_of
from agentgate.core.records import Evidence
from agentgate.sources.library import Library
from agentgate.text.words import occurrences

TYPE_KINDS: frozenset[Kind] = frozenset({"class", "enum", "alias"})

_LARGEST_PARSED = 3_000_000
_MOST_FILES = 24
_DECLARES_TYPE = ("class ", "interface ", "type ", "enum ", "message ", "struct ", "namespace ", "service ")
_DECLARES = ("def ", "function ", "func ", "const ", "let ", "var ", "rpc ")
_NOT_WORD = string.punctuation.replace("_", "") + string.whitespace
_GIVES_VALUE = re.compile(r"""["']?\??[ \t]*(?::|=(?!=)|\|\||\?\?)""")
_MODULE_ENDING = re.compile(r"(?:/(?:__init__|index))?(?:\.d)?\.(?:pyi?|[cm]?[jt]sx?)$")


class SymbolTable:
    """Build it with `library.derived(SymbolTable)`, so that rules and tools share what has been parsed."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.index = WordIndex(library)
        self.unparsed: set[str] = set()

    @memoized
    def file(self, path: str) -> Definition:
        """A file as a module. One that no parser could read is open and empty."""
        file, language = self._parsed(path), language_of(path)
        if language and language.is_data:  # what it describes may stand in other files, so is not kept with it
            file = schemas.described(file, self._keys_of)
        if file.unread:
            self.library.unparsed[path] = "; ".join(file.unread)
        elif language and language.is_data and not language.reader:
            self.library.unparsed[path] = "values are not read from its format"
        if file.unread or not (language and language.reader):
            self.unparsed.add(path)
        return file

    def _keys_of(self, path: str) -> Definition | None:
        return self._parsed(path) if path in self.library.paths else None

    def _parsed(self, path: str) -> Definition:
        """Parsed once, whichever other sources a run has. They only change the start of its path."""

        def built() -> Definition:
            file = from_rows(self.library.scan(path, _rows, posixpath.basename(path)), path)
            file.name = posixpath.basename(_module_stem(path))
            return file

        return self.library.shared(path, (Definition, path), built)

    @memoized
    def in_file(self, path: str, name: str) -> list[Definition]:
        file = self.file(path)
        if file is not self._parsed(path):
            return [each for each in file.walk() if each.name == name]
        return self.library.shared(path, file, partial(_by_name, file)).get(name, [])

    def named(self, name: str, kinds: Collection[Kind] = (), most_files: int = _MOST_FILES) -> Iterator[Definition]:
        """Definitions of `name`, likeliest files first. Files are parsed as the answers are taken."""
        for _, path, _ in self._candidates(name)[:most_files]:
            for each in self.in_file(path, name):
                if each.kind in kinds if kinds else each.kind not in ("import", "local"):
                    yield each

    def declared(self, name: str) -> list[Definition]:
        """The types, functions and top-level constants called `name`."""
        paths = [path for rank, path, _ in self._candidates(name) if rank <= 2][:_MOST_FILES]
        paths = paths or [path for _, path, _ in self._candidates(name) if len(self._candidates(name)) <= 3]
        found = [each for path in paths for each in self.in_file(path, name)]
        return [each for each in found if each.kind in (*TYPE_KINDS, "function", "module") or _is_constant(each)]

    def types(self, name: str) -> list[Definition]:
        paths = [path for rank, path, _ in self._candidates(name) if rank in (0, 2)][:_MOST_FILES]
        return [each for path in paths for each in self.in_file(path, name) if each.kind in TYPE_KINDS]

    def everything(self) -> Iterator[Definition]:
        """Parses all the code, so it is for small sources."""
        return (each for path in self.index.paths["code"] for each in self.file(path).walk())

    def likely_definition(self, name: str) -> Occurrence | None:
        """A place in the code that has `name`, and looks like its definition if any does. No file is parsed."""
        for _, path, at in self._candidates(name)[:5]:
            if (hit := self.index.occurrence(path, at, at + len(name))).zone in ("code", "string"):
                return hit
        return self.index.in_code(name)

    def may_define(self, path: str, name: str) -> bool:
        text = self.library.read(path)
        return self._rank(path, name)[0] < 4 or f'"{name}"' in text or f"'{name}'" in text or f" {name}(" in text

    def count_files(self, name: str) -> int:
        return len(self._candidates(name))

    @memoized
    def _candidates(self, name: str) -> list[tuple[int, str, int]]:
        """The files that may define `name`, surest and then smallest first: rank, path and offset."""
        ranks = [(*self._rank(path, name), path) for path in self.index.files_with(name)]
        ranks.sort(key=lambda each: (each[0], self.library.size(each[2])))
        return [(rank, path, at) for rank, at, path in ranks if rank < 5]

    def _rank(self, path: str, name: str) -> tuple[int, int]:
        """How surely a file defines `name`, by the text around it, and where: 0 is as a type, and 5 is not at all."""
        rank, at = self.library.scan(path, _best_rank, name, path[path.rfind(".") :])
        return rank, at

    @cached_property
    def _modules(self) -> dict[str, list[tuple[str, str]]]:
        """Each source file with the stem of its path, under the last part of that."""
        modules = defaultdict(list)
        for path in self.library.paths:
            if (stem := _module_stem(path)) != path:
                modules[stem.rpartition("/")[2]].append((f"/{stem}", path))
        return modules

    @cached_property
    def folders(self) -> frozenset[str]:
        folders = [each.split("/") for each in {path.rpartition("/")[0] for path in self.library.paths}]
        return frozenset("/".join(parts[: n + 1]) for parts in folders for n in range(len(parts)))

    def modules(self, ending: str) -> list[str]:
        """The files of the modules whose path ends so. The ending has slashes and no suffix."""
        return [path for stem, path in self._modules.get(ending.rpartition("/")[2], ()) if stem.endswith(f"/{ending}")]

    def module_at(self, stem: str) -> list[str]:
        stem = _module_stem(stem)
        return [path for path in self.modules(stem) if _module_stem(path) == stem]

    def evidence(self, place: Definition | Occurrence) -> Evidence:
        line = place.line if isinstance(place, Definition) else line_at(self.library.read(place.path), place.start)
        if isinstance(place, Definition) and place.kind == "module" and place.owner is None:
            return Evidence(locator=f"{place.path}:1", quote=place.path)  # a file is its own evidence
        return self.library.evidence(place.path, line)


@lru_cache(maxsize=20_000)
def _module_stem(path: str) -> str:
    return _MODULE_ENDING.sub("", path)


def _rows(text: str, name: str) -> list[object]:
    return as_rows(parsed_file(name, text))


def _by_name(file: Definition) -> dict[str, list[Definition]]:
    found = defaultdict(list)
    for each in file.walk():
        found[each.name].append(each)
    return found


def parsed_file(path: str, text: str) -> Definition:
    language = language_of(path)
    file = Definition(_module_stem(path), "module", path)
    unread = replace(file, is_open=True, members=[])
    if not (language and language.reader):
        return unread
    if len(text) > _LARGEST_PARSED:
        return replace(unread, unread=("it is too large to parse",))
    try:
        import_module(f"{__package__}.{language.reader}").read(text, file)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return replace(unread, unread=("it does not parse",))
    return file


def _is_constant(definition: Definition) -> bool:
    return definition.kind == "attribute" and definition.owner is not None and definition.owner.kind == "module"


def _best_rank(text: str, name: str, suffix: str) -> tuple[int, int]:
    ranks = ((_rank_at(suffix, text, at, at + len(name)), at) for at in islice(occurrences(text, name), 300))
    return min(ranks, default=(5, 0))


def _rank_at(path: str, text: str, start: int, end: int) -> int:
    following = text[end : end + 1]
    if (text[max(0, start - 1) : start] + following).strip(_NOT_WORD):
        return 5
    if text.endswith(_DECLARES_TYPE, 0, start):
        return 0
    if text.endswith(_DECLARES, 0, start):
        return 1 if "\n" in text[max(0, start - 30) : start].rpartition("  ")[2] or start < 30 else 3
    if _GIVES_VALUE.match(text, end):
        is_schema = text[start].isupper() and path.endswith((".json", ".yaml", ".yml"))
        return 2 if start == 0 or text[start - 1] == "\n" or is_schema else 3
    # Only Python's definitions always show one of the signs above, bar parameters.
    return 4 if not path.endswith(".py") or following in ",)\"'" else 5
