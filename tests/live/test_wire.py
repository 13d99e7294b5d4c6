"""A real server takes what the adapters send, and they read what it answers."""

from pydantic import BaseModel

from agentgate.models import AnthropicModel, Message, Request, ToolResult, ToolSpec
from agentgate.models.vendors import resolve_model


class Weather(BaseModel):
    city: str


class Reading(BaseModel):
    values: dict[str, int]
    note: str | None = None


class Record(BaseModel):
    reading: Reading


def asking(text, cap, **tools):
    specs = tuple(
        ToolSpec(name=name, description=name.replace("_", " ").capitalize(), parameters=shape.model_json_schema())
        for name, shape in tools.items()
    )
    messages = (Message(role="user", text=text),)
    return Request(system="You are a helpful assistant.", messages=messages, tools=specs, max_output_tokens=cap)


async def test_a_tool_call_makes_the_round_trip(model_name, output_cap):
    request = asking("Call get_weather for the city Paris.", output_cap, get_weather=Weather)
    async with resolve_model(model_name).connect() as live:
        first = await live.respond(request)
        assert first.stop == "complete"
        assert [(call.name, call.arguments) for call in first.calls] == [("get_weather", {"city": "Paris"})]
        turn = Message(role="assistant", text=first.text, calls=first.calls, raw=first.raw)
        result = ToolResult(call_id=first.calls[0].id, name="get_weather", text="It is 17 degrees in Paris.")
        messages = (*request.messages, turn, Message(role="tool", results=(result,)))
        second = await live.respond(request.model_copy(update={"messages": messages}))
    print(model_name, repr(second.text), second.calls, second.usage)
    assert second.stop == "complete"
    assert second.text or second.calls
    assert second.usage.input_tokens > first.usage.input_tokens > 0


async def test_an_open_dict_behind_a_definition_is_filled(model_name, output_cap, small_model):
    arguments = '{"reading": {"values": {"depth": 4}}}'
    request = asking(f"Call save_reading with the arguments {arguments}", output_cap, save_reading=Record)
    model = resolve_model(model_name)
    if small_model:  # left to choose, it writes text on some processors, even at temperature 0
        choice = {"type": "any"} if isinstance(model, AnthropicModel) else "required"
        model = type(model)(model.name, options={"tool_choice": choice})
    reply = await model.respond(request)
    assert reply.calls, reply
    assert Record.model_validate(reply.calls[0].arguments).reading.values == {"depth": 4}


async def test_a_reply_stopped_at_the_cap_is_cut_off(model_name):
    reply = await resolve_model(model_name).respond(asking("Write a long story about a lighthouse.", 16))
    assert (reply.stop, reply.text) == ("cut_off", "")
