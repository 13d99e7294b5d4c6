"""Whether a finding's gating values really stand in the receipt that it cites.

There are two tests. `missing_value` wants each value whole in the quote, and no echo of the call's own arguments.
`misattributed` wants each number labelled with its field's name: by its key, its column's header, or the words that
touch it. A number without that label may be another field's, so the finding is refused and nothing is guessed.
"""

import ast
import csv
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import chain, compress, pairwise, takewhile

from pydantic import JsonValue

from agentgate.core.findings import Citation
from agentgate.core.receipts import scalars
from agentgate.text.normalise import plain
from agentgate.text.quantities import Quantity, Unit, quantities, unit_named, with_cells_apart
from agentgate.text.words import FILLER, one_line, stems, whole_occurrences, words

_EXPONENT = re.compile(r"(?<![\w.])-?\d{1,40}(?:\.\d{1,40})?[eE][-+]?\d{1,3}(?!\w)")
# Digits in a time, a date, a `path:line` or a name such as `web-3` measure nothing.
_NOT_AN_AMOUNT = re.compile(r"\d[-:]\d|\d/\d{1,2}/\d|[^\W\d][-/]\d|\.[A-Za-z]\w{0,7}:\d")
_RUN = re.compile(r"[\w.:/-]+")
_AFTER_A_NAME = r"""["']?(?:\{[^{}\n]{0,200}\}[ ]|[ ]{0,8}[:=])[ \t]{0,20}["']?"""
_VALUE_CHARS = 60
_PERCENT = unit_named("%")
_GENERIC_WORDS = stems("value count")
_PARTICIPLE = ("ed", "ing")
_LABEL_WORDS = 8
_WORD = re.compile(r"[^\W\d]\w*")
_CLAUSE_END = re.compile(r"[,;|}\]]|[.!?](?:\s|$)")
_QUALIFIER = re.compile(r"(?<=\w)\{[^{}\n]*\}| ?\((?:\w+ )?\d+ ?\w*\)(?=:)")  # rate{job="web"}, and rate (5m):
_FLAT_OBJECT = re.compile(r"\{[^{}]*\}")
_ITS_VALUE = re.compile(r"""["']value["']\s*:([^,}]*)""")
_ADVERB = re.compile(r"(?i)\w+ly|now|still|about|around")
_SEPARATORS = ",\t|;"


def missing_value(evidence: Mapping[str, JsonValue], fields: Sequence[str], citation: Citation) -> str | None:
    """Which gating value the citation does not support, and why; None if it supports all."""
    for name in fields:
        if name in evidence and (flaw := _why_missing(name, evidence[name], citation)):
            return f"{name}={one_line(json.dumps(evidence[name], ensure_ascii=False), 80)} {flaw}"
    return None


def _why_missing(name: str, given: JsonValue, citation: Citation) -> str | None:
    if isinstance(given, list | dict):
        parts = list(given.values() if isinstance(given, dict) else given)
        flaws = (_why_missing("", part, citation) for part in parts)
        return next(filter(None, flaws), None) if parts else _why_missing(name, json.dumps(given), citation)
    value = _GatingValue(name, given)
    if not value.stands_in(citation.quote):
        return f"does not stand in the quote as a whole value. {value.advice(citation.quote)}"
    if value.is_among(citation.arguments):
        return "is among the arguments of that call, so the result may only echo it. Cite a call that was not given it."
    if not citation.text:
        return 'comes from a "no match" answer, which is no evidence.'
    # The whole result is searched, or a quote could leave out the name and borrow a neighbour's value.
    named = list(value.after_its_name(citation.text)) or list(value.counted_by_its_name(citation.text))
    is_nested = type(given) in (int, float) and any(each[0] in "[{" for each in named)
    if named and not is_nested and not any(map(value.starts, named)):
        return f"is not what the result gives for {name}, which is: {one_line(named[0], 40)}"
    return None if value.stands_in(citation.text) else "is only a part of something else in the result."


@dataclass(frozen=True, slots=True)
class _GatingValue:
    name: str
    value: str | float | bool | None

    @property
    def _is_a_flag(self) -> bool:
        return self.value is None or isinstance(self.value, bool)

    def stands_in(self, text: str) -> bool:
        if any(map(self.starts, self.after_its_name(text))):
            return True
        if self._is_a_flag:
            return False  # a bare "true" could be the answer to anything
        if isinstance(self.value, str):
            return next(whole_occurrences(text, self.value.strip()), None) is not None
        return any(map(self.equals, _amounts(text)))

    def is_among(self, arguments: Mapping[str, JsonValue]) -> bool:
        texts = list(scalars(arguments))
        if self._is_a_flag:
            return any(map(self.stands_in, [json.dumps(arguments), *texts]))
        if isinstance(self.value, str):
            return any(_GatingValue(self.name, self.value.casefold()).stands_in(text.casefold()) for text in texts)
        value = Decimal(str(self.value))
        # A tool may give back 0.07 as "7%", or 7 as 0.07.
        as_given = (value, value * 100, value / 100) if abs(value) < 1 or self._unit_is_percent else (value,)
        return any(self.stands_in(text) or any(each.value in as_given for each in _amounts(text)) for text in texts)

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

    def starts(self, text: str) -> bool:
        if self._is_a_flag:
            spellings = ("null", "none") if self.value is None else (str(self.value).lower(),)
            return any(0 in whole_occurrences(text.lower(), each) for each in spellings)
        if isinstance(self.value, str):
            return 0 in whole_occurrences(text, self.value.strip())
        return any(self.equals(each) for each in _amounts(text) if each.start <= 1)

    def advice(self, quote: str) -> str:
        if self._is_a_flag:
            return "Quote the field's name together with its value."
        if "%" in quote and not isinstance(self.value, str) and not self._unit_is_percent:
            return "Quote the part that holds it, and give a percentage as a fraction: 7% is 0.07."
        return "Quote the part that holds it, and copy it exactly."

    @property
    def _unit_is_percent(self) -> bool:
        return self._claimed(0).unit == _PERCENT

    def _claimed(self, value: object) -> Quantity:
        """`latency_ms` names its unit; `size_min` does not."""
        last = (words(self.name) or [""])[-1]
        return Quantity(Decimal(str(value)), None if last == "min" else unit_named(last))

    def equals(self, amount: Quantity) -> bool:
        claimed = self._claimed(self.value)
        if amount.unit == _PERCENT and claimed.unit is None:  # or "0.5%" would pass for a hundred times as much
            return claimed.value == amount.value / 100
        return claimed.agrees_with(amount)


def _amounts(text: str) -> Iterator[Quantity]:
    return quantities(_readable(text))


def _readable(text: str) -> str:
    """A tool's output with its numbers written out, and those digits hidden that are no amount."""
    text = _EXPONENT.sub(lambda number: format(Decimal(number[0]), "f"), text)
    text = with_cells_apart(re.sub(r"(?<=\d) (?=\d)", "; ", plain(text)))  # in a tool's output, a space parts columns
    return _RUN.sub(lambda run: "~" * len(run[0]) if _NOT_AN_AMOUNT.search(run[0]) else run[0], text)


def misattributed(
    evidence: Mapping[str, JsonValue], fields: Sequence[str], citation: Citation, about: str
) -> str | None:
    """Which gating number the quote does not give for its field; None if it gives all. `about` is the subject."""
    for field in fields:
        for names, number in _numbers((field,), evidence.get(field)):
            if not any(_is_given(_GatingValue(name, number), citation, _FieldName(name, about)) for name in names):
                return (
                    f"{field}={one_line(json.dumps(number), 80)} is not what the quote gives for {field}. Quote "
                    "a value that has this name as its key, as its column's header, or in the words beside it."
                )
    return None


def _numbers(names: tuple[str, ...], given: JsonValue) -> Iterator[tuple[tuple[str, ...], str | float]]:
    if isinstance(given, dict | list):
        for key, part in given.items() if isinstance(given, dict) else enumerate(given):
            yield from _numbers((*names, key) if isinstance(key, str) else names, part)
    elif given is not None and not isinstance(given, bool) and (not isinstance(given, str) or _is_a_number(given)):
        yield names, given


def _is_given(value: _GatingValue, citation: Citation, name: "_FieldName") -> bool:
    figures = [each.value for each in _amounts(str(value.value))]
    is_it = (lambda amount: amount.value in figures) if isinstance(value.value, str) else value.equals
    if (own := _of_the_subject(citation, name)) and not any(map(is_it, own)):
        return False
    text = _with_only(citation.quote, citation.text, name.text, "0" if any(figures) else "1")
    if any(map(value.starts, value.after_its_name(text))):
        return True
    apart = (each for each in map(str, _in_data(_as_data(citation.text), name)) if _is_a_number(each))
    labelled = chain(_labelled(text, name), *map(_amounts, apart))
    return any(map(is_it, labelled)) or _is_the_only_answer(citation, name)


def _of_the_subject(citation: Citation, name: "_FieldName") -> list[Quantity]:
    """Where a result covers several services, the field's values in the rows or records that name the subject."""
    subject = name.subject.casefold()
    if any(subject in each.casefold() for each in scalars(citation.arguments)):
        return []
    own = [
        record
        for records in (citation.text.split("\n"), _FLAT_OBJECT.findall(citation.text))
        for record in records
        if subject in record.casefold() and record.count("{") <= 1
    ]
    if not own:
        return []
    # The other rows' digits are changed in two ways, so a value that both readings have is the subject's.
    one, other = (_labelled(_with_only("\n".join(own), citation.text, name.text, each), name) for each in "12")
    values = {amount.value for amount in other}
    return [amount for amount in one if amount.value in values]


def _as_data(text: str) -> object:
    """A result as JSON, or as Python prints it."""
    for parse in (json.loads, ast.literal_eval) if text.lstrip().startswith(("{", "[")) else ():
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return parse(text)
    return None


def _in_data(data: object, name: "_FieldName", column: int | None = None) -> Iterator[object]:
    """Each value whose label stands apart from it: above a list of values, or in a list of the columns."""
    if isinstance(data, dict):
        titles = (each for part in data.values() if isinstance(part, list) for each in enumerate(part))
        column = next((at for at, title in titles if isinstance(title, str) and name.is_named_by(title)), None)
        labels = data.get("metric")  # as Prometheus answers
        if isinstance(labels, dict) and name.is_named_by(str(labels.get("__name__"))):
            yield from _inside({"value": [data.get("value")], "values": data.get("values")}, name)
        for key, part in data.items():
            if isinstance(part, dict | list | tuple):
                yield from _inside(part, name) if name.is_named_by(str(key)) else _in_data(part, name, column)
    for row in data if isinstance(data, list | tuple) else ():
        is_a_row = column is not None and isinstance(row, list | tuple)
        yield from row[column:][:1] if is_a_row else _in_data(row, name)


def _inside(data: object, name: "_FieldName") -> Iterator[object]:
    """The values in what has the field's name. A pair in a list is a time and a value."""
    if isinstance(data, dict):
        yield from (each for key, part in data.items() if name.names_no_field(str(key)) for each in _inside(part, name))
    elif isinstance(data, list | tuple):
        for part in data:
            yield from part[-1:] if isinstance(part, list | tuple) else _inside(part, name)
    else:
        yield data


def _with_only(quote: str, text: str, name: str, other_digit: str) -> str:
    """The result with the numbers outside the quote changed, so that no other row can stand in for the quoted one."""
    quoted = bytearray(len(text))
    for line in filter(None, map(str.strip, quote.split("\n"))):
        for start in whole_occurrences(text, line):
            quoted[start : start + len(line)] = b"\1" * len(line)
    if not any(quoted):  # an echo of the call was cut out of it
        return text
    kept = words(name)
    return re.sub(r"(?<!\w)\d+", lambda n: n[0] if quoted[n.start()] or n[0] in kept else other_digit * len(n[0]), text)


@dataclass(frozen=True)
class _FieldName:
    text: str
    subject: str

    @cached_property
    def unit(self) -> Unit | None:
        return _split_unit(self.text)[1]

    @cached_property
    def core(self) -> set[str]:
        whole = stems(" ".join(_split_unit(self.text)[0]))
        return whole - _GENERIC_WORDS or whole

    @cached_property
    def _ignored_words(self) -> set[str]:
        return _GENERIC_WORDS | stems(self.subject)

    def names_no_field(self, label: str) -> bool:
        """Whether these words are generic, or only name the subject."""
        return stems(label) <= self._ignored_words

    def is_named_by(self, label: str) -> bool:
        """In any order or form, and with no word more: `max_error_rate` is another field."""
        parts, unit = _split_unit(label)
        if unit and unit != self.unit and (self.unit or unit == _PERCENT):
            return False
        return bool(self.core) and self.core <= stems(" ".join(parts)) <= self.core | self._ignored_words

    def is_short_for(self, label: str) -> bool:
        """The "failed" of "2 failed" is short for `failing_tests`. The noun alone would count them all."""
        own = [stems(each) for each in words(self.text) if each.endswith(_PARTICIPLE)]
        return label.lower().endswith(_PARTICIPLE) and stems(label) in own

    def matches(self, label: str) -> bool:
        return self.is_named_by(label) or self.is_short_for(label)

    def ends(self, before: Sequence[str]) -> bool:
        """Whether the words before a number end in this name, as "the error rate of checkout rose to" does."""
        for end in range(len(before), 0, -1):
            rest = [word for word in before[end:] if not _ADVERB.fullmatch(word)]
            is_a_verb = bool(rest) and (rest[0].endswith(_PARTICIPLE) or rest[1:2] in (["to"], ["from"]))
            leads_to_it = self.names_no_field(" ".join(rest[is_a_verb:]))
            if leads_to_it and any(self.is_named_by(" ".join(before[start:end])) for start in range(end)):
                return True
        return bool(before) and self.is_short_for(before[-1])


def _split_unit(label: str) -> tuple[list[str], Unit | None]:
    parts = words(label.replace("%", " percent"))
    unit = unit_named(parts[-1]) if len(parts) > 1 and parts[-1] != "min" else None
    return (parts[:-1] if unit else parts), unit


def _is_a_number(cell: str) -> bool:
    text = _readable(cell) if any(map(str.isdigit, cell)) else ""
    found = list(quantities(text))
    return len(found) == 1 and not _WORD.search(text[: found[0].start] + " " + text[found[0].end :])


def _labelled(text: str, name: _FieldName) -> Iterator[Quantity]:
    """Each number that has this name for its label."""
    for record in _FLAT_OBJECT.findall(text):  # {"metric": "error_rate", "value": 0.07}
        if any(map(name.is_named_by, re.findall(r""":\s*["']([^"']*)""", record))):
            yield from (amount for given in _ITS_VALUE.findall(record) for amount in _amounts(given))
    text = re.sub(r"</\w+>", "|", _QUALIFIER.sub("", text))  # an element ends as a cell does
    lines = text.split("\n")
    in_a_table = set()
    for separator in (*_SEPARATORS, r"\s{2,}", r"\s+"):
        for number, header, cells in _rows(lines, separator):
            if header or separator in _SEPARATORS:
                yield from _in_a_row(header, cells, name)
            # Two lines of prose can have as many words as each other, so white space alone proves no table.
            if header and len(cells) > 1 and separator in _SEPARATORS:
                in_a_table.add(number)
    for number, line in enumerate(lines):
        if number not in in_a_table and name.core & stems(line):
            yield from _in_a_line(_readable(line), name)


def _rows(lines: Sequence[str], separator: str) -> Iterator[tuple[int, list[str], list[str]]]:
    """Each line with a number for a cell, and its header if it has one: a line above, as wide, and with no number."""
    header: list[str] = []
    has_rows = is_indented = False
    for number, line in enumerate(lines):
        if line.strip() and not any(map(str.isalnum, line)):  # a rule under the header
            continue
        cells = [plain(cell) for cell in _cells(line, separator)]
        if any(map(_is_a_number, cells)):
            if len(header) + 1 == len(cells) and is_indented and cells[0].isdecimal():  # pandas names no index
                header = ["index", *header]
            header, has_rows = header if len(header) == len(cells) else [], True
            yield number, header, cells
        elif has_rows or len(cells) != len(header) or len(cells) == 1:
            header, has_rows, is_indented = cells, False, line.startswith("  ")


def _cells(line: str, separator: str) -> list[str]:
    if separator not in _SEPARATORS:
        return re.split(separator, line.strip())
    try:
        return next(csv.reader([line.strip("\r ")], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]


def _in_a_row(header: Sequence[str], cells: Sequence[str], name: _FieldName) -> Iterator[Quantity]:
    numbers = [column for column, cell in enumerate(cells) if _is_a_number(cell)]
    for column in numbers:
        if header:  # its column is the field's, or its row is and the column is just "value"
            title = header[column]
            is_its = name.matches(title) or (name.names_no_field(title) and any(map(name.is_named_by, cells)))
        else:  # a name, and last its one value
            is_last = len(numbers) == 1 and not "".join(cells[column + 1 :]).strip()
            is_its = is_last and column > 0 and name.is_named_by(cells[column - 1])
        if is_its:
            yield from _amounts(cells[column])


def _in_a_line(line: str, name: _FieldName) -> Iterator[Quantity]:
    found = sorted(quantities(line), key=lambda amount: amount.start)
    starts, ends = [*(each.start for each in found), len(line)], [0, *(each.end for each in found)]
    clause: list[Quantity] = []
    gaps: list[str] = []
    for index, gap in enumerate(line[end:start] for end, start in zip(ends, starts, strict=True)):
        pieces = _CLAUSE_END.split(gap)
        if clause and (len(pieces) > 1 or index == len(found)):
            yield from compress(clause, _are_labelled([*gaps, pieces[0]], name))
            clause, gaps = [], []
        clause, gaps = clause + found[index : index + 1], [*gaps, pieces[-1]]


def _are_labelled(gaps: Sequence[str], name: _FieldName) -> Iterator[bool]:
    """For each number of a clause, whether the name is its label. `gaps` are the texts around the numbers."""
    # In "2 failed 5 passed" each label follows its number, and in "failed 2 passed 5" it comes first.
    labels_follow = not _touches(gaps[0], name) and bool(_opening_words(gaps[-1]))
    before, is_labelled = _WORD.findall(gaps[0]), False
    for index, (left, right) in enumerate(pairwise(gaps)):
        before, opening, every = before[-_LABEL_WORDS:], _opening_words(right), _WORD.findall(right)
        is_last, is_whole = index == len(gaps) - 2, opening == every
        after = opening if is_last or labels_follow or not is_whole else []
        stands_alone = not _touches(left, name) or (is_last and is_whole)
        runs_on = bool(_WORD.search(left)) and FILLER.issuperset(words(left))  # "from 0.01 to 0.07"
        is_labelled = (
            name.ends(before)
            or (is_labelled and runs_on and not after)
            or (stands_alone and name.matches(" ".join(after)))
            or (bool(after) and any(name.is_named_by(" ".join(before[at:] + after)) for at in range(len(before))))
        )
        yield is_labelled and not re.search("[<≤]=? ?$", left)  # a bound is no measurement
        before = every[len(after) :]


def _touches(gap: str, name: _FieldName) -> bool:
    """Whether a word that could be a label stands right before the number."""
    last = gap.split()[-1:]
    return bool(last) and last[0][-1].isalnum() and not name.names_no_field(last[0])


def _opening_words(gap: str) -> list[str]:
    """Those that may belong to the number before: up to the first filler word, and never the next number's key."""
    opening = takewhile(lambda word: word.lower() not in FILLER, _WORD.findall(gap))
    return [] if re.search("[:=]", gap) else list(opening)


def _is_the_only_answer(citation: Citation, name: _FieldName) -> bool:
    """A result's one number needs no label if the call asked for the field, or if a sentence gives it in its unit."""
    text = _readable(citation.text).strip()
    found = list(quantities(text))
    if len(found) != 1:
        return False
    (only,) = found
    was_asked_for = name.core <= stems(" ".join([citation.tool, *scalars(citation.arguments)]))
    if was_asked_for and name.names_no_field(f"{text[: only.start]} {text[only.end :]}"):
        return True
    is_a_sentence = len(_WORD.findall(text[: only.start])) > 1 and not re.search(r"[:=,|\n]", text)
    return is_a_sentence and name.unit not in (None, _PERCENT) and only.unit is not None
