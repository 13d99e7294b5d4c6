"""Finds the versions in a draft, the name that each belongs to, and whether it is given as today's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from agentgate.rules.facts.reading import cell_at, cells, cues, word_set
from agentgate.rules.rule import Case
from agentgate.text.dates import dates
from agentgate.text.outline import Sentence
from agentgate.text.quantities import unit_named
from agentgate.text.words import CJK, FILLER

Tense = Literal["current", "unmarked", "unclear", "other"]
"""`current` has a cue such as "we pin". `other` is a range, a target, an example or history. `unclear` may be either:
what a service "requires" can be its pin or its floor.
"""

_VERSION = re.compile(
    r"""\d(?<![0-9A-UW-Za-uw-z.,/$€£#+]\d)\d{0,9}+(?:\.(?:\d{1,10}+|[xX*](?![A-Za-z]))){0,3}+
    (?:[-.]?(?:alpha|beta|rc|dev|post|next|canary|pre|[ab](?=\d))(?:\.?\d+)*+|(?:-0\.|-)\d{14}-[0-9a-f]{12})*+
    (?:\+[a-z][\w.]*\w)?+(?![A-Za-z0-9%/]|_\w|[.,:]\d|-[A-Za-z])""",
    re.VERBOSE | re.ASCII,
)
_JOINS_A_NAME = re.compile(r"[A-Za-z0-9/_-]")
_TOKEN = re.compile(rf"@?[A-Za-z0-9][A-Za-z0-9_./+-]*+(?<![./-])|[{CJK}]+|[<>~^!≥≤→;；|]", re.ASCII)
_NOISE = re.compile(r"\]\([^()\s]*\)|(?<=\w)\[[\w, -]+\](?==)|['’]s\b|(?<![A-Za-z0-9])_+|_+(?![A-Za-z0-9])")
_LINKING = word_set(
    """v ver version versions release is are at to on in pinned locked fixed held resolves resolved stays remains
    currently still now exactly sdk library lib package crate module client driver framework dependency python
    javascript typescript npm js we use installed running"""
)
_LINKING_IDEOGRAPHS = re.compile("(?:的|库|包|当前|目前|版本号?|已|被|锁定|固定|使用|为|是|在|于|到|の|バージョン|は)+")
_NUMBERED = word_set(
    "section chapter figure fig table step item phase clause article appendix part rule page paragraph requirement "
    "control issue rfc see line round tier level stage sprint than about around score ratio factor rate value weight"
)
_COUNTED = word_set("times x k m million billion thousand requests users percent points of per out instances retries")
_USES = r"us(?:e|es|ing)|pin(?:s|ned|ning)?|lock(?:s|ed)?|run(?:s|ning)?|ship(?:s|ping)?|(?:is|are|\w+['’]re|still) on"
_NOT_SO = r"if|when|unless|will|ll|would|should|could|must|can|to|not|never|\w+n['’]t"
_CUES: dict[Tense, str] = {
    "other": cues(
        rf"""(?:{_NOT_SO}) (?:[\w'’]+ ){{0,2}}(?:{_USES})
        (?:since|before|until|from|after|between|than|not)(?=\W+(?:the )?(?:\S+ ){{0,2}}(?:\S*\d|\S*$))
        (?:upgrad|updat|migrat|mov|bump|downgrad|switch|revert|rais)(?:e|es|ed|ing|s)?, roll(?:ed|ing)? ?back
        (?:introduc|add|remov|deprecat|releas|chang|land|dropp)ed, fixed in, new in, bug in, affects?, will, plan to
        prior to, as of, starting, least, minimum, latest, newest, previous(?:ly)?, formerly, old(?:er)?, earlier
        example, e\.g, such as, instead of, try, tried, seit, depuis, desde""",
        "升级 升到 更新 迁移 降级 回退 自从? 从 至少 最低 最新 计划 将 以前 之前 曾 例如",
    ),
    "unclear": cues("was, were, had, used, requir(?:es?|ed|ing), needs?, supports?, compatible", "需要 要求"),
    "current": cues(
        f"""{_USES}, current(?:ly)?, today, assumes?, built (?:on|with), depends? on, appl(?:y|ies) to, covers?
        installed, (?:written|built) (?:for|against)""",
        "使用 锁定 固定 当前 目前 基于 依赖",
    ),
}
_CUE = re.compile("|".join(f"(?P<{tense}>{pattern})" for tense, pattern in _CUES.items()))
_OTHER_AFTER = re.compile(
    r"""[`*_"')\]]{0,3}(?:\+|\s?(?:[-–→]|->|=>|to|through)\s?`?v?\d|,?\s?[<>]|
    ,? \(?(?:or|and) (?:later|newer|above|higher|up|greater|earlier|older|below|lower)| onwards?|
    ,? (?:which )?(?:added|adds|introduce[ds]|removed|removes|dropped|drops|
    fixe[ds]|changed|deprecate[ds]|renamed|broke|had|was|will|came|did|vs|is (?:out|available|required|the latest))\b|
    \s?(?:版本?)?\s?(?:[及或]?(?:以上|以后|以下|更[高新])|之[前后]|起|开始|中?(?:引入|新增|移除|修复)))""".replace(
        "\n    ", ""
    )
)
_NAME_AFTER = re.compile(
    r"[`*]{0,2}(?: (?:release )?of (?:the )?|\s?版本?的\s?)[`*]{0,2}(@?[A-Za-z][\w./-]*\w)", re.ASCII
)
_NEXT_WORD = re.compile(r"[ \u00a0]?([A-Za-z]+|[秒天倍个次])")
_ENDS_THE_THOUGHT = re.compile(r"[`*]{0,2}(?:[.,;)]|\s*$| (?:and|for|with|in|on|everywhere)\b)")
_USES_A_NAME = re.compile(rf"\b(?:{_USES}) \S+ $")
_IN_A_RELEASE = re.compile(r"\b[Ii]n\s\S+\s(?:version )?$")  # "the fix in lxml 6.2.0"
_OTHER_COLUMN = re.compile(
    cues(
        r"target, new, next, to, after, proposed, planned, latest, min\w*, required, since, old, previous, fixed, added"
        r", removed, upgrade, supported",
        "目标 最低 最新 升级",
    )
)
_VERSION_COLUMN = re.compile(cues("versions?, pin(?:ned)?, locked, installed, current, today", "版本"))
_OTHER_SECTION = re.compile(
    cues(
        r"change ?log, release notes, history, compatibility, benchmarks?, upgrades"
        r", (?:proposed|planned) \w+, after the \w+",
        "更新日志",
    )
)
_LOOK_BACK = 160


@dataclass(frozen=True, slots=True)
class Name:
    text: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class VersionMention:
    version: str
    start: int
    end: int
    sentence: Sentence
    names: tuple[Name, ...]
    """What it may be the version of, likeliest first: "Jupyter Server", then "Server"."""
    tense: Tense
    pin: str
    """`==` or `@`, where one joins the name to the version."""
    is_marked: bool
    """Whether its spelling or setting shows that it is a version, and not just a number."""


def version_mentions(case: Case) -> list[VersionMention]:
    found = (_mention(case, match) for match in _VERSION.finditer(case.text))
    return [mention for mention in found if mention]


def _mention(case: Case, match: re.Match[str]) -> VersionMention | None:
    text, (start, end), parts = case.text, match.span(), match[0].count(".") + 1
    if parts == 1 and text[start - 1 : start] == " " and not _ENDS_THE_THOUGHT.match(text, end):
        return None
    has_v = text[start - 1 : start] in ("v", "V")
    head = start - has_v
    if head and _JOINS_A_NAME.match(text, head - 1):
        return None
    lead = text[max(0, head - 40) : head].lower()
    pin = "==" if lead.rstrip().endswith("==") else "@" if lead.endswith("@") else ""
    is_marked = (
        has_v
        or bool(pin)
        or parts == 3
        or not match[0][-1].isdigit()
        or lead.rstrip(" `:").endswith(("version", "版本"))
    )
    if parts == 1 and not is_marked and not _USES_A_NAME.search(lead):
        return None
    sentence = case.outline.sentence_at(start)
    if start < sentence.start or _is_something_else(text, match, is_marked, pin):
        return None
    if sentence.block.kind == "code" and (parts < 3 and not (pin == "==" and parts == 2)):
        return None
    left = max(sentence.start, head - _LOOK_BACK)
    column = ""
    if sentence.block.kind == "row":
        cell_start, _, column = cell_at(sentence, start)
        left = max(left, sentence.start + cell_start)
    names, is_range = _names_before(text, left, head)
    if named_after := _NAME_AFTER.match(text, end, sentence.end):
        names = (Name(named_after[1], *named_after.span(1)),)
    elif not names and sentence.block.kind == "row":
        is_marked = is_marked or _VERSION_COLUMN.search(column.lower()) is not None
        names = tuple(_names_in_row(sentence, start)) if is_marked else ()
    is_other = is_range or _OTHER_AFTER.match(text, named_after.end() if named_after else end, sentence.end)
    tense = "other" if is_other else _tense(case, sentence, text[left:head], column)
    if parts == 1 and tense != "current" and not pin:  # "the v2 API" names a generation, not what is installed
        return None
    return VersionMention(match[0], start, end, sentence, names, tense, pin, is_marked)


def _is_something_else(text: str, match: re.Match[str], is_marked: bool, pin: str) -> bool:
    """An IP address, a date or a measure."""
    if match[0].count(".") == 3 and match[0].replace(".", "").isdigit():
        return pin != "=="
    if is_marked:
        return not pin and len(match[0].rpartition(".")[2]) == 4 and bool(dates(match[0]))
    following = _NEXT_WORD.match(text, match.end())
    return following is not None and (
        following[1] in _COUNTED or not following[1].isascii() or bool(unit_named(following[1]))
    )


def _names_before(text: str, left: int, head: int) -> tuple[tuple[Name, ...], bool]:
    """The names that lead up to a version, and whether an operator makes it a range."""
    lead = _NOISE.sub(lambda noise: " " * len(noise[0]), text[left:head])
    tokens = list(_TOKEN.finditer(lead))[-8:]
    is_range = bool(tokens) and tokens[-1][0] in "<>~^!≥≤→"
    names: list[Name] = []
    for index in reversed(range(len(tokens) - is_range)):
        word, end = tokens[index][0], tokens[index].end()
        if _LINKING_IDEOGRAPHS.fullmatch(word):
            continue
        if not word.isascii() or not word.lstrip("@")[0].isalpha() or word.lower() in _NUMBERED:
            break
        if word.lower() in FILLER - _LINKING or (not names and "," in lead[end:] and "version" not in lead[end:]):
            break
        for first in tokens[max(0, index - 2) : index + 1]:
            phrase = lead[first.start() : end]
            if phrase.replace(" ", "").isalnum() or first is tokens[index]:
                names += [] if phrase.lower() in _LINKING else [Name(phrase, left + first.start(), left + end)]
        if word.lower() not in _LINKING:
            return tuple(names), is_range
    return (), is_range


def _names_in_row(row: Sentence, offset: int) -> Iterator[Name]:
    """The name in each cell to the left."""
    for start, end in cells(row.text):
        if row.start + end < offset and (
            name := re.search(r"@?[A-Za-z][\w ./-]*\w", row.text[start:end][:100], re.ASCII)
        ):
            yield Name(name[0], row.start + start + name.start(), row.start + start + name.end())


def _tense(case: Case, sentence: Sentence, lead: str, column: str) -> Tense:
    headings = sentence.block.headings[: -1 if sentence.block.kind == "row" else None]
    if column and _OTHER_COLUMN.search(column.lower()):
        return "other"
    if tense := _last_cue(lead):
        return tense
    if column and _VERSION_COLUMN.search(column.lower()):
        return "current"
    if _IN_A_RELEASE.search(lead) or any(_OTHER_SECTION.search(each.lower()) for each in headings[1:] or headings):
        return "other"
    if sentence.block.kind in ("code", "item", "row"):  # these take their sense from the line that introduces them
        return _last_cue(_introduction(case, sentence)) or "unmarked"
    return "unmarked"


def _last_cue(text: str) -> Tense | None:
    found = list(_CUE.finditer(text.lower()))
    return next(tense for tense in _CUES if found[-1][tense]) if found else None


def _introduction(case: Case, sentence: Sentence) -> str:
    index = case.outline.index_at(sentence.start)
    earlier = case.outline.sentences[max(0, index - 40) : index]
    lead = next((each for each in reversed(earlier) if each.block.kind in ("paragraph", "heading")), None)
    # "To upgrade, run:" says nothing of what runs today.
    return re.sub(r"\b(?:run|use)\W*$", "", lead.text[-_LOOK_BACK:], flags=re.IGNORECASE) if lead else ""
