"""Live progress on standard error."""

import sys
from collections import Counter

from agentgate import Progress

_DOING = {"drafter": "drafting", "verifier": "verifying", "critic": "critiquing", "finalizer": "finalizing"}
_ERASE_LINE = "\r\x1b[K"


class ProgressLine:
    """One line for each finished round and, on a terminal, a line that says what is going on."""

    def __init__(self) -> None:
        self._calls: Counter[str] = Counter()

    def __call__(self, progress: Progress) -> None:
        erase = _ERASE_LINE if sys.stderr.isatty() else ""
        if progress.stage == "started" and progress.role and erase:
            if progress.activity == "agent":
                self._calls.clear()
            else:
                self._calls[progress.activity] += 1
            calls = "".join(f", {count} {activity} calls" for activity, count in self._calls.items())
            sys.stderr.write(f"{erase}round {progress.round}: {_DOING[progress.role]}{calls}")
        elif progress.stage == "finished" and progress.activity == "round" and not progress.error:
            tally = [f"{count} {verdict}" for verdict, count in progress.counts.items() if verdict != "blocking"]
            sys.stderr.write(f"{erase}round {progress.round}: {', '.join(tally)}\n")
        elif progress.stage == "finished" and progress.activity == "run":
            sys.stderr.write(erase)
        sys.stderr.flush()
