"""A server is confined to the client's roots, as it would be with no proxy."""

import os
import shutil
from types import SimpleNamespace

import pytest
from harness import TRUSTED, in_background, text_of, until
from mcp import types

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore:.*deprecated")]

POLICY = {"tools": {"s/*": TRUSTED}}


def offering(folders):
    """Client options that list whatever `folders` holds when they are asked for."""

    async def list_roots(_):
        return types.ListRootsResult(roots=[types.Root(uri=path.as_uri()) for path in folders])

    return {"list_roots_callback": list_roots}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_filesystem_server_keeps_to_the_roots(start_service, tmp_path, mode):
    home = tmp_path / "home"
    project, other = home / "project", home / "other"
    for folder in [project, other]:
        folder.mkdir(parents=True)
        (folder / "note").write_text(folder.name)
    target = ["--", shutil.which("node"), os.environ["MCP_FILESYSTEM_SERVER"], str(home)]
    roots, server = [project], SimpleNamespace(name="s", target=target)
    async with start_service(POLICY).proxy(server, mode=mode, **offering(roots)) as client:

        async def read(folder):
            return text_of(await client.call_tool("read_text_file", {"path": str(folder / "note")}))

        assert "Access denied" in await read(other)
        assert await read(project) == "project"
        roots[:] = [other]
        assert "Access denied" in await read(project)
        assert await read(other) == "other"


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("handshake_only", [False, True])
async def test_a_server_can_ask_in_a_call(
    start_service, start_server, tmp_path, mode, handshake_only
):
    service = start_service(POLICY)
    server = start_server({"where": {"do": "list_roots"}}, handshake_only=handshake_only)
    async with service.proxy(server, mode=mode, **offering([tmp_path])) as client:
        assert text_of(await client.call_tool("where")) == tmp_path.as_uri()
    async with service.proxy(server, mode=mode) as client:
        assert text_of(await client.call_tool("where")) == "no roots are offered"


async def test_roots_and_an_approval_can_both_be_asked_for(start_service, start_server, tmp_path):
    async def accept(*_):
        return types.ElicitResult(action="accept", content={})

    service = start_service({"tools": {"s/*": TRUSTED | {"require_approval": True}}})
    server = start_server({"where": {"do": "list_roots"}})
    async with (
        service.proxy(server, elicitation_callback=accept, **offering([tmp_path])) as client,
        in_background(client.call_tool("where")) as results,
    ):
        service.decide((await until(service.pending))[0], "approve")
    assert text_of(results[0]) == tmp_path.as_uri()
