"""What the fact rules share: cue words, table cells, near misses, and which files have a say."""

import re
from collections.abc import Iterable
from itertools import islice, pairwise

from agentgate.codeindex.languages import language_of
from agentgate.rules.mentions.stance import stance_at
from agentgate.sources.library import Library
from agentgate.text.outline import Outline, Sentence

_PROSE_SUFFIXES = (".md", ".mdx", ".markdown", ".txt", ".rst", ".adoc", ".html", ".htm", ".docx", ".pdf", ".eml")
_HISTORY = re.compile(
    r"(?:^|/)(?:change(?:s|log)|history|news|release[-_ ]?notes)(?:[./]|$)"
    r"|(?:^|/)(?:tests?|__tests__|testdata|fixtures|node_modules|vendor)/|(?:^|/)test_[^/]*\.py$|[._](?:test|spec)\.\w+$",
    re.IGNORECASE,
)
_NOT_PROSE = re.compile(r"requirements|constraints|cmakelists|dist-info/", re.IGNORECASE)
_YET_TO_EXIST = re.compile(r"\b(?:will|would|new|propos\w+|planned|set up|e\.g|such as)\b|新建|计划", re.IGNORECASE)
_CELL_BORDER = re.compile(r"\|(?<!\\\|)")
_MOST_COLUMNS = 40


def cues(spaced: str, unspaced: str = "") -> str:
    """A pattern for any of the comma-separated phrases as whole words, or any of the Chinese or Japanese ones."""
    phrases = "|".join(filter(None, map(str.strip, re.split(r",\s|\n", spaced))))
    return "(?:" + "|".join([rf"(?<![A-Za-z0-9_])(?:{phrases})(?![A-Za-z0-9_])", *unspaced.split()]) + ")"


def word_set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def current_paths(library: Library) -> list[str]:
    """Every file but changelogs, tests, vendored code and superseded documents, which tell of other times or worlds."""
    paths = []
    for path in library.paths:
        inside, document = library.source_of(path)[1], library.document(path)
        if not _HISTORY.search(inside) and not (document and document.superseded_by is not None):
            paths.append(path)
    return paths


def is_prose(library: Library, path: str) -> bool:
    if path.lower().endswith(_PROSE_SUFFIXES):
        return not _NOT_PROSE.search(path)
    return "." not in path.rpartition("/")[2] and library.document(path) is not None


def has_unread_code(library: Library) -> bool:
    """A PDF or a log that cannot be read hides no definition. A folder may."""
    return any(language_of(path) or "." not in path.rpartition("/")[2] for path in library.gaps)


def is_held_to_exist(outline: Outline, start: int) -> bool:
    """Whether the address or link at `start` is given as one that works today.

    Its stance would be misread as a proposal after "write to" or "create an account at", so only removal is asked.
    """
    lead = outline.text[max(outline.sentence_at(start).start, start - 60) : start]
    return stance_at(outline, start, start + 1) != "removed" and not _YET_TO_EXIST.search(lead)


def cells(row: str) -> list[tuple[int, int]]:
    """The span of each cell in a table row."""
    borders = [match.start() for match in islice(_CELL_BORDER.finditer(row), _MOST_COLUMNS)]
    edges = [*([] if row.startswith("|") else [-1]), *borders, *([] if row.endswith("|") else [len(row)])]
    return [(left + 1, right) for left, right in pairwise(edges)]


def cell_at(row: Sentence, offset: int) -> tuple[int, int, str]:
    """The span in the row of the cell that holds `offset`, and the title of its column."""
    header = row.block.headings[-1]
    titles = [header[start:end].strip() for start, end in cells(header)]
    for column, (start, end) in enumerate(cells(row.text)):
        if offset - row.start < end:
            return start, end, titles[column] if column < len(titles) else ""
    return 0, len(row.text), ""


def typos_between(one: str, other: str) -> int:
    """How many letters are wrong, missing or extra. Two neighbours in the wrong order count once."""
    from rapidfuzz.distance import OSA

    return OSA.distance(one, other)


def only(candidates: Iterable[str]) -> str | None:
    distinct = set(candidates)
    return distinct.pop() if len(distinct) == 1 else None
