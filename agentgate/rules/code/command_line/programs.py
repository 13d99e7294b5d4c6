"""The source's own programs, their commands, and the stretch of text in which each command declares its flags."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from agentgate.sources.definitions import Table
from agentgate.sources.definitions.languages import role_of
from agentgate.sources.library import Library

_SCRIPT_TABLES = re.compile(
    r"""\[(?:console_scripts|project\.scripts|tool\.poetry\.scripts)\]([^\[]*)|"bin"\s*:\s*\{([^}]*)"""
)
_COMMAND_LIBRARIES = (
    *("argparse", "click", "typer", "cyclopts", "commander", "yargs", "cobra", "pflag", "flag", "argv", "getopt"),
    *("add_argument", "add_parser", "Cmd"),
)
_COMMAND_FOLDER = re.compile(r"\b(?:cli|bin|cmd|commands?)\b|(?:app|options|__main__)\.py$")
_COMMAND_FILE = re.compile(r"\bcommands/(?!base|common|util|index)([a-z]\w*)\.\w+$")
_DECORATOR = re.compile(
    r"""@(?P<group>[\w.]+)\.(?P<sort>command|group|callback)\b(?:\(\s*(?:name=)?["'](?P<name>[\w:-]+)["'])?"""
)
_SIGNATURE = re.compile(r"^[ \t]*(?:async )?def (\w+)\((?s:.{0,20000}?)\)(?: -> [^\n]+)?:(?: \.\.\.| *#.*)?$", re.M)
_CALL = re.compile(
    r"""\.(?:command|add_parser)\(\s*["'`](?P<name>[\w:-]+)|cobra\.Command\{\s*Use:\s*"(?P<use>[\w:-]+)"""
)
_LEAD = re.compile(r"(?:(?P<variable>\w+) :?= &?)?(?P<group>[\w.]*)\s*$")
_CHAIN_END = re.compile(r"\.action\(|\.command\(|\n[ \t]*\n|\n(?=\w)|\Z")
_ALIAS = re.compile(r"""(?:\.alias\(|aliases=[\[(])["']([\w:-]+)""")


def program_names(library: Library) -> frozenset[str]:
    """The names under which the source can be run. Build it with `library.derived(program_names)`."""
    manifests = [
        each for each in library.paths if each.endswith(("entry_points.txt", "pyproject.toml", "package.json"))
    ]
    tables = [
        found[1] or found[2] or "" for _, text in library.texts(manifests) for found in _SCRIPT_TABLES.finditer(text)
    ]
    scripts = [name for table in tables for name in re.findall(r"""(?m)(?:^|,)\s*"?([\w-]+)"?\s*[=:]""", table)]
    mains = (path for path in library.paths if path.endswith(("/__main__.py", "/main.go")))
    runnable = [path.split("/")[-2] for path in mains if role_of(path) == "code"]
    return frozenset((*scripts, *runnable))


@dataclass(frozen=True)
class Command:
    names: tuple[str, ...]
    group: str
    """The variable or function that it is registered with."""
    path: str
    spans: tuple[tuple[int, int], ...]
    text: str
    is_group: bool = False
    is_partial: bool = False
    """It may have flags that its text does not show."""

    def holds(self, path: str, at: int) -> bool:
        return path == self.path and any(start <= at < end for start, end in self.spans)


class Programs:
    """Build it with `library.derived(Programs)`."""

    def __init__(self, library: Library) -> None:
        self.library, self.table = library, library.derived(Table)
        self.index = self.table.index
        self.names = library.derived(program_names)
        self._in_file: dict[str, list[Command]] = {}

    @cached_property
    def files(self) -> dict[str, None]:
        """The files that deal with a command line."""
        using = {path for word in _COMMAND_LIBRARIES for path in self.index.files_with(word)}
        return dict.fromkeys(path for path in self.index.paths["code"] if path in using or _COMMAND_FOLDER.search(path))

    def in_file(self, path: str) -> list[Command]:
        if path not in self._in_file:
            text = self.library.read(path)
            self._in_file[path] = [*_decorated(path, text), *_called(path, text)] or list(_by_convention(path, text))
        return self._in_file[path]

    def named(self, word: str, above: str = "") -> list[Command]:
        """The commands called `word`. Under a command `above`, their file or their group must bear its name."""
        holding = dict.fromkeys([*self.index.files_with(word), *self.index.files_with(word.replace("-", "_"))])
        holding |= dict.fromkeys(self.table.modules(word.replace("-", "_")))
        found = [each for path in holding if path in self.files for each in self.in_file(path) if word in each.names]
        found = [each for each in found if not each.is_partial] or found
        snake = above.replace("-", "_")
        in_group = [each for each in found if snake in each.group.lower()]
        exact = [each for each in in_group if each.group.lower().rpartition("_")[0] == snake]
        return (above and exact) or in_group or [each for each in found if snake in each.path]

    def of(self, words: list[str]) -> list[list[Command]]:
        """The declarations of each subcommand of a command line, as far as they can be followed."""
        chain: list[list[Command]] = []
        for at in range(1, min(len(words), 5)):
            if found := self.named(words[at], words[at - 1] if at > 1 else ""):
                chain.append(found)
            elif chain:
                break
        return chain


def _decorated(path: str, text: str) -> Iterator[Command]:
    """A function's decorators and parameters, as click and typer have them."""
    for found in _DECORATOR.finditer(text) if path.endswith(".py") else ():
        if signature := _SIGNATURE.search(text, found.end()):
            start = text.rfind("\n\n", 0, found.start()) + 1
            declared = text[start : signature.end()]
            derived = re.sub(r"-(?:command|cmd)$", "", signature[1].strip("_").replace("_", "-"))
            names = (found["name"] or derived, *_ALIAS.findall(declared))
            names += (signature[1],) if not found["name"] or found["sort"] != "command" else ()
            yield Command(
                names, found["group"], path, ((start, signature.end()),), declared, found["sort"] != "command"
            )


def _called(path: str, text: str) -> Iterator[Command]:
    """A chain of calls, as commander has it, and the later calls on its variable, as argparse and cobra have them."""
    for found in _CALL.finditer(text):
        window = max(0, found.start() - 80)
        lead = _LEAD.search(text, window, found.start())
        end = _CHAIN_END.search(text, found.end())
        if not lead or not end or text[lead.start() - 1 : lead.start()] == "@":
            continue
        spans = [(found.start(), end.start())]
        if variable := lead["variable"]:
            spans = [(found.start(), _call_end(text, found.start())), *_calls_on(variable, text, found.end())]
        declared = "\n".join(text[start:stop] for start, stop in spans)
        names = (found["name"] or found["use"], *_ALIAS.findall(declared))
        is_group = re.search(r"add_subparsers|PersistentFlags|\.command\(.*\.command\(", declared, re.S) is not None
        yield Command(names, lead["group"], path, tuple(spans), declared, is_group)


def _by_convention(path: str, text: str) -> Iterator[Command]:
    """Each file of a folder of commands, or each function of a module of commands."""
    if (file := _COMMAND_FILE.search(path)) and re.search(r"add_argument|add_option|\.option\(", text):
        yield Command((file[1], file[1].replace("_", "-")), "", path, ((0, len(text)),), text, is_partial=True)
    elif path.endswith(("/command.py", "/commands.py")):
        for each in (each for each in _SIGNATURE.finditer(text) if each[0].startswith("def ")):
            yield Command((each[1], each[1].replace("_", "-")), "", path, (each.span(),), each[0], is_partial=True)


def _calls_on(variable: str, text: str, start: int) -> Iterator[tuple[int, int]]:
    for use in re.compile(rf"\b{variable}(?:(?P<anew> :?= )|\.|(?<=\({variable})[,)])").finditer(text, start):
        if use["anew"]:
            return
        first = text.rfind("\n", 0, use.start()) + 1
        yield first, _call_end(text, first)


def _call_end(text: str, start: int) -> int:
    """The end of the first line on which no bracket is open and after which the chain does not go on."""
    depth = 0
    for mark in re.compile(r""""[^"\n]*"|'[^'\n]*'|[()]|\n(?!\s*\.)""").finditer(text, start, start + 5000):
        depth += (mark[0] == "(") - (mark[0] == ")")
        if mark[0] == "\n" and depth <= 0:
            return mark.start()
    return min(len(text), start + 5000)
