"""A project's settings and waivers, from `[tool.agentgate]`."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt, ValidationError

from agentgate.core.errors import InputError
from agentgate.core.limits import Limits
from agentgate.core.records import Record, Stakes, Suspicions, Waiver
from agentgate.formats import decode
from agentgate.tools.tool import explain


class Settings(Record):
    """Where one has a flag, that wins. None can name code to run."""

    model_config = ConfigDict(extra="forbid")

    sources: tuple[str, ...] = ()
    verifier: str | None = None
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
        raise InputError(f"{where}: {explain(error)}. See docs/cli.md for the settings.") from error


def read_settings(config: Path | None) -> dict[str, Any]:
    """What `config`, or else the nearest pyproject.toml, sets. Its paths are relative to that file."""
    here = Path.cwd()
    path = config or next((at for folder in (here, *here.parents) if (at := folder / "pyproject.toml").is_file()), None)
    if path is None:
        return {}
    try:
        tools = tomllib.loads(decode(path.read_bytes())).get("tool")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check --config.") from error
    except InputError as error:
        raise InputError(f"Cannot read {path}. {error}") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. Fix it, or name another file with --config.") from error
    table = tools.get("agentgate") if isinstance(tools, dict) else None
    if table is None and (config is None or config.name == "pyproject.toml"):
        return {}
    if not isinstance(table, dict):
        raise InputError(f"{path} has no [tool.agentgate] table. Put the settings under that heading.")
    values = _with_underscores(table)
    if isinstance(values.get("limits"), dict):
        values["limits"] = _with_underscores(values["limits"])
    settings = validated(values, f"[tool.agentgate] in {path}")
    if settings.sources:
        values["sources"] = [str(path.resolve().parent / Path(source).expanduser()) for source in settings.sources]
    return values


def _with_underscores(table: dict[str, Any]) -> dict[str, Any]:
    return {key.replace("-", "_"): value for key, value in table.items()}
