"""Keeps a FAIL from being undone by a change of wording and a second, laxer look at the same source."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from agentgate.core.records import Claim
from agentgate.core.words import stems


class Refutations:
    def __init__(self, fails: Sequence[Claim] = ()) -> None:
        self._fails = fails

    @cached_property
    def _by_word(self) -> dict[str, list[tuple[set[str], set[str], set[str]]]]:
        """For each FAIL: the words that its evidence lacked, those it had instead, and those that both had."""
        index = defaultdict(list)
        for claim in {claim.quote: claim for claim in self._fails if claim.evidence}.values():
            said, given = stems(claim.quote), stems(" ".join(each.quote for each in claim.evidence))
            if said - given:
                index[min(said - given)].append((said - given, given - said, said & given))
        return index

    def merely_rewords(self, quote: str, evidence: str) -> bool:
        """Whether `quote` keeps every refuted word of a FAIL, takes nothing from its source, and has no better one."""
        if not self._fails:
            return False
        said = stems(quote)
        return any(
            refuted <= said
            and said.isdisjoint(instead)
            and not said.isdisjoint(shared)
            and refuted.isdisjoint(stems(evidence))
            for word in said
            for refuted, instead, shared in self._by_word.get(word, ())
        )
