"""How a stand-in Verifier finds source text: which tools it calls, and the statements in what they return."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from agentgate.models.protocol import ToolCall, ToolResult, ToolSpec
from agentgate.testing.models import call
from agentgate.text.facts import Statement
from agentgate.text.words import stems

# Built-in tools whose argument cannot be guessed from a claim.
_LEFT_ALONE = ("read_file", "glob", "check_citation", "fetch_url", "find_definition", "locked_version", "sql")
_MAX_GUESSES = 40
_ROW = re.compile(r"(.+?):(\d+): (.*)")
_OUTCOME = re.compile(r"^\S+ (?:returned|FAILED): ")  # as a ToolHistory writes it


class SourceLine(NamedTuple):
    """A line of a file, or a line or a record of a tool's result."""

    text: str
    origin: str
    number: int | None = None
    """Set where `read_file` can read it."""
    fields: tuple[tuple[str, str], ...] = ()
    """The keys and values of a JSON record."""


def first_calls(tools: Iterable[ToolSpec], claims: Sequence[str], context: str) -> Iterator[ToolCall]:
    """`context` is the draft and the chat, which may hold the key of a record."""
    for spec in (each for each in tools if each.name not in (*_LEFT_ALONE, "submit_verdicts")):
        required = spec.parameters.get("required", [])
        if spec.name == "grep" and required == ["pattern"]:
            yield from (call("grep", pattern=stem, ignore_case=True) for stem in sorted(stems(" ".join(claims))))
        elif not required:
            yield call(spec.name)
        elif len(required) == 1:
            guesses = dict.fromkeys(_guesses(required[0], spec.parameters["properties"][required[0]], claims, context))
            yield from (call(spec.name, **{required[0]: each}) for each in list(guesses)[:_MAX_GUESSES])


def _guesses(name: str, schema: dict[str, Any], claims: Sequence[str], context: str) -> Iterable[object]:
    if "enum" in schema:
        return list(schema["enum"])
    keys = [fact.text for text in (*claims, context) for fact in Statement(text).facts]
    if schema.get("type") in ("integer", "number"):
        return [int(each) for each in keys if each.isdecimal()]
    words = [[word for word in re.findall(r"\w+(?:-\w+)*", claim) if stems(word)] for claim in claims]
    # In reverse, since a result that holds the very words of its query is taken for an echo.
    queries = [" ".join(reversed(each)) for each in words if each]
    return [*([] if name == "query" else keys), *queries, *(word for each in words for word in each)]


def lines_in(results: Iterable[ToolResult]) -> list[SourceLine]:
    texts = (each for each in results if not each.is_error and each.name != "read_file")
    return list(dict.fromkeys(line for each in texts for line in _in_text(each.text, is_grep=each.name == "grep")))


def _in_text(text: str, *, is_grep: bool = False) -> Iterator[SourceLine]:
    try:
        yield from _in_json(json.loads(text, strict=False, parse_float=str), text)
    except ValueError:
        for line in text.split("\n"):
            if not (row := _ROW.fullmatch(line)):
                yield from () if is_grep else [SourceLine(line, text)]
            elif not row[1].endswith("calls.txt"):
                yield SourceLine(row[3], row[1], int(row[2]) if is_grep else None)
            elif not row[3].startswith("Called "):
                yield from _in_text(_OUTCOME.sub("", row[3]))


def _in_json(data: object, whole: str) -> Iterator[SourceLine]:
    if isinstance(data, str):
        yield from (SourceLine(line, whole) for line in data.split("\n"))
    elif isinstance(data, dict | list):
        if isinstance(data, dict):
            fields = {key: each for key, each in data.items() if isinstance(each, str | int)}
            yield SourceLine(whole, whole, fields=tuple((key, str(each)) for key, each in fields.items()))
        for each in data.values() if isinstance(data, dict) else data:
            yield from _in_json(each, whole) if not isinstance(each, str) or " " in each else ()
