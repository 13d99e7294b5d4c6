"""Defaults that are no definition's value: `options.x || 5`, `get("x", 5)`, `@default 5`.

They are read from the text around each use of the name, which is alike in most languages and needs no parse.
"""

import ast
import re
from collections.abc import Iterator
from itertools import islice

from agentgate.codeindex import Definition, SymbolTable
from agentgate.codeindex.definition import Value
from agentgate.codeindex.index import Occurrence
from agentgate.codeindex.python import literal

_MOST_FILES = 60
_VALUE = (
    r"""(?P<value>"[^"\n]*"|'[^'\n]*'|\(?-?\d[\w.]*(?:\s?\*\*?\s?\d[\w.]*)*|[A-Za-z_][\w.]*)"""
    r"(?=[ \t]*(?:[,;)}\]#:\r\n]|//|if\s|$))"
)
_UNSET = r"(?:None|null|undefined|void 0|nil|['\"]undefined['\"])"
_IN_CODE = re.compile(
    rf"""["']?[\])]?\s*(?:\|\|=?|\?\?=?|or\b
    | (?:is|===?)\ ?{_UNSET}\)?\s*(?:\?|[:{{]?\s*[\w.]+\ =)
    | (?:is\ not|!==?)\ ?{_UNSET}\)?\s*(?:\?\s*[\w.]+\s*:|else)
    | :\ (?!int|float|bool|str)[a-z]\w*\ =  # taken apart under another name
    | \ ?!==\ null\ &&\ \w+\ !==\ void\ 0\ \?\ \w+\ :  # what TypeScript makes of `??`
    )\s*{_VALUE}""",
    re.VERBOSE,
)
_IN_TERNARY = re.compile(r"\s\? [\w.]*$")
_OTHERWISE = re.compile(rf"\s+:\s*{_VALUE}")
_IF_UNSET = re.compile(rf"= {_VALUE} if [\w.]*$")
_LOOKS_UP = re.compile(
    r"(?:\b(?:get(?:_?(?:int|float|bool|boolean|env|option|setting))?|pop|setdefault|define|add_config_value"
    r"|getattr|\w*(?:Setting|Option|Opt|Param|Parameter|Config|Field))\(\s*(?:[\w.]+, )?)[\"']$"
)
_NEXT_ARGUMENT = re.compile(rf"""["'],\s*{_VALUE}""")
_OPENS_CALL = re.compile(r"""\(\s*(?:(?:["']-[\w-]+["'],\s*)*|name=)["']$""")
_DEFAULT_KEYWORD = re.compile(rf"""[^"'\n]*["'](?:"[^"\n]*"|'[^'\n]*'|\([^()]*\)|[^()"'])*?\bdefault={_VALUE}""")
_SAID_VALUE = r"""[`*]*(?P<value>"[^"\n]*"|'[^'\n]*'|-?\d[\d_.]*(?: \* \d+)*|[Tt]rue|[Ff]alse)[`*]*"""
_DOC_TAG = re.compile(
    rf"(?:@default(?:Value)?|\b[Dd]efault(?:s to| is|:)|\(default)\s+{_SAID_VALUE}(?=[ \t]*(?:[.;)\r\n]|\*/|$))"
)
_DOC_PARAMETER = re.compile(rf" ?= ?{_SAID_VALUE}\]")


def fallbacks(table: SymbolTable, name: str) -> Iterator[tuple[Definition, bool]]:
    """Each default that is given to `name`, and whether only a comment says so."""
    paths = table.index.files_with(name)
    for path in paths if len(paths) <= _MOST_FILES else ():
        text = table.library.read(path)
        for at in islice(re.finditer(rf"{re.escape(name)}(?<![\w-]{re.escape(name)})(?![\w-])", text), 60):
            coded = _in_code(text, *at.span())
            found = coded or _in_comment(text, *at.span())
            if found and (not coded or table.index.spot(path, *at.span()).zone != "comment"):
                line = table.index.line_of(Occurrence(path, found.start("value"), "", "code", ""))
                made = Definition(name, "local", path, line, value=_value(found["value"]))
                if made.value is None and re.search(r"[A-Z_]{4}|[Dd]efault", found["value"]):
                    made.same_as, made.owner = found["value"], table.file(path)
                yield made, not coded


def _in_code(text: str, start: int, end: int) -> re.Match[str] | None:
    left, right = max(0, start - 80), end + 500
    if text[start - 1 : start] in ("'", '"'):
        if _OPENS_CALL.search(text, left, start) and (keyword := _DEFAULT_KEYWORD.match(text, end, right)):
            return keyword
        if _LOOKS_UP.search(text, left, start) and (argument := _NEXT_ARGUMENT.match(text, end, right)):
            return argument
    if text.startswith(" is None else", end):
        return _IF_UNSET.search(text, left, start)
    if _IN_TERNARY.search(text, max(0, start - 40), start):
        return _OTHERWISE.match(text, end, right)
    return _IN_CODE.match(text, end, right)


def _in_comment(text: str, start: int, end: int) -> re.Match[str] | None:
    """`[options.name=5]`, or a tag in the comment right above the declaration."""
    if re.search(r"\[[\w.]*$", text[max(0, start - 30) : start]):
        return _DOC_PARAMETER.match(text, end)
    above = text[max(0, start - 1200) : start].rstrip().removesuffix("readonly").rstrip()
    if not above.endswith("*/") or not text.startswith((":", "?:"), end):
        return None
    opening = text.rfind("/*", max(0, start - 1200), start)
    tags = list(_DOC_TAG.finditer(text, opening, start)) if opening >= 0 else []
    return tags[0] if len(tags) == 1 else None


def _value(written: str) -> Value:
    written = {"true": "True", "false": "False"}.get(written, written.lstrip("("))
    try:
        return literal(ast.parse(written.replace("\\", "\\\\"), mode="eval").body)
    except (SyntaxError, ValueError):
        return None
