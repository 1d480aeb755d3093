"""The OpenAI Agents SDK: `Guard().run(agent, ...)` in place of `Runner.run(agent, ...)`.

The SDK has no hook that can rewrite a turn or an answer, so the guard wraps the runner.
"""

import asyncio
import contextlib
import copy
import dataclasses
import functools
import json
import threading
from collections.abc import AsyncIterator, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    Handoff,
    RunConfig,
    RunContextWrapper,
    Runner,
    RunResult,
    RunResultStreaming,
    RunState,
    StreamEvent,
    Tool,
    ToolOutputFileContent,
    ToolOutputImage,
    ToolOutputText,
    UserError,
)
from agents.run_config import CallModelData, ModelInputData
from agents.sandbox import SandboxAgent
from agents.tool import (
    default_tool_error_function,
    resolve_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext
from agents.tracing.traces import TraceState

from .._errors import Denied, SluicegateError
from .._guard import BaseGuard, Conversation, ReportedFailure, fitted, resolved
from .._json import as_text, is_itemized
from .._running import running_call
from .._types import JsonObject, Permit
from ._events import TextEvents

__all__ = ["Guard"]

_SESSION_FIELD = "sluicegate_session_id"
_MEDIA = (ToolOutputText, ToolOutputImage, ToolOutputFileContent)


@dataclass
class _Run:
    conversation: Conversation
    manifest: JsonObject
    # What `needs_approval` learned, by call id: checking twice would spend an approval.
    decisions: dict[str, tuple[JsonObject, Permit | Denied]] = field(default_factory=dict)


_run: ContextVar[_Run] = ContextVar("sluicegate_run")
_thread = threading.local()


class Guard(BaseGuard):
    """Runs agents as `Runner` does. From its first run here, an agent runs nowhere else.

    The Sluicegate session is `session_id`, else the SDK's `session` or `conversation_id`.
    """

    async def run(
        self, agent: Agent[Any], input: Any, *, session_id: str | None = None, **options: Any
    ) -> RunResult:
        """`Runner.run`. `final_output` is for the user; the result's items are the history."""
        run, input = await self._begin(agent, input, session_id, options)
        with _active(run), _our_errors():
            result = await Runner.run(agent, input, **options)
        result.final_output = await run.conversation.display(result.final_output)
        _name_session_in_state(result, run.conversation.session.id)
        return result

    def run_sync(self, agent: Agent[Any], input: Any, **options: Any) -> RunResult:
        """`Runner.run_sync`."""
        # The SDK's model clients outlive a run, so it keeps one loop open for the thread.
        if not hasattr(_thread, "loop"):
            _thread.loop = asyncio.new_event_loop()
        result: RunResult = _thread.loop.run_until_complete(self.run(agent, input, **options))
        return result

    async def run_streamed(
        self, agent: Agent[Any], input: Any, *, session_id: str | None = None, **options: Any
    ) -> RunResultStreaming:
        """`Runner.run_streamed`, but awaited. Text streams through the output filter."""
        run, input = await self._begin(agent, input, session_id, options)
        with _active(run):
            result = Runner.run_streamed(agent, input, **options)
        events = result.stream_events

        async def stream_events() -> AsyncIterator[StreamEvent]:
            text = TextEvents(run.conversation)
            try:
                with _our_errors():
                    async for event in events():
                        for each in await text.filter(event):
                            yield each
            finally:
                await run.conversation.end_stream()
            result.final_output = await run.conversation.display(result.final_output)

        vars(result)["stream_events"] = stream_events
        _name_session_in_state(result, run.conversation.session.id)
        return result

    async def _begin(
        self, agent: Agent[Any], input: Any, session_id: str | None, options: JsonObject
    ) -> tuple[_Run, Any]:
        memory = options.get("session")
        conversation = self._conversation(
            session_id
            or _session_in_state(input)
            or getattr(memory, "session_id", None)
            or options.get("conversation_id"),
            "pass session, conversation_id or session_id",
        )
        options["run_config"] = _with_filter(options.get("run_config"))
        _protect(agent)
        if await conversation.open() and await _has_history(input, options):
            await conversation.admit_unseen_history()
        if isinstance(input, RunState):
            _protect(input._current_agent or agent)
            input._pending_input = await _with_user_turn(conversation, input._pending_input)
        elif isinstance(input, str):
            [input] = await conversation.user_turn([input])
        else:
            input = await _with_user_turn(conversation, list(input))
        return _Run(conversation, await conversation.client.tools()), input


def _name_session_in_state(result: RunResult | RunResultStreaming, session_id: str) -> None:
    """A state's trace is the one part of it that keeps unknown fields through `to_string`."""
    unnamed = result.to_state

    def to_state() -> RunState[Any]:
        state = unnamed()
        state._trace_state = state._trace_state or TraceState()
        state._trace_state.extra[_SESSION_FIELD] = session_id
        return state

    vars(result)["to_state"] = to_state


def _session_in_state(input: Any) -> str | None:
    if not isinstance(input, RunState):
        return None
    return (input._trace_state or TraceState()).extra.get(_SESSION_FIELD, input._conversation_id)


@contextlib.contextmanager
def _active(run: _Run) -> Iterator[None]:
    scope = _run.set(run)
    try:
        yield
    finally:
        _run.reset(scope)


def _current() -> _Run:
    run = _run.get(None)
    if run is None:
        raise SluicegateError("This agent is guarded: run it with Guard.run, not Runner.run")
    return run


@contextlib.contextmanager
def _our_errors() -> Iterator[None]:
    """The SDK wraps whatever a tool raises in a `UserError`."""
    try:
        yield
    except UserError as error:
        if isinstance(error.__cause__, SluicegateError):
            raise error.__cause__ from error.__cause__.__cause__
        raise


def _is_prompt(item: Any) -> bool:
    return item.get("role") in ("user", "system", "developer")


async def _has_history(input: Any, options: JsonObject) -> bool:
    if isinstance(input, RunState) or options.get("previous_response_id"):
        return True
    if not isinstance(input, str) and not all(map(_is_prompt, input)):
        return True
    memory = options.get("session")
    return memory is not None and bool(await memory.get_items(limit=1))


async def _with_user_turn(conversation: Conversation, items: list[Any]) -> list[Any]:
    start = len(items) - len(list(takewhile(_is_prompt, reversed(items))))
    turn = copy.deepcopy(items[start:])
    slots: list[tuple[JsonObject, str]] = []
    for item in (each for each in turn if each["role"] == "user"):
        if isinstance(item["content"], str):
            slots.append((item, "content"))
        else:
            slots += [(part, "text") for part in item["content"] if "text" in part]
    if any(each["role"] == "user" for each in turn):
        shown = await conversation.user_turn([holder[key] for holder, key in slots])
        for (holder, key), text in zip(slots, shown, strict=True):
            holder[key] = text
    return items[:start] + turn


def _with_filter(given: RunConfig | JsonObject | None) -> RunConfig:
    config = RunConfig(**given) if isinstance(given, dict) else copy.copy(given or RunConfig())
    theirs = config.call_model_input_filter

    async def before_model(data: CallModelData[Any]) -> ModelInputData:
        run = _current()
        if "get_all_tools" not in vars(data.agent):
            raise SluicegateError(f"Sluicegate cannot reach the tools of {data.agent.name}")
        run.conversation.before_model()
        request: ModelInputData = await resolved(theirs(data)) if theirs else data.model_data
        instructions = filter(None, [request.instructions, run.manifest["instructions"]])
        return dataclasses.replace(request, instructions="\n\n".join(instructions))

    config.call_model_input_filter = before_model
    return config


def _protect(agent: Agent[Any]) -> None:
    """Guard an agent in place, since saved run states and handoffs name the original."""
    if "get_all_tools" in vars(agent):
        return
    if isinstance(agent, SandboxAgent):
        raise SluicegateError("Sluicegate cannot guard a sandbox agent's tools")
    unguarded_tools = agent.get_all_tools

    async def get_all_tools(run_context: RunContextWrapper[Any]) -> list[Tool]:
        for handoff in agent.handoffs:
            _protect_handoff(handoff)
        tools = await _guarded_tools(agent, await unguarded_tools(run_context))
        # `RunState.from_json` lists tools outside a run. Calling one there fails.
        run = _run.get(None)
        return [*tools, *map(_model_tool, run.manifest["tools"] if run else ())]

    vars(agent)["get_all_tools"] = get_all_tools


async def _guarded_tools(agent: Agent[Any], tools: list[Tool]) -> list[Tool]:
    if run := _run.get(None):
        hosted = [tool.name for tool in tools if not isinstance(tool, FunctionTool)]
        if agent.prompt is not None:
            hosted.append("the tools of a stored prompt")
        await run.conversation.admit_hosted(hosted)
    return [_guarded(tool) if isinstance(tool, FunctionTool) else tool for tool in tools]


def _guard_agents_inside_tools() -> None:
    """A plain `Runner.run` in a guarded tool reaches no hook, but it does ask for its tools."""
    unguarded_tools = Agent.get_all_tools

    @functools.wraps(unguarded_tools)
    async def get_all_tools(agent: Agent[Any], run_context: RunContextWrapper[Any]) -> list[Tool]:
        tools = await unguarded_tools(agent, run_context)
        call = running_call.get()
        if call is None or "get_all_tools" in vars(agent):
            return tools
        if isinstance(agent, SandboxAgent) or (tools and _run.get(None) is None):
            raise call.refuse("use tools")
        return await _guarded_tools(agent, tools)

    Agent.get_all_tools = get_all_tools  # type: ignore[method-assign, assignment]


_guard_agents_inside_tools()


def _protect_handoff(handoff: Agent[Any] | Handoff[Any, Any]) -> None:
    if isinstance(handoff, Agent):
        _protect(handoff)
    elif not vars(handoff).get("_sluicegate"):
        choose = handoff.on_invoke_handoff

        async def on_invoke_handoff(context: RunContextWrapper[Any], arguments: str) -> Any:
            target = await choose(context, arguments)
            _protect(target)
            return target

        vars(handoff).update(on_invoke_handoff=on_invoke_handoff, _sluicegate=True)


def _model_tool(tool: JsonObject) -> FunctionTool:
    async def invoke(context: ToolContext[Any], arguments: str) -> str:
        return await _current().conversation.model_tool(tool["name"], _parsed(arguments) or {})

    return FunctionTool(
        tool["name"], tool["description"], tool["parameters"], invoke, strict_json_schema=False
    )


def _parsed(arguments: str) -> JsonObject | None:
    try:
        parsed = json.loads(arguments or "{}")
    except ValueError:
        return None
    return parsed if isinstance(parsed, dict) else None


def _reporting(tool: FunctionTool) -> Any:
    """The SDK turns an exception into a result, which the service would count as a success."""
    theirs = resolve_function_tool_failure_error_function(tool)
    if theirs is None or theirs is default_tool_error_function:
        return None

    async def report(context: RunContextWrapper[Any], error: Exception) -> str:
        raise ReportedFailure(await resolved(theirs(context, error)))

    return report


def _guarded(original: FunctionTool) -> FunctionTool:
    inner = copy.copy(original)
    set_function_tool_failure_error_function(inner, _reporting(original))
    if isinstance(inner._agent_instance, Agent):
        _protect(inner._agent_instance)

    async def needs_approval(context: Any, written: JsonObject, call_id: str) -> bool:
        theirs = inner.needs_approval
        if await resolved(theirs(context, written, call_id)) if callable(theirs) else theirs:
            return True
        run = _current()
        decision = await _decide(run, inner, written, call_id)
        run.decisions[call_id] = (written, decision)
        return isinstance(decision, Denied) and bool(run.conversation.pauses(decision))

    async def invoke(context: ToolContext[Any], arguments: str) -> Any:
        run, written = _current(), _parsed(arguments)
        if written is None:
            return "The arguments must be a JSON object."
        decision = await _decide(run, inner, written, context.tool_call_id)
        if isinstance(decision, Denied):
            return decision.message
        return await _invoke(run, inner, context, written, decision)

    tool = copy.copy(original)
    tool.on_invoke_tool, tool.needs_approval = invoke, needs_approval
    # A reference or a denial does not fit the tool's output schema.
    tool.output_json_schema = tool._output_type_adapter = None
    return tool


async def _decide(
    run: _Run, tool: FunctionTool, written: JsonObject, call_id: str
) -> Permit | Denied:
    judged, decision = run.decisions.pop(call_id, (None, None))
    if decision is not None and judged == written:
        return decision
    return await run.conversation.check(tool.qualified_name, written, call_id)


async def _invoke(
    run: _Run, tool: FunctionTool, context: ToolContext[Any], written: JsonObject, permit: Permit
) -> Any:
    several = False

    async def invoke() -> list[Any]:
        nonlocal several
        expanded = json.dumps(fitted(permit, written, tool.params_json_schema))
        # An agent inside this tool makes its own batches.
        with _active(_Run(dataclasses.replace(run.conversation, batch=None), run.manifest)):
            result = await tool.on_invoke_tool(context, expanded)
        has_media = isinstance(result, list | tuple) and any(map(_is_media, result))
        several = has_media or is_itemized(result)
        return list(result) if several else [result]

    outcome = await run.conversation.run(permit, invoke)
    parts = [
        part if outcome.unchanged(index) and _is_media(part) else as_text(outcome.shown[index])
        for index, part in enumerate(outcome.parts)
    ]
    if not several:
        return parts[0]
    return [ToolOutputText(text=part) if isinstance(part, str) else part for part in parts]


def _is_media(part: Any) -> bool:
    is_dict_form = isinstance(part, dict) and part.get("type") in ("text", "image", "file")
    return is_dict_form or isinstance(part, _MEDIA)
