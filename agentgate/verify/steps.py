"""Whether a verdict's quotes and steps account for the draft's own words.

Each identifier, date, time, figure and name of a claim must stand in the quotes, or be covered by a step. Code checks
what can be computed of each step. That two wordings mean the same is the model's word, so where a step sets a fact
aside on that word alone, the verdict needs a second reading.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from agentgate.core.records import Step
from agentgate.text.arithmetic import BadExpression, Calculation, Operand
from agentgate.text.dates import Day, TimeOfDay, WrittenDate
from agentgate.text.facts import Fact, Quoted, Statement
from agentgate.text.normalise import Plain
from agentgate.text.quantities import Quantity, quantities
from agentgate.text.spans import Span, Spans
from agentgate.text.words import has_content, one_line, stems, words

_SHARE_OF_WORDS = 1 / 3
_MAX_STEPS = 40
_MAX_NAMED = 12
_HALF_A_DAY = 720

Search = Callable[[str], str | None]
"""From a term to why it is not known to be absent from the sources; None if a complete search finds it nowhere."""


@dataclass
class Support:
    problems: list[str] = field(default_factory=list)
    """All that is wrong or missing. Empty if the PASS is supported."""
    needs_second_reading: bool = False


def support(
    claim: Statement,
    quoted: Quoted,
    steps: Sequence[Step] = (),
    *,
    proved: Sequence[str] = (),
    today: Day | None = None,
    search: Search = lambda term: "there are no files to search",
    labels: str = "",
) -> Support:
    """`proved` are pieces of the claim that a rule has passed. Their identifiers need no quote.

    `labels` are the aliases of a query. They may share the claim's ordinary words, but hold none of its facts.
    """
    if len(steps) > _MAX_STEPS:
        return Support([f"a verdict takes at most {_MAX_STEPS} steps"])
    work = _Work(claim, quoted, today, search)
    known = Spans(span for each in proved if work.missing for span in claim.find(each))
    work.missing = [fact for fact in work.missing if fact.value or not known.hold(_letters(fact))]
    # Sums come first, as a clause that is translated may hold a figure that was computed.
    for step in sorted(steps, key=lambda step: not step.equals):
        work.result.problems += [f"the step for {one_line(step.draft, 60)!r}: {each}" for each in work.check(step)]
    if work.missing:
        work.result.problems.append(f"no quote or step accounts for {_listed(work.missing)}")
    if not steps and (unshared := _unshared_words(claim, f"{quoted.text} {labels}")):
        work.result.problems.append(f"the quotes lack most of its words ({unshared}); give a `means` step")
    # `"parking": false` holds every word of "there is parking".
    work.result.needs_second_reading |= not quoted.denied.isdisjoint(claim.other_words)
    if any(step.own for step in steps) and not has_content(work.outside_own):
        work.result.problems.append("nothing is left of the claim but the writer's own words, so it is no PASS")
    return work.result


def _letters(fact: Fact) -> Span:
    """Its span less the marks at its ends, which `Statement.find` leaves out too."""
    marks = "/-$@{}"
    return fact.end - len(fact.text.lstrip(marks)), fact.start + len(fact.text.rstrip(marks))


def _unshared_words(claim: Statement, quoted: str) -> str:
    """Empty if the quotes share enough."""
    wanted = claim.other_words
    lacking = wanted - stems(quoted)
    if len(wanted) - len(lacking) >= _SHARE_OF_WORDS * len(wanted):
        return ""
    return ", ".join([word for word in dict.fromkeys(words(claim.text)) if stems(word) & lacking][:_MAX_NAMED])


def _listed(facts: Sequence[Fact]) -> str:
    named = list(dict.fromkeys(repr(one_line(fact.text, 80)) for fact in facts))
    return ", ".join(named[:_MAX_NAMED]) + ", …" * (len(named) > _MAX_NAMED)


class _Work:
    """The steps of one verdict, checked in turn."""

    def __init__(self, claim: Statement, quoted: Quoted, today: Day | None, search: Search) -> None:
        self.result = Support()
        self.missing = [fact for fact in claim.facts if not quoted.holds(fact, claim)]
        self.outside_own = claim.text
        self._claim, self._quoted, self._today, self._search = claim, quoted, today, search
        self._computed: list[Fact] = []
        self._results: list[Operand] = []

    def check(self, step: Step) -> Iterator[str]:
        spans = self._claim.find(step.draft)
        if not spans:
            yield "`draft` must be words of this claim's quote"
            return
        named = Spans(spans)
        facts = [fact for fact in self._claim.facts if named.overlap((fact.start, fact.end))]
        # Code cannot tell a name that opens a sentence from a word, until a step singles it out.
        is_singled_out = step.draft.isalpha() and step.draft[0].isupper() and not self._quoted.find(step.draft)
        self.result.needs_second_reading |= is_singled_out and not (facts or step.equals)
        if step.equals:
            yield from self._equals(step.equals, facts)
        elif step.means:
            yield from self._means(step.means, facts)
        elif step.absent:
            yield from self._absent(step.absent, step.draft, facts)
        else:
            self._set_aside(facts)
            for start, end in spans:
                self.outside_own = self.outside_own[:start] + " " * (end - start) + self.outside_own[end:]

    def _account_for(self, facts: Sequence[Fact]) -> bool:
        """Whether any of them was missing."""
        before, self.missing = self.missing, [fact for fact in self.missing if fact not in facts]
        return len(before) > len(self.missing)

    def _set_aside(self, facts: Sequence[Fact]) -> None:
        self.result.needs_second_reading |= self._account_for(facts)

    def _equals(self, expression: str, facts: Sequence[Fact]) -> Iterator[str]:
        try:
            calculation = Calculation(expression, self._quoted, self._results, self._today)
        except BadExpression as error:
            self._account_for([fact for fact in facts if fact.value])
            yield f"in `equals`, {error}"
            return
        given = [each for each in facts if each.value and calculation.gives(each.value)]
        if isinstance(calculation.value, Quantity) and calculation.value.value < 0:  # words may give a sign, but not +
            given = [each for each in given if not self._claim.text[: each.start].rstrip("$€£").endswith("+")]
        if not given and (given := _spelling_of(calculation.value, facts)):
            self.result.needs_second_reading = True
        if not given:
            self._account_for([fact for fact in facts if fact.value])
            yield f"`equals` comes to {calculation}, but `draft` has no such figure or date, or has it in another unit"
        self.result.needs_second_reading |= self._account_for(given) and calculation.needs_a_reader
        self._computed += given
        self._results += [calculation.value, *(each.value for each in given if isinstance(each.value, Quantity))]

    def _means(self, meant: str, facts: Sequence[Fact]) -> Iterator[str]:
        spans = self._quoted.find(meant)
        if not spans:
            self._account_for(facts)
            yield f"{one_line(meant, 60)!r} is not in the quotes"
            return
        side = Spans(spans)
        if unmatched := [
            each for each in facts if each.value and each not in self._computed and self._clashes(each, side)
        ]:
            yield f"`means` must hold the value of {_listed(unmatched)} in the same unit; for a sum, give `equals`"
        numbers = {each.value for each in self._quoted.figures if side.overlap((each.start, each.end))}
        stuck = [each for each in facts if each in self.missing and not _may_be_bridged(each, numbers, meant)]
        if stuck:
            yield f"{_listed(stuck)} cannot be reworded, and must stand in a quote (a placeholder is `own`)"
        self._set_aside(facts)

    def _clashes(self, fact: Fact, side: Spans) -> bool:
        """Whether a date, a time or a figure lacks its value on the other side of a `means`."""
        quoted, value = self._quoted, fact.value
        if quoted.holds(fact, self._claim, side):
            return False
        theirs = [each for each in quoted.figures if side.overlap((each.start, each.end))]
        if fact not in self.missing and not theirs:  # another quote holds it
            return False
        if isinstance(value, TimeOfDay):  # the source may leave morning or evening to the reader
            hours = [60 * int(each.value) for each in theirs if not each.unit and not quoted.times]
            hours += [each.readings[0] for each in quoted.times if side.overlap(each[:2]) and not each.has_half]
            return not any(each < _HALF_A_DAY + 60 and (each - value.readings[0]) % _HALF_A_DAY == 0 for each in hours)
        if isinstance(value, WrittenDate):  # the source may name the month in a language that code cannot read
            parts = {value.readings[0].day, value.readings[0].year} - {None}
            is_read = any(side.overlap((each.start, each.end)) for each in quoted.dates)
            return is_read or not parts <= {each.value for each in theirs}
        if any(map(str.isdigit, fact.text)):
            return True
        # A number word may be another language's ordinary word. It clashes only with its own kind of measure.
        unit = value.unit if value else None
        return bool(unit) and any(each.unit and unit and each.unit.dimension == unit.dimension for each in theirs)

    def _absent(self, term: str, draft: str, facts: Sequence[Fact]) -> Iterator[str]:
        spans = self._claim.find(term) if any(Plain(draft).find(term)) else []
        if not spans:
            yield "the term of `absent` must stand in `draft`"
        elif why := self._search(term):
            yield f"{one_line(term, 60)!r} is not proved absent: {why}"
        self._set_aside([fact for fact in facts if Spans(spans).overlap((fact.start, fact.end))])


def _may_be_bridged(fact: Fact, numbers: set[Decimal], meant: str) -> bool:
    """An identifier never is. A name with digits, such as Q2, is only where the other side has its number."""
    if fact.kind != "name":
        return fact.kind != "identifier"
    digits = "".join(each if each.isdigit() else " " for each in fact.text)
    return all(each.value in numbers or str(each.value) in stems(meant) for each in quantities(digits))


def _spelling_of(result: Operand, facts: Sequence[Fact]) -> list[Fact]:
    """A computed date in a language whose months code cannot read: its day, and its year if that is given."""
    figures = [fact for fact in facts if isinstance(fact.value, Quantity)]
    values = [fact.value.value for fact in facts if isinstance(fact.value, Quantity)]
    return figures if isinstance(result, Day) and values in ([result.day], [result.day, result.year]) else []
