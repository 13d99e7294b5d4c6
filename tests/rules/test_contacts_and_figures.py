import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentgate import Document
from tests.rules.helpers import claims, summary

POLICY = {
    "policy.md": """# Terms

Refunds are accepted within 30 days of purchase. Refunds for gift cards are accepted within 14 days.
Our service agreement guarantees 99.9% monthly uptime. The trial lasts 14 days. Express shipping costs $12.
Standard delivery takes 3-5 business days.

| Plan | Storage | Price |
|---|---|---|
| Basic | 10 GB | $5 |
| Pro | 1 TB | $20 |

## Grants

The application deadline is 15 March 2027. The privacy notice takes effect on 2027-01-02.
The audit is due on 03/04/2027.

```
Backups are kept for 99 days.
```

退款期限为30天。报名截止日期为2027年3月1日。
""",
    "CHANGELOG.md": "Logs are kept for 7 days.",
    "old.md": Document("Sessions expire after 2 hours.", superseded_by="policy.md"),
}


@pytest.mark.parametrize(
    ("draft", "expected"),
    [
        ("You can request a refund within 30 days.", "OPEN 30 days"),
        ("You can request a refund within thirty days.", "OPEN thirty days"),
        ("You can request a refund within 60 days.", "SUSPECTED 60 days -> 30 days"),
        ("Gift card refunds are accepted within 2 weeks.", "OPEN 2 weeks"),
        ("Gift card refunds are accepted within 30 days.", "SUSPECTED 30 days -> 14 days"),
        ("Uptime is 99.99%.", "SUSPECTED 99.99% -> 99.9%"),
        ("The trial lasts **14 days**", "PASS 14 days"),
        ("There is a 30-day trial.", "SUSPECTED 30-day -> 14-day"),
        ("Express shipping costs $15.", "SUSPECTED 15 -> 12"),
        ("Pro has 1000 GB of storage.", "OPEN 1000 GB"),
        ("Basic has 1 TB of storage.", "SUSPECTED 1 TB -> 10 GB"),
        ("The trial lasts 14 days and uptime is 99%.", "OPEN 14 days; SUSPECTED 99% -> 99.9%"),
        ("退款期限为60天。", "SUSPECTED 60天 -> 30天"),
        ("The Enterprise plan has 5 TB of storage.", ""),
        ("Standard delivery takes 5 days.", "OPEN 5 days"),
        ("The trial lasts about 2 months.", ""),
        ("We propose that the trial lasts 30 days.", ""),
        ("You asked for a refund 45 days ago.", ""),
        ("Refunds are not accepted after 45 days.", ""),
        ("Invoices are paid within 30 days.", ""),
        ("Backups are kept for 9 days. Logs are kept for 9 days. Sessions expire after 2 hours.", ""),
    ],
)
def test_numbers_are_judged_only_where_a_source_plainly_states_them(draft, expected):
    assert summary(draft, POLICY) == expected


def test_a_manual_does_not_decide_what_code_does():
    files = {"README.md": "The default timeout is 30 seconds.", "app.py": "TIMEOUT = 60\n"}
    assert summary("The default timeout is 60 seconds.", files) == ""


def test_sources_that_disagree_decide_nothing():
    assert (
        summary("The trial lasts 7 days.", {"a.md": "A trial lasts 7 days.", "b.md": "A trial lasts 9 days."})
        == "OPEN 7 days"
    )


@pytest.mark.parametrize(
    ("draft", "expected"),
    [
        ("Applications are due by March 15, 2027.", "OPEN March 15, 2027"),
        ("The application deadline is 2027-03-15.", "OPEN 2027-03-15"),
        ("The application deadline is 15.03.2027.", "OPEN 15.03.2027"),
        ("Applications close on March 31, 2027.", "OPEN March 31, 2027"),
        ("The application deadline is 2 January 2027.", "SUSPECTED 2 January 2027 -> 15 March 2027"),
        ("The privacy notice takes effect in January 2027.", "OPEN January 2027"),
        ("报名截止日期为2027年4月1日。", "SUSPECTED 2027年4月1日 -> 2027年3月1日"),
        ("The audit is due on 3 April 2027.", "OPEN 3 April 2027"),
        ("The tax return is due on 15 March 2027.", "OPEN 15 March 2027"),
        ("Written on 1 May 2026.", "OPEN 1 May 2026"),
        ("## Notice 1.2 (1 May 2026)", ""),
    ],
)
def test_dates_compare_as_dates(draft, expected):
    assert summary(draft, POLICY) == expected


def test_evidence_is_the_stating_sentence_and_its_line():
    (claim,) = claims("The trial lasts 7 days.", POLICY)
    assert [(each.locator, each.quote) for each in claim.evidence] == [("policy.md:4", "The trial lasts 14 days.")]


CONTACTS = {
    "contacts.md": """Billing questions go to billing@example.org.

Security reports go to security-team@example.org.

Dr. Mara Testwell (mara.testwell@example.org) of Northfield University leads the study.

| Name | Organisation |
|---|---|
| Ivo Sampleton | Placeholder Labs |
| Zoë Müstermann | |

负责人：张示例
""",
    "tests/test_mail.py": 'TO = "press@example.org"\n',
}


@pytest.mark.parametrize(
    ("draft", "expected"),
    [
        ("Write to billing@example.org.", "PASS billing@example.org"),
        ("Write to <Billing@Example.org>.", "PASS Billing@Example.org"),
        ("请联系billing@example.org。", "PASS billing@example.org"),
        ("Write to biling@example.org.", "SUSPECTED biling@example.org -> billing@example.org"),
        ("Write to billing@example.com.", "SUSPECTED billing@example.com -> billing@example.org"),
        ("Send security reports to team@example.org.", "OPEN team@example.org"),
        ("Write to press@example.org.", "OPEN press@example.org"),
        ("Log in as user@example.org, clone git@code.example.org:a/b, and load icon@2x.png.", ""),
        ("Contact Mara Testwell.", "PASS Mara Testwell"),
        ("Owner: Mara Testwel", "SUSPECTED Mara Testwel -> Mara Testwell"),
        ("Contact Zoe\u0308 Mu\u0308stermann.", "PASS Zoe\u0308 Mu\u0308stermann"),
        ("Contact Noor Madeup.", "OPEN Noor Madeup"),
        ("Contact Customer Support about the Release Train.", ""),
        (
            "Ask Mara Testwell at mt@example.org.",
            "PASS Mara Testwell; OPEN mt@example.org",
        ),
        (
            "Prof. Mara Testwell, a chemist at Southgate Institute, agrees.",
            "PASS Mara Testwell",
        ),
        ("本项目负责人：张示例。", "PASS 张示例"),
    ],
)
def test_contacts_pass_only_word_for_word(draft, expected):
    assert summary(draft, CONTACTS) == expected


PIECES = (
    "httpx |1.2.3|v2|==|@|\n|\r\n|\n\n|- |# |```|`|http://|a.example.org|Dr. |Mara Testwell| of |(|)|30 days|, |. |截止"
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*PIECES.split("|"), "|", "|-|\n", "1 May 2027", "depends on "]), max_size=14))
def test_no_draft_makes_a_rule_raise_or_leave_the_text(pieces):
    draft = "".join(pieces)
    for claim in claims(draft, POLICY | CONTACTS | {"requirements.txt": "httpx==1.0.0\n"}, deliverable="docx"):
        assert draft[claim.start : claim.end] == claim.quote
