"""What a value looks like: generated, chosen by a person, or a stand-in for a real one."""

import base64
import hmac
import re
from typing import Literal

from agentgate.text.words import FILLER

Grade = Literal["certain", "likely"] | None

_MADE_UP = re.compile(r"(?i)example|xxxxx|your[_-]|placeholder|redacted|changeme|abcdef|123456|000000|(.)\1{7}")
_TUTORIAL_KEYS = (b"secret", b"your-256-bit-secret", b"a-string-secret-at-least-256-bits-long")
_POINTS_ELSEWHERE = re.compile(
    r"""^[$%#]?\{.*\}$ | \$\{\w | \$\([a-z] | \{\{ | \{[a-z_.]*(?:\}|$) | ^%\w+%$ | %\(\w+\) | ^%s  # a template
    | ^\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+[A-Za-z_]*\d?)$  # a variable
    | <[\w -]+> | ^\[.*\]$ | ^\(.*\)$ | \.\.\. | … | \*\*\* | █  # something left out
    | ^[.~]{0,2}/(?:[\w.-]+/[a-z_.-]{2,}\b|[a-z]+$) | :// | ^arn: | ^[-:.]+[a-z-]+$  # a path, an address, an option
    | \[a-z | \[A-Z | \(\?:  # a pattern
    | ^pk_(?:live|test)_  # meant to be published""",
    re.VERBOSE,
)
_STAND_IN = re.compile(
    r"(?i)pass|pwd|secret|token|key|credential|auth|change|replace|your|dummy|fake|sample|test|demo|here|string|value"
    r"|^(?:postgres(?:ql)?|default|required|optional|undefined|unknown|boolean|hidden|enabled|disabled)$"
)
_FOR_SHOW = re.compile(r"(?i)\\[a-z]|(?<![a-z0-9])(?:test|fake|dummy|sample)[_-]")
_LEET = str.maketrans("@4310$5", "aaeioss")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_WORD = re.compile(
    r"(?i)(?=.*[aeiouy])(?!.*(?:[^aeiouy]{5}|q[^ul]|[jvz][^aeiouysz]|[^aeiouyn]x|[^aeiouynbd]j))[a-z]{3,}"
)
_SHORTEST_PASSWORD, _SHORTEST_KEY = 6, 16


def is_made_up(value: str) -> bool:
    return len(set(value)) <= 3 or _MADE_UP.search(value) is not None


def is_tutorial_jwt(token: str) -> bool:
    """Whether it is signed with a key that everybody knows."""
    signed, _, signature = token.encode("ascii", "replace").rpartition(b".")
    digests = (hmac.digest(key, signed, "sha256") for key in _TUTORIAL_KEYS)
    return token.startswith("eyJ") and signature in (base64.urlsafe_b64encode(each).rstrip(b"=") for each in digests)


def share_of_words(value: str) -> float:
    """How much of its letters and digits could be read aloud: most of an identifier, and a fifth of a random key."""
    spoken = sum(len(piece) for piece in _PIECE.findall(value) if _WORD.fullmatch(piece))
    return spoken / max(sum(map(str.isalnum, value)), 1)


def is_random(value: str, shortest: int = 12) -> bool:
    """Whether it holds that many letters and digits in a row that no person would choose."""
    runs = re.findall(rf"[A-Za-z0-9]{{{shortest},}}", value)
    return any(share_of_words(run) < (0.55 if len(run) < 16 else 0.7) for run in runs)


def grade_of_key(value: str) -> Grade:
    """Keys and tokens are always generated."""
    if len(value) < _SHORTEST_KEY or " " in value or _is_no_value(value):
        return None
    if is_random(value) or (share_of_words(value) < 0.5 and re.search(r"[a-zA-Z]\d+[a-zA-Z]", value)):
        return "likely" if _FOR_SHOW.search(value) else "certain"
    return None


def grade_of_password(value: str) -> Grade:
    """People choose passwords, so words can be one. But so do the writers of manuals."""
    if len(value) < _SHORTEST_PASSWORD or _is_no_value(value):
        return None
    is_for_show = _STAND_IN.search(value.translate(_LEET)) and not is_random(value, 20)
    if " " in value:  # a passphrase, as against a message or a label
        is_phrase = value.islower() and value.count(" ") >= 3 and FILLER.isdisjoint(value.split())
        return "likely" if is_phrase and not is_for_show else None
    if is_for_show and share_of_words(value.translate(_LEET)) > 0.6:
        return "likely" if re.search(r"\d", value) else None
    if grade := grade_of_key(value):
        return grade
    if not re.search("[A-Za-z0-9]", value):
        return None
    is_mixed = all(re.search(kind, value) for kind in ("[a-z]", "[A-Z]", r"\d"))
    if len(value) >= 12:
        return "certain" if is_mixed or is_random(value) else "likely"
    return "certain" if len(value) >= 8 and is_mixed and share_of_words(value) < 0.35 else "likely"


def _is_no_value(value: str) -> bool:
    return _POINTS_ELSEWHERE.search(value) is not None or is_made_up(value) or is_tutorial_jwt(value)
