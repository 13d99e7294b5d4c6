"""Admits one SELECT, and works out which columns of its result come from the data.

A model writes the query, so it could make a result say anything. A column is evidence only if stored values flow into
it, and no constant does but a unit factor. What this module does not recognise is no evidence.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, traverse_scope
from sqlglot.schema import MappingSchema

from agentgate.core.errors import OutOfBounds, ToolError
from agentgate.core.receipts import QueryContext
from agentgate.sources.sql.schema import TableSchema
from agentgate.text.arithmetic import is_unit_constant
from agentgate.text.words import one_line

_MAX_CHARS = 4000
_WRITES = (exp.DML, exp.DDL, exp.Command, exp.Into, exp.Lock, exp.NextValueFor)
# Any other function that sqlglot does not know may read a file, call another server or be defined by a user.
_PLAIN_FUNCTIONS = ("total", "julianday", "unixepoch", "date", "datetime", "time", "strftime", "age", "printf")
_EXTRACTS = ("date_part", "datepart")  # which sqlglot does not know in each dialect
_MAKES_ROWS = (exp.Values, exp.GenerateSeries, exp.Unnest, exp.Explode, exp.Pivot)
# Arguments that say how a value is cut, rounded or ordered, and do not flow into it.
_OPTIONS = frozenset({"decimals", "start", "length", "part_index", "offset", "unit", "to", "zone", "quantile"})
# These give their first argument, or a part of it.
_WRAPPERS = (exp.Paren, exp.Alias, exp.Filter, exp.Window, exp.Order, exp.Ordered, exp.Neg, exp.Nullif)
_PARTS = (exp.Left, exp.Right, exp.PercentileCont, exp.JSONExtract, exp.JSONExtractScalar)
_RANGES = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.Like, exp.ILike)


class Query:
    """A model's query. Raises `ToolError` unless it is one SELECT over `tables`."""

    def __init__(self, text: str, dialect: str, tables: Sequence[TableSchema]) -> None:
        try:
            tree = _parsed(text, dialect)
            self.sql: str = tree.sql(dialect, comments=False, unsupported_level=ErrorLevel.RAISE)
            """What to run. It is written from the tree, so the engine sees nothing that the parser did not."""
            tree, self._stored = _resolved(tree, dialect, tables)
            self._scopes = {id(scope.expression): scope for scope in traverse_scope(tree)}
            self._makes_rows = _makes_rows(tree)
            self._scales = False
            self.from_data = [self._is_output_data(tree, at) for at in range(len(tree.selects))]
            """For each column of the result."""
            self.context = self._context(tree, text)
        except (SqlglotError, RecursionError) as error:
            reason = one_line(str(error).partition("\n")[0], 300)
            raise ToolError(f"That query cannot be read: {reason} Check it against the schema.") from None

    def _is_output_data(self, query: Any, at: int) -> bool:
        query = query.unnest()
        if isinstance(query, exp.SetOperation):
            is_by_position = not query.args.get("by_name")
            return is_by_position and all(self._is_output_data(side, at) for side in (query.left, query.right))
        return not self._makes_rows and at < len(query.selects) and self._is_data(query.selects[at])

    def _is_data(self, node: Any) -> bool:
        match node:
            case exp.Column():
                return self._is_column_data(node)
            case exp.Subquery() | exp.Select():
                return self._is_output_data(node, 0)
            case exp.Count() | exp.CountIf() | exp.RowNumber() | exp.Rank() | exp.DenseRank():
                return _counts_stored_rows(node)
            case exp.Add() | exp.Sub() | exp.Mul() | exp.Div():
                return self._is_arithmetic_on_data(node)
            case exp.Case() | exp.If() | exp.Coalesce():
                return self._is_choice_of_data(node)
            case exp.Predicate():  # sum(amount > 100) counts rows
                return _is_summed(node) and any(map(self._is_data, node.iter_expressions()))
        given = list(_inputs(node))
        values = [each for each in given if not _says_nothing(each)]
        return bool(values) and all(map(self._is_data, values))

    def _is_column_data(self, column: exp.Column) -> bool:
        scope = self._scopes.get(id(column.parent_select))
        while scope and column.table not in scope.sources:
            scope = scope.parent
        source: Any = scope.sources[column.table] if scope else None
        if not isinstance(source, Scope):
            return isinstance(source, exp.Table)
        query: Any = source.expression.unnest()
        names = query.named_selects if isinstance(query, exp.Query) else []
        return names.count(column.name) == 1 and self._is_output_data(query, names.index(column.name))

    def _is_arithmetic_on_data(self, node: Any) -> bool:
        left, right = node.left.unnest(), node.right.unnest()
        constant, other = (_number(right), left) if _number(left) is None else (_number(left), right)
        if constant is None:
            cancels = left == right and not isinstance(node, exp.Mul)
            return not cancels and self._is_data(left) and self._is_data(right)
        if isinstance(node, exp.Mul | exp.Div):
            self._scales |= constant != 1 and not (constant == 100 and _is_of_a_ratio(node))
            return is_unit_constant(constant) and self._is_data(other)
        # As in new / old - 1, and price * (1 - discount).
        product = node.parent.parent if isinstance(node.parent, exp.Paren) else None
        is_factor = isinstance(product, exp.Mul) and _number(product.left) is _number(product.right) is None
        return constant == 1 and (is_factor or isinstance(other, exp.Div)) and self._is_data(other)

    def _is_choice_of_data(self, node: Any) -> bool:
        if isinstance(node, exp.Coalesce):
            return self._is_data(node.this) and all(_number(e) == 0 or self._is_data(e) for e in node.expressions)
        arms = [arm.args.get("true") for arm in node.args.get("ifs") or [node]]
        arms += [node.args.get("default"), node.args.get("false")]
        arms = [arm for arm in arms if arm is not None and not isinstance(arm, exp.Null)]
        if _is_summed(node) and node.find(exp.Column):  # 1 and 0 count the rows that meet a condition
            return all(_number(arm) in (0, 1) or self._is_data(arm) for arm in arms)
        return bool(arms) and all(map(self._is_data, arms))

    def _context(self, tree: Any, text: str) -> QueryContext:
        scales, keys, bounds = self._scales, list[tuple[str, ...]](), list[tuple[str, ...]]()
        for condition in tree.find_all(exp.EQ, exp.In, exp.Or, *_RANGES):
            if condition.find_ancestor(exp.Not, exp.Or) or condition.args.get("negate"):
                continue
            if values := tuple(self._compared_with(condition)):
                place = condition.parent
                while isinstance(place, exp.And | exp.Paren):
                    place = place.parent
                holds_of_each_row = isinstance(place, exp.Where) and place.parent is tree
                if isinstance(condition, _RANGES):
                    bounds += [(each.strip("%_"),) for each in values]
                else:
                    (keys if holds_of_each_row else bounds).append(values)
        names = self._stored & {each.name for each in tree.find_all(exp.Identifier)}
        return QueryContext(one_line(text), tuple(sorted(names)), tuple(keys), tuple(bounds), scales)

    def _compared_with(self, condition: Any) -> list[str]:
        """The constants to which a condition ties stored values. Of an OR, those of all its sides, or none."""
        if isinstance(condition, exp.Or):
            sides = [self._compared_with(e) if isinstance(e, exp.EQ | exp.In) else [] for e in condition.flatten()]
            return [value for side in sides for value in side] if all(sides) else []
        parts = [each.this if isinstance(each, exp.Cast) else each for each in condition.iter_expressions()]
        others = [each for each in parts if not isinstance(each, exp.Literal)]
        is_tied = len(others) == 1 and self._is_data(others[0])
        return [each.name for each in parts if isinstance(each, exp.Literal)] if is_tied else []


def _parsed(text: str, dialect: str) -> Any:
    if len(text) > _MAX_CHARS:
        raise ToolError(f"A query may have {_MAX_CHARS:,} characters. Ask for less at a time.")
    # Seen before parsing, since sqlglot logs the text of a command that it cannot parse.
    opening = next((each.text.upper() for each in sqlglot.tokenize(text, dialect) if each.text != "("), "")
    parsed = sqlglot.parse(text, dialect) if opening in ("SELECT", "WITH", "FROM") else []
    trees = [each for each in parsed if each and not isinstance(each, exp.Semicolon)]
    if len(trees) != 1 or not isinstance(trees[0], exp.Query) or trees[0].find(*_WRITES):
        raise OutOfBounds("Refused: a query is one SELECT, which only reads.")
    for call in list(trees[0].find_all(exp.Anonymous, exp.AnonymousAggFunc)):
        if call.name.lower() in _EXTRACTS and len(call.expressions) == 2 and call.expressions[0].name.isalpha():
            call.replace(exp.Extract(this=exp.var(call.expressions[0].name), expression=call.expressions[1]))
        elif call.name.lower() not in _PLAIN_FUNCTIONS:
            raise OutOfBounds(f"Refused: the function {call.name[:64]} is not allowed. Use standard SQL.")
    return trees[0].unnest()


def _resolved(tree: Any, dialect: str, tables: Sequence[TableSchema]) -> tuple[Any, set[str]]:
    """The tree with stars expanded and each column tied to its table, and the names that are stored."""

    def normal(name: str) -> str:
        return str(normalize_identifiers(exp.to_identifier(name, quoted=True), dialect).name)

    tree, known = normalize_identifiers(tree, dialect), dict[str, Any]()
    for scope in traverse_scope(tree):
        for table in scope.tables:
            if isinstance(table.this, exp.GenerateSeries) or (not table.db and table.name in scope.cte_sources):
                continue
            named = (each for each in tables if normal(each.name) == table.name)
            found = next((each for each in named if table.db in ("", normal(each.schema))), None)
            if found is None or table.catalog or not isinstance(table.this, exp.Identifier):
                listed = one_line(", ".join(each.name for each in tables), 1000)
                raise ToolError(f"There is no table {one_line(table.sql(dialect), 80)}. There are: {listed}.")
            table.set("db", exp.to_identifier(normal(found.schema), quoted=True))
            known.setdefault(table.db, {})[table.name] = dict.fromkeys(map(normal, found.columns), "unknown")
    stored = {name for each in known.values() for table, columns in each.items() for name in (table, *columns)}
    return qualify(tree, dialect=dialect, schema=MappingSchema(known, dialect=dialect, normalize=False)), stored


def _makes_rows(tree: Any) -> bool:
    """Rows that are not stored would let a count or a sum come to any value."""
    is_recursive = any(each.recursive for each in tree.find_all(exp.With))
    made_up = (each for each in tree.find_all(exp.Select) if not each.args.get("from_"))
    is_read = any(each.find_ancestor(exp.From, exp.Join, exp.CTE) and not each.find(exp.Table) for each in made_up)
    return is_recursive or is_read or bool(tree.find(*_MAKES_ROWS))


def _counts_stored_rows(count: Any) -> bool:
    """Not so where the query's own LIMIT may be what is counted."""
    select = count.parent_select
    read = [select.args.get("from_"), *select.args.get("joins", ()), *count.root().find_all(exp.CTE)]
    return read[0] is not None and not any(
        each.find(exp.Limit, exp.Fetch, exp.Offset, exp.TableSample) for each in read
    )


def _inputs(node: Any) -> Iterator[Any]:
    """What flows into the value of a function."""
    if isinstance(node, exp.WithinGroup):
        yield from node.expression.expressions
    elif isinstance(node, exp.Extract):
        yield node.expression
    elif isinstance(node, _WRAPPERS + _PARTS):
        yield node.this
    elif isinstance(node, exp.Func | exp.Distinct | exp.DPipe):
        yield from (each for each in node.iter_expressions() if each.arg_key not in _OPTIONS)


def _says_nothing(node: Any) -> bool:
    """A separator, or a date's format."""
    return isinstance(node, exp.Literal) and not re.search(r"[^\W_]", re.sub(r"%-?[A-Za-z]", "", node.name))


def _number(node: Any) -> Decimal | None:
    while isinstance(node, exp.Paren | exp.Cast):
        node = node.this
    with suppress(ArithmeticError):
        return Decimal(node.name) if isinstance(node, exp.Literal) and node.is_number else None
    return None


def _is_summed(node: Any) -> bool:
    return isinstance(node.find_ancestor(exp.AggFunc, exp.Select), exp.Sum | exp.Avg)


def _is_of_a_ratio(node: Any) -> bool:
    """A percentage: the 100 stands in or beside a division by data."""
    return any(isinstance(each, exp.Div) and _number(each.right) is None for each in (node.parent, *node.walk()))
