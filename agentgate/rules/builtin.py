"""The rules that every Verifier applies, and the look-ups that its model gets from them."""

from agentgate.rules import code, facts
from agentgate.rules.rule import Rule
from agentgate.sources.library import Library
from agentgate.tools.tool import Tool

RULES: tuple[Rule, ...] = (*code.RULES, *facts.RULES)


def lookup_tools(library: Library) -> list[Tool]:
    return [*code.lookup_tools(library), *facts.lookup_tools(library)] if library.has_file_sources else []
