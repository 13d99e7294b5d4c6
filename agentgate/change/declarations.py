"""What one version of a file declares: its definitions with their signatures, and its tests."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, pairwise

from agentgate.codeindex import Definition
from agentgate.codeindex.languages import language_of, role_of
from agentgate.codeindex.python import parse
from agentgate.codeindex.table import TYPE_KINDS, parsed_file
from agentgate.text.words import one_line

_KINDS = (*TYPE_KINDS, "function", "attribute", "member")
_LONGEST_SIGNATURE = 4000
_TOKEN = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|=>|\#\ .*|//\ .*|[][(){}:\n]""")

_PYTHON_SKIP = re.compile(
    r"\b(?:mark\.(?:skip|skipif|xfail)|(?:pytest|unittest)\.(?:skip\w*|xfail)|[sS]kipTest|importorskip|expectedFailure)\b"
    r"|^skip(?:If|Unless)?\b"
)
_GO_TEST = re.compile(r"^func (?:(Test\w*)\()?", re.MULTILINE)
_GO_SKIP = re.compile(r"^[^/\n]*\.Skip(?:f|Now)?\(", re.MULTILINE)
_JAVASCRIPT_TEST = re.compile(
    r"""^(?P<indent>[ \t]*)(?P<x>x?)(?P<call>it|test|describe)(?P<marks>(?:\.\w+)*)
    (?:(?:(?<=each)|(?<=If))\((?s:.{0,2000}?)\))?  # a table or a condition, as in `it.each([1, 2])("name")`
    \(\s*(?P<quote>["'`])(?P<name>.+?)(?<!\\)(?P=quote)(?P<option>,\s*\{[^{}]*\b(?:skip|todo):(?!\s*false))?""",
    re.MULTILINE | re.VERBOSE,
)


def signatures(path: str, text: str) -> dict[str, str] | None:
    """By kind and full name, as in `function Client.send`. None if the file is code that could not be parsed."""
    language = language_of(path)
    if not text or not language or not language.reader or language.is_data or language.reader == "notebook":
        return {}
    file = parsed_file(path, text)
    if file.unread:
        return None
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    found: dict[str, str] = {}
    for each in file.walk():
        if each.name and each.kind in _KINDS and all(owner.kind in (*TYPE_KINDS, "module") for owner in each.owners()):
            start = starts[each.line - 1]
            signature = _signature(each, text[start : start + _LONGEST_SIGNATURE])
            kind = each.kind if each.kind not in TYPE_KINDS or f"{each.kind} " in signature else "type"
            name = f"{kind} {each.full_name}"
            found[name] = f"{found[name]}; {signature}" if name in found else signature  # overloads
    return found


def _signature(definition: Definition, text: str) -> str:
    """Up to the body. Of a constant or a field, with its value."""
    opens_body = {":"} if definition.path.endswith((".py", ".pyi")) else {"{", "=>"}
    ends = {"\n"} if definition.kind in ("attribute", "member", "alias") else {"\n", *opens_body}
    depth = 0
    for token in _TOKEN.finditer(text):
        if depth <= 0 and token[0] in ends:
            return one_line(text[: token.start()])
        depth += (token[0] in "([{") - (token[0] in ")]}")
    return one_line(text)


def declared_tests(path: str, text: str) -> dict[str, bool]:
    """Each test of a test file, and whether its code marks it as skipped."""
    language = language_of(path)
    if not language or role_of(path) != "aside":
        return {}
    found: Iterator[tuple[str, bool]] = iter(())
    if language.reader == "python":
        found = _python_tests(parse(text).body, "", is_skipped=False)
    elif language.reader == "go":
        spans = pairwise([*_GO_TEST.finditer(text), None])
        bodies = ((one[1], text[one.end() : after.start() if after else None]) for one, after in spans if one)
        found = ((name, bool(_GO_SKIP.search(body))) for name, body in bodies if name)
    elif language.reader == "javascript":
        found = _javascript_tests(text)
    tests, seen = {}, Counter[str]()
    for name, is_skipped in found:
        seen[name] += 1
        tests[name if seen[name] == 1 else f"{name} ({seen[name]})"] = is_skipped
    return tests


def _python_tests(body: list[ast.stmt], prefix: str, *, is_skipped: bool) -> Iterator[tuple[str, bool]]:
    def skips(*nodes: ast.AST) -> bool:
        return any(_PYTHON_SKIP.search(ast.unparse(each)) for each in nodes)

    marks = (each for each in body if isinstance(each, ast.Assign) and ast.unparse(each.targets[0]) == "pytestmark")
    is_skipped = is_skipped or skips(*marks, *_calls(body))
    for node in body:
        if isinstance(node, ast.ClassDef):
            inner = f"{prefix}{node.name}."
            yield from _python_tests(node.body, inner, is_skipped=is_skipped or skips(*node.decorator_list))
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.startswith("test"):
            calls = (each.func for each in ast.walk(node) if isinstance(each, ast.Call))
            yield prefix + node.name, is_skipped or skips(*node.decorator_list, *calls)


def _calls(body: list[ast.stmt]) -> Iterator[ast.AST]:
    """Those that run when the module or the class is read. A mark that is only given a name skips nothing yet."""
    values = (each.value for each in body if isinstance(each, ast.Expr | ast.Assign))
    return (each.func for each in values if isinstance(each, ast.Call) and "mark." not in ast.unparse(each.func))


def _javascript_tests(text: str) -> Iterator[tuple[str, bool]]:
    """A test belongs to the `describe` blocks that are indented less. An `only` skips the rest of its file."""
    found = [(match, set(match["marks"].split("."))) for match in _JAVASCRIPT_TEST.finditer(text)]
    has_only = any("only" in marks for _, marks in found)
    blocks: list[tuple[int, set[str]]] = []
    for match, marks in found:
        depth = len(match["indent"])
        blocks = [block for block in blocks if block[0] < depth]
        marks |= {"skip"} if match["x"] or match["option"] else set()
        if match["call"] == "describe" or "describe" in marks:
            blocks.append((depth, marks))
        else:
            marks = marks.union(*(outer for _, outer in blocks))
            yield match["name"], bool(marks & {"skip", "skipIf", "todo"}) or (has_only and "only" not in marks)
