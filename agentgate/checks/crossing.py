"""Layer 3: the parts of a draft agree with each other."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Unpack

from agentgate.checks.contract import CROSS_VALIDATION, BuiltIn, Check, Options, made, texts
from agentgate.checks.subject import Subject
from agentgate.core.records import Problem
from agentgate.text.dates import dates
from agentgate.text.quantities import Quantity, quantities
from agentgate.text.words import one_line, stems

Members = Callable[[Subject], Iterable[str]]

_REACH = 60
_NOT_A_VALUE = r"\[[^\[\]\n]{1,80}\]|\b[A-Za-z]+-\d+|(?<![$€£\d.,])\b(?:19|20)\d\d\b(?![.,]\d| ?%)"
_LEADING_ID = r"[*_\[(]*([A-Z]{1,6}[- ]?\d+(?:\.\d+)*|(?:Objective|Goal|Requirement|Risk) \d+(?:\.\d+)*)\b"
_SHARE_OF_WORDS = 2 / 3


def consistent(names: str | Iterable[str], **options: Unpack[Options]) -> Check:
    """Wherever the draft names one of these quantities beside a number, the number is the same, by value and unit."""
    wanted = texts(names, "the quantities' names")

    def run(draft: Subject) -> Iterator[Problem]:
        for name in wanted:
            stated = list(_stated(draft, name))
            for at, written, value in stated[1:]:
                if not value.agrees_with(stated[0][2]):
                    line = draft._outline.position(stated[0][0])[0]
                    yield draft.problem(
                        f'"{name}" is {written} here, but {stated[0][1]} on line {line}.', written, at=at
                    )

    return made(BuiltIn, run, "consistent", CROSS_VALIDATION, options)


def _stated(draft: Subject, name: str) -> Iterator[tuple[int, str, Quantity]]:
    """The number directly before each use of a name ("40 seats"), or else the next one in its sentence."""
    phrase = r"\s+".join(map(re.escape, name.split()))
    for use in re.finditer(rf"(?i)(?<![a-z]){phrase}(?![a-z])", draft.prose):
        sentence = draft._outline.sentence_at(use.start())
        left = max(sentence.start, use.start() - _REACH)
        near = draft.prose[left : min(sentence.end, use.end() + 2 * _REACH)]
        for start, end in [*(each.span() for each in re.finditer(_NOT_A_VALUE, near))] + [
            (date.start, date.end) for date in dates(near)
        ]:
            near = near[:start] + "\0" * (end - start) + near[end:]
        numbers = list(quantities(near))
        start, end = use.start() - left, use.end() - left
        before = [each for each in numbers if each.start < start and not near[each.end : start].strip("*_ -")]
        after = [each for each in numbers if end <= each.start <= end + _REACH]
        for number in [*before, *after][:1]:
            at = number.start - (near[number.start - 1 : number.start] in ("$", "€", "£"))
            yield left + at, near[at : number.end], number


def covers(members: str | Members, *, by: str | Iterable[str] | Members, **options: Unpack[Options]) -> Check:
    """Each member of one set is covered by another, as objectives are by assessments.

    Given titles, each list item of the section `members` must come up in each section of `by`: by the id that opens
    it (`LO1`), or else by most of its words. Either side can instead be a function that gives a draft's members.
    """
    members = members if callable(members) else texts([members], "the members' section")[0]
    titles = () if callable(by) else texts(by, "the covering sections' titles")

    def run(draft: Subject) -> Iterator[Problem]:
        listed = [(None, str(each)) for each in members(draft)] if callable(members) else _items(draft, members)
        if not listed and not callable(members):
            yield draft.problem(f'There is no section "{members}" with a list of items.')
        if callable(by):
            covered = set(map(str, by(draft)))
            for at, member in listed:
                if member not in covered and _id_of(member) not in covered:
                    yield draft.problem(f'Nothing covers "{one_line(member, 80)}".', member, at=at)
        for title in titles:
            passages = [draft.text[block.start : block.end] for block in draft._blocks_under(title) or ()]
            whole, wordings = "\n".join(passages), [stems(each) for each in passages]
            for at, member in listed:
                if not _comes_up(member, whole, wordings):
                    named = _id_of(member) or f'"{one_line(member, 80)}"'
                    yield draft.problem(f'Nothing in the section "{title}" covers {named}.', member, at=at)

    is_users = callable(members) or callable(by)
    return made(Check if is_users else BuiltIn, run, "covers", CROSS_VALIDATION, options)


def _items(draft: Subject, title: str) -> list[tuple[int | None, str]]:
    blocks = [block for block in draft._blocks_under(title) or () if block.kind in ("item", "row")]
    top = min((block.level for block in blocks), default=0)
    return [(block.start, draft.text[block.start : block.end]) for block in blocks if block.level == top]


def _id_of(member: str) -> str | None:
    match = re.match(_LEADING_ID, member.lstrip("| "))
    return match[1] if match else None


def _comes_up(member: str, section: str, wordings: list[set[str]]) -> bool:
    if name := _id_of(member):
        return re.search(rf"(?i)(?<![a-z0-9]){re.escape(name)}(?![a-z]|\.?\d)", section) is not None
    own = stems(member)
    return any(len(own & each) >= _SHARE_OF_WORDS * len(own) for each in wordings)
