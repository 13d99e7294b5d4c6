"""R1, R4, R6 and numbers: what a draft says of code.

Four stages, kept apart: `extract` finds mentions, `reading` adds the draft's stance to each, `resolving`
finds what each belongs to, and `judge` and `weighing` give the answer.
"""

from collections.abc import Iterator

from agentgate.rules.code.scripts import scripts
from agentgate.rules.rule import Case, Rule, Ruling
from agentgate.sources.library import Library
from agentgate.tools.tool import Tool, tool


def code_claims(case: Case) -> Iterator[Ruling]:
    """Names, values, routes, paths, flags and numbers."""
    from agentgate.rules.code.claims import rule_on

    return rule_on(case)


RULES: tuple[Rule, ...] = (code_claims, scripts)


def lookup_tools(library: Library) -> list[Tool]:
    from agentgate.rules.code.lookup import find_definition

    return [tool(find_definition, effect="read").hiding("library").using(library=library)]
