"""Numbers in digits or words, with their units, compared by value."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import product

from agentgate.text.words import CJK


@dataclass(frozen=True, slots=True)
class Unit:
    dimension: str
    sizes: tuple[Decimal, ...]
    """In the dimension's base unit. A megabyte has two readings."""


@dataclass(frozen=True, slots=True)
class Quantity:
    value: Decimal
    unit: Unit | None = None
    start: int = 0
    end: int = 0
    """Past the unit, where one follows the number."""
    precision: Decimal = Decimal(0)
    """What its last digit is worth: 100,000 in "4.2 million". 0 for a fraction, which is exact."""

    def agrees_with(self, other: "Quantity") -> bool:
        """Equal by value. Units count only where both sides have one."""
        return any(self.value * mine == other.value * theirs for mine, theirs in self._sizes_with(other))

    def is_rounded_from(self, other: "Quantity") -> bool:
        """Whether `other` rounds to this at the precision written.

        One digit says too little to settle a tie or to span units: 4.5 stars are not 5, nor ten days a week.
        """
        if self.value == other.value and self.unit is other.unit:
            return True
        is_coarse = abs(self.value) < 10 * self.precision
        for mine, theirs in self._sizes_with(other) if self.value else ():
            gap, reach = 2 * abs(self.value * mine - other.value * theirs), self.precision * mine
            if (gap < reach and mine == theirs) if is_coarse else gap <= reach:
                return True
        return self.agrees_with(other)

    def _sizes_with(self, other: "Quantity") -> Iterable[tuple[Decimal, Decimal]]:
        if self.unit is None or other.unit is None:
            return [(_ONE, _ONE)]
        if self.unit == other.unit:
            return [(self.unit.sizes[0],) * 2]
        return product(self.unit.sizes, other.unit.sizes) if self.unit.dimension == other.unit.dimension else ()


_UNIT_TABLE: list[tuple[str, str, tuple[int | str, ...]]] = [
    ("time", "ns nanosecond", ("1e-9",)),
    ("time", "µs microsecond", ("1e-6",)),
    ("time", "ms msec milli millisecond 毫秒", ("0.001",)),
    ("time", "s sec second 秒", (1,)),
    ("time", "min minute 分钟", (60,)),
    ("time", "h hr hour 小时 時間", (3600,)),
    ("time", "day 天", (86_400,)),
    ("time", "week 周", (604_800,)),
    ("months", "month 个月", (1,)),
    ("months", "yr year", (12,)),
    ("bytes", "byte 字节", (1,)),
    ("bytes", "kb kilobyte", (10**3, 2**10)),
    ("bytes", "mb megabyte", (10**6, 2**20)),
    ("bytes", "gb gigabyte", (10**9, 2**30)),
    ("bytes", "tb terabyte", (10**12, 2**40)),
    ("bytes", "kib", (2**10,)),
    ("bytes", "mib", (2**20,)),
    ("bytes", "gib", (2**30,)),
    ("percent", "% ％ percent pct", (1,)),
    ("celsius", "°c celsius", (1,)),
    ("fahrenheit", "°f fahrenheit", (1,)),
    ("dollars", "$ usd dollar", (1,)),
    ("dollars", "cent", ("0.01",)),
    ("euros", "€ eur euro", (1,)),
    ("sterling", "£ gbp", (1,)),
    ("length", "mm millimetre millimeter", ("0.001",)),
    ("length", "cm centimetre centimeter", ("0.01",)),
    ("length", "metre meter", (1,)),
    ("length", "km kilometre kilometer", (1000,)),
    ("length", "mile", ("1609.344",)),
    ("length", "ft foot feet", ("0.3048",)),
    ("length", "inch inches", ("0.0254",)),
    ("mass", "µg mcg microgram", ("1e-6",)),
    ("mass", "mg milligram", ("0.001",)),
    ("mass", "g gram", (1,)),
    ("mass", "kg kilogram", (1000,)),
    ("mass", "lb", ("453.59237",)),
    ("mass", "oz ounce", ("28.349523125",)),
    ("mass", "tonne", (10**6,)),
    ("volume", "ml millilitre milliliter", ("0.001",)),
    ("volume", "litre liter", (1,)),
    ("volume", "gallon", ("3.785411784", "4.54609")),
    *(
        (dimension, prefix + symbol, (1000**power,))
        for dimension, symbol in (("bit rate", "bps"), ("frequency", "hz"), ("power", "w"), ("energy", "wh"))
        for power, prefix in enumerate(("", "k", "m", "g"))
        if prefix + symbol != "w"  # "2w" is as often weeks
    ),
]
_UNITS = {
    name: Unit(dimension, tuple(map(Decimal, sizes)))
    for dimension, names, sizes in _UNIT_TABLE
    for name in names.split()
}

_ONES = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SMALL = {word: value for value, word in enumerate(_ONES.split())}
_SMALL |= {word: 20 + 10 * index for index, word in enumerate(_TENS.split())}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SCALES |= {"lakh": 10**5, "crore": 10**7}
_SCALES_AFTER_DIGITS = (
    _SCALES
    | dict.fromkeys(("millions", "millionen", "mio", "millones", "milioni", "miljoen"), 10**6)
    | dict.fromkeys(("milliard", "milliards", "milliarde", "milliarden", "mrd", "miliardi", "miljard"), 10**9)
)
_SHORT_SCALES = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9, "万": 10**4, "亿": 10**8}
_CURRENCY_SIGNS = ("$", "€", "£")
_ONE = Decimal(1)
_TIMES = {"once": 1, "twice": 2, "thrice": 3}
_NUMBER_WORDS = frozenset({*_SMALL, *_SCALES, *_TIMES, "half", "quarter"})

_SPACE = " \u00a0\u2009\u202f"
_OPENINGS = sorted({word[:3] for word in _NUMBER_WORDS})
_INITIALS = "".join(sorted({each[0] + each[0].upper() for each in _OPENINGS}))
# The first line only rules out most places cheaply.
_TOKEN = re.compile(
    rf"""(?<![A-Za-z])(?=[\d¼-¾⅐-⅞{_INITIALS}])(?=[^A-Za-z]|(?ai:{"|".join(_OPENINGS)}))
    (?<![^\W{CJK}])(?<!\d\.)
    (?: (?<!/)(?:(?P<whole>\d{{1,9}})[ ]?)??
        (?: (?P<vulgar>[¼-¾⅐-⅞]) | (?<!\d)(?P<over>1/[2348]|2/3|3/[48]|[57]/8)(?![\d/]|\.\d) )
      | (?P<digits> (?: \d{{1,3}}(?:[,_]\d{{3}})+(?!\d) | \d\d?(?:,\d\d)+,\d{{3}}(?!\d)
                      | (?<![\d][-:/])[1-9]\d{{0,2}}(?:[{_SPACE}'’]\d{{3}})+(?![\d%]|,\d{{3}}|-\d+-\d)
                      | (?P<points> (?<=€)[1-9]\d{{0,2}}(?:\.\d{{3}})+ | [1-9]\d{{0,2}}(?:\.\d{{3}}){{2}}(?![.\d])
                          | [1-9]\d{{0,2}}(?:\.\d{{3}})+(?=,\d\d(?![\d,.]\d)|[{_SPACE}]?(?:€|(?i:eur))) )
                      | \d{{1,40}} )
                    (?:\.\d{{1,40}}|,\d\d?(?![\d,]))? )
        (?!\.?\d)
      | (?P<word>[A-Za-z]{{3,9}})(?![^\W{CJK}]) )""",
    re.VERBOSE,
)
# A minus that joins nothing, or the brackets of accounts: around a whole cell, or inside the sign of the currency.
_MINUS_BEFORE = re.compile(r"(?:(?<![^\s(=`\[:|*,\"])[-−][$€£]?|[$€£][-−(])\Z")
_MAY_NEGATE = ("-", "−", "(", *_CURRENCY_SIGNS)
_CELL_OPENS, _CELL_CLOSES = re.compile(r"\|[ *]*\([$€£]?\Z"), re.compile(r"%?\)[ *]*(?:\||$)")
_OF_A_WHOLE = re.compile(r" (?:of )?an?(?= ([A-Za-z]+))")
_AND_A_HALF = re.compile(r" and a half\b")
# A comma with no space after it and a word beside it parts cells, and so do those of a bare list of numbers.
_ROW = re.compile(r"[A-Za-z](?:-?\d+)?,\d|\d,[A-Za-z]|\[\d[\d.,]*\]|\(\d+,\d+,\d{1,2}[,)]|\(\d{4,},\d")
_HAN_DIGITS = "零一二三四五六七八九"
# Only before a measure, and never 一 alone: these characters are also parts of ordinary words.
_HAN_NUMBER = rf"(?<![\d第])(?!一[^十百千万])[{_HAN_DIGITS}两十百千万]{{1,20}}(?=[天周秒次元]|个月|小时|分钟)"
_NEXT_WORD = re.compile(r"(?:[ -]and|[`*]+)?[ \u00a0\n-]([A-Za-z]+)\b")
_SHORT_SCALE = re.compile(rf"(?:k|K|M|B|bn|(?P<of_money>mn?|b))(?![^\W{CJK}])|[万亿]")
_EXPONENT = re.compile(r"e([-+]?[01]?\d)(?![\w-])")
_UNIT_AFTER = re.compile(
    r"[`*]*(?:[ \u00a0\u202f-]|\n(?!\w+ ?[:=(]))?(?:(?:business|working|calendar) )?"
    r"(per cent|[kKMG]b/s|°[CF]|[A-Za-zµμ]+|[%％€£]|毫秒|分钟|小时|時間|个月|字节|[秒天周])"
)
_UNIT_IN_NAME = re.compile(r"(?:_([A-Za-z]+)|[a-z]([A-Z][a-z]+))[\"']?\s*(?::\s*\w+\s*)?[=:]\s*[\"']?$")
_MANNER = re.compile(
    r"(?::\d\d)? ?(?P<half>[ap])\.?m\b| (?:times|retries|attempts)\b(?! (?:per|an?|each|every) )"
    r"|(?: [a-z]+)?(?: (?:per|an?|each|every) |/)(?P<period>[a-z]+)\b",
    re.IGNORECASE,
)
_COUNTS_TIMES = re.compile(r"\s*(?:[.,;)]|$|(?:a|an|per|every|each)\b)")


def unit_named(name: str) -> Unit | None:
    """The unit that a word such as `ms`, `Seconds` or `MiB` names."""
    name = name.replace("b/s", "bps").casefold().replace(" ", "").replace("μ", "µ")
    return _UNITS.get(name) or (_UNITS.get(name[:-1]) if len(name) > 2 and name.endswith("s") else None)


def with_cells_apart(text: str, *, is_csv: bool = False) -> str:
    """With a space after each comma between cells: `Leeds,4,250` does not hold 4,250."""

    def parted(line: str) -> str:
        if not ((is_csv and ";" not in line) or _ROW.search(line)):  # where semicolons part cells, commas are decimal
            return line
        return re.sub(r'"[^"\n]*"|,', lambda piece: ", " if piece[0] == "," else piece[0], line)

    return "\n".join(map(parted, text.split("\n"))) if re.search(r"\d,\d", text) else text


def is_conversion_factor(figure: Quantity) -> bool:
    """Whether it is the ratio of two units, to three digits or more: 1.609, 2.54."""
    sizes = [(unit.dimension, size) for unit in _UNITS.values() for size in unit.sizes]
    ratios = (mine / theirs for (one, mine), (other, theirs) in product(set(sizes), repeat=2) if one == other)
    is_precise = figure.precision < 1 and figure.value >= 100 * figure.precision
    return is_precise and any(2 * abs(ratio - figure.value) <= figure.precision for ratio in ratios)


def quantities(text: str) -> Iterator[Quantity]:
    """Each number in `text`. Digits inside a name or a three-part version are not numbers."""
    last = None
    for number in _single_numbers(text):
        if last and last.unit and (both := _as_one(last, number, text[last.end : number.start])):
            number = both
        elif last:
            yield last
        last = number
    yield from [last] if last else ()
    for match in () if text.isascii() else re.finditer(_HAN_NUMBER, text):
        unit, end = _read_unit(text, *match.span())
        yield Quantity(_read_han(match[0]), unit, match.start(), end)


def _as_one(large: Quantity, small: Quantity, between: str) -> Quantity | None:
    """ "1 hour and 30 minutes" is 90 minutes."""
    if not (large.unit and small.unit) or large.unit.dimension != small.unit.dimension or between not in (" ", " and "):
        return None
    ratio = large.unit.sizes[0] / small.unit.sizes[0]
    return (
        replace(small, value=large.value * ratio + small.value, start=large.start) if small.value < ratio > 1 else None
    )


def _single_numbers(text: str) -> Iterator[Quantity]:
    done = 0
    for match in _TOKEN.finditer(text):
        start, end = match.span()
        if start < done:
            continue
        if match["digits"]:
            value, precision, end = _read_digits(text, match)
        elif not match["word"]:
            over, _, under = (
                (match["over"] or unicodedata.normalize("NFKC", match["vulgar"])).replace("⁄", "/").partition("/")
            )
            value, precision = int(match["whole"] or 0) + Decimal(over) / Decimal(under), Decimal(0)
        elif (word := match["word"].lower()) in _NUMBER_WORDS and _is_a_count(word, text, start, end):
            value, precision, end = _read_words(text, word, end)
        else:
            continue
        unit, done = _read_unit(text, start, end)
        yield Quantity(value, unit, start, done, precision)


def _read_han(numerals: str) -> Decimal:
    total = group = digit = 0
    for each in numerals.replace("两", "二"):
        if each in _HAN_DIGITS:
            digit = _HAN_DIGITS.index(each)
        elif each == "万":
            total, group, digit = ((group + digit) or 1) * 10_000, 0, 0
        else:
            group, digit = group + (digit or 1) * 10 ** ("十百千".index(each) + 1), 0
    return Decimal(total + group + digit)


def _read_digits(text: str, match: re.Match[str]) -> tuple[Decimal, Decimal, int]:
    digits, (start, end) = match["digits"], match.span()
    if not digits.isdigit():
        digits = digits.replace(".", "") if match["points"] else digits
        digits = re.sub(r"[^\d.]", "", re.sub(r",(?=\d\d?$)", ".", digits))  # a last, short group is a decimal
    before = text[max(0, start - 8) : start]
    if before.endswith(".") and "." not in digits and before[-2:-1] in " (=$":
        digits = f"0.{digits}"
    value, precision = Decimal(digits), _ONE.scaleb(-len(digits.partition(".")[2])) if "." in digits else _ONE
    if before.endswith(_MAY_NEGATE) and (
        _MINUS_BEFORE.search(before) or (_CELL_OPENS.search(before) and _CELL_CLOSES.match(text, end))
    ):
        value = -value
    scale: Decimal | int = 1
    if (power := _EXPONENT.match(text, end)) and abs(value) < 1000 and not before.endswith(("#", "-", "/")):
        scale, end = _ONE.scaleb(int(power[1])), power.end()
    elif (short := _SHORT_SCALE.match(text, end)) and (before.endswith(_CURRENCY_SIGNS) or not short["of_money"]):
        scale, end = _SHORT_SCALES[short[0].lower()], short.end()
    elif (word := _NEXT_WORD.match(text, end)) and "and" not in word[0].split():
        scale, end = (named, word.end()) if (named := _SCALES_AFTER_DIGITS.get(word[1].lower())) else (1, end)
    return value * scale, precision * scale, end


def _is_a_count(word: str, text: str, start: int, end: int) -> bool:
    if word in ("half", "quarter"):
        whole = _OF_A_WHOLE.match(text, end)
        return whole is not None and (whole[1] in _SCALES or unit_named(whole[1]) is not None)
    if word == "one":  # alone, it is as often an article or a pronoun
        after = _read_words(text, word, end)[2]
        return after > end or _read_unit(text, start, end)[0] is not None
    return word != "once" or _COUNTS_TIMES.match(text, end) is not None


def _read_words(text: str, word: str, end: int) -> tuple[Decimal, Decimal, int]:
    if word in _TIMES:
        return Decimal(_TIMES[word]), Decimal(0), end
    if word in ("half", "quarter") and (whole := _OF_A_WHOLE.match(text, end)):
        value = Decimal(_SCALES.get(whole[1], 1)) / (2 if word == "half" else 4)
        return value, Decimal(0), whole.end(1) if whole[1] in _SCALES else whole.end()
    total = group = Decimal(0)
    while True:
        if word in _SMALL:
            group += _SMALL[word]
            if half := _AND_A_HALF.match(text, end):
                group, end = group + Decimal("0.5"), half.end()
        elif _SCALES[word] < 1000:
            group = (group or Decimal(1)) * _SCALES[word]
        else:
            total, group = total + (group or 1) * _SCALES[word], Decimal(0)
        following = _NEXT_WORD.match(text, end)
        if following is None or not _continues(word, following):
            return total + group, Decimal(_SCALES[word] if _SCALES.get(word, 0) >= 1000 else 0), end
        word, end = following[1].lower(), following.end()


def _continues(word: str, following: re.Match[str]) -> bool:
    """`twenty five` and `hundred and six` are one number each; `two three` and `five and six` are not."""
    after = following[1].lower()
    if word in _SCALES:
        return after in _SMALL or _SCALES.get(after, 0) > _SCALES[word]
    if following.start(1) - following.start() > 1:
        return False
    return after in _SCALES or (_SMALL[word] >= 20 and 0 < _SMALL.get(after, 0) < 10)


def _read_unit(text: str, start: int, end: int) -> tuple[Unit | None, int]:
    if (sign := text[max(0, start - 2) : start].rstrip("-−(")[-1:]) in _CURRENCY_SIGNS:
        return _UNITS[sign], end
    if (after := _UNIT_AFTER.match(text, end)) and (unit := unit_named(after[1])):
        return unit, after.end()
    before = text[max(0, start - 40) : start]
    if ("=" in before or ":" in before) and (name := _UNIT_IN_NAME.search(before)):
        suffix = name[1] or name[2]
        if suffix.lower() != "min":  # `size_min = 3` is a minimum
            return unit_named(suffix), end
    return None, end


def _manner_of(text: str, quantity: Quantity) -> str | None:
    """What the words after a number say of it besides its unit: "per minute", "pm", "times"."""
    found = _MANNER.match(text, quantity.end)
    if found is None:
        return None
    if period := found["period"]:
        unit = unit_named(period)
        return f"per {unit.dimension} {unit.sizes[0]}" if unit else "per night" if period.lower() == "night" else None
    return f"{found['half'].lower()}m" if found["half"] else "times"


def is_same_measure(text: str, quantity: Quantity, other_text: str, other: Quantity) -> bool:
    """False for "100 per second" and "100 per minute", and for "30 times" and "30 s"."""
    mine, theirs = _manner_of(text, quantity), _manner_of(other_text, other)
    if mine and theirs:
        return mine == theirs
    return not (mine == "times" and other.unit) and not (theirs == "times" and quantity.unit)
