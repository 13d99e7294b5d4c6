"""Reads a CSV file or a workbook as people save it, and finds the table in each sheet."""

import csv
import datetime
import io
import re
import unicodedata
import warnings
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, NamedTuple

from agentgate.core.errors import InputError
from agentgate.formats import MAX_FILE_BYTES
from agentgate.formats.cells import Cell, decimal_mark, is_value, number, typed
from agentgate.formats.text import encoding_note, read_text, without_terminal_codes
from agentgate.text.words import one_line

_MAX_CELLS = 5_000_000
_TOP_ROWS = 30
_MAX_NOTES = 30
_TOTAL = re.compile(r"\b(?:(?:sub)?totale?s?|sum|summe|gesamt\w*|totaal)\b|[合总總小][计計]", re.IGNORECASE)

_Rows = dict[int, list[Cell]]
"""By the row's number in the file."""


class Sheet(NamedTuple):
    columns: dict[str, str]
    """SQL types by name."""
    rows: list[tuple[object, ...]]
    notes: list[str]
    """What was left out or left as text, and why."""


def read_sheets(path: Path) -> tuple[dict[str, Sheet], list[str]]:
    """The tables by their sheets' titles, and notes on the file. Raises `InputError` if it has none."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"It is larger than {MAX_FILE_BYTES:,} bytes. Save it as Parquet.")
    data, notes, sheets = path.read_bytes(), list[str](), {}
    if path.suffix.lower() in (".csv", ".tsv"):
        file = read_text(data)
        notes += [encoding_note(f"it ({file.guessed_encoding})")] * bool(file.guessed_encoding)
        rows, delimiter = _csv_rows(without_terminal_codes(file.text).replace("\0", "").lstrip("\ufeff"))
        sheets = {"": _table(rows, None if delimiter == ";" else ".")}
    else:
        for title, rows in _workbook_rows(data, notes):
            try:
                sheets[title] = _table(rows, ".")
            except InputError as error:
                notes.append(f"The sheet {title} is left out. {error}")
    if not sheets:
        raise InputError(" ".join(notes) or "It is empty. Export it again.")
    return sheets, notes


def _csv_rows(text: str) -> tuple[list[list[Cell]], str]:
    def parsed(delimiter: str, *, strict: bool = False) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=strict)

    def fit(delimiter: str) -> int:
        """How many rows it splits alike. csv.Sniffer is misled by titles, and by decimal commas."""
        widths = Counter(len(row) for row in islice(parsed(delimiter), _TOP_ROWS) if len(row) > 1)
        return max(widths.values(), default=0)

    try:
        delimiter = max("\t;,|", key=fit)
        rows = list(parsed(delimiter, strict=text.count('"') % 2 == 1))
    except csv.Error as error:
        raise InputError(f"It is not valid CSV ({error}). Look for a quotation mark that is not closed.") from error
    if text.startswith("```"):
        rows = [[] if row[:1] and row[0].startswith("```") else row for row in rows]
    return [[*row] for row in rows], delimiter


def _workbook_rows(data: bytes, notes: list[str]) -> Iterator[tuple[str, list[list[Cell]]]]:
    import openpyxl

    try:
        if sum(each.file_size for each in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_FILE_BYTES:
            raise InputError(f"Unpacked, it is larger than {MAX_FILE_BYTES:,} bytes. Save it as CSV or Parquet.")
        with warnings.catch_warnings(action="ignore"):  # of styles and charts
            values, formulas = (openpyxl.load_workbook(io.BytesIO(data), data_only=each) for each in (True, False))
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged file
        raise InputError("It is empty or damaged, or has a password. Save it as .xlsx with no password.") from error
    for sheet in values.worksheets:
        if sheet.sheet_state != "visible":
            notes.append(f"The sheet {sheet.title} is hidden, and is left out.")
            continue
        if sheet.max_row * sheet.max_column > _MAX_CELLS:
            raise InputError(f"The sheet {sheet.title} spans over {_MAX_CELLS:,} cells. Save it as CSV or Parquet.")
        _check_results(sheet, formulas[sheet.title])
        rows: list[list[Cell]] = [[_shown(each.value, each.number_format) for each in row] for row in sheet.iter_rows()]
        for merged in sheet.merged_cells.ranges:  # a label stands for each of its rows, but an amount counts once
            if isinstance(label := rows[merged.min_row - 1][merged.min_col - 1], str | datetime.date):
                for row in rows[merged.min_row : merged.max_row]:
                    row[merged.min_col - 1] = label
        if any(each != "" for row in rows for each in row):
            yield sheet.title, rows


def _check_results(values: Any, formulas: Any) -> None:
    """A program that writes formulas does not compute them, and they would read as empty cells."""
    for cell in (cell for row in formulas.iter_rows() for cell in row if cell.data_type == "f"):
        if (saved := values[cell.coordinate]).value is None and saved.data_type == "n":
            where = f"{values.title}!{cell.coordinate}"
            raise InputError(f"The formula in {where} has no result. Open and save it in a spreadsheet program.")


def _shown(value: object, number_format: str) -> Cell:
    if isinstance(value, bool) or not isinstance(value, int | float | datetime.date):
        return "" if value is None else str(value)
    if isinstance(value, datetime.date):
        return value
    is_padded = re.fullmatch("00+", number_format) and isinstance(value, int)  # a postcode
    return str(value).zfill(len(number_format)) if is_padded else Decimal(f"{value:.15g}")


def _table(grid: Iterable[Sequence[Cell]], usual_mark: str | None) -> Sheet:
    rows = {at: cells for at, row in enumerate(grid, 1) if _filled(cells := [*map(_tidy, row)])}
    if not rows:
        raise InputError("It is empty. Export it again.")
    notes, start = list[str](), _header_row(rows)
    if above := [rows.pop(at) for at in list(rows) if at < start]:
        notes.append(f"Above the header stands: {_cited(cell for row in above for cell in row)}.")
    header = rows.pop(start)
    if any(map(is_value, header)):
        notes.append(f"Row {start} is taken for the header, although it holds figures.")
    if long := next((at for at, row in rows.items() if _filled(row[len(header) :])), None):
        raise InputError(f"Row {long} has more cells than the header. Quote values that hold the separator.")
    rows = {at: row + [""] * (len(header) - len(row)) for at, row in rows.items() if row != header}
    used = [at for at, name in enumerate(header) if name != "" or any(row[at] != "" for row in rows.values())]
    rows = {at: [row[each] for each in used] for at, row in rows.items()}
    usual_mark = decimal_mark(cell for row in rows.values() for cell in row) or usual_mark
    marks = [decimal_mark(row[at] for row in rows.values()) or usual_mark for at in range(len(used))]
    notes += [f"Row {at} gives units, and is left out: {_cited(rows.pop(at))}." for at in [*_units_row(rows)]]
    notes += [f"Row {at} is a total, and is left out: {_cited(rows.pop(at))}." for at in [*_total_rows(rows, marks)]]
    if rows and _is_named_total(rows[last := max(rows)]):
        notes.append(f"Row {last} may be a total, but does not add up, so it counts as data: {_cited(rows[last])}.")
    columns, values = dict[str, str](), []
    for at, mark in enumerate(marks):
        name = one_line(str(header[used[at]])) or f"column_{at + 1}"
        name += f"_{at + 1}" * (name.casefold() in map(str.casefold, columns))
        columns[name], column, note = typed({line: row[at] for line, row in rows.items()}, mark)
        values.append(column)
        notes += [f"The column {name} {note}."] * bool(note)
    more = [f"{len(notes) - _MAX_NOTES} more notes are not shown."] * (len(notes) > _MAX_NOTES)
    return Sheet(columns, list(zip(*values, strict=True)), notes[:_MAX_NOTES] + more)


def _tidy(cell: Cell) -> Cell:
    return unicodedata.normalize("NFC", cell.strip()) if isinstance(cell, str) else cell


def _filled(row: Iterable[Cell]) -> list[Cell]:
    return [cell for cell in row if cell != ""]


def _cited(cells: Iterable[Cell]) -> str:
    return one_line(" | ".join(map(str, _filled(cells))), 200)


def _header_row(rows: _Rows) -> int:
    """Of the wide rows above the first figure or date, the one with most names. Titles and group names have fewer."""
    top = dict(islice(rows.items(), _TOP_ROWS))
    width = max(len(_filled(row)) for row in top.values())
    wide = [at for at, row in top.items() if 2 * len(_filled(row)) > width or _names_an_index(row)]
    plain = [at for at in wide if not any(map(is_value, top[at]))]
    # An export's details come in pairs, and are as wide as a narrow table. That is wider, or follows an empty row.
    pairs = [*takewhile(lambda at: len(_filled(top[at])) <= 2, top)]
    for at in plain:
        is_apart = at in pairs[1:] and at - 1 not in top and at + 1 in wide and at + 1 not in plain
        if at > wide[0] and (is_apart or (pairs and at == min(top.keys() - pairs, default=0) and wide[0] not in plain)):
            return at
    first_data = next((at for at in wide if at not in plain), 0)
    above = [at for at in plain if at < first_data]
    return max(above, key=lambda at: len(set(_filled(top[at]))), default=wide[0])


def _names_an_index(row: Sequence[Cell]) -> bool:
    """As pandas writes it: every column has a name but the first."""
    return row[0] == "" and "" not in row[1:]


def _units_row(rows: _Rows) -> Iterator[int]:
    """A first row that has words where all others have figures, and nothing where they have words."""
    top = list(islice(rows.values(), _TOP_ROWS))
    columns = [_filled(column) for column in zip(*top, strict=True) if column[0] != ""]
    if columns and all(below and not is_value(first) and all(map(is_value, below)) for first, *below in columns):
        yield next(iter(rows))


def _is_named_total(row: Iterable[Cell]) -> bool:
    return any(isinstance(cell, str) and len(cell) < 30 and _TOTAL.search(cell) for cell in row)


def _total_rows(rows: _Rows, marks: Sequence[str | None]) -> Iterator[int]:
    """Such a row would double each sum. It adds up the rows above, and is named so, or is last and has no label."""
    last = max(rows, default=0)
    whole, part = defaultdict[int, Decimal](Decimal), defaultdict[int, Decimal](Decimal)
    for line, row in rows.items():
        figures = {at: read[0] for at, cell in enumerate(row) if (read := number(cell, marks[at]))}
        is_bare = line == last and len(rows) > 2 and len(figures) == len(_filled(row)) < len(row)
        gaps = (abs(value - sums[at]) for at, value in figures.items() for sums in (whole, part) if value and sums[at])
        if (is_bare or _is_named_total(row)) and any(gap <= Decimal("0.01") for gap in gaps):
            yield line
            part.clear()
            continue
        for at, value in figures.items():
            whole[at] += value
            part[at] += value
