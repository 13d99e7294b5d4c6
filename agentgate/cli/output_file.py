"""Where a run's document goes: what the file of `--output` may replace, and how it is written."""

import contextlib
import os
import secrets
import shlex
import shutil
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TextIO

from agentgate import Folder, InputError, Result, StepFailed, Store, UsageError
from agentgate.cli.output import Exit, complain, exit_code, print_reports
from agentgate.cli.settings import settings_files
from agentgate.core.footer import FOOTER_OPENING, without_footer
from agentgate.core.records import digest
from agentgate.formats import MAX_FILE_BYTES, decode, read_bytes
from agentgate.machine import State
from agentgate.render import printable
from agentgate.store.runs import default_store_path

_MASK = "█"


class OutputFile:
    """Making one refuses a path that cannot work or would lose something, so make it before any work is done.

    `run` is the stored run that the command goes on with.
    """

    def __init__(self, options: Namespace, sources: Iterable[str], store: object, run: State | None = None) -> None:
        path: Path = options.output
        draft: str | None = options.draft
        if path.suffix.lower() in (".docx", ".pdf", ".ipynb"):
            raise UsageError(
                f"The document comes out as text, never as {path.suffix}. Give --output a .md or .txt name."
            )
        check_file_name(path, "--output")
        self.path = path
        self._sources = [Path(each) for each in dict.fromkeys(sources)]
        self._settings = list(settings_files(options.config))
        self._stores = [default_store_path(), *([store.path] if isinstance(store, Store) and store.path else [])]
        self._check_is_no_store()
        self._at_first = self._content()
        is_new_draft = draft is not None and _is_same(path, draft)
        self._name = draft if draft and is_new_draft else os.path.realpath(path)  # a link's own tells no format
        self._check(run, is_new_draft=is_new_draft)

    def write(self, result: Result) -> None:
        """Raises `UsageError` if the file has meanwhile become one that must not be replaced."""
        try:
            # As for /dev/stdout. The shell has opened that file, perhaps to add to it, so it is not replaced.
            if stream := next((each for each in (sys.stdout, sys.stderr) if _leads_to(each, self.path)), None):
                stream.buffer.write(result.text.encode())
                stream.flush()
            else:
                write_whole(self.path, result.text, before_replacing=lambda: self._check_again(result))
        except OSError as error:
            raise StepFailed(
                "output_failed",
                f"Cannot write {self.path}: {error.strerror}. If the run is stored, "
                f"`agentgate resume {result.run_id} --output FILE` writes it again.",
            ) from error

    def _check_again(self, result: Result) -> None:
        self._check_is_no_store()
        self._check(result.state)
        # A draft that came through standard input is known by no path, so any file's edits are kept.
        now = self._content()
        if now != self._at_first and now and not self._is_draft(result.state) and not _is_an_output(now):
            raise self._refusal("was changed while the run was under way")

    def _check_is_no_store(self) -> None:
        """Comes before any read: to open and close a store's file drops this process's locks on it."""
        files = (f"{os.path.realpath(store)}{side}" for store in self._stores for side in ("", "-wal", "-shm"))
        if any(_is_same(self.path, file) for file in files):
            raise self._refusal("is the store")

    def _check(self, run: State | None, *, is_new_draft: bool = False) -> None:
        if (data := self._content()) is None:
            return
        is_draft = is_new_draft or (run is not None and self._is_draft(run))
        if not is_draft and _is_an_output(data):
            return
        if not is_draft and any(_holds(source, self.path) for source in self._sources):
            raise self._refusal("is a file of the sources")
        if any(_is_same(self.path, each) for each in self._settings):
            raise self._refusal("holds the settings")
        if not is_draft and FOOTER_OPENING.encode() in data.replace(b"\r\n", b"\n"):
            raise self._refusal("is an earlier output that has been edited", ", or have the edits checked with --draft")
        if (text := _plain_text(data, self._name)) is None:
            raise self._refusal("is not plain text or Markdown, which is how the document comes out")
        if run is not None and is_draft and not is_new_draft and not _was_a_draft(text, run):
            raise self._refusal("has been edited since the run read it", ", or have the edits checked with --draft")

    def _is_draft(self, run: State) -> bool:
        paths = {run.start.document_path, *(each.path for each in run.drafts)}
        return any(path and _is_same(self.path, path) for path in paths)

    def _content(self) -> bytes | None:
        """None where there is nothing to lose: no file yet, or a pipe or a device."""
        if not self.path.is_file():
            return None
        try:
            with self.path.open("rb") as file:
                return file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise self._refusal(f"cannot be read ({error.strerror})") from error

    def _refusal(self, why: str, or_else: str = "") -> UsageError:
        return UsageError(f"{self.path} {why}, so it was not overwritten. Give --output another name{or_else}.")


def finish(result: Result, options: Namespace, output: OutputFile | None) -> Exit:
    """Hand over the document if it was emitted, print the report, and say how to go on."""
    is_emitted, unwritten = result.status == "emitted", None
    if is_emitted and output:
        try:
            output.write(result)
        except UsageError as refusal:  # the document may be stored nowhere, so it comes out as with no --output
            output, unwritten = None, refusal
    # With no file to go to, the document has standard output to itself, so that it can be piped.
    is_piped = is_emitted and output is None and options.format == "table"
    print_reports([result.report], options, sys.stderr if is_piped else None)
    if is_piped:
        sys.stdout.write(printable(result.text, keep_lines=True) if sys.stdout.isatty() else result.text)
    if unwritten:
        raise unwritten
    if not is_emitted and output and output.path.is_file():
        complain(f"Nothing was written. {output.path} is stale: it holds earlier text, not a result of this run.")
    command = {"needs_human": "review", "error": "resume"}.get(result.status)
    if command and not options.no_store:
        given = {"store": options.store, "output": options.output}
        if given["store"] and (store := Store(given["store"])).path is None:
            given["store"] = store.location  # with no password
        flags = [f"--{name} {shlex.quote(str(at))}" for name, at in given.items() if at]
        print("To go on: agentgate", command, shlex.quote(result.run_id), *flags, file=sys.stderr)
    return exit_code(result.report)


def check_file_name(path: Path, flag: str) -> None:
    if path.is_dir() or not Path(os.path.realpath(path)).parent.is_dir():
        raise UsageError(f"Cannot write {path}. Give {flag} a file name in a folder that exists.")


def write_whole(path: Path, text: str, *, before_replacing: Callable[[], object], new_mode: int = 0o666) -> None:
    """The file has the whole text, or else is as it was."""
    if path.exists() and not path.is_file():  # a pipe or a device, which must not be replaced
        path.write_bytes(text.encode())
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".agentgate-{secrets.token_hex(4)}.partial")
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, new_mode)) as file:
            if target.exists():
                shutil.copymode(target, partial)
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        before_replacing()
        partial.replace(target)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def _is_same(first: Path | str, second: Path | str) -> bool:
    """Through any link, and whether or not the file exists yet."""
    try:
        return os.path.samefile(first, second)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)


def _leads_to(stream: TextIO, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(stream.fileno()), path.stat())
    except OSError:
        return False


def _holds(source: Path, file: Path) -> bool:
    target, place = Path(os.path.realpath(file)), Path(os.path.realpath(file.parent))  # they differ for a link
    if any(_is_same(source, each) for each in (target, *target.parents, place, *place.parents)):
        return True
    if not source.is_dir() or file.stat().st_nlink == 1:
        return False
    listing = Folder(source).listing()  # a hard link may be anywhere in it
    return any(_is_same(source / name, file) for name in (*listing.files, *listing.gaps))


def _plain_text(data: bytes, name: str) -> str | None:
    """None for a file that reading converts, such as HTML under any name: its images and styles would be lost."""
    try:
        text = read_bytes(data, name).text if data else ""
        return text if text == decode(data) else None
    except InputError:
        return None


def _is_an_output(data: bytes) -> bool:
    """Whether this is a document that was emitted, and that nobody has edited since: its footer names its body."""
    as_is = data.decode(errors="replace")
    for text in (as_is, as_is.replace("\r\n", "\n")):  # git may have changed the line endings
        body = without_footer(text).removesuffix("<!-- -->\n")
        bodies = (body, body.removesuffix("\n"), body.removesuffix("\n\n"))
        if any(f"{FOOTER_OPENING} of draft {digest(each)[:12]}." in text for each in bodies):
            return True
    return False


def _was_a_draft(text: str, run: State) -> bool:
    """Whether the run has seen this text, or has written it here itself. It saw secrets masked, at the same length."""
    forms = {each.rstrip("\n") for each in (text, without_footer(text))}
    drafts = [each.draft.text.rstrip("\n") for each in run.drafts]
    return any(
        len(draft) == len(form) and all(seen in (now, _MASK) for seen, now in zip(draft, form, strict=True))
        for draft in drafts
        for form in forms
    )
