"""A Verifier that reads through an MCP server. Needs the extra `mcp`, and no key."""

import asyncio

from mcp import Client
from mcp.server import MCPServer

from agentgate import Drafter, Gate, Verdict, Verifier
from agentgate.integrations.mcp import mcp_tools
from agentgate.testing import scripted_drafter
from shop import POLICY, QUESTION, SCRIPTS, show

server = MCPServer("shop", log_level="ERROR")
policy = POLICY.read_text(encoding="utf-8")


@server.tool()
def read_policy() -> str:
    """The shop's policy."""
    return policy


class WordForWord(Verifier):
    """Stands in for a model: a claim passes if the policy has those very words."""

    async def judge(self, draft, claims, tools):
        text = (await tools.call("read_policy")).text
        return [
            Verdict(claim_id=claim.id, verdict="PASS" if claim.quote in text else "FAIL", quotes=[text])
            for claim in claims
        ]


async def main() -> None:
    async with Client(server) as client:
        verifier = WordForWord(tools=await mcp_tools(client, read=["read_policy"], read_only=True))
        for name, answers in SCRIPTS.items():
            show(name, await Gate(drafter=Drafter(scripted_drafter(*answers)), verifier=verifier).run(QUESTION))


asyncio.run(main())
