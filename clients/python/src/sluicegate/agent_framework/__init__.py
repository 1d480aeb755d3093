"""Microsoft Agent Framework: `Agent(..., middleware=[Guard()])`."""

import copy
from collections.abc import AsyncIterator, Mapping
from typing import Any

from agent_framework import (
    AgentContext,
    AgentMiddleware,
    AgentMiddlewareLayer,
    AgentResponse,
    AgentResponseUpdate,
    BaseAgent,
    ChatContext,
    ChatMiddleware,
    ChatMiddlewareLayer,
    Content,
    FunctionInvocationLayer,
    FunctionTool,
    Message,
    ResponseStream,
    normalize_tools,
)

from .._errors import SluicegateError
from .._guard import BaseGuard, Conversation
from ._calls import Abort, Calls, Failures, Next, refuse_unguarded_calls
from ._fides import policy_from_tools
from ._handover import noted, with_text
from ._input import begin, history_providers

__all__ = ["Guard", "policy_from_tools"]

_LAYERS = (FunctionInvocationLayer, ChatMiddlewareLayer)


class Guard(BaseGuard, AgentMiddleware):
    """Guards an agent. Each `AgentSession` is one Sluicegate session, with the same id."""

    def __init__(self, *, sources: Mapping[str, str] | None = None, **options: Any) -> None:
        """`sources` maps a context provider's `source_id` to a source that the policy declares."""
        super().__init__(**options)
        self._sources = sources or {}

    async def process(self, context: AgentContext, call_next: Next) -> None:
        client = getattr(context.agent, "client", None)
        if not all(isinstance(client, each) for each in _LAYERS):
            raise _unguardable(context.agent)
        # Put back afterwards, since an outer middleware may retry with the same context.
        given = (context.messages, context.tools, context.options, context.client_kwargs)
        conversation = await begin(self, context)
        manifest = await conversation.client.tools()
        calls = Calls(conversation, manifest)
        requests = _Requests(conversation, context, self._sources)
        options = dict(context.options or {})
        tools = options.pop("tools", None) if context.tools is None else context.tools
        context.tools = [*normalize_tools(tools), *calls.model_tools]
        instructions = [options.get("instructions"), manifest["instructions"]]
        context.options = options | {"instructions": "\n".join(filter(None, instructions))}
        middleware = [Failures(), *context.client_kwargs.get("middleware", []), calls, requests]
        context.client_kwargs = context.client_kwargs | {"middleware": middleware}
        try:
            await call_next()
        except Abort as abort:
            raise abort.error from abort.error.__cause__
        finally:
            context.messages, context.tools, context.options, context.client_kwargs = given
        if isinstance(context.result, ResponseStream):
            context.result = _checked_stream(requests, context.result)
        elif context.result is not None:
            context.result = await requests.for_user(context.result)


def _unguardable(agent: object) -> SluicegateError:
    return SluicegateError(
        f"Sluicegate cannot guard this {type(agent).__name__}: its tool calls pass no middleware. "
        "Use an Agent over a chat client."
    )


class _MiddlewareAttribute:
    """Some agents, such as `ClaudeAgent`, store their middleware and never run it.

    Being stored is then all that happens to a guard, so that is when it refuses.
    """

    def __set__(self, agent: BaseAgent, middleware: list[Any] | None) -> None:
        guarded = any(isinstance(each, Guard) for each in middleware or ())
        if guarded and not isinstance(agent, AgentMiddlewareLayer):
            raise _unguardable(agent)
        vars(agent)["middleware"] = middleware


BaseAgent.middleware = _MiddlewareAttribute()  # type: ignore[assignment]
refuse_unguarded_calls()


class _Requests(ChatMiddleware):
    """Sees what goes to the model during one run, and what comes back for the user."""

    def __init__(
        self, conversation: Conversation, run: AgentContext, sources: Mapping[str, str]
    ) -> None:
        self.conversation = conversation
        self._agent = run.agent
        self._sources = sources
        self._admitted: dict[tuple[str, str], str] = {}
        self.structured = False

    async def process(self, context: ChatContext, call_next: Next) -> None:
        options = context.options or {}
        self.structured = options.get("response_format") is not None
        self.conversation.before_model()
        await self.conversation.admit_hosted(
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
        if provider is None or provider in (p.source_id for p in history_providers(self._agent)):
            return
        key = (provider, message.text)
        if key not in self._admitted:
            self._admitted[key] = await self.conversation.session.retrieved(
                message.text, source=self._sources.get(provider), hide=False
            )
        message.contents = with_text(message.contents, self._admitted[key])

    async def for_user(self, response: AgentResponse[Any]) -> AgentResponse[Any]:
        """A copy of the response, since the history holds the original's messages."""
        messages = [copy.copy(message) for message in response.messages]
        spoken = [message for message in messages if message.role == "assistant" and message.text]
        displays = [await self._display(message.text) for message in spoken]
        if len(spoken) > 1 and not self.structured:
            # `response.text` joins the messages, and two harmless halves can make an image.
            whole = await self._display("".join(message.text for message in spoken))
            if whole != "".join(displays):
                displays = [""] * (len(spoken) - 1) + [whole]
        for message, display in zip(spoken, displays, strict=True):
            message.contents = with_text(message.contents, display)
        checked = copy.copy(response)
        checked.messages = [
            await self._noted(message, written.text)
            for message, written in zip(messages, response.messages, strict=True)
        ]
        checked._value, checked._value_parsed = None, False
        if not _parses(checked) and _parses(response):
            # The filter's notice does not fit a field's type, such as a URL.
            checked._value = await self.conversation.display(response.value)
            checked._value_parsed = True
        return checked

    async def _noted(self, message: Message, written: str) -> Message:
        for_models = (
            written if written == message.text else await self.conversation.filtered(written)
        )
        return noted(self.conversation, message, for_models)

    async def _display(self, text: str) -> str:
        if self.structured:
            return await self.conversation.display_json(text)
        return str(await self.conversation.display(text))


def _parses(response: AgentResponse[Any]) -> bool:
    try:
        return response.value is not None
    except ValueError:
        return False


def _checked_stream(
    requests: _Requests, stream: ResponseStream[AgentResponseUpdate, AgentResponse[Any]]
) -> ResponseStream[AgentResponseUpdate, AgentResponse[Any]]:
    """Text streams through the filter. A structured answer waits until it is whole."""
    checked: list[AgentResponse[Any]] = []
    text = _TextStream(requests.conversation)

    async def updates() -> AsyncIterator[AgentResponseUpdate]:
        try:
            async with stream:
                async for update in stream:
                    for each in await text.filter(update, withhold=requests.structured):
                        yield each
                for each in await text.end():
                    yield each
                checked.append(await requests.for_user(await stream.get_final_response()))
        except Abort as abort:
            raise abort.error from abort.error.__cause__
        finally:
            await text.end()
        for message in checked[0].messages:
            if requests.structured and message.role == "assistant" and message.text:
                yield _text_update(message.text, message)

    return ResponseStream(updates(), finalizer=lambda _: checked[0])


class _TextStream:
    """The text in a run's updates, filtered message by message."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._latest: AgentResponseUpdate | None = None
        self._separator = ""

    async def filter(
        self, update: AgentResponseUpdate, *, withhold: bool
    ) -> list[AgentResponseUpdate]:
        ids = (update.message_id, self._latest and self._latest.message_id)
        starts_anew = update.merge_mode == "replace" or (all(ids) and ids[0] != ids[1])
        updates = await self.end() if starts_anew else []
        shown = copy.copy(update)
        shown.contents, shown.raw_representation = [], None
        for content in update.contents:
            if content.type != "text":
                if content.type.startswith("function_"):
                    shown.contents += [each.contents[0] for each in await self.end()]
                shown.contents.append(content)
            elif content.text and not withhold:
                self._latest = update
                text = self._separator + await self._conversation.stream(content.text)
                self._separator = ""
                shown.contents += [Content.from_text(text)] if text else []
        return [*updates, shown]

    async def end(self) -> list[AgentResponseUpdate]:
        latest, self._latest = self._latest, None
        if latest is None:
            return []
        # Hosts join a run's text, and the halves of an image must not meet.
        self._separator = "\n\n"
        rest = await self._conversation.end_stream()
        return [_text_update(rest, latest)] if rest else []


def _text_update(text: str, of: Message | AgentResponseUpdate) -> AgentResponseUpdate:
    return AgentResponseUpdate(
        contents=[Content.from_text(text)],
        role="assistant",
        author_name=of.author_name,
        message_id=of.message_id,
    )
