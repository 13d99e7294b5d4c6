"""Finds and masks secrets in drafts, sources, tool results, reports, ledgers and recordings.

One pass finds the places where a secret may start, and `secret_patterns.py` looks closely only at those. Masking a
harmless value in a source costs one fact, but stopping a draft for one costs the run. So each secret says whether it
is certain: a generated value is, and so is the `hunter2` of `DB_PASSWORD=hunter2`. In a sample of code it is not.
Both are masked in sources, and only a certain one stops a draft. A masked text keeps its length and white space, so
every line and offset holds.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from agentgate.text import secret_patterns as patterns
from agentgate.text.normalise import Plain
from agentgate.text.spans import Pieces, Spans

MASK = "█"

# The quotes and comment marks between the lines of a key stay, so that the file around it still parses.
_KEY_MATERIAL = re.compile(r"(?:\\+[nr/+=]|[\w+/=–—-]){3,}")
_ESCAPE = r"(?:\\+[_.-]|&#\w{2,4};|\\u00[25][dDeEfF])"
_ESCAPED_RUN = re.compile(r"[\w\\.&#;=+/~-]*")
_ONE_VALUE = re.compile(r"\s*+(?![A-Za-z_.]+[=(][^=\s])(\S{1,4000}+)\s*")  # but not a setting or a call
_SHORTEST_TOKEN, _LONGEST_LEAD, _LONG_VALUE = 20, 2000, 200


class Secret(NamedTuple):
    start: int
    end: int
    kind: str
    is_certain: bool = True


def find_secrets(text: str) -> list[Secret]:
    """In order. They may overlap. A certain one is found wherever the text repeats it."""
    found = set(_found(text))
    if not found:
        return []
    kinds = {text[each.start : each.end]: each.kind for each in found if each.is_certain}
    known = Spans((each.start, each.end) for each in found if each.is_certain)
    repeats = (Secret(at, at + len(value), kinds[value]) for value, at in Pieces(kinds).places(text))
    return sorted([*found, *(each for each in repeats if not known.hold((each.start, each.end)))])


def find_secrets_in_file(path: str, text: str) -> list[Secret]:
    """As `find_secrets`. A file that holds one value is named by its path, as in `secrets/db_password.txt`."""
    found = find_secrets(text)
    if only := _ONE_VALUE.fullmatch(text):
        folders, _, file = path.rpartition("/")
        names = [*file.split("."), *(["secret"] if re.search(r"(?i)(?:^|/)secrets?$", folders) else [])]
        for each in (each for name in names for each in _secrets_in_field(name, only[1])):
            found.append(each._replace(start=only.start(1) + each.start, end=only.start(1) + each.end))
    return found


@cache
def _hints() -> Any:
    """RE2, since whole repositories pass through it, and `re` would take fifty times as long."""
    import re2

    options = re2.Options()
    options.encoding, options.never_capture = re2.Options.Encoding.LATIN1, True
    options.max_mem = 64 << 20  # in the default 8 MB its states are thrown away and built again, file after file
    hints = [patterns.PRIVATE_KEY_HINT, patterns.TOKEN_HINT, patterns.NAME_HINT, patterns.TITLE_HINT, rf"\w{_ESCAPE}"]
    return re2.compile("|".join(hints).encode(), options)


def _found(text: str) -> Iterator[Secret]:
    text = text.replace("：", "=")
    data = text.encode("ascii", "replace")  # a byte for each character, so the offsets hold
    # What one look has read through is not read again, which keeps the time linear.
    at = tokens_from = names_from = titles_from = escapes_from = 0
    has_key = False
    while hint := _hints().search(data, at):
        at = hint.start()
        has_key = has_key or re.compile(patterns.PRIVATE_KEY_HINT).match(text, at) is not None
        if at >= tokens_from:
            start, tokens_from, kind = patterns.token_at(text, at)
            yield from [Secret(start, tokens_from, kind)] if kind else ()
        for start, end, kind, grade in patterns.named_at(text, at) if at >= names_from else ():
            yield from [Secret(start, end, kind, grade == "certain")] if grade else ()
            names_from = max(names_from, end - _LONG_VALUE)
        if at >= titles_from and re.compile(patterns.TITLE_HINT).match(text, at):
            titles_from, cells = patterns.in_a_column(text, at)
            yield from (Secret(start, end, kind, grade == "certain") for start, end, kind, grade in cells if grade)
        if at >= escapes_from and text[at + 1] in "\\&":
            start, escapes_from = _run_around(text, at)
            yield from _unescaped(text, start, escapes_from)
        at += 1
    if has_key:
        yield from (Secret(start, end, patterns.PRIVATE_KEY) for start, end in patterns.private_keys(text))


def _run_around(text: str, at: int) -> tuple[int, int]:
    sides = (_ESCAPED_RUN.match(text[max(0, at - _LONGEST_LEAD) : at][::-1]), _ESCAPED_RUN.match(text, at))
    before, after = (len(side[0]) if side else 0 for side in sides)
    return at - before, at + after


def _unescaped(text: str, start: int, end: int) -> Iterator[Secret]:
    """Tokens as a reader sees them. Markdown inside JSON has each backslash doubled."""
    if end - start < _SHORTEST_TOKEN:
        return
    plain = Plain(re.sub(r"\\(?=\\+[_.-])", "\u200b", text[start:end]))
    done = 0
    for hint in re.finditer(f"(?={patterns.TOKEN_HINT})", plain.text):
        if hint.start() >= done:
            first, done, kind = patterns.token_at(plain.text, hint.start())
            left, right = plain.to_raw((first, done))
            yield from [Secret(start + left, start + right, kind)] if kind else ()


def has_mask(text: str | None) -> bool:
    return MASK * 4 in (text or "")


def masked(text: str, finds: Iterable[Secret]) -> str:
    pieces, done = [], 0
    for start, end, kind, _ in sorted(finds):
        if end > done:
            hidden = _KEY_MATERIAL if kind == patterns.PRIVATE_KEY else re.compile(r"\S+")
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
        finds[name, text] = [each for each in _secrets_in_field(name, text) if each.is_certain or not only_certain]
        # A password that is a plain word may well be a service's name too.
        values.update(value for each in finds[name, text] if re.search(r"\d", value := text[each.start : each.end]))
        return text

    def hide(name: str, text: str) -> str:
        repeats = (Secret(at, at + len(value), "") for value, at in pieces.places(text))
        return masked(text, [*finds[name, text], *repeats])

    _map_strings(data, look)
    if not any(finds.values()):
        return data
    pieces = Pieces([*values, *map(str.lower, values)])
    return _map_strings(data, hide)


def _secrets_in_field(name: str, text: str) -> Iterator[Secret]:
    yield from find_secrets(text)
    label = f'{name}: "'
    for each in find_secrets(f'{label}{text}"') if name and "\n" not in text else ():
        if len(label) <= each.start < each.end == len(label) + len(text):
            yield each._replace(start=each.start - len(label), end=len(text))


def _map_strings(data: Any, change: Callable[[str, str], str], name: str = "") -> Any:
    if isinstance(data, str):
        return change(name, data)
    if isinstance(data, Mapping):
        return {_map_strings(key, change): _map_strings(value, change, str(key)) for key, value in data.items()}
    return [_map_strings(each, change, name) for each in data] if isinstance(data, list | tuple) else data
