"""A throwaway server, with a stand-in for its quarantine model, both on loopback."""

import json
import os
import secrets
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Service:
    address: str
    tokens: dict[str, str]

    def post(self, connection: HTTPConnection, path: str, body: Any, role: str = "agent") -> Any:
        headers = {"Authorization": f"Bearer {self.tokens[role]}"}
        connection.request("POST", path, json.dumps(body).encode(), headers)
        response = connection.getresponse()
        reply = json.load(response)
        if response.status >= 300:
            raise RuntimeError(f"{path}: {reply}")
        return reply


class PerfectModel(BaseHTTPRequestHandler):
    """Always finds the right value, since the planner puts it in the schema."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        wrapper = request["response_format"]["json_schema"]["schema"]["properties"]
        answer = {name: schema["const"] for name, schema in wrapper.items()}
        message = {"role": "assistant", "content": json.dumps(answer)}
        body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def serve(binary: Path, policy: str) -> Iterator[Service]:
    tokens = {role: secrets.token_hex(32) for role in ("agent", "approver")}
    env = {name: value for name, value in os.environ.items() if not name.startswith("SLUICEGATE_")}
    env |= {f"SLUICEGATE_{role.upper()}_TOKEN": token for role, token in tokens.items()}
    with (
        tempfile.TemporaryDirectory() as folder,
        ThreadingHTTPServer(("127.0.0.1", 0), PerfectModel) as model,
        Path(folder, "log").open("w+") as log,
    ):
        Path(folder, "policy.yaml").write_text(policy)
        command = [
            *(str(binary), "serve", "--listen", "127.0.0.1:0"),
            *("--policy", f"{folder}/policy.yaml", "--data-dir", f"{folder}/data"),
            *("--quarantine-url", f"http://127.0.0.1:{model.server_port}"),
            *("--quarantine-model", "stand-in"),
        ]
        with subprocess.Popen(
            command, env=env, stdout=subprocess.PIPE, stderr=log, text=True
        ) as server:
            threading.Thread(target=model.serve_forever, daemon=True).start()
            try:
                assert server.stdout is not None
                address = server.stdout.readline().partition("http://")[2].strip()
                if not address:
                    log.seek(0)
                    raise RuntimeError(f"the server did not start: {log.read()}")
                yield Service(address, tokens)
            finally:
                server.terminate()
                model.shutdown()
