"""Microsoft Agent Framework: `Agent(..., middleware=[Guard()])`."""

import copy
import json
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from itertools import takewhile
from typing import Any

from agent_framework import (
    AgentContext,
    AgentMiddleware,
    AgentResponse,
    AgentResponseUpdate,
    ChatContext,
    ChatMiddleware,
    Content,
    FunctionInvocationContext,
    FunctionMiddleware,
    FunctionTool,
    HistoryProvider,
    InMemoryHistoryProvider,
    Message,
    MiddlewareFailure,
    MiddlewareTermination,
    ResponseStream,
    normalize_tools,
)
from agent_framework.exceptions import UserInputRequiredException

from ._errors import Denied, SluicegateError
from ._fides import policy_from_tools
from ._guard import BaseGuard, Conversation, fitted
from ._json import as_structure, as_text, to_json
from ._types import JsonObject, Labeled, Permit

__all__ = ["Guard", "policy_from_tools"]

_Next = Callable[[], Awaitable[None]]
_CONTROL_FLOW = (MiddlewareTermination, MiddlewareFailure, UserInputRequiredException)


class Guard(BaseGuard, AgentMiddleware):
    """Guards an agent. Each `AgentSession` is one Sluicegate session, with the same id."""

    def __init__(self, *, sources: Mapping[str, str] | None = None, **options: Any) -> None:
        """`sources` maps a context provider's `source_id` to a source that the policy declares."""
        super().__init__(**options)
        self._sources = sources or {}

    async def process(self, context: AgentContext, call_next: _Next) -> None:
        conversation = self._conversation(
            context.session and context.session.session_id,
            "pass session=agent.create_session() to agent.run",
        )
        # Put back afterwards, since an outer middleware may retry with the same context.
        given = (context.messages, context.tools, context.options, context.client_kwargs)
        await _begin(conversation, context)
        manifest = await conversation.client.tools()
        calls = _Calls(conversation, manifest)
        requests = _Requests(conversation, context, self._sources)
        options = dict(context.options or {})
        tools = options.pop("tools", None) if context.tools is None else context.tools
        context.tools = [*normalize_tools(tools), *calls.model_tools]
        instructions = [options.get("instructions"), manifest["instructions"]]
        context.options = options | {"instructions": "\n".join(filter(None, instructions))}
        middleware = [*context.client_kwargs.get("middleware", []), calls, requests]
        context.client_kwargs = context.client_kwargs | {"middleware": middleware}
        try:
            await call_next()
        except _Abort as abort:
            raise abort.error from abort.error.__cause__
        finally:
            context.messages, context.tools, context.options, context.client_kwargs = given
        if isinstance(context.result, ResponseStream):
            context.result = _checked_stream(requests, context.result)
        elif context.result is not None:
            context.result = await requests.for_user(context.result)


async def _begin(conversation: Conversation, context: AgentContext) -> None:
    if await conversation.open() and await _has_history(context):
        await conversation.admit_unseen_history()
    context.messages = [copy.copy(message) for message in context.messages]
    turn = [
        message
        for message in takewhile(lambda each: not _is_history(each), reversed(context.messages))
        if message.role == "user"
        and any(each.type != "function_approval_response" for each in message.contents)
    ][::-1]
    shown = await conversation.user_turn([message.text for message in turn]) if turn else []
    for message, text in zip(turn, shown, strict=True):
        message.contents = _with_text(message.contents, text)


def _is_history(message: Message) -> bool:
    return message.role in ("assistant", "tool")


async def _has_history(context: AgentContext) -> bool:
    session = context.session
    if session is None or session.service_session_id or any(map(_is_history, context.messages)):
        return True
    # The agent adds the in-memory provider by itself, but only once the run is under way.
    for provider in [*_history_providers(context.agent), InMemoryHistoryProvider()]:
        state = session.state.get(provider.source_id, {})
        if provider.load_messages and await provider.get_messages(session.session_id, state=state):
            return True
    return False


class _Abort(MiddlewareFailure):
    """Carries our error out of the tool loop, which turns any other into a tool's result."""

    def __init__(self, error: SluicegateError) -> None:
        super().__init__(str(error))
        self.error = error


class _Requests(ChatMiddleware):
    """Sees what goes to the model during one run, and what comes back for the user."""

    def __init__(
        self, conversation: Conversation, run: AgentContext, sources: Mapping[str, str]
    ) -> None:
        self._conversation = conversation
        self._agent = run.agent
        self._sources = sources
        self._admitted: dict[tuple[str, str], str] = {}
        self._format: Any = None

    async def process(self, context: ChatContext, call_next: _Next) -> None:
        options = context.options or {}
        self._format = options.get("response_format")
        self._conversation.before_model()
        await self._conversation.admit_hosted(
            [
                str(tool.get("type") if isinstance(tool, dict) else getattr(tool, "name", "a tool"))
                for tool in options.get("tools") or ()
                if not isinstance(tool, FunctionTool) or tool.declaration_only
            ]
        )
        for message in context.messages:
            await self._admit_provided(message)
        await call_next()

    async def _admit_provided(self, message: Message) -> None:
        """What a context provider adds, such as memories or search hits, is retrieved content."""
        provider = message.additional_properties.get("_attribution", {}).get("source_id")
        if provider is None or provider in (p.source_id for p in _history_providers(self._agent)):
            return
        key = (provider, message.text)
        if key not in self._admitted:
            self._admitted[key] = await self._conversation.session.retrieved(
                message.text, source=self._sources.get(provider), hide=False
            )
        message.contents = _with_text(message.contents, self._admitted[key])

    async def for_user(self, response: AgentResponse[Any]) -> AgentResponse[Any]:
        """A copy of the response, since the history holds the original's messages."""
        messages = [copy.copy(message) for message in response.messages]
        spoken = [message for message in messages if message.role == "assistant" and message.text]
        displays = [await self._display(message.text) for message in spoken]
        if len(spoken) > 1 and self._format is None:
            # `response.text` joins the messages, and two harmless halves can make an image.
            whole = await self._display("".join(message.text for message in spoken))
            if whole != "".join(displays):
                displays = [""] * (len(spoken) - 1) + [whole]
        for message, display in zip(spoken, displays, strict=True):
            message.contents = _with_text(message.contents, display)
        checked = copy.copy(response)
        checked.messages = messages
        checked._value, checked._value_parsed = None, False
        return checked

    async def _display(self, text: str) -> str:
        if self._format is None:
            return str(await self._conversation.display(text))
        try:
            value = json.loads(text)
        except ValueError:
            value = text
        return as_text(await self._conversation.display(value))


def _checked_stream(
    requests: _Requests, stream: ResponseStream[AgentResponseUpdate, AgentResponse[Any]]
) -> ResponseStream[AgentResponseUpdate, AgentResponse[Any]]:
    """Tool activity streams as it happens. Text waits until it can be checked whole."""
    checked: list[AgentResponse[Any]] = []

    async def updates() -> AsyncIterator[AgentResponseUpdate]:
        try:
            async with stream:
                async for update in stream:
                    silent = copy.copy(update)
                    silent.contents = [each for each in update.contents if each.type != "text"]
                    silent.raw_representation = None
                    yield silent
                checked.append(await requests.for_user(await stream.get_final_response()))
        except _Abort as abort:
            raise abort.error from abort.error.__cause__
        for message in checked[0].messages:
            if message.role == "assistant" and message.text:
                yield AgentResponseUpdate(
                    contents=[Content.from_text(message.text)],
                    role="assistant",
                    author_name=message.author_name,
                    message_id=message.message_id,
                )

    return ResponseStream(updates(), finalizer=lambda _: checked[0])


class _Calls(FunctionMiddleware):
    """Checks, runs and labels the tool calls of one run."""

    def __init__(self, conversation: Conversation, manifest: JsonObject) -> None:
        self._conversation = conversation
        self.model_tools = [
            FunctionTool(
                name=tool["name"],
                description=tool["description"],
                input_model=tool["parameters"],
                func=_answered_by_middleware,
            )
            for tool in manifest["tools"]
        ]

    async def process(self, context: FunctionInvocationContext, call_next: _Next) -> None:
        try:
            context.result = await self._result(context, call_next)
        except SluicegateError as error:
            raise _Abort(error) from None

    async def _result(self, context: FunctionInvocationContext, call_next: _Next) -> Any:
        name, written = context.function.name, dict(context.arguments)
        if context.function in self.model_tools:
            return await self._conversation.model_tool(name, written)
        decision = await self._conversation.check(name, written, context.metadata["call_id"])
        if isinstance(decision, Permit):
            return await self._run(context, call_next, decision)
        if details := self._conversation.pauses(decision):
            context.result = _approval_request(context, decision, details)
            raise MiddlewareTermination("Waiting for approval")
        return decision.message

    async def _run(
        self, context: FunctionInvocationContext, call_next: _Next, permit: Permit
    ) -> list[Content]:
        written = context.arguments
        contents: list[Content] = []

        async def invoke() -> list[Labeled]:
            # Without this key the framework takes expansion for a change to approved arguments,
            # and asks again with the expanded ones in the conversation.
            context.metadata["original_arguments_for_messages"] = written
            schema = context.function.parameters()
            context.arguments = fitted(permit, dict(written), schema, ensure_ascii=True)
            try:
                await call_next()
            finally:
                context.arguments = written
            contents.extend(FunctionTool.parse_result(context.result))
            return [_part(content) for content in contents]

        outcome = await self._conversation.run(permit, invoke, _CONTROL_FLOW)
        return [
            contents[index] if outcome.unchanged(index) else Content.from_text(as_text(shown))
            for index, shown in enumerate(outcome.shown)
        ]


def _answered_by_middleware(**arguments: Any) -> None:
    raise SluicegateError("This tool runs only under the Sluicegate guard")


def _part(content: Content) -> Labeled:
    """A content item, with the `security_label` that tools written for FIDES put on it."""
    label = to_json(content.additional_properties.get("security_label") or {})
    if content.type == "text":
        value = as_structure(content.text or "", ensure_ascii=True)
    else:
        value = content.to_dict()
    return Labeled(
        value, integrity=label.get("integrity"), confidentiality=label.get("confidentiality")
    )


def _approval_request(
    context: FunctionInvocationContext, denied: Denied, details: JsonObject
) -> Content:
    call_id = context.metadata["call_id"]
    occurrence = context.metadata.get("function_call_occurrence_id") or call_id
    # A call that the framework has approved once needs a replacement request to pause again.
    again = "approval_response" in context.metadata
    return Content.from_function_approval_request(
        id=f"{occurrence}:replacement:{secrets.token_hex(16)}" if again else occurrence,
        function_call=Content.from_function_call(
            call_id=call_id,
            name=context.function.name,
            arguments=to_json(context.arguments, reveal=True),
            id=occurrence,
        ),
        additional_properties={
            "sluicegate": details,
            "reason": denied.message,
            "_replacement_approval_request": again,
        },
    )


def _with_text(contents: list[Content], text: str) -> list[Content]:
    """The same contents with `text` in place of their text, untouched if that is no change."""
    texts = [each for each in contents if each.type == "text"]
    if " ".join(each.text or "" for each in texts) == text:
        return contents
    replacement = Content.from_text(text)
    return [
        replacement if each is texts[0] else each
        for each in contents
        if each.type != "text" or each is texts[0]
    ]


def _history_providers(agent: Any) -> list[HistoryProvider]:
    providers = getattr(agent, "context_providers", ())
    return [each for each in providers if isinstance(each, HistoryProvider)]
