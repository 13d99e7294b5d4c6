"""What a check is, and what it is given.

A check is a function of one draft, with a layer and a severity. A user's check sees the draft as a `Subject`; a built-
in sees the same object as a `CheckContext`. A built-in is a factory that validates its settings and returns
`make_check(...)`, where the subclass of `Check` says when the runner calls it. To add one, write its factory beside
the others, and export it from `__init__.py`.
"""

import re
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypedDict, TypeVar, Unpack, cast, get_args, overload

from agentgate.core.errors import UsageError
from agentgate.core.records import WAITS_FOR_THE_END, CheckResult, Claim, Problem, Severity
from agentgate.core.state import DraftState
from agentgate.formats.data import Unparsed, parsed
from agentgate.formats.hidden import hidden_in_markdown
from agentgate.sources.catalogue import Catalogue
from agentgate.sources.library import Library
from agentgate.sources.source import Document
from agentgate.text.outline import Block, Outline, cells
from agentgate.text.spans import Span, with_edits
from agentgate.text.words import one_line
from agentgate.tools.meter import Meter

STRUCTURE, DETERMINISTIC, CROSS_VALIDATION, TOOLS, CRITIQUE, HUMAN = range(1, 7)
MAX_QUOTE_CHARS = 300

T = TypeVar("T")
Question = tuple[Claim, Mapping[str, Document]]
Ask = Callable[[Sequence[Question], Callable[[Sequence[Claim]], None]], Awaitable[None]]
"""Has the Verifier judge each claim against only its own documents, and passes the verdicts to the callback."""

_CODE_SPAN = r"``[^`]{1,500}``|`[^`\n]{1,500}`"
_NUMBERING = r"^(?:\d+(?:\.\d+)*[.)]?|[ivx]+[.)]|[a-z][.)])\s+"


class Subject:
    """The draft under check."""

    def __init__(self, outline: Outline, library: Library, drafts: Sequence[DraftState]) -> None:
        self._outline, self._library, self._drafts = outline, library, drafts

    @property
    def text(self) -> str:
        return self._outline.text

    @property
    def claims(self) -> tuple[Claim, ...]:
        """In layers 1 to 3, only the rules have judged them. From layer 4 on, each has its verdict."""
        return self._drafts[-1].claims if self._drafts else ()

    @cached_property
    def prose(self) -> str:
        """The text with spaces in place of its code, so that offsets are those of `text`."""
        text = blanked(self.text, ((each.start, each.end) for each in self._outline.blocks if each.kind == "code"))
        return re.sub(_CODE_SPAN, lambda span: " " * len(span[0]), text)

    @cached_property
    def data(self) -> Any:
        """The text read as JSON or YAML; None if it is neither a mapping nor a list."""
        for syntax in ("json", "yaml"):
            try:
                value = parsed(self.text, syntax)
            except Unparsed:
                continue
            return value if isinstance(value, dict | list) else None
        return None

    @property
    def documents(self) -> dict[str, Document]:
        """The run's `Documents`, by the path that evidence names."""
        return dict(self._library.derived(Catalogue).documents)

    def section(self, title: str) -> str | None:
        """The text under a heading, with its subsections. Case, emphasis and numbering do not count."""
        blocks = blocks_under(self._outline, title)
        if not blocks:
            return None if blocks is None else ""
        return self.text[self.text.rfind("\n", 0, blocks[0].start) + 1 : blocks[-1].end]

    def problem(self, message: str, quote: str | None = None, *, at: int | None = None) -> Problem:
        """A problem with its line and column: those of the offset `at`, or else of the first place of `quote`."""
        at = self.text.find(quote) if at is None and quote else at
        line, column = (None, None) if at is None or at < 0 else self._outline.position(at)
        return Problem(message=message, quote=quote, line=line, column=column)


@dataclass(eq=False, repr=False)
class CheckContext(Subject):
    """The `Subject` that the gate makes. Built-in checks also use its run state, which is not public."""

    outline: Outline
    library: Library
    meter: Meter
    drafts: Sequence[DraftState] = ()
    """The run's drafts, with this one last."""
    ask: Ask | None = None
    cache: dict[object, Any] = field(default_factory=dict)
    found_so_far: list[Problem] = field(default_factory=list)
    """The running check's problems, which are recorded even if it then raises."""
    is_partial: bool = False
    """In a stream: more text may follow."""

    def __post_init__(self) -> None:
        super().__init__(self.outline, self.library, self.drafts)

    @cached_property
    def shown(self) -> str:
        """The text with spaces in place of comments and of hidden or struck-out text."""
        return blanked(self.text, self._hidden)

    @cached_property
    def seen(self) -> str:
        """`shown`, with spaces in place of code too."""
        return blanked(self.prose, self._hidden)

    @cached_property
    def _hidden(self) -> list[Span]:
        return hidden_in_markdown(self.text)

    @property
    def catalogue(self) -> Catalogue:
        return self.library.derived(Catalogue)

    def derived(self, build: Callable[["CheckContext"], T]) -> T:
        """`build(self)`, computed once for all the checks of this draft."""
        if build not in self.cache:
            self.cache[build] = build(self)
        return cast(T, self.cache[build])

    def results_of(self, name: str) -> Iterator[tuple[DraftState, CheckResult]]:
        """A check's earlier results, from this draft back to the first."""
        return ((each, each.results[name]) for each in reversed(self.drafts) if name in each.results)

    def cells(self, row: Block) -> list[tuple[int, str]]:
        """The offset and stripped text of each cell of a table's row."""
        line = self.text[row.start : row.end]
        return [
            (row.start + end - len(line[start:end].lstrip()), line[start:end].strip()) for start, end in cells(line)
        ]


def blanked(text: str, spans: Iterable[Span]) -> str:
    return with_edits(text, ((start, end, " " * (end - start)) for start, end in spans))


def blocks_under(outline: Outline, title: str) -> list[Block] | None:
    """The blocks of each section with this title, or None if no heading has it."""
    wanted, level = label(title), None
    found: list[Block] | None = None
    for block in outline.blocks:
        if block.kind == "heading" and (level is None or block.level <= level):
            level = block.level if label(outline.text[block.start : block.end]) == wanted else None
            if level is not None and found is None:
                found = []
        elif level is not None and found is not None:
            found.append(block)
    return found


def label(text: str) -> str:
    """A heading or a field's name, normalised: without case, emphasis, numbering or an anchor."""
    bare = one_line(re.sub(r"\{#[\w-]{1,80}\}|[*`]", "", text).replace("_", " ").replace("&", " and ")).casefold()
    return re.sub(r"^\W+", "", re.sub(_NUMBERING, "", bare)).rstrip(" :：#.")


CheckFunction = Callable[[Subject], Any]
Patterns = str | re.Pattern[str] | Iterable[str | re.Pattern[str]]


class Options(TypedDict, total=False):
    """What every check takes besides its own settings."""

    name: str
    severity: Severity
    owner: str | None


@dataclass(frozen=True)
class Check:
    """Made by `@check` or by a built-in. It can still be called like the function that it wraps."""

    function: CheckFunction
    name: str
    layer: int = DETERMINISTIC
    severity: Severity = "recoverable"
    owner: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise UsageError(f"A check's name is a word, not {self.name!r}.")
        if self.layer not in range(STRUCTURE, HUMAN + 1):
            raise UsageError(f"The layer of {self.name} must be 1 to 6, not {self.layer!r}.")
        if self.severity not in get_args(Severity):
            raise UsageError(
                f'The severity of {self.name} is "warning", "recoverable" or "stop_ship", not {self.severity!r}.'
            )

    def __call__(self, draft: Subject) -> Any:
        return self.function(draft)


class BuiltIn(Check):
    """Known to be quick, so on a small draft it needs no thread."""


class BeforeModel(BuiltIn):
    """A check of the sources that needs no verdicts, and so can stop a draft before any token is spent on it."""


class BeforeAndAfterModel(BeforeModel):
    """Runs again once there are verdicts."""


class AsksModel(BuiltIn):
    """Costs tokens, so it never runs on a draft that is already stopped."""


@dataclass(frozen=True)
class SignOff(BuiltIn):
    """Runs last, and only a person's sign-off satisfies it."""

    signers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Remark:
    """A built-in's answer when it passed or was skipped, and has a message for the report."""

    message: str
    is_skip: bool = False


@overload
def check(function: CheckFunction, /, *, layer: int = DETERMINISTIC, **options: Unpack[Options]) -> Check: ...
@overload
def check(*, layer: int = DETERMINISTIC, **options: Unpack[Options]) -> Callable[[CheckFunction], Check]: ...
def check(
    function: CheckFunction | None = None, /, *, layer: int = DETERMINISTIC, **options: Unpack[Options]
) -> Check | Callable[[CheckFunction], Check]:
    """Give a function a layer, a severity, an owner or another name. With none of those, pass it to the gate as it is.

    The function, sync or async, takes a `Subject`. It passes by returning None, True or nothing to report, and fails
    by returning False, or by returning or yielding messages or `Problem`s.
    """
    if function is None:
        return lambda function: check(function, layer=layer, **options)
    if not callable(function):
        raise UsageError(f"A check is a function of one draft, not {type(function).__name__}.")
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    return make_check(function, name.strip("<>"), layer, options, Check)


def make_check(
    function: Callable[[CheckContext], Any], name: str, layer: int, options: Options, kind: type[Check] = BuiltIn
) -> Check:
    if unknown := set(options) - set(Options.__annotations__):
        raise UsageError(f"The check {name} has no setting {min(unknown)!r}. See its signature in the manual.")
    run = cast(CheckFunction, function)  # every Subject that a gate makes is a CheckContext
    return kind(run, layer=layer, **Options(name=name) | options)


def when_whole(function: Callable[[CheckContext], Any]) -> Callable[[CheckContext], Any]:
    """For a check of what a draft lacks, which a stream's later paragraphs may bring."""
    return lambda draft: Remark(WAITS_FOR_THE_END) if draft.is_partial else function(draft)


def as_strings(given: str | Iterable[str], what: str) -> tuple[str, ...]:
    """Validate a setting that is one string or several. An empty list is refused: the check could never fail."""
    listed = _as_tuple(given)
    if not listed or not all(isinstance(each, str) and each.strip() for each in listed):
        raise UsageError(f"Give {what} as a list of one or more strings, none of them blank.")
    return listed


def as_patterns(given: Patterns) -> tuple[re.Pattern[str], ...]:
    listed = _as_tuple(given)
    if not listed:
        raise UsageError("Give at least one regular expression.")
    try:
        return tuple(re.compile(each) for each in listed)
    except (re.error, TypeError) as error:
        raise UsageError(f"A pattern is not a valid regular expression: {error}.") from error


def _as_tuple(given: object) -> tuple[Any, ...]:
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
