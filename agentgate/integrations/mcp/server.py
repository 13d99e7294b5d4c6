"""The gate as an MCP server, with which an assistant checks its own drafts and records findings."""

import json
import shlex
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from typing import Any

from agentgate import AgentgateError, Gate, Result, Store, Tool, ToolError, tool
from agentgate.findings import Ledger, record_finding_tool
from agentgate.integrations.extras import needs_extra
from agentgate.integrations.session import Session

with needs_extra("mcp"):
    from mcp import MCPError, types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server

_INSTRUCTIONS = (
    "Before you hand over a document that states facts, pass it to check_draft, and hand over only the `document` "
    "that comes back. Finish your edits first: a file that changes between two attempts is not evidence, unless "
    "the answer invites you to mend the code. A FAIL is remembered for the whole session. "
    "Correct or delete the statement: rewording will not do."
)
_LISTED_AT_ONCE = 100
_CLAIM_FIELDS = {"id", "line", "column", "quote", "verdict", "reason", "actual", "why", "evidence"}


class ServerTools:
    """The tools that the server offers. None takes a source, a run or a person's decision."""

    def __init__(self, gate: Gate, session: str, ledger: Ledger, on_finding: Callable[[], object]) -> None:
        self._gate = gate
        self._session = Session(gate, session)
        self._ledger = ledger
        self._on_finding = on_finding
        self._recorder = record_finding_tool(ledger)
        self._toolbox = gate.toolbox(self._recorder)  # a finding may cite any read of the session
        own = [tool(self.check_draft), tool(self.draft_status, effect="read"), tool(self.list_findings, effect="read")]
        self._own = {each.name: each for each in own}
        self.tools = [*own, *self._toolbox.offered()]

    def reaches_out(self, offered: Tool) -> bool:
        """Only a check can, by fetching the draft's links."""
        return offered.name == "check_draft" and any(each.web_client for each in self._gate.sources)

    async def call(self, name: str, arguments: Mapping[str, Any]) -> str:
        if chosen := self._own.get(name):
            return json.dumps(await chosen(**chosen.parameters.validate(arguments)), ensure_ascii=False)
        receipt = await self._toolbox.call(name, **arguments)
        if name == self._recorder.name:
            self._on_finding()
        if not receipt.ok:
            raise ToolError(receipt.text)
        return receipt.text

    async def check_draft(self, text: str) -> dict[str, Any]:
        """Check every fact of a draft against the sources. Gives the `document` to hand over, or what blocks it.

        Each blocked draft uses one attempt. After the last, a person decides on that draft.

        Args:
            text: The whole draft, as Markdown or plain text.
        """
        result, is_about_it = await self._session.check(text)
        if not is_about_it:
            raise ToolError(f"This draft was not checked: an earlier one waits for a person. {self._advice(result)}")
        return self._answer(result)

    async def draft_status(self) -> dict[str, Any]:
        """How the last draft stands, and its `document` if it has been let out, as by a person. Uses no attempt."""
        result = await self._session.standing()
        return self._answer(result) if result else {"status": "none", "next_action": "Call check_draft."}

    async def list_findings(self) -> dict[str, Any]:
        """The recorded findings in report order, each with the tier that it keeps and why."""
        return self._ledger.report().model_dump(mode="json", exclude={"findings": {"__all__": {"receipt": {"text"}}}})

    def _answer(self, result: Result) -> dict[str, Any]:
        report = result.report
        status = "blocked" if report.decision == "revise" else report.status
        answer = {"run_id": report.run_id, "status": status, "summary": report.summary}
        if result.status == "emitted":
            return {**answer, "document": result.text}
        blocking = [claim for claim in report.claims if claim.blocks][:_LISTED_AT_ONCE]
        details = {
            "attempts_left": report.retries_left if status == "blocked" else None,
            "blocking": [each.model_dump(mode="json", include=_CLAIM_FIELDS, exclude_none=True) for each in blocking],
            "failed_checks": [each.model_dump(mode="json", exclude_none=True) for each in report.checks if each.blocks],
            "changed_by_you_so_not_evidence": sorted(result.state.written_paths)[:_LISTED_AT_ONCE],
            "notes": report.notes,
            "error": report.error and report.error.message,
        }
        return {**answer, "next_action": self._advice(result), **{key: each for key, each in details.items() if each}}

    def _advice(self, result: Result) -> str:
        if result.report.decision == "revise":
            return f"Do not use this draft. {self._session.how_to_mend} Leave the rest, and call check_draft again."
        if result.status == "rejected":
            return "Do not use this draft: a person rejected it."
        if result.status != "needs_human" and not result.state.with_person:
            return "The check did not finish, and used no attempt. Call check_draft again with the same text."
        store = self._gate.store
        command = ["agentgate", "review" if result.status == "needs_human" else "resume", result.run_id]
        command += ["--store", store.location] if isinstance(store, Store) else []
        return (
            f"Do not use the draft. {result.report.next_action} "
            f"Ask the user to run `{shlex.join(command)}`, and never run it yourself. Then call draft_status."
        )


def server_for(served: ServerTools) -> Server[Any]:
    async def list_tools(context: object, parameters: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(each, served.reaches_out(each)) for each in served.tools])

    async def call_tool(context: object, request: types.CallToolRequestParams) -> types.CallToolResult:
        if request.name not in (names := [each.name for each in served.tools]):
            raise MCPError(types.INVALID_PARAMS, f"There is no such tool. There are: {', '.join(names)}.")
        try:
            text, is_error = await served.call(request.name, request.arguments or {}), False
        except AgentgateError as error:
            text, is_error = str(error), True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)

    return Server("agentgate", instructions=_INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool)


def _described(each: Tool, reaches_out: bool) -> types.Tool:
    return types.Tool(
        name=each.name,
        description=each.parameters.description,
        input_schema=each.parameters.schema,
        annotations=types.ToolAnnotations(
            read_only_hint=each.effect == "read", destructive_hint=False, open_world_hint=reaches_out
        ),
    )


async def serve(served: ServerTools) -> None:
    """Until standard input ends. Meanwhile the SDK sends whatever else is printed to standard error."""
    server = server_for(served)
    async with stdio_server() as (incoming, outgoing):
        with redirect_stdout(sys.stderr):  # what stayed in Python's buffer would reach the wire at exit
            await server.run(incoming, outgoing, server.create_initialization_options())
