"""What an investigating agent records, and what grading makes of it."""

from typing import Literal, get_args

from pydantic import Field, JsonValue, computed_field

from agentgate.core.records import Record

Tier = Literal["low", "medium", "high", "critical"]
Standing = Literal["corroborated", "single_source", "not_elevated", "downgraded"]
RefusalCode = Literal["not_gated", "no_receipt", "not_in_receipt"]

TIERS: tuple[Tier, ...] = get_args(Tier)
"""Lowest first."""
ELEVATED: tuple[Tier, ...] = ("high", "critical")
STANDINGS: tuple[Standing, ...] = get_args(Standing)
"""In report order."""


class Citation(Record):
    """The tool call that a finding rests on."""

    tool: str
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    quote: str
    """The piece of the result that the agent pointed to, widened to whole tokens."""
    locator: str
    """`path:line`, a URL, or the call."""
    text: str = ""
    """What the result holds from the finding's source, less echoes of the call. A Verifier may quote only this."""
    description: str = ""
    """What the tool says that it returns, such as the period that its figures cover."""
    file_id: str | None = None
    """The same for one file on disk, by whatever path it was reached."""


class Finding(Record):
    """One entry of a ledger, as it was recorded."""

    id: str
    source: str
    subject: str
    subject_key: str
    """The subject as it is compared: normalised, unless the finding overrides it."""
    observation: str
    claimed: Tier
    evidence: dict[str, JsonValue] = Field(default_factory=dict)
    justification: str | None = None
    receipt: Citation | None = None
    """`None` for a finding that the program recorded itself, and not an agent through `record_finding`."""
    rules_out: bool = False
    """It says that its subject is not at fault, so it neither corroborates nor is corroborated."""


class GradedFinding(Finding):
    """A finding with the tier that it keeps."""

    enforced: Tier
    standing: Standing
    reason: str
    corroborated_by: tuple[str, ...] = ()
    """Ids of findings on the same subject from other sources: at most ten, from as many sources as possible."""
    corroborations: int = 0
    """How many such findings there are in all."""
    ruled_out_by: tuple[str, ...] = ()
    """Ids of the first ten findings that rule out the same subject. They change no tier."""


class RefusedFinding(Record):
    """An attempt that the ledger turned down."""

    subject: str
    claimed: Tier
    code: RefusalCode
    message: str


class Ratios(Record):
    """Shares from 0 to 1 that reveal drift. Each is `None` where there is nothing to divide by."""

    refused: float | None
    """Of all attempts, recorded or refused."""
    corroborated: float | None
    """Of the findings that claimed high or critical, as are the next two."""
    single_source: float | None
    downgraded: float | None
    medium: float | None
    """Findings that claimed medium, of all findings. Downgraded ones are not counted again here."""


class FindingsReport(Record):
    """A graded ledger."""

    schema_version: Literal[1] = 1
    gating_fields: tuple[str, ...] = ()
    findings: tuple[GradedFinding, ...] = ()
    """In report order: by standing, then highest tier first, then as recorded."""
    refusals: tuple[RefusedFinding, ...] = ()

    def with_standing(self, standing: Standing) -> list[GradedFinding]:
        return [finding for finding in self.findings if finding.standing == standing]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ratios(self) -> Ratios:
        recorded, refused = len(self.findings), len(self.refusals)
        elevated = [finding.standing for finding in self.findings if finding.claimed in ELEVATED]
        return Ratios(
            refused=_share(refused, recorded + refused),
            corroborated=_share(elevated.count("corroborated"), len(elevated)),
            single_source=_share(elevated.count("single_source"), len(elevated)),
            downgraded=_share(elevated.count("downgraded"), len(elevated)),
            medium=_share(sum(finding.claimed == "medium" for finding in self.findings), recorded),
        )


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
