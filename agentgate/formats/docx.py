"""Word documents as Markdown, by way of HTML. Tracked changes read as accepted."""

import email
import email.policy
import html
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from agentgate.core.errors import InputError
from agentgate.formats import read_bytes
from agentgate.formats.fonts import is_monospaced
from agentgate.formats.html import read_html
from agentgate.formats.text import FileText
from agentgate.formats.wordml import DocxArchive
from agentgate.text.words import one_line

MAX_XML_BYTES = 20_000_000
MAX_EXPANDED_BYTES = 200_000_000

_MOST_CHUNKS = 20  # that are Word documents themselves. They share the limits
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
# These warnings are about looks, and no text is lost.
_HARMLESS = re.compile(r"style|Style|image|Image|w:(?:perm|tblPrEx|customXml\w*Range|\w+Pr$|\w*[sS]eparator)")
_ELEMENT_IGNORED = "An unrecognised element was ignored: "


def read_docx(data: bytes, *, is_embedded: bool = False) -> FileText:
    try:
        import mammoth  # type: ignore[import-untyped]
    except ImportError as error:
        raise InputError("Reading docx needs the extra agentgate-verify[docx]. Install it.") from error
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_limits(archive, _MOST_CHUNKS if is_embedded else 1)
            package = DocxArchive(archive)
        result = mammoth.convert_to_html(
            package.simplified,
            style_map=_STYLE_MAP,
            include_embedded_style_map=False,
            transform_document=_with_code_marked,
            convert_image=lambda image: [],
        )
        body, unread = result.value, [*package.unread, *_losses(each.message for each in result.messages)]
        for number, (placeholder, chunk) in enumerate(package.chunks.items()):
            part = _chunk(*chunk, may_be_docx=not is_embedded and number < _MOST_CHUNKS)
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
    return replace(document, unread=tuple(dict.fromkeys(unread)))


def _losses(warnings: Iterable[str]) -> Iterator[str]:
    for warning in warnings:
        if not _HARMLESS.search(warning):
            element = warning.removeprefix(_ELEMENT_IGNORED)
            yield one_line(warning if element == warning else f"it holds an unknown element, {element}", 200)


def _chunk(name: str, data: bytes, *, may_be_docx: bool) -> FileText:
    """A file that Word shows as part of the document, as HTML with no styles of its own."""
    from markdown_it import MarkdownIt

    try:
        if data.startswith(b"PK") and may_be_docx:
            part = read_docx(data, is_embedded=True)
        elif data.startswith((b"PK", b"%PDF")) or not data:
            raise InputError("It is missing, or one of too many.")
        elif name.endswith((".mht", ".mhtml")):
            page = email.message_from_bytes(data, policy=email.policy.default).get_body(("html",))
            if page is None or not isinstance(content := page.get_payload(decode=True), bytes):
                raise InputError("It holds no page.")
            part = read_bytes(content, ".html", page["content-type"])
        else:
            part = read_bytes(data, name)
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
    if all(is_monospaced(run.font) for run in runs):  # the document's typeface, not a mark
        return document
    mark = transforms.run(lambda run: run.copy(style_name=_CODE_STYLE) if is_monospaced(run.font) else run)
    return mark(document)
