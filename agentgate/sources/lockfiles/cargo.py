"""Cargo.lock and Cargo.toml."""

import tomllib
from collections.abc import Iterator

from agentgate.sources.lockfiles.package import Package, token, toml_name


def cargo_lock(text: str) -> Iterator[Package]:
    for entry in tomllib.loads(text).get("package", ()):
        yield Package(entry["name"], entry["version"], "cargo", "locked", (toml_name(entry["name"]),))


def cargo_toml(text: str) -> Iterator[Package]:
    manifest = tomllib.loads(text)
    own = manifest.get("package", {})
    if isinstance(own.get("version"), str):  # a table says that the workspace has it
        yield Package(own["name"], own["version"], "cargo", "own", (r"^\[package\]",))
    for group in ("dependencies", "dev-dependencies", "build-dependencies"):
        for name in manifest.get(group, ()):
            yield Package(name, None, "cargo", "declared", (group, token(name)))
