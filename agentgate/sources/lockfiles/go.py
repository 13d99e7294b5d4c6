"""go.mod, which records the versions that are built. go.sum also lists versions that are not."""

import re
from collections.abc import Iterator

from agentgate.sources.lockfiles.package import Package, token


def go_mod(text: str) -> Iterator[Package]:
    directives = list(_directives(text))
    versions = {words[0]: words[1] for verb, words in directives if verb == "require" and len(words) == 2}
    replaced = {
        words[0]: words[-1]
        for verb, words in directives
        if verb == "replace" and "=>" in words and words[1] in ("=>", versions.get(words[0]))
    }
    for name, required in versions.items():
        written = replaced.get(name, required)
        version = written[1:].removesuffix("+incompatible") if re.match(r"v\d+\.", written) else None
        anchor = token(name) + (r"[^\n]*=>" if name in replaced else r"\s+v\d")
        yield Package(name, version, "go", "locked", (anchor,))


def _directives(text: str) -> Iterator[tuple[str, list[str]]]:
    block = None
    for line in text.splitlines():
        words = line.partition("//")[0].replace("(", " ( ").replace('"', "").split()
        if words[1:] == ["("]:
            block = words[0]
        elif words == [")"]:
            block = None
        elif words:
            yield (block, words) if block else (words[0], words[1:])
