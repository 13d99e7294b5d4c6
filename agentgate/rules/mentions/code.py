"""Mentions in HTTP requests, command lines and snippets of code.

Drafts hold fragments in any language, often untagged, so the snippet parser follows brackets and needs no grammar.
"""

import keyword
import re
from dataclasses import dataclass, field
from itertools import islice

from agentgate.rules.mentions import Marking, Mention, Mentions
from agentgate.text.outline import Sentence
from agentgate.text.words import FILLER

_MOST_ROUTES = 30
_METHOD = "GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS"
ROUTE = r"/(?:[\w:*$%.~=&?/@-]|\{[\w:.*]{1,40}\}|<[\w:-]{1,40}>)*"
REQUEST = re.compile(rf"(?:(?:{_METHOD})[\s\u00a0\u202f\u3000]+)?({ROUTE})(?: HTTP/[\d.]+)?", re.ASCII)
_METHOD_BEFORE = re.compile(rf"\b({_METHOD})(?:[\s`*|]{{1,12}}|`? (?:requests? |calls? )?(?:to|on) `?|\s?请求\s?`?)$")
_ANY_METHOD = re.compile(rf"\b({_METHOD})(?:ing|ed|s)?\b", re.ASCII)
_DENIES = re.compile(r"(?:\b(?:not?|never|than|instead of)|n['’]t|不是|而非|不支持|不能用?)\W{0,3}(?:\w+ ){0,2}`?$|405")
_OWN_HOST = r"localhost|127\.0\.0\.1|0\.0\.0\.0|<[\w-]+>|\$?\{[\w.]+\}|\$\w+"
_STAND_IN = r"(?:[\w-]+\.)*(?:example\.(?:com|org|net)|internal|local)|[a-z][\w-]*"
_SERVER = re.compile(
    rf"(?:(?:https?|wss?)://(?:{_OWN_HOST}|(?P<other>{_STAND_IN}))(?::\d+)?|(?<![\w/.-])localhost:\d+"
    r"|\$\{?[A-Z_]+\}?|\$?\{[\w.]*(?i:url|base|host|api)\w*\})(?=/\w)"
)
_CURL_METHOD = re.compile(r"(?:-X|--request) ?([A-Z]+)")
_CURL_SENDS = re.compile(r" (?:-[dF]|--data|--json|--form)")
_CURL_OTHER = re.compile(r" (?:-[a-zA-Z]*[GITX]|--get|--head|--upload)")
_METHOD_OPTION = re.compile(rf"""["'`],\s*\{{?\s*method\s*[:=]\s*["']({_METHOD})""")
_MOST_COMMANDS = 20
_PIECE = re.compile(r"""(?P<comment>(?<!\S)#.*)|"[^"]*"|'[^']*'|[|;&]+|[^\s|;&]+""")
_WORD = re.compile(r"[a-z][\w:-]*(?<!:)", re.ASCII)
_FLAG = re.compile(r"--[A-Za-z][\w.-]*")
_ASSIGNMENT = re.compile(r"([A-Z][A-Z0-9_]+)=")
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
_FILES = (".js", ".py", ".txt", ".md", ".yml", ".yaml", ".toml", ".ini", ".cfg", ".conf", ".png", ".svg")


def add_route(text: str, start: int, path: str, marking: Marking, mentions: Mentions, at: int = -1) -> Mention:
    """`at` is where the address begins, if before its path."""
    route, at = mentions.add("route", path, start, marking), start if at < 0 else at
    if method := _METHOD_BEFORE.search(text, max(0, at - 24), at):
        route.method, route.method_start = method[1], method.start()
    return route


def add_local_url(text: str, start: int, end: int, marking: Marking, mentions: Mentions) -> Mention | None:
    """The path of an address on the reader's own server is a route."""
    if not (host := _SERVER.search(text, start, end)) or not (path := REQUEST.match(text, host.end(), end)):
        return None
    route = add_route(text, path.start(1), path[1].rstrip(".:?"), marking, mentions, host.start())
    route.address = text[host.start() : route.end] if marking != "block" else ""
    route.is_guessed = bool(host["other"])
    line = text[start:end]
    if "curl " in line:
        if method := _CURL_METHOD.search(text, start, end):
            route.method, route.method_start = method[1], method.start(1)
        elif not _CURL_OTHER.search(line):
            route.implied_method = "POST" if _CURL_SENDS.search(line) else "GET"
    return route


def imply_method(route: Mention, text: str, call: Mention | None) -> None:
    """As `client.post("/a")` and `fetch("/a", {method: "POST"})` do. The offsets are those of `text`."""
    verb = call.text.rpartition(".")[2].upper() if call and call.is_called and "." in call.text else ""
    if option := _METHOD_OPTION.match(text, route.end):
        route.method, route.method_start = option[1], option.start(1)
    elif re.fullmatch(_METHOD, verb):
        route.implied_method = verb


def give_methods(text: str, sentence: Sentence, mentions: Mentions, first: int) -> None:
    """A method that stands apart from every path goes to the nearest. A second method makes a second route."""
    routes = [each for each in mentions.found[first:] if each.kind == "route"]
    taken = {each.method_start for each in routes if each.method}
    methods = _ANY_METHOD.finditer(text, sentence.start, sentence.end)
    for method in islice(methods, _MOST_ROUTES) if 0 < len(routes) < _MOST_ROUTES else ():
        if method.start() in taken or _DENIES.search(text, max(sentence.start, method.start() - 30), method.start()):
            continue
        route = min(routes, key=lambda each: max(each.start - method.end(), method.start() - each.end))
        between = text[min(route.end, method.end()) : max(route.start, method.start())]
        is_listed = re.fullmatch(rf"(?:[\s`*|,/、]|or|and|和|或|{_METHOD})*", between) is not None
        if route.method and is_listed and (method.start() < route.start) == (route.method_start < route.start):
            route = mentions.add("route", route.text, route.start, route.marking)
        elif route.method:
            continue
        is_sure = is_listed or (len(routes) == 1 and "405" not in sentence.text and len(between) < 60)
        route.method, route.method_start, route.is_guessed = method[1], method.start(), not is_sure


def is_command(line: str) -> bool:
    is_code = _CODE_OPENING.match(line) or " = " in line
    return not is_code and bool(_COMMAND.match(line) or line.startswith("curl "))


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
        elif variable := _ASSIGNMENT.match(word):
            mentions.add("name", variable[1], piece.start(), marking).is_assigned = True
        elif command is None and " ".join(each[0] for each in pieces[index : index + 2]) in _LAUNCHER_PAIRS:
            skip = index + 2
        elif command is None and index >= skip and word not in _LAUNCHERS:
            command = mentions.add("command", word, piece.start(), marking)
        elif command and _WORD.fullmatch(word) and before == command.text:
            command = mentions.add("command", word, piece.start(), marking, command)
            command.is_labelled = True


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
            callee = frame.last if before not in _KEYWORDS and before != ">" else None
            self.frames.append(_Frame(bracket, callee, defines))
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
        is_path = self.draft[start - 1 : start] == "/" or (text.endswith(_FILES) and after != "(")
        is_assigned = after in ("=", ":=") or (after == ":" and (self.marking != "block" or before in _VARIABLE))
        is_key = after == ":" or (after == "(" and (before != "\n" or self.peek(-2) in "{,};\n"))  # not `=>\n f()`
        if frame.bracket == "{" and is_simple and before in "{,\n" and is_key and not frame.defines:
            frame.add_key(self.mentions.add("key", text, start, self.marking, frame.parent))
        elif is_path or text == "require" or (text in _KEYWORDS and is_simple):
            return
        elif is_simple and (before in _DEFINES or before in ("as", "lambda") or after == "=>"):
            self.mentions.bind(text, start, frame.last if before == "as" else None)
        elif is_simple and frame.defines and before != ":":
            frame.variables.append(text)
            if before in "{,\n":
                frame.taken.append((text, start))
        elif is_simple and is_assigned:
            self.assigned(text, start, frame)
        elif not is_simple or after == "(" or before == "@" or (text[0].isupper() and not text.isupper()):
            self.reference(text, start, frame)
        else:
            frame.variables.append(text)
            frame.last = Mention("name", text, start, self.marking)

    def assigned(self, text: str, start: int, frame: _Frame) -> None:
        if frame.bracket == "(":
            if self.peek(-1) != ":":  # else it is a parameter's type
                frame.add_key(self.mentions.add("argument", text, start, self.marking, frame.parent))
        elif self.peek(-1) in _VARIABLE or self.peek(2) in ("new", "await") or self.peek(3) == "(":
            frame.binding = "" if self.peek(-1) == "," else text  # the last of several gets only a part of the result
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
        elif " " in text:
            return
        elif route := add_local_url(self.draft, start, start + len(text), self.marking, self.mentions):
            imply_method(route, self.draft, frame.parent)
        elif text and "{" not in text[:1] and (text[0] != "/" or len(text) > 1):
            is_first = self.peek(-1) in "([" or frame.bracket == "["
            parent = frame.key if self.peek(-1) in "=:" else frame.parent if is_first else None
            if self.peek(-1) in ("==", "==="):
                parent = frame.last
            made = self.mentions.add("route" if text[0] == "/" else "literal", text, start, self.marking, parent)
            if made.kind == "route":
                imply_method(made, self.draft, parent)
            frame.last = None
