"""Reads each test's outcome from JUnit XML. The totals that a report states are not used: they are counted again."""

import glob
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from junitparser import Error, Failure, Skipped, TestCase

from agentgate.core.errors import InputError
from agentgate.text.secrets import mask_secrets
from agentgate.text.words import one_line

_MAX_BYTES = 100_000_000
_MESSAGE_CHARS = 200
_ROOTS = ("testsuites", "testsuite")
_COLOUR = re.compile(rb"\x1b\[[\d;]*m")  # some reporters copy these from a test's output, and XML forbids them
# GoogleTest and CTest may say so in the `status` attribute alone.
_BY_STATUS = {"notrun": "skipped", "disabled": "skipped", "skipped": "skipped", "fail": "failed", "failed": "failed"}


class CaseResult(NamedTuple):
    outcome: str
    """passed, failed, errored, skipped or xfailed."""
    name: str
    message: str = ""


def reports_at(path: Path) -> list[Path]:
    """Those in a folder, or those that a pattern matches. With none it is `path`, which is then found to be missing."""
    if path.exists():
        found = list(path.rglob("*.xml"))
    else:
        found = [Path(each) for each in glob.glob(str(path).replace("[", "[[]"), recursive=True)]
    return [each for each in found if not _is_other_xml(each)] or [path]


def _is_other_xml(path: Path) -> bool:
    """Such as the coverage that lies beside the reports. A damaged file may be a report, so it is not."""
    with suppress(OSError, ElementTree.ParseError, LookupError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                _, root = next(ElementTree.iterparse(file, ["start"]))
                return root.tag.rpartition("}")[2] not in _ROOTS
    return False


def read_junit(path: Path) -> list[CaseResult]:
    try:
        if not path.is_file() or path.stat().st_size > _MAX_BYTES:
            raise InputError(f"{path.name} is missing, or no file of at most {_MAX_BYTES:,} bytes")
        # This parser never fetches an entity, as junitparser's lxml may.
        root = ElementTree.fromstring(_COLOUR.sub(b"", path.read_bytes()))
    except (OSError, ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path.name} cannot be read as XML ({error})") from error
    for each in root.iter():
        each.tag = each.tag.rpartition("}")[2]  # without its namespace
    if root.tag not in _ROOTS:
        raise InputError(f"{path.name} is not JUnit XML")
    return [*map(_result, root.iter("testcase")), *_broken_suites(root)]


def _broken_suites(root: ElementTree.Element) -> Iterator[CaseResult]:
    """A file that did not load, or a set-up that failed, may have no test case to show it."""
    for suite in root.iter("testsuite"):
        own = next((each for each in suite if each.tag in ("error", "failure")), None)
        states_a_fault = any(suite.get(count, "").strip("0") for count in ("errors", "failures"))
        if own is not None or (states_a_fault and suite.find(".//testcase") is None):
            message = "" if own is None else own.get("message") or own.text
            yield CaseResult("errored", one_line(f"the suite {suite.get('name', '')}"), _shortened(message))


def _result(element: ElementTree.Element) -> CaseResult:
    case = TestCase.fromelem(element)  # type: ignore[no-untyped-call]
    name, group = (case.name or "").strip(), (case.classname or "").strip()
    name = one_line(name if group in ("", name) else f"{name} in {group}")  # Jest gives the same text for both
    if not case.result:
        return CaseResult(_BY_STATUS.get(element.get("status", ""), "passed"), name)
    worst = min(case.result, key=lambda each: (not isinstance(each, Failure), not isinstance(each, Error)))
    outcome = "failed" if isinstance(worst, Failure) else "errored" if isinstance(worst, Error) else "skipped"
    marks = {each.type for each in case.result if isinstance(each, Skipped)}
    if (outcome == "skipped" and "pytest.xfail" in marks) or (outcome == "failed" and "todo" in marks):  # Node's
        outcome = "xfailed"
    return CaseResult(outcome, name, _shortened(worst.message or worst.text))


def _shortened(message: str | None) -> str:
    """Masked first, since the part of a secret that is left after the cut would not be found."""
    return one_line(mask_secrets(message or ""), _MESSAGE_CHARS)
