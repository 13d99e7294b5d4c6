"""Checks of a draft's numbers: written sums, the totals of tables, and figures that it gives twice."""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from math import prod
from typing import NamedTuple, Unpack

from agentgate.checks.base import (
    CROSS_VALIDATION,
    DETERMINISTIC,
    Check,
    CheckContext,
    Options,
    as_strings,
    label,
    make_check,
)
from agentgate.core.records import Problem
from agentgate.text.dates import dates
from agentgate.text.quantities import Quantity, quantities, unit_named

# For `arithmetic`.
_MAX_SUM_CHARS = 200
_DIGITS = r"(?:\d{1,3}(?:,\d{3}){1,5}|\d{1,18})(?:\.\d{1,9})?"
_TERM = rf"[$€£¥]?({_DIGITS})( ?%)?(?: ?(?!x\b|of\b)([A-Za-z]{{1,12}})\b)?"
_OPERATOR = r"(?:[-+*/×÷−]| x |(?<=%) of )"
_OPERAND = rf"\({{0,4}}{_TERM}\){{0,4}}"
_LEFT = rf"(?<![\w.,$€£¥(]){_OPERAND}(?: ?{_OPERATOR} ?{_OPERAND}){{1,20}} ?$"
_RIGHT = rf" ?\*{{0,2}}(?P<minus>[-−])?{_TERM}(?![.,]?\d| ?{_OPERATOR} ?[\d($€£¥])"
_SCALES = frozenset({"k", "m", "bn", "thousand", "million", "billion"})
_SIGNS = str.maketrans("×x÷−", "**/-")
_OPERATIONS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}

# For `table_totals`.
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

# For `consistent`.
_NEAR_CHARS = 60
_NOT_A_VALUE = r"\[[^\[\]\n]{1,80}\]|\b[A-Za-z]+-\d+|(?<![$€£\d.,])\b(?:19|20)\d\d\b(?![.,]\d| ?%)"

Cell = tuple[int, str]


def arithmetic(**options: Unpack[Options]) -> Check:
    """Each written sum, such as `3 × $20 = $60` or `15% of 200 is 30`, holds to the digits of its result."""
    return make_check(_wrong_sums, "arithmetic", DETERMINISTIC, options)


def _wrong_sums(draft: CheckContext) -> Iterator[Problem]:
    text, done = draft.prose, 0
    for equals in re.finditer(r"(?<![=<>!])=(?!=)|\b(?:equals|is)\b", text):
        right = re.compile(_RIGHT).match(text, equals.end())
        left = right and re.compile(_LEFT).search(text, max(done, equals.start() - _MAX_SUM_CHARS), equals.start())
        done = equals.end()
        if not (left and right) or (equals[0] == "is" and "% of " not in left[0]):
            continue
        if re.search(rf"[\w)] ?{_OPERATOR} ?$|\^$|[-−]$", text[max(0, left.start() - 5) : left.start()]):
            continue  # the tail of something longer, such as `n + 3 + 4`
        if (expected := _expected(left[0], right)) is not None:
            message = f"{left[0].strip()} comes to {expected}."
            yield draft.problem(message, draft.text[left.start() : max(right.end(2), right.end(3))], at=left.start())


def _expected(left: str, right: re.Match[str]) -> str | None:
    """What the result should be; None if it is right, or if units make that a matter of reading."""
    terms = re.findall(_TERM, left)
    digits, percent, word = right.groups()[1:]
    words = [each.lower() for _, _, each in terms] + [(word or "").lower()]
    is_mixed = len({bool(each) for _, each, _ in terms}) > 1 and not re.search(r"[*×/÷]| x | of ", left)
    scales = {each if each in _SCALES else "" for each in words}
    if len({unit for each in words if each and (unit := unit_named(each))}) > 1 or len(scales) > 1 or is_mixed:
        return None
    values = [Fraction(number.replace(",", "")) / (100 if sign else 1) for number, sign, _ in terms]
    numbered = iter(range(len(values)))
    formula = re.sub(_TERM, lambda _: str(next(numbered)), left).replace(" of ", "*").translate(_SIGNS)
    try:
        value = _value(ast.parse(formula.strip(), mode="eval").body, values)
    except SyntaxError:
        return None
    except ZeroDivisionError:
        return "no number: it divides by zero"
    stated = Fraction(digits.replace(",", "")) * (-1 if right["minus"] else 1)
    places = len(digits.partition(".")[2])
    readings = (value * 100, value) if percent else (value,)  # `1 / 4 × 100 = 25%` has its hundred already
    if any(abs(each - stated) * 2 <= Fraction(1, 10**places) for each in readings):
        return None
    return f"{float(readings[0]):,.{places + 2}f}".rstrip("0").rstrip(".") + ("%" if percent else "")


def _value(node: ast.expr, values: list[Fraction]) -> Fraction:
    if isinstance(node, ast.Constant) and isinstance(node.value, int):
        return values[node.value]
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATIONS:
        return Fraction(_OPERATIONS[type(node.op)](_value(node.left, values), _value(node.right, values)))
    raise SyntaxError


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
    return make_check(_wrong_totals, "table_totals", CROSS_VALIDATION, options)


def _wrong_totals(draft: CheckContext) -> Iterator[Problem]:
    """A total is wrong only if no ordinary reading of its table adds up."""
    blocks, text = draft.outline.blocks, draft.text
    for first, header in enumerate(blocks):
        if header.kind != "header_row":
            continue
        last = first
        while last + 1 < len(blocks) and blocks[last + 1].kind == "row":
            last += 1
        if not re.search(_ANY_TOTAL, text[header.start : blocks[last].end].lower()):
            continue
        titles = [label(title) for _, title in draft.cells(header)]
        rows = [_row(draft.cells(block)) for block in blocks[first + 1 : last + 1]]
        is_rounded = bool(re.search(_ROUNDED, text[max(0, header.start - 300) : blocks[last].end + 300]))
        wrong = dict(_wrong_row_totals(titles, rows))
        for column, title in enumerate(titles):
            if column and not re.search(_DOES_NOT_ADD, title.removeprefix("total ") if title != "price" else ""):
                wrong |= _wrong_column_totals(rows, column, is_rounded)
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


def _wrong_column_totals(rows: Sequence[_TableRow], column: int, is_rounded: bool) -> dict[Cell, Decimal]:
    """The totals that are wrong whether the decimal mark is a point or a comma."""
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
            yield row.cells[column], (since if row.name.startswith(("sub", "小")) else every).readings[0]
        subtotals, previous, since = subtotals + amount.value, amount.value, _Sums()


class _Sums:
    """The ways in which rows may add up: as written, with deductions, without included parts, by bold or plain."""

    def __init__(self) -> None:
        self.readings = [Decimal(0)] * 5
        self.count, self.slack = 0, Decimal(0)
        self.low, self.high = Decimal("Infinity"), Decimal("-Infinity")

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


def _wrong_row_totals(titles: Sequence[str], rows: Sequence[_TableRow]) -> Iterator[tuple[Cell, Decimal]]:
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


def consistent(names: str | Iterable[str], **options: Unpack[Options]) -> Check:
    """Wherever the draft names one of these quantities beside a number, the number is the same, by value and unit."""
    wanted = as_strings(names, "the quantities' names")

    def run(draft: CheckContext) -> Iterator[Problem]:
        for name in wanted:
            stated = list(_stated(draft, name))
            for at, written, value in stated[1:]:
                first_at, first, expected = stated[0]
                if not value.agrees_with(expected):
                    line = draft.outline.position(first_at)[0]
                    yield draft.problem(f'"{name}" is {written} here, but {first} on line {line}.', written, at=at)

    return make_check(run, "consistent", CROSS_VALIDATION, options)


def _stated(draft: CheckContext, name: str) -> Iterator[tuple[int, str, Quantity]]:
    """The number directly before each use of a name ("40 seats"), or else the next one in its sentence."""
    phrase = r"\s+".join(map(re.escape, name.split()))
    for use in re.finditer(rf"(?i)(?<![a-z]){phrase}(?![a-z])", draft.prose):
        sentence = draft.outline.sentence_at(use.start())
        left = max(sentence.start, use.start() - _NEAR_CHARS)
        near = draft.prose[left : min(sentence.end, use.end() + 2 * _NEAR_CHARS)]
        ignored = [each.span() for each in re.finditer(_NOT_A_VALUE, near)]
        for start, end in ignored + [(date.start, date.end) for date in dates(near)]:
            near = near[:start] + "\0" * (end - start) + near[end:]
        numbers = list(quantities(near))
        start, end = use.start() - left, use.end() - left
        before = [each for each in numbers if each.start < start and not near[each.end : start].strip("*_ -")]
        after = [each for each in numbers if end <= each.start <= end + _NEAR_CHARS]
        for number in [*before, *after][:1]:
            at = number.start - (near[number.start - 1 : number.start] in ("$", "€", "£"))
            yield left + at, near[at : number.end], number
