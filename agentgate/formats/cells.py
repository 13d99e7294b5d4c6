"""Gives a column of a sheet its type. One that could be read in two ways stays text, with a note that says why."""

import datetime
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache

from agentgate.text.words import one_line

Cell = str | Decimal | datetime.date
TypedColumn = tuple[str, Sequence[object], str]
"""A SQL type, the values, and a note, which may be empty."""

_MISSING = re.compile(r"|[-–—]|n/?a|nan|null|none|#[A-Z/0]+[!?]?", re.IGNORECASE)
_UNIT = r"[$€£¥₹%]|[A-Z]{3}(?= )|(?<= )[A-Z]{3}"
_NUMBER = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])?(?P<before>{_UNIT})? ?(?P<inner>-)?(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)"
    rf"(?P<exponent>[eE][-+]?\d\d?)? ?(?P<after>{_UNIT})?(?P<minus>-)?(?(open)\))"
)
_DIGITS = {
    mark: re.compile(rf"(?:0?|[1-9]\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d\d)*(?:[{group}' ]\d{{3}})+)(?:[{mark}]\d+)?")
    for mark, group in (".,", ",.")
}
_DAYS = "%Y/%m/%d|%d/%m/%Y|%m/%d/%Y|%d.%m.%Y|%d-%m-%Y|%m-%d-%Y|%d %b %Y|%d %B %Y|%d-%b-%Y|%b %d, %Y|%B %d, %Y"
_DATE_FORMATS = ("", *(day + time for day in _DAYS.split("|") for time in ("", " %H:%M", " %H:%M:%S")))
_MAX_DIGITS = 18


@lru_cache(4096)
def number(cell: Cell, mark: str | None) -> tuple[Decimal, str] | None:
    """Its value and its unit, given the decimal mark. With no mark, only if both marks give the same."""
    if not isinstance(cell, str):
        return (cell, "") if isinstance(cell, Decimal) else None
    if mark is None:
        return read if (read := number(cell, ".")) == number(cell, ",") else None
    parts = _NUMBER.fullmatch(unicodedata.normalize("NFKC", cell).replace("−", "-").replace("’", "'"))
    if not parts or not _DIGITS[mark].fullmatch(digits := parts["digits"]) or len(digits) > 2 * _MAX_DIGITS:
        return None
    if digits.replace(" ", "").isdigit() and len(digits) > 7 and (parts["sign"] == "+" or len(digits) > _MAX_DIGITS):
        return None  # a phone or account number
    is_negative = parts["open"] or parts["sign"] == "-" or parts["inner"] or parts["minus"]
    plain = re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".") + (parts["exponent"] or "")
    return Decimal("-" * bool(is_negative) + plain), parts["before"] or parts["after"] or ""


def decimal_mark(cells: Iterable[Cell]) -> str | None:
    """The mark that these cells prove, as 12,5 does and 1,250 does not."""
    marked = {cell for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell)}
    proved = {mark for mark, other in (".,", ",.") if any(number(e, mark) and not number(e, other) for e in marked)}
    return proved.pop() if len(proved) == 1 else None


def is_value(cell: Cell) -> bool:
    """Whether it looks like a figure or a date, and so not like a column's name."""
    return not isinstance(cell, str) or bool(
        number(cell, ".") or number(cell, ",") or re.fullmatch(r"\d[-\d/.: T]+", cell)
    )


def typed(cells: Mapping[int, Cell], mark: str | None) -> TypedColumn:
    """`cells` are by row number."""
    given = {cell for cell in cells.values() if not (isinstance(cell, str) and _MISSING.fullmatch(cell))}
    gaps = [(at, cell) for at, cell in cells.items() if cell != "" and cell not in given]
    gap = "has NULL for {1!r}, as in row {0}".format(*gaps[0]) if gaps else ""
    numbers = {cell: read for cell in given if (read := number(cell, mark))}
    units = {unit for _, unit in numbers.values()} - {""}
    if given and len(numbers) == len(given) and len(units) <= 1:
        note = ", and ".join(filter(None, [*(f"is in {unit}" for unit in units), gap]))
        values = [f"{numbers[cell][0]:f}" if cell in given else "" for cell in cells.values()]
        kind = _number_type([value for value, _ in numbers.values()])
        return kind, [each.partition(".")[0] for each in values] if kind == "BIGINT" else values, note
    readings = [dates for form in _DATE_FORMATS if given and (dates := _dates(given, form))]
    if readings and all(each == readings[0] for each in readings):
        is_day = all(each.time() == datetime.time() for each in readings[0].values())
        days = {cell: each.date() if is_day else each for cell, each in readings[0].items()}
        return "DATE" if is_day else "TIMESTAMP", [days.get(cell, "") for cell in cells.values()], gap
    texts = [f"{cell:f}" if isinstance(cell, Decimal) else str(cell) for cell in cells.values()]
    if readings:
        return "VARCHAR", texts, f"is text, since {min(map(str, given))} may have the day or the month first"
    return "VARCHAR", texts, _why_text(cells, given, set(numbers), units)


def _number_type(values: Sequence[Decimal]) -> str:
    scale = max(-int(value.as_tuple().exponent) for value in values)
    if scale > 9 or any(value.adjusted() >= _MAX_DIGITS for value in values):
        return "DOUBLE"
    return "BIGINT" if all(value == int(value) for value in values) else f"DECIMAL(38, {scale})"


def _dates(cells: Iterable[Cell], form: str) -> dict[Cell, datetime.datetime]:
    """Empty unless all of them have this form. The empty form is ISO 8601, with no time zone."""
    read = {}
    with suppress(ValueError):
        for cell in cells:
            text, is_iso = str(cell), isinstance(cell, datetime.date) or not form
            read[cell] = datetime.datetime.fromisoformat(text) if is_iso else datetime.datetime.strptime(text, form)
            if read[cell].tzinfo or (is_iso and not re.match(r"\d{4}-\d\d-", text)):
                return {}
        return read
    return {}


def _why_text(cells: Mapping[int, Cell], given: set[Cell], numbers: set[Cell], units: set[str]) -> str:
    """Empty for a column of plain words."""
    if len(units) > 1:
        return f"is text, since it mixes {' and '.join(sorted(units))}"
    figures = [cell for cell in given if is_value(cell) or str(cell)[0].isdigit()]
    odd = [(at, cell) for at, cell in cells.items() if cell in given and cell not in numbers]
    if 2 * len(figures) >= len(given) > 0 and not any(re.fullmatch(r"0\d+", str(cell)) for cell in given):
        at, cell = next((each for each in odd if not is_value(each[1])), odd[0])
        return f"is text, since row {at} holds {one_line(str(cell), 40)!r}, which is not certain as a number or a date"
    spellings: dict[str, Cell] = {}
    for _, cell in odd:
        key = " ".join(unicodedata.normalize("NFKC", str(cell)).casefold().rstrip(".").split())
        if spellings.setdefault(key, cell) != cell:
            return f"has both {one_line(str(spellings[key]), 40)!r} and {one_line(str(cell), 40)!r}"
    return ""
