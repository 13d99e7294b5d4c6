"""A tree of HTML as Markdown."""

from collections import defaultdict
from typing import Any

from bs4 import Tag
from markdownify import MarkdownConverter, chomp  # type: ignore[attr-defined]

from agentgate.formats import tables
from agentgate.formats.markdown import escaped, fenced, superscript

STRUCK = "struck-out"
"""The name of an element around inline content that is struck out."""
BLOCKS = frozenset(
    "article blockquote caption dd div dl dt figcaption h1 h2 h3 h4 h5 h6 li ol p pre section table tbody td tfoot th "  # noqa: SIM905
    "thead tr ul".split()
)

_MOST_COLUMNS = 1000  # as in a browser
_MOST_ROWS = 65_534
# Stand-ins for `~~`, so that neighbours can be joined. The parser's input is cleared of them.
OPENS_STRIKE, CLOSES_STRIKE = "\x01", "\x02"
_Base: Any = MarkdownConverter  # its stubs leave out most of the methods that a subclass is meant to use


class Converter(_Base):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(
            heading_style="atx",
            bullets="-",
            escape_asterisks=False,
            escape_underscores=False,
            wrap=True,
            wrap_width=None,
        )
        self._tables: dict[int, dict[int, list[tables.Cell]]] = defaultdict(lambda: defaultdict(list))

    def markdown(self, soup: Tag) -> str:
        text: str = self.convert_soup(soup).replace(CLOSES_STRIKE + OPENS_STRIKE, "")
        return text.replace(OPENS_STRIKE, "~~").replace(CLOSES_STRIKE, "~~").strip("\n") + "\n"

    def process_text(self, el: Any, parent_tags: set[str]) -> str:
        text: str = super().process_text(el, parent_tags)
        if "_noformat" in parent_tags:
            return text
        before = el.previous_sibling
        starts_line = "_inline" not in parent_tags and (before is None or before.name in (*BLOCKS, "br", "hr"))
        return escaped(text, starts_line=starts_line)

    def convert_struck_out(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if "_noformat" in parent_tags:  # code has no way to show it
            return ""
        before, after, text = chomp(text)
        text = text.replace("\\~", "~").replace("~", "\\~")
        return f"{before}{OPENS_STRIKE}{text}{CLOSES_STRIKE}{after}" if text else before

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
        spans = _span(el, "colspan", _MOST_COLUMNS) or 1, _span(el, "rowspan", _MOST_ROWS) or _MOST_ROWS
        self._row(el.find_parent("tr") or el).append(tables.Cell(" ".join(text.split()), *spans, el.name == "th"))
        return ""

    convert_th = convert_td

    def convert_tr(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        self._row(el)  # one with no cells of its own still counts for those that span it
        return text

    def _row(self, row: Tag) -> list[tables.Cell]:
        return self._tables[id(row.find_parent("table"))][id(row)]

    def convert_table(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        rows = list(self._tables.pop(id(el), {}).values())
        if "_inline" in parent_tags:
            return f" {text} " + "; ".join(", ".join(cell.text for cell in row) for row in rows) + " "
        return "\n\n" + "\n\n".join(filter(None, [text.strip(), tables.as_markdown(rows)])) + "\n\n"


def _span(cell: Tag, name: str, most: int) -> int:
    given = str(cell.get(name)).strip()[:9]
    return min(int(given), most) if given.isdecimal() else 1


def _language(block: Tag) -> str:
    classes = [name for each in (block, *block.find_all("code", limit=1)) for name in each.get_attribute_list("class")]
    named = [name.removeprefix("language-") for name in classes if name and name.startswith("language-")]
    return named[0] if named else ""
