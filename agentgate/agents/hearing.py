"""One batch of claims before a Verifier: what it is asked, and which of its answers stand."""

from collections.abc import Callable, Iterable, Sequence

from agentgate.core.errors import StepFailed
from agentgate.core.memory import around
from agentgate.core.outline import Outline
from agentgate.core.records import Claim, Record
from agentgate.core.vetting import Refusal, Vetted, Vetter, left_unsupported
from agentgate.core.words import one_line
from agentgate.tools.meter import Meter
from agentgate.tools.tool import Tool
from agentgate.tools.toolbox import Toolbox

_NO_VERDICT = Refusal("it has no verdict")


class OpenClaim(Record):
    """A claim as a Verifier sees it, with no trace of any earlier verdict."""

    id: str
    text: str
    quote: str
    line: int
    sentence: str | None = None
    """Where the quote is only a part of it."""
    section: str | None = None
    category: str | None = None
    source: str | None = None
    may_be_no_fact: bool = False
    refusal: str | None = None
    """When `judge` is called again: why its last verdict on this claim did not count."""


class Hearing(Toolbox):
    """The toolbox that `judge` is given. It also keeps the batch's score, out of the judge's hands."""

    def __init__(
        self,
        claims: Sequence[Claim],
        tools: Iterable[Tool],
        vetter: Vetter,
        meter: Meter,
        record: Callable[[Sequence[Claim]], None],
    ) -> None:
        super().__init__("verifier", tools, meter)
        self._claims = {claim.id: claim for claim in claims}
        self._open = dict.fromkeys(self._claims, _NO_VERDICT)
        self._failed: set[str] = set()
        self._vetter = vetter
        self._record = record

    def _questions(self, *, again: bool) -> list[OpenClaim]:
        return [
            _question(self._claims[name], self._vetter.outline, refusal.reason if again else None)
            for name, refusal in self._open.items()
        ]

    def _take(self, submitted: Iterable[object], *, is_final: bool) -> Vetted:
        """FAILs stand at once, even on a claim that had passed. Other verdicts stand only when they are final."""
        vetted = self._vetter.vet(submitted, self._claims, self._receipts)
        standing = [
            claim
            for name, claim in vetted.accepted.items()
            if name not in self._failed and (claim.verdict == "FAIL" or (is_final and name in self._open))
        ]
        if standing:
            self._record(standing)
        for claim in standing:
            self._open.pop(claim.id, None)
        self._failed.update(claim.id for claim in standing if claim.verdict == "FAIL")
        self._open.update({name: refusal for name, refusal in vetted.refused.items() if name in self._open})
        return vetted

    def _close(self) -> None:
        """After the last re-ask: an unsupported PASS blocks, and a missing verdict is no verdict at all."""
        left = [(self._claims[name], refusal) for name, refusal in self._open.items()]
        blocked = [
            self._vetter.still_failed(claim) if claim.reopened else left_unsupported(claim, refusal)
            for claim, refusal in left
            if refusal.blocks
        ]
        if blocked:
            self._record(blocked)
        if missing := [f"{claim.id}: {refusal.reason}" for claim, refusal in left if not refusal.blocks]:
            raise StepFailed(
                "no_verdict",
                f"The verifier gave no usable verdict on {len(missing)} of {len(self._claims)} claims "
                f"({'; '.join(missing[:3])}). Resume, or try another model.",
            )


def _question(claim: Claim, outline: Outline, refusal: str | None) -> OpenClaim:
    whole = outline.sentence_at(claim.start)
    sentence = around(whole, claim.start)
    return OpenClaim(
        id=claim.id,
        text=claim.text,
        quote=claim.quote,
        line=claim.line,
        sentence=None if claim.quote == whole.text or claim.text == sentence else one_line(sentence),
        section=claim.section or None,
        category=None if claim.category == "other" else claim.category,
        source=claim.source,
        may_be_no_fact=claim.may_be_no_fact,
        refusal=refusal,
    )
