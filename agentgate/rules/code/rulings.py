"""Turns findings into rulings."""

from collections.abc import Iterator
from dataclasses import replace

from agentgate.codeindex import SymbolTable
from agentgate.rules.code.finding import Lookup
from agentgate.rules.mentions.mention import Mention
from agentgate.rules.rule import Case, Ruling

_TRIED = "Looked for it among the definitions, strings and files of the sources."
_NEXT_STEP = "Ask whoever owns this code, or add the source that defines it."
_ABSENCES = (
    *("not_in_code", "not_declared", "only_outside_code", "only_consumed", "resembles_real_name"),
    *("no_such_route", "no_such_file", "no_such_command", "no_such_flag"),
)


def unsettled(start: int, end: int, category: str, reason: str, why: str, tried: str = _TRIED) -> Ruling:
    return Ruling(
        start=start,
        end=end,
        verdict="OPEN",
        category=category,
        reason=reason,
        tried=tried,
        why=why,
        next_step=_NEXT_STEP,
    )


def without_sources(start: int, end: int, category: str) -> Ruling:
    return unsettled(
        start, end, category, "no_source", "No source holds code to look in.", "Nothing could be searched."
    )


def ruling(case: Case, finding: Lookup, start: int, end: int) -> Ruling:
    if finding.answer == "open":
        return unsettled(start, end, finding.category, finding.reason, finding.why)
    table = case.library.derived(SymbolTable)
    is_found = finding.answer == "found"
    shown = finding.places[: 2 if finding.reason == "declared_by_template" else 1] if is_found else finding.places[:4]
    note = case.library.absence_note() if finding.reason in _ABSENCES and not finding.actual else ""
    note = note.removesuffix(" So this proves no absence.")  # what is unread holds no code, or nothing would fail
    return Ruling(
        start=start,
        end=end,
        verdict="PASS" if is_found else "FAIL",
        category=finding.category,
        reason=finding.reason,
        evidence=tuple(dict.fromkeys(table.evidence(place) for place in shown)),
        actual=finding.actual,
        certain=finding.is_exact or (is_found and finding.reason != "value_agrees"),
        why=None if is_found else f"{finding.why} {note}".strip(),
    )


def rulings(case: Case, mention: Mention, finding: Lookup) -> Iterator[Ruling]:
    """A method that stands right before its path is one piece with it. One that stands apart is a piece of its own."""
    method_end = mention.method_start + len(mention.method)
    space = case.text[method_end : mention.start]
    if mention.method and space.isspace():
        actual = finding.actual and mention.method + space + finding.actual
        yield ruling(case, replace(finding, actual=actual), mention.method_start, mention.end)
        return
    yield ruling(case, finding, *(finding.span or (mention.start, mention.end)))
    if mention.method and finding.answer == "found":
        yield ruling(case, finding, mention.method_start, method_end)
