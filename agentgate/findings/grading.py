"""The synthesis gate: which high and critical findings keep their tier. Pure, and linear in the findings."""

import heapq
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache

from agentgate.core.findings import ELEVATED, STANDINGS, TIERS, Finding, GradedFinding, Standing, Tier
from agentgate.findings.subjects import folded, visible

MAX_SIBLINGS = 10
"""Listing every sibling would be quadratic where many findings share a subject."""

_REPEATED = re.compile(r"(.{1,16}?)\1{2,}")
_MARKS = re.compile(r"([\W_])[\W_]+")


def substance(justification: str) -> int:
    """Its length without padding: extra white space, invisible characters, rows of marks, and repetition."""
    counted: list[str] = []
    pairs: set[tuple[str, str]] = set()
    previous = ""
    for token in visible(justification).casefold().split():
        token = _REPEATED.sub(_once, _MARKS.sub(r"\1", token))
        word = "".join(filter(str.isalnum, token))
        if word and word != previous:
            if (previous, word) not in pairs:
                counted.append(token)
            pairs.add((previous, word))
            previous = word
    return len(" ".join(counted))


def _once(run: re.Match[str]) -> str:
    return run[0] if run[0] == "000" else run[1]


def grade(findings: Sequence[Finding], *, upstreams: Mapping[str, Sequence[str]], floor: int) -> list[GradedFinding]:
    """The findings in report order."""
    origins = _origins(findings, upstreams)
    by_subject: dict[str, dict[str, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    for finding, origin in zip(findings, origins, strict=True):
        by_subject[finding.subject_key][origin].append(finding)
    witnesses = {subject: _Witnesses(by_origin) for subject, by_origin in by_subject.items() if len(by_origin) > 1}

    sections: dict[tuple[Standing, Tier], list[GradedFinding]] = {
        (standing, tier): [] for standing in STANDINGS for tier in reversed(TIERS)
    }
    for finding, origin in zip(findings, origins, strict=True):
        graded = _graded(finding, origin, witnesses.get(finding.subject_key), floor)
        sections[graded.standing, graded.claimed].append(graded)
    return [graded for section in sections.values() for graded in section]


def _origins(findings: Sequence[Finding], upstreams: Mapping[str, Sequence[str]]) -> list[str]:
    """For each finding, a name that it shares with just those that are not independent of it."""
    merged: dict[str, str] = {}

    def root(name: str) -> str:
        while name in merged:
            merged[name] = merged.get(merged[name], merged[name])
            name = merged[name]
        return name

    def merge(one: str, other: str) -> None:
        low, high = sorted((root(one), root(other)))
        if low != high:
            merged[high] = low

    fold: Callable[[str], str] = cache(folded)
    patterns = [(fold(upstream), fold(member)) for upstream, members in upstreams.items() for member in members]
    seen = {
        (each.source, *((each.receipt.tool, each.receipt.file_id) if each.receipt else ("", None))) for each in findings
    }
    for source, tool, file_id in seen:
        if file_id:
            merge(fold(source), f"\0{file_id}")
        for upstream, pattern in patterns:
            if any(name == pattern or fnmatchcase(name, pattern) for name in (fold(source), fold(tool)) if name):
                merge(fold(source), upstream)
    return [root(fold(finding.source)) for finding in findings]


class _Witnesses:
    """The findings on one subject, ranked by what they say, so that the order of recording plays no part."""

    def __init__(self, by_origin: Mapping[str, list[Finding]]) -> None:
        self._by_origin = by_origin
        self._total = sum(map(len, by_origin.values()))
        ranked = (
            (turn, _weight(finding), origin)
            for origin, findings in by_origin.items()
            for turn, finding in enumerate(heapq.nsmallest(MAX_SIBLINGS, findings, key=_weight))
        )
        # No origin has more than MAX_SIBLINGS of these, so enough are left when any one is taken out.
        self._foremost = [(weight[-1], origin) for _, weight, origin in heapq.nsmallest(2 * MAX_SIBLINGS, ranked)]

    def other_than(self, origin: str) -> tuple[Iterable[str], int]:
        siblings = [name for name, theirs in self._foremost if theirs != origin]
        return siblings[:MAX_SIBLINGS], self._total - len(self._by_origin[origin])


def _weight(finding: Finding) -> tuple[int, str, str, str, str]:
    return -TIERS.index(finding.claimed), finding.source, finding.observation, finding.subject, finding.id


def _graded(finding: Finding, origin: str, witnesses: _Witnesses | None, floor: int) -> GradedFinding:
    def standing(name: Standing, reason: str, **more: object) -> GradedFinding:
        enforced = "medium" if name == "downgraded" else finding.claimed
        return GradedFinding.model_validate(
            {**vars(finding), "enforced": enforced, "standing": name, "reason": reason, **more}
        )

    if finding.claimed not in ELEVATED:
        return standing("not_elevated", "It claims no elevated tier.")
    if witnesses:
        siblings, count = witnesses.other_than(origin)
        reason = "Another source has a finding on this subject."
        return standing("corroborated", reason, corroborated_by=siblings, corroborations=count)
    alone = "No other source has a finding on this subject"
    length = substance(finding.justification or "")
    if length > floor:
        return standing("single_source", f"{alone}, so it stands on its justification.")
    if not length:
        return standing("downgraded", f"{alone}, and it has no justification.")
    return standing(
        "downgraded",
        f"{alone}, and its justification is too short: {length} characters count, and it takes over {floor}.",
    )
