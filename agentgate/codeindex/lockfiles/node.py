"""npm, pnpm and package.json. A package that is installed under an alias is recorded by its real name."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from agentgate.codeindex.lockfiles.file import File
from agentgate.codeindex.lockfiles.package import Package, Standing, as_used, json_key, token

INSTALLED_GROUPS = ("dependencies", "devDependencies", "optionalDependencies")

_GROUPS = (*INSTALLED_GROUPS, "peerDependencies")
_VERSION = re.compile(r"\d+\.\d+\.\d+[A-Za-z0-9.+-]*")
_ALIAS = re.compile(r"npm:((?:@[^/@]+/)?[^/@]+(?=@)|@[^/@]+/[^/@]+$)@?(.*)")
_PNPM_KEY = re.compile(r"/?((?:@[^/@]+/)?[^/@(]+)[@/](\d.*)")


def package_json(file: File) -> Iterator[Package]:
    manifest = json.loads(file.text)
    if manifest.get("name"):
        yield Package(manifest["name"], manifest.get("version"), "npm", "own", (json_key("name"),))
    for group in _GROUPS:
        for name, wanted in (manifest.get(group) or {}).items():
            yield Package(unaliased(name, str(wanted))[0], None, "npm", "declared", (json_key(group), json_key(name)))


def package_lock(file: File) -> Iterator[Package]:
    lock = json.loads(file.text)
    if "packages" not in lock:
        return _first_format(lock.get("dependencies", {}))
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
        found = {name: key for name in wanted_by(member, _GROUPS) if (key := _nearest(name, folder, lock["packages"]))}
        found = {name: key for name, key in found.items() if key in copies}  # the others are links to members
        uses += [(folder, key) for name, key in found.items() if is_main_copy(name, copies[key], found)]
    return as_used(copies, uses)


def _nearest(name: str, folder: str, entries: Mapping[str, Any]) -> str | None:
    """The copy that Node loads from a folder."""
    parts = folder.split("/")
    keys = (posixpath.join(*parts[:depth], "node_modules", name) for depth in range(len(parts), -1, -1))
    return next((key for key in keys if key in entries), None)


def _first_format(entries: Mapping[str, Any], folder: str = "", under: tuple[str, ...] = ()) -> Iterator[Package]:
    for key, entry in entries.items():
        name, version = unaliased(key, entry.get("version", ""))
        package = Package(name, _version(version), "npm", "locked", (*under, json_key(key) + r"\s*\{"), folder)
        yield package if is_main_copy(key, package, entries) else replace(package, standing="nested")
        if version.startswith("file:") and not version.endswith(".tgz"):  # a workspace
            own = entry.get("dependencies", {})
            used = {each: own.get(each) or entries.get(each, {}) for each in entry.get("requires", ())}
            used = {each: {"version": copy.get("version", "")} for each, copy in used.items()}
            yield from _first_format(used, version.removeprefix("file:"), package.anchors)


def pnpm_lock(file: File) -> Iterator[Package]:
    import yaml

    loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        locks = list(yaml.load_all(file.text, loader))
    except yaml.YAMLError as error:
        raise ValueError("not valid YAML") from error
    for lock in locks:
        for folder, importer in (lock.get("importers") or {".": lock}).items():
            for key, entry in (wanted := wanted_by(importer, _GROUPS)).items():
                written = entry if isinstance(entry, str) else entry["version"]
                alias = None if _version(written) or ":" in written else _PNPM_KEY.fullmatch(written)
                name, version = alias.groups() if alias else (key, written)
                anchors = (rf"^ +'?{re.escape(folder)}'?:", rf"""^ +['"]?{re.escape(key)}['"]?:""")
                package = Package(name, _version(version), "npm", "locked", anchors, "" if folder == "." else folder)
                if is_main_copy(key, package, wanted):
                    yield package
        for key in lock.get("packages") or ():
            if match := _PNPM_KEY.fullmatch(key):
                yield Package(match[1], _version(match[2]), "npm", "nested", ("^packages:", token(key)))


def wanted_by(manifest: Mapping[str, Any], groups: Iterable[str]) -> dict[str, Any]:
    return {name: wanted for group in groups for name, wanted in (manifest.get(group) or {}).items()}


def unaliased(name: str, wanted: str) -> tuple[str, str]:
    """The package and range that are installed. `vite` as `npm:rolldown-vite@7` installs rolldown-vite."""
    return (alias[1], alias[2]) if (alias := _ALIAS.fullmatch(wanted)) else (name, wanted)


def is_main_copy(key: str, package: Package, keys: Mapping[str, object]) -> bool:
    """A copy under an alias is not the one that is meant, if there is also one under the package's own name."""
    return key == package.name or package.name not in keys


def _version(written: str) -> str | None:
    """Without the peers that pnpm appends. A link or a URL has none."""
    return match[0] if (match := _VERSION.match(written)) else None
