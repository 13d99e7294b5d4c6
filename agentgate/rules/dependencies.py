"""R7: the names of dependencies, and the oldest Python or Node that a package runs on."""

import re
from collections.abc import Iterator
from functools import partial

from rapidfuzz.distance import OSA

from agentgate.codeindex import line_at
from agentgate.codeindex.languages import current_paths, is_prose
from agentgate.codeindex.lockfiles import Inventory, Package, loose_name
from agentgate.rules.rule import Case, Ruling
from agentgate.rules.similarity import only
from agentgate.rules.versions import PackageName, version_mentions
from agentgate.rules.wording import cues, intent_at, word_set
from agentgate.sources.library import Library
from agentgate.text.words import FILLER, has_token

_NAME = r"@?[A-Za-z][A-Za-z0-9_./-]{0,100}+(?<![_./-])"
_INSTALL = re.compile(
    r"\b(?:pip3?|pipx|uv|poetry|pdm|npm|pnpm|yarn|cargo|go) (?:install|add|get|i) ([^`\n#&|;]{1,300})"
)
_ARGUMENT = re.compile(rf"(?<!\S)(?<!-r )(?<!-c )(?<!-e )[\"']?({_NAME})")
_LIST_FOLLOWS = cues(
    r"depends? on, dependenc(?:y|ies)(?: (?:are|is|includes?|on))?, rel(?:y|ies) on, pins?, pulls? in", "依赖于?"
)
_LISTED = re.compile(
    rf"(?:[\s:：,、和*]|and\b|the\b){{1,8}}`?({_NAME})`?(?: v?\d[\w.]*)?(?: for \w+(?: \w+)?(?=,| and))?"
)
_KIND_FOLLOWS = re.compile(r"[`*]{0,2}(?: (?:library|package|crate|dependency)\b|\s?[库包])")
_ENDS_WITH_NAME = re.compile(rf"(?<![A-Za-z0-9_./-]){_NAME}$")
_DISTINCTIVE_LENGTH = 6
_INFLECTION = re.compile(r"(?:e?[sdr]|ing|[ey])$")
_RUNTIME = re.compile(
    r"(?P<runtime>Python|Node(?:\.?[Jj][Ss])?|python|node(?:\.js)?)(?<![\w./-]python)(?<![\w./-]node)[`*]*(?: version)?"
    r"(?P<link>[\s|:`*]*(?:>=|≥)?[\s`*]*v?)(?P<version>\d{1,2}(?:\.\d{1,2}){0,2})(?![\d%]|\.\d)",
    re.ASCII,
)
_FLOORS = {
    "python": r"""(?im)^(?:requires-python ?[:=]|python =) *["']?(?:[!<][^,\n]*, ?)*(?:>=|~=|\^) ?(\d+(?:\.\d+)*)""",
    "npm": r'"engines"\s*:\s*\{[^{}]*?"node"\s*:\s*"(?:>=|\^|~)? ?v?(\d+(?:\.\d+)*)',
}
_OR_LATER = re.compile(
    r"(?:\.x)?[`*]*(?:\+|,? \(?(?:or|and) (?:later|newer|above|higher|up|greater)| onwards?"
    r"|\s?版?本?[及或]?(?:以上|更[高新]))"
)
_REQUIRES = cues(r"requir\w+, needs?, wants?, at least, minimum", "需要 要求 至少 最低").pattern
_SUPPORTS = cues("supports?, (?:runs|works) (?:on|with), compatible with", "支持").pattern
_LEADS_TO_RUNTIME = re.compile(rf"(?:(?P<requires>{_REQUIRES})|{_SUPPORTS})[\s:*`]*(?:at least |a |version of )?$")
_NOT_OF_TODAY = cues(
    r"not, never, no longer, \w+n['’]t, dropp?\w*, will, would, if, used to, previous\w*, was, were, required"
    r", recommend\w*, older, next, upgrad\w+",
    "不再 不支持 将 建议 如果",
)
_ITSELF = word_set("it this library package sdk driver client server project version release note")
_ADVERBS = word_set("also only now still currently officially itself and but a the of is at least")
_CONTRAST = re.compile(r"[;；]|\s(?:but|while|whereas)\s")


def dependencies(case: Case) -> Iterator[Ruling]:
    if not case.library.has_file_sources:
        return
    for name, is_certain in dict(_mentions(case)).items():
        if intent_at(case.outline, name.start, name.end) != "asserted":
            continue
        inventory = case.library.derived(Inventory)
        ruling = partial(Ruling, start=name.start, end=name.end, category="R7")
        # Where the setting is weak, a short name such as `debug` is as likely to be an option's.
        shortest = 0 if is_certain else _DISTINCTIVE_LENGTH
        records = [record for record in inventory.named(name.text) if len(record.name) >= shortest]
        if exact := [record for record in records if _is_spelt_as(name.text, record)]:
            if is_certain or name.text == exact[0].name or not name.text.istitle():
                record = exact[0]
                evidence = case.library.evidence(record.path, inventory.lines(record)[0])
                yield ruling(verdict="PASS", reason="dependency_recorded", evidence=(evidence,))
            continue
        meant = [record for record in _near(case, name, inventory) if len(record.name) >= shortest]
        if meant and _is_nowhere(case, name):
            yield ruling(
                verdict="FAIL",
                reason="dependency_misspelt",
                evidence=tuple(case.library.evidence(each.path, inventory.lines(each)[0]) for each in meant[:3]),
                actual=only(record.name for record in meant),
                why=f"No lockfile, manifest or code has this name. {meant[0].path} has {meant[0].name}.",
            )


def _mentions(case: Case) -> Iterator[tuple[PackageName, bool]]:
    """Each name that may be a dependency's, and whether its setting makes that certain."""
    text = case.text
    for mention in case.derived(version_mentions):
        is_a_version = mention.tense == "current" or (mention.is_marked and mention.tense != "other")
        if is_a_version and mention.names and " " not in mention.names[-1].text:
            yield mention.names[-1], False
    for match in _KIND_FOLLOWS.finditer(text):
        if name := _ENDS_WITH_NAME.search(text, max(0, match.start() - 100), match.start()):
            yield PackageName(name[0], name.start()), True
    for command in _INSTALL.finditer(text):
        arguments = list(_ARGUMENT.finditer(text, *command.span(1)))
        for each in arguments if _is_code(case, command.start()) else arguments[:1]:
            yield PackageName(each[1], each.start(1)), True
    for cue in _LIST_FOLLOWS.finditer(text):
        at, end = cue.end(), case.outline.sentence_at(cue.start()).end
        while (listed := _LISTED.match(text, at, end)) and listed[1] not in FILLER:
            yield PackageName(listed[1], listed.start(1)), True
            at = listed.end()


def _is_code(case: Case, at: int) -> bool:
    return case.text.endswith("`", 0, at) or case.outline.sentence_at(at).block.kind == "code"


def _is_spelt_as(name: str, record: Package) -> bool:
    """PyPI and Cargo take `-` and `_` alike. npm and Go do not."""
    name, recorded = name.lower(), record.name.lower()
    if record.ecosystem in ("python", "cargo"):
        return re.sub("[_.]", "-", name) == re.sub("[_.]", "-", recorded)
    return name == recorded or (record.ecosystem == "go" and loose_name(name) != loose_name(recorded))


def _near(case: Case, name: PackageName, inventory: Inventory) -> list[Package]:
    key = loose_name(name.text)
    is_a_plain_word = name.text.isalpha() and not _is_code(case, name.start)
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
        and OSA.distance(key, other) <= allowed
    ]


def _is_nowhere(case: Case, name: PackageName) -> bool:
    """An import name, a module of the project or any other word of its code is no misspelling."""
    library = case.library
    paths = [path for path in library.derived(current_paths) if not is_prose(library, path)]
    if any(name.text in path.replace(".", "/").split("/") for path in paths):
        return False
    return not any(has_token(text, name.text) for _, text in library.texts(paths))


def runtimes(case: Case) -> Iterator[Ruling]:
    for match in _RUNTIME.finditer(case.text):
        sentence = case.outline.sentence_at(match.start())
        lead = _CONTRAST.split(case.text[max(sentence.start, match.start() - 160) : match.start()])[-1].lower()
        cue = _LEADS_TO_RUNTIME.search(lead)
        is_floor = bool(_OR_LATER.match(case.text, match.end()) or re.search("[>≥]", match["link"]))
        if sentence.block.kind == "code" or not (cue or is_floor) or _NOT_OF_TODAY.search(lead):
            continue
        ecosystem = "python" if match["runtime"].lower() == "python" else "npm"
        project = [each for each in case.library.derived(Inventory).project() if each.ecosystem == ecosystem]
        if project and (floor := _floor(case.library, project[0])):
            is_its_own = _is_said_of(lead[: cue.start()] if cue else lead, project[0])
            is_its_own &= bool(cue or re.search(r"\w", lead)) or sentence.block.kind in ("item", "row")
            is_exact = bool(cue and cue["requires"]) or (is_floor and not cue)
            if ruling := is_its_own and _compare_with_floor(case, match, floor, is_exact):
                yield ruling


def _floor(library: Library, project: Package) -> tuple[str, str, int] | None:
    """The version, and the file and line that give it."""
    folders = project.path.split("/")[:-1]
    manifests = ("/".join([*folders[:depth], "pyproject.toml"]) for depth in range(len(folders), -1, -1))
    for path in (project.path, *manifests):
        if path in library.paths and (found := re.search(_FLOORS[project.ecosystem], text := library.read(path))):
            return found[1], path, line_at(text, found.start(1))
    return None


def _is_said_of(lead: str, project: Package) -> bool:
    """Whether what leads up to it ends with the project's name, with a word for it, or with nothing."""
    words = [word.strip(".") for word in re.findall(r"(?<![\w.])@?[a-z][\w./-]*", lead, re.ASCII)]
    words = [word for word in words if word not in _ADVERBS and not re.fullmatch(r"v\d[\w.]*", word)]
    names = {loose_name(project.name), loose_name(project.name.rpartition("/")[2])}
    if words and words[-1] in ("which", "that"):
        return any(loose_name(word) in names for word in words)
    if {"we", "our"} & set(words[-3:]) and project.standing != "own":
        return False
    return not words or words[-1] in _ITSELF or any(loose_name("".join(words[-n:])) in names for n in (1, 2, 3))


def _compare_with_floor(case: Case, match: re.Match[str], floor: tuple[str, str, int], is_exact: bool) -> Ruling | None:
    """With a floor of 3.10, "supports 3.12" holds and "requires 3.12" does not."""
    actual, path, line = floor
    mine = [int(part) for part in match["version"].split(".")]
    theirs = [*(int(part) for part in actual.split(".")), 0, 0][: len(mine)]
    ruling = partial(Ruling, start=match.start("version"), end=match.end("version"), category="R7")
    evidence = (case.library.evidence(path, line),)
    if mine == theirs:
        return ruling(verdict="PASS", reason="runtime_declared", evidence=evidence)
    if mine < theirs or is_exact:
        why = f"{path}:{line} asks for {match['runtime']} {actual} or later."
        return ruling(verdict="FAIL", reason="other_runtime", evidence=evidence, actual=actual, why=why)
    return None
