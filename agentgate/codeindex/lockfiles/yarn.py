"""yarn.lock. Yarn 1 has a syntax of its own and later versions write YAML, but both lay an entry out alike."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from agentgate.codeindex.lockfiles.file import File
from agentgate.codeindex.lockfiles.node import INSTALLED_GROUPS, is_main_copy, unaliased, wanted_by
from agentgate.codeindex.lockfiles.package import Package, Standing, as_used

_ENTRY = re.compile(r"^([^\s#].*):[ \t]*\r?\n((?:[ \t].*\n?)*)", re.MULTILINE)
_REQUEST = re.compile(r'(?:^|,)[ "]*(@?[^\s@",]+)@([^",]*)')
_WORKSPACE = re.compile(r'^(?: {2}resolution: |(?=\S)).*@workspace:([^",]+)', re.MULTILINE)
_VERSION = re.compile(r'^ {2}version:? "?([^\s"]+)', re.MULTILINE)
_DEPENDENCIES = re.compile(r"^ {2}dependencies:\r?\n((?: {4}.*\n?)*)", re.MULTILINE)
_DEPENDENCY = re.compile(r'^ {4}"?([^\s"]+?)"?: "?([^"\r\n]*)', re.MULTILINE)


def yarn_lock(file: File) -> Iterator[Package]:
    """An entry is headed by the ranges that it satisfies, so a workspace's own ranges lead to its copies."""
    if re.search(r"^<{7} ", file.text, re.MULTILINE):
        raise ValueError("it has merge conflict markers")
    copies: dict[str, Package] = {}
    heads: dict[str, dict[str, str]] = defaultdict(dict)
    members: dict[str, dict[str, Any]] = {}
    for head, body in _ENTRY.findall(file.text):
        requests = _REQUEST.findall(head)
        if workspace := _WORKSPACE.search(body) or _WORKSPACE.search(head):
            folder = "" if workspace[1] == "." else workspace[1]
            members[folder] = dict(_DEPENDENCY.findall("".join(_DEPENDENCIES.findall(body))))
        elif requests and (version := _VERSION.search(body)):
            # Where one request is an alias, the others were redirected to it.
            aliased = (real for key, wanted in requests if (real := unaliased(key, wanted)[0]) != key)
            name = next(aliased, requests[0][0])
            standing: Standing = "locked" if any(key == name for key, _ in requests) else "nested"
            copies[head] = Package(name, version[1], "npm", standing, (f"^{re.escape(head)}:",))
            for key, wanted in requests:
                heads[key][_range(wanted)] = head
    uses: list[tuple[str, str]] = []
    for folder, wanted in (members or dict(_members(file))).items():
        for key, each in wanted.items():
            # A range that heads no entry was overridden, or is newer than the lockfile. Then any copy may be meant.
            found = [head] if (head := heads[key].get(_range(each))) else list(heads[key].values())
            uses += [(folder, head) for head in found if is_main_copy(key, copies[head], wanted)]
    return as_used(copies, uses)


def _range(wanted: str) -> str:
    return wanted.removeprefix("npm:").partition("::")[0]


def _members(lock: File) -> Iterator[tuple[str, dict[str, Any]]]:
    """What each workspace asks for, from its package.json, since Yarn 1 does not record it."""
    from pathspec import PathSpec

    manifests = lock.below("package.json")
    listed = (_manifest(manifests[""]).get("workspaces") or []) if "" in manifests else []
    patterns = listed.get("packages", []) if isinstance(listed, dict) else listed
    globs = (re.sub(r"^!?", r"\g<0>/", str(PurePosixPath(each, "package.json")), count=1) for each in patterns)
    workspaces = PathSpec.from_lines("gitignore", globs)
    for folder, manifest in manifests.items():
        if not folder or ("node_modules" not in folder and workspaces.match_file(f"{folder}/package.json")):
            yield folder, wanted_by(_manifest(manifest), INSTALLED_GROUPS)


def _manifest(file: File) -> dict[str, Any]:
    try:
        return dict(json.loads(file.text))
    except ValueError:  # it is reported where it is read for itself
        return {}
