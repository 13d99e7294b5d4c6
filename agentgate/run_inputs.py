"""A run's own context and documents as JSON, so that a process on another machine can go on with the run."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from agentgate.core.errors import InputError, UsageError
from agentgate.core.events import Inputs
from agentgate.sources.documents import Documents
from agentgate.sources.source import Document, Source

# Every step reads them from the store again.
_MAX_CHARS = 10_000_000


def to_inputs(context: object, sources: Sequence[Source], mask: Callable[[str], str]) -> Inputs:
    """Refuses whatever would not come back as it was given."""
    try:
        encoded = json.dumps(context, allow_nan=False, ensure_ascii=False)
        is_json = json.loads(encoded) == context
    except (TypeError, ValueError, RecursionError):
        is_json = False
    if not is_json:
        raise UsageError("A stored `context` is JSON: dicts with string keys, lists, strings, numbers, bools and None.")
    given = []
    for source in sources:
        if type(source) is not Documents or source.fetch_document:
            raise UsageError(
                f"The source {source.name} cannot be stored with a run: only Documents with no `fetch` can. "
                "Give it to the Verifier of each worker's gate."
            )
        given.append((source.name, {path: source.document(path) for path in source.listing().files}))
    if len(encoded) + sum(len(each.text) for _, files in given for each in files.values()) > _MAX_CHARS:
        raise InputError(f"A run's context and documents may hold {_MAX_CHARS:,} characters. Give the run fewer.")

    def stored(document: Document) -> dict[str, Any]:
        return document.model_dump(mode="json", exclude={"text"}) | {"text": mask(document.text)}

    documents = tuple((name, {path: stored(each) for path, each in files.items()}) for name, files in given)
    return Inputs(context=json.loads(encoded), documents=documents)


def from_inputs(inputs: Inputs) -> tuple[object, tuple[Source, ...]]:
    """The context and the sources."""
    return inputs.context, tuple(
        Documents({path: Document(**fields) for path, fields in files.items()}, name=name)
        for name, files in inputs.documents
    )
