"""What a definition holds: its members, the arguments that it takes, the values that it allows."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from agentgate.rules.code.likeness import parts
from agentgate.sources.definitions import Definition, Table
from agentgate.sources.definitions.table import TYPE_KINDS
from agentgate.sources.library import Library

_EMPTY_TYPES = frozenset(
    """object ABC Generic Protocol TypedDict NamedTuple None NoneType undefined null void never bool boolean
    NotGiven""".split()  # noqa: SIM905
)
_MOST_DEFINITIONS = 150
_ENUM = re.compile(r"\n(?:class (\w+)\([\w., ]*Enum\)|(\w+)[\w :]{0,12}= Literal\[|(?:\w+ ){0,3}enum (\w+))")
_PACKAGE_NAME = re.compile(r'"name"\s*:\s*"([^"]+)"')


@dataclass
class Scope:
    owners: list[Definition] = field(default_factory=list)
    members: list[Definition] = field(default_factory=list)
    is_closed: bool = True
    """Every member is known, so a name that is not among them is wrong."""

    def named(self, name: str) -> list[Definition]:
        return [each for each in self.members if each.name == name]


class Scopes:
    """Build it with `library.derived(Scopes)`."""

    def __init__(self, library: Library) -> None:
        self.table = library.derived(Table)
        self._targets: dict[Definition, list[Definition]] = {}

    @cached_property
    def packages(self) -> dict[str, str]:
        """The folder of each JavaScript package, by its name."""
        manifests = (path for path in self.table.index.paths["code"] if posixpath.basename(path) == "package.json")
        names = ((_PACKAGE_NAME.search(text), path) for path, text in self.table.library.texts(manifests))
        return {name[1]: posixpath.dirname(path) for name, path in names if name}

    def module(self, name: str) -> list[Definition]:
        """What importing `name` gives: a Python module by its dotted path, or a JavaScript package."""
        if (folder := self.packages.get(name)) is not None:
            manifest = self.table.file(posixpath.join(folder, "package.json"))
            entries = [str(each.value) for key in ("main", "types", "typings") if (each := manifest.member(key))]
            stems = [posixpath.normpath(posixpath.join(folder, entry)) for entry in [*entries, "index", "src/index"]]
            paths = dict.fromkeys(path for stem in stems for path in self.table.module_at(stem))
            return [self.table.file(path) for path in paths]
        ending = name.replace(".", "/")
        found = [path for path in self.table.modules(ending) if path.endswith((".py", ".pyi"))]
        return [self.table.file(path) for path in found if self._is_top(path, ending)]

    def _is_top(self, path: str, ending: str) -> bool:
        return f"{path[: path.rindex(ending)]}__init__.py" not in self.table.library.paths

    def submodules(self, module: Definition, name: str) -> list[Definition]:
        if module.owner or not module.path.endswith("__init__.py"):
            return []
        stem = posixpath.join(posixpath.dirname(module.path), name)
        if stem in self.table.folders and not self.table.module_at(stem):
            return [Definition(name, "module", f"{stem}/__init__.py")]
        return [self.table.file(path) for path in self.table.module_at(stem)]

    def submodule_names(self, module: Definition) -> list[Definition]:
        if module.owner or not module.path.endswith("__init__.py"):
            return []
        folder = module.path.removesuffix("__init__.py")
        inside = (path for path in self.table.library.paths if path.startswith(folder) and path.endswith(".py"))
        names = {path[len(folder) :].partition("/")[0].removesuffix(".py"): path for path in inside}
        return [Definition(name, "module", path) for name, path in names.items()]

    def targets(self, definition: Definition) -> list[Definition]:
        """What an import stands for; nothing, if that is outside the sources. Anything else stands for itself."""
        if definition.kind != "import":
            return [definition]
        if definition not in self._targets:
            self._targets[definition] = []  # imports can form a circle
            modules, name = self._imported_from(definition), definition.same_as
            if name not in ("", "*"):
                members = [each for module in modules for each in self.exported(module, name)]
                modules = members or [each for module in modules for each in self.submodules(module, name)]
            self._targets[definition] = modules
        return self._targets[definition]

    def exported(self, module: Definition, name: str, depth: int = 0) -> list[Definition]:
        found = [target for each in module.members if each.name == name for target in self.targets(each)]
        if found or depth > 5:
            return found
        stars = (target for each in module.members if each.name == "*" for target in self._star_targets(each, name))
        return [each for star in stars for each in self.exported(star, name, depth + 1)]

    def _star_targets(self, star: Definition, name: str) -> Iterator[Definition]:
        holding = self.table.index.files_with(name)
        for path in self._imported_paths(star):
            if path in holding or ("*" in self.table.library.read(path) and "index" in path) or "__init__" in path:
                yield self.table.file(path)

    def _imported_from(self, imported: Definition) -> list[Definition]:
        if not str(imported.value).startswith("."):
            return self.module(str(imported.value))
        return [self.table.file(path) for path in self._imported_paths(imported)]

    def _imported_paths(self, imported: Definition) -> list[str]:
        source, folder = str(imported.value), posixpath.dirname(imported.path)
        if imported.path.endswith((".py", ".pyi")):
            dots = len(source) - len(source.lstrip("."))
            if not dots:
                return [each.path for each in self.module(source)]
            source = "../" * (dots - 1) + source[dots:].replace(".", "/")
        return self.table.module_at(posixpath.normpath(posixpath.join(folder, source)))

    def type_named(self, name: str, user: Definition) -> list[Definition]:
        """The definitions that a type's name means where `user` wrote it."""
        first, *rest = name.split(".")
        for owner in (user, *user.owners()):
            found = [each for each in owner.members if each.name == first and each is not user and _may_be_type(each)]
            if found and (owner.kind != "class" or found[0].kind in (*TYPE_KINDS, "local")):
                targets = [target for each in found for target in self.targets(each)]
                for step in rest:
                    targets = [each for target in targets for each in self.exported(target, step)]
                return targets
        return [] if user.path.endswith(".py") or not first[:1].isupper() else self.table.types(name.rpartition(".")[2])

    def _expanded(self, starts: Iterable[Definition], scope: Scope) -> Iterator[Definition]:
        """The definitions, with their types and bases at any remove. Opens the scope if one is out of sight."""
        pending = list(dict.fromkeys(starts))
        seen = set(pending)
        for each in pending:
            if each.kind == "import":
                more = self.targets(each)
                scope.is_closed &= bool(more)
            else:
                yield each
                more = []
                for name in _type_names(each):
                    types = self._own_class(each) if name in ("Self", "this") else self.type_named(name, each)
                    scope.is_closed &= bool(types)
                    more += types
            if len(pending) > _MOST_DEFINITIONS:
                scope.is_closed = False
            else:
                pending += [new for new in dict.fromkeys(more) if new not in seen]
                seen.update(more)

    def _own_class(self, definition: Definition) -> list[Definition]:
        return [each for each in definition.owners() if each.kind == "class"][:1]

    def members(self, starts: Iterable[Definition]) -> Scope:
        """What may follow a dot."""
        scope = Scope()
        for each in self._expanded(starts, scope):
            scope.owners.append(each)
            held = [member for member in each.members if _is_reachable(member, each)]
            scope.members += held
            is_unknown = each.kind not in (*TYPE_KINDS, "module") and not held and not _type_names(each)
            is_script = each.kind in ("module", "class", "function") and each.path.endswith(("js", "jsx"))
            scope.is_closed &= not (
                is_unknown or is_script or each.member("*") or (each.is_open and each.kind != "function")
            )
        scope.is_closed &= bool(scope.members)
        return scope

    def callables(self, starts: Iterable[Definition], scope: Scope) -> Iterator[Definition]:
        """The functions that run when the definitions are called. A class without a constructor stands for its own."""
        for start in starts:
            if start.kind == "function":
                yield start
            elif start.kind == "module":  # a package that is itself a function
                main = [each for each in start.members if each.name == start.name and each.kind == "function"]
                scope.is_closed &= bool(main)
                yield from main
            else:
                yield from self._constructors(start, scope)

    def _constructors(self, start: Definition, scope: Scope) -> Iterator[Definition]:
        lineage = Scope()
        for each in self._expanded([start], lineage):
            made = [m for m in each.members if m.name in ("__init__", "constructor", "") and m.kind == "function"]
            yield from made or [each]
            if made and not any(function.is_open for function in made):
                return
        scope.is_closed &= lineage.is_closed and start.kind == "class"

    def arguments(self, starts: Iterable[Definition]) -> Scope:
        """The keywords that a call takes."""
        scope = Scope()
        for each in self.callables(starts, scope):
            scope.owners.append(each)
            scope.members += [
                m for m in each.members if m.kind == ("parameter" if each.kind == "function" else "attribute")
            ]
            scope.is_closed &= not each.is_open
        scope.is_closed &= bool(scope.owners)
        return scope

    def options(self, starts: Iterable[Definition]) -> Scope:
        """The keys of an object that is passed to a call."""
        return self.members(each for each in self.arguments(starts).members if each.kind == "parameter")

    def enums_called(self, said: set[str]) -> list[Definition]:
        """The enums whose whole name is among the words said; in a small source, those whose last word is."""
        said = said | {word.removesuffix(ending) for word in said for ending in ("s", "es")}
        named = [(words, *place) for word in sorted(said) for words, *place in self._enum_names.get(word, ())]
        whole = [each for each in named if said.issuperset(each[0])]
        most = max((len(words) for words, _, _ in whole), default=0)
        chosen = [each for each in whole if len(each[0]) == most] or (named if self.table.index.is_small else [])
        return [each for _, name, path in chosen[:6] for each in self.table.in_file(path, name)]

    @cached_property
    def _enum_names(self) -> dict[str, list[tuple[tuple[str, ...], str, str]]]:
        """By their last word. A large source is not parsed for them: its text shows where they begin."""
        index = self.table.index
        if index.is_small:
            every = (each for path in index.paths["code"] for each in self.table.file(path).walk())
            found = [(each.name, each.path) for each in every if any(m.kind == "member" for m in each.members)]
        else:
            words = [*index.words_containing("enum"), "Literal"]
            paths = dict.fromkeys(path for word in words for path in index.files_with(word))
            found = [
                (m[m.lastindex or 0], path)
                for path, text in self.table.library.texts(paths)
                for m in _ENUM.finditer(text)
            ]
        names = defaultdict(list)
        for name, path in dict.fromkeys(found):
            if own := tuple(word for word in parts(name) if word != "enum"):
                names[own[-1]].append((own, name, path))
        return names

    def values(self, starts: Iterable[Definition]) -> Scope:
        """The members of the enums and literal unions that the definitions are, or have as their type."""
        scope = Scope()
        for each in self._expanded(starts, scope):
            if allowed := [member for member in each.members if member.kind == "member"]:
                scope.owners.append(each)
                scope.members += allowed
            scope.is_closed &= not each.is_open and (bool(allowed) or bool(each.types) or each.kind == "class")
        return scope


def _may_be_type(definition: Definition) -> bool:
    return definition.kind not in ("parameter", "member")


def _type_names(definition: Definition) -> list[str]:
    names = definition.types or ((definition.same_as,) if definition.same_as else ())
    return [name for name in names if name.rpartition(".")[2] not in _EMPTY_TYPES]


def _is_reachable(member: Definition, owner: Definition) -> bool:
    if member.kind == "member":
        return owner.kind == "enum"
    return member.kind not in ("local", "parameter", "route", "request", "mount", "flag") and bool(member.name)
