"""Rewrites the generated parts of docs/: the state diagram and the reference."""

import dataclasses
import importlib
import inspect
import re
from pathlib import Path

from pydantic import BaseModel

from agentgate.core.transitions import TRANSITIONS

DOCS = Path(__file__).parent.parent / "docs"
PUBLIC_MODULES = [
    "agentgate",
    "agentgate.checks",
    "agentgate.evals",
    "agentgate.findings",
    "agentgate.models",
    "agentgate.render",
    "agentgate.rules",
    "agentgate.testing",
    "agentgate.integrations.langgraph",
    "agentgate.integrations.mcp",
    "agentgate.integrations.openai_agents",
    "agentgate.integrations.otel",
    "agentgate.integrations.pydantic_ai",
    "agentgate.integrations.temporal",
]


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
    fields = _fields(kind)
    has_own_init = not fields and _is_ours(kind.__init__)
    yield f"class {_call(name, kind.__init__) if has_own_init else name}"
    members = {key: value for base in reversed(kind.__mro__) if _is_ours(base) for key, value in vars(base).items()}
    public = {key: value for key, value in members.items() if not key.startswith(("_", "model_")) and key not in fields}
    methods = [
        key
        for key in public
        if inspect.isroutine(getattr(kind, key)) and inspect.isfunction(getattr(public[key], "__func__", public[key]))
    ]
    if attributes := [*fields, *(key for key in public if key not in methods)]:
        yield "    " + ", ".join(f".{key}" for key in attributes)
    yield from (f"    {_call(f'.{key}', getattr(kind, key))}" for key in methods)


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
