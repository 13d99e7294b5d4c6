"""npm, pnpm, Yarn and package.json. A package that is installed under an alias is recorded by its real name."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from agentgate.codeindex.lockfiles.package import File, Package, Standing, as_used, json_key, token

_INSTALLED_GROUPS = ("dependencies", "devDependencies", "optionalDependencies")

_GROUPS = (*_INSTALLED_GROUPS, "peerDependencies")
_VERSION = re.compile(r"\d+\.\d+\.\d+[A-Za-z0-9.+-]*")
_ALIAS = re.compile(r"npm:((?:@[^/@]+/)?[^/@]+(?=@)|@[^/@]+/[^/@]+$)@?(.*)")
_PNPM_KEY = re.compile(r"/?((?:@[^/@]+/)?[^/@(]+)[@/](\d.*)")

_ENTRY = re.compile(r"^([^\s#].*):[ \t]*\r?\n((?:[ \t].*\n?)*)", re.MULTILINE)
_REQUEST = re.compile(r'(?:^|,)[ "]*(@?[^\s@",]+)@([^",]*)')
_WORKSPACE = re.compile(r'^(?: {2}resolution: |(?=\S)).*@workspace:([^",]+)', re.MULTILINE)
_YARN_VERSION = re.compile(r'^ {2}version:? "?([^\s"]+)', re.MULTILINE)
_DEPENDENCIES = re.compile(r"^ {2}dependencies:\r?\n((?: {4}.*\n?)*)", re.MULTILINE)
_DEPENDENCY = re.compile(r'^ {4}"?([^\s"]+?)"?: "?([^"\r\n]*)', re.MULTILINE)


def package_json(file: File) -> Iterator[Package]:
    manifest = json.loads(file.text)
    if manifest.get("name"):
        yield Package(manifest["name"], manifest.get("version"), "npm", "own", (json_key("name"),))
    for group in _GROUPS:
        for name, wanted in (manifest.get(group) or {}).items():
            yield Package(_unaliased(name, str(wanted))[0], None, "npm", "declared", (json_key(group), json_key(name)))


def package_lock(file: File) -> Iterator[Package]:
    lock = json.loads(file.text)
    if "packages" not in lock:
        return _lock_version_1(lock.get("dependencies", {}))
    copies, members = {}, {}
    for key, entry in lock["packages"].items():
        workspace, *names = key.split("node_modules/")
        if not names:
            members[key] = entry
        elif "version" in entry:
            name = entry.get("name", names[-1])
            standing: Standing = "locked" if names == [name] else "nested"
            copies[key] = Package(name, entry["version"], "npm", standing, (json_key(key),), workspace.rstrip("/"))
    uses: list[tuple[str, str]] = []
    for folder, member in members.items():
        found = {name: key for name in _wanted_by(member, _GROUPS) if (key := _nearest(name, folder, lock["packages"]))}
        found = {name: key for name, key in found.items() if key in copies}  # the others are links to members
        uses += [(folder, key) for name, key in found.items() if _is_main_copy(name, copies[key], found)]
    return as_used(copies, uses)


def _nearest(name: str, folder: str, entries: Mapping[str, Any]) -> str | None:
    """The copy that Node loads from a folder."""
    parts = folder.split("/")
    keys = (posixpath.join(*parts[:depth], "node_modules", name) for depth in range(len(parts), -1, -1))
    return next((key for key in keys if key in entries), None)


def _lock_version_1(entries: Mapping[str, Any], folder: str = "", under: tuple[str, ...] = ()) -> Iterator[Package]:
    for key, entry in entries.items():
        name, version = _unaliased(key, entry.get("version", ""))
        package = Package(name, _version(version), "npm", "locked", (*under, json_key(key) + r"\s*\{"), folder)
        yield package if _is_main_copy(key, package, entries) else replace(package, standing="nested")
        if version.startswith("file:") and not version.endswith(".tgz"):  # a workspace
            own = entry.get("dependencies", {})
            used = {each: own.get(each) or entries.get(each, {}) for each in entry.get("requires", ())}
            used = {each: {"version": copy.get("version", "")} for each, copy in used.items()}
            yield from _lock_version_1(used, version.removeprefix("file:"), package.anchors)


def pnpm_lock(file: File) -> Iterator[Package]:
    import yaml

    loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        locks = list(yaml.load_all(file.text, loader))
    except yaml.YAMLError as error:
        raise ValueError("not valid YAML") from error
    for lock in locks:
        for folder, importer in (lock.get("importers") or {".": lock}).items():
            for key, entry in (wanted := _wanted_by(importer, _GROUPS)).items():
                written = entry if isinstance(entry, str) else entry["version"]
                alias = None if _version(written) or ":" in written else _PNPM_KEY.fullmatch(written)
                name, version = alias.groups() if alias else (key, written)
                anchors = (rf"^ +'?{re.escape(folder)}'?:", rf"""^ +['"]?{re.escape(key)}['"]?:""")
                package = Package(name, _version(version), "npm", "locked", anchors, "" if folder == "." else folder)
                if _is_main_copy(key, package, wanted):
                    yield package
        for key in lock.get("packages") or ():
            if match := _PNPM_KEY.fullmatch(key):
                yield Package(match[1], _version(match[2]), "npm", "nested", ("^packages:", token(key)))


def _wanted_by(manifest: Mapping[str, Any], groups: Iterable[str]) -> dict[str, Any]:
    return {name: wanted for group in groups for name, wanted in (manifest.get(group) or {}).items()}


def _unaliased(name: str, wanted: str) -> tuple[str, str]:
    """The package and range that are installed. `vite` as `npm:rolldown-vite@7` installs rolldown-vite."""
    return (alias[1], alias[2]) if (alias := _ALIAS.fullmatch(wanted)) else (name, wanted)


def _is_main_copy(key: str, package: Package, keys: Mapping[str, object]) -> bool:
    """A copy under an alias is not the one that is meant, if there is also one under the package's own name."""
    return key == package.name or package.name not in keys


def _version(written: str) -> str | None:
    """Without the peers that pnpm appends. A link or a URL has none."""
    return match[0] if (match := _VERSION.match(written)) else None


def yarn_lock(file: File) -> Iterator[Package]:
    """Yarn 1 has a syntax of its own and later versions write YAML, but both lay an entry out alike.

    An entry is headed by the ranges that it satisfies, so a workspace's own ranges lead to its copies.
    """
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
        elif requests and (version := _YARN_VERSION.search(body)):
            # Where one request is an alias, the others were redirected to it.
            aliased = (real for key, wanted in requests if (real := _unaliased(key, wanted)[0]) != key)
            name = next(aliased, requests[0][0])
            standing: Standing = "locked" if any(key == name for key, _ in requests) else "nested"
            copies[head] = Package(name, version[1], "npm", standing, (f"^{re.escape(head)}:",))
            for key, wanted in requests:
                heads[key][_range(wanted)] = head
    uses: list[tuple[str, str]] = []
    for folder, wanted in (members or dict(_yarn_workspaces(file))).items():
        for key, each in wanted.items():
            # A range that heads no entry was overridden, or is newer than the lockfile. Then any copy may be meant.
            found = [head] if (head := heads[key].get(_range(each))) else list(heads[key].values())
            uses += [(folder, head) for head in found if _is_main_copy(key, copies[head], wanted)]
    return as_used(copies, uses)


def _range(wanted: str) -> str:
    return wanted.removeprefix("npm:").partition("::")[0]


def _yarn_workspaces(lock: File) -> Iterator[tuple[str, dict[str, Any]]]:
    """What each workspace asks for, from its package.json, since Yarn 1 does not record it."""
    from pathspec import PathSpec

    manifests = lock.below("package.json")
    listed = (_manifest(manifests[""]).get("workspaces") or []) if "" in manifests else []
    patterns = listed.get("packages", []) if isinstance(listed, dict) else listed
    globs = (re.sub(r"^!?", r"\g<0>/", str(PurePosixPath(each, "package.json")), count=1) for each in patterns)
    workspaces = PathSpec.from_lines("gitignore", globs)
    for folder, manifest in manifests.items():
        if not folder or ("node_modules" not in folder and workspaces.match_file(f"{folder}/package.json")):
            yield folder, _wanted_by(_manifest(manifest), _INSTALLED_GROUPS)


def _manifest(file: File) -> dict[str, Any]:
    try:
        return dict(json.loads(file.text))
    except ValueError:  # it is reported where it is read for itself
        return {}
