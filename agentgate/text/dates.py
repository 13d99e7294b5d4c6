"""Dates as people write them, compared as dates."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple


class Day(NamedTuple):
    """A date as written, which may lack a part or not exist at all (30 February)."""

    year: int | None
    month: int
    day: int | None

    @property
    def weekday(self) -> str | None:
        if self.year is None or self.day is None:
            return None
        year = self.year - (self.month < 3)  # Sakamoto's method, as the core imports no calendar
        shift = (0, 3, 2, 5, 0, 3, 5, 1, 4, 6, 2, 4)[(self.month - 1) % 12]
        return _WEEKDAYS[(year + year // 4 - year // 100 + year // 400 + shift + self.day) % 7]


class TimeOfDay(NamedTuple):
    start: int
    end: int
    readings: tuple[int, ...]
    """In minutes from midnight. The 5 of "5-9 pm" has two."""
    has_half: bool
    """Whether it says am or pm."""


@dataclass(frozen=True, slots=True)
class WrittenDate:
    start: int
    end: int
    readings: tuple[Day, ...]
    """More than one where the order of day and month is ambiguous, as in 01/02/2024."""

    def is_given_by(self, source: "WrittenDate") -> bool:
        """Whether `source` has this month and day, and no other year. Sources often leave the year to context."""
        return any(
            mine.month == theirs.month
            and mine.day in (None, theirs.day)
            and (mine.year is None or theirs.year in (None, mine.year))
            for mine in self.readings
            for theirs in source.readings
        )


_WEEKDAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
_TIME = re.compile(
    r"(?<![\d:.+])(?P<hour>\d\d?)(?::(?P<minute>[0-5]\d|0)(?::00)?)?"
    r"(?: ?(?P<half>[AaPp])\.?[Mm]\b|(?=(?P<range> ?(?:-|to) ?\d\d?(?::\d\d)? ?[AaPp]\.?[Mm]\b))"
    r"|(?(minute)(?!\d)|(?!)))"
)
_MAY_BE_A_TIME = re.compile(r"\d(?::| ?[AaPp])")
_MONTH_NAMES = (
    "january jan januar janvier enero",
    "february feb februar février febrero",
    "march mar märz mars marzo",
    "april apr avril abril",
    "may mai mayo",
    "june jun juni juin junio",
    "july jul juli juillet julio",
    "august aug août agosto",
    "september sep sept septembre septiembre",
    "october oct oktober octobre octubre",
    "november nov novembre noviembre",
    "december dec dezember décembre diciembre",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_NAME = r"(?P<name>[A-Za-zÀ-ÿ]{3,10}+)"
_NTH = r"(?i:st|nd|rd|th|er)?"
_YEAR = r"[12]\d{3}"
_LONE_YEAR = rf"(?P<year>{_YEAR})\b(?![-/.]\d\d?[-/.]\d)"  # not the opening of a numeric date
_DIGIT = re.compile(r"\d")
_MONTH_OPENING = re.compile("|".join(sorted({name[:3] for name in _MONTHS})))
_WORD = re.compile(r"[a-zà-ÿ]{3,}")
_MARKED_NUMBERS = re.compile(r"\d\d\d\d[-/.]\d|\d[-/.]\d\d\d\d")
_NUMERIC_FORMS = (
    rf"(?<![\d.])(?P<year>{_YEAR})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)(?!\.?\d)",
    rf"(?<![\d.])(?P<first>\d\d?)(?P<mark>[/.-])(?P<second>\d\d?)(?P=mark)(?P<year>{_YEAR})(?!\.?\d)",
)
_IDEOGRAPHIC_FORMS = (rf"(?:(?P<year>{_YEAR})\s?年\s?)?(?P<month>\d\d?)\s?月(?:\s?(?P<day>\d\d?)\s?[日号])?",)
_NAMED_FORMS = (
    rf"\b(?P<day>\d\d?){_NTH}\.?\s++(?:of |de )?{_NAME}\b(?:\.?,?\s++(?:de )?{_LONE_YEAR})?",
    rf"\b{_NAME}\.?\s++(?P<day>\d\d?){_NTH}\b(?![.,:]\d)(?:\s?,?\s+{_LONE_YEAR})?",
    rf"\b{_NAME}\.?,?\s++(?:of |de )?{_LONE_YEAR}",
)


def dates(text: str) -> list[WrittenDate]:
    """Each date in `text`, in order."""
    if not _DIGIT.search(text):
        return []
    # Most text has no date, so each family of forms is tried only after a far cheaper test.
    forms = (
        *(_NUMERIC_FORMS if _MARKED_NUMBERS.search(text) else ()),
        *(_IDEOGRAPHIC_FORMS if "月" in text else ()),
        *(_NAMED_FORMS if _names_a_month(text.lower()) else ()),
    )
    if not forms:
        return []
    candidates = [
        WrittenDate(match.start(), match.end(), readings)
        for form in forms
        for match in re.finditer(form, text)
        if (readings := tuple(_readings(match.groupdict())))
    ]
    found: list[WrittenDate] = []
    for date in sorted(candidates, key=lambda date: (date.start, -date.end)):
        if not found or date.start >= found[-1].end:
            found.append(date)
    return found


def times(text: str) -> list[TimeOfDay]:
    """Each time of day to the minute, on either clock."""
    found = []
    for match in _TIME.finditer(text) if _MAY_BE_A_TIME.search(text) else ():
        hour, half = int(match["hour"]), (match["half"] or "").lower()
        hours = [hour % 12 + 12 * (half == "p")] if half else [hour % 12, hour % 12 + 12] if match["range"] else [hour]
        found.append(
            TimeOfDay(*match.span(), tuple(60 * each + int(match["minute"] or 0) for each in hours), bool(half))
        )
    return found


def _names_a_month(text: str) -> bool:
    return _MONTH_OPENING.search(text) is not None and not _MONTHS.keys().isdisjoint(_WORD.findall(text))


def _readings(parts: dict[str, str | None]) -> Iterator[Day]:
    year, month, day, first, second = (
        int(part) if (part := parts.get(key)) else None for key in ("year", "month", "day", "first", "second")
    )
    if first is not None and second is not None:
        orders = [(second, first)] if parts["mark"] == "." else [(first, second), (second, first)]
        yield from (Day(year, month, day) for month, day in dict.fromkeys(orders) if 1 <= month <= 12)
    elif name := parts.get("name"):
        is_a_verb = name in ("may", "march", "mar") and year is None
        if not is_a_verb and name.lower() in _MONTHS:
            yield Day(year, _MONTHS[name.lower()], day)
    elif month is not None:
        yield Day(year, month, day)
