"""The ledger as JSON. Every later release must open what this one writes: add fields, and never change one."""

import json
from typing import Literal

from pydantic import NonNegativeInt, ValidationError

from agentgate.core.errors import InputError
from agentgate.core.findings import Finding, RefusedFinding
from agentgate.core.records import Record
from agentgate.tools.tool import explain

FORMAT_VERSION = 1


class StoredLedger(Record):
    format: Literal["agentgate-ledger"] = "agentgate-ledger"
    format_version: int = FORMAT_VERSION
    gating_fields: tuple[str, ...]
    justification_floor: NonNegativeInt
    upstreams: dict[str, tuple[str, ...]]
    findings: tuple[Finding, ...]
    refusals: tuple[RefusedFinding, ...]


def finding_id(number: int) -> str:
    return f"F{number}"


def parse(text: str | bytes) -> StoredLedger:
    if not isinstance(text, str | bytes):
        raise InputError(f"from_json takes the JSON itself, not a {type(text).__name__}. Read the file first.")
    try:
        data = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
    except (ValueError, RecursionError) as error:
        raise damaged(f"it is not valid JSON ({error})") from error
    if not isinstance(data, dict) or data.get("format") != "agentgate-ledger":
        raise InputError("This JSON is not a ledger. Give what Ledger.to_json wrote; a graded report cannot be loaded.")
    version = data.get("format_version")
    if type(version) is not int or version < 1:
        raise damaged("it has no format version")
    if version > FORMAT_VERSION:
        raise InputError(
            f"This ledger has format version {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade agentgate-verify."
        )
    try:
        stored = StoredLedger.model_validate(data)
    except ValidationError as error:
        raise damaged(explain(error)) from error
    for number, finding in enumerate(stored.findings, 1):
        if finding.id != finding_id(number):
            raise damaged(f"{finding_id(number)} is missing or out of place")
    return stored


def damaged(why: str) -> InputError:
    return InputError(f"This ledger is damaged: {why}. Restore it from a copy.")
