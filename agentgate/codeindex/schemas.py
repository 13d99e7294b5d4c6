"""OpenAPI and JSON Schema: turns the keys of such a file into the routes, types and fields that they describe."""

import posixpath
import re
from collections.abc import Callable
from urllib.parse import unquote

from agentgate.codeindex.calls import METHODS
from agentgate.codeindex.definition import Definition, Kind, Value

_LONGEST_CHAIN = 20

_KeysOf = Callable[[str], Definition | None]


def described(raw: Definition, keys_of: _KeysOf) -> Definition:
    """`raw` itself if it is no such file. `keys_of` gives the keys of any file of the source, by its path."""
    keys = {each.name: each for each in raw.members}
    is_api = bool(keys.keys() & {"openapi", "swagger", "asyncapi"})
    is_schema = keys.keys() & {"$schema", "type"} and keys.keys() & {"properties", "$defs", "definitions", "enum"}
    if not is_api and not is_schema:
        return raw
    file = Definition(raw.name, "module", raw.path)
    references = _References(file, keys_of)
    if not is_api:
        _schema(raw, file.add(str(_value(raw, "title") or ""), "class", 1))
    for named in (*_under(raw, "definitions"), *_under(raw, "$defs"), *_under(raw.member("components"), "schemas")):
        _schema(named, file.add(named.name, "enum" if named.member("enum") else "class", named.line))
    paths = references.follow(keys["paths"]) if "paths" in keys else None
    for path in paths.members if paths else ():
        _operations(path, file, references)
    for channel in _under(raw, "channels"):
        file.add(channel.name, "attribute", channel.line)
    for base in (_value(raw, "basePath"), *(_value(server, "url") for server in _under(raw, "servers"))):
        if prefix := re.sub(r"^\w+://[^/]*", "", str(base or "")).rstrip("/"):
            file.add(prefix, "mount", 1).is_open = True  # paths are given with it as often as without
    return file


class _References:
    def __init__(self, file: Definition, keys_of: _KeysOf) -> None:
        self._file, self._keys_of = file, keys_of

    def follow(self, start: Definition) -> Definition | None:
        """What a `$ref` leads to, with the keys beside it. One that leads nowhere is named in the file's `unread`."""
        members, key = list(start.members), start
        for _ in range(_LONGEST_CHAIN):
            if (reference := key.member("$ref")) is None:
                return Definition(start.name, start.kind, key.path, key.line, members=members)
            if (target := self._target(reference)) is None:
                break
            members, key = [each for each in members if each is not reference] + target.members, target
        if not self._file.unread:  # one is enough to show the kind
            self._file.unread = (f"its reference to {_value(start, '$ref')} cannot be followed",)
        return None

    def _target(self, reference: Definition) -> Definition | None:
        file, _, pointer = map(unquote, str(reference.value).partition("#"))
        path = posixpath.normpath(posixpath.join(posixpath.dirname(reference.path), file)) if file else reference.path
        found = self._keys_of(path)
        if found is None or found.unread:
            return None
        for step in pointer.split("/")[1:]:
            by_index = found.members[int(step) :][:1] if step.isdecimal() and len(step) < 9 else []
            found = found.member(step.replace("~1", "/").replace("~0", "~")) or next(iter(by_index), None)
            if found is None:
                return None
        return found


def _under(owner: Definition | None, key: str) -> list[Definition]:
    return found.members if owner and (found := owner.member(key)) else []


def _value(owner: Definition, key: str) -> Value:
    return found.value if (found := owner.member(key)) else None


def _add(owner: Definition, name: str, kind: Kind, at: Definition, value: Value = None) -> Definition:
    """It is found where `at` stands, which may be in another file than its owner."""
    made = owner.add(name, kind, at.line, value)
    made.path = at.path
    return made


def _operations(path: Definition, file: Definition, references: _References) -> None:
    if (item := references.follow(path)) is None:
        _add(file, path.name, "route", path, "")  # it is there, with methods that nobody knows
        return
    for key in (each for each in item.members if each.name.upper() in METHODS):
        _add(file, path.name, "route", path, key.name.upper())
        operation = references.follow(key) or key
        named = operation.member("operationId")
        made = _add(file, str(named.value) if named else "", "function", named or key)
        for each in map(references.follow, (*_under(item, "parameters"), *_under(operation, "parameters"))):
            made.is_open |= each is None
            if each and (name := each.member("name")):
                _schema(each.member("schema") or each, _add(made, str(name.value), "parameter", name))
        for body in (each for each in operation.walk() if each.name == "schema" and each.member("properties")):
            _schema(body, _add(made, "", "class", body))


def _schema(raw: Definition, made: Definition) -> None:
    for key in raw.members:
        if key.name == "properties":
            for each in key.members:
                _schema(each, made.add(each.name, "attribute", each.line))
        elif key.name in ("enum", "const"):
            for each in key.members or [key]:
                made.add(str(each.value), "member", each.line, each.value)
        elif key.name == "default":
            made.value = key.value
            made.add("default", "local", key.line, key.value)
        elif key.name == "$ref":
            made.types += (str(key.value).rpartition("/")[2],)
        elif key.name in ("allOf", "anyOf", "oneOf", "items"):
            for each in [key] if key.name == "items" else key.members:
                _schema(each, made)
        elif key.name in ("additionalProperties", "patternProperties"):
            made.is_open |= key.value is not False
