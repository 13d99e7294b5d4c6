"""A log and a `Recorder` at ten times the size, and the refusal of a draft that is past `max_claims`."""

import statistics
import time

from agentgate import Documents, Verifier
from agentgate.findings import Ledger, Recorder

REPEATS = 3
DRAFT_CHARS = 4_400_000


def _seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def _growth(function, size):
    turns = [[_seconds(function, each) for each in (size, 10 * size)] for _ in range(REPEATS)]
    once, tenfold = map(statistics.median, zip(*turns, strict=True))
    return {"once_s": once, "tenfold_s": tenfold, "ratio": tenfold / once}


def check_against_a_log(lines):
    log = "\n".join(f"12:{n % 60:02} INFO checkout request k{n}x took {n % 900} ms." for n in range(lines))
    report = Verifier(sources=[Documents({"app.txt": log})]).check_sync("A checkout request took 17 ms.")
    assert report.error is None, report.error


def record(findings):
    recorder = Recorder(Ledger())
    for n in range(findings):
        recorder.note("read_logs", {"service": f"k{n}x"}, f"k{n}x has run out of connections")
        answer = recorder.record_finding(f"k{n}x", "The pool has run out.", "low", f"k{n}x has run out")
        assert answer.startswith("Recorded"), answer


def refuse(draft):
    assert "max_claims" in Verifier().check_sync(draft).error.message


def _refusal(piece):
    draft = "".join(piece.replace("NUMBER", f"{n:06}") for n in range(DRAFT_CHARS // len(piece)))
    return {
        "megabytes": len(draft) / 1e6,
        "seconds": statistics.median(_seconds(refuse, draft) for _ in range(REPEATS)),
    }


def measure():
    names = ", ".join(f"`load_item_NUMBER_{n}`" for n in range(8))
    return {
        "a log, 2,500 to 25,000 lines": _growth(check_against_a_log, 2500),
        "Recorder, 200 to 2,000 findings": _growth(record, 200),
        "refusal of many figures": _refusal("Step NUMBER waits 30 ms, then 7 s, and sends 50 MB within 3 days. "),
        "refusal of many sentences": _refusal("Step NUMBER waits a while. "),
        "refusal of many names": _refusal(f"It calls {names} in turn.\n\n"),
    }
