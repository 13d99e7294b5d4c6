"""Plays a coding assistant against `agentgate mcp`, with rules only. Needs the extra `mcp`, and no key."""

import asyncio
import json
import os
import sys
import tempfile

from mcp import Client, StdioServerParameters

from shop import POLICY

FALSE, TRUE = "Refunds are accepted within 60 days of delivery.", "Refunds are accepted within 30 days."


async def main(store: str) -> None:
    arguments = ["-m", "agentgate", "mcp", "--source", str(POLICY), "--store", store]
    async with Client(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))) as client:
        for name, drafts in {"learns": [FALSE, TRUE], "stubborn": [FALSE, FALSE, FALSE]}.items():
            for draft in drafts:
                answer = json.loads((await client.call_tool("check_draft", {"text": draft})).content[0].text)
            print(f"{name}: {answer['status']}")
            print(" ", answer.get("document", answer.get("next_action")).splitlines()[0])


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(os.path.join(folder, "runs.db")))
