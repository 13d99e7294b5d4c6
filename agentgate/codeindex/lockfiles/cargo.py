"""Cargo.lock and Cargo.toml."""

import re
import tomllib
from collections.abc import Iterator
from typing import Any

from agentgate.codeindex.lockfiles.package import File, Package, as_used, token, toml_name


def cargo_lock(file: File) -> Iterator[Package]:
    entries = tomllib.loads(file.text).get("package", ())
    copies = {}
    for entry in entries:
        name, version = entry["name"], entry["version"]
        anchor = rf'{toml_name(name)}(?=\s*version\s*=\s*"{re.escape(version)}")'
        copies[name, version] = Package(name, version, "cargo", "locked", (anchor,))
    only_version = dict(copies.keys())
    folders = dict(_crates(file))
    members = [entry for entry in entries if "source" not in entry and (entry["name"] in folders or not folders)]
    uses = (
        (folders.get(member["name"], ""), (name, version[0] if version else only_version.get(name)))
        for member in members
        for name, *version in map(str.split, member.get("dependencies", ()))  # with a version if there are several
    )
    return as_used(copies, (use for use in uses if use[1] in copies))


def _crates(lock: File) -> Iterator[tuple[str, str]]:
    for folder, manifest in lock.below("Cargo.toml").items():
        try:
            name = tomllib.loads(manifest.text)["package"]["name"]
        except (ValueError, KeyError):  # a template, or a workspace's root
            continue
        if next(manifest.above("Cargo.lock")) == lock:
            yield name, folder


def cargo_toml(file: File) -> Iterator[Package]:
    manifest = tomllib.loads(file.text)
    own = manifest.get("package", {})
    if isinstance(own.get("version"), str):
        yield Package(own["name"], own["version"], "cargo", "own", (r"^\[package\]",))
    elif "version" in own:  # a table says that the workspace has it
        root, workspace = _workspace(file)
        if version := workspace.get("package", {}).get("version"):
            anchors = (r"^\[workspace\.package\]",)
            yield Package(own["name"], version, "cargo", "own", anchors, root.relative_folder(file), root.path)
    for group in ("dependencies", "dev-dependencies", "build-dependencies"):
        for name, wanted in manifest.get(group, {}).items():
            crate = wanted.get("package", name) if isinstance(wanted, dict) else name
            yield Package(crate, None, "cargo", "declared", (group, token(name)))


def _workspace(file: File) -> tuple[File, dict[str, Any]]:
    for manifest in file.above("Cargo.toml"):
        if workspace := tomllib.loads(manifest.text).get("workspace"):
            return manifest, workspace
    return file, {}
