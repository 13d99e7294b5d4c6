"""R1, R4, R6 and numbers: what a draft says of code."""

from agentgate.rules.rule import Rule
from agentgate.sources.library import Library
from agentgate.tools.tool import Tool

RULES: tuple[Rule, ...] = ()


def lookup_tools(library: Library) -> list[Tool]:
    return []
