"""R4: HTTP routes, by method, path and parameter style, with the prefixes of their routers joined."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from agentgate.extract.mention import Mention
from agentgate.rules.code.finding import FOREIGN, Finding
from agentgate.rules.code.likeness import Likeness, folded, likeness, parts
from agentgate.rules.code.scopes import Scopes
from agentgate.sources.definitions import Definition
from agentgate.sources.definitions.calls import METHODS
from agentgate.sources.library import Library

_SEGMENT = re.compile(r"(?:\([^()]*(?:\([^()]*\)[^()]*)*\)|\[[^\]]*\]|[^/])+")
_PARAMETER = re.compile(r"[{<(*\[$]|^:")
_SYSTEM_FOLDERS = ("etc", "usr", "var", "tmp", "srv", "opt", "home", "dev", "proc", "bin", "mnt", "root", "run", "path")
_MOUNTING_WORDS = ("include_router", "register_blueprint", "use", "register", "add_subapp")
_MOST_FILES = 40


@dataclass(frozen=True)
class Route:
    path: str
    methods: tuple[str, ...]
    """Empty if any is served, or the code does not say."""
    definition: Definition

    @cached_property
    def segments(self) -> list[str]:
        return _segments(self.path)


def _segments(path: str) -> list[str]:
    return _SEGMENT.findall(path[:500])


def _is_parameter(segment: str) -> bool:
    return _PARAMETER.search(segment) is not None


def _style(segment: str) -> str:
    return segment[0] if segment[0] in "{:" and segment != "{*}" else ""


class Routes:
    """Build it with `library.derived(Routes)`."""

    def __init__(self, library: Library) -> None:
        self.scopes = library.derived(Scopes)
        self.table, self.index = self.scopes.table, self.scopes.table.index
        self._in_file: dict[str, list[Route]] = {}

    def near(self, path: str) -> list[Route]:
        """The routes of the files that spell a part of `path`. What a server declares outranks what clients call."""
        files = self._files_for(path)
        routes = [route for each in files for route in self._routes_in(each)]
        served = [route for route in routes if route.definition.kind == "route"]
        return served or routes

    def _files_for(self, path: str) -> list[str]:
        if self.index.is_small:
            return self.index.paths["code"]
        scores: dict[str, float] = {}
        for segment in (each for each in _segments(path) if not _is_parameter(each)):
            spelt = {segment, segment.lower(), *(joiner.join(parts(segment)) for joiner in ("_", "-", ""))}
            for each in spelt | {f"{each}s" for each in spelt}:
                holding = [p for p in self.index.files_with(each) if f"/{each}" in self.table.library.read(p)]
                for file in holding:
                    scores[file] = scores.get(file, 0) + 1 / len(holding)
        return sorted(scores, key=lambda file: -scores[file])[:_MOST_FILES]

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
        mounting = {each for word in _MOUNTING_WORDS for each in self.index.files_with(word)}
        for other in self.index.files_with(name):
            text = self.table.library.read(other)
            if (
                other in mounting
                and other != path
                and re.search(r"prefix=[^\n]*\)|prefix:|\.use\(\s*['\"]/|_router\(\w", text)
            ):
                for mount in (each for each in self.table.file(other).walk() if each.kind == "mount" and each.types):
                    if self._is_router(mount, path, router):
                        yield mount

    def _is_router(self, mount: Definition, path: str, router: str) -> bool:
        if required := re.match(r"require\(.([^'\"]+)", mount.types[0]):
            targets = self.scopes.targets(Definition("", "import", mount.path, value=required[1]))
        else:
            targets = self.scopes.type_named(mount.types[0], mount)
        return any(each.path == path and (each.kind == "module" or each.name == router) for each in targets)


def _alternatives(pattern: str) -> list[str]:
    """A path without the anchors and escapes of a regular expression, with and without its optional ending."""
    path = pattern.strip("^$").replace("\\.", ".").removesuffix("/?")
    optional = re.search(r"\((?:\?:)?[/\\.].*\)\?$", path)
    return [path[: optional.start()], path] if optional else [path]


def judge_route(routes: Routes, mention: Mention, draft: str) -> Finding:
    path = mention.text.partition("?")[0]
    claimed = _segments(path)
    if not claimed or (not mention.method and claimed[0] in _SYSTEM_FOLDERS):
        return FOREIGN
    known = routes.near(path)
    fits = [(fit, route) for route in known if (fit := _fit(claimed, route.segments)) is not None]
    best = max((fit for fit, _ in fits), default=None)
    matching = [route for fit, route in fits if fit == best]
    if matching and not _fills_with_word(claimed, matching[0]):
        return _on_known_path(mention, claimed, matching, known)
    finding = _on_unknown_path(mention, claimed, known, draft)
    if matching and finding.actual is None:
        return Finding("open", "may_be_parameter", why=f"It is served only if it fills in {matching[0].path}.")
    if finding.answer != "wrong" and (written := next((s for s in routes.index.spots(path) if s.string == path), None)):
        is_all = not known and not mention.method
        return Finding(
            "found" if is_all else "open", "used_in_code", (written,), why="The code has the path, but not as a route."
        )
    return finding


def _fit(claimed: list[str], real: list[str]) -> int | None:
    """How many fixed segments agree, or None if the paths differ."""
    if real and re.search(r"\.[*+]|:path|path:|^\*", real[-1]) and len(claimed) > len(real):
        claimed = claimed[: len(real)] if not any(map(_is_parameter, claimed[len(real) - 1 :])) else claimed
    if len(claimed) != len(real) or any(a != b and not _is_parameter(b) for a, b in zip(claimed, real, strict=True)):
        return None
    return sum(not _is_parameter(each) for each in real)


def _fills_with_word(claimed: list[str], route: Route) -> bool:
    """Whether a parameter is given what looks like a segment of its own, as `search` in `/users/search`."""
    pairs = zip(claimed, route.segments, strict=False)
    return any(
        _is_parameter(real) and not _is_parameter(mine) and not re.search(r"\d|[A-Z]{2}", mine) for mine, real in pairs
    )


def _on_known_path(mention: Mention, claimed: list[str], matching: list[Route], known: list[Route]) -> Finding:
    method = "GET" if mention.method == "HEAD" else mention.method
    serving = [
        each for each in matching if not method or not each.methods or {method, mention.method} & {*each.methods}
    ]
    if not serving:
        methods = sorted({method for each in matching for method in each.methods})
        actual = methods[0] if len(methods) == 1 else None
        why = f"{matching[0].path} takes {', '.join(methods)}."
        span = (mention.method_start, mention.method_start + len(mention.method))
        return Finding("wrong", "wrong_method", tuple(each.definition for each in matching[:3]), actual, why, span=span)
    styled = [each for each in serving if not _restyled(claimed, each)]
    if not styled:
        why = f"The code writes it {serving[0].path}."
        return Finding("wrong", "wrong_parameter_style", (serving[0].definition,), _written(serving[0], claimed), why)
    if "?" in mention.text and _is_parameter(mention.text.partition("?")[2]):
        longer = [each for each in known if each.segments[:-1] == styled[0].segments and method in each.methods]
        if longer and not any(method in each.methods for each in styled):
            return Finding("open", "method_unknown", why="The code does not say which methods this path takes.")
    if method and not any(each.methods for each in styled):
        return Finding(
            "open", "method_unknown", why="The path exists, but the code does not say which methods it takes."
        )
    return Finding("found", "route_declared", (next((each for each in styled if each.methods), styled[0]).definition,))


def _restyled(claimed: list[str], route: Route) -> bool:
    return any(
        len({_style(mine), _style(real)} - {""}) == 2 for mine, real in zip(claimed, route.segments, strict=False)
    )


def _written(route: Route, claimed: list[str]) -> str | None:
    """The route as a draft would give it. A pattern keeps the draft's own word for its parameter."""
    if not any(_is_parameter(each) and not _style(each) for each in route.segments):
        return route.path
    if len(claimed) != len(route.segments):
        return None
    return "/" + "/".join(
        mine if _is_parameter(real) else real for mine, real in zip(claimed, route.segments, strict=True)
    )


def _on_unknown_path(mention: Mention, claimed: list[str], known: list[Route], draft: str) -> Finding:
    finding = Finding("absent", "no_such_route", why=f"No route in the code is {mention.text}.")
    fixed = [each for each in claimed if not _is_parameter(each)]
    if any(len(each.segments) < len(claimed) and _has_unknown_prefix(each, claimed, known) for each in known):
        return Finding(
            "open", "prefix_unknown", why="The code has this path without its prefix, which may be added elsewhere."
        )
    longer = [
        each
        for each in known
        if len(each.segments) > len(claimed) and _is_exact(claimed, each.segments[-len(claimed) :])
    ]
    if longer:
        prefix = "/" + "/".join(longer[0].segments[: -len(claimed)])
        if _is_parameter(prefix) or re.search(rf"{re.escape(prefix)}/?(?![\w/])|relative to", draft):
            return _on_known_path(
                mention,
                claimed,
                [replace(each, path="/" + "/".join(each.segments[-len(claimed) :])) for each in longer],
                known,
            )
    if not mention.method and any(_is_exact(claimed, each.segments[: len(claimed)]) for each in known):
        return Finding("open", "route_prefix", why="This is the prefix of some routes, and no route itself.")
    scored = [(_nearness(claimed, each.segments) + (mention.method in each.methods) / 10, each) for each in known]
    best = max((score for score, _ in scored), default=0)
    nearest = [each for score, each in scored if score == best]
    places = tuple(each.definition for each in (longer or nearest)[:3])
    if longer or best >= 2:
        spelt = {
            _written(each, claimed)
            for each in longer or nearest
            if not mention.method or not each.methods or mention.method in each.methods
        }
        answer = "wrong" if best >= 3 else "suspect"
        return replace(finding, answer=answer, places=places, actual=spelt.pop() if len(spelt) == 1 else None)
    is_beside = any(each.segments[:1] == fixed[:1] for each in known) or best >= 1
    if is_beside and mention.method:
        return replace(finding, answer="suspect", places=places)
    return (
        replace(finding, places=places) if known else Finding("open", "no_routes", why="No routes were found near it.")
    )


def _is_exact(claimed: list[str], real: list[str]) -> bool:
    return len(claimed) == len(real) and all(
        a == b or (_is_parameter(a) and _is_parameter(b)) for a, b in zip(claimed, real, strict=True)
    )


def _has_unknown_prefix(route: Route, claimed: list[str], known: list[Route]) -> bool:
    """Whether the draft's path is the route under a prefix that no route in the code accounts for."""
    cut = len(claimed) - len(route.segments)
    if all(map(_is_parameter, route.segments)) or not _is_exact(claimed[cut:], route.segments):
        return False
    return not any(each.segments[:cut] == claimed[:cut] for each in known) and not any(
        map(_is_parameter, claimed[:cut])
    )


def _nearness(claimed: list[str], real: list[str]) -> float:
    """3 if only respelt, 2 for a slip or another version in one segment, 1 if most fixed segments agree."""
    shared = len({*claimed} & {each for each in real if not _is_parameter(each)})
    if len(claimed) == len(real):
        differing = [(a, b) for a, b in zip(claimed, real, strict=True) if not _is_exact([a], [b])]
        if all(folded(a) == folded(b) and not _is_parameter(b) for a, b in differing):
            return 3
        if len(differing) == 1 and not any(map(_is_parameter, differing[0])):
            mine, theirs = differing[0]
            is_version = shared and re.fullmatch(r"v\d+v\d+", mine + theirs)
            if is_version or likeness(mine, theirs)[0] >= Likeness.CLOSE or mine.rstrip("s") == theirs.rstrip("s"):
                return 2
    return min(1.9, shared / max(1, sum(not _is_parameter(each) for each in claimed)) * 1.5)
