"""Finds private keys as people paste them: indented, quoted, escaped, re-wrapped, or cut short at either end."""

import binascii
import re
from collections.abc import Iterator

from agentgate.text.spans import Span

_ARMOUR = r"(?:[-–—]{1,5} ?)?(BEGIN|END)\s[A-Z0-9 ]{0,24}PRIVATE\sKEY(?: BLOCK)?(?: ?[-–—]{1,5})?"
_RUN = r"(?:[A-Za-z0-9+/=]|\\[/+=]){16,}+"
# What quoting, escaping, comments, diffs and numbered listings put between two lines of a key.
_GAP = r"""(?:\\+[nr]|<br ?/?>|&\#x?\w{1,3};|%0[AD]|\d{1,5}[\s:|]|\bb?["']|[\s"'`+,;>#*|\\/.…-]){0,200}+"""
_FIELDS = (
    r"(?:(?:Proc-Type|DEK-Info|Version|Comment|Charset): (?:\d,ENCRYPTED|[\w-]+,[0-9A-F]+|[^\n\\]{1,100})" + _GAP + ")"
)
_PADDED_END = r"[A-Za-z0-9+/]{1,15}={1,2}"
_LAST_LINE = r"""[A-Za-z0-9+/]{1,15}(?=[ \t]*(?:[\r\n"'`\\…]|\.\.\.|$))"""
# How the encodings of PKCS #8, PKCS #1, SEC 1 and OpenSSH keys begin. Public keys and certificates begin otherwise.
_OPENINGS = (
    "IBADANBgkqhkiG9w0BAQEFAASC",
    "IBAAKCA",
    "IBAAKBg",
    "MC4CAQAwBQYDK2V",
    "MHcCAQEE",
    "MIGHAgEAMBMG",
    "b3BlbnNzaC1rZXktdjE",
)
_ENCODED_ARMOUR = "LS0tLS1CRUdJTi"
_MAX_KEY_CHARS = 20_000
_FULL_LINE = 60

KIND = "a private key"
SITE = "|".join([r"PRIVATE\sKEY", *_OPENINGS, _ENCODED_ARMOUR, "Private-Lines: "])


def private_keys(text: str) -> Iterator[Span]:
    if "PRIVATE" in text:
        yield from _armoured(text)
    for opening in _OPENINGS:
        if opening in text:
            yield from _bare(text, opening)
    if _ENCODED_ARMOUR in text:  # a whole key file in base64, as in a kubeconfig
        for match in re.finditer(_ENCODED_ARMOUR + "[A-Za-z0-9+/]{66}", text):
            if b"PRIVATE KEY" in binascii.a2b_base64(match[0]):
                yield match.start(), _body_end(text, match.start())
    if "Private-Lines: " in text:  # PuTTY
        for match in re.finditer(rf"Private-Lines: \d+{_GAP}(?={_RUN})", text):
            yield match.start(), _body_end(text, match.end())


def _armoured(text: str) -> Iterator[Span]:
    marks = list(re.finditer(_ARMOUR, text))
    done = 0
    for mark, following in zip(marks, [*marks[1:], None], strict=False):
        if mark[1] == "END":
            if mark.start() >= done and (start := _body_start(text, done, mark.start())) is not None:
                yield start, mark.end()
        else:
            limit = following.start() if following else len(text)
            if (body := _body_after(text, mark.end(), limit)) is not None:
                end = _body_end(text, body)
                is_closed = following and following[1] == "END" and following.start() - end < _MAX_KEY_CHARS
                done = max(end, following.end()) if following and is_closed else end
                yield mark.start(), done
        done = max(done, mark.end())


def _body_after(text: str, start: int, limit: int) -> int | None:
    """Where key material begins after a header. Prose that only names the header has none."""
    direct = re.compile(f"{_GAP}{_FIELDS}{{0,4}}({_RUN})").match(text, start, limit)
    if direct and _looks_encoded(direct[1]):
        return direct.start(1)
    for run in re.compile(_RUN).finditer(text, start, min(limit, start + 400)):
        if len(run[0]) >= _FULL_LINE and _looks_encoded(run[0]) and text[run.start() - 1] not in ".:":
            return run.start()
    return None


def _looks_encoded(run: str) -> bool:
    """As against XXXXXXXXXXXXXXXX and YourPrivateKeyGoesHere."""
    is_words = re.fullmatch(r"(?:[A-Z]?[a-z]{2,12}+|[/=])++|[A-Z=]+", run.removeprefix("n")) is not None
    return run.startswith("MII") or (len(set(run)) > 3 and not is_words)


def _body_end(text: str, start: int) -> int:
    tail = rf"{_GAP}{_PADDED_END}|(?=\\|\r?\n[ \t>]*[\w+/]){_GAP}{_LAST_LINE}"
    lines = re.compile(rf"{_RUN}(?:{_GAP}{_RUN})*+(?:{tail})?").match(text, start)
    return lines.end() if lines else start


def _body_start(text: str, floor: int, end: int) -> int | None:
    """The start of the key material that leads up to a closing line whose opening one is missing."""
    runs = list(re.compile(_RUN).finditer(text, max(floor, end - _MAX_KEY_CHARS), end))
    start, is_key = end, False
    for run in reversed(runs):
        if not re.fullmatch(rf"{_GAP}(?:[A-Za-z0-9+/=]{{1,16}}{_GAP}){{0,2}}", text[run.end() : start]):
            break
        start, is_key = run.start(), is_key or _looks_encoded(run[0])
    return start if is_key else None


def _bare(text: str, opening: str) -> Iterator[Span]:
    done = 0
    for match in re.finditer(f"(?:MII...)?{opening}" if opening[0] == "I" else opening, text):
        if match.start() >= done and (opening[0] != "I" or match[0].startswith("MII")):
            done = _body_end(text, match.start())
            if done - match.start() >= _FULL_LINE:
                yield match.start(), done
