"""Layer 2: what must not be seen. It is masked before the draft is recorded or shown to any Verifier."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from agentgate.checks.contract import Patterns, compiled, texts
from agentgate.checks.keys import private_keys
from agentgate.core.errors import UsageError

Find = tuple[int, int, str]
"""A span, and what kind of thing stands there."""

_MASK = "█"

# Each kind has a mark that is quick to look for, and a form that nothing but a credential has.
_TOKENS = (
    ("an AWS access key", ("AKIA", "ASIA"), r"A[KS]IA([A-Z0-9]{16})\b"),
    (
        "an AWS secret key",
        ("ccess_key", "CCESS_KEY", "ccessKey"),
        r"(?i:(?:aws_)?secret_?access_?key)[\"']? ?[=:] ?[\"']?([A-Za-z0-9+/]{40})(?![\w+/])",
    ),
    ("a GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"gh[pousr]_([A-Za-z0-9]{36,})"),
    ("a GitHub token", ("github_pat_",), r"github_pat_(\w{50,})"),
    ("a GitLab token", ("glpat-",), r"glpat-([\w-]{20,})"),
    ("a Slack token", ("xox",), r"xox[abeprs]-(\d{8,}-[A-Za-z0-9-]{20,})"),
    ("a Slack webhook", ("hooks.slack",), r"hooks\.slack\.com/services/T\w{8,12}/B\w{8,12}/(\w{24,})"),
    ("a Stripe key", ("k_live_",), r"[sr]k_live_([A-Za-z0-9]{24,})"),
    ("a model vendor's API key", ("sk-",), r"sk-(?:(?:ant|proj|svcacct|admin|or)-([\w-]{40,})|([A-Za-z0-9]{40,}))"),
    ("a Google API key", ("AIza",), r"AIza([\w-]{35})(?![\w-])"),
    ("an npm token", ("npm_",), r"npm_([A-Za-z0-9]{36})\b"),
    ("a PyPI token", ("pypi-AgE",), r"pypi-AgE([\w-]{50,})"),
    ("a Hugging Face token", ("hf_",), r"hf_([A-Za-z0-9]{34,})"),
    ("a SendGrid key", ("SG.",), r"SG\.([\w-]{22}\.[\w-]{43})"),
    ("an age key", ("AGE-SECRET",), r"AGE-SECRET-KEY-1([A-Z0-9]{58})"),
)
_MARKS = tuple(mark for _, marks, _ in _TOKENS for mark in marks)
_MADE_UP = r"(?i)example|xxxxx|your[_-]|placeholder|redacted|changeme|abcdef|123456|000000|(.)\1{7}"
_URL_PASSWORD = r"://[^\s:/@]{0,64}:([^\s/@<>{}$*]{12,128})@([\w.-]{1,253})"
_EXAMPLE_HOST = r"(?i)example|^127\.|^0\.|localhost|\.(?:test|invalid)$|^[^.]*$|\b(?:my|your|host)"
_LONG_RUN = re.compile(r"[\w+/=\\-]{16}|PRIVATE KEY|@")
_SHORT_TEXT_CHARS = 500

_PERSONAL = {
    "email": ("an email address", r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){0,8}\.[A-Za-z]{2,24}\b"),
    "phone": (
        "a phone number",
        r"(?<![\w+.-])(?:\+[1-9](?:[ .()-]{0,2}\d){8,14}|(?:\(\d{3}\) ?|\d{3}[-.])\d{3}[-.]\d{4})(?![\w]|[.-]\d)",
    ),
    "ssn": ("a social security number", r"(?<![\w-])(?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4}(?![\w-])"),
    "card": (
        "a payment card number",
        r"(?<![\w.-])[2-6]\d{3}([ -]?)(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5})(?![\w]|[.-]\d)",
    ),
    "iban": ("a bank account number", r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b"),
}


@dataclass(frozen=True)
class Redaction:
    """A check whose finds are masked. It runs at every stakes level, always stops the run, and cannot be kept."""

    find: Callable[[str], Iterable[Find]]
    name: str
    owner: str | None = None
    allow: frozenset[str] = frozenset()

    def finds(self, text: str) -> list[Find]:
        """In order, with overlapping ones joined."""
        joined: list[Find] = []
        for start, end, kind in sorted(self.find(text)):
            if text[start:end] in self.allow or not text[start:end].strip(_MASK + " \t\r\n"):
                continue
            if joined and start < joined[-1][1]:
                start, end, kind = joined[-1][0], max(end, joined[-1][1]), joined.pop()[2]
            joined.append((start, end, kind))
        return joined


def masked(text: str, finds: Iterable[Find]) -> str:
    """`text` at the same length and with the same white space, so that every position stays true."""
    pieces, done = [], 0
    for start, end, _ in sorted(finds):
        if end > done:
            pieces += [text[done:start], re.sub(r"\S", _MASK, text[max(start, done) : end])]
            done = end
    return "".join([*pieces, text[done:]])


def secrets(*, allow: str | Iterable[str] = (), owner: str | None = None) -> Redaction:
    """No private key, and no token in a service's own format. On by default. `allow` lists harmless values."""
    return Redaction(_secrets, "secrets", owner, _allowed(allow))


def _secrets(text: str) -> Iterator[Find]:
    if len(text) < _SHORT_TEXT_CHARS and not _LONG_RUN.search(text):
        return  # most evidence and notes end here
    yield from ((start, end, "a private key") for start, end in private_keys(text))
    for kind, marks, form in _TOKENS if any(map(text.__contains__, _MARKS)) else ():
        for match in (
            re.finditer(rf"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])){form}", text) if any(map(text.__contains__, marks)) else ()
        ):
            random_part = match[match.lastindex or 0]
            if len(set(random_part)) > 3 and not re.search(_MADE_UP, random_part):
                yield *match.span(), kind
    for match in re.finditer(_URL_PASSWORD, text) if "@" in text else ():
        is_random = all(re.search(kind, match[1]) for kind in ("[a-z]", "[A-Z]", r"\d"))
        if is_random and not re.search(f"{_MADE_UP}|pass|secret", match[1]) and not re.search(_EXAMPLE_HOST, match[2]):
            yield *match.span(1), "a password"


def personal_data(
    kinds: str | Iterable[str] = tuple(_PERSONAL),
    *,
    allow: str | Iterable[str] = (),
    name: str = "personal_data",
    owner: str | None = None,
) -> Redaction:
    """No email address, phone number, US social security number, card number or IBAN, but those in `allow`."""
    chosen = texts(kinds, "the kinds of personal data")
    if unknown := set(chosen) - set(_PERSONAL):
        raise UsageError(f"{min(unknown)!r} is no kind of personal data. Choose from: {', '.join(_PERSONAL)}.")

    def find(text: str) -> Iterator[Find]:
        for kind in chosen:
            description, form = _PERSONAL[kind]
            for match in re.finditer(form, text):
                if end := _checked_length(kind, match[0]):
                    yield match.start(), match.start() + end, description

    return Redaction(find, name, owner, _allowed(allow))


def _checked_length(kind: str, written: str) -> int:
    """How much of a match has the check digits of its kind; 0 if none of it has."""
    bare = re.sub("[ -]", "", written)
    if kind == "card":
        luhn = sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(reversed(bare)))
        return len(written) if luhn % 10 == 0 else 0
    if kind == "iban" and int("".join(str(int(each, 36)) for each in bare[4:] + bare[:4])) % 97 != 1:
        shorter = written.rpartition(" ")[0]  # the last group may be the next word, such as BIC
        return _checked_length(kind, shorter) if len(shorter) >= 15 else 0
    return len(written)


def confidential(
    patterns: Patterns, *, allow: str | Iterable[str] = (), name: str = "confidential", owner: str | None = None
) -> Redaction:
    """Nothing that one of your own regular expressions matches, such as a code name or an "internal only" stamp."""
    forms = compiled(patterns)

    def find(text: str) -> Iterator[Find]:
        for number, form in enumerate(forms, 1):  # a pattern may itself be the secret, so it goes by its number
            yield from ((*match.span(), f"a match of pattern {number}") for match in form.finditer(text))

    return Redaction(find, name, owner, _allowed(allow))


def _allowed(values: str | Iterable[str]) -> frozenset[str]:
    return frozenset(texts(values, "the allowed values") if values else ())
