"""An MCP server's tools as an agent's own."""

import asyncio
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from agentgate import Tool, ToolError, UsageError
from agentgate.integrations.extras import needs_extra
from agentgate.tools.tool import Effect

with needs_extra("mcp"):
    from mcp import Client, types

_LONGEST_NAME = 64


@dataclass(frozen=True)
class _Declared:
    description: str
    schema: dict[str, Any]

    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return dict(arguments)  # the schema is the server's, and so is the check


async def mcp_tools(
    client: Client, *, read: Iterable[str] = (), read_only: bool = False, prefix: str = ""
) -> list[Tool]:
    """The tools of a connected server. They work while `client` is open, on its event loop.

    Those named in `read` have the effect `read`, and all others `write`, whatever the server says of them.
    `read_only` leaves the others out, which gives the list for a Verifier. `prefix` goes before each name.
    """
    readers = {read} if isinstance(read, str) else set(read)
    if read_only and not readers:
        raise UsageError(
            'A server\'s read-only hint is only its word. Name the tools that read, as in read=["search"].'
        )
    offered = await _listed(client)
    if unknown := sorted(readers - offered.keys()):
        raise UsageError(f"The server has no tool {unknown[0]!r}. It has: {', '.join(offered) or 'none'}.")
    return [
        _as_tool(client, each, "read" if name in readers else "write", prefix)
        for name, each in offered.items()
        if name in readers or not read_only
    ]


async def _listed(client: Client) -> dict[str, types.Tool]:
    tools: dict[str, types.Tool] = {}
    cursor, seen = None, set[str | None]()
    while cursor not in seen:  # the last page's cursor is None again
        seen.add(cursor)
        page = await client.list_tools(cursor=cursor)
        tools |= {each.name: each for each in page.tools}
        cursor = page.next_cursor
    return tools


def _as_tool(client: Client, remote: types.Tool, effect: Effect, prefix: str) -> Tool:
    home = asyncio.get_running_loop()

    async def call(**arguments: Any) -> str:
        if asyncio.get_running_loop() is not home:  # the client's loop is blocked, and would never answer
            raise ToolError("An MCP tool works only on its client's event loop. Use `await gate.run`, not run_sync.")
        result = await client.call_tool(remote.name, arguments)
        if result.is_error:
            raise ToolError(_text_of(result))
        return _text_of(result)

    name = re.sub(r"[^A-Za-z0-9_-]", "_", prefix + remote.name)[:_LONGEST_NAME]  # all that vendors accept
    return Tool(name, effect, call, _Declared(remote.description or "", _as_one_object(remote.input_schema)))


def _as_one_object(schema: dict[str, Any]) -> dict[str, Any]:
    """Vendors refuse alternatives at the top of a schema. The server still checks which of them a call fits."""
    choices = {key: schema[key] for key in ("anyOf", "oneOf", "allOf") if key in schema}
    if not choices:
        return schema
    properties = dict(schema.get("properties", {}))
    for branch in (each for branches in choices.values() for each in branches if isinstance(each, dict)):
        name = branch.get("$ref", "").rpartition("/")[2]
        branch = {**schema.get("definitions", {}), **schema.get("$defs", {})}.get(name, branch)
        for key, kind in branch.get("properties", {}).items():
            properties[key] = kind if properties.get(key, kind) == kind else {"anyOf": [properties[key], kind]}
    description = f"{schema.get('description', '')} The arguments must fit: {json.dumps(choices)}".strip()
    rest = {key: value for key, value in schema.items() if key not in choices}
    return {**rest, "type": "object", "properties": properties, "description": description}


def _text_of(result: types.CallToolResult) -> str:
    blocks = [each.resource if isinstance(each, types.EmbeddedResource) else each for each in result.content]
    texts = [each.text for each in blocks if isinstance(each, types.TextContent | types.TextResourceContents)]
    if (data := result.structured_content) is not None and not _repeats(data, texts):
        texts.append(json.dumps(data, ensure_ascii=False))
    for link in (each for each in blocks if isinstance(each, types.ResourceLink)):
        texts.append(f"Link to {link.name}: {link.uri} {link.description or ''}".strip())
    if blocks and not texts:
        raise ToolError("The result holds no text, and only text can be passed on.")
    return "\n".join(texts)


def _repeats(data: object, texts: list[str]) -> bool:
    """Most servers give their data as text too. The SDK wraps what is no object in `result`."""
    values: list[object] = []
    for text in texts:
        try:
            values.append(json.loads(text))
        except ValueError:
            values.append(text)
    same = [values, texts, *values, *texts]
    return bool(texts) and any(data in (each, {"result": each}) for each in same)
