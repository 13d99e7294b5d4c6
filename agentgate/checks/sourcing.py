"""Layer 4: citations lead to documents that say what the draft says, and key claims have one."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Unpack

from agentgate.checks.citing import CitationMarker, by_sentence, citations_in, quotations, without_markers
from agentgate.checks.contract import MAX_QUOTE_CHARS, TOOLS, AsksModel, Check, Early, Options, Remark, made
from agentgate.checks.references import is_in_references, references_in
from agentgate.checks.subject import Question, Subject
from agentgate.core.errors import StepFailed, UsageError
from agentgate.core.records import Claim, Problem, digest
from agentgate.sources.catalogue import Catalogue, CitationError, CitationNotFound, CitedDocument
from agentgate.text.dates import dates
from agentgate.text.normalise import Plain
from agentgate.text.outline import Sentence
from agentgate.text.quantities import quantities
from agentgate.text.words import one_line, stems
from agentgate.tools.threads import all_of

_OBLIGATION = (
    r"(?i)\b(?:must|shall|(?:is|are) (?:required|obliged|obligated|entitled|prohibited|forbidden|not allowed)"
    r"|may not|ha(?:s|ve) to|mandatory|compulsory)\b|必须|不得|禁止"
)
_ABOUT_THE_DRAFT = (
    r"(?i)\W*(?:date|version|author|status|to|from|(?:last )?(?:updated|reviewed))\W{0,2}:.{0,60}$|\[\^[\w-]+\]:"
)
_FETCHES_AT_ONCE = 8


async def cited_documents(draft: Subject) -> dict[str, CitedDocument | None]:
    """Each cited name's document, or None if there is none. Not being able to tell ends the run in `error`."""
    setting = draft._setting
    catalogue = setting.library.derived(Catalogue)
    found: dict[str, CitedDocument | None] = setting.shared.setdefault(CitedDocument, {})

    async def resolve(name: str) -> None:
        try:
            found[name] = await catalogue.resolve(name, setting.meter.limits.tool_seconds)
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

    async def run(draft: Subject) -> list[Problem]:
        found = await cited_documents(draft)
        problems = [
            draft.problem(f"No document has the id or name {each.name}.", _marker(draft, each), at=each.start)
            for each in citations_in(draft)
            if found[each.name] is None
        ]
        problems += _unlisted(draft)
        as_read = cache(Plain)
        for at, words, cited in quotations(draft):
            entries = [entry for name in cited if (entry := found[name])]
            texts = [draft._setting.library.peer_texts.get(each.path, each.document.text) for each in entries]
            if texts and stems(words) and not any(as_read(text).find_quotation(words) for text in texts):
                names = " or ".join(each.name for each in entries)
                problems.append(draft.problem(f"These quoted words are not in {names}.", words, at=at))
        return problems

    return made(Early, run, "citations", TOOLS, options)


def _unlisted(draft: Subject) -> Iterator[Problem]:
    ids = set(draft._setting.library.derived(Catalogue).ids)
    for (start, end, _), missing in references_in(draft).unlisted(ids):
        message = f"No reference or footnote has the label {', '.join(missing)}. Add it, or correct the citation."
        yield draft.problem(message, draft.text[start:end], at=start)


def _marker(draft: Subject, citation: CitationMarker) -> str:
    return draft.text[citation.start : citation.end]


def citation_support(**options: Unpack[Options]) -> Check:
    """The documents that a sentence cites support it, by the Verifier's model and its receipts. On by default."""
    name = options.get("name", "citation_support")

    async def run(draft: Subject) -> list[Problem] | Remark:
        if not citations_in(draft):
            return []
        if draft._setting.ask is None:
            return Remark("The Verifier has no model to judge it.", is_skip=True)
        # A FAIL stands, unasked, for as long as the sentence and the documents do.
        earlier = {
            (one_line(problem.quote or ""), problem.message)
            for _, result in draft._setting.results_of(name)
            for problem in result.details
        }
        problems, questions, objections = draft._unfinished, list[Question](), dict[str, Problem]()
        for sentence, entries in _in_doubt(draft, await cited_documents(draft)):
            objection = draft.problem(_objection(entries), sentence.text, at=sentence.start)
            if (one_line(sentence.text, MAX_QUOTE_CHARS), objection.message) in earlier:
                problems.append(objection)
                continue
            claim = _question(draft, sentence, f"s{len(questions) + 1}", entries)
            objections[claim.id] = objection
            questions.append((claim, {each.path: each.document for each in entries}))

        def take(judged: Sequence[Claim]) -> None:
            problems.extend(
                objections.pop(each.id) for each in judged if each.verdict != "PASS" and each.id in objections
            )

        await draft._setting.ask(questions, take)
        return sorted(problems, key=lambda problem: (problem.line, problem.column))

    return made(AsksModel, run, "citation_support", TOOLS, options)


def _in_doubt(draft: Subject, found: dict[str, CitedDocument | None]) -> Iterator[tuple[Sentence, list[CitedDocument]]]:
    """Cited sentences whose verdicts do not already rest on the cited documents. What failed is blocked anyway."""
    claims: dict[int, list[Claim]] = defaultdict(list)
    for claim in draft.claims:
        claims[draft._outline.sentence_at(claim.start).start].append(claim)
    for start, cited in by_sentence(draft).items():
        entries = list({entry.path: entry for each in cited if (entry := found[each.name])}.values())
        facts = [claim for claim in claims[start] if claim.verdict != "NO_FACT"]
        by_model = [claim for claim in facts if claim.judged_by == "verifier"]
        paths = {each.path for each in entries}
        is_settled = all(claim.verdict == "PASS" and origins(claim) <= paths for claim in by_model or facts)
        if entries and not is_settled and not any(claim.failed for claim in facts):
            yield cited[0].sentence, entries


def origins(claim: Claim) -> set[str]:
    """The files and tools that a claim's evidence came from."""
    return {re.sub(r":\d+$", "", each.locator) for each in claim.evidence}


def _objection(entries: Sequence[CitedDocument]) -> str:
    named = " and ".join(f"{each.name} (text {digest(each.document.text)[:8]})" for each in entries)
    return f"This cites {named}, where nothing supports it. Cite the document that does, or delete it."


def _question(draft: Subject, sentence: Sentence, claim_id: str, entries: Sequence[CitedDocument]) -> Claim:
    line, column = draft._outline.position(sentence.start)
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
    """Each sentence with a number, a date or an obligation has a citation. `is_key(sentence)` replaces that test."""
    if is_key is not None and not callable(is_key):
        raise UsageError(f"`is_key` is a function of one sentence, not {type(is_key).__name__}.")

    def run(draft: Subject) -> Iterator[Problem]:
        cited, markers = by_sentence(draft), citations_in(draft)
        reads_links = any(tool.name == "fetch_url" for each in draft._setting.library.sources for tool in each.tools())
        for sentence in draft._outline.sentences:
            if sentence.start in cited or not _is_a_statement(sentence):
                continue
            if reads_links and re.search("https?://", sentence.text):
                continue
            if (is_key or _is_key)(without_markers(markers, sentence.text, sentence.start)):
                message = "This key claim has no citation. Put its document's id after it, in square brackets."
                yield draft.problem(message, sentence.text, at=sentence.start)

    return made(Early, run, "key_claims_cited", TOOLS, options)


def _is_a_statement(sentence: Sentence) -> bool:
    return (
        sentence.block.kind in ("paragraph", "item", "row")
        and not is_in_references(sentence.block)
        and not re.match(_ABOUT_THE_DRAFT, sentence.text)
    )


def _is_key(sentence: str) -> bool:
    prose = re.sub(r"`[^`]*`|\b[A-Za-z]+-\d[\w.-]*|https?://\S+", " ", sentence)
    return bool(re.search(_OBLIGATION, prose) or any(quantities(prose)) or dates(prose))
