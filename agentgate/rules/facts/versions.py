"""R7: a version holds if the lockfile or the installed metadata has it. A manifest's range settles nothing."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from agentgate.codeindex.lockfiles import Inventory, Package, folder_of
from agentgate.rules.facts.reading import cell_at, cues, only, word_set
from agentgate.rules.facts.version_mentions import Name, VersionMention, version_mentions
from agentgate.rules.rule import Case, Ruling
from agentgate.sources.library import Library
from agentgate.text.words import one_line, whole_occurrences

_PRECEDENCE = ("own", "locked", "installed", "nested")
# "Redis 7.2" is the server, whatever version the client library of that name has.
_ALSO_PRODUCTS = word_set(
    """redis valkey docker kubernetes elasticsearch opensearch mongodb mysql mariadb postgres postgresql sqlite sqlite3
    neo4j kafka nats consul vault etcd influxdb clickhouse cassandra memcached minio openssl node npm go python java
    rust http http2 tls oauth openapi swagger graphql json yaml toml protobuf unicode"""
)
_AS_A_LIBRARY = re.compile(cues(r"client, library, package, crate, module, driver, sdk, dependenc\w+, lock\w*, pin\w*"))
_THE_PROJECT = re.compile(
    cues(
        r"""(?:the|our|this) (?:current |installed )?(?:project|package|library|sdk|crate)(?:['’]s)?
        (?:the |our )?current (?:version|release), sdk version""",
        "当前版本 项目版本",
    )
    + r"(?:\W|is|at|on|now|currently|version|[为是])*v?$"
)
_CLAUSE_BREAK = re.compile(r"[;；，]|,\s|\s(?:and|but|while|whereas)\s")
_LABEL_WORDS = 14  # "Target: Django 5.1" states a version; a long sentence may just talk about one
_RELEASE = re.compile(r"(\d+(?:\.\d+)*)(.*)")


def versions(case: Case) -> Iterator[Ruling]:
    for mention in case.derived(version_mentions):
        inventory = case.library.derived(Inventory)
        name, records = _subject(case, mention, inventory)
        if any(record.version for record in records):
            ruling = _judge(case, mention, name, [record for record in records if record.version], inventory)
        else:
            ruling = _unrecorded(mention, records, inventory)
        if ruling:
            yield ruling


def _subject(case: Case, mention: VersionMention, inventory: Inventory) -> tuple[Name | None, list[Package]]:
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


def _judge(
    case: Case, mention: VersionMention, name: Name | None, records: list[Package], inventory: Inventory
) -> Ruling | None:
    ruling = partial(Ruling, start=mention.start, end=mention.end, category="R7")
    in_scope = _in_scope(case, mention, records)
    standing = min((record.standing for record in in_scope), key=_PRECEDENCE.index)
    deciding = [record for record in in_scope if record.standing == standing]
    matching = [record for record in deciding if _is_that_version(mention, record)]
    doubt = _doubt(case, mention, name, deciding[0], inventory)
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
    if doubt or not _is_firm(case, mention, name, deciding[0]):
        return _open(
            mention, "version_unclear", f"{found} {doubt or 'The draft may not mean the version in use.'}", inventory
        )
    actual = only(str(record.version) for record in deciding)
    is_exact = mention.sentence.block.kind != "code" and (
        mention.tense == "current" or mention.pin == "==" or mention.version.count(".") >= 2
    )
    return ruling(verdict="FAIL", reason="other_version", evidence=evidence, actual=actual, why=found, certain=is_exact)


def _is_that_version(mention: VersionMention, record: Package) -> bool:
    """`2.9` and `2.9.x` cover 2.9.2, but `==2.9` is 2.9.0."""
    claimed, recorded = (
        _RELEASE.fullmatch(each.lower().lstrip("v")) for each in (mention.version, record.version or "")
    )
    if not claimed or not recorded:
        return False
    mine, theirs = ([int(part) for part in each[1].split(".")] for each in (claimed, recorded))
    if claimed[2].startswith((".x", ".*")) or (len(mine) < 3 and not claimed[2] and mention.pin != "=="):
        return [*theirs, 0][: len(mine)] == mine
    if not claimed[2] and not mention.pin and recorded[2].startswith(".post"):  # the same code, packaged again
        return mine == theirs
    tags = {
        re.sub(r"[-._]", "", each[2] if "+" in claimed[2] else each[2].partition("+")[0])
        for each in (claimed, recorded)
    }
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
            named = [each for each in records if any(_stands_in(words.lower(), label) for label in labels(each))]
            if 0 < len(named) < len(records):
                return named
    return records


def _service_names(record: Package) -> list[str]:
    folder = folder_of(record).lower()
    name = folder.rpartition("/")[2]
    return [] if name in ("", record.name.lower()) else [folder, name, re.sub("[-_]", " ", name), record.path.lower()]


def _file_names(record: Package) -> list[str]:
    return [record.path.rpartition("/")[2].lower(), record.ecosystem]


def _stands_in(text: str, label: str) -> bool:
    return any(True for _ in whole_occurrences(text, label))


def _doubt(case: Case, mention: VersionMention, name: Name | None, record: Package, inventory: Inventory) -> str | None:
    """Why this record may not be about the thing that the draft means."""
    if any(_may_record(case.library, path, record.name) for path in inventory.unreadable):
        return "Another file may record it too."
    if name is None or mention.pin or _is_in_code_font(case, name) or record.standing == "own":
        return None
    if name.text.lower() in _ALSO_PRODUCTS and not _AS_A_LIBRARY.search(_setting(mention)):
        return "The draft may mean the product of that name, not the library."
    earlier = case.text[max(mention.sentence.start, name.start - 30) : name.start]
    if name.text[0].isupper() and re.search(r"\S [A-Z][a-z]+ $", earlier):
        return "The name may be the end of a longer one."
    return None


def _may_record(library: Library, path: str, name: str) -> bool:
    return path in library.gaps or name.lower() in library.read(path).lower()


def _setting(mention: VersionMention) -> str:
    return " ".join([*mention.sentence.block.headings[-1:], mention.sentence.text[:1000]]).lower()


def _is_in_code_font(case: Case, name: Name) -> bool:
    return case.text.endswith("`", 0, name.start)


def _is_firm(case: Case, mention: VersionMention, name: Name | None, record: Package) -> bool:
    """Whether a mismatch is an error. "A weight of six 1.5" states no version in use."""
    if mention.tense == "unclear":
        return False
    if mention.tense == "current" or mention.pin == "==" or mention.version.count(".") >= 2:
        return True
    if record.standing == "own":  # a project's documents speak of its other releases all the time
        return False
    is_plainly_a_package = name is None or _is_in_code_font(case, name)
    kind, is_short = mention.sentence.block.kind, len(mention.sentence.text.split(None, _LABEL_WORDS)) <= _LABEL_WORDS
    return is_short and kind != "heading" and (mention.is_marked or is_plainly_a_package or kind in ("item", "row"))
