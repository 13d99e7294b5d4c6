"""Rewrites the generated parts of docs/: the state diagram and the API reference."""

import ast
import importlib
import inspect
import re
import textwrap
from functools import cache
from pathlib import Path
from typing import Literal, get_args, get_origin

from agentgate import Source
from agentgate.machine import TRANSITIONS
from agentgate.sources.library import Library

DOCS = Path(__file__).parent.parent / "docs"
WIDTH = 110
PUBLIC_MODULES = [
    "agentgate",
    "agentgate.checks",
    "agentgate.evals",
    "agentgate.findings",
    "agentgate.machine",
    "agentgate.models",
    "agentgate.render",
    "agentgate.rules",
    "agentgate.sources",
    "agentgate.store",
    "agentgate.testing",
    "agentgate.integrations.langgraph",
    "agentgate.integrations.mcp",
    "agentgate.integrations.openai_agents",
    "agentgate.integrations.otel",
    "agentgate.integrations.pydantic_ai",
    "agentgate.integrations.temporal",
]


# Members that other parts of the package call, and users do not.
PLUMBING = {
    "Record": "but",
    "Source": "web_client parse_cache",
    "Ledger": "log",
    "Claim": "is_open is_downgrade is_remembered failed may_be_no_fact reopened basis",
    "CheckResult": "stops",
    "Tool": "function parameters given copied hiding using",
    "Toolbox": "__init__ only_reads",
    "Store": "append hold events",
    "Result": "__init__",
    "Run": "__init__",
    "Subject": "__init__",
    "Case": "outline",
}
# Of a private class that users reach through an attribute, the members that are theirs to use.
REACHED = {"Case": ("library", Library, "paths read evidence")}


def states():
    moves = [f"    {start.value} --> {end.value}: {signal.value}" for (start, signal), end in TRANSITIONS.items()]
    return "\n".join(["```mermaid", "stateDiagram-v2", "    [*] --> draft", *moves, "```"])


def _is_ours(value):
    return getattr(value, "__module__", "").startswith("agentgate")


class _LiteralsSpeltOut(ast.NodeTransformer):
    """An alias such as `Stakes` is private, so a reader is shown the values that it stands for."""

    def __init__(self, module):
        self._module = module

    def visit_Name(self, node):
        value = vars(self._module).get(node.id)
        if get_origin(value) is Literal and isinstance(node.ctx, ast.Load):
            return ast.parse(f"Literal{list(get_args(value))}", mode="eval").body
        return node


@cache
def _syntax(module_name):
    """Types are shown as the source writes them, since their `repr` differs between Python versions."""
    module = importlib.import_module(module_name)
    return _LiteralsSpeltOut(module).visit(ast.parse(inspect.getsource(module)))


def _definitions(body):
    """What a module or a class defines, by name, each with its docstring. The last of several overloads wins."""
    found = {}
    for node, after in zip(body, [*body[1:], None], strict=True):
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            found[node.name] = node, ast.get_docstring(node)
        elif isinstance(node, ast.Assign) and ast.unparse(node.value).startswith("sync_twin("):
            name, (method, _) = node.targets[0].id, found[node.value.args[0].id]
            found[name] = ast.FunctionDef(**vars(method) | {"name": name}), None
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            has_docstring = isinstance(after, ast.Expr) and isinstance(after.value, ast.Constant)
            found[ast.unparse(target)] = node, after.value.value if has_docstring else None
    return found


def _definition(module_name, name):
    """Follows imports to the module that defines the name."""
    tree = _syntax(module_name)
    if found := _definitions(tree.body).get(name):
        return found
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
    return _definition(next(node.module for node in imports if {name, "*"} & {each.name for each in node.names}), name)


def _members(kind):
    bases = [base for base in reversed(kind.__mro__) if _is_ours(base)]
    hidden = {member for base in bases for member in PLUMBING.get(base.__name__, "").split()}
    if kind is not Source and issubclass(kind, Source):  # its members are listed once, under Source
        hidden |= {"name", *vars(Source)} - {"__init__"}
    return {
        name: member
        for base in bases
        for name, member in _definitions(_definition(base.__module__, base.__name__)[0].body).items()
        if name not in hidden and (name == "__init__" or not name.startswith(("_", "model_")))
    }


def _type(node):
    """The source of an annotation, less the quotation marks of a forward reference."""
    return re.sub(r"(Literal\[.*?\])|'", r"\1", ast.unparse(node))


def _parameters(arguments):
    def shown(argument, default=None, stars=""):
        text = stars + argument.arg + (f": {_type(argument.annotation)}" if argument.annotation else "")
        return f"{text} = {ast.unparse(default)}" if default else text

    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults
    parameters = list(map(shown, positional, defaults))
    if arguments.posonlyargs:
        parameters.insert(len(arguments.posonlyargs), "/")
    if arguments.vararg or arguments.kwonlyargs:
        parameters.append(shown(arguments.vararg, stars="*") if arguments.vararg else "*")
    parameters += map(shown, arguments.kwonlyargs, arguments.kw_defaults)
    parameters += [shown(arguments.kwarg, stars="**")] if arguments.kwarg else []
    return [each for each in parameters if each not in ("self", "cls")]


def _signature(label, node):
    if isinstance(node, ast.Assign):
        return f"{label} = {ast.unparse(node.value)}"
    if isinstance(node, ast.AnnAssign):
        default = _field_options(node).get("default") if _is_field(node) else node.value
        default = None if isinstance(default, ast.Dict) else default  # a table, which the diagram shows
        return f"{label}: {_type(node.annotation)}" + (f" = {ast.unparse(default)}" if default else "")
    returns = _type(node.returns) if node.returns and node.name != "__init__" else None
    if any(ast.unparse(each).endswith("property") for each in node.decorator_list):
        return f"{label}: {returns}"
    prefix = "async " * isinstance(node, ast.AsyncFunctionDef)
    return f"{prefix}{label}({', '.join(_parameters(node.args))})" + (f" -> {returns}" if returns else "")


def _is_field(node):
    return isinstance(node.value, ast.Call) and ast.unparse(node.value.func) in ("Field", "field")


def _field_options(node):
    return dict(zip(["default"], node.value.args, strict=False)) | {
        each.arg: each.value for each in node.value.keywords
    }


def _summary(node, docstring):
    """The docstring's first paragraph, or a pydantic field's description."""
    calls = [each for each in getattr(node, "decorator_list", [getattr(node, "value", None)]) if each]
    keywords = [keyword for each in calls if isinstance(each, ast.Call) for keyword in each.keywords]
    described = next((each.value for each in keywords if each.arg == "description"), None)
    text = docstring or (described.value if isinstance(described, ast.Constant) else "")
    if not text and (name := getattr(node, "name", "")).endswith("_sync"):
        return f"As `{name.removesuffix('_sync')}`, for code that is not async."
    return " ".join(inspect.cleandoc(text).partition("\n\n")[0].split())


def _wrapped(signature, indent=""):
    """Broken only after a comma."""
    unbreakable = re.sub(r"(?<!,) ", "\0", signature)
    lines = textwrap.wrap(
        unbreakable,
        WIDTH,
        initial_indent=indent,
        subsequent_indent=indent + " " * 8,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [line.replace("\0", " ") for line in lines]


def _member_lines(members, prefix=""):
    for name, (node, docstring) in members.items():
        yield from _wrapped(_signature(f"{prefix}.{name}", node), "    ")
        comment = "        # "
        yield from textwrap.wrap(_summary(node, docstring), WIDTH, initial_indent=comment, subsequent_indent=comment)


def _class(name, kind):
    members = _members(kind)
    init = members.pop("__init__", None)
    if issubclass(kind, BaseException):
        return f"class {name}({kind.__base__.__name__})", []
    lines = list(_member_lines(members))
    if name in REACHED:
        attribute, inner, keys = REACHED[name]
        lines += _member_lines({key: _members(inner)[key] for key in keys.split()}, f".{attribute}")
    return f"class {_signature(name, init[0]) if init else name}", lines


def surface(module_name):
    """Each public name of a module, with its signature, its summary and a line for each of its members."""
    module = importlib.import_module(module_name)
    for name in sorted(module.__all__):
        value = getattr(module, name)
        if module_name != "agentgate" and value is vars(importlib.import_module("agentgate")).get(name):
            continue
        is_defined = (inspect.isclass(value) or inspect.isfunction(value)) and _is_ours(value)
        node, docstring = _definition(*((value.__module__, value.__name__) if is_defined else (module_name, name)))
        if inspect.isclass(value) and is_defined:
            signature, members = _class(name, value)
        else:
            signature, members = _signature(name, node), []
        yield name, signature, _summary(node, docstring), members


def reference():
    parts = []
    for module_name in PUBLIC_MODULES:
        parts.append(f"## {module_name}")
        for name, signature, summary, members in surface(module_name):
            parts += [f"### {name}", summary, "\n".join(["```text", *_wrapped(signature), *members, "```"])]
    return "\n\n".join(filter(None, parts))


def regenerated(page):
    parts = {"states": states, "reference": reference}
    return re.sub(
        r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)",
        lambda found: f"{found[1]}{parts[found[2]]()}\n{found[3]}",
        page,
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    for path in DOCS.rglob("*.md"):
        path.write_text(regenerated(path.read_text(encoding="utf-8")), encoding="utf-8")
