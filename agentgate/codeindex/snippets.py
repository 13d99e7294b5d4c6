"""Tells a draft's code from what only stands in a code block: a signature, a template, a diagram or some output."""

import re
import textwrap

_PROMPTED = re.compile(r"^[ \t]*(?:>>>|\.\.\.) (.*)", re.MULTILINE)
_LONGEST = 20_000


def is_code(line: str, block: str) -> bool:
    """Whether the line parses, alone or with its block, in a language that has a parser here."""
    if ">>> " in block:  # a doctest, in which a line with no prompt is output
        typed = _PROMPTED.match(line)
        return typed is not None and (_parses(typed[1]) or _parses("\n".join(_PROMPTED.findall(block[:_LONGEST]))))
    return _parses(line[:_LONGEST]) or _parses(block[:_LONGEST])


def _parses(code: str) -> bool:
    from agentgate.codeindex import python

    try:
        python.parse(textwrap.dedent(code))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        import tree_sitter_go
        import tree_sitter_typescript

        from agentgate.codeindex.syntax import parse

        grammars = (tree_sitter_typescript.language_tsx, tree_sitter_go.language)
        return any(not parse(grammar(), f"{code}\n").has_error for grammar in grammars)
    return True
