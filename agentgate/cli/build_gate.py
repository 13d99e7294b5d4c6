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
from agentgate.cli.documents import STANDARD_INPUT
from agentgate.cli.progress import ProgressLine
from agentgate.cli.settings import Settings, read_settings, validated
from agentgate.cli.source_flags import is_pipe, is_standard_input, sources_of
from agentgate.cli.sources import anchored, is_url, without_password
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
    if setup.get("has_pipes") and not getattr(options, "sources", None):
        raise UsageError("That run read a source from a pipe. Give each of its sources again with --source.")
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
        change = {key: each for key, each in setup.get("settings", {}).items() if key in ("base", "junit")}
        return _assemble({"sources": sources, **change}, name, os.getcwd(), options)
    if "settings" not in setup:
        raise UsageError("That run was begun from Python. Name its gate with --gate module:attribute.")
    stored = {**setup["settings"], "sources": sources, **(read_settings(config) if config else {})}
    return _assemble(stored, setup["gate"], setup["folder"], options)


def _assemble(base: Mapping[str, Any], gate_name: str | None, folder: str, options: argparse.Namespace) -> Gate:
    flags = {name: value for name in _FLAGS if (value := getattr(options, name, None)) is not None}
    if gate_name and (flags or getattr(options, "config", None)):
        flag = next(iter(flags), "config").replace("_", "-").replace("hosts", "host")
        raise UsageError(f"--{flag} cannot change a gate built in Python. Set it there, or leave out --gate.")
    if hasattr(options, "default_base") and not (gate_name or options.sources):
        base = {"base": options.default_base, **base}
    settings = validated({**base, **flags, **_source_flags(options)}, "The command line")
    only_checks = getattr(options, "only_checks", False)
    gate = (
        _imported(gate_name, folder, sources_of(settings, folder, has_model=True))
        if gate_name
        else _built(settings, folder, only_checks)
    )
    store = getattr(options, "store", None) or gate.store
    if store is None and (os.environ.get(STORE_VARIABLE) or not only_checks):
        store = Store()  # a run may have to wait for a person, but a check keeps no draft unasked
    kept = settings.model_dump(mode="json", exclude_unset=True)
    kept |= {"sources": [*map(without_password, settings.sources)]} if settings.sources else {}
    setup: dict[str, Any] = {"settings": kept, "gate": gate_name, "folder": folder}
    setup |= {"has_pipes": True} if any(map(is_pipe, settings.sources)) else {}
    return gate.replace(
        on_progress=[*gate.on_progress, ProgressLine()],
        metadata=gate.metadata | setup,
        store=None if getattr(options, "no_store", False) else store,
    )


def _source_flags(options: argparse.Namespace) -> dict[str, Any]:
    """With absolute paths, so that a stored run resumes from any folder. These add to a gate built in Python."""
    flags: dict[str, Any] = {"base": options.base} if getattr(options, "base", None) is not None else {}
    if reports := getattr(options, "junit", None):  # one that is not there yet is sought from the repository's root
        flags["junit"] = [os.path.abspath(path) if os.path.exists(path) else path for path in reports]
    if paths := getattr(options, "sources", None):
        drafts = [*getattr(options, "documents", ()), *filter(None, [getattr(options, "draft", None)])]
        readers = sum(is_standard_input(str(path)) for path in (*paths, *drafts))
        if readers + getattr(options, "reads_stdin", False) > 1:
            raise UsageError("Standard input can be read only once. Give the source as a file, or as <(command).")
        flags["sources"] = [at if at == STANDARD_INPUT else anchored(at, Path.cwd()) for at in paths]
    return flags


def check_hosts(gate: Gate) -> None:
    """For a gate whose drafts an assistant writes."""
    if gate.metadata["settings"].get("web") and not gate.metadata["settings"].get("allow_hosts"):
        raise UsageError("With --web, the assistant would choose which hosts are contacted. Add --allow-host HOST.")


def _model(names: str | None) -> str | Fallback | None:
    return Fallback(*names.split(",")) if names and "," in names else names


def _built(settings: Settings, folder: str, only_checks: bool) -> Gate:
    if not (sources := sources_of(settings, folder, has_model=bool(settings.verifier))):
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


def _imported(name: str, folder: str, sources: list[Source]) -> Gate:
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
    return found.replace(verifier=found.verifier.with_sources(*sources))


def source_paths(gate: Gate) -> tuple[str, ...]:
    settings: Any = gate.metadata.get("settings", {})
    named = [each for each in settings.get("sources", ()) if not is_url(each)]
    return (*named, *(str(place) for each in gate.sources if (place := each.on_disk(""))))
