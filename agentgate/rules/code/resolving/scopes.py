"""What a definition holds: its members, the arguments that it takes, the values that it allows."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from agentgate.codeindex import Definition, SymbolTable
from agentgate.codeindex.table import TYPE_KINDS
from agentgate.rules.code.foreign import BUILT_IN, PLAIN_TYPES
from agentgate.rules.code.resolving.imports import Imports
from agentgate.sources.library import Library

_WITHOUT_VALUES = ("None", "undefined", "null", "void", "never", "bool", "boolean", "NotGiven", "Omit", "[]")
_ANYTHING = ("Any", "any", "unknown", "dict", "Dict", "Mapping", "Record", "Object", "type", "?")
_TYPE_IMPORT = re.compile(r"""import\(['"]([^'"]+)['"]\)\.(\w+)""")
_MOST_DEFINITIONS = 120


@dataclass
class Scope:
    owners: list[Definition] = field(default_factory=list)
    members: list[Definition] = field(default_factory=list)
    is_dynamic: bool = False
    """The sources can add members that are not written down, as a JavaScript object or `**kwargs` allows."""
    has_foreign_part: bool = False
    """A base or type is defined outside the sources."""
    is_passed_on: bool = False
    """Untyped options are handed to other code, which may take more of them."""

    @property
    def is_closed(self) -> bool:
        """Every member is known, so a name that is not among them is wrong."""
        return bool(self.members) and not self.is_dynamic and not self.has_foreign_part

    def named(self, name: str) -> list[Definition]:
        return [each for each in self.members if each.name == name]


class Scopes:
    """Build it with `library.derived(Scopes)`."""

    def __init__(self, library: Library) -> None:
        self.table, self.imports = library.derived(SymbolTable), library.derived(Imports)
        self._types: dict[tuple[str, Definition], list[Definition]] = {}

    def type_named(self, name: str, user: Definition) -> list[Definition]:
        """The definitions that a name means where `user` wrote it."""
        if (name, user) not in self._types:
            self._types[name, user] = self._look_outwards(name, user)
        return self._types[name, user]

    def _look_outwards(self, name: str, user: Definition) -> list[Definition]:
        if name in ("Self", "this"):
            return [each for each in user.owners() if each.kind == "class"][:1]
        if imported := _TYPE_IMPORT.fullmatch(name):
            member = "" if imported[2] == "default" else imported[2]
            return self.imports.targets(Definition(name, "import", user.path, value=imported[1], same_as=member))
        first, *rest = name.split(".")
        for owner in (user, *user.owners()):
            kinds = (*TYPE_KINDS, "local") if owner.kind != "module" else None
            found = [m for m in owner.members if m.name == first and m is not user and (not kinds or m.kind in kinds)]
            if found:
                targets = [target for each in found for target in self.imports.targets(each)]
                for step in rest:
                    targets = [each for target in targets for each in self.imports.exported(target, step)]
                return targets
        is_global = not user.path.endswith(".py") and first[:1].isupper() and first not in BUILT_IN
        return self.table.types(name.rpartition(".")[2]) if is_global else []

    def _expanded(self, starts: Iterable[Definition], scope: Scope) -> Iterator[Definition]:
        """The definitions, with their types and bases at any remove."""
        pending = list(dict.fromkeys(starts))
        seen = set(pending)
        for each in pending:
            if each.kind == "import":
                more = self.imports.targets(each)
                scope.has_foreign_part |= not more
            else:
                yield each
                more = self._behind(each, scope)
            if len(pending) > _MOST_DEFINITIONS:
                scope.is_dynamic = True
            else:
                pending += [new for new in dict.fromkeys(more) if new not in seen]
                seen.update(more)

    def _behind(self, definition: Definition, scope: Scope) -> list[Definition]:
        found = [each for each in definition.members if each.name in ("__enter__", "__aenter__")]
        if definition.kind == "module":
            found += self.imports.main_of(definition)
        for name in _type_names(definition):
            last = name.rpartition(".")[2]
            types = [] if last in PLAIN_TYPES or last in _WITHOUT_VALUES else self.type_named(name, definition)
            if last == "?" and definition.path.endswith("js"):
                scope.is_passed_on = True
            elif not types and last not in _WITHOUT_VALUES and not _is_emitter(name, definition):
                scope.has_foreign_part |= last in _ANYTHING or (last not in BUILT_IN and last not in PLAIN_TYPES)
            found += types
        return found

    def members(self, starts: Iterable[Definition]) -> Scope:
        """What may follow a dot."""
        scope = Scope()
        scope.owners = list(self._expanded(starts, scope))
        is_typed = any(each.path.endswith("ts") for each in scope.owners)
        scope.has_foreign_part |= scope.is_passed_on and not is_typed
        for each in scope.owners:
            held = [member for member in each.members if _is_reachable(member, each)]
            scope.members += held
            if each.path.endswith(("js", "jsx")):
                scope.is_dynamic |= not is_typed  # where there are declarations, they are the contract
            elif each.kind in (*TYPE_KINDS, "module"):
                scope.is_dynamic |= each.is_open or each.member("*") is not None
            else:
                scope.is_dynamic |= each.is_open and each.kind != "function"
                scope.has_foreign_part |= not (held or _type_names(each) or each.name.startswith("__"))
        return scope

    def step(self, scope: Scope, name: str) -> list[Definition]:
        """The scope's members called `name`, with its submodules and whatever it exports from elsewhere."""
        found = [target for each in scope.named(name) for target in self.imports.targets(each) or [each]]
        for module in (owner for owner in scope.owners if owner.kind == "module"):
            found += self.imports.submodules(module, name) + self.imports.exported(module, name)
        return list(dict.fromkeys(found))

    def callables(self, starts: Iterable[Definition], scope: Scope) -> Iterator[Definition]:
        """The functions that run when the definitions are called. A class without a constructor stands for its own."""
        for start in starts:
            for each in self.imports.main_of(start) if start.kind == "module" else [start]:
                yield from [each] if each.kind == "function" else self._constructors(each, scope)

    def _constructors(self, start: Definition, scope: Scope) -> Iterator[Definition]:
        lineage = Scope()
        names = ("__init__", "constructor", "") if start.kind == "class" else ("__call__", "constructor", "")
        for each in self._expanded([start], lineage):
            made = [m for m in each.members if m.name in names and m.kind == "function"]
            if each.kind == "function" and not each.name.startswith("__"):
                if start.types and start.path.endswith(".py"):  # it is that function's result, not the function
                    break
                made = [each]
            yield from made or ([each] if each.kind == "class" and start.path.endswith(".py") else [])
            if made and not any(function.is_open for function in made):
                return
        scope.has_foreign_part |= lineage.has_foreign_part or start.kind != "class"

    def arguments(self, starts: Iterable[Definition]) -> Scope:
        """The keywords that a call takes."""
        scope = Scope()
        scope.owners = list(self.callables(starts, scope))
        for each in scope.owners:
            kind = "parameter" if each.kind == "function" else "attribute"
            scope.members += [member for member in each.members if member.kind == kind]
            scope.is_dynamic |= each.is_open
        return scope

    def options(self, starts: Iterable[Definition], position: int | None = None) -> Scope:
        """The keys of an object that is passed to a call, as the argument at `position` or as any."""
        each_signature = (
            [m for m in each.members if m.kind == "parameter"] for each in self.callables(starts, Scope())
        )
        given = [
            one for each in each_signature for one in (each if position is None else each[position : position + 1])
        ]
        if position is None:
            return self.members(each for each in given if self._holds_options(each))
        return self.members(each for each in given if each.types or self.members([each]).members)

    def _holds_options(self, parameter: Definition) -> bool:
        """An instance or a callback has members too, but they are no options."""
        scope = self.members([parameter])
        return bool(scope.members) and not any(each.member("constructor") for each in scope.owners)

    def values(self, starts: Iterable[Definition]) -> Scope:
        """The members of the enums and literal unions that the definitions are, or have as their type."""
        scope = Scope()
        for each in self._expanded(starts, scope):
            if allowed := [member for member in each.members if member.kind == "member"]:
                scope.owners.append(each)
                scope.members += allowed
            scope.is_dynamic |= each.is_open or bool({"str", "string"} & set(each.types))
        return scope


def _is_emitter(name: str, user: Definition) -> bool:
    """Node's own emitter, whatever the file calls it. Its members are known."""
    imported = user.file.member(name) if user.kind == "class" else None
    return imported is not None and imported.kind == "import" and imported.value in ("events", "node:events")


def _type_names(definition: Definition) -> tuple[str, ...]:
    return definition.types or ((definition.same_as,) if definition.same_as else ())


def _is_reachable(member: Definition, owner: Definition) -> bool:
    if member.kind == "member":
        return owner.kind == "enum"
    return member.kind not in ("local", "parameter", "route", "request", "mount", "flag") and bool(member.name)
