"""Turns files into text that can be checked."""

import re
from dataclasses import replace
from pathlib import Path

from agentgate.core.errors import InputError
from agentgate.formats.text import FileText, decode

__all__ = ["FileText", "decode", "read_bytes", "read_file"]

MAX_FILE_BYTES = 50_000_000
MAX_TEXT_CHARS = 5_000_000
HTML_SUFFIXES = (".html", ".htm", ".xhtml")

_MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx")
_HTML_OPENING = re.compile(r"\s*(?:<\?xml[^>]{0,200}>\s*)?<(?:!doctype html|html[\s>])", re.IGNORECASE)
_OFFICE_97 = b"\xd0\xcf\x11\xe0"  # a .docx with a password is wrapped in this container too
# Windows-1252 fits nearly any bytes. These runs are another script's encoding, or pieces of UTF-8.
_NOT_WESTERN = re.compile(rb"[\x80-\x9f\xa1-\xff]{5}|[\xc2\xc3][\xa0-\xbf]|\xe2\x80")


def read_file(path: Path) -> FileText:
    """Read a document in Markdown, plain text, HTML, docx or PDF. Raises `InputError` if it cannot be."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return replace(read_bytes(data, str(path)), path=path)


def read_bytes(data: bytes, name: str) -> FileText:
    """As `read_file`, for bytes in hand. The content decides the format before `name` does."""
    try:
        if len(data) > MAX_FILE_BYTES:
            raise InputError(f"It is larger than {MAX_FILE_BYTES:,} bytes. Split it.")
        document = _read(data, name.lower())
        _check_length(document.text)
    except InputError as error:
        raise InputError(f"Cannot read {name}. {error}") from error
    return document


def _read(data: bytes, name: str) -> FileText:
    if data.startswith(_OFFICE_97):
        raise InputError("It has a password, or is in an old Office format. Save it as .docx with no password.")
    if data.startswith(b"%PDF-") or name.endswith(".pdf"):
        from agentgate.formats.pdf import read_pdf

        return read_pdf(data)
    if data.startswith(b"PK\x03\x04") or name.endswith(".docx"):
        from agentgate.formats.docx import read_docx

        return read_docx(data)
    text = _plain_text(data)
    if name.endswith(HTML_SUFFIXES) or (not name.endswith(_MARKDOWN_SUFFIXES) and _HTML_OPENING.match(text)):
        from agentgate.formats.html import read_html

        return read_html(text)
    return FileText(text)


def _plain_text(data: bytes) -> str:
    text = decode(data)
    if "\0" in text:
        raise InputError("It is binary, or UTF-16 with no byte order mark. Give UTF-8 text, HTML, docx or PDF.")
    if len(text) == len(data) and not text.isascii() and (odd := _NOT_WESTERN.search(data)):
        line = data.count(b"\n", 0, odd.start()) + 1
        raise InputError(f"Line {line} is in another encoding, or the file mixes two. Save it as UTF-8.")
    if text.startswith("{\\rtf"):
        raise InputError("It is RTF. Save it as .docx or as plain text.")
    _check_length(text)
    return text


def _check_length(text: str) -> None:
    if len(text) > MAX_TEXT_CHARS:
        raise InputError(f"It has more than {MAX_TEXT_CHARS:,} characters. Split it.")
