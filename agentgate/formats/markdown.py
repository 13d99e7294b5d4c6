"""Writes text, code and tables as Markdown that reads as the original did."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from agentgate.core.errors import InputError

# Only what would be taken for markup is escaped, so that `max_age`, `a < 5` and `[1]` can still be searched for.
_MARKUP = re.compile(
    r"""(?P<address> <?https?://[^\s<>`]+>? | <[\w.+-]{1,64}@[\w.-]+> )
      | (?P<html> <(?:[A-Za-z/!?](?:[^<>]{0,200}>)?|\Z) | &(?=\#?\w{1,32};) )
      | (?P<signs> \\(?![^\W_]|[ ]) | ` | (?<![ ])\*+ | \*+(?![ ]) | (?<!\w)_+(?![\s_]) | ~~+ | (?<=\])\( )""",
    re.VERBOSE,
)
_OPENS_A_BLOCK = re.compile(r"\A(\s*)(?=#{1,6}(?:\s|$)|>|[*+](?:\s|$)|[-=_][-=_ ]*[-=_]\s*$|=\s*$|\[[^\]]+\]:\s*\S+$)")
_RAISED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_SIGNED_NUMBER = re.compile(r"[-+−]?[0-9]+(?:, ?[0-9]+)*")

_MONOSPACED = re.compile(r"mono(?!type)|courier|consol|menlo|monaco|code|typewriter|cmtt|sftt|nimbusmon", re.IGNORECASE)

MAX_TABLE_CHARS = 5_000_000


def escaped(text: str, *, starts_line: bool) -> str:
    text = _MARKUP.sub(_escape, text)
    return _OPENS_A_BLOCK.sub(r"\1\\", text) if starts_line else text


def _escape(found: re.Match[str]) -> str:
    if found["html"]:
        inside = escaped(found[0][1:].removesuffix(">"), starts_line=False)
        return ("&lt;" if found[0][0] == "<" else "&amp;") + inside + "&gt;" * found[0].endswith(">")
    return found["address"] or "".join(f"\\{sign}" for sign in found[0])


def superscript(text: str) -> str:
    """Kept apart from a figure before it: 10⁶ is not 106. Endings and signs, as in 1st and ®, need no mark."""
    core = text.strip()
    if _SIGNED_NUMBER.fullmatch(core):
        return text.translate(_RAISED)
    if (core.isalpha() and len(core) > 1) or not (core[:1].isalnum() or core[:1] in ("-", "−")):
        return text
    return text.replace(core, f"<sup>{core}</sup>")


def fenced(code: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", code))])
    return f"{fence}{language}\n{code}\n{fence}"


def is_monospaced(font: str | None) -> bool:
    """In docx and PDF, a fixed-width font is all that marks a name as code."""
    return font is not None and _MONOSPACED.search(font.lower().replace("unicode", "")) is not None


class Cell(NamedTuple):
    text: str
    columns: int = 1
    rows: int = 1
    is_header: bool = False


def table(rows: Sequence[Sequence[Cell]]) -> str:
    """Markdown has no merged cells, so each is repeated in every row and column that it covers."""
    grid = _grid(rows)
    width = max(map(len, grid), default=0)
    titles = []
    while len(grid) > 1 and width > 1 and _is_one_cell(grid[0], width):
        titles.append(grid.pop(0)[0].text)
    if not width:
        return ""
    depth = _header_depth(grid)
    header = [" ".join(dict.fromkeys(row[at].text for row in grid[:depth] if at < len(row))) for at in range(width)]
    body = ([row[0].text] if _is_one_cell(row, width) else [cell.text for cell in row] for row in grid[depth:])
    lines = ([text.strip().replace("|", "\\|") for text in row] for row in (header, ["---"] * width, *body))
    return "\n\n".join([*titles, "\n".join(f"| {' | '.join(line)} |" for line in lines)])


def _grid(rows: Sequence[Sequence[Cell]]) -> list[list[Cell]]:
    slots: list[dict[int, Cell]] = [{} for _ in rows]
    size = 0
    for number, row in enumerate(rows):
        column = 0
        for cell in row:
            while column in slots[number]:
                column += 1
            covered = slots[number : number + cell.rows]
            size += len(covered) * (cell.columns * (len(cell.text) + 3) + column * (cell.rows > 1))
            if size > MAX_TABLE_CHARS:
                raise InputError(f"A table in it expands to more than {MAX_TABLE_CHARS:,} characters. Split it.")
            for each in covered:
                each.update(dict.fromkeys(range(column, column + cell.columns), cell))
    return [[row.get(column, Cell("")) for column in range(max(row) + 1)] for row in slots if row]


def _is_one_cell(row: Sequence[Cell], width: int) -> bool:
    return len(row) == width and row[0] is row[-1]


def _header_depth(grid: Sequence[Sequence[Cell]]) -> int:
    """A title over several columns has their own titles below it."""
    depth = 1
    while depth < len(grid) - 1 and any(cell.columns > 1 for cell in grid[depth - 1]):
        continues = any(above is cell for above, cell in zip(grid[0], grid[depth], strict=False))
        if not (continues or all(cell.is_header or not cell.text for cell in grid[depth])):
            break
        depth += 1
    return depth
