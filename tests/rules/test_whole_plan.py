"""A plan of 34 facts, 11 of them wrong, against a small repository in four languages."""

from pathlib import Path

from agentgate import Folder, Verifier

EXAMPLE = Path(__file__).parents[2] / "examples" / "review_34"

ERRORS = {
    "POST /v2/orders/{order_id}/refund",
    "GET /v1/orders/{order_id}/events",
    "OrderService.refundOrder",
    "Card_Declined",
    "Rate_Limited",
    "In_Transit",
    "order_refunded",
    "9.12.0",
    "tenacty",
}
GUESSED = {"POST /v2/orders/{order_id}/refund", "GET /v1/orders/{order_id}/events", "tenacty"}
PARAPHRASED = {"30 seconds", "30 days", "March 31, 2027"}
INVENTED = {"99.95%", "15 minutes"}
TRUE = {
    *("api/shop/app.py", "POST /v2/orders", "GET /v2/orders/{order_id}", "OrderService", "place_order"),
    *("idempotency_key", "SHOP_DATABASE_URL", "30 seconds", "ErrorCode", "out_of_stock", "order.created"),
    *("DispatchShipments", "--batch-size", "Shipment", "tracking_number", "PENDING", "submitCheckout"),
    *("0.115.6", "18.3.1", "1.4.2", "30 days", "March 31, 2027", "payments-oncall@example.org"),
}


def test_the_errors_fail_the_invented_numbers_are_flagged_and_the_rest_passes():
    report = Verifier(sources=[Folder(EXAMPLE / "repo")]).check_sync((EXAMPLE / "plan.md").read_text("utf-8"))

    def quotes(verdict):
        return {claim.quote for claim in report.claims if claim.verdict == verdict}

    assert (len(ERRORS), len(INVENTED), len(TRUE)) == (9, 2, 23)
    assert (quotes("FAIL"), quotes("SUSPECTED")) == (ERRORS - GUESSED, GUESSED)
    assert quotes("UNVERIFIABLE") == INVENTED | PARAPHRASED
    assert quotes("PASS") >= TRUE - PARAPHRASED
    assert all(claim.evidence for claim in report.claims if claim.verdict == "FAIL")
