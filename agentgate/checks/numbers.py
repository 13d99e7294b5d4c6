"""Checks of a draft's numbers: written sums, the totals of tables, and figures that it gives twice."""

import ast
import operator
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import accumulate
from math import prod
from typing import NamedTuple, Unpack

from agentgate.checks import base
from agentgate.checks.base import Check, CheckContext, Options, as_strings, label, make_check
from agentgate.core.records import Problem
from agentgate.formats.cells import number
from agentgate.formats.hidden import visible_in_markdown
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
_RANGE_OR_DATE = r"\d+(?:-\d+|/\d+/\d+)"
_CURRENCIES = "$€£¥₹"
_SIGNS = str.maketrans("×x÷−", "**/-")
_OPERATIONS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}

# For `table_totals`.
_TOTAL = (
    r"(?:(?:grand|sub)[ -]?)?totals?(?: (?:amount|due|costs?|price|budget|spend|payable|hours))?(?: ?\(\D{1,5}\))?"
    r"|sum|summe|gesamt|合计|总计|小计|合計"
)
_ANY_TOTAL = r"total|\b(?:sum|summe|gesamt|net)\b|[合总小][计計]"
_INCLUDED = r"(?i)of which|\bincl|thereof|^[-–—↳]|^&nbsp"
_OVERLAPPING = r"\b(?:unique|distinct)\b"
_ROUNDED = r"(?i)round(?:ed|ing)|approx|thousands|millions|billions|\b000s?\b|[($€£ ](?:k|m|bn)\)"
_SCALE = r"k|mn?|bn?|thousand|[mb]illion"
_WORDS_AROUND = r"(?:[A-Z]{1,2}(?=\$))?(.*?) ?([^\W\d]{0,12})"  # US$5, 5 days
_BLANK = ("", "-", "—")

# For `consistent`.
_NEAR_CHARS = 60
_NOT_A_VALUE = r"\[[^\[\]\n]{1,80}\]|\b[A-Za-z]+-\d+|(?<![$€£\d.,])\b(?:19|20)\d\d\b(?![.,]\d| ?%)"

Cell = tuple[int, str]


def arithmetic(**options: Unpack[Options]) -> Check:
    """Each written sum, such as `3 × $20 = $60` or `15% of 200 is 30`, holds to the digits of its result."""
    return make_check(_wrong_sums, "arithmetic", base.DETERMINISTIC, options)


def _wrong_sums(draft: CheckContext) -> Iterator[Problem]:
    text, done = draft.seen, 0
    for equals in re.finditer(r"(?<![=<>!])=(?!=)|\b(?:equals|is)\b", text):
        right = re.compile(_RIGHT).match(text, equals.end())
        left = right and re.compile(_LEFT).search(text, max(done, equals.start() - _MAX_SUM_CHARS), equals.start())
        done = equals.end()
        if not (left and right) or (equals[0] == "is" and "% of " not in left[0]):
            continue
        if re.search(rf"[\w)] ?{_OPERATOR} ?$|\^$|[-−]$", text[max(0, left.start() - 5) : left.start()]):
            continue  # the tail of something longer, such as `n + 3 + 4`
        if not re.fullmatch(_RANGE_OR_DATE, left[0].strip()) and (expected := _expected(left[0], right)):
            message = f"{left[0].strip()} comes to {expected}."
            yield draft.problem(message, draft.text[left.start() : max(right.end(2), right.end(3))], at=left.start())


def _expected(left: str, right: re.Match[str]) -> str | None:
    """What the result should be; None if it is right, or if units make that a matter of reading."""
    terms = re.findall(_TERM, left)
    digits, percent, word = right.groups()[1:]
    percent = percent or word == "percent"
    adds_a_share = len({bool(each) for _, each, _ in terms}) > 1 and not re.search(r"[*×/÷]| x | of ", left)
    if adds_a_share or _changes_unit(left, right[0], [each for _, _, each in terms], word or ""):
        return None
    values = [Fraction(each.replace(",", "")) / (100 if sign else 1) for each, sign, _ in terms]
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


def _changes_unit(left: str, right: str, words: list[str], word: str) -> bool:
    """As `2 h + 30 min = 2.5 h`, `1/2 cup = 120 ml` and `500k + 500k = 1 million` do."""
    units = {unit_named(each) for each in (*words, word)} - {None}
    scales = {each.lower() if re.fullmatch(_SCALE, each.lower()) else "" for each in (*words, word)}
    result = next((sign for sign in _CURRENCIES if sign in right), word.removesuffix("s"))
    return len(units) > 1 or len(scales) > 1 or (any(words) and result not in left)


def _value(node: ast.expr, values: list[Fraction]) -> Fraction:
    if isinstance(node, ast.Constant) and isinstance(node.value, int):
        return values[node.value]
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATIONS:
        return Fraction(_OPERATIONS[type(node.op)](_value(node.left, values), _value(node.right, values)))
    raise SyntaxError


class _Amount(NamedTuple):
    value: Decimal
    unit: str
    step: Decimal
    """The place of its last digit. 0 for an empty cell."""


def table_totals(**options: Unpack[Options]) -> Check:
    """In each Markdown table, a row or a last column named Total equals its items. On by default."""
    return make_check(_wrong_totals, "table_totals", base.CROSS_VALIDATION, options)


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
        padding = [(0, "")] * len(titles)
        found = ((draft.cells(block) + padding)[: len(titles)] for block in blocks[first + 1 : last + 1])
        rows = [[(at, visible_in_markdown(cell)) for at, cell in row] for row in found]
        is_rounded = bool(re.search(_ROUNDED, text[max(0, header.start - 300) : blocks[last].end + 300]))
        wrong = dict(_wrong_row_totals(titles, rows))
        for column, title in enumerate(titles):
            if column and not re.search(_OVERLAPPING, title):
                wrong |= _wrong_column_totals(rows, column, is_rounded)
        for (at, written), expected in sorted(wrong.items()):
            message = f"The total is {written.strip('*_')}, but its items come to {expected:,}."
            yield draft.problem(message, written, at=at)


def _name(row: Sequence[Cell]) -> str:
    return label(next((text for _, text in row if text), ""))


def _amount(cell: Cell, mark: str = ".") -> _Amount | None:
    bare = cell[1].strip("*_` ").replace("\\$", "$").replace("–", "-")
    if bare in _BLANK:
        return _Amount(Decimal(0), "", Decimal(0))
    parts = re.fullmatch(_WORDS_AROUND, bare)
    if not parts or not (read := number(parts[1], mark)):
        return None
    unit = f"{read[1]} {parts[2].removesuffix('s')}".strip().lower()
    return _Amount(read[0], unit, Decimal(1).scaleb(int(read[0].as_tuple().exponent)))


def _wrong_column_totals(rows: Sequence[Sequence[Cell]], column: int, is_rounded: bool) -> dict[Cell, Decimal]:
    """The totals that are wrong whether the decimal mark is a point or a comma."""
    readings = []
    for mark in ".,":
        amounts = [amount for row in rows if (amount := _amount(row[column], mark))]
        units = {each.unit for each in amounts} - {""}
        if len(amounts) == len(rows) and len(units) <= 1 and ("%" not in units or amounts[0].unit):
            readings.append(dict(_mismatches(rows, column, amounts, "".join(units), is_rounded)))
    return min(readings, key=len, default={})


def _mismatches(
    rows: Sequence[Sequence[Cell]], column: int, amounts: Sequence[_Amount], unit: str, is_rounded: bool
) -> Iterator[tuple[Cell, Decimal]]:
    is_money = re.fullmatch(f"[{_CURRENCIES}]|usd|eur|gbp", unit) is not None
    is_rounded = is_rounded or re.search(rf"%|\b(?:{_SCALE})$", unit) is not None
    items: list[tuple[Sequence[Cell], _Amount]] = []
    since, subtotals, previous = 0, Decimal(0), Decimal(0)
    for row, total in zip(rows, amounts, strict=True):
        if not re.search(_ANY_TOTAL, name := _name(row)):
            items += [(row, total)] if total.step else []
            continue
        is_a_field = row[0][1].strip("*").startswith(("total", "sum", "`"))  # as in a table of parameters
        if total.step and len(items) >= 2 and re.fullmatch(_TOTAL, name) and not is_a_field:
            values = [each.value for _, each in items]
            slack = sum(each.step / 2 for _, each in items if is_rounded or not (is_money or each.step == 1))
            slack = slack and slack + total.step / 2
            readings = [start + each for start in (0, previous, subtotals) for each in _sums(items[since:], column)]
            readings += [*_sums(items, column), previous - sum(values[since:])]
            # Among its items, it may be an average or a peak. An amount of money is one only beside other columns.
            may_be_other = min(values) <= total.value <= max(values) and (len(row) > 2 or not is_money)
            if not may_be_other and all(abs(total.value - each) > slack for each in readings):
                yield row[column], sum(values[since if name.startswith(("sub", "小")) else 0 :], Decimal(0))
        subtotals, previous, since = subtotals + total.value, total.value, len(items)


def _sums(items: Sequence[tuple[Sequence[Cell], _Amount]], column: int) -> Iterator[Decimal]:
    """The ways in which rows may add up. They are tried on the figures, so the rows may be in any language."""
    values = [amount.value for _, amount in items]
    running = [Decimal(0), *accumulate(values)]
    whole = running[-1]
    yield whole
    yield from (whole - 2 * each for each in values[1:])  # one row is a deduction
    yield from (2 * each - whole for each in running[1:])  # the last rows are
    # A row that is broken down by those below it, or that sums up those above it.
    places = {each: at for at, each in enumerate(running)}
    yield whole - sum(each for at, each in enumerate(values) if places.get(running[at + 1] + each, 0) > at + 2)
    yield whole - sum(each for at, each in enumerate(values) if places.get(running[at] - each, at) < at - 1)
    yield whole - sum(each.value for row, each in items if re.search(_INCLUDED, row[0][1]))
    bold = sum((each.value for row, each in items if row[0][1].startswith("**")), Decimal(0))
    yield from (bold, whole - bold)
    if len({each.unit for _, each in items}) > 1:  # a count and a price
        yield Decimal(prod(values))
    for other in range(1, len(items[0][0])) if items else ():  # prices, with their counts in another column
        counts = [count.value for row, _ in items if (count := _amount(row[other]))]
        if other != column and len(counts) == len(values):
            yield sum(map(operator.mul, values, counts), Decimal(0))


def _wrong_row_totals(titles: Sequence[str], rows: Sequence[Sequence[Cell]]) -> Iterator[tuple[Cell, Decimal]]:
    """A Total column is held to a sum or a product only where most of the table's rows show that it is one."""
    if len(titles) < 4 or not re.fullmatch(_TOTAL, titles[-1]):
        return
    full = []
    for row in rows:
        amounts = [each for each in map(_amount, row[1:]) if each and each.step]
        if len(amounts) == len(titles) - 1 and not re.search(_ANY_TOTAL, _name(row)):
            full.append((row[-1], amounts))
    for way in (sum, prod):
        right, wrong = 0, []
        for cell, (*parts, total) in full:
            values = [each.value for each in parts]
            expected = Decimal(way(values))
            slack = total.step / 2 if way is prod else sum(each.step / 2 for each in parts if each.step < 1)
            if abs(expected - total.value) <= slack:
                right += 1
            elif way is prod or not min(values) <= total.value <= max(values):  # a rate or a balance does not add up
                wrong.append((cell, expected))
        if right >= max(2, 2 * len(wrong)):
            yield from wrong
            return


def consistent(names: str | Iterable[str], **options: Unpack[Options]) -> Check:
    """Wherever the draft names one of these quantities beside a number, the number is the same, by value and unit."""
    wanted = as_strings(names, "the quantities' names")

    def run(draft: CheckContext) -> Iterator[Problem]:
        for name in wanted:
            every = list(_stated(draft, name))
            has_unit = any(value.unit for _, _, value, _ in every)
            stated = [(at, written, value) for at, written, value, is_a_count in every if not (is_a_count and has_unit)]
            for at, written, value in stated[1:]:
                first_at, first, expected = stated[0]
                if not value.agrees_with(expected):
                    line = draft.outline.position(first_at)[0]
                    yield draft.problem(f'"{name}" is {written} here, but {first} on line {line}.', written, at=at)

    return make_check(run, "consistent", base.CROSS_VALIDATION, options)


def _stated(draft: CheckContext, name: str) -> Iterator[tuple[int, str, Quantity, bool]]:
    """The number directly before each use of a name ("40 seats"), or else the next one in its sentence.

    With its offset, its text, and whether it may count something else, as in "the budget covers 3 teams".
    """
    phrase = r"\s+".join(map(re.escape, name.split()))
    for use in re.finditer(rf"(?i)(?<![a-z]){phrase}(?![a-z])", draft.seen):
        sentence = draft.outline.sentence_at(use.start())
        left = max(sentence.start, use.start() - _NEAR_CHARS)
        near = draft.seen[left : min(sentence.end, use.end() + 2 * _NEAR_CHARS)]
        ignored = [each.span() for each in re.finditer(_NOT_A_VALUE, near)]
        for start, end in ignored + [(date.start, date.end) for date in dates(near)]:
            near = near[:start] + "\0" * (end - start) + near[end:]
        numbers = list(quantities(near))
        start, end = use.start() - left, use.end() - left
        before = [each for each in numbers if each.start < start and not near[each.end : start].strip("*_ -")]
        after = [each for each in numbers if end <= each.start <= end + _NEAR_CHARS]
        for found in [*before, *after][:1]:
            at = found.start - (near[found.start - 1 : found.start] in tuple(_CURRENCIES))
            is_a_count = not found.unit and found not in before and re.match(r" [^\W\d]", near[found.end :])
            yield left + at, near[at : found.end], found, bool(is_a_count)
