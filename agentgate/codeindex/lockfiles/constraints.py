"""pip's constraints files. One installs nothing: it fixes the version of a package that another file asks for."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import partial

from agentgate.codeindex.lockfiles.file import File

_INCLUDE = re.compile(r"""^[ \t]*(?:(?P<constraint>-c|--constraint)|-r|--requirement)[ \t=]*["']?([^\s"']+)""", re.M)


def constraints_among(requirements: Sequence[File]) -> dict[str, Callable[[str], bool]]:
    """The paths of the constraints files, by name or by `-c`. Each has a test of whether it binds another path."""
    users: dict[str, set[str]] = defaultdict(set)
    installed = set()
    for file in requirements:
        name = posixpath.basename(file.path)
        if "constraints" in name:
            users.setdefault(file.path, set())
        elif name == "requirements.txt":  # often the constraints of the development tools, but installed all the same
            installed.add(file.path)
        for match in _INCLUDE.finditer(file.library.read(file.path) if file.path in file.library.paths else ""):
            if (other := file.beside(match[2])) and match["constraint"]:
                users[other.path].add(file.path)
            elif other and "constraints" not in name:
                installed.add(other.path)
    return {path: partial(_binds, path, users[path]) for path in users if path not in installed}


def _binds(constraints: str, users: Collection[str], path: str) -> bool:
    """It may be given on the command line too, so it is taken to bind all of its own project."""
    project = re.sub(r"(?:(?<![^/])(?:requirements|constraints)/)?[^/]*$", "", constraints)
    return path in users or path.startswith(project)
