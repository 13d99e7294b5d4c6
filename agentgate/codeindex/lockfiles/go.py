"""go.mod and go.work, which record the versions that are built. go.sum also lists versions that are not."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agentgate.codeindex.lockfiles.package import File, Package


class _Directive(NamedTuple):
    verb: str
    words: list[str]
    file: File
    line: str


def go_mod(file: File) -> Iterator[Package]:
    """As `go list -m all` has it: a workspace builds the highest version that any of its modules requires."""
    work, members = _workspace(file)
    about: dict[tuple[str, str], list[_Directive]] = defaultdict(list)
    for each in (*work, *(directive for member in members for directive in _directives(member))):
        about[each.verb, each.words[0]].append(each)
    for name in dict.fromkeys(each.words[0] for each in _directives(file) if each.verb == "require"):
        required = max(about["require", name], key=lambda each: _order(each.words[-1]))
        deciding = _replacement(about["replace", name], required.words[-1]) or required
        written = deciding.words[-1]
        is_released = re.match(r"v\d+\.", written) and not about["module", name]
        version = written[1:].removesuffix("+incompatible") if is_released else None
        anchor = rf"^{re.escape(deciding.line)}\r?$"
        yield Package(name, version, "go", "locked", (anchor,), deciding.file.relative_folder(file), deciding.file.path)


def _workspace(file: File) -> tuple[list[_Directive], list[File]]:
    """What the nearest go.work says, and its modules, if this is one of them."""
    work = next(file.above("go.work"), None)
    said = list(_directives(work)) if work else []
    used = (each.file.beside(f"{each.words[0]}/go.mod") for each in said if each.verb == "use")
    members = list(filter(None, used))
    return (said, members) if file in members else ([], [file])


def _replacement(directives: Sequence[_Directive], version: str) -> _Directive | None:
    """go.work beats go.mod. Within a file, a replacement of this very version beats one of all versions."""
    fitting = [each for wanted in ("=>", version) for each in directives if each.words[1:2] == [wanted]]
    by_file = list({each.file.path: each for each in fitting}.values())
    deciding = [each for each in by_file if each.file.path.endswith("go.work")] or by_file
    if len({each.words[-1] for each in deciding if re.match(r"v\d+\.", each.words[-1])}) > 1:
        raise ValueError(f"the workspace's modules replace {deciding[0].words[0]} in different ways")
    return deciding[0] if deciding else None


def _order(version: str) -> tuple[object, ...]:
    """Semantic versioning's, in which a pre-release comes before its release."""
    release, _, tag = version.partition("+")[0].partition("-")
    parts = [(0, int(part)) if part.isdecimal() else (1, part) for part in tag.split(".")]
    return [int(number) for number in re.findall(r"\d+", release)], not tag, parts


def _directives(file: File) -> Iterator[_Directive]:
    block: list[str] = []
    for line in file.text.splitlines():
        words = line.partition("//")[0].replace("(", " ( ").replace('"', "").split()
        if words[1:] == ["("]:
            block = words[:1]
        elif words == [")"]:
            block = []
        elif len(words := block + words) > 1:
            yield _Directive(words[0], words[1:], file, line)
