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
_WEEKDAY = "|".join(sorted(_WEEKDAYS, key=len, reverse=True))
_NEAR_CHARS = 48
_THEN_DATE = r"[*_]*(?:,?\s+(?:the |den |der |le )?|\s?[(（]|，|\s[-–—]\s|:\s)[*_]*"
_AFTER_DATE = r"[*_]*(?:\s?[(（](?:a )?|(?:,| is| was| falls on| fell on|, which (?:is|was)) an? )[*_]*"
# "Monday to Friday, 3 March", "every Monday, 4 March onwards" and "The Sun, 5 March" give no date a weekday.
_NOT_OF_ONE_DAY = rf"(?i)(?:(?:{_WEEKDAY})\.?\s?(?:[-–—/,&]|to|through|and|or)|every|each|\bthe)\s?$"
_LEAP_YEAR = 2000


def weekdays(**options: Unpack[Options]) -> Check:
    """A date with a year falls on the weekday that is written beside it. On by default."""
    return make_check(_wrong_weekdays, "weekdays", DETERMINISTIC, options)


def _wrong_weekdays(draft: CheckContext) -> Iterator[Problem]:
    # Years are rarer than the first letters of weekdays, and much quicker to find.
    done = 0
    for year in re.finditer(r"[12]\d\d\d", draft.text) if draft.outline.sentences else ():
        start = max(done, year.start() - _NEAR_CHARS)
        near = draft.text[start : year.end() + _NEAR_CHARS].replace("İ", "I")  # the one letter that lowers to two
        for name in re.finditer(_WEEKDAY, near.lower()):
            done = start + name.end()
            if problem := _wrong_weekday(draft, start + name.start(), done):
                yield problem


def _wrong_weekday(draft: CheckContext, start: int, end: int) -> Problem | None:
    word = draft.text[start:end]
    if re.search("[A-Za-z]", draft.text[start - 1 : start] + draft.text[end : end + 1]):
        return None
    is_short = word.isascii() and len(word) <= 5 and word.lower() not in ("lundi", "lunes", "mardi", "jeudi")
    if (is_short and word.islower()) or draft.prose[start:end] != word:
        return None
    block = draft.outline.sentence_at(start).block
    left = max(block.start, start - _NEAR_CHARS)
    before, after = draft.prose[left:start], draft.prose[end : min(block.end, end + _NEAR_CHARS)]
    beside: list[tuple[int, WrittenDate]] = []
    for date in dates(after)[:1]:
        is_next = re.fullmatch(r"\.?" * is_short + _THEN_DATE, after[: date.start])
        if is_next and not re.search(_NOT_OF_ONE_DAY, before):
            beside.append((end, date))
    for date in dates(before)[-1:]:
        gap = before[date.end :]
        is_stated = re.fullmatch(_AFTER_DATE, gap) and (gap.endswith(" ") or re.match(r"\.?[*_]*[)）]", after))
        ends_it = gap == ", " and not is_short and after[:1] in ("", ".", ";")
        if is_stated or ends_it or (not word.isascii() and not gap.strip()):
            beside.append((left, date))
        elif any(day and day.weekday() == _WEEKDAYS[word.lower()] for day in map(_as_date, date.readings)):
            beside = [] if not gap.strip(" ,:-–") else beside  # it belongs to the date before it
    for offset, date in beside:
        if all(day.year and day.day for day in date.readings) and (fault := _fault(date, word)):
            first, last = min(start, offset + date.start), max(end, offset + date.end)
            written = draft.text[offset + date.start : offset + date.end]
            return draft.problem(f"{written} {fault}.", draft.text[first:last], at=first)
    return None


def _fault(date: WrittenDate, weekday: str) -> str | None:
    days = [day.weekday() for day in map(_as_date, date.readings) if day]
    if _WEEKDAYS[weekday.lower()] in days:
        return None
    names = " or a ".join(dict.fromkeys(_NAMES[day].split()[0] for day in days))
    return f"is a {names}, not {weekday}" if days else "does not exist"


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
        for date in dates(draft.prose):
            faults = [fault(reading) for reading in date.readings]
            if all(faults):
                written = draft.text[date.start : date.end]
                yield draft.problem(f"{written} {faults[0]}.", written, at=date.start)

    return make_check(run, "valid_dates", DETERMINISTIC, options)


def _bound(given: datetime.date | str | None, default: datetime.date) -> datetime.date:
    try:
        return default if given is None else datetime.datetime.fromisoformat(str(given)).date()
    except ValueError:
        raise UsageError(f"{given!r} is not a date. Write it as 2025-03-31.") from None
