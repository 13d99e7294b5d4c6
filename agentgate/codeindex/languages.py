"""Which files are code, how their comments look, and which module reads their definitions."""

import re
from dataclasses import dataclass
from typing import Literal

Role = Literal["code", "aside", "prose"]
"""Code settles a name. Tests, examples and migrations (`aside`) and prose only show that someone wrote it."""

_QUOTED = r""""(?:[^"\\\n]|\\.){0,2000}+"|'(?:[^'\\\n]|\\.){0,2000}+'"""
_SLASHES = r"//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)"
_HASH = r"#(?<!\S#)[^\n]*"


@dataclass(frozen=True)
class Language:
    reader: str = ""
    """A module of this package with `read(text, file)`. With none, names are matched exactly and have no owners."""
    comment: str = f"{_SLASHES}|{_HASH}"
    string: str = _QUOTED
    is_data: bool = False


_PYTHON = Language("python", r'''#[^\n]*|"""(?s:.*?)(?:"""|\Z)|\'\'\'(?s:.*?)(?:\'\'\'|\Z)''')
_WITH_BACKTICKS = rf"{_QUOTED}|`(?:[^`\\]|\\.){{0,5000}}+`"
_SUFFIXES = {
    "py pyi": _PYTHON,
    "ipynb": Language("notebook", _PYTHON.comment),
    "js jsx mjs cjs ts tsx mts cts": Language("javascript", _SLASHES, _WITH_BACKTICKS),
    "go": Language("go", _SLASHES, _WITH_BACKTICKS),
    "proto": Language("protobuf", _SLASHES),
    "json jsonc": Language("data", _SLASHES, is_data=True),
    "yaml yml toml": Language("data", _HASH, is_data=True),
    "ini cfg conf properties example sample template csv tsv xml": Language(comment=_HASH, is_data=True),
    "sql lua hs": Language(comment=rf"--[^\n]*|{_SLASHES}"),
    "c h cc cpp hpp cs rs java kt scala swift dart php vue svelte prisma": Language(comment=_SLASHES),
    "rb sh bash zsh ps1 pl r ex exs tf hcl graphql gql thrift pyx dockerfile makefile mk": Language(),
}
_LANGUAGES = {suffix: language for suffixes, language in _SUFFIXES.items() for suffix in suffixes.split()}
_NO_NAMES = (".svg", ".css", ".map", ".po", ".pot", ".lock", "-lock.json", "-lock.yaml", ".sum", "/RECORD")
_ASIDE = re.compile(
    r"(?:^|/)(?:tests?|__tests__|__mocks__|testdata|e2e|fixtures|examples?|benchmarks?|_?migrations|node_modules)/"
    r"|(?:^|/)(?:test_[^/]*|conftest)\.py$|[._-](?:test|tst|test-d|spec)\.(?:[cm]?[jt]sx?|go|py|rb)$|Tests?\.\w+$"
    r"|(?:^|/)docs?/[^.]*\.(?:py|[jt]s)$|(?:^|/)(?i:change(?:log|s))[^/]*\.(?:ya?ml|json)$"
)


def language_of(path: str) -> Language | None:
    return _LANGUAGES.get(path.rpartition("/")[2].rpartition(".")[2].lower())


def role_of(path: str) -> Role | None:
    """None for a file that holds no names worth a search, such as a style sheet."""
    if path.endswith(_NO_NAMES):
        return None
    if language_of(path) is None:
        return "prose"
    return "aside" if _ASIDE.search(path) else "code"
