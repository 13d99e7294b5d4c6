"""The tools through which a model reads a library: grep, read_file, glob, and those that its sources add.

Each marks which parts of its answer are the source's own text, since only those can be quoted as evidence.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from agentgate.core.errors import OutOfBounds, ToolError
from agentgate.core.receipts import Excerpts, Passage
from agentgate.sources.library import Library, open_library, unique
from agentgate.sources.source import Source
from agentgate.text.normalise import Plain
from agentgate.text.words import occurrences, widen
from agentgate.tools.threads import in_thread
from agentgate.tools.tool import Tool, renamed, tool

_MAX_MATCHES = 100
_MAX_PATHS = 300
_MAX_LINES = 500
_CONTEXT_CHARS = 300
_MAX_PATTERN_CHARS = 2000
_MAX_NAME_CHARS = 60  # vendors allow 64, which leaves room for a number
_LIBRARY = object()

_Finder = Callable[[str], Iterator[tuple[int, int]]]


def excerpts(rows: Iterable[tuple[str, int | None, str]], remark: str = "") -> Excerpts:
    """A tool's result: `(path, line, text)` rows as `path:line: text`, then a remark. Only each `text` is evidence."""
    lines, passages, offset = [], [], 0
    for path, line, text in rows:
        label = "" if line is None else f"{path}:{line}: "
        lines.append(label + text)
        passages.append(Passage(offset + len(label), offset + len(lines[-1]), path, line))
        offset += len(lines[-1]) + 1
    return Excerpts("\n".join([*lines, remark] if remark else lines), tuple(passages))


def grep(
    library: Library, pattern: str, regex: bool = False, ignore_case: bool = False, path: str | None = None
) -> Excerpts:
    """Find lines in the sources. `pattern` is literal unless `regex` (RE2). `path` is a file, folder or glob."""
    find = _finder(pattern, regex, ignore_case)
    paths = _matching(library, path) if path else None
    if paths == []:
        raise ToolError("No file has that path, so nothing was searched. Try glob.")
    rows = (row for name, text in library.texts(paths) for row in _matching_lines(name, text, find))
    shown = list(islice(rows, _MAX_MATCHES + 1))
    if not shown:
        return Excerpts(f"No match. {library.absence_note()}".strip())
    more = f"[Only the first {_MAX_MATCHES} matches are shown. Narrow the search.]" if len(shown) > _MAX_MATCHES else ""
    return excerpts(shown[:_MAX_MATCHES], more)


def read_file(library: Library, path: str, start_line: int | None = None, end_line: int | None = None) -> Excerpts:
    """Read a source file, or a range of its lines."""
    name = path if path in library.paths else library.canonical(path)
    text = library.read(name) if name in library.paths else None
    if name in library.gaps:
        raise ToolError(f"That file cannot be read: {library.gaps[name]}")
    if text is None:
        raise ToolError(f"There is no such file. {library.absence_note()}".strip())
    if not text:
        raise ToolError("That file is empty, binary or a copy of the draft.")
    lines = text.removesuffix("\n").split("\n")
    first = max(start_line or 1, 1)
    wanted = min(end_line or len(lines), len(lines))
    if first > wanted:
        raise ToolError(f"That range is empty. The file has {len(lines)} lines.")
    last = min(wanted, first + _MAX_LINES - 1)
    header, body = f"{name}, lines {first}-{last} of {len(lines)}:\n", "\n".join(lines[first - 1 : last])
    more = f"\n[Cut off, so this proves no absence. Read on with start_line={last + 1}.]" if last < wanted else ""
    return Excerpts(header + body + more, (Passage(len(header), len(header) + len(body), name, first),))


def glob(library: Library, pattern: str) -> Excerpts:
    """List source files by a pattern such as `api/**/*.py`."""
    paths = _matching(library, pattern)
    if not paths:
        return Excerpts(f"No file matches. {library.absence_note()}".strip())
    more = f"[{len(paths) - _MAX_PATHS} more are not shown. Narrow the pattern.]" if len(paths) > _MAX_PATHS else ""
    return excerpts(((path, None, path) for path in paths[:_MAX_PATHS]), more)


def why_not_absent(library: Library, term: str) -> str | None:
    """None if a complete search finds the term nowhere, in the singular or the plural."""
    if not library.paths:
        return "there are no files to search"
    forms = {term, f"{term}s", term.removesuffix("s")}
    # Normalising is slow, and plain ASCII cannot hold the term unless it holds a run of the term's letters.
    letters = max(re.findall(r"[a-z0-9]+", term.lower().removesuffix("s")), key=len, default="")
    may_hold = re.compile(r"[\W_]{0,20}".join(letters) if term.isascii() else "", re.IGNORECASE)
    for path, text in library.texts():
        if may_hold.search(text) or not text.isascii() or "\\u" in text:
            seen = Plain(text)
            if span := next((span for form in sorted(forms) for span in seen.find(form)), None):
                return f"it stands at {path}:{text.count(chr(10), 0, span[0]) + 1}"
    return library.gap_note() if library.gaps else None


def library_tool(function: Callable[..., object], **given: object) -> Tool:
    """A tool whose `library` parameter `tools_for` fills. The model sees neither that nor the `given` ones."""
    return tool(function, effect="read").hiding("library", *given).using(library=_LIBRARY, **given)


_FILE_TOOLS = [library_tool(function) for function in (grep, read_file, glob)]


def live_file_tools(sources: Sequence[Source]) -> list[Tool]:
    """grep, read_file and glob for a long session. Each call sees the files as they are by then."""

    async def call(function: Callable[..., object], **arguments: object) -> object:
        library = await open_library(sources)
        return await in_thread(lambda: function(library, **arguments))

    return [replace(each, function=partial(call, each.function), given={}) for each in _FILE_TOOLS]


def tools_for(library: Library, lookups: Sequence[Tool] = ()) -> list[Tool]:
    """The file tools, the sources' own tools, and `lookups`. A source's tool is renamed if another has its name."""
    file_tools = _FILE_TOOLS if library.has_file_sources else []
    sources_of: list[tuple[Tool, list[str]]] = []
    for source in reversed(library.sources):  # recordings depend on this order
        for each in (each if isinstance(each, Tool) else tool(each) for each in source.tools()):
            if not (sharers := next((names for other, names in sources_of if other == each), [])):
                sources_of.append((each, sharers))
            sharers.insert(0, source.name)
    taken = [each.name for each in (*file_tools, *(each for each, _ in sources_of), *lookups)]
    own: list[Tool] = []
    for each, sharers in reversed(sources_of):  # sources of one name are numbered in the order given
        if taken.count(each.name) > 1:
            prefix = re.sub(r"[^A-Za-z0-9_-]", "_", sharers[0])[: max(_MAX_NAME_CHARS - len(each.name) - 1, 8)]
            taken.append(unique(f"{prefix}_{each.name}"[:_MAX_NAME_CHARS], taken))
            description = f"{each.parameters.description}\n\nSource: {', '.join(dict.fromkeys(sharers))}."
            each = renamed(each, taken[-1], description.strip())
        own.insert(0, each)
    offered = (*file_tools, *own, *lookups)
    return [each.using(library=library) if each.given.get("library") is _LIBRARY else each for each in offered]


def _matching(library: Library, pattern: str) -> list[str]:
    from pathspec import PathSpec

    if pattern in library.paths:
        return [pattern]
    if not any(mark in pattern for mark in "*?["):
        name = library.canonical(pattern)
        inside = [path for path in library.paths if not name or f"{path}/".startswith(f"{name}/")]
        return inside or [path for path in library.paths if path.endswith(f"/{name}")]
    if ".." in pattern.split("/") or pattern.startswith(("/", "~")):
        raise OutOfBounds("Refused: that pattern leads outside the source.")
    try:
        spec = PathSpec.from_lines("gitignore", [pattern.removeprefix("./")[:_MAX_PATTERN_CHARS]], backend="re2")
    except Exception as error:  # pathspec and RE2 each have errors of their own
        raise ToolError("That is not a valid glob pattern.") from error
    return [path for path in library.paths if spec.match_file(path)]


def _finder(pattern: str, regex: bool, ignore_case: bool) -> _Finder:
    if not pattern or len(pattern) > _MAX_PATTERN_CHARS:
        raise ToolError(f"The pattern must have 1 to {_MAX_PATTERN_CHARS} characters.")
    if not regex and not ignore_case:
        return lambda text: ((at, at + len(pattern)) for at in occurrences(text, pattern))
    # RE2 takes linear time whatever the pattern; `re` could be made to run for years.
    import re2

    options = re2.Options()
    options.log_errors, options.case_sensitive = False, not ignore_case
    try:
        compiled = re2.compile("(?m)" + (pattern if regex else re2.escape(pattern)), options)
    except re2.error as error:
        raise ToolError("That is not valid RE2, which has no lookaround and no backreferences.") from error
    return lambda text: (match.span() for match in compiled.finditer(text))


def _matching_lines(path: str, text: str, find: _Finder) -> Iterator[tuple[str, int, str]]:
    line, counted, shown_to = 1, 0, -1
    for start, end in find(text):
        if start <= shown_to or start == len(text):
            continue
        line, counted = line + text.count("\n", counted, start), start
        line_start = text.rfind("\n", 0, start) + 1
        line_end = at if (at := text.find("\n", start)) >= 0 else len(text)
        left, right = max(line_start, start - _CONTEXT_CHARS), min(line_end, end + _CONTEXT_CHARS)
        left, shown_to = widen(text, left, right)
        yield path, line, text[left:shown_to].strip()
