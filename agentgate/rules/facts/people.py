"""Finds people's names. A name is told by its setting, never by its look alone."""

import re
from collections.abc import Iterator

from agentgate.rules.facts.reading import cues, word_set
from agentgate.text.words import CJK, FILLER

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
_ROLES = r"""contacts?, owners?, authors?, maintainers?, reviewers?, approvers?, leads?, managers?, director, officer
    chair, sponsor, coordinator, investigator, on-call, dri, cc, attn, ceo, cto
    ansprechpartner(?:in)?, kontakt, contacto"""
_INTRODUCES = re.compile(
    cues(
        _ROLES
        + r"""
        ask, e-?mail, ping, reach out to, (?:talk|speak|write|escalate|reports?|assigned|questions) (?:to|with)
        thanks to
        (?:maintained|written|approved|led|owned|reviewed|signed|prepared|headed|chaired|authored|founded) by""",
        "联系 联系人 负责人",
    )
    + r"(?: is| are)?[\s:：,*_]{0,6}$"
)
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
