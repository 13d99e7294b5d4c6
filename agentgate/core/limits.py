"""How much a run may spend, and how large its input may be."""

from pydantic import ConfigDict, PositiveFloat, PositiveInt

from agentgate.core.records import Record


class Limits(Record):
    """Past a limit a run ends in `error` and keeps its work. Each `run` or `resume` call has the whole allowance."""

    model_config = ConfigDict(extra="forbid")

    max_turns: PositiveInt = 40
    """Model calls in one conversation: one draft, or one batch of claims."""
    max_tokens: PositiveInt | None = 10_000_000
    """Input and output tokens, all roles together."""
    max_seconds: PositiveFloat | None = 3600
    max_cost: PositiveFloat | None = None
    """US dollars. With this set, a model whose price is unknown ends the run."""
    max_output_tokens: PositiveInt = 16_000
    """Of one reply."""
    max_reasks: int = 2
    """How often a refused draft or verdict is asked for again."""
    tool_seconds: PositiveFloat = 60
    tool_output_chars: PositiveInt = 40_000
    max_draft_chars: PositiveInt = 5_000_000
    max_claims: PositiveInt = 100_000
    batch_size: PositiveInt = 40
    """Claims in one conversation with the Verifier's model."""
    concurrent_batches: PositiveInt = 4
