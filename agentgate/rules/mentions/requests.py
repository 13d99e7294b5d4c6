"""Routes, and the HTTP method that a draft gives each, wherever in the sentence or the call it stands."""

import re
from itertools import islice

from agentgate.rules.mentions.mention import Marking, Mention, Mentions
from agentgate.text.outline import Sentence

_MOST = 30
_METHOD = "GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS"
ROUTE = r"/(?:[\w:*$%.~=&?/@-]|\{[\w:.*]{1,40}\}|<[\w:-]{1,40}>)*"
REQUEST = re.compile(rf"(?:(?:{_METHOD})[\s\u00a0\u202f\u3000]+)?({ROUTE})(?: HTTP/[\d.]+)?", re.ASCII)
_METHOD_BEFORE = re.compile(rf"\b({_METHOD})(?:[\s`*|]{{1,12}}|`? (?:requests? |calls? )?(?:to|on) `?|\s?请求\s?`?)$")
_ANY_METHOD = re.compile(rf"\b({_METHOD})(?:ing|ed|s)?\b", re.ASCII)
_DENIES = re.compile(r"(?:\b(?:not?|never|than|instead of)|n['’]t|不是|而非|不支持|不能用?)\W{0,3}(?:\w+ ){0,2}`?$|405")
_OWN_HOST = r"localhost|127\.0\.0\.1|0\.0\.0\.0|<[\w-]+>|\$?\{[\w.]+\}|\$\w+"
_STAND_IN = r"(?:[\w-]+\.)*(?:example\.(?:com|org|net)|internal|local)|[a-z][\w-]*"
_SERVER = re.compile(
    rf"(?:(?:https?|wss?)://(?:{_OWN_HOST}|(?P<other>{_STAND_IN}))(?::\d+)?|(?<![\w/.-])localhost:\d+"
    r"|\$\{?[A-Z_]+\}?|\$?\{[\w.]*(?i:url|base|host|api)\w*\})(?=/\w)"
)
_CURL_METHOD = re.compile(r"(?:-X|--request) ?([A-Z]+)")
_CURL_SENDS = re.compile(r" (?:-[dF]|--data|--json|--form)")
_CURL_OTHER = re.compile(r" (?:-[a-zA-Z]*[GITX]|--get|--head|--upload)")
_METHOD_OPTION = re.compile(rf"""["'`],\s*\{{?\s*method\s*[:=]\s*["']({_METHOD})""")


def add_route(text: str, start: int, path: str, marking: Marking, mentions: Mentions, at: int = -1) -> Mention:
    """`at` is where the address begins, if before its path."""
    route, at = mentions.add("route", path, start, marking), start if at < 0 else at
    if method := _METHOD_BEFORE.search(text, max(0, at - 24), at):
        route.method, route.method_start = method[1], method.start()
    return route


def add_local_url(text: str, start: int, end: int, marking: Marking, mentions: Mentions) -> Mention | None:
    """The path of an address on the reader's own server is a route."""
    if not (host := _SERVER.search(text, start, end)) or not (path := REQUEST.match(text, host.end(), end)):
        return None
    route = add_route(text, path.start(1), path[1].rstrip(".:?"), marking, mentions, host.start())
    route.address = text[host.start() : route.end] if marking != "block" else ""
    route.is_guessed = bool(host["other"])
    line = text[start:end]
    if "curl " in line:
        if method := _CURL_METHOD.search(text, start, end):
            route.method, route.method_start = method[1], method.start(1)
        elif not _CURL_OTHER.search(line):
            route.implied_method = "POST" if _CURL_SENDS.search(line) else "GET"
    return route


def imply_method(route: Mention, text: str, call: Mention | None) -> None:
    """As `client.post("/a")` and `fetch("/a", {method: "POST"})` do. The offsets are those of `text`."""
    verb = call.text.rpartition(".")[2].upper() if call and call.is_called and "." in call.text else ""
    if option := _METHOD_OPTION.match(text, route.end):
        route.method, route.method_start = option[1], option.start(1)
    elif re.fullmatch(_METHOD, verb):
        route.implied_method = verb


def give_methods(text: str, sentence: Sentence, mentions: Mentions, first: int) -> None:
    """A method that stands apart from every path goes to the nearest. A second method makes a second route."""
    routes = [each for each in mentions.found[first:] if each.kind == "route"]
    taken = {each.method_start for each in routes if each.method}
    methods = _ANY_METHOD.finditer(text, sentence.start, sentence.end)
    for method in islice(methods, _MOST) if 0 < len(routes) < _MOST else ():
        if method.start() in taken or _DENIES.search(text, max(sentence.start, method.start() - 30), method.start()):
            continue
        route = min(routes, key=lambda each: max(each.start - method.end(), method.start() - each.end))
        between = text[min(route.end, method.end()) : max(route.start, method.start())]
        is_listed = re.fullmatch(rf"(?:[\s`*|,/、]|or|and|和|或|{_METHOD})*", between) is not None
        if route.method and is_listed and (method.start() < route.start) == (route.method_start < route.start):
            route = mentions.add("route", route.text, route.start, route.marking)
        elif route.method:
            continue
        is_sure = is_listed or (len(routes) == 1 and "405" not in sentence.text and len(between) < 60)
        route.method, route.method_start, route.is_guessed = method[1], method.start(), not is_sure
