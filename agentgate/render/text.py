"""What all formats share: their options, and escaping, so that untrusted text cannot act on a terminal or a CI log."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel

# Controls, the characters that reorder or hide text, line separators and halves of surrogate pairs.
# The two joiners stay: Persian, Indic scripts and emoji are spelled with them.
_UNSAFE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ud800-\udfff\ufeff\ufff9-\ufffb"
    r"\ufffe\uffff\U000e0000-\U000e007f]"
)


class RenderOptions(NamedTuple):
    width: int
    color: bool
    verbose: bool = False


def write_json(records: Sequence[BaseModel], options: RenderOptions) -> str:
    """The `json` format: one record a line."""
    lines = (json.dumps(each.model_dump(), ensure_ascii=False, separators=(",", ":")) for each in records)
    return "".join(inert_json(line) + "\n" for line in lines)


def printable(text: str, *, keep_lines: bool = False) -> str:
    """`text` with terminal escapes and invisible controls spelled out, as `\\x1b`. One line unless `keep_lines`."""
    text = _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
    return text if keep_lines else re.sub(r"[ \t\n]+", " ", text).strip(" ")


def inert_json(text: str) -> str:
    """The same JSON, with an escape for each character that could split a line or act on a terminal."""

    def escaped(found: re.Match[str]) -> str:
        units = found[0].encode("utf-16-be", "surrogatepass").hex(" ", 2)
        return "".join(f"\\u{unit}" for unit in units.split())

    return _UNSAFE.sub(escaped, text).replace("##[", "##\\u005b").replace("##vso[", "##vso\\u005b")


def inert_log(text: str) -> str:
    """A CI runner obeys `::error` at the start of a log's line, indented or not, and `##[error]` anywhere in it."""
    lines = (line.replace("::", "\\::", 1) if line.lstrip().startswith("::") else line for line in text.split("\n"))
    return "\n".join(lines).replace("##[", "##\\[").replace("##vso[", "##vso\\[")


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def some(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
