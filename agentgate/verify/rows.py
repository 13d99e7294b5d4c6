"""What a query adds to the rows that a verdict quotes.

The result of `SELECT sum(amount) FROM sales WHERE region = 'North'` is a bare 420, and the claim says that it is
North's. But the model wrote the query, so its conditions only say what a result is about. They count for a claim that
states the result, and never in its place.
"""

from collections.abc import Callable, Iterable, Sequence

from agentgate.core.records import Step
from agentgate.text.facts import Quoted, Statement
from agentgate.text.words import stems
from agentgate.verify.evidence import Found
from agentgate.verify.steps import Support


def with_rows(
    test: Callable[..., Support], claim: Statement, found: Sequence[Found], paths: Sequence[str], steps: Sequence[Step]
) -> Support:
    """`test` of the quotes, with as much of their queries as may count for this claim."""
    texts = [each.own_words or each.text for each in found]
    rows = {each: each.row for each in found if each.row}
    if not rows:
        return test(Quoted(texts, paths))
    queries = dict.fromkeys(row.query for row in rows.values())
    values = Quoted([each.own_words or "" for each in rows])
    stated = [fact for fact in claim.facts if values.holds(fact, claim)]
    states_a_figure = any(fact.value for fact in stated) or any(step.equals for step in steps)
    is_stated = states_a_figure or bool(stated or stems(values.text) & claim.other_words)
    is_reworded = any(step.means and values.find(step.means) for step in steps)
    texts += [name for query in queries for name in query.names]
    labels = ""
    if is_stated or is_reworded:
        texts += _named(claim, (each for query in queries for each in query.keys))
        labels = " ".join(label for row in rows.values() for label in row.labels)
    result = test(Quoted(texts, paths), labels=labels)
    if result.problems and (states_a_figure or is_reworded):
        # `amount < 999` puts any figure beside a result, so someone else must read what it stands for.
        texts += _named(claim, (each for query in queries for each in query.bounds))
        result = test(Quoted(texts, paths), labels=labels)
        result.needs_second_reading = True
    is_denied = not Quoted([each.text for each in rows]).denied.isdisjoint(claim.other_words)
    result.needs_second_reading |= is_denied or (is_reworded and not is_stated) or any(each.scales for each in queries)
    return result


def _named(claim: Statement, conditions: Iterable[Sequence[str]]) -> list[str]:
    """A total for North or South is neither's, so a choice counts only where the claim names all of it."""
    whole = (values for values in conditions if len(values) == 1 or all(map(claim.find, values)))
    return [value for values in whole for value in values]
