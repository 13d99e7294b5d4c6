"""Keeps a FAIL from being undone by a change of wording and a second, laxer look at the same source."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from agentgate.core.records import Claim
from agentgate.core.words import stems

# Putting one in, where the source has one too, turns a statement round. That is a correction, and no rewording.
_NEGATION = re.compile(r"\b(?:not?|never|cannot)\b|n['’]t\b|[不无没]", re.IGNORECASE)


class Refutations:
    def __init__(self, fails: Sequence[Claim] = ()) -> None:
        self._fails = fails

    @cached_property
    def _by_word(self) -> dict[str, list[tuple[set[str], set[str], set[str], bool]]]:
        """For each FAIL: the words that its evidence lacked, those it had instead, those both had, and if it denied."""
        index = defaultdict(list)
        for claim in {claim.quote: claim for claim in self._fails if claim.evidence}.values():
            said, given = stems(claim.quote), stems(" ".join(each.quote for each in claim.evidence))
            if said - given:
                was_denial = _NEGATION.search(claim.quote) is not None
                index[min(said - given)].append((said - given, given - said, said & given, was_denial))
        return index

    def merely_rewords(self, quote: str, evidence: str) -> bool:
        """Whether `quote` keeps every refuted word of a FAIL, takes nothing from its source, and has no better one."""
        if not self._fails:
            return False
        said = stems(quote)
        is_denial = bool(_NEGATION.search(quote) and _NEGATION.search(evidence))
        return any(
            refuted <= said
            and (was_denial or not is_denial)
            and said.isdisjoint(instead)
            and not said.isdisjoint(shared)
            and refuted.isdisjoint(stems(evidence))
            for word in said
            for refuted, instead, shared, was_denial in self._by_word.get(word, ())
        )
