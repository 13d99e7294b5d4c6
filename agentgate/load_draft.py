"""Takes a draft into a run: read, bounded, and masked before anything records it."""

import os
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from pydantic import BaseModel

from agentgate.core.errors import InputError, UsageError
from agentgate.core.events import Drafted
from agentgate.core.footer import NOTHING_TO_EMIT, is_empty, without_footer
from agentgate.core.limits import Limits
from agentgate.core.records import Draft, LoggedClaim
from agentgate.core.values import TypedDraft, is_value
from agentgate.formats import FileText, read_file
from agentgate.sources.library import beside_the_loop
from agentgate.text.spans import Pieces

if TYPE_CHECKING:
    from agentgate.checks.policy import Policy


class Dataclass(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Any]]


GivenDraft = str | Draft | os.PathLike[str] | FileText | BaseModel | Dataclass
"""A string is always the text itself, and a file is given as a `Path`. A model or a dataclass is a typed draft."""


@dataclass(frozen=True)
class LoadedDraft:
    event: Drafted
    path: Path | None = None
    typed: TypedDraft | None = None

    @property
    def origin(self) -> dict[str, Any]:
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
    if not isinstance(given, str | Draft | FileText | TypedDraft):
        if not is_value(given):
            raise UsageError(
                f"A draft is a string, a Draft, a Path, a pydantic model or a dataclass, not {type(given).__name__}."
            )
        given = TypedDraft.of(given)
    typed = given if isinstance(given, TypedDraft) else None
    text = given if isinstance(given, str) else given.text
    _check_size(text, limits)
    text = without_footer(text) if is_first and not typed else text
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
        choices=typed.choices if typed else None,
        redactions=redactions,
        places=tuple((at, policy.mask(place)) for at, place in places),
        notes=tuple(map(policy.mask, given.notes)) if isinstance(given, FileText) else (),
    )
    return LoadedDraft(event, path, typed)


async def load_beside_the_loop(given: GivenDraft, policy: "Policy", limits: Limits, **flags: bool) -> LoadedDraft:
    """To read a file or mask a long text takes long enough to hold up a server's other requests."""
    text = given if isinstance(given, str) else given.text if isinstance(given, Draft | TypedDraft) else None
    return await beside_the_loop((), partial(load_draft, given, policy, limits, **flags), text)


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
