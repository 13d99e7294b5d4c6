"""Recomputes the expression of an `equals` step. Nothing in it is run, and its length and its values are bounded.

Each figure, date and string in the expression is looked up in the quotes and replaced by a name (`_0`, `_1`). What
remains is parsed as Python and evaluated over exact fractions. Each value carries its units and whether it is only a
constant, so that an expression which could reach any value at all is refused or marked for a second reading.
"""

import ast
import calendar
import operator
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

from agentgate.text.dates import Day, TimeOfDay, WrittenDate, dates, times
from agentgate.text.facts import Quoted
from agentgate.text.normalise import plain
from agentgate.text.quantities import Quantity, Unit, is_conversion_factor, quantities, unit_named

_MAX_CHARS = 1000
_MAX_BITS = 12_000
_UNIT_CONSTANTS = frozenset({7, 12, 24, 30, 52, 60, 365, 1024, 3600, 86_400, 1024**2, 1024**3})
_TEMPERATURE_CONSTANTS = frozenset(map(Decimal, ("1.8", "5", "9", "32", "273.15")))
_PERCENT, _DAY, _HOUR = unit_named("%"), unit_named("day"), unit_named("hour")
_TEXT = re.compile(r'"([^"]*)"')
_SIGNS = str.maketrans({"×": "*", "÷": "/", "^": "**", "\n": " "} | dict.fromkeys("$€£¥₹", ""))
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
_FUNCTIONS: dict[str, Callable[[list[Any]], Any]] = {
    "min": min,
    "max": max,
    "mean": lambda values: sum(values) / len(values),
}
_SYNTAX = 'use only figures, dates, times, today, + - * / **, count("a", "b"), min, max, mean and about'


Operand = Quantity | Day


class BadExpression(ValueError):
    """Its message says what to put right."""


@dataclass(frozen=True, slots=True)
class Intermediate:
    amount: Fraction | date
    units: frozenset[Unit | None] = frozenset()
    """Those of the quoted figures that went into it. `None` is unknown."""
    is_constant: bool = False
    is_ratio: bool = False
    is_time: bool = False
    """A time of day, in hours since midnight."""
    written: Quantity | None = None
    """For a lone figure."""


class Calculation:
    """One expression over the figures of `quoted` and of `earlier` steps. Raises `BadExpression`."""

    def __init__(self, expression: str, quoted: Quoted, earlier: Sequence[Operand], today: Day | None) -> None:
        if len(expression) > _MAX_CHARS:
            raise BadExpression(f"it is over {_MAX_CHARS:,} characters")
        self._quoted, self._earlier, self._today = quoted, earlier, today
        self._operands: list[Intermediate | str] = []
        self.is_approximate = False
        self.needs_a_reader = False
        """Whether it could have been built to reach any value: it scales by a constant, or uses one figure twice."""
        try:
            self.result = self._value(ast.parse(self._formula(expression), mode="eval").body)
        except BadExpression:
            raise
        except ZeroDivisionError:
            raise BadExpression("it divides by zero") from None
        except (SyntaxError, TypeError, ValueError, OverflowError, RecursionError, MemoryError):
            raise BadExpression(f"it cannot be computed; {_SYNTAX}") from None
        if self.result.is_constant:
            raise BadExpression("none of its figures is in the quotes")
        self.needs_a_reader |= self.is_approximate or self.result.written is not None

    def _formula(self, expression: str) -> str:
        """The expression with a numbered name for each operand."""
        text = _TEXT.sub(lambda found: self._named(found[1]), plain(expression, has_marks=False))
        if re.search(r"_\d", _TEXT.sub("", expression)):
            raise SyntaxError
        for day in reversed(dates(text)):
            text = text[: day.start] + self._named(self._date(day, text)) + text[day.end :]
        for time in reversed(times(text)):
            text = text[: time.start] + self._named(self._hours(time, text)) + text[time.end :]
        text = text.replace("/", " / ")
        missing = []
        for figure in reversed(list(quantities(text))):
            written = text[figure.start : figure.end]
            value = self._figure(replace(figure, value=abs(figure.value)), written)
            missing += [] if value else [written]
            text = text[: figure.start] + self._named(value or "") + text[figure.end :]
        if missing:
            raise BadExpression(f"no quote holds {', '.join(dict.fromkeys(reversed(missing)))}")
        return text.translate(_SIGNS).strip()

    def _named(self, operand: Intermediate | str) -> str:
        self._operands.append(operand)
        return f" _{len(self._operands) - 1} "

    def _date(self, written: WrittenDate, text: str) -> Intermediate:
        day = written.readings[0]
        if len(written.readings) > 1:
            raise BadExpression("write each date as YYYY-MM-DD")
        if day not in (self._today, *self._earlier) and not any(map(written.is_given_by, self._quoted.dates)):
            raise BadExpression(f"no quote holds {text[written.start : written.end]}")
        return Intermediate(_as_date(day))

    def _hours(self, time: TimeOfDay, text: str) -> Intermediate:
        if not any(time.readings[0] in each.readings for each in self._quoted.times):
            raise BadExpression(f"no quote holds {text[time.start : time.end]}")
        return Intermediate(Fraction(time.readings[0], 60), frozenset({_HOUR}), is_time=True)

    def _figure(self, figure: Quantity, written: str) -> Intermediate | None:
        if figure.unit == _DAY and len(written.split()) > 2:
            raise BadExpression("only calendar days can be counted")
        is_percent = figure.unit == _PERCENT
        amount = Fraction(figure.value) / (100 if is_percent else 1)
        if sources := self._sources_of(figure):
            units = frozenset(each.unit for each in sources if not is_percent)
            return Intermediate(amount, units, is_ratio=is_percent or amount < 1, written=figure)
        is_constant = amount == 1 or (not figure.unit and self._converts_units(figure))
        return Intermediate(amount, is_constant=True, written=figure) if is_constant else None

    def _converts_units(self, figure: Quantity) -> bool:
        return is_unit_constant(figure.value) or is_conversion_factor(figure) or self._converts_degrees(figure)

    def _converts_degrees(self, figure: Quantity | None) -> bool:
        return figure is not None and figure.value in _TEMPERATURE_CONSTANTS and "°" in self._quoted.text

    def _sources_of(self, figure: Quantity) -> list[Quantity]:
        """The figures that an operand may be: with or without their sign or scale, and a percentage as a fraction."""
        sources = []
        for each in (*self._quoted.figures, *(each for each in self._earlier if isinstance(each, Quantity))):
            size = abs(each.value)
            is_its_fraction = figure.unit is None and figure.value == size / 100 and each.unit == _PERCENT
            if is_its_fraction or figure.agrees_with(replace(each, value=size)):
                sources.append(each)
            elif figure.unit is None and each.precision > 1 and _digits(size) == _digits(figure.value):
                sources.append(replace(each, unit=None))
        return sources

    def _value(self, node: ast.expr) -> Intermediate:
        match node:
            case ast.Name("today") if self._today:
                return Intermediate(_as_date(self._today))
            case ast.Name(name) if isinstance(operand := self._operand(name), Intermediate):
                return operand
            case ast.UnaryOp(ast.USub(), inner):
                value = self._value(inner)
                return replace(value, amount=-_number(value))
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return self._combined(self._value(left), type(sign), self._value(right))
            case ast.Call(ast.Name(name), arguments, []) if arguments:
                return self._called(name, arguments)
        raise SyntaxError

    def _operand(self, name: str) -> Intermediate | str | None:
        return self._operands[int(name[1:])] if re.fullmatch(r"_\d+", name) else None

    def _called(self, name: str, arguments: Sequence[ast.expr]) -> Intermediate:
        if name == "count":
            return self._counted([self._operand(each.id) if isinstance(each, ast.Name) else None for each in arguments])
        values = list(map(self._value, arguments))
        if name == "about" and len(values) == 1:
            self.is_approximate = True
            return values[0]
        if name not in _FUNCTIONS or any(each.is_constant for each in values):
            raise SyntaxError
        units = frozenset[Unit | None]().union(*(each.units for each in values))
        return Intermediate(_FUNCTIONS[name]([each.amount for each in values]), units)

    def _counted(self, items: Sequence[Intermediate | str | None]) -> Intermediate:
        if not all(isinstance(each, str) for each in items):
            raise SyntaxError
        for item, count in Counter(str(each).casefold().strip() for each in items).items():
            if len(self._quoted.find(item)) < count:
                raise BadExpression(f"the quotes do not hold {item!r}{f' {count} times' * (count > 1)}")
        return Intermediate(Fraction(len(items)), frozenset({None}))

    def _combined(self, left: Intermediate, sign: type, right: Intermediate) -> Intermediate:
        if isinstance(left.amount, date) or isinstance(right.amount, date):
            return self._with_a_date(left, sign, right)
        if left.is_time or right.is_time:
            return _with_a_time(left, sign, right)
        if (
            _bits(left.amount) * abs(right.amount) if sign is ast.Pow else _bits(left.amount) + _bits(right.amount)
        ) > _MAX_BITS:
            raise BadExpression("its value is too large")
        amount = Fraction(_OPERATORS[sign](left.amount, right.amount))
        units = left.units | right.units
        if left.is_constant != right.is_constant:
            constant, other = (left, right) if left.is_constant else (right, left)
            if sign in (ast.Add, ast.Sub):
                if constant.amount not in (1, 100) and not self._converts_degrees(constant.written):
                    raise BadExpression(f"no quote holds {constant.amount}, and a constant can only scale a figure")
                self.needs_a_reader |= not (other.is_ratio and constant.amount == 1)
            else:
                self.needs_a_reader |= not (other.is_ratio and constant.amount == 100)
                units |= {None} if constant.amount != 1 else set()
        elif left.written and left.amount == right.amount and not left.is_constant:
            self.needs_a_reader |= len(self._sources_of(left.written)) < 2
        if sign is ast.Div:
            units |= {None} if right.units - {None} else set()
        return Intermediate(amount, units, left.is_constant and right.is_constant, is_ratio=sign is ast.Div)

    def _with_a_date(self, left: Intermediate, sign: type, right: Intermediate) -> Intermediate:
        if isinstance(left.amount, date) and isinstance(right.amount, date) and sign is ast.Sub:
            return Intermediate(Fraction((left.amount - right.amount).days), frozenset({_DAY}))
        if not isinstance(left.amount, date) or sign not in (ast.Add, ast.Sub):
            raise BadExpression("a date comes first, and takes only + or - a period, or - another date")
        if right.is_constant and right.amount != 1:
            raise BadExpression(f"no quote holds {right.amount}")
        unit = (right.written and right.written.unit) or (_DAY if right.units & {None, _DAY} else None)
        if unit is None or unit.dimension not in ("time", "months"):
            raise BadExpression("give the period with its unit, such as 30 days or 2 months")
        self.needs_a_reader |= right.is_constant
        size = _number(right) * Fraction(unit.sizes[0]) * (1 if sign is ast.Add else -1)
        if unit.dimension == "time":
            return Intermediate(left.amount + timedelta(seconds=float(size)))
        year, month = divmod(left.amount.year * 12 + left.amount.month - 1 + int(size), 12)
        return Intermediate(date(year, month + 1, min(left.amount.day, calendar.monthrange(year, month + 1)[1])))

    def gives(self, written: WrittenDate | TimeOfDay | Quantity) -> bool:
        """Whether the result is this date or time, or rounds to this figure. The draft may give a sign in words."""
        amount, units = self.result.amount, self.result.units
        if isinstance(written, WrittenDate):
            return isinstance(self.value, Day) and written.is_given_by(WrittenDate(0, 0, (self.value,)))
        if isinstance(amount, date):
            return False
        if isinstance(written, TimeOfDay):
            return self.result.is_time and amount * 60 in written.readings
        if written.unit not in (None, _PERCENT) and units and units.isdisjoint({None, written.unit}):
            return False
        if self.is_approximate:  # within its last digit that is not a zero
            written = replace(
                written, precision=2 * Decimal(1).scaleb(int(written.value.normalize().as_tuple().exponent))
            )
        value = _decimal(amount if written.value < 0 else abs(amount))
        figures = [each.written for each in self._operands if isinstance(each, Intermediate)]
        is_in_points = bool(figures) and all(each and each.unit == _PERCENT for each in figures)  # 15% - 12% is 3
        readings = (value, value * 100) if written.unit == _PERCENT or is_in_points else (value,)
        return any(written.is_rounded_from(Quantity(each)) for each in readings)

    @property
    def value(self) -> Operand:
        amount = self.result.amount
        return Day(amount.year, amount.month, amount.day) if isinstance(amount, date) else Quantity(_decimal(amount))

    def __str__(self) -> str:
        return str(self.result.amount) if isinstance(self.value, Day) else f"{self.value.value:.10g}"


def _with_a_time(left: Intermediate, sign: type, right: Intermediate) -> Intermediate:
    if left.is_time and right.is_time and sign is ast.Sub:
        return Intermediate((_number(left) - _number(right)) % 24, left.units)
    unit = right.written.unit if right.written else None
    if not (left.is_time and unit and unit.dimension == "time" and sign in (ast.Add, ast.Sub)):
        raise BadExpression("a time comes first, and takes only + or - a period with its unit, or - another time")
    hours = _number(right) * Fraction(unit.sizes[0]) / 3600
    return replace(left, amount=_OPERATORS[sign](left.amount, hours) % 24)


def _as_date(day: Day) -> date:
    if day.year is None or day.day is None:
        raise BadExpression("write each date as YYYY-MM-DD")
    return date(day.year, day.month, day.day)


def _bits(amount: Fraction) -> int:
    return amount.numerator.bit_length() + amount.denominator.bit_length()


def _number(value: Intermediate) -> Fraction:
    if isinstance(value.amount, date):
        raise TypeError
    return value.amount


def _decimal(amount: Fraction) -> Decimal:
    return Decimal(amount.numerator) / amount.denominator


def is_unit_constant(value: Decimal) -> bool:
    """A power of ten, or a factor such as 60."""
    return _digits(value) == (1,) or value in _UNIT_CONSTANTS


def _digits(value: Decimal) -> tuple[int, ...]:
    return value.normalize().as_tuple().digits
