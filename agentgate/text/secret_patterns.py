"""What secrets look like: private keys, vendors' tokens, and values under a name such as PASSWORD.

Each has a `*_HINT`, a cheap pattern for where one may start, and a function that looks closely there.
`secrets.py` runs the hints with RE2, so they use no lookaround.
"""

import base64
import binascii
import hmac
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Literal
from urllib.parse import unquote

from agentgate.text.spans import Span
from agentgate.text.words import FILLER

Grade = Literal["certain", "chosen", "likely"] | None
"""A chosen value looks like a person's own password, and is certain in some places. A likely one may be an example."""

# Whether a value was generated, was chosen by a person, or is a placeholder.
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
_PLACEHOLDER_WORD = re.compile(
    r"(?i)pass|pwd|secret|token|credential|auth|change|replace|your|dummy|fake|sample|demo|string|value"
    r"|(?:(?<![a-z])|my|api|(?-i:(?=[A-Z][a-z])))(?:key|test|here)"  # but not in monkey or latest
    r"|^(?:postgres(?:ql)?|default|required|optional|undefined|unknown|boolean|hidden|enabled|disabled)$"
)
_TEST_VALUE = re.compile(r"(?i)\\[a-z]|(?<![a-z0-9])(?:test|fake|dummy|sample)[_-]")
_LEET = str.maketrans("@4310$5", "aaeioss")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PRONOUNCEABLE = re.compile(
    r"(?i)(?=.*[aeiouy])(?!.*(?:[^aeiouy]{5}|q[^ul]|[jvz][^aeiouysz]|[^aeiouyn]x|[^aeiouynbd]j))[a-z]{3,}"
)
_SHORTEST_PASSWORD, _SHORTEST_KEY = 6, 16


def _is_made_up(value: str) -> bool:
    return len(set(value)) <= 3 or _MADE_UP.search(value) is not None


def _is_tutorial_jwt(token: str) -> bool:
    """Whether it is signed with a key that everybody knows."""
    signed, _, signature = token.encode("ascii", "replace").rpartition(b".")
    digests = (hmac.digest(key, signed, "sha256") for key in _TUTORIAL_KEYS)
    return token.startswith("eyJ") and signature in (base64.urlsafe_b64encode(each).rstrip(b"=") for each in digests)


def _share_of_words(value: str) -> float:
    """How much of its letters and digits could be read aloud: most of an identifier, and a fifth of a random key."""
    spoken = sum(len(piece) for piece in _PIECE.findall(value) if _PRONOUNCEABLE.fullmatch(piece))
    return spoken / max(sum(map(str.isalnum, value)), 1)


def _is_random(value: str, shortest: int = 12) -> bool:
    """Whether it holds that many letters and digits in a row that no person would choose."""
    runs = re.findall(rf"[A-Za-z0-9]{{{shortest},}}", value)
    return any(_share_of_words(run) < (0.55 if len(run) < 16 else 0.7) for run in runs)


def _grade_of_key(value: str) -> Grade:
    """Keys and tokens are always generated."""
    if len(value) < _SHORTEST_KEY or " " in value or _is_no_value(value):
        return None
    if _is_random(value) or (_share_of_words(value) < 0.5 and re.search(r"[a-zA-Z]\d+[a-zA-Z]", value)):
        return "likely" if _TEST_VALUE.search(value) else "certain"
    return None


def _grade_of_password(value: str) -> Grade:
    """People choose passwords, so words can be one. But so do the writers of manuals."""
    if len(value) < _SHORTEST_PASSWORD or _is_no_value(value.replace("123456", "")):
        return None
    is_placeholder = _PLACEHOLDER_WORD.search(value.translate(_LEET)) and not _is_random(value, 20)
    if " " in value:  # a passphrase, as against a message or a label
        is_phrase = value.islower() and value.count(" ") >= 3 and FILLER.isdisjoint(value.split())
        return "likely" if is_phrase and not is_placeholder else None
    if is_placeholder and _share_of_words(value.translate(_LEET)) > 0.6:
        return "likely" if re.search(r"\d", value) else None
    if grade := _grade_of_key(value):
        return grade
    if not re.search("[A-Za-z0-9]", value):
        return None
    is_mixed = all(re.search(kind, value) for kind in ("[a-z]", "[A-Z]", r"\d"))
    is_long = len(value) >= 12
    if (is_mixed and (is_long or (len(value) >= 8 and _share_of_words(value) < 0.35))) or _is_random(value):
        return "likely" if "123456" in value else "certain"
    return "chosen" if re.search(r"\d", value) and "123" not in value and not is_placeholder else "likely"


def _is_no_value(value: str) -> bool:
    return _POINTS_ELSEWHERE.search(value) is not None or _is_made_up(value) or _is_tutorial_jwt(value)


# Private keys as people paste them: indented, quoted, escaped, re-wrapped, or cut short at either end.
_ARMOUR = r"(?:[-–—]{1,5} ?)?(BEGIN|END)\s[A-Z0-9 ]{0,24}PRIVATE\sKEY(?: BLOCK)?(?: ?[-–—]{1,5})?"
_RUN = r"(?:[A-Za-z0-9+/=]|\\[/+=]){16,}+"
# What quoting, escaping, comments, diffs and numbered listings put between two lines of a key.
_LINE_GAP = r"""(?:\\+[nr]|<br ?/?>|&\#x?\w{1,3};|%0[AD]|\d{1,5}[\s:|]|\bb?["']|[\s"'`+,;>#*|\\/.…-]){0,200}+"""
_FIELD = r"(?:Proc-Type|DEK-Info|Version|Comment|Charset): (?:\d,ENCRYPTED|[\w-]+,[0-9A-F]+|[^\n\\]{1,100})"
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

PRIVATE_KEY = "a private key"
PRIVATE_KEY_HINT = "|".join([r"PRIVATE\sKEY", *_OPENINGS, _ENCODED_ARMOUR, "Private-Lines: "])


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
        for match in re.finditer(rf"Private-Lines: \d+{_LINE_GAP}(?={_RUN})", text):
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
    direct = re.compile(f"{_LINE_GAP}(?:{_FIELD}{_LINE_GAP}){{0,4}}({_RUN})").match(text, start, limit)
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
    tail = rf"{_LINE_GAP}{_PADDED_END}|(?=\\|\r?\n[ \t>]*[\w+/]){_LINE_GAP}{_LAST_LINE}"
    lines = re.compile(rf"{_RUN}(?:{_LINE_GAP}{_RUN})*+(?:{tail})?").match(text, start)
    return lines.end() if lines else start


def _body_start(text: str, floor: int, end: int) -> int | None:
    """The start of the key material that leads up to a closing line whose opening one is missing."""
    runs = list(re.compile(_RUN).finditer(text, max(floor, end - _MAX_KEY_CHARS), end))
    start, is_key = end, False
    for run in reversed(runs):
        if not re.fullmatch(rf"{_LINE_GAP}(?:[A-Za-z0-9+/=]{{1,16}}{_LINE_GAP}){{0,2}}", text[run.end() : start]):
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


# Tokens that their form gives away.
_ALNUM, _URL_SAFE, _BASE64, _HEX = "[A-Za-z0-9]", "[A-Za-z0-9_-]", "[A-Za-z0-9+/=]", "[a-f0-9]"
_DOTTED = rf"(?:\.{_URL_SAFE}+)*"
_MODEL_KEY, _CLOUD_KEY, _SERVICE_TOKEN = "a model vendor's API key", "a cloud vendor's key", "a service's token"
_JWT, _AZURE_KEY = "a JWT", "an Azure key"

# The kind, a prefix that RE2 can read too, and the body. Vendors lengthen their keys, so a body has no upper limit.
_TOKEN_FORMS = (
    (_MODEL_KEY, "sk-(?:ant|proj|svcacct|admin|or|lf|None)-|nvapi-|tgp_v1_|pcsk_|wandb_v1_", f"{_URL_SAFE}{{32,}}"),
    (_MODEL_KEY, "c?sk[-_]|gsk_|pplx-|r8_|hf_|api_org_|tvly-(?:dev-|prod-)?", f"{_ALNUM}{{32,}}"),
    (_MODEL_KEY, "xai-|lsv2_(?:pt|sk)_", "[A-Za-z0-9_]{40,}"),
    (_MODEL_KEY, "fw_", f"{_ALNUM}{{22,}}"),
    (_MODEL_KEY, "ABSK|bedrock-api-key-", f"{_BASE64}{{60,}}"),
    ("an AWS access key", "A[KS]IA", r"[A-Z0-9]{16}\b"),
    ("a Google key", r"AIza|GOCSPX-|ya29\.(?:c\.)?", f"{_URL_SAFE}{{28,}}"),
    (_AZURE_KEY, r"JQQJ99|\dQ~", "[A-Za-z0-9_~.+/=-]{20,60}[A-Za-z0-9=]"),
    (_CLOUD_KEY, "do[opr]_v1_|dapi|sbp_|pul-", f"{_HEX}{{32,}}"),
    (_CLOUD_KEY, "cf(?:k|ut|at|ast)_|vc[pikar]_|LTAI|pnu_", f"{_ALNUM}{{20,}}"),
    (_CLOUD_KEY, r"sb_secret_|HRKU-|fo1_|hv[sb]\.|pscale_(?:tkn|pw|oauth)_|tskey-|dckr_pat_", f"{_URL_SAFE}{{24,}}"),
    (_CLOUD_KEY, "fm2_|glc_", f"{_BASE64}{{60,}}"),
    ("a GitHub token", "gh[pousr]_|github_pat_", "[A-Za-z0-9_]{36,}"),
    ("a GitLab token", "gl(?:pat|dt|rt|ptt|oas)-", f"{_URL_SAFE}{{20,}}{_DOTTED}"),
    ("a Slack token", "xox[abeprs]-|xapp-", r"\d[A-Za-z0-9-]{24,}"),
    ("a Slack webhook", r"hooks\.slack\.com/services/", r"T\w{8,12}/B\w{8,12}/\w{24,}"),
    ("a Discord webhook", r"discord(?:app)?\.com/api/webhooks/", rf"\d{{17,20}}/{_URL_SAFE}{{60,}}"),
    ("a Stripe key", "[sr]k_live_|whsec_", f"{_ALNUM}{{24,}}"),
    ("a package registry's token", "npm_|rubygems_", f"{_ALNUM}{{36,}}"),
    ("a package registry's token", "pypi-AgE", f"{_URL_SAFE}{{50,}}"),
    (_SERVICE_TOKEN, r"shp(?:at|ca|pa|ss)_|lin_api_|ntn_|sntryu_|glsa_|dp\.[ps]t\.", "[A-Za-z0-9_]{32,}"),
    (_SERVICE_TOKEN, r"SG\.", rf"{_URL_SAFE}{{22}}\.{_URL_SAFE}{{43}}"),
    (_SERVICE_TOKEN, r"\d{8,10}:AA", f"{_URL_SAFE}{{33,}}"),
    ("an age key", "AGE-SECRET-KEY-1", "[A-Z0-9]{58}"),
    (_JWT, "eyJ", f"{_URL_SAFE}{{8,}}{_DOTTED}"),
)
TOKEN_HINT = f"(?:{'|'.join(prefix for _, prefix, _ in _TOKEN_FORMS)})[A-Za-z0-9_~.+/=-]{{16}}"
_OPENS_A_WORD = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_AZURE_LEAD = rf"{_OPENS_A_WORD}(?<!%)(?!(?<=\\)[nrt])(?:[A-Za-z0-9+/]{{32,76}}(?=JQQJ99)|[\w~.-]{{3}}(?=\dQ~))"


@cache
def _token_pattern() -> re.Pattern[str]:
    forms = (
        f"{'' if kind == _AZURE_KEY else _OPENS_A_WORD}(?:{prefix})({body})" for kind, prefix, body in _TOKEN_FORMS
    )
    return re.compile("|".join(forms))


def token_at(text: str, at: int) -> tuple[int, int, str | None]:
    """The span of whatever has a token's form there, and its kind. A placeholder has no kind."""
    if not (match := _token_pattern().match(text, at)) or not match.lastindex:
        return at, at, None
    kind, body = _TOKEN_FORMS[match.lastindex - 1][0], match[match.lastindex]
    if kind == _JWT:
        return at, match.end(), kind if _is_signed(match[0]) else None
    if kind == _AZURE_KEY:  # its mark stands in the middle
        leads = re.compile(_AZURE_LEAD).finditer(text, max(0, at - 76), match.end())
        if not (lead := next((each for each in leads if each.end() == at), None)):
            return at, match.end(), None
        at, body = lead.start(), lead[0] + body[:8]
    is_words = not (body.isupper() and body.isalnum()) and _share_of_words(body) > 0.8
    return at, match.end(), None if is_words or _is_made_up(body) else kind


def _is_signed(token: str) -> bool:
    parts = token.split(".")
    return len(parts) >= 3 and len(parts[2]) >= 16 and not _is_made_up(parts[2]) and not _is_tutorial_jwt(token)


# Values that their place gives away: after a name such as PASSWORD, in a header, or in a URL.
_PASSWORD, _CREDENTIAL = "a password", "a credential"

# The patterns from here to NAME_HINT are parts of it.
_JOIN = r"(?:\\*[_. -])?"
_KEY_OF = "api|secret|access|private|account|signing|encryption|master|license|subscription|app|auth|service|shared"
_SECRET_WORD = (
    rf"(?i:(?:{_KEY_OF}){_JOIN}key|pass(?:word|wd|phrase)?|pwd|_pw|secret|token|auth(?:orization)?|credentials?|bearer"
    r"|cookie)"
)
_SUFFIX = rf"(?i:{_JOIN}(?:\d\d?|base|value|prod|production|staging|dev|live|old|new|b64|hex))?"
_NAME = rf"(?P<word>{_SECRET_WORD}|_KEY|[?&;]sig|IDENTIFIED BY)(?:(?P<qualifier>(?:_[A-Z]+){{1,3}})|{_SUFFIX})"
_AFTER_NAME = r"""(?:\\*["']|`+|\*\*)?\]?"""
_ASSIGNS = r"(?:(?::? \w+(?:\[\w+\])?(?: \| \w+)? )?[ \t]*(?:=>|[:?]?=)|[ \t]*:(?:\*\*|-)?)[ \t]*"
# These may part a name from its value, and may as well not: a table, a sentence, a fallback, the next line, a call.
_LEADS_TO = (
    r"""(?:[ \t]{0,80}(?:,?\s+(?:\\*["'])?value(?:\\*["'])?[:=]| (?:is|to|or|defaults to):? |,|\|\|?|\?\?|>| )[ \t]*"""
    rf"|{_ASSIGNS}(?:(?:[|>]-?|\()?\r?\n[ \t]+|\w+\((?:default=)?))"
)
_SCHEME = r"(?i:bearer|basic|token|bot|api-?key|key) +"
_BEFORE_USER = r"""(?::\\?/\\?/| (?:-u|--user) ["']?)"""
# Any of these, in any order, may stand between a name and the literal that it is given.
_ON_THE_WAY = (
    r"""[:\[][^\n=,;"(){}]{1,40}=""",  # a type
    r"[:=]",
    r"""(?:new |[A-Za-z_][\w.:!<>]{0,40})?[(\[](?:["'][\w.]{1,40}["'](?:,|[)\]] (?:or|\?[?:]|\|\|)))?""",  # a call
    r"""(?:\{[^{}]{0,200}?)?\b(?i:default|value)"? *[:=]""",  # the block that declares it
)
_OPENS_A_LITERAL = r"""(?:["']?\$\{[\w.]+(?::?[-=]|:)["']?|[bru@]?\\*["'`])"""  # also the fallback of a variable
_FURTHER_ON = rf"\b{_AFTER_NAME}(?:\s*(?:{'|'.join(_ON_THE_WAY)})){{1,4}}\s*{_OPENS_A_LITERAL}"
_LITERAL = r"""[^\s"'`\\]"""
NAME_HINT = (
    rf"""{_NAME}{_AFTER_NAME}(?:{_ASSIGNS}(?:[bru]?\\*["'`][^"'`\n]{{6}}|[^\s"'`]{{6}})"""
    rf"""|(?:{_ASSIGNS}|{_LEADS_TO})(?:[bru]?\\*["'`])?(?:{_SCHEME})?[^\s"'`(),;]{{12}})"""
    rf"""|(?i:passw(?:or)?d){_AFTER_NAME}(?:>|,? ?["'])[^\s"'<]{{6}}"""
    rf"""|{_BEFORE_USER}[^\s:/"']*:[^\s"']{{6}}|://\w{{20,}}@"""
    rf"""|{_NAME}{_FURTHER_ON}{_LITERAL}{{12}}| -p ?["']?{_LITERAL}{{12}}|:[^\s"'`:@/]{{12,}}@"""
)

_SEPARATORS = ",;|\t"
_TITLE = rf"(?:[\w.-]{{1,30}} ){{0,2}}[\w.-]{{0,30}}?(?P<name>{_NAME})"
# A title in Markdown, as the last of a CSV file's, or before another of them.
TITLE_HINT = (
    rf"""\|[\w *]*{_SECRET_WORD}[* ]*\|"""
    rf"""|[\w"][,;\t]"?(?:\w[\w ]*)?{_SECRET_WORD}"?\r?\n|{_SECRET_WORD}"?[,;\t]"?[A-Za-z]"""
)

_QUOTED = r"""[bru]?(?P<quote>\\*["']|`+)(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\\\n])){1,4000}+)(?P=quote)"""
_BARE = r"""(?!=)(?:(?![;&,][A-Za-z_ ]{2,30}[=:])[^\s"'`<>\\]|\\+[_*.~#!$&+=/-]){1,4000}+"""
_AFTER_USER = rf"""{_BEFORE_USER}(?P<user>[^\s:/"']{{0,200}}):(?!\d{{1,5}}[/?#,])(?P<rest>[^\s"'`]{{1,500}})"""
_LONGEST_NAME, _LONGEST_HEADER = 80, 10_000
_NAME_BACKWARDS = re.compile(r"(?:(?![nrt]\\)[\w.\\-])*")
_OPENS_A_LINE = re.compile(r"""(?:^|\n|\\n|\d: )[ \t>#$+-]*(?:export |set |ENV )?["'`]?$""")
_IS_CHOSEN = re.compile(r"pass|_?pw|secret|api")
_IS_NO_SECRET = re.compile(
    r"(?i)(?:public(?:_?key)?|publishable|site|next|page|pagination|continuation|cursor|sync|resume|request|change"
    r"|idempotency|cache|gpg)[_.-]?(?:token|key)|OLDPWD"
    r"|_(?:ID|NAME|FILE|PATH|DIR|UR[LI]|ARN|HASH|SHA|FINGERPRINT|ADDRESS|CHARS|ALPHABET|PATTERN|REGEX|RE|VERSION)$"
)
_EXPRESSION = re.compile(r"[!?*&@$:(\[+-]*[A-Za-z_$][\w$]*(?:[(\[{]|(?:\??\.|->|::|\|\||&&|[=?:+*/!])[\w$(\[!=]|$)")
_UUID = re.compile(r"(?i)-[0-9a-f]{4}-[0-9a-f]{12}")
_NAMES_A_SECRET = re.compile(r"[Pp]ass|[Ss]ecret|[Tt]oken|[Kk]ey(?![a-rt-z])|[Aa]uth|[Cc]red|[Hh]ash")


@cache
def _name_patterns() -> list[re.Pattern[str]]:
    value = rf"(?:{_QUOTED}|(?P<bare>(?:{_SCHEME})?{_BARE}))"
    return [re.compile(rf"(?P<name>{_NAME}){_AFTER_NAME}(?P<gap>{gap}){value}") for gap in (_ASSIGNS, _LEADS_TO)]


def named_at(text: str, at: int) -> Iterator[tuple[int, int, str, Grade]]:
    """The span of each value that is named there, its kind, and how likely it is to be a secret."""
    yield from _generated_at(text, at)
    if text[at] in ": ":
        yield from _after_user(text, at)
        return
    for is_assigned, pattern in zip((True, False), _name_patterns(), strict=True):
        if not (match := pattern.match(text, at)) or not (kind := _kind(match, name := _whole_name(match))):
            continue
        start, end = _value_span(match, name)
        value, grade = text[start:end], None
        if text[start - 6 : start].lower() == "basic ":
            grade = _grade_of_basic(value)
        elif match["quoted"] or not _is_code(match, name, start, end):
            # With no space after a colon, it is as often a part of an address or of a cache key.
            is_plain = is_assigned and (match["quoted"] or match["gap"] != ":")
            if kind == _PASSWORD and (is_plain or _is_random(value)):
                grade = _grade_of_password(value)
            else:
                grade = _grade_of_key(value) or ("likely" if _is_a_literal_password(match, value) else None)
        if grade == "chosen" and is_assigned and _is_a_setting(match, name):
            grade = "certain"
        elif grade and match["word"].lower() == "cookie":  # manuals of HTTP show long-expired ones
            grade = "likely"
        yield start, end, kind, grade


@cache
def _loose_patterns() -> list[re.Pattern[str]]:
    forms = (
        rf"""(?P<name>{_NAME})(?P<gap>{_FURTHER_ON})(?P<value>[^\s"'`\\}}]{{12,4000}}+)(?! \w)""",
        # With a space, `-p` more often takes a port, a path or a commit.
        rf""" -p(?: (?=["']?[a-z\d]*[A-Z]\w*+(?![./:-])))?["']?(?P<value>{_LITERAL}{{12,200}}+)""",
        # user:password@host
        r"""(?<=\w\w)(?<!mailto):(?P<value>[^\s"'`:@/]{12,200}+)@(?!sha\d)(?:[(\[]|[a-z\d.-]++(?![A-Z]))""",
    )
    return [re.compile(form) for form in forms]


def _generated_at(text: str, at: int) -> Iterator[tuple[int, int, str, Grade]]:
    """In these places a value may as well be an id or a word, so only a generated one counts."""
    for match in filter(None, (pattern.match(text, at) for pattern in _loose_patterns())):
        kind = _kind(match, _whole_name(match)) if "name" in match.re.groupindex else _PASSWORD
        value = unquote(match["value"])
        is_mixed = value not in (value.lower(), value.upper()) and _share_of_words(value) < 0.5 and "/" not in value
        if kind and (_is_random(value) or is_mixed) and not _UUID.search(value):
            yield *match.span("value"), kind, (_grade_of_password if kind == _PASSWORD else _grade_of_key)(value)


def _is_a_literal_password(match: re.Match[str], value: str) -> bool:
    """In an element, in SQL, or in `define('DB_PASSWORD', ...)`. Other calls and lists go on with anything."""
    is_quoted = match["quoted"] and (match["gap"] == " " or (match["gap"].strip() == "," and match["word"].isupper()))
    is_its = (is_quoted or match["gap"] == ">") and match["word"].lower().startswith("passw")
    return bool(is_its and re.search(r"\d", value) and _grade_of_password(value))


def _is_a_setting(match: re.Match[str], name: str) -> bool:
    """As against a sample of code, where manuals make up passwords: `connect(password="s3cret")`."""
    if match["quoted"]:
        return name.isupper() and (match["gap"] == "=" or _opens_a_line(match, name))
    return name.isupper() or match["word"].lower().startswith("passw")


def _opens_a_line(match: re.Match[str], name: str) -> bool:
    start = match.end("name") - len(name)
    return _OPENS_A_LINE.search(match.string[max(0, start - _LONGEST_NAME) : start]) is not None


def _after_user(text: str, at: int) -> Iterator[tuple[int, int, str, Grade]]:
    """As in a URL, or in curl's `-u`. A token may stand in the user's place."""
    if token := re.compile(r"://(\w{20,500})@").match(text, at):
        yield *token.span(1), _CREDENTIAL, _grade_of_key(token[1])
    if not (match := re.compile(_AFTER_USER).match(text, at)):
        return
    password, start = match["rest"], match.start("rest")
    if text[at] == ":":  # the last @ before the path, but people leave a slash in a password unescaped too
        password = password.partition("/")[0].rpartition("@")[0] or password.rpartition("@")[0]
    grade = _grade_of_key(password) if "/" in password else _grade_of_password(unquote(password))
    yield start, start + len(password), _PASSWORD, None if password == match["user"] else grade


def in_a_column(text: str, at: int) -> tuple[int, list[tuple[int, int, str, Grade]]]:
    """Where the table ends that has a title there, and the cells under each title such as "Password"."""
    lines = re.compile(r"[^\r\n]+|\n\r?\n").finditer(text, text.rfind("\n", 0, at) + 1)
    header = next(lines)
    if len(header[0]) > _LONGEST_HEADER:  # a line of minified code
        return header.end(), []
    separator, end, found = max(_SEPARATORS, key=header[0].count), header.end(), []
    cells = re.compile(rf'(?:^|[{separator}]) *(?:"([^"]*)"|`([^`]*)`|([^{separator}]*))').finditer
    titles = (re.fullmatch(_TITLE, cell[cell.lastindex or 0].strip("* ")) for cell in cells(header[0]))
    kinds = [title and _kind(title, title[0].replace(" ", "_")) for title in titles]
    for line in lines if any(kinds) else ():
        if len(row := list(cells(line[0]))) != len(kinds):
            break
        for kind, cell in zip(kinds, row, strict=True):
            if kind:
                start, value = line.start() + cell.start(cell.lastindex or 0), cell[cell.lastindex or 0].rstrip()
                found.append((start, start + len(value), kind, _grade_of_cell(value, kind)))
        end = line.end()
    return end, found


def _grade_of_cell(value: str, kind: str) -> Grade:
    """A list of names in code looks like a table too, so a word without a digit is no password."""
    if not re.fullmatch(r"[^\s(]+", value):
        return None
    return _grade_of_password(value) if kind == _PASSWORD and re.search(r"\d", value) else _grade_of_key(value)


def _whole_name(match: re.Match[str]) -> str:
    before = _NAME_BACKWARDS.match(match.string[max(0, match.start() - _LONGEST_NAME) : match.start()][::-1])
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
    value = text[start:end]
    if not _opens_a_line(match, name):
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
    if value.isalpha() and value.islower() and is_last and _is_a_line_of_settings(match, name):
        return False
    if is_setting and is_last and value[-1] not in ")]":
        if re.search(r"\d", value) and "." not in value:
            return False
        if not _NAMES_A_SECRET.search(value):
            return not (re.search(r"\d", value) or _is_random(value) or (value.isalpha() and value.islower()))
    if _NAMES_A_SECRET.search(value) and _share_of_words(value) > 0.3 and not (is_setting and value[0].isupper()):
        return not (_is_random(value, 20) and _share_of_words(value) < 0.4)
    if not value.isalnum():
        return not _is_random(value, 12 if re.fullmatch(r"[\w/+=-]+", value) else 20) and not _is_jumble(value)
    return not (_is_random(value) or (re.search(r"\d", value) and (is_last or value[0].isupper())))


def _is_a_line_of_settings(match: re.Match[str], name: str) -> bool:
    """As in YAML or a properties file. Code puts spaces around `=`, or a comma after an argument."""
    has_its_form = match["gap"] in ("=", ": ") and not match.string.startswith(";", match.end() - 1)
    return has_its_form and match["word"].lower().startswith("passw") and _opens_a_line(match, name)


def _is_jumble(value: str) -> bool:
    """Letters, digits and signs in an order that no language has."""
    is_mixed = len(re.findall(r"(?=[A-Za-z]\d+[A-Za-z]|[a-z][A-Z]{2}|[a-z0-9][@#$^][a-z0-9])", value)) > 1
    return is_mixed and _share_of_words(value) < 0.4 and not re.search(r"\|\||^[\w.]+\((?:.*\))?$", value)


def _grade_of_basic(value: str) -> Grade:
    with suppress(ValueError):
        _, colon, password = base64.b64decode(value + "==").decode().partition(":")
        if colon:
            return _grade_of_password(password)
    return _grade_of_key(value)
