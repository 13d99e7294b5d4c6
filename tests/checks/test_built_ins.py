"""Each built-in of layers 1 to 3 on what it must catch, and on what it must leave alone."""

import datetime

import pytest
from pydantic import BaseModel

from agentgate import Documents, Gate, UsageError, Verifier, checks

VERIFIER = Verifier(sources=[Documents({"notes.md": "Nothing of note."})])


def problems(check, text):
    report = Gate(verifier=VERIFIER, checks=[check]).check_sync(text)
    [result] = [each for each in report.checks if each.name == check.name]
    assert result.status in ("passed", "failed"), result
    return list(result.details)


def found(check, text):
    return " | ".join(each.message for each in problems(check, text))


def assert_finds(check, text, expected):
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n")):
        messages = found(check, saved)
        assert expected in messages if expected else not messages, messages


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("syntax", "text", "expected"),
    [
        ("json", '{"a": [1]}\n', None),
        ("json", '{"a": 1,}', "not valid JSON"),
        ("json", '```json\n{"a": 1}\n```', "not valid JSON"),
        ("json", '{"a": NaN}', "NaN"),
        ("json", '{"a": 1, "a": 2}', "twice"),
        pytest.param("json", "[" * 400_000, "nested too deeply", id="deep"),
        ("yaml", "a: 1\n---\nb: 2\n", None),
        ("yaml", "a: [1\n", "not valid YAML"),
        ("yaml", "a: 1\na: 2\n", "twice"),
        ("yaml", "a: !!python/object/apply:os.getcwd []", "constructor"),
        pytest.param("yaml", LAUGHS, "aliases", id="aliases"),
        ("xml", '<?xml version="1.0" encoding="UTF-8"?>\n<a>é</a>', None),
        ("xml", "<a><b></a>", "mismatched tag"),
        ("xml", '<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', "entity"),
    ],
)
def test_parses(syntax, text, expected):
    assert_finds(checks.parses(syntax), text, expected)


class Order(BaseModel):
    count: int
    due: datetime.date


@pytest.mark.parametrize("schema", [Order, Order.model_json_schema()], ids=["model", "schema"])
def test_fits(schema):
    assert_finds(checks.fits(schema), '{"count": 2, "due": "2025-03-03"}', None)
    assert_finds(checks.fits(schema, syntax="yaml"), "count: 2\ndue: 2025-03-03\n", None)
    assert_finds(checks.fits(schema), '{"count": "many", "due": "2025-03-03"}', "count: ")
    assert_finds(checks.fits(schema), '{"count": 2, "due": "soon"}', "due: ")
    assert problems(checks.fits(schema), '{\n"count" 2}')[0].line == 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# 1. **RISKS & costs:**\n\nFew.\n", None),
        ("Risks and costs\n---\n\n### Detail\n\nFew.\n", None),
        ("# Risks and costs\n\n# Next\n\nText.\n", "empty"),
        ("# Risks and costs\n\n<!-- later -->\n", "empty"),
        ("Risks and costs are few.\n\n```\n# Risks and costs\nx\n```\n", "missing"),
    ],
)
def test_required_sections(text, expected):
    assert_finds(checks.required_sections(["Risks and costs"]), text, expected)


@pytest.mark.parametrize("left", ["{{ name }}", "{customer}", "[Insert date]", "[Client Name]", "<COMPANY>", "TBD"])
def test_a_placeholder_is_found_outside_code(left):
    assert [(each.quote, each.column) for each in problems(checks.no_placeholders(), f"Dear {left}.")] == [(left, 6)]
    assert not problems(checks.no_placeholders(), f"Write `{left}`.\n\n```\n{left}\n```\n")


def test_links_routes_and_tags_are_no_placeholders():
    text = "Click [here](a.md), see [your guide][name] or GET /users/{user_id}. <title>x</title> - [x] [POL-1]"
    assert not problems(checks.no_placeholders(), text)
    assert not problems(checks.no_placeholders(), "Press [Enter] for $x_{max}$, or see [here].\n\n[here]: a.md")
    assert problems(checks.no_placeholders([r"@@\w+"]), "Dear @@name")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("```\nx\n", "```"),
        ("Text.\n\n~~~py\nx", "~~~"),
        ("Text.\n\n```", "```"),
        ("````\nx\n```\n", "```"),
        ("```\nx\n```\n```\ny\n", "```"),
        ("Text.\n\n<!-- note\n\nmore\n", "<!--"),
        ("<div>\n<!-- note\n\nA paragraph with --> in it.\n", "<!--"),
        ("<!-- a --> <script>\nx\n", "<script"),
        ("<details>\n<summary>More</summary>\n\nText.\n", "<details"),
        ("<div class='a' hidden>\n\nText.\n", "<div"),
        ("<details>\n\n```\nx\n```\n\n</details>\n\n<div class='hidden'>\n", None),
        ("```\nx\n```", None),
        ("```\n```\n", None),
        ("Usage\n~~~~~\n\nText.\n", None),
        ("```\nx\n```\n    indented\n", None),
        ("Text.\n\n    ```\n", None),
        ("```\n<!--\n```\n", None),
        ("Open one with `<!--` or <!-- in a line.\n", None),
        ("<!-- a\n\nb -->\n\n<pre>\nx\n</pre>\n", None),
        ("<div><pre>\nx\n\ny</pre></div>\n", None),
    ],
)
def test_closed_markup(text, expected):
    assert_finds(checks.closed_markup(), text, expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("![](a.png)", "alt text"),
        ("![ ][ref]", "alt text"),
        ('<img src="a.png">', "alt text"),
        ("# A\n\n### B\n", "level 1 to level 3"),
        ('## A\n\n### B\n\n# C\n\n![A chart](a.png) <img alt="" src="rule.png"> `![](x)`', None),
    ],
)
def test_accessible(text, expected):
    assert_finds(checks.accessible(), text, expected)


@pytest.mark.parametrize(
    "form",
    [
        "We meet on {}, 3 March 2025.",
        "**{}**, March 3rd, 2025",
        "{} the 3rd of March 2025",
        "Due {} 2025-03-03.",
        "On 3 March 2025 ({}), we meet.",
        "3 March 2025 is a {}.",
        "It starts on {},\n3 March 2025.",
        "İzmir, {} 3 March 2025",
        "Launch: March 3, 2025, {}.",
    ],
)
def test_a_wrong_weekday_is_found(form):
    assert_finds(checks.weekdays(), form.format("Monday"), None)
    assert_finds(checks.weekdays(), form.format("Tuesday"), "is a Monday, not Tuesday")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Tue. 3 Mar 2025", "Monday"),
        ("Dienstag, den 3. März 2025", "Monday"),
        ("2025年3月3日（星期二）", "Monday"),
        ("Friday, 30 February 2025", "does not exist"),
        ("Friday 04/03/2025", "Thursday or a Tuesday"),
        ("Thursday 04/03/2025 and Tuesday 04/03/2025", None),
        ("Tuesday, 3 March. We began in 2025.", None),
        ("We close on Tuesday. 3 March 2025 is the last day.", None),
        ("Open Monday to Friday, 3 March 2025 onwards.", None),
        ("It runs every Friday, 3 March 2025 excepted.", None),
        ("3 March 2025 Monday\n4 March 2025 Tuesday", None),
        ("Mon 3 March 2025, Tue 4 March 2025", None),
        ("Monday 3 March 2025, Tuesday and Friday are free.", None),
        ("From 3 March 2025, Friday is a half day.", None),
        ("From 3 March 2025 (Friday shifts only).", None),
        ("We meet on Friday (3 March 2025 was cancelled).", None),
        ("Payroll closes on Friday: 3 March 2025 is an exception.", None),
        ("Friday: 3 March 2025", "Monday"),
        ("~~Tuesday, 3 March 2025~~ <!-- Friday, 3 March 2025 -->", None),
        ("The court sat 3 March 2025.", None),
        ("As told in The Sun, 3 March 2025.", None),
        ("On Black Friday, March 2025 prices apply.", None),
        ("`Tue, 03 Mar 2025`\n\n```\nDate: Tue, 03 Mar 2025\n```", None),
    ],
)
def test_weekdays(text, expected):
    assert_finds(checks.weekdays(), text, expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Due 29 February 2025.", "does not exist"),
        ("Due 2025-13-01.", "does not exist"),
        ("Due 31 April.", "does not exist"),
        ("Due 14 January 2025.", "before 2025-01-15"),
        ("Due 1 January 2026.", "after 2025-12-31"),
        ("Due 29 February, January 2025, 31/12/2025 or 01/02/2025.", None),
        ("In March 45 people came.", None),
    ],
)
def test_valid_dates(text, expected):
    assert_finds(checks.valid_dates(earliest="2025-01-15", latest=datetime.date(2025, 12, 31)), text, expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("So 2 + 3 × 4 = 20.", "comes to 14"),
        ("3 seats x $1,200 = $3,500", "comes to 3,600"),
        ("(10 - 4) / 4 = 1.4", "comes to 1.5"),
        ("15% of 200 is 35.", "comes to 30"),
        ("30 / 120 = 20%", "comes to 25%"),
        ("1 / 0 = 0", "divides by zero"),
        ("2 + 3 × 4 = 14, 10 / 3 = 3.33, 3 - 5 = -2 and 1 / 4 × 100 = 25%.", None),
        ("n + 3 + 4 = 9, 2 + 2 = 1 + 3, and 2^3 + 1 = 9.", None),
        ("2 hours + 30 minutes = 150 minutes; 100 + 10% = 110; 500k + 500k = 1 million.", None),
        ("1/2 cup = 120 ml, 5 x 20 cents = $1, 1/4 = 25 percent, and 2020-2021 = 2 years.", None),
        ("Support 24/7 is 3 times dearer, and `1 + 1 = 3` fails.", None),
    ],
)
def test_arithmetic(text, expected):
    assert_finds(checks.arithmetic(), text, expected)


def table(*rows, title="Cost"):
    lines = [f"Item | {title}", " | ".join(["---"] * (title.count("|") + 2)), *rows]
    return "".join(f"| {line} |\n" for line in lines)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (table("A | $1,200.50", "B | $300", "**Total** | **$1,500.00**"), "come to 1,500.50"),
        (table("A | 10", "B | 20", "Total cost | 31"), "come to 30"),
        (table("A | $900", "B | $100", "Total: | $100"), "come to 1,000"),
        (table("A | 1.200,50 €", "B | 800,00 €", "Summe | 2.100,50 €"), "come to 2,000.50"),
        (table("A | 10", "B | 20", "Subtotal | 35", "Tax | 5", "Total | 40"), "come to 30"),
        (table("A | 2 days", "B | 1 day", "C | –", "Total | 4 days"), "come to 3"),
        (table("A | 10", "B | 20", "Total | 40", title="Cost (USD)"), "come to 30"),
        (table("A | 10", "B | 20", "Total | 40", title="Price"), "come to 30"),
        (table("A | 2 | 3 | 6", "B | 4 | 5 | 20", "C | 3 | 3 | 10", title="Count | Each | Total"), "come to 9"),
        (table("A | 10", "B | 20", "Total | 30"), None),
        (table("A | ~~15~~ 10", "~~C~~ | ~~5~~", "B | 20", "Total | 35"), "come to 30"),
        (table("Ware | 100 €", "Rabatt | 10 €", "Versand | 5 €", "Summe | 95 €"), None),
        (table("Gross pay | $3,000", "Tax | $500", "Pension | $200", "Total | $2,300"), None),
        (table("Nights | 3", "Room | $120", "Total | $360"), None),
        (table("A | 2 | $10", "B | 3 | $20", "Total | 5 | $80", title="Count | Cost"), None),
        (table("A | $100 | $10", "B | $200 | $20", "Total | $300 | $15", title="Revenue | ARPU"), None),
        (table("Engineering | 50", "Backend | 35", "Frontend | 15", "Sales | 9", "Total | 59"), None),
        (table("Monthly | $20", "Setup | $50", "Total (first year) | $290"), None),
        (table("A | $12K", "B | $34K", "Total | $47K"), None),
        (table("A | 1 | 2 | 3", "B | 2 | 2 | 4", "Staff | 10 | 12 | 12", title="Q1 | Q2 | Total"), None),
        (table("A | 1.200", "B | 800", "Total | 2.000"), None),
        (table("A | $100", "B | ($20)", "C | -$5", "Total | $75"), None),
        (table("A | $100", "B | $50", "Discount | $20", "Total | $130"), None),
        (table("A | 1", "B | 2", "Subtotal | 3", "C | 4", "D | 5", "Subtotal | 9", "Grand total | 12"), None),
        (table("A | 10", "of which B | 4", "C | 5", "Total | 15"), None),
        (table("**A** | 10", "a | 4", "b | 6", "**C** | 5", "Total | 15"), None),
        (table("A | 33.3%", "B | 33.3%", "C | 33.3%", "Total | 100%"), None),
        (table("A | 50%", "B | 90%", "Total | 72%", title="Coverage"), None),
        (table("A | 120", "B | 100", "Total | 180", title="Unique users"), None),
        (table("A | 2 h", "B | 30 min", "Total | 2.5 h"), None),
        (table("A | 10", "… | …", "B | 5", "Total | 99"), None),
        (table("Passed | 10", "Errors | 2", "Total requests | 900"), None),
        (table("limit | 10", "offset | 20", "total | 135", title="Example"), None),
        (table("connect | 5", "read | 10", "total | 300", title="Seconds"), None),
        (table("A | 10", "B | 20", "Total | 31") + "\nFigures are rounded.\n", None),
        (table("A | 2 | 3 | 7", "B | 4 | 5 | 11", title="X | Y | Total"), None),
    ],
)
def test_table_totals(text, expected):
    assert_finds(checks.table_totals(), text, expected)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("Owner", "- **Owner:** release-manager\n", None),
        ("Owner", "| Field | Value |\n|---|---|\n| Owner | release-manager |\n", None),
        ("Owner", "Owner: TBD\n", "no value"),
        ("Owner", "**Owner**:\n\nText.\n", "no value"),
        ("Owner", "The owner is away.\n\n```\nOwner: x\n```\n", "missing"),
        ("owners", "owners:\n  - a\n", None),
        ("items.count", '{"items": [{"count": 0}, {"count": 2}]}', None),
        ("items.count", '{"items": [{"count": 1}, {"count": null}]}', "no value"),
        ("order.id", "order:\n  id: 7\n", None),
    ],
)
def test_required_fields(name, text, expected):
    assert_finds(checks.required_fields([name]), text, expected)


def test_ids():
    by_prefix, by_field = checks.ids(r"INV-\d{4}", prefix="INV-"), checks.ids(r"\d{4}", field="Invoice")
    assert [each.quote for each in problems(by_prefix, "See INV-1234, INV-12345 and INV-0001.")] == ["INV-12345"]
    assert_finds(by_field, "Invoice: 1234\n", None)
    assert_finds(by_field, '{"Invoice": "12"}', '"12" does not')
    assert_finds(by_field, "No field.", "missing")


def test_one_quantity_has_one_value():
    check = checks.consistent(["budget", "seats"])
    summary = "The budget for 2025 is $1.2 million [FIN-7]. We buy 40 seats at 3 sites.\n\n"
    assert_finds(check, summary + "| A | B |\n|---|---|\n| Budget | $1,200,000 |\n| Seats | forty |\n", None)
    assert_finds(check, summary + "From 3 March, the budget is $1.3 million.", "$1.3 million here, but $1.2 million")
    assert_finds(check, summary + "The budget covers 3 teams.", None)
    assert_finds(check, summary + "That makes 45 seats.", '"seats" is 45 here, but 40 on line 1')


def test_covers():
    check = checks.covers("Goals", by="Quiz")
    goals = "# Goals\n\n- LO1: Spot fraud\n  - in email\n- Report lost laptops\n\n# Quiz\n\n"
    assert_finds(check, goals + "Tests LO1.\n\nHow do you report a lost laptop?\n", None)
    assert_finds(check, goals + "Tests LO10.\n\nHow do you report a lost laptop?\n", "covers LO1")
    assert_finds(check, goals + "Tests LO1.\n", "Report lost laptops")
    assert_finds(check, "# Quiz\n\nText.\n", 'no section "Goals"')
    in_data = checks.covers(lambda draft: draft.data["goals"], by=lambda draft: draft.data["tested"])
    assert found(in_data, '{"goals": ["a", "b"], "tested": ["a"]}') == 'Nothing covers "b".'


@pytest.mark.parametrize(
    "make",
    [
        lambda: checks.parses("toml"),
        lambda: checks.fits(dict),
        lambda: checks.fits({"type": "nothing"}),
        lambda: checks.required_sections([]),
        lambda: checks.weekdays(severity="fatal"),
        lambda: checks.weekdays(ownr="x"),
        lambda: checks.valid_dates(earliest="soon"),
        lambda: checks.ids("(", prefix="A"),
        lambda: checks.ids("a"),
        lambda: checks.personal_data(["shoe size"]),
        lambda: checks.check(print, layer=7),
        lambda: checks.from_settings({"spelling": True}),
        lambda: checks.from_settings({"weekdays": False}),
        lambda: checks.from_settings({"required_sections": True}),
        lambda: checks.from_settings({"covers": {"members": 3, "by": "Quiz"}}),
    ],
)
def test_a_wrong_setting_is_refused_at_once(make):
    with pytest.raises(UsageError):
        make()


def test_settings_give_built_ins():
    made = checks.from_settings(
        {
            "no-placeholders": True,
            "required_sections": ["Summary"],
            "not_stale": {"max-age-days": 30, "severity": "stop_ship"},
            "ids": [{"pattern": "A1", "prefix": "A"}, {"pattern": "B1", "prefix": "B"}],
        }
    )
    assert [each.name for each in made] == ["no_placeholders", "required_sections", "not_stale", "ids", "ids"]
    assert made[2].severity == "stop_ship"
    assert "Summary" in found(made[1], "Text.")
