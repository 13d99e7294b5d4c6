"""uv, Poetry, PDM, pylock, Pipenv, pinned requirements, installed metadata and pyproject.toml."""

import json
import re
import tomllib
from collections.abc import Iterator
from email.parser import HeaderParser

from agentgate.codeindex.lockfiles.file import File
from agentgate.codeindex.lockfiles.package import Package, Standing, json_key, token, toml_name

_REQUIREMENT = re.compile(
    r"\s*([A-Za-z0-9][\w.-]*+)\s*+(?:\[[^\]]*+\]\s*+)?(?:===?\s*(\d[\w.!+-]*+)(?!\*)|(?=[<>=!~;@(#]|$))"
)
_VERSION_ATTRIBUTE = re.compile(r"""^__version__\b[^\n"']{0,40}["'](\d[\w.!+-]*)["']""", re.MULTILINE)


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
    for line in file.text.splitlines():
        if match := _REQUIREMENT.match(line):
            standing: Standing = "locked" if match[2] else "declared"
            yield Package(match[1], match[2], "python", standing, (rf"^[ \t]*{token(match[1])}",))


def metadata(file: File) -> Iterator[Package]:
    headers = HeaderParser().parsestr(file.text)
    yield Package(headers["Name"].strip(), headers["Version"].strip(), "python", "installed", ("^Name:",))
    for requirement in headers.get_all("Requires-Dist", ()):
        if match := _REQUIREMENT.match(requirement):
            yield Package(match[1], None, "python", "declared", (rf"^Requires-Dist: *{token(match[1])}",))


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
    for requirement in (each for group in groups for each in group if isinstance(each, str) and each != "python"):
        if match := _REQUIREMENT.match(requirement):
            yield Package(match[1], None, "python", "declared", ("dependenc", token(match[1])))


def version_attribute(text: str) -> str | None:
    """The `__version__` of a module, for a project whose manifest leaves the version to the build."""
    return match[1] if (match := _VERSION_ATTRIBUTE.search(text)) else None
