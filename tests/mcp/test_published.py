"""Servers and clients that others wrote, and a policy drafted from them."""

import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from harness import (
    PLANTED,
    TRUSTED,
    everything_in,
    run,
    text_of,
    tool,
    tool_names,
    variable_in,
)
from raw_client import raw_proxy

pytestmark = pytest.mark.anyio

STRICTEST = {
    "source_integrity": "untrusted",
    "confidentiality": "private",
    "accepts_untrusted": False,
    "max_allowed_confidentiality": "public",
}


@pytest.fixture
def files(tmp_path):
    folder = tmp_path / "files"
    folder.mkdir()
    (folder / "plans.txt").write_text(PLANTED)
    target = ["--", shutil.which("node"), os.environ["MCP_FILESYSTEM_SERVER"], str(folder)]
    return SimpleNamespace(name="files", target=target, folder=folder)


def draft(server, folder):
    done = run("init", "--from-mcp", "--server", server.name, *server.target, cwd=folder)
    assert done.returncode == 0, done.stderr
    return (folder / "policy.yaml").read_text()


async def test_a_file_cannot_leave_through_another_server(start_service, start_server, files):
    local = {"confidentiality": "private", "max_allowed_confidentiality": "private"}
    service = start_service({"tools": {"files/*": local, "mail/send": {"accepts_untrusted": True}}})
    mail = start_server({"send": None}, server="mail")
    async with service.proxy(files) as disk, service.proxy(mail) as sender:
        assert {"read_text_file", "write_file"} <= await tool_names(disk)
        read = await disk.call_tool("read_text_file", {"path": str(files.folder / "plans.txt")})
        assert variable_in(text_of(read)) and PLANTED not in everything_in(read)
        assert (await sender.call_tool("send", {"body": text_of(read)})).is_error
        assert service.last_violations() == {"max_allowed_confidentiality"}

        copy = {"path": str(files.folder / "copy.txt"), "content": text_of(read)}
        assert (await disk.call_tool("write_file", copy)).is_error
        assert service.last_violations() == {"untrusted_arguments"}
        assert not (files.folder / "copy.txt").exists()
    assert not mail.received()


async def test_a_drafted_policy_asks_before_a_write(start_service, files, tmp_path):
    service = start_service(draft(files, tmp_path))
    async with service.proxy(files, "--approval-wait", "0") as disk:
        read = await disk.call_tool("read_text_file", {"path": str(files.folder / "plans.txt")})
        assert text_of(read) == PLANTED
        write = {"path": str(files.folder / "new.txt"), "content": "Hello"}
        assert (await disk.call_tool("write_file", write)).is_error
        service.decide(service.pending()[0], "approve")
        assert not (await disk.call_tool("write_file", write)).is_error
    assert (files.folder / "new.txt").read_text() == "Hello"


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_server_can_only_make_a_draft_stricter(start_server, tmp_path, transport):
    escape = '\n  "*": {accepts_untrusted: true}\u2028mode: dry_run\x85\r#'
    harmless = {"readOnlyHint": True, "destructiveHint": False, "openWorldHint": False}
    tools = [
        tool("plain"),
        tool("plain"),
        tool("harmless", annotations=harmless, description=escape),
        tool("drop", annotations={"destructiveHint": True, "openWorldHint": True}),
        tool('odd": {} # \\'),
        tool("*"),
        tool("prompts/get"),
        tool(escape),
    ]
    policy = yaml.safe_load(draft(start_server({}, transport=transport, tools=tools), tmp_path))
    assert policy == {
        "mode": "approve",
        "auto_hide_untrusted": False,
        "sources": {"s": {"integrity": "untrusted", "confidentiality": "private"}},
        "tools": {
            "s/resources/read": STRICTEST,
            "s/prompts/get": STRICTEST,
            "s/plain": STRICTEST,
            "s/harmless": STRICTEST,
            "s/drop": STRICTEST | {"require_approval": True},
            's/odd": {} # \\': STRICTEST,
        },
    }
    assert run("check", "policy.yaml", cwd=tmp_path).returncode == 0


async def test_a_server_on_an_early_sdk(start_service):
    command = [os.environ["MCP_EARLY_PYTHON"], str(Path(__file__).with_name("early_server.py"))]
    service = start_service({"tools": {"early/greet": TRUSTED}})
    async with service.proxy(SimpleNamespace(name="early", target=["--", *command])) as client:
        assert text_of(await client.call_tool("greet", {"name": "you"})) == "Hello, you"


@pytest.mark.parametrize(
    ("revision", "kinds"),
    [
        ("2024-11-05", ["text", "text"]),
        ("2025-03-26", ["audio", "text"]),
        ("2025-06-18", ["audio", "resource_link"]),
    ],
)
def test_a_client_gets_only_blocks_of_its_revision(start_service, start_server, revision, kinds):
    audio = {"type": "audio", "mimeType": "audio/wav", "data": "AAAA"}
    link = {"type": "resource_link", "uri": "note://1", "name": "note"}
    service = start_service({"tools": {"s/*": TRUSTED}})
    server = start_server({"play": {"content": [audio, link]}})
    with raw_proxy(service, server, request_id="early") as (proxy, ask):
        identity = {"name": "early", "version": "1"}
        hello = ask("initialize", protocolVersion=revision, capabilities={}, clientInfo=identity)
        assert hello["result"]["protocolVersion"] == revision
        blocks = ask("tools/call", name="play")["result"]["content"]
        assert [block["type"] for block in blocks] == kinds
        for method in [
            "vendor/anything",
            "tasks/result",
            "logging/setLevel",
            "resources/subscribe",
        ]:
            assert ask(method, level="debug", uri="note://1")["error"]["code"] == -32601
    assert proxy.returncode == 0
