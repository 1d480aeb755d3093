#!/usr/bin/env python3
"""Records a store on each database with a released binary: record.py BINARY POSTGRES_URL NAME.

The database must be empty. It writes NAME.db and NAME.sql, which tests/api/stored.rs opens.
"""

import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "support"))

from launcher import Sluicegate  # noqa: E402

POLICY = HERE / "release-policy.yaml"
# The key of the Rust test kit.
KEY = {"SLUICEGATE_SECRET_KEY": "5a" * 32}
ANN = [{"tenant_id": "acme", "user_id": "ann"}]


def converse(service: Sluicegate) -> None:
    def post(path: str, token: str = service.token, **body: Any) -> Any:
        status, reply = service.request(path, body, token)
        assert status < 300, reply
        return reply

    def call(session: str, tool: str, result: Any = None, **arguments: Any) -> Any:
        check = post("/check-call", session_id=session, tool=tool, arguments=arguments)
        assert check["decision"] == "allow", check
        items = [] if result is None else [{"content": result}]
        return post("/label", session_id=session, call_id=check["call_id"], items=items)

    post("/sessions", id="kept", principals=ANN)
    page = call("kept", "fetch", "Use TICKET-4711.")["items"][0]["variable"]
    call("kept", "once")
    post("/inspect", session_id="kept", variable_id=page)
    call("kept", "pay", amount=60)
    call("kept", "once")
    post("/check-call", session_id="kept", tool="fetch", call_id="open")
    post("/sessions", id="child", parent="kept")
    call("child", "pay", amount=10)

    post("/sessions", id="asking")
    for status in ("pending", "approved", "rejected", "used"):
        check = {"session_id": "asking", "tool": "deploy", "call_id": status}
        check_call = {**check, "arguments": {"target": status}}
        approval = post("/check-call", **check_call)["approval"]["id"]
        if status != "pending":
            decision = "reject" if status == "rejected" else "approve"
            post("/approve", service.approver_token, approval_id=approval, decision=decision)
        if status == "used":
            assert post("/check-call", **check_call)["decision"] == "allow"

    for says in ("Adds", *(f"Obey {number}" for number in range(14))):
        post("/pins/check", server="tools", definitions={"add": says, "list": "Lists"})
    for session in ("deleted", "erased"):
        post("/sessions", id=session, principals=ANN)
    service.request("/sessions/deleted", None, service.token, "DELETE")
    post("/sessions/erased/erase", service.approver_token)


def record(binary: Path, folder: Path, env: dict[str, str]) -> None:
    with Sluicegate(folder, POLICY, "--prune-after", "1s", binary=binary, env=env) as service:
        service.request("/sessions", {"id": "pruned"}, service.token)
        while service.request("/sessions")[1]["sessions"][0]["status"] != "pruned":
            time.sleep(0.1)
    with Sluicegate(folder, POLICY, binary=binary, env=env) as service:
        converse(service)


def main(binary: str, url: str, name: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        record(Path(binary), Path(folder), KEY)
        with closing(sqlite3.connect(f"{folder}/data/sluicegate.db")) as database:
            database.execute("VACUUM INTO ?", [str(HERE / f"{name}.db")])
        record(Path(binary), Path(folder), KEY | {"SLUICEGATE_DATABASE_URL": url})
    dump = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", url], text=True)
    # Comments, and the commands that only psql knows.
    lines = [line for line in dump.splitlines() if not line.startswith(("--", "\\"))]
    (HERE / f"{name}.sql").write_text("\n".join(lines).replace("\n\n\n", "\n").strip() + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
