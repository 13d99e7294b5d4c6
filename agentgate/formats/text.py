"""Text as read from a file, and bytes as text."""

import re
from bisect import bisect_right
from codecs import BOM_UTF8
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agentgate.core.errors import InputError

_NEVER_GUESSED = (
    *("iso2022_jp_2", "iso2022_jp_2004", "iso2022_jp_ext"),  # they would claim ASCII that holds terminal codes
    *("johab", *(f"iso8859-{part}" for part in (1, 3, 4, 6, 8, 9, 10, 13, 14, 16))),  # they outbid commoner code pages
)
_LONG_ASCII = re.compile(rb"(?<![\t-\r -~])(?:[\t-\r -~]{400})++")
# ECMA-48: a control sequence, a title or a link, and a change of character set.
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\)|[ -/]*[0-~])")


@dataclass(frozen=True)
class FileText:
    """A file's text, as Markdown where the format has structure."""

    text: str
    path: Path | None = None
    places: tuple[tuple[int, str], ...] = ()
    """Rising offsets into `text`, each with where a person finds it ("page 3"). Empty where lines will do."""
    unread: tuple[str, ...] = ()
    """What a person sees in the file and `text` lacks, each as a clause: "page 2 is only an image"."""
    has_pictures: bool = False
    """Of any size. In a source, only a large one is `unread`, or a logo would keep every search from being complete."""
    guessed_encoding: str | None = None
    is_markdown: bool = False
    """It is, whatever the file is called."""
    as_draft: str | None = None
    """The text that the same file has as a draft, where a source's differs."""

    def place_at(self, offset: int) -> str | None:
        index = bisect_right(self.places, offset, key=lambda place: place[0])
        return self.places[max(index - 1, 0)][1] if self.places else None

    @property
    def notes(self) -> tuple[str, ...]:
        """What the report on this draft must say of how it was read."""
        unread = self.unread and f"Part of the draft was not read: {'; '.join(self.unread)}."
        guess = self.guessed_encoding and encoding_note(f"the draft ({self.guessed_encoding})")
        pictures = self.has_pictures and "The draft's pictures are neither checked nor emitted."
        return tuple(note for note in (unread, pictures, guess) if note)


def encoding_note(files: str) -> str:
    return f"The encoding was guessed for {files}. If letters or signs look wrong, save as UTF-8."


def read_text(data: bytes) -> FileText:
    """Line endings stay as they are."""
    # Most files are plain UTF-8, and detection would take longer than all else that is done with them.
    if not (b"\0" in data or b"\x1b" in data or data.startswith(BOM_UTF8)):
        with suppress(UnicodeError):
            return FileText(data.decode())
    import chardet

    encoding = chardet.detect(
        _LONG_ASCII.sub(b"", data),  # chardet weighs only the first 16 KB, and ASCII tells it nothing
        max_bytes=len(data) + 1,
        encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO,
        exclude_encodings=_NEVER_GUESSED,
        compat_names=False,
    )["encoding"]
    try:
        text = data.decode(encoding or "utf-8")  # chardet names none for ASCII with many control codes, as in a log
    except UnicodeError as error:
        raise InputError("It is binary, or its encoding is damaged. Save it as UTF-8 text.") from error
    is_certain = text.isascii() or encoding is None or encoding.startswith("utf")
    return FileText(text, guessed_encoding=None if is_certain else encoding)


def decode(data: bytes) -> str:
    return read_text(data).text


def read_declared(data: bytes, content_type: str, *, is_html: bool) -> FileText:
    """In the encoding that a server or a page declares, as a browser reads it. With none, as any other text."""
    if not (content_type or is_html):
        return read_text(data)
    from w3lib.encoding import html_body_declared_encoding, html_to_unicode, http_content_type_encoding

    if not (http_content_type_encoding(content_type) or (is_html and html_body_declared_encoding(data))):
        return read_text(data)
    encoding, text = html_to_unicode(content_type, data)
    is_damaged = text.count("\ufffd") > data.count("\ufffd".encode())
    return FileText(text, unread=(f"some of it is not in {encoding}, which it declares",) if is_damaged else ())


def without_terminal_codes(text: str) -> str:
    return _TERMINAL_CODE.sub("", text) if "\x1b" in text else text
