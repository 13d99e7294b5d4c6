"""R2, R3, R5 and R7: list layout, contacts, links, dates and stated numbers, versions."""

from agentgate.codeindex.lockfiles import Inventory
from agentgate.core.receipts import Excerpts
from agentgate.rules.facts.contacts import addresses, names
from agentgate.rules.facts.dependencies import dependencies
from agentgate.rules.facts.links import links
from agentgate.rules.facts.list_layout import list_layout
from agentgate.rules.facts.model_ids import model_ids
from agentgate.rules.facts.runtimes import runtimes
from agentgate.rules.facts.stated_values import stated_values
from agentgate.rules.facts.versions import versions
from agentgate.rules.rule import Rule
from agentgate.sources.file_tools import excerpts
from agentgate.sources.library import Library
from agentgate.tools.tool import Tool, tool

__all__ = ["RULES", "lookup_tools"]

RULES: tuple[Rule, ...] = (
    list_layout,
    addresses,
    names,
    links,
    stated_values,
    versions,
    runtimes,
    dependencies,
    model_ids,
)

_MOST_RECORDS = 30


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


_LOCKED_VERSION = tool(locked_version, effect="read").hiding("library")


def lookup_tools(library: Library) -> list[Tool]:
    return [_LOCKED_VERSION.using(library=library)]
