"""Asks git what has changed. It writes nothing to the repository, and runs no program that its configuration names."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from agentgate.core.errors import InputError
from agentgate.sources.gitignore import run_git
from agentgate.text.words import one_line

COMPUTED = "@git/"
"""Starts the path of each file that is computed from the change."""

_DIFF = (
    *("diff", "--raw", "--numstat", "-z", "--no-abbrev", "--relative", "--find-renames", "--no-color"),
    *("--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty"),  # a submodule has a configuration of its own
    f"-O{os.devnull}",
)
_SETTINGS = ("core.splitIndex=false", "core.safecrlf=false", "core.sparseCheckout=false", "diff.autoRefreshIndex=true")
_STATUS = {"A": "added", "D": "deleted", "R": "renamed"}
_REGULAR_OR_ABSENT = ("100", "000")  # how such a mode begins; the others are links and submodules


class Commits(NamedTuple):
    base: str
    merge_base: str | None
    """None before the first commit."""
    since: tuple[str, ...] = ()
    """Newest first."""


class ChangedFile(NamedTuple):
    status: str
    path: str
    old_path: str
    old_blob: str | None
    lines: tuple[int, int] | None
    """Added and removed. None for a binary file."""
    is_regular: bool


class Repository:
    """The part of a repository that lies under `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        found = self._git("rev-parse", "--git-path", "index", "--git-path", "objects")
        self._index, self._objects = (folder / os.fsdecode(line) for line in found.splitlines())

    def commits(self, base: str) -> Commits:
        if not self._commit("HEAD"):
            return Commits(base, None)
        # A clone made for CI has the remote's branches and none of its own.
        if not (tip := self._commit(base) or self._commit(f"origin/{base}")):
            raise InputError(
                f"The repository {self.folder} has no branch or commit {base!r}. Check the name, or fetch it: "
                "a shallow clone needs more history (on GitHub Actions, fetch-depth: 0)."
            )
        # What came in from the base is not this work: by a rebase on its remote, or by a merge that is not finished.
        heads = ["HEAD", *filter(None, [self._commit("MERGE_HEAD")])]
        tips = filter(None, (tip, self._commit(f"{base}@{{upstream}}")))
        shared = {self._line("merge-base", each, *heads) for each in tips} - {""}
        if not shared:
            raise InputError(
                f"HEAD and {base!r} share no commit in {self.folder}. If the clone is shallow, run "
                "`git fetch --unshallow` (on GitHub Actions, fetch-depth: 0). Otherwise give another base."
            )
        merge_base = self._git("merge-base", "--independent", *sorted(shared)).decode().split()[0]
        since = self._git("rev-list", f"{merge_base}..HEAD", "--").decode().split()
        return Commits(base, merge_base, tuple(since))

    def untracked(self) -> set[str]:
        return set(_fields(self._git("ls-files", "-z", "--others", "--exclude-standard")))

    def ignored(self) -> set[str]:
        """By the user's own list too, which a Folder does not read. A folder stands for all that it holds."""
        listed = self._git("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        return {each.removesuffix("/") for each in _fields(listed)}

    def changes(self, commit: str | None, untracked: Collection[str]) -> list[ChangedFile]:
        """From `commit` to the working tree. New files join a copy of the index, so a plain move is a rename."""
        commit = commit or self._git("hash-object", "-t", "tree", "--stdin").decode().strip()
        options = [part for each in (*_SETTINGS, *self._without_filters()) for part in ("-c", each)]
        with tempfile.TemporaryDirectory() as scratch:
            with suppress(FileNotFoundError):
                shutil.copy2(self._index, f"{scratch}/index")  # with its time, by which git knows what to read again
            Path(scratch, "info").mkdir()
            Path(scratch, "info", "alternates").write_bytes(os.fsencode(self._objects))
            private = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_OBJECT_DIRECTORY": scratch}
            if untracked:
                add = ("--literal-pathspecs", "add", "--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul")
                self._git(*options, *add, given=b"\0".join(map(os.fsencode, untracked)), variables=private)
            return list(_parsed_diff(_fields(self._git(*options, *_DIFF, commit, "--", variables=private))))

    def blobs(self, names: Sequence[str], max_bytes: int) -> dict[str, bytes]:
        """Less any that is too large, or that a partial clone lacks."""
        sizes = self._git("cat-file", "--batch-check", given="\n".join(names).encode(), may_fail=True)
        rows = (line.split() for line in sizes.splitlines())
        wanted = [row for row in rows if row[1] == b"blob" and int(row[2]) <= max_bytes]
        stream, found = BytesIO(self._git("cat-file", "--batch", given=b"\n".join(row[0] for row in wanted))), {}
        for name, _, size in wanted:
            stream.readline()
            found[name.decode()] = stream.read(int(size) + 1)[:-1]
        return found

    def _without_filters(self) -> Iterator[str]:
        """Git passes a changed file through its filter before comparing it, and has no flag against that."""
        for key in _fields(self._git("config", "-z", "--name-only", "--get-regexp", r"^filter\.", may_fail=True)):
            if "=" in key:
                raise InputError(f"The git setting {key!r} cannot be switched off. Remove it, or rename that filter.")
            yield f"{key}="

    def _commit(self, name: str) -> str:
        return self._line("rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}")

    def _line(self, *arguments: str) -> str:
        """Empty if git has no answer."""
        return self._git(*arguments, may_fail=True).decode().strip()

    def _git(
        self, *arguments: str, given: bytes = b"", variables: dict[str, str] | None = None, may_fail: bool = False
    ) -> bytes:
        try:
            return run_git(self.folder, *arguments, given=given, variables=variables)
        except OSError as error:
            raise InputError(f"Cannot run git: {error.strerror}. Install it, or use a Folder.") from error
        except subprocess.TimeoutExpired as error:
            raise InputError(f"Git took too long in {self.folder}. Give a nearer base, or a subfolder.") from error
        except subprocess.CalledProcessError as error:
            if may_fail:
                return b""
            said = one_line(error.stderr.decode(errors="replace"), 300)
            raise InputError(f"Git cannot read {self.folder} ({said}). Give a folder in a git repository.") from error


def _fields(output: bytes) -> Iterator[str]:
    return iter(os.fsdecode(output).split("\0")[:-1])


def _parsed_diff(fields: Iterator[str]) -> Iterator[ChangedFile]:
    """Git lists every file's modes and status, and then every file's line counts."""
    files = {}
    for field in fields:
        if field.startswith(":"):
            old_mode, mode, blob, _, status = field[1:].split()
            old_path = next(fields)
            path = next(fields) if status[0] == "R" else old_path
            is_regular = old_mode.startswith(_REGULAR_OR_ABSENT) and mode.startswith(_REGULAR_OR_ABSENT)
            old_blob = blob if blob.strip("0") else None
            files[path] = ChangedFile(_STATUS.get(status[0], "modified"), path, old_path, old_blob, None, is_regular)
        else:
            added, removed, path = field.split("\t", 2)
            path = path or (next(fields), next(fields))[1]
            yield files[path]._replace(lines=None if added == "-" else (int(added), int(removed)))
