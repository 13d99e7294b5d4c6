"""A typed draft as text. It is JSON, and each leaf is a sentence under its path."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from decimal import Decimal

from agentgate.text.facts import Statement
from agentgate.text.outline import Block, Outline, Sentence
from agentgate.text.spans import Edit

NUMBER, CHOICE, TEXT = "number", "choice", "text"
"""A leaf's kind, in `Block.language`. A choice is one of the program's own words: a boolean, an enum or a literal."""

# A masked number is no JSON, and must still be found.
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[{}\[\]:,]|[^\s{}\[\]:,"]+')
_DECIMAL = re.compile(r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
_DATETIME = re.compile(r"(\d{4}-\d\d-\d\dT)?(\d\d:\d\d:\d\d)(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)?")
_DURATION = re.compile(r"P(?=.*\d)(?:(\d{1,9})Y)?(?:(\d{1,3})D)?(?:T(?:(\d\d?)H)?(?:(\d\d?)M)?(?:(\d\d?)S)?)?")
_SECONDS = {"years": 365 * 86_400, "days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}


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


def statement_of_field(quote: str, leaf: Sentence, *, may_be_prose: bool = False, quoted: str = "") -> Statement:
    """What a leaf states, without JSON's own spelling of it, unless the `quoted` evidence has that too."""
    kind, written = leaf.block.language, quote
    with suppress(ValueError):
        written = json.loads(f'"{quote}"')
    if kind == CHOICE:  # `in_transit` is the program's spelling, which no source need share
        written = written.replace("_", " ").lower()
    elif moment := _DATETIME.fullmatch(written):  # the zone takes a reading, and midnight is how a date is stored
        day, time = (moment[1] or "")[:-1], moment[2]
        written = day if day and time == "00:00:00" else f"{day} {time}".strip()
    elif written not in quoted:
        written = _as_a_figure(written)
    statement = Statement(
        written,
        opens_sentence=may_be_prose and written.endswith((".", "!", "?")),
        coarsest=Decimal("0.01") if kind == NUMBER else None,  # an amount is never rounded off
    )
    # A choice is a reading in any case, so it needs this only where it has nothing else to compare.
    if kind != CHOICE or not statement.other_words:
        statement.take_whole()
    return statement


def _as_a_figure(written: str) -> str:
    """A duration in its largest whole unit, and a float without its exponent or its binary noise."""
    if duration := _DURATION.fullmatch(written):
        total = sum(int(count or 0) * size for count, size in zip(duration.groups(), _SECONDS.values(), strict=True))
        return next(f"{total // size} {unit}" for unit, size in list(_SECONDS.items())[1:] if total % size == 0)
    if _DECIMAL.fullmatch(written) and repr(float(written)) == written:
        return f"{Decimal(f'{float(written):.15g}'):f}"
    return written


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
