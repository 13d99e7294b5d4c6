"""All of a run's sources as one set of files, as they are now, without what can never be evidence."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

from agentgate.core.errors import InputError, ToolError, UsageError
from agentgate.core.footer import FOOTER_OPENING
from agentgate.core.records import WHOLE_SOURCE, Evidence, digest
from agentgate.formats.text import FileText, encoding_note
from agentgate.sources.own_output import is_own_output
from agentgate.sources.seen import seen
from agentgate.sources.source import Source, Stamp
from agentgate.tools.threads import in_thread

T = TypeVar("T")

_CACHED_CHARS = 128_000_000
_OPENING_CHARS = 400


def checked_sources(sources: Iterable[Source]) -> tuple[Source, ...]:
    listed = tuple(sources) if isinstance(sources, Iterable) else None
    if listed is None or not all(isinstance(each, Source) for each in listed):
        raise UsageError('`sources` is a list of sources, as in sources=[Folder("backend")].')
    return listed


class Library:
    """With several sources that have files, each path starts with its source's name."""

    def __init__(
        self,
        sources: Sequence[Source],
        *,
        drafts: Iterable[str] = (),
        hidden: Collection[str] = (),
        peers: Collection[str] = (),
    ) -> None:
        """`drafts` are this run's texts and `hidden` are paths on disk: its draft file, and what its Drafter wrote.

        `peers` are the paths on disk of other documents under check. They are listed, with no text.
        """
        self.sources = tuple(sources)
        self.gaps: dict[str, str] = {}
        self.unparsed: dict[str, str] = {}
        """Files that are searched as text although a parser failed on them, with why."""
        self.unread_pages: dict[str, str] = {}
        self._guessed: dict[str, str] = {}
        self.peer_texts: dict[str, str] = {}
        """What `read` has withheld of the peers. It can show that one is misquoted, and nothing more."""
        self._peers = frozenset(peers)
        self._secrets: set[str] = set()
        self._drafts = [draft.strip("\ufeff \t\r\n").splitlines() for draft in drafts]
        self._files: dict[str, tuple[Source, str, Stamp]] = {}
        self._texts: dict[str, str] = {}
        self._cached_chars = 0
        self._digests: dict[str, str] = {}
        self._derived: dict[Callable[[Library], Any], Any] = {}
        # The prefixes of the sources that have ignored files, and of those that have drafts.
        self._ignoring: set[str] = set()
        self._hidden: set[str] = set()
        self._only_drafts: list[str] = []
        self._skipped: dict[str, str] = {}
        hidden_identities = {os.stat(path).st_ino for path in hidden if os.path.exists(path)}
        self._prefixes = _prefixes([source for source in sources if type(source).listing is not Source.listing])
        for prefix, source in self._prefixes.items():
            listing = source.listing()
            self._ignoring.update([prefix] if listing.has_ignored else ())
            self.gaps |= {prefix + path: why for path, why in listing.gaps.items()}
            self._skipped |= {prefix + path: why for path, why in listing.skipped.items()}
            for path, stamp in listing.files.items():
                if stamp.identity in hidden_identities and _is_among(source.on_disk(path), hidden):
                    self._hidden.add(prefix)
                else:
                    self._files[prefix + path] = (source, path, stamp)

    @property
    def has_file_sources(self) -> bool:
        return bool(self._prefixes)

    @property
    def paths(self) -> Collection[str]:
        return self._files.keys()

    def size(self, path: str) -> int:
        return self._files[path][2].size

    def source_of(self, path: str) -> tuple[Source, str]:
        """The source of a listed path, and the path within it."""
        return self._files[path][:2]

    def stamps_on_disk(self) -> dict[str, Stamp]:
        return {str(at): stamp for source, path, stamp in self._files.values() if (at := source.on_disk(path))}

    def canonical(self, path: str) -> str:
        """The listed spelling of a file or folder that a model named; empty for the top."""
        for prefix, source in self._prefixes.items():
            if f"{path}/".startswith(prefix):
                inside = source.canonical(path[len(prefix) :])
                return prefix.rstrip("/") if inside in ("", ".") else prefix + inside
        if path in ("", "."):
            return ""
        raise ToolError(f"Paths start with a source's name: {', '.join(self._prefixes)}")

    def read(self, path: str) -> str:
        """What a reader sees of a listed file. Empty for a binary file, for a copy of the draft, and for a new gap."""
        if (text := self._texts.get(path)) is not None:
            return text
        source, inside, stamp = self._files[path]
        try:
            read = source.read(inside, stamp)
        except ToolError as error:
            self.gaps[path] = str(error)
            return ""
        file = FileText(read) if isinstance(read, str) else read
        if self._peers and source.is_peer(inside, self._peers):
            self.peer_texts[path] = seen(file, inside)
        if path in self.peer_texts or self._is_a_draft(file.as_draft or file.text):
            text = ""
            self._hidden.add(path.removesuffix(inside))
        elif is_own_output(file.text, inside):
            text, self._skipped[path] = "", "agentgate's own output, which is no evidence"
        else:
            text = seen(file, inside, self._secrets)
            if file.unread:
                self.gaps[f"part of {path}"] = "; ".join(file.unread)
            if file.guessed_encoding:
                self._guessed[path] = file.guessed_encoding
        if self._cached_chars < _CACHED_CHARS:
            self._texts[path] = text
            self._cached_chars += len(text)
        return text

    def has_masked(self, value: str) -> bool:
        """Whether a file that has been read holds it as a secret, so that no search could find it."""
        return value in self._secrets

    def texts(self, paths: Iterable[str] | None = None) -> Iterator[tuple[str, str]]:
        return ((path, text) for path in (self._files if paths is None else paths) if (text := self.read(path)))

    async def beside_the_loop(self, work: Callable[[], T]) -> T:
        """In a thread, if it may read from a disk."""
        return await in_thread(work) if any(source.on_disk("") for source in self.sources) else work()

    def check_readable(self, *, has_tools: bool) -> None:
        """A source with nothing in it contradicts nothing, so any draft would pass.

        Beside other evidence, texts in memory may be none: a search of the user's may have found nothing.
        """
        empty = {prefix: source for prefix, source in self._prefixes.items() if not self._has_text(source)}
        is_all = len(empty) == len(self.sources) and not has_tools
        for prefix, source in empty.items():
            if prefix in self._hidden:
                self._only_drafts.append(source.name)
            elif is_all or source.on_disk(""):
                raise InputError(f"The source {source.name} has nothing to read. {self._why_empty(prefix)}")

    def _has_text(self, source: Source) -> bool:
        paths = (path for path, (owner, _, _) in self._files.items() if owner is source)
        return any(self.read(path).strip() for path in paths)

    def _why_empty(self, prefix: str) -> str:
        if unread := {path: why for path, why in (self.gaps | self._skipped).items() if path.startswith(prefix)}:
            return f"Left out: {_first_few(unread)}. Mend that, or give another source."
        if prefix in self._ignoring:
            return "Git ignores its files. Give one of them, or a folder among them, as the source."
        return "Give one that has text files or documents."

    def _is_a_draft(self, text: str) -> bool:
        opening = text[:_OPENING_CHARS].lstrip()
        alike = [lines for lines in self._drafts if lines and opening.startswith(lines[0][:40])]
        return bool(alike) and text.replace("\r\n", "\n").partition(FOOTER_OPENING)[0].strip().splitlines() in alike

    def evidence(self, path: str, line: int) -> Evidence:
        """One line of a file as evidence. Lines count from 1."""
        lines = self.read(path).split("\n", line)
        return Evidence(locator=f"{path}:{line}", quote=lines[line - 1].strip()[:300] if line <= len(lines) else "")

    def derived(self, build: Callable[["Library"], T]) -> T:
        """`build(self)`, worked out once: for an index that several rules and tools share."""
        if build not in self._derived:
            self._derived[build] = build(self)
        result: T = self._derived[build]
        return result

    def derived_from(self, path: str, build: Callable[[str, str], T]) -> T:
        """`build(path, text)`, which later rounds and runs share while the file reads the same. Do not change it."""
        kept, now = self._files[path][0]._worked_out, self.digest(path)
        if (entry := kept.get((build, path))) is None or entry[0] != now:
            entry = kept[build, path] = now, build(path, self.read(path))
        result: T = entry[1]
        return result

    def digest(self, path: str) -> str:
        """Changes when the file's text does. For `WHOLE_SOURCE`, when any file is touched."""
        if path == WHOLE_SOURCE:
            return self._fingerprint
        if path not in self._digests:
            self._digests[path] = digest(self.read(path))[:16] if path in self._files else ""
        return self._digests[path]

    @cached_property
    def _fingerprint(self) -> str:
        return digest(repr([(path, *stamp) for path, (_, _, stamp) in self._files.items()]))[:16]

    def absence_note(self) -> str:
        """What a search that found nothing has left out. Empty if it left out nothing."""
        notes = []
        if self._ignoring:
            notes.append("Files that .gitignore excludes were not searched.")
        if self._hidden:
            notes.append("Drafts under check, their copies, and files that the Drafter wrote, do not count.")
        if self.gaps:
            notes.append(f"{self.gap_note()} So this proves no absence.")
        return " ".join(notes)

    def notes(self) -> list[str]:
        """What a reader of the report must know about the sources."""
        notes = [f"The source {name} has only drafts, which vouch for nothing." for name in self._only_drafts]
        if self._skipped:
            notes.append(f"Left out: {_first_few(self._skipped)}.")
        if self.gaps:
            notes.append(self.gap_note())
        if self.unread_pages:
            notes.append(f"Read only in part: {_first_few(self.unread_pages)}.")
        if self.unparsed:
            notes.append(f"Searched only as text: {_first_few(self.unparsed)}.")
        if self._guessed:
            notes.append(encoding_note(_first_few(self._guessed)))
        return notes

    def gap_note(self) -> str:
        return f"Not searched: {_first_few(self.gaps)}."


def _first_few(reasons: dict[str, str]) -> str:
    listed = "; ".join(f"{path} ({why})" for path, why in list(reasons.items())[:5])
    return listed + (f"; and {len(reasons) - 5} more" if len(reasons) > 5 else "")


async def open_library(
    sources: Sequence[Source], *, drafts: Iterable[str] = (), hidden: Collection[str] = (), peers: Collection[str] = ()
) -> Library:
    """Listing a folder takes long enough to stall other runs, so it is done beside the loop."""
    build = partial(Library, sources, drafts=drafts, hidden=hidden, peers=peers)
    return await in_thread(build) if any(source.on_disk("") for source in sources) else build()


def _is_among(path: os.PathLike[str] | None, others: Collection[str]) -> bool:
    return path is not None and any(os.path.exists(other) and os.path.samefile(path, other) for other in others)


def _prefixes(sources: Sequence[Source]) -> dict[str, Source]:
    if len(sources) == 1:
        return {"": sources[0]}
    seen: Counter[str] = Counter()
    prefixes = {}
    for source in sources:
        seen[source.name] += 1
        prefixes[f"{source.name}/" if seen[source.name] == 1 else f"{source.name}-{seen[source.name]}/"] = source
    return prefixes
