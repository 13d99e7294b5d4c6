"""What calls declare, whatever the language: routes, router prefixes, command-line flags and defaults."""

import re
from dataclasses import dataclass, field

from agentgate.codeindex.definition import Definition, Value

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")

_ADDS_ROUTE = re.compile(r"(?:add_?)?(?:api_)?(?:route|url_rule|websocket)|all|any|handle(?:func)?|(?:re_)?path|url")
_MOUNTS = ("include_router", "register_blueprint", "use", "register", "mount", "add_subapp")
_ADDS_FLAG = re.compile(r"add_argument|add_?option|(?:required)?option|(?:string|int|int64|bool|duration)(?:var)?p?")
_CLIENT = re.compile(r"client|axios|http[sx]?$|requests?$|session|^self$|^this$", re.IGNORECASE)
_PREFIX_KEYS = ("prefix", "url_prefix")


@dataclass
class Call:
    receiver: str
    name: str
    line: int
    arguments: list[Value]
    """Positional ones. None stands for what is not a literal."""
    names: list[str] = field(default_factory=list)
    """The positional arguments that are names, as written."""
    keywords: dict[str, Value | list[Value]] = field(default_factory=dict)
    assigned_to: str = ""
    has_handler: bool = False
    """It decorates a function, or is given one."""


def record(call: Call, owner: Definition) -> None:
    """Add to `owner` whatever the call declares."""
    name = call.name.strip("_").lower()
    strings = [each for each in call.arguments if isinstance(each, str)]
    prefix = next((each for key in _PREFIX_KEYS if isinstance(each := call.keywords.get(key), str)), None)
    if name in _MOUNTS and call.names:
        if name != "mount":  # an application mounted whole has its own root, and its paths are given from there
            _mount(call, owner, prefix or next((each for each in strings if each.startswith("/")), ""), call.names[-1])
    elif call.assigned_to and ((name in ("group", "pathprefix") and strings) or (prefix or "").startswith("/")):
        _mount(call, owner, prefix or strings[0], call.assigned_to)
    elif _ADDS_FLAG.fullmatch(name) and strings:
        _flags(call, owner, strings)
    elif strings and (name == "getenv" or call.receiver.endswith("environ")):
        default = call.arguments[1] if len(call.arguments) > 1 else None
        owner.add(strings[0], "attribute", call.line, default)
    else:
        _routes(call, owner, name, strings)


def _mount(call: Call, owner: Definition, prefix: str, router: str) -> None:
    mount = owner.add(prefix, "mount", call.line)
    mount.types, mount.same_as = (router,), call.receiver
    mount.declares_router = router == call.assigned_to


def _flags(call: Call, owner: Definition, strings: list[str]) -> None:
    default, choices = call.keywords.get("default"), call.keywords.get("choices")
    flags = [flag for each in strings for flag in re.findall(r"(?<![\w-])--?[A-Za-z][\w-]*", each) if each[0] == "-"]
    if not flags and call.receiver.lower().endswith(("flag", "flags")):
        flags, default = [f"--{strings[0]}"], call.arguments[-2] if len(call.arguments) > 2 else None
    for flag in flags:
        made = owner.add(flag, "flag", call.line, None if isinstance(default, list) else default)
        for each in choices if isinstance(choices, list) and all(isinstance(each, str) for each in choices) else ():
            made.add(str(each), "member", call.line, each)


def _routes(call: Call, owner: Definition, name: str, strings: list[str]) -> None:
    given = call.keywords.get("methods") or call.keywords.get("method")
    listed = [*strings, *(given if isinstance(given, list) else [given])]
    methods = [each.upper() for each in listed if isinstance(each, str) and each.upper() in METHODS]
    paths = [each for each in (*strings, call.keywords.get("path"), call.keywords.get("url")) if isinstance(each, str)]
    path = next((each for each in paths if each.upper() not in METHODS), None)
    if path is None:
        return
    if path.partition(" ")[0] in METHODS:  # Go's "GET /users"
        methods, path = [path.partition(" ")[0]], path.partition(" ")[2]
    adds_route = _ADDS_ROUTE.fullmatch(name) is not None
    verb = name.removeprefix("add_").partition("_")[0].upper()
    if verb in METHODS:
        methods = [verb]
    elif name == "route" and call.has_handler and owner.path.endswith(".py"):
        methods = methods or ["GET"]
    is_served = adds_route or (call.has_handler and not _CLIENT.search(call.receiver))
    may_be_relative = call.has_handler and (not path or (adds_route and "/" in path))
    if (methods or adds_route) and (path.startswith(("/", "^/")) or may_be_relative):
        for method in methods or [""]:
            owner.add(path, "route" if is_served else "request", call.line, method).same_as = call.receiver
