"""Follows imports and re-exports to the files and definitions that they stand for."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property

from agentgate.codeindex import Definition, SymbolTable
from agentgate.sources.library import Library

_PACKAGE_NAME = re.compile(r'"name"\s*:\s*"([^"]+)"')
_PYTHON = (".py", ".pyi")
_MOST_HOPS = 6


class Imports:
    """Build it with `library.derived(Imports)`."""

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
        is_script = [
            each.path.endswith(f"/{name}.py") and not each.path.startswith(("src/", "lib/")) for each in modules
        ]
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
        folder = module.path.removesuffix("__init__.py")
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
        found = [] if module.path.endswith(_PYTHON) else self.exported(module, "default")
        if module.owner is None and not module.path.endswith(_PYTHON):
            found += [each for each in module.members if each.name == module.name and each.kind == "function"]
        return found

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
