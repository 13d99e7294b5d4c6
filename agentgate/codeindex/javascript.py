"""JavaScript and TypeScript, by tree-sitter."""

import re

import tree_sitter_typescript
from tree_sitter import Node

from agentgate.codeindex.calls import Call, record
from agentgate.codeindex.definition import Definition, Kind
from agentgate.codeindex.syntax import children, field_text, line_of, literal, parse, text_of

_CLASSES = ("class_declaration", "abstract_class_declaration", "class", "interface_declaration")
_FUNCTIONS = frozenset(
    """function_declaration generator_function_declaration function_signature function_expression arrow_function
    method_definition method_signature abstract_method_signature call_signature construct_signature
    function_type""".split()  # noqa: SIM905
)
_FIELDS = ("public_field_definition", "property_signature", "variable_declarator", "pair")
_WRAPPERS = ("Promise", "Partial", "Required", "Readonly", "Omit", "Pick", "Array", "ReadonlyArray", "NonNullable")
_COMPOUND_TYPES = ("type_annotation", "union_type", "intersection_type", "parenthesized_type", "array_type")
_HERITAGE = ("class_heritage", "extends_clause", "implements_clause", "extends_type_clause", "constraint")
_NAMES = ("identifier", "type_identifier", "member_expression", "nested_type_identifier", "predefined_type")
_GIVEN = re.compile(r"(?:[\w.?]{1,60}\.)?(\w+) (?:\|\||\?\?|[=!]==? (?:null|undefined))")
_SHORTHANDS = ("shorthand_property_identifier", "shorthand_property_identifier_pattern")
_OPTIONS = re.compile(r"_?(?:opts|options|config|settings|params)|\w+(?:Opts|Options|Config)")
_LONGEST = 30_000


def read(text: str, file: Definition) -> None:
    is_typescript = file.path.endswith("ts")  # where `<T>x` is a cast and not an element
    grammar = tree_sitter_typescript.language_typescript if is_typescript else tree_sitter_typescript.language_tsx
    root = parse(grammar(), text)
    _visit(root, file)
    if root.has_error:
        for each in (file, *file.walk()):
            each.is_open = True


def _visit(node: Node, owner: Definition) -> None:
    kind = node.type
    if kind in _FUNCTIONS:
        name = "constructor" if kind == "construct_signature" else _name(node)
        is_getter = kind == "method_definition" and any(child.type == "get" for child in node.children)
        _function(node, owner.add(name, "attribute" if is_getter else "function", line_of(node)))
    elif kind in _CLASSES:
        _class(node, owner.add(_name(node), "class", line_of(node)))
    elif kind in _FIELDS:
        _field(node, owner)
    elif handle := _HANDLERS.get(kind):
        handle(node, owner)
    else:
        for child in node.named_children:
            _visit(child, owner)


def _name(node: Node) -> str:
    return (field_text(node, "name") or field_text(node, "key")).strip("'\"")


def _class(node: Node, made: Definition) -> None:
    _type_parameters(node, made)
    for child in children(node):
        if child.type in _HERITAGE:
            _annotate(child, made)
    for child in children(node.child_by_field_name("body")):
        _visit(child, made)


def _type_parameters(node: Node, made: Definition) -> None:
    for each in children(node.child_by_field_name("type_parameters")):
        parameter = made.add(_name(each), "local", line_of(each))
        _annotate(each.child_by_field_name("constraint"), parameter)


def _function(node: Node, made: Definition) -> None:
    _type_parameters(node, made)
    for each in children(node.child_by_field_name("parameters")):
        pattern = each.child_by_field_name("pattern")
        if text_of(pattern) == "this":  # it gives a type, and takes no argument
            continue
        is_destructured = pattern is not None and pattern.type == "object_pattern"
        parameter = made.add("" if is_destructured else text_of(pattern), "parameter", line_of(each))
        _annotate(each.child_by_field_name("type"), parameter)
        _give(each.child_by_field_name("value"), parameter)
        if pattern and is_destructured:
            _keys(pattern, parameter)
        else:
            _add_option_keys(node, parameter)
        if made.owner and any(child.type == "accessibility_modifier" for child in each.children):
            made.owner.add(parameter.name, "attribute", parameter.line).types = parameter.types
    result = Definition("", "alias", made.path, owner=made)
    _annotate(node.child_by_field_name("return_type"), result)
    made.types = result.types
    if body := node.child_by_field_name("body"):
        _visit(body, made)


def _add_option_keys(function: Node, parameter: Definition) -> None:
    """The keys of an untyped options object: those that the function reads, or its JSDoc lists."""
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


def _field(node: Node, owner: Definition) -> None:
    target, value = node.child_by_field_name("name"), node.child_by_field_name("value")
    if value and (required := re.fullmatch(r"require\(['\"]([^'\"]+)['\"]\)(?:\.(\w+))?", text_of(value)[:200])):
        names = re.findall(r"[\w$]+", text_of(target))
        for name in names:
            made = owner.add(name, "import", line_of(node), required[1])
            made.same_as = name if text_of(target).startswith("{") else required[2] or ""
    elif target and target.type == "object_pattern":
        _keys(target, owner.add("", "local", line_of(node)))
        _give(value, owner.members[-1])
    else:
        kind: Kind = "local" if node.type == "variable_declarator" and owner.kind == "function" else "attribute"
        made = owner.add(_name(node), kind, line_of(node))
        _annotate(node.child_by_field_name("type"), made)
        _give(value, made)


def _give(node: Node | None, made: Definition) -> None:
    if node is None:
        return
    made.value = literal(node)
    if node.type in _FUNCTIONS:
        made.kind = "function"
        _function(node, made)
    elif node.type == "class":
        made.kind = "class"
        _class(node, made)
    elif node.type == "object":
        _keys(node, made)
    elif node.type == "array":
        _array(node, made)
    elif node.type in ("identifier", "member_expression"):
        made.same_as = text_of(node)
    elif node.type == "binary_expression" and field_text(node, "operator") in ("||", "??"):
        _give(node.child_by_field_name("right"), made)
    elif node.type == "ternary_expression":  # `given === undefined ? 30 : given`
        branches = (node.child_by_field_name(each) for each in ("consequence", "alternative"))
        values = [value for each in branches if (value := literal(each)) is not None]
        made.value = values[0] if len(values) == 1 else None
        _visit(node, made)
    elif node.type in ("as_expression", "satisfies_expression", "parenthesized_expression", "await_expression"):
        _give(next(children(node), None), made)
    elif node.type in ("new_expression", "call_expression"):
        _give_call(node, made)
    elif made.value is None:
        _visit(node, made)


def _array(node: Node, made: Definition) -> None:
    for each in children(node):
        if isinstance(value := literal(each), str):
            made.add(value, "member", line_of(each), value)
        else:
            _visit(each, made)
    made.is_open = True


def _give_call(node: Node, made: Definition) -> None:
    callee = field_text(node, "constructor") or field_text(node, "function")
    arguments = list(children(node.child_by_field_name("arguments")))
    if callee in ("Object.freeze", "Object.assign", "Number", "parseInt"):
        for each in arguments[:1] if callee == "parseInt" else arguments:
            _give(each, made)
        return
    made.types = made.types or (callee[:80],)
    for each in arguments:  # such as the status in `createError("CODE", "message", 404)`
        if each.type == "number":
            made.add("", "local", line_of(each), literal(each))
    _call(node, made, made.name)


def _keys(node: Node, made: Definition) -> None:
    made.is_open = made.is_open or not made.types  # an object can gain keys at run time
    for each in children(node):
        if each.type in _SHORTHANDS:
            made.add(text_of(each), "attribute", line_of(each)).same_as = text_of(each)
        elif each.type == "object_assignment_pattern":
            _give(each.child_by_field_name("right"), made.add(field_text(each, "left"), "attribute", line_of(each)))
        elif each.type == "rest_pattern":  # the other keys are passed on
            made.types += ("?",)
        elif each.type == "pair_pattern":
            made.add(_name(each), "attribute", line_of(each))
        else:
            _visit(each, made)


def _annotate(node: Node | None, made: Definition) -> None:
    if node is None or node.type == "type_arguments":
        return
    if node.type in _COMPOUND_TYPES or node.type in _HERITAGE or node.type == "type_query":
        made.types += ("[]",) if node.type == "array_type" else ()
        for child in children(node):
            _annotate(child, made)
    elif node.type == "literal_type":
        if isinstance(value := literal(node), str):
            made.add(value, "member", line_of(node), value)
    elif node.type == "generic_type" and field_text(node, "name") in _WRAPPERS:
        _annotate(next(children(node.child_by_field_name("type_arguments")), None), made)
    elif node.type == "object_type":
        for child in children(node):
            _visit(child, made)
    elif node.type == "function_type":
        _function(node, made.add("", "function", line_of(node)))
    else:
        made.types += (text_of(node) if node.type in _NAMES else field_text(node, "name") or "?",)


def _assignment(node: Node, owner: Definition) -> None:
    *path, name = re.sub(r"\.prototype\b|^module\.(?=exports)", "", field_text(node, "left")[:200]).split(".")
    value, holder = node.child_by_field_name("right"), _holder(path[0] if path else name, owner)
    if holder and not path:  # `module.exports = {...}`, `Reply.prototype = {...}`
        made = holder if value and value.type == "object" else owner.add("default", "alias", line_of(node))
    elif holder and len(path) == 1:
        made = holder.add(name, "attribute", line_of(node))
    else:
        made = owner.add(name, "local", line_of(node))
    owner.is_open |= owner.kind == "module" and name.endswith("]")  # `Api[key] = ...` adds what no declaration lists
    _give(value, made)
    if value and value.type in ("binary_expression", "ternary_expression") and (given := _GIVEN.match(text_of(value))):
        owner.add(given[1], "local", line_of(node), made.value)  # the default of an option stored by another name
    if path == ["this"] and owner.name != "constructor":
        made.value = None  # what a method sets later is no default


def _holder(name: str, owner: Definition) -> Definition | None:
    """What `name.x = ...` adds to."""
    around = [owner, *owner.owners()]
    if name == "this":
        return next((each for each in around if each.kind == "class" or each.name[:1].isupper()), None)
    found = around[-1] if name == "exports" else around[-1].member(name)
    return found if found and found.kind != "import" else None


def _call(node: Node, owner: Definition, assigned_to: str = "") -> None:
    function = node.child_by_field_name("function") or node.child_by_field_name("constructor")
    arguments = list(children(node.child_by_field_name("arguments")))
    receiver, _, name = text_of(function)[-200:].rpartition(".")
    if name == "defineProperties" and len(arguments) == 2:
        holder = _holder(text_of(arguments[0]).removesuffix(".prototype"), owner)
        _give(arguments[1], holder or owner.add("", "local", line_of(node)))
        return
    values = [
        re.sub(r"\$\{[^}]{0,200}\}", "{*}", v) if isinstance(v := literal(each), str) else v for each in arguments
    ]
    if chained := re.search(r"(\w+)\s*\.route\(['\"]([^'\"]+)", receiver):  # `router.route("/a").get(handler)`
        receiver, values = chained[1], [chained[2], *values]
    pairs = [pair for each in arguments if each.type == "object" for pair in children(each) if pair.type == "pair"]
    call = Call(receiver, name, line_of(node), values, assigned_to=assigned_to)
    call.names = [text_of(each) for each in arguments if each.type in _NAMES or text_of(each).startswith("require(")]
    call.keywords = {_name(pair): literal(pair.child_by_field_name("value")) for pair in pairs}
    call.has_handler = len(values) > 1 and arguments[-1].type in (*_FUNCTIONS, *_NAMES, "call_expression")
    if not (name == "route" and len(values) == 1 and values[0]):
        record(call, owner)
    for child in (function, *arguments):
        if child and child.type not in _NAMES[:2]:
            _visit(child, owner)


def _object(node: Node, owner: Definition) -> None:
    _keys(node, owner.add("", "local", line_of(node)))


def _alias(node: Node, owner: Definition) -> None:
    made = owner.add(_name(node), "alias", line_of(node))
    _type_parameters(node, made)
    _annotate(node.child_by_field_name("value"), made)


def _enum(node: Node, owner: Definition) -> None:
    made = owner.add(_name(node), "enum", line_of(node))
    for each in children(node.child_by_field_name("body")):
        made.add(_name(each) or text_of(each), "member", line_of(each), literal(each.child_by_field_name("value")))


def _namespace(node: Node, owner: Definition) -> None:
    made = owner.add(_name(node), "module", line_of(node))
    for child in children(node.child_by_field_name("body")):
        _visit(child, made)
    if made.name and node.type == "module":  # `declare module "net"` adds to types that are defined elsewhere
        for each in (made, *made.members):
            each.is_open = True


def _import_or_export(node: Node, owner: Definition) -> None:
    source = literal(node.child_by_field_name("source"))
    if source is None and not any(child.type == "export_clause" for child in node.children):
        if any(child.type in ("default", "=") for child in node.children):
            *_, exported = children(node)
            name = text_of(exported) if exported.type == "identifier" else _name(exported)
            owner.add("default", "alias", line_of(node)).same_as = name
        for child in children(node):
            _visit(child, owner)
        return
    pending = [child for child in children(node) if child.type != "string"]
    if not pending:
        owner.add("*", "import", line_of(node), source).same_as = "*"
    for each in pending:
        if each.type.endswith("_specifier"):
            name = field_text(each, "alias") or _name(each)
            owner.add(name, "import" if source else "alias", line_of(each), source).same_as = _name(each)
        elif each.type == "identifier":
            owner.add(text_of(each), "import", line_of(each), source)
        else:
            pending += children(each)


def _index_signature(node: Node, owner: Definition) -> None:
    owner.is_open = True


_HANDLERS = {
    "assignment_expression": _assignment,
    "call_expression": _call,
    "new_expression": _call,
    "object": _object,
    "type_alias_declaration": _alias,
    "enum_declaration": _enum,
    "internal_module": _namespace,
    "module": _namespace,
    "import_statement": _import_or_export,
    "export_statement": _import_or_export,
    "index_signature": _index_signature,
}
