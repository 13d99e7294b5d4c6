"""HTML as Markdown, with the heading and paragraph of each line.

The steps: `_Tidier` enforces the limits and closes open tags; the page's styles remove what is hidden and mark what is
struck out; `_Converter` writes the tree as Markdown; `_places` names each line of the result.
"""

import re
import textwrap
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from html.parser import HTMLParser
from typing import Any
from xml.etree import ElementTree

from bs4 import BeautifulSoup, Tag
from bs4.element import PageElement
from markdownify import MarkdownConverter, chomp  # type: ignore[attr-defined]

from agentgate.core.errors import InputError
from agentgate.formats.markdown import Cell, escaped, fenced, superscript, table
from agentgate.formats.numbering import written
from agentgate.formats.styles import INHERITED, Sheets, Style, hides_element, hides_text, strikes, style_of
from agentgate.formats.text import FileText
from agentgate.text.words import one_line

MAX_DEPTH = 200
MAX_ELEMENTS = 200_000
ITEM_LABEL = "item-label"
"""The name of an element that opens a list item, and holds its number or letter."""

_MOST_UNPARSED_TAGS = 50
_MOST_STYLE_MATCHES = 20_000_000  # rules times elements
_PICTURES = frozenset({"img", "svg", "iframe", "video", "audio", "canvas", "object", "embed"})
"""The text inside one is shown only by a browser that cannot show the thing itself, or is part of a drawing."""
_NEVER_SHOWN = _PICTURES | {"head", "title", "script", "style", "template", "noscript", "noembed", "datalist"}
_NEVER_SHOWN |= {"annotation", "rt", "rp"}  # a formula's source, and a reading above the text
_INLINE_WITH_MARKS = ("a", "img", "code", "kbd", "samp", "tt")
_APART = "set-apart"
"""The name of an element whose text a browser sets apart from its neighbours', so that 30 and 5 do not become 305."""
_READ_AS = {
    "tt": "code",
    **dict.fromkeys(("button", "label", "textarea"), _APART),
    **dict.fromkeys(("del", "s"), "span"),  # their style has been applied by then
    **dict.fromkeys(("address", "aside", "details", "figure", "footer", "header", "main", "nav", "summary"), "div"),
    **dict.fromkeys(("center", "dialog", "fieldset", "form", "hgroup", "legend", "menu"), "div"),
}
_CLOSED_BY = {
    "li": ("li",),
    "dt": ("dt", "dd"),
    "dd": ("dt", "dd"),
    "td": ("td", "th"),
    "th": ("td", "th"),
    "tr": ("td", "th", "tr"),
    "tbody": ("td", "th", "tr", "thead"),
    "option": ("option",),
    "rt": ("rt", "rp"),
    "rp": ("rt", "rp"),
    "body": ("head",),
}
_CLOSES_A_PARAGRAPH = frozenset(
    {*_CLOSED_BY.keys() - {"option", "rt", "rp"}, "p", "div", "ul", "ol", "pre", "table", "h1", "h2", "h3", "h4"}
)
_VOID = frozenset({"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr"})
_HEADING = re.compile(r"#{1,6} +(.+)")
_LIST_ITEM = re.compile(r" *(?:-|\d+[.)]) ")

_STRUCK = "struck-out"
"""The name of an element around inline content that is struck out."""
_BLOCKS = frozenset(
    "article blockquote caption dd div dl dt figcaption h1 h2 h3 h4 h5 h6 li ol p pre section table tbody td tfoot th "  # noqa: SIM905
    "thead tr ul".split()
)
_BEFORE_A_LINE = _BLOCKS | {"br", "hr", ITEM_LABEL}

_MOST_COLUMNS = 1000  # as in a browser
_MOST_ROWS = 65_534
# Stand-ins for `~~`, so that neighbours can be joined. The parser's input is cleared of them.
_OPENS_STRIKE, _CLOSES_STRIKE = "\x01", "\x02"
_GAP = "\x03"  # a space, unless there is one already
_UNPRINTED = dict.fromkeys(map(ord, ("\xad", _OPENS_STRIKE, _CLOSES_STRIKE, _GAP)))
_Base: Any = MarkdownConverter  # its stubs leave out most of the methods that a subclass is meant to use


def read_html(markup: str) -> FileText:
    tidier = _Tidier()
    with warnings.catch_warnings(action="ignore"):  # advice for programmers, such as "this looks like XML"
        soup = BeautifulSoup(tidier.tidy(markup), "html.parser")
    try:
        from_sheets = _styles_from_sheets(soup, tidier.sheets)
        _remove_hidden(soup, from_sheets or {}, {} if tidier.links_a_sheet else {"background": "white"})
    except RecursionError as error:
        raise InputError("Its styles nest too deep. Simplify it, or save it as text.") from error
    for element in soup.find_all(True):
        _simplify(element)
    text = _Converter().markdown(soup).replace("\xa0", " ")
    unread = ("its style sheets are too large to tell what they hide",) if from_sheets is None else ()
    places = tuple(_places(text))
    return FileText(text, places=places, unread=unread, has_pictures=tidier.has_pictures, is_markdown=True)


def _styles_from_sheets(soup: BeautifulSoup, texts: list[str]) -> dict[int, Style] | None:
    """By the `id` of each tag. None if it would take too long."""
    sheets = Sheets(texts)
    if not sheets.size:
        return {}
    root = ElementTree.Element("html")
    copies = {id(soup): root}
    for tag in soup.find_all(True):
        attributes = {name: " ".join(tag.get_attribute_list(name)) for name in tag.attrs}
        copies[id(tag)] = ElementTree.SubElement(copies[id(tag.parent)], tag.name, attributes)
    if sheets.size * len(copies) > _MOST_STYLE_MATCHES:
        return None
    styles = dict(sheets.styles(root))
    return {tag: styles[copy] for tag, copy in copies.items()}


def _remove_hidden(parent: Tag, from_sheets: dict[int, Style], inherited: Style) -> None:
    if hides_text(inherited):
        kept = [child for child in parent.children if isinstance(child, Tag) or str(child).isspace()]
        parent.clear()  # to remove children one by one takes quadratic time
        parent.extend(kept)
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
        _remove_hidden(child, from_sheets, passed_on)
        if style.get("vertical-align") == "super" and child.name == "span":
            child.name = "sup"
        elif style.get("display") in ("block", "flex", "grid", "list-item") and child.name == "span":
            child.name = _APART
        if strikes(style):
            _strike(child)


def _strike(element: Tag) -> None:
    """Markdown strikes out inline text only, so the mark goes inside each block."""
    for inner in element.find_all(_STRUCK):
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
        element.name = _STRUCK
        element.append(inner)
    else:
        element.append(_struck(children))


def _struck(content: list[PageElement]) -> Tag:
    mark = Tag(name=_STRUCK)
    mark.extend(content)
    return mark


def _is_block(element: Tag) -> bool:
    return _READ_AS.get(element.name, element.name) in _BLOCKS


def _simplify(element: Tag) -> None:
    element.name = _READ_AS.get(element.name, element.name)
    if element.name == "ol":
        _label_items(element)
    elif element.name == "select":
        options = element.find_all("option")
        chosen = [each for each in options if each.has_attr("selected")] or options[:1]
        element.name, element.string = _APART, ", ".join(each.get_text().strip() for each in chosen)
    elif element.name == "msqrt":
        element.insert(0, "√(")
        element.append(")")
    elif element.name in ("msup", "msub", "mfrac") and len(parts := element.find_all(True, recursive=False)) == 2:
        if element.name == "mfrac":
            parts[1].insert_before("/")
            element.name = _APART
        else:
            parts[1].wrap(Tag(name=element.name[1:]))
    elif element.name == "sup" and (below := _denominator(element)):
        element.name = below.name = "span"
        element.insert(0, _GAP)


def _denominator(raised: Tag) -> Tag | None:
    bar = raised.next_sibling
    below = bar.next_sibling if bar and bar.get_text() in ("/", "⁄") else None
    return below if isinstance(below, Tag) and below.name == "sub" else None


def _label_items(ordered: Tag) -> None:
    items = ordered.find_all("li", recursive=False)
    step = -1 if ordered.has_attr("reversed") else 1
    count = _number(ordered, "start", default=1 if step == 1 else len(items))
    for item in items:
        if not item.find(ITEM_LABEL, recursive=False):
            count = _number(item, "value", default=count)
            item.insert(0, label := Tag(name=ITEM_LABEL))
            label.string, count = f"{written(count, str(ordered.get('type')))}.", count + step


class _Tidier(HTMLParser):
    """Enforces the limits before a tree is built, drops what no reader sees, and writes the end tags that HTML lets
    an author leave out, which would otherwise nest each list item inside the one before."""

    def tidy(self, markup: str) -> str:
        if markup.count("<") > 2 * MAX_ELEMENTS:
            raise InputError(f"It has more than {MAX_ELEMENTS:,} elements. Split it.")
        self._open: list[str] = []
        self._pieces: list[str] = []
        self.sheets: list[str] = []
        self.links_a_sheet = self.has_pictures = False
        try:
            self.feed(markup)
            # What is left starts with a tag or comment that never ends, over which `close` takes quadratic time.
            if self.rawdata.count("<") > _MOST_UNPARSED_TAGS and _NEVER_SHOWN.isdisjoint(self._open):
                raise InputError("A tag or comment in it is never closed. Open it in a browser and save it again.")
            self.close()
        except AssertionError as error:  # the parser's way to reject a malformed declaration
            raise InputError("Its HTML is damaged. Open it in a browser and save it again.") from error
        return "".join(self._pieces)

    def _write(self, piece: str) -> None:
        if _NEVER_SHOWN.isdisjoint(self._open):
            self._pieces.append(piece)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        closes = (*_CLOSED_BY.get(tag, ()), *(("p", "head") if tag in _CLOSES_A_PARAGRAPH else ()))
        while self._open and self._open[-1] in closes:
            self.handle_endtag(self._open[-1])
        self.has_pictures |= tag in _PICTURES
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


class _Converter(_Base):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(
            heading_style="atx",
            bullets="-",
            escape_asterisks=False,
            escape_underscores=False,
            wrap=True,
            wrap_width=None,
        )
        self._tables: dict[int, dict[int, list[Cell]]] = defaultdict(lambda: defaultdict(list))

    def markdown(self, soup: Tag) -> str:
        text: str = self.convert_soup(soup).replace(_CLOSES_STRIKE + _OPENS_STRIKE, "")
        text = re.sub(f"(?<=[^\\s{_GAP}]){_GAP}+(?=[^\\s.,;:{_GAP}])", " ", text).replace(_GAP, "")
        return text.replace(_OPENS_STRIKE, "~~").replace(_CLOSES_STRIKE, "~~").strip("\n") + "\n"

    def process_text(self, el: Any, parent_tags: set[str]) -> str:
        text: str = super().process_text(el, parent_tags)
        if "_noformat" in parent_tags:
            return text
        before = el.previous_sibling
        starts_line = "_inline" not in parent_tags and (before is None or before.name in _BEFORE_A_LINE)
        return escaped(text, starts_line=starts_line)

    def convert_struck_out(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if "_noformat" in parent_tags:  # code has no way to show it
            return ""
        before, after, text = chomp(text)
        text = text.replace("\\~", "~").replace("~", "\\~")
        return f"{before}{_OPENS_STRIKE}{text}{_CLOSES_STRIKE}{after}" if text else before

    def convert_set_apart(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return text if "_noformat" in parent_tags else f"{_GAP}{text}{_GAP}"

    def convert_item_label(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return "" if el.parent and el.parent.name == "li" else f"{text}{_GAP}"

    def convert_li(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Markdown numbers its lists only as `1.` or `1)`, so any other label follows a bullet."""
        given = el.find(ITEM_LABEL, recursive=False)
        label, text = given.get_text() if given else "-", text.strip()
        if not _LIST_ITEM.fullmatch(f"{label} "):
            label, text = "-", f"{escaped(label, starts_line=True)} {text}"
        return text and f"{label} {textwrap.indent(text, ' ' * (len(label) + 1)).lstrip()}\n"

    def convert_input(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        kind = str(el.get("type", "")).lower()
        if kind in ("checkbox", "radio"):
            return f"{_GAP}{'☒' if el.has_attr('checked') else '☐'}{_GAP}"
        value = "" if kind in ("hidden", "password") else one_line(str(el.get("value", "")))
        return f"{_GAP}{escaped(value, starts_line=False)}{_GAP}"

    def convert_sup(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return superscript(text)

    def convert_sub(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return text if "_noformat" in parent_tags or not text.strip() else f"<sub>{text}</sub>"

    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return escaped(" ".join(str(el.get("alt") or "").split()), starts_line=True)

    def convert_a(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        el.attrs.pop("title", None)
        if href := el.get("href"):
            el["href"] = "%20".join(str(href).split()).replace("<", "%3C").replace(">", "%3E")
        link: str = super().convert_a(el, text, parent_tags)
        return link

    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        code = text.lstrip("\r\n").rstrip()
        return code and f"\n\n{fenced(code, _language(el))}\n\n"

    def convert_td(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if "table" not in parent_tags:
            return f" {text} "
        spans = min(_number(el, "colspan"), _MOST_COLUMNS) or 1, _number(el, "rowspan") or _MOST_ROWS
        self._row(el.find_parent("tr") or el).append(Cell(" ".join(text.split()), *spans, el.name == "th"))
        return ""

    convert_th = convert_td

    def convert_tr(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        self._row(el)  # one with no cells of its own still counts for those that span it
        return text

    def _row(self, row: Tag) -> list[Cell]:
        return self._tables[id(row.find_parent("table"))][id(row)]

    def convert_table(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        rows = list(self._tables.pop(id(el), {}).values())
        if "_inline" in parent_tags:
            return f" {text} " + "; ".join(", ".join(cell.text for cell in row) for row in rows) + " "
        return "\n\n" + "\n\n".join(filter(None, [text.strip(), table(rows)])) + "\n\n"


def _number(element: Tag, name: str, *, default: int = 1) -> int:
    given = str(element.get(name)).strip()[:9]
    return int(given) if given.isdecimal() else default


def _language(block: Tag) -> str:
    classes = [name for each in (block, *block.find_all("code", limit=1)) for name in each.get_attribute_list("class")]
    named = (name.removeprefix("language-") for name in classes if name and name.startswith("language-"))
    return next(named, "")
