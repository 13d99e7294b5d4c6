"""The source `GitChange`. What it computes with is imported on first use."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from agentgate.change.repository import COMPUTED, Repository
from agentgate.core.errors import InputError, UsageError
from agentgate.formats import FileText
from agentgate.sources.folder import Folder
from agentgate.sources.source import Listing, cache_of

if TYPE_CHECKING:
    from agentgate.change.snapshot import Snapshot


class GitChange(Folder):
    """A working tree, and what has changed in it since its merge base with `base`, committed or not.

    Beside a Folder's files it serves `@git/summary.log` and each file's diff. `junit` is one or more reports of a test
    run, folders or patterns of them, relative to `path`; they count while they are newer than the last edit. `aside`
    names untracked files that are no part of the work, such as its summary. Commit messages are never read.
    """

    is_the_work = True

    def __init__(
        self,
        path: str | os.PathLike[str] = ".",
        *,
        base: str = "HEAD",
        junit: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None = None,
        aside: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None = None,
        name: str | None = None,
        max_file_bytes: int = 32_000_000,
    ) -> None:
        super().__init__(path, name=name, max_file_bytes=max_file_bytes)
        if self._only:
            raise InputError(f"{path} is a file. Give GitChange a folder in a git repository.")
        if not isinstance(base, str) or not base or not base.isprintable():
            raise UsageError(f'`base` names a branch or a commit, as in base="main", and cannot be {base!r}.')
        self._base = base
        self._junit, self._aside = self._located(junit), self._located(aside)
        self._repository = Repository(self._root)
        self._repository.commits(base)  # a wrong name is refused now, and not after a Drafter's work
        self._latest: tuple[object, Snapshot] | None = None

    def __repr__(self) -> str:
        return f"GitChange({str(self._root)!r}, base={self._base!r})"

    def _located(self, paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None) -> list[Path]:
        given = [Path(each).expanduser() for each in ([paths] if isinstance(paths, str | os.PathLike) else paths or ())]
        return [(at if at.exists() and not (self._root / at).exists() else self._root / at).resolve() for at in given]

    def _inside(self, paths: Iterable[Path]) -> set[str]:
        return {each.relative_to(self._root).as_posix() for each in paths if each.is_relative_to(self._root)}

    def listing(self) -> Listing:
        from agentgate.change.junit import reports_at
        from agentgate.change.snapshot import Snapshot

        tree = super().listing()
        reports = sorted({each for at in self._junit for each in reports_at(at)})
        # A report's own text would be evidence however old it is, and no real file may pass for a computed one.
        hidden = self._inside(reports)
        files = {path: at for path, at in tree.files.items() if path not in hidden and not path.startswith(COMPUTED)}
        tree, commits = replace(tree, files=files), self._repository.commits(self._base)
        key = tree, commits, {each: each.stat().st_mtime_ns for each in reports if each.exists()}
        latest = self._latest
        if latest is None or latest[0] != key:
            snapshot = Snapshot(
                self._repository, tree, commits, reports, self._inside(self._aside), self._max_file_bytes
            )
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

        if not path.startswith(COMPUTED):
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
        versions = self._snapshot.diffs.get(path) if path.startswith(COMPUTED) else None
        return super().on_disk(versions.file.path if versions else path)
