"""The three APIs as a server sees them, so that one test can run against each."""

import json
from dataclasses import dataclass

import anthropic
import httpx
import openai

from agentgate.models import AnthropicModel, Message, OpenAIChatModel, OpenAIModel, Request

URL = "http://127.0.0.1:9"
HELLO = Request(system="Be brief.", messages=(Message(role="user", text="Hello"),))


def as_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


class Messages:
    prefix, adapter, path, base = "anthropic", AnthropicModel, "/v1/messages", ""
    key_variable, url_variable = "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"
    sync_client, async_client = anthropic.Anthropic, anthropic.AsyncAnthropic
    cap = "max_tokens"

    def reply(self, text="", calls=(), tokens=(10, 5), **fields):
        content = [{"type": "text", "text": text}] if text else []
        content += [{"type": "tool_use", "id": id, "name": name, "input": arguments} for id, name, arguments in calls]
        usage = tokens and {"input_tokens": tokens[0], "output_tokens": tokens[1]}
        return {"content": content, "stop_reason": "tool_use" if calls else "end_turn", "usage": usage, **fields}

    def ended(self, how, **reply):
        return self.reply(**reply, stop_reason={"cut_off": "max_tokens"}.get(how, how))

    def _blocks(self, body, kind, role):
        return [b for turn in body["messages"] if turn["role"] == role for b in turn["content"] if b["type"] == kind]

    def user_texts(self, body):
        return [block["text"] for block in self._blocks(body, "text", "user")]

    def calls(self, body):
        return [(b["id"], b["name"], b["input"]) for b in self._blocks(body, "tool_use", "assistant")]

    def results(self, body):
        return [(b["tool_use_id"], b["content"]) for b in self._blocks(body, "tool_result", "user")]

    def schemas(self, body):
        return {tool["name"]: tool["input_schema"] for tool in body["tools"]}


class Responses:
    prefix, adapter, path, base = "openai", OpenAIModel, "/v1/responses", "/v1"
    key_variable, url_variable = "OPENAI_API_KEY", "OPENAI_BASE_URL"
    sync_client, async_client = openai.OpenAI, openai.AsyncOpenAI
    cap = "max_output_tokens"

    def reply(self, text="", calls=(), tokens=(10, 5), **fields):
        said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        output = [said] if text else []
        for id, name, arguments in calls:
            output.append({"type": "function_call", "call_id": id, "name": name, "arguments": as_text(arguments)})
        usage = tokens and {"input_tokens": tokens[0], "output_tokens": tokens[1]}
        return {"output": output, "status": "completed", "error": None, "usage": usage, **fields}

    def ended(self, how, **reply):
        if reason := {"cut_off": "max_output_tokens", "refusal": "content_filter"}.get(how):
            return self.reply(**reply, status="incomplete", incomplete_details={"reason": reason})
        return self.reply(**reply, status=how)

    def user_texts(self, body):
        return [item["content"] for item in body["input"] if item.get("role") == "user"]

    def calls(self, body):
        calls = [item for item in body["input"] if item.get("type") == "function_call"]
        return [(call["call_id"], call["name"], json.loads(call["arguments"])) for call in calls]

    def results(self, body):
        return [(item["call_id"], item["output"]) for item in body["input"] if "output" in item]

    def schemas(self, body):
        return {tool["name"]: tool["parameters"] for tool in body["tools"]}


class Chat:
    prefix, adapter, path, base = "openai-chat", OpenAIChatModel, "/v1/chat/completions", "/v1"
    key_variable, url_variable = "OPENAI_API_KEY", "OPENAI_BASE_URL"
    sync_client, async_client = openai.OpenAI, openai.AsyncOpenAI
    cap = "max_tokens"

    def reply(self, text="", calls=(), tokens=(10, 5), **fields):
        sent = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": as_text(arguments)}}
            for id, name, arguments in calls
        ]
        message = {"role": "assistant", "content": text or None, "tool_calls": sent or None}
        usage = tokens and {"prompt_tokens": tokens[0], "completion_tokens": tokens[1]}
        choice = {"message": message, "finish_reason": "tool_calls" if calls else "stop"}
        return {"choices": [choice], "usage": usage, **fields}

    def ended(self, how, **reply):
        body = self.reply(**reply)
        body["choices"][0]["finish_reason"] = {"cut_off": "length", "refusal": "content_filter"}.get(how, how)
        return body

    def user_texts(self, body):
        return [message["content"] for message in body["messages"] if message["role"] == "user"]

    def calls(self, body):
        calls = [call for message in body["messages"] for call in message.get("tool_calls", ())]
        return [(call["id"], call["function"]["name"], json.loads(call["function"]["arguments"])) for call in calls]

    def results(self, body):
        return [(each["tool_call_id"], each["content"]) for each in body["messages"] if each["role"] == "tool"]

    def schemas(self, body):
        return {tool["function"]["name"]: tool["function"]["parameters"] for tool in body["tools"]}


MESSAGES, RESPONSES, CHAT = APIS = (Messages(), Responses(), Chat())


@dataclass
class Server:
    """One API's route. It gives its answers in order, and repeats the last."""

    route: object

    def answer(self, *answers):
        waiting = list(answers)

        def respond(request):
            answer = waiting.pop(0) if len(waiting) > 1 else waiting[0]
            self.bodies.append(json.loads(request.content))
            if isinstance(answer, Exception):
                raise answer
            if callable(answer):
                answer = answer(self.bodies[-1])
            return answer if isinstance(answer, httpx.Response) else httpx.Response(200, json=answer)

        self.bodies = []
        self.route.side_effect = respond
        return self
