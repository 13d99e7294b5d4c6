"""Checks that dates exist, lie in range, and fall on the weekday that the draft gives them."""

import datetime
import re
from collections.abc import Iterator
from typing import Unpack

from agentgate.checks.base import DETERMINISTIC, Check, CheckContext, Options, make_check
from agentgate.core.errors import UsageError
from agentgate.core.records import Problem
from agentgate.text.dates import Day, WrittenDate, dates

_NAMES = (
    "Monday Mon Montag lundi lunes 星期一 周一 月曜日",
    "Tuesday Tue Tues Dienstag mardi martes 星期二 周二 火曜日",
    "Wednesday Wed Mittwoch mercredi miércoles 星期三 周三 水曜日",
    "Thursday Thu Thur Thurs Donnerstag jeudi jueves 星期四 周四 木曜日",
    "Friday Fri Freitag vendredi viernes 星期五 周五 金曜日",
    "Saturday Sat Samstag samedi sábado 星期六 周六 土曜日",
    "Sunday Sun Sonntag dimanche domingo 星期日 星期天 周日 日曜日",
)
_WEEKDAYS = {name.lower(): number for number, names in enumerate(_NAMES) for name in names.split()}
_WEEKDAY = "|".join(sorted(" ".join(_NAMES).split(), key=len, reverse=True))
# "Sat" and "Sun" need their capital, and only a short name takes a full stop.
_NAME = rf"(?<![A-Za-z])(?P<name>(?![a-z]{{3,4}}\b)(?i:{_WEEKDAY}))(?![A-Za-z])(?:(?<!\w{{6}})\.)?[*_]*"
_NEAR_CHARS = 48
# Brackets, a colon or a dash make a weekday and a date one thing only if nothing else stands in that part.
_ENDS_A_PART = r"[*_]*(?:[ \t]*(?:[.,;:|)）\r\n]|$)|\s+(?:at\s)?\d\d?[:.]\d\d)"
_BEFORE_DATE = rf"{_NAME}(?:,?\s+(?:the |den |der |le )?|，|(?P<apart>\s?[(（]|\s[-–—]\s|:\s))[*_]*$"
_AFTER_DATE = (
    rf"[*_]*(?:(?P<apart>\s?[(（](?:a )?|,? +)|(?:,| is| was| falls on| fell on|, which (?:is|was)) an? |(?![ -~]))"
    rf"[*_]*{_NAME}"
)
# "Monday to Friday, 3 March", "every Monday, 4 March onwards" and "The Sun, 5 March" give no date a weekday.
_NOT_OF_ONE_DAY = rf"(?i)(?:(?:{_WEEKDAY})\.?\s?(?:[-–—/,&]|to|through|and|or)|every|each|\bthe)\s?$"
_LEAP_YEAR = 2000


def weekdays(**options: Unpack[Options]) -> Check:
    """A date with a year falls on the weekday that is written beside it. On by default."""
    return make_check(_wrong_weekdays, "weekdays", DETERMINISTIC, options)


def _wrong_weekdays(draft: CheckContext) -> Iterator[Problem]:
    for block in draft.outline.blocks:
        text, done = draft.seen[block.start : block.end], 0
        for date in dates(text) if re.search(r"[12]\d\d\d", text) else ():
            names = list(_weekdays_beside(date, text, done))
            days = [day.weekday() for day in map(_as_date, date.readings) if day]
            right = [name for name in names if _WEEKDAYS.get(name["name"].lower()) in days]
            done = max([date.end, *(name.end() for name in right[:1])])  # its weekday is not the next date's
            if names and not right and all(day.year and day.day for day in date.readings):
                given, (start, end) = names[0]["name"], names[0].span("name")
                actual = " or a ".join(dict.fromkeys(_NAMES[day].split()[0] for day in days))
                fault = f"is a {actual}, not {given}" if days else "does not exist"
                start, end = block.start + min(start, date.start), block.start + max(end, date.end)
                yield draft.problem(f"{text[date.start : date.end]} {fault}.", draft.text[start:end], at=start)


def _weekdays_beside(date: WrittenDate, text: str, done: int) -> Iterator[re.Match[str]]:
    left = max(done, date.start - _NEAR_CHARS)
    before = re.compile(_BEFORE_DATE).search(text, left, date.start)
    if before and re.search(_NOT_OF_ONE_DAY, text[left : before.start()]):
        before = None
    for name in filter(None, (before, re.compile(_AFTER_DATE).match(text, date.end))):
        if not name["apart"] or re.compile(_ENDS_A_PART).match(text, max(name.end("name"), date.end)):
            yield name


def _as_date(day: Day) -> datetime.date | None:
    try:
        return datetime.date(day.year or _LEAP_YEAR, day.month, 1 if day.day is None else day.day)
    except ValueError:
        return None


def valid_dates(
    *,
    earliest: datetime.date | str | None = None,
    latest: datetime.date | str | None = None,
    **options: Unpack[Options],
) -> Check:
    """Each date outside code exists and, if it has a year, lies between `earliest` and `latest`."""
    first, last = _bound(earliest, datetime.date.min), _bound(latest, datetime.date.max)
    if first > last:
        raise UsageError(f"`earliest` ({first}) is after `latest` ({last}).")

    def fault(reading: Day) -> str | None:
        day = _as_date(reading)
        if day is None:
            return "does not exist"
        if reading.year and day < (first if reading.day else first.replace(day=1)):
            return f"is before {first}"
        return f"is after {last}" if reading.year and day > last else None

    def run(draft: CheckContext) -> Iterator[Problem]:
        for date in dates(draft.seen):
            faults = [fault(reading) for reading in date.readings]
            is_a_count = any(not each.year and (each.day or 0) > 31 for each in date.readings)  # in March 45 people
            if all(faults) and not is_a_count:
                written = draft.text[date.start : date.end]
                yield draft.problem(f"{written} {faults[0]}.", written, at=date.start)

    return make_check(run, "valid_dates", DETERMINISTIC, options)


def _bound(given: datetime.date | str | None, default: datetime.date) -> datetime.date:
    try:
        return default if given is None else datetime.datetime.fromisoformat(str(given)).date()
    except ValueError:
        raise UsageError(f"{given!r} is not a date. Write it as 2025-03-31.") from None
