"""What a definition holds, through its bases and imports: its members, its arguments, and the values it allows."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from agentgate.codeindex import TYPE_KINDS, Definition, SymbolTable, memoized
from agentgate.rules.lookup import BUILT_IN, PLAIN_TYPES
from agentgate.sources.library import Library

_WITHOUT_VALUES = ("None", "undefined", "null", "void", "never", "bool", "boolean", "NotGiven", "Omit", "[]")
_ANYTHING = ("Any", "any", "unknown", "dict", "Dict", "Mapping", "Record", "Object", "type", "?")
_TYPE_IMPORT = re.compile(r"""import\(['"]([^'"]+)['"]\)\.(\w+)""")
_MOST_DEFINITIONS = 120
_PACKAGE_NAME = re.compile(r'"name"\s*:\s*"([^"]+)"')
_PYTHON = (".py", ".pyi")
_MOST_HOPS = 6


@dataclass
class Scope:
    owners: list[Definition] = field(default_factory=list)
    members: list[Definition] = field(default_factory=list)
    is_dynamic: bool = False
    """The sources can add members that are not written down, as a JavaScript object or `**kwargs` allows."""
    has_external_part: bool = False
    """A base or type is defined outside the sources."""
    is_passed_on: bool = False
    """Untyped options are handed to other code, which may take more of them."""

    @property
    def is_closed(self) -> bool:
        """Every member is known, so a name that is not among them is wrong."""
        return bool(self.members) and not self.is_dynamic and not self.has_external_part

    def named(self, name: str) -> list[Definition]:
        return [each for each in self.members if each.name == name]


class Scopes:
    def __init__(self, library: Library) -> None:
        self.table, self.imports = library.derived(SymbolTable), library.derived(Imports)

    @memoized
    def type_named(self, name: str, user: Definition) -> list[Definition]:
        """The definitions that a name means where `user` wrote it."""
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
                scope.has_external_part |= not more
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
        elif definition.kind == "class" and definition.path.endswith(".go"):
            found += self._in_its_package(definition)
        for name in _type_names(definition):
            last = name.rpartition(".")[2]
            types = [] if last in PLAIN_TYPES or last in _WITHOUT_VALUES else self.type_named(name, definition)
            if last == "?" and definition.path.endswith("js"):
                scope.is_passed_on = True
            elif not types and last not in _WITHOUT_VALUES and not _is_emitter(name, definition):
                scope.has_external_part |= last in _ANYTHING or (last not in BUILT_IN and last not in PLAIN_TYPES)
            found += types
        return found

    def _in_its_package(self, go_type: Definition) -> list[Definition]:
        """A Go type's methods may stand in any file of its folder."""
        folder = posixpath.dirname(go_type.path)
        paths = (path for path in self.table.index.files_with(go_type.name) if posixpath.dirname(path) == folder)
        return [each for path in paths for each in self.table.in_file(path, go_type.name) if each.kind == "class"]

    def members(self, starts: Iterable[Definition]) -> Scope:
        """What may follow a dot."""
        scope = Scope()
        scope.owners = list(self._expanded(starts, scope))
        is_typed = any(each.path.endswith("ts") for each in scope.owners)
        scope.has_external_part |= scope.is_passed_on and not is_typed
        for each in scope.owners:
            held = [member for member in each.members if _is_reachable(member, each)]
            scope.members += held
            if each.path.endswith(("js", "jsx")):
                scope.is_dynamic |= not is_typed or (each.is_open and not each.owner)  # declarations are the contract
            elif each.kind in (*TYPE_KINDS, "module"):
                scope.is_dynamic |= each.is_open or each.member("*") is not None
            else:
                scope.is_dynamic |= each.is_open and each.kind != "function"
                scope.has_external_part |= not (held or _type_names(each) or each.name.startswith("__"))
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
        scope.has_external_part |= lineage.has_external_part or start.kind != "class"

    def arguments(self, starts: Iterable[Definition]) -> Scope:
        """The keywords that a call takes."""
        scope = Scope()
        scope.owners = list(self.callables(starts, scope))
        for each in scope.owners:
            kind = "parameter" if each.kind == "function" else "attribute"
            scope.members += [member for member in each.members if member.kind == kind]
            scope.is_dynamic |= each.is_open
        return scope

    def signatures(self, starts: Iterable[Definition]) -> list[list[Definition]]:
        """The parameters of each overload."""
        return [[m for m in each.members if m.kind == "parameter"] for each in self.callables(starts, Scope())]

    def options(self, starts: Iterable[Definition], position: int | None = None) -> Scope:
        """The keys of an object that is passed to a call, as the argument at `position` or as any."""
        chosen = slice(None) if position is None else slice(position, position + 1)
        given = [one for each in self.signatures(starts) for one in each[chosen]]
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


class Imports:
    def __init__(self, library: Library) -> None:
        self.library, self.table = library, library.derived(SymbolTable)
        self._targets: dict[Definition, list[Definition]] = {}

    @cached_property
    def packages(self) -> dict[str, str]:
        """The folder of each JavaScript package, by its name."""
        manifests = (path for path in self.table.index.paths["code"] if posixpath.basename(path) == "package.json")
        names = ((_PACKAGE_NAME.search(text), path) for path, text in self.library.texts(manifests))
        return {name[1]: posixpath.dirname(path) for name, path in names if name}

    def module(self, name: str) -> list[Definition]:
        """What importing `name` gives: a Python module by its dotted path, or a JavaScript package."""
        return [self.table.file(path) for path in self._paths_of(name)]

    def _paths_of(self, name: str) -> list[str]:
        if (folder := self.packages.get(name)) is not None:
            manifest = self.table.file(posixpath.join(folder, "package.json"))
            entries = [str(each.value) for key in ("types", "typings", "main") if (each := manifest.member(key))]
            stems = [posixpath.normpath(posixpath.join(folder, entry)) for entry in [*entries, "index", "src/index"]]
            return list(dict.fromkeys(path for stem in stems for path in self.table.module_at(stem)))
        ending = name.replace(".", "/")
        first, _, rest = ending.partition("/")
        if "__init__.py" in self.library.paths and [first] == [source.name for source in self.library.sources]:
            return self.table.module_at(rest) if rest else ["__init__.py"]  # the source is the package's own folder
        found = [path for path in self.table.modules(ending) if path.endswith(_PYTHON)]
        return [path for path in found if not self._is_in_package(path[: path.rindex(ending)])]

    def may_be_namesake(self, name: str, modules: list[Definition]) -> bool:
        """Whether a top-level import is answered only by loose scripts, such as tools/requests.py."""
        paths = (each.path for each in modules)
        is_script = (path.endswith(f"/{name}.py") and not path.startswith(("src/", "lib/")) for path in paths)
        return all(is_script) and not self.table.index.is_small

    def _is_in_package(self, folder: str) -> bool:
        above = (folder[: at + 1] for at, mark in enumerate(folder) if mark == "/")
        return any(f"{each}__init__.py" in self.library.paths for each in above)

    def submodules(self, module: Definition, name: str) -> list[Definition]:
        if module.owner or not module.path.endswith("__init__.py"):
            return []
        stem = posixpath.join(posixpath.dirname(module.path), name)
        if stem in self.table.folders and not self.table.module_at(stem):
            return [Definition(name, "module", f"{stem}/__init__.py")]  # a package with no file of its own
        return [self.table.file(path) for path in self.table.module_at(stem)]

    def submodule_names(self, module: Definition) -> list[Definition]:
        if module.owner or not module.path.endswith("__init__.py"):
            return []
        return self._modules_in(module.path.removesuffix("__init__.py"))

    @memoized
    def _modules_in(self, folder: str) -> list[Definition]:
        inside = (path for path in self.library.paths if path.startswith(folder) and path.endswith(".py"))
        names = {path[len(folder) :].partition("/")[0].removesuffix(".py"): path for path in inside}
        return [Definition(name, "module", path) for name, path in names.items()]

    def targets(self, definition: Definition) -> list[Definition]:
        """What an import stands for; nothing, if that is outside the sources. Anything else stands for itself."""
        if definition.kind != "import":
            return [definition]
        if definition not in self._targets:
            self._targets[definition] = []  # imports can form a circle
            self._targets[definition] = self._follow(definition)
        return self._targets[definition]

    def _follow(self, imported: Definition) -> list[Definition]:
        paths, name = self._imported_paths(imported), imported.same_as
        if name in ("", "*"):
            modules = [self.table.file(path) for path in paths]
            return [each for module in modules for each in self.main_of(module) or [module]]
        packages = (Definition("", "module", path) for path in paths)
        inside = [each for package in packages for each in self.submodules(package, name)]
        return inside + [each for path in paths if not inside for each in self.exported(self.table.file(path), name)]

    def main_of(self, module: Definition) -> list[Definition]:
        """What a JavaScript module exports as a whole: `export default`, `export =` or `module.exports =`."""
        if module.path.endswith(_PYTHON):
            return []
        namesakes = [each for each in module.members if each.name == module.name and each.kind == "function"]
        return self.exported(module, "default") + ([] if module.owner else namesakes)

    def exported(self, module: Definition, name: str, hops: int = 0) -> list[Definition]:
        found = [target for each in module.members if each.name == name for target in self.targets(each)]
        if hops > _MOST_HOPS:
            return found
        if found:  # `export { a as b }` and `export default a` stand for what they name
            renamed = [each.same_as for each in found if each.kind == "alias" and each.same_as not in ("", name)]
            named = [each for other in renamed for each in self.exported(module, other, hops + 1)]
            return named or found
        stars = (target for each in module.members if each.name == "*" for target in self._star_targets(each, name))
        return [each for star in stars for each in self.exported(star, name, hops + 1)]

    def _star_targets(self, star: Definition, name: str) -> Iterator[Definition]:
        holding = self.table.index.files_with(name) if name != "default" else None
        for path in self._imported_paths(star) if holding else ():
            if path in (holding or ()) or posixpath.basename(path).startswith(("index.", "__init__.")):
                yield self.table.file(path)

    def _imported_paths(self, imported: Definition) -> list[str]:
        source = str(imported.value)
        if not source.startswith("."):
            return self._paths_of(source)
        if imported.path.endswith(_PYTHON):
            dots = len(source) - len(source.lstrip("."))
            source = "../" * (dots - 1) + source[dots:].replace(".", "/")
        stem = posixpath.normpath(posixpath.join(posixpath.dirname(imported.path), source))
        paths = self.table.module_at(stem) or self.table.module_at(stem.removesuffix("/index"))
        return [path for path in paths if path.endswith("ts") == imported.path.endswith("ts")] or paths


def has_values(definition: Definition) -> bool:
    return any(each.kind == "member" for each in definition.members)


def spellings(members: list[Definition]) -> dict[str, Definition]:
    """An enum's member is written by its name or by its value."""
    values = {each.value: each for each in reversed(members) if each.kind == "member" and isinstance(each.value, str)}
    return values | {each.name: each for each in reversed(members)}
