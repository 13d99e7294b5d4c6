"""The packages that a library's lockfiles, installed metadata and manifests record.

Each ecosystem has a module of readers, which turn one `File` into `Package`s. `Inventory` runs them all.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from agentgate.codeindex.lockfiles import cargo, go, node, python
from agentgate.codeindex.lockfiles.package import File, Package
from agentgate.codeindex.lockfiles.python import constraints_among, requirements, version_attribute
from agentgate.core.records import Evidence
from agentgate.sources.library import Library
from agentgate.text.words import one_line

__all__ = ["Inventory", "Package", "folder_of", "is_package_file", "loose_name"]

_Reader = Callable[[File], Iterable[Package]]

_SUFFIXES = (".lock", ".toml", ".json", ".txt", ".yaml", "go.mod", "METADATA", "PKG-INFO")
_SAMPLE_FOLDERS = frozenset({"test", "tests", "testdata", "fixtures", "__fixtures__", "examples", "example", "vendor"})
_SEPARATORS = str.maketrans("", "", "-_. ")
_READERS: dict[str, _Reader] = {
    r"(?:uv|poetry|pdm)\.lock|pylock\.(?:[^/]+\.)?toml": python.toml_lock,
    r"Pipfile\.lock": python.pipfile_lock,
    r"(?:[\w.-]*(?:requirements|constraints)[\w.-]*|requirements/[\w.-]+)\.(?:txt|lock)": python.requirements,
    r"[^/]+\.dist-info/METADATA|PKG-INFO": python.metadata,
    r"pyproject\.toml": python.pyproject,
    r"package-lock\.json|npm-shrinkwrap\.json": node.package_lock,
    r"pnpm-lock\.yaml": node.pnpm_lock,
    r"yarn\.lock": node.yarn_lock,
    r"package\.json": node.package_json,
    r"Cargo\.lock": cargo.cargo_lock,
    r"Cargo\.toml": cargo.cargo_toml,
    r"go\.mod": go.go_mod,
}


def _reader_of(path: str) -> _Reader | None:
    names = _READERS if path.endswith(_SUFFIXES) else ()
    return next((_READERS[name] for name in names if re.search(rf"(?:^|/)(?:{name})$", path)), None)


def is_package_file(path: str) -> bool:
    return _reader_of(path) is not None


def loose_name(name: str) -> str:
    """The same for `order_desk`, `order-desk` and "Order Desk"."""
    return name.lower().translate(_SEPARATORS)


def folder_of(package: Package) -> str:
    """The folder of the service for which this version holds."""
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(package.path), package.workspace)).lstrip("/")


class Inventory:
    """Every recorded package, by name. Those of sample and vendored projects are left out."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self.files: list[str] = []
        self.unreadable: dict[str, str] = {}
        self.by_name: dict[str, list[Package]] = defaultdict(list)
        self._by_short_name: dict[str, list[Package]] = defaultdict(list)
        for package in self._packages():
            self.by_name[loose_name(package.name)].append(package)
            if package.ecosystem == "go":
                short = re.sub(r"[/.]v\d+$", "", package.name).rpartition("/")[2]
                self._by_short_name[loose_name(short)].append(package)

    def named(self, name: str) -> list[Package]:
        """A Go module also answers to the last part of its path."""
        key = loose_name(name)
        return [*self.by_name.get(key, ()), *self._by_short_name.get(key, ())]

    def project(self) -> list[Package]:
        """The package that the sources are, if they are just one."""
        everything = [package for packages in self.by_name.values() for package in packages if package.version]
        own = [each for each in everything if each.standing == "own"]
        own = own or [each for each in everything if each.standing == "installed" and not self._is_in_environment(each)]
        return own if len({loose_name(each.name) for each in own}) == 1 else []

    def lines(self, package: Package) -> tuple[int, int]:
        return package.lines_in(self._library.read(package.path))

    def evidence(self, package: Package) -> Evidence:
        return self._library.evidence(package.path, self.lines(package)[1])

    def _packages(self) -> list[Package]:
        library = self._library
        paths = [*library.paths, *library.gaps]
        readers = {path: reader for path in paths if (reader := _reader_of(path)) and not self._is_a_sample(path)}
        constraints = constraints_among([File(library, path) for path in readers if readers[path] is requirements])
        packages = [each for path in readers if path not in constraints for each in self._read(path, readers[path])]
        wanted = [each for each in packages if each.ecosystem == "python"]
        for path, binds in constraints.items():
            required = {loose_name(each.name) for each in wanted if binds(each.path)}
            packages += [each for each in self._read(path, requirements) if loose_name(each.name) in required]
        return packages

    def _is_in_environment(self, package: Package) -> bool:
        return "site-packages/" in self._library.source_of(package.path)[1]

    def _is_a_sample(self, path: str) -> bool:
        inside = self._library.source_of(path)[1] if path in self._library.paths else path
        return not _SAMPLE_FOLDERS.isdisjoint(inside.split("/"))

    def _read(self, path: str, reader: _Reader) -> list[Package]:
        try:
            packages = list(self._located(reader(File(self._library, path)), path))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            why = one_line(str(error), 120) if isinstance(error, ValueError) else "not laid out as such a file is"
            self.unreadable[path] = why
            return []
        self.files.append(path)
        return packages

    def _located(self, packages: Iterable[Package], path: str) -> Iterator[Package]:
        depth = path.count("node_modules/")
        for package in packages:
            if not isinstance(package.name, str) or not isinstance(package.version, str | None):
                raise ValueError("a name or version is not a string")
            if depth and package.standing == "own":
                yield replace(package, path=path, standing="installed" if depth == 1 else "nested")
            elif package.standing == "own" and package.version is None and package.ecosystem == "python":
                yield self._with_version_attribute(replace(package, path=path))
            elif not depth:
                yield replace(package, path=package.path or path)

    def _with_version_attribute(self, package: Package) -> Package:
        for root in ("", "src"):
            for module in ("_version.py", "__about__.py", "version.py", "__init__.py"):
                path = posixpath.join(folder_of(package), root, package.name.lower().replace("-", "_"), module)
                if path in self._library.paths and (version := version_attribute(self._library.read(path))):
                    return replace(package, version=version, path=path, anchors=("^__version__",))
        return package
