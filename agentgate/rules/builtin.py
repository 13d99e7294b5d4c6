"""The rules that every Verifier applies, and the tools that its model gets from them.

To add a rule, write a function from a `Case` to `Ruling`s in a file of its own, and give it a line in `RULES`.
scripts.py is a short one to copy. With `Certainty()` its every FAIL is a suspicion; name the reasons that it proves.
"""

from collections.abc import Callable, Iterable
from itertools import islice

from agentgate.codeindex import Definition
from agentgate.codeindex.lockfiles import Inventory
from agentgate.core.errors import ToolError
from agentgate.core.receipts import Excerpts
from agentgate.rules.certainty import Certainty
from agentgate.rules.code import code_claims
from agentgate.rules.contacts import addresses, person_names
from agentgate.rules.dependencies import dependencies, runtimes
from agentgate.rules.figures import figures
from agentgate.rules.links import links
from agentgate.rules.lists import list_layout
from agentgate.rules.model_ids import model_ids
from agentgate.rules.names.unqualified import resembling
from agentgate.rules.routes import Routes
from agentgate.rules.rule import Case, Ruling
from agentgate.rules.scopes import Scopes
from agentgate.rules.scripts import scripts
from agentgate.rules.versions import versions
from agentgate.sources.file_tools import excerpts
from agentgate.sources.library import Library
from agentgate.tools.tool import Tool, tool

RULES: dict[Callable[[Case], Iterable[Ruling]], Certainty] = {
    code_claims: Certainty(
        proves="wrong_spelling not_a_member wrong_owner not_in_enum value_differs"
        " no_such_route wrong_method wrong_parameter_style",
        value_passes="value_agrees",
    ),
    scripts: Certainty(proves="no_such_script"),
    list_layout: Certainty(proves="list_needs_blank_line", ignores_wording=True),
    addresses: Certainty(),
    person_names: Certainty(),
    links: Certainty(proves="page_gone", ignores_wording=True),
    figures: Certainty(),
    versions: Certainty(proves="other_version", value_passes="version_recorded"),
    runtimes: Certainty(value_passes="runtime_declared"),
    dependencies: Certainty(),
    model_ids: Certainty(),
}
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
