"""Layer 3: a table's totals equal its line items. It speaks only where no ordinary reading of the table adds up."""

import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from math import prod
from typing import NamedTuple, Unpack

from agentgate.checks.contract import CROSS_VALIDATION, BuiltIn, Check, Options, made
from agentgate.checks.subject import Subject, cells, label
from agentgate.core.records import Problem

_TOTAL = (
    r"(?:(?:grand|sub)[ -]?)?totals?(?: (?:amount|due|costs?|price|budget|spend|payable|hours))?(?: ?\(.{1,30}\))?"
    r"|sum|summe|gesamt|合计|总计|小计|合計"
)
_ANY_TOTAL = r"total|\b(?:sum|summe|gesamt|net)\b|[合总小][计計]"
_DEDUCTED = r"discount|\bless\b|credit|refund|rebate|deduct|deposit|paid|returns"
_INCLUDED = r"of which|\bincl|thereof|^[-–—↳]|^&nbsp"
_DOES_NOT_ADD = (
    r"\b(?:avg|average|mean|median|m(?:in|ax)(?:imum)?(?!\))|p\d\d|rate|ratio|per|each|unit|price|year|version|id|no"
    r"|code|rank|unique|distinct|peak|change|growth|default|value|index|balance|cumulative|running)\b|/"
)
_ROUNDED = r"(?i)round(?:ed|ing)|approx|thousands|millions|billions|\b000s?\b|[($€£ ](?:k|m|bn)\)"
_AMOUNT = (
    r"(?P<open>\()?(?P<sign>[-−–+])?(?P<before>[A-Z]{{0,3}}[$€£¥₹]?) ?(?P<inner>-)?{}(?P<after>[^\d()]{{0,12}})\)?"
)
_NUMBERS = {
    ".": r"(?P<whole>\d{1,3}(?:[, \u00a0\u202f']\d{3}){1,5}|\d{1,18})(?:\.(?P<part>\d{1,6}))?",
    ",": r"(?P<whole>\d{1,3}(?:[. \u00a0\u202f']\d{3}){1,5}|\d{1,18})(?:,(?P<part>\d{1,6}))?",
}
_BLANK = ("", "-", "–", "—")

Cell = tuple[int, str]


class _Amount(NamedTuple):
    value: Decimal
    unit: str = ""
    step: Decimal = Decimal(0)
    """The place of its last digit."""


class _TableRow(NamedTuple):
    name: str
    cells: list[Cell]

    def text(self, column: int) -> str:
        return self.cells[column][1] if column < len(self.cells) else ""


def table_totals(**options: Unpack[Options]) -> Check:
    """In each Markdown table, a row or a last column named Total equals its items. On by default."""
    return made(BuiltIn, _wrong_totals, "table_totals", CROSS_VALIDATION, options)


def _wrong_totals(draft: Subject) -> Iterator[Problem]:
    blocks, text = draft._outline.blocks, draft.text
    for first, header in enumerate(blocks):
        if header.kind != "header_row":
            continue
        last = first
        while last + 1 < len(blocks) and blocks[last + 1].kind == "row":
            last += 1
        if not re.search(_ANY_TOTAL, text[header.start : blocks[last].end].lower()):
            continue
        titles = [label(title) for _, title in cells(text, header)]
        rows = [_row(cells(text, block)) for block in blocks[first + 1 : last + 1]]
        is_rounded = bool(re.search(_ROUNDED, text[max(0, header.start - 300) : blocks[last].end + 300]))
        wrong = dict(_wrong_across(titles, rows))
        for column, title in enumerate(titles):
            if column and not re.search(_DOES_NOT_ADD, title.removeprefix("total ") if title != "price" else ""):
                wrong |= _wrong_down(rows, column, is_rounded)
        for (at, written), expected in sorted(wrong.items()):
            message = f"The total is {written.strip('*_')}, but its items come to {expected:,}."
            yield draft.problem(message, written, at=at)


def _row(found: list[Cell]) -> _TableRow:
    return _TableRow(label(next((text for _, text in found if text), "")), found)


def _amount(cell: str, mark: str) -> _Amount | None:
    bare = cell.strip("*_` ").replace("\\$", "$")
    if bare in _BLANK:
        return _Amount(Decimal(0))
    match = re.fullmatch(_AMOUNT.format(_NUMBERS[mark]), bare)
    if match is None or re.search(r"[+*†/]", match["after"]):
        return None
    part = match["part"] or ""
    value = Decimal(re.sub(r"\D", "", match["whole"]) + "." + part)
    is_negative = match["open"] or match["inner"] or match["sign"] not in (None, "+")
    unit = (match["before"] + match["after"].strip()).lower()
    return _Amount(
        -value if is_negative else value, unit.removesuffix("s") if len(unit) > 2 else unit, Decimal(10) ** -len(part)
    )


def _wrong_down(rows: Sequence[_TableRow], column: int, is_rounded: bool) -> dict[Cell, Decimal]:
    """Wrong whichever of point and comma marks the decimals."""
    readings = []
    for mark in _NUMBERS:
        amounts = [amount for row in rows if (amount := _amount(row.text(column), mark))]
        units = {each.unit for each in amounts} - {""}
        if len(amounts) == len(rows) and len(units) <= 1:
            readings.append(dict(_mismatches(rows, column, amounts, "".join(units), is_rounded)))
    return min(readings, key=len, default={})


def _mismatches(
    rows: Sequence[_TableRow], column: int, amounts: Sequence[_Amount], unit: str, is_rounded: bool
) -> Iterator[tuple[Cell, Decimal]]:
    is_money = re.fullmatch(r"[a-z]{0,3}[$€£¥₹]|usd|eur|gbp", unit) is not None
    every, since, subtotals, previous = _Sums(), _Sums(), Decimal(0), Decimal(0)
    for row, amount in zip(rows, amounts, strict=True):
        if not re.search(_ANY_TOTAL, row.name):
            if amount.step:
                is_exact = not is_rounded and (is_money or (amount.step == 1 and unit not in ("%", "k", "m")))
                for sums in (every, since):
                    sums.add(row, amount.value, Decimal(0) if is_exact else amount.step / 2)
            continue
        readings = [*since.readings, *every.readings]
        readings += [base + each for base in (previous, subtotals) for each in since.readings]
        readings += [previous - since.readings[0]]
        # Within the range of its items, a figure may be their average, their peak or a count of distinct things.
        may_be_other = not is_money and every.low <= amount.value <= every.high
        slack = every.slack + (amount.step / 2 if every.slack else 0)
        is_checked = amount.step and every.count >= 2 and re.fullmatch(_TOTAL, row.name) and not may_be_other
        is_a_field = row.text(0).strip("*").startswith(("total", "sum", "`"))  # as in a table of parameters
        if is_checked and not is_a_field and all(abs(amount.value - each) > slack for each in readings):
            yield row.cells[column], (since if row.name.startswith(("sub", "小")) else every).likeliest
        subtotals, previous, since = subtotals + amount.value, amount.value, _Sums()


class _Sums:
    """The ways in which rows may add up: as written, with deductions, without included parts, by bold or plain."""

    def __init__(self) -> None:
        self.readings = [Decimal(0)] * 5
        self.count, self.slack = 0, Decimal(0)
        self.low, self.high = Decimal("Infinity"), Decimal("-Infinity")

    @property
    def likeliest(self) -> Decimal:
        return self.readings[0]

    def add(self, row: _TableRow, value: Decimal, slack: Decimal) -> None:
        is_bold = row.text(0).startswith("**")
        shares = (
            value,
            -abs(value) if re.search(_DEDUCTED, row.name) else value,
            0 if re.search(_INCLUDED, row.text(0).lower()) else value,
            value if is_bold else 0,
            0 if is_bold else value,
        )
        self.readings = [total + share for total, share in zip(self.readings, shares, strict=True)]
        self.count, self.slack = self.count + 1, self.slack + slack
        self.low, self.high = min(self.low, value), max(self.high, value)


def _wrong_across(titles: Sequence[str], rows: Sequence[_TableRow]) -> Iterator[tuple[Cell, Decimal]]:
    """A Total column is held to a sum or a product only where most of the table's rows show that it is one."""
    if len(titles) < 4 or not re.fullmatch(_TOTAL, titles[-1]):
        return
    full = []
    for row in rows:
        amounts = [each for _, text in row.cells[1:] if (each := _amount(text, ".")) and each.step]
        if len(amounts) == len(titles) - 1 == len(row.cells) - 1 and not re.search(_ANY_TOTAL, row.name):
            full.append((row.cells[-1], amounts))
    ways: tuple[Callable[[list[Decimal]], Decimal | int], ...] = (sum, prod)
    for way in ways:
        wrong = []
        for cell, (*parts, total) in full:
            expected = Decimal(way([each.value for each in parts]))
            slack = total.step / 2 if way is prod else sum(each.step / 2 for each in parts if each.step < 1)
            if abs(expected - total.value) > slack:
                wrong.append((cell, expected))
        if len(full) - len(wrong) >= max(2, 2 * len(wrong)):
            yield from wrong
            return
