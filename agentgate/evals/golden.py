"""A golden set: claims, each with a source and whether that source supports it."""

import os
from pathlib import Path

from pydantic import Field, ValidationError

from agentgate.core.errors import InputError
from agentgate.core.records import Record
from agentgate.formats import decode
from agentgate.tools.tool import explain


class GoldenRow(Record):
    id: str | int = ""
    dataset: str = ""
    source: str = Field(pattern=r"\S")
    claim: str = Field(pattern=r"\S")
    supported: bool


def read_golden_set(path: str | os.PathLike[str]) -> list[GoldenRow]:
    """The rows of a JSON Lines file. A row with no `id` goes by its line."""
    try:
        text = decode(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    rows = []
    # Not `splitlines`, which would also cut at a U+2028 inside a string.
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = GoldenRow.model_validate_json(line)
        except ValidationError as error:
            raise InputError(
                f"{path}, line {number}: {explain(error)}. "
                'Each line is one JSON object with "source", "claim" and "supported".'
            ) from error
        rows.append(row if row.id != "" else row.but(id=f"line {number}"))
    if not rows:
        raise InputError(f"{path} has no rows. Write one JSON object a line.")
    return rows
