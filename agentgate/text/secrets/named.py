"""Values that are secret by where they stand: after a name such as PASSWORD, in a header, or in a URL."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from urllib.parse import unquote

from agentgate.text.secrets.values import Grade, grade_of_key, grade_of_password, is_random, share_of_words

Candidate = tuple[int, int, str, Grade]
"""A value's span, its kind, and how likely it is to be a secret."""

_PASSWORD, _CREDENTIAL = "a password", "a credential"

# RE2 reads everything down to SITE too, so it has no lookaround.
_JOIN = r"(?:\\*[_. -])?"
_KEY_OF = "api|secret|access|private|account|signing|encryption|master|license|subscription|app|auth|service|shared"
_WORD = rf"(?i:(?:{_KEY_OF}){_JOIN}key|pass(?:word|wd|phrase)?|pwd|secret|token|auth(?:orization)?|credentials?|bearer)"
_SUFFIX = rf"(?i:{_JOIN}(?:\d\d?|base|value|prod|production|staging|dev|live|old|new|b64|hex))?"
_NAME = rf"(?P<word>{_WORD}|_KEY|[?&;]sig|IDENTIFIED BY)(?:(?P<qualifier>(?:_[A-Z]+){{1,3}})|{_SUFFIX})"
_AFTER_NAME = r"""(?:\\*["']|`+|\*\*)?\]?"""
_ASSIGNS = r"(?:(?::? \w+(?:\[\w+\])?(?: \| \w+)? )?[ \t]*(?:=>|[:?]?=)|[ \t]*:(?:\*\*|-)?)[ \t]*"
# These may part a name from its value, and may as well not: a table, a sentence, a fallback, the next line, a call.
_LEADS_TO = (
    r"""(?:[ \t]*(?:,?\s+(?:\\*["'])?value(?:\\*["'])?[:=]| (?:is|to|or|defaults to):? |,|\|\|?|\?\?|>| )[ \t]*"""
    rf"|{_ASSIGNS}(?:(?:[|>]-?|\()?\r?\n[ \t]+|\w+\((?:default=)?))"
)
_SCHEME = r"(?i:bearer|basic|token|bot|api-?key|key) +"
_BEFORE_USER = r"""(?::\\?/\\?/| (?:-u|--user) ["']?)"""
SITE = (
    rf"""{_NAME}{_AFTER_NAME}(?:{_ASSIGNS}(?:[bru]?\\*["'`][^"'`\n]{{6}}|[^\s"'`]{{6}})"""
    rf"""|(?:{_ASSIGNS}|{_LEADS_TO})(?:[bru]?\\*["'`])?(?:{_SCHEME})?[^\s"'`(),;]{{12}})"""
    rf"""|{_BEFORE_USER}[^\s:/"']*:[^\s"']{{6}}"""
)

_QUOTED = r"""[bru]?(?P<quote>\\*["']|`+)(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\\\n])){1,4000}+)(?P=quote)"""
_BARE = r"""(?!=)(?:(?![;&,][A-Za-z_ ]{2,30}[=:])[^\s"'`<>\\]|\\+[_*.~#!$&+=/-]){1,4000}+"""
_AFTER_USER = rf"""{_BEFORE_USER}(?P<user>[^\s:/"']{{0,200}}):(?!\d{{1,5}}[/?#,])(?P<rest>[^\s"'`]{{1,500}})"""
_LONGEST_LEAD = 80
_NAME_BACKWARDS = re.compile(r"(?:(?![nrt]\\)[\w.\\-])*")
_OPENS_A_LINE = re.compile(r"""(?:^|\n|\\n|\d: )[ \t>#$+-]*(?:export |set |ENV )?["'`]?$""")
_IS_CHOSEN = re.compile(r"pass|pwd|secret|api")
_IS_NO_SECRET = re.compile(
    r"(?i)(?:public(?:_?key)?|publishable|site|next|page|pagination|continuation|cursor|sync|resume|request|change"
    r"|idempotency|cache|gpg)[_.-]?(?:token|key)|OLDPWD"
    r"|_(?:ID|NAME|FILE|PATH|DIR|UR[LI]|ARN|HASH|SHA|FINGERPRINT|ADDRESS|CHARS|ALPHABET|PATTERN|REGEX|RE|VERSION)$"
)
_EXPRESSION = re.compile(r"[!?*&@$:(\[+-]*[A-Za-z_$][\w$]*(?:[(\[{]|(?:\??\.|->|::|\|\||&&|[=?:+*/!])[\w$(\[!=]|$)")
_NAMES_A_SECRET = re.compile(r"[Pp]ass|[Ss]ecret|[Tt]oken|[Kk]ey(?![a-rt-z])|[Aa]uth|[Cc]red|[Hh]ash")


@cache
def _patterns() -> list[re.Pattern[str]]:
    value = rf"(?:{_QUOTED}|(?P<bare>(?:{_SCHEME})?{_BARE}))"
    return [re.compile(rf"(?P<name>{_NAME}){_AFTER_NAME}(?P<gap>{gap}){value}") for gap in (_ASSIGNS, _LEADS_TO)]


def named_at(text: str, at: int) -> Iterator[Candidate]:
    if text[at] in ": ":
        yield from _after_user(text, at)
        return
    for is_assigned, pattern in zip((True, False), _patterns(), strict=True):
        if not (match := pattern.match(text, at)) or not (kind := _kind(match, name := _whole_name(match))):
            continue
        start, end = _value_span(match, name)
        value, grade = text[start:end], None
        if text[start - 6 : start].lower() == "basic ":
            grade = _grade_of_basic(value)
        elif match["quoted"] or not _is_code(match, name, start, end):
            # With no space after a colon, it is as often a part of an address or of a cache key.
            is_plain = is_assigned and (match["quoted"] or match["gap"] != ":")
            is_password = kind == _PASSWORD and (is_plain or is_random(value))
            grade = grade_of_password(value) if is_password else grade_of_key(value)
        yield start, end, kind, grade


def _after_user(text: str, at: int) -> Iterator[Candidate]:
    """As in a URL, or in curl's `-u`."""
    if not (match := re.compile(_AFTER_USER).match(text, at)):
        return
    password, start = match["rest"], match.start("rest")
    if text[at] == ":":  # the last @ before the path, but people leave a slash in a password unescaped too
        password = password.partition("/")[0].rpartition("@")[0] or password.rpartition("@")[0]
    grade = grade_of_key(password) if "/" in password else grade_of_password(unquote(password))
    yield start, start + len(password), _PASSWORD, None if password == match["user"] else grade


def _whole_name(match: re.Match[str]) -> str:
    before = _NAME_BACKWARDS.match(match.string[max(0, match.start() - _LONGEST_LEAD) : match.start()][::-1])
    return (before[0][::-1] if before else "") + match["name"]


def _kind(match: re.Match[str], name: str) -> str | None:
    word, before = match["word"], name[: -len(match["name"])]
    ends_another_word = word.lower() in ("pass", "auth") and re.search(r"(?i)(?:by|com|sur|multi|one)$", before)
    is_user_of_url = match.string.endswith("//", 0, match.end("name") - len(name)) and match["gap"] == ":"
    if ends_another_word or is_user_of_url or _IS_NO_SECRET.search(name):
        return None
    return _PASSWORD if _IS_CHOSEN.match(word.lower()) and not match["qualifier"] else _CREDENTIAL


def _value_span(match: re.Match[str], name: str) -> tuple[int, int]:
    """Without its scheme. Unless it has quotes or a line of its own, punctuation ends it."""
    text, (start, end) = match.string, match.span("quoted" if match["quoted"] else "bare")
    if scheme := re.compile(_SCHEME).match(text, start, end):
        start = scheme.end()
    if match["quoted"]:
        return start, end
    value, name_start = text[start:end], match.end("name") - len(name)
    if not _OPENS_A_LINE.search(text[max(0, name_start - _LONGEST_LEAD) : name_start]):
        value = re.split(r"[,;|]|[)\]}](?![\w!@#$%^&*=+-])", value, maxsplit=1)[0]
    return start, start + len(value if value.endswith("...") else value.rstrip(".,;:"))


def _is_code(match: re.Match[str], name: str, start: int, end: int) -> bool:
    """Whether a value without quotes is a variable, a type, a call, a number or the first word of a remark."""
    text, value = match.string, match.string[start:end]
    is_last = re.match(r"""[ \t]*(?:$|[\r\n#`"';]|\\[nr"])""", text[end : end + 40]) is not None
    is_setting = name.isupper() and match["gap"] in ("=", ": ")  # as in a shell, a dotenv file or YAML
    if value.lstrip("-").isdecimal():
        return not (match["gap"] in ("=", ": ") and is_last and text[match.end("name")] in "=:")
    if not _EXPRESSION.match(value):
        return not (is_last or re.search(r"\d", value))
    if is_setting and is_last and value[-1] not in ")]" and not _NAMES_A_SECRET.search(value):
        return not (re.search(r"\d", value) or is_random(value) or (value.isalpha() and value.islower()))
    if _NAMES_A_SECRET.search(value) and share_of_words(value) > 0.3 and not (is_setting and value[0].isupper()):
        return not (is_random(value, 20) and share_of_words(value) < 0.4)
    if not value.isalnum():
        return not is_random(value, 12 if re.fullmatch(r"[\w/+=-]+", value) else 20) and not _is_jumble(value)
    return not (is_random(value) or (re.search(r"\d", value) and (is_last or value[0].isupper())))


def _is_jumble(value: str) -> bool:
    """Letters, digits and signs in an order that no language has."""
    is_mixed = len(re.findall(r"(?=[A-Za-z]\d+[A-Za-z]|[a-z][A-Z]{2}|[a-z0-9][@#$^][a-z0-9])", value)) > 1
    return is_mixed and share_of_words(value) < 0.4 and not re.search(r"\|\||^[\w.]+\((?:.*\))?$", value)


def _grade_of_basic(value: str) -> Grade:
    with suppress(ValueError):
        _, colon, password = base64.b64decode(value + "==").decode().partition(":")
        if colon:
            return grade_of_password(password)
    return grade_of_key(value)
