"""Mentions in a command line: the program, its subcommands and flags, and the variables set for it."""

import re
from itertools import islice

from agentgate.rules.mentions.mention import Marking, Mention, Mentions
from agentgate.text.outline import Sentence
from agentgate.text.words import FILLER

_MOST_COMMANDS = 20
_PIECE = re.compile(r"""(?P<comment>(?<!\S)#.*)|"[^"]*"|'[^']*'|[|;&]+|[^\s|;&]+""")
_WORD = re.compile(r"[a-z][\w:-]*(?<!:)", re.ASCII)
_FLAG = re.compile(r"--[A-Za-z][\w.-]*")
_VARIABLE = re.compile(r"([A-Z][A-Z0-9_]+)=")
_LAUNCHERS = frozenset({"$", "%", ">", "sudo", "export", "env", "npx", "uvx", "exec", "time"})
_LAUNCHER_PAIRS = frozenset({"uv run", "poetry run", "pipx run", "python -m", "python3 -m"})
_COMMAND = re.compile(
    r"\s*(?:[$%] |(?:export )?[A-Z][A-Z0-9_]+=\S|[a-z./][\w./-]*(?: +(?:-{1,2}[A-Za-z]|[\w./$]))[^(){}]*$)"
)
_CODE_OPENING = re.compile(
    r"\s*(?:import|from|const|let|var|return|await|async|def|class|function|with|for|if|elif|while|raise|throw|new"
    r"|assert|except|type|interface|yield|del|package)\b"
)
_BARE_WORDS = re.compile(r"(?: -[A-Za-z] [\w.]+)?((?: [a-z][a-z0-9-]*+(?![\w/]|\.\w)){1,3})", re.ASCII)
_RUN_BEFORE = re.compile(r"(?:\b(?:[Rr]un|[Rr]unning|[Tt]ype|[Ee]xecute) |(?:运行|执行|用|通过) ?|\| )$")
_ADVERB = re.compile(r"\w{4,}ly|again|behind|under|inside|without|once|first|before|after|if|using|via|through")
_FLAG_AFTER = re.compile(r"(?: [\w.:/=-]+){0,2} $", re.ASCII)


def is_command(line: str) -> bool:
    return (
        bool(_COMMAND.match(line) or line.startswith("curl ")) and not _CODE_OPENING.match(line) and " = " not in line
    )


def read_command(text: str, start: int, end: int, marking: Marking, mentions: Mentions) -> None:
    pieces = [piece for piece in _PIECE.finditer(text, start, end) if not piece["comment"] and piece[0] != "\\"]
    command: Mention | None = None
    skip = 0
    for index, piece in enumerate(pieces):
        word, before = piece[0], pieces[index - 1][0] if index else ""
        if word[0] in "|;&":
            command = None
        elif flag := _FLAG.match(word.lstrip("[")):
            if index >= skip:
                mentions.add("flag", flag[0], piece.start() + word.index("-"), marking, command)
        elif variable := _VARIABLE.match(word):
            mentions.add("name", variable[1], piece.start(), marking).is_assigned = True
        elif command is None and " ".join(each[0] for each in pieces[index : index + 2]) in _LAUNCHER_PAIRS:
            skip = index + 2
        elif command is None and index >= skip and word not in _LAUNCHERS:
            command = mentions.add("command", word, piece.start(), marking)
        elif command and _WORD.fullmatch(word) and (before == command.text or _follows_option(pieces, index, command)):
            is_direct = before == command.text
            command = mentions.add("command", word, piece.start(), marking, command)
            command.is_labelled = is_direct


def read_bare_commands(text: str, sentence: Sentence, mentions: Mentions, first: int) -> None:
    """Command lines in running text, among the mentions from `first` on. Only a known program can open one."""
    for program in sorted(each for each in mentions.programs if each in sentence.text):
        named = re.finditer(rf"(?<![\w`./-]){re.escape(program)}(?= )", sentence.text, re.ASCII)
        for found in islice(named, _MOST_COMMANDS):
            start, others = sentence.start + found.start(), mentions.found[first:]
            words = _BARE_WORDS.match(text, start + len(program), sentence.end)
            if not words or text.count("`", sentence.start, start) % 2:
                continue
            command = program_mention = mentions.add("command", program, start, "bare")
            for word in _WORD.finditer(text, *words.span(1)):
                if word[0] in FILLER and command is not program_mention:
                    break
                command = mentions.add("command", word[0], word.start(), "bare", command)
            end = command.end
            for flag in (each for each in others if each.kind == "flag" and each.marking == "bare"):
                gap = text[end : flag.start] if flag.start - end < 200 else ""
                if flag.start > end and _FLAG_AFTER.fullmatch(gap) and FILLER.isdisjoint(gap.split()):
                    flag.parent, end = command, flag.end
            is_run = end > command.end or _RUN_BEFORE.search(text, max(0, start - 10), start) is not None
            while command.parent and command.parent.parent:
                command = command.parent
            command.is_labelled = is_run and command.text not in FILLER and not _ADVERB.fullmatch(command.text)


def _follows_option(pieces: list[re.Match[str]], index: int, command: Mention) -> bool:
    """As `worker` does in `tool -A app worker` and in `tool --app=x worker`."""
    before = pieces[index - 1][0]
    has_value = "=" in before if before[0] == "-" else index > 1 and pieces[index - 2][0][0] == "-"
    return command.parent is None and has_value
