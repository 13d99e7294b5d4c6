"""Parses JSON, YAML and XML strictly, and safely on untrusted text."""

import json
from typing import Any, Literal

Syntax = Literal["json", "yaml", "xml"]

_MAX_VALUES = 2_000_000


class Unparsed(Exception):
    def __init__(self, reason: str, line: int | None = None, column: int | None = None) -> None:
        super().__init__(reason)
        self.line, self.column = line, column


def parsed(text: str, syntax: Syntax) -> Any:
    """The value of a JSON or YAML text. XML is only tested for being well-formed."""
    try:
        return {"json": _json, "yaml": _yaml, "xml": _xml}[syntax](text.removeprefix("\ufeff"))
    except RecursionError:
        raise Unparsed("it is nested too deeply") from None
    except ValueError as error:  # a YAML date that does not exist, or an integer of thousands of digits
        raise Unparsed(str(error)) from None


def _json(text: str) -> Any:
    def refuse(constant: str) -> None:
        raise Unparsed(f"{constant} is not a JSON value")

    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        _check_unique([key for key, _ in pairs])
        return dict(pairs)

    try:
        return json.loads(text, parse_constant=refuse, object_pairs_hook=mapping)
    except json.JSONDecodeError as error:
        raise Unparsed(error.msg, error.lineno, error.colno) from None


def _check_unique(keys: list[str]) -> None:
    """Of a doubled key, one reader takes the first value and another the last."""
    seen = set()
    for key in keys:
        if key in seen:
            raise Unparsed(f"the key {key!r} stands twice in one mapping")
        seen.add(key)


def _yaml(text: str) -> Any:
    import yaml

    sizes: dict[int, int] = {}

    def size(node: yaml.Node) -> int:
        if id(node) not in sizes:
            inside = node.value if isinstance(node, yaml.SequenceNode) else []
            if isinstance(node, yaml.MappingNode):
                _check_unique([key.value for key, _ in node.value if isinstance(key.value, str) and key.value != "<<"])
                inside = [each for pair in node.value for each in pair]
            sizes[id(node)] = 1 + sum(map(size, inside))
        return sizes[id(node)]

    try:
        loader = yaml.SafeLoader(text)
        nodes = []
        while loader.check_node():
            nodes.append(loader.get_node())
        if sum(size(node) for node in nodes if node) > _MAX_VALUES:
            raise Unparsed(f"its aliases expand to more than {_MAX_VALUES:,} values")
        documents = [loader.construct_document(node) for node in nodes if node]
    except yaml.MarkedYAMLError as error:
        place = (error.problem_mark.line + 1, error.problem_mark.column + 1) if error.problem_mark else ()
        raise Unparsed(str(error.problem), *place) from None
    except yaml.YAMLError as error:
        raise Unparsed(str(error)) from None
    return documents[0] if len(documents) == 1 else documents or None


def _xml(text: str) -> None:
    from xml.parsers import expat

    def refuse(*declaration: object) -> None:
        raise Unparsed("it declares an entity, which is not allowed")

    parser = expat.ParserCreate(namespace_separator=" ")
    parser.EntityDeclHandler = refuse
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise Unparsed(expat.ErrorString(error.code), error.lineno, error.offset + 1) from None
