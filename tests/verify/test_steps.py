"""Guarantee 5: whether quotes bear on a draft's own words."""

import datetime

import pytest

from agentgate.text.dates import Day, dates
from agentgate.text.facts import Quoted, Statement
from agentgate.text.quantities import quantities
from agentgate.text.words import has_content, looks_like_code, one_line, stems, whole_occurrences, widen, words
from agentgate.verify.steps import support


def unsupported(claim, evidence, paths=(), **reading):
    return "; ".join(support(Statement(claim, **reading), Quoted([evidence], paths)).problems) or None


# A claim, evidence that bears it out, and then evidence that only nearly does.
CASES = [
    ("call fetch_user", "call self.fetch_user()", "call fetch_users", "call _fetch_user", "call Fetch_User"),
    ("call _fetch_user_", "call fetch_user", "call fetch user"),
    ("call _fetch_user", "call _fetch_user", "call fetch_user"),
    ("however it may rain", "rain", "however may"),
    ("it may", "may", "rain"),
    ("delays are [5, 10]", "delays are [5, 10]", "delays are [1, 2]"),
    ("took 14 days [1, 2]", "took 14 days", "took until 2026-12-14", "took until 10:14", "took order A-14"),
    ("took 14 days<sup>2</sup>", "took 14 days", "took 15 days"),
    ('took <span style="color:#333">14</span>', "took 14", "took 333"),
    ("limit 20 °F", "limit 20°F", "limit 20 °C"),
    ("speed 100 Mb/s", "speed 100 Mbps", "speed 100 MB/s"),
    ("written in C#", "written in C#.", "written in C++"),
    ("has COVID-19", "has COVID-\n19", "has COVID-\n18"),
    ("lives in Stratford-upon-Avon", "lives in Stratford-\nupon-Avon", "lives upon Avon"),
    ("rate 0.00005", "rate 5e-05", "rate 5e-04"),
    ("total 1,200,000", "total 1.2e6", "total 1.2e5"),
    ("rund 4,2 Millionen", "rund 4.213.507 €", "rund 4,2"),
    ("close at 12pm", "close at noon", "close at midnight"),
    ("call +1 555-010-2030", "call +1 (555) 010-2030", "call +1 (556) 010-2030"),
    ("costs 30", "costs <!-- was 20 --> 30", "costs <!-- was 30 --> 20"),
    ("p99 latency rose", "latency p99_ms rose", "p95 latency rose", "latency p999_ms rose", "latency 99 rose"),
    ("the `p99`", "p99: 4", "p99_ms: 4"),
    ("sales rose YoY", "sales rose yoy", "sales rose"),
    ("costs 90 per night", "costs 90 per night", "costs 90 per hour"),
    ("costs 90 per hour", "costs 90 per seat", "costs 90 per night", "costs 90 per minute"),
    ("retries 30 times", "retries 30", "retries 30 s"),
    ("retries 30 s", "retries 30", "retries 30 times"),
    ("retries 30", "retries 30 times", "retries 3 times"),
    ("call getUser", "call getUser", "call getuser", "call get user"),
    ("on GitHub", "on github", "on git hub"),
    ("the `GitHub`", "GitHub", "github"),
    ("the `timeout`", "timeout = 1", "Timeout", "max-timeout", "timeout-ms", "timeout_ms"),
    ("`select name`", "SELECT NAME", "select names"),
    ("`a b` or `cat`", "A B cat", "a b Cat"),
    ("pass --force", "pass --force", "pass --force-all", "pass force"),
    ("GET /v1/users", "GET /v1/users.", "GET /v1/users/all", "GET /v1/users/{id}", "GET /v2/users"),
    ("use Client.fetch", "use class Client:\n  def fetch(", "use Client\nx.fetch()", "use def fetch("),
    ("use api.Client.fetch", "use api Client\ndef fetch(", "use Client\ndef fetch("),
    ("use v1.2.3", "use ==1.2.3", "use 1.2.30", "use 11.2.3", "use 1.2.3.4", "use 0.1.2.3"),
    ("use 1.2.3", "use v1.2.3", "use dev1.2.3", "use 1.2.3-rc1"),
    ("use v2", "use v2", "use v2.1", "use v3"),
    ("wait .05 s", "wait 50 ms", "wait 5 s"),
    ("退款需要六十天", "退款需要60天", "退款需要三十天", "退款需要六十秒"),
    ("费用是12305元", "费用是一万两千三百零五元", "费用是十五元"),
    ("use Go 1.10", "use Go 1.10", "use Go 1.1"),
    ("limit 100 calls per second", "limit 100 calls/s", "limit 100 calls per minute"),
    ("opens at 9 pm", "opens at 9 p.m.", "opens at 9 am"),
    ("retries 30 times", "retries = 30", "retries 3 times, waits 30 s"),
    ("use 3", "use 3.1", "use 3.5", "use 3.6"),
    ("earned $4.2 million", "earned $4,236,000", "earned $4,260,000", "earned €4,236,000"),
    ("use 1.2.3-RC1", "use 1.2.3-RC1", "use 1.2.3-rc1"),
    ("use Api.Client", "use Api.Client", "use api.client"),
    ("use `_id_`", "use _id_", "use id"),
    ("use `Q2`", "use Q2", "use the second quarter"),
    ("use `30s`", "use 30 seconds", "use 31 seconds"),
    ("see https://example.org?q=a", "see https://example.org?q=a", "see https://example.org?q=b a"),
    ("due 01/02/2026", "due 1 February 2026", "due 3 February 2026"),
    ("**Zenith** team", "team", "nobody"),
    ("team of many able members: Zenith wins", "team able", "nobody"),
    ("use Python 3.10", "use Python 3.10", "use Python 3.1", "use Python 3.104"),
    ("use 0.5 of 2.0", "use 0.50 of 2", "use 0.5 of 20"),
    ("use 1.5 hours", "use 90 minutes", "use 1.5 days"),
    ("use 1.50 hours", "use 1.5", "use 15"),
    ("use 1.5", "use 1.50 hours", "use 15 hours"),
    ("use SKU-12 and sha256", "use SKU-12 sha256", "use SKU 12 sha256", "use SKU-12 sha 256"),
    (
        "see https://example.org/a/.",
        "see https://example.org/a",
        "see https://example.org/a/b",
        "see https://example.org/A",
    ),
    ("see https://example.org/a", "see https://example.org/a", "see http://example.org/a"),
    ("mail ops@example.org", "mail <ops@example.org>", "mail dev.ops@example.org", "mail ops@example.org.uk"),
    ("wait 30 s", "wait timeout_ms = 30000", "wait 30 minutes", "wait 300 s", "wait 30 MB", "wait timeout_ms = 30"),
    ("wait 30s", "wait thirty seconds", "wait 3 s"),
    ("retries 3 times and waits 60 s", "retries 3 waits 60", "retries 3 times and waits"),
    ("costs $1,200", "costs 1.2k dollars", "costs €1,200", "costs $1.200"),
    ("take 5 mg", "take 5000 mcg", "take 5 mcg", "take 5 ml"),
    ("holds 5 litres", "holds 5000 ml", "holds 5 gallons"),
    ("runs at 5 Gbps", "runs at 5000 Mbps", "runs at 5 Mbps"),
    ("kostet 1.299,00 €", "kostet 1299 EUR", "kostet 1,29 EUR"),
    ("has 250 staff", "has staff Leeds,4,250", "has staff 4,250", 'has staff Leeds,"4,250"'),
    ("has 4250 staff", 'has staff Leeds,1,"4,250"', "has staff Leeds,4,250"),
    ("has 250 staff", "has staff Leeds,4,250", 'has staff Leeds,1,"4,250"'),
    ("opens at 9:30", "opens at 09:30", "opens at 10:30", "opens at 10:29"),
    ("sizes 10 and 200", "sizes [10,200]", "sizes (10,200)"),
    ("ships to Zürich", 'ships "Z\\u00fcrich"', 'ships "M\\u00fcnchen"'),
    ("closes at 5:30 pm", "closes at 17:30", "closes at 5:30 am", "closes at 17:31"),
    ("closes at 12 am", "closes at 0:00", "closes at 12:00 pm"),
    ("shipped at 14:22", "shipped 2026-03-03T14:22:00Z", "shipped 2026-03-03T14:23:00Z"),
    ("due Tuesday, 3 March 2026", "due 2026-03-03", "due 2026-03-10"),
    ("due Monday, 3 March 2026", "due Monday 2026-03-03", "due 2026-03-03"),
    ("holds 2 MB", "holds 2097152 bytes", "holds 2 GB"),
    ("is -5", "is minus (-5)", "is 5"),
    ("runs twice", "runs both", "runs a single"),
    ("due 3 March 2026", "due 1 May or 2026-03-03", "due 2026-03-04", "due 2025-03-03", "due 2026-04-03", "due 3 2026"),
    ("due 03.04.2026", "due April 3", "due March 4"),
    ("due March 2026", "due 9 March 2026", "due March 2025"),
    ("due on 3 March", "due 2026-03-03", "due March 2026"),
    ("ask Maria Lopez", "ask MARIA LOPEZ", "ask Lopez", "ask Mariana Lopez"),
    ("Ask the team", "the team", "nobody"),
    ("The Zenith team", "Zenith team", "the team"),
    ("Big Zenith team", "zenith team", "team"),
    ("team: Zenith wins", "team", "nobody"),
    ("5 Zenith teams", "5 Zenith teams", "5 teams"),
    ("teams, Zenith and Apex", "teams Zenith Apex", "teams Zenith", "teams Apex"),
    ("teams that I like", "teams", "nobody"),
    ("team élan vital", "team", "nobody"),
    ("sold in the U.S.", "sold in the US", "sold in the United States", "sold in France"),
    ("sold by Ab", "sold by ab", "sold by Ax bx"),
    ("hire PhDs", "hire a PhD", "hire"),
    ("grew in Q2", "grew in q2", "grew in the third quarter 2", "grew in Q3 2"),
    ("red green blue", "reds", "pink"),
    ("red green blue pink", "red green", "red"),
    ("red 5 Zenith green blue pink", "5 Zenith red green", "5 Zenith red"),
    ("退款需要很久", "退款需要", "退需很款要久"),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: ascii(case[0]))
def test_evidence_must_hold_what_the_claim_says(case):
    claim, good, *near_misses = case
    assert unsupported(claim, good) is None
    assert [each for each in near_misses if unsupported(claim, each) is None] == []


def test_in_a_csv_file_commas_part_cells_unless_semicolons_do():
    assert unsupported("35", "2024,35", paths=["users.CSV"]) is None
    assert unsupported("35", "2024,35", paths=["users.md"])
    assert unsupported("12.5", "2024;12,5", paths=["users.csv"]) is None


def test_weekdays_agree_with_the_calendar():
    days = [datetime.date(1899, 12, 25) + datetime.timedelta(n) for n in range(0, 80_000, 11)]
    assert all(Day(day.year, day.month, day.day).weekday == day.strftime("%A") for day in days)
    assert Day(None, 3, 3).weekday is Day(2026, 3, None).weekday is None


def test_a_files_path_counts_for_names():
    assert unsupported("in `api/users.py`", "x", paths=["a.py", "api/users.py"]) is None
    assert unsupported("in `users.fetch`", "def fetch():", paths=["api/users.py"]) is None
    assert unsupported("in `the Users`", "the", paths=["USERS"]) is None
    assert unsupported("in `api/users.py`", "x", paths=["api/users.pyi"])


def test_where_a_quote_stands_in_its_sentence_matters():
    assert unsupported("Critical", "critical") is None
    assert unsupported("Critical", "critical", is_code=True)
    assert unsupported("`a` means Critical", "a means critical", is_code=True) is None
    assert unsupported("Zenith team", "team") is None
    assert unsupported("Zenith team", "team", opens_sentence=False)


def test_numbers_by_value():
    for text, values in {
        "1,000 1_000 1,5 2k 3 million 4万 2 days": [1000, 1000, 1.5, 2000, 3e6, 4e4, 2],
        "-1 a-2 (-3 4-5": [-1, 2, -3, 4, 5],
        "a1 1.2.3 b_4": [],
        ".5 or (.25) p.5 or .1,5": [0.5, 0.25, 5, 1.5],
        "十五天 万元 二十万元 两万三千元 一次 第三天": [15, 10_000, 200_000, 23_000],
        "twenty-five, two hundred and six, a dozen, two thousand three hundred": [25, 206, 12, 2300],
        "two three, five and six, twenty and one, twenty ten, twenty zero": [2, 3, 5, 6, 20, 20, 10, 20, 0],
        "hundred thousand, thousand, hundred hundred, one million two thousand": [1e5, 1000, 100, 100, 1_002_000],
        "ninety nine, twenty-one, nineteen one": [99, 21, 19],
        "no one knows, one customer said, once it runs": [],
        "one day, once a day, thrice": [1, 1, 3],
    }.items():
        assert [float(number.value) for number in quantities(text)] == values, text


def test_units():
    text = "$5 6ms 7 Days 8 per cent waitMs: 9, size_min = 1, 2 hs, 3 hrs, 4 dayz, 5 of"
    assert [number.unit and number.unit.dimension for number in quantities(text)] == [
        *("dollars", "time", "time", "percent", "time", None, None, "time", None, None)
    ]


def test_dates_as_dates():
    for text, readings in {
        "2026-03-04, 5th of May 2026": [[(2026, 3, 4)], [(2026, 5, 5)]],
        "01/12/2026 13/02/2026 01.02.2026": [[(2026, 1, 12), (2026, 12, 1)], [(2026, 2, 13)], [(2026, 2, 1)]],
        "2026年3月4日": [[(2026, 3, 4)]],
        "5 may go, 5 May, may 2026": [[(None, 5, 5)], [(2026, 5, None)]],
        "version 2026, 13/13/2026, 00/00/2026": [],
    }.items():
        assert [list(date.readings) for date in dates(text)] == readings, text


def test_words_and_stems():
    assert words("getHTTPCode_2 Éa") == words("getHTTPCode_2") + words("éa") == ["get", "http", "code", "2", "éa"]
    assert words("退款日, 天") == ["退款", "款日", "天"]
    assert stems("The retries of gas days 12345") == {"retr", "gas", "day", "12345"}
    assert (has_content("It is the"), has_content("It is not")) == (False, True)
    assert [looks_like_code(each) for each in ("a_b", "aB", "/a", "word")] == [True, True, True, False]
    assert [one_line(" a \n bc ", limit) for limit in (None, 4, 3)] == ["a bc", "a bc", "a …"]


MARKED = """<1[3]0>|a <1.[5]>.|<1,[000]>,|a,<[1]>,b|<[1],0>|<[a]-b_c/d> e|-<[a]>-|<a-[b]>|a<[ b ]>c|退<[款]>日|<é[a]é>
a. <[b]> .c|a -<[b]>- c|<[a].b>|<[a]1>退|<[.]>a|\u3040<[a]>\u9fff|<[a]가>"""


@pytest.mark.parametrize("marked", MARKED.replace("\n", "|").split("|"))
def test_a_span_is_widened_to_whole_tokens(marked):
    """`[]` is the span, and `<>` what it grows to."""
    inner, outer = (marked.translate(dict.fromkeys(map(ord, gone))) for gone in ("<>", "[]"))
    text, span = inner.replace("[", "").replace("]", ""), (inner.index("["), inner.index("]") - 1)
    grown = outer.index("<"), outer.index(">") - 1
    assert widen(text, *span) == grown
    assert (span[0] in whole_occurrences(text, text[slice(*span)])) == (span == grown)
