"""The tools with which the Verifier's model asks the code index: where a name is defined, which version is locked."""

from itertools import islice

from agentgate.codeindex import Definition
from agentgate.codeindex.lockfiles import Inventory
from agentgate.core.errors import ToolError
from agentgate.core.receipts import Excerpts
from agentgate.rules.names.unqualified import resembling
from agentgate.rules.routes import Routes
from agentgate.rules.scopes import Scopes
from agentgate.sources.file_tools import excerpts
from agentgate.sources.library import Library
from agentgate.tools.tool import Tool, tool

_MOST_RECORDS = 30
_MOST_DEFINITIONS = 12
_MOST_LINES = 80


def lookup_tools(library: Library) -> list[Tool]:
    return [each.using(library=library) for each in _TOOLS if library.has_file_sources]


def locked_version(library: Library, package: str) -> Excerpts:
    """Look a package up in every lockfile and in installed metadata. Gives the lines with its name and its version.

    Args:
        package: The package's name, such as `httpx`, `@scope/name` or a Go module path.
    """
    inventory = library.derived(Inventory)
    records = [record for record in inventory.named(package) if record.version]
    places = dict.fromkeys((each.path, line) for each in records[:_MOST_RECORDS] for line in inventory.lines(each))
    remarks = [
        f"{path} cannot be read ({why}), so this proves no absence." for path, why in inventory.unreadable.items()
    ]
    if not records:
        remarks.insert(0, "No lockfile or installed metadata records it. A range in a manifest is not a version.")
    elif len({record.version for record in records}) > 1:
        remarks.insert(0, "[These records differ. A claim must say which service or lockfile it means.]")
    return excerpts(((path, line, library.evidence(path, line).quote) for path, line in places), " ".join(remarks))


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


_TOOLS = [tool(each, effect="read").hiding("library") for each in (find_definition, locked_version)]
