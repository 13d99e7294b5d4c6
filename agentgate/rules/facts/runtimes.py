"""R7: the oldest Python or Node that a package runs on, by its `requires-python` or `engines`."""

import re
from collections.abc import Iterator
from functools import partial

from agentgate.codeindex.lockfiles import Inventory, Package, loose_name
from agentgate.rules.facts.reading import cues, word_set
from agentgate.rules.rule import Case, Ruling
from agentgate.sources.library import Library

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
_REQUIRES = cues(r"requir\w+, needs?, wants?, at least, minimum", "需要 要求 至少 最低")
_SUPPORTS = cues("supports?, (?:runs|works) (?:on|with), compatible with", "支持")
_NOT_OF_TODAY = cues(
    r"not, never, no longer, \w+n['’]t, dropp?\w*, will, would, if, used to, previous\w*, was, were, required"
    r", recommend\w*, older, next, upgrad\w+",
    "不再 不支持 将 建议 如果",
)
_ITSELF = word_set("it which that this library package sdk driver client server project version release note")
_ADVERBS = word_set("also only now still currently officially itself and but a the of is at least")
_CLAUSE_BREAK = re.compile(r"[;；]|\s(?:but|while|whereas)\s")


def runtimes(case: Case) -> Iterator[Ruling]:
    for match in _RUNTIME.finditer(case.text):
        sentence = case.outline.sentence_at(match.start())
        lead = _CLAUSE_BREAK.split(case.text[max(sentence.start, match.start() - 160) : match.start()])[-1].lower()
        cue = re.search(rf"(?:(?P<requires>{_REQUIRES})|{_SUPPORTS})[\s:*`]*(?:at least |a |version of )?$", lead)
        is_floor = bool(_OR_LATER.match(case.text, match.end()) or re.search("[>≥]", match["link"]))
        if sentence.block.kind == "code" or not (cue or is_floor) or re.search(_NOT_OF_TODAY, lead):
            continue
        ecosystem = "python" if match["runtime"].lower() == "python" else "npm"
        project = [each for each in case.library.derived(Inventory).project() if each.ecosystem == ecosystem]
        if project and (floor := _floor(case.library, project[0])):
            is_its_own = _is_said_of(lead[: cue.start()] if cue else lead, project[0])
            is_its_own &= bool(cue or re.search(r"\w", lead)) or sentence.block.kind in ("item", "row")
            is_exact = bool(cue and cue["requires"]) or (is_floor and not cue)
            if ruling := is_its_own and _judge(case, match, floor, is_exact):
                yield ruling


def _floor(library: Library, project: Package) -> tuple[str, str, int] | None:
    """The version, and the file and line that give it."""
    folders = project.path.split("/")[:-1]
    manifests = ("/".join([*folders[:depth], "pyproject.toml"]) for depth in range(len(folders), -1, -1))
    for path in (project.path, *manifests):
        if path in library.paths and (found := re.search(_FLOORS[project.ecosystem], text := library.read(path))):
            return found[1], path, text.count("\n", 0, found.start(1)) + 1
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


def _judge(case: Case, match: re.Match[str], floor: tuple[str, str, int], is_exact: bool) -> Ruling | None:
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
