"""FAIL memory: what the verdicts on earlier drafts mean for this one."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from agentgate.core.identity import LAYOUT, Link, flat
from agentgate.core.outline import Outline, Sentence
from agentgate.core.quantities import quantities
from agentgate.core.records import Claim
from agentgate.core.spans import Pieces, is_whole
from agentgate.core.words import looks_like_code, stems, words

_MAX_CONTEXT_CHARS = 1000
_MOST_NAMES_PER_WORD = 50
_CODE = re.compile(r"`([^`\n]{1,200}?)(?:\(\))?`|[\w/{-](?:[\w/{}.-]{0,200}[\w}])?")


def around(sentence: Sentence, start: int) -> str:
    """The sentence or, of a giant one, the part about `start`: a copy for each of its claims would be quadratic."""
    if len(sentence.text) <= _MAX_CONTEXT_CHARS:
        return sentence.text
    left = max(0, start - sentence.start - _MAX_CONTEXT_CHARS // 3)
    right = left + _MAX_CONTEXT_CHARS
    return "…" * (left > 0) + sentence.text[left:right] + "…" * (right < len(sentence.text))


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
        self._failed_quotes = Pieces(self._fails)
        self.last_id = max((int(claim.id[1:]) for _, claims in history for claim in claims), default=0)

    @cached_property
    def _refuted(self) -> dict[str, set[str]]:
        """For each failed quote, its content words that the FAIL's evidence lacked."""
        return {
            quote: stems(quote) - stems(" ".join(each.quote for each in claim.evidence))
            for quote, claim in self._fails.items()
        }

    @cached_property
    def _all_refuted(self) -> set[str]:
        return set[str]().union(*self._refuted.values())

    @cached_property
    def _spellings(self) -> Pieces:
        return Pieces(_spaced(quote) for quote, refuted in self._refuted.items() if refuted)

    @cached_property
    def _refuted_numbers(self) -> dict[object, bool]:
        """The values that FAILs refuted, and for each whether it was all that its quote said."""
        numbers: dict[object, bool] = {}
        for quote, claim in self._fails.items():
            given = {number.value for each in claim.evidence for number in quantities(each.quote)}
            for number in quantities(quote):
                if number.value not in given:
                    is_all = not stems(f"{quote[: number.start]} {quote[number.end :]}")
                    numbers[number.value] = is_all or numbers.get(number.value, False)
        return numbers

    def is_stale(self, claim: Claim) -> bool:
        return any(self._digest_of(path) != seen for path, seen in claim.basis.items())

    def inherited(self, link: Link, text: str, sentence: Sentence) -> Iterator[Claim]:
        """The earlier claims of an unchanged sentence, at their new places."""
        for old in link.claims:
            span = link.follow(old)
            if span is None:
                continue
            start, quote = span[0], text[span[0] : span[1]]
            if old.end - old.start > len(quote) and not link.is_patched and text.startswith(old.quote, start):
                quote = old.quote  # it runs on past the end of its sentence
            if quote and (quote == old.quote or flat(quote) == flat(old.quote)):
                yield self._unchanged(old.but(start=start, quote=quote))
            elif old.category == LAYOUT:  # its quote takes in the list marker, which no sentence does
                at = text.rfind(old.quote, max(0, start - len(old.quote)), start + len(old.quote))
                yield from [self._unchanged(old.but(start=at))] if at >= 0 else ()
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
            text=around(sentence, start),
            quote=quote,
            start=start,
            origin="replacement" if old.failed else old.origin,
            category=old.category,
            must_pass=old.must_pass or (self.after_fail and (old.failed or old.verdict == "PASS")),
            may_be_no_fact=old.may_be_no_fact and not old.failed,
        )

    def repeated(self, sentence: Sentence) -> Iterator[Claim]:
        """Failed quotes that stand again in a new or changed sentence, however that sentence is worded."""
        for quote, at in self._failed_quotes.places(sentence.text):
            if not is_whole(sentence.text, at, at + len(quote)):
                continue
            old, start = self._fails[quote], sentence.start + at
            if old.judged_by == "rule" and looks_like_code(quote):
                yield old.but(id="", start=start, kept=None, origin="repeated")
            else:
                text = around(sentence, start)
                yield Claim(text=text, quote=quote, start=start, origin="repeated", category=old.category)

    def variants(self, sentence: Sentence) -> Iterator[Claim]:
        """Code in a new or changed sentence that is a failed name cut down, drawn out or respelt."""
        for match in _CODE.finditer(sentence.text) if self._failed_names else ():
            quote, start = match[match.lastindex or 0], sentence.start + match.start(match.lastindex or 0)
            mine = set(words(quote))
            alike = (theirs for word in mine for theirs in self._failed_names.get(word, ()))
            if (match.lastindex or looks_like_code(quote)) and any(mine <= each or each <= mine for each in alike):
                yield Claim(text=around(sentence, start), quote=quote, start=start, origin="repeated")

    @cached_property
    def _failed_names(self) -> dict[str, list[set[str]]]:
        by_word = defaultdict(list)
        for quote, claim in self._fails.items():
            if claim.category in ("R1", "R4", "R6") and claim.origin != "sentence" and len(quote.split()) <= 2:
                for word in (its_words := set(words(quote))):
                    by_word[word].append(its_words)
        return {word: names[:_MOST_NAMES_PER_WORD] for word, names in by_word.items()}

    def echoes_a_fail(self, text: str) -> bool:
        """Whether `text` repeats a content word or a number of a failed quote which that FAIL's evidence lacked."""
        if not self._fails:
            return False
        return not self._all_refuted.isdisjoint(stems(text)) or any(
            number.value in self._refuted_numbers for number in quantities(text)
        )

    def respells_a_fail(self, text: str) -> bool:
        """Whether `text` has a failed quote in another spelling: "get user by id" for `getUserById`, "six" for 6."""
        if not self._fails:
            return False
        return any(self._spellings.places(_spaced(text))) or any(
            self._refuted_numbers.get(number.value) for number in quantities(text)
        )


def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "
