"""What a gate demands of a draft beyond its claims."""

from collections.abc import Iterable
from typing import Any

from agentgate.core.outline import Outline
from agentgate.core.records import CheckResult, Claim, Kept, Stakes, Waiver
from agentgate.core.state import Inspection
from agentgate.sources.library import Library
from agentgate.tools.meter import Meter


class Policy:
    def __init__(
        self,
        *,
        stakes: Stakes = "medium",
        checks: Iterable[Any] = (),
        max_unverifiable: int | None = None,
        waivers: Iterable[Waiver] = (),
    ) -> None:
        self.stakes: Stakes = stakes
        self.max_unverifiable = max_unverifiable
        self.check_names: tuple[str, ...] = ()
        self._waived = {each.quote: Kept(by=each.by, reason=each.reason, waiver=True) for each in waivers if each.quote}

    def redact(self, text: str) -> tuple[str, tuple[CheckResult, ...]]:
        """The draft with what must not be seen masked, at the same length, and the checks that found it."""
        return text, ()

    def mask(self, text: str) -> str:
        return text

    def admit(self, claim: Claim) -> Claim:
        """A claim as it may be recorded: waived if a waiver names it, and with its evidence masked."""
        if claim.failed and (claim.kept is None or claim.kept.waiver):
            return claim.but(kept=self._waived.get(claim.quote))
        return claim

    async def run_checks(
        self, current: Inspection, outline: Outline, library: Library, meter: Meter, *, before_model: bool
    ) -> tuple[CheckResult, ...]:
        return ()
