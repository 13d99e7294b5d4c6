"""The keys of an options object in JavaScript that has no types: those that the function reads, or its JSDoc lists."""

import re

from tree_sitter import Node

from agentgate.codeindex.definition import Definition

_OPTIONS = re.compile(r"_?(?:opts|options|config|settings|params)|\w+(?:Opts|Options|Config)")
_LONGEST = 30_000


def add_keys(function: Node, parameter: Definition) -> None:
    name = parameter.name
    if parameter.types or not _OPTIONS.fullmatch(name) or function.end_byte - function.start_byte > _LONGEST:
        return
    body = function.child_by_field_name("body")
    text = (body.text or b"").decode("utf-8", "replace") if body else ""
    first_line = body.start_point[0] + 1 if body else 0
    keys = {
        each[1]: first_line + text.count("\n", 0, each.start()) for each in re.finditer(rf"\b{name}\??\.(\w+)", text)
    }
    for taken in re.finditer(rf"\{{([^{{}}]{{1,2000}})\}}\s*=\s*{name}\b", text):
        line = first_line + text.count("\n", 0, taken.start())
        for key in re.finditer(r"(?:^|,)\s*(\w+)", taken[1]):
            keys.setdefault(key[1], line + taken[1].count("\n", 0, key.start(1)))
    listed = _documented(function, name)
    for each, line in (listed | keys).items():
        parameter.add(each, "attribute", line)
    parameter.is_open = True
    if not listed and re.search(rf"(?<!if )(?<!if)[(,]\s*{name}\s*[,)]|\.\.\.{name}\b|[=:]\s*{name}\b(?!\??\.)", text):
        parameter.types = ("?",)  # it is passed on or kept, and other code may read more of it


def _documented(function: Node, name: str) -> dict[str, int]:
    comment = function.prev_named_sibling
    if comment is None or comment.type != "comment":
        return {}
    text = (comment.text or b"").decode("utf-8", "replace")
    listed = re.finditer(rf"@param \{{[^\n]{{0,200}}\}} \[?{name}\.(\w+)", text)
    return {each[1]: comment.start_point[0] + 1 + text.count("\n", 0, each.start()) for each in listed}
