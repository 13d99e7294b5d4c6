"""Finds a draft's citations, its reference list and its quotations.

Brackets have many uses, so one counts as a citation only if the sources give a reason: it names a document, it is
marked (`[source: a.md]`), it has the shape of the documents' ids, or it is a number whose entry in the draft's own
reference list names a document. Each citation belongs to one sentence, and so does each quotation. The VERIFY step
removes the markers before a rule or a model reads a sentence, since they are no part of what it states.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import NamedTuple

from agentgate.checks.base import CheckContext, blanked, label
from agentgate.core.records import Claim
from agentgate.text.outline import Block, Outline, Sentence
from agentgate.text.spans import Span
from agentgate.text.words import CJK, stems

_BRACKETS = r"""(?x) \[(?P<square>[^\[\]\n]{1,400})\] (?: \(<?(?P<target>[^()\s<>]{1,300})>?\) | (?P<defines>:[ \t]) )?
    | \((?P<round>[^()\[\]\n\d.:]{0,200}+[\d.:][^()\[\]\n]{0,200}+)\)"""
_KEYWORD = r"(?i:sources?|cite|citation|ref|doc|document)\s?:\s?"
_PLACE = r"""(?i),\s|:\s?["“]|:\d|\#|\s(?:§|sec(?:tion)?\b|pp?\.|page|para|clause|art(?:icle)?\b)"""
_BETWEEN_IDS = r", (?:and )?|(?<=\d)(?: (?:and|&|to|-) | ?[–—] ?)(?=[A-Za-z])"  # a range is checked at its ends
_ID_LIKE = r"[A-Za-z][\w./:-]*\d[\w.-]*|[\w./-]+\.[a-z]{2,4}"
_QUOTATION_WORDS = 4  # fewer, away from the citation, are more likely a term in quotation marks

# Reference lists and footnotes.
_TITLES = ("references", "sources", "bibliography", "works cited")
_ONE_FORM = str.maketrans("［］【】〔〕（）‐‑", "[][][]()--")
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
_MAX_CITED_AT_ONCE = 100
_MAX_PAST_LAST = 20  # further past the list's end, `[1, 100]` is an interval

# Quotations, in the marks of any language.
_QUOTE_LENGTH = "{1,2000}"
# Each opening mark, with those that may close it.
_PAIRS = dict(zip("“‟«‹「『｢﹁﹃＂", "””»›」』｣﹂﹄＂", strict=True)) | {"„": '“”"', "〝": "〞〟"}
# These open in some languages. They also close, stand for inches, or part the steps of "Settings » Billing".
_AMBIGUOUS_PAIRS = {'"': '"”', "”": "”", "»": "«»", "›": "‹›"}
_LETTER = rf"[^\W_{CJK}]"
_BETWEEN_SINGLES = rf"(?:[^'‘’‚]|(?<={_LETTER})['’]|['’](?=s\b)){_QUOTE_LENGTH}?"
_OPENS_SINGLE = rf"(?<!{_LETTER})(?<![)\].=])['‘’‚](?!\s|s\b|\d0s\b)"
_CLOSES_SINGLE = rf"(?<!\s)['’‘](?!{_LETTER})"

_QUOTED = re.compile(
    "|".join(
        [
            *(f"{mark}[^{mark}{ends}]{_QUOTE_LENGTH}[{ends}]" for mark, ends in _PAIRS.items()),
            *(
                rf"(?<!{_LETTER}){mark}(?!\s)[^{mark}{ends}]{_QUOTE_LENGTH}[{ends}]"
                for mark, ends in _AMBIGUOUS_PAIRS.items()
            ),
            rf'(?<!\d)"[^"]{_QUOTE_LENGTH}"',
            # In "the customers’ refunds" the mark may be an apostrophe, so it closes only if no other does.
            rf"{_OPENS_SINGLE}{_BETWEEN_SINGLES}{_CLOSES_SINGLE}(?!(?<=s.) \w)",
            rf"{_OPENS_SINGLE}(?!(?<=['’])\d\d){_BETWEEN_SINGLES}{_CLOSES_SINGLE}",
        ]
    )
)
_LINK_TARGET_OR_TAG = re.compile(r"(?<=\])\([^()]{1,600}\)|<[A-Za-z][\w.-]*\s[^<>]{1,600}>")


@dataclass(frozen=True, slots=True)
class CitationMarker:
    name: str
    """The id or path, as the draft has it."""
    start: int
    end: int
    sentence: Sentence
    """What it is cited for."""


def citations_in(draft: CheckContext) -> list[CitationMarker]:
    return draft.derived(_CitationParser).markers if draft.library.has_file_sources else []


class _CitationParser:
    def __init__(self, draft: CheckContext) -> None:
        self.draft = draft
        self.catalogue = catalogue = draft.catalogue
        self.has_ids = bool(catalogue.ids or catalogue.fetchers)
        self.references = draft.derived(References)
        self.shapes = {_shape(name) for name in (*catalogue.ids, *catalogue.documents)}
        self.markers = self._parse()

    def _parse(self) -> list[CitationMarker]:
        text, references = self.references.text, self.references
        if not (self.catalogue.documents or self.has_ids) and not re.search(rf"\[{_KEYWORD}", text):
            return []
        named = {each: [each] for each in self.catalogue.ids if each.isdecimal()}
        named |= {number: self._named_in(entry) for number, entry in references.entries.items()}
        found, skipped = [], set(references.within_entries)
        for start, end, labels in references.markers:
            if any(each in named for each in labels):
                names = [name for each in labels for name in named.get(each, ())]
                found += [CitationMarker(name, start, end, self._sentence(start)) for name in dict.fromkeys(names)]
                skipped.update(range(start, end))
        for match in re.finditer(_BRACKETS, text):
            start, end = match.span()
            names = [] if start in skipped or match["defines"] else self._names(match)
            if names and self.draft.seen[start] != " " and text[start - 1 : start] not in ("!", "\\"):
                # A link's text is part of the sentence; only its target is the citation.
                is_link = match["target"] and match["square"] not in names
                span = (match.end("square") + 1 if is_link else start, end)
                found += [CitationMarker(name, *span, self._sentence(start)) for name in dict.fromkeys(names)]
        return sorted(found, key=lambda each: each.start)

    def _names(self, match: re.Match[str]) -> list[str]:
        inside = match["square"] or match["round"]
        if match["target"]:
            target = match["target"].partition("#")[0]
            return [target] if self.catalogue.listed(target) else []
        labels = re.compile(r"\[([^\[\]]{1,400})\]").match(self.draft.text, match.end())
        is_a_link = (labels[1] if labels else inside).casefold() in self.references.link_labels
        if match["square"] and is_a_link:
            return [inside] if self.catalogue.listed(inside) else []
        keyword = re.match(_KEYWORD, inside)
        is_square, is_marked = bool(match["square"]), keyword is not None
        names = []
        for piece in _QUOTED.sub('"', inside[keyword.end() if keyword else 0 :]).split(";"):
            whole = piece.strip(" `*").removeprefix("see ").removeprefix("also ")
            parts = [whole] if self.catalogue.listed(whole) else re.split(_BETWEEN_IDS, whole)
            first = parts[0] if self.catalogue.listed(parts[0]) else re.split(_PLACE, parts[0])[0].strip(" `")
            if self._is_cited(first, is_square=is_square, is_marked=is_marked):
                others = [each for each in parts[1:] if self._is_cited(each, is_square=is_square)]
                names += [each.removeprefix("@") for each in (first, *others)]
        return names

    def _is_cited(self, name: str, *, is_square: bool, is_marked: bool = False) -> bool:
        if name.startswith("@"):
            return is_square and (self.catalogue.listed(name[1:]) is not None or (self.has_ids and " " not in name))
        is_id_like = "://" not in name and re.fullmatch(_ID_LIKE, name) is not None
        if self.catalogue.listed(name):
            return is_square or is_marked or is_id_like
        if is_marked and (is_square or self.has_ids):
            return is_id_like or self.catalogue.file_named(name) is not None
        if is_square and self.catalogue.fetchers and re.fullmatch(r"[A-Z]+(?:-[A-Z]+)*-\d[\w.-]*", name):
            return True
        return is_id_like and self.has_ids and (is_square or "." not in name) and _shape(name) in self.shapes

    def _named_in(self, note: str) -> list[str]:
        """The documents that a footnote or an entry of a reference list names."""
        tokens = [note.strip(), *(each.rstrip(".:") for each in re.findall(r"[\w./:-]+", note))]
        return [each for each in tokens if self._is_cited(each, is_square=False)]

    def _sentence(self, start: int) -> Sentence:
        """A citation after the full stop belongs to the sentence before it."""
        outline = self.draft.outline
        index = outline.index_at(start)
        own, before = outline.sentences[index], outline.sentences[max(index - 1, 0)]
        text = self.references.text
        if start - own.start > 200 or re.sub(_BRACKETS, "", text[own.start : start]).strip():
            return own
        rest = re.sub(_BRACKETS, "", text[own.start : own.end][:1000]).lstrip(" \n")
        return before if not rest[:1].islower() and (before.block is own.block or not rest.strip(". ")) else own


def _shape(name: str) -> str:
    """What ids of one series have in common: `POL-2023` and `POL-7` have `pol-`, file names their suffix."""
    if suffix := re.search(r"\.[a-z]{2,4}$", name):
        return suffix[0]
    return re.split(r"(?<=[-_/])|\d", name, maxsplit=1)[0].casefold()


def by_sentence(draft: CheckContext) -> dict[int, list[CitationMarker]]:
    """Citations by the offset of the sentence that they are cited for."""
    grouped: dict[int, list[CitationMarker]] = {}
    for citation in citations_in(draft):
        grouped.setdefault(citation.sentence.start, []).append(citation)
    return grouped


def quotations(draft: CheckContext) -> Iterator[tuple[int, str, list[str]]]:
    """Each quotation that the draft attributes to a document: its offset, its words, and the cited names."""
    cited = by_sentence(draft)
    names = {start: list(dict.fromkeys(each.name for each in group)) for start, group in cited.items()}
    for block in {each[0].sentence.block.start: each[0].sentence.block for each in cited.values()}.values():
        for start, end in _quoted_spans(draft.text, draft.seen, block.start, block.end):
            sentence = draft.outline.sentence_at(end).start
            is_beside = _within(cited.get(sentence, ()), end, end + 4)
            if sentence in names and (is_beside or _word_count(draft.text[start:end]) >= _QUOTATION_WORDS):
                yield start, draft.text[start:end], names[sentence]


def _within(citations: Sequence[CitationMarker], start: int, end: int) -> Sequence[CitationMarker]:
    first = bisect_left(citations, start + 1, key=lambda each: each.end)
    return citations[first : bisect_left(citations, end, first, key=lambda each: each.start)]


def without_markers(citations: Sequence[CitationMarker], quote: str, start: int) -> str:
    """A piece of the draft without its citations, which are no part of what it states."""
    pieces, done = [], 0
    for each in _within(citations, start, start + len(quote)):
        pieces.append(quote[done : max(done, each.start - start)].rstrip(" "))
        done = each.end - start
    return "".join([*pieces, quote[done:]])


def with_markers_blanked(outline: Outline, citations: Sequence[CitationMarker]) -> Outline:
    """For the rules, to which `[source: a.md]` would be a claim of its own and more words about the subject."""
    if not citations:
        return outline
    text = blanked(outline.text, ((each.start, each.end) for each in citations))
    sentences = (replace(each, text=text[each.start : each.end]) for each in outline.sentences)
    return Outline(text, outline.blocks, tuple(sentences))


def as_asked(claim: Claim, citations: Sequence[CitationMarker]) -> Claim:
    """A claim as the Verifier gets it. No source holds its `[2]` or `[POL-7]`, but these say where to look."""
    inside = _within(citations, claim.start, claim.end)
    if not inside or not stems(bare := without_markers(citations, claim.quote, claim.start)):
        return claim
    return claim.but(quote=bare, source=claim.source or ", ".join(each.name for each in inside))


def _quoted_spans(text: str, prose: str, start: int, end: int) -> Iterator[Span]:
    """The words between each pair of marks. `prose` is `text` with its code blanked."""
    # A code span stays a word, or the apostrophe after it would open a quotation.
    piece = "".join(seen if seen == raw else "x" for raw, seen in zip(text[start:end], prose[start:end], strict=True))
    piece = _LINK_TARGET_OR_TAG.sub(lambda markup: " " * len(markup[0]), piece)
    return ((start + match.start() + 1, start + match.end() - 1) for match in _QUOTED.finditer(piece))


def _word_count(words: str) -> int:
    """Chinese and Japanese have no spaces, and about two characters to a word."""
    return sum(any(map(str.isalnum, word)) for word in re.findall(rf"[{CJK}]{{1,2}}|[^\s{CJK}]+", words))


class _NumberedMarker(NamedTuple):
    start: int
    end: int
    labels: list[str]
    """`[1-3]` has 1, 2 and 3."""


def is_in_references(block: Block) -> bool:
    return any(label(title) in _TITLES for title in block.headings)


def _closing_list(draft: CheckContext) -> list[Block]:
    """Under any title, the list that ends a draft holds its references if the text cites the first of them."""
    items = list(takewhile(lambda block: block.kind == "item", reversed(draft.outline.blocks)))[::-1]
    return items if items and re.search(r"(?<![\w\]])\[1[\],-]", draft.seen[: items[0].start]) else []


class References:
    """A draft's own reference list and footnotes, and the numbered markers that point at them."""

    def __init__(self, draft: CheckContext) -> None:
        self.text = draft.text.translate(_ONE_FORM)
        """The draft with one form of each bracket and hyphen. Its offsets are the same."""
        prose = draft.seen.translate(_ONE_FORM)
        listed = [block for block in draft.outline.blocks if is_in_references(block)] or _closing_list(draft)
        lines = [each for each in _ENTRY.finditer(self.text) if prose[each.start("label")] != " "]
        self.entries = dict(self._items(listed)) | {each["label"]: each[3] for each in lines}
        self.within_entries = {at for each in lines for at in range(*each.span())}
        self.link_labels = {each.casefold() for each in _LINK_DEFINITION.findall(self.text)}
        self.in_list = self.within_entries.union(*(range(block.start, block.end) for block in listed))
        self.markers: list[_NumberedMarker] = []
        self._known = {*self.entries, *self.link_labels}
        for match in _MARKER.finditer(prose):
            marker = _NumberedMarker(*match.span(), [match["note"]] if match["note"] else _numbers(match["numbers"]))
            if marker.start in self.in_list or (match["note"] and prose.startswith(":", marker.end)):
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

    def _is_markup(self, marker: _NumberedMarker) -> bool:
        """An image, an escape, or the text of a link."""
        following = re.compile(r"\(|\[([^\[\]]{1,400})\]").match(self.text, marker.end)
        is_link = following and (not following[1] or following[1].casefold() in self.link_labels - set(self.entries))
        return bool(is_link) or self.text.endswith(("![", "\\["), 0, marker.start + 1)

    def unlisted(self, ids: set[str]) -> Iterator[tuple[_NumberedMarker, list[str]]]:
        """The markers with labels that neither an entry nor one of the documents' `ids` has, and those labels."""
        known = self._known | ids
        last = max((int(each) for each in {*self.entries, *ids} if each.isdecimal()), default=0)
        # A regular expression has `[^a-z]` too, so a word counts only among other footnotes.
        footnote = r"\^[1-9]\d*|\^\w+" if any(each[0] == "^" for each in self.entries) else r"\^[1-9]\d*"
        cited = (each for each in self.markers if each.labels[0].isdecimal() and each.labels[0] in known)
        cites_without_space = all(map(self._word_before, cited))
        for marker in self.markers:
            if not (missing := [each for each in marker.labels if each not in known]):
                continue
            if missing[0].isdecimal():
                is_far = len(marker.labels) > 1 and max(map(int, missing)) > last + _MAX_PAST_LAST
                if (self.has_list or "1" in ids) and not is_far and not self._is_code(marker, cites_without_space):
                    yield marker, missing
            elif re.fullmatch(footnote, missing[0]):
                yield marker, missing

    def _word_before(self, marker: _NumberedMarker) -> str:
        """What a marker is joined to, with any brackets between: `a` for the last of `a[0][7]`."""
        before = self.text[max(0, marker.start - 80) : marker.start]
        joined = re.search(r"([\w.]*\w|\(\))(?:\[[^\[\]]*\])*$", before, re.ASCII)
        return joined[1] if joined else ""

    def _is_code(self, marker: _NumberedMarker, cites_without_space: bool) -> bool:
        """An index, a list or a link's label. `days[7].` cites only in a draft whose citations all touch a word."""
        before = self.text[max(0, marker.start - 400) : marker.start]
        if re.search(r"= ?$", before):
            return True
        if (bracket := re.search(r"\[[^\[\]]*\]$", before)) and not _MARKER.fullmatch(bracket[0]):
            return True
        word = self._word_before(marker)
        ends_a_clause = re.compile(r"[.,;:!?]?(?:\[|[ \t]*$)|[.,;:!?]\s", re.MULTILINE).match(self.text, marker.end)
        return bool(word) and not (cites_without_space and ends_a_clause and word.isalpha() and len(word) > 2)


def _numbers(written: str) -> list[str]:
    """Empty if a range runs backwards, as a score may, or if there are more than anyone cites at once."""
    numbers: list[str] = []
    for part in re.split("[,;，、]", written):
        ends = [int(each) for each in re.findall(r"\d+", part)]
        if not 0 <= ends[-1] - ends[0] < _MAX_CITED_AT_ONCE - len(numbers):
            return []
        numbers += map(str, range(ends[0], ends[-1] + 1))
    return numbers
