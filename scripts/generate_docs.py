"""Rewrites the generated parts of docs/: the state diagram and the reference."""

import dataclasses
import importlib
import inspect
import re
import textwrap
from pathlib import Path

from pydantic import BaseModel

from agentgate import Source
from agentgate.core.transitions import TRANSITIONS
from agentgate.sources.library import Library

DOCS = Path(__file__).parent.parent / "docs"
PUBLIC_MODULES = [
    "agentgate",
    "agentgate.checks",
    "agentgate.evals",
    "agentgate.findings",
    "agentgate.models",
    "agentgate.render",
    "agentgate.rules",
    "agentgate.sources",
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
    "Claim": "is_open is_downgrade failed may_be_no_fact reopened basis",
    "CheckResult": "stops",
    "Tool": "function parameters given copied hiding using",
    "Toolbox": "__init__ offered only_reads",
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


def _call(name, function):
    """A signature without annotations, which differ between Python versions, and without `self`."""
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    shown = re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(parameters)))
    return f"{'async ' * inspect.iscoroutinefunction(function)}{name}{shown}"


def _is_ours(value):
    return getattr(value, "__module__", "").startswith("agentgate")


def _fields(kind):
    if issubclass(kind, BaseModel):
        return list(kind.model_fields)
    return (
        [each.name for each in dataclasses.fields(kind) if each.name[0] != "_"]
        if dataclasses.is_dataclass(kind)
        else []
    )


def _class(name, kind):
    if issubclass(kind, BaseException):
        yield f"class {name}({kind.__base__.__name__})"
        return
    hidden = {member for base in kind.__mro__ for member in PLUMBING.get(base.__name__, "").split()}
    if name != "Source" and issubclass(kind, Source):  # its methods are listed once, under Source
        hidden |= {"name", *vars(Source)} - {"__init__"}
    fields = [each for each in _fields(kind) if each not in hidden]
    has_own_init = "__init__" not in hidden and not fields and _is_ours(kind.__init__)
    yield f"class {_call(name, kind.__init__) if has_own_init else name}"
    members = {key: value for base in reversed(kind.__mro__) if _is_ours(base) for key, value in vars(base).items()}
    public = {
        key: value
        for key, value in members.items()
        if not key.startswith(("_", "model_")) and key not in {*fields, *hidden}
    }
    methods = [
        key
        for key in public
        if inspect.isroutine(getattr(kind, key)) and inspect.isfunction(getattr(public[key], "__func__", public[key]))
    ]
    if attributes := [*fields, *(key for key in public if key not in methods)]:
        yield from textwrap.wrap(
            ", ".join(f".{key}" for key in attributes), 110, initial_indent="    ", subsequent_indent="    "
        )
    yield from (f"    {_call(f'.{key}', getattr(kind, key))}" for key in methods)
    if name in REACHED:
        attribute, inner, keys = REACHED[name]
        for key in keys.split():
            label, value = f".{attribute}.{key}", getattr(inner, key)
            yield f"    {_call(label, value) if inspect.isfunction(value) else label}"


def surface(module_name):
    """Each public name of a module, as lines."""
    module = importlib.import_module(module_name)
    for name in sorted(module.__all__):
        value = getattr(module, name)
        if inspect.isclass(value):
            yield from _class(name, value)
        else:
            yield _call(name, value) if inspect.isfunction(value) else name


def reference():
    return "\n\n".join(f"## {name}\n\n```text\n" + "\n".join(surface(name)) + "\n```" for name in PUBLIC_MODULES)


def regenerated(page):
    parts = {"states": states, "reference": reference}
    return re.sub(
        r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)",
        lambda found: f"{found[1]}{parts[found[2]]()}\n{found[3]}",
        page,
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    for path in DOCS.glob("*.md"):
        path.write_text(regenerated(path.read_text(encoding="utf-8")), encoding="utf-8")
