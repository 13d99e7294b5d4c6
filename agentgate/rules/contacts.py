"""R3: addresses and names hold only where a source, or the cited page, has them word for word."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from typing import Any

from rapidfuzz.distance import OSA

from agentgate.codeindex import line_at
from agentgate.codeindex.languages import current_paths
from agentgate.core.records import Evidence
from agentgate.rules.links import cited_pages, is_reserved
from agentgate.rules.rule import Case, Ruling
from agentgate.rules.similarity import only
from agentgate.rules.wording import cues, is_held_to_exist, word_set
from agentgate.sources.library import Library
from agentgate.text.normalise import plain
from agentgate.text.outline import Sentence
from agentgate.text.words import CJK, FILLER, has_token, occurrences, one_line

_DOMAIN = re.compile(r"@((?:[A-Za-z0-9][A-Za-z0-9-]{0,62}+\.){1,8}[A-Za-z]{2,24})(?![A-Za-z0-9_-]|\.[A-Za-z0-9]|:\S)")
_MAILBOX = re.compile(r"[A-Za-z0-9À-ž](?:[A-Za-z0-9À-ž._%+-]|(?<=[a-zA-Z])'(?=[a-zA-Z])){0,63}$")
_FILE_TYPES = word_set("png jpg jpeg svg gif webp js ts css json service")
_STOCK_MAILBOXES = word_set("user username you your me name email someone somebody foo bar test git root example")
_MOST_HITS = 200
_CONTEXT_CHARS = 200
_UNCONFIRMED: dict[str, Any] = {
    "reason": "contact_not_stated",
    "tried": "Searched the sources, and any cited page that was read, for these exact words.",
    "next_step": "Confirm it with the person or their organisation, and add that page or document as a source.",
}
_UPPER = "A-ZÀ-ÖØ-ÞĀ-ŽА-Я"
_LOWER = rf"(?:[^\W\dA-Z_{CJK}]|[\u0300-\u036f])"  # macOS saves an accent as a character of its own
_WORD = rf"[{_UPPER}](?:['’][A-Z])?{_LOWER}{{1,30}}+(?:-[^\W\d_]{{2,30}}|(?<=Mc|ac)[A-Z][a-z]{{2,30}})?"
_GAP = r"(?:[ \u00a0]|[ ]?\r?\n[ ]{0,6})"
_TITLE = r"(?:Dr|Prof|Professor|Mr|Mrs|Ms|Mx)\.?"
NAME = re.compile(
    rf"(?<![^\W{CJK}])(?:{_TITLE}{_GAP}){{0,3}}+"
    rf"(?P<name>{_WORD}(?:{_GAP}(?:[A-Z]\.{_GAP}|(?:van|von|der|den|de|da|del|la|bin|al){_GAP}){{0,2}}{_WORD}){{1,3}})"
    rf"(?![^\W{CJK}])"
)
_CHINESE_NAME = re.compile(
    rf"(?:联系人|负责人|作者|审批人|担当者)[*]{{0,2}}(?:[:：]\s?|[是为])([{CJK}]{{2,4}})(?![{CJK}])"
)
_ROLE = cues(
    r"""contacts?, owners?, authors?, maintainers?, reviewers?, approvers?, leads?, managers?, director, officer
    chair, sponsor, coordinator, investigator, on-call, dri, cc, attn, ceo, cto, ansprechpartner(?:in)?, kontakt
    contacto, ask, e-?mail, ping, reach out to, (?:talk|speak|write|escalate|reports?|assigned|questions) (?:to|with)
    thanks to, (?:maintained|written|approved|led|owned|reviewed|signed|prepared|headed|chaired|authored|founded) by""",
    "联系 联系人 负责人",
)
_INTRODUCES = re.compile(rf"{_ROLE.pattern}(?: is| are)?[\s:：,*_]{{0,6}}$")
_ACTS = re.compile(
    r"[*_]{0,2}(?:[ ,(<\[—–-]{1,4}[\w.+-]{1,64}@"
    r"| (?:said|says|wrote|leads|heads|chairs|works (?:at|for)|is (?:our|the|an?) "
    r"(?:\w+ ){0,3}(?:lead|manager|director|officer|professor|researcher|engineer|contact|maintainer|owner))\b)"
)
_OPENERS = FILLER | word_set("contact ask email ping call see dear hi hello thanks cc please per if both owner author")
_NOT_PEOPLE = word_set(
    """university institute lab labs inc ltd llc gmbh foundation group systems team support service services security
    engineering operations sales billing legal finance platform customer desk office department board committee server
    client cloud web data product project manager admin actions resources care help us guide policy notes api release"""
)


@dataclass(frozen=True, slots=True)
class _Text:
    text: str
    origin: str
    accessed: str | None = None


@dataclass(frozen=True, slots=True)
class _Hit:
    value: str
    source: _Text
    offset: int

    def evidence(self) -> Evidence:
        text, at, accessed = self.source.text, self.offset, self.source.accessed
        before, after = text[max(0, at - _CONTEXT_CHARS) : at], text[at : at + _CONTEXT_CHARS]
        quote = before.rpartition("\n")[2] + after.partition("\n")[0]
        locator = self.source.origin if accessed else f"{self.source.origin}:{line_at(text, at)}"
        return Evidence(locator=locator, quote=quote.strip(), accessed=accessed)


def _files(library: Library) -> list[_Text]:
    return [_Text(text, path) for path, text in library.texts(library.derived(current_paths))]


def _cited(case: Case, sentence: Sentence) -> list[_Text]:
    return [_Text(page.text, page.url, page.accessed) for page in cited_pages(case, sentence)]


def _evidence(hits: Sequence[_Hit]) -> tuple[Evidence, ...]:
    first_of_each = {hit.value: hit for hit in reversed(hits)}
    return tuple(hit.evidence() for hit in list(reversed(first_of_each.values()))[:3])


def _addresses(text: str) -> Iterator[tuple[int, int]]:
    for domain in _DOMAIN.finditer(text):
        mailbox = _MAILBOX.search(text, max(0, domain.start() - 64), domain.start())
        if mailbox and domain[1].rpartition(".")[2].lower() not in _FILE_TYPES:
            lead = text[max(0, mailbox.start() - 40) : mailbox.start()]
            if not re.search(r"://\S*$|\b(?:ssh|scp|sftp) $", lead):  # a login, not a mailbox
                yield mailbox.start(), domain.end()


def _addresses_in(texts: Sequence[_Text]) -> list[_Hit]:
    return [_Hit(each.text[start:end], each, start) for each in texts for start, end in _addresses(each.text)]


def addresses(case: Case) -> Iterator[Ruling]:
    in_files = cache(lambda: _addresses_in(case.library.derived(_files)))
    for start, end in _addresses(case.text):
        address, sentence = case.text[start:end].lower(), case.outline.sentence_at(start)
        mailbox, _, domain = address.partition("@")
        is_sample = is_reserved(domain)
        if sentence.block.kind == "code" or (mailbox in _STOCK_MAILBOXES and (is_sample or mailbox == "git")):
            continue
        known = [*_addresses_in(_cited(case, sentence)), *in_files()]
        ruling = partial(Ruling, start=start, end=end, category="R3")
        if same := [hit for hit in known if hit.value.lower() == address]:
            yield ruling(verdict="PASS", reason="stated_in_source", evidence=_evidence(same)[:1])
        elif (meant := _near_misses(address, known)) and is_held_to_exist(case.outline, start):
            why = f"No source has this address. {_evidence(meant)[0].locator} has {meant[0].value}."
            actual = only(hit.value for hit in meant)
            yield ruling(verdict="FAIL", reason="other_address", evidence=_evidence(meant), actual=actual, why=why)
        elif not is_sample or any(hit.value.lower().endswith(f"@{domain}") for hit in known):
            yield ruling(verdict="OPEN", why="No source has this address.", **_UNCONFIRMED)


def _near_misses(address: str, known: Sequence[_Hit]) -> list[_Hit]:
    """The addresses that are one letter away, or the same but for their separators or their top-level domain."""
    mine = _letters(address)
    return [hit for hit in known if OSA.distance(mine, _letters(hit.value)) <= (mine.index("@") > 4)]


def _letters(address: str) -> str:
    return re.sub(r"[._-]", "", address.lower().rpartition(".")[0])


def person_names(case: Case) -> Iterator[Ruling]:
    for name, start, end in people(case.text):
        sentence = case.outline.sentence_at(start)
        if sentence.block.kind in ("code", "heading", "header_row") or end > sentence.end:
            continue
        ruling, name = partial(Ruling, start=start, end=end, category="R3"), plain(name)
        texts = [*_cited(case, sentence), *case.library.derived(_files)]
        near = list(islice(_sharing_a_word(name, texts), _MOST_HITS))
        if same := [hit for hit in near if hit.value == name]:
            yield ruling(verdict="PASS", reason="stated_in_source", evidence=_evidence(same))
        elif meant := [hit for hit in near if OSA.distance(name, hit.value) == 1]:
            why = f"No source has this name. {_evidence(meant)[0].locator} has {meant[0].value}."
            actual = only(hit.value for hit in meant)
            yield ruling(verdict="FAIL", reason="name_misspelt", evidence=_evidence(meant), actual=actual, why=why)
        else:
            yield ruling(verdict="OPEN", why="No source has this name.", **_UNCONFIRMED)


def _sharing_a_word(name: str, texts: Sequence[_Text]) -> Iterator[_Hit]:
    """The name itself, and the other names that have its first or its last word."""
    words = name.split()
    for each in texts:
        for at in (at for word in (words[-1], words[0]) for at in islice(occurrences(each.text, word), _MOST_HITS)):
            around = one_line(plain(each.text[max(0, at - 60) : at + 80]))
            is_same = has_token(around, name)
            for one in [name] if is_same else [found["name"] for found in NAME.finditer(around)]:
                yield _Hit(one, each, at)


def people(text: str) -> Iterator[tuple[str, int, int]]:
    """Each name, with its span. "Release Train" looks like one too, so a title, a role or a verb must show it."""
    for match in NAME.finditer(text):
        (start, end), parts = match.span("name"), match["name"].split()
        if parts[0].lower() in _OPENERS:  # capitalised only because it opens the sentence
            start, parts = text.index(parts[1], start + len(parts[0])), parts[1:]
        is_titled = match.start() < match.start("name")
        is_shown = is_titled or _ACTS.match(text, end) or _INTRODUCES.search(text[max(0, start - 24) : start].lower())
        if is_shown and len(parts) > 1 and _NOT_PEOPLE.isdisjoint(map(str.lower, parts)):
            yield " ".join(parts), start, end
    yield from ((match[1], *match.span(1)) for match in (() if text.isascii() else _CHINESE_NAME.finditer(text)))
