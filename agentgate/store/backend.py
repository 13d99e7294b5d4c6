"""What `Store` needs of a database. Its queries are the same for each, with `?` for a value."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from agentgate.core.errors import RunConflict, StoreError

T = TypeVar("T")
Execute = Callable[[str, Sequence[object]], list[Any]]

FORMAT = 1
ELSEWHERE = "It was left as it is. Restore a backup, or name another store."


class Backend(ABC):
    """Every failure of the database is raised as a `StoreError`."""

    location: str
    """A path or a URL, with no password."""

    @abstractmethod
    def read(self, work: Callable[[Execute], T]) -> T | None:
        """Give `work` one snapshot. None if nothing was ever stored. It changes and creates nothing."""

    @abstractmethod
    def write(self, run_id: str, work: Callable[[Execute], object], *, flush: bool) -> None:
        """Commit `work` once, with no other write to that run under way. With `flush`, it survives a power cut."""

    @abstractmethod
    def hold(self, run_id: str) -> AbstractContextManager[None]:
        """A lock on one run, which ends with its process. Raises `RunConflict` if it is taken."""

    @abstractmethod
    def scrub(self, *, rebuild: bool) -> None:
        """Remove the copies of deleted rows that the database keeps."""

    @abstractmethod
    def close(self) -> None: ...

    def damaged(self, what: str) -> StoreError:
        return StoreError(f"The store {self.location} is damaged or was edited: {what}. {ELSEWHERE}")

    def check_format(self, version: int) -> None:
        if version > FORMAT:
            raise StoreError(
                f"The store {self.location} has format {version}, from a newer agentgate; this one reads format "
                f"{FORMAT}. It was left as it is. Upgrade agentgate, or name another store."
            )
        if version < 1:
            raise self.damaged("it has no format version")


def held_elsewhere(run_id: str) -> RunConflict:
    return RunConflict(f"Run {run_id} is under way elsewhere. Wait for its result.")
