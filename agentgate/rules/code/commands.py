"""R4: the subcommands and flags of the source's own programs."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import islice

from agentgate.extract.mention import Mention
from agentgate.rules.code.finding import FOREIGN, Finding, Place
from agentgate.rules.code.foreign import TOOLS
from agentgate.rules.code.likeness import Likeness, nearest, sole
from agentgate.rules.code.reading import Reading
from agentgate.rules.code.scopes import Scopes
from agentgate.sources.definitions import Definition
from agentgate.sources.definitions.index import Spot
from agentgate.sources.library import Library

_FLAG = re.compile(r"--[A-Za-z][\w-]*")
_SHORT_STRING = re.compile(r"""(?<=["'])[a-z][\w-]{2,30}(?=["'])""")
_SCRIPT_TABLES = re.compile(
    r"""\[(?:console_scripts|project\.scripts|tool\.poetry\.scripts)\]([^\[]*)|"bin"\s*:\s*\{([^}]*)"""
)
_COMMAND_LIBRARIES = ("argparse", "click", "typer", "cyclopts", "commander", "yargs", "cobra", "pflag", "flag", "argv")
_DERIVING_LIBRARIES = ("typer", "cyclopts", "fire")
_COMMAND_FOLDER = re.compile(r"\b(?:cli|bin|cmd|commands?)\b|app\.py$")
_HAS_SUBCOMMANDS = re.compile(r"add_subparsers\(|\.command\b|add_command\(|AddCommand\(|subcommands")
_DECORATED = re.compile(r"@[\w.]*command[^@]*\ndef $")
_ALWAYS_THERE = ("--help", "--version")


class Commands:
    """Build it with `library.derived(Commands)`."""

    def __init__(self, library: Library) -> None:
        self.scopes = library.derived(Scopes)
        self.table, self.index = self.scopes.table, self.scopes.table.index
        self._flags: dict[tuple[str, ...], Finding] = {}

    @cached_property
    def programs(self) -> frozenset[str]:
        """The names under which the source can be run."""
        library = self.table.library
        manifests = [
            path for path in library.paths if path.endswith(("entry_points.txt", "pyproject.toml", "package.json"))
        ]
        tables = [
            found[1] or found[2] or ""
            for _, text in library.texts(manifests)
            for found in _SCRIPT_TABLES.finditer(text)
        ]
        scripts = [name for table in tables for name in re.findall(r"""(?m)^\s*"?([\w-]+)"?\s*[=:]""", table)]
        runnable = [path.split("/")[-2] for path in library.paths if re.search(r"\w/(?:__main__\.py|main\.go)$", path)]
        return frozenset((*scripts, *runnable))

    @cached_property
    def _files(self) -> dict[str, None]:
        """The files that deal with a command line."""
        using = {path for word in (*_COMMAND_LIBRARIES, "add_argument") for path in self.index.files_with(word)}
        return dict.fromkeys(path for path in self.index.paths["code"] if path in using or _COMMAND_FOLDER.search(path))

    def judge(self, mention: Mention, reading: Reading) -> Finding:
        words = _words(mention) or self._words_before(mention, reading)
        if words and not self._is_ours(words):
            return FOREIGN
        if mention.kind == "flag":
            if (key := (mention.text, *words)) not in self._flags:
                self._flags[key] = self._flag(mention.text, words)
            return self._flags[key]
        return self._subcommand(words, mention.is_labelled) if len(words) > 1 else FOREIGN

    def _is_ours(self, words: list[str]) -> bool:
        if words[0] in ("python", "python3", "node") or "/" in words[0]:
            return False
        is_known = any(name == words[0] or name.startswith(f"{words[0]}-") for name in self.programs)
        return is_known or (
            self.index.is_small
            and not self.programs
            and words[0] not in TOOLS
            and bool(self.index.files_with(words[0]))
        )

    def _words_before(self, flag: Mention, reading: Reading) -> list[str]:
        """The command that a flag in running text belongs to: the last program that its sentence names before it."""
        said = re.findall(r"[\w-]+", reading.text[max(reading.sentence(flag).start, flag.start - 200) : flag.start])
        named = [at for at, word in enumerate(said) if word in TOOLS or word in self.programs]
        return said[named[-1] :][:1] if named else []

    def _functions(self, words: list[str]) -> list[Definition]:
        """The functions that may be the command: named as its last word, or decorated with it."""
        word, snake = words[-1], words[-1].replace("-", "_")
        files = [path for path in self._files if len(words) == 2 or words[-2].replace("-", "_") in path]
        opening = re.compile(rf"""\n(?:async )?def {snake}\(|command\((?:name=)?["']{re.escape(word)}["']""")
        holding = {*self.index.files_with(word), *self.index.files_with(snake)}
        found = []
        for spot in islice(self.index.matches(opening, (path for path in files if path in holding)), 3):
            line = self.index.line_of(spot)
            found += [
                each for each in self.table.file(spot.path).members if each.kind == "function" and each.line >= line
            ][:1]
        return list(dict.fromkeys(found))

    def _subcommand(self, words: list[str], is_direct: bool) -> Finding:
        *_, above, word = words
        if place := self._command_declaration(words):
            return Finding("found", "command_declared", (place,))
        is_top = len(words) == 2
        if not is_top and (not self._is_group(words[:-1]) or not self._command_declaration(words[:-1])):
            return FOREIGN  # an argument
        near = [spot for spot in self._short_strings if is_top or spot.path in self._files_of(above)]
        declared = {spot.text: spot for spot in near}
        grade, names = nearest(word, declared)
        has_commands = any(_HAS_SUBCOMMANDS.search(text) for _, text in self.table.library.texts(self._files))
        is_likely = grade >= Likeness.SWAPPED or (has_commands and is_direct and word.replace("-", "").isalpha())
        why = f"{' '.join(words[:-1])} has no command {word}."
        places = tuple(declared[name] for name in names[:3])
        return Finding("suspect" if is_likely else "open", "no_such_command", places, sole(grade, names), why)

    def _command_declaration(self, words: list[str]) -> Spot | None:
        """A string or a function of that name, in a file that also has the command above it."""
        word, snake = words[-1], words[-1].replace("-", "_")
        paths = self._files_of(words[-2]) if len(words) > 2 else self._files
        defining = self.index.spots(snake, paths=[path for path in self.index.files_with(snake) if path in paths])
        named = (spot for spot in defining if self.index.before(spot, 4) == "def ")
        written = (spot for joiner in "- " for spot in self.index.spots(joiner.join(words)) if spot.zone != "code")
        return self.index.as_string(word, paths) or next(named, None) or next(written, None) or self._elsewhere(words)

    def _elsewhere(self, words: list[str]) -> Spot | None:
        """A command of a group may be registered far from the command line, by a decorated function of its name."""
        snake = words[-1].replace("-", "_")
        spots = self.index.spots(snake, paths=self.index.files_with(snake)[:50]) if len(words) > 2 else ()
        return next((spot for spot in spots if _DECORATED.search(self.index.before(spot, 400))), None)

    def _files_of(self, command: str) -> set[str]:
        snake = command.replace("-", "_")
        return {path for path in self._files if snake in path} | set(
            self.index.files_with(command)
        ) & self._files.keys()

    def _is_group(self, words: list[str]) -> bool:
        """Whether the code shows the command to have commands of its own."""
        snake = words[-1].replace("-", "_")
        marks = (f"@{snake}.command", f"@{snake}_app.command", f"{snake}_parser.add_subparsers")
        texts = self.table.library.texts(self._files_of(words[-1]))
        return any(mark in text for _, text in texts for mark in marks)

    def _holding(self, text: str) -> list[str]:
        holding = self.index.files_with(text)
        return [path for path in holding if path in self._files] or holding

    def _flag(self, flag: str, words: list[str]) -> Finding:
        if flag in _ALWAYS_THERE:
            return FOREIGN
        commands = next((found for end in range(len(words), 1, -1) if (found := self._functions(words[:end]))), [])
        own = {name: each for command in commands for each in command.members for name in _flag_names(each)}
        if flag in own:
            return Finding("found", "flag_of_command", (own[flag],))
        place = self._declaration(flag)
        if place and not (own and self._is_only_anothers(flag)):
            return Finding("found", "flag_declared", (place,))
        known: Mapping[str, Place] = own or self._every_flag
        grade, names = nearest(flag, known)
        places = tuple(known[name] for name in names[:3]) or tuple(commands[:1])
        why = f"{' '.join(words) or 'The code'} has no flag {flag}."
        finding = Finding("absent", "no_such_flag", places, sole(grade, names), why)
        if place:
            is_complete = len(commands) == 1 and sum(each.kind == "flag" for each in own.values()) > 2
            is_complete &= isinstance(place, Spot) and "@" in self.index.before(place, 40)  # not added at run time
            return replace(
                finding,
                answer="suspect" if is_complete and not commands[0].is_open else "open",
                reason="wrong_owner",
                actual=None,
            )
        if self.index.outside_code(flag) and grade is not Likeness.RESPELT:
            return replace(finding, reason="only_outside_code")
        if grade is Likeness.RESPELT or own:
            return replace(finding, answer="wrong")
        is_likely = words or grade >= Likeness.SWAPPED or (self.programs and grade)
        return replace(finding, answer="suspect") if is_likely else finding

    @cached_property
    def _every_flag(self) -> dict[str, Spot]:
        flags = {spot.text: spot for spot in self.index.matches(_FLAG, self._files) if spot.string}
        return {f"--{spot.text}": spot for spot in self._short_strings if "-" in spot.text} | flags

    @cached_property
    def _short_strings(self) -> list[Spot]:
        """The short strings of the command line's files: among them are its commands, and flags without dashes."""
        return [spot for spot in self.index.matches(_SHORT_STRING, self._files) if spot.string]

    def _is_only_anothers(self, flag: str) -> bool:
        """Whether only single commands declare the flag, and no group or shared decorator."""
        paths = [path for path in self._holding(flag) if self.index.in_code(flag, [path])]
        owners = [
            each.owner
            for path in sorted(paths, key=self.table.library.size)[:3]
            for each in self.table.in_file(path, flag)
        ]
        shared = ("cli", "main", *self.programs)
        return all(
            each and each.kind == "function" and each.name not in shared and "option" not in each.name
            for each in owners
        )

    def _declaration(self, flag: str) -> Place | None:
        for spot in self.index.spots(flag, paths=self._holding(flag)):
            if spot.string and flag in _FLAG.findall(spot.string) and (spot.string[0] == "-"):
                return spot
        name = flag[2:]
        if "." in name:  # `--Class.setting`
            return next(self.table.named(name.rpartition(".")[2], most_files=2), None)
        bare = (
            spot for each in {name, name.removeprefix("no-")} for spot in self.index.spots(each) if spot.string == each
        )
        if found := next((spot for spot in bare if spot.path in self._files or "-" in name), None):
            return found
        snake = name.removeprefix("no-").replace("-", "_")
        deriving = {path for word in _DERIVING_LIBRARIES for path in self.index.files_with(word)}
        paths = [path for path in self.index.files_with(snake) if path in deriving]
        return next(
            (each for path in paths[:4] for each in self.table.in_file(path, snake) if each.kind == "parameter"), None
        )


def _words(mention: Mention) -> list[str]:
    words: list[str] = []
    command = mention if mention.kind == "command" else mention.parent
    while command and len(words) < 20:
        words.append(command.text)
        command = command.parent
    return words[::-1]


def _flag_names(member: Definition) -> list[str]:
    if member.kind == "parameter":
        name = member.name.strip("_").replace("_", "-")
        return [f"--{name}", f"--no-{name}"] if isinstance(member.value, bool) else [f"--{name}"]
    return [member.name] if member.kind == "flag" else []
