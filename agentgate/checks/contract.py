"""What a check is: a function of one draft, with a layer and a severity."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack, get_args, overload

from agentgate.checks.subject import Subject
from agentgate.core.errors import UsageError
from agentgate.core.records import Severity

STRUCTURE, DETERMINISTIC, CROSS_VALIDATION, TOOLS, CRITIQUE, HUMAN = range(1, 7)
MAX_QUOTE_CHARS = 300

CheckFunction = Callable[[Subject], Any]
Patterns = str | re.Pattern[str] | Iterable[str | re.Pattern[str]]


class Options(TypedDict, total=False):
    """What every check takes besides its own settings."""

    name: str
    severity: Severity
    owner: str | None


@dataclass(frozen=True)
class Check:
    """Made by `@check` or by a built-in. It can still be called like the function that it wraps."""

    function: CheckFunction
    name: str
    layer: int = DETERMINISTIC
    severity: Severity = "recoverable"
    owner: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise UsageError(f"A check's name is a word, not {self.name!r}.")
        if self.layer not in range(STRUCTURE, HUMAN + 1):
            raise UsageError(f"The layer of {self.name} must be 1 to 6, not {self.layer!r}.")
        if self.severity not in get_args(Severity):
            raise UsageError(
                f'The severity of {self.name} is "warning", "recoverable" or "stop_ship", not {self.severity!r}.'
            )

    def __call__(self, draft: Subject) -> Any:
        return self.function(draft)


class BuiltIn(Check):
    """Known to be quick, so on a small draft it needs no thread."""


class Early(BuiltIn):
    """A check of the sources that needs no verdicts, and so can stop a draft before any token is spent on it."""


class EarlyAndLate(Early):
    """Runs again once there are verdicts."""


class AsksModel(BuiltIn):
    """Costs tokens, so it never runs on a draft that is already stopped."""


@dataclass(frozen=True)
class Remark:
    """A built-in's answer when it has no fault to report, but something to say."""

    message: str
    is_skip: bool = False


@overload
def check(function: CheckFunction, /, *, layer: int = DETERMINISTIC, **options: Unpack[Options]) -> Check: ...
@overload
def check(*, layer: int = DETERMINISTIC, **options: Unpack[Options]) -> Callable[[CheckFunction], Check]: ...
def check(
    function: CheckFunction | None = None, /, *, layer: int = DETERMINISTIC, **options: Unpack[Options]
) -> Check | Callable[[CheckFunction], Check]:
    """Give a function a layer, a severity, an owner or another name. With none of those, pass it to the gate as it is.

    The function, sync or async, takes a `Subject`. It passes by returning None, True or nothing to report, and fails
    by returning False, or by returning or yielding messages or `Problem`s.
    """
    if function is None:
        return lambda function: check(function, layer=layer, **options)
    if not callable(function):
        raise UsageError(f"A check is a function of one draft, not {type(function).__name__}.")
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    return made(Check, function, name.strip("<>"), layer, options)


def made(
    kind: type[Check],
    function: CheckFunction,
    name: str,
    layer: int,
    options: Options,
    severity: Severity = "recoverable",
) -> Check:
    if unknown := set(options) - set(Options.__annotations__):
        raise UsageError(f"The check {name} has no setting {min(unknown)!r}. See its signature in the manual.")
    return kind(function, options.get("name", name), layer, options.get("severity", severity), options.get("owner"))


def texts(given: str | Iterable[str], what: str) -> tuple[str, ...]:
    """A setting that is one text or several. With none, the check could not fail."""
    listed = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    if not listed or not all(isinstance(each, str) and each.strip() for each in listed):
        raise UsageError(f"Give {what} as a list of one or more strings, none of them blank.")
    return listed


def compiled(given: Patterns) -> tuple[re.Pattern[str], ...]:
    listed = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    if not listed:
        raise UsageError("Give at least one regular expression.")
    try:
        return tuple(re.compile(each) for each in listed)
    except (re.error, TypeError) as error:
        raise UsageError(f"A pattern is not a valid regular expression: {error}.") from error
