"""What the tree-sitter readers share."""

import math
from collections.abc import Iterator

from tree_sitter import Language, Node, Parser

from agentgate.codeindex.definition import Value

_STRINGS = ("string", "template_string", "interpreted_string_literal", "raw_string_literal")
_LONGEST = 2000
_NUMBERS = ("number", "int_literal", "float_literal")
_GO_DURATIONS = {"time.Millisecond": 0.001, "time.Second": 1, "time.Minute": 60, "time.Hour": 3600}


def parse(grammar: object, text: str) -> Node:
    return Parser(Language(grammar)).parse(text.encode("utf-8", "replace")).root_node


def text_of(node: Node | None) -> str:
    """Empty for a node too long to be a name or a value: copying each nested function would take quadratic time."""
    text = node.text if node and node.end_byte - node.start_byte <= _LONGEST else None
    return text.decode("utf-8", "replace") if text else ""


def field_text(node: Node, name: str) -> str:
    return text_of(node.child_by_field_name(name))


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def children(node: Node | None) -> Iterator[Node]:
    return (child for child in (node.named_children if node else ()) if child.type != "comment")


def literal(node: Node | None) -> Value:
    """The value of a string, a boolean or plain arithmetic. A Go duration is given in seconds."""
    if node is None:
        return None
    if node.type in _STRINGS:
        return text_of(node)[1:-1]
    if node.type in ("true", "false"):
        return node.type == "true"
    if node.type in (*_NUMBERS, "unary_expression"):
        return _number(text_of(node))
    if node.type in ("parenthesized_expression", "as_expression", "literal_type", "literal_element"):
        return literal(next(children(node), None))
    if node.type == "selector_expression":
        return _GO_DURATIONS.get(text_of(node))
    return _arithmetic(node) if node.type == "binary_expression" else None


def _number(text: str) -> Value:
    try:
        number = float(int(text, 16) if text.startswith("0x") else text)
    except (ValueError, OverflowError):
        return None
    return None if not math.isfinite(number) else int(number) if number.is_integer() else number


def _arithmetic(node: Node) -> Value:
    left, right = literal(node.child_by_field_name("left")), literal(node.child_by_field_name("right"))
    if not isinstance(left, int | float) or not isinstance(right, int | float) or max(abs(left), abs(right)) > 1e15:
        return None
    match field_text(node, "operator"):
        case "*":
            return left * right
        case "+":
            return left + right
        case "-":
            return left - right
        case "<<" if 0 <= right < 64:
            return int(left) << int(right)
        case "**" if right in range(17):
            return math.prod([left] * int(right))
    return None
