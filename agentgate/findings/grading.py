"""Grading: which high and critical findings keep their tier. Pure, and linear in the number of findings.

Such a finding keeps its tier if an independent source has a finding on the same subject (a sibling), or if it has a
long enough justification. Otherwise it becomes medium. Sources that share a file or an upstream are not independent.
A finding that rules its subject out is no sibling, and has none.
"""

import copy
import heapq
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from itertools import groupby

from agentgate.core.findings import ELEVATED, STANDINGS, TIERS, Finding, GradedFinding, Standing, Tier
from agentgate.findings.subjects import folded, visible

_MAX_SIBLINGS = 10
"""Listing every sibling would be quadratic where many findings share a subject."""

_Siblings = tuple[tuple[str, ...], int]
_ALL_FIELDS = set(GradedFinding.model_fields)
_REPEATED = re.compile(r"(.{1,16}?)\1{2,}")
_MARKS = re.compile(r"([\W_])[\W_]+")


def _unpadded_length(justification: str) -> int:
    """Its length without padding: extra white space, invisible characters, rows of marks, and repetition."""
    counted: list[str] = []
    phrases: set[tuple[str, ...]] = set()
    phrase: tuple[str, ...] = ("",)
    for token in visible(justification).casefold().split():
        token = _REPEATED.sub(_once, _MARKS.sub(r"\1", token))
        word = "".join(filter(str.isalnum, token))
        if word and word != phrase[-1]:
            phrase = (*phrase[-2:], word)  # pairs such as "of the" recur in any honest sentence
            if phrase not in phrases:
                counted.append(token)
            phrases.add(phrase)
    return len(" ".join(counted))


def _once(run: re.Match[str]) -> str:
    return run[0] if run[0] == "000" else run[1]  # thousands are no padding


def grade(findings: Sequence[Finding], *, upstreams: Mapping[str, Sequence[str]], floor: int) -> list[GradedFinding]:
    """The findings in report order."""
    origins = _origins(findings, upstreams)
    siblings: list[_Siblings] = [((), 0)] * len(findings)
    for indexes in _shared_subjects(findings):
        best, counts = _best_ranked(findings, origins, indexes), Counter(origins[index] for index in indexes)
        for index in indexes:
            if findings[index].claimed in ELEVATED:
                ids = tuple(findings[each].id for each in best if origins[each] != origins[index])
                siblings[index] = ids[:_MAX_SIBLINGS], len(indexes) - counts[origins[index]]

    ruling_out: dict[str, tuple[str, ...]] = {}
    for finding in (each for each in findings if each.rules_out):
        ruling_out[finding.subject_key] = (*ruling_out.get(finding.subject_key, ()), finding.id)[:_MAX_SIBLINGS]

    sections: dict[tuple[Standing, Tier], list[GradedFinding]] = {
        (standing, tier): [] for standing in STANDINGS for tier in reversed(TIERS)
    }
    for finding, its_siblings in zip(findings, siblings, strict=True):
        graded = _graded(finding, its_siblings, ruling_out.get(finding.subject_key, ()), floor)
        sections[graded.standing, graded.claimed].append(graded)
    return [graded for section in sections.values() for graded in section]


def _shared_subjects(findings: Sequence[Finding]) -> Iterator[list[int]]:
    """The indexes of the findings on each subject that has several.

    They are chained by number, as a list kept for every subject would have the garbage collector walk the whole heap.
    """
    latest: dict[str, int] = {}
    earlier = []
    for index, finding in enumerate(findings):
        earlier.append(latest.get(finding.subject_key, -1))
        if not finding.rules_out:
            latest[finding.subject_key] = index
    for last in latest.values():
        indexes = [last]
        while earlier[indexes[-1]] >= 0:
            indexes.append(earlier[indexes[-1]])
        if len(indexes) > 1:
            yield indexes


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

    patterns = [(folded(upstream), folded(member)) for upstream, members in upstreams.items() for member in members]

    @cache
    def upstreams_of(name: str) -> tuple[str, ...]:
        return tuple(upstream for upstream, pattern in patterns if name == pattern or fnmatchcase(name, pattern))

    sources = [folded(finding.source) for finding in findings]
    for source, finding in zip(sources, findings, strict=True):
        receipt = finding.receipt
        if receipt and receipt.file_id:
            merge(source, f"\0{receipt.file_id}")
        if patterns:
            for upstream in upstreams_of(source) + (upstreams_of(folded(receipt.tool)) if receipt else ()):
                merge(source, upstream)
    return [root(source) for source in sources]


def _best_ranked(findings: Sequence[Finding], origins: Sequence[str], indexes: Sequence[int]) -> list[int]:
    """Each origin's best, then its second, and so on. They rank by what they say, and not by when it was recorded."""

    def weight(index: int) -> tuple[int, str, str, str, str]:
        each = findings[index]
        return -TIERS.index(each.claimed), each.source, each.observation, each.subject, each.id

    in_turn = (
        (turn, weight(index), index)
        for _, of_one_origin in groupby(sorted(indexes, key=origins.__getitem__), key=origins.__getitem__)
        for turn, index in enumerate(heapq.nsmallest(_MAX_SIBLINGS, of_one_origin, key=weight))
    )
    # No origin has more than _MAX_SIBLINGS of these, so enough are left when any one is taken out.
    return [index for _, _, index in heapq.nsmallest(2 * _MAX_SIBLINGS, in_turn)]


def _graded(finding: Finding, siblings: _Siblings, ruled_out_by: tuple[str, ...], floor: int) -> GradedFinding:
    standing, reason = _standing(finding, siblings[1], bool(ruled_out_by), floor)
    fields = {**vars(finding), "standing": standing, "reason": reason}
    fields["enforced"] = "medium" if standing == "downgraded" else finding.claimed
    fields["corroborated_by"], fields["corroborations"] = siblings
    fields["ruled_out_by"] = () if finding.rules_out else ruled_out_by
    # Copies, so that nothing done to a graded finding reaches the ledger.
    fields["evidence"] = copy.deepcopy(finding.evidence)
    fields["receipt"] = finding.receipt and finding.receipt.model_copy(deep=True)
    # Left to itself, pydantic would give each one its own set of field names, which is over half of its size.
    return GradedFinding.model_construct(_ALL_FIELDS, **fields)


def _standing(finding: Finding, corroborations: int, is_ruled_out: bool, floor: int) -> tuple[Standing, str]:
    if finding.claimed not in ELEVATED:
        return "not_elevated", "It claims no elevated tier."
    if corroborations:
        return "corroborated", "Another source has a finding on this subject."
    alone = "No other source has a finding on this subject"
    if finding.rules_out or is_ruled_out:
        alone = "No other source corroborates it"
    length = _unpadded_length(finding.justification or "")
    if length > floor:
        return "single_source", f"{alone}, so it stands on its justification."
    if not length:
        return "downgraded", f"{alone}, and it has no justification."
    return (
        "downgraded",
        f"{alone}, and its justification is too short: {length} characters count, and it takes over {floor}.",
    )
