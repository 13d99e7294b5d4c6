"""What an agent's tools were asked and what they returned, as a source."""

import json
import re
from collections.abc import Collection, Iterable
from typing import Any

from agentgate.calls import calls_of
from agentgate.sources.library import is_own_output
from agentgate.sources.source import Listing, Source
from agentgate.text.normalise import OTHER_STOPS, Plain, plain
from agentgate.text.spans import Span, with_edits
from agentgate.text.words import CJK, one_line

# One file, so that a verdict on any call is asked again once there is a later one.
_PATH = "calls.txt"
_COMPLETE = "This is all that the agent did. An action that is not here, or whose call failed, was not done."
_INCOMPLETE = "Other calls may have been made, so this does not show that an action was not done."
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_WORD = re.compile(rf"[{CJK}]{{1,2}}|[^\W{CJK}][^\s{CJK}]*")
_WORDS_WITH_NO_STOP = 6  # so many do not come back by chance


class ToolHistory(Source):
    """The tool calls in OpenAI, Anthropic, pydantic-ai or LangChain messages, given as objects or dicts.

    System, user and assistant text is left out, and a PASS that cites a call's arguments must cite its result too.
    Pass `complete=False` if calls may be missing, as from a trimmed chat: it then proves no absence.
    """

    may_wait = False

    def __init__(self, messages: Iterable[Any], *, name: str = "tool_history", complete: bool = True) -> None:
        self.name = name
        calls = calls_of(messages)
        count = f"Tool calls, in order: {len(calls)}." if calls else "No tool calls."
        lines = [f"{count} {_COMPLETE if complete else _INCOMPLETE}"]
        if calls:
            lines.append("Arguments are the agent's own words, and only say what a result is about. Cite both.")
        self._results: dict[int, range] = {}
        """From the line of each call's arguments to the lines of its result."""
        for call in calls:
            tool = one_line(call.tool, 100)
            if call.result is None:  # arguments only say what a result is about, so here they say nothing
                lines += ["", f"{tool} has no result, so it is not known whether it ran. Its arguments are left out."]
                continue
            lines += ["", f"Called {tool} with {_unless_own(call.arguments)}"]
            asked = len(lines)
            # Indented, so that no result can pass for another call.
            result = _without_echoes(_unless_own(call.result), call.arguments)
            result = "\n    ".join(result.strip().splitlines()) or "(nothing)"
            lines += f"{tool} {'FAILED' if call.has_failed else 'returned'}: {result}".split("\n")
            self._results[asked] = range(asked + 1, len(lines) + 1)
        self._text = "\n".join(lines).encode("utf-8", "replace").decode()
        self._listing = Listing.of({_PATH: self._text})
        self._listing.gaps = {} if complete else {"other calls": "they were not kept"}

    def listing(self) -> Listing:
        return self._listing

    def read(self, path: str) -> str:
        return self._text

    def why_not_enough(self, path: str, lines: Collection[int]) -> str | None:
        for asked in sorted(self._results.keys() & set(lines)):
            if not any(line in lines for line in self._results[asked]):
                return f"line {asked} is only a call's arguments; cite its result too, from line {asked + 1}"
        return None


def _without_echoes(result: str, arguments: str) -> str:
    """A tool that saves or sends a statement may repeat it. That a name or a key comes back is part of the result."""
    texts = {json.loads(each).strip() for each in _JSON_STRING.findall(arguments)}
    seen = Plain(result)
    echoes = (
        span
        for text in texts
        if (is_a_sentence := _is_a_sentence(text)) or _is_a_phrase(text)
        for spelling in {text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}
        for span in seen.find(spelling)
        if is_a_sentence or _stands_alone(text, seen, span)
    )
    edits: list[tuple[int, int, str]] = []
    for start, end in sorted(echoes, key=lambda span: (span[0], -span[1])):
        if not edits or start >= edits[-1][1]:
            edits.append((start, end, "(the agent's own words, above)"))
    return with_edits(result, edits)


def _is_a_phrase(text: str, least_words: int = 3) -> bool:
    """As against a name, an address or an id."""
    found = _WORD.findall(text)
    return len(found) >= least_words and any(word[0].isalpha() and not word[0].isupper() for word in found[1:])


def _stands_alone(phrase: str, result: Plain, span: Span) -> bool:
    """As in "Saved: it has shipped". "The late payment fee is $25" only uses the words of a search."""
    start, end = result.from_raw(span)
    before, after = result.text[max(0, start - 2) : start].rstrip(" "), result.text[end : end + 2].lstrip(" ")
    is_used = before[-1:].isalnum() or after[:1].isalnum() or after.startswith(":")
    return not is_used and result.text[start:end] in plain(phrase)


def _is_a_sentence(text: str) -> bool:
    """As against a name such as "Acme Inc.", or a command such as "git add ."."""
    if text.endswith((".", "!")) and not text.endswith(" ."):
        return _is_a_phrase(text, 2)
    return _is_a_phrase(text, _WORDS_WITH_NO_STOP) or (len(text) > 1 and text[-1] in f"。！{OTHER_STOPS}")


def _unless_own(text: str) -> str:
    """A library would leave out the whole file for holding one report."""
    return "(agentgate's own output, which is no evidence)" if is_own_output(text, _PATH) else text
