"""A change as it stands at one moment: the files that are computed from it, and its lines for the footer."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from agentgate.change import facts
from agentgate.change.facts import Section, Versions
from agentgate.change.junit import read_junit
from agentgate.change.repository import COMPUTED, ChangedFile, Commits, Repository
from agentgate.codeindex.languages import language_of
from agentgate.core.errors import InputError
from agentgate.formats import read_source_text
from agentgate.sources.library import evidence_text
from agentgate.sources.secret_files import is_secret_name
from agentgate.sources.source import Listing, Stamp

_NAMED_IN_FOOTER = 10


class Snapshot:
    """`tree` lists the working tree. `aside` has the paths of files that are no part of the work unless tracked."""

    def __init__(
        self,
        repository: Repository,
        tree: Listing,
        commits: Commits,
        reports: Sequence[Path],
        aside: Collection[str],
        limit: int,
    ) -> None:
        root = repository.folder
        # What a Folder leaves out, such as caches and environments, is no part of the work until git tracks it.
        listed = (path for path in (*tree.files, *tree.gaps) if not path.endswith(".dist-info/METADATA"))
        untracked = repository.untracked().intersection(listed)
        files = repository.changes(commits.merge_base, untracked.difference(aside))
        files = [each for each in files if root / each.path not in reports]
        readable = [each for each in files if _may_be_read(each, tree)]
        blobs = repository.blobs([each.old_blob for each in readable if each.old_blob], limit)

        self.listing = Listing()
        self.diffs: dict[str, Versions] = {}
        for file in readable:
            path = f"{COMPUTED}changes/{file.path}.diff"
            try:
                old = blobs[file.old_blob] if file.old_blob else b""
                new = b"" if file.status == "deleted" else (root / file.path).read_bytes()
                self.diffs[path] = Versions(file, _visible(old, file.old_path), _visible(new, file.path))
                self.listing.files[path] = tree.files.get(file.path) or Stamp(len(old), 0, 0)
            except (KeyError, OSError, InputError):
                self.listing.gaps[path] = "one of its versions is too large, or cannot be read"

        definitions, tests, removed = facts.of_declarations(self.diffs.values())
        # A summary is written after the tests, so new Markdown is no edit.
        later = {path for path in untracked if path in aside or path.endswith(".md")}
        try:
            results = _results(reports, repository, {*tree.files, *(each.path for each in files)} - later)
        except InputError as error:
            self.listing.gaps[f"{COMPUTED}results.log"] = why = f"{error}; run the tests again"
            results = Section(f"There are no current test results: {why}.")
        sections = {
            "commits": facts.of_commits(commits),
            "files": facts.of_files(files),
            "definitions": definitions,
            "tests": tests,
            "results": results,
        }
        self.texts = _written(sections)
        self.listing.files |= Listing.of(self.texts).files
        self.listing.overview = (
            f"{COMPUTED}summary.log",
            *sorted(self.diffs, key=lambda at: sum(self.diffs[at].file.lines or ())),
        )
        self.listing.changed = {*self.diffs, *(each.path for each in files)}
        gone = (Path(each.old_path) for each in files if each.status in ("deleted", "renamed"))
        self.listing.removed = removed | {
            at.name for path in gone for at in (path, *path.parents) if not (root / at).exists()
        }
        lost = [line for line in tests.lines if not line.startswith("new ")]
        self.footer = [
            _with_first_few(
                f"Against {commits.base}, {sections['files'].total}", [facts.named(each) for each in files]
            ),
            *([_with_first_few(tests.total, lost)] if lost else []),
            results.total,
        ]


def _may_be_read(file: ChangedFile, tree: Listing) -> bool:
    *folders, name = file.old_path.split("/")
    was_secret = is_secret_name(name) or any(is_secret_name(each, is_folder=True) for each in folders)
    is_served = file.status == "deleted" or file.path in tree.files
    # An attribute such as `-diff` makes git call a file of code binary, and its tests must still be counted.
    is_text = file.lines is not None or language_of(file.path) is not None
    return file.is_regular and is_text and is_served and not was_secret


def _visible(data: bytes, path: str) -> str:
    return evidence_text(read_source_text(data, path), path).replace("\r\n", "\n") if data else ""


def _results(reports: Sequence[Path], repository: Repository, paths: Collection[str]) -> Section:
    if not reports:
        return Section("No test results were given.")
    results = [each for report in reports for each in read_junit(report)]
    ran, report = min((each.stat().st_mtime_ns, each) for each in reports)
    if edited := list(_edited_since(ran, repository.folder, paths)):
        ignored = repository.ignored()
        for path in edited:
            if ignored.isdisjoint(each.as_posix() for each in (Path(path), *Path(path).parents)):
                edit = f"a deletion from {path}" if path.endswith("/") else f"to {path}"
                raise InputError(f"{report.name} is older than the last edit, {edit}")
    return facts.of_results(results)


def _edited_since(time_ns: int, root: Path, paths: Collection[str]) -> Iterator[str]:
    """Those of `paths` that were written, and then those of their folders from which something was deleted."""
    folders = {folder for parent in {Path(path).parent for path in paths} for folder in (parent, *parent.parents)}
    for path in sorted(paths):
        with suppress(OSError):
            status = os.lstat(f"{root}/{path}")
            yield from [path] if max(status.st_mtime_ns, status.st_ctime_ns) > time_ns else []
    for folder in sorted(folders):
        with suppress(OSError):
            # A deletion leaves only the time of its folder, which is also set by making a file there.
            if (changed := (root / folder).stat().st_mtime_ns) > time_ns:
                entries = (each for each in (root / folder).iterdir() if each.name != ".git")
                yield from [] if any(each.lstat().st_ctime_ns >= changed for each in entries) else [f"{folder}/"]


def _written(sections: Mapping[str, Section]) -> dict[str, str]:
    """A summary of bounded size, and the whole of each list that it cuts off."""
    texts, summary = {}, []
    for name, section in sections.items():
        whole, short = [section.total, *section.lines], section.shortened(f"{COMPUTED}{name}.log")
        summary += short
        if short != whole:
            texts[f"{COMPUTED}{name}.log"] = "\n".join(whole)
    texts[f"{COMPUTED}summary.log"] = "\n".join(summary)
    return {path: text.encode("utf-8", "replace").decode() for path, text in texts.items()}  # a name may be any bytes


def _with_first_few(total: str, items: Sequence[str]) -> str:
    more = [f"and {len(items) - _NAMED_IN_FOOTER} more"] if len(items) > _NAMED_IN_FOOTER else []
    return f"{total.removesuffix('.')}: {'; '.join([*items[:_NAMED_IN_FOOTER], *more])}." if items else total
