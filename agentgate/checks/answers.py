"""Calls one check, and reads what it answers."""

import inspect
from collections.abc import AsyncIterable, Iterable, Iterator, Mapping

from pydantic import BaseModel

from agentgate.checks.contract import BuiltIn, Check, Remark
from agentgate.checks.subject import Subject
from agentgate.core.records import Problem
from agentgate.tools.threads import in_thread

_SMALL_DRAFT_CHARS = 50_000


async def answer_of(check: Check, draft: Subject) -> list[Problem] | Remark:
    def call() -> object:
        given = check.function(draft)
        return list(given) if isinstance(given, Iterator) else given

    is_quick = isinstance(check, BuiltIn) and len(draft.text) <= _SMALL_DRAFT_CHARS
    answer = call() if is_quick or inspect.iscoroutinefunction(check.function) else await in_thread(call)
    if inspect.isawaitable(answer):
        answer = await answer
    if isinstance(answer, AsyncIterable):
        answer = [each async for each in answer]
    if isinstance(answer, Remark):
        return answer
    if answer is None or answer is True or answer == "":
        return []
    if answer is False:
        summary = (inspect.getdoc(check.function) or "").partition("\n")[0] if inspect.isroutine(check.function) else ""
        return [Problem(message=f"This does not hold: {summary or check.name}")]
    is_several = isinstance(answer, Iterable) and not isinstance(answer, str | bytes | Mapping | BaseModel)
    return [_problem(each, draft) for each in (answer if is_several and isinstance(answer, Iterable) else [answer])]


def _problem(given: object, draft: Subject) -> Problem:
    if isinstance(given, str):
        return Problem(message=given)
    if not isinstance(given, Problem):
        raise TypeError(f"a check gives None, a bool, messages or Problems, not {type(given).__name__}")
    return draft.problem(given.message, given.quote) if given.quote and given.line is None else given
