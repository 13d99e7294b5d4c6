"""The source text that goes into a Verifier's first message, so that most batches need no look-up.

A small source goes in whole. Of a large one go the lines that the rules found for the batch's sentences, with as much
around them as fits, and for any other claim the passages of prose that bear most on it. A source's overview
goes in whatever its size: the first file always, and the others as far as the claims name things that it may explain.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from agentgate.codeindex.languages import current_paths, is_prose
from agentgate.core.records import Claim, Evidence
from agentgate.sources.catalogue import Catalogue
from agentgate.sources.documents import PassageIndex
from agentgate.sources.file_tools import excerpts
from agentgate.sources.library import Library
from agentgate.text.words import one_line, widen
from agentgate.verify.batch import Passages

_WHOLE_CHARS = 24_000
_FOUND_CHARS = 20_000
_OVERVIEW_CHARS_PER_CLAIM = 4000
_LINE_CHARS = 1000
_LINES_AFTER = (24, 12, 6, 3, 1, 0)
_PASSAGES_PER_CLAIM = 3

_Rows = dict[tuple[str, int], str]
"""Text by path and line number."""


class SmallSources:
    """Get it with `library.derived`. It is the same for every batch, so a vendor can cache it."""

    def __init__(self, library: Library) -> None:
        texts: dict[str, str] = {}
        by_source = defaultdict(list)
        for path in library.paths:
            by_source[id(library.source_of(path)[0])].append(path)
        self.paths: set[str] = set()
        for paths in sorted(by_source.values(), key=lambda paths: sum(map(library.size, paths))):
            if (read := _if_it_fits(library.texts(paths), _WHOLE_CHARS - sum(map(len, texts.values())))) is not None:
                texts |= read
                self.paths.update(paths)
        texts |= library.texts(overview[0] for overview in library.overviews)
        self.paths.update(texts)
        self.are_all = len(self.paths) == len(library.paths)
        extent = "All of the source files, whole." if self.are_all else "These files are shown whole. There are others."
        self.passages = _laid_out(library, _numbered(texts), f"{extent} {library.gap_note() if library.gaps else ''}")


def _numbered(texts: Mapping[str, str]) -> _Rows:
    return {(path, at): line for path, text in texts.items() for at, line in enumerate(text.split("\n"), 1)}


def _rest_of_overviews(library: Library, named: Iterable[str], room: int) -> _Rows:
    """Each file that still fits, whole. First come those made from a file that the claims name, as its diff is."""

    def on_disk(path: str) -> object:
        source, inside = library.source_of(path)
        return source.on_disk(inside) or path

    shown, first, texts = library.derived(SmallSources).paths, set(map(on_disk, named)), {}
    paths = [path for each in library.overviews for path in each if room and path not in shown]
    for path, text in library.texts(sorted(paths, key=lambda path: on_disk(path) not in first)):
        if len(path) + len(text) <= room:
            texts[path], room = text, room - len(path) - len(text)
    return _numbered(texts)


def _if_it_fits(texts: Iterable[tuple[str, str]], room: int) -> dict[str, str] | None:
    read = {}
    for path, text in texts:
        if (room := room - len(path) - len(text)) < 0:
            return None
        read[path] = text
    return read


def found_for(library: Library, claims: Sequence[Claim], known: Mapping[str, Sequence[Evidence]]) -> Passages:
    """From the sources that are too large to show. `known` is what the rules found for each claim, by its id."""
    small = library.derived(SmallSources)
    places = {
        claim.id: [place for place in _places(library, known.get(claim.id, ())) if place[0] not in small.paths]
        for claim in claims
    }
    unplaced = [claim for claim in claims if not places[claim.id] or claim.category == "other"]
    ranked = [
        library.derived(_prose_index).best(f"{each.text} {each.section}", _PASSAGES_PER_CLAIM) for each in unplaced
    ]
    prose: _Rows = {}
    room = _FOUND_CHARS // 4 if any(places.values()) and not library.derived(Catalogue).documents else _FOUND_CHARS
    for path, first, text in (best[rank] for rank in range(_PASSAGES_PER_CLAIM) for best in ranked if rank < len(best)):
        rows = {(path, at): line for at, line in enumerate(text.split("\n"), first)}
        new = {
            key: f"{prose[key]} … {line}" if key in prose else line
            for key, line in rows.items()
            if line not in prose.get(key, "\n")
        }
        if _size(prose | new) <= room:
            prose |= new
    wanted = list(dict.fromkeys(place for each in places.values() for place in each))
    naming = sum(bool(known.get(claim.id)) for claim in claims)
    prose |= _rest_of_overviews(
        library, {path for path, _ in wanted}, min(naming * _OVERVIEW_CHARS_PER_CLAIM, _FOUND_CHARS)
    )
    rows = _around(library, wanted, max(_FOUND_CHARS - _size(prose), _FOUND_CHARS // 2)) | prose
    return _laid_out(library, rows, "Parts of the sources that may bear on these claims. They prove no absence.")


def _places(library: Library, evidence: Iterable[Evidence]) -> Iterator[tuple[str, int]]:
    for each in evidence:
        path, _, line = each.locator.rpartition(":")
        if path in library.paths and line.isdecimal():
            yield path, int(line)


def _prose_index(library: Library) -> PassageIndex:
    shown, documents = library.derived(SmallSources).paths, library.derived(Catalogue).documents
    paths = dict.fromkeys([*documents, *(path for path in library.derived(current_paths) if is_prose(library, path))])
    return PassageIndex(library, (path for path in paths if path not in shown))


def _around(library: Library, places: Sequence[tuple[str, int]], room: int) -> _Rows:
    """Each place with the lines that follow it, as a definition's body does."""
    lines = {path: library.read(path).split("\n") for path in {path for path, _ in places}}
    rows: _Rows = {}
    for after in _LINES_AFTER:
        rows = {}
        for path, line in places:
            for at in range(max(1, line - after // 6), min(line + after, len(lines[path])) + 1):
                text = lines[path][at - 1]
                rows[path, at] = (
                    text if len(text) <= _LINE_CHARS else text[: widen(text, _LINE_CHARS, _LINE_CHARS + 1)[0]]
                )
        if _size(rows) <= room:
            return rows
    while _size(rows) > room:
        rows.popitem()
    return rows


def _size(rows: _Rows) -> int:
    return sum(map(len, rows.values())) + len("1234| \n") * len(rows)


def _laid_out(library: Library, rows: _Rows, remark: str) -> Passages:
    if not rows:
        return Passages()
    shown, runs = [remark.strip()], []
    for path, keys in groupby(sorted(rows), key=lambda key: key[0]):
        shown.append(f"# {one_line(path)}")
        for _, run in groupby(enumerate(at for _, at in keys), key=lambda pair: pair[1] - pair[0]):
            numbers = [at for _, at in run]
            shown += [f"{at}| {rows[path, at].rstrip()}" for at in numbers if rows[path, at].strip()]
            runs.append((path, numbers[0], "\n".join(rows[path, at] for at in numbers)))
    notes_on = library.derived(Catalogue).notes_on
    notes = [(path, None, note) for path in dict.fromkeys(path for path, _, _ in runs) if (note := notes_on([path]))]
    return Passages("\n".join([*shown, *(note for _, _, note in notes)]).strip(), excerpts([*runs, *notes]))
