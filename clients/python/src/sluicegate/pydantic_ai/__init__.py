"""Pydantic AI: `Agent(..., capabilities=[Guard()])`."""

import copy
import dataclasses
import functools
import json
from collections.abc import AsyncIterable, Awaitable, Callable
from contextlib import aclosing
from itertools import takewhile
from typing import Any, Self

from pydantic_ai import (
    ApprovalRequired,
    CallDeferred,
    DeferredToolRequests,
    DeferredToolResults,
    FunctionToolset,
    ModelRequestNode,
    RunContext,
    Tool,
    ToolDefinition,
    UserPromptNode,
)
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.exceptions import RunCancelled
from pydantic_ai.messages import (
    AgentStreamEvent,
    ModelResponse,
    TextContent,
    ToolCallPart,
    ToolReturn,
    ToolReturnPart,
    UserPromptPart,
    is_multi_modal_content,
)
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.tool_manager import ToolManager

from .._guard import BaseGuard, Conversation, Outcome, fitted, has_references
from .._json import as_text, is_itemized
from .._running import running_call
from .._types import JsonObject, Labeled, Permit
from ._stream import TextStream

__all__ = ["Guard"]

_Handler = Callable[[Any], Awaitable[Any]]
_CONTROL_FLOW = (ApprovalRequired, CallDeferred, RunCancelled)


class Guard(BaseGuard, AbstractCapability[Any]):
    """Guards an agent. Each `conversation_id` is one Sluicegate session."""

    # These exist on the copy that `for_run` makes.
    _run: Conversation
    _manifest: JsonObject = {"tools": [], "instructions": None}  # noqa: RUF012
    _validators: dict[str, _Handler]
    _text: TextStream
    _begun = False
    _admitted_deferred = False

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        bound = copy.copy(self)
        bound._run = self._conversation(ctx.conversation_id, "pass conversation_id to agent.run")
        bound._manifest = await bound._run.client.tools()
        bound._validators = {}
        bound._text = TextStream(bound._run)
        return bound

    def get_instructions(self) -> Any:
        return self._manifest["instructions"]

    def get_toolset(self) -> FunctionToolset[Any]:
        return FunctionToolset([self._model_tool(tool) for tool in self._manifest["tools"]])

    def _model_tool(self, tool: JsonObject) -> Tool[Any]:
        async def call(**arguments: Any) -> str:
            return await self._run.model_tool(tool["name"], arguments)

        return Tool.from_schema(call, tool["name"], tool["description"], tool["parameters"])

    async def before_run(self, ctx: RunContext[Any]) -> None:
        has_history = any(isinstance(message, ModelResponse) for message in ctx.messages)
        if await self._run.open() and has_history:
            await self._run.admit_unseen_history()

    async def before_node_run(self, ctx: RunContext[Any], *, node: Any) -> Any:
        if isinstance(node, UserPromptNode) and node.deferred_tool_results:
            node.deferred_tool_results = await self._admit_deferred(node.deferred_tool_results)
        if isinstance(node, ModelRequestNode):
            self._text.watch(node)
        return node

    async def _admit_deferred(self, results: DeferredToolResults) -> DeferredToolResults:
        """Label what the host supplies for calls that ran outside the agent."""
        calls = {id: await self._admit_result(id, each) for id, each in results.calls.items()}
        self._admitted_deferred |= bool(calls)
        return dataclasses.replace(results, calls=calls)

    async def _admit_result(self, call_id: str, result: Any) -> Any:
        if isinstance(result, Exception) or getattr(result, "part_kind", None) == "retry-prompt":
            text = str(result) if isinstance(result, Exception) else result.content
            outcome = await self._run.admit_late_result(call_id, [text], failed=True)
        else:
            value, extra = _split(result)
            outcome = await self._run.admit_late_result(call_id, [*value, *extra])
        return _shown(outcome, result)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        if not self._begun:
            self._begun = True
            await self._admit_prompts(ctx.prompt, request_context)
        parameters = request_context.model_request_parameters
        self._run.before_model()
        await self._run.admit_hosted(
            [tool.kind for tool in parameters.native_tools]
            + [tool.name for tool in parameters.function_tools if tool.kind == "external"]
        )
        return request_context

    async def _admit_prompts(self, given: Any, request: ModelRequestContext) -> None:
        """Admit the user's turn, which comes as an argument or at the end of the history."""
        recent = takewhile(lambda each: not isinstance(each, ModelResponse), request.messages[::-1])
        parts = [part for message in reversed(list(recent)) for part in message.parts]
        outputs = [tool.name for tool in request.model_request_parameters.output_tools]
        # A tool's extra content is a prompt part too, and must not pass for the user's words.
        after_tools = any(
            isinstance(p, ToolReturnPart) and p.tool_name not in outputs for p in parts
        )
        turn: list[UserPromptPart] = []
        for part in (each for each in parts if isinstance(each, UserPromptPart)):
            if part.content == given or not after_tools:
                turn.append(part)
            elif not (self._validators or self._admitted_deferred):
                # No tool has run in this run, so this is not known to be labelled.
                _replace_texts([part], [await self._retrieved(text) for text in _texts([part])])
        if turn:
            _replace_texts(turn, await self._run.user_turn(_texts(turn)))

    async def _retrieved(self, text: str) -> str:
        return str(await self._run.session.retrieved(text, hide=False))

    async def wrap_tool_validate(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: Any,
        handler: _Handler,
    ) -> Any:
        """A reference can stand for any type, so such arguments are validated once expanded."""
        self._validators[call.tool_call_id] = handler
        return call.args_as_dict() if _has_references(call) else await handler(args)

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: Any,
        handler: _Handler,
    ) -> Any:
        if any(tool["name"] == call.tool_name for tool in self._manifest["tools"]):
            return await handler(args)
        written = call.args_as_dict()
        decide = self._run.resume if ctx.tool_call_approved else self._run.check
        decision = await decide(call.tool_name, written, call.tool_call_id)
        if not isinstance(decision, Permit):
            if details := self._run.pauses(decision):
                raise ApprovalRequired({"sluicegate": details, "reason": decision.message})
            return decision.message
        result = None

        async def invoke() -> list[Any]:
            nonlocal result
            arguments = args
            if _has_references(call):
                expanded = fitted(decision, written, tool_def.parameters_json_schema)
                arguments = await self._validators[call.tool_call_id](json.dumps(expanded))
            result = await handler(arguments)
            value, extra = _split(result)
            return [*value, *extra]

        try:
            outcome = await self._run.run(decision, invoke, _CONTROL_FLOW)
        except ApprovalRequired:
            self._run.suspend(call.tool_name, written, decision)
            raise
        return _shown(outcome, result)

    async def wrap_output_process(
        self, ctx: RunContext[Any], *, output_context: Any, output: Any, handler: _Handler
    ) -> Any:
        answer = await handler(output)
        return (
            answer if isinstance(answer, DeferredToolRequests) else await self._run.display(answer)
        )

    @property
    def has_wrap_run_event_stream(self) -> bool:
        """Filter a stream if there is one, but do not make `agent.run` stream."""
        return False

    async def wrap_run_event_stream(
        self, ctx: RunContext[Any], *, stream: AsyncIterable[AgentStreamEvent]
    ) -> AsyncIterable[AgentStreamEvent]:
        async with aclosing(self._text.filter(stream)) as events:
            async for event in events:
                yield event


def _guard_of(manager: ToolManager[Any]) -> Guard | None:
    capabilities: list[AbstractCapability[Any]] = []
    if manager.root_capability:
        manager.root_capability.apply(capabilities.append)
    return next((each for each in capabilities if isinstance(each, Guard)), None)


def _watch_tool_managers() -> None:
    """Two paths reach no hook: an unguarded agent's calls, and another capability's results."""
    execute: Any = ToolManager.execute_tool_call
    resolve: Any = ToolManager.resolve_deferred_tool_calls

    @functools.wraps(execute)
    async def execute_tool_call(manager: ToolManager[Any], validated: Any, **options: Any) -> Any:
        if (call := running_call.get()) and not _guard_of(manager):
            raise call.refuse(f"call {validated.call.tool_name}")
        return await execute(manager, validated, **options)

    @functools.wraps(resolve)
    async def resolve_deferred(manager: ToolManager[Any], *args: Any, **options: Any) -> Any:
        results, guard = await resolve(manager, *args, **options), _guard_of(manager)
        return await guard._admit_deferred(results) if results and guard else results

    ToolManager.execute_tool_call = execute_tool_call  # type: ignore[method-assign, assignment]
    ToolManager.resolve_deferred_tool_calls = resolve_deferred  # type: ignore[method-assign, assignment]


_watch_tool_managers()


def _has_references(call: ToolCallPart) -> bool:
    # Parsed first, because JSON escapes can spell a reference.
    return has_references(call.args_as_dict())


def _pieces(content: Any) -> list[Any]:
    return [content] if isinstance(content, str) else list(content or ())


def _text_of(piece: Any) -> str:
    if isinstance(piece, TextContent):
        return piece.content
    return piece if isinstance(piece, str) else ""


def _texts(prompts: list[UserPromptPart]) -> list[str]:
    return [_text_of(each) for prompt in prompts for each in _pieces(prompt.content)]


def _replace_texts(prompts: list[UserPromptPart], texts: list[str]) -> None:
    shown = iter(texts)
    for prompt in prompts:
        pieces = [
            each if (text := next(shown)) == _text_of(each) else text
            for each in _pieces(prompt.content)
        ]
        prompt.content = pieces[0] if isinstance(prompt.content, str) else pieces


def _is_several(value: Any) -> bool:
    return is_itemized(value) or (
        isinstance(value, list) and any(map(is_multi_modal_content, value))
    )


def _split(result: Any) -> tuple[list[Any], list[Any]]:
    """The parts of a return value, and those of a `ToolReturn`'s extra content."""
    value: Any = result.return_value if isinstance(result, ToolReturn) else result
    extra = _pieces(result.content) if isinstance(result, ToolReturn) else []
    return list(value) if _is_several(value) else [value], extra


def _shown(outcome: Outcome, result: Any) -> Any:
    if outcome.failed:
        return outcome.shown[0]
    parts = [
        part if outcome.unchanged(index) and not isinstance(part, Labeled) else outcome.shown[index]
        for index, part in enumerate(outcome.parts)
    ]
    if not isinstance(result, ToolReturn):
        return parts if _is_several(result) else parts[0]
    count = len(_split(result)[0])
    extra = [each if is_multi_modal_content(each) else as_text(each) for each in parts[count:]]
    value = parts[:count] if _is_several(result.return_value) else parts[0]
    return dataclasses.replace(result, return_value=value, content=extra or None)
