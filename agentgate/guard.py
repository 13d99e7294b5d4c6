"""A function that runs only once its arguments are verified."""

import inspect
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial, wraps
from typing import Any, get_args, get_type_hints

from agentgate.core.errors import GateBlocked, InputError, UsageError
from agentgate.core.records import Claim
from agentgate.core.report import Report
from agentgate.core.values import TypedDraft
from agentgate.text.words import one_line
from agentgate.tools.threads import run_blocking
from agentgate.tools.tool import Tool

# A framework passes its own objects to a tool, such as a run's context. No model wrote those. A package's name alone
# does not tell: an app may have its own `agents`, and a framework has types of data too.
_FRAMEWORKS = ("pydantic_ai", "agents", "langchain", "langchain_core", "langgraph", "mcp", "fastmcp")
_THEIR_OBJECTS = (
    *("RunContext", "RunContextWrapper", "Context", "Runtime", "ToolRuntime", "RunnableConfig", "BaseStore"),
    *("BaseCallbackManager", "BaseRunManager", "InjectedToolArg"),
)
_MOST_NAMED = 10

CheckCall = Callable[[str, TypedDraft], Awaitable[Report]]
"""Takes what the arguments are for, and checks them by name."""


def guarded(function: Any, check: CheckCall, ignore: Collection[str]) -> Any:
    if isinstance(function, Tool):
        return replace(function, function=guarded(function.function, check, [*ignore, *function.given]))
    if not callable(function) or isinstance(function, type):
        raise UsageError(
            f"`guard` takes a function, not {type(function).__name__}. Guard it before a framework wraps it."
        )
    signature, name = _signature(function), getattr(function, "__name__", "the function")
    if isinstance(ignore, str) or (ignore := set(ignore)) - signature.parameters.keys():
        raise UsageError(f"`ignore` is a list of parameters of {name}, which has: {', '.join(signature.parameters)}.")
    owner = {"self", "cls"} & {*list(signature.parameters)[:1]}  # further on, `cls` may be the class of a ticket
    ignore = {*owner, *ignore, *_injected(function, signature)}
    purpose = f"The draft holds the arguments of a call of {name}, yet to be made. {inspect.getdoc(function) or ''}"

    async def verify(*arguments: Any, **keywords: Any) -> None:
        given = signature.bind(*arguments, **keywords).arguments
        parameters = (each for each in signature.parameters.values() if each.name in given.keys() - ignore)
        written = {each.name: given[each.name] for each in parameters if _is_written(given[each.name], each.default)}
        await _require_verified(name, written, partial(check, purpose.strip()))

    @wraps(function)
    async def call_async(*arguments: Any, **keywords: Any) -> Any:
        await verify(*arguments, **keywords)
        return await function(*arguments, **keywords)

    @wraps(function)
    def call_sync(*arguments: Any, **keywords: Any) -> Any:
        run_blocking(verify(*arguments, **keywords))
        return function(*arguments, **keywords)

    @wraps(function)
    async def iterate(*arguments: Any, **keywords: Any) -> AsyncIterator[Any]:
        await verify(*arguments, **keywords)
        async with aclosing(function(*arguments, **keywords)) as items:
            async for item in items:
                yield item

    if inspect.isasyncgenfunction(function):
        return iterate
    is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
    return call_async if is_async else call_sync


async def _require_verified(
    name: str, arguments: dict[str, Any], check: Callable[[TypedDraft], Awaitable[Report]]
) -> None:
    try:
        draft = TypedDraft.of(arguments)
    except InputError as error:
        raise InputError(f"{name} was not called. {error} If it states no fact, name it in `ignore`.") from None
    if (report := await check(draft)).status != "passed":
        raise GateBlocked(" ".join([f"{name} was not called.", *_reasons(report)]), report)
    if TypedDraft.of(arguments).text != draft.text:
        raise GateBlocked(f"{name} was not called: an argument changed while it was checked. Pass a copy.", report)


def _signature(function: Any) -> inspect.Signature:
    if sys.version_info >= (3, 14):  # an annotation may name a type that is imported only for a type checker
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def _injected(function: Any, signature: inspect.Signature) -> list[str]:
    """LangChain passes its config, a graph's state and a call's id as plain data, so only the annotation tells."""
    hints = {name: each.annotation for name, each in signature.parameters.items()}
    with suppress(NameError, TypeError):
        hints |= get_type_hints(function, include_extras=True)
    return [name for name, hint in hints.items() if any(map(_is_a_frameworks, (hint, *get_args(hint))))]


def _is_a_frameworks(given: object) -> bool:
    kinds = (given if isinstance(given, type) else type(given)).__mro__
    return any(each.__name__ in _THEIR_OBJECTS and each.__module__.partition(".")[0] in _FRAMEWORKS for each in kinds)


def _is_written(value: object, default: object) -> bool:
    """Frameworks fill in each default, and the call is the same without it."""
    is_default = value is default or (isinstance(value, type(default)) and (value == default) is True)
    return not is_default and not _is_a_frameworks(value)


def _reasons(report: Report) -> Iterator[str]:
    if report.error:
        yield f"Its arguments could not be checked: {report.error.message}"
        return
    yield from map(_about, [claim for claim in report.claims if claim.blocks][:_MOST_NAMED])
    for check in (each for each in report.checks if each.blocks):
        yield " ".join([f"The check {check.name} failed.", *(each.message for each in check.details[:_MOST_NAMED])])


def _about(claim: Claim) -> str:
    outcome = "is wrong" if claim.verdict == "FAIL" else "could not be verified"
    says = f'The source says "{claim.actual}".' if claim.actual else None
    seen = [f"See {each.locator}: {one_line(each.quote, 200)}" for each in claim.evidence[:2]]
    return " ".join(filter(None, [f"`{claim.path}` ({one_line(claim.quote, 100)}) {outcome}.", says, claim.why, *seen]))
