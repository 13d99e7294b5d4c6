"""R4: a stated HTTP route against those of the code, by method, path and parameter style."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

from agentgate.codeindex import Definition, memoized
from agentgate.codeindex.calls import METHODS
from agentgate.rules.lookup import NO_CLAIM, Answer, Lookup
from agentgate.rules.mentions import Mention
from agentgate.rules.scopes import Scopes
from agentgate.rules.similarity import Similarity, folded, only, parts, similarity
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
_SYSTEM_FOLDERS = ("etc", "usr", "var", "tmp", "srv", "opt", "home", "dev", "proc", "bin", "mnt", "root", "run", "path")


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
    def __init__(self, library: Library) -> None:
        self.scopes = library.derived(Scopes)
        self.table, self.index = self.scopes.table, self.scopes.table.index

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

    @memoized
    def _files_spelling(self, segment: str) -> list[str]:
        in_path = rf"""/{re.escape(segment)}(?=[/"'`:(?$\\])"""
        return self.index.matching(in_path, self.index.files_with(segment))

    @memoized
    def _seems_to_serve(self, path: str) -> bool:
        return any(self.index.matching(each, [path]) for each in _SERVES)

    @memoized
    def _routes_in(self, path: str) -> list[Route]:
        return [
            Route(prefix.rstrip("/") + "/" * (own[:1] not in ("/", "")) + own, self._methods(each), each)
            for each in self.table.file(path).walk()
            if each.kind in ("route", "request")
            for own in _alternatives(each.name)
            for prefix in self._prefixes(path, each.same_as, 0)
        ]

    def _methods(self, route: Definition) -> tuple[str, ...]:
        if route.value:
            return (str(route.value),)
        handlers = [each for name in route.types for each in self.scopes.type_named(name, route)]
        own = {each.name.upper() for each in self.scopes.members(handlers).members if each.kind == "function"}
        return tuple(method for method in METHODS if method in own) if own & {*METHODS[:5]} else ()

    @memoized
    def _prefixes(self, path: str, router: str, depth: int) -> list[str]:
        """Every prefix under which the file's router is served."""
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
        return [base + (own.name if own else "") for base in dict.fromkeys(bases)][:20]

    def _mounts_of(self, path: str, router: str) -> Iterator[Definition]:
        name = self.table.file(path).name
        for other in self.index.files_with(name):
            if other != path and other in self._mounting:
                mounts = (each for each in self.table.file(other).walk() if each.kind == "mount" and each.types)
                yield from (each for each in mounts if not each.declares_router and self._is_router(each, path, router))

    @cached_property
    def _mounting(self) -> frozenset[str]:
        paths = self.index.files_with_any(*_MOUNTING_WORDS)
        return frozenset(self.index.matching(_MOUNTS, paths))

    def _is_router(self, mount: Definition, path: str, router: str) -> bool:
        if required := re.match(r"require\(.([^'\"]+)", mount.types[0]):
            targets = self.scopes.imports.targets(Definition("", "import", mount.path, value=required[1]))
        else:
            targets = self.scopes.type_named(mount.types[0], mount)
        in_file = (each for each in targets if each.path == path)
        return any(each.kind == "module" or each.name in (router, "default") for each in in_file)


def _alternatives(pattern: str) -> list[str]:
    """A path without the anchors and escapes of a regular expression, with and without its optional ending."""
    path = pattern.strip("^$").replace("\\.", ".").removesuffix("/?")
    optional = re.search(r"\((?:\?:)?[/\\.].*\)\?$", path)
    return [path[: optional.start()], path] if optional else [path]


def look_up_route(routes: Routes, mention: Mention, draft: str) -> Lookup:
    path = mention.text.partition("?")[0]
    claimed = segments_of(path)
    if not claimed or (not mention.method and claimed[0] in _SYSTEM_FOLDERS):
        return NO_CLAIM
    known = routes.near(path)
    fits = [(fit, route) for route in known if (fit := _fit(claimed, route.segments)) is not None]
    best = max((fit for fit, _ in fits), default=None)
    matching = [route for fit, route in fits if fit == best]
    if matching and not _fills_with_word(claimed, matching[0]):
        return _on_known_path(mention, claimed, matching)
    result = _on_unknown_path(mention, claimed, known, draft)
    if matching and result.actual is None and (best or result.answer != "suspect"):
        return Lookup("open", "may_be_parameter", why=f"It is served only if it fills in {matching[0].path}.")
    written = (each for each in routes.index.find_all(path) if each.string == path)
    if result.answer != "wrong" and not result.actual and (place := next(written, None)):
        answer: Answer = "open" if known or mention.method else "found"
        return Lookup(answer, "used_in_code", (place,), why="The code has the path, but not as a route.")
    return result


def _fit(claimed: list[str], real: list[str]) -> int | None:
    """How many fixed segments agree, or None if the paths differ."""
    if real and re.search(r"\.[*+]|:path|path:|^\*", real[-1]) and len(claimed) > len(real):
        claimed = claimed[: len(real)] if not any(map(is_parameter, claimed[len(real) - 1 :])) else claimed
    if len(claimed) != len(real) or any(a != b and not is_parameter(b) for a, b in zip(claimed, real, strict=True)):
        return None
    return sum(not is_parameter(each) for each in real)


def _fills_with_word(claimed: list[str], route: Route) -> bool:
    """Whether a parameter is given what looks like a segment of its own, as `search` in `/users/search`."""
    given = (mine for mine, real in zip(claimed, route.segments, strict=False) if is_parameter(real))
    return any(not is_parameter(each) and not re.search(r"[\d@]|[A-Z]{2}", each) for each in given)


def _on_known_path(mention: Mention, claimed: list[str], matching: list[Route]) -> Lookup:
    stated = mention.method or mention.implied_method
    method = "GET" if stated == "HEAD" else stated
    serving = [each for each in matching if not method or not each.methods or {method, stated} & {*each.methods}]
    if not serving:
        methods = sorted({method for each in matching for method in each.methods})
        why = f"{matching[0].path} takes {', '.join(methods)}."
        if mention.is_guessed and not mention.address and mention.marking != "block":
            return Lookup("open", "wrong_method", why=why)
        span = (mention.method_start, mention.method_start + len(mention.method)) if mention.method else None
        # Another method is another operation, so none is offered in its place.
        places = tuple(each.definition for each in matching[:3])
        is_given = bool(mention.method) and not mention.is_guessed and "?" not in mention.text
        is_exact = is_given and all(_is_exact(claimed, each.segments) for each in matching)
        return Lookup("wrong", "wrong_method", places, None, why, span=span, is_exact=is_exact)
    styled = [each for each in serving if all(map(_is_same_style, claimed, each.segments))]
    if not styled:
        why = f"The code writes it {serving[0].path}."
        return Lookup("wrong", "wrong_parameter_style", (serving[0].definition,), _written(serving[0], claimed), why)
    if mention.method and not any(each.methods for each in styled):
        return Lookup("open", "method_unknown", why="The code does not say which methods this path takes.")
    return Lookup("found", "route_declared", (next((each for each in styled if each.methods), styled[0]).definition,))


def _is_same_style(mine: str, real: str) -> bool:
    return len({style_of(mine), style_of(real)} - {""}) < 2


def _written(route: Route, claimed: list[str]) -> str | None:
    """The route as a draft would give it. A pattern keeps the draft's own word for its parameter."""
    if not any(is_parameter(each) and not style_of(each) for each in route.segments):
        return route.path
    if len(claimed) != len(route.segments):
        return None
    pairs = zip(claimed, route.segments, strict=True)
    return "/" + "/".join(mine if is_parameter(real) else real for mine, real in pairs)


def _on_unknown_path(mention: Mention, claimed: list[str], known: list[Route], draft: str) -> Lookup:
    result = Lookup("absent", "no_such_route", why=f"No route in the code is {mention.text}.")
    fixed = [each for each in claimed if not is_parameter(each)]
    if any(len(each.segments) < len(claimed) and _has_unknown_prefix(each, claimed, known) for each in known):
        why = "The code has this path without its prefix, which may be added elsewhere."
        return Lookup("open", "prefix_unknown", why=why)
    size = len(claimed)
    longer = [each for each in known if len(each.segments) > size and _is_exact(claimed, each.segments[-size:])]
    if longer:
        prefix = "/" + "/".join(longer[0].segments[: -len(claimed)])
        if is_parameter(prefix) or re.search(rf"{re.escape(prefix)}/?(?![\w/])|relative to", draft):
            relative = [replace(each, path="/" + "/".join(each.segments[-size:])) for each in longer]
            return _on_known_path(mention, claimed, relative)
    if not mention.method and any(_is_exact(claimed, each.segments[: len(claimed)]) for each in known):
        return Lookup("open", "route_prefix", why="This is the prefix of some routes, and no route itself.")
    scored = [(_nearness(claimed, each.segments) + (mention.method in each.methods) / 10, each) for each in known]
    best = max((score for score, _ in scored), default=0)
    nearest = [each for score, each in scored if score == best]
    places = tuple(each.definition for each in (longer or nearest)[:3])
    if longer or best >= 2:
        serving = (each for each in longer or nearest if not each.methods or mention.method in ("", *each.methods))
        actual = only(_written(each, claimed) or "" for each in serving) or None
        answer: Answer = "wrong" if best >= 3 else "suspect"
        return replace(result, answer=answer, places=places, actual=actual, is_exact=best >= 3 and bool(actual))
    is_beside = any(each.segments[:1] == fixed[:1] for each in known) or best >= 1
    is_inside = any(_shared_start(claimed, each.segments) for each in known) and "." not in claimed[-1]
    if (is_beside and mention.method and not mention.is_guessed) or is_inside:
        return replace(result, answer="suspect", places=places)
    return replace(result, places=places) if known else Lookup("open", "no_routes", why=result.why)


def _shared_start(claimed: list[str], real: list[str]) -> bool:
    """Whether two paths begin alike, up to and with a segment that not every server has."""
    shared = takewhile(lambda pair: pair[0] == pair[1], zip(claimed[:-1], real, strict=False))
    return any(not re.fullmatch(r"api|v\d+|static|admin|auth|app|data", each) for each, _ in shared)


def _is_exact(claimed: list[str], real: list[str]) -> bool:
    pairs = zip(claimed, real, strict=True)
    return len(claimed) == len(real) and all(a == b or (is_parameter(a) and is_parameter(b)) for a, b in pairs)


def _has_unknown_prefix(route: Route, claimed: list[str], known: list[Route]) -> bool:
    """Whether the draft's path is the route under a prefix that no route in the code accounts for."""
    cut = len(claimed) - len(route.segments)
    if all(map(is_parameter, route.segments)) or not _is_exact(claimed[cut:], route.segments):
        return False
    return not any(each.segments[:cut] == claimed[:cut] for each in known) and not any(map(is_parameter, claimed[:cut]))


def _nearness(claimed: list[str], real: list[str]) -> float:
    """3 if only respelt, 2 for a typo or another version in one segment, 1 if most fixed segments agree."""
    shared = len({*claimed} & {each for each in real if not is_parameter(each)})
    if len(claimed) == len(real):
        differing = [(a, b) for a, b in zip(claimed, real, strict=True) if not _is_exact([a], [b])]
        if all(folded(a) == folded(b) and not is_parameter(b) for a, b in differing):
            return 3
        if len(differing) == 1 and not any(map(is_parameter, differing[0])):
            mine, theirs = differing[0]
            is_version = shared and re.fullmatch(r"v\d+v\d+", mine + theirs)
            if is_version or similarity(mine, theirs) >= Similarity.SWAPPED or mine.rstrip("s") == theirs.rstrip("s"):
                return 2
    return min(1.9, shared / max(1, sum(not is_parameter(each) for each in claimed)) * 1.5)
