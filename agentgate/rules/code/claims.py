"""Every claim that a draft makes about code, with its ruling."""

from collections.abc import Iterator

from agentgate.codeindex import SymbolTable
from agentgate.rules.code.foreign import BUILT_IN, STANDARD_MODULES
from agentgate.rules.code.reading import Reading
from agentgate.rules.code.rulings import rulings, without_sources
from agentgate.rules.code.stated.numbers import numbers
from agentgate.rules.rule import Case, Ruling


def rule_on(case: Case) -> Iterator[Ruling]:
    has_code = case.library.has_file_sources and case.library.derived(SymbolTable).index.code_size > 0
    return _against_code(case) if has_code else _left_open(case)


def _against_code(case: Case) -> Iterator[Ruling]:
    from agentgate.rules.code.judge import Judge
    from agentgate.rules.code.stated.defaults import Defaults
    from agentgate.rules.code.weighing import weigh

    judge = Judge(case)
    defaults = Defaults(judge)
    for mention in judge.reading.mentions.found:
        is_default = defaults.is_stated_default(mention)
        finding = (defaults.of_text(mention) if is_default else None) or weigh(judge, mention, is_default)
        if finding.answer != "foreign":
            yield from rulings(case, mention, finding)
    yield from defaults.rulings(case)


def _left_open(case: Case) -> Iterator[Ruling]:
    reading = case.derived(Reading)
    for each in reading.mentions.found:
        root = each.text.partition(".")[0]
        is_literal = each.kind not in ("word", "command") and not (each.is_plain and each.marking != "ticked")
        is_foreign = root in BUILT_IN or (root in STANDARD_MODULES and root != each.text) or root in reading.own_names
        if is_literal and not is_foreign and reading.stance(each) == "asserted":
            is_joined = each.method and case.text[each.method_start + len(each.method) : each.start].isspace()
            yield without_sources(each.method_start if is_joined else each.start, each.end, "R4")
    for beside in numbers(reading):
        yield from (without_sources(each.start, each.end, "other") for each in beside if each.is_measure)
