"""Python, by its own `ast`."""

import ast
import operator
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from agentgate.codeindex.calls import Call, record
from agentgate.codeindex.definition import Definition, Kind, Value
from agentgate.text.secrets import MASK

_Function = ast.FunctionDef | ast.AsyncFunctionDef

_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
}
_SECONDS = {"weeks": 604_800, "days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1, "milliseconds": 0.001}
_WRAPPERS = frozenset(
    """Optional Union Required NotRequired ReadOnly Final ClassVar Type type Unpack Awaitable Coroutine Mapped
    List list Sequence Iterable Iterator AsyncIterator Generator AsyncGenerator Set set Tuple tuple""".split()  # noqa: SIM905
)
_NO_MEMBERS = ("default", "default_value", "default_factory", "help", "description")
_KEEPS_VALUE = ("tag", "total_seconds")
_SETS_ON = re.compile(r"setattr\((\w+),")
_MAY_DECLARE = re.compile(r"""["'](?:/|-|\^)|environ|getenv|_router|_blueprint|path\(|\(["']{2}[,)]""")


def read(text: str, file: Definition) -> None:
    _ModuleReader(text).block(parse(text).body, file)
    # It may add names as it runs, also by importing itself.
    sets_on_module = any(re.search(rf"import {name}\r?$", text, re.M) for name in set(_SETS_ON.findall(text)))
    file.is_open |= sets_on_module or "globals()" in text or "sys.modules[__name__]" in text


def parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # bad escapes in the source are not ours to report
        tree = ast.parse(text.replace(MASK, "_"))  # a bytes literal may hold only ASCII
    for node in ast.walk(tree) if MASK in text else ():
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = re.sub("_{4,}", lambda run: MASK * len(run[0]), node.value)
    return tree


class _ModuleReader:
    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")

    def block(self, body: Sequence[ast.AST], owner: Definition) -> None:
        for node in body:
            if isinstance(node, _Function):
                self.function(node, owner)
            elif isinstance(node, ast.ClassDef):
                self.class_(node, owner)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                _imports(node, owner)
            elif isinstance(node, ast.Assign | ast.AnnAssign):
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                for target in targets:
                    _assign(target, getattr(node, "annotation", None), node.value, owner)
                self.calls(node, owner, _dotted(targets[0]))
            elif isinstance(node, ast.Expr | ast.Return | ast.AugAssign):
                self.calls(node, owner)
            elif type(node).__name__ == "TypeAlias":  # `type X = ...`, which Python 3.11 does not know
                _assign(vars(node)["name"], None, vars(node)["value"], owner)
            else:
                for part in ("body", "handlers", "cases", "orelse", "finalbody"):
                    self.block(getattr(node, part, ()), owner)

    def class_(self, node: ast.ClassDef, owner: Definition) -> None:
        bases = tuple(_dotted(base.value if isinstance(base, ast.Subscript) else base) or "?" for base in node.bases)
        is_enum = any(base.endswith(("Enum", "Flag", "Choices")) for base in bases)
        made = owner.add(node.name, "enum" if is_enum else "class", node.lineno)
        made.types = () if is_enum else bases
        self.block(node.body, made)
        made.is_open |= made.member("__getattr__") is not None

    def function(self, node: _Function, owner: Definition) -> None:
        is_property = any(_dotted(each).endswith("property") for each in node.decorator_list)
        made = owner.add(node.name, "attribute" if is_property else "function", node.lineno)
        _annotate(made, node.returns)
        if is_property:
            return
        given = node.args
        positional = [*given.posonlyargs, *given.args]
        defaults = [*[None] * (len(positional) - len(given.defaults)), *given.defaults, *given.kw_defaults]
        for argument, default in zip([*positional, *given.kwonlyargs], defaults, strict=True):
            if argument.arg not in ("self", "cls"):
                parameter = made.add(argument.arg, "parameter", argument.lineno)
                _annotate(parameter, argument.annotation)
                _give(parameter, default)
        made.is_open = given.kwarg is not None
        self.calls(given, made, span=(node.lineno, node.body[0].lineno))
        for decorator in node.decorator_list:
            if isinstance(decorator, ast.Call):
                record(call := _call(decorator, decorates=True), made)
                if call.name == "default" and call.arguments and isinstance(last := node.body[-1], ast.Return):
                    _give(made.add(str(call.arguments[0]), "local", last.lineno), last.value)
        self.block(node.body, made)
        body = "".join(self.lines[node.lineno : node.end_lineno]) if owner.kind == "class" else ""
        # `__new__` may hand out an object of any class.
        owner.is_open |= node.name in ("__getattr__", "__new__") or "setattr(self," in body or "self.__dict__" in body

    def calls(self, node: Any, owner: Definition, assigned_to: str = "", span: tuple[int, int] | None = None) -> None:
        first, last = span or (node.lineno, node.end_lineno)
        if not _MAY_DECLARE.search("".join(self.lines[first - 1 : last])):
            return  # walking every expression would cost more than the parse
        for each in ast.walk(node):
            if isinstance(each, ast.Call):
                record(_call(each, assigned_to if each is getattr(node, "value", None) else ""), owner)
            elif isinstance(each, ast.Tuple) and len(each.elts) > 1:  # a row of a routing table: (pattern, Handler)
                path, handler = _template(each.elts[0]), _dotted(each.elts[1])
                if path and path.startswith(("/", "^/")) and handler:
                    owner.add(path, "route", each.lineno, "").types = (handler,)


def _imports(node: ast.Import | ast.ImportFrom, owner: Definition) -> None:
    for alias in node.names:
        if isinstance(node, ast.Import):
            module = alias.name if alias.asname else alias.name.partition(".")[0]
            owner.add(alias.asname or module, "import", node.lineno, module)
        else:
            module = "." * node.level + (node.module or "")
            owner.add(alias.asname or alias.name, "import", alias.lineno, module).same_as = alias.name


def _assign(target: ast.expr, annotation: ast.expr | None, value: ast.expr | None, owner: Definition) -> None:
    if isinstance(target, ast.Tuple):
        for each in target.elts:
            _assign(each, None, None, owner)
        return
    kinds: dict[Kind, Kind] = {"function": "local", "enum": "member"}
    if isinstance(target, ast.Name):
        made = owner.add(target.id, kinds.get(owner.kind, "attribute"), target.lineno)
    elif isinstance(target, ast.Attribute) and _dotted(target.value) in ("self", "cls") and owner.owner:
        made = owner.owner.add(target.attr, "attribute", target.lineno)
        if isinstance(value, ast.Name) and (given := owner.member(value.id)):
            made.types = given.types
        if owner.name != "__init__" and not isinstance(value, ast.Call):
            value = None  # what a method sets later is no default
    else:
        return
    if owner.kind == "module" and isinstance(value, ast.Subscript | ast.BinOp) and literal(value) is None:
        made.kind, annotation = "alias", value
    _annotate(made, annotation)
    _give(made, value)


def _annotate(made: Definition, node: ast.expr | None) -> None:
    if isinstance(node, ast.BinOp):
        _annotate(made, node.left)
        _annotate(made, node.right)
    elif isinstance(node, ast.Subscript):
        outer = _dotted(node.value).rpartition(".")[2]
        inner = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        if outer == "Literal":
            _add_values(made, inner)
        elif outer == "Annotated" or outer in _WRAPPERS:
            made.types += ("[]",) if outer.lower() in ("list", "sequence", "set", "tuple") else ()
            for each in inner[:1] if outer == "Annotated" else inner:
                _annotate(made, each)
        else:
            made.types += (outer,)
    elif isinstance(node, ast.Constant):
        made.types += tuple(n for n in re.findall(r"[\w.]+", str(node.value)) if n not in _WRAPPERS and n != "None")
    elif node is not None:
        made.types += (_dotted(node) or "?",)


def _add_values(made: Definition, nodes: Sequence[ast.expr]) -> None:
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            made.add(node.value, "member", node.lineno, node.value)


def _give(made: Definition, node: ast.expr | None) -> None:
    """Record the value, and the keys or choices that it holds."""
    if node is None:
        return
    made.value, made.same_as = literal(node), _dotted(node)
    if isinstance(node, ast.Dict):
        for key, value in zip(node.keys, node.values, strict=True):
            if isinstance(key, ast.Constant) and isinstance(key.value, str):
                _give(made.add(key.value, "attribute", key.lineno), value)
        made.is_open = True
    elif isinstance(node, ast.Tuple) and made.kind == "member" and node.elts:  # `NOT_FOUND = 404, "Not Found"`
        made.value = literal(node.elts[0])
    elif isinstance(node, ast.List | ast.Tuple | ast.Set) and made.name.lstrip("_").isupper():
        _add_values(made, node.elts)
        made.is_open = True  # a list of strings need not be all that are allowed
    elif isinstance(node, ast.BoolOp):
        _give(made, node.values[-1])
    elif isinstance(node, ast.IfExp) and "None" in ast.unparse(node.test):  # `30 if given is None else given`
        branches = [each for each in (node.body, node.orelse) if literal(each) is not None or _dotted(each).isupper()]
        _give(made, branches[0] if len(branches) == 1 else None)
    elif isinstance(node, ast.Call):
        _give_call(made, node)


def _give_call(made: Definition, node: ast.Call) -> None:
    if isinstance(node.func, ast.Attribute) and isinstance(node.func.value, ast.Call):
        if node.func.attr in _KEEPS_VALUE:
            _give_call(made, node.func.value)
        return
    callee = _dotted(node.func)
    keywords = {each.arg: each.value for each in node.keywords if each.arg}
    if callee.endswith("timedelta"):
        parts = [(literal(value), _SECONDS.get(key, 0)) for key, value in keywords.items()]
        if parts and all(isinstance(count, int | float) for count, _ in parts):
            made.value, made.unit = sum(float(count or 0) * size for count, size in parts), "s"
        return
    # Declarations of settings, in most libraries, take the default first or by that name.
    is_lookup = callee.endswith((".get", "getenv", ".pop"))
    first = node.args[is_lookup : is_lookup + 1]
    is_field = callee.rpartition(".")[2].lstrip("_")[:1].isupper() or callee in ("int", "float", "field", "frozenset")
    if default := keywords.get("default") or keywords.get("default_value"):
        _give(made, default)
    elif first and not callee.endswith(("Enum", "Choice")) and (is_lookup or (is_field and _may_be_default(first[0]))):
        _give(made, first[0])
    if callee.endswith(("Enum", "Choice")) and first and isinstance(first[0], ast.List | ast.Tuple):
        _add_values(made, first[0].elts)
        made.value = literal(node.args[1]) if len(node.args) > 1 else made.value
        made.is_open, made.types = False, ()
        return
    if not made.types and callee:
        made.types = (callee,)
    _give_keywords(made, keywords, callee)


def _give_keywords(made: Definition, keywords: dict[str, ast.expr], callee: str) -> None:
    for key, value in keywords.items():
        if key in ("choices", "values") and isinstance(value, ast.List | ast.Tuple):
            _add_values(made, value.elts)
        elif key in ("alias", "serialization_alias") and made.owner and isinstance(alias := literal(value), str):
            made.owner.add(alias, "attribute", value.lineno).same_as = made.name
        elif made.kind != "local" and key not in _NO_MEMBERS:
            _give(made.add(key, "local" if callee.endswith("Field") else "attribute", value.lineno), value)
            made.is_open = True


def _may_be_default(node: ast.expr) -> bool:
    name = _dotted(node).rpartition(".")[2]
    return not name or name.isupper() or "default" in name


def literal(node: ast.expr) -> Value:
    """The value of a constant, or of plain arithmetic."""
    if isinstance(node, ast.Constant):
        return node.value if isinstance(node.value, str | int | float) else None
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return -inner if isinstance(inner := literal(node.operand), int | float) else None
    if isinstance(node, ast.BinOp) and (apply := _OPERATORS.get(type(node.op))):
        left, right = literal(node.left), literal(node.right)
        most = 64 if isinstance(node.op, ast.Pow | ast.LShift) else 1e15
        if isinstance(left, int | float) and isinstance(right, int | float) and abs(left) < 1e15 and 0 < right <= most:
            try:
                result = apply(left, right)
            except (TypeError, OverflowError):
                return None
            return result if isinstance(result, int | float) else None
    return None


def _template(node: ast.expr) -> str | None:
    """A string, with `{*}` for each part that is filled in at run time."""
    if isinstance(node, ast.Constant):
        return re.sub(r"%s", "{*}", node.value) if isinstance(node.value, str) else None
    if isinstance(node, ast.JoinedStr):
        return "".join(_template(part) or "{*}" for part in node.values)
    if isinstance(node, ast.BinOp) and (left := _template(node.left)):
        return left + (_template(node.right) or "{*}") if isinstance(node.op, ast.Add) else left
    if isinstance(node, ast.Call) and node.args and (first := _template(node.args[0])) and first.startswith("/"):
        return first  # a helper that fills in the path
    return None


def _dotted(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return f"{inner}.{node.attr}" if (inner := _dotted(node.value)) else ""
    return node.id if isinstance(node, ast.Name) else ""


def _call(node: ast.Call, assigned_to: str = "", decorates: bool = False) -> Call:
    receiver, _, name = (_dotted(node.func) or getattr(node.func, "attr", "")).rpartition(".")
    arguments = [literal(each) if (text := _template(each)) is None else text for each in node.args]
    names = [given for each in node.args if (given := _dotted(each.func if isinstance(each, ast.Call) else each))]
    has_handler = decorates or (bool(names) and (name.startswith("add_") or name in ("path", "re_path", "Route")))
    return Call(receiver, name, node.lineno, arguments, names, dict(_keywords(node)), assigned_to, has_handler)


def _keywords(node: ast.Call) -> Iterator[tuple[str, Value | list[Value]]]:
    for each in node.keywords:
        if isinstance(each.value, ast.List | ast.Tuple | ast.Set):
            yield each.arg or "", [literal(item) for item in each.value.elts]
        else:
            yield each.arg or "", _template(each.value) or literal(each.value)
