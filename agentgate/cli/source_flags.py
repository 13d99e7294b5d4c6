"""All of a command's sources: those that --source names, pipes, the change of --base, and the web."""

import os
import sys
from pathlib import Path

from agentgate import Documents, GitChange, InputError, Source, Web
from agentgate.cli.documents import STANDARD_INPUT
from agentgate.cli.settings import Settings
from agentgate.cli.sources import sources_named
from agentgate.formats import MAX_FILE_BYTES, read_bytes


def sources_of(settings: Settings, folder: str, *, has_model: bool) -> list[Source]:
    """`folder` is where the command was given."""
    others = sources_named([name for name in settings.sources if not is_pipe(name)], has_model=has_model)
    sources = [*others, *map(_piped, filter(is_pipe, settings.sources))]
    if settings.base or settings.junit:
        named = [path for path in map(Path, settings.sources) if path.is_dir()]
        # A repository that is named comes first. Otherwise it is the one around a source, or around the command.
        around = (top for start in (Path(folder), *named) for top in (start, *start.parents))
        root = next((at for at in (*named, *around) if os.path.exists(at / ".git")), Path(folder))
        change = GitChange(root, base=settings.base or "HEAD", junit=settings.junit)
        sources = [change, *(each for each in sources if not _is_part_of(change, each.on_disk("")))]
    web = Web(settings.allow_hosts, max_requests_per_host=settings.max_requests_per_host)
    return [*sources, *([web] if settings.web or settings.allow_hosts else [])]


def _is_part_of(change: GitChange, path: Path | None) -> bool:
    """Whether the change serves this folder's files already. It does not if git ignores them."""
    root = change.on_disk("")
    if path is None or not path.is_dir() or not path.is_relative_to(root):
        return False
    return path == root or any(
        each.startswith(f"{path.relative_to(root).as_posix()}/") for each in change.listing().files
    )


def is_pipe(path: str) -> bool:
    return path == STANDARD_INPUT or (os.path.exists(path) and Path(path).is_fifo())


def is_standard_input(path: str) -> bool:
    try:
        return path == STANDARD_INPUT or (is_pipe(path) and os.path.samestat(os.stat(path), os.fstat(0)))
    except OSError:
        return False


def _piped(path: str) -> Documents:
    """A pipe can be read only once, so its text is kept."""
    name = Path(path).name if Path(path).suffix else "pipe"
    try:
        with open(sys.stdin.fileno() if path == STANDARD_INPUT else path, "rb", closefd=path != STANDARD_INPUT) as pipe:
            text = read_bytes(pipe.read(MAX_FILE_BYTES + 1), name).text
    except OSError as error:
        raise InputError(f"Cannot read the source {path}: {error.strerror}. Give a file instead.") from error
    if not text.strip():
        raise InputError(f"The source {path} is a pipe that gave no text. Check the command that feeds it.")
    return Documents({name: text}, name=name)
