"""R4: npm scripts and make targets. A manifest lists all of them, so one that it lacks is wrong."""

import json
import posixpath
import re
from collections.abc import Iterator
from functools import partial

from agentgate.codeindex import line_at
from agentgate.codeindex.languages import has_unread_code
from agentgate.rules.rule import Case, Ruling
from agentgate.rules.similarity import Similarity, nearest

# A command with an option may run in another folder or with another file, and is no claim here.
_INVOCATION = re.compile(
    r"(?:^[ \t]*(?:[$>] )?|`|&& )(?:(?P<npm>(?:npm|pnpm|yarn|bun) run(?:-script)?)|make) (?P<name>[A-Za-z][\w:.-]*)"
    r"(?P<rest>(?: (?:-- [^`\n]*|\w+=\S*|[\w:.-]+(?<!-)))*)(?=[ \t]*(?:`|#|&&|\r?$))",
    re.MULTILINE,
)
_RULE = re.compile(r"^([^\s#:=][^\n#:=]*)::?(?!=)", re.MULTILINE)
_COMPUTED_TARGETS = re.compile(
    r"^[-s]?include\b|^\.DEFAULT\b(?!_)|^%:|^[^\s#:=]*\$[^\n=]*:(?!=)|\$\(eval\b", re.MULTILINE
)
_SHELLS = ("", "sh", "bash", "shell", "zsh", "console", "shell-session")

_Names = dict[str, int] | None
"""Each name with its offset in the manifest. None if it may have others."""


def scripts(case: Case) -> Iterator[Ruling]:
    library = case.library
    for found in _INVOCATION.finditer(case.text):
        name, block = found["name"], case.outline.sentence_at(found.start("name")).block
        if block.language not in _SHELLS or (block.kind != "code" and found[0][0] != "`"):
            continue
        read, files = (_npm_scripts, ["package.json"]) if found["npm"] else (_make_targets, ["makefile", "gnumakefile"])
        paths = (each for each in library.paths if posixpath.basename(each).lower() in files)
        manifests = {path: library.derived_from(path, read) for path in paths if "node_modules/" not in path}
        if not manifests or re.search(r"(?<! --) -\w| --\w", found["rest"].partition(" -- ")[0]):
            continue
        start, end = found.span("name")
        ruling = partial(Ruling, start=start, end=end, category="R4")
        if path := next((path for path, names in manifests.items() if name in (names or ())), None):
            line = line_at(library.read(path), (manifests[path] or {})[name])
            yield ruling(verdict="PASS", reason="script_declared", evidence=(library.evidence(path, line),))
        elif None not in manifests.values() and name not in library.paths:
            known = sorted({each for names in manifests.values() for each in names or ()})
            grade, alike = nearest(name, known)
            yield ruling(
                verdict="FAIL",
                reason="no_such_script",
                actual=alike[0] if grade is Similarity.RESPELT and len(alike) == 1 else None,
                why=f"{', '.join(list(manifests)[:3])} has no {name}. It has: {', '.join(known[:15]) or 'none'}.",
                # Yarn and Bun also run installed programs. After `cd`, or with only docs/Makefile, it may be another's.
                certain=not has_unread_code(library)
                and bool(found["npm"] or any("/" not in library.source_of(path)[1] for path in manifests))
                and not found[0].lstrip("`$>& \t").startswith(("yarn", "bun"))
                and not re.search(r"\bcd ", case.text[block.start : start])
                and not any(_is_used_as_a_dependency(library.read(path), case.text) for path in manifests),
            )


def _is_used_as_a_dependency(manifest: str, draft: str) -> bool:
    """A draft that imports the package by its name may mean the scripts of the reader's own project."""
    name = re.search(r'"name":\s*"([^"]+)"', manifest)
    return bool(name and re.search(rf"""(?:from |require\()["']{re.escape(name[1])}["'/]""", draft))


def _npm_scripts(path: str, text: str) -> _Names:
    try:
        names = ["env", "start", "restart", *json.loads(text).get("scripts", ())]  # npm has these by itself
    except (ValueError, AttributeError, TypeError, RecursionError):
        return None
    offsets = {name: text.find(f'"{name}"', text.find('"scripts"')) for name in names}
    return {name: max(0, at) for name, at in offsets.items() if name != "start" or '"start"' in text}


def _make_targets(path: str, text: str) -> _Names:
    targets = {name: rule.start() for rule in _RULE.finditer(text) for name in rule[1].split() if name[0] != "."}
    return None if _COMPUTED_TARGETS.search(text) or any("%" in each for each in targets) else targets
