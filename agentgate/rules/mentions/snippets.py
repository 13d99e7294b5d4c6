"""Mentions in a piece of code. Drafts hold fragments in any language, often untagged, so this follows brackets and
needs no grammar."""

import keyword
import re
from dataclasses import dataclass, field

from agentgate.rules.mentions.mention import Marking, Mention, Mentions
from agentgate.rules.mentions.requests import add_local_url, imply_method

_TOKEN = re.compile(
    r"""(?P<comment> \b[a-z]{2,8}://[^\s)]* | (?<![\w:])//[^\n]* | (?<!\S)\#[^\n]*
                   | /\*(?s:.*?)(?:\*/|\Z) | \"\"\"(?s:.*?)(?:\"\"\"|\Z) )
      | (?P<string> [rbf]?(?:"[^"\n]{0,500}"|'[^'\n]{0,500}') | `[^`]{0,2000}` )
      | (?P<name> [A-Za-z_$][\w$]*(?:\.[A-Za-z_$][\w$]*)* )
      | \d[\w.]* | [=!<>+*/|&:-]?=[=>]* | \.\.\. | \S | \n""",
    re.VERBOSE | re.ASCII,
)
_IMPORT = re.compile(
    r"""^[ \t>]*from[ ]+(?P<module>[\w.]+)[ ]+import[ ]+(?P<names>\([^()]{0,2000}\)|[^\n#;]+)
      | \bimport[ ]+(?:type[ ])?(?P<es_names>[\w\s,{}*$]{1,2000}?)[ ]from[ ]+['"](?P<es_module>[^'"\n]+)['"]
      | ^[ \t>]*import[ ]+(?P<plain>[\w.]+)(?:[ ]+as[ ]+(?P<alias>\w+))?[ \t\r]*$
      | (?:(?P<taken>\{[\w\s,:$]{1,2000}\})[ ]*=[ ]*)require\(['"](?P<required>[^'"\n]+)['"]\)""",
    re.VERBOSE | re.MULTILINE,
)
_IMPORTED = re.compile(r"[{}]|(?:type )?([\w$]+|\*)(?:(?: as |: ?)([\w$]+))?")
_KEY = re.compile(r"[A-Za-z_][\w.-]*")
_DEFINES = frozenset({"def", "class", "function", "func", "fn", "interface", "enum", "for"})
_VARIABLE = frozenset({"const", "let", "var"})
_KEYWORDS = frozenset(
    [*keyword.kwlist, *_DEFINES, *_VARIABLE, "new", "typeof", "catch", "switch", "throw", "export", "true", "false"]
)


_FILES = (".js", ".py", ".txt", ".md", ".yml", ".yaml", ".toml", ".ini", ".cfg", ".conf")


@dataclass
class _Frame:
    """What stands between one pair of brackets."""

    bracket: str
    parent: Mention | None = None
    defines: bool = False
    position: int = 0
    commas: int = 0
    key: Mention | None = None
    last: Mention | None = None
    binding: str = ""
    variables: list[str] = field(default_factory=list)
    keys: list[Mention] = field(default_factory=list)
    taken: list[tuple[str, int]] = field(default_factory=list)
    """The members that `const { a, b } =` takes from what follows."""

    def add_key(self, key: Mention) -> None:
        self.key, key.peers, key.position = key, self.keys, self.position
        self.keys.append(key)


def read_snippet(text: str, start: int, end: int, marking: Marking, mentions: Mentions) -> None:
    code = text[start:end]
    if "import" in code or "require" in code:
        code = _IMPORT.sub(lambda match: _import(match, start, marking, mentions), code)
    _SnippetParser(text, code, start, marking, mentions).read()


def _import(match: re.Match[str], offset: int, marking: Marking, mentions: Mentions) -> str:
    source = next(group for group in ("module", "es_module", "plain", "required") if match[group])
    at = offset + match.start()
    module = mentions.add("module", match[source], offset + match.start(source), marking)
    if match["alias"]:
        mentions.bind(match["alias"], at, module)
    elif match["plain"]:
        top = module.text.partition(".")[0]
        mentions.bind(top, at, Mention("module", top, module.start, marking))
    for group in (group for group in ("names", "es_names", "taken") if match[group]):
        is_member = group == "names"
        for each in _IMPORTED.finditer(match.string, *match.span(group)):
            if not each[1]:
                is_member = each[0] == "{"
            elif is_member and each[1] != "*":
                name = mentions.add("name", each[1], offset + each.start(1), marking, module)
                mentions.bind(each[2] or each[1], at, name)
            else:
                mentions.bind(each[2] or each[1], at, module)
    return " " * len(match[0])


class _SnippetParser:
    def __init__(self, draft: str, code: str, offset: int, marking: Marking, mentions: Mentions) -> None:
        self.tokens = [token for token in _TOKEN.finditer(code) if token.lastgroup != "comment"]
        self.draft, self.offset, self.marking, self.mentions = draft, offset, marking, mentions
        self.frames = [_Frame("")]
        self.index = 0

    def peek(self, step: int) -> str:
        return self.tokens[self.index + step][0] if 0 <= self.index + step < len(self.tokens) else ""

    def read(self) -> None:
        for self.index, token in enumerate(self.tokens):  # noqa: B020
            frame, start = self.frames[-1], self.offset + token.start()
            if token.lastgroup == "name":
                self.name(token[0], start, frame)
            elif token.lastgroup == "string":
                opening = 2 if token[0][0].isalpha() else 1
                self.string(token[0][opening:-1], start + opening, frame)
            elif token[0] in "([{":
                self.open(token[0], frame)
            elif token[0] in ")]}" and len(self.frames) > 1:
                self.close(start)
            elif token[0] in ",;" or (token[0] == "\n" and self.peek(1) != "."):
                frame.commas += token[0] == ","
                is_unfinished = token[0] == "\n" and self.peek(-1) in ("=", ":")
                if not is_unfinished:
                    frame.key, frame.last, frame.binding = None, None, ""
                    frame.taken = frame.taken if frame.defines else []

    def open(self, bracket: str, frame: _Frame) -> None:
        before = self.peek(-1)
        if bracket == "(":
            defines = before in _DEFINES or self.peek(-2) in _DEFINES - {"class", "for"}
            self.frames.append(
                _Frame(bracket, frame.last if before not in _KEYWORDS and before != ">" else None, defines)
            )
        elif before in (")", "=>"):  # a body, not an object
            self.frames.append(_Frame(""))
        else:
            position = frame.position if frame.bracket == "[" else frame.commas
            outer = frame.parent if frame.bracket != "{" else None
            parent = frame.last if bracket == "[" and before[-1:].isalpha() else frame.key or outer
            self.frames.append(_Frame(bracket, parent, frame.defines or before in _VARIABLE, position))

    def close(self, at: int) -> None:
        frame = self.frames.pop()
        if frame.defines or self.peek(1) == "=>":
            for name in frame.variables:
                self.mentions.bind(name, at)
        if frame.bracket == "{" and frame.defines and self.peek(1) == "=" and not self.frames[-1].defines:
            self.frames[-1].taken = frame.taken
        elif frame.bracket == "(" and frame.parent and self.peek(1) in ("", "\n", ";"):
            for name, start in self.frames[-1].taken:
                self.mentions.add("name", name, start, self.marking, frame.parent)

    def name(self, text: str, start: int, frame: _Frame) -> None:
        before, after = self.peek(-1), self.peek(1)
        is_simple = "." not in text and before != "."
        if frame.bracket == "{" and is_simple and before in "{,\n" and after in (":", "(") and not frame.defines:
            frame.add_key(self.mentions.add("key", text, start, self.marking, frame.parent))
        elif (
            self.draft[start - 1 : start] == "/"
            or (text in _KEYWORDS and is_simple)
            or text == "require"
            or (text.endswith(_FILES) and after != "(")
        ):  # the end of a path
            return
        elif is_simple and (before in _DEFINES or before in ("as", "lambda") or after == "=>"):
            self.mentions.bind(text, start, frame.last if before == "as" else None)
        elif is_simple and frame.defines and before != ":":
            frame.variables.append(text)
            if before in "{,\n":
                frame.taken.append((text, start))
        elif (
            is_simple and after in ("=", ":=", ":") and (after != ":" or self.marking != "block" or before in _VARIABLE)
        ):
            self.assigned(text, start, frame)
        elif not is_simple or after == "(" or before == "@" or (text[0].isupper() and not text.isupper()):
            self.reference(text, start, frame)
        else:
            frame.variables.append(text)
            frame.last = Mention("name", text, start, self.marking)

    def assigned(self, text: str, start: int, frame: _Frame) -> None:
        if frame.bracket == "(":
            frame.add_key(self.mentions.add("argument", text, start, self.marking, frame.parent))
        elif self.peek(-1) in _VARIABLE or self.peek(2) in ("new", "await") or self.peek(3) == "(":
            frame.binding = text
            self.mentions.bind(text, start)
        elif self.marking != "block":
            frame.key = self.mentions.add("name", text, start, self.marking)
        else:  # the reader's variable, or a setting in a file of settings
            frame.add_key(self.mentions.add("key", text, start, self.marking))
            self.mentions.bind(text, start)

    def reference(self, text: str, start: int, frame: _Frame) -> None:
        parent = None
        if self.peek(-1) == ".":
            parent = frame.last or (Mention("name", "", start, self.marking) if self.index > 1 else None)
        frame.last = made = self.mentions.add("name", text, start, self.marking, parent)
        made.is_called, made.is_assigned = self.peek(1) == "(", self.peek(1) == "="
        if made.is_assigned:
            frame.key = made
        elif frame.binding:
            self.mentions.bind(frame.binding, made.end, made)

    def string(self, text: str, start: int, frame: _Frame) -> None:
        if self.peek(-2) == "require":
            module = self.frames[-2].last = self.mentions.add("module", text, start, self.marking)
            if self.frames[-2].binding:
                self.mentions.bind(self.frames[-2].binding, start, module)
        elif frame.bracket == "{" and self.peek(1) == ":" and _KEY.fullmatch(text):
            frame.add_key(self.mentions.add("key", text, start, self.marking, frame.parent))
        elif " " not in text and (
            route := add_local_url(self.draft, start, start + len(text), self.marking, self.mentions)
        ):
            imply_method(route, self.draft, frame.parent)
        elif text and " " not in text and "{" not in text[:1] and (text[0] != "/" or len(text) > 1):
            is_first = self.peek(-1) in "([" or frame.bracket == "["
            parent = frame.key if self.peek(-1) in "=:" else frame.parent if is_first else None
            if self.peek(-1) == "==" or self.peek(-1) == "===":
                parent = frame.last
            made = self.mentions.add("route" if text[0] == "/" else "literal", text, start, self.marking, parent)
            if made.kind == "route":
                imply_method(made, self.draft, parent)
            frame.last = None
