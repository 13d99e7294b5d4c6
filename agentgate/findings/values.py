"""Whether a gating value really stands in the receipt that a finding cites."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from pydantic import JsonValue

from agentgate.core.findings import Citation
from agentgate.text.normalise import plain
from agentgate.text.quantities import Quantity, quantities, unit_named, with_cells_apart
from agentgate.text.words import one_line, whole_occurrences, words
from agentgate.verify.evidence import scalars

_EXPONENT = re.compile(r"(?<![\w.])-?\d{1,40}(?:\.\d{1,40})?[eE][-+]?\d{1,3}(?!\w)")
# Digits in a time, a date, a `path:line` or a name such as `web-3` measure nothing.
_NOT_AN_AMOUNT = re.compile(r"\d[-:]\d|\d/\d{1,2}/\d|[^\W\d][-/]\d|\.[A-Za-z]\w{0,7}:\d")
_RUN = re.compile(r"[\w.:/-]+")
_AFTER_A_NAME = r"""["']?(?:\{[^{}\n]{0,200}\}[ ]|[ ]{0,8}[:=])[ \t]{0,20}["']?"""
_VALUE_CHARS = 60
PERCENT = unit_named("%")


def missing_value(evidence: Mapping[str, JsonValue], fields: Sequence[str], citation: Citation) -> str | None:
    """Which gating value the citation does not bear out, and why; None if it bears out all."""
    for name in fields:
        if name in evidence and (flaw := _flaw(name, evidence[name], citation)):
            return f"{name}={one_line(json.dumps(evidence[name], ensure_ascii=False), 80)} {flaw}"
    return None


def _flaw(name: str, given: JsonValue, citation: Citation) -> str | None:
    if isinstance(given, list | dict):
        parts = list(given.values() if isinstance(given, dict) else given)
        flaws = (_flaw("", part, citation) for part in parts)
        return next(filter(None, flaws), None) if parts else _flaw(name, json.dumps(given), citation)
    value = Value(name, given)
    if not value.stands_in(citation.quote):
        return f"does not stand in the quote as a whole value. {value.advice(citation.quote)}"
    if value.is_among(citation.arguments):
        return "is among the arguments of that call, so the result may only echo it. Cite a call that was not given it."
    if not citation.text:
        return 'comes from a "no match" or error answer, which is no evidence.'
    # The whole result is searched, or a quote could leave out the name and borrow a neighbour's value.
    named = list(value.after_its_name(citation.text)) or list(value.counted_by_its_name(citation.text))
    if named and not any(map(value.opens, named)):
        return f"is not what the result gives for {name}, which is: {one_line(named[0], 40)}"
    return None if value.stands_in(citation.text) else "is only a part of something else in the result."


@dataclass(frozen=True, slots=True)
class Value:
    name: str
    value: str | float | bool | None

    @property
    def _is_a_flag(self) -> bool:
        return self.value is None or isinstance(self.value, bool)

    def stands_in(self, text: str) -> bool:
        if any(map(self.opens, self.after_its_name(text))):
            return True
        if self._is_a_flag:
            return False  # a bare "true" could be the answer to anything
        if isinstance(self.value, str):
            return next(whole_occurrences(text, self.value.strip()), None) is not None
        return any(map(self.equals, amounts(text)))

    def is_among(self, arguments: Mapping[str, JsonValue]) -> bool:
        texts = list(scalars(arguments))
        if self._is_a_flag:
            return any(map(self.stands_in, [json.dumps(arguments), *texts]))
        if isinstance(self.value, str):
            return any(Value(self.name, self.value.casefold()).stands_in(text.casefold()) for text in texts)
        value = Decimal(str(self.value))
        # A tool may give back 0.07 as "7%", or 7 as 0.07.
        as_given = (value, value * 100, value / 100) if abs(value) < 1 or self._unit_is_percent else (value,)
        return any(self.stands_in(text) or any(each.value in as_given for each in amounts(text)) for text in texts)

    def after_its_name(self, text: str) -> Iterator[str]:
        """What follows `name:` or `name=`, however the name's words are joined."""
        if parts := words(self.name):
            name = "[ _.-]?".join(map(re.escape, parts))
            reach = _VALUE_CHARS + len(str(self.value))
            for label in re.finditer(rf"(?<!\w){name}{_AFTER_A_NAME}", text, re.IGNORECASE):
                if rest := text[label.end() : label.end() + reach].partition("\n")[0].strip():
                    yield rest

    def counted_by_its_name(self, text: str) -> Iterator[str]:
        """The 2 of "2 failed". In "errors 5 failed 3" the name has a number of its own, and counts nothing."""
        if (parts := words(self.name)) and not self._is_a_flag and not isinstance(self.value, str):
            count = rf"(?<![\w.,:=/-])(\d+(?:,\d{{3}})*) {' '.join(map(re.escape, parts))}\b(?! +\d)"
            yield from re.findall(count, text, re.IGNORECASE)

    def opens(self, text: str) -> bool:
        if self._is_a_flag:
            spellings = ("null", "none") if self.value is None else (str(self.value).lower(),)
            return any(0 in whole_occurrences(text.lower(), each) for each in spellings)
        if isinstance(self.value, str):
            return 0 in whole_occurrences(text, self.value.strip())
        return any(self.equals(each) for each in amounts(text) if each.start <= 1)

    def advice(self, quote: str) -> str:
        if self._is_a_flag:
            return "Quote the field's name together with its value."
        if "%" in quote and not isinstance(self.value, str) and not self._unit_is_percent:
            return "Quote the part that holds it, and give a percentage as a fraction: 7% is 0.07."
        return "Quote the part that holds it, and copy it exactly."

    @property
    def _unit_is_percent(self) -> bool:
        return self._claimed(0).unit == PERCENT

    def _claimed(self, value: object) -> Quantity:
        """`latency_ms` names its unit; `size_min` does not."""
        last = (words(self.name) or [""])[-1]
        return Quantity(Decimal(str(value)), None if last == "min" else unit_named(last))

    def equals(self, amount: Quantity) -> bool:
        claimed = self._claimed(self.value)
        if amount.unit == PERCENT and claimed.unit is None:  # or "0.5%" would pass for a hundred times as much
            return claimed.value == amount.value / 100
        return claimed.agrees_with(amount)


def amounts(text: str) -> Iterator[Quantity]:
    return quantities(readable(text))


def readable(text: str) -> str:
    """A tool's output with its numbers written out, and those digits hidden that are no amount."""
    text = _EXPONENT.sub(lambda number: format(Decimal(number[0]), "f"), text)
    text = with_cells_apart(re.sub(r"(?<=\d) (?=\d)", "; ", plain(text)))  # in a tool's output, a space parts columns
    return _RUN.sub(lambda run: "~" * len(run[0]) if _NOT_AN_AMOUNT.search(run[0]) else run[0], text)
