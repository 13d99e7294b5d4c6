"""HTML as Markdown, with the heading and paragraph of each line."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from html.parser import HTMLParser
from xml.etree import ElementTree

from bs4 import BeautifulSoup, Tag
from bs4.element import PageElement

from agentgate.core.errors import InputError
from agentgate.formats.converter import BLOCKS, CLOSES_STRIKE, OPENS_STRIKE, STRUCK, Converter
from agentgate.formats.styles import INHERITED, Sheets, Style, hides_element, hides_text, strikes, style_of
from agentgate.formats.text import FileText
from agentgate.text.words import one_line

MAX_DEPTH = 200
MAX_ELEMENTS = 200_000

_LONGEST_NUMBERED_LIST = 500  # markdownify takes quadratic time to number one
_MOST_UNPARSED_TAGS = 50
_MOST_STYLE_MATCHES = 20_000_000  # rules times elements
_UNSEEN = frozenset(
    {"head", "title", "script", "style", "template", "noscript", "svg", "iframe", "noembed", "datalist", "annotation"}
)
_INLINE_WITH_MARKS = ("a", "img", "code", "kbd", "samp", "tt")
_READ_AS = {
    "tt": "code",
    **dict.fromkeys(("del", "s"), "span"),  # their style has been applied by then
    **dict.fromkeys(("address", "aside", "details", "figure", "footer", "header", "main", "nav", "summary"), "div"),
}
_UNPRINTED = dict.fromkeys(map(ord, ("\xad", OPENS_STRIKE, CLOSES_STRIKE)))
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
    tidier = _Tidier()
    with warnings.catch_warnings(action="ignore"):  # advice for programmers, such as "this looks like XML"
        soup = BeautifulSoup(tidier.tidy(markup), "html.parser")
    try:
        from_sheets = _styles_from_sheets(soup, tidier.sheets)
        _keep_what_is_seen(soup, from_sheets or {}, {} if tidier.links_a_sheet else {"background": "white"})
    except RecursionError as error:
        raise InputError("Its styles nest too deep. Simplify it, or save it as text.") from error
    for element in soup.find_all(True):
        _simplify(element)
    text = Converter().markdown(soup).replace("\xa0", " ")
    unread = ("its style sheets are too large to tell what they hide",) if from_sheets is None else ()
    return FileText(text, places=tuple(_places(text)), unread=unread, is_markdown=True)


def _styles_from_sheets(soup: BeautifulSoup, texts: list[str]) -> dict[int, Style] | None:
    """By the `id` of each tag. None if it would take too long."""
    sheets = Sheets(texts)
    if not sheets.size:
        return {}
    root = ElementTree.Element("html")
    twins = {id(soup): root}
    for tag in soup.find_all(True):
        attributes = {name: " ".join(tag.get_attribute_list(name)) for name in tag.attrs}
        twins[id(tag)] = ElementTree.SubElement(twins[id(tag.parent)], tag.name, attributes)
    if sheets.size * len(twins) > _MOST_STYLE_MATCHES:
        return None
    styles = dict(sheets.styles(root))
    return {tag: styles[twin] for tag, twin in twins.items()}


def _keep_what_is_seen(parent: Tag, from_sheets: dict[int, Style], inherited: Style) -> None:
    if hides_text(inherited):
        _refill(parent, [child for child in parent.children if isinstance(child, Tag) or str(child).isspace()])
    for child in [child for child in parent.children if isinstance(child, Tag)]:
        style = style_of(child.name, child.attrs, from_sheets.get(id(child)))
        if child.name in ("html", "body"):  # a page that hides all of itself does so only until its script has run
            style = {name: style[name] for name in ("background",) if name in style}
        elif style.get("position") in ("absolute", "fixed"):  # it may lie on a picture
            style.setdefault("background", "unknown")
        passed_on = inherited | {name: style[name] for name in INHERITED if name in style}
        if hides_element(style) or (child.name == "img" and hides_text(passed_on | {"color": ""})):
            child.clear()
            child.name = "span"
            continue
        _keep_what_is_seen(child, from_sheets, passed_on)
        if style.get("vertical-align") == "super" and child.name == "span":
            child.name = "sup"
        if strikes(style):
            _strike(child)


def _strike(element: Tag) -> None:
    """Markdown strikes out inline text only, so the mark goes inside each block."""
    for inner in element.find_all(STRUCK):
        inner.name = "span"
    children = list(element.children)
    if element.find(_is_block):
        element.clear()
        element.extend([each if isinstance(each, Tag) or str(each).isspace() else _struck([each]) for each in children])
        for child in (each for each in children if isinstance(each, Tag)):
            _strike(child)
    elif element.name in _INLINE_WITH_MARKS:
        inner = Tag(name=element.name, attrs=element.attrs)
        inner.extend(children)
        element.name = STRUCK
        element.append(inner)
    else:
        element.append(_struck(children))


def _struck(content: list[PageElement]) -> Tag:
    mark = Tag(name=STRUCK)
    mark.extend(content)
    return mark


def _refill(parent: Tag, children: list[PageElement]) -> None:
    """To replace children one by one takes quadratic time."""
    parent.clear()
    parent.extend(children)


def _is_block(element: Tag) -> bool:
    return _READ_AS.get(element.name, element.name) in BLOCKS


def _simplify(element: Tag) -> None:
    element.name = _READ_AS.get(element.name, element.name)
    if element.name == "ol" and len(element.contents) > _LONGEST_NUMBERED_LIST:
        element.name = "ul"
    elif element.name in ("msup", "mfrac") and len(parts := element.find_all(True, recursive=False)) == 2:
        if element.name == "msup":
            parts[1].wrap(Tag(name="sup"))
        else:
            parts[1].insert_before("/")


class _Tidier(HTMLParser):
    """Enforces the limits before a tree is built, drops what no reader sees, and writes the end tags that HTML lets
    an author leave out, which would otherwise nest each list item inside the one before."""

    def tidy(self, markup: str) -> str:
        if markup.count("<") > 2 * MAX_ELEMENTS:
            raise InputError(f"It has more than {MAX_ELEMENTS:,} elements. Split it.")
        self._open: list[str] = []
        self._pieces: list[str] = []
        self.sheets: list[str] = []
        self.links_a_sheet = False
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
        self.links_a_sheet |= tag == "link"
        if tag == "style":
            self._is_for_screen = dict(attrs).get("media") in (None, "", "all", "screen")
        self._write(self.get_starttag_text() or "")

    def handle_endtag(self, tag: str) -> None:
        while tag in self._open:
            self._write(f"</{self._open[-1]}>")
            if self._open.pop() == tag:
                return

    def handle_data(self, data: str) -> None:
        if self._open[-1:] == ["style"] and self._is_for_screen and "noscript" not in self._open:
            self.sheets.append(data)
        self._write(data.translate(_UNPRINTED).replace("&", "&amp;").replace("<", "&lt;"))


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
