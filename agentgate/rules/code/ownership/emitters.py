"""An event that the draft gives to one emitter, while another emits it."""

import re

from agentgate.rules.code.finding import Finding
from agentgate.rules.code.resolving.scopes import Scope
from agentgate.sources.definitions import Definition, Table

_EMITS_ITSELF = re.compile(r"\b(?:this|self)\.emit\(\s*['\"]$")
_SUFFIX = re.compile(r"(?:\.d)?\.\w+$")


def event_of(table: Table, name: str, emitter: Scope) -> Finding | None:
    """None if no class is seen to emit it on itself, so that any emitter may."""
    stems = {_stem(each.path) for each in emitter.owners}
    own = [path for path in table.index.files_with(name) if _stem(path) in stems]
    if table.index.in_code(name, own):
        return None
    spots = [spot for spot in table.index.spots(name) if spot.string == name][:20]
    emitting = [spot for spot in spots if table.index.before(spot, 20).rstrip("'\" \n").endswith("emit(")]
    if not emitting or not all(_EMITS_ITSELF.search(table.index.before(spot, 40)) for spot in emitting):
        return None
    classes = [_class_at(table.file(spot.path), table.index.line_of(spot)) for spot in emitting[:4]]
    names = {each.name for each in emitter.owners}
    if not all(each and names.isdisjoint((each.name, *each.types)) for each in classes):
        return None
    why = f"{emitter.owners[0].full_name} does not emit {name}. {classes[0] and classes[0].name} does."
    return Finding("open" if emitter.has_foreign_part else "suspect", "wrong_owner", (emitting[0],), None, why, "R6")


def _stem(path: str) -> str:
    """The same for a source file, its declarations and its builds."""
    return _SUFFIX.sub("", path.rpartition("/")[2])


def _class_at(file: Definition, line: int) -> Definition | None:
    above = [each for each in file.members if each.line <= line and each.kind in ("class", "function")]
    last = max(above, key=lambda each: each.line, default=None)
    return last if last and last.kind == "class" else None
