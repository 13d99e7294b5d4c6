"""What a search of the code answers, the ruling made of that answer, and the names that need no search."""

import builtins
import keyword
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from agentgate.codeindex import Definition, Occurrence, SymbolTable
from agentgate.rules.mentions import Mention
from agentgate.rules.rule import Case, Ruling
from agentgate.rules.wording import word_set

Place = Definition | Occurrence
Answer = Literal[
    "found",
    "wrong",  # the source contradicts it: flagged unless the draft proposes it or calls it gone
    "suspect",  # absent where it should be: flagged unless the sentence is hedged
    "absent",  # nowhere in the code, and perhaps never meant to be
    "open",  # the sources do not settle it
    "no_claim",  # no claim about the sources
]
_TRIED = "Looked for it among the definitions, strings and files of the sources."
NEXT_STEP = "Ask whoever owns this code, or add the source that defines it."
_ABSENCES = (
    *("not_in_code", "not_declared", "only_outside_code", "only_consumed", "resembles_real_name"),
    *("no_such_route", "no_such_file", "no_such_command", "no_such_flag"),
)
_JAVASCRIPT = word_set(
    """AbortController AbortSignal Array ArrayBuffer BigInt Blob Boolean Buffer DataView Date Error EventEmitter
    EventTarget FormData Function Infinity Intl JSON Map Math NaN Number Object Promise Proxy Reflect RegExp Set String
    Symbol TextDecoder TextEncoder URL URLSearchParams Uint8Array WeakMap WeakSet clearInterval clearTimeout console
    decodeURIComponent document encodeURIComponent exports fetch globalThis module navigator null parseFloat parseInt
    process queueMicrotask require setImmediate setInterval setTimeout structuredClone undefined window toString toJSON
    valueOf hasOwnProperty forEach then catch finally prototype __proto__ __dirname __filename true false this string
    number boolean void node_modules Partial Readonly Awaited ReturnType
    NODE_ENV NODE_OPTIONS child_process worker_threads async_hooks fs https net tls
    util randomUUID randomBytes readFile readFileSync writeFile writeFileSync createReadStream createWriteStream
    nextTick"""
)
_GO = word_set("fmt errors strings strconv nil")
_SYSTEM = word_set("PATH HOME PYTHONPATH TZ LANG stdout stderr stdin")
_SIGNALS = word_set("SIGTERM SIGINT SIGKILL SIGHUP SIGQUIT SIGUSR1 SIGUSR2")
BUILT_IN = frozenset({*dir(builtins), *keyword.kwlist, *_JAVASCRIPT, *_GO, *_SYSTEM, *_SIGNALS})
STANDARD_MODULES = sys.stdlib_module_names
TOOLS = word_set(
    """apt brew cargo curl docker git go grep helm journalctl kubectl make mypy nginx node npm npx pip pnpm poetry ps
    pytest python ruff ssh systemctl systemd tsc uv wget yarn"""
)
"""Programs whose flags a sentence may well give beside the source's own."""
PLAIN_TYPES = word_set(
    "str int float bytes string number bigint symbol object ABC Generic Protocol TypedDict NamedTuple"
)
COMMON_MEMBERS = frozenset({*dir(str), *dir(list), *dir(dict), *dir(Exception)}) | word_set(
    """on once off emit addListener removeListener removeAllListeners listeners listenerCount setMaxListeners length
    map filter find forEach push slice includes some every reduce then catch finally toString message stack name bind
    call apply constructor value pipe write end destroy"""
)
"""What strings, lists, errors, promises and emitters have, without the sources saying so."""


@dataclass(frozen=True, slots=True)
class Lookup:
    answer: Answer
    reason: str = ""
    places: tuple[Place, ...] = ()
    """For `found`, all that the mention may mean. Otherwise, what the source has instead."""
    actual: str | None = None
    why: str = ""
    category: str = "R4"
    span: tuple[int, int] | None = None
    """Where it is not the mention's own."""
    is_guess: bool = False
    """Its owner was inferred, and may be another."""
    is_exact: bool = False
    """For `wrong`: the draft's syntax names a closed scope. For `found`: this is what the draft means."""

    @property
    def definitions(self) -> list[Definition]:
        return [each for each in self.places if isinstance(each, Definition)] if self.answer == "found" else []


NO_CLAIM = Lookup("no_claim")
UNKNOWN_OWNER = Lookup("open", "owner_unknown", why="The sources do not show what this belongs to.")


def ruling(case: Case, result: Lookup, start: int, end: int) -> Ruling:
    made = partial(Ruling, start=start, end=end, category=result.category, reason=result.reason)
    if result.answer == "open":
        return made(verdict="OPEN", tried=_TRIED, why=result.why, next_step=NEXT_STEP)
    table = case.library.derived(SymbolTable)
    is_found = result.answer == "found"
    shown = result.places[: 2 if result.reason == "declared_by_template" else 1] if is_found else result.places[:4]
    note = case.library.absence_note() if result.reason in _ABSENCES and not result.actual else ""
    note = note.removesuffix(" So this proves no absence.")  # what is unread holds no code, or nothing would fail
    return made(
        verdict="PASS" if is_found else "FAIL",
        evidence=tuple(dict.fromkeys(table.evidence(place) for place in shown)),
        actual=result.actual,
        certain=result.is_exact or (is_found and result.reason != "value_agrees"),
        why=None if is_found else f"{result.why} {note}".strip(),
    )


def rulings(case: Case, mention: Mention, result: Lookup) -> Iterator[Ruling]:
    """A method that stands right before its path is one piece with it. One that stands apart is a piece of its own."""
    method_end = mention.method_start + len(mention.method)
    space = case.text[method_end : mention.start]
    if mention.method and space.isspace():
        actual = result.actual and mention.method + space + result.actual
        yield ruling(case, replace(result, actual=actual), mention.method_start, mention.end)
        return
    yield ruling(case, result, *(result.span or (mention.start, mention.end)))
    if mention.method and result.answer == "found":
        yield ruling(case, result, mention.method_start, method_end)
