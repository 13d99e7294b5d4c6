"""A typed draft as text. It is JSON, and each leaf is a sentence under its path."""

import json
import re
from collections.abc import Collection, Iterator

from agentgate.text.outline import Block, Outline, Sentence
from agentgate.text.spans import Edit

NUMBER, CHOICE, TEXT = "number", "choice", "text"
"""A leaf's kind, in `Block.language`. A choice is one of the program's own words: a boolean, an enum or a literal."""

# A masked number is no JSON, and must still be found.
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[{}\[\]:,]|[^\s{}\[\]:,"]+')
_DECIMAL = re.compile(r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")


def outline_of_fields(text: str, choices: Collection[str] = ()) -> Outline:
    """`choices` are paths. A leaf that is null or empty states nothing, and has no sentence."""
    sentences = []
    for path, start, end in _leaves(text):
        is_string = text[start] == '"'
        start, end = start + is_string, end - is_string
        if (value := text[start:end]).strip() and (is_string or value != "null"):
            is_choice = path in choices or (not is_string and value in ("true", "false"))
            kind = NUMBER if _DECIMAL.fullmatch(value) else CHOICE if is_choice else TEXT
            sentences.append(Sentence(value, start, end, Block("item", start, end, (path,), language=kind)))
    return Outline(text, tuple(each.block for each in sentences), tuple(sentences))


def path_of(sentence: Sentence) -> str:
    return sentence.block.headings[0]


def edit_of_field(outline: Outline, at: int, new: str | None) -> Edit:
    """Puts `new` in place of the leaf at an offset, or null for None. A string stays a string."""
    leaf = outline.sentence_at(at)
    is_string = outline.text[leaf.start - 1 : leaf.start] == '"'
    written = json.dumps(new, ensure_ascii=False) if is_string or new is None else new
    return leaf.start - is_string, leaf.end + is_string, written


def _leaves(text: str) -> Iterator[tuple[str, int, int]]:
    steps: list[str | int | None] = []  # in an object, None until the next key is read
    for token in _TOKEN.finditer(text):
        mark = token[0]
        if mark in ("{", "["):
            steps.append(None if mark == "{" else 0)
        elif mark in ("}", "]"):
            steps.pop()
        elif mark == ",":
            steps[-1] = steps[-1] + 1 if isinstance(steps[-1], int) else None
        elif steps and steps[-1] is None:
            steps[-1] = json.loads(mark, strict=False) if "█" not in mark else mark.strip('"')
        elif mark != ":":
            yield ".".join(map(str, steps)), *token.span()
