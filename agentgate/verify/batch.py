"""One batch of claims before a Verifier: what it is asked, and which of its answers stand."""

import json
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from agentgate.core.errors import StepFailed, UsageError
from agentgate.core.receipts import Excerpts, Receipt
from agentgate.core.records import Claim, Evidence, OpenClaim, Turn, Verdict
from agentgate.loop import as_data, as_transcript
from agentgate.text.words import one_line
from agentgate.tools.meter import Meter
from agentgate.tools.tool import Tool
from agentgate.tools.toolbox import Toolbox
from agentgate.verify.memory import around
from agentgate.verify.verdicts import Refusal, ValidatedVerdicts, VerdictValidator, read_verdict

_ABOUT_CHAT = (
    "The chat shows what the draft is for. It is no evidence. `own` is for a name or figure of the user's that the "
    "draft refers to without stating it as a fact. An offer, a question, or saying that it found nothing or "
    "cannot help, is NO_FACT."
)
_ABOUT_FIELDS = (
    "Each claim is the value of the field at `path`: PASS only if the sources give that value for that field of this "
    "very record. Keys need no evidence. For true, false, or a code such as GBP that the evidence lacks, "
    "give a `means` step."
)
_NO_VERDICT = Refusal("it has no verdict")


class Passages(NamedTuple):
    """Source text for a first message. `evidence` has the same text without its line numbers, for a receipt."""

    shown: str = ""
    evidence: Excerpts = Excerpts("")


class BatchSources(NamedTuple):
    """What a batch is judged against."""

    tools: Sequence[Tool]
    passages: Callable[[Sequence[Claim], Sequence[Evidence]], Awaitable[Sequence[Passages]]]
    """For some claims, and evidence already given: the small sources, and then what was found in the others."""
    needless: Callable[[], Collection[str]]
    """Tools that have nothing to add to those. A model is not told of them."""
    chat: Sequence[Turn] | None = None
    """What led up to the draft. It is never evidence."""


class BatchTools(Toolbox):
    """The toolbox that `judge` is given. The batch's verdicts are not among its public members."""

    def __init__(self, batch: "ClaimBatch", sources: BatchSources, meter: Meter) -> None:
        super().__init__("verifier", sources.tools, meter)
        self._batch = batch
        self._needless = sources.needless

    @staticmethod
    def batch_of(tools: Toolbox) -> "ClaimBatch":
        if not isinstance(tools, BatchTools):
            raise UsageError("Pass on the `tools` that `judge` was given.")
        return tools._batch  # noqa: SLF001

    def offered(self) -> tuple[Tool, ...]:
        needless = self._needless()
        return tuple(each for each in super().offered() if each.name not in needless)

    def add_passages(self, shown: Excerpts) -> None:
        """Source text in a first message is evidence, as if it had been read."""
        self._receipts.append(
            Receipt(f"r{len(self._receipts) + 1}", "read_file", {}, shown.text, passages=shown.passages)
        )


class ClaimBatch:
    """The claims of one conversation with the Verifier, and which of them still lack a verdict that counts."""

    def __init__(
        self,
        claims: Sequence[Claim],
        sources: BatchSources,
        validator: VerdictValidator,
        meter: Meter,
        record: Callable[[Sequence[Claim]], None],
        cited: Sequence[Evidence] = (),
    ) -> None:
        """`cited` is where a first reader looked, so that a second need not search for it."""
        self.meter = meter
        self.is_second_reading = validator.is_second_reading
        self.model_name: str | None = None
        """Of the model whose verdicts are being taken."""
        self.tools = BatchTools(self, sources, meter)
        self._claims = {claim.id: claim for claim in claims}
        self._open = dict.fromkeys(self._claims, _NO_VERDICT)
        self._asked_with = _asked_with(claims)
        self._failed: set[str] = set()
        self._held: dict[str, Claim] = {}
        """Verdicts that wait for their second reading. Nothing of them is on record."""
        self._sources = sources
        self._validator = validator
        self._record = record
        self._cited = cited

    def questions(self, *, again: bool) -> list[OpenClaim]:
        refusals = {self._asked_with.get(name, name): refusal.reason for name, refusal in self._open.items()}
        return [self._question(self._claims[name], why if again else None) for name, why in refusals.items()]

    def _literals_in(self, name: object) -> list[Claim]:
        return [self._claims[literal] for literal, wider in self._asked_with.items() if wider == name]

    def _question(self, claim: Claim, refusal: str | None) -> OpenClaim:
        whole = self._validator.outline.sentence_at(claim.start)
        sentence = around(whole, claim.start)
        suspicions = [claim.suspicion, *(f"{each.quote}: {each.suspicion}" for each in self._literals_in(claim.id))]
        return OpenClaim(
            id=claim.id,
            text=claim.text,
            quote=claim.quote,
            line=claim.line,
            path=claim.path,
            sentence=None if claim.quote == whole.text or claim.text == sentence else one_line(sentence),
            section=claim.section or None,
            category=None if claim.category == "other" else claim.category,
            source=claim.source,
            may_be_no_fact=claim.may_be_no_fact,
            suspicion="\n".join(filter(None, suspicions)) or None,
            proved=tuple(self._validator.proved.get(claim.id, ())),
            refusal=refusal,
        )

    async def opening(self, draft: str, claims: Sequence[OpenClaim]) -> tuple[str, str]:
        """A model's first two messages, with what most requests share in front. Their source text gets a receipt."""
        small, *found = await self._sources.passages([self._claims[claim.id] for claim in claims], self._cited)
        for each in (each for each in (small, *found) if each.shown):
            self.tools.add_passages(each.evidence)
        listing = {"claims": list(_listed(claims)), "today": "{:04}-{:02}-{:02}".format(*self._validator.today)}
        if self._sources.chat:
            listing["about_chat"] = _ABOUT_CHAT
        if any(claim.path is not None for claim in claims):
            listing["about_fields"] = _ABOUT_FIELDS
        if self._validator.is_second_reading:
            listing["note"] = "These need a careful reading. Give evidence, but no steps: all rests on your word."
        parts = {
            "sources": small.shown,
            "chat": as_transcript(self._sources.chat),
            "draft": draft,
            "passages": "\n\n".join(each.shown for each in found if each.shown),
        }
        first = "\n".join(as_data(label, text) for label, text in parts.items() if text)
        return first, json.dumps(listing, ensure_ascii=False, separators=(",", ":"))

    def take(self, submitted: Iterable[object], *, is_final: bool) -> ValidatedVerdicts:
        """FAILs stand at once, even on a claim that had passed. Other verdicts stand only when they are final."""
        submitted = list(submitted)
        checked = self._validator.validate(submitted, self._claims, self.tools.receipts)
        for item in submitted if self._asked_with else ():
            name, verdict = read_verdict(item)
            if isinstance(verdict, Verdict) and (literals := self._literals_in(name)):
                self._validator.validate_literals(verdict, self._claims[name], literals, self.tools.receipts, checked)
        standing = []
        for name, (claim, needs_second_reading) in checked.accepted.items():
            if name in self._failed or not (claim.verdict == "FAIL" or (is_final and name in self._open)):
                continue
            self._held.pop(name, None)
            claim = self._attributed(claim)
            if needs_second_reading:
                self._held[name] = claim
                del self._open[name]
            else:
                standing.append(claim)
        if standing:
            self._record(standing)
        for claim in standing:
            self._open.pop(claim.id, None)
        self._failed.update(claim.id for claim in standing if claim.verdict == "FAIL")
        self._open.update({name: refusal for name, refusal in checked.refused.items() if name in self._open})
        for literal, wider in self._asked_with.items():
            if literal in checked.refused and literal in self._open:
                checked.accepted.pop(wider, None)
                checked.refused.setdefault(wider, checked.refused[literal])
        return checked

    def _attributed(self, claim: Claim) -> Claim:
        """A FAIL that only still stands keeps the name of the model that gave it."""
        if claim.judged_by != "verifier" or claim.verdict == self._claims[claim.id].verdict == "FAIL":
            return claim
        return claim.but(model=self.model_name, second_model=None)

    def second_reading(self) -> "ClaimBatch | None":
        """A fresh batch of the held claims. Only where it gives the same verdict does the first one stand."""

        def settled(second: Claim) -> Claim:
            asked, first = self._claims[second.id], self._held[second.id]
            if second.verdict == "FAIL":
                return second.but(steps=())
            readers = {"model": first.model, "second_model": second.model}
            if second.verdict == first.verdict:
                return first.but(**readers)
            why = f"A second reading gave {second.verdict}, where the first gave {first.verdict}. {second.why or ''}"
            blocked = self._validator.left_blocked(asked, why.strip())
            return blocked.but(**readers) if blocked.verdict == "UNSUPPORTED" else blocked

        if not self._held:
            return None
        claims = [self._claims[name].but(steps=first.steps) for name, first in self._held.items()]
        validator = replace(self._validator, is_second_reading=True)
        cited = [each for first in self._held.values() for each in first.evidence]
        return ClaimBatch(
            claims, self._sources, validator, self.meter, lambda given: self._record([*map(settled, given)]), cited
        )

    def close(self) -> None:
        """After the last re-ask: an unsupported PASS blocks, and a missing verdict is no verdict at all."""
        left = [(self._claims[name], refusal) for name, refusal in self._open.items()]
        if blocked := [
            self._validator.left_blocked(claim, refusal.reason) for claim, refusal in left if refusal.blocks
        ]:
            self._record([*map(self._attributed, blocked)])
        if missing := [f"{claim.id}: {refusal.reason}" for claim, refusal in left if not refusal.blocks]:
            raise StepFailed(
                "no_verdict",
                f"The verifier gave no usable verdict on {len(missing)} of {len(self._claims)} claims "
                f"({'; '.join(missing[:3])}). Resume, or try another model.",
            )


def _asked_with(claims: Sequence[Claim]) -> dict[str, str]:
    """From each suspected literal to the widest claim that holds it. The two cost one verdict."""
    literals = [each for each in claims if each.verdict == "SUSPECTED"]
    others = sorted((each for each in claims if each.verdict == "UNCHECKED"), key=lambda each: len(each.quote))
    return {
        each.id: wider.id for each in literals for wider in others if wider.start <= each.start < each.end <= wider.end
    }


def _listed(claims: Sequence[OpenClaim]) -> Iterator[dict[str, object]]:
    """Without what would only be said twice: a `section` holds until the next is given."""
    section = None
    for claim in claims:
        left_out = {
            "section",
            "category",
            *(["text", "line"] if claim.path else ["text"] * (claim.text == claim.quote)),
        }
        listed = claim.model_dump(exclude_defaults=True, exclude=left_out)
        yield listed if claim.section == section else listed | {"section": claim.section}
        section = claim.section
