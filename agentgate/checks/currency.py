"""Layer 4: the documents that a draft rests on are current, not stale or superseded."""

import datetime
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple, Unpack

from agentgate.checks.citing import citations_in
from agentgate.checks.contract import TOOLS, Check, EarlyAndLate, Options, made
from agentgate.checks.sourcing import cited_documents, origins
from agentgate.checks.subject import Subject
from agentgate.core.errors import UsageError
from agentgate.core.records import Claim, Problem
from agentgate.sources.catalogue import Catalogue, CitedDocument
from agentgate.text.outline import Sentence
from agentgate.text.words import one_line, whole_occurrences

_LOOKS_BACK = (
    r"(?i)\b(?:replac|supersed|withdr[ae]w|repeal|retire|previous|former|earlier|no longer|used to|unlike|instead of"
    r"|(?:up|down) from)"
)


class _Use(NamedTuple):
    entry: CitedDocument
    sentence: Sentence
    claim: Claim | None = None
    """Where the use is a verdict's evidence, and not the draft's own word."""


async def _uses(draft: Subject) -> list[_Use]:
    """Each document that the draft cites, names by its id, copies, or owes a verdict to."""
    catalogue, outline = draft._setting.library.derived(Catalogue), draft._outline
    if not catalogue.fetchers and not any(each.date or each.superseded_by for each in catalogue.documents.values()):
        return []
    found = await cited_documents(draft)
    uses = [_Use(entry, each.sentence) for each in citations_in(draft) if (entry := found[each.name])]
    for name, path in catalogue.ids.items():
        is_no_word = re.search(r"\d", name) and re.search(r"[^\W\d]", name)
        for at in whole_occurrences(draft.text, name) if is_no_word else ():
            uses.append(_Use(CitedDocument(path, catalogue.documents[path]), outline.sentence_at(at)))
    # A copy of the draft is never evidence, so no verdict would give this one away.
    copies = [path for path, each in catalogue.documents.items() if each.text.strip() == draft.text.strip()]
    uses += [
        _Use(CitedDocument(path, catalogue.documents[path]), first)
        for path in copies
        for first in outline.sentences[:1]
    ]
    return [*uses, *_evidence(draft, catalogue)]


def _evidence(draft: Subject, catalogue: Catalogue) -> Iterator[_Use]:
    for claim in draft.claims:
        entries = [catalogue.listed(path) for path in sorted(origins(claim))]
        # A FAIL may rightly quote the old text beside the new one that refutes it.
        if claim.verdict == "PASS" or all(each and each.document.superseded_by for each in entries):
            yield from (_Use(each, draft._outline.sentence_at(claim.start), claim) for each in entries if each)


def not_superseded(**options: Unpack[Options]) -> Check:
    """Nothing rests on a document that another has replaced. On by default, and stop-ship."""

    async def run(draft: Subject) -> list[Problem]:
        catalogue = draft._setting.library.derived(Catalogue)
        uses = [use for use in await _uses(draft) if use.entry.document.superseded_by]
        distinct = {(use.entry.path, use.sentence.start): use for use in uses}
        comparisons = {place for place, use in distinct.items() if _is_a_comparison(use, catalogue)}
        compared = {path for path, _ in comparisons}
        flattened = cache(one_line)
        problems: dict[str, Problem] = {}
        for use in uses:
            path = use.entry.path
            if path in problems or (path, use.sentence.start) in comparisons:
                continue
            if (path in compared and _is_a_reference(use.sentence)) or _still_holds(use, catalogue, flattened):
                continue
            message = f"This rests on {use.entry.name}, which {catalogue.successors(use.entry)[-1]} has superseded."
            problems[path] = draft.problem(message, use.sentence.text, at=use.sentence.start)
        return list(problems.values())

    return made(EarlyAndLate, run, "not_superseded", TOOLS, options, "stop_ship")


def _is_a_comparison(use: _Use, catalogue: Catalogue) -> bool:
    """Whether the sentence itself says that the document is the old one, as in "POL-2025 replaces POL-2023"."""
    successors = catalogue.successors(use.entry)
    entries = filter(None, map(catalogue.listed, successors))
    names = [*successors, *(name for each in entries for name in (each.name, each.path.rpartition("/")[2]))]
    text = use.sentence.text
    return re.search(_LOOKS_BACK, text) is not None and any(name in text for name in names)


def _is_a_reference(sentence: Sentence) -> bool:
    return re.match(r"\[\^?\w+\]", sentence.text) is not None


def _still_holds(use: _Use, catalogue: Catalogue, flattened: Callable[[str], str]) -> bool:
    """Whether the evidence stands word for word in the current document too, as an unchanged clause does."""
    current = catalogue.listed(catalogue.successors(use.entry)[-1])
    if use.claim is None or current is None or current.document.superseded_by:
        return False
    text = flattened(current.document.text)
    quotes = [one_line(each.quote) for each in use.claim.evidence if each.locator.startswith(f"{use.entry.path}:")]
    # A report keeps only part of a long quote, so the draft's own figures must be there as well.
    figures = re.findall(r"\d+(?:[.,]\d+)*", re.sub(r"\[[^\[\]]*\]", "", use.claim.quote))
    pieces = [*quotes, *figures] if use.claim.verdict == "PASS" else quotes
    return all(next(whole_occurrences(text, piece), None) is not None for piece in pieces)


def not_stale(max_age_days: int = 365, *, today: datetime.date | None = None, **options: Unpack[Options]) -> Check:
    """No document that the draft rests on is dated more than `max_age_days` ago. A warning."""
    if not isinstance(max_age_days, int) or max_age_days < 0:
        raise UsageError(f"max_age_days is a number of days, not {max_age_days!r}.")

    async def run(draft: Subject) -> list[Problem]:
        now = today or datetime.date.today()
        problems: dict[str, Problem] = {}
        for entry, sentence, _ in await _uses(draft):
            date = entry.document.date
            if date and (now - date).days > max_age_days and entry.path not in problems:
                message = f"{entry.name} is dated {date}, more than {max_age_days} days ago, and may be out of date."
                problems[entry.path] = draft.problem(message, sentence.text, at=sentence.start)
        return list(problems.values())

    return made(EarlyAndLate, run, "not_stale", TOOLS, options, "warning")
