"""HTML as Markdown, with the heading and paragraph of each line."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from html.parser import HTMLParser

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from agentgate.core.errors import InputError
from agentgate.formats.text import FileText
from agentgate.text.words import one_line

MAX_DEPTH = 200
MAX_ELEMENTS = 200_000

_LONGEST_NUMBERED_LIST = 500  # markdownify takes quadratic time to number one
_MOST_UNPARSED_TAGS = 50
_UNSEEN = frozenset({"head", "title", "script", "style", "template", "noscript", "svg"})
_CLOSED_BY = {
    "li": ("li",),
    "dt": ("dt", "dd"),
    "dd": ("dt", "dd"),
    "td": ("td", "th"),
    "th": ("td", "th"),
    "tr": ("td", "th", "tr"),
    "tbody": ("td", "th", "tr", "thead"),
    "option": ("option",),
    "body": ("head",),
}
_CLOSES_A_PARAGRAPH = frozenset({*_CLOSED_BY, "p", "div", "ul", "ol", "pre", "table", "h1", "h2", "h3", "h4"})
_VOID = frozenset({"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr"})
_HEADING = re.compile(r"#{1,6} +(.+)")
_LIST_ITEM = re.compile(r" *(?:-|\d+\.) ")


def read_html(markup: str) -> FileText:
    converter = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
        code_language_callback=_language,
        wrap=True,
        wrap_width=None,
    )
    with warnings.catch_warnings(action="ignore"):  # advice for programmers, such as "this looks like XML"
        soup = BeautifulSoup(_Tidier().tidy(markup), "html.parser")
    for element in soup.find_all(("tt", "ol")):
        if element.name == "tt":
            element.name = "code"
        elif len(element.contents) > _LONGEST_NUMBERED_LIST:
            element.name = "ul"
    text = converter.convert_soup(soup).strip("\n").replace("\xad", "").replace("\xa0", " ") + "\n"
    return FileText(text, places=tuple(_places(text)))


class _Tidier(HTMLParser):
    """Enforces the limits before a tree is built, drops what no reader sees, and writes the end tags that HTML lets
    an author leave out, which would otherwise nest each list item inside the one before."""

    def tidy(self, markup: str) -> str:
        if markup.count("<") > 2 * MAX_ELEMENTS:
            raise InputError(f"It has more than {MAX_ELEMENTS:,} elements. Split it.")
        self._open: list[str] = []
        self._pieces: list[str] = []
        try:
            self.feed(markup)
            # What is left starts with a tag or comment that never ends, over which `close` takes quadratic time.
            if self.rawdata.count("<") > _MOST_UNPARSED_TAGS and _UNSEEN.isdisjoint(self._open):
                raise InputError("A tag or comment in it is never closed. Open it in a browser and save it again.")
            self.close()
        except AssertionError as error:  # the parser's way to reject a malformed declaration
            raise InputError("Its HTML is damaged. Open it in a browser and save it again.") from error
        return "".join(self._pieces)

    def _write(self, piece: str) -> None:
        if _UNSEEN.isdisjoint(self._open):
            self._pieces.append(piece)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        closes = (*_CLOSED_BY.get(tag, ()), *(("p", "head") if tag in _CLOSES_A_PARAGRAPH else ()))
        while self._open and self._open[-1] in closes:
            self.handle_endtag(self._open[-1])
        if tag not in _VOID:
            self._open.append(tag)
        if len(self._open) > MAX_DEPTH:
            raise InputError(f"Its elements nest more than {MAX_DEPTH} deep. Simplify it, or save it as text.")
        if tag == "img":
            self.handle_data(dict(attrs).get("alt") or "")
        else:
            self._write(self.get_starttag_text() or "")

    def handle_endtag(self, tag: str) -> None:
        while tag in self._open:
            self._write(f"</{self._open[-1]}>")
            if self._open.pop() == tag:
                return

    def handle_data(self, data: str) -> None:
        self._write(data.replace("&", "&amp;").replace("<", "&lt;"))


def _language(block: Tag) -> str:
    classes = [name for each in (block, *block.find_all("code", limit=1)) for name in each.get_attribute_list("class")]
    named = [name.removeprefix("language-") for name in classes if name and name.startswith("language-")]
    return named[0] if named else ""


def _places(text: str) -> Iterator[tuple[int, str]]:
    heading, seen, offset, row, in_code, previous = "", Counter[str](), 0, 0, False, ""
    for line in text.split("\n"):
        place = None
        if in_code or line.lstrip().startswith("```"):
            place = None if in_code else _next("code block", seen)
            in_code ^= line.lstrip().startswith("```")
        elif title := _HEADING.match(line):
            heading, seen = f'"{one_line(title[1], 60)}"', Counter()
            yield offset, f"heading {heading}"
        elif line.startswith("|"):
            row = row + (not line.startswith("| ---")) if previous.startswith("|") else 1
            seen["table"] += not previous.startswith("|")
            place = f"table {seen['table']}, row {row}"
        elif _LIST_ITEM.match(line):
            place = _next("list item", seen)
        elif line.strip() and not previous.strip():
            place = _next("paragraph", seen)
        if place:
            yield offset, f"{place} under {heading}" if heading else place
        offset, previous = offset + len(line) + 1, line


def _next(kind: str, seen: Counter[str]) -> str:
    seen[kind] += 1
    return f"{kind} {seen[kind]}"
