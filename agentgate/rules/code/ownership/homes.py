"""Where a draft says that a name lives: "`X` is defined in `a/b.py`", "`a.b` exports `X`", or a table's row."""

import posixpath
from dataclasses import replace

from agentgate.extract.mention import Mention
from agentgate.rules.code.finding import Finding
from agentgate.rules.code.ownership.owners import Owners
from agentgate.rules.code.paths import Paths
from agentgate.sources.definitions import Definition
from agentgate.sources.definitions.languages import language_of

_LIVES = frozenset({"import", "imported", "defined", "lives", "declared", "implemented", "exported"})
_MOST_NAMES = 30


class Homes:
    def __init__(self, owners: Owners) -> None:
        self.owners, self.reading, self.scopes = owners, owners.reading, owners.scopes
        self.table, self.index, self.layout = owners.table, owners.index, owners.layout
        self._doubts: dict[int, dict[Mention, Finding]] = {}
        self._columns: dict[tuple[int, int, int], bool] = {}

    def doubt(self, mention: Mention) -> Finding | None:
        """What speaks against a real name or a real place, given the other."""
        start = self.reading.sentence(mention).start
        if start not in self._doubts:
            doubts = self._doubts[start] = {}
            found = self.reading.in_sentence(start)[:_MOST_NAMES]
            for place in found if len(found) > 1 else ():
                if files := self._files(place):
                    doubts.update(self._against(place, files, found))
        return self._doubts[start].get(mention)

    def _files(self, place: Mention) -> list[str]:
        if place.kind == "path":
            if (language := language_of(place.text)) and language.is_data:
                return []  # what is "defined in" a file of settings is set there, and declared elsewhere
            found = self.table.library.derived(Paths).find(place.text.removeprefix("./").rstrip("/"))
            inside = tuple(f"{each}/" for each in found if each in self.table.folders)
            return (
                [path for path in self.index.paths["code"] if path in found or path.startswith(inside)] if found else []
            )
        if place.kind != "name" or "." not in place.text or not place.text.islower() or place.is_called:
            return []
        return [each.path for each in self.scopes.imports.module(place.text)]

    def _against(self, place: Mention, files: list[str], found: list[Mention]) -> dict[Mention, Finding]:
        names = {each: firm for each in found if each is not place and (firm := self._tie(each, place)) is not None}
        strays = {each: homes for each in names if not self._has(place, files, each) and (homes := self._homes(each))}
        doubts = {}
        for name, homes in strays.items():
            paths = list(dict.fromkeys(each.path for each in homes))
            why = f"{name.text} is defined in {paths[0]}, not in {place.text}."
            wrong = Finding(
                "suspect" if names[name] and not self._is_near(place, files, name) else "open",
                "wrong_owner",
                tuple(homes[:3]),
                why=why,
            )
            # The place is at fault if it has none of the names, and is what the sentence says of them.
            if len(strays) == len(names) and place.start > name.start:
                doubts[place] = replace(
                    wrong, actual=_respelt(place, paths[0]) if len(paths) == len(names) == 1 else None
                )
                doubts[name] = replace(wrong, answer="open")
            else:
                doubts[name] = wrong
                if len(strays) == len(names):
                    doubts[place] = replace(wrong, answer="open")
        return doubts

    def _tie(self, name: Mention, place: Mention) -> bool | None:
        """Whether the tie is firm. None if there is none."""
        if name.kind not in ("name", "word") or (name.kind == "word" and not name.text.istitle()):
            return None
        for tie in self.owners.readings(name):
            if tie.owner and tie.owner[-1].mention is place:
                return tie.is_firm or place.start > name.end
        if (is_firm := self._follows(name, place)) is not None:
            return is_firm
        columns = self.layout.column(name), self.layout.column(place)
        if columns[0] is None or columns[1] is None or columns[0] == columns[1]:
            return None
        rows = self.layout.rows(name)
        key = (id(rows[0]), columns[0], columns[1])
        if key not in self._columns:
            pairs = [
                (one, each) for row in rows for one in row.get(columns[1], ())[:1] for each in row.get(columns[0], ())
            ]
            held = [self._has(one, files, each) for one, each in pairs if (files := self._files(one))]
            self._columns[key] = sum(held) >= max(2, len(held) / 2)
        return self._columns[key]

    def _follows(self, name: Mention, place: Mention) -> bool | None:
        """As in "X (a.py)" and "X, which you import from a.b"."""
        tokens = self.owners.subjects.phrase(self.reading.sentence(name)).tokens
        between = [each.word for each in tokens if name.start < each.start < place.start]
        if place.start < name.start or not between or len(between) > 6 or not all(between) or "|" in between:
            return None
        if between[-1] not in ("in", "from", "(") or {"and", "or", ";", ")", "not"} & set(between):
            return None
        return len(between) <= 2 or not _LIVES.isdisjoint(between)

    def _has(self, place: Mention, files: list[str], name: Mention) -> bool:
        last = name.text.rpartition(".")[2]
        holding = [path for path in self.index.files_with(last) if path in files][:8]
        is_entry = place.kind == "name" or posixpath.basename(files[0]).startswith(("index.", "__init__."))
        if is_entry and self.scopes.step(self.scopes.members(map(self.table.file, files[:2])), last):
            return True
        is_imported = [{each.kind for each in self.table.in_file(path, last)} == {"import"} for path in holding]
        return self.index.in_code(last, holding) is not None and not all(is_imported)

    def _is_near(self, place: Mention, files: list[str], name: Mention) -> bool:
        """Whether the place uses the name, or is a package with the name somewhere inside."""
        folders = tuple(path.removesuffix("__init__.py") for path in files if path.endswith("/__init__.py"))
        holding = self.index.files_with(name.text.rpartition(".")[2])
        return any(path in files or path.startswith(folders) for path in holding) or any(
            self.table.file(path).is_open for path in files[:2] if place.kind == "name"
        )

    def _homes(self, name: Mention) -> list[Definition]:
        last = name.text.rpartition(".")[2]
        if name.is_plain and not name.is_called:
            return self.table.declared(last) if name.marking == "ticked" or last.istitle() else []
        return self.table.declared(last) or list(self.table.named(last, most_files=2))


def _respelt(place: Mention, path: str) -> str | None:
    """The right place, written as the wrong one was."""
    if place.kind == "path":
        return path if path.partition("/")[0] == place.text.partition("/")[0] else None
    dotted = path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    return dotted if dotted.partition(".")[0] == place.text.partition(".")[0] else None
