"""The drafts that a command line names: files, folders of them, and standard input."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from agentgate import Folder, InputError
from agentgate.cli.output import complain
from agentgate.formats import MAX_FILE_BYTES, FileText, read_bytes
from agentgate.sources.folder import LINK_LEADS_OUT

STANDARD_INPUT = "-"

_SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".txt", ".html", ".htm", ".docx", ".pdf", ".ipynb")


def expanded(names: Iterable[str]) -> Iterator[str]:
    """`names`, with each folder replaced by the documents in it."""
    for name in names:
        if name == STANDARD_INPUT or not Path(name).is_dir():
            yield name
            continue
        listing = Folder(name).listing()
        # A link could lead to any file of the machine, so it is read only when it is named.
        links = {path: why for path, why in listing.gaps.items() if why == LINK_LEADS_OUT}
        for path, why in (links | listing.skipped).items():
            if path.lower().endswith(_SUFFIXES) or Path(name, path).is_dir():
                complain(f"Not checked: {Path(name, path)} ({why}). Name it to check it.")
        paths = sorted({*listing.files, *listing.gaps} - links.keys())
        # A folder that cannot be opened is kept, so that it is reported as unreadable.
        found = [str(Path(name, path)) for path in paths if path.lower().endswith((*_SUFFIXES, "/"))]
        if not found:
            raise InputError(f"The folder {name} holds no document ({' '.join(_SUFFIXES)}). Name a file instead.")
        yield from found


def draft_named(name: str) -> Path | FileText:
    return (
        read_bytes(sys.stdin.buffer.read(MAX_FILE_BYTES + 1), "standard input")
        if name == STANDARD_INPUT
        else Path(name)
    )
