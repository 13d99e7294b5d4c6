"""Layer 2: named fields have values, and ids have their form."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, Unpack

from agentgate.checks.contract import DETERMINISTIC, BuiltIn, Check, Options, compiled, made, texts
from agentgate.checks.subject import Subject, cells, label
from agentgate.core.errors import UsageError
from agentgate.core.records import Problem

_LINE = r"(?m)^[ \t>*+-]{0,12}([^:：|\n]{1,80})[:：](.*)$"
_NO_VALUE = frozenset({"", "tbd", "tbc", "todo", "null"})


def required_fields(names: str | Iterable[str], **options: Unpack[Options]) -> Check:
    """Each field has a value: a `Name: value` line, a table's row, or a path such as `items.sku` in JSON or YAML."""
    wanted = texts(names, "the fields' names")

    def run(draft: Subject) -> Iterator[Problem]:
        for name in wanted:
            values = _values(draft, name)
            if not values:
                yield draft.problem(f'The field "{name}" is missing.')
            for at, value in values:
                if value.strip(" -–—_.?…[]").casefold() in _NO_VALUE:
                    yield draft.problem(f'The field "{name}" has no value.', at=at)

    return made(BuiltIn, run, "required_fields", DETERMINISTIC, options)


def ids(
    pattern: str | re.Pattern[str], *, prefix: str | None = None, field: str | None = None, **options: Unpack[Options]
) -> Check:
    """Each word that starts with `prefix`, or each value of `field`, matches `pattern` in full."""
    [form] = compiled(pattern)
    if bool(prefix) == bool(field):
        raise UsageError('Say which words are ids: give either `prefix`, such as "INV-", or `field`.')
    word = rf"(?<![\w-]){re.escape(prefix or '')}\w+(?:[-./]\w+)*"

    def run(draft: Subject) -> Iterator[Problem]:
        found = _values(draft, field) if field else [(each.start(), each[0]) for each in re.finditer(word, draft.text)]
        if field and not found:
            yield draft.problem(f'The field "{field}" is missing.')
        for at, value in found:
            if not form.fullmatch(value):
                yield draft.problem(f'"{value}" does not have the form {form.pattern}.', value, at=at)

    return made(BuiltIn, run, "ids", DETERMINISTIC, options)


def _values(draft: Subject, name: str) -> list[tuple[int | None, str]]:
    """Every value that the draft gives a field, with its offset where that is known."""
    text, wanted = draft.text, label(name)
    is_json = text.lstrip("\ufeff \t\r\n").startswith(("{", "[")) and draft.data is not None
    if is_json or ("." in name and draft.data is not None):
        found = list(_at_path(draft.data, name.split(".")))
        if is_json or any(found):
            return [(None, value) for value in found]
    values: list[tuple[int | None, str]] = [
        (line.end() - len(line[2].lstrip("*_` \t")), line[2].strip("*_`\"' \t\r"))
        for line in re.finditer(_LINE, text)
        if label(line[1]) == wanted and draft._outline.sentence_at(line.start(1)).block.kind != "code"
    ]
    for block in draft._outline.blocks:
        row = cells(text, block) if block.kind in ("row", "header_row") else []
        if len(row) == 2 and label(row[0][1]) == wanted:
            values.append((row[1][0], row[1][1].strip("*_`")))
    if any(not value for _, value in values) and isinstance(draft.data, dict) and name in draft.data:
        return [(None, value) for value in _at_path(draft.data, [name])]  # in YAML, a value may stand below its key
    return values


def _at_path(value: Any, path: list[str]) -> Iterator[str]:
    """A list stands for each of its members. What is absent is an empty value."""
    if isinstance(value, list) and value:
        for member in value:
            yield from _at_path(member, path)
    elif not path:
        yield "" if value in (None, [], {}) else str(value)
    elif isinstance(value, dict):
        yield from _at_path(value.get(path[0]), path[1:])
    else:
        yield ""
