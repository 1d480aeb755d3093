"""Tool calls: the check, the pause for a person, the run and the label."""

import dataclasses
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    ToolMessage,
    convert_to_messages,
)
from langgraph.errors import GraphBubbleUp, GraphInterrupt
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolInvocationError
from langgraph.types import Command

from .._guard import Conversation, ReportedFailure, as_id, fitted
from .._json import as_structure, as_text
from .._session import MODEL_TOOLS
from .._types import Permit
from ._nested import watching
from ._pauses import Pauses

Handler = Callable[[Any], Awaitable[Any]]
STOP = "sluicegate_stop"
# A tool can add a HumanMessage, which must never pass for the user's words.
FROM_TOOL = "sluicegate_from_tool"


async def call_tool(conversation: Conversation, request: ToolCallRequest, handler: Handler) -> Any:
    call = request.tool_call
    conversation.batch = _batch(request)
    if request.tool is None and call["name"] in MODEL_TOOLS:
        text = await conversation.model_tool(call["name"], call["args"])
    else:
        pauses = Pauses(call["id"] or "")
        try:
            decision = await _decide(conversation, call, pauses)
            if isinstance(decision, Permit):
                return await _run(conversation, request, handler, decision, pauses)
        except GraphInterrupt:
            pauses.save()
            raise
        text = decision
    # Hooks share nothing but the graph's state, so the stop travels on the message.
    stop = {STOP: conversation.stop.args[0]} if conversation.stop else {}
    return ToolMessage(text, tool_call_id=call["id"], name=call["name"], response_metadata=stop)


async def _decide(conversation: Conversation, call: Any, pauses: Pauses) -> Permit | str:
    """A permit, or the text that the model gets in place of a result."""
    declined = pauses.take_answer() is False
    asked = (call["name"], call["args"], call["id"] or "")
    if pauses.ticket:
        decision = await conversation.resume(*asked, pauses.ticket)
    else:
        decision = await conversation.check(*asked)
    if isinstance(decision, Permit):
        return decision
    details = conversation.pauses(decision)
    if details is None:
        return decision.message
    if not declined:
        pauses.ask({"sluicegate": details, "tool_call": call, "reason": decision.message})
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
    conversation: Conversation,
    request: ToolCallRequest,
    handler: Handler,
    permit: Permit,
    pauses: Pauses,
) -> Any:
    call = request.tool_call
    messages: list[BaseMessage] = []
    result = None

    async def invoke() -> list[Any]:
        nonlocal result
        schema = {"properties": request.tool.args if request.tool else {}}
        expanded = call.copy()
        expanded["args"] = fitted(permit, call["args"], schema)
        with watching(request):
            returned = await handler(request.override(tool_call=expanded))
        if isinstance(returned, ToolMessage) and returned.status == "error":
            raise ReportedFailure(returned.content)
        result = _with_own_messages(returned, _history(request), messages)
        return [
            as_structure(m.content) if isinstance(m.content, str) else m.content for m in messages
        ]

    try:
        outcome = await conversation.run(permit, invoke, (GraphBubbleUp,))
    except GraphInterrupt:
        pauses.ticket = conversation.suspend(call["name"], call["args"], permit)
        raise
    if outcome.error:
        # Middleware around the guard may retry. Failing that, the node makes this type a message.
        raise outcome.stand_in(ToolInvocationError)
    if outcome.failed:
        text = as_text(outcome.shown[0])
        return ToolMessage(text, tool_call_id=call["id"], name=call["name"], status="error")
    for index, added in enumerate(messages):
        added.response_metadata = added.response_metadata | {FROM_TOOL: True}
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
