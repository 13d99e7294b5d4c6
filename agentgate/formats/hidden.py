"""Takes comments, hidden text and struck-out text out of Markdown, HTML, reStructuredText and AsciiDoc sources.

Evidence is cited by line, so the text is not rendered: spans are removed from it, and their line breaks stay.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from html.parser import HTMLParser
from typing import TYPE_CHECKING, Any

from agentgate.text.outline import LINE_BREAK
from agentgate.text.spans import Span, with_edits

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_TAG = r"""<(?P<closes>/?)(?P<tag>[A-Za-z][\w:-]*+)(?=[\s/>])(?:[^<>"']|"[^"<]*+"|'[^'<]*+')*+>"""
_HTML_MARK = re.compile(rf"(?P<comment><!--)|{_TAG}")
_MARKDOWN_MARK = re.compile(rf"\\.|(?P<ticks>`+)|(?P<tildes>~+)|(?P<comment><!--|\{{\s*/\*)|{_TAG}")
_COMMENT_ENDS = {"<": re.compile("--!?>"), "{": re.compile(r"\*/\s*\}")}
_ANY_TAG = re.compile(_TAG)
_MAY_HIDE = r"<(?:del|s|strike|dialog|script|style|template)[\s>]|<[a-z][^<>]{0,2000}?\s(?:hidden|popover|style)\b"
_TAG_MAY_HIDE = re.compile(_MAY_HIDE, re.IGNORECASE)
_TEXT_MAY_HIDE = re.compile(rf"<!--|~~|\{{\s*/\*|\]:\s*(?:#\s|//\s|<>)|{_MAY_HIDE}", re.IGNORECASE)
_PROGRAM_TAGS = ("script", "style", "template")
_VOID_TAGS = ("br", "hr", "img", "input")
_JSX_STYLE = re.compile(r"\{\{([^{}]*)\}\}")
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n|\Z")

_RST_MARKUP = re.compile(r"(?P<indent>\s*(?:(?:[-*+]|\d+\.|#\.) +)*)\.\.(?:\s+(?P<rest>.*)|$)")
_RST_CONSTRUCT = re.compile(r"_.*:|\[\S+\](?:\s|$)|\|\S.*\|(?:\s|$)|(?P<directive>\w[\w.:+-]*?) ?::(?:\s|$)")
_RST_CODE = ("code", "code-block", "sourcecode", "parsed-literal", "doctest", "testcode", "testoutput", "math")

# A block that is never closed runs to the end. Listings are matched so that the comments of their code stay.
_ASCIIDOC_PART = re.compile(
    r"""^(?: (?P<marked>\[comment\b[^\n]*\n)? (?P<fence>/{4,}|-{4,}|\.{4,}|\+{4,}|```|(?(marked)--|(?!)))
               (?:(?<=`)\w+)? [ \t\r]*$ (?s:.*?) (?:^(?P=fence)[ \t\r]*$|\Z)
           | \[comment\b[^\n]* (?:\n[ \t]*\S[^\n]*)*
           | //(?!/)[^\n]* )""",
    re.VERBOSE | re.MULTILINE,
)


def hidden_in_markdown(text: str, *, is_mdx: bool = False) -> list[Span]:
    return _Scanner(text, _Blocks(text, is_mdx)).hidden_spans() if _TEXT_MAY_HIDE.search(text) else []


def visible_in_markdown(text: str, *, is_mdx: bool = False) -> str:
    return _without(text, hidden_in_markdown(text, is_mdx=is_mdx))


def visible_in_html(text: str) -> str:
    """For HTML that is served as code: scripts stay, and so do the tags of a hidden element."""
    return _without(text, _Scanner(text, None).hidden_spans()) if _TEXT_MAY_HIDE.search(text) else text


def visible_in_asciidoc(text: str) -> str:
    return _without(text, (part.span() for part in _ASCIIDOC_PART.finditer(text) if part[0][0] in "/["))


def visible_in_rst(text: str) -> str:
    """Comments go by indentation alone. A full parser is slow, and passes over directives that it does not know."""
    lines = text.split("\n")
    at, may_open = 0, True
    while at < len(lines):
        line, end = lines[at].rstrip(), at + 1
        markup = _RST_MARKUP.match(line) if may_open or not line.lstrip().startswith("..") else None
        construct = markup and _RST_CONSTRUCT.match(markup["rest"] or "")
        if markup and not construct:
            if markup["rest"] or "".join(lines[end : end + 1]).strip():  # a bare `..` only ends what came before
                end = _end_of_indented(lines, end, len(markup["indent"]))
            lines[at:end] = [""] * (end - at)
        elif (construct["directive"] or "").lower() in _RST_CODE if construct else line.endswith("::"):
            end = _end_of_indented(lines, end, len(markup["indent"]) if markup else _indent(line))
        # In the middle of a paragraph, two points are text. A title's underline ends one.
        may_open = bool(markup) or end > at + 1 or len(set(line.strip())) <= 1 or _is_indented_anew(lines, end)
        at = end
    return "\n".join(lines)


def _indent(line: str) -> int:
    return len(line.expandtabs()) - len(line.expandtabs().lstrip())


def _is_indented_anew(lines: list[str], at: int) -> bool:
    return at < len(lines) and _indent(lines[at]) != _indent(lines[at - 1])


def _end_of_indented(lines: list[str], at: int, indent: int) -> int:
    while at < len(lines) and (not lines[at].strip() or _indent(lines[at]) > indent):
        at += 1
    return at


def _without(text: str, spans: Iterable[Span]) -> str:
    return with_edits(text, ((start, end, "\n" * text.count("\n", start, end)) for start, end in _merged(spans)))


def _merged(spans: Iterable[Span]) -> Iterator[Span]:
    done = 0
    for start, end in sorted(spans):
        if end > done:
            yield max(start, done), end
            done = end


@cache
def _parser(is_mdx: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt
    from mdit_py_plugins.admon import admon_plugin

    parser = MarkdownIt("commonmark").enable("table").use(admon_plugin).disable(["inline", "text_join"])
    return parser.disable(["code", "html_block"]) if is_mdx else parser  # MDX indents the prose inside components


class _Blocks:
    """Where Markdown's blocks lie. Code has no marks, and an inline mark does not reach past its block."""

    def __init__(self, text: str, is_mdx: bool) -> None:
        self.is_mdx = is_mdx
        found: dict[str, Any] = {}
        tokens = _parser(is_mdx).parse(text, found)
        lines = [0, *(each.end() for each in LINE_BREAK.finditer(text)), len(text)]
        kinds = ("fence", "code_block", "html_block", "inline")
        self._blocks = [(lines[t.map[0]], lines[t.map[1]], t.type) for t in tokens if t.map and t.type in kinds]
        links = (*found.get("references", {}).values(), *found.get("duplicate_refs", ()))
        self.comments = [
            (lines[link["map"][0]], lines[link["map"][1]]) for link in links if link["href"] in ("", "#", "//")
        ]
        """Written as a link definition that leads nowhere: `[//]: # (text)`."""

    def at(self, offset: int) -> tuple[int, str]:
        """The end and the kind of the block that holds `offset`."""
        index = bisect_right(self._blocks, offset, key=lambda block: block[0]) - 1
        return self._blocks[index][1:] if index >= 0 and offset < self._blocks[index][1] else (offset, "")


class _Scanner:
    """One pass from left to right, since whichever of a comment and a code span opens first hides the other."""

    def __init__(self, text: str, blocks: _Blocks | None) -> None:
        self.text, self.blocks = text, blocks
        self.spans: list[Span] = list(blocks.comments) if blocks else []
        self._elements: list[Span] = []
        self._open: dict[str, list[re.Match[str]]] = defaultdict(list)
        self._strike: Span | None = None
        """Where `~~` opened, and where its block ends."""
        self._sought: dict[str, re.Match[str] | None] = {}

    def hidden_spans(self) -> list[Span]:
        at, marks = 0, _MARKDOWN_MARK if self.blocks else _HTML_MARK
        while mark := marks.search(self.text, at):
            end, kind = self.blocks.at(mark.start()) if self.blocks else (len(self.text), "html_block")
            at = max(mark.end(), end if kind in ("fence", "code_block") else self._take(mark, end, kind))
        for tag in sorted((tag for tags in self._open.values() for tag in tags), key=re.Match.start):
            if self._hides(tag):  # with no end tag, it ends with its paragraph
                self._elements.append((tag.start(), (self._next(_BLANK_LINE, tag.end()) or tag).start()))
        if self.blocks:
            return self.spans + self._elements
        return self.spans + [span for each in _merged(self._elements) for span in _between_tags(self.text, *each)]

    def _take(self, mark: re.Match[str], block_end: int, kind: str) -> int:
        """Returns where to go on from, if that is past the mark."""
        if mark["comment"]:
            return self._comment(mark, block_end, kind)
        if mark["tag"]:
            return self._tag(mark)
        if mark["ticks"]:
            closer = self._next(re.compile(rf"(?<!`){mark[0]}(?!`)"), mark.end())
            return closer.end() if closer and closer.end() <= block_end else 0
        if mark["tildes"] == "~~":
            self._tildes(mark, block_end)
        return 0

    def _next(self, pattern: re.Pattern[str], start: int) -> re.Match[str] | None:
        """Remembers each answer, or a text full of marks that never close would take quadratic time."""
        key = pattern.pattern
        if key not in self._sought or ((last := self._sought[key]) and last.start() < start):
            self._sought[key] = pattern.search(self.text, start)
        return self._sought[key]

    def _comment(self, mark: re.Match[str], block_end: int, kind: str) -> int:
        closer = self._next(_COMMENT_ENDS[mark[0][0]], mark.end() - 2 * (mark[0] == "<!--"))
        is_unbounded = kind == "html_block" or mark[0] != "<!--" or (self.blocks is not None and self.blocks.is_mdx)
        if closer and (is_unbounded or closer.end() <= block_end):
            end = closer.end()
        elif kind == "html_block" and mark[0] == "<!--":
            end = len(self.text)
        else:
            return 0
        self.spans.append((mark.start(), end))
        return end

    def _tildes(self, mark: re.Match[str], block_end: int) -> None:
        start, end = mark.span()
        if self._strike and self._strike[1] == block_end and not self.text[start - 1].isspace():
            self.spans.append((self._strike[0], end))
            self._strike = None
        elif self.text[end : end + 1].strip():
            self._strike = start, block_end

    def _tag(self, tag: re.Match[str]) -> int:
        name = tag["tag"].lower()
        if tag["closes"]:
            if self._open[name] and self._hides(opener := self._open[name].pop()):
                self._elements.append((opener.start(), tag.end()))
        elif name in _VOID_TAGS or tag[0].endswith("/>"):
            if self._hides(tag):
                self._elements.append(tag.span())
        elif name in ("script", "style") and (closer := self._next(re.compile(f"(?i)</{name}"), tag.end())):
            self._open[name].append(tag)
            return closer.start()
        else:
            self._open[name].append(tag)
        return 0

    def _hides(self, tag: re.Match[str]) -> bool:
        if tag["tag"].lower() in _PROGRAM_TAGS:
            return self.blocks is not None
        if not _TAG_MAY_HIDE.match(tag[0]):
            return False
        from agentgate.formats.styles import hides_element, hides_text, strikes, style_of

        style = style_of(tag["tag"].lower(), _Attributes().of(tag[0]))
        return hides_element(style) or hides_text(style) or strikes(style)


def _between_tags(text: str, start: int, end: int) -> Iterator[Span]:
    for tag in _ANY_TAG.finditer(text, start, end):
        yield start, tag.start()
        start = tag.end()
    yield start, end


class _Attributes(HTMLParser):
    def of(self, tag: str) -> dict[str, str | None]:
        self._found: dict[str, str | None] = {}
        self.feed(_JSX_STYLE.sub(_as_css, tag))
        return {name: value for name, value in self._found.items() if value != "{false}"}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._found = dict(attrs)


def _as_css(style: re.Match[str]) -> str:
    """JSX writes `{{textDecoration: 'none'}}` for "text-decoration: none"."""
    declarations = re.sub("""["']""", "", style[1]).replace(",", ";")
    return '"' + re.sub("(?<=[a-z])(?=[A-Z])", "-", declarations) + '"'
