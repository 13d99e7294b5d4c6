"""What of a draft's text the rules must not read: struck-out words, and the markup of roles and links."""

import re
from collections.abc import Iterator
from dataclasses import replace

from agentgate.text.normalise import STRUCK
from agentgate.text.outline import Outline
from agentgate.text.spans import Span, with_edits

# Sphinx writes a role :func:`x`, and MyST {func}`x`.
_MARKUP = re.compile(
    rf"""(?:(?<![\w`]):(?P<role>[\w:+-]{{1,30}}):|\{{(?P<myst>[\w:-]{{1,30}})\}})
         `(?P<lead>(?:[^`<>]{{1,300}}<)?[~!.]*)[^`<>]{{1,300}}(?P<trail>>?)`
       | `(?P<link>[^`]{{1,500}})`__?(?!\w) | (?P<code>``[^`]{{1,500}}``|`[^`]{{1,500}}`) | {STRUCK}""",
    re.VERBOSE,
)
_LABEL = re.compile(r"\.\. _[^:\n]+:|\{[\w-]+\} .*|\([\w-]+\)=")
_CODE_ROLES = ("attr", "class", "code", "const", "data", "deco", "envvar", "exc", "file", "func", "meth", "mod", "obj")


def without_markup(outline: Outline) -> Outline:
    """With spaces in its place, so that every offset holds."""
    prose = (block for block in outline.blocks if block.kind != "code")
    spans = [
        span
        for block in prose
        for each in _MARKUP.finditer(outline.text, block.start, block.end)
        for span in _unread(each)
    ]
    spans += [found.span() for block in outline.blocks if (found := _LABEL.match(outline.text, block.start, block.end))]
    if not spans:
        return outline
    text = with_edits(outline.text, [(start, end, " " * (end - start)) for start, end in spans])
    return Outline(
        text, outline.blocks, tuple(replace(each, text=text[each.start : each.end]) for each in outline.sentences)
    )


def _unread(markup: re.Match[str]) -> Iterator[Span]:
    role = markup["role"] or markup["myst"] or ""
    if role.rpartition(":")[2] in _CODE_ROLES and not role.startswith("external"):
        yield from ((markup.start(), markup.start("lead") - 1), markup.span("lead"), markup.span("trail"))
    elif markup["link"]:
        yield from ((markup.start(), markup.start("link")), (markup.end("link"), markup.end()))
    elif not markup["code"]:
        yield markup.span()
