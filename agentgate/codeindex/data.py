"""YAML, JSON and TOML: every key with its value."""

import json
import re
import tomllib
from typing import Any

import yaml

from agentgate.codeindex.definition import Definition, Value

_MOST_NESTING = 100
_BOOLEANS = {"true": True, "false": False}
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|//.*|/\*(?s:.*?)(?:\*/|\Z)')
_SURROGATE_PAIR = re.compile(r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read(text: str, file: Definition) -> None:
    if file.path.lower().endswith(".toml"):
        _toml(tomllib.loads(text), file, text, 0)
        return
    try:
        _events(_plain_json(text) if file.path.lower().endswith(("json", "jsonc")) else text, file)
    except yaml.YAMLError as error:
        raise ValueError("not YAML or JSON") from error


def _plain_json(text: str) -> str:
    """On the same lines, without what YAML does not share with JSON: comments, tabs, and escaped surrogates."""
    if "//" in text or "/*" in text:
        text = _STRING_OR_COMMENT.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)
    return _SURROGATE_PAIR.sub(lambda pair: json.loads(f'"{pair[0]}"'), text).replace("\t", " ")


def _events(text: str, file: Definition) -> None:
    """Read the parser's events, not its tree: an alias is then never expanded, and depth costs no stack."""
    frames: list[tuple[Definition, bool]] = []  # each open collection, and whether it is a mapping
    key: Definition | None = file
    for event in yaml.parse(text, _Loader):
        line = event.start_mark.line + 1 if event.start_mark else 1
        if isinstance(event, yaml.CollectionStartEvent):
            if len(frames) > _MOST_NESTING:
                raise ValueError("nested too deeply")
            holder = key or frames[-1][0].add("", "attribute", line)
            frames.append((holder, isinstance(event, yaml.MappingStartEvent)))
            key = None
        elif isinstance(event, yaml.CollectionEndEvent):
            frames.pop()
            key = None if frames else file
        elif isinstance(event, yaml.AliasEvent) and frames:
            frames[-1][0].is_open = (key or frames[-1][0]).is_open = True
            key = None
        elif isinstance(event, yaml.ScalarEvent) and frames:
            holder, is_mapping = frames[-1]
            if key:
                key.value, key = _scalar(event), None
            elif is_mapping:
                key = holder.add(event.value, "attribute", line)
            else:
                holder.add(event.value, "member", line, _scalar(event))
                holder.is_open = True  # a list need not be all that is allowed


def _scalar(event: yaml.ScalarEvent) -> Value:
    text: str = event.value
    if event.style:
        return text
    if re.fullmatch(r"-?\d{1,30}(?:\.\d{1,30})?", text):
        return float(text) if "." in text else int(text)
    return None if text in ("null", "~", "") else _BOOLEANS.get(text.lower(), text)


def _toml(data: dict[str, Any], owner: Definition, text: str, start: int) -> None:
    """`tomllib` keeps no positions, so each key is sought in the text from its table's own place onwards."""
    line, counted = text.count("\n", 0, start) + 1, start
    for key, value in data.items():
        pattern = re.compile(rf"""{re.escape(key)}(?<![\w-]{re.escape(key)})["']?[ \t]*[=.\]]""")
        found = pattern.search(text, counted) or pattern.search(text, start)
        at = found.start() if found else counted
        line += text.count("\n", counted, at) - text.count("\n", at, counted)
        counted = at
        made = owner.add(key, "attribute", line, value if isinstance(value, str | int | float) else None)
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict):
                _toml(item, made, text, at)
            elif isinstance(item, str) and item is not value:
                made.add(item, "member", line, item)
                made.is_open = True
