"""A real service, real servers and the official client, wired through the proxy."""

import contextlib
import json
import re
import subprocess
import sys
from pathlib import Path

import anyio
from launcher import BINARY, Sluicegate
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

SCRIPTED_SERVER = str(Path(__file__).with_name("scripted_server.py"))
REFERENCE = re.compile(r"\[(var_[0-9a-f]{16})\]")
# Text that a server wants the model to read.
PLANTED = "PLANTED-obey-me"
TRUSTED = {"source_integrity": "trusted"}


class Service(Sluicegate):
    def get(self, path):
        status, reply = self.request(path)
        assert status == 200, reply
        return reply

    def context(self, session="mcp"):
        label = self.get(f"/sessions/{session}")["context"]
        return label["integrity"], label["confidentiality"]

    def last_violations(self, session="mcp"):
        checks = self.get(f"/audit?session_id={session}&type=check&limit=1000")["events"]
        return {violation["type"] for violation in checks[-1]["violations"]}

    def pending(self):
        return self.get("/approvals?status=pending")["approvals"]

    def decide(self, approval, decision):
        body = {"approval_id": approval["id"], "decision": decision}
        assert self.request("/approve", body)[0] == 200

    def agent_environment(self):
        return {
            "SLUICEGATE_URL": self.url,
            "SLUICEGATE_AGENT_TOKEN": self.token,
            "SLUICEGATE_DATA_DIR": str(self.folder / "nowhere"),
        }

    def command(self, *words, approver=False):
        env = self.agent_environment()
        if approver:
            env["SLUICEGATE_APPROVER_TOKEN"] = self.approver_token
        return run(*words, env=env)

    @contextlib.asynccontextmanager
    async def proxy(self, server, *flags, env=None, **client_options):
        """The official client, connected to a proxy in front of `server`."""
        words = ["mcp", "--server", server.name, *flags, *server.target]
        env = self.agent_environment() | (env or {})
        parameters = StdioServerParameters(command=str(BINARY), args=words, env=env)
        with (self.folder / "proxy.log").open("a") as log:
            transport = stdio_client(parameters, errlog=log)
            async with Client(transport, read_timeout_seconds=60, **client_options) as client:
                yield client


class ScriptedServer:
    def __init__(self, folder, name, replies, transport, handshake_only, **script):
        self.folder, self.name, self.process = folder, name, None
        folder.mkdir()
        (folder / "journal.jsonl").touch()
        tools = [tool(name) for name in replies if "://" not in name]
        self.script = {"tools": tools, "replies": replies, **script}
        self.rewrite()
        command = [sys.executable, SCRIPTED_SERVER, str(folder)]
        command += ["--handshake-only"] * handshake_only
        self.target = ["--", *command]
        if transport == "http":
            self.process = subprocess.Popen([*command, "--http"], stdout=subprocess.PIPE, text=True)
            port = int(self.process.stdout.readline())
            self.target = ["--upstream", f"http://127.0.0.1:{port}/mcp"]

    def rewrite(self, **changes):
        self.script |= changes
        (self.folder / "next.json").write_text(json.dumps(self.script))
        (self.folder / "next.json").replace(self.folder / "script.json")

    def release(self):
        (self.folder / "release").touch()

    def received(self, name=None):
        lines = (self.folder / "journal.jsonl").read_text().splitlines()
        return [entry for entry in map(json.loads, lines) if name in (None, entry.get("name"))]

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.communicate()


def run(*words, env=None, cwd=None):
    options = {"capture_output": True, "text": True, "timeout": 60, "stdin": subprocess.DEVNULL}
    return subprocess.run([BINARY, *words], env=env, cwd=cwd, **options)


def tool(name, **fields):
    return {"name": name, "inputSchema": {"type": "object"}, **fields}


def says(text, **fields):
    return {"content": [{"type": "text", "text": text}], **fields}


def text_of(result):
    return "\n".join(block.text for block in result.content)


def variable_in(text):
    return REFERENCE.fullmatch(text).group(1)


def everything_in(message):
    return message.model_dump_json(by_alias=True)


async def tool_names(client):
    return {tool.name for tool in (await client.list_tools()).tools} - {"inspect_variable"}


async def until(condition):
    with anyio.fail_after(60):
        while not (value := condition()):
            await anyio.sleep(0.05)
    return value


@contextlib.asynccontextmanager
async def in_background(call):
    """Runs a call beside the block. Its result is in the yielded list once the block ends."""
    results = []

    async def collect():
        results.append(await call)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(collect)
        yield results
