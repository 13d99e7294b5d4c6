"""Mentions in a command line: the program, its subcommands and flags, and the variables set for it."""

import re

from agentgate.extract.mention import Marking, Mention, Mentions

_PIECE = re.compile(r"""(?P<comment>(?<!\S)#.*)|"[^"]*"|'[^']*'|[|;&]+|[^\s|;&]+""")
_WORD = re.compile(r"[a-z][a-z0-9_-]*")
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


def _follows_option(pieces: list[re.Match[str]], index: int, command: Mention) -> bool:
    """As `worker` does in `tool -A app worker`."""
    return command.parent is None and index > 1 and pieces[index - 2][0][0] == "-" and pieces[index - 1][0][0] != "-"
