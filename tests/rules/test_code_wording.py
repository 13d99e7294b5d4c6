"""How a draft's wording bears on what the code rules say: intent, routes, events, flags and paths."""

import pytest

from agentgate.sources.folder import Folder
from agentgate.sources.library import Library
from agentgate.sources.web import Web
from tests.rules.test_code import SHOP, failed, library_of, rule


@pytest.mark.parametrize("draft", ["Call `DELETE /v1/users/{user_id}`.", "| DELETE | `/v1/users/{user_id}` |"])
def test_no_method_is_offered_in_place_of_a_wrong_one(draft):
    [ruling] = [each for each in rule(draft).values() if each.verdict == "FAIL"]
    assert (ruling.reason, ruling.actual) == ("wrong_method", None)


@pytest.mark.parametrize(
    ("draft", "quote"),
    [
        ("Each new order emits `order_payment_failed`.", "order_payment_failed"),
        ("A new order starts as `OrderStatus.NEW`.", "NEW"),
        ("For each new user we call `GET /v1/user/{user_id}`.", "GET /v1/user/{user_id}"),
        ("The new dashboard calls `fetchOrder()`.", "fetchOrder"),
        ("The old worker calls `fetchOrder()`.", "fetchOrder"),
        ("Add a call to `fetchOrder()`.", "fetchOrder"),
        ("Call `DELETE\u00a0/v1/users/{user_id}`.", "DELETE\u00a0/v1/users/{user_id}"),
    ],
)
def test_what_is_still_asserted_fails(draft, quote):
    assert [each.endswith(quote) for each in failed(draft)] == [True]


@pytest.mark.parametrize(
    "draft",
    [
        "The new endpoint is `POST /v1/users/{user_id}/ban`.",
        "We need a new helper `ship_parcel`.",
        "The old name was `fetchOrder`.",
        "The new dashboard calls `render_tiles()`.",
        "Billing publishes `order.refund_issued`, and we subscribe to it.",
        "The runner prints `::error` or `##[error]`.",
    ],
)
def test_what_may_be_true_does_not_fail(draft):
    assert failed(draft, SHOP | {"levels.py": 'Level = Literal["error", "warning"]'}) == []


def test_a_proposal_that_respells_a_real_name_stays_open():
    assert rule("We add a new `fetchOrder` method.")["fetchOrder"].verdict == "OPEN"


def test_a_respelt_event_outranks_a_similar_function():
    files = {"orders.py": 'def cancel_order():\n    publish("order.cancelled")\n'}
    assert rule("It emits `order_cancelled`.", files)["order_cancelled"].actual == "order.cancelled"


@pytest.mark.parametrize("written", ["`$SHOP_API_TOKEN`", "`${SHOP_API_TOKEN}`", "$SHOP_API_TOKEN"])
def test_a_variable_may_be_written_as_the_shell_does(written):
    assert rule(f"It reads {written} once.")["SHOP_API_TOKEN"].verdict == "PASS"


def test_a_path_may_begin_with_the_source_folder(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/users.py").write_text("LIMIT = 1\n")
    rulings = rule("See `src/users.py` and `src/user.py`.", Library([Folder(tmp_path / "src")]))
    assert (rulings["src/users.py"].verdict, rulings["src/user.py"].actual) == ("PASS", "src/users.py")


def test_the_path_of_a_page_that_the_web_source_reads_is_no_route():
    draft, code = "See http://127.0.0.1:8000/v1/user now.", library_of(SHOP)
    assert failed(draft, code) == ["/v1/user"]
    assert rule(draft, Library([*code.sources, Web(allow_hosts=["127.0.0.1"])])) == {}
