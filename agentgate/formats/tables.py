"""Tables as Markdown, which has no merged cells: each is repeated in every row and column that it covers."""

from collections.abc import Sequence
from typing import NamedTuple

from agentgate.core.errors import InputError

MAX_TABLE_CHARS = 5_000_000


class Cell(NamedTuple):
    text: str
    columns: int = 1
    rows: int = 1
    is_header: bool = False


def as_markdown(rows: Sequence[Sequence[Cell]]) -> str:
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
