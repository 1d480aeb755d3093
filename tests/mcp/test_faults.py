"""When something dies, the client gets an error and nothing unlabelled."""

import os
import sys

import anyio
import pytest
from harness import PLANTED, TRUSTED, everything_in, in_background, says, text_of, until
from mcp import MCPError

pytestmark = pytest.mark.anyio

SLOW = {"slow": {"do": "wait_for_release", "text": PLANTED}}


async def test_the_service_dies_mid_call(start_service, start_server):
    service = start_service({"tools": {"s/*": TRUSTED}})
    note = {"contents": [{"uri": "note://1", "text": PLANTED}]}
    server = start_server(SLOW | {"next": None, "note://1": note})
    async with service.proxy(server) as client:
        async with in_background(client.call_tool("slow")) as results:
            await until(server.received)
            service.kill()
            server.release()
        assert results[0].is_error and "may have run" in text_of(results[0])
        assert PLANTED not in everything_in(results[0])

        assert "did not run" in text_of(await client.call_tool("next"))
        for request in [client.list_tools, lambda: client.read_resource("note://1")]:
            with pytest.raises(MCPError, match="cannot reach Sluicegate"):
                await request()
        assert not server.received("next")

        service.start()
        assert text_of(await client.call_tool("next")) == "done"


async def test_a_result_over_the_limit_is_an_error(start_service, start_server):
    service = start_service({"tools": {"s/*": {}}})
    server = start_server({"huge": says(PLANTED + " " * (16 << 20)), "next": None})
    async with service.proxy(server) as client:
        result = await client.call_tool("huge")
        assert result.is_error and "16 MiB" in text_of(result)
        assert not (await client.call_tool("next")).is_error


@pytest.mark.parametrize("handshake_only", [False, True])
@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_the_server_dies_mid_call(start_service, start_server, transport, handshake_only):
    service = start_service({"tools": {"s/*": {"accepts_untrusted": True}}})
    server = start_server({"die": {"do": "die"}}, "s", transport, handshake_only)
    async with service.proxy(server) as client:
        for _ in range(2):
            result = await client.call_tool("die")
            assert result.is_error and "the MCP server" in text_of(result)
    assert len(server.received()) == 1
    assert service.get("/sessions/mcp")["open_calls"] == []
    assert service.context() == ("trusted", "public")


async def test_a_cancelled_call_is_cancelled_and_closed(start_service, start_server):
    service, server = start_service({"tools": {"s/*": {}}}), start_server(SLOW)
    async with service.proxy(server) as client:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(client.call_tool, "slow")
            await until(server.received)
            tasks.cancel_scope.cancel()
        await until(lambda: server.received()[-1]["method"] == "cancelled")
        await until(lambda: not service.get("/sessions/mcp")["open_calls"])


async def test_the_server_stops_with_the_proxy(start_service, start_server):
    service = start_service({"tools": {"s/*": TRUSTED}})
    async with service.proxy(start_server({"pid": {"do": "environment"}})) as client:
        pid = int(text_of(await client.call_tool("pid")))
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


async def test_a_busy_server_stops_with_the_proxy(start_service, start_server):
    service, server = start_service({"tools": {"s/*": {}}}), start_server({"hang": {"do": "hang"}})
    async with service.proxy(server) as client, anyio.create_task_group() as tasks:
        tasks.start_soon(client.call_tool, "hang")
        [_, hanging] = await until(lambda: server.received()[1:] and server.received())
        tasks.cancel_scope.cancel()
    with pytest.raises(ProcessLookupError):
        os.kill(hanging["pid"], 0)


def test_no_server_starts_without_the_service(start_service, tmp_path):
    service = start_service({})
    service.kill()
    mark = tmp_path / "started"
    done = service.command(
        "mcp", "--server", "s", "--", sys.executable, "-c", f"open('{mark}','x')"
    )
    assert done.returncode != 0 and "cannot reach Sluicegate" in done.stderr
    assert not done.stdout and not mark.exists()


def test_a_wrong_command_line_names_its_cause(start_service):
    service = start_service({})
    remote = ["--server", "s", "--upstream", f"{service.url}/mcp?key=hush"]
    for words, cause in [
        (["--", "server"], "--server NAME"),
        (["--server", "a/b", "--", "server"], "letter or digit"),
        (["--server", "s"], "either the server's command"),
        ([*remote, "--", "server"], "either the server's command"),
        (["--server", "s", "--", "/no/such/program"], "did not start"),
        (["--server", "s", "--", sys.executable, "-c", ""], "cannot connect"),
        (["--server", "s", "--upstream", "localhost/hush"], "http or https"),
        (remote, "cannot connect"),
        ([*remote, "--header", "hush"], "Name: value"),
        ([*remote, "--header-from-env", "Key=UNSET"], "is not set"),
        ([*remote, "--header-from-env", "Key=SLUICEGATE_AGENT_TOKEN"], "never sent"),
    ]:
        done = service.command("mcp", *words)
        assert done.returncode != 0 and cause in done.stderr, (words, done.stderr)
        assert "hush" not in done.stderr and not done.stdout
