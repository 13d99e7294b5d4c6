"""A draft's own reference list and footnotes, and the numbers that point at them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agentgate.checks.subject import Subject, label
from agentgate.text.outline import Block

_TITLES = ("references", "sources", "bibliography", "works cited")
_WIDE_BRACKETS = str.maketrans("［］【】〔〕（）", "[][][]()")
_ENTRY = re.compile(r"(?m)^(?:[ \t*>-]{0,6}|\.\. )\[(?P<label>\^[\w-]{1,40}|\d{1,3})\](?P<colon>:)?\**[ \t]+(.{1,500})")
_LINK_DEFINITION = re.compile(r"(?m)^ {0,3}\[([^\[\]^\n]{1,400})\]:(?:\s|$)")
_DASH = r"[ ]?(?:--|[-‐‑–—−~～])[ ]?"
_NUMBER = r"[1-9]\d{0,2}"
_RANGE = rf"{_NUMBER}(?:{_DASH}{_NUMBER})?"
_MARKER = re.compile(
    rf"""\[(?: (?P<note>\^[\w-]{{1,40}})
      | (?P<numbers>{_NUMBER}\][-–—]\[{_NUMBER} | {_RANGE}(?:[,;，、]\ ?{_RANGE}){{0,50}})
        (?:,\ (?:[^\W\d]+\.?|§)\ ?\d[^\[\]\n]{{0,20}})? )\]""",
    re.VERBOSE,
)
_MOST_AT_ONCE = 100
_FARTHEST = 20  # further past the list's end, `[1, 100]` is an interval


class Marker(NamedTuple):
    start: int
    end: int
    labels: list[str]
    """`[1-3]` has 1, 2 and 3."""


def is_in_references(block: Block) -> bool:
    return any(label(title) in _TITLES for title in block.headings)


class References:
    def __init__(self, draft: Subject) -> None:
        self.text = draft.text.translate(_WIDE_BRACKETS)
        """The draft with one form of each bracket. Its offsets are the same."""
        prose = draft.prose.translate(_WIDE_BRACKETS)
        listed = [block for block in draft._outline.blocks if is_in_references(block)]
        lines = [each for each in _ENTRY.finditer(self.text) if prose[each.start("label")] != " "]
        self.entries = dict(self._items(listed)) | {each["label"]: each[3] for each in lines}
        self.within_entries = {at for each in lines for at in range(*each.span())}
        self.link_labels = {each.casefold() for each in _LINK_DEFINITION.findall(self.text)}
        in_list = self.within_entries.union(*(range(block.start, block.end) for block in listed))
        self.markers: list[Marker] = []
        self._known = {*self.entries, *self.link_labels}
        for match in _MARKER.finditer(prose):
            marker = Marker(*match.span(), [match["note"]] if match["note"] else _numbers(match["numbers"]))
            if marker.start in in_list or (match["note"] and prose.startswith(":", marker.end)):
                self._known.update(marker.labels)  # an entry, however it is laid out
            if marker.labels and marker.start not in self.within_entries and not self._is_markup(marker):
                self.markers.append(marker)
        # Link definitions make a reference list only under its heading.
        self.has_list = "1" in self.entries and ("1" not in self.link_labels or bool(listed))

    def _items(self, blocks: list[Block]) -> Iterator[tuple[str, str]]:
        """Markdown counts on where each item is written as `1.`."""
        written_before, number = "", 0
        for block in blocks:
            lead = self.text[max(0, block.start - 8) : block.start]
            if written := re.search(r"(?<!\S)(\d{1,3})[.)][ \t]+$", lead):
                number, written_before = number + 1 if written[1] == written_before else int(written[1]), written[1]
                yield str(number), self.text[block.start : block.end][:500]

    def _is_markup(self, marker: Marker) -> bool:
        """An image, an escape, or the text of a link."""
        following = re.compile(r"\(|\[([^\[\]]{1,400})\]").match(self.text, marker.end)
        is_link = following and (not following[1] or following[1].casefold() in self.link_labels - set(self.entries))
        return bool(is_link) or self.text.endswith(("![", "\\["), 0, marker.start + 1)

    def unlisted(self, ids: set[str]) -> Iterator[tuple[Marker, list[str]]]:
        """The markers with labels that neither an entry nor one of the documents' `ids` has, and those labels."""
        known = self._known | ids
        last = max((int(each) for each in {*self.entries, *ids} if each.isdecimal()), default=0)
        # A regular expression has `[^a-z]` too, so a word counts only among other footnotes.
        footnote = r"\^[1-9]\d*|\^\w+" if any(each[0] == "^" for each in self.entries) else r"\^[1-9]\d*"
        cited = (each for each in self.markers if each.labels[0].isdecimal() and each.labels[0] in known)
        glues = all(map(self._word_before, cited))
        for marker in self.markers:
            if not (missing := [each for each in marker.labels if each not in known]):
                continue
            if missing[0].isdecimal():
                is_far = len(marker.labels) > 1 and max(map(int, missing)) > last + _FARTHEST
                if (self.has_list or "1" in ids) and not is_far and not self._is_code(marker, glues):
                    yield marker, missing
            elif re.fullmatch(footnote, missing[0]):
                yield marker, missing

    def _word_before(self, marker: Marker) -> str:
        """What a marker is joined to, with any brackets between: `a` for the last of `a[0][7]`."""
        before = self.text[max(0, marker.start - 80) : marker.start]
        joined = re.search(r"([\w.]*\w|\(\))(?:\[[^\[\]]*\])*$", before, re.ASCII)
        return joined[1] if joined else ""

    def _is_code(self, marker: Marker, glues: bool) -> bool:
        """An index, a list or a link's label. `days[7].` cites only in a draft that `glues` all its citations so."""
        before = self.text[max(0, marker.start - 400) : marker.start]
        if re.search(r"= ?$", before):
            return True
        if (bracket := re.search(r"\[[^\[\]]*\]$", before)) and not _MARKER.fullmatch(bracket[0]):
            return True
        word = self._word_before(marker)
        ends_a_clause = re.compile(r"[.,;:!?]?(?:\[|[ \t]*$)|[.,;:!?]\s", re.MULTILINE).match(self.text, marker.end)
        return bool(word) and not (glues and ends_a_clause and word.isalpha() and len(word) > 2)


def _numbers(written: str) -> list[str]:
    """Empty if a range runs backwards, as a score may, or if there are more than anyone cites at once."""
    numbers: list[str] = []
    for part in re.split("[,;，、]", written):
        ends = [int(each) for each in re.findall(r"\d+", part)]
        if not 0 <= ends[-1] - ends[0] < _MOST_AT_ONCE - len(numbers):
            return []
        numbers += map(str, range(ends[0], ends[-1] + 1))
    return numbers


def references_in(draft: Subject) -> References:
    shared = draft._setting.shared
    if References not in shared:
        shared[References] = References(draft)
    found: References = shared[References]
    return found
