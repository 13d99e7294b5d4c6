"""R3: addresses and names hold only where a source, or the cited page, has them word for word."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from agentgate.core.records import Evidence
from agentgate.rules.facts.links import Pages, cited_pages, is_reserved, with_pages
from agentgate.rules.facts.people import NAME, people
from agentgate.rules.facts.reading import current_paths, is_held_to_exist, only, typos_between, word_set
from agentgate.rules.rule import Case, Ruling
from agentgate.sources.library import Library
from agentgate.sources.web import Page
from agentgate.text.normalise import plain
from agentgate.text.words import occurrences, one_line, whole_occurrences

_DOMAIN = re.compile(r"@((?:[A-Za-z0-9][A-Za-z0-9-]{0,62}+\.){1,8}[A-Za-z]{2,24})(?![A-Za-z0-9_-]|\.[A-Za-z0-9]|:\S)")
_MAILBOX = re.compile(r"[A-Za-z0-9À-ž](?:[A-Za-z0-9À-ž._%+-]|(?<=[a-zA-Z])'(?=[a-zA-Z])){0,63}$")
_FILE_TYPES = word_set("png jpg jpeg svg gif webp js ts css json service")
_STOCK_MAILBOXES = word_set("user username you your me name email someone somebody foo bar test git root example")
_MOST_HITS = 200
_CONTEXT_CHARS = 200

_NEXT_STEP = "Confirm it with the person or their organisation, and add that page or document as a source."


@dataclass(frozen=True, slots=True)
class _Text:
    text: str
    origin: str
    accessed: str | None = None

    def around(self, offset: int) -> str:
        """The line that holds `offset`."""
        before, after = self.text[max(0, offset - _CONTEXT_CHARS) : offset], self.text[offset : offset + _CONTEXT_CHARS]
        return before.rpartition("\n")[2] + after.partition("\n")[0]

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
        if sentence.block.kind == "code" or (mailbox in _STOCK_MAILBOXES and (is_sample or mailbox == "git")):
            continue
        cited = [_Text(page.text, page.url, page.accessed) for page in cited_pages(case, pages, sentence)]
        known = [*_addresses_in(cited), *case.library.derived(_known_addresses)]
        ruling = partial(Ruling, start=start, end=end, category="R3")
        if same := [hit for hit in known if hit.value.lower() == address]:
            yield ruling(verdict="PASS", reason="stated_in_source", evidence=_evidence(same)[:1])
        elif (meant := _slips(address, known)) and is_held_to_exist(case.outline, start):
            why = f"No source has this address. {_evidence(meant)[0].locator} has {meant[0].value}."
            actual = only(hit.value for hit in meant)
            yield ruling(verdict="FAIL", reason="other_address", evidence=_evidence(meant), actual=actual, why=why)
        elif not is_sample or any(hit.value.lower().endswith(f"@{domain}") for hit in known):
            yield _unconfirmed(start, end, "No source has this address.")


def _slips(address: str, known: Sequence[_Hit]) -> list[_Hit]:
    """The addresses that are one letter away, or the same but for their separators or their top-level domain."""
    mine = re.sub(r"[._-]", "", address.rpartition(".")[0])
    return [
        hit
        for hit in known
        if typos_between(mine, re.sub(r"[._-]", "", hit.value.lower().rpartition(".")[0])) <= (mine.index("@") > 4)
    ]


@with_pages
def names(case: Case, pages: Pages) -> Iterator[Ruling]:
    for name, start, end in people(case.text):
        sentence = case.outline.sentence_at(start)
        if sentence.block.kind in ("code", "heading", "header_row") or end > sentence.end:
            continue
        ruling, name = partial(Ruling, start=start, end=end, category="R3"), plain(name)
        near = list(islice(_sharing_a_word(name, _texts(case, cited_pages(case, pages, sentence))), _MOST_HITS))
        if same := [hit for hit in near if hit.value == name]:
            yield ruling(verdict="PASS", reason="stated_in_source", evidence=_evidence(same))
        elif meant := [hit for hit in near if typos_between(name, hit.value) == 1]:
            why = f"No source has this name. {_evidence(meant)[0].locator} has {meant[0].value}."
            actual = only(hit.value for hit in meant)
            yield ruling(verdict="FAIL", reason="name_misspelt", evidence=_evidence(meant), actual=actual, why=why)
        else:
            yield _unconfirmed(start, end, "No source has this name.")


def _sharing_a_word(name: str, texts: Sequence[_Text]) -> Iterator[_Hit]:
    """The name itself, and the other names that have its first or its last word."""
    words = name.split()
    for each in texts:
        for at in (at for word in (words[-1], words[0]) for at in islice(occurrences(each.text, word), _MOST_HITS)):
            around = one_line(plain(each.text[max(0, at - 60) : at + 80]))
            others = [found["name"] for found in NAME.finditer(around)]
            yield from (
                _Hit(one, each, at)
                for one in ([name] if any(True for _ in whole_occurrences(around, name)) else others)
            )
