"""A ledger holds no secret, by whichever way a finding comes in."""

import hashlib
from contextlib import suppress

from agentgate.findings import FindingRefused, Ledger, Recorder

GENERATED = hashlib.sha1(b"ledger").hexdigest()
TOKEN = "AIza" + GENERATED.upper()
GATING = {"leaked": lambda key: key.startswith("AIza")}


def holds_one(ledger):
    return GENERATED[:12] in (ledger.to_json() + ledger.render("json")).lower()


def test_what_another_frameworks_agent_saw_is_masked():
    ledger = Ledger()
    recorder = Recorder(ledger)
    recorder.note("env", {"service": "checkout", "api_key": GENERATED[::-1]}, f"DB_HOST=db\nDB_PASSWORD={GENERATED}")
    answer = recorder.record_finding("checkout", f"It logs {GENERATED}.", "medium", quote=GENERATED)
    assert answer.startswith("Recorded") and not holds_one(ledger) and GENERATED[::-1] not in ledger.to_json()
    assert "DB_HOST=db" in ledger.findings[0].receipt.text


def test_a_refusal_repeats_no_secret():
    ledger = Ledger({"leaked": lambda key: False})
    with suppress(FindingRefused):
        ledger.record(
            source="scan", subject=TOKEN, observation="Seen.", severity="critical", evidence={"leaked": TOKEN}
        )
    Recorder(ledger).record_finding(TOKEN, "Seen.", "low", quote="Nothing was called.")
    assert len(ledger.report().refusals) == 2 and not holds_one(ledger)


def test_two_masked_subjects_are_not_the_same():
    ledger = Ledger()
    for source, subject in (("scan", TOKEN), ("logs", "AIza" + GENERATED[::-1])):
        ledger.record(source=source, subject=subject, observation="It is exposed.", severity="high")
    assert not holds_one(ledger) and "corroborated" not in {each.standing for each in ledger.grade()}
    assert Ledger.from_json(ledger.to_json()).to_json() == ledger.to_json()


def test_a_ledger_that_was_saved_with_a_secret_opens_without_it():
    ledger = Ledger(GATING)
    ledger.record(source="scan", subject="app", observation="Seen.", severity="critical", evidence={"leaked": "AIza"})
    opened = Ledger.from_json(ledger.to_json().replace("AIza", TOKEN), GATING)
    assert not holds_one(opened)
    assert Ledger.from_json(opened.to_json(), GATING).findings[0].claimed == "critical"
