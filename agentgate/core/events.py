"""What can happen in a run. A run's log is a list of these, and its state is that list replayed."""

from typing import Any, Literal

from pydantic import Field, JsonValue

from agentgate.core.decisions import Decision
from agentgate.core.records import (
    CheckResult,
    Claim,
    Correction,
    Coverage,
    Draft,
    Failure,
    Record,
    Role,
    Stakes,
    Suspicions,
    ToolIncident,
    Turn,
    Usage,
)


class Profile(Record):
    """What the gate that started a run demanded. A gate that demands less may not resume it."""

    stakes: Stakes = "medium"
    max_unverifiable: int | None = None
    checks: tuple[str, ...] = ()
    demands: tuple[str, ...] = ()
    """Those of `checks` that were asked for and can block. The others are defaults, which low stakes may skip."""
    signers: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    source_paths: tuple[str, ...] = ()
    """Where those on disk lie, so that no later command writes the document over them."""
    rules: tuple[str, ...] = ()
    """The user's own, by name."""
    tools: tuple[str, ...] = ()
    """The run's own."""
    judges_prose: bool = False
    second_opinion: bool = False
    suspicions: Suspicions = "block"
    emit_tools: tuple[str, ...] = ()


class Inputs(Record):
    """A run's own context and documents, for a run that moves between machines."""

    context: JsonValue = None
    documents: tuple[tuple[str, dict[str, dict[str, Any]]], ...] = ()
    """Each source's name, and the fields of its documents by path."""


class Started(Record):
    kind: Literal["started"] = "started"
    run_id: str
    at: str
    task: str = ""
    max_rounds: int = 1
    check_only: bool = False
    profile: Profile = Field(default_factory=Profile)
    document: str | None = None
    """The first draft's file as the user named it."""
    document_path: str | None = None
    """The same, resolved. That file is never evidence."""
    peer_paths: tuple[str, ...] = ()
    """The files that are under check with it, resolved. They exist, but their text is no evidence."""
    chat: tuple[Turn, ...] | None = None
    """What the Verifier is told of the draft's purpose. Set for answers, streams and calls, which have no footer."""
    checked_from: int = 0
    """In a stream, the text before this offset has passed already, and is only context."""
    is_partial: bool = False
    """In a stream: more text may follow."""
    earlier_tasks_drafts: int = 0
    """How many of the first drafts were written for other tasks, and are here only for their FAILs."""
    setup: dict[str, JsonValue] = Field(default_factory=dict)
    """The gate's `metadata`, such as what the command line needs to build the same gate again."""
    inputs: Inputs | None = None


class Drafting(Record):
    """A Drafter that can write begins. If no `Wrote` follows, files changed since `at_ns` count as its work."""

    kind: Literal["drafting"] = "drafting"
    at_ns: int


class Wrote(Record):
    kind: Literal["wrote"] = "wrote"
    paths: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    """What the Drafter passed to its writing tools."""


class Drafted(Record):
    kind: Literal["drafted"] = "drafted"
    draft: Draft
    by_person: bool = False
    path: str | None = None
    """The file that it was read from, resolved."""
    redactions: tuple[CheckResult, ...] = ()
    """What was masked before the draft was recorded."""
    places: tuple[tuple[int, str], ...] = ()
    notes: tuple[str, ...] = ()
    """On how its file was read."""
    choices: tuple[str, ...] | None = None
    """Set for a typed draft: the paths of its enums and literals."""
    corrections: tuple[Correction, ...] = ()
    """What the corrector changed to make it."""
    model: str | None = None


class Planned(Record):
    """The draft's claims are known, with the verdicts of rules and of memory. The rest are UNCHECKED."""

    kind: Literal["planned"] = "planned"
    draft_hash: str
    claims: tuple[Claim, ...]
    coverage: Coverage
    notes: tuple[str, ...] = ()
    source_lines: tuple[str, ...] = ()
    """What the sources add to the footer."""


class Judged(Record):
    kind: Literal["judged"] = "judged"
    draft_hash: str
    claims: tuple[Claim, ...]


class Checked(Record):
    kind: Literal["checked"] = "checked"
    draft_hash: str
    checks: tuple[CheckResult, ...]


class Verified(Record):
    kind: Literal["verified"] = "verified"
    draft_hash: str
    at: str


class Decided(Record):
    kind: Literal["decided"] = "decided"
    draft_hash: str
    at: str
    decisions: tuple[Decision, ...]
    edit: Drafted | None = None
    to_drafter: bool = False
    """A stop-ship check was kept, so what else blocks is the Drafter's to mend, while it has rounds."""


class Released(Record):
    """A draft that passed a one-pass check is handed to a Finalizer."""

    kind: Literal["released"] = "released"


class Delivery(Record):
    kind: Literal["delivery"] = "delivery"
    tool: str
    status: Literal["started", "done", "failed"]


class Doubted(Record):
    """An emit tool started, and it is unknown whether it delivered."""

    kind: Literal["doubted"] = "doubted"


class Emitted(Record):
    kind: Literal["emitted"] = "emitted"
    draft_hash: str
    at: str
    footer: str


class Failed(Record):
    kind: Literal["failed"] = "failed"
    failure: Failure


class Resumed(Record):
    kind: Literal["resumed"] = "resumed"


class Spent(Record):
    kind: Literal["spent"] = "spent"
    role: Role
    usage: Usage


class ToolRefused(Record):
    kind: Literal["tool_refused"] = "tool_refused"
    incident: ToolIncident


class ToolCrashed(Record):
    kind: Literal["tool_crashed"] = "tool_crashed"
    incident: ToolIncident


Event = (
    Started
    | Drafting
    | Wrote
    | Drafted
    | Planned
    | Judged
    | Checked
    | Verified
    | Decided
    | Released
    | Delivery
    | Doubted
    | Emitted
    | Failed
    | Resumed
    | Spent
    | ToolRefused
    | ToolCrashed
)
