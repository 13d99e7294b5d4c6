"""R4: the subcommands and flags of the source's own programs."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property

from agentgate.codeindex import Occurrence, SymbolTable
from agentgate.rules.lookup import NO_CLAIM, TOOLS, Answer, Lookup, Place
from agentgate.rules.mentions import Mention
from agentgate.rules.mentions.draft import program_names
from agentgate.rules.similarity import Similarity, nearest, replacement
from agentgate.rules.wording import word_set
from agentgate.sources.library import Library

_COMMAND_LIBRARIES = word_set("argparse optparse click typer cyclopts commander yargs cobra flag argv")
_COMMAND_FOLDER = re.compile(r"\b(?:cli|bin|cmd|commands?)\b|(?:app|options|__main__)\.py$")
_FLAG = re.compile(r"--[A-Za-z][\w-]*")
_SHORT_STRING = re.compile(r"""["']([a-z][\w-]{2,30})(?=["' ])""")
_REGISTERS = re.compile(r"(?i:name|alias|command|parser|use|app)\w*\s*[=(:][^()\n]*\s*[\"']$")
_ALWAYS_THERE = ("--help", "--version")


class Commands:
    def __init__(self, library: Library) -> None:
        self.names, self.table = library.derived(program_names), library.derived(SymbolTable)
        self.index = self.table.index

    @cached_property
    def _files(self) -> Collection[str]:
        """Those that deal with a command line."""
        using = set(self.index.files_with_any(*_COMMAND_LIBRARIES))
        return dict.fromkeys(path for path in self.index.paths["code"] if path in using or _COMMAND_FOLDER.search(path))

    @cached_property
    def _short_strings(self) -> dict[str, Occurrence]:
        return {hit.text: hit for hit in self.index.matches(_SHORT_STRING, self._files) if hit.string}

    @cached_property
    def _flags(self) -> dict[str, Occurrence]:
        files = self.index.paths["code"] if self.index.is_small else self._files
        return {hit.text: hit for hit in self.index.matches(_FLAG, files) if hit.string.startswith("-")}

    def look_up(self, mention: Mention) -> Lookup:
        words = command_line(mention)
        if "-".join(words[:2]) in self.names:  # as `git lfs` runs git-lfs
            words[:2] = ["-".join(words[:2])]
        if (words and not self._is_ours(words[0])) or mention.text in _ALWAYS_THERE:
            return NO_CLAIM
        if mention.kind == "flag":
            return self._flag(mention.text, words)
        if len(words) < 2:
            return NO_CLAIM
        if place := next(self._declarations(mention.text), None):
            is_made = not isinstance(place, Occurrence) or _REGISTERS.search(self.index.before(place, 60))
            why = f"The code has {mention.text}, but is not seen to make it a command."
            return Lookup("found" if is_made else "open", "command_declared", (place,), why=why)
        if len(words) > 2 or not mention.is_labelled:  # an argument, or in running text just the next word
            return NO_CLAIM
        if any(_COMMAND_FOLDER.search(path) for path in self.table.modules(mention.text.replace("-", "_"))):
            return Lookup("open", "command_declared", why=f"A module has the name {mention.text}, and may declare it.")
        declared = self._short_strings
        grade, names = nearest(mention.text, declared)
        places, why = tuple(declared[name] for name in names[:3]), f"{words[0]} has no command {mention.text}."
        answer: Answer = "suspect" if grade >= Similarity.SWAPPED else "absent"
        return Lookup(answer, "no_such_command", places, replacement(grade, names), why)

    def _is_ours(self, program: str) -> bool:
        if any(name == program or name.startswith(f"{program}-") for name in self.names):
            return True
        return self.index.is_small and not self.names and program not in TOOLS and bool(self.index.files_with(program))

    def _flag(self, flag: str, words: list[str]) -> Lookup:
        places = list(self._declarations(flag))
        # Where one file declares several commands, it takes a reader to say which has the flag.
        subcommands = ["", *(word for word in words[1:] if any(self._declarations(word)) or self.table.modules(word))]
        if own := next((each for each in places if subcommands[-1].replace("-", "_") in _home_of(each)), None):
            return Lookup("found", "flag_declared", (own,))
        if places:
            return Lookup("open", "other_owner", why=f"The code has {flag}, but nothing ties it to {' '.join(words)}.")
        known = self._flags
        grade, names = nearest(flag, known)
        is_likely = known and (words or grade >= Similarity.SWAPPED) and not self.index.outside_code(flag)
        why = f"{' '.join(words) or 'The code'} has no flag {flag}."
        similar = tuple(known[name] for name in names[:3])
        return Lookup("suspect" if is_likely else "absent", "no_such_flag", similar, replacement(grade, names), why)

    def _declarations(self, word: str) -> Iterator[Place]:
        """A string that spells it, or a function or parameter from which a library derives it."""
        yield from (hit for hit in self.index.find_all(word) if _spells(hit, word)) if word[0] == "-" else ()
        name = word.lstrip("-").rpartition(".")[2]
        for each in dict.fromkeys([name, name.removeprefix("no-"), name.removeprefix("no-").replace("-", "_")]):
            paths = [path for path in self.index.files_with(each) if path in self._files or "-" in name]
            yield from (hit for hit in self.index.find_all(each, paths=paths) if _spells(hit, each))
            kinds = ("parameter", "attribute") if word[0] == "-" else ("function",)
            defining = [path for path in paths if path in self._files or "." in word][:8]
            yield from (found for path in defining for found in self.table.in_file(path, each) if found.kind in kinds)


def _home_of(place: Place) -> str:
    return f"{place.path} {'' if isinstance(place, Occurrence) else place.full_name}".replace("-", "_")


def _spells(hit: Occurrence, word: str) -> bool:
    return word in _FLAG.findall(hit.string) if hit.string[:1] == "-" else re.split("[ =]", hit.string)[0] == word


def command_line(mention: Mention) -> list[str]:
    """The program and the subcommands up to a mention."""
    words: list[str] = []
    command = mention if mention.kind == "command" else mention.parent
    while command and len(words) < 20:
        words.append(command.text)
        command = command.parent
    return words[::-1]
