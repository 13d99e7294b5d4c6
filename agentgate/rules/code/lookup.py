"""The table of definitions as a tool for the Verifier's model."""

from itertools import islice

from agentgate.codeindex import Definition
from agentgate.core.errors import ToolError
from agentgate.core.receipts import Excerpts
from agentgate.rules.code.absence import resembling
from agentgate.rules.code.resolving.scopes import Scopes
from agentgate.rules.code.routing.routes import Routes
from agentgate.sources.file_tools import excerpts
from agentgate.sources.library import Library

_MOST_DEFINITIONS = 12
_MOST_LINES = 80


def find_definition(library: Library, name: str) -> Excerpts:
    """Find where code defines a name. Gives its line and those of its members, parameters or values.

    Comments and documents are left out, so this settles what exists better than grep does.

    Args:
        name: A function, class, enum, field or key, as in `Order` or `Order.status`; or a route, as in `/v1/orders`.
    """
    name = name.strip().removesuffix("()")
    if not 0 < len(name) <= 300:
        raise ToolError("Give one name of at most 300 characters.")
    scopes = library.derived(Scopes)
    if "/" in name:
        routes = library.derived(Routes).near(name[name.index("/") :])[:_MOST_LINES]
        shown = [each.definition for each in routes]
        remark = "; ".join(f"{'|'.join(each.methods) or 'any method'} {each.path}" for each in routes)
    else:
        found = _definitions(scopes, name)
        members = scopes.members(found[:3]).members + scopes.values(found[:3]).members
        shown = [*found, *(m for each in found for m in each.members if m.kind == "parameter"), *members]
        remark = "; ".join(f"{each.kind} {each.full_name or each.path}" for each in found)
    if not shown:
        alike = resembling(scopes.table, name.rpartition(".")[2])[2]
        hint = f" Similar names: {', '.join(alike)}." if alike else ""
        return Excerpts(f"No definition was found.{hint} Not every language is parsed, so grep before you conclude.")
    lines = list(dict.fromkeys((each.path, each.line) for each in shown if each.path in library.paths))
    more = " Cut off, so this proves no absence." if len(lines) > _MOST_LINES else ""
    rows = ((path, line, library.evidence(path, line).quote) for path, line in lines[:_MOST_LINES])
    return excerpts(rows, f"[{remark}.{more}]")


def _definitions(scopes: Scopes, name: str) -> list[Definition]:
    first, *rest = name.split(".")
    found = scopes.imports.module(first) + list(islice(scopes.table.named(first), _MOST_DEFINITIONS))
    for step in rest:
        found = list(dict.fromkeys(scopes.step(scopes.members(found), step) + scopes.arguments(found).named(step)))
    return found[:_MOST_DEFINITIONS]
