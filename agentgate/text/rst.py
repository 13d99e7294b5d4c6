"""The blocks of a reStructuredText draft, as docutils reads them."""

import re
from collections.abc import Iterator

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Parser

from agentgate.text.outline import Block, BlockKind
from agentgate.text.spans import Span

_DIRECTIVE = re.compile(
    r"^(?P<indent>[ \t]*(?:[-*] )?)(?P<marker>\.\. +(?P<name>[\w:-]+) ?::)(?P<rest>.*)"
    r"(?P<options>(?:\n[ \t]+:[\w-]+:.*)*)",
    re.MULTILINE,
)
_CODE_DIRECTIVES = {"code": "", "code-block": "", "sourcecode": "", "parsed-literal": "", "raw": "html", "math": "html"}
_CODE_DIRECTIVES |= dict.fromkeys(("doctest", "testcode", "testsetup", "ipython"), "python") | {"testoutput": "log"}


def blocks(text: str) -> Iterator[Block]:
    """In order. What is left out, such as a comment or a grid table, is for the caller to take line by line."""
    languages: dict[str, str] = {}

    def undirected(directive: re.Match[str]) -> str:
        """Sphinx's directives are unknown to docutils, and some of its own read files. Only their content is kept."""
        if (language := _CODE_DIRECTIVES.get(directive["name"])) is None:
            # An empty comment ends the block above, which would otherwise take in this one's indented content.
            return f"{directive['indent']}{directive['rest'].strip() or '..'}\n"
        first_line = directive.string[directive.end() : directive.end() + 500].strip().partition("\n")[0].strip()
        languages[first_line] = language or directive["rest"].strip().lower()
        return f"{directive['indent']}::\n"

    settings = frontend.get_default_settings(Parser)
    settings.report_level = settings.halt_level = utils.Reporter.SEVERE_LEVEL + 1
    settings.line_length_limit = len(text) + 1
    document = utils.new_document("draft", settings)
    Parser().parse(_DIRECTIVE.sub(undirected, text.replace("\r\n", "\n").removeprefix("\ufeff")), document)
    done, titles = 0, list[str]()
    for node in document.findall(nodes.TextElement):
        ancestors = list(_ancestors(node))
        if any(isinstance(each, nodes.TextElement | nodes.system_message | nodes.table) for each in ancestors):
            continue
        if not (kind := _kind(node, ancestors)) or not (span := _find(text, node.rawsource, done)):
            continue
        start, done = span
        if kind == "heading":
            depth = sum(isinstance(each, nodes.section) for each in ancestors)
            yield Block(kind, start, done, tuple(titles[: depth - 1]), depth)
            titles[depth - 1 :] = [text[start:done]]
            continue
        depth = sum(isinstance(each, nodes.list_item) for each in ancestors)
        language = languages.get(node.rawsource.strip().partition("\n")[0].strip(), "") if kind == "code" else ""
        yield Block(kind, start, done, tuple(titles), depth, language)


def _ancestors(node: nodes.Node) -> Iterator[nodes.Node]:
    while node.parent is not None:
        node = node.parent
        yield node


def _kind(node: nodes.Node, ancestors: list[nodes.Node]) -> BlockKind | None:
    if isinstance(node, nodes.literal_block | nodes.doctest_block):
        return "code"
    if isinstance(node, nodes.title):
        return "heading"
    if isinstance(node, nodes.paragraph | nodes.term | nodes.line):
        return "item" if any(isinstance(each, nodes.list_item) for each in ancestors) else "paragraph"
    return None


def _find(text: str, source: str, start: int) -> Span | None:
    """docutils keeps a node's text, without its indentation, but not its place."""
    words = source.split()
    first = text.find(words[0], start) if words else -1
    while first >= 0:
        at = first
        for word in words:
            found = text.find(word, at, at + len(word) + 500)
            if found < 0 or text[at:found].strip():
                break
            at = found + len(word)
        else:
            return first, at
        first = text.find(words[0], first + 1)
    return None
