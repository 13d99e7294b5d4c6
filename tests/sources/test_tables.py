"""Files as people save them give the right values, or say why not."""

import datetime
import sys

import duckdb
import openpyxl
import pytest

from agentgate import InputError, Tables, UsageError
from tests.sources.kit import Credulous, check, result_of

TOTAL = "SELECT CAST(sum(amount) AS DOUBLE) AS total, count(*) AS n FROM sales"


def saved(folder, text, encoding="utf-8"):
    (folder / "sales.csv").write_bytes(text.encode(encoding))
    return Tables(folder / "sales.csv")


def workbook(folder, merge=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    book.save(folder / "sales.xlsx")
    return Tables(folder / "sales.xlsx")


@pytest.mark.parametrize(
    "text",
    [
        "region,amount\nNorth,1200.5\nSouth,-100",
        "\ufeffRegion ,Amount \r\nNorth,1200.50\r\n\r\nSouth,-100\r\n,\r\n",
        'region,amount\nNorth,"$1,200.50"\nSouth,($100.00)',
        "sep=;\nregion;amount\nNorth;1.200,50 €\nSouth;−100 €",
        "region\tamount\nNorth\t1\xa0200,5\nSouth\t100-",
        "Sales, by region\n\nregion,amount\nNorth,1200.5\nSouth,-100\nTotal,1100.5",
        "Exported,2026-01-05\nBy,Ana\n\nregion,amount\nNorth,1200.5\nSouth,-100",
        "Exported,2026-01-05\nregion,day,amount\nNorth,,1200.5\nSouth,,-100\n,,1100.5",
        "Place,,Figures\nregion,town,amount\n,,EUR\nNorth,York,1200.5\nSouth,Bath,-100",
        ",amount\n0,1200.5\n1,-100",
        "region,amount\nNorth,1200.5\nNorth total,1200.5\nSouth,-100\nSubtotal,-100\nGrand total,1100.5",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_csv_gives_the_same_sum_however_it_is_saved(text, encoding, tmp_path):
    assert result_of(TOTAL, saved(tmp_path, text, encoding)) == "total: 1100.5 | n: 2"


@pytest.mark.parametrize(
    ("text", "shown", "note"),
    [
        ("x;y\n1.234;a\n2.500;b", "x: 1.234", "row 2 holds '1.234'"),
        ("x,y\n01/02/2026,a\n03/04/2026,b", "x: 01/02/2026", "the day or the month first"),
        ("x,y\n01/02/2026,a\n13/04/2026,b", "x: 2026-02-01", ""),
        ("x,y\n01/02/2026,a\n04/13/2026,b", "x: 2026-01-02", ""),
        ("x,y\n12,a\nabout 5,b\n7,c", "x: 12", "row 3 holds 'about 5'"),
        ("x,y\n$12,a\n€5,b", "x: $12", "mixes $ and €"),
        ("x,y\n#DIV/0!,a\n5,b", "x: NULL", "NULL for '#DIV/0!'"),
        ("x,y\n007,a\n120,b", "x: 007", ""),
        ("x,y\nNA,a\nEU,b", "x: NA", ""),
        ("x,y\nNorth,1\nnorth,2", "x: North", "both 'North' and 'north'"),
        ("x,y\nShell,1\nTotal,5", "x: Shell", "counts as data"),
    ],
)
def test_what_could_be_read_in_two_ways_is_not_guessed(text, shown, note, tmp_path):
    source, model = saved(tmp_path, text), Credulous("SELECT x FROM sales LIMIT 1")
    notes = " ".join(each for each in check("Nothing is so.", source, model).notes if "Table sales" in each)
    assert model.results == [shown]
    assert (note in notes and note in model.requests[0].messages[0].text) if note else not notes


def test_a_row_that_happens_to_be_the_sum_of_those_above_is_data(tmp_path):
    assert result_of(TOTAL, saved(tmp_path, "region,amount\nA,1\nB,2\nC,3")) == "total: 6 | n: 3"


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "empty"), ("a,b\nx,1\ny,1,200\nz,3", "Row 3 has more cells"), ('a,b\nx,"1\ny,2', "quotation mark")],
)
def test_a_broken_csv_is_refused(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        saved(tmp_path, text)


def test_sheets_merged_labels_and_dates(tmp_path):
    rows = [["Plan"], [], ["region", "day", "amount"], ["North", datetime.date(2026, 1, 2), 0.1], [None, None, 0.2]]
    source = workbook(tmp_path, merge="A4:A5", Notes=[["Read me"]], Q1=rows)
    query = "SELECT sum(amount) AS total, min(day) AS day FROM {} WHERE region = 'North'"
    for table in ("sales", "sales_q1"):
        assert result_of(query.format(table), source) == "total: 0.3 | day: 2026-01-02"


def test_a_formula_with_no_saved_result_is_refused(tmp_path):
    with pytest.raises(InputError, match="Q1!B2 has no result"):
        workbook(tmp_path, Q1=[["region", "amount"], ["North", "=1+2"]])


def test_parquet_joins_with_a_csv(tmp_path):
    query = "SELECT 'North' AS region, 500 AS target, TIMESTAMPTZ '2026-01-02 03:00:00+00' AS made"
    duckdb.connect().sql(query).write_parquet(str(tmp_path / "Plan [2026].parquet"))
    (tmp_path / "sales.csv").write_text("region,amount\nNorth,420")
    source = Tables(tmp_path / "sales.csv", tmp_path / "Plan [2026].parquet")
    model = Credulous("SELECT region, target - amount, made FROM sales JOIN plan_2026 USING (region)")
    assert check("The North is 80 below target.", source, model).status == "passed"


def test_a_secret_in_a_cell_is_masked(tmp_path):
    key = "AKIA" + "Q7ZP3MXW9RT2KD5B"
    assert key not in result_of("SELECT * FROM sales", saved(tmp_path, f"user,key\nana,{key}"))


def test_wrong_usage_names_the_fix(tmp_path, monkeypatch):
    (tmp_path / "old.xls").write_text("")
    with pytest.raises(InputError, match=r"Save it as \.csv"):
        Tables(tmp_path / "old.xls")
    (tmp_path / "credentials.csv").write_text("user,word\nana,x")
    with pytest.raises(InputError, match="holds secrets"):
        Tables(tmp_path / "credentials.csv")
    monkeypatch.setitem(sys.modules, "duckdb", None)
    with pytest.raises(UsageError, match=r"agentgate-verify\[tables\]"):
        Tables(tmp_path / "sales.csv")
