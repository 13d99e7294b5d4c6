"""Guarantees 4 and 5 in the tool layer: effects, the allowlist, limits and receipts."""

import asyncio
import hashlib
from dataclasses import replace
from typing import Annotated

import pytest
from pydantic import Field

from agentgate import Limits, StoreError, Toolbox, ToolError, UsageError, tool
from agentgate.core.errors import OutOfBounds
from agentgate.core.receipts import CUT_OFF, Excerpts, Passage
from agentgate.tools.meter import Meter
from agentgate.tools.toolbox import CALLER, allowed


async def echo(text: str, times: int = 1):
    """Say it again.

    Args:
        text: What to say.
    """
    return text * times


ECHO = tool(echo, effect="read")


def box(*tools, role="verifier", **limits):
    log = []
    meter = Meter(limits=Limits(**limits), record=log.append, mask=lambda text: text.replace("secret", "***"))
    return Toolbox(role, tools, meter), log


def giving(result):
    async def give():
        if isinstance(result, BaseException):
            raise result
        return result

    return tool(give, effect="read")


@pytest.mark.parametrize(
    ("role", "effects"),
    [("drafter", "read write"), ("verifier", "read"), ("critic", "read"), ("finalizer", "read emit")],
)
def test_each_role_takes_only_its_effects_and_undeclared_means_write(role, effects):
    declared = [(tool(effect=effect)(echo), effect) for effect in ("read", "write", "emit")]
    for given, effect in [*declared, (tool(echo), "write"), (tool()(echo), "write"), (echo, "write")]:
        if effect in effects:
            assert allowed(role, [given])["echo"].effect == effect
        else:
            with pytest.raises(UsageError, match="the tool echo"):
                Toolbox(role, [given], Meter())


@pytest.mark.parametrize("name", ["echo", "submit_draft", "submit_verdicts"])
def test_no_tool_can_take_anothers_name(name):
    with pytest.raises(UsageError, match=name):
        allowed("verifier", [ECHO, tool(echo, effect="read", name=name)])


def test_a_tool_that_cannot_work_is_refused():
    for make, why in [
        (lambda: tool(echo, effect="reads"), "effect"),
        (lambda: tool("read"), "not a function"),
        (lambda: tool(lambda: 1), "name"),
        (lambda: tool(lambda *all: 1, name="a"), "named parameters"),
        (lambda: tool(Unplain.use).parameters.schema, "JSON schema"),
    ]:
        with pytest.raises(UsageError, match=why):
            make()


class Unplain:
    def use(self: "Unplain"): ...


def test_the_schema_shows_all_but_hidden_parameters():
    parameters = tool(echo).parameters
    schema = parameters.schema
    assert (parameters.description, schema["required"]) == ("Say it again.", ["text"])
    assert [(each["type"], each.get("description")) for each in schema["properties"].values()] == [
        ("string", "What to say."),
        ("integer", None),
    ]
    assert list(ECHO.hiding("text").parameters.schema["properties"]) == ["times"]


async def test_a_model_cannot_set_a_hidden_parameter():
    sealed = ECHO.hiding("text").using(text="ab")
    tools, _ = box(sealed)
    assert ((await tools.call("echo", times=2)).text, await sealed()) == ("abab", "ab")
    assert not (await tools.call("echo", text="other")).ok


async def test_a_tool_can_be_given_its_caller():
    tools, _ = box(tool(lambda caller: caller.names, effect="read", name="who").hiding("caller").using(caller=CALLER))
    assert (await tools.call("who")).text == '["who"]'


async def test_every_call_leaves_a_receipt_and_one_outside_the_list_is_recorded():
    tools, log = box(ECHO)
    for name, arguments in [("echo", {"text": "hi"}), ("secret_write", {"text": "hi"}), ("echo", {"times": "marker"})]:
        await tools.call(name, **arguments)
    assert [(each.id, each.ok, each.passages) for each in tools.receipts] == [
        ("r1", True, None),
        ("r2", False, ()),
        ("r3", False, ()),
    ]
    assert (tools.receipts[0].text, tools.receipts[0].arguments) == ("hi", {"text": "hi"})
    assert "You have: echo." in tools.receipts[1].text
    assert "text: Field required" in tools.receipts[2].text
    assert "marker" not in tools.receipts[2].text
    tools._meter.flush()
    assert (log[0].kind, log[0].incident.tool, log[1].usage.tool_calls, len(log)) == ("tool_refused", "***_write", 2, 2)


@pytest.mark.parametrize(
    ("error", "recorded"),
    [
        (ToolError("secret"), []),
        (OutOfBounds("secret"), [("tool_refused", "***")]),
        (TimeoutError("secret"), [("tool_crashed", "TimeoutError: ***")]),
    ],
)
async def test_what_a_tool_raises_is_no_evidence(error, recorded):
    tools, log = box(giving(error))
    receipt = await tools.call("give")
    assert (receipt.ok, receipt.passages) == (False, ())
    assert [(each.kind, each.incident.reason) for each in log] == recorded


async def test_a_failing_store_is_not_taken_for_a_failing_tool():
    with pytest.raises(StoreError):
        await box(giving(StoreError("full")))[0].call("give")


async def test_a_tool_that_hangs_is_given_up():
    async def hang():
        await asyncio.sleep(0.5)

    tools, log = box(tool(hang, effect="read"), tool_seconds=0.001)
    assert not (await tools.call("hang")).ok
    assert "no answer within" in log[0].incident.reason


async def test_a_long_result_is_cut_between_tokens_with_its_passages():
    async def cut(result):
        return await box(giving(result), tool_output_chars=8)[0].call("give")

    assert [(await cut(text)).text for text in ("wait 300", "wait 3000", "wait 300 s")] == [
        *("wait 300", f"wait {CUT_OFF}", f"wait 300{CUT_OFF}")
    ]
    receipt = await cut(Excerpts("a b  3000", (Passage(0, 1, "a"), Passage(2, 9, "b"), Passage(5, 9, "c"))))
    assert receipt.passages == (Passage(0, 1, "a"), Passage(2, 5, "b"))


async def test_copied_arguments_are_left_off_the_receipt():
    tools, _ = box(replace(ECHO, copied=frozenset({"text"})))
    assert (await tools.call("echo", text="hi", times=1)).arguments == {"times": 1}


def test_which_calls_only_read():
    tools, _ = box(ECHO, tool(echo, name="save"), role="drafter")
    assert [tools.only_reads(name) for name in ("echo", "save", "unknown")] == [True, False, True]
    assert tools.offered()[0] is ECHO


async def test_a_bound_on_an_argument_is_enforced():
    async def pages(count: Annotated[int, Field(le=5)]):
        return count

    tools, _ = box(tool(pages, effect="read"))
    assert [(await tools.call("pages", count=count)).ok for count in (5, 6)] == [True, False]


@pytest.mark.parametrize("result", ["name \udc80", OSError("name \udc80")], ids=["result", "error"])
async def test_half_a_character_can_be_stored(result):
    tools, log = box(giving(result))
    assert (await tools.call("give")).text.endswith("name ?")
    await tools.call("\udc80")
    assert all(each.model_dump_json() for each in log)


GENERATED = hashlib.sha1(b"toolbox").hexdigest()


@pytest.mark.parametrize("role", ["drafter", "verifier", "critic", "finalizer"])
@pytest.mark.parametrize(
    "result",
    [
        f"DB_PASSWORD={GENERATED}",
        {"env": f'A=1\nAPI_KEY="{GENERATED}"', "api_key": GENERATED},
        Excerpts(f"Bearer {GENERATED}"),
        ToolError(f"No answer from redis://:{GENERATED}@cache"),
        OSError(f"No answer from redis://:{GENERATED}@cache"),
    ],
    ids=["text", "json", "excerpts", "miss", "crash"],
)
async def test_no_role_is_given_a_secret(role, result):
    tools, _ = box(giving(result), role=role)
    receipt = await tools.call(tools.names[0])
    assert GENERATED not in receipt.text and "█" * 40 in receipt.text


async def test_a_secret_is_masked_before_the_cut_and_in_the_arguments():
    tools, _ = box(ECHO, tool_output_chars=50)
    receipt = await tools.call("echo", text=f"redis://:{GENERATED}@cache.shop.test")
    assert GENERATED[:12] not in repr(receipt)


async def test_a_mask_is_not_written_over_its_secret():
    saved = []

    def save(text: str) -> None:
        saved.append(text)

    tools, _ = box(ECHO, save, role="drafter")
    assert (await tools.call("save", text="Done: ██████ 60%")).ok
    shown = await tools.call("echo", text=f"PORT=1\nAPI_KEY={GENERATED}")
    assert not (await tools.call("save", text=shown.text.replace("=1", "=2"))).ok
    assert saved == ["Done: ██████ 60%"]
