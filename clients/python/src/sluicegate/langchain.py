"""LangChain and LangGraph: `create_agent(..., middleware=[Guard()])`."""

import dataclasses
import re
from collections.abc import Awaitable, Callable, Sequence
from itertools import takewhile
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import OmitFromInput
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
)
from langchain_core.tools import StructuredTool
from langgraph.config import get_config
from langgraph.constants import TAG_NOSTREAM
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command, interrupt

from ._blocking import finish
from ._errors import Denied
from ._guard import REFERENCE, BaseGuard, Conversation, ReportedFailure, as_id, fitted
from ._json import as_structure, as_text
from ._session import MODEL_TOOLS
from ._types import JsonObject, Permit

__all__ = ["Guard"]

_Handler = Callable[[Any], Awaitable[Any]]
_STOP = "sluicegate_stop"
# A tool can add a HumanMessage, which must never pass for the user's words.
_FROM_TOOL = "sluicegate_from_tool"
_DISARMED_REFERENCE = re.compile(r"VAR_([0-9a-f]{16})")


class GuardState(AgentState[Any]):
    display: NotRequired[Annotated[str, OmitFromInput]]
    """The last answer with its references expanded. It is for the user alone."""


class Guard(BaseGuard, AgentMiddleware[GuardState, Any, Any]):
    """Guards an agent. Each `thread_id` is one Sluicegate session. List it last."""

    state_schema = GuardState

    def before_agent(self, state: GuardState, runtime: Any) -> JsonObject:
        return finish(_begin(self._thread(blocking=True), state["messages"]))

    async def abefore_agent(self, state: GuardState, runtime: Any) -> JsonObject:
        return await _begin(self._thread(), state["messages"])

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[Any], Any]) -> Any:
        return finish(_call_model(self._thread(blocking=True), request, _awaitable(handler)))

    async def awrap_model_call(self, request: ModelRequest[Any], handler: _Handler) -> Any:
        return await _call_model(self._thread(), request, handler)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[Any], Any]) -> Any:
        return finish(_call_tool(self._thread(blocking=True), request, _awaitable(handler)))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: _Handler) -> Any:
        return await _call_tool(self._thread(), request, handler)

    def after_agent(self, state: GuardState, runtime: Any) -> JsonObject:
        return finish(_end(self._thread(blocking=True), state["messages"]))

    async def aafter_agent(self, state: GuardState, runtime: Any) -> JsonObject:
        return await _end(self._thread(), state["messages"])

    def _thread(self, *, blocking: bool = False) -> Conversation:
        return self._conversation(
            get_config().get("configurable", {}).get("thread_id"),
            'pass config={"configurable": {"thread_id": ...}}',
            blocking=blocking,
        )


def _awaitable(handler: Callable[[Any], Any]) -> _Handler:
    async def call(request: Any) -> Any:
        return handler(request)

    return call


async def _begin(conversation: Conversation, messages: Sequence[BaseMessage]) -> JsonObject:
    recent = takewhile(lambda each: not _is_history(each), messages[::-1])
    turn = [each for each in recent if isinstance(each, HumanMessage)][::-1]
    if await conversation.open() and any(map(_is_history, messages)):
        await conversation.admit_unseen_history()
    shown = await conversation.user_turn([each.text for each in turn]) if turn else []
    pairs = zip(turn, shown, strict=True)
    return {"messages": [_with_text(each, text) for each, text in pairs if text != each.text]}


def _is_history(message: BaseMessage) -> bool:
    return isinstance(message, AIMessage) or _is_result(message)


def _is_result(message: BaseMessage) -> bool:
    return isinstance(message, ToolMessage) or _FROM_TOOL in message.response_metadata


async def _call_model(
    conversation: Conversation, request: ModelRequest[Any], handler: _Handler
) -> ModelResponse[Any]:
    for result in takewhile(_is_result, request.messages[::-1]):
        if _STOP in result.response_metadata:
            raise Denied(result.response_metadata[_STOP])
    await conversation.admit_hosted(
        [str(t.get("type", next(iter(t), ""))) for t in request.tools if isinstance(t, dict)]
    )
    manifest = await conversation.client.tools()
    model_tools = [
        StructuredTool(name=t["name"], description=t["description"], args_schema=t["parameters"])
        for t in manifest["tools"]
    ]
    response: ModelResponse[Any] = await handler(
        request.override(
            model=_unstreamed(request.model),
            tools=[*request.tools, *model_tools],
            system_message=_with_instructions(request.system_message, manifest["instructions"]),
        )
    )
    return ModelResponse(
        [await _deliverable(conversation, message) for message in response.result],
        await conversation.display(response.structured_response),
    )


def _unstreamed(model: Any) -> Any:
    """Tokens would reach the user unchecked; the graph streams the whole message instead."""
    if not isinstance(model, BaseChatModel):
        return model.with_config(tags=[TAG_NOSTREAM])
    tags = [*(model.tags or ()), TAG_NOSTREAM]
    return model.model_copy(update={"tags": tags, "disable_streaming": True})


def _with_instructions(system: SystemMessage | None, instructions: str) -> SystemMessage:
    if system is None:
        return SystemMessage(instructions)
    if isinstance(system.content, str):
        return system.model_copy(update={"content": f"{system.content}\n\n{instructions}"})
    blocks = [*system.content, {"type": "text", "text": instructions}]
    return system.model_copy(update={"content": blocks})


async def _deliverable(conversation: Conversation, message: BaseMessage) -> BaseMessage:
    """A message is both history and answer, so it is checked with its references unexpanded."""
    if not isinstance(message, AIMessage):
        return message
    checked = await conversation.display(REFERENCE.sub(_disarm, str(message.text)))
    text = _DISARMED_REFERENCE.sub(r"var_\1", checked)
    return message if text == message.text else _with_text(message, text)


def _disarm(reference: re.Match[str]) -> str:
    return reference[0].replace("var_", "VAR_")


async def _end(conversation: Conversation, messages: Sequence[BaseMessage]) -> JsonObject:
    return {"display": await conversation.display(str(messages[-1].text))}


async def _call_tool(
    conversation: Conversation, request: ToolCallRequest, handler: _Handler
) -> Any:
    call = request.tool_call
    conversation.batch = _batch(request)
    if request.tool is None and call["name"] in MODEL_TOOLS:
        text = await conversation.model_tool(call["name"], call["args"])
    else:
        decision = await conversation.check(call["name"], call["args"], call["id"] or "")
        if isinstance(decision, Permit):
            return await _run(conversation, request, handler, decision)
        text = await _refusal(conversation, decision, call)
    # Hooks share nothing but the graph's state, so the stop travels on the message.
    stop = {_STOP: conversation.stop.args[0]} if conversation.stop else {}
    return ToolMessage(text, tool_call_id=call["id"], name=call["name"], response_metadata=stop)


async def _refusal(conversation: Conversation, denied: Denied, call: Any) -> str:
    details = conversation.pauses(denied)
    if details is None:
        return denied.message
    # `interrupt` returns once for each earlier resume, then raises. No value approves anything.
    question = {"sluicegate": details, "tool_call": call, "reason": denied.message}
    while interrupt(question) is not False:
        pass
    await conversation.client.cancel(details["approval_id"])
    return "The user declined this call."


def _history(request: ToolCallRequest) -> Sequence[BaseMessage]:
    state = request.state
    if isinstance(state, list):
        return state
    return state.get("messages", ()) if isinstance(state, dict) else getattr(state, "messages", ())


def _batch(request: ToolCallRequest) -> str | None:
    written = next((m for m in reversed(_history(request)) if isinstance(m, AIMessage)), None)
    return as_id(written.id) if written and written.id else None


async def _run(
    conversation: Conversation, request: ToolCallRequest, handler: _Handler, permit: Permit
) -> Any:
    call = request.tool_call
    messages: list[BaseMessage] = []
    result = None

    async def invoke() -> list[Any]:
        nonlocal result
        schema = {"properties": request.tool.args if request.tool else {}}
        expanded = call.copy()
        expanded["args"] = fitted(permit, call["args"], schema)
        returned = await handler(request.override(tool_call=expanded))
        if isinstance(returned, ToolMessage) and returned.status == "error":
            raise ReportedFailure(returned.content)
        result = _with_own_messages(returned, _history(request), messages)
        return [
            as_structure(m.content) if isinstance(m.content, str) else m.content for m in messages
        ]

    outcome = await conversation.run(permit, invoke, (GraphBubbleUp,))
    if outcome.failed:
        message = ToolMessage(as_text(outcome.shown[0]), tool_call_id=call["id"], name=call["name"])
        # Whether a hidden result is an error is hidden with it.
        message.status = "error" if outcome.shown == list(outcome.parts) else "success"
        return message
    for index, added in enumerate(messages):
        added.response_metadata = added.response_metadata | {_FROM_TOOL: True}
        if not outcome.unchanged(index):
            added.content = as_text(outcome.shown[index])
    return result


def _with_own_messages(
    result: Any, history: Sequence[BaseMessage], found: list[BaseMessage]
) -> Any:
    """Copy a tool's result, and collect the messages that it adds to the history."""
    if isinstance(result, list):
        return [_with_own_messages(each, history, found) for each in result]
    if isinstance(result, BaseMessage):
        if result.type == "remove" or result in history:
            return result
        found.append(result.model_copy())
        return found[-1]
    if not isinstance(result, Command) or not isinstance(result.update, dict | list | None):
        raise TypeError("Sluicegate labels messages, and Commands that update a dict or a list")
    update = result.update
    if isinstance(update, list):
        update = _with_own_messages(convert_to_messages(update), history, found)
    elif update and "messages" in update:
        added = update["messages"] if isinstance(update["messages"], list) else [update["messages"]]
        update = update | {
            "messages": _with_own_messages(convert_to_messages(added), history, found)
        }
    return dataclasses.replace(result, update=update)


def _with_text(message: BaseMessage, text: str) -> BaseMessage:
    """A copy with `text` in place of its text, which keeps its id and its other blocks."""
    if isinstance(message.content, str):
        return message.model_copy(update={"content": text})
    is_text = [isinstance(each, str) or each.get("type") == "text" for each in message.content]
    blocks = [each for each, skip in zip(message.content, is_text, strict=True) if not skip]
    blocks.insert(is_text.index(True), {"type": "text", "text": text})
    return message.model_copy(update={"content": blocks})
