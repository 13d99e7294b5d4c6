"""Writes down what is known of a change, as lines that a Verifier can quote. Each line stands by itself."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

from agentgate.change.declarations import declared_tests, signatures
from agentgate.change.junit import CaseResult
from agentgate.change.repository import ChangedFile, Commits
from agentgate.core.errors import ToolError
from agentgate.core.footer import some
from agentgate.text.words import one_line

_SECTION_CHARS = 3000
_SIGNATURE_CHARS = 300
_MAX_DIFF_LINES = 250_000
_MAX_COMPARED_PAIRS = 400_000_000  # Indel needs a bit of memory for each pair of lines


class Versions(NamedTuple):
    """A changed file, with both of its texts as a reader sees them."""

    file: ChangedFile
    old: str
    new: str


class Section(NamedTuple):
    total: str
    lines: Sequence[str] = ()

    def shortened(self, whole_at: str) -> list[str]:
        shown, room = [self.total], _SECTION_CHARS
        for line in self.lines:
            if (room := room - len(line)) < 0:
                return [*shown, f"The list is cut off here. All of it is in {whole_at}."]
            shown.append(line)
        return shown


def of_commits(commits: Commits) -> Section:
    if commits.merge_base is None:
        return Section("The repository has no commit yet, so every file is new.")
    total = (
        f"The change is the working tree, uncommitted work included, against its merge base with {commits.base}, "
        f"commit {commits.merge_base[:7]} ({commits.merge_base}). It has {some(len(commits.since), 'commit')}."
    )
    return Section(total, [f"commit {each[:7]} ({each})" for each in commits.since])


def of_files(files: Sequence[ChangedFile]) -> Section:
    statuses = Counter(each.status for each in files)
    added, removed = (sum(each.lines[side] for each in files if each.lines) for side in (0, 1))
    total = (
        f"{some(len(files), 'file')} changed ({_tally(statuses, 'added', 'modified', 'deleted', 'renamed')}), "
        f"with {some(added, 'line')} added and {removed} removed."
    )
    return Section(total, [f"file {each.status}: {named(each)}, {_size(each)}" for each in files])


def named(file: ChangedFile) -> str:
    return one_line(file.path if file.path == file.old_path else f"{file.old_path} to {file.path}")


def _size(file: ChangedFile) -> str:
    return f"{some(file.lines[0], 'line')} added and {file.lines[1]} removed" if file.lines else "binary"


def of_declarations(changed: Iterable[Versions]) -> tuple[Section, Section, set[str]]:
    """The definitions, the tests in the code, and the bare names of those that were removed."""
    found: dict[str, list[str]] = defaultdict(list)
    removed = set()
    for versions in changed:
        for kind, name, line in _differences(versions):
            found[kind].append(line)
            removed |= {re.split(r"[ .]", name)[-1]} if kind in ("removed", "deleted") else set()
    counts = Counter({kind: len(lines) for kind, lines in found.items()})
    kinds, test_kinds = ("removed", "changed", "added"), ("deleted", "newly skipped", "new")
    unread = f" These counts leave out {some(counts['unread'], 'file')} that did not parse." * bool(counts["unread"])
    scope = "in Python, JavaScript, TypeScript and Go"
    return (
        Section(
            f"Definitions {scope}: {_tally(counts, *kinds)} (in signature or value; a new body is not counted)."
            + unread,
            [line for kind in ("unread", *kinds) for line in found[kind]],
        ),
        Section(
            f"Tests declared {scope}: {_tally(counts, *test_kinds)}.{unread}",
            [line for kind in test_kinds for line in found[kind]],
        ),
        removed,
    )


def _differences(versions: Versions) -> Iterator[tuple[str, str, str]]:
    file, where = versions.file, one_line(versions.file.path)
    old, new = signatures(file.old_path, versions.old), signatures(file.path, versions.new)
    if old is None or new is None:
        yield "unread", "", f"{where} does not parse, now or at the base"
        return
    old_tests, new_tests = declared_tests(file.old_path, versions.old), declared_tests(file.path, versions.new)
    for name in old_tests | new_tests:
        if name not in new_tests:
            yield "deleted", name, f"test deleted from {where}: {name}"
        elif name not in old_tests:
            yield "new", name, f"new test added to {where}: {name}"
        if new_tests.get(name) and not old_tests.get(name):
            yield "newly skipped", name, f"test newly skipped in {where}: {name}"
    for name in old | new:
        before, after = (one_line(each.get(name, ""), _SIGNATURE_CHARS) for each in (old, new))
        if name.partition(" ")[2] in old_tests or name.partition(" ")[2] in new_tests:
            continue
        if name not in new:
            yield "removed", name, f"{name} removed from {where}: {before}"
        elif name not in old:
            yield "added", name, f"{name} added to {where}: {after}"
        elif _bare(old[name]) != _bare(new[name]):
            yield "changed", name, f"{name} changed in {where}: was {before}, and is now {after}"


def _bare(signature: str) -> str:
    """Without what a formatter adds when it wraps a line."""
    return signature.replace(" ", "").replace(",)", ")")


def of_results(results: Sequence[CaseResult]) -> Section:
    counts = Counter(each.outcome for each in results)
    outcomes = ("passed", "failed", "errored", "skipped", *(["xfailed"] if counts["xfailed"] else []))
    order = ("failed", "errored", "skipped", "xfailed", "passed")
    return Section(
        f"Test results: {some(len(results), 'test')} in all, {_tally(counts, *outcomes)}.",
        [
            f"test {each.outcome}: {each.name}" + f" ({each.message})" * bool(each.message)
            for each in sorted(results, key=lambda each: order.index(each.outcome))
        ],
    )


def unified_diff(versions: Versions) -> str:
    """Not git's own, since a secret or a comment is known for one only in the whole text of each side."""
    old, new = (text.removesuffix("\n").split("\n") if text else [] for text in (versions.old, versions.new))
    if old and new and max(len(old), len(new)) > _MAX_DIFF_LINES:
        raise ToolError(f"it has more than {_MAX_DIFF_LINES:,} lines")
    # difflib's own search takes minutes on a large file with many edits, so it only groups these.
    metric = Indel if len(old) * len(new) <= _MAX_COMPARED_PAIRS else Levenshtein
    matcher: SequenceMatcher[str] = SequenceMatcher()
    vars(matcher)["opcodes"] = [tuple(each) for each in metric.opcodes(old, new)]
    lines = [f"Diff of {named(versions.file)}. A line with - was removed, and one with + was added."]
    for hunk in matcher.get_grouped_opcodes():
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = hunk[0], hunk[-1]
        lines.append(f"@@ -{old_start + 1},{old_end - old_start} +{new_start + 1},{new_end - new_start} @@")
        for is_equal, run in groupby(hunk, key=lambda each: each[0] == "equal"):
            steps = list(run)
            lines += [(" " if is_equal else "-") + line for line in old[steps[0][1] : steps[-1][2]]]
            lines += [f"+{line}" for line in new[steps[0][3] : steps[-1][4]] if not is_equal]
    return "\n".join(lines)


def _tally(counts: Counter[str], *kinds: str) -> str:
    return ", ".join(f"{counts[kind]} {kind}" for kind in kinds)
