"""What agents hand in, and what the gate records about each claim and check."""

import hashlib
from functools import cache
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, computed_field, field_validator, model_validator

from agentgate.text.words import one_line

Role = Literal["drafter", "verifier", "critic", "finalizer"]
Stakes = Literal["low", "medium", "high"]
Severity = Literal["warning", "recoverable", "stop_ship"]
Outcome = Literal["PASS", "FAIL", "SUSPECTED", "UNVERIFIABLE", "NO_FACT", "UNSUPPORTED", "UNCHECKED"]
Suspicions = Literal["block", "warn"]
Grade = Literal["quoted", "computed", "reworded"]

WHOLE_SOURCE = "*"
"""The key in `Claim.basis` of a verdict that rests on every file, as an absence does."""
WAITS_FOR_THE_END = "It waits for the end of the stream."
"""What a check says that the rest of a partial draft may yet satisfy."""
THE_WORK = "*work"
"""The key in `Claim.basis` of a verdict that the Drafter can change by mending the work that it describes."""


_set = object.__setattr__


def digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


@cache
def _every_field(kind: type[BaseModel]) -> set[str]:
    """Copies count every field as set, and share this set. One for each copy was a third of a run's memory."""
    return set(kind.model_fields)


class Record(BaseModel):
    # Validators are built on first use, which keeps `import agentgate` quick.
    model_config = ConfigDict(frozen=True, defer_build=True)

    def but(self, **changes: object) -> Self:
        """A copy with some fields changed. It is the hottest call in a run, and `model_copy` takes thrice as long."""
        copy = object.__new__(type(self))
        _set(copy, "__dict__", self.__dict__ | changes)
        _set(copy, "__pydantic_fields_set__", _every_field(type(self)))
        _set(copy, "__pydantic_extra__", None)
        _set(copy, "__pydantic_private__", self.__pydantic_private__)
        return copy


class LoggedClaim(Record):
    """A fact that the Drafter says its draft states."""

    text: str = Field(description="The fact, as one statement that stands alone.")
    quote: str = Field(description="The piece of the draft that states it, copied exactly.")
    source: str | None = Field(default=None, description="Where the fact came from.")


class Draft(Record):
    """A document and the log of its claims."""

    text: str = Field(description="The whole document.")
    claims: tuple[LoggedClaim, ...] = Field(default=(), description="Every fact that the document states.")


class Turn(Record):
    """One message of a chat. It helps to understand a draft, and is never evidence."""

    role: str = Field(description="`user` or `assistant`; `app` for what the program itself says of the draft.")
    content: str


class Step(Record):
    """Accounts for words of a claim that do not stand in the quotes. It has `draft`, and one of the other four."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    draft: str = Field(description="Words of the claim.")
    equals: str | None = Field(default=None, description="An expression over the quotes' figures that comes to them.")
    means: str | None = Field(default=None, description="Words of the quotes that say the same.")
    absent: str | None = Field(default=None, description="A term of `draft` that is nowhere in the sources.")
    own: bool | None = Field(default=None, description="They are the writer's own name or choice.")

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(map(bool, (self.equals, self.means, self.absent, self.own))) != 1:
            raise ValueError("a step has `draft`, and exactly one of `equals`, `means`, `absent` and `own`")
        return self


class OpenClaim(Record):
    """A claim as a Verifier sees it. Of earlier verdicts it shows only a FAIL that it may restate."""

    id: str
    text: str
    quote: str
    line: int
    path: str | None = None
    """In a typed draft: its field."""
    sentence: str | None = None
    """Where the quote is only a part of it."""
    section: str | None = None
    category: str | None = None
    source: str | None = None
    may_be_no_fact: bool = False
    suspicion: str | None = None
    """What a rule or an earlier FAIL holds against it. Confirm that with FAIL, or give `dismiss`."""
    proved: tuple[str, ...] = ()
    """Literals in it that a rule has found in the sources. They need no quote."""
    refusal: str | None = None
    """When `judge` is called again: why its last verdict on this claim did not count."""


class Verdict(Record):
    """A verifier's word on one claim. It counts only once the gate has checked it against the receipts."""

    claim_id: str
    verdict: Literal["PASS", "FAIL", "UNVERIFIABLE", "NO_FACT"]
    quotes: tuple[str, ...] = Field(default=(), description="Passages copied exactly from your tool results.")
    lines: tuple[str, ...] = Field(
        default=(), description="In place of quotes: `path:3` or `path:3-5`, as you read it."
    )
    steps: tuple[Step, ...] = Field(default=(), description="For PASS: what accounts for words that no quote holds.")
    dismiss: str | None = Field(default=None, description="Why the claim's `suspicion` is mistaken.")
    actual: str | None = Field(
        default=None, description="For FAIL: what the source says instead, as it stands in a quote."
    )
    tried: str | None = Field(default=None, description="For UNVERIFIABLE: where you looked.")
    why: str | None = Field(
        default=None, description="Why no source settled it, what differs, or why it states no fact."
    )
    next_step: str | None = Field(default=None, description="For UNVERIFIABLE: what the reader can do to settle it.")
    category: str | None = Field(default=None, description="R1 to R7, or other.")


class Evidence(Record):
    """A passage of a source, and where it stands."""

    locator: str
    quote: str
    location: str | None = Field(default=None, description="For docx, PDF and HTML: the page, heading or paragraph.")
    accessed: str | None = Field(default=None, description="For a web page, the ISO date on which it was read.")


class Signature(Record):
    """Who lets something ship, and why."""

    by: str
    reason: str

    @field_validator("by", "reason")
    @classmethod
    def _is_written(cls, value: str) -> str:
        if not value.strip():
            raise ValueError("must not be blank: keeping what failed takes a name and a written reason")
        return value.strip()


class Waiver(Signature):
    """A standing keep: for claims whose quote is `quote`, or for the check named `check`."""

    quote: str | None = None
    check: str | None = None

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if bool(self.quote) == bool(self.check):
            raise ValueError("give either `quote` or `check`")
        return self


class Kept(Signature):
    waiver: bool = False


class Claim(Record):
    """One statement of the draft, where it stands, and its verdict."""

    id: str = ""
    text: str
    quote: str = Field(description="The draft's raw text.")
    start: int = Field(description="The quote's offset in the draft, in characters from 0.")
    line: int = 0
    column: int = 0
    location: str | None = Field(default=None, description="For docx, PDF and HTML: the page, heading or paragraph.")
    section: str = Field(default="", description="The headings above the claim.")
    path: str | None = Field(default=None, description="In a typed draft: its field, as in `lines.0.unit_price`.")
    origin: Literal["logged", "extracted", "sentence", "replacement", "repeated"] = "extracted"
    category: str = "other"
    source: str | None = Field(default=None, description="Where the Drafter says the fact came from.")
    verdict: Outcome = "UNCHECKED"
    reason: str | None = Field(default=None, description="A short code for how the verdict was reached.")
    judged_by: Literal["rule", "verifier"] | None = None
    model: str | None = Field(default=None, description="The name of the model that gave the verdict.")
    second_model: str | None = Field(default=None, description="The name of the model that gave a second reading.")
    actual: str | None = None
    evidence: tuple[Evidence, ...] = ()
    tried: str | None = None
    why: str | None = None
    next_step: str | None = None
    steps: tuple[Step, ...] = Field(default=(), description="The work that the verifier showed for its PASS.")
    suspicion: str | None = Field(default=None, description="What a rule or an earlier FAIL holds against the claim.")
    dismissed: str | None = Field(default=None, description="Why the verifier set the suspicion aside.")
    replaces: str | None = Field(default=None, description="The failed quote that the claim may restate.")
    only_warns: bool = Field(default=False, description='It is SUSPECTED under suspicions="warn", and does not block.')
    kept: Kept | None = None
    must_pass: bool = Field(default=False, description="New or changed after a FAIL, so UNVERIFIABLE blocks.")
    no_footer: bool = Field(default=False, description="No footer reaches its reader, so UNVERIFIABLE blocks.")
    may_be_no_fact: bool = False
    reopened: bool = Field(
        default=False, description="A suspicion, or a FAIL whose evidence has changed, that the verifier is yet to see."
    )
    basis: dict[str, str] = Field(default_factory=dict, description="Digests of the files that the verdict rests on.")

    @property
    def end(self) -> int:
        return self.start + len(self.quote)

    @property
    def is_open(self) -> bool:
        return self.verdict == "UNCHECKED" or self.reopened

    @property
    def is_downgrade(self) -> bool:
        return self.verdict == "UNVERIFIABLE" and self.must_pass

    @property
    def failed(self) -> bool:
        if self.verdict == "UNVERIFIABLE":
            return self.must_pass or self.no_footer
        return self.verdict in ("FAIL", "SUSPECTED", "UNSUPPORTED") and not self.only_warns

    @property
    def is_remembered(self) -> bool:
        """Whether later drafts must answer for it."""
        return self.verdict in ("FAIL", "SUSPECTED") and self.failed and not (self.kept and self.kept.waiver)

    @computed_field(description="What a PASS rests on. `reworded` is the model's word.")  # type: ignore[prop-decorator]
    @property
    def grade(self) -> Grade | None:
        if self.verdict != "PASS":
            return None
        return "reworded" if any(not step.equals for step in self.steps) else "computed" if self.steps else "quoted"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def blocks(self) -> bool:
        return self.kept is None and self.failed


class Correction(Record):
    """A value that the corrector put in place of a failed one."""

    line: int
    before: str
    after: str


class Problem(Record):
    """One thing that a check found."""

    message: str
    quote: str | None = None
    line: int | None = None
    column: int | None = None


class CheckResult(Record):
    """How one whole-document check came out."""

    name: str
    layer: int
    severity: Severity
    status: Literal["passed", "failed", "skipped", "error"]
    details: tuple[Problem, ...] = ()
    owner: str | None = Field(default=None, description="Who is told when a stop-ship check fails.")
    signers: tuple[str, ...] = Field(default=(), description="Of a sign-off: who may give it. If empty, anyone.")
    kept: Kept | None = None
    keepable: bool = Field(True, description="Whether a person may let the draft ship although this failed.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def blocks(self) -> bool:
        return self.status == "failed" and self.severity != "warning" and self.kept is None

    @property
    def stops(self) -> bool:
        return self.blocks and self.severity == "stop_ship"

    @property
    def asked_of(self) -> str:
        """Whose decision it waits for. Empty if nobody was named."""
        signers = " or ".join(self.signers)
        return f"{self.owner} ({signers})" if self.owner and signers else self.owner or signers


class Coverage(Record):
    """How much of the draft's prose was judged."""

    sentences: int = 0
    unchecked_sentences: int = Field(default=0, description="Sentences with content that no rule or model looked at.")


def _sum_if_known(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else first + second


class Usage(Record):
    """What was spent. `None` is unknown, which is not the same as free."""

    model_calls: int = 0
    tool_calls: int = 0
    input_tokens: int | None = Field(default=0, description="All input, cached or not.")
    output_tokens: int | None = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = Field(default=0, description="In US dollars.")

    def __add__(self, other: "Usage") -> "Usage":
        return Usage.model_validate({name: _sum_if_known(value, getattr(other, name)) for name, value in self})


class ToolIncident(Record):
    """A tool call that was refused, or that crashed or timed out."""

    role: Role
    tool: str
    reason: str


class Failure(Record):
    """Why a run ended in `error`."""

    code: str
    message: str


def suspicion_of(claim: Claim) -> str:
    """What was found against a claim, and where."""
    shown = [f"{each.locator}: {one_line(each.quote, 200)}" for each in claim.evidence[:3]]
    actual = f'The source has "{claim.actual}".' if claim.actual and claim.actual not in (claim.why or "") else None
    return (
        " ".join(filter(None, [claim.why, actual, f"See {'; '.join(shown)}" * bool(shown)])) or "No reason was given."
    )
