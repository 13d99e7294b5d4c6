"""npm, pnpm, Yarn and package.json."""

import json
import re
from collections.abc import Iterator
from typing import Any

from agentgate.sources.lockfiles.package import Package, Standing, json_key, token

_GROUPS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_VERSION = re.compile(r"\d+\.\d+\.\d+[A-Za-z0-9.+-]*")
_PNPM_KEY = re.compile(r"/?((?:@[^/@]+/)?[^/@]+)[@/](\d.*)")
_YARN_ENTRY = re.compile(r'^"?(@?[^\s@"#]+)@.*:[ \t]*\r?$', re.MULTILINE)
_YARN_VERSION = re.compile(r'^ {2}version:? "?([^\s"]+)', re.MULTILINE)


def package_json(text: str) -> Iterator[Package]:
    manifest = json.loads(text)
    if manifest.get("name"):
        yield Package(manifest["name"], manifest.get("version"), "npm", "own", (json_key("name"),))
    for group in _GROUPS:
        for name in manifest.get(group) or ():
            yield Package(name, None, "npm", "declared", (json_key(group), json_key(name)))


def package_lock(text: str) -> Iterator[Package]:
    lock = json.loads(text)
    for key, entry in lock.get("packages", {}).items():
        workspace, *names = key.split("node_modules/")
        if names and "version" in entry:
            standing: Standing = "locked" if len(names) == 1 else "nested"
            yield Package(names[-1], entry["version"], "npm", standing, (json_key(key),), workspace.rstrip("/"))
    if "packages" not in lock:  # lockfileVersion 1
        for name, entry in lock.get("dependencies", {}).items():
            yield Package(name, _version(entry.get("version", "")), "npm", "locked", (json_key(name) + r"\s*\{",))


def pnpm_lock(text: str) -> Iterator[Package]:
    import yaml

    loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        locks = list(yaml.load_all(text, loader))
    except yaml.YAMLError as error:
        raise ValueError("not valid YAML") from error
    for lock in locks:
        for folder, importer in (lock.get("importers") or {".": lock}).items():
            for name, entry in (each for group in _GROUPS for each in (importer.get(group) or {}).items()):
                version = _version(entry if isinstance(entry, str) else entry["version"])
                anchors = (rf"^ +'?{re.escape(folder)}'?:", rf"""^ +['"]?{re.escape(name)}['"]?:""")
                yield Package(name, version, "npm", "locked", anchors, "" if folder == "." else folder)
        for key in lock.get("packages") or ():
            if match := _PNPM_KEY.fullmatch(key):
                yield Package(match[1], _version(match[2]), "npm", "nested", ("^packages:", token(key)))


def yarn_lock(text: str) -> Iterator[Package]:
    """Yarn 1 has a syntax of its own and later versions write YAML, but both lay an entry out in the same way."""
    if re.search(r"^<{7} ", text, re.MULTILINE):
        raise ValueError("it has merge conflict markers")
    entries = list(_YARN_ENTRY.finditer(text))
    for entry, following in zip(entries, [*entries[1:], None], strict=False):
        version = _YARN_VERSION.search(text, entry.end(), following.start() if following else len(text))
        if version and "@workspace:" not in entry[0]:
            yield Package(entry[1], version[1], "npm", "locked", (f"^{re.escape(entry[0].strip())}",))


def _version(written: str) -> str | None:
    """Without the peers that pnpm appends. A link, an alias or a URL has none."""
    return match[0] if (match := _VERSION.match(written)) else None
