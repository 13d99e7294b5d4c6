"""A function that runs only once its arguments are verified."""

import functools
import inspect
from collections.abc import AsyncIterator, Callable, Collection, Coroutine, Iterator, Mapping
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any, get_args, get_type_hints

from agentgate.core.errors import GateBlocked, UsageError
from agentgate.core.records import Claim
from agentgate.core.report import Report
from agentgate.text.words import one_line
from agentgate.tools.threads import run_blocking
from agentgate.tools.tool import Tool

# A framework passes its own objects to a tool, such as a run's context. No model wrote those.
_FRAMEWORKS = ("pydantic_ai", "agents", "langchain", "langchain_core", "langgraph", "mcp", "fastmcp")
_MOST_NAMED = 10

CheckCall = Callable[[Mapping[str, Any], str], Coroutine[Any, Any, Report]]
"""Checks arguments by name. The text says what they are for."""


def guarded(function: Any, check: CheckCall, ignore: Collection[str]) -> Any:
    if isinstance(function, Tool):
        return replace(function, function=guarded(function.function, check, [*ignore, *function.given]))
    if not callable(function) or isinstance(function, type):
        raise UsageError(
            f"`guard` takes a function, not {type(function).__name__}. Guard it before a framework wraps it."
        )
    signature, name = inspect.signature(function), getattr(function, "__name__", "the function")
    if isinstance(ignore, str) or set(ignore) - signature.parameters.keys():
        raise UsageError(f"`ignore` is a list of parameters of {name}, which has: {', '.join(signature.parameters)}.")
    ignore = {*ignore, *_injected(function)}
    purpose = f"The draft holds the arguments of a call of {name}, yet to be made. {inspect.getdoc(function) or ''}"

    async def verify(*arguments: Any, **keywords: Any) -> None:
        given = signature.bind(*arguments, **keywords).arguments
        report = await check({key: value for key, value in given.items() if _is_written(key, value, ignore)}, purpose)
        if report.status != "passed":
            raise GateBlocked(" ".join([f"{name} was not called.", *_reasons(report)]), report)

    @functools.wraps(function)
    async def call_async(*arguments: Any, **keywords: Any) -> Any:
        await verify(*arguments, **keywords)
        return await function(*arguments, **keywords)

    @functools.wraps(function)
    def call_sync(*arguments: Any, **keywords: Any) -> Any:
        run_blocking(verify(*arguments, **keywords))
        return function(*arguments, **keywords)

    @functools.wraps(function)
    async def iterate(*arguments: Any, **keywords: Any) -> AsyncIterator[Any]:
        await verify(*arguments, **keywords)
        async with aclosing(function(*arguments, **keywords)) as items:
            async for item in items:
                yield item

    if inspect.isasyncgenfunction(function):
        return iterate
    is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
    return call_async if is_async else call_sync


def _injected(function: Any) -> Iterator[str]:
    """LangChain passes its config, a graph's state and a call's id as plain data, so only the annotation tells."""
    hints = getattr(function, "__annotations__", {})
    with suppress(NameError, TypeError):
        hints = get_type_hints(function, include_extras=True)
    for name, hint in hints.items():
        for each in (hint, *get_args(hint)):
            kind = each if isinstance(each, type) else type(each)
            is_theirs = kind.__module__.partition(".")[0] in _FRAMEWORKS
            if is_theirs and kind.__name__.startswith(("Injected", "RunnableConfig")):
                yield name


def _is_written(name: str, value: object, ignore: Collection[str]) -> bool:
    return name not in ("self", "cls", *ignore) and type(value).__module__.partition(".")[0] not in _FRAMEWORKS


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
