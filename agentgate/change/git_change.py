"""The source `GitChange`. What it computes with is imported on first use."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from agentgate.core.errors import InputError, UsageError
from agentgate.formats import FileText
from agentgate.sources.folder import Folder
from agentgate.sources.source import Listing, cache_of

if TYPE_CHECKING:
    from agentgate.change.snapshot import Snapshot

_COMPUTED = "@git/"


class GitChange(Folder):
    """A working tree, and what has changed in it since its merge base with `base`, committed or not.

    Beside a Folder's files it serves `@git/summary.log` and each file's diff. `junit` is one or more reports of a test
    run, relative to `path`; they count while they are newer than the last edit. Commit messages are never read.
    """

    is_the_work = True

    def __init__(
        self,
        path: str | os.PathLike[str] = ".",
        *,
        base: str = "HEAD",
        junit: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None = None,
        name: str | None = None,
        max_file_bytes: int = 32_000_000,
    ) -> None:
        from agentgate.change.repository import Repository

        super().__init__(path, name=name, max_file_bytes=max_file_bytes)
        if self._only:
            raise InputError(f"{path} is a file. Give GitChange a folder in a git repository.")
        if not isinstance(base, str) or not base or not base.isprintable():
            raise UsageError(f'`base` names a branch or a commit, as in base="main", and cannot be {base!r}.')
        self._base = base
        given = [junit] if isinstance(junit, str | os.PathLike) else junit or ()
        self._reports = list(dict.fromkeys(self._located(Path(each).expanduser()) for each in given))
        self._repository = Repository(self._root)
        self._repository.commits(base)  # a wrong name is refused now, and not after a Drafter's work
        self._latest: tuple[object, Snapshot] | None = None

    def __repr__(self) -> str:
        return f"GitChange({str(self._root)!r}, base={self._base!r})"

    def _located(self, report: Path) -> Path:
        inside = self._root / report
        return (report if report.exists() and not inside.exists() else inside).resolve()

    def listing(self) -> Listing:
        from agentgate.change.snapshot import Snapshot

        tree = super().listing()
        # A report's own text would be evidence however old it is, and no real file may pass for a computed one.
        reports = {each.relative_to(self._root).as_posix() for each in self._reports if each.is_relative_to(self._root)}
        files = {path: at for path, at in tree.files.items() if path not in reports and not path.startswith(_COMPUTED)}
        tree, commits = replace(tree, files=files), self._repository.commits(self._base)
        key = tree, commits, [each.stat().st_mtime_ns if each.exists() else None for each in self._reports]
        latest = self._latest
        if latest is None or latest[0] != key:
            snapshot = Snapshot(self._root, tree, self._base, commits, self._reports, _COMPUTED, self._max_file_bytes)
            latest = self._latest = key, snapshot
            cache_of(self).keep_only(files)  # a diff has its file's stamp, but changes with the base too
        computed = latest[1].listing
        files, gaps = files | computed.files, computed.gaps | tree.gaps
        return replace(computed, files=files, gaps=gaps, has_ignored=tree.has_ignored, skipped=tree.skipped)

    @property
    def _snapshot(self) -> "Snapshot":
        if self._latest is None:
            self.listing()
        assert self._latest is not None
        return self._latest[1]

    def read(self, path: str) -> str | FileText:
        from agentgate.change.facts import unified_diff

        if not path.startswith(_COMPUTED):
            return super().read(path)
        if (versions := self._snapshot.diffs.get(path)) is None:
            return self._snapshot.texts.get(path, "")
        # The diff of a copy of the draft is a copy too.
        file = versions.old if versions.file.status == "deleted" else super().read(versions.file.path)
        return FileText(unified_diff(versions), as_draft=file if isinstance(file, str) else file.as_draft or file.text)

    def footer_lines(self) -> Sequence[str]:
        return self._snapshot.footer

    def on_disk(self, path: str) -> Path:
        """A diff is stored where its file is, so that whatever excludes the one excludes the other."""
        versions = self._snapshot.diffs.get(path) if path.startswith(_COMPUTED) else None
        return super().on_disk(versions.file.path if versions else path)
