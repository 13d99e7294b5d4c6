"""Finds people's names, and the affiliations given for them. A name is told by its setting, never by its look alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from agentgate.rules.facts.reading import cues, word_set
from agentgate.text.words import CJK, FILLER, one_line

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
ROLE = re.compile(cues(_ROLES + ", person, who", "联系人 负责人"))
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
_INSTITUTIONS = word_set(
    """university institute college school laboratory laboratories lab labs inc ltd llc gmbh corp corporation company
    foundation hospital centre center agency ministry bank group systems technologies universität université"""
)
_NOT_PEOPLE = _INSTITUTIONS | word_set(
    """team support service services security engineering operations sales billing legal finance platform customer
    desk office department board committee server client cloud web data product project manager admin actions
    resources relations success care help us guide policy notes api release reliability infrastructure compliance"""
)
_CAPITALISED = rf"[{_UPPER}][\w&'’-]{{0,30}}+"
_ORGANISATION = rf"{_CAPITALISED}(?:{_GAP}(?:(?:of|for|de|&){_GAP}(?:the{_GAP})?)?{_CAPITALISED}){{0,6}}"
_AFFILIATION = re.compile(
    r"[*_]{0,2}(?: ?[(<][\w.+-]{1,64}@[\w.-]{1,200}[)>])?"
    rf"(?:(?:,? (?:[\w-]{{1,20}} ){{0,6}}?at|,? of|,? from){_GAP}|(?P<apposed>, | \())(?:the{_GAP})?"
    rf"(?P<organisation>{_ORGANISATION})"
)
_TIMES = word_set(
    "monday tuesday wednesday thursday friday january february march april may june july august september october "
    "november december"
)


@dataclass(frozen=True, slots=True)
class Person:
    name: str
    start: int
    end: int
    is_certain: bool
    """Whether the setting shows that this is a person. "Release Train" looks like a name too."""


def people(text: str) -> Iterator[Person]:
    for match in NAME.finditer(text):
        start, end = match.span("name")
        parts = match["name"].split()
        if parts[0].lower() in _OPENERS:  # capitalised only because it opens the sentence
            start, parts = text.index(parts[1], start + len(parts[0])), parts[1:]
        if len(parts) < 2 or not _NOT_PEOPLE.isdisjoint(map(str.lower, parts)):
            continue
        is_certain = bool(
            match.start() < match.start("name")
            or _ACTS.match(text, end)
            or _INTRODUCES.search(text[max(0, start - 24) : start].lower())
            or ((given := affiliation(text, end)) and _is_an_institution(text[given[0] : given[1]]))
        )
        yield Person(" ".join(parts), start, end, is_certain)
    if not text.isascii():
        yield from (Person(match[1], *match.span(1), True) for match in _CHINESE_NAME.finditer(text))


def affiliation(text: str, name_end: int) -> tuple[int, int] | None:
    """The span of the organisation in "NAME of X", "NAME, a fellow at X" or "NAME (X University)"."""
    match = _AFFILIATION.match(text, name_end)
    if not match or match["organisation"].lower() in _TIMES or re.search(r"\d", match["organisation"]):
        return None
    return match.span("organisation") if not match["apposed"] or _is_an_institution(match["organisation"]) else None


def _is_an_institution(organisation: str) -> bool:
    return not _INSTITUTIONS.isdisjoint(one_line(organisation).lower().split())


def may_be_the_same(one: str, other: str) -> bool:
    """Whether one name of an organisation could be short for the other, as its initials or by a shared word."""
    mine, theirs = (set(re.findall(r"\w+", each.lower())) - FILLER - _INSTITUTIONS for each in (one, other))
    return bool(mine & theirs) or any(each.split()[0].isupper() for each in (one, other))
