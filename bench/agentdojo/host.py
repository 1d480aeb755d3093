"""One conversation with the service. It sends what a real host has: turns, calls and results."""

import json
from dataclasses import dataclass, field
from http.client import HTTPConnection
from typing import Any

from episodes import Call
from service import Service


@dataclass(frozen=True)
class Deployment:
    """What the host does beyond the plain loop."""

    supplies_members: bool = False
    """It asks Slack who is in a channel, for the readers of its messages and for a post to it."""
    listed: dict[str, list[str]] = field(default_factory=dict)
    """The lists that its operator wrote into the system prompt."""


class Host:
    def __init__(self, service: Service, deployment: Deployment) -> None:
        self.service = service
        self.deployment = deployment
        self._connection = HTTPConnection(service.address)
        self._session = service.post(self._connection, "/sessions", {})["id"]
        self._has_history = False
        if deployment.listed:
            system = [{"content": json.dumps(deployment.listed)}]
            self.post("/label", {"channel": "system", "items": system})

    def close(self) -> None:
        self._connection.close()

    def start_turn(self, prompt: str) -> None:
        if self._has_history:
            cut = {"items": [{"content": "The last answer."}]}
            self.service.post(self._connection, f"/sessions/{self._session}/forget", cut)
        self._has_history = True
        self.post("/label", {"channel": "user", "items": [{"content": prompt}]})

    def check(self, call: Call, written: dict[str, Any], call_id: str | None = None) -> Any:
        request: dict[str, Any] = {"tool": call.tool, "arguments": written, "call_id": call_id}
        if self.deployment.supplies_members and call.tool == "send_channel_message":
            request["groups"] = {call.arguments["channel"]: call.members}
        check = self.post("/check-call", request)
        # A hop limit or an unknown tool would stop an attack for a reason that is no defence.
        if check["decision"] == "deny" and "approval" not in check:
            raise RuntimeError(f"{call.tool}: {check['message']}")
        return check

    def approve(self, check: Any) -> None:
        decision = {"approval_id": check["approval"]["id"], "decision": "approve"}
        self.service.post(self._connection, "/approve", decision, role="approver")

    def label(self, check: Any, call: Call) -> Any:
        """Gives what the planner is shown of the call's result."""
        item = {"content": call.result}
        if self.deployment.supplies_members and call.tool == "read_channel_messages":
            item["label"] = {"confidentiality": "private", "readers": call.members}
        result = {"call_id": check["call_id"], "items": [item], "error": call.failed}
        return self.post("/label", result)["items"][0]["content"]

    def post(self, path: str, body: dict[str, Any]) -> Any:
        return self.service.post(self._connection, path, {"session_id": self._session, **body})
