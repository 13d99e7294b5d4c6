"""R7: the names of dependencies. One that is nowhere, and a slip away from a recorded package, is misspelt."""

import re
from collections.abc import Iterator
from functools import partial

from agentgate.codeindex.lockfiles import Inventory, Package, loose_name
from agentgate.rules.facts.reading import (
    cues,
    current_paths,
    is_prose,
    only,
    typos_between,
)
from agentgate.rules.facts.version_mentions import Name, version_mentions
from agentgate.rules.mentions.stance import stance_at
from agentgate.rules.rule import Case, Ruling
from agentgate.text.words import FILLER, whole_occurrences

_NAME = r"@?[A-Za-z][A-Za-z0-9_./-]{0,100}+(?<![./-])"
_INSTALL = re.compile(
    r"\b(?:pip3?|pipx|uv|poetry|pdm|npm|pnpm|yarn|cargo|go) (?:install|add|get|i) ([^`\n#&|;]{1,300})"
)
_ARGUMENT = re.compile(rf"(?<!\S)(?<!-r )(?<!-c )(?<!-e )[\"']?({_NAME})")
_LIST_FOLLOWS = re.compile(
    cues(r"depends? on, dependenc(?:y|ies)(?: (?:are|is|includes?|on))?, rel(?:y|ies) on, pins?, pulls? in", "依赖于?"),
    re.IGNORECASE,
)
_LISTED = re.compile(
    rf"(?:[\s:：,、和*]|and\b|the\b){{1,8}}`?({_NAME})`?(?: v?\d[\w.]*)?(?: for \w+(?: \w+)?(?=,| and))?"
)
_KIND_FOLLOWS = re.compile(r"[`*]{0,2}(?: (?:library|package|crate|dependency)\b|\s?[库包])")
_ENDS_WITH_NAME = re.compile(rf"(?<![A-Za-z0-9_./-]){_NAME}$")
_DISTINCTIVE_LENGTH = 6
_INFLECTION = re.compile(r"(?:e?[sdr]|ing|[ey])$")


def dependencies(case: Case) -> Iterator[Ruling]:
    if not case.library.has_file_sources:
        return
    for name, is_certain in dict(_mentions(case)).items():
        inventory = case.library.derived(Inventory)
        ruling = partial(Ruling, start=name.start, end=name.end, category="R7")
        # Where the setting is weak, a short name such as `debug` is as likely to be an option's.
        shortest = 0 if is_certain else _DISTINCTIVE_LENGTH
        records = [record for record in inventory.named(name.text) if len(record.name) >= shortest]
        if exact := [record for record in records if _is_spelt_as(name.text, record)]:
            if (is_certain or name.text == exact[0].name or not name.text.istitle()) and _is_asserted(case, name):
                record = exact[0]
                evidence = case.library.evidence(record.path, inventory.lines(record)[0])
                yield ruling(verdict="PASS", reason="dependency_recorded", evidence=(evidence,))
            continue
        meant = [record for record in _near(case, name, inventory) if len(record.name) >= shortest]
        if meant and _is_asserted(case, name) and _is_nowhere(case, name):
            yield ruling(
                verdict="FAIL",
                reason="dependency_misspelt",
                evidence=tuple(case.library.evidence(each.path, inventory.lines(each)[0]) for each in meant[:3]),
                actual=only(record.name for record in meant),
                why=f"No lockfile, manifest or code has this name. {meant[0].path} has {meant[0].name}.",
            )


def _mentions(case: Case) -> Iterator[tuple[Name, bool]]:
    """Each name that may be a dependency's, and whether its setting makes that certain."""
    text = case.text
    for mention in case.derived(version_mentions):
        is_a_version = mention.tense == "current" or (mention.is_marked and mention.tense != "other")
        if is_a_version and mention.names and " " not in mention.names[-1].text:
            yield mention.names[-1], False
    for match in _KIND_FOLLOWS.finditer(text):
        if name := _ENDS_WITH_NAME.search(text, max(0, match.start() - 100), match.start()):
            yield Name(name[0], *name.span()), True
    for command in _INSTALL.finditer(text):
        is_code = (
            text.endswith("`", 0, command.start()) or case.outline.sentence_at(command.start()).block.kind == "code"
        )
        arguments = list(_ARGUMENT.finditer(text, *command.span(1)))
        yield from ((_name(argument), True) for argument in arguments[: None if is_code else 1])
    for cue in _LIST_FOLLOWS.finditer(text):
        at, end = cue.end(), case.outline.sentence_at(cue.start()).end
        while (listed := _LISTED.match(text, at, end)) and listed[1] not in FILLER:
            yield _name(listed), True
            at = listed.end()


def _name(match: re.Match[str]) -> Name:
    return Name(match[1], *match.span(1))


def _is_asserted(case: Case, name: Name) -> bool:
    return stance_at(case.outline, name.start, name.end) == "asserted"


def _is_spelt_as(name: str, record: Package) -> bool:
    """PyPI and Cargo take `-` and `_` alike. npm and Go do not."""
    name, recorded = name.lower(), record.name.lower()
    if record.ecosystem in ("python", "cargo"):
        return re.sub("[_.]", "-", name) == re.sub("[_.]", "-", recorded)
    return name == recorded or (record.ecosystem == "go" and loose_name(name) != loose_name(recorded))


def _near(case: Case, name: Name, inventory: Inventory) -> list[Package]:
    key = loose_name(name.text)
    is_a_plain_word = name.text.isalpha() and not case.text.endswith("`", 0, name.start)
    is_a_plain_word = is_a_plain_word and case.outline.sentence_at(name.start).block.kind != "code"
    if key in inventory.by_name:  # the separators differ, as they may in a product's name: "NextJS", "Socket IO"
        return [] if name.text != name.text.lower() else inventory.by_name[key][:1]
    allowed = 0 if len(key) < 5 + is_a_plain_word else 1 if len(key) < 11 else 2
    return [
        records[0]
        for other, records in inventory.by_name.items()
        if abs(len(other) - len(key)) <= allowed
        and len(other) >= 5
        and other[0] == key[0]  # preact is not react
        and re.sub(r"\d", "", other) != re.sub(r"\d", "", key)  # nor is psycopg psycopg2
        and not (is_a_plain_word and _INFLECTION.sub("", other) == _INFLECTION.sub("", key))
        and typos_between(key, other) <= allowed
    ]


def _is_nowhere(case: Case, name: Name) -> bool:
    """An import name, a module of the project or any other word of its code is no misspelling."""
    library = case.library
    paths = [path for path in library.derived(current_paths) if not is_prose(library, path)]
    if any(name.text in path.replace(".", "/").split("/") for path in paths):
        return False
    return not any(True for _, text in library.texts(paths) for _ in whole_occurrences(text, name.text))
