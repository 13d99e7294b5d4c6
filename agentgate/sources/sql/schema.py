"""The tables of a source, and how a model is told of them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agentgate.text.words import one_line

_MAX_CHARS = 16_000


class TableSchema(NamedTuple):
    schema: str
    name: str
    columns: dict[str, str]
    """Types by name."""


def schemas_of(rows: Iterable[Sequence[str]]) -> list[TableSchema]:
    """From rows of a schema, a table, a column and its type."""
    tables: dict[tuple[str, str], dict[str, str]] = {}
    for schema, table, column, kind in rows:
        tables.setdefault((schema, table), {})[column] = kind
    return [TableSchema(*key, columns) for key, columns in tables.items()]


def quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def described(tables: Sequence[TableSchema]) -> str:
    def spelt(name: str) -> str:
        return name if re.fullmatch(r"[a-z_][a-z0-9_]*", name) else quoted(name)

    names = [f"{spelt(each.schema)}." * (each.schema not in ("main", "public")) + spelt(each.name) for each in tables]
    columns = [", ".join(f"{spelt(name)} {kind}".strip() for name, kind in each.columns.items()) for each in tables]
    whole = "\n".join(f"{name}({each})" for name, each in zip(names, columns, strict=True))
    if len(whole) <= _MAX_CHARS:
        return whole
    return f"{one_line(', '.join(names), _MAX_CHARS)}\nSelect one row of a table to see its columns."
