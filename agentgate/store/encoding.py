"""An event as a row of format 1, and the chain of digests that shows an edited or missing row."""

import hashlib
import json
import zlib
from collections.abc import Mapping
from typing import get_args

from pydantic_core import PydanticSerializationError

from agentgate.core.events import Event

KINDS: Mapping[str, type[Event]] = {each.model_fields["kind"].default: each for each in get_args(Event)}

# Small events stay readable in any SQLite shell. Large ones are drafts and lists of claims, which shrink well.
_PLAIN_CHARS = 4000


def encode(event: Event) -> str | bytes:
    """Every field is written, so that a later release may change a default without changing the past."""
    try:
        text = event.model_dump_json()
    except PydanticSerializationError:  # half a Unicode character, as in a file name that is not UTF-8
        text = json.dumps(event.model_dump())
    return text if len(text) <= _PLAIN_CHARS else zlib.compress(text.encode(), 1)


def decode(body: str | bytes) -> Event:
    fields = json.loads(body if isinstance(body, str) else zlib.decompress(body))
    return KINDS[fields["kind"]].model_validate(fields)


def chained(previous: str, kind: str, body: str | bytes) -> str:
    """The digest of a row. `previous` is that of the row before or, for the first, the run's id."""
    link = hashlib.sha256(f"{previous}\n{kind}\n".encode())
    link.update(body if isinstance(body, bytes) else str(body).encode())
    return link.hexdigest()
