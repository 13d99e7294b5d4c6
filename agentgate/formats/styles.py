"""What HTML attributes and CSS hide or strike out."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from xml.etree import ElementTree

import cssselect2
import tinycss2
from tinycss2.color3 import parse_color

Style = dict[str, str]

INHERITED = ("visibility", "font-size", "color", "background")
"""These hide text, but an element inside may show its own again."""

_STRUCK_TAGS = ("del", "s", "strike")
_PROPERTIES = {
    *INHERITED,
    *("display", "opacity", "mso-hide", "content-visibility", "vertical-align", "text-decoration"),
    *("overflow", "height", "max-height", "width", "max-width", "position", "left", "top", "text-indent"),
    *("margin-left", "margin-top", "clip", "clip-path", "transform"),
}
_SHORT_NAMES = {
    "text-decoration-line": "text-decoration",
    "background-color": "background",
    "background-image": "background",
    "font": "font-size",
}
_ZERO = re.compile(r"(?:0+\.?0*|\.0+)[a-z%]*")
_TINY = re.compile(rf"(?:{_ZERO.pattern}|[01](?:\.\d+)?p[xt]|0?\.0\d+r?em)(?:[/ ].*)?")
_FAINT = re.compile(rf"{_ZERO.pattern}|0?\.0[0-4]\d*")
_FAR_OFF = re.compile(r"-\d{4,}px|-\d{3,}(?:r?em|vw|vh)")
_NO_AREA = re.compile(r"rect\((?:[01](?:px)?[, ]*){4}\)|inset\((?:[5-9]\d|100)%\)|scale[xy]?\(0\)")
_FAINTEST_CONTRAST = 0.04
_IMPORTANT = "!"


def style_of(tag: str, attributes: Mapping[str, Any], from_sheets: Style | None = None) -> Style:
    style = {"text-decoration": "line-through"} if tag in _STRUCK_TAGS else {}
    if background := attributes.get("background") or attributes.get("bgcolor"):
        style["background"] = background
    if tag == "font" and attributes.get("color"):
        style["color"] = attributes["color"]
    style |= (from_sheets or {}) | (_declared(attributes["style"]) if attributes.get("style") else {})
    if "hidden" in attributes or "popover" in attributes or (tag == "dialog" and "open" not in attributes):
        style["display"] = "none"
    return style | {name[1:]: value for name, value in style.items() if name.startswith(_IMPORTANT)}


def hides_element(style: Style) -> bool:
    is_collapsed = style.get("overflow") == "hidden" and _any(_TINY, style, "height max-height width max-width")
    is_moved_off = style.get("position") in ("absolute", "fixed") and _any(_FAR_OFF, style, "left top")
    return (
        style.get("display") == "none"
        or style.get("mso-hide") == "all"
        or style.get("content-visibility") == "hidden"
        or _any(_FAINT, style, "opacity")
        or _any(_NO_AREA, style, "clip clip-path transform")
        or _any(_FAR_OFF, style, "text-indent margin-left margin-top")
        or is_collapsed
        or is_moved_off
    )


def hides_text(style: Style) -> bool:
    return style.get("visibility") in ("hidden", "collapse") or _blends_in(style) or _any(_TINY, style, "font-size")


def _blends_in(style: Style) -> bool:
    """Where nothing says what lies behind the text, it may be anything."""
    colour, ground = (parse_color(style[name]) if name in style else None for name in ("color", "background"))
    is_plain = ground is not None or "background" not in style  # clear letters may let a gradient through
    if not isinstance(colour, tuple) or not is_plain:
        return False
    is_alike = isinstance(ground, tuple) and math.dist(colour, ground) < _FAINTEST_CONTRAST
    return is_alike or colour[3] < _FAINTEST_CONTRAST


def strikes(style: Style) -> bool:
    return "line-through" in style.get("text-decoration", "")


def _any(pattern: re.Pattern[str], style: Style, names: str) -> bool:
    return any(name in style and pattern.fullmatch(style[name]) for name in names.split())


def _declared(declarations: object) -> Style:
    style = {}
    for each in tinycss2.parse_blocks_contents(declarations):
        if each.type == "declaration" and (name := _SHORT_NAMES.get(each.lower_name, each.lower_name)) in _PROPERTIES:
            value = tinycss2.serialize(token for token in each.value if token.type != "comment")
            style[_IMPORTANT * each.important + name] = value.strip().lower()
    return style


class Sheets:
    """A page's own style sheets. Rules that depend on the medium or the window's size are left out."""

    def __init__(self, sheets: Iterable[str]) -> None:
        self._matcher = cssselect2.Matcher()
        self.size = 0
        for selector, style in (rule for sheet in sheets for rule in _rules(sheet)):
            self._matcher.add_selector(selector, style)
            self.size += 1

    def styles(self, root: ElementTree.Element) -> Iterator[tuple[ElementTree.Element, Style]]:
        for element in cssselect2.ElementWrapper.from_html_root(root).iter_subtree():
            # Matches come weakest first.
            matches = (style for _, _, pseudo, style in self._matcher.match(element) if pseudo is None)
            yield element.etree_element, {name: value for style in matches for name, value in style.items()}


def _rules(sheet: object) -> Iterator[tuple[Any, Style]]:
    for rule in tinycss2.parse_stylesheet(sheet, skip_comments=True, skip_whitespace=True):
        if rule.type == "qualified-rule" and (style := _declared(rule.content)):
            try:
                yield from ((selector, style) for selector in cssselect2.compile_selector_list(rule.prelude))
            except cssselect2.SelectorError:  # a browser, too, passes over a rule that it cannot parse
                continue
        elif rule.type == "at-rule" and rule.content:
            is_for_screen = tinycss2.serialize(rule.prelude).strip() in ("screen", "all")
            yield from _rules(rule.content) if is_for_screen or rule.lower_at_keyword == "layer" else ()
