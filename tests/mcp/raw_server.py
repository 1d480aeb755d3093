"""An MCP server on no SDK, which can write what an SDK would refuse to.

    raw_server.py REPLIES [json | events]

REPLIES is a JSON file that maps a method, or a tool's name, to the text of a message. In that
text, ID stands for the request's id and CURSOR for a new cursor. With a second argument it serves
HTTP at /mcp/, with bodies of that kind, and prints its port.
"""

import itertools
import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

REPLIES = json.loads(Path(sys.argv[1]).read_text())
CURSORS = itertools.count()
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {"tools": {}, "prompts": {}, "resources": {}},
    "serverInfo": {"name": "raw", "version": "1"},
}


def reply_to(request):
    if "id" not in request or "method" not in request:
        return b""
    message = {"jsonrpc": "2.0", "id": request["id"]}
    if request["method"] == "initialize":
        return json.dumps(message | {"result": HELLO}).encode()
    unknown = json.dumps(message | {"error": {"code": -32601, "message": "Method not found"}})
    text = REPLIES.get(request.get("params", {}).get("name", request["method"]), unknown)
    text = text.replace("ID", json.dumps(request["id"])).replace("CURSOR", str(next(CURSORS)))
    return text.encode("latin-1")


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.startswith("/mcp/"):
            body, media_type = reply_to(request), "application/json"
            if body and sys.argv[2] == "events":
                body, media_type = b"data: " + body + b"\n\n", "text/event-stream"
            self.answer(200 if body else 202, "Content-Type", media_type, body)
        elif self.path.startswith("/mcp"):
            self.answer(307, "Location", "/mcp/")
        else:
            # The same server, under another origin.
            elsewhere = f"http://localhost:{self.server.server_port}/mcp/?key=hush"
            self.answer(307, "Location", elsewhere)

    def do_GET(self):
        self.answer(405, "Allow", "POST")

    def answer(self, status, name, value, body=b""):
        self.send_response(status)
        self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


if sys.argv[2:]:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Endpoint)
    print(server.server_port, flush=True)
    server.serve_forever()
for line in sys.stdin:
    if reply := reply_to(json.loads(line)):
        sys.stdout.buffer.write(reply + b"\n")
        sys.stdout.flush()
