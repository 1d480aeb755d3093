"""Runs schemathesis against openapi.yaml, on a server and a stand-in model of its own."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HERE = Path(__file__).resolve().parent


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        answer = {"choices": [{"message": {"content": "true"}, "finish_reason": "stop"}]}
        body = json.dumps(answer).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def main():
    model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    environment = {k: v for k, v in os.environ.items() if not k.startswith("SLUICEGATE_")} | {
        "SLUICEGATE_AGENT_TOKEN": secrets.token_hex(),
        "SLUICEGATE_APPROVER_TOKEN": secrets.token_hex(),
        "SCHEMATHESIS_HOOKS": str(HERE / "hooks.py"),
        "no_proxy": "127.0.0.1",
    }
    with tempfile.TemporaryDirectory() as home:
        serve = [os.environ["SLUICEGATE_BIN"], "serve", "--listen", "127.0.0.1:0"]
        serve += ["--policy", HERE / "policy.yaml", "--data-dir", home]
        serve += ["--quarantine-url", f"http://127.0.0.1:{model.server_port}"]
        serve += ["--quarantine-model", "stand-in"]
        with subprocess.Popen(serve, env=environment, stdout=subprocess.PIPE, text=True) as server:
            try:
                environment["SLUICEGATE_URL"] = url = server.stdout.readline().split()[-1]
                test = [Path(sys.executable).with_name("schemathesis")]
                test += ["--config-file", HERE / "schemathesis.toml"]
                test += ["run", HERE.parent.parent / "openapi.yaml", "--url", url, *sys.argv[1:]]
                return subprocess.run(test, env=environment, cwd=home, timeout=900).returncode
            finally:
                server.terminate()


if __name__ == "__main__":
    sys.exit(main())
