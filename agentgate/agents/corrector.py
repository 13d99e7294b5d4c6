"""The edits that put the source's value in place of each FAIL, with no model."""

import re
from collections.abc import Iterator

from agentgate.agents.brief import Brief
from agentgate.core.records import Claim
from agentgate.text.quantities import quantities
from agentgate.text.spans import Edit, is_whole
from agentgate.text.words import CJK
from agentgate.verify.plan import bare


def edits(brief: Brief) -> Iterator[tuple[Edit, int]]:
    """In order, each with its line. Of two that overlap, the first is made."""
    done, found = 0, ((_correction(brief.previous or "", claim), claim.line) for claim in brief.blocking)
    for edit, line in sorted((edit, line) for edit, line in found if edit):
        if edit[0] >= done:
            done = edit[1]
            yield edit, line


def _correction(text: str, claim: Claim) -> Edit | None:
    if claim.verdict != "FAIL" or not claim.actual:
        return None
    if claim.judged_by == "rule":
        return claim.start, claim.end, claim.actual
    (start, end), actual = bare(claim), claim.actual
    # A model's `actual` is one value, and would wipe out the rest of a quote that says more than that.
    if start == end or _size(text[start:end]) > _size(actual):
        return None
    if _has_unit(text[start:end]) and not _has_unit(actual):
        return None  # nothing says that the source's bare number is in the draft's unit
    # "30 days" for the 60 of "60 days" must not say "days" twice.
    gaps = [gap.start() for gap in re.finditer(rf" |(?=[{CJK}])", actual) if gap.start()]
    end += next((len(actual) - at for at in gaps if _stands_at(text, end, actual[at:])), 0)
    start -= next((at + 1 for at in reversed(gaps) if _stands_at(text, start - at - 1, actual[: at + 1])), 0)
    return start, end, actual


def _has_unit(text: str) -> bool:
    return any(each.unit for each in quantities(text))


def _stands_at(text: str, start: int, piece: str) -> bool:
    return start >= 0 and text.startswith(piece, start) and is_whole(text, start, start + len(piece))


def _size(text: str) -> int:
    """In words. Chinese and Japanese have no spaces, so there each character counts."""
    return len(re.findall(rf"[{CJK}]|[^\s{CJK}]+", text))
