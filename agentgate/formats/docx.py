"""Word documents as Markdown. Tracked changes read as accepted.

mammoth turns docx into HTML, but reads only some of Word's elements and ignores hidden text. So `_Rewriter` first
rewrites the XML in the elements that mammoth does read, with each equation on one line. html.py does the rest.
"""

import email
import email.policy
import html
import io
import posixpath
import re
import secrets
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from agentgate.core.errors import InputError
from agentgate.formats.html import ITEM_LABEL, read_html
from agentgate.formats.markdown import is_monospaced, superscript
from agentgate.formats.numbering import Level, next_label
from agentgate.formats.text import FileText
from agentgate.text.words import one_line

MAX_XML_BYTES = 20_000_000
MAX_EXPANDED_BYTES = 200_000_000

_MOST_CHUNKS = 20  # that are Word documents themselves. They share the limits
_CODE_STYLE = "Verbatim Char"
_STYLE_MAP = "\n".join(
    [
        f"r.{ITEM_LABEL} => {ITEM_LABEL}",
        "p[style-name='Title'] => h1:fresh",
        "p[style-name='List Bullet'] => ul > li:fresh",
        "p[style-name='List Number'] => ol > li:fresh",
        *(f"r[style-name='{name}'] => code" for name in (_CODE_STYLE, "HTML Code", "Code", "Code Char", "Source Text")),
        *(
            f"p[style-name='{name}'] => pre:separator('\\n')"
            for name in ("Source Code", "Code", "Code Block", "HTML Preformatted", "Preformatted Text")
        ),
    ]
)
# These warnings are about looks, and no text is lost.
_HARMLESS = re.compile(r"style|Style|image|Image|w:(?:perm|tblPrEx|customXml\w*Range|\w+Pr$|\w*[sS]eparator)")
_ELEMENT_IGNORED = "An unrecognised element was ignored: "

_TEXT_PARTS = ("document", "footnotes", "endnotes", "hdr", "ftr")
_WRAPPERS = ("dir", "bdo", "ruby", "rubyBase")
_UNREAD = {"chart": "it holds a chart", "relIds": "it holds a diagram", "OLEObject": "it holds an embedded object"}
_NUMBER_KINDS = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}
_SYMBOL_FONTS = ("Symbol", "Wingdings", "Wingdings 2", "Wingdings 3", "Webdings")
_COLOURS = {"black": "000000", "white": "FFFFFF"}
_SMALLEST_SIZE = 4  # in half points
_LARGEST_LOGO = 4 * 914_400**2  # four square inches, in Word's unit
_OFF = ("false", "0", "off")
_LONGEST_STYLE_CHAIN = 20
_MOST_COLUMNS = 63  # Word's own limit

_Properties = dict[str, str]
"""A run's properties by name, such as `vanish`. `ground` is ours: the colour behind the text, or "" if unknown."""

_EQUATION_LAYOUTS = {
    "f": "{num}/{den}",
    "sSup": "{e}{sup}",
    "sSub": "{e}{sub}",
    "sSubSup": "{e}{sub}{sup}",
    "sPre": "{sub}{sup}{e}",
    "rad": "{deg}√{e}",
    "func": "{fName} {e}",
    "limLow": "{e}_{lim}",
    "limUpp": "{e}^{lim}",
    "nary": "{sign}{sub}{sup} {e}",
}
_SEPARATORS = {"m": "; ", "mr": ", ", "eqArr": "; ", "oMathPara": "; "}


def read_docx(data: bytes, read_other: Callable[..., FileText], *, is_embedded: bool = False) -> FileText:
    """`read_other` is `read_bytes`, for embedded files in other formats."""
    try:
        import mammoth  # type: ignore[import-untyped]
    except ImportError as error:
        raise InputError("Reading docx needs the extra agentgate-verify[docx]. Install it.") from error
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_limits(archive, _MOST_CHUNKS if is_embedded else 1)
            rewritten = _Rewriter(archive)
        result = mammoth.convert_to_html(
            rewritten.simplified,
            style_map=_STYLE_MAP,
            include_embedded_style_map=False,
            transform_document=_with_code_marked,
            convert_image=lambda image: [],
        )
        body, unread = result.value, [*rewritten.unread, *_losses(each.message for each in result.messages)]
        for number, (placeholder, chunk) in enumerate(rewritten.chunks.items()):
            part = _chunk(*chunk, read_other, may_be_docx=not is_embedded and number < _MOST_CHUNKS)
            body, unread = body.replace(f"<p>{placeholder}</p>", part.text), [*unread, *part.unread]
    except InputError:
        raise
    except RecursionError as error:
        raise InputError("Its elements nest too deep. Simplify it, or save it as text.") from error
    except Exception as error:  # zipfile, the XML parser and mammoth each have errors of their own
        raise InputError("It is damaged, or not a Word document. Open it and save it again as .docx.") from error
    document = read_html(body)
    if not document.text.strip():
        raise InputError("It has no text. If it holds scanned pages, run OCR on them first.")
    return replace(document, unread=tuple(dict.fromkeys(unread)), has_pictures=rewritten.has_pictures)


def _losses(warnings: Iterable[str]) -> Iterator[str]:
    for warning in warnings:
        if not _HARMLESS.search(warning):
            element = warning.removeprefix(_ELEMENT_IGNORED)
            yield one_line(warning if element == warning else f"it holds an unknown element, {element}", 200)


def _chunk(name: str, data: bytes, read_other: Callable[..., FileText], *, may_be_docx: bool) -> FileText:
    """A file that Word shows as part of the document, as HTML with no styles of its own."""
    from markdown_it import MarkdownIt

    try:
        if data.startswith(b"PK") and may_be_docx:
            part = read_docx(data, read_other, is_embedded=True)
        elif data.startswith((b"PK", b"%PDF")) or not data:
            raise InputError("It is missing, or one of too many.")
        elif name.endswith((".mht", ".mhtml")):
            page = email.message_from_bytes(data, policy=email.policy.default).get_body(("html",))
            if page is None or not isinstance(content := page.get_payload(decode=True), bytes):
                raise InputError("It holds no page.")
            part = read_other(content, ".html", page["content-type"])
        else:
            part = read_other(data, name)
    except InputError:
        return FileText("", unread=(f"the embedded file {name} cannot be read",))
    if not part.is_markdown:
        return replace(part, text="".join(f"<p>{html.escape(line)}</p>" for line in part.text.splitlines()))
    return replace(part, text=MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(part.text))


def _check_limits(archive: zipfile.ZipFile, shares: int) -> None:
    # zipfile never gives more of a member than its declared size, so the declared sizes can be trusted.
    parts = archive.infolist()
    if sum(part.file_size for part in parts) * shares > MAX_EXPANDED_BYTES:
        raise InputError(f"It expands to more than {MAX_EXPANDED_BYTES:,} bytes. Split it.")
    markup = [part for part in parts if part.filename.endswith((".xml", ".rels"))]
    if sum(part.file_size for part in markup) * shares > MAX_XML_BYTES:
        raise InputError(f"Its XML expands to more than {MAX_XML_BYTES:,} bytes. Split it.")
    if any(b"<!ENTITY" in archive.read(part) for part in markup):
        raise InputError("It declares XML entities, which Word never writes. Open it and save it again as .docx.")


def _with_code_marked(document: Any) -> Any:
    from mammoth import documents, transforms

    runs = transforms.get_descendants_of_type(document, documents.Run)
    if all(is_monospaced(run.font) or run.style_id == ITEM_LABEL for run in runs):  # its typeface, not a mark
        return document
    mark = transforms.run(lambda run: run.copy(style_name=_CODE_STYLE) if is_monospaced(run.font) else run)
    return mark(document)


class _Rewriter:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.unread: list[str] = []
        self.has_pictures = False
        self.chunks: dict[str, tuple[str, bytes]] = {}
        """The name and content of each embedded file, by the text of the paragraph that stands for it."""
        self.simplified = io.BytesIO()
        self._archive = archive
        self._embedded: set[str] = set()
        names = [name for name in archive.namelist() if name.endswith((".xml", ".rels"))]
        self._trees = {name: ElementTree.fromstring(archive.read(name)) for name in names if "customXml" not in name}
        self._styles = {
            _attribute(style, "styleId"): style
            for name, root in self._trees.items()
            if _local_name(root) == "styles" and "glossary" not in name
            for style in root.iterfind("{*}style")
        }
        self._lists = _Lists(root for name, root in self._trees.items() if "glossary" not in name)
        parts = {name: root for name, root in self._trees.items() if _local_name(root) in _TEXT_PARTS}
        for self._part, root in parts.items():
            self._w = root.tag.removesuffix(_local_name(root))
            self._simplify(root, {"ground": "FFFFFF" if _is_on_white(root) else ""})
        self._add_headers_and_footers(list(parts.values()))
        with zipfile.ZipFile(self.simplified, "w") as copy:
            for name in names:
                copy.writestr(name, ElementTree.tostring(parts[name]) if name in parts else archive.read(name))

    def _simplify(self, parent: Element, props: _Properties) -> None:
        if _local_name(parent) == "p":
            props = {"ground": props["ground"]} | self._style(parent.find("{*}pPr/{*}pStyle"))
        elif _local_name(parent) == "txbxContent" or (_local_name(parent) == "tbl" and self._may_shade(parent)):
            props = props | {"ground": ""}
        props = props | _shading(parent.find(f"{{*}}{_local_name(parent)}Pr/{{*}}shd"))
        parent[:] = [new for child in parent for new in self._replacements(child, props)]
        if _local_name(parent) == "p" and (label := self._label(parent, props)):
            parent.insert(0, run := self._run(label))
            SubElement(SubElement(run, f"{self._w}rPr"), f"{self._w}rStyle", {f"{self._w}val": ITEM_LABEL})

    def _label(self, paragraph: Element, props: _Properties) -> str:
        """mammoth drops the numbers of headings and clauses, and starts each list at 1."""
        owners = [paragraph, *self._chain(paragraph.find("{*}pPr/{*}pStyle"))]
        name, depth = (
            next(filter(None, (_attribute(each.find(f"{{*}}pPr/{{*}}numPr/{{*}}{part}")) for each in owners)), "0")
            for part in ("numId", "ilvl")
        )
        mark = props | _properties(paragraph.find("{*}pPr"))  # of the paragraph's end
        if name == "0" or "del" in mark or "moveFrom" in mark or _is_on(mark, "vanish"):
            return ""
        label = self._lists.next_label(name, int(depth))
        return label if _text(paragraph) else ""

    def _may_shade(self, table: Element) -> bool:
        return any(style.find(".//{*}shd") is not None for style in self._chain(table.find("{*}tblPr/{*}tblStyle")))

    def _replacements(self, element: Element, props: _Properties) -> Iterator[Element]:
        name = _local_name(element)
        if name in ("del", "moveFrom") and len(element):  # an empty one marks its paragraph or row
            return
        if name in ("inline", "anchor", "shape") and (size := _picture_size(element)) is not None:
            self.has_pictures = True
            self.unread += ["it holds a picture"] * (size > _LARGEST_LOGO and element.get("behindDoc") != "1")
        if name in _UNREAD:
            self.unread.append(_UNREAD[name])
        elif name == "altChunk":
            yield self._paragraph(self._chunk(_attribute(element, "id")))
        elif name in ("oMath", "oMathPara"):
            self._simplify(element, props)
            yield self._run(_equation(element))
        elif name != "rt":  # a reading above the text would be glued to it
            if name == "r":
                self._apply(element, props)
            self._simplify(element, props)
            yield from self._as_mammoth_reads(element, name)

    def _as_mammoth_reads(self, element: Element, name: str) -> list[Element]:
        if name == "fldSimple":
            instruction = Element(f"{self._w}r")
            SubElement(instruction, f"{self._w}instrText").text = _attribute(element, "instr")
            return [self._field("begin"), instruction, self._field("separate"), *element, self._field("end")]
        if name in ("cr", "br", "ptab"):
            return [Element(self._w + ("tab" if name == "ptab" else "br"))]
        if name == "AlternateContent" and element.find("{*}Fallback") is None:
            return element.findall("{*}Choice[1]/*")
        if name in ("inline", "anchor") and (boxes := element.findall(".//{*}txbxContent")):
            element.tag, element[:] = f"{self._w}pict", boxes
        if name == "tr" and (skipped := _attribute(element.find("{*}trPr/{*}gridBefore"))):
            element[:0] = [Element(f"{self._w}tc") for _ in range(min(int(skipped), _MOST_COLUMNS))]
        if name in ("tbl", "tr"):  # mammoth gives up on merged cells if a bookmark stands among them
            element[:] = [child for child in element if _local_name(child) != "bookmarkStart"]
        return list(element) if name in _WRAPPERS else [element]

    def _apply(self, run: Element, inherited: _Properties) -> None:
        """mammoth reads neither hidden text, nor a double strike, nor what a run has from its styles."""
        props = inherited | self._style(run.find("{*}rPr/{*}rStyle")) | _properties(run)
        is_struck = _is_on(props, "strike") or _is_on(props, "dstrike")
        if props.get("position", "").isdecimal() and int(props["position"]) >= _SMALLEST_SIZE:  # raised by hand
            props["vertAlign"] = "superscript"
        if props.get("rFonts") in _SYMBOL_FONTS:  # there an m is shown as µ
            run[:] = [new for child in run for new in self._symbols(child, props["rFonts"])]
        if _is_unseen(props) or (is_struck and "math" in run.tag):
            run[:] = [child for child in run if _local_name(child) in ("fldChar", "instrText")]
        elif is_struck or "vertAlign" in props:
            if (properties := run.find("{*}rPr")) is None:
                run.insert(0, properties := Element(f"{self._w}rPr"))
            properties[:0] = [
                Element(f"{self._w}strike", {f"{self._w}val": str(is_struck).lower()}),
                Element(f"{self._w}vertAlign", {f"{self._w}val": props.get("vertAlign", "baseline")}),
            ]
            if any(_local_name(child).endswith("noteReference") for child in run):  # mammoth raises those itself
                properties[1].set(f"{self._w}val", "baseline")

    def _symbols(self, content: Element, font: str) -> list[Element]:
        if _local_name(content) != "t" or re.search("[^\0-\xff\uf000-\uf0ff]", content.text or ""):
            return [content]
        codes = (f"{ord(each):04X}" for each in content.text or "")
        return [Element(f"{self._w}sym", {f"{self._w}font": font, f"{self._w}char": code}) for code in codes]

    def _style(self, reference: Element | None) -> _Properties:
        props: _Properties = {}
        for style in self._chain(reference):
            props = _properties(style) | _shading(style.find("{*}pPr/{*}shd")) | props
        return props

    def _chain(self, reference: Element | None) -> Iterator[Element]:
        """A style, and then those that it is based on."""
        for _ in range(_LONGEST_STYLE_CHAIN):
            if reference is None or (style := self._styles.get(_attribute(reference))) is None:
                return
            yield style
            reference = style.find("{*}basedOn")

    def _chunk(self, identifier: str | None) -> str:
        folder, file = posixpath.split(self._part)
        links = self._trees.get(f"{folder}/_rels/{file}.rels", ())
        target = next((link.get("Target", "") for link in links if link.get("Id") == identifier), "")
        name = posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
        if name in self._embedded:
            return ""
        self._embedded.add(name)
        placeholder = secrets.token_hex()
        self.chunks[placeholder] = name, self._archive.read(name) if name in self._archive.NameToInfo else b""
        return placeholder

    def _add_headers_and_footers(self, roots: list[Element]) -> None:
        """mammoth leaves out headers and footers, and they often hold a contact or a version."""
        blocks = {_text(block): block for root in roots if _local_name(root) in ("hdr", "ftr") for block in root}
        wanted = [block for text, block in blocks.items() if text and not text.isdigit()]
        for element in (element for block in wanted for element in block.iter()):
            if _local_name(element) in ("hyperlink", "blip", "imagedata", "hlinkClick"):
                element.attrib.clear()  # its target is listed for another part
        heading = self._paragraph("Page headers and footers")
        SubElement(SubElement(heading, f"{self._w}pPr"), f"{self._w}pStyle", {f"{self._w}val": "Heading1"})
        for body in (body for root in roots if wanted for body in root.iterfind("{*}body")):
            body.extend([heading, *wanted])

    def _paragraph(self, text: str) -> Element:
        paragraph = Element(f"{self._w}p")
        paragraph.append(self._run(text))
        return paragraph

    def _run(self, text: str) -> Element:
        run = Element(f"{self._w}r")
        SubElement(run, f"{self._w}t").text = text
        return run

    def _field(self, part: str) -> Element:
        run = Element(f"{self._w}r")
        SubElement(run, f"{self._w}fldChar", {f"{self._w}fldCharType": part})
        return run


class _Lists:
    """Lists with one definition share their counts, unless one says where it starts."""

    def __init__(self, roots: Iterable[Element]) -> None:
        entries = [each for root in roots if _local_name(root) == "numbering" for each in root]
        self._definitions = {_attribute(each, "abstractNumId"): each for each in entries}
        self._unused = {_attribute(each, "numId"): each for each in entries}
        self._counts: dict[str | None, dict[int, int]] = {}
        self._used: dict[str, tuple[dict[int, Level], dict[int, int]]] = {}

    def next_label(self, name: str, depth: int) -> str:
        if name in self._unused:
            self._used[name] = self._begin(self._unused.pop(name))
        levels, counts = self._used.get(name, ({}, {}))
        return next_label(levels, counts, depth).strip() if depth in levels else ""

    def _begin(self, entry: Element) -> tuple[dict[int, Level], dict[int, int]]:
        definition = _attribute(entry.find("{*}abstractNumId"))
        levels, counts = {}, self._counts.setdefault(definition, {})
        for level in (*self._definitions.get(definition, entry).iterfind("{*}lvl"), *entry.iterfind(".//{*}lvl")):
            text, kind, start = (_attribute(level.find(f"{{*}}{part}")) for part in ("lvlText", "numFmt", "start"))
            template = "" if kind in ("bullet", "none") else text or ""
            levels[_depth(level)] = Level(template, _NUMBER_KINDS.get(kind or "", "1"), int(start or 1))
        for override in entry.iterfind("{*}lvlOverride"):
            if (start := _attribute(override.find("{*}startOverride"))) and (depth := _depth(override)) in levels:
                levels[depth] = levels[depth]._replace(start=int(start))
                counts.pop(depth, None)
        return levels, counts


def _depth(level: Element) -> int:
    return int(_attribute(level, "ilvl") or 0)


def _is_on_white(part: Element) -> bool:
    has_ground = any(each.get("behindDoc") == "1" for each in part.iterfind(".//{*}anchor"))
    return _local_name(part) == "document" and part.find("{*}background") is None and not has_ground


def _picture_size(frame: Element) -> int | None:
    if frame.find(".//{*}blip") is None and frame.find("{*}imagedata") is None:
        return None
    extent = frame.find("{*}extent")
    return 0 if extent is None else int(extent.get("cx", 0)) * int(extent.get("cy", 0))


def _shading(shading: Element | None) -> _Properties:
    fill = _attribute(shading, "fill") or "auto"
    if _attribute(shading) not in (None, "clear", "nil"):  # a pattern
        return {"ground": ""}
    return {} if fill == "auto" else {"ground": fill.upper()}


def _properties(owner: Element | None) -> _Properties:
    if owner is None:
        return {}
    listed = owner.iterfind("{*}rPr/*")
    given = {_local_name(each): _attribute(each) or _attribute(each, "ascii") or "true" for each in listed}
    return given | _shading(owner.find("{*}rPr/{*}shd"))


def _is_unseen(props: _Properties) -> bool:
    """Word keeps text of automatic colour readable on shading, but not under a black highlight."""
    highlight, colour = props.get("highlight", "none"), props.get("color", "auto").upper()
    ground = props["ground"] if highlight == "none" else _COLOURS.get(highlight)
    is_tiny = props.get("sz", "").isdecimal() and int(props["sz"]) < _SMALLEST_SIZE
    return _is_on(props, "vanish") or is_tiny or colour == ground or (colour, highlight) == ("AUTO", "black")


def _is_on(props: _Properties, name: str) -> bool:
    return props.get(name, "off") not in _OFF


def _text(element: Element) -> str:
    return "".join(piece.text or "" for piece in element.iterfind(".//{*}t")).strip()


def _local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _attribute(element: Element | None, name: str = "val") -> str | None:
    """In any namespace, as the strict and the transitional format have different ones."""
    given = element.items() if element is not None else ()
    return next((value for key, value in given if key.rpartition("}")[2] == name), None)


def _equation(element: Element) -> str:
    """Written on one line."""
    name = _local_name(element)
    if name == "t":
        return element.text or ""
    if name in ("del", "moveFrom"):
        return ""
    parts = [(_local_name(child), _equation(child)) for child in element if not _local_name(child).endswith("Pr")]
    if name in _EQUATION_LAYOUTS:
        given = dict.fromkeys(("num", "den", "e", "sub", "sup", "deg", "fName", "lim"), "")
        given |= {part: _operand(part, text) for part, text in parts}
        return _EQUATION_LAYOUTS[name].format(**given | {"sign": _sign(element, "chr", "∫")})
    if name == "d":
        inside = _sign(element, "sepChr", "|").join(text for _, text in parts)
        return _sign(element, "begChr", "(") + inside + _sign(element, "endChr", ")")
    # 1 and a fraction 1/2 are not 11/2.
    texts = (f" {text} " if part == "f" and len(parts) > 1 else text for part, text in parts)
    return " ".join(_SEPARATORS.get(name, "").join(texts).split())


def _sign(element: Element, name: str, default: str) -> str:
    given = _attribute(element.find(f"{{*}}{_local_name(element)}Pr/{{*}}{name}"))
    return default if given is None else given


def _operand(part: str, text: str) -> str:
    if not text:
        return ""
    if part in ("sup", "deg") and text.lstrip("-−").isdecimal():
        return superscript(text)
    is_whole = text.replace(".", "").replace(",", "").isalnum() or (text[0] == "(" and text.find(")") == len(text) - 1)
    return {"sup": "^", "sub": "_"}.get(part, "") + (text if is_whole else f"({text})")
