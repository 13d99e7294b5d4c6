"""All that is known of a run. Only the machine makes a new state from an old one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from agentgate.core.events import Decided, Started
from agentgate.core.records import CheckResult, Claim, Correction, Coverage, Draft, Failure, Role, ToolIncident, Usage
from agentgate.text.words import one_line


class Phase(StrEnum):
    """Where a run stands in the state machine."""

    DRAFT = "draft"
    VERIFY = "verify"
    FINALIZE = "finalize"
    EMITTED = "emitted"
    NEEDS_HUMAN = "needs_human"
    REJECTED = "rejected"
    ERROR = "error"
    PASSED = "passed"
    BLOCKED = "blocked"


@dataclass(frozen=True, slots=True)
class DraftState:
    """One draft, and everything found out about it. Nothing in it applies to any other text."""

    draft: Draft
    draft_hash: str
    round: int
    by_person: bool
    redactions: tuple[CheckResult, ...] = ()
    places: tuple[tuple[int, str], ...] = ()
    path: str | None = None
    file_notes: tuple[str, ...] = ()
    corrections: tuple[Correction, ...] = ()
    """All that the corrector changed since the text was last written afresh."""
    choices: tuple[str, ...] | None = None
    """Set for a typed draft."""
    model: str | None = None
    planned: bool = False
    claims: tuple[Claim, ...] = ()
    positions: Mapping[str, int] = field(default_factory=dict)
    """Where in `claims` each id stands."""
    results: Mapping[str, CheckResult] = field(default_factory=dict)
    coverage: Coverage = field(default_factory=Coverage)
    notes: tuple[str, ...] = ()
    source_lines: tuple[str, ...] = ()
    signed_off_by: str | None = None

    @property
    def checks(self) -> tuple[CheckResult, ...]:
        # The text is masked by now, so no later look at it may undo what redaction found.
        merged = {**self.results, **{result.name: result for result in self.redactions}}
        return tuple(sorted(merged.values(), key=lambda result: result.layer))

    @property
    def blocking_claims(self) -> tuple[Claim, ...]:
        return tuple(claim for claim in self.claims if claim.blocks)

    @property
    def blocking_checks(self) -> tuple[CheckResult, ...]:
        return tuple(check for check in self.checks if check.blocks)

    @property
    def is_blocked(self) -> bool:
        return bool(self.blocking_claims or self.blocking_checks)

    @property
    def is_stopped(self) -> bool:
        return any(check.stops for check in self.checks)


@dataclass(frozen=True, slots=True)
class State:
    """All that is known of a run: its log, replayed."""

    start: Started
    updated_at: str
    phase: Phase = Phase.DRAFT
    rounds: int = 0
    """Rounds used: drafts of the Drafter whose verification finished."""
    drafts: tuple[DraftState, ...] = ()
    interrupted: Phase | None = None
    failure: Failure | None = None
    with_person: bool = False
    """What blocks goes back to the person who decided last, and not to the Drafter."""
    decided: tuple[Decided, ...] = ()
    drafting_since_ns: int | None = None
    written_paths: frozenset[str] = frozenset()
    written_texts: tuple[str, ...] = ()
    deliveries: Mapping[str, str] = field(default_factory=dict)
    footer: str | None = None
    usage: Mapping[Role, Usage] = field(default_factory=dict)
    usage_of_call: Usage = field(default_factory=Usage)
    """Since the run began or was last resumed. The limits hold for this, whichever process takes each step."""
    refused_calls: tuple[ToolIncident, ...] = ()
    tool_errors: tuple[ToolIncident, ...] = ()

    @property
    def current(self) -> DraftState:
        return self.drafts[-1]

    @property
    def draft_hash(self) -> str:
        """Empty before the first draft."""
        return self.current.draft_hash if self.drafts else ""

    @property
    def round(self) -> int:
        """The round under way."""
        return self.rounds + 1 if self.phase is Phase.DRAFT or not self.drafts else self.current.round

    @property
    def own_drafts(self) -> list[str]:
        """The run's texts, less any that a source was quoted as saying before it was written."""
        texts: list[str] = []
        quoted: set[str] = set()
        for each in self.drafts:
            line = one_line(each.draft.text)
            if line not in quoted or any(line in one_line(earlier) for earlier in texts):
                texts.append(each.draft.text)
            quoted.update(one_line(evidence.quote) for claim in each.claims for evidence in claim.evidence)
        return texts

    @property
    def unknown_deliveries(self) -> tuple[str, ...]:
        return tuple(tool for tool, status in self.deliveries.items() if status == "started")
