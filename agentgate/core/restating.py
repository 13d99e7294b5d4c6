"""Whether a new sentence may be a failed one in other words. Code only picks what to ask; the Verifier reads it."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from agentgate.core.records import Claim
from agentgate.text.facts import Quoted, Statement
from agentgate.text.normalise import Plain, plain
from agentgate.text.words import one_line

_MAX_COMPARED_CHARS = 2000
_MAX_EVIDENCE = 3
_CLAUSE_OPENS, _CLAUSE_CLOSES = re.compile(r"(?:\A|[\n.!?:|\"。])[\W_]*\Z"), re.compile(r" ?(?:[^\w ]|\Z)")


def suspicion_of(claim: Claim) -> str:
    """What was found against a claim, and where."""
    shown = [f"{each.locator}: {one_line(each.quote, 200)}" for each in claim.evidence[:_MAX_EVIDENCE]]
    actual = f'The source has "{claim.actual}".' if claim.actual and claim.actual not in (claim.why or "") else None
    return (
        " ".join(filter(None, [claim.why, actual, f"See {'; '.join(shown)}" * bool(shown)])) or "No reason was given."
    )


def as_restatement(claim: Claim, failed: Claim) -> Claim:
    """`claim`, to be sent with what stood against `failed`."""
    found = "was suspected" if failed.verdict == "SUSPECTED" else "failed"
    suspicion = f'It may restate "{one_line(failed.quote, 300)}", which {found}. {suspicion_of(failed)}'
    claim = claim.but(suspicion=suspicion, replaces=failed.quote, evidence=failed.evidence, basis=failed.basis)
    return claim.but(verdict="SUSPECTED", judged_by="rule", why=suspicion) if failed.verdict == "SUSPECTED" else claim


def is_the_sources_wording(sentence: str, quote: str, failed_quote: str, passages: Sequence[str]) -> bool:
    """Whether a passage has the whole sentence, or `quote` only puts the passages' values in place of failed ones."""
    return any(_says(each, sentence) for each in passages) or _swaps_values(failed_quote, quote, Quoted(passages))


def _says(passage: str, sentence: str) -> bool:
    """As a clause of its own: "No cards are refundable" does not say "Cards are refundable"."""
    text = plain(passage)
    return any(
        _CLAUSE_OPENS.search(text, max(0, start - 20), start) and _CLAUSE_CLOSES.match(text, end)
        for start, end in Plain(text, has_marks=False).find(sentence)
    )


def _swaps_values(old: str, new: str, quoted: Quoted) -> bool:
    if max(len(old), len(new)) > _MAX_COMPARED_CHARS:
        return False
    before, after = ([word.strip(".,;:!?") for word in plain(each).split()] for each in (old, new))
    changes = [each for each in SequenceMatcher(None, before, after, False).get_opcodes() if each[0] != "equal"]
    return bool(changes) and all(
        change == "replace"
        and quoted.find(" ".join(after[start:end]))
        and (old_end - old_start == len(before) or _lacks(quoted, " ".join(before[old_start:old_end])))
        for change, old_start, old_end, start, end in changes
    )


def _lacks(quoted: Quoted, words: str) -> bool:
    statement = Statement(words, opens_sentence=False)
    return any(not quoted.holds(fact, statement) for fact in statement.facts)
