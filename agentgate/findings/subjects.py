"""Normalisers, which bring the ways that tools name one file or service to one spelling.

A normaliser is any function from a subject to a subject. A ledger applies its list of them in order.
"""

import os
import posixpath
import re
from collections.abc import Callable, Sequence
from urllib.parse import unquote

from agentgate.core.errors import UsageError
from agentgate.text.normalise import plain
from agentgate.text.words import one_line

Normaliser = Callable[[str], str]

_POSITION = re.compile(r"(?::\d{1,9}(?:[:-]\d{1,9})?:?|#L\d{1,9}(?:-L\d{1,9})?|\(\d{1,9},\d{1,9}\))$")
_TEST_ID = re.compile(r"(\.\w{1,8})::.*")
_BUILD_TARGET = re.compile(r"(?:@{1,2}|(?=//))//([^:\s]*)(?::(\S+))?")
# Kubernetes draws generated names from these characters. They hold no vowel, so no ordinary word is taken for one.
_GENERATED = "[bcdfghjklmnpqrstvwxz2456789]"
_POD = re.compile(rf"-(?:(?:{_GENERATED}{{6,10}}|[0-9a-f]{{8,10}})-[a-z0-9]{{5}}|{_GENERATED}{{5}}|\d{{1,3}})$", re.I)


def visible(text: str) -> str:
    """`text` on one line, in one Unicode form, without the characters that do not show."""
    return one_line(plain(text, has_marks=False))


def folded(text: str) -> str:
    return visible(text).casefold()


def subject_key(subject: str, normalisers: Sequence[Normaliser]) -> str:
    key = visible(subject).strip("`'\" ") or subject
    for normalise in normalisers:
        shorter = normalise(key)
        if not isinstance(shorter, str):
            raise UsageError(f"The normaliser {normalise!r} gave a {type(shorter).__name__}. It must return a string.")
        key = shorter.strip() or key  # subjects that were stripped to nothing would all meet
    return folded(key)


def repo_relative(root: str | os.PathLike[str] | None = None) -> Normaliser:
    """`/srv/shop/./cart.py:12:5` and `cart.py::test_total` become `cart.py`, where `root` is `/srv/shop`."""
    spellings = [] if root is None else [os.fspath(root), os.path.abspath(root), os.path.realpath(root)]
    strip_root = workspace_prefix(*(each for each in spellings if _posix(each) != "."))

    def normalise(subject: str) -> str:
        if subject.startswith("file://"):
            subject = unquote(subject.removeprefix("file://"))
        return strip_root(_posix(_POSITION.sub("", _TEST_ID.sub(r"\1", subject))))

    return normalise


def workspace_prefix(*prefixes: str) -> Normaliser:
    """`packages/shop/cart.py` becomes `cart.py`, given `packages/shop`. The longest prefix that fits is taken off."""
    folders = sorted((_posix(each).rstrip("/") + "/" for each in _names(prefixes)), key=len, reverse=True)

    def normalise(subject: str) -> str:
        path = _posix(subject)
        return next((path[len(each) :] for each in folders if path[: len(each)].lower() == each.lower()), subject)

    return normalise


def build_target() -> Normaliser:
    """The Bazel or Buck label `//shop:cart.py` becomes `shop/cart.py`, and `//shop:shop` becomes `shop`."""

    def normalise(subject: str) -> str:
        label = _BUILD_TARGET.fullmatch(subject)
        if label is None:
            return subject
        package, target = label.groups()
        return package if target in (None, posixpath.basename(package)) else posixpath.join(package, target)

    return normalise


def namespace_prefix(*namespaces: str) -> Normaliser:
    """`prod/checkout`, `prod.checkout` and `prod-checkout` become `checkout`, given `prod`.

    With no names, whatever stands before the last slash is taken off, so that `staging/checkout` meets them too.
    """
    names = "|".join(map(re.escape, sorted(_names(namespaces), key=len, reverse=True)))
    prefix = re.compile(rf"^(?:{names})(?:::|[/.:_-])" if names else r"^.*/", re.IGNORECASE)
    return lambda subject: prefix.sub("", subject)


def pod_suffix() -> Normaliser:
    """`checkout-7d9f8b6c5d-x2x4q`, `checkout-x2x4q` and `checkout-0` become `checkout`."""
    return lambda subject: _POD.sub("", subject)


def worker_suffix(*roles: str) -> Normaliser:
    """`checkout-worker` and `checkout_worker_3` become `checkout`. `roles` replace the word `worker`."""
    names = "|".join(map(re.escape, _names(roles) or ["worker"]))
    suffix = re.compile(rf"[-_.](?:{names})s?(?:[-_.]?\d{{1,6}})?$", re.IGNORECASE)
    return lambda subject: suffix.sub("", subject)


def _names(given: Sequence[str]) -> Sequence[str]:
    if not all(isinstance(each, str) and each.strip() for each in given):
        raise UsageError(f"A normaliser takes each name as a string of its own, not {given!r}.")
    return given


def _posix(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))
