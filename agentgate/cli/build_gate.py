"""Builds a gate from flags and settings, or finds one that was built in Python."""

import argparse
import os
import pkgutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agentgate import Drafter, Gate, Store, UsageError, Verifier, Web
from agentgate.checks import from_settings
from agentgate.cli.progress import ProgressLine
from agentgate.cli.settings import Settings, read_settings, validated
from agentgate.cli.sources import anchored, is_url, sources_named, without_password
from agentgate.models import Fallback
from agentgate.sources.source import Source
from agentgate.store.runs import STORE_VARIABLE

_FLAGS = (
    "verifier",
    "second_opinion",
    "drafter",
    "stakes",
    "max_unverifiable",
    "max_rounds",
    "web",
    "allow_hosts",
    "deliverable",
    "suspicions",
)


def gate_from(options: argparse.Namespace) -> Gate:
    return _assemble(read_settings(options.config) if not options.gate else {}, options.gate, os.getcwd(), options)


def gate_for_stored(setup: Mapping[str, Any], options: argparse.Namespace) -> Gate:
    """The gate that began a stored run, with whatever the flags now change."""
    config = getattr(options, "config", None)
    sources = setup.get("settings", {}).get("sources", [])
    if any(map(is_url, sources)):  # stored with no password, which the settings or --source may give again
        given = getattr(options, "sources", None) or ()
        whole = {
            without_password(url): url for url in (*read_settings(config).get("sources", ()), *given) if is_url(url)
        }
        if all(without_password(each) in sources for each in given if is_url(each)) and all(map(is_url, given)):
            options = argparse.Namespace(**{**vars(options), "sources": None})
        sources = [whole.get(each, each) for each in sources]
    if name := getattr(options, "gate", None):
        return _assemble({"sources": sources}, name, os.getcwd(), options)
    if "settings" not in setup:
        raise UsageError("That run was begun from Python. Name its gate with --gate module:attribute.")
    stored = {**setup["settings"], "sources": sources, **(read_settings(config) if config else {})}
    return _assemble(stored, setup["gate"], setup["folder"], options)


def _assemble(base: Mapping[str, Any], gate_name: str | None, folder: str, options: argparse.Namespace) -> Gate:
    flags = {name: value for name in _FLAGS if (value := getattr(options, name, None)) is not None}
    if gate_name and (flags or getattr(options, "config", None)):
        flag = next(iter(flags), "config").replace("_", "-").replace("hosts", "host")
        raise UsageError(f"--{flag} cannot change a gate built in Python. Set it there, or leave out --gate.")
    if getattr(options, "sources", None):
        flags["sources"] = [anchored(each, Path.cwd()) for each in options.sources]
    settings = validated({**base, **flags}, "The command line")
    only_checks = getattr(options, "only_checks", False)
    gate = _imported(gate_name, folder, settings) if gate_name else _built(settings, only_checks)
    store = getattr(options, "store", None) or gate.store
    if store is None and (os.environ.get(STORE_VARIABLE) or not only_checks):
        store = Store()  # a run may have to wait for a person, but a check keeps no draft unasked
    kept = settings.model_dump(mode="json", exclude_unset=True)
    kept |= {"sources": [*map(without_password, settings.sources)]} if settings.sources else {}
    setup = {"settings": kept, "gate": gate_name, "folder": folder}
    return gate.replace(
        on_progress=[*gate.on_progress, ProgressLine()],
        metadata=gate.metadata | setup,
        store=None if getattr(options, "no_store", False) else store,
    )


def _sources(settings: Settings, *, has_model: bool) -> list[Source]:
    web = Web(settings.allow_hosts, max_requests_per_host=settings.max_requests_per_host)
    named = sources_named(settings.sources, has_model=has_model)
    return [*named, *([web] if settings.web or settings.allow_hosts else [])]


def _model(names: str | None) -> str | Fallback | None:
    return Fallback(*names.split(",")) if names and "," in names else names


def _built(settings: Settings, only_checks: bool) -> Gate:
    if not (sources := _sources(settings, has_model=bool(settings.verifier))):
        raise UsageError("There is nothing to check against. Give --source PATH, or set `sources` in [tool.agentgate].")
    if settings.web and settings.drafter and not settings.allow_hosts:
        raise UsageError("With --web, a drafter's model would choose which hosts are contacted. Add --allow-host HOST.")
    local = [source for source in sources if not isinstance(source, Web)]
    # A linter emits nothing, so a guess that no model can settle need not stop it.
    suspicions = settings.suspicions or ("warn" if only_checks and not settings.verifier else "block")
    drafter, verifier, second_opinion = map(_model, (settings.drafter, settings.verifier, settings.second_opinion))
    return Gate(
        drafter=Drafter(drafter, sources=local) if drafter else Drafter.corrector(),
        verifier=Verifier(
            verifier,
            sources=sources,
            deliverable=settings.deliverable,
            suspicions=suspicions,
            second_opinion=second_opinion,
        ),
        max_rounds=settings.max_rounds,
        stakes=settings.stakes,
        checks=from_settings(settings.checks),
        max_unverifiable=settings.max_unverifiable,
        waivers=settings.waivers,
        limits=settings.limits,
    )


def _imported(name: str, folder: str, settings: Settings) -> Gate:
    module, _, attribute = name.rpartition(":")
    if not module or not attribute:
        raise UsageError(f"--gate takes module:attribute, such as app.review:gate, not {name!r}.")
    if module.endswith(".py"):
        folder, module = str(Path(folder, module).parent), Path(module).stem
    sys.path.insert(0, folder)
    try:
        found = pkgutil.resolve_name(f"{module}:{attribute}")
        found = found() if callable(found) else found
    except Exception as error:
        raise UsageError(f"Cannot load the gate {name}: {error!r}. Check the name and the working folder.") from error
    if not isinstance(found, Gate):
        raise UsageError(f"{name} is a {type(found).__name__}. Name a Gate, or a function that returns one.")
    return found.replace(verifier=found.verifier.with_sources(*_sources(settings, has_model=True)))


def source_paths(gate: Gate) -> tuple[str, ...]:
    settings: Any = gate.metadata.get("settings", {})
    named = [each for each in settings.get("sources", ()) if not is_url(each)]
    return (*named, *(str(place) for each in gate.sources if (place := each.on_disk(""))))
