"""The text layer of a PDF, in paragraphs, with the page of each."""

import io
import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from agentgate.core.errors import InputError
from agentgate.formats.markdown import escaped, fenced, superscript
from agentgate.formats.pdf_page import Line, PdfPage
from agentgate.formats.text import FileText

MAX_PAGES = 1000
MAX_CONTENT_BYTES = 50_000_000

_PARAGRAPH_GAP = 1.6  # from baseline to baseline, in font sizes
_BULLET = re.compile(r"[•◦▪‣●\uf0b7\x7f*-](?:\s+|$)")
_NUMBERED = re.compile(r"\d{1,2}[.)] ")
_LIGATURE = re.compile("[\ufb00-\ufb06]")

# pypdf logs each repair that it makes, which with no handler would be printed on standard error.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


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
    if not any(page.lines for page in pages):
        raise InputError("It has no text layer, as with a scan. Run OCR on it, or give the original document.")
    marks_code = not all(line.is_code for page in pages for line in page.lines)  # or else it is the typeface
    text, places = "", []
    for number, lines in enumerate((page.lines for page in pages), 1):
        page = "\n\n".join(_markdown(paragraph, marks_code) for paragraph in _paragraphs(lines))
        if page:
            text += ("\n" if page[0].islower() else "\n\n") if text else ""  # a sentence may run on over the page
            places.append((len(text), f"page {number}"))
            text += page
    unread, has_pictures = tuple(_unread(pages)), any(page.has_picture for page in pages)
    return FileText(text + "\n", places=tuple(places), unread=unread, has_pictures=has_pictures, is_markdown=True)


def _unread(pages: Sequence[PdfPage]) -> Iterator[str]:
    for fault in dict.fromkeys(fault for page in pages for fault in page.unread):
        numbers = [str(number) for number, page in enumerate(pages, 1) if fault in page.unread]
        yield f"{'page' if len(numbers) == 1 else 'each of pages'} {', '.join(numbers)} {fault}"


def _pages(reader: Any) -> Iterator[PdfPage]:
    if len(reader.pages) > MAX_PAGES:
        raise InputError(f"It has more than {MAX_PAGES:,} pages. Split it.")
    expanded = 0
    for page in reader.pages:
        if (content := page.get_contents()) is not None:
            expanded += len(content.get_data())
        if expanded > MAX_CONTENT_BYTES:
            raise InputError(f"Its pages expand to more than {MAX_CONTENT_BYTES:,} bytes. Split it.")
    return map(PdfPage, reader.pages)


def _paragraphs(lines: Sequence[Line]) -> list[list[Line]]:
    paragraphs: list[list[Line]] = []
    for before, line in zip([None, *lines], lines, strict=False):
        opening = line.pieces[0].text.lstrip()
        if (
            before is None
            or abs(before.height - line.height) > _PARAGRAPH_GAP * line.size
            or abs(before.size - line.size) > 1.5
            or (not line.is_code and (_BULLET.match(opening) or _NUMBERED.match(opening)))
        ):
            paragraphs.append([])
        paragraphs[-1].append(line)
    return paragraphs


def _markdown(lines: Sequence[Line], marks_code: bool) -> str:
    if marks_code and len(lines) > 1 and all(line.is_code for line in lines):
        code = ("".join(piece.text for piece in line.pieces if not piece.is_struck).rstrip() for line in lines)
        text = fenced("\n".join(code))
    else:
        first = lines[0].pieces[0]
        if bullet := _BULLET.match(first.text.lstrip()):
            first.text = first.text.lstrip()[bullet.end() :]
        text = "- " * bool(bullet) + "\n".join("".join(_spans(line, marks_code)).strip() for line in lines)
    text = text.replace("\xad\n", "").replace("\0", "").encode("utf-8", "replace").decode()
    return _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)


def _spans(line: Line, marks_code: bool) -> Iterator[str]:
    groups = groupby(line.pieces, key=lambda piece: (piece.is_code, piece.is_raised, piece.is_struck))
    for number, ((is_code, is_raised, is_struck), pieces) in enumerate(groups):
        text = "".join(piece.text for piece in pieces)
        if not (core := text.strip()):
            yield text
            continue
        marked = f"`{core}`" if is_code and marks_code else escaped(core, starts_line=number == 0)
        marked = superscript(marked) if is_raised else marked
        yield text.replace(core, f"~~{marked}~~" if is_struck else marked, 1)
