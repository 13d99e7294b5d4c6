"""The VERIFY step: rules, checks and the Verifier's model, cheapest first."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from agentgate.agents.hearing import Hearing
from agentgate.agents.intake import GivenDraft, new_run_id, take_in
from agentgate.agents.stretch import stretch
from agentgate.checks.citing import as_asked, citations_in, without_markers
from agentgate.checks.policy import Policy
from agentgate.checks.stack import halts
from agentgate.checks.subject import Question, Setting, Subject
from agentgate.core import footer
from agentgate.core.errors import InputError
from agentgate.core.events import Checked, Judged, Planned, Profile, Started, Verified
from agentgate.core.grounding import OwnWork
from agentgate.core.limits import Limits
from agentgate.core.memory import Memory
from agentgate.core.outline import Outline
from agentgate.core.planning import plan
from agentgate.core.records import CheckResult, Claim
from agentgate.core.report import Report, report_of
from agentgate.core.support import WordTest
from agentgate.core.vetting import Vetter, left_to_nobody
from agentgate.core.words import one_line, stems
from agentgate.extract.outline import outline
from agentgate.rules.builtin import lookup_tools
from agentgate.rules.engine import apply_rules
from agentgate.rules.rule import Case, Rule
from agentgate.sources.documents import Documents
from agentgate.sources.file_tools import tools_for
from agentgate.sources.library import Library, open_library
from agentgate.sources.source import Source
from agentgate.store.journal import EventLog, Journal, now
from agentgate.tools.meter import Meter, Subscriber
from agentgate.tools.threads import all_of
from agentgate.tools.tool import Tool

# Past this, each batch sees its own stretch of the draft, or tokens would grow with the square of its length.
_WHOLE_DRAFT_CHARS = 40_000
_EXCERPT_MARGIN_CHARS = 1000


@dataclass(frozen=True)
class Examiner:
    """What a Verifier brings to the step."""

    sources: tuple[Source, ...]
    tools: tuple[Tool, ...]
    rules: tuple[Rule, ...]
    deliverable: str | None
    word_test: WordTest | None
    hear: Callable[[str, Hearing], Awaitable[None]] | None
    """None where there are only rules."""

    def profile(self, policy: Policy, sources: Sequence[Source], emit_tools: Sequence[str] = ()) -> Profile:
        return Profile(
            stakes=policy.stakes,
            max_unverifiable=policy.max_unverifiable,
            checks=policy.check_names,
            sources=tuple(source.name for source in (*self.sources, *sources)),
            judges_prose=self.hear is not None,
            emit_tools=tuple(emit_tools),
        )


@dataclass
class Verification:
    """Verifies the current draft of one run, as often as the machine asks."""

    journal: Journal
    examiner: Examiner
    policy: Policy
    sources: Sequence[Source]
    _outlines: dict[str, Outline] = field(default_factory=dict)

    def outline_of(self, text: str) -> Outline:
        if text not in self._outlines:
            self._outlines[text] = outline(text)
        return self._outlines[text]

    async def perform(self, meter: Meter) -> None:
        with meter.span("agent", role="verifier") as span:
            state = self.journal.state
            drafts = [each.draft.text for each in state.inspections]
            hidden = {*state.written_paths, *filter(None, [state.start.document_path])}
            library = await open_library([*self.examiner.sources, *self.sources], drafts=drafts, hidden=hidden)
            await self._plan(library, meter.limits)
            current = self.journal.state.current
            setting = Setting(self.outline_of(current.draft.text), library, meter)
            if self.examiner.hear:
                setting = replace(setting, ask=partial(self._ask_of_documents, setting))
            await self._check(setting, before_model=True)
            if not halts(self.journal.state.current.checks):
                await self._judge(setting)
            await self._check(setting, before_model=False)
            meter.flush()
            self.journal.append(Verified(draft_hash=current.draft_hash, at=now()))
            span.counts = footer.counts(self.journal.state.current)

    async def _plan(self, library: Library, limits: Limits) -> None:
        state, examiner = self.journal.state, self.examiner
        current = state.current
        shape = self.outline_of(current.draft.text)
        _check_count(len(shape.sentences), "sentences", limits)
        ruled = await apply_rules(examiner.rules, Case(shape, library, examiner.deliverable))
        history = [(self.outline_of(old.draft.text), old.claims) for old in state.inspections if old.planned]
        claims, coverage = plan(
            shape,
            logged=current.draft.claims,
            ruled=ruled,
            memory=Memory(history, library.digest),
            judges_prose=examiner.hear is not None,
            places=current.places,
            max_claims=limits.max_claims,
        )
        _check_count(len(claims), "claims", limits)
        if examiner.hear is None:
            claims = [left_to_nobody(claim) if claim.is_open else claim for claim in claims]
        notes = (library.gap_note(),) if library.gaps else ()
        admitted = tuple(map(self.policy.admit, claims))
        self.journal.append(Planned(draft_hash=current.draft_hash, claims=admitted, coverage=coverage, notes=notes))

    async def _check(self, setting: Setting, *, before_model: bool) -> None:
        state = self.journal.state

        def record(results: tuple[CheckResult, ...]) -> None:
            self.journal.append(Checked(draft_hash=state.current.draft_hash, checks=results))

        draft = Subject(replace(setting, inspections=state.inspections))
        await self.policy.run_checks(draft, record, before_model=before_model)

    async def _judge(self, setting: Setting) -> None:
        current, library = self.journal.state.current, setting.library
        waiting = [claim for claim in current.claims if claim.is_open]
        if self.examiner.hear is None or not waiting:
            return
        # A user's tool takes the place of a built-in one of the same name.
        tools = {each.name: each for each in (*tools_for(library), *lookup_tools(library), *self.examiner.tools)}

        def record(claims: Sequence[Claim]) -> None:
            self.journal.append(Judged(draft_hash=current.draft_hash, claims=tuple(map(self.policy.admit, claims))))

        # A citation after a full stop is a sentence of its own, with nothing in it for a model to judge.
        citations = citations_in(Subject(setting))
        bare = {
            claim.id: claim.but(verdict="NO_FACT", judged_by="rule", reason="citation")
            for claim in (waiting if citations else ())
            if claim.may_be_no_fact
            and not claim.reopened
            and not stems(without_markers(citations, claim.quote, claim.start))
        }
        if bare:
            record(list(bare.values()))
        waiting = [claim for claim in waiting if claim.id not in bare]
        await self._hear([_Docket(waiting, list(tools.values()), library)], setting, record)

    async def _ask_of_documents(
        self, setting: Setting, questions: Sequence[Question], record: Callable[[Sequence[Claim]], None]
    ) -> None:
        """Whether cited documents support a claim: the same hearing, with those documents as the only source."""
        dockets: dict[frozenset[str], _Docket] = {}
        for claim, documents in questions:
            if (cited := frozenset(documents)) not in dockets:
                library = Library([Documents(documents)])
                dockets[cited] = _Docket([], tools_for(library), library)
            dockets[cited].claims.append(claim)
        await self._hear(dockets.values(), setting, record)

    async def _hear(
        self, dockets: Iterable["_Docket"], setting: Setting, record: Callable[[Sequence[Claim]], None]
    ) -> None:
        state, hear, meter = self.journal.state, self.examiner.hear, setting.meter
        own = OwnWork([one_line(each.draft.text) for each in state.inspections], state.written_texts)
        citations = citations_in(Subject(setting))
        turnstile = asyncio.Semaphore(meter.limits.concurrent_batches)
        has_failed = False

        async def hear_batch(batch: Sequence[Claim], docket: _Docket) -> None:
            nonlocal has_failed
            vetter = Vetter(setting.outline, own, docket.library.digest, self.examiner.word_test)
            written = {claim.id: claim for claim in batch}
            asked = [as_asked(claim, citations) for claim in batch]

            def record_as_written(claims: Sequence[Claim]) -> None:
                record([each.but(quote=written[each.id].quote, source=written[each.id].source) for each in claims])

            hearing = Hearing(asked, docket.tools, vetter, meter, record_as_written if citations else record)
            async with turnstile:
                if has_failed or hear is None:  # batches under way finish, but the rest do not each meet an outage
                    return
                try:
                    await hear(_shown(setting.outline.text, batch), hearing)
                except BaseException:
                    has_failed = True
                    raise

        size = meter.limits.batch_size
        await all_of(
            hear_batch(each.claims[at : at + size], each) for each in dockets for at in range(0, len(each.claims), size)
        )


class _Docket(NamedTuple):
    """Claims, and what they are judged against."""

    claims: list[Claim]
    tools: list[Tool]
    library: Library


def _check_count(count: int, what: str, limits: Limits) -> None:
    if count > limits.max_claims:
        raise InputError(
            f"The draft has {count:,} {what}, and the limit is {limits.max_claims:,}. Split it, or raise max_claims."
        )


def _shown(text: str, batch: Sequence[Claim]) -> str:
    if len(text) <= _WHOLE_DRAFT_CHARS:
        return text
    spans: list[tuple[int, int]] = []
    for claim in batch:
        start, end = max(0, claim.start - _EXCERPT_MARGIN_CHARS), claim.end + _EXCERPT_MARGIN_CHARS
        if spans and start <= spans[-1][1]:
            start, end = spans[-1][0], max(end, spans.pop()[1])
        spans.append((start, end))
    return "\n[…]\n".join(["", *(text[start:end] for start, end in spans), ""])


async def check_once(
    examiner: Examiner,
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
    intake = take_in(draft, policy, limits)
    start = {"run_id": new_run_id(), **intake.origin, **start}
    journal = Journal.begin(Started(at=now(), check_only=True, profile=examiner.profile(policy, sources), **start), log)
    journal.append(intake.event)
    meter = Meter(start["run_id"], limits, journal.append, policy.mask, subscribers)
    async with stretch(journal, meter):
        with meter.span("round") as span:
            await Verification(journal, examiner, policy, sources).perform(meter)
            span.counts = footer.counts(journal.state.current)
    report = report_of(journal.state)
    report._journal = journal
    return report
