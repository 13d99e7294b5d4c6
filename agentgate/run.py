"""One run: performs the steps that the machine asks for."""

import asyncio
import copy
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, get_args

from agentgate.agents.brief import Brief, brief_for
from agentgate.agents.drafter import DraftJob, Writer
from agentgate.agents.finalizer import Finalization
from agentgate.core import footer
from agentgate.core.decisions import Decision
from agentgate.core.edits import edited
from agentgate.core.errors import DecisionRefused, InputError, StepFailed, UsageError
from agentgate.core.events import Decided, Drafted, Drafting, Profile, Resumed, Wrote
from agentgate.core.limits import Limits
from agentgate.core.records import Stakes, Usage
from agentgate.core.result import Result
from agentgate.core.review import (
    ONLY_A_CHECK,
    bound,
    check_approvals,
    check_decisions,
    checked_decisions,
    is_repeat,
    lifts_a_stop,
    may_sign,
)
from agentgate.core.state import Phase, State
from agentgate.core.transitions import STEPS
from agentgate.core.values import TypedDraft, parsed
from agentgate.error_boundary import error_boundary
from agentgate.load_draft import GivenDraft, load_beside_the_loop
from agentgate.sources.library import open_library
from agentgate.sources.source import Source, Stamp
from agentgate.store.journal import Journal, now
from agentgate.tools.meter import Meter, Subscriber
from agentgate.tools.tool import Tool
from agentgate.verify.config import VerifierConfig

if TYPE_CHECKING:
    from agentgate.checks.policy import Policy

# File times come from a coarser clock than `time.time_ns`, and on some file systems a much coarser one.
_CLOCK_SLACK_NS = 20_000_000


@dataclass(frozen=True)
class GateConfig:
    """The parts of a gate, which all of its runs share."""

    writer: Writer | None
    verifier: VerifierConfig
    finalization: Finalization
    policy: "Policy"
    limits: Limits
    subscribers: tuple[Subscriber, ...]

    def profile(self, sources: Sequence[Source], tools: Sequence[Tool]) -> Profile:
        profile = self.verifier.profile(self.policy, sources, list(self.finalization.emitters))
        return profile.but(tools=tuple(each.name for each in tools))


@dataclass(frozen=True)
class RunContext:
    """What is one run's alone, and lives as long as any result of it does."""

    journal: Journal
    task: str
    context: object = None
    sources: Sequence[Source] = ()
    tools: Sequence[Tool] = ()
    values: list[TypedDraft] = field(default_factory=list)
    """The typed drafts that this process has seen."""


class Run:
    """A run that you drive yourself. `Gate.start`, `Gate.create` and `Gate.open` make one.

    Submit a draft; while `brief` is not None, it says what to put right, and the run takes another. Or let the gate's
    own agents work, with `resume` or one `step` at a time.
    """

    def __init__(self, config: GateConfig, own: RunContext) -> None:
        from agentgate.verify.verification import Verification

        self._config = config
        self._own = own
        self._journal = own.journal
        self._verification = Verification(
            own.journal, config.verifier.with_tools(own.tools), config.policy, own.sources
        )
        self._files_before: dict[str, Stamp] | None = None

    @property
    def result(self) -> Result:
        """How the run stands now. While it waits for a draft, its status is `running`."""
        return Result(self._journal.stored, self._own, self._value_of)

    @property
    def brief(self) -> Brief | None:
        """What the next draft must do; None once the run takes no more."""
        state = self._journal.stored
        return brief_for(state, self._own.task, self._own.context) if state.phase is Phase.DRAFT else None

    @property
    def context(self) -> object:
        """What its Drafter is given beside the task."""
        return self._own.context

    def refresh(self) -> Result:
        """How the run stands, with what other processes have added to the store."""
        self._journal.catch_up_sync()
        return self.result

    async def submit(self, draft: GivenDraft) -> Result:
        """Verify one draft, as one round, and emit it if nothing blocks."""
        async with self._journal.writing():
            if self._journal.state.phase is not Phase.DRAFT:
                raise UsageError(f"This run takes no draft now: it is {self.result.status}. See `Gate.resume`.")
            self._check_gate()
            event = await self._loaded(draft)
            self._journal.append(*await self._writes(), event)
            await self._advance([Phase.VERIFY, Phase.FINALIZE])
            if self._journal.state.phase is Phase.DRAFT:
                await self._watch_sources()
        return self.result

    def check_decisions(self, decisions: Iterable[Decision], *, seen: Result | None = None) -> list[Decision]:
        """Those that `resume` would take, each naming its draft: none, if it has taken them. Nothing is recorded.

        Raises `DecisionRefused` if one is stale or does not apply.
        """
        state, given = self._journal.state, checked_decisions(decisions, None)
        given = bound(given, seen.state) if seen else given
        check_approvals(state, given)
        try:
            check_decisions(state, state.draft_hash, given)
        except DecisionRefused:
            if is_repeat(state, self._masked(given)):
                return []
            raise
        return bound(given, state)

    async def step(self) -> Result:
        """Perform the one step that is due, if any. Steps share the run's limits, whichever process takes each."""
        async with self._journal.writing():
            await self._journal.catch_up()
            self._check_gate()
            state = self._journal.state
            await self._advance([state.phase] if state.phase in STEPS else [], state.usage_of_call)
        return self.result

    async def resume(
        self,
        decisions: Iterable[Decision] = (),
        *,
        draft: GivenDraft | None = None,
        seen: Result | None = None,
        work: bool = True,
    ) -> Result:
        """As `Gate.resume`. `seen` is the run as the person saw it. Without `work`, no step is performed."""
        decisions = checked_decisions(decisions, draft)
        if not any(each.action == "reject" for each in decisions):
            self._check_gate()
        journal = self._journal
        async with self._journal.writing():
            if journal.state.start.check_only and (decisions or draft is not None or not journal.state.drafts):
                raise DecisionRefused(ONLY_A_CHECK)
            loaded = self.result
            await journal.catch_up()
            if seen is None and journal.state is not loaded.state:  # someone else came first, a moment ago
                check_approvals(journal.state, decisions)
                seen = loaded
            if decisions:
                if not self.check_decisions(decisions, seen=seen):
                    return self.result
                await self._decide(bound(decisions, seen.state) if seen else decisions)
            if draft is not None:
                await self._take_new_draft(draft, (seen or loaded).state)
            if journal.state.phase is Phase.ERROR:
                journal.append(Resumed())
            await self._advance(STEPS if work else ())
        return self.result

    def _check_gate(self) -> None:
        _check_no_weaker(self._config.profile(self._own.sources, self._own.tools), self._journal.state.start.profile)

    async def _loaded(self, draft: GivenDraft, *, by_person: bool = False) -> Drafted:
        loaded = await load_beside_the_loop(draft, self._config.policy, self._config.limits, by_person=by_person)
        self._own.values.extend(filter(None, [loaded.typed]))
        return loaded.event

    def _value_of(self, text: str) -> Any:
        """The very instance that had this text or, after an edit or in another process, one that is built from it."""
        values, writer = self._own.values, self._config.writer
        if same := next((each for each in values if each.text == text), None):
            return copy.deepcopy(same.instance)
        return parsed(text, values[-1].kind if values else writer and writer.output)

    def _masked(self, decisions: Sequence[Decision]) -> tuple[Decision, ...]:
        mask = self._config.policy.mask
        return tuple(
            each.but(text=each.text and mask(each.text), reason=each.reason and mask(each.reason)) for each in decisions
        )

    async def _decide(self, decisions: Sequence[Decision]) -> None:
        state, edit = self._journal.state, None
        if any(each.action in ("delete", "replace") for each in decisions):
            text = edited(state.current, self._verification.outline_of(state.current), decisions)
            if footer.is_empty(text):
                raise DecisionRefused("That would leave nothing of the draft. Reject it, or give a new one.")
            edit = self._of_the_same_type(await self._loaded(text, by_person=True), text)
        event = Decided(draft_hash=state.draft_hash, at=now(), decisions=self._masked(decisions), edit=edit)
        to_drafter = bool(state.drafts) and lifts_a_stop(state.current, decisions)
        self._journal.append(event.but(to_drafter=to_drafter))

    async def _take_new_draft(self, draft: GivenDraft, shown: State) -> None:
        state = self._journal.state
        if state.phase is not Phase.NEEDS_HUMAN or state.deliveries:
            raise DecisionRefused(f"This run takes no new draft: it is {self.result.status}. Start another run.")
        if shown.drafts and shown.current.draft_hash != state.current.draft_hash:
            raise DecisionRefused("The draft has changed since you saw it. Review the current one.")
        event = await self._loaded(draft, by_person=True)
        self._journal.append(self._of_the_same_type(event, event.draft.text))

    def _of_the_same_type(self, event: Drafted, text: str) -> Drafted:
        """In a typed run, a person's text must be the JSON of a value."""
        state = self._journal.state
        if not state.drafts or state.current.choices is None or event.choices is not None:
            return event
        try:
            self._value_of(text)
        except InputError as error:
            raise DecisionRefused(f"{error} This run's draft is typed, so give a value of its type.") from None
        return event.but(choices=state.current.choices)

    async def _advance(self, steps: Sequence[Phase], spent: Usage | None = None) -> None:
        """Perform steps until the machine asks for one that is not among `steps`, or for none."""
        journal, config = self._journal, self._config
        steps = [step for step in steps if config.writer or step is not Phase.DRAFT]
        if journal.state.phase not in steps:
            return
        run_id, number = journal.state.start.run_id, journal.state.round
        meter = Meter(
            run_id, config.limits, journal.append, config.policy.mask, config.subscribers, number, spent or Usage()
        )
        async with error_boundary(journal, meter):
            while (step := journal.state.phase) in steps:
                await journal.flush()
                meter.round = journal.state.round
                if step is Phase.FINALIZE:
                    await config.finalization.perform(journal, meter)
                    continue
                with meter.span("round") as span:
                    if step is Phase.DRAFT and config.writer:
                        await self._draft(config.writer, meter)
                    if Phase.VERIFY in steps:
                        await self._verification.perform(meter)
                    span.counts = footer.counts(journal.state.current)

    async def _draft(self, writer: Writer, meter: Meter) -> None:
        with meter.span("agent", role="drafter"):
            if writer.changes_files:
                await self._watch_sources()
            state, own = self._journal.state, self._own
            job = DraftJob(brief_for(state, own.task, own.context), meter, own.sources, own.tools)
            try:
                event = await self._loaded(await writer.write(job))
                event = event.but(corrections=job.corrections, model=job.model_name)
                if event.choices is None and state.drafts and state.current.choices is not None:
                    if event.draft.text != state.current.draft.text:
                        raise StepFailed("no_draft", "The drafter gave text after a typed value. Keep to one type.")
                    event = event.but(choices=state.current.choices)
            except BaseException:
                if wrote := await self._writes(job.written):
                    self._journal.append(*wrote)
                raise
            self._journal.append(*await self._writes(job.written), event)

    async def _files_on_disk(self) -> dict[str, Stamp]:
        sources = (*self._config.verifier.sources, *self._own.sources)
        folders = [source for source in sources if source.on_disk("") and not source.is_the_work]
        return (await open_library(folders)).stamps_on_disk() if folders else {}

    async def watch_sources(self) -> None:
        """What changes in the sources before the next draft is taken for the Drafter's, and is no evidence.

        A source that `is_the_work` is not watched.
        """
        async with self._journal.writing(hold=False):
            await self._watch_sources()

    async def _watch_sources(self) -> None:
        if self._journal.state.drafting_since_ns is None:
            self._files_before = await self._files_on_disk()
            if any(stamp.changed_ns >= time.time_ns() - _CLOCK_SLACK_NS for stamp in self._files_before.values()):
                await asyncio.sleep(_CLOCK_SLACK_NS / 1e9)  # or another process would take that file for the Drafter's
            self._journal.append(Drafting(at_ns=time.time_ns()))
            await self._journal.flush()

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
        return [Wrote(paths=tuple(paths), texts=tuple(map(self._config.policy.mask, texts)))]


def _check_no_weaker(now: Profile, then: Profile) -> None:
    """Otherwise resuming with a laxer gate would be a way round."""
    lacks = [
        *(f"the check {name}" for name in sorted({*then.checks} - {*now.checks} | {*then.demands} - {*now.demands})),
        *(f"the source {name}" for name in then.sources if name not in now.sources),
        *(f"the tool {name}" for name in then.tools if name not in now.tools),
        *(f"the rule {name}" for name in Counter(then.rules) - Counter(now.rules)),
        *(f"the emit tool {name}" for name in then.emit_tools if name not in now.emit_tools),
    ]
    if then.signers and not (now.signers and all(may_sign(name, then.signers) for name in now.signers)):
        lacks.append(f"a sign-off by {' or '.join(then.signers)} only")
    if then.judges_prose and not now.judges_prose:
        lacks.append("a verifier model")
    if then.second_opinion and not now.second_opinion:
        lacks.append("a second opinion")
    if (then.suspicions, now.suspicions) == ("block", "warn"):
        lacks.append("suspicions that block")
    if get_args(Stakes).index(now.stakes) < get_args(Stakes).index(then.stakes):
        lacks.append(f"{then.stakes} stakes")
    if then.max_unverifiable is not None and (
        now.max_unverifiable is None or now.max_unverifiable > then.max_unverifiable
    ):
        lacks.append(f"max_unverifiable={then.max_unverifiable}")
    if lacks:
        raise UsageError(f"The run began with {', '.join(lacks)}, which this gate lacks. Resume it with the same gate.")
