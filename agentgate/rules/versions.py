"""R7: a version holds if the lockfile or the installed metadata has it. A manifest's range settles nothing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from agentgate.codeindex.lockfiles import Inventory, Package, folder_of
from agentgate.rules.rule import Case, Ruling
from agentgate.rules.similarity import only
from agentgate.rules.wording import cues, word_set
from agentgate.text.dates import dates
from agentgate.text.outline import Sentence, cell_at, cells
from agentgate.text.quantities import unit_named
from agentgate.text.words import CJK, FILLER, has_token, one_line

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
_CUES: dict[Tense, re.Pattern[str]] = {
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
_CUE = re.compile("|".join(f"(?P<{tense}>{pattern.pattern})" for tense, pattern in _CUES.items()))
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
_ENDS_THE_THOUGHT = re.compile(r"[`*]{0,2}(?:[.,;)]|\s*(?:$|\|)| (?:and|for|with|in|on|everywhere)\b)")
_USES_A_NAME = re.compile(rf"\b(?:{_USES}) \S+ $")
_IN_A_RELEASE = re.compile(r"\b[Ii]n\s\S+\s(?:version )?$")  # "the fix in lxml 6.2.0"
_OTHER_COLUMN = cues(
    r"""target, new, next, to, after, proposed, planned, latest, min\w*, required, since, old, previous, fixed, added
    removed, upgrade, supported""",
    "目标 最低 最新 升级",
)
_VERSION_COLUMN = cues("versions?, pin(?:ned)?, locked, installed, current, today", "版本")
_OTHER_SECTION = cues(
    r"change ?log, release notes, history, compatibility, benchmarks?, upgrades, (?:proposed|planned) \w+"
    r", after the \w+",
    "更新日志",
)
_LOOK_BACK = 160
_PRECEDENCE = ("own", "locked", "installed", "nested")
# "Redis 7.2" is the server, whatever version the client library of that name has.
_ALSO_PRODUCTS = word_set(
    """redis valkey docker kubernetes elasticsearch opensearch mongodb mysql mariadb postgres postgresql sqlite sqlite3
    neo4j kafka nats consul vault etcd influxdb clickhouse cassandra memcached minio openssl node npm go python java
    rust http http2 tls oauth openapi swagger graphql json yaml toml protobuf unicode"""
)
_AS_A_LIBRARY = cues(r"client, library, package, crate, module, driver, sdk, dependenc\w+, lock\w*, pin\w*")
_THE_PROJECT = re.compile(
    cues(
        r"""(?:the|our|this) (?:current |installed )?(?:project|package|library|sdk|crate)(?:['’]s)?
        (?:the |our )?current (?:version|release), sdk version""",
        "当前版本 项目版本",
    ).pattern
    + r"(?:\W|is|at|on|now|currently|version|[为是])*v?$"
)
_CLAUSE_BREAK = re.compile(r"[;；，]|,\s|\s(?:and|but|while|whereas)\s")
_RELEASE = re.compile(r"(\d+(?:\.\d+)*)(.*)")


@dataclass(frozen=True, slots=True)
class PackageName:
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@dataclass(frozen=True, slots=True)
class VersionMention:
    version: str
    start: int
    end: int
    sentence: Sentence
    names: tuple[PackageName, ...]
    """What it may be the version of, likeliest first: "Jupyter Server", then "Server"."""
    tense: Tense
    pin: str
    """`==` or `@`, where one joins the name to the version."""
    is_marked: bool
    """Whether its spelling or setting shows that it is a version, and not just a number."""

    @property
    def is_exact(self) -> bool:
        return self.tense == "current" or self.pin == "==" or self.version.count(".") >= 2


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
    is_labelled = lead.rstrip(" `:").endswith(("version", "版本"))
    is_marked = has_v or bool(pin) or parts == 3 or not match[0][-1].isdigit() or is_labelled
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
        names = (PackageName(named_after[1], named_after.start(1)),)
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
    word = following[1] if (following := _NEXT_WORD.match(text, match.end())) else ""
    return word in _COUNTED or not word.isascii() or bool(word and unit_named(word))


def _names_before(text: str, left: int, head: int) -> tuple[tuple[PackageName, ...], bool]:
    """The names that lead up to a version, and whether an operator makes it a range."""
    lead = _NOISE.sub(lambda noise: " " * len(noise[0]), text[left:head])
    tokens = list(_TOKEN.finditer(lead))[-8:]
    is_range = bool(tokens) and tokens[-1][0] in "<>~^!≥≤→"
    names: list[PackageName] = []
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
                names += [] if phrase.lower() in _LINKING else [PackageName(phrase, left + first.start())]
        if word.lower() not in _LINKING:
            return tuple(names), is_range
    return (), is_range


def _names_in_row(row: Sentence, offset: int) -> Iterator[PackageName]:
    """The name in each cell to the left."""
    for start, end in cells(row.text):
        name = re.search(r"@?[A-Za-z][\w ./-]*\w", row.text[start:end][:100], re.ASCII)
        if name and row.start + end < offset:
            yield PackageName(name[0], row.start + start + name.start())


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


def versions(case: Case) -> Iterator[Ruling]:
    for mention in case.derived(version_mentions):
        inventory = case.library.derived(Inventory)
        name, records = _package(case, mention, inventory)
        if any(record.version for record in records):
            ruling = _compare(case, mention, name, [record for record in records if record.version])
        else:
            ruling = _unrecorded(mention, records, inventory)
        if ruling:
            yield ruling


def _package(case: Case, mention: VersionMention, inventory: Inventory) -> tuple[PackageName | None, list[Package]]:
    for name in mention.names:
        if records := inventory.named(name.text):
            return name, records
    lead = case.text[max(mention.sentence.start, mention.start - 60) : mention.start].lower()
    if inventory.by_name and mention.is_marked and _THE_PROJECT.search(lead):
        project = inventory.project()
        # "The SDK" is the project only if the sentence names no other package.
        others = [word for word in re.findall(r"[\w@/.-]+", mention.sentence.text[:1000]) if inventory.named(word)]
        return None, project if project and all(project[0] in inventory.named(word) for word in others) else []
    return None, []


def _open(mention: VersionMention, reason: str, why: str, inventory: Inventory) -> Ruling:
    return Ruling(
        start=mention.start,
        end=mention.end,
        verdict="OPEN",
        category="R7",
        reason=reason,
        tried=f"Read {one_line(', '.join(inventory.files), 200)}." if inventory.files else "Looked for a lockfile.",
        why=why + "".join(f" {path} cannot be read ({why})." for path, why in list(inventory.unreadable.items())[:3]),
        next_step="Check the installed version, or add the folder that has the lockfile as a source.",
    )


def _unrecorded(mention: VersionMention, records: Sequence[Package], inventory: Inventory) -> Ruling | None:
    is_a_version = mention.is_marked or mention.tense == "current"
    if mention.tense == "other" or not is_a_version or (mention.sentence.block.kind == "code" and not mention.pin):
        return None
    if records:
        why = f"{records[0].path} names {records[0].name}, but only a lockfile or installed metadata fixes a version."
        return _open(mention, "not_locked", why, inventory)
    is_a_release = mention.version.count(".") == 2 and ("version" in _setting(mention) or mention.tense == "current")
    if is_a_release or (mention.names and ("." in mention.version or mention.pin)):
        return _open(mention, "no_lockfile_entry", "No lockfile or installed metadata records it.", inventory)
    return None


def _compare(case: Case, mention: VersionMention, name: PackageName | None, records: list[Package]) -> Ruling | None:
    ruling = partial(Ruling, start=mention.start, end=mention.end, category="R7")
    inventory, in_scope = case.library.derived(Inventory), _in_scope(case, mention, records)
    standing = min((record.standing for record in in_scope), key=_PRECEDENCE.index)
    deciding = [record for record in in_scope if record.standing == standing]
    matching = [record for record in deciding if _is_that_version(mention, record)]
    doubt = _doubt(case, mention, name, deciding[0])
    if len(matching) == len(deciding) and not doubt and (mention.tense != "other" or mention.version.count(".") >= 2):
        return ruling(verdict="PASS", reason="version_recorded", evidence=(inventory.evidence(matching[0]),))
    if mention.tense == "other":
        return None
    shown = deciding[:10]
    evidence = tuple(map(inventory.evidence, shown))
    listed = "; ".join(f"{each.locator} has {record.version}" for record, each in zip(shown, evidence, strict=True))
    found = f"For {deciding[0].name}, {listed}."
    several_places = len({record.path for record in deciding}) > 1
    if not doubt and only(str(record.version) for record in deciding) is None and (several_places or matching):
        return ruling(
            verdict="UNVERIFIABLE",
            reason="lockfiles_disagree",
            evidence=evidence,
            tried=f"Read every lockfile that records {deciding[0].name}.",
            why=f"{found} The draft does not say which it means.",
            next_step="Name the service or the lockfile in the sentence.",
        )
    if any(_is_that_version(mention, record) for record in in_scope if record.standing == "nested"):
        doubt = doubt or "Another package has its own copy at the version that the draft gives."
    if doubt or mention.tense == "unclear" or not (mention.is_exact or (mention.is_marked and standing != "own")):
        doubt = doubt or "The draft may not mean the version in use."
        return _open(mention, "version_unclear", f"{found} {doubt}", inventory)
    actual = only(str(record.version) for record in deciding)
    # With no word of use, "httpx 0.27.0 has a bug" may well be about another release.
    is_in_use = mention.tense == "current" or _VERSION_COLUMN.search(_setting(mention)) is not None
    is_in_use = is_in_use or _ENDS_THE_THOUGHT.match(case.text[mention.end : mention.sentence.end]) is not None
    if standing == "own":  # a project's manual speaks of its other releases, and of the protocol that it is named for
        is_in_use = mention.tense == "current" and "." in mention.version and not mention.pin
    is_exact = mention.sentence.block.kind != "code" and mention.is_exact and is_in_use
    return ruling(verdict="FAIL", reason="other_version", evidence=evidence, actual=actual, why=found, certain=is_exact)


def _is_that_version(mention: VersionMention, record: Package) -> bool:
    """`2.9` and `2.9.x` cover 2.9.2, but `==2.9` is 2.9.0."""
    claimed = _RELEASE.fullmatch(mention.version.lower())
    recorded = _RELEASE.fullmatch((record.version or "").lower().lstrip("v"))
    if not claimed or not recorded:
        return False
    mine, theirs = ([int(part) for part in each[1].split(".")] for each in (claimed, recorded))
    if claimed[2].startswith((".x", ".*")) or (len(mine) < 3 and not claimed[2] and mention.pin != "=="):
        return [*theirs, 0][: len(mine)] == mine
    if not claimed[2] and not mention.pin and recorded[2].startswith(".post"):  # the same code, packaged again
        return mine == theirs
    suffixes = (claimed[2], recorded[2] if "+" in claimed[2] else recorded[2].partition("+")[0])
    tags = {re.sub(r"[-._]", "", each) for each in suffixes}
    return len(tags) == 1 and [*mine, 0, 0, 0, 0][:5] == [*theirs, 0, 0, 0, 0][:5]


def _in_scope(case: Case, mention: VersionMention, records: list[Package]) -> list[Package]:
    """The records of the ecosystem, service or lockfile that the nearest words name, or else all of them."""
    if mention.pin:
        records = [each for each in records if (each.ecosystem == "python") == (mention.pin == "==")] or records
    if len(records) == 1:
        return records
    sentence = mention.sentence
    before, after = case.text[sentence.start : mention.start][-300:], case.text[mention.end : sentence.end][:300]
    clause = f"{_CLAUSE_BREAK.split(before)[-1]} {_CLAUSE_BREAK.split(after)[0]}"
    headings = sentence.block.headings[: -1 if sentence.block.kind == "row" else None]
    column = [cell_at(sentence, mention.start)[2]] if sentence.block.kind == "row" else []
    for words in (*column, clause, f"{before} {after}", *reversed(headings)):
        for labels in (_service_names, _file_names):
            named = [each for each in records if any(has_token(words.lower(), label) for label in labels(each))]
            if 0 < len(named) < len(records):
                return named
    return records


def _service_names(record: Package) -> list[str]:
    folder = folder_of(record).lower()
    name = folder.rpartition("/")[2]
    return [] if name in ("", record.name.lower()) else [folder, name, re.sub("[-_]", " ", name), record.path.lower()]


def _file_names(record: Package) -> list[str]:
    return [record.path.rpartition("/")[2].lower(), record.ecosystem]


def _doubt(case: Case, mention: VersionMention, name: PackageName | None, record: Package) -> str | None:
    """Why this record may not be about the thing that the draft means."""
    library, unreadable = case.library, case.library.derived(Inventory).unreadable
    if any(path in library.gaps or record.name.lower() in library.read(path).lower() for path in unreadable):
        return "Another file may record it too."
    if name is None or mention.pin or case.text.endswith("`", 0, name.start) or record.standing == "own":
        return None
    if name.text.lower() in _ALSO_PRODUCTS and not _AS_A_LIBRARY.search(_setting(mention)):
        return "The draft may mean the product of that name, not the library."
    earlier = case.text[max(mention.sentence.start, name.start - 30) : name.start]
    if name.text[0].isupper() and re.search(r"\S [A-Z][a-z]+ $", earlier):
        return "The name may be the end of a longer one."
    return None


def _setting(mention: VersionMention) -> str:
    return " ".join([*mention.sentence.block.headings[-1:], mention.sentence.text[:1000]]).lower()
