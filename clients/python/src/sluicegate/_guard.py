"""What every framework adapter does, apart from the framework."""

import copy
import dataclasses
import hashlib
import re
import secrets
from collections import deque
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import urlencode

from ._blocking import NeverSuspendingClient
from ._client import DEFAULT_TIMEOUT, AsyncClient
from ._errors import Denied, ServiceError, SluicegateError
from ._json import as_text, is_dataclass, is_model, to_item
from ._session import AsyncSession, describe
from ._types import JsonObject, Labeled, Permit, Principal

REFERENCE = re.compile(r"var_[0-9a-f]{16}")

# The session of the guarded tool call that is running, if any.
_calling_session: ContextVar[str | None] = ContextVar("sluicegate_calling_session", default=None)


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

    def _conversation(self, id: object, remedy: str, *, blocking: bool = False) -> "Conversation":
        """Bind a conversation to its session. `remedy` says how to give the framework an id."""
        calling = _calling_session.get()
        if not (calling or id):
            raise SluicegateError(f"Sluicegate needs to know the conversation: {remedy}")
        client = self._blocking_client if blocking else self._client
        return Conversation(self, client, client.attach(calling or str(id)), bool(calling))


class ReportedFailure(Exception):
    """A tool's failure that the framework has already put into words."""


@dataclass
class Outcome:
    """What the model may see of a call: one value for each part of the result."""

    shown: list[Any] = field(repr=False)
    parts: Sequence[Any] = field(default=(), repr=False)
    failed: bool = False

    def unchanged(self, index: int) -> bool:
        """Whether the service let this part through whole, so the original may stand for it."""
        return not self.failed and bool(self.shown[index] == to_item(self.parts[index])["content"])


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
    ) -> Outcome:
        """Run an allowed call and label the parts of its result, or its exception.

        A `control_flow` exception leaves the call open, so its result counts as read.
        """
        failed = False
        scope = _calling_session.set(self.session.id)
        try:
            parts = await invoke()
        except control_flow:
            raise
        except ReportedFailure as failure:
            parts, failed = failure.args, True
        except Exception as error:
            parts, failed = [describe(error)], True
        finally:
            _calling_session.reset(scope)
        shown = await self.session._label(parts, call_id=permit.call_id, error=failed or None)
        return Outcome(shown, parts, failed)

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
        """A copy of the answer for the user, with every string in it checked."""
        if self.nested:
            return answer
        if isinstance(answer, str):
            checked = answer and (await self.session.output(answer)).display
            # A subclass, such as an enum, keeps its type unless the filter changed it.
            return answer if checked == answer else checked
        if isinstance(answer, dict):
            return {await self.display(k): await self.display(v) for k, v in answer.items()}
        if isinstance(answer, list | tuple | set | frozenset | deque):
            # A named tuple is built by `_make`.
            build = getattr(answer, "_make", type(answer))
            return build([await self.display(each) for each in answer])
        if is_model(answer):
            return answer.model_copy(update={k: await self.display(v) for k, v in answer})
        if is_dataclass(answer):
            answer = copy.copy(answer)
            for name in (each.name for each in dataclasses.fields(answer)):
                object.__setattr__(answer, name, await self.display(getattr(answer, name)))
        return answer

    def _noted(self, denied: Denied) -> Denied:
        if denied.stop:
            self.stop = denied
        return denied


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
