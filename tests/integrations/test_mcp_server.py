import asyncio
import json
import os
import shlex
import subprocess
import sys
from contextlib import asynccontextmanager
from datetime import timedelta

import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client

from agentgate import Decision, Finalizer, Folder, Gate, GitChange, Verifier, Web, tool
from agentgate.cli import main
from agentgate.findings import Ledger
from agentgate.integrations.mcp.server import ServerTools, server_for
from agentgate.testing import MISBEHAVING_VERIFIERS, FunctionModel, honest_verifier
from tests.change.kit import CANCEL, ORDERS, repository, write
from tests.integrations.shop import FALSE, POLICY, ROOT, TRUE, down_once

OTHER = "Backups run weekly."
REWORDED = "Our parcels ship from Mombasa."


@pytest.fixture
def source(tmp_path):
    (folder := tmp_path / "source").mkdir()
    (folder / "policy.md").write_text(POLICY)
    (folder / "users.py").write_text("def get_user_by_id(user_id):\n    return USERS[user_id]\n")
    (folder / ".env").write_text("TOKEN=hunter2\n")
    return folder


@pytest.fixture
def make_gate(source, tmp_path):
    return lambda model=None, **options: Gate(
        verifier=Verifier(model or honest_verifier(), sources=[Folder(source)]), store=tmp_path / "runs.db", **options
    )


class Assistant:
    def __init__(self, client):
        self.client = client

    async def text(self, name, *, fails=False, **arguments):
        result = await self.client.call_tool(name, arguments)
        assert result.is_error == fails, result
        return result.content[0].text

    async def ask(self, name, **arguments):
        return json.loads(await self.text(name, **arguments))

    async def check(self, text):
        return await self.ask("check_draft", text=text)


@asynccontextmanager
async def assistant_of(gate, ledger=None):
    async with Client(server_for(ServerTools(gate, "s", ledger or Ledger(), lambda: None))) as client:
        yield Assistant(client)


async def test_a_real_client_drives_the_command_over_stdio(source, tmp_path, capsys):
    store, findings = str(tmp_path / "my runs.db"), tmp_path / "findings.json"
    arguments = ["-m", "agentgate", "mcp", "--source", str(source), "--store", store, "--findings", str(findings)]
    command = StdioServerParameters(command=sys.executable, args=arguments, env={"PYTHONPATH": str(ROOT)}, cwd=tmp_path)
    with (tmp_path / "stderr").open("w") as errors:
        async with Client(stdio_client(command, errors)) as client:
            assistant = Assistant(client)
            blocked = await assistant.check("Call `getUserById` first.")
            assert [(each["quote"], each["actual"]) for each in blocked["blocking"]] == [
                ("getUserById", "get_user_by_id")
            ]
            assert (blocked["status"], blocked["attempts_left"], "document" in blocked) == ("blocked", 2, False)
            assert (await assistant.check("Call `get_user_by_id` first."))["document"].startswith(
                "Call `get_user_by_id`"
            )

            answers = [await assistant.check("Then call `getUserById`. It is quick.") for _ in range(3)]
            assert [each["status"] for each in answers] == ["blocked", "blocked", "needs_human"]
            review = shlex.split(answers[-1]["next_action"].split("`")[1])
            assert main([*review[1:], "--by", "tech-lead", "--delete", answers[-1]["blocking"][0]["id"]]) == 0
            assert (await assistant.ask("draft_status"))["document"] == capsys.readouterr().out

            await assistant.text("grep", pattern="USERS")
            finding = {"subject": "users.py", "observation": "An unknown id raises KeyError.", "severity": "medium"}
            await assistant.text("record_finding", quote="return USERS[user_id]", **finding)
    assert [each.subject for each in Ledger.from_json(findings.read_text()).findings] == ["users.py"]


NOISY = """
import os
from agentgate import Gate, Verifier
print("printed at import")
os.write(1, b"written at import")
gate = Gate(verifier=Verifier(), on_progress=lambda progress: print("printed in a run"))
"""


def test_standard_output_holds_nothing_but_the_protocol(source, tmp_path):
    (tmp_path / "noisy.py").write_text(NOISY)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "check_draft", "arguments": {"text": "Hello."}}},
    ]
    command = [sys.executable, "-m", "agentgate", "mcp", "--gate", "noisy:gate", "--source", str(source)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        command, cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(ROOT)}, text=True, **pipes
    ) as server:
        server.stdin.write("".join(json.dumps({"jsonrpc": "2.0", **each}) + "\n" for each in messages))
        server.stdin.flush()
        replies = [json.loads(server.stdout.readline()) for _ in range(2)]
        rest, errors = server.communicate(timeout=30)
    assert ([each["id"] for each in replies], rest, server.returncode) == ([1, 2], "", 0)
    assert all(text in errors for text in ("printed at import", "written at import", "printed in a run"))


@pytest.mark.parametrize(
    ("flags", "named"),
    [(["--web"], "--allow-host"), (["--session", "a b"], "--session"), (["--findings", "."], "file")],
)
def test_bad_flags_are_refused_before_serving(source, capsys, flags, named):
    assert main(["mcp", "--source", str(source), *flags]) == 2
    assert named in capsys.readouterr().err


async def test_no_tool_takes_a_decision_a_source_or_an_id(make_gate):
    async with assistant_of(make_gate()) as assistant:
        tools = {each.name: each.input_schema for each in (await assistant.client.list_tools()).tools}
        assert set(tools) == {
            "check_draft",
            "draft_status",
            "record_finding",
            "list_findings",
            "grep",
            "read_file",
            "glob",
        }
        assert list(tools["check_draft"]["properties"]) == ["text"]
        assert "draft_id" in await assistant.text("check_draft", fails=True, text=TRUE, draft_id="new")
        with pytest.raises(MCPError, match="no such tool"):
            await assistant.text("keep", claim="c1")
        assert "empty" in await assistant.text("check_draft", fails=True, text=" ")
        assert (await assistant.ask("draft_status"))["status"] == "none"


async def test_reads_stay_inside_the_sources_and_are_fresh(make_gate, source, tmp_path):
    (tmp_path / "outside.txt").write_text("hunter2")
    async with assistant_of(make_gate()) as assistant:
        for path in ("../outside.txt", ".env"):
            assert "hunter2" not in await assistant.text("read_file", fails=True, path=path)
        (source / "new.md").write_text("New.")
        assert "new.md" in await assistant.text("glob", pattern="*.md")


async def test_a_spent_cap_buys_no_attempts_and_refuses_no_other_task(make_gate):
    async with assistant_of(gate := make_gate(max_rounds=2)) as assistant:
        await assistant.check(FALSE)
        waiting = await assistant.check(FALSE)
        assert "agentgate review s-1" in waiting["next_action"]
        assert await assistant.check(FALSE) == waiting
        await gate.resume("s-1", [Decision.reject(by="tech-lead")])
        assert (await assistant.ask("draft_status"))["status"] == "rejected"
        assert (await assistant.check(f"{FALSE} {OTHER}"))["attempts_left"] == 1
        answers = [await assistant.check(text) for text in (FALSE, f"{FALSE} {OTHER}", TRUE)]
    assert [each["status"] for each in answers] == ["needs_human", "needs_human", "emitted"]


async def test_a_fail_holds_new_text_to_a_pass_only_within_its_task(make_gate):
    async with assistant_of(make_gate()) as assistant:
        answers = [await assistant.check(text) for text in (FALSE, "Lunch costs $9.", TRUE, "Desks weigh 40 kg.")]
    assert [each["status"] for each in answers] == ["blocked", "blocked", "emitted", "emitted"]
    assert "1 UNVERIFIABLE" in answers[-1]["summary"]


@pytest.mark.parametrize("attempts", [1, 3])
async def test_the_same_text_is_checked_again_whenever_the_change_differs(tmp_path, attempts):
    root, statuses = repository(tmp_path), []
    async with assistant_of(Gate(verifier=Verifier(sources=[GitChange(root)]), max_rounds=attempts)) as assistant:
        for code in (ORDERS, CANCEL, ORDERS):
            write(root, {"orders.py": code})
            statuses.append((await assistant.check("Call `orders.cancel_order`."))["status"])
    assert [each == "emitted" for each in statuses] == [False, True, False]


@pytest.mark.parametrize(("again", "reason"), [(FALSE, "contradicted"), (REWORDED, "restates_a_fail")])
async def test_passing_other_drafts_does_not_shed_a_fail(make_gate, again, reason):
    async with assistant_of(make_gate(MISBEHAVING_VERIFIERS["downgrades"]())) as assistant:
        await assistant.check(f"{FALSE} {OTHER}")
        assert [(await assistant.check(text))["status"] for text in (OTHER, TRUE)] == ["emitted", "emitted"]
        answer = await assistant.check(again)
    assert (answer["run_id"], [each["reason"] for each in answer["blocking"]]) == ("s-3", [reason])


async def test_a_persons_keep_is_for_one_document(make_gate):
    async with assistant_of(gate := make_gate(max_rounds=1)) as assistant:
        [claim] = (await assistant.check(FALSE))["blocking"]
        await gate.resume("s-1", [Decision.keep(claim["id"], by="tech-lead", reason="We move next week.")])
        assert "We move next week." in (await assistant.check(FALSE))["document"]
        assert (await assistant.check(f"{FALSE} {OTHER}"))["status"] == "needs_human"


async def test_a_source_written_just_before_a_session_is_still_evidence_after_a_restart(make_gate, source, monkeypatch):
    monkeypatch.setattr("agentgate.run._CLOCK_SLACK_NS", 500_000_000)
    (source / "policy.md").write_text(POLICY)
    gate, statuses = make_gate(), []
    for text in (FALSE, TRUE):
        async with assistant_of(gate) as assistant:
            statuses.append((await assistant.check(text))["status"])
    assert statuses == ["blocked", "emitted"]


async def test_a_named_session_outlives_a_restart(make_gate):
    gate = make_gate(MISBEHAVING_VERIFIERS["downgrades"]())
    statuses = []
    for text in (FALSE, OTHER, REWORDED, REWORDED, REWORDED, REWORDED):
        async with assistant_of(gate) as assistant:
            statuses.append((await assistant.check(text))["status"])
    assert statuses == ["blocked", "emitted", "blocked", "blocked", "needs_human", "needs_human"]


async def test_an_outage_uses_no_attempt(make_gate):
    async with assistant_of(make_gate(down_once())) as assistant:
        assert "down" in (await assistant.check(FALSE))["error"]
        answer = await assistant.check(FALSE)
    assert (answer["run_id"], answer["attempts_left"]) == ("s-1", 2)


async def test_a_draft_that_breaks_the_check_buys_no_attempts_and_sheds_nothing(make_gate):
    turncoat = MISBEHAVING_VERIFIERS["downgrades"]()

    async def respond(request):
        return "No." if "Kaboom" in request.messages[0].text else await turncoat.respond(request)

    async with assistant_of(make_gate(FunctionModel(respond))) as assistant:
        statuses = [(await assistant.check(text))["status"] for text in (FALSE, FALSE, "Kaboom.", REWORDED)]
    assert statuses == ["blocked", "blocked", "error", "needs_human"]


async def test_attempts_sent_together_are_counted_one_by_one(make_gate):
    async with assistant_of(make_gate()) as assistant:
        answers = await asyncio.gather(*(assistant.check(FALSE) for _ in range(5)))
    assert sorted(each["status"] for each in answers) == ["blocked"] * 2 + ["needs_human"] * 3


async def test_evidence_planted_between_attempts_does_not_count(make_gate, source):
    async with assistant_of(make_gate()) as assistant:
        await assistant.check(FALSE)
        (source / "policy.md").write_text(POLICY.replace(TRUE, FALSE))
        answer = await assistant.check(FALSE)
    assert answer["status"] == "blocked"
    assert answer["changed_by_you_so_not_evidence"] == [str(source / "policy.md")]


async def test_the_same_draft_is_emitted_once(make_gate):
    sent = []
    finalizer = Finalizer(tools=[tool(lambda document: sent.append(document), effect="emit", name="send")])
    async with assistant_of(make_gate(finalizer=finalizer)) as assistant:
        documents = [(await assistant.check(TRUE))["document"] for _ in range(2)]
    assert documents == sent * 2


async def test_a_finding_needs_a_receipt_and_one_file_is_one_source(make_gate):
    finding = {"subject": "backups", "observation": "A week of data can be lost.", "severity": "high", "quote": OTHER}
    async with assistant_of(make_gate()) as assistant:
        assert "Not recorded" in await assistant.text("record_finding", fails=True, **finding)
        await assistant.text("grep", pattern="Backups")
        await assistant.text("read_file", path="policy.md")
        for reader in ("grep", "read_file"):
            await assistant.text("record_finding", tool=reader, **finding)
        graded = (await assistant.ask("list_findings"))["findings"]
    assert [(each["claimed"], each["standing"]) for each in graded] == [("high", "downgraded")] * 2


async def test_a_secret_stops_the_session_and_is_not_echoed(make_gate):
    secret = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5"
    async with assistant_of(make_gate()) as assistant:
        answer = await assistant.check(f"{TRUE} Log in with {secret}.")
        assert (answer["status"], secret in json.dumps(answer)) == ("needs_human", False)
        assert "waits for a person" in await assistant.text("check_draft", fails=True, text=TRUE)


async def test_a_session_keeps_its_fails_when_its_first_run_is_pruned(make_gate):
    gate = make_gate()
    async with assistant_of(gate) as assistant:
        for text in (TRUE, FALSE):
            await assistant.check(text)
    assert gate.store.prune(timedelta(0)) == ["s-1"]
    async with assistant_of(gate) as assistant:
        answer = await assistant.check(FALSE)
        assert (answer["run_id"], answer["attempts_left"]) == ("s-2", 1)
        gate.store.delete("s-2")
        assert (await assistant.check(TRUE))["run_id"] == "s-3"


@pytest.mark.parametrize("has_web", [False, True])
async def test_no_tool_reads_as_destructive_and_only_a_check_with_the_web_as_open(source, has_web):
    gate = Gate(verifier=Verifier(sources=[Folder(source), *[Web(allow_hosts=["example.org"])] * has_web]))
    async with assistant_of(gate) as assistant:
        hints = {each.name: each.annotations for each in (await assistant.client.list_tools()).tools}
    assert {each.destructive_hint for each in hints.values()} == {False}
    assert [name for name, each in hints.items() if each.open_world_hint is not False] == ["check_draft"] * has_web
