"""Finds a draft's citations. A bracket counts as one only where the run's sources give reason to read it so."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from agentgate.checks.quoting import QUOTED, quoted_spans, word_count
from agentgate.checks.references import references_in
from agentgate.checks.subject import Subject
from agentgate.core.records import Claim
from agentgate.sources.catalogue import Catalogue
from agentgate.text.outline import Outline, Sentence
from agentgate.text.spans import with_edits
from agentgate.text.words import stems

_BRACKETS = r"""(?x) \[(?P<square>[^\[\]\n]{1,400})\] (?: \(<?(?P<target>[^()\s<>]{1,300})>?\) | (?P<defines>:[ \t]) )?
    | \((?P<round>[^()\[\]\n\d.:]{0,200}+[\d.:][^()\[\]\n]{0,200}+)\)"""
_KEYWORD = r"(?i:sources?|cite|citation|ref|doc|document)\s?:\s?"
_PLACE = r"""(?i),\s|:\s?["“]|:\d|\#|\s(?:§|sec(?:tion)?\b|pp?\.|page|para|clause|art(?:icle)?\b)"""
_ID_LIKE = r"[A-Za-z][\w./:-]*\d[\w.-]*|[\w./-]+\.[a-z]{2,4}"
_QUOTATION_WORDS = 4  # fewer, away from the citation, are more likely a term in quotation marks


@dataclass(frozen=True, slots=True)
class CitationMarker:
    name: str
    """The id or path, as the draft has it."""
    start: int
    end: int
    sentence: Sentence
    """What it is cited for."""


def citations_in(draft: Subject) -> list[CitationMarker]:
    shared = draft._setting.shared
    if CitationMarker not in shared:
        catalogue = draft._setting.library.derived(Catalogue)
        shared[CitationMarker] = (
            _CitationParser(draft, catalogue).read() if draft._setting.library.has_file_sources else []
        )
    found: list[CitationMarker] = shared[CitationMarker]
    return found


class _CitationParser:
    def __init__(self, draft: Subject, catalogue: Catalogue) -> None:
        self.draft = draft
        self.catalogue = catalogue
        self.has_ids = bool(catalogue.ids or catalogue.fetchers)
        self.references = references_in(draft)
        self.shapes = {_shape(name) for name in (*catalogue.ids, *catalogue.documents)}

    def read(self) -> list[CitationMarker]:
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
            if names and self.draft.prose[start] != " " and text[start - 1 : start] not in ("!", "\\"):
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
        for piece in QUOTED.sub('"', inside[keyword.end() if keyword else 0 :]).split(";"):
            whole = piece.strip(" `*").removeprefix("see ")
            first = whole if self.catalogue.listed(whole) else re.split(_PLACE, whole)[0].strip(" `")
            if self._is_cited(first, is_square=is_square, is_marked=is_marked):
                others = [each for each in whole.split(", ")[1:] if self._is_cited(each, is_square=is_square)]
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
        outline = self.draft._outline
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


def by_sentence(draft: Subject) -> dict[int, list[CitationMarker]]:
    """Citations by the offset of the sentence that they are cited for."""
    grouped: dict[int, list[CitationMarker]] = {}
    for citation in citations_in(draft):
        grouped.setdefault(citation.sentence.start, []).append(citation)
    return grouped


def quotations(draft: Subject) -> Iterator[tuple[int, str, list[str]]]:
    """Each quotation that the draft puts down to a document: its offset, its words, and the cited names."""
    cited = by_sentence(draft)
    names = {start: list(dict.fromkeys(each.name for each in group)) for start, group in cited.items()}
    for block in {each[0].sentence.block.start: each[0].sentence.block for each in cited.values()}.values():
        for start, end in quoted_spans(draft.text, draft.prose, block.start, block.end):
            sentence = draft._outline.sentence_at(end).start
            is_beside = _within(cited.get(sentence, ()), end, end + 4)
            if sentence in names and (is_beside or word_count(draft.text[start:end]) >= _QUOTATION_WORDS):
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
    text = with_edits(outline.text, [(each.start, each.end, " " * (each.end - each.start)) for each in citations])
    sentences = (replace(each, text=text[each.start : each.end]) for each in outline.sentences)
    return Outline(text, outline.blocks, tuple(sentences))


def as_asked(claim: Claim, citations: Sequence[CitationMarker]) -> Claim:
    """A claim as the Verifier gets it. No source holds its `[2]` or `[POL-7]`, but these say where to look."""
    inside = _within(citations, claim.start, claim.end)
    if not inside or not stems(bare := without_markers(citations, claim.quote, claim.start)):
        return claim
    return claim.but(quote=bare, source=claim.source or ", ".join(each.name for each in inside))
