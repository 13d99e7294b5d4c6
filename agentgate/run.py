"""One run: performs the steps that the machine asks for."""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from agentgate.agents.brief import Brief, brief_for
from agentgate.agents.drafter import Drafter
from agentgate.agents.finalizer import Finalizer
from agentgate.core import footer, machine
from agentgate.core.decisions import Decision
from agentgate.core.errors import DecisionRefused, RunConflict, UsageError
from agentgate.core.events import Decided, Drafting, Resumed, Wrote
from agentgate.core.limits import Limits
from agentgate.core.records import Usage
from agentgate.core.result import Result
from agentgate.core.review import check_approvals, check_decisions, edited, is_repeat
from agentgate.core.state import Phase, State
from agentgate.core.transitions import STEPS
from agentgate.error_boundary import error_boundary
from agentgate.load_draft import GivenDraft, load_draft
from agentgate.sources.library import open_library
from agentgate.sources.source import Source, Stamp
from agentgate.store.journal import Journal, now
from agentgate.tools.meter import Meter, Subscriber
from agentgate.verify.config import VerifierConfig

if TYPE_CHECKING:
    from agentgate.checks.policy import Policy

# File times come from a coarser clock than `time.time_ns`, and on some file systems a much coarser one.
_CLOCK_SLACK_NS = 20_000_000

ONLY_A_CHECK = (
    "This run is a one-pass check, which takes no decisions and emits nothing. Edit the document and check it again, "
    "or start a run that can be reviewed: `agentgate run --draft FILE`, or `Gate.run(draft=...)`."
)


def checked_decisions(decisions: Iterable[Decision], draft: GivenDraft | None) -> list[Decision]:
    given = [decisions] if isinstance(decisions, Decision) else list(decisions)
    if not all(isinstance(each, Decision) for each in given) or (given and draft is not None):
        raise UsageError('Give either decisions, such as [Decision.delete("c1", by=name)], or a new draft.')
    return given


def bound(decisions: Sequence[Decision], seen: State) -> list[Decision]:
    """The decisions, each tied to the draft that the person saw."""
    draft_hash = seen.current.draft_hash if seen.drafts else None
    return [each.but(draft_hash=each.draft_hash or draft_hash) for each in decisions]


@dataclass(frozen=True)
class GateConfig:
    """The parts of a gate, which all of its runs share."""

    drafter: Drafter | None
    examiner: VerifierConfig
    finalizer: Finalizer
    policy: "Policy"
    limits: Limits
    subscribers: tuple[Subscriber, ...]


@dataclass
class RunContext:
    """What is one run's alone, and lives as long as any result of it does."""

    journal: Journal
    task: str
    context: object = None
    sources: Sequence[Source] = ()
    spent: Usage = field(default_factory=Usage)
    """Counts against the limits, where other processes have taken the earlier steps of one call."""
    busy: threading.Lock = field(default_factory=threading.Lock)


class Run:
    """A run whose drafts you write yourself. `Gate.start` makes one.

    Submit a draft; while `brief` is not None, it says what to put right, and the run takes another.
    """

    def __init__(self, crew: GateConfig, own: RunContext) -> None:
        from agentgate.verify.verification import Verification

        self._crew = crew
        self._own = own
        self._journal = own.journal
        self._verification = Verification(own.journal, crew.examiner, crew.policy, own.sources)
        self._files_before: dict[str, Stamp] | None = None

    @property
    def result(self) -> Result:
        """How the run stands now. While it waits for a draft, its status is `running`."""
        return Result(self._journal.state, self._own)

    @property
    def brief(self) -> Brief | None:
        """What the next draft must do; None once the run takes no more."""
        state = self._journal.state
        return brief_for(state, self._own.task, self._own.context) if state.phase is Phase.DRAFT else None

    async def submit(self, draft: GivenDraft) -> Result:
        """Verify one draft, as one round, and emit it if nothing blocks."""
        with self._alone():
            if self._journal.state.phase is not Phase.DRAFT:
                raise UsageError(f"This run takes no draft now: it is {self.result.status}. See `Gate.resume`.")
            event = load_draft(draft, self._crew.policy, self._crew.limits).event
            self._journal.append(*await self._writes(), event)
            await self._advance(Phase.VERIFY, Phase.FINALIZE)
            if self._journal.state.phase is Phase.DRAFT:
                await self._watch_for_writes()
        return self.result

    async def _go(self) -> Result:
        with self._alone():
            await self._advance(*STEPS)
        return self.result

    async def _resume(
        self,
        decisions: Sequence[Decision] = (),
        draft: GivenDraft | None = None,
        *,
        shown: State | None = None,
        steps: Sequence[Phase] = STEPS,
    ) -> Result:
        """Take what a person gave, or leave `error`, and then perform those of `steps` that fall due.

        `shown` is the run as that person saw it.
        """
        journal = self._journal
        with self._alone():
            if journal.state.start.check_only and (decisions or draft is not None or not journal.state.drafts):
                raise DecisionRefused(ONLY_A_CHECK)
            loaded = journal.state
            journal.catch_up()
            if shown is None:
                check_approvals(journal.state, decisions)
                if journal.state is not loaded:  # someone else came first, a moment ago
                    shown = loaded
            if decisions and not self._decide(bound(decisions, shown) if shown else decisions):
                return self.result
            if draft is not None:
                self._take_new_draft(draft, shown or loaded)
            if journal.state.phase is Phase.ERROR:
                journal.append(Resumed())
            await self._advance(*(step for step in steps if self._crew.drafter or step is not Phase.DRAFT))
        return self.result

    @contextmanager
    def _alone(self) -> Iterator[None]:
        if not self._own.busy.acquire(blocking=False):
            raise RunConflict(f"Run {self._journal.state.start.run_id} is under way elsewhere. Wait for its result.")
        try:
            with self._journal.hold():
                yield
        finally:
            self._own.busy.release()

    def _decide(self, decisions: Sequence[Decision]) -> bool:
        """False if the run has taken these very decisions before, which changes nothing."""
        state, policy = self._journal.state, self._crew.policy
        draft_hash = state.current.draft_hash if state.drafts else ""
        masked = [
            each.but(text=each.text and policy.mask(each.text), reason=each.reason and policy.mask(each.reason))
            for each in decisions
        ]
        try:
            check_decisions(state, draft_hash, decisions)
        except DecisionRefused:
            if is_repeat(state, masked):
                return False
            raise
        edit = None
        if any(each.action in ("delete", "replace") for each in decisions):
            text = edited(state.current, self._verification.outline_of(state.current.draft.text), decisions)
            if footer.is_empty(text):
                raise DecisionRefused("That would leave nothing of the draft. Reject it, or give a new one.")
            edit = load_draft(text, policy, self._crew.limits, by_person=True).event
        self._journal.append(Decided(draft_hash=draft_hash, at=now(), decisions=tuple(masked), edit=edit))
        return True

    def _take_new_draft(self, draft: GivenDraft, shown: State) -> None:
        state = self._journal.state
        if state.phase is not Phase.NEEDS_HUMAN or state.deliveries:
            raise DecisionRefused(f"This run takes no new draft: it is {self.result.status}. Start another run.")
        if shown.drafts and shown.current.draft_hash != state.current.draft_hash:
            raise DecisionRefused("The draft has changed since you saw it. Review the current one.")
        self._journal.append(load_draft(draft, self._crew.policy, self._crew.limits, by_person=True).event)

    async def _advance(self, *steps: Phase) -> None:
        """Perform steps until the machine asks for one that is not among `steps`, or for none."""
        journal, crew = self._journal, self._crew
        if machine.next_step(journal.state) not in steps:
            return
        run_id, number = journal.state.start.run_id, journal.state.round
        meter = Meter(run_id, crew.limits, journal.append, crew.policy.mask, crew.subscribers, number, self._own.spent)
        async with error_boundary(journal, meter):
            while (step := machine.next_step(journal.state)) in steps:
                meter.round = journal.state.round
                if step is Phase.FINALIZE:
                    await crew.finalizer._perform(journal, meter)
                    continue
                with meter.span("round") as span:
                    if step is Phase.DRAFT and crew.drafter:
                        await self._draft(crew.drafter, meter)
                    if Phase.VERIFY in steps:
                        await self._verification.perform(meter)
                    span.counts = footer.counts(journal.state.current)

    async def _draft(self, drafter: Drafter, meter: Meter) -> None:
        with meter.span("agent", role="drafter"):
            if drafter._can_write:
                await self._watch_for_writes()
            written: list[str] = []
            brief = brief_for(self._journal.state, self._own.task, self._own.context)
            try:
                draft = await drafter._write(brief, self._own.sources, meter, written)
                event = load_draft(draft, self._crew.policy, self._crew.limits).event
                event = event.but(corrections=drafter._corrections(brief))
            except BaseException:
                if wrote := await self._writes(written):
                    self._journal.append(*wrote)
                raise
            self._journal.append(*await self._writes(written), event)

    async def _files_on_disk(self) -> dict[str, Stamp]:
        folders = [source for source in (*self._crew.examiner.sources, *self._own.sources) if source.on_disk("")]
        return (await open_library(folders)).stamps_on_disk() if folders else {}

    async def _watch_for_writes(self) -> None:
        """Whatever changes in the sources while a Drafter works is taken to be its work."""
        if self._journal.state.drafting_since_ns is None:
            self._files_before = await self._files_on_disk()
            self._journal.append(Drafting(at_ns=time.time_ns()))

    async def _writes(self, texts: Sequence[str] = ()) -> list[Wrote]:
        since, before = self._journal.state.drafting_since_ns, self._files_before
        if since is None:
            return []
        files = (await self._files_on_disk()).items()
        if before is None:  # the process that began to watch has gone, so only the clock can tell
            paths = [path for path, stamp in files if stamp.changed_ns >= since - _CLOCK_SLACK_NS]
        else:
            paths = [path for path, stamp in files if before.get(path) != stamp]
        self._files_before = None
        return [Wrote(paths=tuple(paths), texts=tuple(map(self._crew.policy.mask, texts)))]
