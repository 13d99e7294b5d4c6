"""R2, R3, R5 and R7: list layout, contacts, links and dates, versions."""

from agentgate.rules.rule import Rule
from agentgate.sources.library import Library
from agentgate.tools.tool import Tool

RULES: tuple[Rule, ...] = ()


def lookup_tools(library: Library) -> list[Tool]:
    return []
