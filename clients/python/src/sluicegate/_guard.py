"""What every framework adapter does, apart from the framework."""

import contextlib
import copy
import hashlib
import hmac
import inspect
import json
import re
import secrets
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, cast
from urllib.parse import urlencode

from ._blocking import NeverSuspendingClient
from ._client import DEFAULT_TIMEOUT, AsyncClient
from ._errors import Denied, ServiceError, SluicegateError
from ._json import as_text, to_item, to_json
from ._running import RunningCall, running_call
from ._session import AsyncSession, describe
from ._stream import Answer
from ._structured import map_texts
from ._types import Admitted, JsonObject, Labeled, Permit, Principal

REFERENCE = re.compile(r"var_[0-9a-f]{16}")
_DISARMED_REFERENCE = re.compile(r"VAR_([0-9a-f]{16})")

# The permits of calls whose tools have paused, by ticket. They hold expanded arguments, so they
# are never written into a framework's checkpoint.
_suspended: dict[str, Permit] = {}
_MAX_SUSPENDED = 1000


class BaseGuard:
    """The options that all adapters take."""

    def __init__(
        self,
        *,
        capabilities: Sequence[str] = (),
        principals: Sequence[Principal] = (),
        wait: float | None = None,
        hosted_tools: Literal["refuse", "taint"] = "refuse",
        url: str | None = None,
        token: str | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        worker: str | None = None,
    ) -> None:
        """Each conversation's session gets `capabilities` and `principals`.

        An approval pauses the run, unless `wait` gives the seconds to wait for it in place.
        `hosted_tools` says what to do about tools that run out of the guard's sight.
        """
        if hosted_tools not in ("refuse", "taint"):
            raise ValueError('hosted_tools must be "refuse" or "taint"')
        self._grants: JsonObject = {"capabilities": capabilities, "principals": principals}
        self._wait = wait
        self._hosted_tools = hosted_tools
        self._client = AsyncClient(url, token, timeout=timeout, worker=worker)
        self._blocking_client = NeverSuspendingClient(url, token, timeout=timeout, worker=worker)

    def __deepcopy__(self, memo: Any) -> Any:
        """Frameworks copy their configuration; connections are shared instead."""
        return copy.copy(self)

    def _sign(self, *values: Any) -> str:
        """Proof that a guard with this token wrote `values`, for notes that a host keeps."""
        message = json.dumps(to_json(values, reveal=True), sort_keys=True).encode()
        return hmac.digest(self._client._transport.token.encode(), message, "sha256").hex()

    def _signed(self, signature: str, *values: Any) -> bool:
        return signature.isascii() and hmac.compare_digest(signature, self._sign(*values))

    def _conversation(self, id: object, remedy: str, *, blocking: bool = False) -> "Conversation":
        """Bind a conversation to its session. `remedy` says how to give the framework an id."""
        calling = running_call.get()
        if not (calling or id):
            raise SluicegateError(f"Sluicegate needs to know the conversation: {remedy}")
        client = self._blocking_client if blocking else self._client
        session = client.attach(calling.session_id if calling else str(id))
        return Conversation(self, client, session, bool(calling))


class ReportedFailure(Exception):
    """A tool's failure that the framework has already put into words."""


@dataclass
class Outcome:
    """What the model may see of a call: one value for each part of the result."""

    items: list[Admitted]
    parts: Sequence[Any] = field(default=(), repr=False)
    failed: bool = False
    error: Exception | None = field(default=None, repr=False)

    @property
    def shown(self) -> list[Any]:
        return [item.content for item in self.items]

    def unchanged(self, index: int) -> bool:
        """Whether this part was shown with nothing sealed, so the original may stand for it."""
        item = self.items[index]
        if self.failed or item.fate != "shown":
            return False
        return bool(item.content == to_item(self.parts[index])["content"])

    def stand_in(self, base: type[Exception]) -> Exception:
        """The tool's exception for middleware that retries: of its type, with the labelled text.

        Middleware puts what it catches into words for the model, so only numbers such as a status
        code are copied. The tool's own exception is `original`, for the host alone.
        """
        text = as_text(self.shown[0])
        fields: JsonObject = {k: v for k, v in vars(self.error).items() if isinstance(v, int)}
        fields |= {"original": self.error, "message": text}
        fields |= dict.fromkeys(("__str__", "__repr__"), lambda _: text)
        for kind in type(self.error).__mro__:
            # Some types cannot be subclassed, and then their nearest ancestor stands for them.
            with contextlib.suppress(TypeError):
                mixed: Any = type("ToolError", (base, kind), fields)
                return cast(Exception, mixed.__new__(mixed))
        raise AssertionError("Exception itself can be subclassed")


@dataclass
class Conversation:
    """One turn of an agent, in its conversation's session.

    An agent that runs inside a guarded tool is `nested`, and works in its caller's session.
    A model wrote its prompt and will read its answer, so it has no user turn and no output.
    """

    guard: BaseGuard
    client: AsyncClient
    session: AsyncSession
    nested: bool
    batch: str | None = None
    stop: Denied | None = None
    _streaming: Answer | None = field(default=None, init=False)
    # The user's copy of each text that has streamed, so that it is recorded once.
    _streamed: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    async def open(self) -> bool:
        """Create or continue the session, and say whether it has seen nothing yet."""
        if self.nested:
            return False
        try:
            await self.client.session(self.session.id, **self.guard._grants)
        except ServiceError as error:
            # The host may have created the session itself, with grants for this user.
            if error.status != 409 or any(self.guard._grants.values()):
                raise
        query = "/audit?" + urlencode({"session_id": self.session.id, "limit": 2})
        return len((await self.session._transport.request("GET", query))["events"]) < 2

    async def move_to(self, session_id: str) -> bool:
        """Go on in another agent's session, if ours is unused and that one has the same grants."""
        if self.nested or session_id == self.session.id or await _state(self.session):
            return False
        try:
            self.session = await self.client.session(session_id, **self.guard._grants)
        except ServiceError as error:
            if error.status != 409:
                raise
        return self.session.id == session_id

    async def has_answered(self) -> bool:
        """Whether a user's copy of an answer exists, which a host might send back."""
        if self.nested:
            return False
        query = urlencode({"session_id": self.session.id, "type": "output", "limit": 1})
        return bool((await self.session._transport.request("GET", f"/audit?{query}"))["events"])

    async def admit_context_of(self, session_id: str) -> None:
        """Call before the model reads what the model of another session wrote."""
        if session_id == self.session.id:
            return
        if not (state := await _state(self.client.attach(session_id))):
            return await self.admit_unseen_history()
        item = {"content": "Messages from another session", "label": state["context"]}
        await self.session._post("/label", {"channel": "developer", "items": [item], "hide": False})

    async def admit_unseen_history(self) -> None:
        """A new session must not give an old conversation a clean start."""
        history = Labeled("History from before this session", confidentiality="private")
        await self.session.retrieved(history, hide=False)

    async def user_turn(self, texts: Sequence[str]) -> list[str]:
        """Start a run, and return the user's texts as the model may see them."""
        if self.nested:
            return list(texts)
        # A turn of images alone still has the user's label.
        shown = await self.session._label(texts or ["attachment"], channel="user", hide=False)
        return shown[: len(texts)]

    async def seal(self, texts: Sequence[str]) -> list[str]:
        """The texts of an earlier user turn as the model may see them. No run starts."""
        if self.nested:
            return list(texts)
        return await self.session._label(texts, channel="developer", hide=False)

    def before_model(self) -> None:
        """Call before each model request: it ends a stopped loop, and starts a batch."""
        if self.stop:
            raise self.stop
        self.batch = secrets.token_hex(8)

    async def admit_hosted(self, unguarded_tools: Sequence[str]) -> None:
        """Call before the model is offered tools whose calls will reach no hook."""
        if unguarded_tools and self.guard._hosted_tools == "refuse":
            raise SluicegateError(
                f"Sluicegate cannot check calls to {', '.join(unguarded_tools)}. Use function "
                'tools instead, or pass hosted_tools="taint" to make the session untrusted.'
            )
        if unguarded_tools:
            await self.session.retrieved("Results of hosted tools", hide=False)

    async def check(self, tool: str, arguments: Mapping[str, Any], call_id: str) -> Permit | Denied:
        """Decide a call. On a denial, see `pauses`; otherwise its message is the result."""
        try:
            return await self.session.check(
                tool,
                arguments,
                call_id=as_id(call_id),
                batch=self.batch,
                wait=self.guard._wait or 0,
            )
        except Denied as denied:
            return self._noted(denied)

    def suspend(self, tool: str, arguments: Mapping[str, Any], permit: Permit) -> str:
        """Note that a tool has paused itself, and return a ticket for `resume`."""
        ticket = self.guard._sign(self.session.id, tool, arguments, permit.call_id)
        _suspended[ticket] = permit
        for oldest in list(_suspended)[:-_MAX_SUSPENDED]:
            _suspended.pop(oldest, None)
        return ticket

    async def resume(
        self, tool: str, arguments: Mapping[str, Any], call_id: str, ticket: str = ""
    ) -> Permit | Denied:
        """`check`, except that a suspended call that is still open goes on under its permit."""
        our_id = as_id(call_id) or ""
        call = (self.session.id, tool, arguments, our_id)
        permit = _suspended.pop(self.guard._sign(*call), None)
        if permit or self.guard._signed(ticket, *call):
            open_calls = (await self.session.state())["open_calls"]
            if any((each["call_id"], each["tool"]) == (our_id, tool) for each in open_calls):
                if permit or not has_references(arguments):
                    return permit or Permit(our_id, dict(arguments))
                # Another process paused it, and only a new check expands its arguments here.
                await self.session._label([], call_id=our_id)
        return await self.check(tool, arguments, call_id)

    def pauses(self, denied: Denied) -> JsonObject | None:
        """What to tell the host, if the run should pause for a person."""
        if not (denied.approval and denied.pending and self.guard._wait is None):
            return None
        return {
            "approval_id": denied.approval.id,
            "session_id": self.session.id,
            "violations": [violation.type for violation in denied.violations],
        }

    async def run(
        self,
        permit: Permit,
        invoke: Callable[[], Awaitable[Sequence[Any]]],
        control_flow: tuple[type[Exception], ...] = (),
        identity: object = None,
    ) -> Outcome:
        """Run an allowed call and label the parts of its result, or its exception.

        A `control_flow` exception leaves the call open, so its result counts as read.
        """
        failed, raised = False, None
        call = RunningCall(self.session.id, identity, running_call.get())
        scope = running_call.set(call)
        try:
            parts = await invoke()
        except control_flow:
            raise
        except ReportedFailure as failure:
            parts, failed = failure.args, True
        except Exception as error:
            parts, failed, raised = [describe(error)], True, error
        finally:
            running_call.reset(scope)
            if call.refusal:
                raise call.refusal from None
        items = await self.session.admit(parts, call_id=permit.call_id, error=failed)
        return Outcome(items, parts, failed, raised)

    async def admit_late_result(
        self, call_id: str, parts: Sequence[Any], *, failed: bool = False
    ) -> Outcome:
        """Label a result that the host supplies. If its call was never allowed, it is retrieved."""
        try:
            items = await self.session.admit(parts, call_id=as_id(call_id), error=failed)
        except ServiceError as error:
            if error.status != 409:
                raise
            items = await self.session.admit(parts, channel="retrieved")
        return Outcome(items, parts, failed)

    async def model_tool(self, name: str, arguments: Mapping[str, Any]) -> str:
        """Run `inspect_variable` or `quarantined_llm`. What the model can act on is a result."""
        try:
            return as_text(await self.session.model_tool(name, arguments))
        except Denied as denied:
            return self._noted(denied).message
        except ServiceError as error:
            if error.status not in (400, 422, 501, 502):
                raise
            return f"{name} failed: {error.detail}"

    async def display(self, answer: Any) -> Any:
        """A copy of the answer for the user, with every text in it checked."""
        return answer if self.nested else await map_texts(answer, self._displayed)

    async def display_json(self, text: str) -> str:
        """`display` for a structured answer that is still JSON text."""
        try:
            value = json.loads(text)
        except ValueError:
            return str(await self.display(text))
        return json.dumps(await self.display(value), ensure_ascii=False)

    async def _displayed(self, text: str) -> str:
        if text in self._streamed:
            return self._streamed[text]
        return (await self.session.output(text)).display

    async def filtered(self, answer: Any) -> Any:
        """A copy that both a user and a model may see: checked, with references left in place."""

        async def check(text: str) -> str:
            disarmed = REFERENCE.sub(lambda found: found[0].replace("var_", "VAR_"), text)
            return _DISARMED_REFERENCE.sub(r"var_\1", await self._displayed(disarmed))

        return await map_texts(answer, check)

    async def stream(self, piece: str) -> str:
        """Take the next piece of a text, and return what the user may see now."""
        if self.nested or not piece:
            return piece
        self._streaming = self._streaming or Answer(self.session._post)
        return await self._streaming.push(piece)

    async def end_stream(self) -> str:
        """End the text that is streaming, if any, and return the rest of it."""
        answer, self._streaming = self._streaming, None
        if answer is None:
            return ""
        rest = await answer.finish()
        assert answer.output
        self._streamed[answer.text] = answer.output.display
        return rest

    def _noted(self, denied: Denied) -> Denied:
        if denied.stop:
            self.stop = denied
        return denied


async def _state(session: AsyncSession) -> JsonObject | None:
    try:
        return await session.state()
    except ServiceError as error:
        if error.status != 404:
            raise
        return None


async def resolved(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


def has_references(arguments: Mapping[str, Any]) -> bool:
    return bool(REFERENCE.search(json.dumps(arguments, default=str)))


def as_id(text: str) -> str | None:
    """Some providers pack signatures into call ids, past the length that the service takes."""
    if len(text) <= 256 and text.isascii() and text.isprintable():
        return text or None
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def fitted(
    permit: Permit, sent: Mapping[str, Any], schema: JsonObject, *, ensure_ascii: bool = False
) -> JsonObject:
    """The arguments to run, with JSON text where a reference gave a text parameter a structure."""
    arguments = dict(permit.arguments)
    for name, parameter in schema.get("properties", {}).items():
        if isinstance(sent.get(name), str) and _takes_only_text(parameter):
            arguments[name] = as_text(arguments[name], ensure_ascii=ensure_ascii)
    return arguments


def _takes_only_text(parameter: Any) -> bool:
    options = parameter.get("anyOf", [parameter]) if isinstance(parameter, dict) else []
    return [each.get("type") for each in options if each.get("type") != "null"] == ["string"]
