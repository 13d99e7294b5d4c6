"""Takes a draft into a run: read, bounded, and masked before anything records it."""

import os
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from agentgate.core.errors import InputError, UsageError
from agentgate.core.events import Drafted
from agentgate.core.footer import NOTHING_TO_EMIT, is_empty, without_footer
from agentgate.core.limits import Limits
from agentgate.core.records import Draft, LoggedClaim
from agentgate.formats import FileText, read_file
from agentgate.text.spans import Pieces

if TYPE_CHECKING:
    from agentgate.checks.policy import Policy

GivenDraft = str | Draft | os.PathLike[str] | FileText
"""What is taken as a draft. A string is always the text itself. A file is given as a `Path`."""


@dataclass(frozen=True)
class LoadedDraft:
    event: Drafted
    path: Path | None = None

    @property
    def origin(self) -> dict[str, str]:
        """The fields of `Started` that say where the first draft came from."""
        return {"document": str(self.path), "document_path": str(self.path.resolve())} if self.path else {}


def new_run_id() -> str:
    return secrets.token_hex(6)


def load_draft(
    given: GivenDraft,
    policy: "Policy",
    limits: Limits,
    *,
    by_person: bool = False,
    is_first: bool = False,
    may_be_empty: bool = False,
) -> LoadedDraft:
    """`is_first` marks the text that a run starts from. It loses an earlier run's footer, as it will get a new one."""
    if isinstance(given, os.PathLike):
        given = read_file(Path(given))
    if not isinstance(given, str | Draft | FileText):
        raise UsageError(f"A draft is a string, a Draft or a Path, not {type(given).__name__}.")
    text = given if isinstance(given, str) else given.text
    _check_size(text, limits)
    text = without_footer(text) if is_first else text
    if is_empty(text) and not may_be_empty:
        raise InputError(NOTHING_TO_EMIT)
    claims = given.claims if isinstance(given, Draft) else ()
    _check_log(text, claims, limits)
    masked, redactions = policy.redact(text)
    # The log may repeat what was masked, in other words.
    log = () if redactions else _masked_log(claims, policy)
    places: Sequence[tuple[int, str]] = given.places if isinstance(given, FileText) else ()
    path = given.path if isinstance(given, FileText) else None
    event = Drafted(
        draft=Draft(text=masked, claims=tuple(log)),
        by_person=by_person,
        path=str(path.resolve()) if path else None,
        redactions=redactions,
        places=tuple((at, policy.mask(place)) for at, place in places),
        notes=tuple(map(policy.mask, given.notes)) if isinstance(given, FileText) else (),
    )
    return LoadedDraft(event, path)


def _masked_log(claims: Sequence[LoggedClaim], policy: "Policy") -> Sequence[LoggedClaim]:
    texts = {text for claim in claims for text in (claim.text, claim.source) if text}
    hidden = {text: masked for text in texts if (masked := policy.mask(text)) != text}
    if not hidden:
        return claims
    return [
        claim.but(text=hidden.get(claim.text, claim.text), source=hidden.get(claim.source or "", claim.source))
        for claim in claims
    ]


def _check_log(text: str, claims: Sequence[LoggedClaim], limits: Limits) -> None:
    if len(claims) > limits.max_claims:
        raise InputError(f"The log has more than {limits.max_claims:,} claims. Split the draft, or raise max_claims.")
    if missing := Pieces(claim.quote for claim in claims).missing_from(text):
        number = next(number for number, claim in enumerate(claims, 1) if claim.quote in missing)
        raise InputError(f"Logged claim {number} does not quote the draft. Copy each `quote` from its text.")


def _check_size(text: str, limits: Limits) -> None:
    if len(text) > limits.max_draft_chars:
        raise InputError(
            f"The draft has {len(text):,} characters, and the limit is {limits.max_draft_chars:,}. "
            "Split it, or raise max_draft_chars."
        )
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"The draft has an unpaired surrogate at offset {error.start}. Remove it.") from None
