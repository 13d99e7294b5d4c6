"""What a person may decide about a run that waits for one."""

from typing import Literal, Self

from agentgate.core.errors import DecisionRefused
from agentgate.core.records import Record


class Decision(Record):
    """Make one with a class method. `draft_hash`, where given, names the draft that the person was looking at."""

    action: Literal["delete", "replace", "keep", "sign_off", "reject", "delivered", "deliver_again"]
    by: str
    target: str | None = None
    text: str | None = None
    reason: str | None = None
    draft_hash: str | None = None

    def model_post_init(self, context: object) -> None:
        if not self.by.strip():
            raise DecisionRefused("A decision takes the name of the person who made it.")
        if self.action == "keep" and not (self.reason or "").strip():
            raise DecisionRefused("Keeping what failed verification takes a written reason.")
        if self.action == "replace" and not (self.text or "").strip():
            raise DecisionRefused("A replacement needs its new text. To remove the statement, delete it.")

    @classmethod
    def delete(cls, claim_id: str, *, by: str, draft_hash: str | None = None) -> Self:
        """Remove the sentence that holds the claim."""
        return cls(action="delete", target=claim_id, by=by, draft_hash=draft_hash)

    @classmethod
    def replace(cls, claim_id: str, text: str, *, by: str, draft_hash: str | None = None) -> Self:
        """Put `text` in place of the claim's quote. It is verified, and uses no round."""
        return cls(action="replace", target=claim_id, text=text, by=by, draft_hash=draft_hash)

    @classmethod
    def keep(cls, claim_or_check: str, *, by: str, reason: str, draft_hash: str | None = None) -> Self:
        """Let it ship. The footer lists it as having failed verification, with the name and the reason."""
        return cls(action="keep", target=claim_or_check, by=by, reason=reason, draft_hash=draft_hash)

    @classmethod
    def sign_off(cls, *, by: str, draft_hash: str | None = None) -> Self:
        """Approve this exact draft. It clears no FAIL, and any edit voids it.

        Once the draft has changed, it needs `draft_hash`, or to be sent with the `Result` that the signer read.
        """
        return cls(action="sign_off", by=by, draft_hash=draft_hash)

    @classmethod
    def reject(cls, *, by: str, reason: str | None = None, draft_hash: str | None = None) -> Self:
        """End the run with nothing emitted."""
        return cls(action="reject", by=by, reason=reason, draft_hash=draft_hash)

    @classmethod
    def delivered(cls, tool: str, *, by: str) -> Self:
        """Say that an emit tool whose outcome is unknown did run."""
        return cls(action="delivered", target=tool, by=by)

    @classmethod
    def deliver_again(cls, tool: str, *, by: str) -> Self:
        """Say that an emit tool whose outcome is unknown may run again, with the same idempotency key."""
        return cls(action="deliver_again", target=tool, by=by)
