"""OpenAPI and JSON Schema: turns the keys of such a file into the routes, types and fields that they describe."""

import re

from agentgate.sources.definitions.calls import METHODS
from agentgate.sources.definitions.definition import Definition


def describe(file: Definition) -> None:
    keys = {each.name: each for each in file.members}
    is_api = bool(keys.keys() & {"openapi", "swagger", "asyncapi"})
    if not is_api and not (
        keys.keys() & {"$schema", "type"} and keys.keys() & {"properties", "$defs", "definitions", "enum"}
    ):
        return
    raw = Definition("", "module", file.path, members=file.members)
    file.members = []
    if not is_api:
        _schema(raw, file.add(str(_value(raw, "title") or ""), "class", 1))
    for named in (*_under(raw, "definitions"), *_under(raw, "$defs"), *_under(raw.member("components"), "schemas")):
        _schema(named, file.add(named.name, "enum" if named.member("enum") else "class", named.line))
    for path in _under(raw, "paths"):
        _operations(path, file)
    for channel in _under(raw, "channels"):
        file.add(channel.name, "attribute", channel.line)
    for base in (_value(raw, "basePath"), *(_value(server, "url") for server in _under(raw, "servers"))):
        if prefix := re.sub(r"^\w+://[^/]*", "", str(base or "")).rstrip("/"):
            file.add(prefix, "mount", 1).is_open = True  # paths are given with it as often as without


def _under(owner: Definition | None, key: str) -> list[Definition]:
    return found.members if owner and (found := owner.member(key)) else []


def _value(owner: Definition, key: str) -> str | int | float | None:
    return found.value if (found := owner.member(key)) else None


def _operations(path: Definition, file: Definition) -> None:
    for operation in path.members:
        if operation.name.upper() in METHODS:
            file.add(path.name, "route", path.line, operation.name.upper())
            named = operation.member("operationId")
            made = file.add(str(named.value) if named else "", "function", (named or operation).line)
            for each in (*_under(path, "parameters"), *_under(operation, "parameters")):
                if name := each.member("name"):
                    _schema(each.member("schema") or each, made.add(str(name.value), "parameter", name.line))
            for body in (each for each in operation.walk() if each.name == "schema" and each.member("properties")):
                _schema(body, made.add("", "class", body.line))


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
