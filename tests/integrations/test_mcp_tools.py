import pytest
from mcp import Client, types
from mcp.server import MCPServer
from mcp.server.lowlevel import Server
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from agentgate import Drafter, UsageError, Verifier
from agentgate.integrations.mcp import mcp_tools
from agentgate.testing import ScriptedModel, call, claims_in
from tests.integrations.shop import TRUE


@pytest.fixture
def server():
    server = MCPServer("shop")
    server.wiped = False

    @server.tool(name="policy.read")
    def read(topic: str) -> str:
        """Read a policy."""
        if topic != "shipping":
            raise ToolError(f"No such policy, though {TRUE}")
        return f"{TRUE} Delivery takes two days."

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def wipe() -> str:
        server.wiped = True
        return "Done."

    return server


def passing(*calls):
    def submit(request):
        verdicts = [{"claim_id": each.id, "verdict": "PASS", "quotes": [TRUE]} for each in claims_in(request)]
        return call("submit_verdicts", verdicts=verdicts)

    return ScriptedModel(calls, submit, submit, submit)


async def test_only_what_the_user_names_reads_whatever_the_server_hints(server):
    async with Client(server) as client:
        tools = await mcp_tools(client, read=["policy.read"], prefix="shop_")
    assert {each.name: each.effect for each in tools} == {"shop_policy_read": "read", "shop_wipe": "write"}
    Drafter(ScriptedModel(), tools=tools)
    with pytest.raises(UsageError, match="shop_wipe"):
        Verifier(ScriptedModel(), tools=tools)


async def test_a_named_tool_backs_a_pass_and_no_other_can_be_called(server):
    model = passing(call("policy_read", topic="shipping"), call("wipe"))
    async with Client(server) as client:
        report = await Verifier(model, tools=await mcp_tools(client, read=["policy.read"], read_only=True)).check(TRUE)
    assert [claim.verdict for claim in report.claims] == ["PASS"]
    assert ([each.tool for each in report.refused_calls], server.wiped) == (["wipe"], False)
    [spec] = [each for each in model.requests[0].tools if each.name == "policy_read"]
    assert (spec.description, spec.parameters["required"]) == ("Read a policy.", ["topic"])


@pytest.mark.parametrize("arguments", [{"topic": "other"}, {"subject": "shipping"}])
async def test_a_servers_error_is_no_evidence(server, arguments):
    model = passing(call("policy_read", **arguments))
    async with Client(server) as client:
        report = await Verifier(model, tools=await mcp_tools(client, read=["policy.read"], read_only=True)).check(TRUE)
    assert model.requests[1].messages[-1].results[0].is_error
    assert report.status == "blocked"


async def test_a_sync_call_that_blocks_the_clients_loop_does_not_hang(server):
    model = passing(call("policy_read", topic="shipping"))
    async with Client(server) as client:
        Verifier(model, tools=await mcp_tools(client, read=["policy.read"], read_only=True)).check_sync(TRUE)
    assert "not run_sync" in model.requests[1].messages[-1].results[0].text


async def test_names_are_checked(server):
    async with Client(server) as client:
        with pytest.raises(UsageError, match=r"no tool 'policy'\. It has: policy\.read, wipe"):
            await mcp_tools(client, read=["policy"])
        with pytest.raises(UsageError, match="only its word"):
            await mcp_tools(client, read_only=True)


def serving(schema=None, **result):
    async def list_tools(context, parameters):
        return types.ListToolsResult(tools=[types.Tool(name="find", input_schema=schema or {"type": "object"})])

    async def call_tool(context, request):
        return types.CallToolResult(**result)

    return Client(Server("shop", on_list_tools=list_tools, on_call_tool=call_tool))


@pytest.mark.parametrize(
    ("content", "data", "expected"),
    [
        ("Found one.", {"depot": "Leeds"}, 'Found one.\n{"depot": "Leeds"}'),
        ('{"depot":"Leeds"}', {"depot": "Leeds"}, '{"depot":"Leeds"}'),
        ("Leeds", {"result": "Leeds"}, "Leeds"),
        (types.ResourceLink(name="policy", uri="shop://policy"), None, "Link to policy: shop://policy"),
    ],
)
async def test_data_and_links_are_passed_on_once(content, data, expected):
    block = types.TextContent(text=content) if isinstance(content, str) else content
    async with serving(content=[block], structured_content=data) as client:
        [find] = await mcp_tools(client)
        assert await find() == expected


@pytest.mark.parametrize("key", ["anyOf", "oneOf", "allOf"])
async def test_alternatives_at_the_top_of_a_schema_become_one_object(key):
    by_id, by_name = ({"properties": {name: {"type": "string"}}, "required": [name]} for name in ("id", "name"))
    async with serving(
        {"type": "object", key: [by_id, {"$ref": "#/$defs/Name"}], "$defs": {"Name": by_name}}
    ) as client:
        [find] = await mcp_tools(client)
    schema = find.parameters.schema
    assert (key in schema, "required" in schema, list(schema["properties"])) == (False, False, ["id", "name"])
