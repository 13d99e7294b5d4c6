"""The text layer of a PDF, in paragraphs, with the page of each."""

import io
import logging
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from agentgate.core.errors import InputError
from agentgate.formats.fonts import is_monospaced
from agentgate.formats.text import FileText

MAX_PAGES = 1000
MAX_CONTENT_BYTES = 50_000_000

_PARAGRAPH_GAP = 1.6  # from baseline to baseline, in font sizes
_BULLET = re.compile(r"[•◦▪‣●\uf0b7\x7f*-](?:\s+|$)")
_NUMBERED = re.compile(r"\d{1,2}[.)] ")
_LIGATURE = re.compile("[\ufb00-\ufb06]")

# pypdf logs each repair that it makes, which with no handler would be printed on standard error.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


@dataclass
class _Line:
    height: float
    size: float
    pieces: list[tuple[str, bool]] = field(default_factory=list)
    """Each piece of text, and whether its font is monospaced."""

    @property
    def is_code(self) -> bool:
        return all(is_code for text, is_code in self.pieces if text.strip())


def read_pdf(data: bytes) -> FileText:
    try:
        import pypdf
    except ImportError as error:
        raise InputError("Reading PDF needs the extra agentgate-verify[pdf]. Install it.") from error
    try:
        pages = list(_pages(pypdf.PdfReader(io.BytesIO(data))))
    except InputError:
        raise
    except (pypdf.errors.FileNotDecryptedError, pypdf.errors.DependencyError) as error:
        raise InputError("It is encrypted. Save a copy with no password or restrictions.") from error
    except Exception as error:  # a damaged file surfaces in pypdf as errors of many types
        raise InputError("It is damaged, or not a PDF. Export it again.") from error
    if not any(pages):
        raise InputError("It has no text layer, as with a scan. Run OCR on it, or give the original document.")
    marks_code = not all(line.is_code for page in pages for line in page)  # or else it is the document's typeface
    text, places = "", []
    for number, lines in enumerate(pages, 1):
        page = "\n\n".join(_markdown(paragraph, marks_code) for paragraph in _paragraphs(lines))
        if page:
            text += ("\n" if page[0].islower() else "\n\n") if text else ""  # a sentence may run on over the page
            places.append((len(text), f"page {number}"))
            text += page
    return FileText(text + "\n", places=tuple(places))


def _pages(reader: Any) -> Iterator[list[_Line]]:
    if len(reader.pages) > MAX_PAGES:
        raise InputError(f"It has more than {MAX_PAGES:,} pages. Split it.")
    expanded = 0
    for page in reader.pages:
        if (content := page.get_contents()) is not None:
            expanded += len(content.get_data())
        if expanded > MAX_CONTENT_BYTES:
            raise InputError(f"Its pages expand to more than {MAX_CONTENT_BYTES:,} bytes. Split it.")
    return map(_lines, reader.pages)


def _lines(page: Any) -> list[_Line]:
    lines: list[_Line] = []
    is_open = False

    def visit(text: str, outer: Sequence[float], inner: Sequence[float], font: Any, size: float) -> None:
        nonlocal is_open
        height = inner[4] * outer[1] + inner[5] * outer[3] + outer[5]
        size = size * math.hypot(inner[2], inner[3]) * math.hypot(outer[2], outer[3])
        for index, piece in enumerate(text.split("\n")):
            is_open = is_open and index == 0
            if piece.strip() and not is_open:
                lines.append(_Line(height, size))
                is_open = True
            if is_open and piece:
                lines[-1].pieces.append((piece, is_monospaced(font and str(font.get("/BaseFont")))))

    page.extract_text(visitor_text=visit)
    return lines


def _paragraphs(lines: Sequence[_Line]) -> list[list[_Line]]:
    paragraphs: list[list[_Line]] = []
    for before, line in zip([None, *lines], lines, strict=False):
        opening = line.pieces[0][0].lstrip()
        if (
            before is None
            or abs(before.height - line.height) > _PARAGRAPH_GAP * line.size
            or abs(before.size - line.size) > 1.5
            or (not line.is_code and (_BULLET.match(opening) or _NUMBERED.match(opening)))
        ):
            paragraphs.append([])
        paragraphs[-1].append(line)
    return paragraphs


def _markdown(lines: Sequence[_Line], marks_code: bool) -> str:
    if marks_code and len(lines) > 1 and all(line.is_code for line in lines):
        text = "\n".join(["```", *("".join(text for text, _ in line.pieces).rstrip() for line in lines), "```"])
    else:
        text = "\n".join("".join(_spans(line, marks_code)).strip() for line in lines)
        text = f"- {text[bullet.end() :]}" if (bullet := _BULLET.match(text)) else text
    text = text.replace("\xad\n", "").replace("\0", "").encode("utf-8", "replace").decode()
    return _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)


def _spans(line: _Line, marks_code: bool) -> Iterator[str]:
    for is_code, pieces in groupby(line.pieces, key=lambda piece: piece[1]):
        text = "".join(text for text, _ in pieces)
        yield text.replace(text.strip(), f"`{text.strip()}`", 1) if is_code and marks_code and text.strip() else text
