"""Reads each test's outcome from JUnit XML. The totals that a report states are not used: they are counted again."""

from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from junitparser import Error, Failure, TestCase

from agentgate.core.errors import InputError
from agentgate.text.secrets import mask_secrets
from agentgate.text.words import one_line

_MAX_BYTES = 100_000_000
_MESSAGE_CHARS = 200


class CaseResult(NamedTuple):
    outcome: str
    """passed, failed, errored, skipped or xfailed."""
    name: str
    message: str = ""


def read_junit(path: Path) -> list[CaseResult]:
    try:
        if not path.is_file() or path.stat().st_size > _MAX_BYTES:
            raise InputError(f"{path.name} is missing, or no file of at most {_MAX_BYTES:,} bytes")
        root = ElementTree.parse(path).getroot()  # this parser never fetches an entity, as junitparser's lxml may
    except (OSError, ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path.name} cannot be read as XML ({error})") from error
    if root.tag not in ("testsuites", "testsuite"):
        raise InputError(f"{path.name} is not JUnit XML")
    return [_result(TestCase.fromelem(each)) for each in root.iter("testcase")]  # type: ignore[no-untyped-call]


def _result(case: TestCase) -> CaseResult:
    name, group = (case.name or "").strip(), (case.classname or "").strip()
    name = one_line(name if group in ("", name) else f"{name} in {group}")  # Jest gives the same text for both
    if not case.result:
        return CaseResult("passed", name)
    worst = min(case.result, key=lambda each: (not isinstance(each, Failure), not isinstance(each, Error)))
    not_run = "xfailed" if worst.type == "pytest.xfail" else "skipped"
    outcome = "failed" if isinstance(worst, Failure) else "errored" if isinstance(worst, Error) else not_run
    # Masked first, since the part of a secret that is left after the cut would not be found.
    return CaseResult(outcome, name, one_line(mask_secrets(worst.message or worst.text or ""), _MESSAGE_CHARS))
