"""A project's settings and waivers, from `[tool.agentgate]`."""

import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt, ValidationError

from agentgate import InputError, Limits, Waiver
from agentgate.cli.sources import anchored
from agentgate.core.records import Record, Stakes, Suspicions
from agentgate.formats import decode
from agentgate.tools.tool import explain


class Settings(Record):
    """Where one has a flag, that wins. None can name code to run."""

    model_config = ConfigDict(extra="forbid")

    sources: tuple[str, ...] = ()
    base: str | None = Field(default=None, min_length=1)
    junit: tuple[str, ...] = ()
    verifier: str | None = None
    second_opinion: str | None = None
    drafter: str | None = None
    stakes: Stakes = "medium"
    max_unverifiable: NonNegativeInt | None = None
    max_rounds: PositiveInt = 3
    web: bool = False
    allow_hosts: tuple[str, ...] = ()
    max_requests_per_host: PositiveInt = 50
    deliverable: str | None = None
    suspicions: Suspicions | None = None
    waivers: tuple[Waiver, ...] = ()
    limits: Limits = Field(default_factory=Limits)
    checks: dict[str, Any] = Field(default_factory=dict)


def validated(values: dict[str, Any], where: str) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise InputError(f"{where}: {explain(error)}. See docs/reference/cli.md for the settings.") from error


def read_settings(config: Path | None) -> dict[str, Any]:
    """What `config`, or else the nearest pyproject.toml with a table for agentgate, sets."""
    for path in settings_files(config):
        if (values := _read(path)) is not None:
            return values
    return {}


def settings_files(config: Path | None) -> Iterator[Path]:
    """A package's own pyproject.toml may say nothing of agentgate, so the search goes on to the repository's root."""
    if config:
        yield config
    start = config.resolve().parent if config else Path.cwd()
    for folder in (start, *start.parents):
        if (folder / "pyproject.toml").is_file():
            yield folder / "pyproject.toml"
        if any(os.path.lexists(folder / mark) for mark in (".git", ".hg")):
            return


def _read(path: Path) -> dict[str, Any] | None:
    """None for a pyproject.toml with no table for agentgate. Paths are relative to the file."""
    try:
        tools = tomllib.loads(decode(path.read_bytes())).get("tool")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check --config.") from error
    except InputError as error:
        raise InputError(f"Cannot read {path}. {error}") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. Fix it, or name another file with --config.") from error
    table = tools.get("agentgate") if isinstance(tools, dict) else None
    if table is None and path.name == "pyproject.toml":
        return None
    if not isinstance(table, dict):
        raise InputError(f"{path} has no [tool.agentgate] table. Put the settings under that heading.")
    values = _with_underscores(table)
    if isinstance(values.get("limits"), dict):
        values["limits"] = _with_underscores(values["limits"])
    settings = validated(values, f"[tool.agentgate] in {path}")
    for key in {"sources", "junit"} & values.keys():
        values[key] = [anchored(each, path.resolve().parent) for each in getattr(settings, key)]
    return values


def _with_underscores(table: dict[str, Any]) -> dict[str, Any]:
    return {key.replace("-", "_"): value for key, value in table.items()}
