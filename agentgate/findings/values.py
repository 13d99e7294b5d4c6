"""Whether a gating value really stands in the receipt that a finding cites."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

from pydantic import JsonValue

from agentgate.core.findings import Citation
from agentgate.core.grounding import scalars
from agentgate.core.quantities import quantities
from agentgate.core.words import one_line, whole_occurrences, words

_EXPONENT = re.compile(r"(?<![\w.])-?\d{1,40}(?:\.\d{1,40})?[eE][-+]?\d{1,3}(?!\w)")
# Digits in a time, a date, a `path:line` or a name such as `web-3` measure nothing.
_NOT_AN_AMOUNT = re.compile(r"\d[-:/]\d|[^\W\d]-\d|\.[A-Za-z]\w{0,7}:\d")
_RUN = re.compile(r"[\w.:/-]+")
_LABELLED = r"""(?<![^\W_]){name}["']?(?:\{{[^{{}}\n]{{0,200}}\}} |[ ]{{0,8}}[:=])\s{{0,8}}["']?"""
_VALUE = re.compile(r"""[^\s"';|)\]}]{1,80}(?: ?%)?""")


def missing_value(evidence: Mapping[str, JsonValue], fields: Sequence[str], citation: Citation) -> str | None:
    """Which gating value the citation does not bear out, and why; None if it bears out all."""
    for name in fields:
        if name in evidence and (flaw := _flaw(name, evidence[name], citation)):
            return f"{name}={one_line(json.dumps(evidence[name], ensure_ascii=False), 80)} {flaw}"
    return None


def _flaw(name: str, value: JsonValue, citation: Citation) -> str | None:
    if isinstance(value, list | dict):
        parts = list(value.values() if isinstance(value, dict) else value)
        flaws = (_flaw("", part, citation) for part in parts)
        return next(filter(None, flaws), None) if parts else _flaw(name, json.dumps(value), citation)
    quote = citation.quote
    if value is None or isinstance(value, bool):
        if any(_holds(each, value) for each in _labelled(name, json.dumps(citation.arguments))):
            return _ECHO
        # A bare "true" could be the answer to anything.
        is_there = any(_holds(each, value) for each in (_labelled(name, quote) if name else [quote]))
        return None if is_there else "does not stand in the quote under that name. Quote the name with its value."
    if not _holds(quote, value):
        return "does not stand in the quote as a whole value. Quote the part that holds it, and copy it exactly."
    if any(_holds(each, value, loosely=True) for each in scalars(citation.arguments)):
        return _ECHO
    if not citation.text:
        return 'comes from a "no match" or error answer, which is no evidence.'
    # The whole result is searched, or a quote could leave out the name and borrow a neighbour's value.
    given = list(_labelled(name, citation.text, width=len(value) if isinstance(value, str) else 0))
    if given and not any(_holds(each, value) for each in given):
        return f"is not what the result gives for {name}: it gives {given[0].rstrip(',')}."
    return None


_ECHO = "is among the arguments of that call, so the result may only echo it. Cite a call that was not given it."


def _labelled(name: str, text: str, width: int = 0) -> Iterator[str]:
    """What follows `name:` or `name=` in `text`, however the name's words are joined."""
    if parts := words(name):
        for label in re.finditer(_LABELLED.format(name="[ _.-]?".join(map(re.escape, parts))), text, re.IGNORECASE):
            if value := _VALUE.match(text, label.end() + max(width - 1, 0)):
                yield (
                    re.split(r",(?!\d)", text[label.end() : value.end()])[0]
                    if not width
                    else text[label.end() : value.end()]
                )


def _holds(text: str, value: str | float | None, *, loosely: bool = False) -> bool:
    if value is None or isinstance(value, bool):
        spellings = ("null", "none") if value is None else (str(value).lower(),)
        return any(_holds(text.lower(), each) for each in spellings)
    if isinstance(value, str):
        if loosely:
            text, value = text.casefold(), value.casefold()
        return next(whole_occurrences(text, value.strip()), None) is not None
    return Decimal(str(value)) in _amounts(text, loosely)


def _amounts(text: str, loosely: bool) -> Iterator[Decimal]:
    yield from (Decimal(each) for each in _EXPONENT.findall(text))
    text = _EXPONENT.sub(" ", text)
    if not loosely:
        text = _RUN.sub(lambda run: " " if _NOT_AN_AMOUNT.search(run[0]) else run[0], text)
    for number in quantities(text):
        is_percent = number.unit is not None and number.unit.dimension == "percent"
        # "0.5%" must not pass for the fraction 0.5, which is a hundred times as much.
        if is_percent:
            yield number.value / 100
        if loosely or not is_percent or abs(number.value) > 1:
            yield number.value
