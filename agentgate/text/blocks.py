"""Splits a draft into blocks and sentences. Every word of it but list numbers lands in some sentence.

markdown-it or docutils finds the blocks, and each line that the parser skips becomes a `raw` block. Prose is then cut
at sentence-ending punctuation, never inside a code span or a link. In doubt there is no cut: two sentences can be
checked as one claim, and half a sentence cannot be checked at all.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING

from agentgate.text.dates import dates
from agentgate.text.normalise import OTHER_STOPS, STRUCK
from agentgate.text.outline import LINE_BREAK, Block, BlockKind, Outline, Sentence
from agentgate.text.quantities import unit_named
from agentgate.text.words import FILLER

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_MARKERS = re.compile(r"(?:[ \t>\ufeff]+|(?:[-*+]|\d{1,9}[.)])[ \t]+(?:\[[ xX]\][ \t]+)?)*")
_HEADING_MARK = re.compile(r"#{1,6}[ \t]*")
_HAS_WORD = re.compile(r"[^\W_]")
_FENCE = re.compile(r"(?:`{3,}|~{3,})[ \t]*[\w+#.-]*")
# A line that only opens or closes an MDX component, or opens an admonition or a tab of MkDocs.
_CONTAINER = re.compile(r"</?[A-Z][\w.]*(?:\s[^<>]*)?>|(?:!!!|\?\?\?\+?) \w.*|===\+? \".*")
_FENCE_LINE = re.compile(r"(?P<fence>`{3,}|~{3,})(?:\{[\w-]+\})?(?P<info>[^`]*)")
_MYST_ADMONITION = re.compile(
    r"[`~]+\{(?:admonition|attention|caution|danger|hint|important|note|seealso|tip|warning)}"
)

_UNCUT_OR_STOP = re.compile(
    rf"``[^`]{{1,500}}``|`[^`]{{1,500}}`|\[[^\[\]]{{1,500}}\]\([^\s()]{{1,2000}}\)|{STRUCK}"
    rf"|(?P<stop>[.!?][\"'”’)\]*_]*(?=\s)|[。！？][”」）]?|[{OTHER_STOPS}]+[\"'”’)*_]*)"
)
_ABBREVIATION = re.compile(
    r"\b(?:e\.g|i\.e|vs|cf|et al|approx|incl|Mr|Mrs|Ms|Dr|Prof|St|No|Fig|Sec|Art|Inc|Ltd|Co|Jr|Sr|pp?"
    r"|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)$"
)
_INITIAL = re.compile(r"(?:^|[\s.])[A-Z]$")
_DOTTED = re.compile(r"(?<![\w.])[a-z]\.[a-z]$")
_OPENING_QUOTE = re.compile(r"(?<![\w.])['‘][^\s']")
_NEXT_WORD = re.compile(r"\s*(\w{1,20}\.?|\S?)")

_CODE_SPELT = re.compile(r"(?:[A-Za-z](?:_[A-Za-z0-9]|://)|[a-z][A-Z]|[ `](?:/|--)[a-z])\S*")
_MAY_BE_A_UNIT = re.compile(r"(?<=\d) ?(?:%|[A-Za-z]+)|[$€£](?=\d)")
_LETTER = re.compile(r"[^\W\d_]")
_LINE_WITH_A_LETTER = re.compile(r"[^\W\d_].*")
# A fence; a line that may be a heading, a row, HTML or indented code; or prose up to the next of those or of an item.
_ROUGH_BLOCK = re.compile(
    r"""^(?: [ \t>]*(?P<fence>`{3,}|~{3,}).* | (?P<line>\ *[\#|<].*|(?<=\n\n)(?:\ {4}|\t).*)
           | (?:\S|\ *[-*+]\ ).*(?:\n(?![\#|<\s]|```|~~~|(?:[-*+]|\d{1,9}[.)])\ ).+)*+ )""",
    re.VERBOSE | re.MULTILINE,
)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])


def outline(text: str, file_name: str | None = None) -> Outline:
    """The text is Markdown, with or without MDX, unless its file's name says that it is reStructuredText."""
    reader = _BlockReader(text)
    blocks = tuple(reader.read_rst() if (file_name or "").lower().endswith((".rst", ".rest")) else reader.read())
    return Outline(text, blocks, tuple(sentence for block in blocks for sentence in _sentences(text, block)))


def has_more_sentences(text: str, limit: int) -> bool:
    """True if `outline` would surely find more than `limit`. It parses no Markdown, so it may miss some."""
    count = 0
    for piece, is_code in _rough_blocks(text):
        start, end = piece.span()
        if is_code or piece["line"]:
            count += len(_LINE_WITH_A_LETTER.findall(piece[0])) if is_code else bool(_LETTER.search(piece[0]))
        else:
            for cut in chain(_sentence_ends(text, start, end), [end]):
                count, start = count + bool(_LETTER.search(text, start, cut)), cut
                if count > limit:
                    break
        if count > limit:
            return True
    return False


def has_more_literals(text: str, limit: int, *, with_figures: bool) -> bool:
    """Whether the prose has more than `limit` links, names spelt as code and, if asked, figures with a unit."""
    prose = "\n".join(piece[0] for piece, is_code in _rough_blocks(text) if not is_code)
    units = Counter(_MAY_BE_A_UNIT.findall(prose) if with_figures else ())
    return len(_CODE_SPELT.findall(prose)) + sum(count for unit, count in units.items() if unit_named(unit)) > limit


def _rough_blocks(text: str) -> Iterator[tuple[re.Match[str], bool]]:
    fence = ""
    for piece in _ROUGH_BLOCK.finditer(text):
        if piece["fence"]:
            fence = piece["fence"] if not fence else "" if piece[0].strip().startswith(fence) else fence
        else:
            yield piece, bool(fence)


class _BlockReader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.line_starts = [0, *(match.end() for match in LINE_BREAK.finditer(text)), len(text)]
        self.open_headings: list[tuple[int, str]] = []
        self.table_header = ""
        self.list_depth = 0

    def read_rst(self) -> Iterator[Block]:
        from agentgate.text import rst

        done = 0
        for block in rst.blocks(self.text):
            yield from self._between(done, block.start, block.headings)
            yield block
            done = block.end
        yield from self._between(done, len(self.text), ())

    def _between(self, start: int, end: int, headings: tuple[str, ...]) -> Iterator[Block]:
        for line in re.compile(r"\S(?:[^\r\n]*\S)?").finditer(self.text, start, end):
            if _HAS_WORD.search(line[0]) and not _MARKERS.fullmatch(f"{line[0]} "):
                yield Block("raw", *line.span(), headings)

    def read(self) -> Iterator[Block]:
        tokens = _parser().parse("\n".join(_without_containers(LINE_BREAK.split(self.text.removeprefix("\ufeff")))))
        done = 0
        for index, token in enumerate(tokens):
            if token.type in ("list_item_open", "list_item_close"):
                self.list_depth += token.nesting
            elif token.map and (block := self._block(tokens, index, *token.map)):
                yield from self._unparsed(done, token.map[0])
                if token.type == "fence":
                    yield from self._unparsed(token.map[0], token.map[0] + 1)
                yield block
                done = token.map[1]
        yield from self._unparsed(done, len(self.line_starts) - 1)

    def _block(self, tokens: Sequence["Token"], index: int, first: int, last: int) -> Block | None:
        token = tokens[index]
        match token.type:
            case "heading_open":
                return self._heading(int(token.tag[1]), first, last if token.markup[0] == "#" else last - 1)
            case "paragraph_open":
                return self._prose("item" if self.list_depth else "paragraph", first, last)
            case "tr_open" if tokens[index - 1].type == "thead_open":
                block = self._prose("header_row", first, last)
                self.table_header = self.text[block.start : block.end]
                return block
            case "tr_open":
                return self._prose("row", first, last)
            case "html_block":
                return self._prose("raw", first, last)
            case "code_block":
                return self._code(first, last, "")
            case "fence":
                lines = len(token.content.removesuffix("\n").split("\n")) if token.content else 0
                return self._code(first + 1, first + 1 + lines, _language(token.info))
        return None

    def _headings(self) -> tuple[str, ...]:
        return tuple(title for _, title in self.open_headings)

    def _offset(self, line: int) -> int:
        return self.line_starts[min(line, len(self.line_starts) - 1)]

    def _span(self, first: int, last: int, *skipped: re.Pattern[str]) -> tuple[int, int]:
        start, end = self._offset(first), self._offset(last)
        for pattern in (_MARKERS, *skipped):
            if match := pattern.match(self.text, start, end):
                start = match.end()
        return start, start + len(self.text[start:end].rstrip())

    def _heading(self, level: int, first: int, last: int) -> Block:
        start, end = self._span(first, last, _HEADING_MARK)
        self.open_headings = [heading for heading in self.open_headings if heading[0] < level]
        block = Block("heading", start, end, self._headings(), level)
        self.open_headings.append((level, self.text[start:end]))
        return block

    def _prose(self, kind: BlockKind, first: int, last: int) -> Block:
        headings = (*self._headings(), self.table_header) if kind == "row" else self._headings()
        return Block(kind, *self._span(first, last), headings, self.list_depth)

    def _code(self, first: int, last: int, language: str) -> Block:
        return Block("code", self._offset(first), self._offset(last), self._headings(), self.list_depth, language)

    def _unparsed(self, first: int, last: int) -> Iterator[Block]:
        """Lines for which the parser has no token: link definitions, fence titles, nesting past its limit."""
        for line in range(first, last):
            start, end = self._span(line, line + 1, _FENCE)
            if _HAS_WORD.search(self.text, start, end):
                yield Block("raw", start, end, self._headings())


def _without_containers(lines: Sequence[str]) -> Iterator[str]:
    """CommonMark takes the indented prose of a component or an admonition for code. No line is added or dropped."""
    fence, prose_fences = "", list[str]()
    containers: list[list[int]] = []  # the indentation of each one's opening line, and of its content
    for line in lines:
        content = line.strip()
        indent = len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())
        while content and not fence and containers and indent <= containers[-1][0]:
            containers.pop()
        if content and containers and len(containers[-1]) == 1:
            containers[-1].append(indent)
        line = line.expandtabs(4)[min(indent, containers[-1][-1]) :] if containers else line
        marks = _FENCE_LINE.fullmatch(content)
        if fence:
            fence = "" if marks and content.startswith(fence) and not marks["info"] else fence
        elif marks and _MYST_ADMONITION.match(content):
            prose_fences.append(marks["fence"])
            line = ""
        elif prose_fences and content == prose_fences[-1]:
            prose_fences.pop()
            line = ""
        elif marks:
            fence = marks["fence"]
        elif _CONTAINER.fullmatch(content):
            containers += [] if content.startswith("</") else [[indent]]
            line = ""
        yield line


def _language(info: str) -> str:
    """Of "python", "js title=a.js" or MyST's "{code-block} python"."""
    return "".join(re.findall(r"[\w+#.-]+", re.sub(r"^\s*\{code[\w-]*\}", "", info))[:1]).lower()


def _sentences(text: str, block: Block) -> Iterator[Sentence]:
    if block.kind in ("paragraph", "item"):
        cuts = list(_sentence_ends(text, block.start, block.end))
    elif block.kind in ("code", "raw"):
        cuts = [match.end() for match in LINE_BREAK.finditer(text, block.start, block.end)]
    else:
        cuts = []
    for start, end in zip([block.start, *cuts], [*cuts, block.end], strict=True):
        piece = text[start:end].lstrip()
        if _HAS_WORD.search(piece):
            start, piece = end - len(piece), piece.rstrip()
            yield Sentence(piece, start, start + len(piece), block)


def _sentence_ends(text: str, start: int, end: int) -> Iterator[int]:
    opening_quote = _OPENING_QUOTE.search(text, start, end)
    for match in _UNCUT_OR_STOP.finditer(text, start, end):
        if not (stop := match["stop"]):
            continue
        at, following = match.start(), _NEXT_WORD.match(text, match.end(), end)
        before, after = text[max(start, at - 8) : at], following[1] if following else ""
        is_possessive = stop in (".'", ".’") and not (opening_quote and opening_quote.start() < at)  # Warner Bros.'
        is_in_a_date = stop[0] == "." and before[-1:].isdigit() and _is_in_a_date(text, at)
        if not (is_possessive or is_in_a_date or _runs_on(before, stop, after)):
            yield match.end()


def _runs_on(before: str, stop: str, after: str) -> bool:
    """Whether the sentence goes on past `stop`, given the text before it and the word after it."""
    is_lower = after[:1].islower()
    if stop[0] != ".":  # He asked "Why?" and left.
        return stop[0] in "?!" and stop.rstrip("*_")[-1] in "\"'”’)]" and (is_lower or after == "(")
    if _INITIAL.search(before):  # "J. Smith" runs on, and "plan B. It costs more" does not
        return not (after == "`" or (after.istitle() and after.lower() in FILLER))
    if _ABBREVIATION.search(before):
        return True
    if _DOTTED.search(before):  # 8 p.m. ET
        return not (after == "`" or after.istitle())
    return is_lower and before.endswith(("etc", "."))


def _is_in_a_date(text: str, at: int) -> bool:
    """As the full stop of "15. März 2026" is."""
    left = max(0, at - 2)
    return (
        not text[left - 1 : left].isdigit()
        and re.search(r"(?<!\d)\d{4}(?!\d)", text[left : at + 20]) is not None
        and any(date.start < at - left < date.end and date.readings[0].year for date in dates(text[left : at + 20]))
    )
