"""`record_finding`: as a Drafter's tool, and as a plain function beside any other framework's tools."""

import contextlib
import functools
import inspect
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Annotated, Any, TypeVar, cast
from uuid import UUID

from pydantic import BaseModel, WithJsonSchema
from pydantic_core import to_json, to_jsonable_python

from agentgate.core.errors import UsageError
from agentgate.core.findings import Tier
from agentgate.core.receipts import Excerpts, Receipt, scalars
from agentgate.findings.index import ReceiptIndex
from agentgate.findings.ledger import Ledger
from agentgate.findings.log import FindingRefused
from agentgate.findings.receipts import Calls, NotCited
from agentgate.findings.values import misattributed, missing_value
from agentgate.sources.library import Library
from agentgate.text.words import one_line
from agentgate.tools.tool import Tool, tool
from agentgate.tools.toolbox import CALLER, Toolbox

F = TypeVar("F", bound=Callable[..., Any])

_NAME = "record_finding"
_DESCRIPTION = """Record one finding, as soon as a tool result shows it. Code grades the findings afterwards.

A high or critical finding keeps its tier only if a different source has a finding on the same subject, or if you
justify it. {rule}

Args:
    subject: The one service, file or thing that the finding is about.
    observation: What you saw, in a sentence.
    severity: How serious it is.
    quote: The part of an earlier tool result that shows it, copied exactly. It must hold each value in `evidence`.
    evidence: Measured values by field name.
    justification: Why one source is enough for a high or critical finding.
    tool: The tool whose result you quote. It is needed only where several returned the same text.
    rules_out: True if it shows that the subject is not at fault, as clean logs do. It then corroborates nothing.
"""


def _recording_into(ledger: Ledger | None) -> Callable[..., str]:
    """`record_finding` with one more argument: the Drafter's toolbox, or the calls that a `Recorder` has seen."""

    def record_finding(
        subject: str,
        observation: str,
        severity: Tier,
        quote: str,
        evidence: dict[str, Any] | None = None,
        justification: str | None = None,
        tool: str | None = None,
        rules_out: bool = False,
        *,
        caller: object,
    ) -> str:
        calls = _calls_of(caller) if isinstance(caller, Toolbox) else caller
        if not isinstance(calls, Calls):
            raise UsageError("This tool is for a Drafter. Anywhere else, use Recorder(ledger).record_finding.")
        log = (ledger or _ledger_of_run(calls.library)).log
        if isinstance(evidence, Mapping):  # under strict tool calling, null is how a model leaves a field out
            evidence = {name: value for name, value in evidence.items() if value is not None}
        finding = log.prepare(
            "not yet known", subject, observation, severity, evidence, justification, rules_out=rules_out or False
        )
        try:
            source, citation = calls.cite(str(quote or ""), str(tool or "") or None, finding, log.origin)
        except NotCited as error:
            log.refuse(finding, "no_receipt", str(error))
        if not isinstance(source, str):
            raise UsageError(f"The ledger's `origin` gave a {type(source).__name__}. It must return a string or None.")
        # Not in `append`, through which older ledgers must still load. A missing value is left to its plainer refusal.
        given = (finding.evidence, log.gating_fields, citation)
        if not missing_value(*given) and (why := misattributed(*given, finding.subject)):
            log.refuse(finding, "not_in_receipt", why)
        finding = log.append(finding.but(source=source, receipt=citation))
        return f"Recorded {finding.id}: {finding.claimed} on {finding.subject_key}, from {finding.source}."

    rule = ledger.log.rule if ledger else "A critical one also needs a gating field; list_findings names them."
    record_finding.__doc__ = _DESCRIPTION.format(rule=rule)
    return record_finding


def _plain_function(ledger: Ledger, calls: Calls) -> Callable[..., str]:
    record = _recording_into(ledger)

    def record_finding(
        subject: str,
        observation: str,
        severity: Tier,
        quote: str,
        evidence: dict[str, Any] | None = None,
        justification: str | None = None,
        tool: str | None = None,
        rules_out: bool = False,
    ) -> str:
        try:
            return record(subject, observation, severity, quote, evidence, justification, tool, rules_out, caller=calls)
        except FindingRefused as refusal:  # many frameworks end the run on an exception, or hide its message
            return str(refusal)

    record_finding.__doc__ = record.__doc__
    record_finding.__annotations__["evidence"] = _evidence_type(ledger.gating_fields)
    return record_finding


def _evidence_type(fields: Sequence[str]) -> object:
    """Any dict, with a schema that names the gating fields. Strict tool calling rejects an object of unnamed fields."""
    scalar = [{"type": kind} for kind in ("number", "boolean", "string", "null")]
    value = {"anyOf": [*scalar, {"type": "array", "items": {"anyOf": scalar}}]}
    named: dict[str, Any] = {"type": "object", "properties": dict.fromkeys(fields, value)}
    if not fields:
        named["additionalProperties"] = False
    return Annotated[dict[str, Any] | None, WithJsonSchema({"anyOf": [named, {"type": "null"}]})]


def _calls_of(toolbox: Toolbox) -> Calls:
    receipts = [each for each in toolbox.receipts if each.tool != _NAME]
    writes = [each for each in receipts if not toolbox.only_reads(each.tool)]
    given = (value for each in toolbox.offered() for value in each.given.values())
    return Calls(
        reads=ReceiptIndex(each for each in receipts if each.ok and toolbox.only_reads(each.tool)),
        written=[one_line(text) for each in writes for text in scalars(each.arguments)],
        library=next((value for value in given if isinstance(value, Library)), None),
        descriptions={each.name: each.parameters.description for each in toolbox.offered()},
    )


def _ledger_of_run(library: Library | None) -> Ledger:
    ledgers = {source for source in (library.sources if library else ()) if isinstance(source, Ledger)}
    if len(ledgers) != 1:
        raise UsageError(f"This run has {len(ledgers)} ledgers. Give it one, as in gate.run(task, sources=[ledger]).")
    return ledgers.pop()


def record_finding_tool(ledger: Ledger | None = None) -> Tool:
    """The `record_finding` tool for a Drafter.

    With no `ledger` it writes to the one among each run's own sources, so concurrent runs keep their findings apart.
    """
    if ledger is not None and not isinstance(ledger, Ledger):
        raise UsageError(f"record_finding_tool takes a Ledger or nothing, not a {type(ledger).__name__}.")
    made = tool(_recording_into(ledger), effect="write").hiding("caller").using(caller=CALLER)
    return replace(made, copied=frozenset({"subject", "severity", "quote", "evidence", "tool"}))


class Recorder:
    """Receipts for one conversation of an agent in any framework, and a plain `record_finding` that cites them."""

    def __init__(self, ledger: Ledger) -> None:
        if not isinstance(ledger, Ledger):
            raise UsageError(f"A Recorder takes a Ledger, not a {type(ledger).__name__}.")
        self._receipts = ReceiptIndex()
        self._descriptions: dict[str, str] = {}
        self.record_finding = _plain_function(ledger, Calls(self._receipts, descriptions=self._descriptions))
        """Hand it to the framework as a tool. A refusal is its result, not an exception."""

    def watch(self, function: F, *, name: str | None = None) -> F:
        """Wrap a sync or async function that only reads, so that each call leaves a receipt.

        Its signature, docstring, results and exceptions stay the same. Apply the framework's decorator afterwards.
        """
        label = name or (function.name if isinstance(function, Tool) else getattr(function, "__name__", None))
        if not callable(function) or not label:
            raise UsageError("watch takes a function, before any framework has wrapped it. Pass name= if it has none.")
        inner = function.function if isinstance(function, Tool) else function
        signature = inspect.signature(inner)
        self._descriptions[label] = inspect.getdoc(inner) or ""

        def noted(result: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            self.note(label, signature.bind_partial(*arguments, **keywords).arguments, result)
            return result

        async def awaited(pending: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            return noted(await pending, arguments, keywords)

        def watched(*arguments: Any, **keywords: Any) -> Any:
            result = function(*arguments, **keywords)
            return (awaited if inspect.isawaitable(result) else noted)(result, arguments, keywords)

        async def watched_async(*arguments: Any, **keywords: Any) -> Any:
            return await watched(*arguments, **keywords)

        return cast(F, functools.wraps(inner)(watched_async if inspect.iscoroutinefunction(inner) else watched))

    def note(self, tool: str, arguments: Mapping[str, Any], result: object) -> None:
        """Keep the receipt of a successful call that only read, from a framework's own after-tool hook."""
        if tool == _NAME or tool.endswith(f"__{_NAME}"):  # its answers repeat the agent's own words
            return
        sent, passages = _plain(arguments), result.passages if isinstance(result, Excerpts) else None
        for text in dict.fromkeys(_spellings(result)):
            self._receipts.add(Receipt("", tool, sent, text, True, passages))


def _spellings(result: object) -> Iterator[str]:
    """A result as the model may have seen it. Frameworks differ in how they turn a value into text."""
    if isinstance(result, str | Excerpts):
        yield result if isinstance(result, str) else result.text
    elif not isinstance(result, Iterator):  # reading one would use it up before the framework does
        yield str(result)
        with contextlib.suppress(ValueError):
            plain = to_jsonable_python(result, fallback=str)
            yield from (json.dumps(plain, ensure_ascii=escaped) for escaped in (True, False))
            yield from (to_json(plain, indent=indent).decode() for indent in (None, 2))


def _plain(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """What a model can have sent. A framework's context object is left out: it may hold keys and clients."""
    sent = {}
    for name, value in arguments.items():
        with contextlib.suppress(TypeError, ValueError):
            sent[name] = json.loads(json.dumps(value, default=_field_value))
    return sent


def _field_value(value: object) -> object:
    if isinstance(value, BaseModel | date | Decimal | Enum | PurePath | UUID):
        return to_jsonable_python(value)
    raise TypeError
