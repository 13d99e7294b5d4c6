"""Reports for terminals, pages and other programs."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from agentgate.core.errors import UsageError
from agentgate.core.report import Report
from agentgate.render.text import RenderOptions, printable

if TYPE_CHECKING:
    from agentgate.core.findings import FindingsReport

__all__ = ["FORMATS", "ledger_html", "printable", "render"]

# To add a format, write a function `(reports: Sequence[Report], options: RenderOptions) -> str`, and name it here.
# Each is imported when it is first used, since some need slow libraries.
_WRITERS = {
    "table": "agentgate.render.table:write_table",
    "json": "agentgate.render.text:write_json",
    "markdown": "agentgate.render.markdown:write_markdown",
    "github": "agentgate.render.annotations:write_github",
    "sarif": "agentgate.render.annotations:write_sarif",
    "html": "agentgate.render.html:write_html",
}
FORMATS = tuple(_WRITERS)


def render(
    reports: Report | Sequence[Report],
    format: str = "table",
    *,
    width: int = 100,
    color: bool = False,
    verbose: bool = False,
) -> str:
    """The reports as text that ends in a newline. Several make one SARIF log, or one HTML page.

    `width` and `color` apply to the table. `verbose` makes the table and Markdown list what passed, too.
    """
    if format not in FORMATS:
        raise UsageError(f"There is no format {format!r}. Choose one of: {', '.join(FORMATS)}.")
    reports = [reports] if isinstance(reports, Report) else list(reports)
    if not reports or not all(isinstance(each, Report) for each in reports):
        raise UsageError("Give at least one report to render, such as `result.report`.")
    text: str = resolve_name(_WRITERS[format])(reports, RenderOptions(width, color, verbose))
    return text


def ledger_html(report: "FindingsReport", *, title: str = "Findings") -> str:
    """A graded ledger, as `Ledger.report()` gives it, as one page that works offline."""
    from agentgate.render.html import write_ledger

    return write_ledger(report, title)
