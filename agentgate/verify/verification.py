"""The VERIFY step: rules, checks and the Verifier's model, cheapest first."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

from agentgate.checks.base import CheckContext
from agentgate.checks.citation_parser import citations_in, with_markers_blanked
from agentgate.checks.policy import Policy
from agentgate.checks.runner import halts
from agentgate.core import footer
from agentgate.core.errors import InputError
from agentgate.core.events import Checked, Planned, Started, Verified
from agentgate.core.limits import Limits
from agentgate.core.records import THE_WORK, CheckResult, Claim, LoggedClaim
from agentgate.core.report import Report, report_of
from agentgate.core.state import DraftState, State
from agentgate.error_boundary import error_boundary
from agentgate.load_draft import GivenDraft, load_draft, new_run_id
from agentgate.rules.engine import apply_rules
from agentgate.rules.rule import Case
from agentgate.sources.catalogue import Catalogue
from agentgate.sources.library import Library, beside_the_loop, open_library
from agentgate.sources.source import Source
from agentgate.store.journal import EventLog, Journal, now
from agentgate.text.blocks import has_more_literals, has_more_sentences, outline
from agentgate.text.fields import TEXT, outline_of_fields, path_of
from agentgate.text.outline import Outline, without_markup
from agentgate.text.secrets import find_secrets
from agentgate.tools.meter import Meter, Subscriber
from agentgate.verify.config import VerifierConfig
from agentgate.verify.dispatch import Dispatcher
from agentgate.verify.memory import FailMemory
from agentgate.verify.plan import plan
from agentgate.verify.verdicts import left_to_nobody

_QUICK_TO_PARSE_CHARS = 200_000


@cache
def preload() -> None:
    """Import and compile what every check needs, or the first would hold its event loop for that."""
    find_secrets(outline("A draft.").text)


@dataclass
class Verification:
    """Verifies the current draft of one run, as often as the machine asks."""

    journal: Journal
    config: VerifierConfig
    policy: Policy
    sources: Sequence[Source]
    _outlines: dict[str, Outline] = field(default_factory=dict)

    def outline_of(self, draft: DraftState) -> Outline:
        text = draft.draft.text
        if draft.choices is not None:
            return outline_of_fields(text, draft.choices)
        if text not in self._outlines:
            self._outlines[text] = outline(text, self.journal.state.start.document_path)
        return self._outlines[text]

    async def perform(self, meter: Meter) -> None:
        with meter.span("agent", role="verifier") as span:
            state = self.journal.state
            sources = [*self.config.sources, *self.sources]
            library = await open_library(
                sources,
                drafts=_may_be_copied(state, sources),
                hidden=[*filter(None, [state.start.document_path])],
                written=state.written_paths,
                peers=state.start.peer_paths,
            )
            context = await library.beside_the_loop(partial(self._context, library, meter), state.current.draft.text)
            await library.check_reachable(
                meter.limits.tool_seconds, has_judge=self.config.judge is not None, has_rules=bool(self.config.rules)
            )
            await self._plan(context)
            dispatcher = Dispatcher(self.journal, self.config, context, partial(self._admit, library))
            if self.config.judge:
                context = replace(context, ask=dispatcher.ask_of_documents)
            await self._check(context, before_model=True)
            if not halts(self.journal.state.current.checks):
                await dispatcher.judge_open_claims()
            await self._check(context, before_model=False)
            meter.flush()
            self.journal.append(Verified(draft_hash=state.current.draft_hash, at=now()))
            span.counts = footer.counts(self.journal.state.current)

    def _context(self, library: Library, meter: Meter) -> CheckContext:
        _check_length(self.journal.state.current, meter.limits, library, has_judge=self.config.judge is not None)
        fetchers = library.derived(Catalogue).fetchers
        library.check_readable(has_tools=bool(self.config.tools or self.config.rules or fetchers))
        state = self.journal.state
        return CheckContext(self.outline_of(state.current), library, meter, is_partial=state.start.is_partial)

    async def _plan(self, context: CheckContext) -> None:
        is_prose = self.journal.state.current.choices is None
        _check_count(len(context.outline.sentences), "sentences", context.meter.limits)
        ruled = await (self._rule_on_prose(context) if is_prose else self._rule_on_fields(context))
        texts = max((each.draft.text for each in self.journal.state.drafts), key=len)
        self.journal.append(await context.library.beside_the_loop(partial(self._planned, context, ruled), texts))

    def _planned(self, context: CheckContext, ruled: list[Claim]) -> Planned:
        state, config = self.journal.state, self.config
        current, parsed, library, limits = state.current, context.outline, context.library, context.meter.limits
        ruled = [_unless_too_little(claim, library) for claim in ruled]
        history = [(self.outline_of(old), old.claims) for old in state.drafts if old.planned]
        claims, coverage = plan(
            parsed,
            logged=current.draft.claims,
            ruled=ruled,
            memory=FailMemory(history, library.digest, state.start.earlier_tasks_drafts),
            judges_prose=config.judge is not None,
            places=current.places,
            max_claims=limits.max_claims,
        )
        _check_count(len(claims), "claims", limits)
        claims = [claim for claim in claims if claim.end > state.start.checked_from]
        if current.choices is not None:
            claims = [_as_field(claim, parsed) for claim in claims]
        if current.choices is not None or state.start.chat is not None:
            claims = [claim.but(no_footer=True) for claim in claims]
        if config.judge is None:
            claims = [left_to_nobody(claim) if claim.is_open else claim for claim in claims]
        # What a draft's file lost is missing from its revisions too.
        of_file = (note for each in state.drafts for note in each.file_notes)
        notes = tuple(dict.fromkeys((*of_file, *library.notes())))
        # A verifier's PASS in a plan comes from memory, and was admitted when it was given.
        admitted = tuple(
            claim if (claim.verdict, claim.judged_by) == ("PASS", "verifier") else self._admit(library, claim)
            for claim in claims
        )
        return Planned(
            draft_hash=current.draft_hash,
            claims=admitted,
            coverage=coverage,
            notes=notes,
            source_lines=library.footer_lines,
        )

    async def _rule_on_prose(self, context: CheckContext) -> list[Claim]:
        config, parsed, library = self.config, context.outline, context.library
        # With no source to look in, the built-in rules only find claims, and a logged quote already holds its own.
        only_finds = config.judge and not (config.rules or library.sources or config.deliverable)

        def as_ruled() -> Outline:
            left = _without_logged(parsed, self.journal.state.current.draft.claims) if only_finds else parsed
            return with_markers_blanked(without_markup(left), citations_in(context))

        to_rule = await library.beside_the_loop(as_ruled, parsed.text)
        ruled = await apply_rules(config.rules, Case(to_rule, library, config.deliverable), parsed.text)
        return [_open_if_removed(claim, parsed, library) for claim in ruled]

    async def _rule_on_fields(self, context: CheckContext) -> list[Claim]:
        """One claim for each leaf. The built-in rules read prose, so only the user's own run."""
        config, parsed = self.config, context.outline
        config.require_judge("A typed value")
        ruled = await apply_rules(config.rules, Case(parsed, context.library, config.deliverable), built_in=False)
        taken = {(claim.start, claim.end) for claim in ruled}
        leaves = (each for each in parsed.sentences if (each.start, each.end) not in taken)
        return [*ruled, *(Claim(text=each.text, quote=each.text, start=each.start) for each in leaves)]

    def _admit(self, library: Library, claim: Claim) -> Claim:
        only_warns = claim.verdict == "SUSPECTED" and self.config.suspicions == "warn" and not claim.no_footer
        if only_warns != claim.only_warns:
            claim = claim.but(only_warns=only_warns)
        if claim.verdict not in ("PASS", "NO_FACT", "UNCHECKED") and library.may_be_mended(claim.basis):
            claim = claim.but(basis={THE_WORK: library.digest(THE_WORK)} | claim.basis)
        return self.policy.admit(_with_places(claim, library))

    async def _check(self, context: CheckContext, *, before_model: bool) -> None:
        state = self.journal.state

        def record(results: tuple[CheckResult, ...]) -> None:
            self.journal.append(Checked(draft_hash=state.current.draft_hash, checks=results))

        draft = replace(context, drafts=state.drafts)
        await self.policy.run_checks(draft, record, before_model=before_model)


def _open_if_removed(claim: Claim, parsed: Outline, library: Library) -> Claim:
    """A true account of a change names what it removed. Only a reader can tell that from calling it still there."""
    is_missing = (
        claim.verdict in ("FAIL", "SUSPECTED") and claim.category != "other" and library.was_removed(claim.quote)
    )
    if not is_missing or parsed.sentence_at(claim.start).block.kind == "code":
        return claim
    why = "The change removed it, and no rule can tell whether the draft says so."
    return Claim(text=claim.text, quote=claim.quote, start=claim.start, category=claim.category, why=why)


def _unless_too_little(claim: Claim, library: Library) -> Claim:
    """A rule's PASS on lines that their source holds to be too little is left open."""
    places = (each.locator.rpartition(":") for each in claim.evidence if claim.verdict == "PASS")
    if library.why_not_enough((path, int(line)) for path, _, line in places if line.isdecimal()):
        return claim.but(verdict="UNCHECKED", judged_by=None, reason=None, evidence=())
    return claim


def _as_field(claim: Claim, parsed: Outline) -> Claim:
    """Free text may be a courtesy. A number, a choice or a single word is always a claim."""
    leaf = parsed.sentence_at(claim.start)
    is_free_text = leaf.block.language == TEXT and " " in leaf.text and not claim.replaces
    return claim.but(path=path_of(leaf), text=f"{path_of(leaf)}: {leaf.text}", section="", may_be_no_fact=is_free_text)


def _may_be_copied(state: State, sources: Sequence[Source]) -> list[str]:
    """Texts in memory were there before the Drafter wrote, so a line of them that it repeats is no copy of its own."""
    if state.start.chat is not None or state.current.choices is not None:
        return []  # these are never saved as files, and may well repeat a whole source
    if state.start.check_only or any(source.on_disk("") for source in sources):
        return state.own_drafts
    return [text for text in state.own_drafts if "\n" in text.strip()]


def _without_logged(parsed: Outline, logged: Sequence[LoggedClaim]) -> Outline:
    """The outline less the blocks of which each sentence is a logged quote."""
    quotes = {claim.quote.strip().removesuffix(".") for claim in logged}
    left = {sentence.block.start for sentence in parsed.sentences if sentence.text.removesuffix(".") not in quotes}
    blocks = tuple(block for block in parsed.blocks if block.start in left)
    return Outline(parsed.text, blocks, tuple(each for each in parsed.sentences if each.block.start in left))


def _with_places(claim: Claim, library: Library) -> Claim:
    """Nobody can find a line of a PDF, so such evidence gets its page or heading too."""
    places = [library.place(each.locator) for each in claim.evidence] if library.paths else []
    if not any(places):
        return claim
    return claim.but(evidence=tuple(each.but(location=at) for each, at in zip(claim.evidence, places, strict=True)))


def _check_length(draft: DraftState, limits: Limits, library: Library, *, has_judge: bool) -> None:
    """Parsing and ruling on a huge draft takes minutes, so one that is plainly past the limit is refused first."""
    text, limit = draft.draft.text, limits.max_claims
    if len(text) <= _QUICK_TO_PARSE_CHARS or draft.choices is not None:
        return
    if has_more_sentences(text, limit):
        raise InputError(f"The draft has more than {limit:,} sentences, the limit. Split it, or raise max_claims.")
    # For a model, a figure is part of its sentence's claim. So is a name, unless the rules can look it up.
    if (library.has_file_sources or not has_judge) and has_more_literals(text, limit, with_figures=not has_judge):
        raise InputError(
            f"The draft has more than {limit:,} names and figures to check, the limit. Split it, or raise max_claims."
        )


def _check_count(count: int, what: str, limits: Limits) -> None:
    if count > limits.max_claims:
        raise InputError(
            f"The draft has {count:,} {what}, and the limit is {limits.max_claims:,}. Split it, or raise max_claims."
        )


async def check_once(
    config: VerifierConfig,
    policy: Policy,
    draft: GivenDraft,
    sources: Sequence[Source],
    limits: Limits,
    *,
    log: EventLog | None = None,
    subscribers: Sequence[Subscriber] = (),
    **start: Any,
) -> Report:
    """A run of one pass, with no Drafter and nothing emitted. `start` holds further fields of `Started`."""
    load = partial(load_draft, draft, policy, limits, may_be_empty=True)
    text = draft if isinstance(draft, str) else None
    loaded = await beside_the_loop([*config.sources, *sources], load, text, is_new=True)
    if loaded.typed:
        config.require_judge("A typed value")
    start = {"run_id": new_run_id(), **loaded.origin, **start}
    started = Started(at=now(), check_only=True, profile=config.profile(policy, sources), **start)
    journal = Journal.begin(started, log, loaded.event)
    meter = Meter(start["run_id"], limits, journal.append, policy.mask, subscribers)
    async with journal.writing(), error_boundary(journal, meter):
        with meter.span("round") as span:
            await Verification(journal, config, policy, sources).perform(meter)
            span.counts = footer.counts(journal.state.current)
    report = report_of(journal.stored)
    report._journal = journal  # noqa: SLF001
    return report
