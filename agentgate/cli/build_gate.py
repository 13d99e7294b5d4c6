"""Builds a gate from flags and settings, or finds one that was built in Python.

A gate's `metadata` records how it was built, so that a later command can build a stored run's gate again.
"""

import os
import pkgutil
import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from agentgate import Drafter, Gate, GitChange, Source, Store, UsageError, Verifier, Web
from agentgate.checks import from_settings
from agentgate.cli import sources as named
from agentgate.cli.output import ProgressLine, output_to_stderr
from agentgate.cli.settings import Settings, read_settings, validated
from agentgate.cli.sources import is_url, without_password
from agentgate.models import Fallback
from agentgate.store.runs import STORE_VARIABLE

_SOURCE_FLAGS = ("sources", "base", "junit")  # these add to a gate built in Python, which no other flag may change
_SERVERS = ("hook", "mcp")  # an assistant writes the drafts, and speaks through standard input


def gate_from(options: Namespace) -> Gate:
    settings = {} if options.gate else read_settings(options.config)
    if options.command == "hook" and not (options.gate or options.sources):
        settings = {"base": "HEAD", **settings}
    return _assemble({"settings": settings, "gate": options.gate, "folder": os.getcwd()}, options)


def gate_for_stored(setup: Mapping[str, Any], options: Namespace) -> Gate:
    """The gate that began a stored run, with whatever the flags now change."""
    if setup.get("has_pipes") and not options.sources:
        raise UsageError("That run read a source from a pipe. Give each of its sources again with --source.")
    if "settings" not in setup and not options.gate:
        raise UsageError("That run was begun from Python. Name its gate with --gate module:attribute.")
    settings = {"sources": [], **setup.get("settings", {})}
    if any(map(is_url, settings["sources"])):  # stored with no password, which the settings or --source may give again
        given = options.sources or ()
        if all(is_url(each) and without_password(each) in settings["sources"] for each in given):
            options = Namespace(**{**vars(options), "sources": None})
        whole = {without_password(each): each for each in (*read_settings(options.config).get("sources", ()), *given)}
        settings["sources"] = [whole.get(each, each) for each in settings["sources"]]
    if options.gate:
        settings = {key: each for key, each in settings.items() if key in _SOURCE_FLAGS}
        setup = {**setup, "gate": options.gate, "folder": os.getcwd()}
    elif options.config:
        settings |= read_settings(options.config)
    return _assemble({**setup, "settings": settings}, options)


def _assemble(setup: dict[str, Any], options: Namespace) -> Gate:
    flags = {
        name: value for name, value in vars(options).items() if name in Settings.model_fields and value is not None
    }
    changes = [name for name in flags if name not in _SOURCE_FLAGS] + ["config"] * bool(options.config)
    if setup["gate"] and changes:
        flag = changes[0].replace("_", "-").replace("hosts", "host")
        raise UsageError(f"--{flag} cannot change a gate built in Python. Set it there, or leave out --gate.")
    settings = validated({**setup["settings"], **flags, **_paths(options)}, "The command line")
    if settings.web and not settings.allow_hosts and (settings.drafter or options.command in _SERVERS):
        writer = "the assistant" if options.command in _SERVERS else "a drafter's model"
        raise UsageError(f"With --web, {writer} would choose which hosts are contacted. Add --allow-host HOST.")
    if settings.base or settings.junit:  # the summary of a change, and what this command writes, are no part of it
        own = (*options.documents, options.draft, options.output, options.findings, options.store)
        paths = {os.path.abspath(each) for each in own if each and not is_url(str(each))}
        setup["aside"] = sorted(paths.union(setup.get("aside", ())))
    sources, only_checks = _sources(settings, setup), options.command == "check"
    if setup["gate"]:
        gate = imported_gate(setup["gate"], setup["folder"])
        gate = gate.replace(verifier=gate.verifier.with_sources(*sources))
    else:
        gate = _built(settings, sources, only_checks)
    store = options.store or gate.store
    if store is None and (os.environ.get(STORE_VARIABLE) or not only_checks):
        store = Store()  # a run may have to wait for a person, but a check keeps no draft unasked
    setup["settings"] = settings.model_dump(mode="json", exclude_unset=True)
    setup["settings"] |= {"sources": [*map(without_password, settings.sources)]} if settings.sources else {}
    setup |= {"has_pipes": True} if any(map(named.is_pipe, settings.sources)) else {}
    return gate.replace(
        # One progress line cannot follow a worker's many runs. Its log names the run in each entry.
        on_progress=[*gate.on_progress, *([] if options.command == "worker" else [ProgressLine()])],
        metadata=gate.metadata | setup,
        store=None if options.no_store else store,
    )


def _paths(options: Namespace) -> dict[str, list[str]]:
    """Made absolute, so that a stored run resumes from any folder."""
    inputs = filter(None, (*(options.sources or ()), *options.documents, options.draft))
    if sum(map(named.is_standard_input, inputs)) + (options.command in _SERVERS) > 1:
        raise UsageError("Standard input can be read only once. Give the other as a file, or as <(command).")
    paths = {
        "sources": [named.anchored(each, Path.cwd()) for each in options.sources or ()],
        # A report that is not there yet is sought from the repository's root.
        "junit": [os.path.abspath(each) if os.path.exists(each) else each for each in options.junit or ()],
    }
    return {flag: given for flag, given in paths.items() if given}


def _sources(settings: Settings, setup: Mapping[str, Any]) -> list[Source]:
    sources = list(named.sources_named(settings.sources, has_model=bool(setup["gate"] or settings.verifier)))
    if settings.base or settings.junit:
        root = named.repository_of(settings.sources, Path(setup["folder"]))
        change = GitChange(root, base=settings.base or "HEAD", junit=settings.junit, aside=setup["aside"])
        sources = [change, *(each for each in sources if not named.is_part_of(change, each))]
    if settings.web or settings.allow_hosts:
        sources.append(Web(settings.allow_hosts, max_requests_per_host=settings.max_requests_per_host))
    return sources


def _built(settings: Settings, sources: Sequence[Source], only_checks: bool) -> Gate:
    if not sources:
        raise UsageError("There is nothing to check against. Give --source PATH, or set `sources` in [tool.agentgate].")
    local = [source for source in sources if not isinstance(source, Web)]
    return Gate(
        drafter=Drafter(drafter, sources=local) if (drafter := _model(settings.drafter)) else Drafter.corrector(),
        verifier=Verifier(
            _model(settings.verifier),
            sources=sources,
            deliverable=settings.deliverable,
            # A linter emits nothing, so a guess that no model can settle need not stop it.
            suspicions=settings.suspicions or ("warn" if only_checks and not settings.verifier else "block"),
            second_opinion=_model(settings.second_opinion),
        ),
        max_rounds=settings.max_rounds,
        stakes=settings.stakes,
        checks=from_settings(settings.checks),
        max_unverifiable=settings.max_unverifiable,
        waivers=settings.waivers,
        limits=settings.limits,
    )


def _model(names: str | None) -> str | Fallback | None:
    return Fallback(*names.split(",")) if names and "," in names else names


def imported_gate(name: str, folder: str) -> Gate:
    module, _, attribute = name.rpartition(":")
    if not module or not attribute:
        raise UsageError(f"--gate takes module:attribute, such as app.review:gate, not {name!r}.")
    if module.endswith(".py"):
        folder, module = str(Path(folder, module).parent), Path(module).stem
    sys.path.insert(0, folder)
    try:
        with output_to_stderr():
            found = pkgutil.resolve_name(f"{module}:{attribute}")
            found = found() if callable(found) else found
    except (Exception, SystemExit) as error:  # a script's `sys.exit(0)` must not pass for a clear check
        raise UsageError(f"Cannot load the gate {name}: {error!r}. Check the name and the working folder.") from error
    if not isinstance(found, Gate):
        raise UsageError(f"{name} is a {type(found).__name__}. Name a Gate, or a function that returns one.")
    return found


def source_paths(gate: Gate) -> tuple[str, ...]:
    settings: Any = gate.metadata["settings"]
    given = [each for each in (*settings.get("sources", ()), *settings.get("junit", ())) if not is_url(each)]
    return (*given, *(str(place) for each in gate.sources if (place := each.on_disk(""))))
