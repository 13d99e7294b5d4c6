"""The footer that ships with every document: what was checked, and what was not."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from typing import get_args

from agentgate.core.records import Claim, Grade, Kept
from agentgate.core.review import SIGN_OFF
from agentgate.core.state import DraftState
from agentgate.text.words import one_line

FOOTER_OPENING = "---\n\n**Verification**"
NOTHING_TO_EMIT = "The draft is empty, so there is nothing to emit. Give one that has text."
_SOURCES = "What the sources record:"
_CORRECTED = "Corrected from the sources:"
_KEPT = "Failed verification, and kept:"
_SUSPECTED = "Suspected, and not settled:"
_UNVERIFIABLE = "Could not be verified:"
_DISMISSED = "Suspected, and cleared by the verifier:"
_WARNINGS = "Warnings:"
_WEB_READS = "Web pages read:"
_NAMED = r'".*" \(.+\)'
_ITEMS = {
    _SOURCES: r"Source [^:\n]+: .+",
    _CORRECTED: rf'{_NAMED} became ".*"\.',
    _KEPT: rf"(?:{_NAMED}|The check) .+ (?:Kept|Waived) by .+",
    _SUSPECTED: rf"{_NAMED}\. .*",
    _UNVERIFIABLE: rf"{_NAMED}\. Tried: .+",
    _DISMISSED: rf"{_NAMED}\. Suspicion: .+",
    _WARNINGS: r"(?:Check [^:\n]+|Note): .+",
    _WEB_READS: r"\S+, on \d{4}-\d\d-\d\d",
}
_END = r"\r?(?:\n|\Z)"
# Only what `footer` writes, so that a list or a line that a person added below it is not taken for a part of it.
_A_FOOTER = (
    r"(?m)^---\r?\n\r?\n\*\*Verification\*\* of draft \w{12}\. "
    rf"(?:(?:\d+ (?:claim|sentence)|No claims were|No model read|PASS by grade)[^.\n]*\. ?)+(?:{_END})?"
    + "".join(rf"(?:\r?\n{title}\r?\n\r?\n(?:- {item}{_END})+)?" for title, item in _ITEMS.items())
    + rf"(?:\r?\nSigned off by .+\.{_END})?"
)
_MARKUP = r"[\\<\[*`~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])"  # an underscore inside a word is no mark
_CONTROL = r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


def counts(draft_state: DraftState) -> dict[str, int]:
    by_verdict = Counter[str](claim.verdict for claim in draft_state.claims)
    return {"PASS": 0, "FAIL": 0, "UNVERIFIABLE": 0, **by_verdict, "blocking": len(draft_state.blocking_claims)}


def summary(draft_state: DraftState) -> str:
    tally = counts(draft_state)
    del tally["blocking"]
    no_fact = tally.pop("NO_FACT", 0)
    if total := sum(tally.values()):
        parts = [f"{some(total, 'claim')}: {', '.join(f'{n} {verdict}' for verdict, n in tally.items())}."]
    else:
        parts = ["No claims were found, so nothing was checked."]
    grades = Counter(claim.grade for claim in draft_state.claims)
    if tally["PASS"]:
        parts.append(f"PASS by grade: {', '.join(f'{grades[grade]} {grade}' for grade in get_args(Grade))}.")
    if no_fact:
        parts.append(f"{some(no_fact, 'sentence')} stated no fact.")
    coverage = draft_state.coverage
    if coverage.unchecked_sentences:
        parts.append(
            f"No model read the prose, so it went unchecked in {coverage.unchecked_sentences} "
            f"of {some(coverage.sentences, 'sentence')}."
        )
    return " ".join(parts)


def footer(draft_state: DraftState) -> str:
    sections = [
        f"{FOOTER_OPENING} of draft {draft_state.draft_hash[:12]}. {summary(draft_state)}",
        _listed(_SOURCES, map(_plain, draft_state.source_lines)),
        _listed(_CORRECTED, _corrected(draft_state)),
        _listed(_KEPT, _kept(draft_state)),
        _listed(_SUSPECTED, _suspected(draft_state)),
        _listed(_UNVERIFIABLE, _unverifiable(draft_state)),
        _listed(_DISMISSED, _dismissed(draft_state)),
        _listed(_WARNINGS, _warnings(draft_state)),
        _listed(_WEB_READS, _web_reads(draft_state)),
        _sign_off(draft_state),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def joined(body: str, footer: str) -> str:
    # A comment left open would hide the footer from whoever reads the rendered page. An empty one closes it.
    closing = "<!-- -->\n\n" if body.rfind("<!--") > body.rfind("-->") else ""
    return body + ("\n" if body.endswith("\n") else "\n\n") + closing + footer


def without_footer(text: str) -> str:
    """A document that was emitted earlier, as it was before that run's footer was put under it."""
    opening = text.rfind("**Verification** of draft ")
    last = re.compile(_A_FOOTER).match(text, max(text.rfind("---", 0, opening), 0)) if opening >= 0 else None
    if last is None or (text.count("```", 0, last.start()) % 2 and "```" in text[last.end() :]):  # shown as an example
        return text
    body, added = text[: last.start()], text[last.end() :].lstrip("\r\n")
    return body + added if added.strip() else re.sub(r"\r?\n\Z", "", body)


def is_empty(text: str) -> bool:
    """Whether a reader would see nothing above the footer."""
    shown = html.unescape(re.sub(r"(?s:<!--.*?(?:-->|\Z))|</?(?:p|div|br)\s*/?>", "", text))
    return not any(each.isprintable() and not each.isspace() for each in shown)


def some(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _plain(text: str | None) -> str:
    """A model's or a person's words, made unable to start a line, a link, markup, a terminal escape or a reversal."""
    return re.sub(_MARKUP, r"\\\g<0>", re.sub(_CONTROL, " ", one_line(text or "")))


def _listed(title: str, items: Iterator[str]) -> str:
    lines = [f"- {item}" for item in dict.fromkeys(items)]
    return "\n".join([title, "", *lines]) if lines else ""


def _named(claim: Claim) -> str:
    return f'"{_plain(claim.quote)}" ({_plain(claim.location) or f"line {claim.line}"})'


def _signed(kept: Kept) -> str:
    return f"{'Waived' if kept.waiver else 'Kept'} by {_plain(kept.by)}: {_plain(kept.reason)}"


def _sign_off(draft_state: DraftState) -> str:
    if not draft_state.signed_off_by:
        return ""
    asked = next((check.asked_of for check in draft_state.checks if check.name == SIGN_OFF), "")
    return f"Signed off by {_plain(draft_state.signed_off_by)}." + (f" Asked of {_plain(asked)}." if asked else "")


def _corrected(draft_state: DraftState) -> Iterator[str]:
    for each in draft_state.corrections:
        yield f'"{_plain(each.before)}" (line {each.line}) became "{_plain(each.after)}".'


def _suspected(draft_state: DraftState) -> Iterator[str]:
    return (f"{_named(claim)}. {_plain(claim.suspicion)}" for claim in draft_state.claims if claim.only_warns)


def _kept(draft_state: DraftState) -> Iterator[str]:
    for claim in draft_state.claims:
        if claim.kept and claim.failed:
            says = f' The source says "{_plain(claim.actual)}".' if claim.actual else ""
            outcome = "was suspected" if claim.verdict == "SUSPECTED" else "failed verification"
            yield f"{_named(claim)} {outcome}.{says} {_signed(claim.kept)}"
    for check in draft_state.checks:
        if check.kept and check.status == "failed":
            yield f"The check {_plain(check.name)} failed. {_signed(check.kept)}"


def _unverifiable(draft_state: DraftState) -> Iterator[str]:
    for claim in draft_state.claims:
        if claim.verdict == "UNVERIFIABLE" and not claim.failed:
            parts = {"Tried": claim.tried, "Why": claim.why, "Next step": claim.next_step}
            yield f"{_named(claim)}. " + " ".join(
                f"{name}: {_plain(text).rstrip('.')}." for name, text in parts.items()
            )


def _dismissed(draft_state: DraftState) -> Iterator[str]:
    for claim in draft_state.claims:
        if claim.dismissed and not claim.failed:
            yield f"{_named(claim)}. Suspicion: {_plain(claim.suspicion)} Dismissed: {_plain(claim.dismissed)}"


def _warnings(draft_state: DraftState) -> Iterator[str]:
    for check in draft_state.checks:
        if check.status == "failed" and check.severity == "warning":
            yield from (f"Check {_plain(check.name)}: {_plain(problem.message)}" for problem in check.details)
    yield from (f"Note: {_plain(note)}" for note in draft_state.notes)


def _web_reads(draft_state: DraftState) -> Iterator[str]:
    for claim in draft_state.claims:
        yield from (f"{_plain(each.locator)}, on {each.accessed}" for each in claim.evidence if each.accessed)
