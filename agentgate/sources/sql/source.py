"""What `Tables` and `Database` share: the schema for a first message, the `sql` tool, and its result as evidence."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

from agentgate.core.errors import InputError, UsageError
from agentgate.core.receipts import Excerpts, Passage, Row
from agentgate.sources.source import Source, answer_of
from agentgate.sources.sql.schema import TableSchema, described
from agentgate.text.words import one_line, widen
from agentgate.tools.tool import Tool, tool
from agentgate.tools.toolbox import TIME_LIMIT

_CELL_CHARS = 2000

ResultSet = tuple[list[str], Sequence[Sequence[Any]]]
"""The names of the columns, and the rows."""


class SqlSession(NamedTuple):
    """A connection that can only read."""

    tables: list[TableSchema]
    fetch: Callable[[str, int], ResultSet]
    """Runs a query, and gives at most so many rows."""


class SqlSource(Source, ABC):
    dialect: str
    """As sqlglot names it."""

    def __init__(self, name: str, max_rows: int, timeout: float) -> None:
        if max_rows < 1 or timeout <= 0:
            raise UsageError("`max_rows` and `timeout` must be above 0.")
        self.name, self._max_rows, self._timeout = name, max_rows, timeout

    def __repr__(self) -> str:
        return f"{type(self).__name__}(name={self.name!r})"

    @abstractmethod
    def _session(self, seconds: float) -> AbstractContextManager[SqlSession]:
        """Turns a fault of the query into `ToolError`, and an outage into `StepFailed`."""

    def tools(self) -> Sequence[Tool]:
        return [tool(self._sql, effect="read", name="sql").hiding("seconds").using(seconds=TIME_LIMIT)]

    async def prefetch(self, topics: Sequence[str], seconds: float) -> Excerpts:
        return await answer_of(self, partial(self._schema, min(self._timeout, seconds / 2)), seconds)

    def _schema(self, seconds: float) -> Excerpts:
        with self._session(seconds) as session:
            if not session.tables:
                raise InputError(f"The source {self.name} has no table that can be read. Give one that has.")
            heading = f"# {self.name}: tables for the `sql` tool ({self.dialect}). This schema is no evidence."
            return Excerpts("\n".join([heading, described(session.tables), *self.reading_notes]))

    async def _sql(self, query: str, seconds: float) -> Excerpts:
        """Run one SELECT on the tables of the schema. Quote the rows of its result.

        Only stored values, and what is computed from them, are evidence: constants and aliases are not. Beside a
        result, the values that WHERE selects count too.
        """
        return await answer_of(self, partial(self._run, query, min(self._timeout, seconds / 2)), seconds)

    def _run(self, text: str, seconds: float) -> Excerpts:
        from agentgate.sources.sql.query import Query

        with self._session(seconds) as session:
            query = Query(text, self.dialect, session.tables)
            labels, rows = session.fetch(query.sql, self._max_rows + 1)
        labels = [one_line(label, 100) for label in labels]
        from_data = query.from_data if len(query.from_data) == len(labels) else [False] * len(labels)
        shown, passages = "", []
        for row in rows[: self._max_rows]:
            line, spans = "", []
            for label, value, is_data in zip(labels, row, from_data, strict=True):
                line += f"{' | ' * bool(line)}{label}: "
                start, line = len(line), line + _written(value)
                spans += [(start, len(line))] * (is_data and value is not None)
            cells = Row(query.context, tuple(labels), tuple(spans))
            passages.append(Passage(len(shown), len(shown) + len(line), self.name, row=cells))
            shown += line + "\n"
        if not rows:
            shown = "No rows. To show that there are none, select count(*)."
        elif made := [label for label, is_data in zip(labels, from_data, strict=True) if not is_data]:
            shown += f"[No evidence, as the query's constants shape it: {', '.join(made)}. Select the stored values.]\n"
        if len(rows) > self._max_rows:
            shown += f"[Cut off after {self._max_rows} rows, so this proves no absence. Filter or aggregate.]"
        return Excerpts(shown.rstrip("\n"), tuple(passages))


def _written(value: object) -> str:
    if isinstance(value, dict):
        value = "{" + ", ".join(f"{key}: {_written(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        value = f"[{', '.join(map(_written, value))}]"
    if isinstance(value, float):  # without the noise of binary fractions
        value = Decimal(f"{value:.15g}")
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, bytes | memoryview):
        return "(binary)"
    text = "NULL" if value is None else str(value).lower() if isinstance(value, bool) else one_line(str(value))
    return text if len(text) <= _CELL_CHARS else text[: widen(text, _CELL_CHARS, _CELL_CHARS + 1)[0]] + " …"


def too_slow(seconds: float) -> str:
    return f"The query was stopped after {seconds:g} s. Write a cheaper one."
