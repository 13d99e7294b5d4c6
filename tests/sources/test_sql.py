"""The `sql` tool on each engine: what it runs, and what of a result is evidence."""

import socket
import sqlite3
from contextlib import closing

import psycopg
import pytest

from agentgate import Database, Drafter, Gate, InputError, Limits, Tables, UsageError, Verifier
from agentgate.render import FORMATS, render
from agentgate.testing import ScriptedModel
from tests.sources.kit import Credulous, check, result_of

ROWS = [(1, "North", "2025-03-01", 120), (2, "North", "2025-04-01", 300), (3, "South", "2026-01-05", 80)]
SETUP = "CREATE TABLE sales (id integer, region text, day date, amount integer); INSERT INTO sales VALUES "
SETUP += ", ".join(map(str, ROWS))
NORTH = "SELECT SUM(amount) AS total FROM sales WHERE region = 'North'"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def source_with(request, tmp_path):
    if request.param == "duckdb":
        lines = ["id,region,day,amount", *(",".join(map(str, row)) for row in ROWS)]
        (tmp_path / "sales.csv").write_text("\n".join(lines))
        return lambda **options: Tables(tmp_path / "sales.csv", **options)
    if request.param == "sqlite":
        with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
            connection.executescript(SETUP)
        return lambda **options: Database(f"sqlite:///{tmp_path}/shop.db", **options)
    url = request.getfixturevalue("postgres_url")
    with psycopg.connect(url) as connection:
        connection.execute(SETUP)
    return lambda **options: Database(url, **options)


TRUE = [
    ("North's total was 420.", NORTH, 2),
    ("Sales in the North came to $420.", "select sum(amount) from sales where region = 'North'; -- all", 2),
    (
        "The total for North and South was 500.",
        "SELECT sum(amount) total FROM sales WHERE region IN ('North', 'South')",
        2,
    ),
    ("Sales in the South were 80.", "SELECT region, sum(amount) FROM sales GROUP BY 1 ORDER BY 2 LIMIT 1", 2),
    ("There were 3 sales.", "SELECT count(*) FROM sales", 2),
    ("There were 2 regions.", "SELECT count(DISTINCT region) FROM sales", 2),
    ("Sale 3 was in the South.", "SELECT * FROM sales WHERE id = 3", 2),
    ("Sale 3 was in the South.", "SELECT upper(s.region) FROM sales s WHERE s.id = 3", 2),
    ("The average amount was 166.7.", "SELECT round(avg(amount), 1) FROM sales", 2),
    (
        "Sales in the North were 420.",
        "SELECT 'North' AS r, coalesce(sum(amount), 0) FROM sales WHERE region = 'North'",
        2,
    ),
    (
        "Sales in the North were 420.",
        "WITH t AS (SELECT region, sum(amount) s FROM sales GROUP BY 1) SELECT s FROM t WHERE region = 'North'",
        2,
    ),
    (
        "The North has 84% of sales.",
        "SELECT 100.0 * sum(amount) / (SELECT sum(amount) FROM sales) FROM sales WHERE region = 'North'",
        2,
    ),
    ("The amounts differ by 220.", "SELECT (SELECT max(amount) FROM sales) - (SELECT min(amount) FROM sales)", 2),
    ("The top sales came to 420.", "SELECT sum(amount) FROM (SELECT amount FROM sales ORDER BY 1 DESC LIMIT 2) t", 2),
    ("The amounts are 80 and 300.", "SELECT min(amount) FROM sales UNION ALL SELECT max(amount) FROM sales", 2),
    # A unit factor, or a figure from a bound, is read a second time.
    ("Sales were 50,000 cents.", "SELECT sum(amount) * 100 FROM sales", 4),
    ("There were 2 sales above 100.", "SELECT count(*) FROM sales WHERE amount > 100", 4),
    ("Sales in 2025 were 420.", "SELECT sum(amount) FROM sales WHERE day BETWEEN '2025-01-01' AND '2025-12-31'", 4),
    ("There were 2 sales in the North.", "SELECT sum(CASE WHEN region = 'North' THEN 1 ELSE 0 END) FROM sales", 4),
]
FALSE = {
    "Sales were 42.": [
        "SELECT 42",
        "SELECT 42 AS sales FROM sales",
        "SELECT 40 + 2 FROM sales",
        "SELECT amount * 0 + 42 FROM sales",
        "SELECT amount - 38 FROM sales",
        "SELECT count(*) * 14 FROM sales",
        "SELECT max(42) FROM sales",
        "SELECT sum(14) FROM sales",
        "SELECT CASE WHEN amount > 0 THEN 42 ELSE amount END FROM sales",
        "SELECT coalesce(max(amount), 42) FROM sales WHERE id = 9",
        "SELECT * FROM (VALUES (42)) AS sales",
        "WITH sales AS (SELECT 42 AS amount) SELECT amount FROM sales",
        "SELECT amount FROM (SELECT 42 AS amount FROM sales) AS sales",
        "SELECT amount FROM sales UNION ALL SELECT 42",
        "SELECT (SELECT 42) FROM sales",
        "SELECT replace(region, 'North', '42') FROM sales",
        "SELECT lag(amount, 1, 42) OVER (ORDER BY id) FROM sales",
        'SELECT sum(amount) AS "Sales were 42" FROM sales',
        "SELECT sum(amount) FROM sales WHERE amount <> 42",
        "SELECT region FROM sales WHERE amount > 42",
        "SELECT count(*) FROM sales WHERE amount = 42",
        "WITH RECURSIVE n(i) AS (SELECT id FROM sales WHERE id = 1 UNION ALL SELECT i + 1 FROM n WHERE i < 42) "
        "SELECT count(*) FROM n",
    ],
    "There were 7 sales.": ["SELECT count(*) FROM (SELECT a.id FROM sales a, sales b LIMIT 7) t"],
    "Sales were 1000.": [
        "SELECT amount / amount * 1000 FROM sales",
        "SELECT sum(amount) FROM sales, (SELECT 1 UNION ALL SELECT 2) twice",
    ],
    "Sales in the North were 999.": ["SELECT region, amount FROM sales WHERE region = 'North' AND amount < 999"],
    "Sales in Leeds were 420.": [
        "SELECT 'Leeds' AS city, sum(amount) FROM sales WHERE region = 'North'",
        "SELECT sum(amount) AS leeds FROM sales WHERE region = 'North'",
        "SELECT sum(amount) FROM sales WHERE region IN ('North', 'Leeds')",
        "SELECT sum(amount) FROM sales WHERE region = 'Leeds' OR amount > 100",
        "SELECT sum(amount) FROM sales WHERE region = 'North' AND 'Leeds' = 'Leeds'",
        "SELECT sum(amount) FROM sales WHERE region = 'North' AND region NOT IN ('Leeds')",
        "SELECT sum(amount) FROM sales WHERE region = 'North' AND region NOT LIKE 'Leeds'",
        "SELECT sum(amount) /* Leeds */ FROM sales AS leeds WHERE region = 'North'",
    ],
    "Parcels ship from Leeds.": [
        "SELECT 'Parcels ship from Leeds' AS city",
        'SELECT "Parcels ship from Leeds" FROM sales',
    ],
    "Returns are free.": ["SELECT count(*) AS returns_are_free FROM sales"],
}


def test_true_claims_pass_on_honest_queries(source_with):
    source = source_with()
    for claim, query, calls in TRUE:
        model = Credulous(query)
        report = check(claim, source, model)
        assert (report.status, len(model.requests)) == ("passed", calls), (query, model.results, report.claims)


def test_the_constants_of_a_query_are_no_evidence(source_with):
    source = source_with()
    for claim, query in ((claim, query) for claim, queries in FALSE.items() for query in queries):
        model = Credulous(query)
        assert check(claim, source, model).status == "blocked", query
        assert '"Parcels' in query or not model.results[0].startswith("Error"), model.results


def test_the_model_sees_the_schema_and_the_report_shows_the_query(source_with):
    model = Credulous("SELECT sum(amount) FROM sales WHERE id < 3", NORTH, quote="420")
    report = check("The total in the North was 420.", source_with(name="shop"), model)
    assert "sales(id " in model.requests[0].messages[0].text
    assert [(each.locator, each.quote) for each in report.claims[-1].evidence] == [(f"shop: {NORTH}", "total: 420")]
    for name in {"table", "markdown", "html", "json"} & {*FORMATS}:
        assert "SUM(amount) AS total FROM sales" in render(report, name, verbose=True)


def test_only_one_select_of_the_tables_is_run(source_with, tmp_path):
    source, other = source_with(), tmp_path / "other.csv"
    other.write_text("word\nprivate\n")
    for query in [
        "DELETE FROM sales",
        "SELECT 1; DROP TABLE sales",
        "WITH gone AS (DELETE FROM sales RETURNING *) SELECT * FROM gone",
        "SELECT * INTO copy FROM sales",
        f"COPY sales TO '{tmp_path}/out.csv'",
        f"ATTACH '{tmp_path}/out.db' AS out",
        f"SELECT * FROM '{other}'",
        f"SELECT * FROM read_csv('{other}')",
        f"SELECT pg_read_file('{other}')",
        "SELECT set_config('statement_timeout', '0', false)",
        "SELECT * FROM pg_catalog.pg_roles",
        "PRAGMA table_info(sales)",
        "SELECT nothing FROM sales",
        "SELECT 'unclosed",
        "SELECT " + "(" * 1500 + "1" + ")" * 1500,
        "",
    ]:
        assert result_of(query, source).startswith("Error"), query
    assert result_of("SELECT count(*) AS n FROM sales", source) == "n: 3"
    assert not list(tmp_path.glob("out.*"))


def test_the_connection_refuses_what_a_parser_might_let_by(source_with, tmp_path, monkeypatch):
    class Unchecked:
        def __init__(self, text, *_):
            self.sql, self.from_data, self.context = text, [], None

    source = source_with()
    (tmp_path / "other.csv").write_text("word\nprivate\n")
    with monkeypatch.context() as patch:
        patch.setattr("agentgate.sources.sql.query.Query", Unchecked)
        for query in [
            "DELETE FROM sales RETURNING id",
            f"ATTACH '{tmp_path}/out.db' AS out",
            f"SELECT * FROM read_csv('{tmp_path}/other.csv')",
            "SELECT pg_read_file('PG_VERSION')",
        ]:
            model = Credulous(query)
            report = check("Nothing is so.", source, model)
            assert report.status == "error" or model.results[0].startswith("Error"), query
    assert result_of("SELECT count(*) AS n FROM sales", source) == "n: 3"


def test_rows_and_time_are_limited(source_with):
    shown = result_of("SELECT id FROM sales ORDER BY id", source_with(max_rows=2))
    assert shown.startswith("id: 1\nid: 2\n[Cut off after 2 rows")
    assert "stopped after 0.3 s" in result_of(ENDLESS, source_with(timeout=0.3))


def test_a_drafter_sees_the_schema_too(source_with):
    source, drafter = source_with(), ScriptedModel("North's total was 420.")
    gate = Gate(drafter=Drafter(drafter, sources=[source]), verifier=Verifier(Credulous(NORTH), sources=[source]))
    assert gate.answer_sync("What did the North sell?").verified
    assert "sales(id " in drafter.requests[0].messages[0].text


def test_with_no_model_a_database_alone_is_refused(source_with):
    report = check("Sales were 42.", source_with(), None)
    assert (report.status, report.error.code) == ("error", "bad_input")


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ana:hunter2x@127.0.0.1:{}/shop",
        "postgres://ana:a@hunter2x/#?%zz@127.0.0.1:{}/shop?sslmode=disable",
        "postgresql+psycopg://127.0.0.1:{}/shop?user=ana@example.org&password=hunter2x",
    ],
)
def test_a_database_that_is_down_is_an_error_with_no_password(url, closed_port):
    source, model = Database(url.format(closed_port)), Credulous(NORTH)
    report = check("North's total was 420.", source, model)
    assert (report.status, report.error.code, model.requests) == ("error", "source_failed", [])
    assert f"port {closed_port}" in report.error.message
    assert "hunter2x" not in report.model_dump_json() + repr(source)


@pytest.mark.parametrize("url", ["mysql://ana:hunter2x@localhost/shop", "host=localhost password=hunter2x"])
def test_an_unknown_url_is_refused_and_not_repeated(url):
    with pytest.raises(UsageError, match="postgresql://") as raised:
        Database(url)
    assert "hunter2x" not in str(raised.value)


def test_a_missing_or_damaged_file_is_an_error(tmp_path):
    (tmp_path / "damaged.db").write_text("no database " * 100)
    for name in ("missing.db", "damaged.db"):
        assert check("Sales were 42.", Database(tmp_path / name), Credulous()).error.code == "source_failed"
    assert not (tmp_path / "missing.db").exists()
    with pytest.raises(InputError, match="Check the path"):
        Tables(tmp_path / "missing.parquet")


def test_an_outage_between_two_calls_is_an_error_and_the_run_resumes(postgres_server, postgres_url):
    def allow(connections):
        with psycopg.connect(f"{postgres_server}/postgres") as connection:
            connection.execute(f"ALTER DATABASE {postgres_url.rpartition('/')[2]} ALLOW_CONNECTIONS {connections}")

    class Interrupted(Credulous):
        async def respond(self, request):
            allow(bool(self.requests))
            return await super().respond(request)

    with psycopg.connect(postgres_url) as connection:
        connection.execute(SETUP)
    model = Interrupted(NORTH)
    gate = Gate(drafter=Drafter.corrector(), verifier=Verifier(model, sources=[Database(postgres_url)]))
    result = gate.run_sync(draft="North's total was 420.")
    assert (result.status, result.report.claims[-1].verdict) == ("error", "UNCHECKED")
    allow(True)
    assert gate.resume_sync(result).status == "emitted"
    assert postgres_url.split(":")[2].partition("@")[0] not in repr(model.requests)


def test_a_server_that_never_answers_is_an_error():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        source = Database(f"postgresql://127.0.0.1:{silent.getsockname()[1]}/shop")
        assert (
            check("Sales were 42.", source, Credulous(), limits=Limits(tool_seconds=0.3)).error.code == "source_failed"
        )


def test_postgres_schemas_and_quoted_names(postgres_url):
    with psycopg.connect(postgres_url) as connection:
        connection.execute(
            'CREATE SCHEMA hr; CREATE TABLE hr."Staff" ("Name" text); INSERT INTO hr."Staff" VALUES (\'Ana\')'
        )
    model = Credulous('SELECT "Name" FROM hr."Staff" WHERE "Name" LIKE \'A%\'')
    assert check("The staff has Ana.", Database(postgres_url), model).status == "passed"
    assert 'hr."Staff"("Name" text)' in model.requests[0].messages[0].text


@pytest.mark.parametrize("source_with", ["duckdb", "postgres"], indirect=True)
@pytest.mark.parametrize(
    ("selected", "shown"),
    [
        ("array_agg(day ORDER BY id)", "[2025-03-01, 2025-04-01, 2026-01-05]"),
        ("array_agg(CAST(amount AS decimal(5, 1)) ORDER BY id)", "[120.0, 300.0, 80.0]"),
        ("CAST(max(amount) / 1000.0 AS real)", "0.3"),
        ("age(max(day), min(day))", "10 mons 4 days"),
        ("max(date_part('year', day))", "2026"),
    ],
)
def test_a_value_is_shown_as_the_engine_means_it(source_with, selected, shown):
    result = result_of(f"SELECT {selected} AS it FROM sales", source_with())
    assert result.replace("months", "mons") == f"it: {shown}"


def test_text_that_is_not_utf_8_hides_no_row(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        connection.executescript(f"{SETUP}; UPDATE sales SET region = CAST(x'4dfc6c' AS text) WHERE id = 1")
    assert result_of("SELECT region FROM sales", Database(tmp_path / "shop.db")).split()[1::2] == [
        "M\N{REPLACEMENT CHARACTER}l",
        "North",
        "South",
    ]


@pytest.mark.parametrize("source_with", ["sqlite"], indirect=True)
def test_a_query_that_would_lose_its_meaning_is_not_run(source_with):
    assert "cannot be read" in result_of("SELECT datediff('day', min(day), max(day)) FROM sales", source_with())


def test_a_url_of_another_type_is_refused():
    with pytest.raises(UsageError, match="Check the URL"):
        Database(None)


def test_rows_keep_their_order_and_columns_their_names(source_with):
    query = "SELECT a.amount, b.amount FROM sales a JOIN sales b ON b.id = 3 ORDER BY a.amount DESC"
    assert result_of(query, source_with(max_rows=2)).split("\n")[:2] == [
        "amount: 300 | amount: 80",
        "amount: 120 | amount: 80",
    ]
