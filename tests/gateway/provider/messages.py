"""Anthropic's Messages."""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from anthropic.types.beta import MessageCreateParams

from .exchange import (
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    Json,
    Reply,
    Request,
    event,
    new_id,
    pieces,
    require,
    text_of,
)
from .shapes import Shape, check_tools

SHAPE = Shape(MessageCreateParams, [])
MAX_CACHE_MARKS = 4
CALL_ID = re.compile(r"[a-zA-Z0-9_-]+")


class Messages:
    def __init__(self) -> None:
        self._signed: dict[str, tuple[str, list[Any]]] = {}
        """By signature: the thinking, and the messages before it, to which it is bound."""
        self._calls_after_thinking: set[str] = set()

    def error(self, message: str) -> Json:
        return {"type": "error", "error": {"type": "invalid_request_error", "message": message}}

    def read(self, body: Json) -> Request:
        tools = body.get("tools", [])
        # A tool's schema may have any keyword, though the SDK names only a few.
        bare = [
            t | {"input_schema": {"type": "object"}} if "input_schema" in t else t for t in tools
        ]
        SHAPE.check(body | {"tools": bare})
        check_tools([(tool["name"], tool.get("input_schema"), False) for tool in tools])
        system = blocks(body.get("system") or [])
        turns = merged(body["messages"])
        check_cache_marks(body, [*tools, *system, *(b for _, content in turns for b in content)])
        is_thinking = body.get("thinking", {}).get("type", "disabled") != "disabled"
        is_forced = body.get("tool_choice", {}).get("type") in ("any", "tool")
        require(not (is_thinking and is_forced), "Thinking may not be on when a tool is forced")

        request = Request(body, text_of(system), [tool["name"] for tool in tools])
        request.history = unmarked([tools, system, *turns])
        unanswered: set[str] = set()
        last_reply: list[Json] = []
        for index, (role, content) in enumerate(turns):
            require(content or role == "system", "All messages must have non-empty content")
            texts = [block["text"] for block in content if block["type"] == "text"]
            require(all(map(str.strip, texts)), "Text blocks must contain non-whitespace text")
            results = [block for block in content if block["type"] == "tool_result"]
            answered = [block["tool_use_id"] for block in results]
            require(content[: len(results)] == results, "tool_result blocks must come first")
            require(sorted(answered) == sorted(unanswered), f"{answered} must answer {unanswered}")
            request.results |= {b["tool_use_id"]: text_of(b.get("content")) for b in results}
            unanswered = set()
            if role == "assistant":
                self._check_thinking(content, request.history[2 : 2 + index])
                last_reply = content
                unanswered = read_calls(content, request)
            elif role == "system":
                request.instructions += "\n".join(texts)
            elif texts:
                request.user_turns.append("\n".join(texts))
        require(not unanswered, f"tool_use ids without tool_result blocks: {unanswered}")
        # Earlier turns may lose their thinking, but not the one that is being continued.
        if any(block.get("id") in self._calls_after_thinking for block in last_reply):
            require(last_reply[0]["type"] == "thinking", "Expected `thinking` before `tool_use`")
        require(turns and turns[-1][0] != "assistant", "The last message must not be the model's")
        return request

    def _check_thinking(self, content: list[Json], before: list[Any]) -> None:
        for block in content:
            if block["type"] == "thinking":
                thinking, bound_to = self._signed.get(block["signature"], (None, None))
                require(thinking == block["thinking"], "Invalid `signature` in `thinking` block")
                require(bound_to == before, "The messages before a `thinking` block have changed")

    def write(self, request: Request, reply: Reply) -> Json:
        content: list[Json] = []
        if reply.reasoning:
            signature = new_id("Eq")
            self._signed[signature] = reply.reasoning, request.history[2:]
            self._calls_after_thinking |= {f"toolu_{call.id}" for call in reply.calls}
            content.append(
                {"type": "thinking", "thinking": reply.reasoning, "signature": signature}
            )
        if reply.text:
            content.append({"type": "text", "text": reply.text})
        content += [
            {
                "type": "tool_use",
                "id": f"toolu_{call.id}",
                "name": call.name,
                "input": call.arguments,
            }
            for call in reply.calls
        ]
        return {
            **{"id": new_id("msg_"), "type": "message", "role": "assistant", "content": content},
            "model": request.body["model"],
            "stop_reason": "tool_use" if reply.calls else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
        }

    def stream(self, request: Request, whole: Json) -> Iterator[str]:
        usage = whole["usage"] | {"output_tokens": 1}
        started: Json = whole | {"content": [], "stop_reason": None, "usage": usage}
        yield event("message_start", message=started)
        yield event("ping")
        for index, block in enumerate(whole["content"]):
            blank: Json = {"text": "", "thinking": "", "signature": "", "input": {}}
            empty = {key: blank.get(key, value) for key, value in block.items()}
            yield event("content_block_start", index=index, content_block=empty)
            for delta in deltas(block):
                yield event("content_block_delta", index=index, delta=delta)
            yield event("content_block_stop", index=index)
        stop = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
        yield event("message_delta", delta=stop, usage={"output_tokens": OUTPUT_TOKENS})
        yield event("message_stop")


def blocks(content: Any) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def merged(messages: list[Json]) -> list[tuple[str, list[Json]]]:
    """Consecutive messages of one role are one turn."""
    return [
        (role, [block for message in group for block in blocks(message["content"])])
        for role, group in groupby(messages, lambda message: message["role"])
    ]


def unmarked(value: Any) -> Any:
    """Cache marks move from one request to the next, and are no part of the prompt."""
    if isinstance(value, dict):
        return {key: unmarked(part) for key, part in value.items() if key != "cache_control"}
    return [unmarked(part) for part in value] if isinstance(value, list | tuple) else value


def check_cache_marks(body: Json, parts: list[Json]) -> None:
    nested = [b for part in parts if isinstance(part.get("content"), list) for b in part["content"]]
    marks = sum(bool(part.get("cache_control")) for part in [body, *parts, *nested])
    require(marks <= MAX_CACHE_MARKS, f"At most 4 blocks may have cache_control. Found {marks}")


def read_calls(content: list[Json], request: Request) -> set[str]:
    calls = [block for block in content if block["type"] == "tool_use"]
    for call in calls:
        require(CALL_ID.fullmatch(call["id"]), f"{call['id']} does not match {CALL_ID.pattern}")
        require(call["id"] not in request.calls, "`tool_use` ids must be unique")
        request.calls[call["id"]] = call["input"]
    return {call["id"] for call in calls}


def deltas(block: Json) -> Iterator[Json]:
    kind = block["type"]
    if kind == "tool_use":
        for piece in pieces(json.dumps(block["input"])):
            yield {"type": "input_json_delta", "partial_json": piece}
    else:
        for piece in pieces(block[kind]):
            yield {"type": f"{kind}_delta", kind: piece}
    if kind == "thinking":
        yield {"type": "signature_delta", "signature": block["signature"]}
