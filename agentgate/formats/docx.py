"""Word documents as Markdown, by way of HTML. Tracked changes read as accepted."""

import html
import io
import re
import zipfile
from typing import Any
from xml.etree import ElementTree

from agentgate.core.errors import InputError
from agentgate.formats.fonts import is_monospaced
from agentgate.formats.html import read_html
from agentgate.formats.text import FileText

MAX_XML_BYTES = 20_000_000
MAX_EXPANDED_BYTES = 200_000_000

_CODE_STYLE = "Verbatim Char"
_STYLE_MAP = "\n".join(
    [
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
_MARGIN_PART = re.compile(r"word/(?:header|footer)\d*\.xml")


def read_docx(data: bytes) -> FileText:
    try:
        import mammoth  # type: ignore[import-untyped]
    except ImportError as error:
        raise InputError("Reading docx needs the extra agentgate-verify[docx]. Install it.") from error
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_limits(archive)
            margins = _headers_and_footers(archive)
        body = mammoth.convert_to_html(
            io.BytesIO(data),
            style_map=_STYLE_MAP,
            include_embedded_style_map=False,
            transform_document=_with_code_marked,
            convert_image=lambda image: [],
        ).value
    except InputError:
        raise
    except RecursionError as error:
        raise InputError("Its elements nest too deep. Simplify it, or save it as text.") from error
    except Exception as error:  # zipfile, the XML parser and mammoth each have errors of their own
        raise InputError("It is damaged, or not a Word document. Open it and save it again as .docx.") from error
    document = read_html(body + margins)
    if not document.text.strip():
        raise InputError("It has no text. If it holds scanned pages, run OCR on them first.")
    return document


def _check_limits(archive: zipfile.ZipFile) -> None:
    # zipfile never gives more of a member than its declared size, so the declared sizes can be trusted.
    parts = archive.infolist()
    if sum(part.file_size for part in parts) > MAX_EXPANDED_BYTES:
        raise InputError(f"It expands to more than {MAX_EXPANDED_BYTES:,} bytes. Split it.")
    markup = [part for part in parts if part.filename.endswith((".xml", ".rels"))]
    if sum(part.file_size for part in markup) > MAX_XML_BYTES:
        raise InputError(f"Its XML expands to more than {MAX_XML_BYTES:,} bytes. Split it.")
    if any(b"<!ENTITY" in archive.read(part) for part in markup):
        raise InputError("It declares XML entities, which Word never writes. Open it and save it again as .docx.")


def _headers_and_footers(archive: zipfile.ZipFile) -> str:
    """mammoth leaves them out, and they often hold a contact or a version."""
    lines = dict.fromkeys(
        "".join(piece.text or "" for piece in paragraph.iterfind(".//{*}t")).strip()
        for name in filter(_MARGIN_PART.fullmatch, archive.namelist())
        for paragraph in ElementTree.fromstring(archive.read(name)).iterfind(".//{*}p")
    )
    paragraphs = "".join(f"<p>{html.escape(line)}</p>" for line in lines if line and not line.isdigit())
    return paragraphs and f"<h1>Page headers and footers</h1>{paragraphs}"


def _with_code_marked(document: Any) -> Any:
    from mammoth import documents, transforms

    runs = transforms.get_descendants_of_type(document, documents.Run)
    if all(is_monospaced(run.font) for run in runs):  # the document's typeface, not a mark
        return document
    mark = transforms.run(lambda run: run.copy(style_name=_CODE_STYLE) if is_monospaced(run.font) else run)
    return mark(document)
