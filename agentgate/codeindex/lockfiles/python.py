"""uv, Poetry, PDM, pylock, Pipenv, requirements and constraints files, installed metadata and pyproject.toml."""

import json
import posixpath
import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial

from agentgate.codeindex.lockfiles.package import File, Package, json_key, token, toml_name

_AFTER_REQUIREMENT = re.compile(r"[;#\\]|\s--")  # a marker, a comment, a continued line, or pip's options
_NAME = re.compile(r"\s*([A-Za-z0-9][\w.-]*+)\s*+[\[<>=!~@(]")
_VERSION_ATTRIBUTE = re.compile(r"""^__version__\b[^\n"']{0,40}["'](\d[\w.!+-]*)["']""", re.MULTILINE)

_INCLUDE = re.compile(r"""^[ \t]*(?:(?P<constraint>-c|--constraint)|-r|--requirement)[ \t=]*["']?([^\s"']+)""", re.M)


def toml_lock(file: File) -> Iterator[Package]:
    lock = tomllib.loads(file.text)
    for entry in lock.get("package") or lock.get("packages") or ():
        yield Package(entry["name"], entry.get("version"), "python", "locked", (toml_name(entry["name"]),))


def pipfile_lock(file: File) -> Iterator[Package]:
    for group, entries in json.loads(file.text).items():
        for name, entry in entries.items() if group != "_meta" else ():
            version = entry.get("version", "").lstrip("=") or None
            yield Package(name, version, "python", "locked", (json_key(group), json_key(name)))


def requirements(file: File) -> Iterator[Package]:
    for name, pin in _parsed(file.text.splitlines()):
        yield Package(name, pin, "python", "locked" if pin else "declared", (rf"^[ \t]*{token(name)}",))


def metadata(file: File) -> Iterator[Package]:
    from email.parser import HeaderParser

    headers = HeaderParser().parsestr(file.text)
    yield Package(headers["Name"].strip(), headers["Version"].strip(), "python", "installed", ("^Name:",))
    for name, _ in _parsed(headers.get_all("Requires-Dist", ())):
        yield Package(name, None, "python", "declared", (rf"^Requires-Dist: *{token(name)}",))


def pyproject(file: File) -> Iterator[Package]:
    manifest = tomllib.loads(file.text)
    poetry = manifest.get("tool", {}).get("poetry", {})
    project = poetry | manifest.get("project", {})
    if name := project.get("name"):
        yield Package(name, project.get("version"), "python", "own", (r"^\[(?:project|tool\.poetry)\]",))
    groups = [
        project.get("dependencies", ()),
        *project.get("optional-dependencies", {}).values(),
        *manifest.get("dependency-groups", {}).values(),
        *(group.get("dependencies", ()) for group in poetry.get("group", {}).values()),
    ]
    for name, _ in _parsed(each for group in groups for each in group if isinstance(each, str) and each != "python"):
        yield Package(name, None, "python", "declared", ("dependenc", token(name)))


def _parsed(lines: Iterable[str]) -> Iterator[tuple[str, str | None]]:
    """The name of each requirement, and its version if it pins one."""
    from packaging.requirements import InvalidRequirement, Requirement

    for line in lines:
        try:
            requirement = Requirement(_AFTER_REQUIREMENT.split(line)[0].strip())
        except InvalidRequirement:
            if match := _NAME.match(line):  # such as `>=1.0.*`, which older tools accept. It is still a dependency
                yield match[1], None
            continue
        pins = (each.version.removeprefix("v") for each in requirement.specifier if each.operator in ("==", "==="))
        yield requirement.name, min((pin for pin in pins if pin[:1].isdigit() and "*" not in pin), default=None)


def version_attribute(text: str) -> str | None:
    """The `__version__` of a module, for a project whose manifest leaves the version to the build."""
    return match[1] if (match := _VERSION_ATTRIBUTE.search(text)) else None


def constraints_among(requirements: Sequence[File]) -> dict[str, Callable[[str], bool]]:
    """The paths of the constraints files, by name or by `-c`. Each has a test of whether it binds another path.

    A constraints file installs nothing: it fixes the version of a package that another file asks for.
    """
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
