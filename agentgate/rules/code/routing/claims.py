"""R4: a stated route against the routes of the code, by method, path and parameter style."""

import re
from dataclasses import replace
from itertools import takewhile

from agentgate.rules.code.finding import FOREIGN, Answer, Lookup
from agentgate.rules.code.likeness import Likeness, folded, likeness
from agentgate.rules.code.routing.routes import Route, Routes, is_parameter, segments_of, style_of
from agentgate.rules.mentions.mention import Mention

_SYSTEM_FOLDERS = ("etc", "usr", "var", "tmp", "srv", "opt", "home", "dev", "proc", "bin", "mnt", "root", "run", "path")


def judge_route(routes: Routes, mention: Mention, draft: str) -> Lookup:
    path = mention.text.partition("?")[0]
    claimed = segments_of(path)
    if not claimed or (not mention.method and claimed[0] in _SYSTEM_FOLDERS):
        return FOREIGN
    known = routes.near(path)
    fits = [(fit, route) for route in known if (fit := _fit(claimed, route.segments)) is not None]
    best = max((fit for fit, _ in fits), default=None)
    matching = [route for fit, route in fits if fit == best]
    if matching and not _fills_with_word(claimed, matching[0]):
        return _on_known_path(mention, claimed, matching, known)
    finding = _on_unknown_path(mention, claimed, known, draft)
    if matching and finding.actual is None and (best or finding.answer != "suspect"):
        return Lookup("open", "may_be_parameter", why=f"It is served only if it fills in {matching[0].path}.")
    if (
        finding.answer != "wrong"
        and not finding.actual
        and (written := next((s for s in routes.index.spots(path) if s.string == path), None))
    ):
        is_all = not known and not mention.method
        return Lookup(
            "found" if is_all else "open", "used_in_code", (written,), why="The code has the path, but not as a route."
        )
    return finding


def _fit(claimed: list[str], real: list[str]) -> int | None:
    """How many fixed segments agree, or None if the paths differ."""
    if real and re.search(r"\.[*+]|:path|path:|^\*", real[-1]) and len(claimed) > len(real):
        claimed = claimed[: len(real)] if not any(map(is_parameter, claimed[len(real) - 1 :])) else claimed
    if len(claimed) != len(real) or any(a != b and not is_parameter(b) for a, b in zip(claimed, real, strict=True)):
        return None
    return sum(not is_parameter(each) for each in real)


def _fills_with_word(claimed: list[str], route: Route) -> bool:
    """Whether a parameter is given what looks like a segment of its own, as `search` in `/users/search`."""
    pairs = zip(claimed, route.segments, strict=False)
    return any(
        is_parameter(real) and not is_parameter(mine) and not re.search(r"[\d@]|[A-Z]{2}", mine) for mine, real in pairs
    )


def _on_known_path(mention: Mention, claimed: list[str], matching: list[Route], known: list[Route]) -> Lookup:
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
        places, is_exact = tuple(each.definition for each in matching[:3]), _is_spelt_out(mention, claimed, matching)
        return Lookup("wrong", "wrong_method", places, None, why, span=span, is_exact=is_exact)
    styled = [each for each in serving if not _restyled(claimed, each)]
    if not styled:
        why = f"The code writes it {serving[0].path}."
        return Lookup("wrong", "wrong_parameter_style", (serving[0].definition,), _written(serving[0], claimed), why)
    if "?" in mention.text and is_parameter(mention.text.partition("?")[2]):
        longer = [each for each in known if each.segments[:-1] == styled[0].segments and method in each.methods]
        if longer and not any(method in each.methods for each in styled):
            return Lookup("open", "method_unknown", why="The code does not say which methods this path takes.")
    if mention.method and not any(each.methods for each in styled):
        return Lookup(
            "open", "method_unknown", why="The path exists, but the code does not say which methods it takes."
        )
    return Lookup("found", "route_declared", (next((each for each in styled if each.methods), styled[0]).definition,))


def _is_spelt_out(mention: Mention, claimed: list[str], matching: list[Route]) -> bool:
    """Whether the draft gives the method, and the path needs no parameter filled in to be this route's."""
    is_given = bool(mention.method) and not mention.is_guessed and "?" not in mention.text
    return is_given and all(_is_exact(claimed, each.segments) for each in matching)


def _restyled(claimed: list[str], route: Route) -> bool:
    return any(
        len({style_of(mine), style_of(real)} - {""}) == 2 for mine, real in zip(claimed, route.segments, strict=False)
    )


def _written(route: Route, claimed: list[str]) -> str | None:
    """The route as a draft would give it. A pattern keeps the draft's own word for its parameter."""
    if not any(is_parameter(each) and not style_of(each) for each in route.segments):
        return route.path
    if len(claimed) != len(route.segments):
        return None
    return "/" + "/".join(
        mine if is_parameter(real) else real for mine, real in zip(claimed, route.segments, strict=True)
    )


def _on_unknown_path(mention: Mention, claimed: list[str], known: list[Route], draft: str) -> Lookup:
    finding = Lookup("absent", "no_such_route", why=f"No route in the code is {mention.text}.")
    fixed = [each for each in claimed if not is_parameter(each)]
    if any(len(each.segments) < len(claimed) and _has_unknown_prefix(each, claimed, known) for each in known):
        return Lookup(
            "open", "prefix_unknown", why="The code has this path without its prefix, which may be added elsewhere."
        )
    longer = [
        each
        for each in known
        if len(each.segments) > len(claimed) and _is_exact(claimed, each.segments[-len(claimed) :])
    ]
    if longer:
        prefix = "/" + "/".join(longer[0].segments[: -len(claimed)])
        if is_parameter(prefix) or re.search(rf"{re.escape(prefix)}/?(?![\w/])|relative to", draft):
            return _on_known_path(
                mention,
                claimed,
                [replace(each, path="/" + "/".join(each.segments[-len(claimed) :])) for each in longer],
                known,
            )
    if not mention.method and any(_is_exact(claimed, each.segments[: len(claimed)]) for each in known):
        return Lookup("open", "route_prefix", why="This is the prefix of some routes, and no route itself.")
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
        actual = spelt.pop() if len(spelt) == 1 else None
        answer: Answer = "wrong" if best >= 3 else "suspect"
        return replace(finding, answer=answer, places=places, actual=actual, is_exact=best >= 3 and bool(actual))
    is_beside = any(each.segments[:1] == fixed[:1] for each in known) or best >= 1
    is_inside = any(_shared_start(claimed, each.segments) for each in known) and "." not in claimed[-1]
    if (is_beside and mention.method and not mention.is_guessed) or is_inside:
        return replace(finding, answer="suspect", places=places)
    return replace(finding, places=places) if known else Lookup("open", "no_routes", why=finding.why)


def _shared_start(claimed: list[str], real: list[str]) -> bool:
    """Whether two paths begin alike, up to and with a segment that not every server has."""
    shared = takewhile(lambda pair: pair[0] == pair[1], zip(claimed[:-1], real, strict=False))
    return any(not re.fullmatch(r"api|v\d+|static|admin|auth|app|data", each) for each, _ in shared)


def _is_exact(claimed: list[str], real: list[str]) -> bool:
    return len(claimed) == len(real) and all(
        a == b or (is_parameter(a) and is_parameter(b)) for a, b in zip(claimed, real, strict=True)
    )


def _has_unknown_prefix(route: Route, claimed: list[str], known: list[Route]) -> bool:
    """Whether the draft's path is the route under a prefix that no route in the code accounts for."""
    cut = len(claimed) - len(route.segments)
    if all(map(is_parameter, route.segments)) or not _is_exact(claimed[cut:], route.segments):
        return False
    return not any(each.segments[:cut] == claimed[:cut] for each in known) and not any(map(is_parameter, claimed[:cut]))


def _nearness(claimed: list[str], real: list[str]) -> float:
    """3 if only respelt, 2 for a slip or another version in one segment, 1 if most fixed segments agree."""
    shared = len({*claimed} & {each for each in real if not is_parameter(each)})
    if len(claimed) == len(real):
        differing = [(a, b) for a, b in zip(claimed, real, strict=True) if not _is_exact([a], [b])]
        if all(folded(a) == folded(b) and not is_parameter(b) for a, b in differing):
            return 3
        if len(differing) == 1 and not any(map(is_parameter, differing[0])):
            mine, theirs = differing[0]
            is_version = shared and re.fullmatch(r"v\d+v\d+", mine + theirs)
            if is_version or likeness(mine, theirs) >= Likeness.SWAPPED or mine.rstrip("s") == theirs.rstrip("s"):
                return 2
    return min(1.9, shared / max(1, sum(not is_parameter(each) for each in claimed)) * 1.5)
