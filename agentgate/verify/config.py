"""What a Verifier brings to the VERIFY step."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from agentgate.core.errors import UsageError
from agentgate.core.events import Profile
from agentgate.core.records import Suspicions
from agentgate.sources.source import Source
from agentgate.tools.tool import Tool
from agentgate.tools.toolbox import allowed

if TYPE_CHECKING:
    from agentgate.checks.policy import Policy
    from agentgate.rules.rule import Rule
    from agentgate.verify.batch import ClaimBatch


@dataclass(frozen=True)
class VerifierConfig:
    sources: tuple[Source, ...]
    tools: tuple[Tool, ...]
    rules: "tuple[Rule, ...]"
    """The user's own, which run after the built-in ones."""
    deliverable: str | None
    suspicions: Suspicions
    judge: Callable[[str, "ClaimBatch"], Awaitable[None]] | None
    """None where there are only rules."""
    has_second_opinion: bool = False

    def with_tools(self, tools: Sequence[Tool]) -> "VerifierConfig":
        return replace(self, tools=tuple(allowed("verifier", [*self.tools, *tools]).values())) if tools else self

    def require_judge(self, what: str) -> None:
        if self.judge is None:
            raise UsageError(
                f"{what} has no footer to say that its prose went unchecked, and this Verifier has only rules. "
                "Give it a model, or a `judge` of your own."
            )

    def profile(self, policy: "Policy", sources: Sequence[Source], emit_tools: Sequence[str] = ()) -> Profile:
        return Profile(
            stakes=policy.stakes,
            max_unverifiable=policy.max_unverifiable,
            checks=policy.check_names,
            demands=policy.demands,
            signers=policy.signers,
            sources=tuple(source.name for source in (*self.sources, *sources)),
            source_paths=tuple(str(place) for each in (*self.sources, *sources) if (place := each.on_disk(""))),
            rules=tuple(getattr(rule, "__qualname__", type(rule).__qualname__) for rule in self.rules),
            judges_prose=self.judge is not None,
            second_opinion=self.has_second_opinion,
            suspicions=self.suspicions,
            emit_tools=tuple(emit_tools),
        )
