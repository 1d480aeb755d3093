"""OpenAI's Responses."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from openai.types.responses import ResponseCreateParams

from .chat import MAX_CALL_ID_LENGTH, ChatCompletions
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
from .shapes import Shape, check_strict, check_tools

SHAPE = Shape(
    ResponseCreateParams,
    ["id", "status", "annotations", "logprobs", "detail", "strict", "client_metadata", "content"],
)
# Each kind of call, and the key of its arguments.
CALLS = {"function_call": "arguments", "custom_tool_call": "input"}
ID_PREFIXES = {"function_call": "fc", "custom_tool_call": "ctc", "message": "msg"}
USAGE = {
    "input_tokens": INPUT_TOKENS,
    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "output_tokens": OUTPUT_TOKENS,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
}


class Responses:
    def __init__(self) -> None:
        self._stored_items: dict[str, Json] = {}
        self._stored_histories: dict[str, list[Json]] = {}
        self._reasoning: dict[str, Json] = {}
        """Each reasoning item, by its encrypted content."""
        self._reasoning_before: dict[str, str] = {}
        """The id of a reasoning item, by the id of the item that followed it."""

    def error(self, message: str) -> Json:
        return ChatCompletions().error(message)

    def read(self, body: Json) -> Request:
        SHAPE.check(body)
        items = self._items(body)
        added = [item["tools"] for item in items if item.get("type") == "additional_tools"]
        tools = [tool for listed in [body.get("tools", []), *added] for tool in listed]
        functions = [tool for tool in tools if tool["type"] == "function"]
        check_tools([(t["name"], t.get("parameters"), bool(t.get("strict"))) for t in functions])
        answer = body.get("text", {}).get("format", {})
        if answer.get("strict"):
            check_strict("text.format", answer["schema"])

        request = Request(body, body.get("instructions") or "")
        request.tools = [tool.get("name", tool["type"]) for tool in tools]
        request.history = [tools, request.instructions, *items]
        ids = [item["id"] for item in items if item.get("id")]
        require(len(set(ids)) == len(ids), "Duplicate item found")
        for before, item, after in zip([{}, *items], items, [*items[1:], {}], strict=False):
            needed = self._reasoning_before.get(item.get("id", ""))
            require(
                needed in (None, before.get("id")), f"{item.get('id')} lacks its reasoning item"
            )
            if item.get("type") == "reasoning":
                self._check_reasoning(item, after)
            else:
                read_item(item, request)
        unanswered = request.calls.keys() - request.results.keys()
        require(not unanswered, f"No tool output found for function call {unanswered}")
        return request

    def _items(self, body: Json) -> list[Json]:
        """The whole input, with what the provider keeps put in."""
        given = body["input"]
        given = [{"role": "user", "content": given}] if isinstance(given, str) else given
        previous = body.get("previous_response_id")
        require(previous in (None, *self._stored_histories), f"{previous} was not found")
        items = list(self._stored_histories.get(previous or "", []))
        for item in given:
            if item.get("type") == "item_reference":
                require(item["id"] in self._stored_items, f"Item {item['id']} was not found")
                item = self._stored_items[item["id"]]
            items.append(item)
        return items

    def _check_reasoning(self, item: Json, after: Json) -> None:
        if encrypted := item.get("encrypted_content"):
            require(encrypted in self._reasoning, "The encrypted content could not be verified")
            own_id = self._reasoning[encrypted]["id"]
            require(item.get("id") in (None, own_id), "The encrypted content is another item's")
        else:
            require(item.get("id") in self._stored_items, f"Item {item.get('id')} was not found")
        is_followed = after.get("role") == "assistant" or after.get("type") in CALLS
        require(is_followed, "A reasoning item was provided without its required following item")

    def write(self, request: Request, reply: Reply) -> Json:
        body = request.body
        output: list[Json] = []
        if reply.text:
            part = {"type": "output_text", "text": reply.text, "annotations": [], "logprobs": []}
            message = {"type": "message", "role": "assistant", "content": [part]}
            output.append({"id": new_id("msg_"), "status": "completed", **message})
        for call in reply.calls:
            kind = "custom_tool_call" if isinstance(call.arguments, str) else "function_call"
            item = {"type": kind, "id": f"{ID_PREFIXES[kind]}_{call.id}", "status": "completed"}
            item |= {"call_id": f"call_{call.id}", "name": call.name, CALLS[kind]: call.written}
            output.append(item | ({"namespace": call.namespace} if call.namespace else {}))
        if reply.reasoning:
            summary = [{"type": "summary_text", "text": reply.reasoning}]
            reasoning: Json = {"type": "reasoning", "id": new_id("rs_"), "summary": summary}
            if "reasoning.encrypted_content" in (body.get("include") or []):
                reasoning["encrypted_content"] = new_id("gAAAAA")
                self._reasoning[reasoning["encrypted_content"]] = reasoning
            self._reasoning_before[output[0]["id"]] = reasoning["id"]
            output.insert(0, reasoning)

        response_id = new_id("resp_")
        if body.get("store") is not False:
            self._stored_items |= {item["id"]: item for item in output}
            self._stored_histories[response_id] = self._items(body) + output
        # The real one repeats these, so a gateway's own tools and instructions come back to it.
        echoed: Json = {"instructions": None, "tools": [], "tool_choice": "auto", "store": True}
        echoed |= {"parallel_tool_calls": True, "previous_response_id": None, "model": None}
        return {
            **{key: body.get(key, default) for key, default in echoed.items()},
            **{"id": response_id, "object": "response", "created_at": 1, "status": "completed"},
            **{"error": None, "incomplete_details": None, "output": output, "usage": USAGE},
        }

    def stream(self, request: Request, whole: Json) -> Iterator[str]:
        sequence = count()
        for kind, fields in events(whole):
            yield event(f"response.{kind}", sequence_number=next(sequence), **fields)


def read_item(item: Json, request: Request) -> None:
    kind = item.get("type", "message")
    prefix = ID_PREFIXES.get(kind, "")
    require((item.get("id") or prefix).startswith(prefix), f"Expected an ID that begins {prefix}")
    if kind in CALLS:
        require(len(item["call_id"]) <= MAX_CALL_ID_LENGTH, f"{item['call_id']} is too long")
        request.calls[item["call_id"]] = item[CALLS[kind]]
    elif kind.removesuffix("_output") in CALLS:
        require(item["call_id"] in request.calls, f"No tool call found for {item['call_id']}")
        require(item["call_id"] not in request.results, f"{item['call_id']} has two outputs")
        request.results[item["call_id"]] = text_of(item["output"])
    elif kind == "message":
        parts = item["content"] if isinstance(item["content"], list) else []
        wrong = "input_text" if item["role"] == "assistant" else "output_text"
        require(all(part["type"] != wrong for part in parts), f"Invalid value: {wrong}")
        if item["role"] == "user":
            request.user_turns.append(text_of(item["content"]))
        elif item["role"] != "assistant":
            request.instructions += text_of(item["content"])


def events(whole: Json) -> Iterator[tuple[str, Json]]:
    started: Json = whole | {"status": "in_progress", "output": [], "usage": None}
    yield "created", {"response": started}
    yield "in_progress", {"response": started}
    for index, item in enumerate(whole["output"]):
        blank: Json = {
            "arguments": "",
            "input": "",
            "content": [],
            "summary": [],
            "status": "in_progress",
        }
        empty = {key: blank.get(key, value) for key, value in item.items()}
        yield "output_item.added", {"output_index": index, "item": empty}
        for kind, fields in item_events(item):
            yield kind, {"item_id": item["id"], "output_index": index, **fields}
        yield "output_item.done", {"output_index": index, "item": item}
    yield "completed", {"response": whole}


def item_events(item: Json) -> Iterator[tuple[str, Json]]:
    if key := CALLS.get(item["type"]):
        for piece in pieces(item[key]):
            yield f"{item['type']}_{key}.delta", {"delta": piece}
        yield f"{item['type']}_{key}.done", {key: item[key]}
    elif item["type"] == "message":
        yield from part_events("content_part", "output_text", item["content"][0], content_index=0)
    else:
        names = "reasoning_summary_part", "reasoning_summary_text"
        yield from part_events(*names, item["summary"][0], summary_index=0)


def part_events(kind: str, text_kind: str, part: Json, **place: Any) -> Iterator[tuple[str, Json]]:
    of_text: Json = place | ({"logprobs": []} if "logprobs" in part else {})
    yield f"{kind}.added", place | {"part": part | {"text": ""}}
    for piece in pieces(part["text"]):
        yield f"{text_kind}.delta", of_text | {"delta": piece}
    yield f"{text_kind}.done", of_text | {"text": part["text"]}
    yield f"{kind}.done", place | {"part": part}
