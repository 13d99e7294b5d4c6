"""Go, by tree-sitter."""

import re

import tree_sitter_go
from tree_sitter import Node

from agentgate.codeindex.calls import Call, record
from agentgate.codeindex.definition import Definition, Kind
from agentgate.codeindex.syntax import children, field_text, line_of, literal, parse, text_of

_TAG = re.compile(r'\b(?:json|yaml|toml|env|mapstructure):"([\w.-]+)')


def read(text: str, file: Definition) -> None:
    root = parse(tree_sitter_go.language(), text)
    _visit(root, file)
    for each in (file, *file.walk()):
        # A type's methods and constants may stand in any file of its package.
        each.is_open = root.has_error or each.kind in ("module", "class")


def _visit(node: Node, owner: Definition) -> None:
    if node.type in ("function_declaration", "method_declaration", "method_elem"):
        owner = _function(node, owner)
    elif node.type in ("type_spec", "type_alias"):
        is_compound = any(child.type in ("struct_type", "interface_type") for child in node.children)
        owner = _type(owner, field_text(node, "name"), "class" if is_compound else "enum", node)
    elif node.type == "field_declaration":
        _field(node, owner)
    elif node.type in ("const_declaration", "var_declaration"):
        _constants(node, owner)
    elif node.type == "keyed_element":
        key, *_, value = children(node)
        _give(owner.add(text_of(key).strip('"'), "attribute", line_of(node)), value)
    elif node.type == "call_expression":
        _call(node, owner)
    for child in node.named_children:
        _visit(child, owner)


def _type_name(text: str) -> str:
    return re.sub(r"\[[^\]]*\]|[*()]", "", text).split(",")[0].strip().rpartition(" ")[2]


def _type(owner: Definition, name: str, kind: Kind, node: Node) -> Definition:
    return owner.member(name) or owner.add(name, kind, line_of(node))


def _function(node: Node, owner: Definition) -> Definition:
    if receiver := _type_name(field_text(node, "receiver")):
        owner = _type(owner, receiver, "class", node)
    made = owner.add(field_text(node, "name"), "function", line_of(node))
    made.types = (_type_name(field_text(node, "result")),)
    for each in children(node.child_by_field_name("parameters")):
        for name in each.children_by_field_name("name"):
            made.add(text_of(name), "parameter", line_of(name)).types = (_type_name(field_text(each, "type")),)
    return made


def _field(node: Node, owner: Definition) -> None:
    names = [text_of(each) for each in node.children_by_field_name("name")]
    types = (_type_name(field_text(node, "type")),)
    if not names:
        owner.types += types
    for name in (*names, *_TAG.findall(field_text(node, "tag"))):
        owner.add(name, "attribute", line_of(node)).types = types


def _constants(node: Node, owner: Definition) -> None:
    type_name = ""
    for spec in (inner for each in children(node) for inner in (children(each) if "list" in each.type else [each])):
        values = list(children(spec.child_by_field_name("value")))
        type_name = field_text(spec, "type") or ("" if values else type_name)  # `iota` carries the type down
        for index, name in enumerate(spec.children_by_field_name("name")):
            made = owner.add(text_of(name), "local" if owner.kind == "function" else "attribute", line_of(name))
            _give(made, values[index] if index < len(values) else None)
            if node.type == "const_declaration" and type_name[:1].isupper():
                _type(owner, type_name, "enum", spec).add(made.name, "member", made.line, made.value)


def _give(made: Definition, value: Node | None) -> None:
    made.value = literal(value)
    made.unit = "s" if made.value is not None and "time." in text_of(value) else ""


def _call(node: Node, owner: Definition) -> None:
    receiver, _, name = field_text(node, "function")[-200:].rpartition(".")
    arguments = list(children(node.child_by_field_name("arguments")))
    statement = node.parent.parent if node.parent else None
    call = Call(receiver.removesuffix("()"), name, line_of(node), [literal(each) for each in arguments])
    call.assigned_to = field_text(statement, "left") if statement else ""
    call.has_handler = len(arguments) > 1 and call.arguments[-1] is None
    if statement and node.parent and field_text(node.parent, "field") == "Methods":
        call.keywords["methods"] = [literal(each) for each in children(statement.child_by_field_name("arguments"))]
    record(call, owner)
