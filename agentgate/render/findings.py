"""A graded ledger for a terminal, or as Markdown, JSON or a page."""

import json
from collections.abc import Iterator

from agentgate.core.errors import UsageError
from agentgate.core.findings import STANDINGS, FindingsReport, GradedFinding, Standing
from agentgate.render import ledger_html
from agentgate.render.markdown import as_code, as_prose
from agentgate.render.table import Screen
from agentgate.render.text import RenderOptions, inert_log, shortened, some, write_json

_HEADINGS: dict[Standing, str] = {
    "corroborated": "Corroborated",
    "single_source": "Single source",
    "not_elevated": "No elevated tier claimed",
    "downgraded": "Downgraded",
}
_COLOURS = {"critical": "1;31", "high": "1;33", "medium": "36", "low": "2"}
_LITERAL = ("evidence", "receipt")
_QUOTE_CHARS = 240
_LABEL_WIDTH = len("justification")


def render_findings(report: FindingsReport, format: str = "table", *, width: int = 100, color: bool = False) -> str:
    """The report as text that ends in a newline. `width` and `color` apply to the terminal's format, `table`."""
    options = RenderOptions(width, color)
    match format:
        case "table":
            return inert_log("\n".join(_terminal(report, Screen(options)))) + "\n"
        case "markdown":
            return inert_log("\n\n".join(_markdown(report))) + "\n"
        case "json":
            return write_json([report], options)
        case "html":
            return ledger_html(report)
    raise UsageError(f"Findings have no format {format!r}. Choose one of: table, markdown, json, html.")


def _sections(report: FindingsReport) -> Iterator[tuple[str, list[GradedFinding]]]:
    for standing in STANDINGS:
        if findings := report.with_standing(standing):
            yield f"{_HEADINGS[standing]} ({len(findings):,})", findings


def _details(finding: GradedFinding, by_id: dict[str, GradedFinding]) -> Iterator[tuple[str, str]]:
    yield "rules out" if finding.rules_out else "observation", finding.observation
    if finding.evidence:
        pairs = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in finding.evidence.items())
        yield "evidence", ", ".join(pairs)
    if finding.receipt:
        yield "receipt", f"{finding.receipt.locator}: {shortened(finding.receipt.quote, _QUOTE_CHARS)}"
    if finding.corroborated_by:
        more = finding.corroborations - len(finding.corroborated_by)
        siblings = ", ".join(f"{name} ({by_id[name].source})" for name in finding.corroborated_by)
        yield "siblings", f"{siblings} and {more:,} more" if more else siblings
    for other in map(by_id.__getitem__, finding.ruled_out_by):
        yield "ruled out by", f"{other.id} ({other.source}): {other.observation}"
    if finding.justification and finding.standing in ("single_source", "downgraded"):
        yield "justification", finding.justification
    if finding.standing == "downgraded":
        yield "downgraded", f"Claimed {finding.claimed}. {finding.reason}"


def _ratios(report: FindingsReport) -> Iterator[tuple[str, str, str]]:
    ratios, recorded = report.ratios, len(report.findings)
    elevated = some(recorded - len(report.with_standing("not_elevated")), "elevated claim")
    for label, ratio, whole in (
        ("refused", ratios.refused, some(recorded + len(report.refusals), "attempt")),
        ("corroborated", ratios.corroborated, elevated),
        ("single source", ratios.single_source, elevated),
        ("downgraded", ratios.downgraded, elevated),
        ("at medium", ratios.medium, some(recorded, "finding")),
    ):
        yield label, _percent(ratio), whole


def _percent(ratio: float | None) -> str:
    if ratio is None:
        return "n/a"
    return "<1%" if 0 < ratio < 0.01 else ">99%" if 0.99 < ratio < 1 else f"{ratio:.0%}"


def _terminal(report: FindingsReport, screen: Screen) -> Iterator[str]:
    by_id = {finding.id: finding for finding in report.findings}
    if not report.findings:
        yield "No findings were recorded.\n"
    for heading, findings in _sections(report):
        yield screen.paint(heading, "1")
        for each in findings:
            lead = f"  {each.id} {each.enforced.upper()} "
            yield from screen.hanging(lead, f"{each.subject}, from {each.source}", _COLOURS[each.enforced])
            for label, text in _details(each, by_id):
                yield from screen.hanging(f"    {label:<{_LABEL_WIDTH}} ", text, "2")
        yield ""
    yield screen.paint("Ratios", "1")
    for label, share, whole in _ratios(report):
        yield from screen.hanging(f"  {label:<{_LABEL_WIDTH}} {share:>4} ", f"of {whole}", "0")


def _markdown(report: FindingsReport) -> Iterator[str]:
    by_id = {finding.id: finding for finding in report.findings}
    yield "## Findings"
    if not report.findings:
        yield "No findings were recorded."
    for heading, findings in _sections(report):
        yield f"### {heading}"
        yield "\n".join(line for each in findings for line in _item(each, by_id))
    yield "### Ratios"
    rows = (f"| {label.capitalize()} | {share} | {whole} |" for label, share, whole in _ratios(report))
    yield "\n".join(["| Ratio | Share | Of |", "|---|---:|---|", *rows])


def _item(finding: GradedFinding, by_id: dict[str, GradedFinding]) -> Iterator[str]:
    yield f"- **{finding.id} {finding.enforced}**: {as_code(finding.subject)}, from {as_code(finding.source)}"
    for label, text in _details(finding, by_id):
        yield f"  - {label.capitalize()}: {as_code(text) if label in _LITERAL else as_prose(text)}"
