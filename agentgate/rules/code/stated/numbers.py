"""The numbers of a draft that measure something: limits, defaults, service levels."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from agentgate.rules.code.reading import Reading
from agentgate.text.dates import dates
from agentgate.text.outline import Sentence
from agentgate.text.quantities import Quantity, Unit, quantities

_NOT_QUANTITIES = re.compile(r"\w+://\S+|(?<![\w.+-])[\w.+-]+@\S+|\]\([^()\s]*\)|\bv?\d+\.\d+\.\w+|\b\d\d?:\d\d\b")
_MAY_HOLD_OTHER = re.compile(r"[:@\]]|\.\d")
_MAY_HOLD_DATE = re.compile(r"\d(?:\d{3}|\s?月|\S{0,2} (?:of |de )?[A-Za-z]{3})|[A-Z][a-z]{2,8}\.? \d")
_COUNTED = re.compile(
    r"[`*]*[ -]?(?:times|retries|attempts|requests|rps|qps|connections|workers|threads|items|rows|characters|tokens"
    r"|messages|frames|bytes|entries|jobs|properties|次|个|条)(?![a-z])"
)
_LABEL_BEFORE = re.compile(
    r"(?:\b(?:step|section|phase|week|day|figure|table|version|python|node(?:\.js)?|chapter|option|round|rfc|iso|q)\s|[#§第])$",
    re.IGNORECASE,
)
_MAY_HOLD_NUMBER = re.compile(
    r"\d|(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|teen|ty|twelve|eleven|twice|hundred)\b",
)


@dataclass(frozen=True)
class Number:
    quantity: Quantity
    start: int
    end: int
    """Past the unit, if it follows with no mark between."""
    digits_end: int
    is_measure: bool
    """It has a unit, or counts something that a system limits."""
    sentence: Sentence


def numbers(reading: Reading) -> Iterator[list[Number]]:
    """The numbers of each sentence of prose."""
    prose = (each for each in reading.outline.sentences if each.block.kind in ("paragraph", "item", "row"))
    return (numbers_in(reading, each) for each in prose)


def numbers_in(reading: Reading, sentence: Sentence) -> list[Number]:
    """Less those in dates, versions, addresses, names and labels."""
    text = sentence.text
    if text.isascii() and not _MAY_HOLD_NUMBER.search(text.lower()):
        return []
    taken = [(each.start, each.end) for each in dates(text)] if _MAY_HOLD_DATE.search(text) else []
    taken += [match.span() for match in _NOT_QUANTITIES.finditer(text)] if _MAY_HOLD_OTHER.search(text) else []
    named = (each for each in reading.in_sentence(sentence.start) if each.kind != "word")
    taken += [(each.start - sentence.start, each.end - sentence.start) for each in named]
    covered = {at for start, end in taken for at in range(start, end)}
    found = [_number(each, sentence) for each in quantities(text) if each.start not in covered]
    return sorted((each for each in found if _is_a_quantity(each, reading.text)), key=lambda each: each.start)


def _number(quantity: Quantity, sentence: Sentence) -> Number:
    text = sentence.text
    if (power := re.compile(r"e(1?\d)\b").match(text, quantity.end)) and quantity.value < 1000:
        written = f"{quantity.value.scaleb(int(power[1])):f}"
        whole = next(quantities(written + text[power.end() : power.end() + 20]))
        end = power.end() + whole.end - len(written)
        quantity = Quantity(whole.value, whole.unit, quantity.start, end)
    digits = re.match(r"[\d,_.]*\d(?:e\d+)?|[A-Za-z]+", text[quantity.start : quantity.end])
    digits_end = quantity.start + (digits.end() if digits else 0)
    end = digits_end if re.search("[`*]", text[quantity.start : quantity.end]) else quantity.end
    is_measure = quantity.unit is not None or _COUNTED.match(text, quantity.end) is not None
    at = sentence.start
    return Number(quantity, at + quantity.start, at + end, at + digits_end, is_measure, sentence)


def _is_a_quantity(number: Number, text: str) -> bool:
    before = text[max(0, number.start - 10) : number.start]
    if _LABEL_BEFORE.search(before) or re.search(r"[A-Za-z][-/]$", before):
        return False
    if not text[number.start].isdigit():
        is_default = re.search(r"(?:defaults? (?:to|is|of)) $", text[max(0, number.start - 12) : number.start])
        return number.is_measure or is_default is not None
    return number.is_measure or not re.match(r"[A-Za-z_]|\.x", text[number.end : number.end + 2])


def in_unit(value: Quantity, unit: Unit | None) -> str | None:
    """The value's digits in another unit, if they come out short."""
    sizes = (
        [(mine, theirs) for mine in value.unit.sizes for theirs in unit.sizes]
        if value.unit and unit
        else [(Decimal(1),) * 2]
    )
    results = [(value.value * mine / theirs).normalize() for mine, theirs in sizes]
    return next((f"{each:f}" for each in results if each == round(each, 2)), None)
