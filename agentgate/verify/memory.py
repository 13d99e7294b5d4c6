"""FAIL memory: what the verdicts on earlier drafts mean for this one.

A Drafter that is told of a FAIL may correct it, delete it, or hide it by rewording until a Verifier shrugs. Only the
first two may get through, and a true correction must not be blocked for resembling the error. So:

1. A sentence that is unchanged (see `matching`) keeps its claims. Its FAIL stays a FAIL, and is asked again only if the
   file behind it has changed. Its PASS is carried over only while its context and its sources are the same.
2. Whatever takes the place of a failed quote is a claim, and must PASS. After this task's FAIL, so must all new text.
3. A failed quote that comes back, in any spelling and any sentence, is a claim again.
4. New text that shares enough words with a failed claim is sent with that FAIL as its `suspicion`, unless it only puts
   the source's values in place of the wrong ones. Code only picks what to ask. The Verifier reads it, and unless it
   dismisses the suspicion or quotes that whole sentence from a source, the claim is a FAIL.

Where a source is the work that the draft describes, the Drafter may mend that instead. Once it has changed, the
Verifier and the rules are asked again about whatever did not pass.

A SUSPECTED claim is remembered in the same way. The memory is rebuilt from the run's log for each draft.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from decimal import Decimal
from functools import cached_property, lru_cache

from agentgate.core.records import THE_WORK, Claim, suspicion_of
from agentgate.text import blocks
from agentgate.text.facts import Fact, Quoted, Statement
from agentgate.text.normalise import flat
from agentgate.text.outline import Outline, Sentence
from agentgate.text.quantities import quantities
from agentgate.text.spans import Pieces, is_whole
from agentgate.text.words import has_content, looks_like_code, one_line, stems, words
from agentgate.verify.matching import LAYOUT, SentenceMatch

_MAX_CONTEXT_CHARS = 1000
_MOST_FAILS_PER_WORD = 50
_SHARE_IN_ITS_PLACE, _SHARE_ELSEWHERE = 1 / 3, 2 / 3
_MAX_COMPARED_CHARS = 2000
_CODE = re.compile(r"`([^`\n]{1,200}?)(?:\(\))?`|[\w/{-](?:[\w/{}.-]{0,200}[\w}])?")


def around(sentence: Sentence, start: int) -> str:
    """The sentence or, of a giant one, the part about `start`: a copy for each of its claims would be quadratic."""
    if len(sentence.text) <= _MAX_CONTEXT_CHARS:
        return sentence.text
    left = max(0, start - sentence.start - _MAX_CONTEXT_CHARS // 3)
    right = left + _MAX_CONTEXT_CHARS
    return "…" * (left > 0) + sentence.text[left:right] + "…" * (right < len(sentence.text))


class FailMemory:
    def __init__(
        self,
        history: Sequence[tuple[Outline, Sequence[Claim]]],
        digest_of: Callable[[str], str],
        of_other_tasks: int = 0,
    ) -> None:
        """`history` runs from oldest to newest, and its first `of_other_tasks` drafts were not written for this task.

        `digest_of` tells what a file of the sources holds now.
        """
        self.history = history
        self._digest_of = digest_of
        fails = [claim for _, claims in history for claim in claims if claim.is_remembered]
        self.after_fail = bool(fails)
        self.new_text_must_pass = any(claim.is_remembered for _, claims in history[of_other_tasks:] for claim in claims)
        self.only_suspicions = all(claim.verdict == "SUSPECTED" for claim in fails)
        self._fails = {claim.quote: claim for claim in fails if claim.category != LAYOUT}
        self._failed_quotes = Pieces(self._fails)
        self._quoted = lru_cache(1)(Quoted)  # neighbours mostly answer for the same FAILs
        self.last_id = max((int(claim.id[1:]) for _, claims in history for claim in claims), default=0)

    @cached_property
    def _spellings(self) -> dict[str, Claim]:
        """Failed quotes as bare words, less those whose evidence had them all."""
        return {
            _spaced(quote): claim
            for quote, claim in self._fails.items()
            if stems(quote) - stems(" ".join(each.quote for each in claim.evidence))
        }

    @cached_property
    def _spelt(self) -> Pieces:
        return Pieces(self._spellings)

    @cached_property
    def _failed_numbers(self) -> dict[object, Claim]:
        """The FAILs whose quote was one number, by its value."""
        numbers: dict[object, Claim] = {}
        for quote, claim in self._fails.items():
            for number in quantities(quote):
                given = (one.value for each in claim.evidence for one in quantities(each.quote))
                if not has_content(f"{quote[: number.start]} {quote[number.end :]}") and number.value not in given:
                    numbers[number.value] = claim
        return numbers

    @cached_property
    def _by_word(self) -> dict[str, list[tuple[Claim, set[str]]]]:
        """The FAILs that rest on a reading, with their content words."""
        index = defaultdict(list)
        for quote, claim in self._fails.items():
            for word in (its_words := stems(quote) if claim.judged_by == "verifier" else set()):
                index[word].append((claim, its_words))
        return {word: fails[-_MOST_FAILS_PER_WORD:] for word, fails in index.items()}

    def is_stale(self, claim: Claim) -> bool:
        return any(self._digest_of(path) != seen for path, seen in claim.basis.items())

    def _is_for_the_rules_again(self, claim: Claim) -> bool:
        return claim.judged_by == "rule" and claim.basis.get(THE_WORK) not in (None, self._digest_of(THE_WORK))

    def inherited(self, match: SentenceMatch, text: str, sentence: Sentence) -> Iterator[Claim]:
        """The earlier claims of an unchanged sentence, at their new places."""
        is_code = sentence.block.kind == "code"
        for old in match.claims:
            span = match.follow(old)
            if span is None:
                continue
            start, quote = span[0], text[span[0] : span[1]]
            if old.end - old.start > len(quote) and not match.is_patched and text.startswith(old.quote, start):
                quote = old.quote  # it runs on past the end of its sentence
            is_same = quote == old.quote or flat(quote, is_code=is_code) == flat(old.quote, is_code=is_code)
            if quote and (is_same or (not match.is_patched and old.category != LAYOUT and old.end <= match.was.end)):
                yield self._unchanged(old.but(start=start, quote=quote), match.keeps_context)
            elif old.category == LAYOUT:  # its quote takes in the list marker, which no sentence does
                at = text.rfind(old.quote, max(0, start - len(old.quote)), start + len(old.quote))
                yield from [self._unchanged(old.but(start=at), True)] if at >= 0 else ()
            elif stems(quote):
                yield self._rewritten(old, start, quote, sentence)

    def _unchanged(self, old: Claim, keeps_context: bool) -> Claim:
        if old.verdict in ("FAIL", "SUSPECTED") and old.category != LAYOUT and not self._is_for_the_rules_again(old):
            return old.but(reopened=old.judged_by == "verifier" and old.kept is None and self.is_stale(old))
        is_current = keeps_context and old.verdict != "UNSUPPORTED" and not self.is_stale(old)
        if old.judged_by == "verifier" and (old.kept or is_current):
            return old
        origin = "repeated" if old.origin == "extracted" and old.is_downgrade else old.origin
        lost_its_pass = (
            self.new_text_must_pass and not keeps_context and (old.verdict, old.judged_by) == ("PASS", "verifier")
        )
        cleared = dict.fromkeys(("judged_by", "reason", "actual", "tried", "why", "next_step", "dismissed"))
        cleared |= {"model": None, "second_model": None}
        must_pass = old.must_pass or lost_its_pass
        cleared |= {"suspicion": None} if self._is_for_the_rules_again(old) else {}
        return old.but(
            verdict="UNCHECKED", origin=origin, must_pass=must_pass, evidence=(), steps=(), basis={}, **cleared
        )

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
            replaces=old.quote if old.is_remembered else None,
        )

    def repeated(self, sentence: Sentence) -> Iterator[Claim]:
        """Failed quotes that stand again in a new or changed sentence, however that sentence is worded."""
        for quote, at in self._failed_quotes.places(sentence.text):
            if not is_whole(sentence.text, at, at + len(quote)):
                continue
            old, start = self._fails[quote], sentence.start + at
            if old.judged_by == "rule" and looks_like_code(quote) and not self._is_for_the_rules_again(old):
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
        return {word: names[:_MOST_FAILS_PER_WORD] for word, names in by_word.items()}

    def respelt_in(self, text: str) -> Claim | None:
        """A FAIL whose quote `text` has in any spelling: "get user by id" for `getUserById`, "six" for 6."""
        if not self._fails:
            return None
        by_words = (self._spellings[piece] for piece, _ in self._spelt.places(_spaced(text)))
        numbers = quantities(text) if self._failed_numbers else ()
        by_value = (self._failed_numbers.get(number.value) for number in numbers)
        return next(by_words, None) or next(filter(None, by_value), None)

    def with_suspicion(self, claim: Claim, sentence: Sentence, displaced: Collection[str]) -> Claim:
        """A new claim, with the FAIL that it may restate. `displaced` are the failed quotes whose place it takes."""
        said, context = stems(claim.quote), around(sentence, claim.start)
        alike = {old.quote: (old, theirs) for word in sorted(said) for old, theirs in self._by_word.get(word, ())}
        shares = {quote: len(said & theirs) / len(theirs) for quote, (_, theirs) in alike.items()}
        likely = [
            alike[quote][0]
            for quote in sorted(shares, key=lambda quote: (quote not in displaced, -shares[quote], -len(quote)))
            if shares[quote] >= (_SHARE_IN_ITS_PLACE if quote in displaced else _SHARE_ELSEWHERE)
            or (quote in displaced and any(map(str.isdigit, said & alike[quote][1])))
        ]
        if claim.origin == "replacement":
            likely = [old for each in displaced if (old := self._fails.get(each)) and old.judged_by == "verifier"]
        if not (fails := [*likely, *filter(None, [self.respelt_in(claim.quote)])][:_MOST_FAILS_PER_WORD]):
            return claim
        related = (*fails, *filter(None, map(self._fails.get, displaced)))
        quoted = self._quoted(tuple(sorted({each.quote for old in related for each in old.evidence})))
        # Evidence may be cut from a longer sentence, so only a new verdict's passages can show that the source says it.
        if _swaps_values(context, claim.quote, [old.quote for old in fails], quoted):
            return claim
        return as_restatement(claim, fails[0])

    def displaced(self, matches: Sequence[SentenceMatch | None]) -> dict[int, Sequence[str]]:
        """For each new sentence, by index, the failed quotes that stood between the same unchanged neighbours."""
        if not self._fails:
            return {}
        outline, claims = self.history[-1]
        fails = sorted((claim.start, claim.quote) for claim in claims if claim.is_remembered)
        earlier = {id(sentence): (sentence.start, sentence.end) for sentence in outline.sentences}
        spans = [earlier.get(id(match.was)) if match else None for match in matches]
        found: dict[int, Sequence[str]] = {}
        left, waiting = 0, []
        for index, span in enumerate([*spans, (len(outline.text), 0)]):
            if span is None:
                waiting.append(index)
                continue
            first, last = bisect_left(fails, (left, "")), bisect_left(fails, (span[0], ""))
            quotes = tuple(quote for _, quote in fails[first : min(last, first + _MOST_FAILS_PER_WORD)])
            found |= dict.fromkeys(waiting, quotes)
            left, waiting = span[1], []
        return found


def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "


def as_restatement(claim: Claim, failed: Claim) -> Claim:
    """`claim`, to be sent with what stood against `failed`."""
    found = "was suspected" if failed.verdict == "SUSPECTED" else "failed"
    suspicion = f'It may restate "{one_line(failed.quote, 300)}", which {found}. {suspicion_of(failed)}'
    claim = claim.but(suspicion=suspicion, replaces=failed.quote, evidence=failed.evidence, basis=failed.basis)
    return claim.but(verdict="SUSPECTED", judged_by="rule", why=suspicion) if failed.verdict == "SUSPECTED" else claim


def is_the_sources_wording(sentence: str, quote: str, failed: Sequence[str], passages: Sequence[str]) -> bool:
    """Whether `sentence` is a whole sentence of a passage, or `quote` only puts their values in place of failed ones.

    A part will not do: "No cards are refundable" does not say "Cards are refundable". So each passage must come with
    the text around it.
    """
    sentences = (each.text for passage in passages for each in blocks.outline(passage).sentences)
    said = (flat(each) for each in sentences if not each.endswith(("?", "？")))
    return flat(sentence) in said or _swaps_values(sentence, quote, failed, Quoted(passages))


def _swaps_values(sentence: str, quote: str, failed: Sequence[str], quoted: Quoted) -> bool:
    """Whether `quote` is a failed one word for word, but for figures, dates or names that are now the source's."""
    if len(quote) > _MAX_COMPARED_CHARS:
        return False
    is_first = not any(map(str.isalnum, sentence.partition(quote)[0]))
    new = Statement(quote, opens_sentence=is_first, coarsest=Decimal("0.01"))
    frame = _words_around_facts(new)
    for old in (Statement(each, opens_sentence=is_first) for each in failed if len(each) <= _MAX_COMPARED_CHARS):
        gone, added = _facts_not_in(old, new), _facts_not_in(new, old)
        if gone and added and _words_around_facts(old) == frame:
            was_the_fault = not frame or not all(quoted.holds(each, old) for each in gone)
            if was_the_fault and all(quoted.holds(each, new) for each in added):
                return True
    return False


def _words_around_facts(statement: Statement) -> list[str]:
    edges = [0, *(edge for fact in statement.facts for edge in (fact.start, fact.end)), len(statement.text)]
    return words(" ".join(statement.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)))


def _facts_not_in(statement: Statement, other: Statement) -> list[Fact]:
    theirs = {fact.text for fact in other.facts}
    return [fact for fact in statement.facts if fact.text not in theirs]
