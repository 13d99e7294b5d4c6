"""A change as it stands at one moment: the files that are computed from it, and its lines for the footer."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from agentgate.change import facts
from agentgate.change.facts import Section, Versions
from agentgate.change.junit import read_junit
from agentgate.change.repository import ChangedFile, Commits, Repository
from agentgate.core.errors import InputError
from agentgate.formats import read_source_text
from agentgate.sources.library import evidence_text
from agentgate.sources.secret_files import is_secret_name
from agentgate.sources.source import Listing, Stamp

_NAMED_IN_FOOTER = 10


class Snapshot:
    """`tree` lists the working tree, and `prefix` starts the path of each computed file."""

    def __init__(
        self, root: Path, tree: Listing, base: str, commits: Commits, reports: Sequence[Path], prefix: str, limit: int
    ) -> None:
        repository = Repository(root)
        # What a Folder leaves out, such as caches and environments, is no part of the work until git tracks it.
        listed = (path for path in (*tree.files, *tree.gaps) if not path.endswith(".dist-info/METADATA"))
        untracked = repository.untracked().intersection(listed)
        files = [each for each in repository.changes(commits.merge_base, untracked) if root / each.path not in reports]
        readable = [each for each in files if _may_be_read(each, tree)]
        blobs = repository.blobs([each.old_blob for each in readable if each.old_blob], limit)

        self.listing = Listing()
        self.diffs: dict[str, Versions] = {}
        for file in readable:
            path = f"{prefix}changes/{file.path}.diff"
            try:
                old = blobs[file.old_blob] if file.old_blob else b""
                new = b"" if file.status == "deleted" else (root / file.path).read_bytes()
                self.diffs[path] = Versions(file, _visible(old, file.old_path), _visible(new, file.path))
                self.listing.files[path] = tree.files.get(file.path) or Stamp(len(old), 0, 0)
            except (KeyError, OSError, InputError):
                self.listing.gaps[path] = "one of its versions is too large, or cannot be read"

        definitions, tests, removed = facts.of_declarations(self.diffs.values())
        try:
            results = _results(reports, _edits(root, tree.files, files, untracked))
        except InputError as error:
            self.listing.gaps[f"{prefix}results.log"] = why = f"{error}; run the tests again"
            results = Section(f"There are no current test results: {why}.")
        sections = {
            "commits": facts.of_commits(base, commits),
            "files": facts.of_files(files),
            "definitions": definitions,
            "tests": tests,
            "results": results,
        }
        self.texts = _written(sections, prefix)
        self.listing.files |= Listing.of(self.texts).files
        self.listing.overview = (
            f"{prefix}summary.log",
            *sorted(self.diffs, key=lambda at: sum(self.diffs[at].file.lines or ())),
        )
        self.listing.changed = {*self.diffs, *(each.path for each in files)}
        gone = (Path(each.old_path) for each in files if each.status in ("deleted", "renamed"))
        self.listing.removed = removed | {
            at.name for path in gone for at in (path, *path.parents) if not (root / at).exists()
        }
        lost = [line for line in tests.lines if not line.startswith("new ")]
        self.footer = [
            _with_first_few(f"Against {base}, {sections['files'].total}", [facts.named(each) for each in files]),
            *([_with_first_few(tests.total, lost)] if lost else []),
            results.total,
        ]


def _may_be_read(file: ChangedFile, tree: Listing) -> bool:
    *folders, name = file.old_path.split("/")
    was_secret = is_secret_name(name) or any(is_secret_name(each, is_folder=True) for each in folders)
    is_served = file.status == "deleted" or file.path in tree.files
    return file.is_regular and file.lines is not None and is_served and not was_secret


def _visible(data: bytes, path: str) -> str:
    return evidence_text(read_source_text(data, path), path).replace("\r\n", "\n") if data else ""


def _results(reports: Sequence[Path], edits: Iterator[tuple[int, str]]) -> Section:
    if not reports:
        return Section("No test results were given.")
    results = [each for report in reports for each in read_junit(report)]
    (edited, path), (ran, report) = max(edits, default=(0, "")), min((at.stat().st_mtime_ns, at) for at in reports)
    if ran < edited:
        raise InputError(f"{report.name} is older than the last edit, to {path}")
    return facts.of_results(results)


def _edits(
    root: Path, stamps: Mapping[str, Stamp], files: Sequence[ChangedFile], untracked: Collection[str]
) -> Iterator[tuple[int, str]]:
    """When each file was last edited. A summary is written after the tests, so new Markdown does not count."""
    yield from (
        (at.changed_ns, path) for path, at in stamps.items() if not (path in untracked and path.endswith(".md"))
    )
    deleted = {Path(each.path).parent: each.path for each in files if each.status == "deleted"}
    for parent, path in deleted.items():
        # A deletion leaves only the time of its folder, which is also set by making a file there.
        folder = next(root / at for at in (parent, *parent.parents) if (root / at).is_dir())
        with os.scandir(folder) as entries:
            newest = max((each.stat(follow_symlinks=False).st_ctime_ns for each in entries), default=0)
        if (changed := folder.stat().st_mtime_ns) > newest:
            yield changed, path


def _written(sections: Mapping[str, Section], prefix: str) -> dict[str, str]:
    """A summary of bounded size, and the whole of each list that it cuts off."""
    texts, summary = {}, []
    for name, section in sections.items():
        whole, short = [section.total, *section.lines], section.shortened(f"{prefix}{name}.log")
        summary += short
        if short != whole:
            texts[f"{prefix}{name}.log"] = "\n".join(whole)
    texts[f"{prefix}summary.log"] = "\n".join(summary)
    return {path: text.encode("utf-8", "replace").decode() for path, text in texts.items()}  # a name may be any bytes


def _with_first_few(total: str, items: Sequence[str]) -> str:
    more = [f"and {len(items) - _NAMED_IN_FOOTER} more"] if len(items) > _NAMED_IN_FOOTER else []
    return f"{total.removesuffix('.')}: {'; '.join([*items[:_NAMED_IN_FOOTER], *more])}." if items else total
