"""R4: whether the source declares a flag, and for which of its commands."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

from agentgate.rules.code.command_line.programs import Command, Programs
from agentgate.rules.code.finding import FOREIGN, Finding, Place
from agentgate.rules.code.likeness import Likeness, nearest, sole
from agentgate.sources.definitions import Table
from agentgate.sources.definitions.index import Spot
from agentgate.sources.library import Library

_FLAG = re.compile(r"--[A-Za-z][\w-]*")
_FLAG_OR_NAME = re.compile(r"""(--[A-Za-z][\w-]*)|["']([a-z][a-z0-9]*[_-][\w-]{2,30})(?=["'])""")
_DECLARING = re.compile(
    r"""(?i:option|argument|flag|param|\badd|\bdefine|Var)\w*\([\s(\[]*(?:[^(),]{1,60},\s*){0,3}["'][^"']*$"""
)
_STATEMENT = re.compile(r"^(?:(?:export |async )*(?:def|class|function|func|const|let|var) )?(\w+)", re.MULTILINE)
_RECEIVER = re.compile(r"(\w+)\.\w+\([^()]*$")
_TAKES_MORE = re.compile(r"""ignore_unknown_options|allow_extra_args|allowUnknownOption|REMAINDER|name=["']\*""")
_DERIVING_LIBRARIES = ("typer", "cyclopts", "fire")
_ALWAYS_THERE = ("--help", "--version")

_Whose = Literal["own", "other", "unknown"]


class Flags:
    """Build it with `library.derived(Flags)`."""

    def __init__(self, library: Library) -> None:
        self.library, self.programs, self.table = library, library.derived(Programs), library.derived(Table)
        self.index = self.table.index
        self._findings: dict[tuple[str, ...], Finding] = {}

    def judge(self, flag: str, words: list[str]) -> Finding:
        """`words` are the program and subcommands that the draft gives it to, if any."""
        if (key := (flag, *words)) not in self._findings:
            self._findings[key] = FOREIGN if flag in _ALWAYS_THERE else self._judge(flag, words)
        return self._findings[key]

    def _judge(self, flag: str, words: list[str]) -> Finding:
        chain = self.programs.of(words)
        commands, spots = [each for level in chain for each in level], list(self._declarations(flag))
        if own := next(filter(None, (self._parameter(flag, each) for each in commands)), None):
            return Finding("found", "flag_of_command", (own,))
        place = spots[0] if spots else self._derived(flag)
        if place is None:
            return self._missing(flag, words, commands)
        if not commands:
            return self._of_no_known_command(flag, words, spots or [place])
        whose = {spot: self._whose(spot, commands) for spot in spots}
        if own := next((spot for spot in spots if whose[spot] == "own"), None):
            return Finding("found", "flag_of_command", (own,))
        is_sure = not any(whose[spot] == "unknown" and self._is_declaring(spot) for spot in spots)
        is_sure &= not any(each.is_group or each.is_partial or _TAKES_MORE.search(each.text) for each in chain[-1])
        why = f"The code has {flag}, but does not declare it for {' '.join(words)}."
        return Finding("suspect" if is_sure else "open", "wrong_owner", (self._place(chain[-1][0]), place), None, why)

    def _of_no_known_command(self, flag: str, words: list[str], places: Sequence[Place]) -> Finding:
        """Where the command's own text is not found, a flag that is plainly another's does not pass for it."""
        for place in places:
            is_held = isinstance(place, Spot) and any(
                each.holds(place.path, place.start) and not each.is_group for each in self.programs.in_file(place.path)
            )
            is_apart = is_held or not any(place.path in self.index.files_with(word) for word in words[1:2])
            if len(words) < 2 or len(self.programs.files) < 2 or not is_apart or not self._is_command(words[1]):
                return Finding("found", "flag_declared", (place,))
        return Finding("open", "other_owner", why=f"The code has {flag}, but nothing ties it to {' '.join(words)}.")

    def _is_command(self, word: str) -> bool:
        """Or else it is an argument, such as a file."""
        return self.index.as_string(word, self.programs.files) is not None

    def _missing(self, flag: str, words: list[str], commands: list[Command]) -> Finding:
        own = {spot.text: spot for each in commands for spot in self._flags_in(each)}
        grade, names = nearest(flag, own)
        known = own
        if grade < Likeness.SWAPPED:
            known = self._every_flag
            grade, names = nearest(flag, known)
        places = tuple(known[name] for name in names[:3]) or tuple(map(self._place, commands[:1]))
        actual = sole(grade, names) if known is own or not own else None
        finding = Finding(
            "absent", "no_such_flag", places, actual, f"{' '.join(words) or 'The code'} has no flag {flag}."
        )
        if commands and any(_TAKES_MORE.search(each.text) for each in commands) and grade < Likeness.MISTYPED:
            return finding
        if grade is Likeness.RESPELT or own:
            return replace(finding, answer="wrong")
        if self.index.outside_code(flag):
            return replace(finding, reason="only_outside_code")
        is_likely = words or grade >= Likeness.SWAPPED or (self.programs.names and grade)
        return replace(finding, answer="suspect") if is_likely else finding

    def _place(self, command: Command) -> Spot:
        start = command.spans[0][0] + len(command.text) - len(command.text.lstrip())
        return self.index.spot(command.path, start, start + 1)

    def _flags_in(self, command: Command) -> Iterator[Spot]:
        text = self.library.read(command.path)
        found = (each for span in command.spans for each in _FLAG.finditer(text, *span))
        spots = (self.index.spot(command.path, *each.span()) for each in found)
        return (spot for spot in spots if spot.string.startswith("-"))

    @cached_property
    def _every_flag(self) -> dict[str, Spot]:
        spots = [spot for spot in self.index.matches(_FLAG_OR_NAME, self.programs.files) if spot.string]
        bare = (spot for spot in spots if spot.string == spot.text and ("-" in spot.text or self._is_declaring(spot)))
        dashed = {spot.text: spot for spot in spots if spot.string[0] == spot.text[0] == "-"}
        return {f"--{spot.text}": spot for spot in bare if spot.text[0] != "-"} | dashed

    def _is_declaring(self, spot: Spot) -> bool:
        return _DECLARING.search(self.index.before(spot, 200)) is not None

    def _declarations(self, flag: str) -> Iterator[Spot]:
        """The strings that spell the flag: with its dashes or, failing that, without."""
        holding = self.index.files_with(flag)
        spots = self.index.spots(flag, paths=[path for path in holding if path in self.programs.files] or holding)
        if dashed := [spot for spot in spots if spot.string[:1] == "-" and flag in _FLAG.findall(spot.string)]:
            yield from dashed
            return
        name = flag[2:]
        for each in dict.fromkeys((name, name.removeprefix("no-"))):
            paths = [path for path in self.index.files_with(each) if path in self.programs.files or "-" in name]
            yield from (spot for spot in self.index.spots(each, paths=paths) if spot.string.rstrip("=") == each)
        if "-" in name:  # a library that is given names takes either separator
            snake = name.replace("-", "_")
            paths = [path for path in self.index.files_with(snake) if path in self.programs.files]
            named = (spot for spot in self.index.spots(snake, paths=paths) if spot.string == snake)
            yield from (spot for spot in named if re.search(r"(?i:define\w*)\(\s*.$", self.index.before(spot)))

    def _parameter(self, flag: str, command: Command) -> Spot | None:
        """A command with no option of its own making takes its parameters as flags."""
        decorators, _, signature = command.text.rpartition("def ")
        snake = re.escape(flag[2:].replace("-", "_"))
        found = re.search(rf"[(,]\s*(?:{snake}|{snake.removeprefix('no_')})_?\s*[:=]", signature)
        if not found or "option(" in decorators or not command.path.endswith(".py") or "add_arg" in command.text:
            return None
        at = command.spans[0][1] - len(signature) + found.end() - 1
        return self.index.spot(command.path, at, at + 1)

    def _derived(self, flag: str) -> Place | None:
        name = flag[2:]
        if "." in name:  # `--Class.setting`
            return next(self.table.named(name.rpartition(".")[2], most_files=2), None)
        snake = name.removeprefix("no-").replace("-", "_")
        deriving = {path for word in _DERIVING_LIBRARIES for path in self.index.files_with(word)}
        paths = [path for path in self.index.files_with(snake) if path in deriving]
        found = (each for path in paths[:4] for each in self.table.in_file(path, snake))
        return next((each for each in found if each.kind == "parameter"), None)

    def _whose(self, spot: Spot, commands: list[Command]) -> _Whose:
        """Whether a declaration serves these commands: in their own text, in their group's, or in what they name."""
        groups = {each.group for each in commands}
        beside = self.programs.in_file(spot.path)
        tops = {*groups, *self.programs.names, "cli", "main", "root"}
        commands = commands + [each for each in beside if each.is_group and tops.intersection(each.names)]
        if holders := [each for each in beside if each.holds(spot.path, spot.start)]:
            return "own" if any(each in commands for each in holders) else "other"
        shared = self._shared_as(spot)
        is_global = any(each.group in shared and each.path == spot.path for each in commands)
        if (is_global and self._is_declaring(spot)) or any(_names(each.text, shared) for each in commands):
            return "own"
        text, receiver = self.library.read(spot.path), _RECEIVER.search(self.index.before(spot, 200))
        if (receiver and f"{receiver[1]}.add_subparsers" in text) or "PersistentFlags" in self.index.before(spot, 40):
            return "own"
        if receiver and any(_names(each.text, {receiver[1]}) for each in commands if "parents=" in each.text):
            return "own"
        return "other" if any(_names(each.text, shared) for each in beside) else "unknown"

    def _shared_as(self, spot: Spot) -> set[str]:
        """The name of the top-level statement that holds a declaration, and the names of those that take that in."""
        text = self.library.read(spot.path)
        starts = [each for each in _STATEMENT.finditer(text) if each[1] not in ("import", "from", "if")]
        ends = [*(each.start() for each in starts[1:]), len(text)]
        bodies = [(each, text[each.end() : end].partition("\n@")[0]) for each, end in zip(starts, ends, strict=False)]
        names = {each[1] for each, body in bodies if each.end() <= spot.start < each.end() + len(body)}
        return names | {each[1] for each, body in bodies if _names(body, names)}


def _names(text: str, names: set[str]) -> bool:
    return any(re.search(rf"(?<![\w'\"-]){name}\b(?![-'\"])", text) for name in names if name in text)
