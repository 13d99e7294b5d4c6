"""Jupyter notebooks: as Markdown for a draft, and as a script for a source."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AliasPath, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from agentgate.core.errors import InputError
from agentgate.formats.hidden import visible_in_markdown
from agentgate.formats.markdown import fenced
from agentgate.formats.text import FileText, without_terminal_codes

CELL_MARK = "# %% cell "
_OUTPUT_KINDS = ("plain", "markdown", "html")


def _joined(lines: object) -> object:
    return "".join(map(str, lines)) if isinstance(lines, list) else lines


_Text = Annotated[str, BeforeValidator(_joined)]


class _Part(BaseModel):
    model_config = ConfigDict(defer_build=True)


class _Output(_Part):
    text: _Text = ""
    data: dict[str, Any] = {}
    ename: str = ""
    evalue: str = ""

    @property
    def shown(self) -> str:
        error = self.ename and f"{self.ename}: {self.evalue}"
        plain, markdown, html = (str(_joined(self.data.get(f"text/{kind}", ""))) for kind in _OUTPUT_KINDS)
        if html and (not plain or plain.startswith("<")):  # the plain form only names an object
            from agentgate.formats.html import read_html

            markdown = read_html(html).text
        return without_terminal_codes(self.text or error or visible_in_markdown(markdown).strip() or plain)


class _Cell(_Part):
    cell_type: str
    source: _Text = ""
    outputs: list[_Output] = []


class _Notebook(_Part):
    cells: list[_Cell]
    language: str = Field("python", validation_alias=AliasPath("metadata", "language_info", "name"))


def read_notebook(text: str) -> FileText:
    """Outputs are left out: a program wrote them, not the author."""
    return _as_markdown(_parsed(text))


def notebook_as_code(text: str) -> FileText:
    """Markdown cells and text outputs become comments."""
    notebook = _parsed(text)
    cells = ("\n".join([f"{CELL_MARK}{number}", *_code_lines(cell)]) for number, cell in enumerate(notebook.cells, 1))
    return replace(_with_places(cells), as_draft=_as_markdown(notebook).text)


def _parsed(text: str) -> _Notebook:
    try:
        return _Notebook.model_validate_json(text)
    except ValidationError as error:
        raise InputError("It is damaged, or not a notebook in format 4. Save it again from Jupyter.") from error


def _as_markdown(notebook: _Notebook) -> FileText:
    language = notebook.language
    return _with_places(
        fenced(cell.source.rstrip(), language) if cell.cell_type == "code" and cell.source.strip() else cell.source
        for cell in notebook.cells
    )


def _code_lines(cell: _Cell) -> Iterator[str]:
    if cell.cell_type == "code":
        yield from cell.source.splitlines()
        comments = [f"Output: {output.shown}" for output in cell.outputs if output.shown]
    else:
        comments = [visible_in_markdown(cell.source)]
    yield from (f"# {line}".rstrip() for comment in comments for line in comment.splitlines())


def _with_places(cells: Iterable[str]) -> FileText:
    text, places = "", []
    for number, cell in enumerate(cells, 1):
        if cell.strip():
            text += "\n" if text else ""
            places.append((len(text), f"cell {number}"))
            text += cell.rstrip() + "\n"
    return FileText(text, places=tuple(places))
