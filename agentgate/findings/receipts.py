"""Finds the call that a finding quotes, and from that call its source."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from urllib.parse import urldefrag

from pydantic_core import to_jsonable_python

from agentgate.core.findings import Citation, Finding
from agentgate.core.receipts import CUT_OFF, Receipt, scalars
from agentgate.core.records import digest
from agentgate.findings.index import ReceiptIndex
from agentgate.findings.ledger import WORDS_OF_A_STATEMENT, Ledger
from agentgate.findings.log import Origin
from agentgate.sources.library import Library
from agentgate.text.quantities import quantities
from agentgate.text.words import one_line, whole_occurrences, widen
from agentgate.verify.evidence import NO_MATCH_FLAW, Found, OwnWork, call_label, find_quote

_MAX_QUOTE_CHARS = 4000
_KEPT_CHARS = 40_000
_OPENING_CHARS = 400
_SOURCES_NAMED = 5
_DESCRIPTION_CHARS = 300
_FILE_TOOLS = frozenset({"grep", "read_file", "read", "glob"})


class NotCited(Exception):
    """Why no call backs the finding, in words for the agent."""


@dataclass(frozen=True)
class Calls:
    """What one agent has done so far."""

    reads: ReceiptIndex
    written: Sequence[str] = ()
    library: Library | None = None
    descriptions: Mapping[str, str] = field(default_factory=dict)
    """Of the tools, by name."""

    def cite(self, quote: str, tool: str | None, finding: Finding, origin: Origin | None) -> tuple[str, Citation]:
        """The source that `quote` comes from, and the latest call that returned it, if possible one on the subject."""
        if len(quote) > _MAX_QUOTE_CHARS:
            raise NotCited(f"The quote is over {_MAX_QUOTE_CHARS:,} characters. Quote the part that matters.")
        cited: dict[str, tuple[Receipt, Found, Citation]] = {}
        problem = None
        waiting = {tool} if tool else set(self.reads.tools)
        for call in self.reads.holding(quote, finding.subject):
            for receipt in _by_origin(call) if call.tool in waiting else ():
                try:
                    if found := self._find(quote, receipt, finding):
                        source, citation = self._source_of(receipt, found, origin)
                        cited.setdefault(source, (receipt, found, citation))
                        if receipt.passages is None and origin is None:  # its other calls are the same source
                            waiting.discard(call.tool)
                except NotCited as error:
                    problem = problem or error
            if not waiting or len(cited) >= _SOURCES_NAMED:
                break
        if len(cited) > 1:
            names = ", ".join(sorted(cited)[:_SOURCES_NAMED])
            raise NotCited(
                f"That quote stands in several sources: {names}. Quote what only one holds, with its `path:line:` "
                "if it has one, or name the `tool`."
            )
        if not cited:
            called = ", ".join(self.reads.tools) or "none yet"
            raise problem or NotCited(
                f"That quote is not in a successful result of {one_line(tool or 'a reading tool', 64)}. "
                f"Copy it exactly from the source's own text. Calls that you can cite: {called}."
            )
        ((source, (receipt, found, citation)),) = cited.items()
        return source, citation.but(text=_encodable(_own_text(receipt, found, finding.rules_out)))

    def _find(self, quote: str, receipt: Receipt, finding: Finding) -> Found | None:
        places = find_quote(quote, [receipt], sentence=finding.observation, own=OwnWork())
        if not places:
            return None
        found = places[0]._replace(text="\n".join(each.text for each in places))
        if found.flaw == NO_MATCH_FLAW and not finding.rules_out:
            raise NotCited(f"That quote is no evidence: {found.flaw}. To record that all is well, give `rules_out`.")
        if any(one_line(found.text) in text for text in self.written):
            raise NotCited("That quote is no evidence: it is something that you wrote yourself.")
        is_empty = finding.rules_out and not any(map(str.isalnum, receipt.text))  # as `[]` is
        if receipt.passages is None and not (is_empty or any(map(str.isalnum, _without_echoes(found.text, receipt)))):
            raise NotCited("That quote is no evidence: it only echoes your own call. Quote more of the result.")
        return found

    def _source_of(self, receipt: Receipt, found: Found, origin: Origin | None) -> tuple[str, Citation]:
        is_plain = receipt.passages is None
        locator = f"{found.origin}:{found.line}" if found.line else found.origin
        citation = Citation(
            tool=receipt.tool,
            arguments=to_jsonable_python(dict(receipt.arguments), fallback=str, inf_nan_mode="strings"),
            quote=_encodable(found.text),
            locator=_encodable(call_label(receipt) if is_plain else locator),
        )
        if is_plain:
            described = self.descriptions.get(receipt.tool, "").partition("\n\n")[0]
            citation = citation.but(description=_encodable(one_line(described, _DESCRIPTION_CHARS)))
            # Another framework's file tools do not say which file a line is from, so they all count as one source.
            default = "files" if receipt.tool.casefold() in _FILE_TOOLS else receipt.tool
            return (origin and origin(citation)) or default, citation
        if self.library is None or found.origin not in self.library.paths:
            return urldefrag(found.origin).url if "://" in found.origin else found.origin, citation
        source, inside = self.library.source_of(found.origin)
        if isinstance(source, Ledger):
            raise NotCited("That quote is from a ledger's copy of an earlier result. Call the tool itself again.")
        path = source.on_disk(inside)
        return f"{source.name}/{inside}", citation.but(file_id=digest(os.path.realpath(path))[:16] if path else None)


def _by_origin(receipt: Receipt) -> list[Receipt]:
    """One search can bring lines from many files, and each file is a source of its own."""
    if receipt.passages is None:
        return [receipt]
    passages = defaultdict(list)
    for passage in receipt.passages:
        passages[passage.origin].append(passage)
    return [replace(receipt, passages=tuple(its_own)) for its_own in passages.values()]


def _encodable(text: str) -> str:
    return text.encode("utf-8", "replace").decode()


def _own_text(receipt: Receipt, found: Found, rules_out: bool) -> str:
    """All that the receipt holds from the quote's source, without what could never back a PASS."""
    if receipt.passages is not None:
        return "\n".join(receipt.text[each.start : each.end] for each in receipt.passages)
    text = receipt.text.removesuffix(CUT_OFF)
    opening = text if len(text) <= _OPENING_CHARS else text.lstrip()[:_OPENING_CHARS].partition("\n")[0]
    if any(each.flaw == NO_MATCH_FLAW for each in _find_in(opening, receipt, sentence="")):
        # That nothing was found is just what a finding that rules out rests on.
        return _without(opening, scalars(receipt.arguments)) if rules_out else ""
    if len(text) > _KEPT_CHARS:
        start = max(text.find(found.text) - _KEPT_CHARS // 2, 0)
        text = text[slice(*widen(text, start, min(start + _KEPT_CHARS, len(text))))]
    # A line that holds no argument echoes none, nor does one that is part of none.
    sent = [line.casefold() for each in scalars(receipt.arguments) for line in each.split("\n") if line.strip()]
    lines = ((line, line.strip().casefold()) for line in text.split("\n"))
    return (
        "\n".join(
            _without_echoes(line, receipt) if any(each.strip() in seen or seen in each for each in sent) else line
            for line, seen in lines
        )
        if sent
        else text
    )


def _find_in(text: str, receipt: Receipt, *, sentence: str) -> list[Found]:
    return find_quote(text, [replace(receipt, text=text)], sentence=sentence, own=OwnWork())


def _without(text: str, echoes: Iterable[str]) -> str:
    for echo in sorted(echoes, key=len, reverse=True):
        cuts = list(whole_occurrences(text.lower() if len(text.lower()) == len(text) else text, echo.lower()))
        starts = [0, *(at + len(echo) for at in cuts)]
        text = "…".join(text[start:end] for start, end in zip(starts, [*cuts, len(text)], strict=True))
    return text


def _without_echoes(text: str, receipt: Receipt) -> str:
    """A short key such as `checkout` may stay where the result names it. A number or a statement never does."""
    text = _without(text, _statements(receipt))
    for found in _find_in(text, receipt, sentence=text):
        return "" if found.flaw else text if found.own_words in (None, found.text) else str(found.own_words)
    return text


def _statements(receipt: Receipt) -> Iterator[str]:
    for argument in scalars(receipt.arguments):
        for line in filter(None, map(str.strip, argument.split("\n"))):
            numbers = list(quantities(line))
            has_amount = bool(numbers) and (" " in line or (numbers[0].start <= 1 and numbers[0].end == len(line)))
            if has_amount or len(line.split()) >= WORDS_OF_A_STATEMENT:
                yield line
