"""R4: the subcommands of the source's own programs, and the command that a draft gives each flag to."""

import re
from collections.abc import Container, Iterator
from dataclasses import replace
from functools import cached_property

from agentgate.extract.mention import Mention
from agentgate.rules.code.command_line.flags import Flags
from agentgate.rules.code.command_line.programs import Programs
from agentgate.rules.code.finding import FOREIGN, Finding
from agentgate.rules.code.foreign import TOOLS
from agentgate.rules.code.likeness import Likeness, nearest, sole
from agentgate.rules.code.reading import Reading
from agentgate.sources.definitions import Table
from agentgate.sources.definitions.index import Spot
from agentgate.sources.library import Library
from agentgate.text.words import FILLER

_SHORT_STRING = re.compile(r"""["']([a-z][\w-]{2,30})(?=["'])""")
_HAS_SUBCOMMANDS = re.compile(
    r"add_subparsers\(|(?<!click)\.command\b|click\.group|add_command\(|AddCommand\(|subcommands|\(cmd\.Cmd\)"
)
_DECORATED = re.compile(r"@[\w.]*command[^@]*\ndef $")
_DEFINED = re.compile(r"(?:\n|command.*\n *)(?:async )?def $")
_REGISTERS = re.compile(r"(?i:name|alias|command|cmd|action|typer|app)\w*\s*[=(:][^()\n]*\s*[\"']$")
_TABLE_OF_COMMANDS = re.compile(r"(?i:commands)\b[^\n{]*\{[^{}]*$")
_GIVEN_TO = re.compile(r"(?:(?:flag|option|switch)e?s? )?(?:to|on|of|for|with)(?: the)?|传给|用于")
_RUN_WITH = re.compile(r"\b(?i:run|start) ([a-z][\w-]+[^\Ws]) with\b|(?<![Tt]he )\b([a-z][\w-]{3,})['’]s\b")
_TURNS = re.compile(r"[;；]|\b(?:while|whereas|but|unlike)\b", re.IGNORECASE)
_CALLED_COMMAND = re.compile(r"`?\s?(?:(?:sub)?command\b|子?命令)")


class Commands:
    """Build it with `library.derived(Commands)`."""

    def __init__(self, library: Library) -> None:
        self.programs, self.flags = library.derived(Programs), library.derived(Flags)
        self.table = library.derived(Table)
        self.index = self.table.index

    def judge(self, mention: Mention, reading: Reading) -> Finding:
        words = _words(mention)
        if not words:
            return self._in_prose(mention, reading)
        if not self._is_ours(words):
            return FOREIGN
        if mention.kind == "flag":
            return self.flags.judge(mention.text, words)
        finding = self._subcommand(words, mention.is_labelled) if len(words) > 1 else FOREIGN
        # In running text, the word after a program's name is as a rule just the next word.
        return (
            FOREIGN if mention.marking == "bare" and not mention.is_labelled and finding.answer != "found" else finding
        )

    def _is_ours(self, words: list[str]) -> bool:
        if words[0] in ("python", "python3", "node") or "/" in words[0]:
            return False
        names = self.programs.names
        if any(name == words[0] or name.startswith(f"{words[0]}-") for name in names):
            return True
        return self.index.is_small and not names and words[0] not in TOOLS and bool(self.index.files_with(words[0]))

    def _in_prose(self, flag: Mention, reading: Reading) -> Finding:
        """A flag on its own goes to the command that follows it after "to", or else to the last one before it."""
        sentence, last = reading.sentence(flag), reading.inline_list(flag)[-1]
        lead = reading.text[max(sentence.start, flag.start - 200) : flag.start]
        said = re.findall(r"[\w-]+", lead)
        program = [word for word in said if word in TOOLS or word in self.programs.names][-1:]
        named = self._named(reading.around(flag, 0), reading)
        given = [
            words for at, words in named.items() if at.start > last.end and _GIVEN_TO.fullmatch(reading.gap(last, at))
        ]
        before = [words for at, words in named.items() if at.start < flag.start or sentence.block.kind == "row"]
        runner = _RUN_WITH.findall(lead)[-1:]
        other = [word for word in map("".join, runner) if word not in FILLER and not self._is_command_word(word)]
        if not given and ((program and not self._is_ours(program)) or (other and not self._is_ours(other))):
            return FOREIGN
        if not (given or before):
            earlier = [each for each in reading.around(flag) if reading.sentence(each).block is sentence.block]
            near = self._named(
                [*reading.in_heading(flag), *(each for each in earlier if each.start < flag.start)], reading
            )
            before = list(near.values())
        words = (given or before or [program])[-1]
        if not given and (not before or not self._is_ours(words)):
            return self.flags.judge(flag.text, program)
        finding = self.flags.judge(flag.text, words) if self._is_ours(words) else FOREIGN
        is_only_one = len(named) == 1 and words in named.values() and not _TURNS.search(lead)
        if given or finding.answer == "found" or is_only_one:
            return finding
        loose = self.flags.judge(flag.text, program)
        return replace(finding, answer="open") if loose.answer == "found" else loose

    def _is_command_word(self, word: str) -> bool:
        return bool(self.index.as_string(word, self.programs.files) or self.programs.named(word))

    def _named(self, mentions: list[Mention], reading: Reading) -> dict[Mention, list[str]]:
        """Each command line among the mentions, by its first word, in the order of the draft."""
        named: dict[Mention, list[str]] = {}
        for each in sorted(mentions, key=lambda each: each.start):
            if each.kind == "command" and each.parent:
                first = each
                while first.parent:
                    first = first.parent
                if each.marking != "bare" or self.programs.of(_words(each)):
                    named[first] = _words(each)
            elif each.kind in ("name", "literal", "word") and self.programs.names and each.text.islower():
                is_meant = each.marking == "ticked" or _CALLED_COMMAND.match(reading.text, each.end)
                if is_meant and each.text not in self.programs.names and self.programs.named(each.text):
                    named[each] = [min(self.programs.names, key=lambda name: (len(name), name)), each.text]
        return named

    def _subcommand(self, words: list[str], is_direct: bool) -> Finding:
        *_, above, word = words
        if place := self._command_declaration(words):
            return Finding("found", "command_declared", (place,))
        if self._may_be_command(words):
            return Finding("open", "command_unknown", why=f"The code has {word}, but is not seen to make it a command.")
        is_top = len(words) == 2
        if not is_top and (not self._is_group(words[:-1]) or not self._command_declaration(words[:-1])):
            return FOREIGN  # an argument
        near = [spot for spot in self._short_strings if is_top or spot.path in self._files_of(above)]
        declared = {spot.text: spot for spot in near}
        grade, names = nearest(word, declared)
        has_commands = sum("/commands/" in path for path in self.programs.files) > 3 or any(
            _HAS_SUBCOMMANDS.search(text) for _, text in self.table.library.texts(self.programs.files)
        )
        is_likely = grade >= Likeness.SWAPPED or (has_commands and is_direct and word.replace("-", "").isalpha())
        why = f"{' '.join(words[:-1])} has no command {word}."
        places = tuple(declared[name] for name in names[:3])
        return Finding("suspect" if is_likely else "open", "no_such_command", places, sole(grade, names), why)

    def _command_declaration(self, words: list[str]) -> Spot | None:
        """What registers it, in a file that also has the command above it."""
        word, snake = words[-1], words[-1].replace("-", "_")
        paths = self._files_of(words[-2]) if len(words) > 2 else self.programs.files
        for command in self.programs.named(word, words[-2] if len(words) > 2 else ""):
            spots = (spot for each in (word, snake) for spot in self.index.spots(each, paths=[command.path]))
            own = next((spot for spot in spots if command.holds(spot.path, spot.start)), None)
            return own or self.index.spot(command.path, command.spans[0][0], command.spans[0][0] + 1)
        if handler := self.index.as_expression(f"def do_{snake}", paths):  # as Python's `cmd` module has them
            return handler
        named = (spot for spot in self._in_files(snake, paths) if _DECORATED.search(self.index.before(spot, 400)))
        strings = (spot for spot in self._in_files(word, paths) if spot.string == word and self._registers(spot))
        return next(strings, None) or next(named, None) or self._elsewhere(words)

    def _in_files(self, word: str, paths: Container[str]) -> Iterator[Spot]:
        return self.index.spots(word, paths=[path for path in self.index.files_with(word) if path in paths])

    def _registers(self, string: Spot) -> bool:
        """Whether a string names a command, is compared with one, or is a key in a table of them."""
        return _REGISTERS.search(self.index.before(string, 60)) is not None or (
            self.table.library.read(string.path).startswith(":", string.start + len(string.text) + 1)
            and _TABLE_OF_COMMANDS.search(self.index.before(string, 1000)) is not None
        )

    def _may_be_command(self, words: list[str]) -> bool:
        """Whether the command line's code has the word in some way that is not known to declare a command."""
        word, paths = words[-1], self._files_of(words[-2]) if len(words) > 2 else self.programs.files
        loose = (spot for spot in self._in_files(word, paths) if len(self.programs.in_file(spot.path)) < 3)
        defining = self._in_files(word.replace("-", "_"), paths)
        return (
            any(spot.string == word for spot in loose)
            or any(_DEFINED.search(self.index.before(spot, 200)) for spot in defining)
            or any(spot.zone != "code" for joiner in "- " for spot in self.index.spots(joiner.join(words)))
        )

    def _elsewhere(self, words: list[str]) -> Spot | None:
        """A command of a group may be registered far from the command line, by a decorated function of its name."""
        snake = words[-1].replace("-", "_")
        spots = self.index.spots(snake, paths=self.index.files_with(snake)[:50]) if len(words) > 2 else ()
        return next((spot for spot in spots if _DECORATED.search(self.index.before(spot, 400))), None)

    def _files_of(self, command: str) -> set[str]:
        snake = command.replace("-", "_")
        return {path for path in self.programs.files if snake in path} | set(
            self.index.files_with(command)
        ) & self.programs.files.keys()

    def _is_group(self, words: list[str]) -> bool:
        """Whether the code shows the command to have commands of its own."""
        snake = words[-1].replace("-", "_")
        marks = (f"@{snake}.command", f"@{snake}_app.command", f"{snake}_parser.add_subparsers")
        texts = self.table.library.texts(self._files_of(words[-1]))
        return any(mark in text for _, text in texts for mark in marks)

    @cached_property
    def _short_strings(self) -> list[Spot]:
        """The short strings of the command line's files, among which are its commands."""
        return [spot for spot in self.index.matches(_SHORT_STRING, self.programs.files) if spot.string]


def _words(mention: Mention) -> list[str]:
    words: list[str] = []
    command = mention if mention.kind == "command" else mention.parent
    while command and len(words) < 20:
        words.append(command.text)
        command = command.parent
    return words[::-1]
