"""Hides secrets. A text keeps its length and its white space, so every line and offset stays true."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from agentgate.text.secrets import private_keys
from agentgate.text.secrets.finder import Secret, find_secrets
from agentgate.text.spans import Pieces

MASK = "█"

# The quotes and comment marks between the lines of a key stay, so that the file around it still parses.
_KEY_MATERIAL = re.compile(r"(?:\\+[nr/+=]|[\w+/=–—-]){3,}")


def has_mask(text: str | None) -> bool:
    return MASK * 4 in (text or "")


def masked(text: str, finds: Iterable[Secret]) -> str:
    pieces, done = [], 0
    for start, end, kind, _ in sorted(finds):
        if end > done:
            hidden = _KEY_MATERIAL if kind == private_keys.KIND else re.compile(r"\S+")
            pieces += [text[done:start], hidden.sub(lambda run: MASK * len(run[0]), text[max(start, done) : end])]
            done = end
    return "".join([*pieces, text[done:]])


def mask_secrets(text: str) -> str:
    return masked(text, find_secrets(text))


def mask_data(data: Any, *, only_certain: bool = False) -> Any:
    """JSON values with their strings masked. A key counts as its value's name, and a find is masked in every field."""
    values: set[str] = set()
    finds: dict[tuple[str, str], list[Secret]] = {}

    def look(name: str, text: str) -> str:
        finds[name, text] = [each for each in _under(name, text) if each.is_certain or not only_certain]
        # A password that is a plain word may well be a service's name too.
        values.update(value for each in finds[name, text] if re.search(r"\d", value := text[each.start : each.end]))
        return text

    def hide(name: str, text: str) -> str:
        repeats = (Secret(at, at + len(value), "") for value, at in pieces.places(text))
        return masked(text, [*finds[name, text], *repeats])

    _each_string(data, look)
    if not any(finds.values()):
        return data
    pieces = Pieces([*values, *map(str.lower, values)])
    return _each_string(data, hide)


def _under(name: str, text: str) -> Iterator[Secret]:
    yield from find_secrets(text)
    label = f'{name}: "'
    for each in find_secrets(f'{label}{text}"') if name and "\n" not in text else ():
        if len(label) <= each.start < each.end == len(label) + len(text):
            yield each._replace(start=each.start - len(label), end=len(text))


def _each_string(data: Any, change: Callable[[str, str], str], name: str = "") -> Any:
    if isinstance(data, str):
        return change(name, data)
    if isinstance(data, Mapping):
        return {_each_string(key, change): _each_string(value, change, str(key)) for key, value in data.items()}
    return [_each_string(each, change, name) for each in data] if isinstance(data, list | tuple) else data
