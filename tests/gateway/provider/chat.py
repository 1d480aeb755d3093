"""OpenAI's Chat Completions."""

import json
from collections.abc import Iterator
from typing import Any

from openai.types.chat import CompletionCreateParams

from .exchange import (
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    Json,
    Reply,
    Request,
    new_id,
    pieces,
    require,
    text_of,
)
from .shapes import Shape, check_strict, check_tools

# Clients send back the whole of a reply's message.
SHAPE = Shape(
    CompletionCreateParams,
    ["annotations", "parsed", "parsed_arguments", "index", "name", "tool_calls"],
)
MAX_CALL_ID_LENGTH = 64
USAGE = {
    "prompt_tokens": INPUT_TOKENS,
    "completion_tokens": OUTPUT_TOKENS,
    "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
}


class ChatCompletions:
    def error(self, message: str) -> Json:
        return {
            "error": {
                "message": message,
                "type": "invalid_request_error",
                "param": None,
                "code": None,
            }
        }

    def read(self, body: Json) -> Request:
        SHAPE.check(body)
        require(body.get("stream") or not body.get("stream_options"), "stream_options needs stream")
        require(body.get("tools") != [], "tools: an empty array")
        for key in ("tool_choice", "parallel_tool_calls"):
            require(key not in body or "tools" in body, f"{key} is only allowed with tools")
        tools = [tool["function"] for tool in body.get("tools", [])]
        check_tools([(t["name"], t.get("parameters"), bool(t.get("strict"))) for t in tools])
        answer = body.get("response_format", {}).get("json_schema", {})
        if answer.get("strict"):
            check_strict("response_format", answer["schema"])

        request = Request(body, tools=[tool["name"] for tool in tools])
        request.history = [tools, *body["messages"]]
        unanswered: set[str] = set()
        for message in body["messages"]:
            role, text = message["role"], text_of(message.get("content"))
            if role == "tool":
                answered = message["tool_call_id"]
                require(answered in unanswered, f"{answered} answers no preceding tool call")
                unanswered.remove(answered)
                request.results[answered] = text
                continue
            require(not unanswered, f"These tool calls have no response: {unanswered}")
            if role == "assistant":
                unanswered = read_calls(message, request)
            elif role == "user":
                request.user_turns.append(text)
            else:
                request.instructions += text
        require(not unanswered, f"These tool calls have no response: {unanswered}")
        return request

    def write(self, request: Request, reply: Reply) -> Json:
        message: Json = {"role": "assistant", "content": reply.text or None, "refusal": None}
        if reply.calls:
            message["tool_calls"] = [
                {
                    "id": f"call_{call.id}",
                    "type": "function",
                    "function": {"name": call.name, "arguments": call.written},
                }
                for call in reply.calls
            ]
        finish = "tool_calls" if reply.calls else "stop"
        return {
            "id": new_id("chatcmpl-"),
            "object": "chat.completion",
            "created": 1,
            "model": request.body["model"],
            "choices": [
                {"index": 0, "message": message, "logprobs": None, "finish_reason": finish}
            ],
            "usage": USAGE,
        }

    def stream(self, request: Request, whole: Json) -> Iterator[str]:
        def chunk(**fields: Any) -> str:
            common = {key: whole[key] for key in ("id", "created", "model")}
            return f"data: {json.dumps(common | {'object': 'chat.completion.chunk'} | fields)}\n\n"

        def delta(finish: str | None = None, **fields: Any) -> str:
            return chunk(choices=[{"index": 0, "delta": fields, "finish_reason": finish}])

        (choice,) = whole["choices"]
        yield delta(role="assistant", content="")
        for piece in pieces(choice["message"]["content"] or ""):
            yield delta(content=piece)
        for index, call in enumerate(choice["message"].get("tool_calls", [])):
            named = call["function"] | {"arguments": ""}
            yield delta(tool_calls=[call | {"index": index, "function": named}])
            for piece in pieces(call["function"]["arguments"]):
                yield delta(tool_calls=[{"index": index, "function": {"arguments": piece}}])
        yield delta(choice["finish_reason"])
        if (request.body.get("stream_options") or {}).get("include_usage"):
            yield chunk(choices=[], usage=USAGE)
        yield "data: [DONE]\n\n"


def read_calls(message: Json, request: Request) -> set[str]:
    calls = message.get("tool_calls")
    require(calls != [], "tool_calls: an empty array")
    require(calls or message.get("content") is not None, "An assistant message needs content")
    for call in calls or []:
        require(len(call["id"]) <= MAX_CALL_ID_LENGTH, f"{call['id']} is too long")
        require(call["id"] not in request.calls, f"{call['id']} is used twice")
        request.calls[call["id"]] = call["function"]["arguments"]
    return {call["id"] for call in calls or []}
