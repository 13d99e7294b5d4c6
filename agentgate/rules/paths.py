"""R4: the paths of files and folders."""

import posixpath
from collections import defaultdict

from agentgate.codeindex import Definition, SymbolTable
from agentgate.rules.lookup import NO_CLAIM, Lookup
from agentgate.rules.similarity import Similarity, nearest, parts, same_word
from agentgate.sources.library import Library


class Paths:
    def __init__(self, library: Library) -> None:
        self.table = library.derived(SymbolTable)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._in_folder: dict[str, list[str]] = defaultdict(list)
        roots = filter(None, (source.on_disk("") for source in library.sources))
        self._roots = {(root.parent if root.is_file() else root).resolve().name for root in roots}
        for path in (*library.paths, *sorted(self.table.folders)):
            self._by_name[posixpath.basename(path)].append(path)
            self._in_folder[posixpath.dirname(path)].append(path)

    def find(self, path: str) -> list[str]:
        """A draft may give a path from any folder inside the source, or from the ones just above it."""
        same_name = self._by_name.get(posixpath.basename(path), [])
        inside = [each for each in same_name if f"/{each}".endswith(f"/{path}")]
        return inside or [each for each in same_name if "/" in each and path.endswith(f"/{each}")]

    def look_up(self, text: str) -> Lookup:
        path = text.removeprefix("./").rstrip("/")
        if found := self.find(path):
            return Lookup("found", "file_exists", (_place(min(found, key=len)),))
        top, _, rest = path.partition("/")
        if top in self._roots and (not rest or rest in self._by_name.get(posixpath.basename(rest), ())):
            return Lookup("found", "file_exists", (_place(rest),)) if rest else NO_CLAIM
        if named := next((hit for hit in self.table.index.find_all(path) if hit.string.endswith(path)), None):
            return Lookup("found", "used_in_code", (named,))  # a file that the code reads or writes
        folder, name = posixpath.split(path)
        if path.startswith(".."):
            return NO_CLAIM
        why = f"The sources have no {text}."
        folders = (self.find(folder) or [""] * (folder in self._roots)) if folder else []
        siblings = {posixpath.basename(each): each for one in folders for each in self._in_folder[one]}
        if not folder and self.table.index.is_small:
            siblings = {each: paths[0] for each, paths in self._by_name.items()}
        stem, suffix = posixpath.splitext(name)
        alike = [each for each in siblings if _is_misspelt(stem, suffix, each)]
        moved = self._by_name.get(name, []) if folder else []
        if alike:
            actual = text.replace(path, posixpath.join(folder, alike[0])) if len(alike) == 1 else None
            return Lookup("suspect", "no_such_file", tuple(_place(siblings[each]) for each in alike[:3]), actual, why)
        if len(moved) == 1 and (folders or nearest(folder, [posixpath.dirname(moved[0])])[0] >= Similarity.SWAPPED):
            return Lookup("suspect", "wrong_folder", (_place(moved[0]),), moved[0], why)
        # A folder of the source that holds files of this sort is where the source would keep it.
        is_beside = suffix and any(each.endswith(suffix) for each in siblings) and folder
        places = tuple(_place(each) for each in siblings.values() if each.endswith(suffix))[:3]
        return Lookup("suspect" if is_beside else "absent" if folder else "open", "no_such_file", places, None, why)


def _is_misspelt(stem: str, suffix: str, real: str) -> bool:
    real_stem, real_suffix = posixpath.splitext(real)
    if real_suffix != suffix:
        return real_stem == stem and bool(suffix and real_suffix)
    mine, theirs = parts(stem), parts(real_stem)
    is_inflected = len(mine) == len(theirs) and all(map(same_word, mine, theirs))
    return is_inflected or nearest(stem, [real_stem])[0] >= Similarity.SWAPPED


def _place(path: str) -> Definition:
    return Definition(posixpath.basename(path), "module", path)
