"""One page that needs no network and runs no script."""

import base64
import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from agentgate.core.findings import FindingsReport
from agentgate.core.report import Report
from agentgate.render import entries as told
from agentgate.render.diff import Change, changes
from agentgate.render.entries import Entry
from agentgate.render.marking import marks_of, passages
from agentgate.render.text import printable, shortened, some


@dataclass(frozen=True, slots=True)
class _DraftVersion:
    """One draft of a run."""

    title: str
    summary: str
    blocking: Sequence[Entry]
    changes: Sequence[Change] | None


def write(reports: Sequence[Report]) -> str:
    return _page("reports.html", documents=[_document(report) for report in reports])


def write_ledger(ledger: FindingsReport, title: str) -> str:
    return _page("ledger.html", ledger=ledger, title=title)


def _document(report: Report) -> dict[str, object]:
    marks = marks_of(report.claims)
    return {
        "report": report,
        "marks": marks,
        "tally": Counter(mark.entry.group for mark in marks),
        "problems": [entry for check in report.checks for entry in told.check_entries(check)],
        "passages": passages(report.draft.text, marks) if report.draft else [],
        "versions": list(_versions(report)) if report.history else [],
    }


def _versions(report: Report) -> Iterator[_DraftVersion]:
    before = None
    for old in report.history:
        blocking = [
            *map(told.claim_entry, old.blocking),
            *(entry for check in old.failed_checks for entry in told.check_entries(check)),
        ]
        title = "Edited by a person" if old.by_person else f"Round {old.round}"
        yield _DraftVersion(title, old.summary, blocking, None if before is None else changes(before, old.draft.text))
        before = old.draft.text
    if report.draft and before is not None:
        yield _DraftVersion("The current draft", report.summary, (), changes(before, report.draft.text))


def _page(template: str, **values: object) -> str:
    style = files(__package__).joinpath("templates", "page.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return _environment().get_template(template).render(style=Markup(style), style_digest=digest, **values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["as_json"] = partial(json.dumps, ensure_ascii=False)
    environment.globals |= {"told": told, "some": some, "shortened": shortened}
    return environment


def _as_text(value: object) -> Markup:
    """Applied to every value in a template. The page stays inert even if it is printed to a terminal or a CI log."""
    if isinstance(value, Markup):
        return value
    text = str(escape(printable(str(value), keep_lines=True)))
    return Markup(text.replace("::", "&#58;&#58;").replace("[", "&#91;"))
