"""Protocol Buffers. The grammar is statements and braces, so a statement reader is all that it takes."""

import re

from agentgate.codeindex.calls import METHODS
from agentgate.codeindex.definition import Definition

_TOKEN = re.compile(r"""//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)|"[^"\n]*"|'[^'\n]*'|-?[\w.]+|[{};=\[\]\n]""")


def read(text: str, file: Definition) -> None:
    owners, line, first_line = [file], 1, 1
    words: list[str] = []
    for token in _TOKEN.findall(text):
        if token.startswith(("/", "\n")):
            line += token.count("\n")
        elif token in "{};":
            made = _statement(words, owners[-1], first_line) if words else None
            words = []
            if token == "{":
                owners.append(made or owners[-1])
            elif token == "}" and len(owners) > 1:
                owners.pop()
        else:
            if token[0] == '"' and words and words[-1].upper() in METHODS:  # an HTTP binding
                file.add(token[1:-1], "route", line, words[-1].upper())
            first_line = first_line if words else line
            words.append(token)
    if len(owners) > 1:
        raise ValueError("a brace is never closed")


def _statement(words: list[str], owner: Definition, line: int) -> Definition | None:
    match words:
        case ["message" | "service", name]:
            return owner.add(name, "class", line)
        case ["enum", name]:
            return owner.add(name, "enum", line)
        case ["rpc", name, *_]:
            return owner.add(name, "function", line)
        case ["option" | "syntax" | "edition" | "reserved" | "import" | "package", *_]:
            return None
        case [name, "=", number, *_] if owner.kind == "enum":
            owner.add(name, "member", line, int(number) if number.lstrip("-").isdecimal() else None)
        case _ if "=" in words[2:]:
            *_, type_name, name = words[: words.index("=", 2)]
            owner.add(name, "attribute", line).types = (type_name,)
    return None
