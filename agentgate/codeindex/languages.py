"""Which files are code, tests or prose, how their comments look, and which module reads their definitions."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from agentgate.sources.library import Library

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
    "json5 jsonl ndjson hjson": Language(comment=_SLASHES, is_data=True),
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
    r"|(?:^|/)(?:test|bench|benchmark|example)\.[cm]?[jt]s$"
    r"|(?:^|/)docs?/[^.]*\.(?:py|[jt]s)$|(?:^|/)(?i:change(?:log|s))[^/]*\.(?:ya?ml|json)$"
)
_PROSE_SUFFIXES = (".md", ".mdx", ".markdown", ".txt", ".rst", ".adoc", ".html", ".htm", ".docx", ".pdf", ".eml")
_HISTORY = re.compile(
    r"(?:^|/)(?:change(?:s|log)|history|news|release[-_ ]?notes)(?:[./]|$)"
    r"|(?:^|/)(?:tests?|__tests__|testdata|fixtures|node_modules|vendor)/|(?:^|/)test_[^/]*\.py$|[._](?:test|spec)\.\w+$",
    re.IGNORECASE,
)
_NOT_PROSE = re.compile(r"requirements|constraints|cmakelists|dist-info/", re.IGNORECASE)


@lru_cache(maxsize=20_000)
def language_of(path: str) -> Language | None:
    return _LANGUAGES.get(path.rpartition("/")[2].rpartition(".")[2].lower())


@lru_cache(maxsize=20_000)
def role_of(path: str) -> Role | None:
    """None for a file that holds no names worth a search, such as a style sheet."""
    if path.endswith(_NO_NAMES):
        return None
    if language_of(path) is None:
        return "prose"
    return "aside" if _ASIDE.search(path) else "code"


def current_paths(library: Library) -> list[str]:
    """Every file but changelogs, tests, vendored code and superseded documents, which tell of other times or worlds."""
    return [path for path in library.paths if is_current(library, path)]


def is_current(library: Library, path: str) -> bool:
    inside, document = library.source_of(path)[1], library.document(path)
    return not _HISTORY.search(inside) and not (document and document.superseded_by is not None)


def is_prose(library: Library, path: str) -> bool:
    if path.lower().endswith(_PROSE_SUFFIXES):
        return not _NOT_PROSE.search(path)
    return "." not in path.rpartition("/")[2] and library.document(path) is not None


def has_unread_code(library: Library) -> bool:
    """A PDF or a log that cannot be read hides no definition. A folder may."""
    return any(language_of(path) or "." not in path.rpartition("/")[2] for path in library.gaps)
