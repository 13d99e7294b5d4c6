from decimal import Decimal

import pytest

from agentgate.text.dates import dates
from agentgate.text.quantities import quantities


@pytest.mark.parametrize(
    "written",
    [
        "2027-03-01",
        "2027/3/1",
        "01.03.2027",
        "1 March 2027",
        "1ST MARCH 2027",
        "Mar. 1st, 2027",
        "1. März 2027",
        "1er mars 2027",
        "1 de marzo de 2027",
        "2027年3月1日",
        "1\u00a0March\n2027",
    ],
)
def test_a_date_is_read_whole(written):
    (date,) = dates(f"for 12 teams by {written}, then")
    assert (date.readings, date.end - date.start) == (((2027, 3, 1),), len(written))


def test_an_ambiguous_date_keeps_both_readings():
    assert dates("01/02/2027")[0].readings == ((2027, 1, 2), (2027, 2, 1))


@pytest.mark.parametrize("text", ["all 3 may fail", "version 1.2.3", "10.0.0.1", "port 2027", "3 markets in 2027"])
def test_other_numbers_are_no_dates(text):
    assert dates(text) == []


@pytest.mark.parametrize(
    ("one", "other", "agree"),
    [
        ("two weeks", "14 days", True),
        ("1,500 ms", "1.5 s", True),
        ("99,9 %", "99.90 percent", True),
        ("$1.2M", "1,200,000 dollars", True),
        ("1 MB", "1048576 bytes", True),
        ("30 days", "30 minutes", False),
        ("$5", "€5", False),
    ],
)
def test_quantities_compare_by_value(one, other, agree):
    (mine,), (theirs,) = quantities(one), quantities(other)
    assert mine.agrees_with(theirs) is agree


def test_digits_in_a_name_or_a_version_are_no_quantity():
    assert [each.value for each in quantities("sha256 in 1.2.3 takes 4 ms")] == [Decimal(4)]
