"""An answer that is shown while the model writes it. The service decides what may be shown."""

import time
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable

from ._errors import ServiceError
from ._json import present, to_json
from ._types import JsonObject, Output


class Answer:
    """Carries one text to the filter: `push` each piece, then always `finish`."""

    def __init__(self, post: Callable[[str, JsonObject], Awaitable[JsonObject]]) -> None:
        self._post = post
        self._pieces: list[str] = []
        self._sent = 0
        self._cursor: str | None = None
        self._bytes_wanted: float = 0
        self._next_request = 0.0
        self.output: Output | None = None

    @property
    def text(self) -> str:
        """All that the model has written."""
        return "".join(self._pieces)

    async def push(self, piece: str) -> str:
        """Add a piece, and return the text to show now."""
        self._pieces.append(piece)
        self._bytes_wanted -= len(piece.encode(errors="replace"))
        started = time.monotonic()
        if not piece or self._bytes_wanted > 0 or started < self._next_request:
            return ""
        text = to_json("".join(self._pieces[self._sent :]))
        try:
            reply = await self._post("/stream-output", present(text=text, cursor=self._cursor))
        except ServiceError:
            # The request changed nothing, so `finish` can still deliver the rest.
            self._bytes_wanted = float("inf")
            return ""
        self._sent, self._cursor = len(self._pieces), reply["cursor"]
        self._bytes_wanted = reply["wait_for"]
        if reply["display"]:
            # Pieces that queued up during this request travel together, so a fast model and a
            # distant service build no backlog.
            self._next_request = 2 * time.monotonic() - started
        return str(reply["display"])

    async def finish(self) -> str:
        """Have the whole text checked and recorded, and return what is still to be shown."""
        body = present(text=to_json(self.text), cursor=self._cursor)
        reply = await self._post("/check-output", body)
        self.output = Output.parse(reply)
        return str(reply["display" if self._cursor is None else "rest"])


class AsyncOutputStream:
    """The text to show, piece by piece. Once it ends, `output` is the verdict on the whole."""

    def __init__(self, answer: Answer, pieces: AsyncIterable[str]) -> None:
        self._answer = answer
        self._shown = _filtered(answer, pieces)

    @property
    def output(self) -> Output | None:
        return self._answer.output

    def __aiter__(self) -> "AsyncOutputStream":
        return self

    async def __anext__(self) -> str:
        return await anext(self._shown)

    async def aclose(self) -> None:
        """Stop early. What the model has written so far is still recorded."""
        await self._shown.aclose()


async def _filtered(answer: Answer, pieces: AsyncIterable[str]) -> AsyncGenerator[str, None]:
    try:
        async for piece in pieces:
            if shown := await answer.push(piece):
                yield shown
    finally:
        rest = await answer.finish()
    if rest:
        yield rest
