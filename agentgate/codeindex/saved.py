"""The index on disk, with which one `agentgate check` starts where the last one ended.

There is a file for each folder: a checksum, a line of JSON, and the runs of bytes whose lengths that gives. It holds no
file's text. Whatever is wrong with it, it is passed over and written anew.
"""

import hashlib
import json
import os
import sys
import time
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agentgate.codeindex.segments import Segment
from agentgate.sources.cache import CachedFile, SourceCache
from agentgate.sources.folder import Folder
from agentgate.sources.source import Source, cache_of

CACHE_VARIABLE = "AGENTGATE_CACHE_DIR"

_MOST_BYTES = 256_000_000  # for all folders together
_MOST_SECONDS_UNUSED = 30 * 86_400
_SUFFIXES = (".index.db", ".index.tmp.db")  # no Folder reads a .db file, so an index is never evidence
_CHECKSUM_BYTES = 32


@contextmanager
def saved_indexes(sources: Iterable[Source]) -> Iterator[None]:
    """Load each folder's index, and afterwards save those that have changed."""
    folders = [each for each in sources if type(each) is Folder]
    if not folders or not (home := _private_folder(each.on_disk("") for each in folders)):
        yield
        return
    names = (hashlib.sha256(os.fsencode(each.on_disk(""))).hexdigest()[:32] for each in folders)
    files = {home / f"{name}{_SUFFIXES[0]}": cache_of(each) for name, each in zip(names, folders, strict=True)}
    release = _release()
    for file, cache in files.items():
        with suppress(OSError, ValueError, TypeError, LookupError):
            _load(file, cache, release)
    yield
    for file, cache in files.items():
        with suppress(OSError, ValueError, TypeError):
            if cache.has_changed:
                _save(file, cache, release)
                _evict(home)


def _private_folder(sources: Iterable[Path]) -> Path | None:
    """None if others could write to it, since a forged index would change verdicts, or if it is part of a source."""
    if not (base := os.environ.get(CACHE_VARIABLE)):
        from platformdirs import user_cache_dir

        base = user_cache_dir("agentgate", appauthor=False)
    try:
        home = Path(base, "index").resolve()
        if any(map(home.is_relative_to, sources)):
            return None
        home.mkdir(0o700, parents=True, exist_ok=True)
        status = home.stat()
    except (OSError, RuntimeError):
        return None
    return home if os.name == "nt" or (status.st_uid == os.getuid() and not status.st_mode & 0o077) else None


def _release() -> bytes:
    """Changes with Python, with this package's code, and with anything that is installed beside its parsers."""
    import pydantic

    stamps: list[object] = [sys.version, sys.byteorder, Path(pydantic.__file__).parent.parent.stat().st_mtime_ns]
    for folder, inside, names in os.walk(Path(__file__).parent.parent):
        inside[:] = sorted(set(inside) - {"__pycache__"})
        statuses = (os.stat(os.path.join(folder, name)) for name in sorted(names))
        stamps += [(each.st_size, each.st_ctime_ns) for each in statuses]
    return repr(stamps).encode()


def _checksum(release: bytes, body: bytes) -> bytes:
    checksum = hashlib.sha256(release)
    checksum.update(body)
    return checksum.digest()


def _load(file: Path, cache: SourceCache, release: bytes) -> None:
    with open(file, "rb") as opened:
        checksum, body = opened.read(_CHECKSUM_BYTES), opened.read(_MOST_BYTES)
    if checksum != _checksum(release, body):
        return
    at = body.index(b"\n") + 1
    header = json.loads(body[:at])
    runs = iter([body[at : (at := at + length)] for length in header["lengths"]])
    cache.files = {
        path: CachedFile(None, length, version, stamp and tuple(stamp), opening, is_output, saved_results=next(runs))
        for path, length, version, stamp, opening, is_output in header["files"]
    }
    cache.segments = [
        Segment(role, versions, next(runs), array("I", next(runs)), array("I", next(runs)))
        for role, versions in header["segments"]
    ]
    os.utime(file)  # the least recently used goes first


def _save(file: Path, cache: SourceCache, release: bytes) -> None:
    runs = [each.results_as_json() for each in cache.files.values()]
    runs += [bytes(run) for each in cache.segments for run in (each.vocabulary, each.starts, each.numbers)]
    header = {
        "files": [
            (path, each.length, each.version, each.saved_stamp, each.opening, each.is_own_output)
            for path, each in cache.files.items()
        ],
        "segments": [(each.role, each.versions) for each in cache.segments],
        "lengths": [len(run) for run in runs],
    }
    body = b"".join([json.dumps(header).encode(), b"\n", *runs])
    if len(body) > _MOST_BYTES // 2:
        file.unlink(missing_ok=True)  # the next check then starts afresh, without the results that have piled up
        return
    temporary = file.with_name(os.urandom(8).hex() + _SUFFIXES[1])
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as opened:
            opened.writelines([_checksum(release, body), body])
        os.replace(temporary, file)
    finally:
        temporary.unlink(missing_ok=True)


def _evict(home: Path) -> None:
    statuses = {each: each.stat() for each in home.iterdir() if each.name.endswith(_SUFFIXES)}
    total = 0
    for file, status in sorted(statuses.items(), key=lambda each: -each[1].st_mtime):
        total += status.st_size
        if total > _MOST_BYTES or time.time() - status.st_mtime > _MOST_SECONDS_UNUSED:
            file.unlink()
