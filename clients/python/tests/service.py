"""The real service, as a child process."""

import os
import secrets
import subprocess
from pathlib import Path

import sluicegate

REPOSITORY = Path(__file__).parents[3]
POLICY = Path(__file__).with_name("policy.yaml")


class Service:
    def __init__(self, directory, policy=POLICY, arguments=(), binary=None):
        binary = binary or os.environ.get("SLUICEGATE_BIN", REPOSITORY / "target/debug/sluicegate")
        self._command = [binary, "serve", "--policy", policy, "--data-dir", directory, *arguments]
        self.token, self.approver_token = secrets.token_hex(16), secrets.token_hex(16)
        self.url = "http://127.0.0.1:0"

    def __enter__(self):
        self.start()
        self.client = sluicegate.Client(self.url, self.token)
        self.approver = sluicegate.Client(self.url, self.approver_token)
        return self

    def __exit__(self, *error):
        self.stop()

    def start(self):
        """Start it, on the same port as before if it has run already."""
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("SLUICEGATE_")}
        self._process = subprocess.Popen(
            [*self._command, "--listen", self.url.removeprefix("http://")],
            env=inherited
            | {
                "SLUICEGATE_AGENT_TOKEN": self.token,
                "SLUICEGATE_APPROVER_TOKEN": self.approver_token,
            },
            stdout=subprocess.PIPE,
            text=True,
        )
        line = self._process.stdout.readline()
        assert "listening on" in line, "the service did not start"
        self.url = line.split()[-1]

    def stop(self):
        self._process.kill()
        self._process.wait()
        self._process.stdout.close()

    def pending(self, session_id):
        return self.approver.approvals(session_id=session_id, status="pending")

    def events(self, session_id, **fields):
        events = self.client.audit(session_id=session_id)
        return [event for event in events if fields.items() <= event.items()]

    def failed_calls(self, session_id):
        return len(self.events(session_id, error=True))
