"""One conversation's session, and the check, run, label loop."""

import functools
import inspect
import math
import os
import secrets
import time
from collections.abc import (
    AsyncIterable,
    AsyncIterator,
    Callable,
    Coroutine,
    Iterator,
    Mapping,
    Sequence,
)
from typing import Any, ParamSpec
from urllib.parse import quote, urlencode

from ._errors import Denied, ToolError
from ._http import AsyncTransport, Transport
from ._json import is_itemized, present, to_item, to_json
from ._stream import Answer, AsyncOutputStream
from ._types import Admitted, Approval, JsonObject, Output, Permit

P = ParamSpec("P")

MODEL_TOOLS = {"inspect_variable": "/inspect", "quarantined_llm": "/quarantine"}
_LONGEST_POLL_SECONDS = 30
_QUARANTINE_PATIENCE_SECONDS = 120
# A restarted container has the same process id, and a forked child the same token.
_PROCESS_TOKEN = secrets.token_hex(8)


class AsyncSession:
    """The labels of one conversation. Get one from `AsyncClient.session`."""

    def __init__(self, transport: Transport, id: str, worker: str | None) -> None:
        self._transport = transport
        self._worker = worker
        self.id = id

    async def call(
        self,
        tool: str,
        function: Callable[..., Any],
        arguments: Mapping[str, Any] | None = None,
        *,
        call_id: str | None = None,
        batch: str | None = None,
        wait: float = 0,
    ) -> Any:
        """Check the call, run `function(**arguments)`, and return what the model may see.

        Raises `Denied` if it may not run, and `ToolError` if it raised. `batch` names the model
        response that the call came from; `wait` is how many seconds to wait for an approval.
        """
        permit = await self.check(tool, arguments, call_id=call_id, batch=batch, wait=wait)
        try:
            result = await self._finished(function(**permit.arguments))
        except Exception as error:
            failure = error
        else:
            return await self.label(permit.call_id, result)
        shown = await self.label(permit.call_id, describe(failure), error=True)
        raise ToolError(f"The tool {tool} raised {type(failure).__name__}", shown, failure)

    def tool(
        self, function: Callable[P, Any], *, name: str | None = None, wait: float = 0
    ) -> Callable[P, Coroutine[Any, Any, Any]]:
        """A decorator that sends every call of `function` through `call`."""
        signature = inspect.signature(function)
        rest = next((p.name for p in signature.parameters.values() if p.kind is p.VAR_KEYWORD), "")

        @functools.wraps(function)
        async def guarded(*args: P.args, **kwargs: P.kwargs) -> Any:
            bound = signature.bind(*args, **kwargs)
            extra = bound.arguments.pop(rest, {})

            def run(**expanded: Any) -> Any:
                bound.arguments.update({key: expanded.pop(key) for key in bound.arguments})
                return function(*bound.args, **bound.kwargs, **expanded)

            arguments = bound.arguments | extra
            return await self.call(name or function.__name__, run, arguments, wait=wait)

        return guarded

    async def check(
        self,
        tool: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        call_id: str | None = None,
        batch: str | None = None,
        wait: float = 0,
    ) -> Permit:
        """The first half of `call`. Until `label`, the session counts the result as read."""
        given = arguments or {}
        sent = to_json(given, reveal=True)
        worker = self._worker or f"{_PROCESS_TOKEN}-{os.getpid()}"
        body = present(tool=tool, arguments=sent, call_id=call_id, batch=batch, worker=worker)
        deadline = time.monotonic() + wait
        while (reply := await self._post("/check-call", body)).get("decision") != "allow":
            denied = Denied(reply)
            if not (denied.approval and denied.pending and time.monotonic() < deadline):
                raise denied
            remaining = deadline - time.monotonic()
            approval = await poll_approval(self._transport, denied.approval.id, remaining)
            if approval.status in ("pending", "cancelled"):
                denied.approval = approval
                raise denied
            body["call_id"] = denied.call_id
        # An argument that held no reference keeps its Python type.
        expanded = {
            key: given[key] if key in given and value == sent[key] else value
            for key, value in reply["arguments"].items()
        }
        return Permit(reply["call_id"], expanded)

    async def label(
        self, call_id: str, result: Any, *, error: bool = False, hide: bool | None = None
    ) -> Any:
        """The second half of `call`: admit a result, and return what the model may see."""
        if is_itemized(result):
            return await self._label(result, call_id=call_id, error=error, hide=hide)
        return (await self._label([result], call_id=call_id, error=error, hide=hide))[0]

    async def admit(
        self,
        items: Sequence[Any],
        *,
        call_id: str | None = None,
        channel: str | None = None,
        error: bool = False,
        hide: bool | None = None,
    ) -> list[Admitted]:
        """Label the items of a call's result, or of a channel, and say what became of each."""
        body = present(call_id=call_id, channel=channel, error=error or None, hide=hide)
        reply = await self._post("/label", body | {"items": [to_item(each) for each in items]})
        return [Admitted(each["content"], each["fate"], each["label"]) for each in reply["items"]]

    async def user(self, content: Any) -> Any:
        """Admit a user's turn, which starts a run. Returns it with secrets sealed."""
        return (await self._label([content], channel="user"))[0]

    async def retrieved(
        self, content: Any, *, source: str | None = None, hide: bool | None = None
    ) -> Any:
        """Admit retrieved content, and return what the model may see of it."""
        item = to_item(content) | present(source=source)
        reply = await self._post("/label", present(channel="retrieved", items=[item], hide=hide))
        return reply["items"][0]["content"]

    async def envelope(self, segments: Sequence[Mapping[str, Any]]) -> list[JsonObject]:
        """Pack one turn's segments as chat messages, in the order of the instruction hierarchy."""
        reply = await self._post("/envelope", {"segments": to_json(segments)})
        return list(reply["messages"])

    async def output(self, text: str) -> Output:
        """Prepare an answer for the user. The model's history keeps `text`."""
        return Output.parse(await self._post("/check-output", {"text": to_json(text)}))

    def stream_output(self, pieces: AsyncIterable[str]) -> AsyncOutputStream:
        """`output` for an answer that is still being written. Iterate, and show each piece."""
        return AsyncOutputStream(Answer(self._post), pieces)

    async def inspect_variable(self, variable_id: str, reason: str | None = None) -> Any:
        """Reveal a variable to the model. Its label joins the context."""
        arguments = present(variable_id=variable_id, reason=reason)
        return await self.model_tool("inspect_variable", arguments)

    async def quarantined_llm(
        self, prompt: str, variable_ids: Sequence[str], schema: JsonObject | None = None
    ) -> Any:
        """Have a model without tools read variables. Returns what the agent's model may see."""
        arguments = present(prompt=prompt, variable_ids=variable_ids, schema=schema)
        return await self.model_tool("quarantined_llm", arguments)

    async def model_tool(self, name: str, arguments: Mapping[str, Any]) -> Any:
        """Run one of the tools that `Client.tools` lists, on the arguments that a model wrote."""
        reply = await self._post(
            MODEL_TOOLS[name], to_json(arguments), _QUARANTINE_PATIENCE_SECONDS
        )
        if reply.get("decision") != "allow":
            raise Denied(reply)
        return reply["items"][0]["content"] if "items" in reply else reply["content"]

    async def start_run(self) -> None:
        """Start a tool loop that has no user turn."""
        await self._transport.request("POST", path_of("sessions", self.id, "runs"), {})

    async def child(
        self, id: str | None = None, *, capabilities: Sequence[str] = ()
    ) -> "AsyncSession":
        """A session for a sub-agent. What it reads does not raise this session's context."""
        body = present(id=id, parent=self.id, capabilities=capabilities)
        reply = await self._transport.request("POST", "/sessions", to_json(body))
        return AsyncSession(self._transport, reply["id"], self._worker)

    async def return_to_parent(self, content: Any, *, hide: bool | None = None) -> Any:
        """End a child with its answer, and return what the parent's model may see."""
        body = present(hide=hide) | {"content": to_json(content)}
        reply = await self._transport.request("POST", path_of("sessions", self.id, "return"), body)
        return reply["items"][0]["content"]

    async def state(self) -> JsonObject:
        """The session's `context`, grants, `hops`, variables and open calls."""
        return await self._transport.request("GET", path_of("sessions", self.id))

    async def audit(self, /, **filters: str) -> list[JsonObject]:
        """This session's events, oldest first."""
        return await every_page(
            self._transport, "/audit", "events", filters | {"session_id": self.id}
        )

    async def delete(self) -> None:
        """Remove the stored content and retire the id. The audit trail stays."""
        await self._transport.request("DELETE", path_of("sessions", self.id))

    async def _finished(self, result: Any) -> Any:
        """Run a lazy result to its end, so that all of it is labelled."""
        if isinstance(result, Iterator):
            return list(result)
        if not (inspect.isawaitable(result) or isinstance(result, AsyncIterator)):
            return result
        if not isinstance(self._transport, AsyncTransport):
            if inspect.iscoroutine(result):
                result.close()
            raise TypeError("An async tool needs an AsyncClient")
        if isinstance(result, AsyncIterator):
            return [each async for each in result]
        return await self._finished(await result)

    async def _label(self, parts: Sequence[Any], **fields: Any) -> list[Any]:
        return [each.content for each in await self.admit(parts, **fields)]

    async def _post(self, path: str, body: JsonObject, patience: float = 0) -> JsonObject:
        # Ours comes last, so that no model-written field can name another session.
        body = body | {"session_id": self.id}
        return await self._transport.request("POST", path, body, patience=patience)


def describe(error: Exception) -> str:
    """An exception as the text that gets labelled."""
    return f"{type(error).__name__}: {error}"


def path_of(*segments: str) -> str:
    return "".join("/" + quote(segment, safe="") for segment in segments)


async def poll_approval(transport: Transport, id: str, wait: float) -> Approval:
    deadline = time.monotonic() + wait
    while True:
        seconds = math.ceil(min(max(deadline - time.monotonic(), 0), _LONGEST_POLL_SECONDS))
        path = f"{path_of('approvals', id)}?wait={seconds}"
        approval = Approval.parse(await transport.request("GET", path, patience=seconds))
        if approval.status != "pending" or time.monotonic() >= deadline:
            return approval


async def every_page(
    transport: Transport, path: str, key: str, filters: JsonObject
) -> list[JsonObject]:
    entries: list[JsonObject] = []
    query = {"limit": "1000"} | filters
    while True:
        page = await transport.request("GET", f"{path}?{urlencode(query)}")
        entries += page[key]
        if page["next"] is None:
            return entries
        query["after"] = page["next"]
