"""Checks for what must not be seen, which is masked before the draft is recorded or shown to any Verifier."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from agentgate.checks.base import Patterns, as_patterns, as_strings
from agentgate.core.errors import UsageError
from agentgate.text.secrets import MASK, Secret, find_secrets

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

    find: Callable[[str], Iterable[Secret]]
    name: str
    owner: str | None = None
    allow: frozenset[str] = frozenset()

    def finds(self, text: str) -> list[Secret]:
        return [
            each
            for each in sorted(self.find(text))
            if text[each.start : each.end] not in self.allow and text[each.start : each.end].strip(MASK + " \t\r\n")
        ]

    def stops(self, text: str) -> list[Secret]:
        """The finds that stop a draft, in order, with overlapping ones joined."""
        joined: list[Secret] = []
        for find in (each for each in self.finds(text) if each.is_certain):
            if joined and find.start < joined[-1].end:
                joined[-1] = joined[-1]._replace(end=max(find.end, joined[-1].end))
            else:
                joined.append(find)
        return joined


def secrets(*, allow: str | Iterable[str] = (), owner: str | None = None) -> Redaction:
    """No private key, token or generated password. On by default. `allow` lists harmless values."""
    return Redaction(find_secrets, "secrets", owner, _allowed(allow))


def personal_data(
    kinds: str | Iterable[str] = tuple(_PERSONAL),
    *,
    allow: str | Iterable[str] = (),
    name: str = "personal_data",
    owner: str | None = None,
) -> Redaction:
    """No email address, phone number, US social security number, card number or IBAN, but those in `allow`."""
    chosen = as_strings(kinds, "the kinds of personal data")
    if unknown := set(chosen) - set(_PERSONAL):
        raise UsageError(f"{min(unknown)!r} is no kind of personal data. Choose from: {', '.join(_PERSONAL)}.")

    def find(text: str) -> Iterator[Secret]:
        for kind in chosen:
            description, form = _PERSONAL[kind]
            for match in re.finditer(form, text):
                if end := _checked_length(kind, match[0]):
                    yield Secret(match.start(), match.start() + end, description)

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
    forms = as_patterns(patterns)

    def find(text: str) -> Iterator[Secret]:
        for number, form in enumerate(forms, 1):  # a pattern may itself be the secret, so it goes by its number
            yield from (Secret(*match.span(), f"a match of pattern {number}") for match in form.finditer(text))

    return Redaction(find, name, owner, _allowed(allow))


def _allowed(values: str | Iterable[str]) -> frozenset[str]:
    return frozenset(as_strings(values, "the allowed values") if values else ())
