"""Plays a script over HTTP, and records all that it is sent."""

import json
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import urlsplit

from .chat import ChatCompletions
from .exchange import INPUT_TOKENS, Invalid, Json, Reply, Request, require
from .messages import Messages
from .responses import Responses

Step = Reply | Callable[[Request], Reply]


@dataclass(frozen=True)
class Received:
    path: str
    headers: dict[str, str]
    body: str


class Provider(ThreadingHTTPServer):
    """Answers each request with the script's next step."""

    KEY = "dummy-provider-key"

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.dialects: dict[str, ChatCompletions | Responses | Messages] = {
            "/v1/chat/completions": ChatCompletions(),
            "/v1/responses": Responses(),
            "/v1/messages": Messages(),
        }
        self.play()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def play(self, *script: Step, then: Step | None = None) -> None:
        """Starts a script, and a new record. `then` answers every request after its end."""
        self._then = then
        self.script = deque(script)
        self.received: list[Received] = []
        self.exchanges: list[tuple[Request, Reply]] = []
        self.refusals: list[str] = []

    def reply_to(self, request: Request) -> Reply:
        step = self.script.popleft() if self.script else self._then
        if step is None:
            raise Invalid("The script has ended")
        try:
            reply = step if isinstance(step, Reply) else step(request)
        except Exception as error:
            raise Invalid(f"Step {len(self.exchanges) + 1} failed: {error!r}") from error
        for call in reply.calls:
            require((call.namespace or call.name) in request.tools, f"{call.name} is not offered")
        self.exchanges.append((request, reply))
        return reply


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Provider

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.received.append(Received(self.path, headers, body))
        path = urlsplit(self.path).path
        if path == "/v1/messages/count_tokens":
            return self._send(200, {"input_tokens": INPUT_TOKENS})
        if (dialect := self.server.dialects.get(path)) is None:
            return self._send(404, {"error": {"message": "Not found"}})
        try:
            key = headers.get("x-api-key") or headers.get("authorization", "").removeprefix(
                "Bearer "
            )
            require(key == Provider.KEY, "Incorrect API key")
            is_versioned = "anthropic-version" in headers or path != "/v1/messages"
            require(is_versioned, "The anthropic-version header is required")
            request = dialect.read(json.loads(body))
            whole = dialect.write(request, self.server.reply_to(request))
        except Invalid as refusal:
            self.server.refusals.append(str(refusal))
            return self._send(400, dialect.error(str(refusal)))
        if not request.body.get("stream"):
            return self._send(200, whole)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in [*dialect.stream(request, whole), ""]:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(event.encode()), event.encode()))

    def _send(self, status: int, body: Json) -> None:
        written = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(written)))
        self.end_headers()
        self.wfile.write(written)

    def log_message(self, *_: object) -> None:
        pass
