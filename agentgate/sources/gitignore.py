"""Which files git ignores: what `.gitignore` and `.git/info/exclude` match, unless it is tracked."""

import os
import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

# A repository's configuration can name programs: a file monitor, hooks, a pager, a transport for missing objects.
_GIT = ("git", "--no-pager", "--no-optional-locks", "-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}")
_NO_TRANSPORT = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
_GIT_SECONDS = 30
_PATTERN_PART = re.compile(rb"(?<![^/])\*\*+/|\*+|\[[!^]?+\]?+(?:\[:\w+:\]|\\.|[^]])*+\]|\\?.", re.DOTALL)


def run_git(folder: Path, *arguments: str, given: bytes = b"", variables: dict[str, str] | None = None) -> bytes:
    """Its output. Raises what `subprocess.run` does."""
    # Inside a hook, GIT_DIR and the like point at the repository that is being committed to.
    kept = {name: value for name, value in os.environ.items() if name[:4] != "GIT_" or name[:11] == "GIT_CONFIG_"}
    return subprocess.run(
        [*_GIT, "-C", folder, *arguments],
        env=kept | _NO_TRANSPORT | (variables or {}),
        input=given,
        capture_output=True,
        timeout=_GIT_SECONDS,
        check=True,
    ).stdout


class TrackedFiles:
    """What a repository tracks under a folder. Git is asked once, and only when a pattern has matched."""

    def __init__(self, folder: Path, git_dir: Path) -> None:
        self.folder = folder
        self._git_dir = git_dir
        self.error: str | None = None

    @cached_property
    def tracked(self) -> set[str]:
        """The paths of files, and of the folders that lead to them."""
        paths: set[str] = set()
        for name in self._names():
            while name and name not in paths:
                paths.add(name)
                name = name.rpartition("/")[0]
        return {os.path.join(self.folder, *name.split("/")) for name in paths}

    def _names(self) -> list[str]:
        if not os.path.isfile(self._git_dir / "index"):
            return []
        try:
            listed = run_git(self.folder, "ls-files", "-z")
        except OSError:
            self.error = "git is not installed"
        except subprocess.SubprocessError:
            self.error = "`git ls-files` fails there; run it to see why"
        else:
            return os.fsdecode(listed).split("\0")
        return []


class _IgnoreFile:
    """Its patterns are matched against one entry, and never against the folders above it, as git does.

    pathspec matches those too, so `!docs/api` would bring back what another line ignores in that folder.
    """

    def __init__(self, folder: Path, text: bytes) -> None:
        import re2

        options = re2.Options()
        options.encoding, options.dot_nl, options.log_errors = re2.Options.Encoding.LATIN1, True, False
        self._folder, self._patterns = os.path.join(folder, ""), re2.Set.FullMatchSet(options)
        self._ignores: dict[int, bool] = {}
        for line in text.removeprefix(b"\xef\xbb\xbf").splitlines():
            if line.strip(b" ") and not line.startswith(b"#"):
                with suppress(re2.error):  # git, too, passes over a line that it cannot parse
                    self._ignores[self._patterns.Add(_as_regex(line.removeprefix(b"!")))] = line[:1] != b"!"
        self._patterns.Compile()

    def ignores(self, path: str, *, is_folder: bool) -> bool | None:
        """What its last line that matches says. None if there is none."""
        matching = self._patterns.Match(
            os.fsencode(path.removeprefix(self._folder).replace(os.sep, "/") + "/" * is_folder)
        )
        return self._ignores[max(matching)] if matching else None


def _as_regex(pattern: bytes) -> bytes:
    """For paths in which a folder ends in a slash."""

    def translated(found: re.Match[bytes]) -> bytes:
        part = found[0]
        if part.startswith(b"*"):
            return b"(?:.*/)?" if part.endswith(b"/") else b"[^/]*"
        if part.startswith(b"[") and len(part) > 1:
            return b"[^" + part[2:-1] + b"/]" if part[1] in b"!^" else part
        return b"[^/]" if part == b"?" else re.escape(part[-1:])

    pattern = re.sub(rb"(?<!\\) +$", b"", pattern)
    glob = pattern.removesuffix(b"/")
    above = b"" if b"/" in glob else b"(?:.*/)?"
    glob = re.sub(rb"(?<=/)\*\*+$", b"**/*", glob).removeprefix(b"/")
    regex = _PATTERN_PART.sub(translated, re.sub(rb"(?<![^/])\*+$", b"?*", glob))  # a name is never empty
    return above + regex + (b"/" if pattern.endswith(b"/") else b"/?")


@dataclass(frozen=True)
class Ignores:
    """The rules in force in one folder."""

    files: tuple[_IgnoreFile, ...] = ()
    """Weakest first."""
    index: TrackedFiles | None = None
    is_excluded: bool = False
    """The folder itself is ignored, so nothing but being tracked brings a file of it back."""

    @classmethod
    def above(cls, root: Path) -> "Ignores":
        """The enclosing repository's rules, unless they exclude the very folder that the user named."""
        top = next((folder for folder in (root, *root.parents) if os.path.exists(folder / ".git")), root)
        ignores = cls()
        for folder in (each for each in reversed(root.parents) if each.is_relative_to(top)):
            ignores = ignores.within(folder)
        index = ignores.index and TrackedFiles(root, _git_dir(top))
        return cls(() if ignores.matches(str(root), is_folder=True) else ignores.files, index)

    def within(self, folder: Path) -> "Ignores":
        """The rules inside a folder that is not left out. A repository within a repository starts afresh."""
        if os.path.exists(folder / ".git"):
            git_dir = _git_dir(folder)
            shared = git_dir / _text(git_dir / "commondir").strip()  # a worktree has its own index, and no `info`
            ignores = Ignores(_read(folder, shared / "info" / "exclude"), TrackedFiles(folder, git_dir))
        else:
            is_excluded = self.is_excluded or self.matches(str(folder), is_folder=True)
            ignores = replace(self, is_excluded=is_excluded)
        own = () if os.path.islink(folder / ".gitignore") else _read(folder, folder / ".gitignore")
        return replace(ignores, files=(*ignores.files, *own))

    def leaves_out(self, path: str, *, is_folder: bool) -> bool:
        is_matched = self.is_excluded or self.matches(path, is_folder=is_folder)
        return is_matched and not (self.index and path in self.index.tracked)

    def matches(self, path: str, *, is_folder: bool) -> bool:
        for file in reversed(self.files):
            if (ignored := file.ignores(path, is_folder=is_folder)) is not None:
                return ignored
        return False


def _git_dir(top: Path) -> Path:
    """In a worktree or a submodule, `.git` is a file that says where it is."""
    return top / (_text(top / ".git").removeprefix("gitdir:").strip() or ".git")


def _text(file: Path) -> str:
    return file.read_text("utf-8-sig", "surrogateescape") if os.path.isfile(file) else ""


def _read(folder: Path, file: Path) -> tuple[_IgnoreFile, ...]:
    return (_IgnoreFile(folder, file.read_bytes()),) if os.path.isfile(file) else ()
