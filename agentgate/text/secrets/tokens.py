"""Tokens that are told by their form alone."""

import re
from functools import cache

from agentgate.text.secrets.values import is_made_up, is_tutorial_jwt, share_of_words

_ALNUM, _URL_SAFE, _BASE64, _HEX = "[A-Za-z0-9]", "[A-Za-z0-9_-]", "[A-Za-z0-9+/=]", "[a-f0-9]"
_DOTTED = rf"(?:\.{_URL_SAFE}+)*"
_MODEL_KEY, _CLOUD_KEY, _SERVICE_TOKEN = "a model vendor's API key", "a cloud vendor's key", "a service's token"
_JWT, _AZURE_KEY = "a JWT", "an Azure key"

# The kind, a prefix that RE2 can read too, and the body. Vendors lengthen their keys, so a body has no upper limit.
_FORMS = (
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
    ("a Stripe key", "[sr]k_live_|whsec_", f"{_ALNUM}{{24,}}"),
    ("a package registry's token", "npm_|rubygems_", f"{_ALNUM}{{36,}}"),
    ("a package registry's token", "pypi-AgE", f"{_URL_SAFE}{{50,}}"),
    (_SERVICE_TOKEN, r"shp(?:at|ca|pa|ss)_|lin_api_|ntn_|sntryu_|glsa_|dp\.[ps]t\.", "[A-Za-z0-9_]{32,}"),
    (_SERVICE_TOKEN, r"SG\.", rf"{_URL_SAFE}{{22}}\.{_URL_SAFE}{{43}}"),
    (_SERVICE_TOKEN, r"\d{8,10}:AA", f"{_URL_SAFE}{{33,}}"),
    ("an age key", "AGE-SECRET-KEY-1", "[A-Z0-9]{58}"),
    (_JWT, "eyJ", f"{_URL_SAFE}{{8,}}{_DOTTED}"),
)
SITE = f"(?:{'|'.join(prefix for _, prefix, _ in _FORMS)})[A-Za-z0-9_~.+/=-]{{16}}"
_OPENS_A_WORD = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_AZURE_LEAD = rf"{_OPENS_A_WORD}(?<!%)(?!(?<=\\)[nrt])(?:[A-Za-z0-9+/]{{32,76}}(?=JQQJ99)|[\w~.-]{{3}}(?=\dQ~))"


@cache
def _pattern() -> re.Pattern[str]:
    forms = (f"{'' if kind == _AZURE_KEY else _OPENS_A_WORD}(?:{prefix})({body})" for kind, prefix, body in _FORMS)
    return re.compile("|".join(forms))


def token_at(text: str, at: int) -> tuple[int, int, str | None]:
    """The span of whatever has a token's form there, and its kind. A placeholder has no kind."""
    if not (match := _pattern().match(text, at)) or not match.lastindex:
        return at, at, None
    kind, body = _FORMS[match.lastindex - 1][0], match[match.lastindex]
    if kind == _JWT:
        return at, match.end(), kind if _is_signed(match[0]) else None
    if kind == _AZURE_KEY:  # its mark stands in the middle
        leads = re.compile(_AZURE_LEAD).finditer(text, max(0, at - 76), match.end())
        if not (lead := next((each for each in leads if each.end() == at), None)):
            return at, match.end(), None
        at, body = lead.start(), lead[0] + body[:8]
    is_words = not (body.isupper() and body.isalnum()) and share_of_words(body) > 0.8
    return at, match.end(), None if is_words or is_made_up(body) else kind


def _is_signed(token: str) -> bool:
    parts = token.split(".")
    return len(parts) >= 3 and len(parts[2]) >= 16 and not is_made_up(parts[2]) and not is_tutorial_jwt(token)
