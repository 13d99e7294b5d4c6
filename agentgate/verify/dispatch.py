"""Sends what the rules left open to the Verifier, in concurrent batches."""

import asyncio
import datetime
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from agentgate.checks.base import CheckContext, Question
from agentgate.checks.citation_parser import as_asked, citations_in, without_markers
from agentgate.core.events import Judged
from agentgate.core.records import Claim, Evidence
from agentgate.sources.catalogue import Catalogue
from agentgate.sources.documents import Documents, check_citation, search
from agentgate.sources.file_tools import tools_for, why_not_absent
from agentgate.sources.library import Library
from agentgate.store.journal import Journal
from agentgate.text.dates import Day
from agentgate.text.words import one_line, stems
from agentgate.tools.threads import all_of, in_thread
from agentgate.tools.tool import Tool
from agentgate.verify.batch import BatchSources, ClaimBatch, Passages
from agentgate.verify.config import VerifierConfig
from agentgate.verify.evidence import OwnWork
from agentgate.verify.lookups import lookup_tools
from agentgate.verify.passages import SmallSources, found_for
from agentgate.verify.verdicts import VerdictValidator

# Past this, each batch sees its own stretch of the draft, or tokens would grow with the square of its length.
_WHOLE_DRAFT_CHARS = 40_000
_EXCERPT_MARGIN_CHARS = 1000


class _Group(NamedTuple):
    """Claims, and what they are judged against."""

    claims: list[Claim]
    tools: list[Tool]
    library: Library


@dataclass(frozen=True)
class Dispatcher:
    journal: Journal
    config: VerifierConfig
    context: CheckContext
    admit: Callable[[Claim], Claim]
    _indexing: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Concurrent batches would each build the same index."""

    async def judge_open_claims(self) -> None:
        current, library = self.journal.state.current, self.context.library
        waiting = [claim for claim in current.claims if claim.is_open]
        if self.config.judge is None or not waiting:
            return
        # A user's tool takes the place of a built-in one of the same name.
        tools = {each.name: each for each in (*tools_for(library, lookup_tools(library)), *self.config.tools)}

        def record(claims: Sequence[Claim]) -> None:
            self.journal.append(Judged(draft_hash=current.draft_hash, claims=tuple(map(self.admit, claims))))

        # A citation after a full stop is a sentence of its own, with nothing in it for a model to judge.
        citations = citations_in(self.context)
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
        await self._judge([_Group(waiting, list(tools.values()), library)], record)

    async def ask_of_documents(self, questions: Sequence[Question], record: Callable[[Sequence[Claim]], None]) -> None:
        """Whether cited documents support a claim: the same judging, with those documents as the only source."""
        groups: dict[frozenset[str], _Group] = {}
        for claim, documents in questions:
            if (cited := frozenset(documents)) not in groups:
                library = Library([Documents(documents)])
                groups[cited] = _Group([], tools_for(library), library)
            groups[cited].claims.append(claim)
        await self._judge(groups.values(), record)

    async def _judge(self, groups: Iterable[_Group], record: Callable[[Sequence[Claim]], None]) -> None:
        state, judge, meter = self.journal.state, self.config.judge, self.context.meter
        # An answer is saved nowhere while it is checked, and may well repeat all that a tool gave.
        own = OwnWork(list(map(one_line, state.own_drafts if state.start.chat is None else ())), state.written_texts)
        outline, today = self.context.outline, Day(*datetime.date.today().timetuple()[:3])
        known: dict[int, list[Claim]] = defaultdict(list)
        for claim in state.current.claims:
            if claim.judged_by == "rule" or claim.suspicion:
                known[outline.index_at(claim.start)].append(claim)
        citations = citations_in(self.context)
        slots = asyncio.Semaphore(meter.limits.concurrent_batches)
        has_failed = False

        async def judge_batch(batch: Sequence[Claim], group: _Group) -> None:
            nonlocal has_failed
            library = group.library
            ids = {path: name for name, path in library.derived(Catalogue).ids.items()}
            ruled = {each.id: known[outline.index_at(each.start)] for each in batch}
            # That a rule found a name somewhere says nothing of what one cited document holds.
            proved = {each.id: _passed_in(each, ruled[each.id]) for each in batch if library is self.context.library}
            validator = VerdictValidator(
                outline,
                own,
                library.digest,
                partial(why_not_absent, library),
                today,
                ids,
                proved,
                why_not_enough=library.why_not_enough,
                notes_on=library.derived(Catalogue).notes_on,
                has_second_opinion=self.config.has_second_opinion,
            )
            written = {claim.id: claim for claim in batch}
            asked = [as_asked(claim, citations) for claim in batch]

            def record_as_written(claims: Sequence[Claim]) -> None:
                record([each.but(quote=written[each.id].quote, source=written[each.id].source) for each in claims])

            claim_batch = ClaimBatch(
                asked, self._sources(group, ruled), validator, meter, record_as_written if citations else record
            )
            async with slots:
                await self.journal.flush()  # nothing more is paid for once the store has failed
                if has_failed or judge is None:  # batches under way finish, but the rest do not each meet an outage
                    return
                try:
                    await judge(_shown(outline.text, batch), claim_batch)
                    if second := claim_batch.second_reading():
                        await judge(_shown(outline.text, batch), second)
                except BaseException:
                    has_failed = True
                    raise

        size = meter.limits.batch_size
        await all_of(judge_batch(batch, each) for each in groups for batch in _batches(each.claims, size))

    def _sources(self, group: _Group, ruled: dict[str, list[Claim]]) -> BatchSources:
        library = group.library

        async def passages(claims: Sequence[Claim], cited: Sequence[Evidence]) -> list[Passages]:
            fetched = await library.prefetch([each.text for each in claims], self.context.meter.limits.tool_seconds)
            queried = [Passages(each.text, each) for each in fetched]
            async with self._indexing:
                small = await library.beside_the_loop(partial(library.derived, SmallSources))
                if small.are_all:
                    return [small.passages, *queried]
                known = {each.id: [one for by in ruled[each.id] for one in by.evidence] + [*cited] for each in claims}
                return [small.passages, await in_thread(partial(found_for, library, claims, known)), *queried]

        def needless() -> set[str]:
            if not library.derived(SmallSources).are_all:
                return set()
            # By function, since another source, or the user, may have a tool of the same name.
            functions: list[object] = [search, *(each.function for each in lookup_tools(library))]
            functions += [] if library.derived(Catalogue).fetchers else [check_citation]
            return {each.name for each in group.tools if each.function in functions}

        return BatchSources(group.tools, passages, needless, self.journal.state.start.chat)


def _passed_in(claim: Claim, ruled: Sequence[Claim]) -> list[str]:
    inside = (each for each in ruled if claim.start <= each.start and each.end <= claim.end)
    return [each.quote for each in inside if each.verdict == "PASS" and each.category in ("R1", "R4", "R6")]


def _batches(claims: Sequence[Claim], size: int) -> Iterator[list[Claim]]:
    """Of `size` questions. A suspected literal stays with the claim before it, which may hold it."""
    batch, count = list[Claim](), 0
    for claim in claims:
        is_held = claim.verdict == "SUSPECTED" and any(each.start <= claim.start < each.end for each in batch)
        if count == size and not is_held:
            yield batch
            batch, count = [], 0
        batch.append(claim)
        count += not is_held
    yield from [batch] if batch else ()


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
