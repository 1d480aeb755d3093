"""A client that writes JSON-RPC lines itself, for requests that the SDK would not send."""

import json
import subprocess
from contextlib import contextmanager

from harness import BINARY


@contextmanager
def raw_proxy(service, server, request_id):
    """Runs the proxy before `server`. Gives its process, and a function that asks it one thing."""
    with subprocess.Popen(
        [BINARY, "mcp", "--server", "s", *server.target],
        env=service.agent_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as proxy:

        def ask(method, **params):
            request = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
            print(json.dumps(request), file=proxy.stdin, flush=True)
            return json.loads(proxy.stdout.readline())

        yield proxy, ask
