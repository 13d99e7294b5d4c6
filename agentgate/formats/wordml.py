"""Rewrites a Word document in the few elements that mammoth reads, so that it comes out as Word shows it."""

import io
import posixpath
import secrets
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from agentgate.formats.equations import attribute, linear, local_name

_TEXT_PARTS = ("document", "footnotes", "endnotes", "hdr", "ftr")
_WRAPPERS = ("dir", "bdo", "ruby", "rubyBase")
_UNREAD = {"chart": "it holds a chart", "relIds": "it holds a diagram", "OLEObject": "it holds an embedded object"}
_GROUNDS = ("ground", "shd", "highlight")
_OFF = ("false", "0", "off")
_LONGEST_STYLE_CHAIN = 20
_MOST_COLUMNS = 63  # Word's own limit

_Look = dict[str, str]
"""A run's properties by name, such as `vanish`. `ground` is ours: something may lie behind the text."""


class DocxArchive:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.unread: list[str] = []
        self.chunks: dict[str, tuple[str, bytes]] = {}
        """The name and content of each embedded file, by the text of the paragraph that stands for it."""
        self.simplified = io.BytesIO()
        self._archive = archive
        self._embedded: set[str] = set()
        names = [name for name in archive.namelist() if name.endswith((".xml", ".rels"))]
        self._trees = {name: ElementTree.fromstring(archive.read(name)) for name in names if "customXml" not in name}
        self._styles = {
            attribute(style, "styleId"): style
            for name, root in self._trees.items()
            if local_name(root) == "styles" and "glossary" not in name
            for style in root.iterfind("{*}style")
        }
        parts = {name: root for name, root in self._trees.items() if local_name(root) in _TEXT_PARTS}
        for self._part, root in parts.items():
            self._w = root.tag.removesuffix(local_name(root))
            self._simplify(root, {"ground": "true"} if local_name(root) != "document" or _has_ground(root) else {})
        self._add_margins(list(parts.values()))
        with zipfile.ZipFile(self.simplified, "w") as copy:
            for name in names:
                copy.writestr(name, ElementTree.tostring(parts[name]) if name in parts else archive.read(name))

    def _simplify(self, parent: Element, look: _Look) -> None:
        if local_name(parent) == "p":
            look = {"ground": look.get("ground", "off")} | self._style(parent.find("{*}pPr/{*}pStyle"))
        if local_name(parent) in ("tc", "txbxContent") or parent.find("{*}pPr/{*}shd") is not None:
            look = look | {"ground": "true"}
        parent[:] = [new for child in parent for new in self._replacements(child, look)]

    def _replacements(self, element: Element, look: _Look) -> Iterator[Element]:
        name = local_name(element)
        if name in ("del", "moveFrom") and len(element):  # an empty one marks its paragraph or row
            return
        if name in _UNREAD:
            self.unread.append(_UNREAD[name])
        elif name == "altChunk":
            yield self._paragraph(self._chunk(attribute(element, "id")))
        elif name in ("oMath", "oMathPara"):
            self._simplify(element, look)
            yield self._run(linear(element))
        elif name != "rt":  # a reading above the text would be glued to it
            if name == "r":
                self._apply(element, look)
            self._simplify(element, look)
            yield from self._as_mammoth_reads(element, name)

    def _as_mammoth_reads(self, element: Element, name: str) -> list[Element]:
        if name == "fldSimple":
            instruction = Element(f"{self._w}r")
            SubElement(instruction, f"{self._w}instrText").text = attribute(element, "instr")
            return [self._field("begin"), instruction, self._field("separate"), *element, self._field("end")]
        if name in ("cr", "br", "ptab"):
            return [Element(self._w + ("tab" if name == "ptab" else "br"))]
        if name == "AlternateContent" and element.find("{*}Fallback") is None:
            return element.findall("{*}Choice[1]/*")
        if name in ("inline", "anchor") and (boxes := element.findall(".//{*}txbxContent")):
            element.tag, element[:] = f"{self._w}pict", boxes
        if name == "tr" and (skipped := attribute(element.find("{*}trPr/{*}gridBefore"))):
            element[:0] = [Element(f"{self._w}tc") for _ in range(min(int(skipped), _MOST_COLUMNS))]
        if name in ("tbl", "tr"):  # mammoth gives up on merged cells if a bookmark stands among them
            element[:] = [child for child in element if local_name(child) != "bookmarkStart"]
        return list(element) if name in _WRAPPERS else [element]

    def _apply(self, run: Element, inherited: _Look) -> None:
        """mammoth reads neither hidden text, nor a double strike, nor what a run has from its styles."""
        look = inherited | self._style(run.find("{*}rPr/{*}rStyle")) | _look(run)
        is_struck = _is_on(look, "strike") or _is_on(look, "dstrike")
        is_blank = look.get("color", "").upper() == "FFFFFF" and not any(_is_on(look, each) for each in _GROUNDS)
        if _is_on(look, "vanish") or is_blank or (is_struck and "math" in run.tag):
            run[:] = [child for child in run if local_name(child) in ("fldChar", "instrText")]
        elif is_struck or "vertAlign" in look:
            if (properties := run.find("{*}rPr")) is None:
                run.insert(0, properties := Element(f"{self._w}rPr"))
            properties[:0] = [
                Element(f"{self._w}strike", {f"{self._w}val": str(is_struck).lower()}),
                Element(f"{self._w}vertAlign", {f"{self._w}val": look.get("vertAlign", "baseline")}),
            ]
            if any(local_name(child).endswith("noteReference") for child in run):  # mammoth raises those itself
                properties[1].set(f"{self._w}val", "baseline")

    def _style(self, reference: Element | None) -> _Look:
        look: _Look = {}
        for _ in range(_LONGEST_STYLE_CHAIN):
            if reference is None or (style := self._styles.get(attribute(reference))) is None:
                break
            shading = {"ground": "true"} if style.find("{*}pPr/{*}shd") is not None else {}
            look, reference = _look(style) | shading | look, style.find("{*}basedOn")
        return look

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

    def _add_margins(self, roots: list[Element]) -> None:
        """mammoth leaves out headers and footers, and they often hold a contact or a version."""
        blocks = {_text(block): block for root in roots if local_name(root) in ("hdr", "ftr") for block in root}
        wanted = [block for text, block in blocks.items() if text and not text.isdigit()]
        for element in (element for block in wanted for element in block.iter()):
            if local_name(element) in ("hyperlink", "blip", "imagedata", "hlinkClick"):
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


def _has_ground(document: Element) -> bool:
    floating = document.iterfind(".//{*}anchor")
    return document.find("{*}background") is not None or any(each.get("behindDoc") == "1" for each in floating)


def _look(owner: Element) -> _Look:
    return {local_name(each): attribute(each) or "true" for each in owner.iterfind("{*}rPr/*")}


def _is_on(look: _Look, name: str) -> bool:
    return look.get(name, "off") not in _OFF


def _text(element: Element) -> str:
    return "".join(piece.text or "" for piece in element.iterfind(".//{*}t")).strip()
