"""All of a run's sources as one set of files, as they are now, without what can never be evidence.

A library lasts for one step. It lists the sources when it is built, and takes each file on first use, from the source's
cache if its stamp is the same. Reading removes:

- a copy of the draft, or another document under check, which would vouch for itself;
- agentgate's own saved output, which only repeats what drafts and agents said;
- comments, hidden text and struck-out text, which no reader sees;
- secrets, which are masked.

A file that cannot be read is a gap. While there is one, a search that finds nothing proves no absence.
"""

import os
import re
import zlib
from collections.abc import Callable, Collection, Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import accumulate, count
from typing import Any, TypeVar

from agentgate.calls import advice_on_messages
from agentgate.core.errors import InputError, ToolError, UsageError
from agentgate.core.footer import FOOTER_OPENING
from agentgate.core.receipts import Excerpts
from agentgate.core.records import THE_WORK, WHOLE_SOURCE, Evidence, digest
from agentgate.formats import HTML_SUFFIXES, visible_text
from agentgate.formats.text import FileText, encoding_note, without_terminal_codes
from agentgate.sources.cache import MISSING, CachedFile, is_settled
from agentgate.sources.secret_files import is_secret_name
from agentgate.sources.source import Document, Listing, Source, Stamp, cache_of
from agentgate.text.secrets import find_secrets_in_file, mask_secrets, masked
from agentgate.tools.threads import all_of, in_thread

T = TypeVar("T")

_BYTES_PER_CHAR, _BYTES_PER_ITEM = 4, 120  # rough sizes of what is worked out from a text
_SHORT_DRAFT_CHARS, _LONG_DRAFT_CHARS, _SMALL_SOURCE_CHARS = 3000, 30_000, 10_000
_EDGE_CHARS = 400  # of a text's start or end
_COPY_WORDS = range(4, 5000)  # fewer may match by chance, and more make too large a pattern
_OUTPUT_OPENING = re.compile(
    r"""\ufeff?\s*(?: \#\#\ `[^\n]{1,300}`:\ [\w ]{1,40}\s+\*\*(?:Summary|Not\ finished)\.\*\*
      | \{\s*" (?: schema_version":\s*\d+,\s*"(?:run_id|gating_fields)" | format":\s*"agentgate-ledger"
                 | agentgate_recording" | \$schema":.{0,300}?"name":\s*"agentgate" ) )""",
    re.VERBOSE | re.DOTALL,
)
_PAGE_FOOTER = "Made by agentgate."
# Every report and footer has the tally, which a terminal may have wrapped.
_SUMMARY = re.compile(
    r"\d\s+claims?:\s+\d+\s+PASS,\s+\d+\s+FAIL,\s+\d+\s+UNVERIFIABLE|\bVerification\W{0,10} of draft [0-9a-f]{12}\."
)
_FILE_OF_GIT = re.compile(r"(?:^|/)\.git[a-z]+$")
_NOT_SHOWN = re.compile(r"(?is)<(script|noscript|style|title)\b.*?(?:</\1\s*>|\Z)|<[^<>]*>")
_CODE_SUFFIXES = (".py", ".js", ".ts")  # a test may expect a tally


def checked_sources(sources: Iterable[Source]) -> tuple[Source, ...]:
    listed = tuple(sources) if isinstance(sources, Iterable) else None
    if listed is None or not all(isinstance(each, Source) for each in listed):
        advice = advice_on_messages([each for each in listed or () if not isinstance(each, Source)])
        raise UsageError(f'`sources` is a list of sources, as in sources=[Folder("backend")].{advice}')
    return listed


class Library:
    """With several sources that have files, each path starts with its source's name."""

    def __init__(
        self,
        sources: Sequence[Source],
        *,
        drafts: Iterable[str] = (),
        hidden: Collection[str] = (),
        written: Collection[str] = (),
        peers: Collection[str] = (),
    ) -> None:
        """`drafts` are this run's texts and `hidden` is its draft file and `written` its Drafter's files, on disk.

        `peers` are the paths on disk of other documents under check. They are listed, with no text.
        """
        self.sources = tuple(sources)
        self.gaps: dict[str, str] = {}
        self.unparsed: dict[str, str] = {}
        """Files that are searched as text although a parser failed on them, with why."""
        self.unread_pages: dict[str, str] = {}
        self.peer_texts: dict[str, str] = {}
        """What `read` has withheld of the peers. It can show that one is misquoted, and nothing more."""
        self._unqueried: list[str] = []
        self._peers = frozenset(peers)
        self._secrets: set[str] = set()
        self._guessed_encodings: dict[str, str] = {}
        self._converted: dict[str, FileText] = {}
        self._drafts = [draft.strip("\ufeff \t\r\n").splitlines() for draft in drafts]
        self._files: dict[str, tuple[Source, str, Stamp]] = {}
        self._openings = {_opening(lines[0]) for lines in self._drafts if lines}
        self._opened: dict[str, CachedFile] = {}
        self._keys: dict[tuple[object, ...], str] = {}
        self._derived: dict[Callable[[Library], Any], Any] = {}
        # The prefixes of the sources that have ignored files, and of those that have drafts.
        self._ignoring: set[str] = set()
        self._hidden: set[str] = set()
        self._changed: set[str] = set()
        self._removed = set[str]()
        self._only_drafts: list[str] = []
        self._skipped: dict[str, str] = {}
        hidden_identities = {os.stat(path).st_ino for path in (*hidden, *written) if os.path.exists(path)}
        listings = [(source, listing) for source in sources if (listing := source.listing()) is not None]
        self._prefixes: dict[str, Source] = {}
        self.overviews: list[list[str]] = []
        """For each source that has one, the files to show first."""
        self.footer_lines = tuple(
            mask_secrets(f"Source {source.name}: {line}") for source in sources for line in source.footer_lines()
        )
        for source, listing in listings:
            prefix = unique(source.name, [each[:-1] for each in self._prefixes]) + "/" if len(listings) > 1 else ""
            self._prefixes[prefix] = source
            cache_of(source).keep_only(listing.files)
            self._ignoring.update([prefix] if listing.has_ignored else ())
            self.gaps |= {prefix + path: why for path, why in listing.gaps.items()}
            self._skipped |= {prefix + path: why for path, why in listing.skipped.items()}
            self._changed.update(prefix + path for path in listing.changed)
            self._removed.update(listing.removed)
            excluded = hidden if source.is_the_work else (*hidden, *written)
            is_walked = source.on_disk("") is not None  # a folder leaves secret files out as it lists
            for path, stamp in listing.files.items():
                if not is_walked and is_secret_name(path.rpartition("/")[2]) and source.document(path) is None:
                    self._skipped[prefix + path] = "a secret file"
                elif stamp.identity in hidden_identities and _is_among(source.on_disk(path), excluded):
                    self._hidden.add(prefix)
                else:
                    self._files[prefix + path] = (source, path, stamp)
            if overview := [prefix + path for path in listing.overview if prefix + path in self._files]:
                self.overviews.append(overview)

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

    def document(self, path: str) -> Document | None:
        """A listed file as a document that can be cited, if its source has such."""
        source, inside = self.source_of(path)
        return source.document(inside)

    def why_not_enough(self, cited: Iterable[tuple[str, int]]) -> str | None:
        """Why a source holds that these places, each a path and a line, cannot back a PASS by themselves."""
        lines: dict[str, set[int]] = {}
        for path, line in (each for each in cited if each[0] in self._files):
            lines.setdefault(path, set()).add(line)
        for path, numbers in lines.items():
            source, inside = self.source_of(path)
            if why := source.why_not_enough(inside, numbers):
                return f"in {path}, {why}"
        return None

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
        file = self._opened.get(path) or self._open(path)
        return self._read_again(path, file) if (text := file.text) is None else text

    def length(self, path: str) -> int:
        """Of `read(path)`, without fetching a text that is not in memory."""
        return (self._opened.get(path) or self._open(path)).length

    def _open(self, path: str) -> CachedFile:
        source, inside = self.source_of(path)
        try:
            if self._peers and self._is_peer(source, inside):
                self.peer_texts[path] = evidence_text(_file_text(source, inside), inside)
            file = None if path in self.peer_texts else self._unless_a_draft(*self._files[path])
        except ToolError as error:
            self.gaps[path] = str(error)
            return CachedFile.of("")
        if file is None:
            file = CachedFile.of("")
            self._hidden.add(path.removesuffix(inside))
        elif file.is_own_output:
            self._skipped[path] = "agentgate's own output, which is no evidence"
        self._secrets.update(file.secrets)
        if origin := file.origin:
            if origin.unread:
                self.gaps[f"part of {path}"] = "; ".join(origin.unread)
            if origin.guessed_encoding:
                self._guessed_encodings[path] = origin.guessed_encoding
            if origin.places:
                self._converted[path] = origin
        if path in self._changed and self._copies:
            text = whole = self._read_again(path, file) if file.text is None else file.text
            for copy in self._copies:
                text = copy.sub(lambda found: "\n" * found[0].count("\n"), text)
            file = file if text == whole else CachedFile.of(text)  # which is this run's alone
        return self._opened.setdefault(path, file)

    def _unless_a_draft(self, source: Source, path: str, stamp: Stamp) -> CachedFile | None:
        cache = cache_of(source)
        with cache.reading(path):
            if (known := cache.files.get(path)) and known.stamp == stamp and known.opening not in self._openings:
                return known
            settled = stamp if is_settled(stamp.changed_ns) else None  # asked first: an edit may follow the read
            file = _file_text(source, path)
            return (
                None if self._is_a_draft(file.as_draft or file.text) else cache.keep(path, _seen(file, path, settled))
            )

    def _read_again(self, path: str, file: CachedFile) -> str:
        """A text that did not fit in memory, or that only the index on disk knows of."""
        source, inside = self.source_of(path)
        try:
            raw = _file_text(source, inside)
        except ToolError:
            raw = FileText("")
        # Most files are seen just as they stand, and the digest shows that sooner than a search for secrets.
        texts = (evidence_text(raw, inside) if is_masked else raw.text for is_masked in (False, True))
        if (text := next((each for each in texts if digest(each).startswith(file.version)), None)) is None:
            cache_of(source).files.pop(inside, None)
            self._opened[path], self.gaps[path] = CachedFile.of(""), "it changed while it was being searched"
            return ""
        cache_of(source).hold_text(file, text)
        return text

    @cached_property
    def _copies(self) -> list[re.Pattern[str]]:
        """Finds a draft that was pasted into a longer file, also as a comment or in a diff."""
        drafts = dict.fromkeys(tuple(" ".join(lines).split()) for lines in self._drafts)
        return [re.compile(r"\s[\s#/*>+-]*".join(map(re.escape, each))) for each in drafts if len(each) in _COPY_WORDS]

    def _is_peer(self, source: Source, path: str) -> bool:
        """A file that was given as a source by itself stays one."""
        file = source.on_disk(path)
        if file is None or file == source.on_disk(""):
            return False
        return (os.path.realpath(file) if os.path.islink(file) else str(file)) in self._peers

    def place(self, locator: str) -> str | None:
        """Where a person finds `path:line` in a converted document, such as "page 3"."""
        path, _, line = locator.rpartition(":")
        if not (path in self._files and line.isdecimal() and self.read(path) and (file := self._converted.get(path))):
            return None
        return file.place_at(len(file.text) - len(file.text.split("\n", int(line) - 1)[-1]))

    def has_masked(self, value: str) -> bool:
        """Whether a file that has been read holds it as a secret, so that no search could find it."""
        return value in self._secrets

    def texts(self, paths: Iterable[str] | None = None) -> Iterator[tuple[str, str]]:
        return ((path, text) for path in (self._files if paths is None else paths) if (text := self.read(path)))

    async def beside_the_loop(self, work: Callable[[], T], draft: str = "") -> T:
        """Do `work` on these sources, and on `draft`, where it stalls no other run."""
        return await beside_the_loop(self.sources, work, draft)

    def check_readable(self, *, has_tools: bool) -> None:
        """Refuse an empty source: it contradicts nothing, so any draft would pass.

        A source in memory may be empty if there is other evidence, since the user's search may have found nothing.
        """
        empty = {prefix: source for prefix, source in self._prefixes.items() if not self._has_text(source)}
        is_all = len(empty) == len(self.sources) and not has_tools
        for prefix, source in empty.items():
            if prefix in self._hidden:
                self._only_drafts.append(source.name)
            elif is_all or source.on_disk(""):
                raise InputError(f"The source {source.name} has nothing to read. {self._why_empty(prefix)}")

    async def prefetch(self, topics: Sequence[str], seconds: float) -> list[Excerpts]:
        """For a first message: what the sources that can only be queried have to show."""
        shown = await all_of(source.prefetch(topics, seconds) for source in self.sources)
        return [each for each in shown if each and each.text]

    async def check_reachable(self, seconds: float, *, has_judge: bool, has_rules: bool) -> None:
        """An outage ends the run before any verdict. So do sources of which nothing could be read."""
        queried = [each.name for each in self.sources if await each.prefetch((), seconds) is not None]
        self._unqueried = [] if has_judge else queried
        if self._unqueried and len(queried) == len(self.sources) and not has_rules:
            raise InputError(f"Only a model can query the source {queried[0]}. Give the Verifier one, or --verifier.")

    def _has_text(self, source: Source) -> bool:
        paths = (path for path, (owner, _, _) in self._files.items() if owner is source)
        return any(self._says_something(path) for path in paths)

    def _says_something(self, path: str) -> bool:
        """Git's own files say nothing of the folder around them, and a page says nothing until its scripts run."""
        source, inside = self.source_of(path)
        if _FILE_OF_GIT.search(inside) and source.on_disk(inside) != source.on_disk(""):
            return False
        text = self.read(path)
        return bool((_NOT_SHOWN.sub("", text) if inside.lower().endswith(HTML_SUFFIXES) else text).strip())

    def _why_empty(self, prefix: str) -> str:
        if unread := {path: why for path, why in (self.gaps | self._skipped).items() if path.startswith(prefix)}:
            return f"Left out: {_first_few(unread)}. Mend that, or give another source."
        if prefix in self._ignoring:
            return "Git ignores its files. Give one of them, or a folder among them, as the source."
        return "Give one that has text files or documents."

    def _is_a_draft(self, text: str) -> bool:
        opening = text[:_EDGE_CHARS].lstrip()
        alike = [lines for lines in self._drafts if lines and opening.startswith(lines[0][:40])]
        return bool(alike) and text.replace("\r\n", "\n").partition(FOOTER_OPENING)[0].strip().splitlines() in alike

    def evidence(self, path: str, line: int) -> Evidence:
        """One line of a file as evidence. Lines count from 1."""
        lines = self.read(path).split("\n", line)
        return Evidence(locator=f"{path}:{line}", quote=lines[line - 1].strip()[:300] if line <= len(lines) else "")

    def derived(self, build: Callable[["Library"], T]) -> T:
        """`build(self)`, computed once: for an index that several rules and tools share."""
        if build not in self._derived:
            self._derived[build] = build(self)
        result: T = self._derived[build]
        return result

    def drop_derived(self, *packages: str) -> None:
        """Free what `derived` has built with these packages' code. Nothing may be using it."""
        for build in [each for each in self._derived if each.__module__.startswith(packages)]:
            getattr(self._derived.pop(build), "__dict__", {}).clear()  # they are in cycles, which would linger
        self._keys.clear()

    def derived_from(self, path: str, build: Callable[[str, str], T]) -> T:
        """`build(path, text)`, which later rounds and runs share while the file reads the same. Do not change it."""
        return self.shared(path, (build, path), lambda: build(path, self.read(path)))

    def shared(self, path: str, key: Hashable, build: Callable[[], T], size: Callable[[T], int] | None = None) -> T:
        """`build()`, kept with the file. It may depend on nothing but the file's text and `key`."""
        file = self._opened.get(path) or self._open(path)
        cache = cache_of(self._files[path][0])
        with file.lock:
            result: T = (known := file.result(key))
            if known is MISSING:
                result = build()
                if self._opened.get(path) is file:  # or it changed, and the result is not this text's
                    cache.keep_result(file, key, result, size(result) if size else _BYTES_PER_CHAR * file.length)
            return result

    def scan(self, path: str, function: Callable[..., T], *arguments: object) -> T:
        """`function(text, *arguments)`, shared likewise, and also through the index on disk.

        So it is a named function of strings or patterns, and gives JSON data that holds none of its arguments.
        """
        file = self._opened.get(path) or self._open(path)
        if (key := self._keys.get((function, *arguments))) is None:
            written = [function.__module__, function.__name__, *(getattr(each, "pattern", each) for each in arguments)]
            key = self._keys[(function, *arguments)] = digest(repr(written))[:20]
        result: T = (known := file.results.get(key, MISSING))
        if known is MISSING:
            return self.shared(path, key, lambda: function(self.read(path), *arguments), _size_of)
        return result

    def digest(self, path: str) -> str:
        """Changes when the file's text does. For `WHOLE_SOURCE`, when any file is touched."""
        if path == THE_WORK:
            return self._work_fingerprint
        if path == WHOLE_SOURCE:
            return self._fingerprint
        return (self._opened.get(path) or self._open(path)).version if path in self._files else ""

    @cached_property
    def _fingerprint(self) -> str:
        return digest(repr([(path, *stamp) for path, (_, _, stamp) in self._files.items()]))[:16]

    @cached_property
    def _work_fingerprint(self) -> str:
        stamps = [(path, *stamp) for path, (source, _, stamp) in self._files.items() if source.is_the_work]
        return digest(repr(stamps))[:16] if stamps else ""

    def may_be_mended(self, basis: Collection[str]) -> bool:
        """Whether an edit to the work could change a verdict that rests on these files."""
        of_others = [path for path in basis if path in self._files and not self._files[path][0].is_the_work]
        return bool(self._work_fingerprint) and (not basis or len(of_others) < len(basis))

    def was_removed(self, name: str) -> bool:
        """Whether the work removed a file or a definition, which may be named with its folder or its owner."""
        name = name.removesuffix("()").rstrip("/").rpartition("/")[2]
        return name in self._removed or name.rpartition(".")[2] in self._removed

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
        notes += [f"The source {name} was not read: only a model can query it." for name in self._unqueried]
        notes += [note for source in self.sources for note in source.reading_notes]
        if self._skipped:
            notes.append(f"Left out: {_first_few(self._skipped)}.")
        if self.gaps:
            notes.append(self.gap_note())
        if self.unread_pages:
            notes.append(f"Read only in part: {_first_few(self.unread_pages)}.")
        if self.unparsed:
            notes.append(f"Searched only as text: {_first_few(self.unparsed)}.")
        if self._guessed_encodings:
            notes.append(encoding_note(_first_few(self._guessed_encodings)))
        return notes

    def gap_note(self) -> str:
        return f"Not searched: {_first_few(self.gaps)}."


def _file_text(source: Source, path: str) -> FileText:
    read = source.read(path)
    return FileText(read) if isinstance(read, str) else read


def _seen(file: FileText, name: str, stamp: Stamp | None) -> CachedFile:
    opening = _opening(file.as_draft or file.text)
    if is_own_output(file.text, name) or _OUTPUT_OPENING.match(file.as_draft or ""):
        return CachedFile.of("", stamp=stamp, opening=opening, is_own_output=True)
    secrets: set[str] = set()
    text = evidence_text(file, name, secrets)
    origin = file if file.places else replace(file, text="") if file.unread or file.guessed_encoding else None
    return CachedFile.of(text, stamp=stamp, opening=opening, secrets=tuple(secrets), origin=origin)


def _opening(text: str) -> int:
    line = "".join(text[:_EDGE_CHARS].partition(FOOTER_OPENING[:3])[0].lstrip().splitlines()[:1])
    return zlib.crc32(line[:40].rstrip().encode("utf-8", "replace"))


def _size_of(result: object) -> int:
    return _BYTES_PER_ITEM * (len(result) if isinstance(result, list) else 0)


def _first_few(reasons: dict[str, str]) -> str:
    listed = "; ".join(f"{path} ({why})" for path, why in list(reasons.items())[:5])
    return listed + (f"; and {len(reasons) - 5} more" if len(reasons) > 5 else "")


async def beside_the_loop(
    sources: Sequence[Source], work: Callable[[], T], draft: str | None = "", *, is_new: bool = False
) -> T:
    """Work that is sure to be short is done at once. Runs on the same large source take turns in one thread.

    `draft` is None where its length is not yet known.
    """
    if len(draft or "") > _LONG_DRAFT_CHARS or any(source.may_wait for source in sources):
        return await in_thread(work)
    if large := next((source for source in sources if not _is_small(source)), None):
        return await cache_of(large).worker.run(work, is_new=is_new)
    return work() if draft is not None and len(draft) <= _SHORT_DRAFT_CHARS else await in_thread(work)


def _is_small(source: Source) -> bool:
    if source.on_disk(""):
        return False
    sizes = (stamp.size + _EDGE_CHARS for stamp in (source.listing() or Listing()).files.values())
    return all(total <= _SMALL_SOURCE_CHARS for total in accumulate(sizes))


async def open_library(sources: Sequence[Source], **excluded: Collection[str]) -> Library:
    return await beside_the_loop(sources, partial(Library, sources, **excluded), is_new=True)


def _is_among(path: os.PathLike[str] | None, others: Collection[str]) -> bool:
    return path is not None and any(os.path.exists(other) and os.path.samefile(path, other) for other in others)


def unique(name: str, taken: Container[str]) -> str:
    """The first of `name`, `name-2`, `name-3` and so on that is not taken."""
    return next(each for each in (name if n == 1 else f"{name}-{n}" for n in count(1)) if each not in taken)


def evidence_text(file: FileText, name: str, secrets: set[str] | None = None) -> str:
    """What a reader sees of a file, with the same line numbers. Secrets are masked, and added to `secrets`."""
    text = visible_text(file, name)
    finds = find_secrets_in_file(name, text)
    if secrets is not None:
        secrets.update(text[each.start : each.end] for each in finds)
    return masked(text, finds)


def is_own_output(text: str, name: str) -> bool:
    """An emitted document, a report in any format, a ledger, or a recording."""
    if _OUTPUT_OPENING.match(text) or _PAGE_FOOTER in text[-_EDGE_CHARS:]:
        return True
    may_have_summary = ("UNVERIFIABLE" in text or " of draft " in text) and not name.endswith(_CODE_SUFFIXES)
    return may_have_summary and bool(_SUMMARY.search(without_terminal_codes(text)))
