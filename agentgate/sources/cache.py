"""What all runs share of one source: each file's text, and whatever was worked out from that text alone.

Nothing here depends on a run. Which files a run may see is its `Library`'s business, and everything that is kept is a
pure function of a text, so a report is the same whatever ran before it.
"""

import json
import threading
import time
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field, replace
from typing import Any

from agentgate.core.records import digest
from agentgate.formats import FileText
from agentgate.tools.threads import Worker

MISSING: Any = object()

_TEXT_CHARS = 128_000_000
_RESULT_BYTES = 200_000_000
_KEY_BYTES = 150
_SECOND_NS = 1_000_000_000
_TICK_NS = _SECOND_NS // 20


@dataclass(slots=True, eq=False)
class CachedFile:
    """A file as any reader sees it."""

    text: str | None
    """None while it is not in memory."""
    length: int
    version: str
    """A digest of the text."""
    stamp: tuple[int, int, int] | None = None
    """None if the file could change again and keep its stamp."""
    opening: int = 0
    """A checksum of its first line, by which a run knows that it may be a copy of the draft."""
    is_own_output: bool = False
    secrets: Collection[str] = ()
    origin: FileText | None = None
    """How it was read, if there is anything to say of that."""
    results: dict[Hashable, Any] = field(default_factory=dict)
    saved_results: bytes = b""
    """More of them, from the index on disk, as JSON."""
    lock: Any = field(default_factory=threading.RLock)

    @classmethod
    def of(cls, text: str, **fields: Any) -> "CachedFile":
        return cls(text, len(text), digest(text)[:16], **fields)

    @property
    def saved_stamp(self) -> tuple[int, int, int] | None:
        """The index on disk has no secret and no converted text, so such a file must be read again."""
        return None if self.secrets or self.origin else self.stamp

    def results_as_json(self) -> bytes:
        """Those of `Library.scan`, whose keys are strings."""
        results = {key: result for key, result in self.results.items() if isinstance(key, str)}
        return json.dumps(results, separators=(",", ":")).encode() if results else self.saved_results

    def result(self, key: Hashable) -> Any:
        if self.saved_results:
            self.results.update(json.loads(self.saved_results))
            self.saved_results = b""
        return self.results.get(key, MISSING)


def is_settled(changed_ns: int) -> bool:
    """Whether an edit from now on would get another time. Some file systems count in steps of two seconds."""
    return time.time_ns() - changed_ns > (_TICK_NS if changed_ns % _SECOND_NS else 2 * _SECOND_NS)


class SourceCache:
    def __init__(self) -> None:
        self.files: dict[str, CachedFile] = {}
        self.segments: list[Any] = []
        """The parts of the word index."""
        self.lock = threading.Lock()
        """Held while the word index is built."""
        self.worker = Worker()
        self.has_changed = False
        self._reading: dict[str, threading.Lock] = {}
        self._text_chars = self._result_bytes = 0

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return SourceCache, ()  # a copy of a source starts afresh

    def keep_only(self, paths: Collection[str]) -> None:
        for path in [path for path in [*self.files, *self._reading] if path not in paths]:
            self.files.pop(path, None)
            self._reading.pop(path, None)
            self.has_changed = True
        self._text_chars = sum(len(each.text or "") for each in list(self.files.values()))

    def reading(self, path: str) -> threading.Lock:
        """Held while a file is read, so that other threads wait for it and do not read it too."""
        return self._reading.setdefault(path, threading.Lock())

    def keep(self, path: str, file: CachedFile) -> CachedFile:
        if (old := self.files.get(path)) and old.version == file.version:
            file = replace(file, results=old.results, saved_results=old.saved_results, lock=old.lock)
        self.has_changed |= not old or (old.version, old.saved_stamp) != (file.version, file.saved_stamp)
        self._text_chars -= len(old.text or "") if old else 0
        self.hold_text(file, file.text or "")
        self.files[path] = file
        return file

    def hold_text(self, file: CachedFile, text: str) -> None:
        file.text = text if self._text_chars < _TEXT_CHARS or not text else None
        self._text_chars += len(file.text or "")

    def keep_result(self, file: CachedFile, key: Hashable, result: object, size: int) -> None:
        """Past the bound, all results are dropped. Those in use come back."""
        if self._result_bytes > _RESULT_BYTES:
            self._result_bytes = 0
            for each in list(self.files.values()):
                each.results.clear()
        file.results[key] = result
        self._result_bytes += size + _KEY_BYTES
        self.has_changed |= isinstance(key, str)
