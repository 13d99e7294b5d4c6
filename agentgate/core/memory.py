"""FAIL memory: what the verdicts on earlier drafts mean for this one."""

from collections.abc import Callable, Iterator, Sequence

from agentgate.core.identity import LAYOUT, Link, flat
from agentgate.core.outline import Outline, Sentence
from agentgate.core.records import Claim
from agentgate.core.words import looks_like_code, stems, whole_occurrences, words


class Memory:
    def __init__(self, history: Sequence[tuple[Outline, Sequence[Claim]]], digest_of: Callable[[str], str]) -> None:
        """`history` runs from oldest to newest; `digest_of` tells what a file of the sources holds now."""
        self.history = history
        self._digest_of = digest_of
        fails = [
            claim
            for _, claims in history
            for claim in claims
            if claim.verdict == "FAIL" and not (claim.kept and claim.kept.waiver)
        ]
        self.after_fail = bool(fails)
        self._fails = {claim.quote: claim for claim in fails if claim.category != LAYOUT}
        self._refuted = {
            quote: stems(quote) - stems(" ".join(each.quote for each in claim.evidence))
            for quote, claim in self._fails.items()
        }
        self._all_refuted = set[str]().union(*self._refuted.values())
        self.last_id = max((int(claim.id[1:]) for _, claims in history for claim in claims), default=0)

    def is_stale(self, claim: Claim) -> bool:
        return any(self._digest_of(path) != seen for path, seen in claim.basis.items())

    def inherited(self, link: Link, text: str, sentence: Sentence) -> Iterator[Claim]:
        """The earlier claims of an unchanged sentence, at their new places."""
        for old in link.claims:
            span = link.follow(old)
            if span is None:
                continue
            start, quote = span[0], text[span[0] : span[1]]
            if old.end - old.start > len(quote) and not link.replaced and text.startswith(old.quote, start):
                quote = old.quote  # it runs on past the end of its sentence
            if quote and (quote == old.quote or flat(quote) == flat(old.quote)):
                yield self._unchanged(old.but(start=start, quote=quote))
            elif stems(quote):
                yield self._rewritten(old, start, quote, sentence)

    def _unchanged(self, old: Claim) -> Claim:
        if old.verdict == "FAIL" and old.category != LAYOUT:
            return old.but(reopened=old.judged_by == "verifier" and old.kept is None and self.is_stale(old))
        if old.judged_by == "verifier" and (old.kept or (old.verdict != "UNSUPPORTED" and not self.is_stale(old))):
            return old
        origin = "repeated" if old.origin == "extracted" and old.is_downgrade else old.origin
        cleared = dict.fromkeys(("judged_by", "reason", "actual", "tried", "why", "next_step"))
        return old.but(verdict="UNCHECKED", origin=origin, evidence=(), basis={}, **cleared)

    def _rewritten(self, old: Claim, start: int, quote: str, sentence: Sentence) -> Claim:
        """What replaces a failed quote is a claim, and so is any claim that held one."""
        return Claim(
            text=sentence.text,
            quote=quote,
            start=start,
            origin="replacement" if old.failed else old.origin,
            category=old.category,
            must_pass=old.must_pass or (self.after_fail and (old.failed or old.verdict == "PASS")),
            may_be_no_fact=old.may_be_no_fact and not old.failed,
        )

    def repeated(self, sentence: Sentence) -> Iterator[Claim]:
        """Failed quotes that stand again in a new or changed sentence, however that sentence is worded."""
        for quote, old in self._fails.items():
            for at in whole_occurrences(sentence.text, quote):
                start = sentence.start + at
                if old.judged_by == "rule" and looks_like_code(quote):
                    yield old.but(id="", start=start, kept=None, origin="repeated")
                else:
                    yield Claim(text=sentence.text, quote=quote, start=start, origin="repeated", category=old.category)

    def echoes_a_fail(self, text: str) -> bool:
        """Whether `text` repeats a content word of a failed quote which that FAIL's evidence lacked."""
        return bool(self._all_refuted) and not self._all_refuted.isdisjoint(stems(text))

    def respells_a_fail(self, text: str) -> bool:
        """Whether `text` has all the words of a failed quote in a row, as "get user by id" has of `getUserById`."""
        if not self.echoes_a_fail(text):
            return False
        spaced = f" {' '.join(words(text))} "
        return any(refuted and f" {' '.join(words(quote))} " in spaced for quote, refuted in self._refuted.items())
