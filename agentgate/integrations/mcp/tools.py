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
    return Tool(name, effect, call, _Declared(remote.description or "", remote.input_schema))


def _text_of(result: types.CallToolResult) -> str:
    blocks = [each.resource if isinstance(each, types.EmbeddedResource) else each for each in result.content]
    texts = [each.text for each in blocks if isinstance(each, types.TextContent | types.TextResourceContents)]
    if not texts and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    if blocks and not texts:
        raise ToolError("The result holds no text, and only text can be passed on.")
    return "\n".join(texts)
