"""Turns files into text: `read_file` for a draft, `read_source` and `visible_text` for a source."""

import re
from dataclasses import replace
from pathlib import Path

from agentgate.core.errors import InputError
from agentgate.formats.hidden import visible_in_asciidoc, visible_in_html, visible_in_markdown, visible_in_rst
from agentgate.formats.notebook import notebook_as_code, read_notebook
from agentgate.formats.text import FileText, decode, read_declared, without_terminal_codes

__all__ = ["FileText", "decode", "read_bytes", "read_file", "read_source", "read_source_text", "visible_text"]

MAX_FILE_BYTES = 50_000_000
MAX_TEXT_CHARS = 5_000_000
HTML_SUFFIXES = (".html", ".htm", ".xhtml")
MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdown", ".mkd", ".mdx", ".qmd", ".rmd")

_TEXT_SUFFIXES = (*MARKDOWN_SUFFIXES, *HTML_SUFFIXES, ".txt", ".rst", ".log", ".csv", ".tsv", ".json", ".ipynb")
_MOST_PADDING = 0.01
_HTML_OPENING = re.compile(r"\s*(?:<\?xml[^>]{0,200}>\s*)?<(?:!doctype html|html[\s>])", re.IGNORECASE)
_OFFICE_97 = b"\xd0\xcf\x11\xe0"  # a .docx with a password is wrapped in this container too


def read_file(path: Path) -> FileText:
    """Read a document in Markdown, plain text, HTML, docx or PDF, or a notebook. Raises `InputError` if it cannot."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return replace(read_bytes(data, str(path)), path=path)


def read_bytes(data: bytes, name: str, content_type: str = "") -> FileText:
    """As `read_file`, for bytes in hand. The content decides the format before `name` does."""
    try:
        if len(data) > MAX_FILE_BYTES:
            raise InputError(f"It is larger than {MAX_FILE_BYTES:,} bytes. Split it.")
        document = _read(data, name.lower(), content_type)
        _check_length(document.text)
    except InputError as error:
        raise InputError(f"Cannot read {name}. {error}") from error
    return document


def read_source(data: bytes, name: str) -> FileText:
    """As `read_bytes`, for a document among the sources, where a notebook is code."""
    if not name.lower().endswith(".ipynb"):
        return read_bytes(data, name)
    file = read_source_text(data, name)
    return replace(notebook_as_code(file.text), guessed_encoding=file.guessed_encoding)


def read_source_text(data: bytes, name: str) -> FileText:
    """A file that is served as it stands. Empty if it is binary."""
    is_named_as_text = name.lower().endswith(_TEXT_SUFFIXES)
    try:
        file = read_declared(data, "", is_html=name.lower().endswith(HTML_SUFFIXES))
    except InputError:
        if b"\0" in data and not is_named_as_text:
            return FileText("")
        raise
    text = file.text
    if text.count("\0") > len(text) * _MOST_PADDING and not is_named_as_text:
        return FileText("")
    text = text.replace("\0", "")  # exports of fixed width and logs of a crash are padded with them
    return replace(file, text=text if "\n" in text else text.replace("\r", "\n"))


def visible_text(file: FileText, name: str) -> str:
    """Without what a reader does not see, and with the same line numbers. Comments in code stay."""
    text, name = without_terminal_codes(file.text), name.lower()
    if file.is_markdown or name.endswith(MARKDOWN_SUFFIXES):
        # A converted document, like MDX, has all its code in fences.
        return visible_in_markdown(text, is_mdx=name.endswith(".mdx") or bool(file.places))
    if name.endswith((".rst", ".rst.txt")):
        return visible_in_rst(text)
    if name.endswith((".adoc", ".asciidoc")):
        return visible_in_asciidoc(text)
    return visible_in_html(text) if name.endswith(HTML_SUFFIXES) else text


def _read(data: bytes, name: str, content_type: str) -> FileText:
    if data.startswith(_OFFICE_97):
        raise InputError("It has a password, or is in an old Office format. Save it as .docx with no password.")
    if data.startswith(b"%PDF-") or name.endswith(".pdf"):
        from agentgate.formats.pdf import read_pdf

        return read_pdf(data)
    if data.startswith(b"PK\x03\x04") or name.endswith(".docx"):
        from agentgate.formats.docx import read_docx

        return read_docx(data, read_bytes)
    is_html = name.endswith(HTML_SUFFIXES)
    file = read_declared(data, content_type, is_html=is_html)
    if "\0" in file.text:
        raise InputError("It is binary, or UTF-16 with no byte order mark. Give UTF-8 text, HTML, docx or PDF.")
    if file.text.startswith("{\\rtf"):
        raise InputError("It is RTF. Save it as .docx or as plain text.")
    if name.endswith(".ipynb"):
        return replace(read_notebook(file.text), guessed_encoding=file.guessed_encoding)
    _check_length(file.text)
    if is_html:
        from agentgate.formats.html import read_html

        page = read_html(file.text)
        return replace(page, unread=file.unread + page.unread, guessed_encoding=file.guessed_encoding)
    if not name.endswith(MARKDOWN_SUFFIXES) and _HTML_OPENING.match(file.text):
        return _read(data, ".html", content_type)
    return replace(file, text=without_terminal_codes(file.text))


def _check_length(text: str) -> None:
    if len(text) > MAX_TEXT_CHARS:
        raise InputError(f"It has more than {MAX_TEXT_CHARS:,} characters. Split it.")
