"""The HTTP routes of the sources, with the prefixes of their routers joined."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from agentgate.codeindex import Definition
from agentgate.codeindex.calls import METHODS
from agentgate.rules.code.likeness import parts
from agentgate.rules.code.resolving.scopes import Scopes
from agentgate.sources.library import Library

_SEGMENT = re.compile(r"(?:\([^()]*(?:\([^()]*\)[^()]*)*\)|\[[^\]]*\]|[^/])+")
_PARAMETER = re.compile(r"[{<(*\[$]|^:")
_MOUNTING_WORDS = ("include_router", "register_blueprint", "use", "register", "add_subapp")
_MOUNTS = re.compile(
    r"""\.(?:include_router\(|register_blueprint\(|add_subapp\(|use\(\s*["']/|register\([^\n]{0,200}prefix)"""
)
# Each opens with fixed text, which `re` finds many times faster than the first of several choices.
_SERVES = [
    re.compile(each)
    for each in (
        *(r"@\w+\.(?:get|post|put|patch|delete|route)\(", r"Router\(", r"Handle(?:r\)|\(|Func\()", r"add_route\("),
        r"\.(?:GET\(|POST\(|(?:(?<=app\.)|(?<=router\.)|(?<=server\.))(?:get|post|put|patch|delete)\()",
        *("urlpatterns", "\npaths:", '"paths":', r"google\.api\.http"),
    )
]
_MOST_FILES = 12


@dataclass(frozen=True)
class Route:
    path: str
    methods: tuple[str, ...]
    """Empty if any is served, or the code does not say."""
    definition: Definition

    @cached_property
    def segments(self) -> list[str]:
        return segments_of(self.path)


def segments_of(path: str) -> list[str]:
    return _SEGMENT.findall(path[:500])


def is_parameter(segment: str) -> bool:
    return _PARAMETER.search(segment) is not None


def style_of(segment: str) -> str:
    return segment[0] if segment[0] in "{:" and segment != "{*}" else ""


class Routes:
    """Build it with `library.derived(Routes)`."""

    def __init__(self, library: Library) -> None:
        self.scopes = library.derived(Scopes)
        self.table, self.index = self.scopes.table, self.scopes.table.index
        self._in_file: dict[str, list[Route]] = {}
        self._prefixes_of: dict[tuple[str, str], list[str]] = {}
        self._spelling: dict[str, list[str]] = {}
        self._serving: dict[str, bool] = {}

    def near(self, path: str) -> list[Route]:
        """The routes of the files that spell most of `path`. What a server declares outranks what clients call."""
        files = self.index.paths["code"] if self.index.is_small else self._files_for(path)
        routes = [route for each in files for route in self._routes_in(each)]
        return [route for route in routes if route.definition.kind == "route"] or routes

    def _files_for(self, path: str) -> list[str]:
        scores: dict[str, float] = defaultdict(float)
        for segment in (each for each in segments_of(path) if not is_parameter(each)):
            spelt = {segment, segment.lower(), *(joiner.join(parts(segment)) for joiner in ("_", "-", ""))}
            holding = {file for each in spelt for file in self._files_spelling(each) + self._files_spelling(f"{each}s")}
            for file in holding:
                scores[file] += 1 / len(holding)
        ranked = sorted(scores, key=lambda file: (-scores[file], file))
        serving = [file for file in ranked[: 10 * _MOST_FILES] if self._seems_to_serve(file)]
        # Files that spell as much as the best may hold the route. A few more show what the code has instead.
        chosen = serving or ranked
        return [file for at, file in enumerate(chosen[:_MOST_FILES]) if at < 3 or scores[file] == scores[chosen[0]]]

    def _files_spelling(self, segment: str) -> list[str]:
        if segment not in self._spelling:
            in_path = re.compile(rf"""/{re.escape(segment)}(?=[/"'`:(?$\\])""")
            texts = self.table.library.texts(self.index.files_with(segment))
            self._spelling[segment] = [path for path, text in texts if in_path.search(text)]
        return self._spelling[segment]

    def _seems_to_serve(self, path: str) -> bool:
        if path not in self._serving:
            text = self.table.library.read(path)
            self._serving[path] = any(each.search(text) for each in _SERVES)
        return self._serving[path]

    def _routes_in(self, path: str) -> list[Route]:
        if path not in self._in_file:
            every = list(self.table.file(path).walk())
            self._in_file[path] = [
                Route(prefix.rstrip("/") + "/" * (own[:1] not in ("/", "")) + own, self._methods(each), each)
                for each in every
                if each.kind in ("route", "request")
                for own in _alternatives(each.name)
                for prefix in self._prefixes(path, each.same_as, 0)
            ]
        return self._in_file[path]

    def _methods(self, route: Definition) -> tuple[str, ...]:
        if route.value:
            return (str(route.value),)
        handlers = [each for name in route.types for each in self.scopes.type_named(name, route)]
        own = {each.name.upper() for each in self.scopes.members(handlers).members if each.kind == "function"}
        return tuple(method for method in METHODS if method in own) if own & {*METHODS[:5]} else ()

    def _prefixes(self, path: str, router: str, depth: int) -> list[str]:
        """Every prefix under which the file's router is served."""
        if (path, router) not in self._prefixes_of:
            self._prefixes_of[path, router] = self._joined(path, router, depth)[:20]
        return self._prefixes_of[path, router]

    def _joined(self, path: str, router: str, depth: int) -> list[str]:
        local = [each for each in self.table.file(path).walk() if each.kind == "mount"]
        bases = ["", *(each.name for each in local if each.is_open)]
        own = next((each for each in local if each.types == (router,) and each.declares_router), None)
        mounts = [each for each in local if each.types == (router,) and not each.declares_router]
        mounts += [each for each in self._mounts_of(path, router) if each.path != path]
        if own and own.same_as and depth < 4:  # a group of another router
            bases = self._prefixes(path, own.same_as, depth + 1)
        elif mounts and depth < 4:
            bases = [
                outer + each.name.rstrip("/")
                for each in mounts[:6]
                for outer in self._prefixes(each.path, each.same_as, depth + 1)
            ]
        return [base + (own.name if own else "") for base in dict.fromkeys(bases)]

    def _mounts_of(self, path: str, router: str) -> Iterator[Definition]:
        name = self.table.file(path).name
        for other in self.index.files_with(name):
            if other != path and other in self._mounting:
                mounts = (each for each in self.table.file(other).walk() if each.kind == "mount" and each.types)
                yield from (each for each in mounts if not each.declares_router and self._is_router(each, path, router))

    @cached_property
    def _mounting(self) -> frozenset[str]:
        paths = dict.fromkeys(path for word in _MOUNTING_WORDS for path in self.index.files_with(word))
        return frozenset(path for path, text in self.table.library.texts(paths) if _MOUNTS.search(text))

    def _is_router(self, mount: Definition, path: str, router: str) -> bool:
        if required := re.match(r"require\(.([^'\"]+)", mount.types[0]):
            targets = self.scopes.imports.targets(Definition("", "import", mount.path, value=required[1]))
        else:
            targets = self.scopes.type_named(mount.types[0], mount)
        return any(
            each.path == path and (each.kind == "module" or each.name in (router, "default")) for each in targets
        )


def _alternatives(pattern: str) -> list[str]:
    """A path without the anchors and escapes of a regular expression, with and without its optional ending."""
    path = pattern.strip("^$").replace("\\.", ".").removesuffix("/?")
    optional = re.search(r"\((?:\?:)?[/\\.].*\)\?$", path)
    return [path[: optional.start()], path] if optional else [path]
