"""Turns a missing framework into one line that names the fix."""

from collections.abc import Iterator
from contextlib import contextmanager

from agentgate import UsageError


class MissingExtra(UsageError, ImportError):
    """Also an ImportError, which is what code that probes for an optional module expects."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise MissingExtra(
            f"{error.name or extra} is missing or too old. "
            f'Install the extra agentgate-verify[{extra}]: in a clone, pip install ".[{extra}]".'
        ) from None
