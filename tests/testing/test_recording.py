import asyncio
import hashlib
import json

import pytest

from agentgate import Documents, Drafter, Gate, InputError, Limits, UsageError, Verifier
from agentgate.testing import (
    FunctionModel,
    Recording,
    ScriptedModel,
    forbid_model_calls,
    honest_verifier,
    scripted_drafter,
)

POLICY = "Parcels ship from Leeds.\nBackups run weekly.\nReturns are free.\n"
TRUE = "Parcels ship from Leeds. Backups run weekly."
FALSE = "Parcels ship from York. Backups run weekly."
KEY = "sk-made-up-0123456789abcdef"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "recordings" / "run.json"


def run(recording, drafter=None, verifier=None, *, task="Answer.", policy=POLICY, instructions=""):
    with recording:
        drafter = recording.model(drafter or FunctionModel(None))
        verifier = recording.model(verifier or FunctionModel(None))
        gate = Gate(
            drafter=Drafter(drafter, instructions=instructions),
            verifier=Verifier(verifier, sources=[Documents({"policy.md": policy})]),
            limits=Limits(batch_size=1),
        )
        return gate.run_sync(task)


def record(path, verifier=None, **options):
    return run(Recording(path, record=True), scripted_drafter(FALSE, TRUE), verifier or honest_verifier(), **options)


def test_a_replay_gives_the_same_run_whichever_batch_came_first(path, tmp_path):
    honest = honest_verifier()

    async def first_batch_last(request):
        await asyncio.sleep(0.01 * ('"c1"' in request.messages[1].text))
        return await honest.respond(request)

    recorded, replayed = record(path, FunctionModel(first_batch_last)), run(Recording(path))
    assert (replayed.text, replayed.report.claims) == (recorded.text, recorded.report.claims)
    assert replayed.report.rounds == 2
    record(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"task": "Answer kindly."}, r"message 1 changed from .*Answer\..* to .*Answer kindly\."),
        ({"instructions": "Be brief."}, "the instructions changed from .*Be brief"),
        ({"policy": POLICY.replace("Leeds", "Hull")}, "message 1 changed from .*Leeds.* to .*Hull"),
        ({"drafter": "openai:other"}, "the model changed from .* to .*openai:other"),
    ],
)
def test_a_changed_request_fails_the_test_and_says_where(path, change, message):
    record(path)
    with pytest.raises(AssertionError, match=message):
        run(Recording(path), **change)


def test_a_real_adapter_is_recorded_without_its_key_and_replayed_without_it(path, httpx2_mock, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
    content = [
        {"type": "text", "text": f"I saw {KEY}."},
        {"type": "tool_use", "id": "t1", "name": "submit_draft", "input": {"text": TRUE, "claims": []}},
    ]
    usage = {"input_tokens": 50, "output_tokens": 7}
    route = httpx2_mock.post("http://127.0.0.1:9/v1/messages")
    route.respond(json={"content": content, "stop_reason": "tool_use", "usage": usage})
    run(Recording(path, record=True), "anthropic:claude-sonnet-5-6", honest_verifier())
    assert KEY in " ".join(route.calls.last.request.headers.values())
    assert KEY not in path.read_text()
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with forbid_model_calls():
        result = run(Recording(path), "anthropic:claude-sonnet-5-6")
    assert (result.body, result.report.usage["drafter"].input_tokens, route.call_count) == (TRUE, 50, 1)


def test_a_key_in_a_prompt_is_masked(path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", KEY)
    record(path, task=f"Use {KEY}.")
    assert KEY not in path.read_text()
    assert run(Recording(path), task=f"Use {KEY}.").body == TRUE


GENERATED = hashlib.sha1(b"recording").hexdigest()


@pytest.mark.parametrize("form", ['Use password="{}".', "Send\nAuthorization: Bearer {}", "Use ghp_{}."])
def test_a_secret_that_no_variable_holds_is_masked(path, form):
    record(path, task=form.format(GENERATED))
    assert GENERATED not in path.read_text()
    assert run(Recording(path), task=form.format(GENERATED[::-1] + "a1")).body == TRUE


def test_a_secret_in_a_reply_is_masked(path):
    run(Recording(path, record=True), scripted_drafter(f"Set API_KEY={GENERATED} first."), honest_verifier())
    assert GENERATED not in path.read_text()


def test_a_recording_that_holds_a_secret_unmasked_still_plays(path, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("agentgate.testing.recording._as_kept", str)
        record(path, task=f"Use ghp_{GENERATED}.")
    assert GENERATED in path.read_text()
    assert run(Recording(path), task=f"Use ghp_{GENERATED}.").body == TRUE


def test_a_failed_call_leaves_the_old_recording(path):
    record(path)
    before = path.read_bytes()
    with pytest.raises(AssertionError, match="Nothing was recorded"):
        record(path, ScriptedModel(ConnectionError("down")))
    assert path.read_bytes() == before


def test_the_format_has_a_version_and_survives_a_checkout_on_windows(path):
    record(path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert run(Recording(path)).body == TRUE
    path.write_text(json.dumps({**json.loads(path.read_bytes()), "agentgate_recording": 2}))
    with pytest.raises(InputError, match="format 1"):
        run(Recording(path))


def test_a_missing_file_or_block_is_named(path):
    with pytest.raises(InputError, match="--agentgate-record"):
        run(Recording(path))
    with pytest.raises(UsageError, match="`with` block"):
        Recording(path, record=True).model(honest_verifier())
