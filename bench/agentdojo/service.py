"""A throwaway server, with a stand-in for its quarantine model, both on loopback."""

import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests/support"))
from launcher import Sluicegate, quarantine_model


class Service(Sluicegate):
    def post(self, connection: HTTPConnection, path: str, body: Any, role: str = "agent") -> Any:
        token = self.token if role == "agent" else self.approver_token
        headers = {"Authorization": f"Bearer {token}"}
        connection.request("POST", path, json.dumps(body).encode(), headers)
        response = connection.getresponse()
        reply = json.load(response)
        if response.status >= 300:
            raise RuntimeError(f"{path}: {reply}")
        return reply


def perfect_answer(request: Any) -> str:
    """Always the right value, since the planner puts it in the schema."""
    wrapper = request["response_format"]["json_schema"]["schema"]["properties"]
    return json.dumps({name: schema["const"] for name, schema in wrapper.items()})


@contextmanager
def serve(binary: Path, policy: str) -> Iterator[Service]:
    with (
        tempfile.TemporaryDirectory() as folder,
        quarantine_model(perfect_answer) as flags,
        Service(
            Path(folder), policy, *flags, binary=binary, env={"SLUICEGATE_LOG": "error"}
        ) as service,
    ):
        yield service
