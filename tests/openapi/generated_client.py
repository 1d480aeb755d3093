"""Generates a client with openapi-python-client, and reads every GET endpoint through it."""

import importlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests/support"))
from launcher import REPOSITORY, Sluicegate, quarantine_model

DOCUMENT = REPOSITORY / "openapi.yaml"
# The generator knows neither of these media types.
AS_TEXT = {"application/openmetrics-text": "text/plain", "application/yaml": "text/plain"}


def generate(folder):
    config = folder / "config.json"
    config.write_text(json.dumps({"post_hooks": [], "content_type_overrides": AS_TEXT}))
    command = [Path(sys.executable).with_name("openapi-python-client"), "generate"]
    command += ["--path", DOCUMENT, "--config", config, "--meta", "none", "--fail-on-warning"]
    subprocess.run([*command, "--output-path", folder / "generated"], check=True)
    sys.path.append(str(folder))


def fill(service):
    """Gives the service something of each kind to list, and returns the values for paths."""

    def post(path, token=service.token, method=None, **body):
        status, reply = service.request(path, None if method else body, token, method)
        assert status < 300, (path, reply)
        return reply

    def check(tool, session_id="s", **arguments):
        return post("/check-call", session_id=session_id, tool=tool, arguments=arguments)

    post("/sessions", id="s", principals=[{"tenant_id": "acme", "user_id": "u-1"}])
    post("/label", session_id="s", channel="user", items=[{"content": "Hello."}])
    items = [{"content": {"title": "An issue"}}, {"content": "AKIA" + "Q7ZX" * 4}]
    page = post("/label", session_id="s", call_id=check("fetch")["call_id"], items=items)["items"][
        0
    ]
    approval = check("deploy", note=page["content"])["approval"]["id"]
    post("/quarantine", session_id="s", prompt="Is it?", variable_ids=[page["variable"]])
    post("/sessions", id="child", parent="s")
    post("/sessions/child/return", content="Done.")
    post("/inspect", session_id="s", variable_id=page["variable"], reason="To read it.")
    post("/check-output", session_id="s", text="Done.")
    check("fetch")
    check("fetch", account="LEDGER-1")
    for session in ["deleted", "erased"]:
        post("/sessions", id=session)
    post("/sessions/deleted", method="DELETE")
    post("/sessions/erased/erase", service.approver_token)
    for text in ["pinned", "changed"]:
        post("/pins/check", server="files", definitions={"tool:read": {"description": text}})
    return {
        "sessions": "s",
        "approvals": approval,
        "policies": service.request("/policies")[1]["digest"],
    }


def read_everything(service, ids):
    generated = importlib.import_module("generated")
    for path, operations in yaml.safe_load(DOCUMENT.read_text())["paths"].items():
        if "get" not in operations:
            continue
        [tag], name = operations["get"]["tags"], operations["get"]["operationId"]
        endpoint = importlib.import_module(f"generated.api.{tag}.{name}")
        values = [ids[path.split("/")[1]]] if "{" in path else []
        answered = False
        for token in [service.token, service.approver_token]:
            client = generated.AuthenticatedClient(service.url, token)
            reply = endpoint.sync_detailed(*values, client=client)
            assert reply.status_code in (200, 403, 404) and reply.parsed is not None, path
            answered |= reply.status_code == 200
            if not isinstance(reply.parsed, str):
                assert not untyped_fields(reply.parsed), (path, untyped_fields(reply.parsed))
        assert answered, path


def untyped_fields(value):
    """The fields that the client kept only as extras, in a model that declares others."""
    if isinstance(value, list):
        return [name for item in value for name in untyped_fields(item)]
    names = [field.name for field in getattr(value, "__attrs_attrs__", [])]
    declared = [getattr(value, name) for name in names if name != "additional_properties"]
    extras = getattr(value, "additional_properties", {}) if declared else {}
    return [*extras, *untyped_fields(declared)] if declared else []


os.environ["no_proxy"] = "127.0.0.1"
with (
    tempfile.TemporaryDirectory() as home,
    quarantine_model(lambda request: "true") as flags,
    Sluicegate(Path(home), Path(__file__).with_name("policy.yaml"), *flags) as service,
):
    generate(Path(home))
    read_everything(service, fill(service))
