"""The report for a pull request's comment or a job's summary."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from agentgate.core.report import Report
from agentgate.render import entries
from agentgate.render.entries import Entry
from agentgate.render.text import RenderOptions, inert_log, printable, shortened

_EVIDENCE_QUOTE = 240
_MARKUP = re.compile(r"[\\`*_\[\]<>&~$]")
# A forge turns these into links, mentions and emoji after Markdown has run. Only code is left alone.
_LIVE = re.compile(r"@|://|www\.|#\d|:[\w+-]{1,40}:", re.IGNORECASE)


def write_markdown(reports: Sequence[Report], options: RenderOptions) -> str:
    return inert_log("\n\n".join(block for report in reports for block in _blocks(report, options.verbose))) + "\n"


def _blocks(report: Report, verbose: bool) -> Iterator[str]:
    yield f"## {as_code(entries.name_of(report))}: {entries.status_label(report)}"
    if reason := entries.why_unfinished(report):
        yield f"**Not finished.** {as_prose(reason)}"
    yield f"**Summary.** {as_prose(report.summary)}"
    if models := entries.models_line(report):
        yield f"**Models.** {as_prose(models)}"
    if not entries.is_clear(report):
        yield f"**Next.** {as_prose(report.next_action)}"
    for group, members in groupby(entries.of_report(report), lambda each: each.group):
        if verbose or group not in ("passed", "unchecked"):
            rows = [_row(report, each) for each in members]
            yield f"### {entries.HEADINGS[group]} ({len(rows):,})"
            yield "\n".join([f"| {' | '.join(entries.COLUMNS)} |", "|---|---|---|---|", *rows])
    if notes := entries.notes(report):
        yield "\n".join(f"- Note: {as_prose(note)}" for note in notes)
    if report.run_id and report.status not in ("passed", "blocked"):
        yield f"Run {as_code(report.run_id)}."


def _row(report: Report, entry: Entry) -> str:
    verdict = [f"**{entry.verdict}**", entry.grade or ""]
    if report.status == "needs_human" and entry.group == "blocks" and entry.is_claim:
        verdict.append(f"id {as_code(entry.id)}")
    claim = ["" if entry.is_claim else f"Check {as_code(entry.rule)}", as_code(entry.quote)]
    source = [
        as_code(entry.actual or ""),
        *(as_prose(entries.labelled(label, text)) for label, text in entry.remarks),
        *(f"{as_code(each.locator)}: {as_code(shortened(each.quote, _EVIDENCE_QUOTE))}" for each in entry.evidence),
    ]
    cells = (verdict, [as_code(entries.position(report, entry))], claim, source)
    return f"| {' | '.join('<br>'.join(filter(None, cell)) for cell in cells)} |"


def as_code(text: str) -> str:
    text = printable(text)
    if "|" in text:  # parsers disagree on `\|` in a code span, and one that split the cell would end the span
        return "<code>" + re.sub(r"[:.@]", r"\\\g<0>", _escaped(text)) + "</code>"
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " * ("`" in text)
    return f"{fence}{padding}{text}{padding}{fence}" if text else ""


def as_prose(text: str) -> str:
    return " ".join(map(_word, printable(text).split(" ")))


def _word(word: str) -> str:
    if named := re.fullmatch(r"(\(?)`([^`]+)`([.,;:)]{0,2})", word):
        return f"{named[1]}{as_code(named[2])}{named[3]}"
    return as_code(word) if _LIVE.search(word) else _escaped(word)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text).replace("|", "&#124;")
