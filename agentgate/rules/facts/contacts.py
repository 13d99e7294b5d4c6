"""R3: addresses, names and affiliations hold only where a source, or the cited page, has them word for word."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from agentgate.core.outline import Sentence
from agentgate.core.records import Evidence
from agentgate.rules.facts.links import Pages, cited_pages, is_reserved, with_pages
from agentgate.rules.facts.people import ROLE, Person, affiliation, may_be_the_same, people
from agentgate.rules.facts.reading import cell_at, current_paths, is_held_to_exist, only, typos_between, word_set
from agentgate.rules.rule import Case, Ruling
from agentgate.sources.library import Library
from agentgate.sources.pages import Page
from agentgate.text.words import occurrences, one_line, stems, whole_occurrences

_DOMAIN = re.compile(r"@((?:[A-Za-z0-9][A-Za-z0-9-]{0,62}+\.){1,8}[A-Za-z]{2,24})(?![A-Za-z0-9_-]|\.[A-Za-z0-9]|:\S)")
_MAILBOX = re.compile(r"[A-Za-z0-9À-ž](?:[A-Za-z0-9À-ž._%+-]|(?<=[a-zA-Z])'(?=[a-zA-Z])){0,63}$")
_FILE_TYPES = word_set("png jpg jpeg svg gif webp js ts css json service")
_STOCK_MAILBOXES = word_set("user username you your me name email someone somebody foo bar test git root example")
_SHARED_DOMAINS = word_set("gmail outlook hotmail yahoo icloud proton protonmail qq 163 gmx users")
_WAYS_TO_WRITE = stems("email mail mailto contact write send reach address please questions team can should")
_MOST_HITS = 200
_CONTEXT_CHARS = 200

_NEXT_STEP = "Confirm it with the person or their organisation, and add that page or document as a source."


@dataclass(frozen=True, slots=True)
class _Text:
    text: str
    origin: str
    accessed: str | None = None

    def around(self, offset: int, border: str = "\n") -> str:
        """The line, or with two line breaks as the border the paragraph, that holds `offset`."""
        before, after = self.text[max(0, offset - _CONTEXT_CHARS) : offset], self.text[offset : offset + _CONTEXT_CHARS]
        return before.replace("\r", "").rpartition(border)[2] + after.replace("\r", "").partition(border)[0]

    def evidence(self, offset: int) -> Evidence:
        line = self.text.count("\n", 0, offset) + 1
        locator = self.origin if self.accessed else f"{self.origin}:{line}"
        return Evidence(locator=locator, quote=self.around(offset).strip(), accessed=self.accessed)


@dataclass(frozen=True, slots=True)
class _Hit:
    value: str
    source: _Text
    offset: int


def _files(library: Library) -> list[_Text]:
    return [_Text(text, path) for path, text in library.texts(library.derived(current_paths))]


def _texts(case: Case, cited: Sequence[Page]) -> list[_Text]:
    return [*(_Text(page.text, page.url, page.accessed) for page in cited), *case.library.derived(_files)]


def _evidence(hits: Sequence[_Hit]) -> tuple[Evidence, ...]:
    first_of_each = {hit.value: hit for hit in reversed(hits)}
    return tuple(hit.source.evidence(hit.offset) for hit in list(reversed(first_of_each.values()))[:3])


def _unconfirmed(start: int, end: int, why: str) -> Ruling:
    return Ruling(
        start=start,
        end=end,
        verdict="OPEN",
        category="R3",
        reason="contact_not_stated",
        tried="Searched the sources, and any cited page that was read, for these exact words.",
        why=why,
        next_step=_NEXT_STEP,
    )


def _addresses(text: str) -> Iterator[tuple[int, int]]:
    for domain in _DOMAIN.finditer(text):
        mailbox = _MAILBOX.search(text, max(0, domain.start() - 64), domain.start())
        if mailbox and domain[1].rpartition(".")[2].lower() not in _FILE_TYPES:
            lead = text[max(0, mailbox.start() - 40) : mailbox.start()]
            if not re.search(r"://\S*$|\b(?:ssh|scp|sftp) $", lead):  # a login, not a mailbox
                yield mailbox.start(), domain.end()


def _addresses_in(texts: Sequence[_Text]) -> list[_Hit]:
    return [_Hit(each.text[start:end], each, start) for each in texts for start, end in _addresses(each.text)]


def _known_addresses(library: Library) -> list[_Hit]:
    return _addresses_in(library.derived(_files))


@with_pages
def addresses(case: Case, pages: Pages) -> Iterator[Ruling]:
    for start, end in _addresses(case.text):
        address, sentence = case.text[start:end].lower(), case.outline.sentence_at(start)
        mailbox, _, domain = address.partition("@")
        is_sample = is_reserved(domain)
        if (is_sample and sentence.block.kind == "code") or (
            mailbox in _STOCK_MAILBOXES and (is_sample or mailbox == "git")
        ):
            continue
        cited = [_Text(page.text, page.url, page.accessed) for page in cited_pages(case, pages, sentence)]
        known = [*_addresses_in(cited), *case.library.derived(_known_addresses)]
        ruling = partial(Ruling, start=start, end=end, category="R3")
        if same := [hit for hit in known if hit.value.lower() == address]:
            yield ruling(verdict="PASS", reason="stated_in_source", evidence=_evidence(same)[:1])
        elif (
            (meant := _likely_meant(address, sentence, known))
            and is_held_to_exist(case.outline, start)
            and not case.library.gaps
        ):
            why = f"No source has this address. {_evidence(meant)[0].locator} has {meant[0].value}."
            actual = only(hit.value for hit in meant)
            yield ruling(verdict="FAIL", reason="other_address", evidence=_evidence(meant), actual=actual, why=why)
        elif not is_sample or any(hit.value.lower().endswith(f"@{domain}") for hit in known):
            yield _unconfirmed(start, end, "No source has this address.")


def _likely_meant(address: str, sentence: Sentence, known: Sequence[_Hit]) -> list[_Hit]:
    """Addresses that this one is a slip for or, failing that, those that its domain lists for the same purpose."""
    mailbox, _, domain = address.partition("@")
    bare, site = re.sub(r"[._-]", "", mailbox), domain.split(".")[-2]
    slips, same_purpose = [], []
    subject = stems(sentence.text) - stems(domain) - _WAYS_TO_WRITE
    for hit in known:
        their_mailbox, _, their_domain = hit.value.lower().partition("@")
        if their_domain != domain:
            if their_mailbox == mailbox and (
                their_domain.split(".")[-2] == site or typos_between(domain, their_domain) == 1
            ):
                slips.append(hit)
        elif typos_between(bare, re.sub(r"[._-]", "", their_mailbox)) <= (len(bare) > 4):
            slips.append(hit)
        elif site not in _SHARED_DOMAINS and _is_for(subject, sentence, hit):
            same_purpose.append(hit)
    return slips or same_purpose


def _is_for(subject: set[str], sentence: Sentence, hit: _Hit) -> bool:
    line = hit.source.around(hit.offset)
    if named := [person.name for person in people(sentence.text) if person.is_certain]:
        return len(named) == 1 and named[0] in line
    return len(subject & stems(line)) >= max(1, min(2, len(subject) / 3))


@with_pages
def names(case: Case, pages: Pages) -> Iterator[Ruling]:
    for person in people(case.text):
        sentence = case.outline.sentence_at(person.start)
        if sentence.block.kind in ("code", "heading", "header_row") or person.end > sentence.end:
            continue
        in_role_column = sentence.block.kind == "row" and ROLE.search(cell_at(sentence, person.start)[2].lower())
        if person.is_certain or in_role_column:
            yield from _judge_person(case, person, _texts(case, cited_pages(case, pages, sentence)))
        elif (cited := cited_pages(case, pages, sentence)) or (
            case.library.has_file_sources and _is_affiliated(case, person)
        ):
            texts = _texts(case, cited)
            if any(_is_a_person_there(hit) for hit in _mentions(person.name, texts)):
                yield from _judge_person(case, person, texts)


def _is_affiliated(case: Case, person: Person) -> bool:
    return affiliation(case.text, person.end) is not None


def _is_a_person_there(hit: _Hit) -> bool:
    line = hit.source.around(hit.offset)
    return any(each.name == hit.value and (each.is_certain or affiliation(line, each.end)) for each in people(line))


def _mentions(name: str, texts: Sequence[_Text]) -> list[_Hit]:
    forms = dict.fromkeys(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))
    return [hit for form in forms for hit in _mentions_as(form, texts)]


def _mentions_as(name: str, texts: Sequence[_Text]) -> list[_Hit]:
    first, *rest = name.split()
    whole = re.compile(r"\s+".join(map(re.escape, [first, *rest])) + r"(?![A-Za-zÀ-ž\u0300-\u036f]|-\w)")
    hits = (
        _Hit(name, each, at)
        for each in texts
        for at in (whole_occurrences if rest else occurrences)(each.text, first)
        if whole.match(each.text, at)
    )
    return list(islice(hits, _MOST_HITS))


def _judge_person(case: Case, person: Person, texts: Sequence[_Text]) -> Iterator[Ruling]:
    ruling = partial(Ruling, start=person.start, end=person.end, category="R3")
    mentions = _mentions(person.name, texts)
    if mentions:
        yield ruling(verdict="PASS", reason="stated_in_source", evidence=_evidence(mentions))
    elif (meant := _near_names(person.name, texts)) and not case.library.gaps:
        why = f"No source has this name. {_evidence(meant)[0].locator} has {meant[0].value}."
        actual = only(hit.value for hit in meant)
        yield ruling(verdict="FAIL", reason="name_misspelt", evidence=_evidence(meant), actual=actual, why=why)
    else:
        yield _unconfirmed(person.start, person.end, "No source has this name.")
    if span := affiliation(case.text, person.end):
        yield _judge_affiliation(case, person, span, mentions)


def _near_names(name: str, texts: Sequence[_Text]) -> list[_Hit]:
    """People whose first or last name is the same, and whose whole name is one slip away."""
    parts = name.split()
    return [
        _Hit(other.name, each, at)
        for part in ((parts[0], parts[-1]) if len(parts) > 1 else ())
        for each in texts
        for at in islice(whole_occurrences(each.text, part), _MOST_HITS)
        for other in people(each.around(at))
        if typos_between(name, other.name) == 1
    ]


def _judge_affiliation(case: Case, person: Person, span: tuple[int, int], mentions: Sequence[_Hit]) -> Ruling:
    ruling = partial(Ruling, start=span[0], end=span[1], category="R3")
    claimed = one_line(case.text[span[0] : span[1]])
    stated = []
    for hit in mentions:
        text = one_line(hit.source.text[hit.offset : hit.offset + _CONTEXT_CHARS])
        if theirs := affiliation(text, len(hit.value)):
            stated.append(_Hit(text[theirs[0] : theirs[1]], hit.source, hit.offset))
            is_theirs = stated[-1].value == claimed
        else:  # a table row or a byline, with no one else in it
            line = hit.source.around(hit.offset)
            others = [each for each in people(line) if each.is_certain and each.name != hit.value]
            is_theirs = not others and any(True for _ in whole_occurrences(line, claimed))
        if is_theirs:
            return ruling(verdict="PASS", reason="stated_in_source", evidence=_evidence([hit]))
    if stated and not any(may_be_the_same(claimed, hit.value) or _also_names(hit, claimed) for hit in stated):
        why = f"{_evidence(stated)[0].locator} places {person.name} at {stated[0].value}."
        actual = only(hit.value for hit in stated)
        return ruling(verdict="FAIL", reason="other_affiliation", evidence=_evidence(stated), actual=actual, why=why)
    return _unconfirmed(*span, f"No source gives this affiliation for {person.name}.")


def _also_names(hit: _Hit, organisation: str) -> bool:
    """Whether the person's own entry has that organisation too, as it would for a second post."""
    entry = hit.source.text[hit.offset : hit.offset + _CONTEXT_CHARS]
    following = [
        each.start for each in people(entry) if each.start and (each.is_certain or affiliation(entry, each.end))
    ]
    return organisation in one_line(entry[: following[0]] if following else entry)
