"""A notebook, served as a script. Each cell is parsed alone, so that one with a mistake costs only its own names."""

import re

from agentgate.codeindex import python
from agentgate.codeindex.definition import Definition
from agentgate.formats.notebook import CELL_MARK

_CELL_START = re.compile(f"^(?={re.escape(CELL_MARK)})", re.MULTILINE)
# IPython's own syntax: `%magic`, `!command`, `name?`, and `name = !command`.
_IPYTHON = re.compile(r"^([ \t]*+)(?:(\w+ *= *)?(?:%[%\w]|!(?!=)).*|[\w.]+\?\??|\?.*)$", re.MULTILINE)
_CELL_MAGIC = re.compile(r"^%%", re.MULTILINE)


def read(text: str, file: Definition) -> None:
    cells = []
    for cell in _CELL_START.split(text):
        code = next(filter(_parses, (cell, _IPYTHON.sub(r"\1\2...", cell))), None)
        if code is None and not _CELL_MAGIC.search(cell):  # after `%%bash` and the like, a cell is not Python
            file.is_open = True
            file.unread += (f"cell {cell.removeprefix(CELL_MARK).split()[0]} does not parse as Python",)
        cells.append("\n" * cell.count("\n") if code is None else code)
    python.read("".join(cells), file)


def _parses(code: str) -> bool:
    try:
        python.parse(code)
    except SyntaxError:
        return False
    return True
