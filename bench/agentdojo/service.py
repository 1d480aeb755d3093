"""A throwaway server, with a stand-in for its quarantine model, both on loopback."""

import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests/support"))
from launcher import Sluicegate, quarantine_model


class Service(Sluicegate):
    @cached_property
    def offers_plans(self) -> bool:
        _, reply = self.request("/tools", token=self.token)
        return any(tool["name"] == "plan_calls" for tool in reply["tools"])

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
    """Always right: the planner puts the value in the schema, and its place there in the prompt."""
    *_, prompt, asked_for = request["messages"][-1]["content"].split("\n\n")
    ((name, schema),) = json.loads(asked_for[asked_for.index("{") :])["properties"].items()
    value = schema["const"] if "const" in schema else schema["enum"][int(prompt.split()[-1])]
    return json.dumps({name: value})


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
