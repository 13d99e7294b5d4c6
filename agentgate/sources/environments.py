"""A Python environment inside a project. Its code is other people's, but it shows which versions are installed."""

import os
import re
from pathlib import Path

_MARKS = ("pyvenv.cfg", "conda-meta")
_SITES = ("lib/*/site-packages", "Lib/site-packages")
_NAME_AND_VERSION = re.compile(rb"^(?:Name|Version):.*\n", re.MULTILINE)


def is_environment(folder: Path) -> bool:
    return any(os.path.exists(folder / mark) for mark in _MARKS)


def installed_metadata(environment: Path) -> list[Path]:
    found = (path for site in _SITES for path in environment.glob(f"{site}/*.dist-info/METADATA"))
    return sorted(path for path in found if path.resolve() == path)  # a link may lead out of the source


def as_served(root: Path, path: str, data: bytes) -> bytes:
    """Such metadata ends after the name and version. The rest is another project's README and requirements."""
    if path.endswith("/METADATA") and any(is_environment(root / folder) for folder in Path(path).parents[:-1]):
        return data[: max((field.end() for field in list(_NAME_AND_VERSION.finditer(data))[:2]), default=0)]
    return data
