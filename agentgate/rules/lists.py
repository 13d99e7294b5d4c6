"""R2: a list without the blank lines that pandoc needs to see it as one in docx or PDF."""

import re
from collections.abc import Iterator

from agentgate.rules.rule import Case, Ruling
from agentgate.text.outline import LINE_BREAK, Block

_ITEM = re.compile(r"[ \t>]*(?:[-*+]|\d{1,9}[.)])[ \t]+\S")
_IN_A_LIST = re.compile(rf"(?:> ?)*+[ \t]|{_ITEM.pattern}")
_LINE = re.compile(r"[^\r\n]*")
_QUOTE_MARKS = re.compile(r"(?: {0,3}> ?)*")
_OPENS_A_PARAGRAPH = re.compile(r"[*_]{0,2}[^\W\d_]|\|")
_NOT_ITEMS = ("heading", "paragraph", "header_row")
_WRAP_WIDTH = 60  # a shorter line was not ended by wrapping

_RUNS_INTO_TEXT = "With no blank line above it, this list becomes part of the paragraph before it in {}."
_SWALLOWED = "With no blank line above it, this line becomes part of the list's last item in {}."


def list_layout(case: Case) -> Iterator[Ruling]:
    deliverable = (case.deliverable or "").lower().lstrip(".")
    if deliverable not in ("docx", "pdf"):
        return
    text, blocks = case.text, case.outline.blocks
    front_matter_end = text.find("\n---", 3) if text.startswith("---") else 0
    for before, block in zip([None, *blocks], blocks, strict=False):
        if block.start < front_matter_end:
            continue
        start = block.start - case.outline.position(block.start)[1] + 1
        if before and len(LINE_BREAK.findall(text, before.end, start)) == 1:
            if before.kind == "paragraph" and _ITEM.match(text, start):
                yield _needs_blank_line(text, start, _RUNS_INTO_TEXT.format(deliverable))
            elif before.kind == "item" and block.kind in _NOT_ITEMS and not _IN_A_LIST.match(text, start):
                yield _needs_blank_line(text, start, _SWALLOWED.format(deliverable))
        if block.kind in ("paragraph", "item") and (inner := _break_inside(text, start, block)):
            why = _SWALLOWED if block.kind == "item" else _RUNS_INTO_TEXT
            yield _needs_blank_line(text, inner, why.format(deliverable))


def _break_inside(text: str, start: int, block: Block) -> int | None:
    """Where, in what CommonMark takes for one block, the author meant another to begin."""
    starts = [start, *(match.end() for match in LINE_BREAK.finditer(text, start, block.end))]
    lines = [_line(text, each) for each in starts]
    for index in range(1, len(lines)):
        if block.kind == "paragraph":  # a list that counts from 2 or more cannot interrupt a paragraph
            following = starts[(index + 1) % len(starts)]
            if _ITEM.match(lines[index]) and (lines[index - 1].endswith(":") or _ITEM.match(text, following)):
                return starts[index]
        elif not _IN_A_LIST.match(lines[index]):  # the first unindented line shows whether the author wraps that way
            opens = _OPENS_A_PARAGRAPH.match(lines[index]) and not lines[index].lstrip("*_")[0].islower()
            is_complete = len(lines[index - 1]) < _WRAP_WIDTH or lines[index - 1].endswith((".", "!", "?", "。"))
            runs_on = lines[index - 1].endswith(("  ", "\\", ","))
            return starts[index] if opens and is_complete and not runs_on else None
    return None


def _line(text: str, start: int) -> str:
    return match[0] if (match := _LINE.match(text, start)) else ""


def _needs_blank_line(text: str, start: int, why: str) -> Ruling:
    line = _line(text, start).rstrip()
    ending = "\r\n" if text.endswith("\r\n", 0, start) else text[start - 1]
    above = text[max(text.rfind(ending[-1], 0, start - len(ending)) + 1, 0) : start]
    depth = min(marks[0].count(">") for each in (above, line) if (marks := _QUOTE_MARKS.match(each)))
    end, actual, reason = start + len(line), ">" * depth + ending + line, "list_needs_blank_line"
    return Ruling(start=start, end=end, category="R2", verdict="FAIL", reason=reason, actual=actual, why=why)
