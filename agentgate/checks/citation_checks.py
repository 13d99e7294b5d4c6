"""Checks of what a draft rests on: that cited documents exist, support their sentences, and are current."""

import datetime
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple, Unpack

from agentgate.checks import base, citation_parser
from agentgate.checks.base import TOOLS, Check, CheckContext, Options, Question, Remark, make_check
from agentgate.checks.citation_parser import References, by_sentence, citations_in, quotations, without_markers
from agentgate.core.errors import StepFailed, UsageError
from agentgate.core.records import WAITS_FOR_THE_END, Claim, Problem, digest
from agentgate.sources.catalogue import Catalogue, CitationError, CitationNotFound, CitedDocument
from agentgate.text.dates import dates
from agentgate.text.normalise import Plain
from agentgate.text.outline import Sentence
from agentgate.text.quantities import quantities
from agentgate.text.spans import Span
from agentgate.text.words import has_content, one_line, stems, whole_occurrences
from agentgate.tools.threads import all_of

_OBLIGATION = (
    r"(?i)\b(?:must|shall|(?:is|are) (?:required|obliged|obligated|entitled|prohibited|forbidden|not allowed)"
    r"|may not|ha(?:s|ve) to|mandatory|compulsory)\b|必须|不得|禁止"
)
_ABOUT_THE_DRAFT = (
    r"(?i)\W*(?:date|version|author|status|to|from|(?:last )?(?:updated|reviewed))\W{0,2}:.{0,60}$|\[\^[\w-]+\]:"
)
_EDITORS_WORDS = r"\[[^\[\]\d]{2,40}\](?!\()"  # [sic], [the customer]
_FETCHES_AT_ONCE = 8


async def _cited_documents(draft: CheckContext) -> dict[str, CitedDocument | None]:
    """Each cited name's document, or None if there is none. Not being able to tell ends the run in `error`."""
    found: dict[str, CitedDocument | None] = draft.cache.setdefault(CitedDocument, {})

    async def resolve(name: str) -> None:
        try:
            found[name] = await draft.catalogue.resolve(name, draft.meter.limits.tool_seconds)
        except CitationNotFound:
            found[name] = None
        except CitationError as error:
            raise StepFailed(error.code, f"A citation could not be checked. {error} Resume to try again.") from error

    names = [name for name in dict.fromkeys(each.name for each in citations_in(draft)) if name not in found]
    for at in range(0, len(names), _FETCHES_AT_ONCE):
        await all_of(map(resolve, names[at : at + _FETCHES_AT_ONCE]))
    return found


def citations(**options: Unpack[Options]) -> Check:
    """Each cited document or reference exists, and holds the words that are quoted from it. On by default."""

    async def run(draft: CheckContext) -> list[Problem] | Remark:
        found = await _cited_documents(draft)
        problems = []
        for each in citations_in(draft):
            if found[each.name] is None:
                message = f"No document has the id or name {each.name}."
                problems.append(draft.problem(message, draft.text[each.start : each.end], at=each.start))
        unlisted = list(draft.derived(References).unlisted(set(draft.catalogue.ids)))
        for (start, end, _), missing in () if draft.is_partial else unlisted:  # a footnote follows its marker
            message = f"No reference or footnote has the label {', '.join(missing)}. Add it, or correct the citation."
            problems.append(draft.problem(message, draft.text[start:end], at=start))
        as_read = cache(Plain)
        for at, words, cited in quotations(draft):
            entries = [entry for name in cited if (entry := found[name])]
            texts = [draft.library.peer_texts.get(each.path, each.document.text) for each in entries]
            readings = {words, re.sub(_EDITORS_WORDS, "…", words)}
            is_found = any(as_read(text).find_quotation(each) for text in texts for each in readings)
            if texts and stems(words) and not is_found:
                names = " or ".join(each.name for each in entries)
                problems.append(draft.problem(f"These quoted words are not in {names}.", words, at=at))
        return Remark(WAITS_FOR_THE_END) if unlisted and not problems else problems

    return make_check(run, "citations", TOOLS, options, base.BeforeModel)


def citation_support(**options: Unpack[Options]) -> Check:
    """The documents that a sentence cites support it, by the Verifier's model and its receipts. On by default."""
    name = options.get("name", "citation_support")

    async def run(draft: CheckContext) -> list[Problem] | Remark:
        if not citations_in(draft):
            return []
        if draft.ask is None:
            return Remark("The Verifier has no model to judge it.", is_skip=True)
        # An earlier failure stands, without asking again, while the sentence and the documents are unchanged.
        earlier = {
            (one_line(problem.quote or ""), problem.message)
            for _, result in draft.results_of(name)
            for problem in result.details
        }
        problems, questions, pending = draft.found_so_far, list[Question](), dict[str, Problem]()
        for sentence, entries in _unconfirmed(draft, await _cited_documents(draft)):
            unsupported = draft.problem(_unsupported(entries), sentence.text, at=sentence.start)
            if (one_line(sentence.text, base.MAX_QUOTE_CHARS), unsupported.message) in earlier:
                problems.append(unsupported)
                continue
            claim = _question(draft, sentence, f"s{len(questions) + 1}", entries)
            pending[claim.id] = unsupported
            questions.append((claim, {each.path: each.document for each in entries}))

        def take(judged: Sequence[Claim]) -> None:
            problems.extend(pending.pop(each.id) for each in judged if each.verdict != "PASS" and each.id in pending)

        await draft.ask(questions, take)
        return sorted(problems, key=lambda problem: (problem.line, problem.column))

    return make_check(run, "citation_support", TOOLS, options, base.AsksModel)


def _unconfirmed(
    draft: CheckContext, found: dict[str, CitedDocument | None]
) -> Iterator[tuple[Sentence, list[CitedDocument]]]:
    """Cited sentences whose verdicts do not already rest on the cited documents. What failed is blocked anyway."""
    claims: dict[int, list[Claim]] = defaultdict(list)
    for claim in draft.claims:
        claims[draft.outline.sentence_at(claim.start).start].append(claim)
    for start, cited in by_sentence(draft).items():
        entries = list({entry.path: entry for each in cited if (entry := found[each.name])}.values())
        facts = [claim for claim in claims[start] if claim.verdict != "NO_FACT"]
        by_model = [claim for claim in facts if claim.judged_by == "verifier"]
        paths = {each.path for each in entries}
        is_settled = all(claim.verdict == "PASS" and _origins(claim) <= paths for claim in by_model or facts)
        if entries and not is_settled and not any(claim.failed for claim in facts):
            yield cited[0].sentence, entries


def _origins(claim: Claim) -> set[str]:
    """The files and tools that a claim's evidence came from."""
    return {re.sub(r":\d+$", "", each.locator) for each in claim.evidence}


def _unsupported(entries: Sequence[CitedDocument]) -> str:
    named = " and ".join(f"{each.name} (text {digest(each.document.text)[:8]})" for each in entries)
    return f"This cites {named}, where nothing supports it. Cite the document that does, or delete it."


def _question(draft: CheckContext, sentence: Sentence, claim_id: str, entries: Sequence[CitedDocument]) -> Claim:
    line, column = draft.outline.position(sentence.start)
    return Claim(
        id=claim_id,
        text=sentence.text,
        quote=sentence.text,
        start=sentence.start,
        line=line,
        column=column,
        section=one_line(" > ".join(sentence.block.headings), 300),
        origin="logged",
        source=", ".join(each.path for each in entries),
    )


def key_claims_cited(is_key: Callable[[str], object] | None = None, **options: Unpack[Options]) -> Check:
    """Each sentence with a number, a date or an obligation has a citation. `is_key(sentence)` replaces that test.

    What the Verifier found to be the writer's own, such as a recommendation or a risk, needs none.
    """
    if is_key is not None and not callable(is_key):
        raise UsageError(f"`is_key` is a function of one sentence, not {type(is_key).__name__}.")

    def run(draft: CheckContext) -> Iterator[Problem]:
        cited, markers = by_sentence(draft), citations_in(draft)
        reads_links = any(tool.name == "fetch_url" for each in draft.library.sources for tool in each.tools())
        own = _writers_own(draft)
        for sentence in draft.outline.sentences:
            if sentence.start in cited or not _is_a_statement(sentence):
                continue
            if reads_links and re.search("https?://", sentence.text):
                continue
            rest = base.blanked(sentence.text, own[sentence.start])
            if has_content(rest) and (is_key or _is_key)(without_markers(markers, rest, sentence.start)):
                message = "This key claim has no citation. Put its document's id after it, in square brackets."
                yield draft.problem(message, sentence.text, at=sentence.start)

    return make_check(run, "key_claims_cited", TOOLS, options)


def _writers_own(draft: CheckContext) -> dict[int, list[Span]]:
    """By the start of each sentence, the spans that the Verifier took for no fact, or for the writer's own."""
    blanks: dict[int, list[Span]] = defaultdict(list)
    for claim in draft.claims:
        spans = [span for step in claim.steps if step.own for span in Plain(claim.quote).find(step.draft)]
        sentence = draft.outline.sentence_at(claim.start)
        at = claim.start - sentence.start
        for start, end in [(0, len(claim.quote))] if claim.verdict == "NO_FACT" else spans:
            blanks[sentence.start].append((at + start, at + end))
    return blanks


def _is_a_statement(sentence: Sentence) -> bool:
    return (
        sentence.block.kind in ("paragraph", "item", "row")
        and not citation_parser.is_in_references(sentence.block)
        and not re.match(_ABOUT_THE_DRAFT, sentence.text)
    )


def _is_key(sentence: str) -> bool:
    prose = re.sub(r"`[^`]*`|\b[A-Za-z]+-\d[\w.-]*|https?://\S+", " ", sentence)
    return bool(re.search(_OBLIGATION, prose) or any(quantities(prose)) or dates(prose))


class _Use(NamedTuple):
    entry: CitedDocument
    sentence: Sentence
    claim: Claim | None = None
    """Set if the document is a PASS's evidence, and the draft itself does not name it."""


async def _uses(draft: CheckContext) -> list[_Use]:
    """Each document that the draft cites, names by its id, copies, or owes a PASS to."""
    catalogue, outline = draft.catalogue, draft.outline
    if not catalogue.fetchers and not any(each.date or each.superseded_by for each in catalogue.documents.values()):
        return []
    found = await _cited_documents(draft)
    uses = [_Use(entry, each.sentence) for each in citations_in(draft) if (entry := found[each.name])]
    for name, path in catalogue.ids.items():
        is_an_id = re.search(r"\d", name) and re.search(r"[^\W\d]", name)
        for at in whole_occurrences(draft.shown, name) if is_an_id else ():
            uses.append(_Use(CitedDocument(path, catalogue.documents[path]), outline.sentence_at(at)))
    # A copy of the draft is never evidence, so no verdict would show this use.
    for path, document in catalogue.documents.items():
        if outline.sentences and document.text.strip() == draft.text.strip():
            uses.append(_Use(CitedDocument(path, document), outline.sentences[0]))
    for claim in (each for each in draft.claims if each.verdict == "PASS"):
        entries = filter(None, map(catalogue.listed, sorted(_origins(claim))))
        uses += [_Use(each, outline.sentence_at(claim.start), claim) for each in entries]
    return uses


def not_superseded(**options: Unpack[Options]) -> Check:
    """Nothing rests on a document that another has replaced. On by default, and stop-ship."""

    async def run(draft: CheckContext) -> list[Problem]:
        catalogue = draft.catalogue
        every = await _uses(draft)
        cited = {(use.entry.path, use.sentence.start) for use in every if use.claim is None}
        uses = [use for use in every if use.entry.document.superseded_by]
        distinct = {(use.entry.path, use.sentence.start): use for use in uses}
        comparisons = {place for place, use in distinct.items() if _is_a_comparison(use, draft, cited)}
        compared = {path for path, _ in comparisons}
        flattened = cache(one_line)
        problems: dict[str, Problem] = {}
        for use in uses:
            path = use.entry.path
            if path in problems or (path, use.sentence.start) in comparisons:
                continue
            is_a_reference = use.sentence.end - 1 in draft.derived(References).in_list
            if (path in compared and is_a_reference) or _still_holds(use, catalogue, flattened):
                continue
            message = f"This rests on {use.entry.name}, which {catalogue.successors(use.entry)[-1]} has superseded."
            problems[path] = draft.problem(message, use.sentence.text, at=use.sentence.start)
        return list(problems.values())

    return make_check(run, "not_superseded", TOOLS, {"severity": "stop_ship", **options}, base.BeforeAndAfterModel)


def _is_a_comparison(use: _Use, draft: CheckContext, cited: set[tuple[str, int]]) -> bool:
    """Whether the sentence also cites or names a successor. What it says of the two is for the Verifier to judge."""
    successors, text = draft.catalogue.successors(use.entry), draft.shown[use.sentence.start : use.sentence.end]
    entries = list(filter(None, map(draft.catalogue.listed, successors)))
    names = [*successors, *(name for each in entries for name in (each.name, each.path.rpartition("/")[2]))]
    is_named = any(True for name in names for _ in whole_occurrences(text, name))
    return is_named or any((each.path, use.sentence.start) in cited for each in entries)


def _still_holds(use: _Use, catalogue: Catalogue, flattened: Callable[[str], str]) -> bool:
    """Whether the evidence stands word for word in the current document too, as an unchanged clause does."""
    current = catalogue.listed(catalogue.successors(use.entry)[-1])
    if use.claim is None or current is None or current.document.superseded_by:
        return False
    text = flattened(current.document.text)
    quotes = [one_line(each.quote) for each in use.claim.evidence if each.locator.startswith(f"{use.entry.path}:")]
    # A report keeps only part of a long quote, so the draft's own figures must be there as well.
    figures = re.findall(r"\d+(?:[.,]\d+)*", re.sub(r"\[[^\[\]]*\]", "", use.claim.quote))
    return all(next(whole_occurrences(text, piece), None) is not None for piece in (*quotes, *figures))


def not_stale(max_age_days: int = 365, *, today: datetime.date | None = None, **options: Unpack[Options]) -> Check:
    """No document that the draft rests on is dated more than `max_age_days` ago. A warning."""
    if not isinstance(max_age_days, int) or max_age_days < 0:
        raise UsageError(f"max_age_days is a number of days, not {max_age_days!r}.")

    async def run(draft: CheckContext) -> list[Problem]:
        now = today or datetime.date.today()
        problems: dict[str, Problem] = {}
        for entry, sentence, _ in await _uses(draft):
            date = entry.document.date
            if date and (now - date).days > max_age_days and entry.path not in problems:
                message = f"{entry.name} is dated {date}, more than {max_age_days} days ago, and may be out of date."
                problems[entry.path] = draft.problem(message, sentence.text, at=sentence.start)
        return list(problems.values())

    return make_check(run, "not_stale", TOOLS, {"severity": "warning", **options}, base.BeforeAndAfterModel)
