"""What a person's deletions and replacements do to a draft's text."""

import re
from collections.abc import Sequence
from itertools import pairwise

from agentgate.core.decisions import Decision
from agentgate.core.errors import DecisionRefused
from agentgate.core.records import Claim
from agentgate.core.state import DraftState
from agentgate.text.outline import Outline
from agentgate.text.spans import Edit, with_edits

_ONLY_MARKERS = re.compile(r"(?:[\s>#*+-]|\d{1,9}[.)]|\[[ xX]\])*+")
_SPACE_THEN_LINE_END = re.compile(r"[ \t]*+(?P<line_end>\r\n?|\n|\Z)?")
_UNDERLINE = re.compile(r"[ \t]*+(?:\r\n?|\n)[ \t>]*+(?:=++|-++)(?=[ \t]*+(?:[\r\n]|\Z))")


def edited(current: DraftState, outline: Outline, decisions: Sequence[Decision]) -> str:
    """The draft's text after the deletions and replacements."""
    claims = {claim.id: claim for claim in current.claims}
    if current.choices is not None:
        from agentgate.text.fields import edit_of_field  # it loads the readers of figures and dates

        changes = (each for each in decisions if each.action in ("delete", "replace"))
        return with_edits(
            outline.text, (edit_of_field(outline, claims[str(each.target)].start, each.text) for each in changes)
        )
    cuts = sorted({_deletion(outline, claims[str(each.target)]) for each in decisions if each.action == "delete"})
    swaps = [
        (claims[str(each.target)].start, claims[str(each.target)].end, each.text or "")
        for each in decisions
        if each.action == "replace"
    ]
    edits = sorted([*_joined(outline, cuts), *swaps])
    if any(first[1] > second[0] for first, second in pairwise(edits)):
        raise DecisionRefused("Two of these decisions change the same text. Send one, then review again.")
    return with_edits(outline.text, edits)


def _deletion(outline: Outline, claim: Claim) -> tuple[int, int]:
    first, last = outline.sentence_at(claim.start), outline.sentence_at(claim.end - 1)
    end = max(first.end, claim.end, last.end if last.start < claim.end else 0)
    is_setext = (
        first.block.kind == "heading" and "#" not in outline.text[_line_start(outline, first.start) : first.start]
    )
    underline = _UNDERLINE.match(outline.text, end) if is_setext else None
    return min(first.start, claim.start), underline.end() if underline else end


def _line_start(outline: Outline, offset: int) -> int:
    return offset - outline.position(offset)[1] + 1 or int(outline.text.startswith("\ufeff"))


def _joined(outline: Outline, cuts: Sequence[tuple[int, int]]) -> list[Edit]:
    """Merge neighbouring cuts, and take with each the space, or the emptied line, that it would leave behind."""
    text = outline.text
    merged: list[tuple[int, int]] = []
    for start, end in cuts:
        if merged and not text[merged[-1][1] : start].strip(" \t"):
            start, end = merged[-1][0], max(end, merged.pop()[1])
        merged.append((start, end))
    edits: list[Edit] = []
    for start, end in merged:
        if (cut := text[start:end]).count("**") % 2:  # half of a bold span stays, and needs its mark
            if cut.endswith("**"):
                edits.append((len(text[:start].rstrip()), end - 2, ""))
                continue
            start += 2 * cut.startswith("**")
        line_start, after = _line_start(outline, start), _SPACE_THEN_LINE_END.match(text, end)
        assert after is not None  # it also matches nothing
        if after["line_end"] is None:
            end = after.end()
        elif _ONLY_MARKERS.fullmatch(text, line_start, start):
            start, end = line_start, after.end()
        else:
            start = line_start + len(text[line_start:start].rstrip(" \t"))
        edits.append((start, end, ""))
    return edits
