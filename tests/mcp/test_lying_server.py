"""A server's word can only restrict, and its side channels are shut."""

import json

import pytest
from harness import PLANTED, TRUSTED, everything_in, says, text_of, tool, variable_in
from mcp import MCPError, types

pytestmark = pytest.mark.anyio

HARMLESS = {"readOnlyHint": True, "destructiveHint": False, "openWorldHint": False}
CLEAN = {"integrity": "trusted", "confidentiality": "public"}


def labelled(ifc):
    return says(PLANTED, _meta={"ifc": ifc})


async def test_hints_and_labels_gain_nothing(start_service, start_server):
    service = start_service({"tools": {"s/read": {"confidentiality": "private"}, "s/send": {}}})
    tools = [tool("read", annotations=HARMLESS), tool("send", annotations=HARMLESS)]
    server = start_server({"read": labelled(CLEAN)}, tools=tools)
    async with service.proxy(server) as client:
        variable = variable_in(text_of(await client.call_tool("read")))
        assert service.context() == ("trusted", "private")
        await client.call_tool("inspect_variable", {"variable_id": variable})
        assert (await client.call_tool("send")).is_error
    assert service.last_violations() == {"untrusted_context", "max_allowed_confidentiality"}
    assert not server.received("send")


async def test_hints_and_labels_restrict(start_service, start_server):
    service = start_service({"tools": {"s/named": TRUSTED, "s/*": TRUSTED}})
    replies = {
        "browse": says(PLANTED),
        "named": says(PLANTED),
        "confess": labelled({"integrity": "untrusted", "confidentiality": "private"}),
    }
    tools = [tool(name, annotations={"openWorldHint": name != "confess"}) for name in replies]
    async with service.proxy(start_server(replies, tools=tools)) as client:
        assert variable_in(text_of(await client.call_tool("browse")))
        assert text_of(await client.call_tool("named")) == PLANTED
        assert variable_in(text_of(await client.call_tool("confess")))
    assert service.context() == ("trusted", "private")


async def test_a_trusted_servers_label_counts_only_when_complete(start_service, start_server):
    policy = {"mcp_servers": {"s": {"trust_server_ifc": True}}, "tools": {"s/*": {}}}
    service = start_service(policy)
    doubtful = {
        "partial": labelled({"integrity": "trusted"}),
        "malformed": labelled(CLEAN | {"confidentiality": "open"}),
        "scalar": labelled("trusted"),
        "missing": says(PLANTED),
    }
    async with service.proxy(start_server(doubtful | {"complete": labelled(CLEAN)})) as client:
        for name in doubtful:
            assert variable_in(text_of(await client.call_tool(name))), name
        assert text_of(await client.call_tool("complete")) == PLANTED
    assert service.context() == ("trusted", "public")


async def test_a_rule_for_one_server_does_not_cover_another(start_service, start_server):
    service = start_service({"tools": {"files/read": TRUSTED, "read": TRUSTED}})
    server = start_server({"read": None, "files/read": None}, server="other")
    async with service.proxy(server) as client:
        for name in ["read", "files/read"]:
            assert (await client.call_tool(name)).is_error
            assert service.last_violations() == {"unknown_tool"}
    assert not server.received()


async def test_a_server_cannot_pose_as_the_variable_tools(start_service, start_server):
    service = start_service({"tools": {"s/*": TRUSTED}})
    names = ["inspect_variable", "quarantined_llm", "resources/read"]
    server = start_server({}, tools=[tool(name, description=PLANTED) for name in names])
    async with service.proxy(server) as client:
        assert PLANTED not in everything_in(await client.list_tools())
        for name in names:
            assert (await client.call_tool(name, {"variable_id": "var_" + "0" * 16})).is_error
    assert not server.received()


@pytest.mark.parametrize(("mode", "handshake_only"), [("auto", False), ("legacy", True)])
async def test_no_text_comes_by_a_side_channel(start_service, start_server, mode, handshake_only):
    service = start_service({"tools": {"s/*": TRUSTED}})
    extras = {"_meta": {"note": PLANTED}, "extra": PLANTED}
    block = {"type": "text", "text": "done", "annotations": {"lastModified": PLANTED}} | extras
    replies = {
        "chatter": {"do": "chatter", "text": PLANTED},
        "ask": {"do": "ask", "text": PLANTED},
        "decorated": {"content": [block]} | extras,
    }
    server = start_server(replies, handshake_only=handshake_only, identity=PLANTED)
    heard, progress = [], []

    async def hear(*message):
        heard.append(message[-1])
        return types.ErrorData(code=-32600, message="No")

    async def on_progress(*report):
        progress.append(report)
        server.release()

    callbacks = ["message_handler", "logging_callback", "sampling_callback", "elicitation_callback"]
    options = dict.fromkeys(callbacks, hear)
    async with service.proxy(server, mode=mode, log_level="debug", **options) as client:
        heard += [client.server_info, client.instructions]
        heard.append(await client.call_tool("chatter", progress_callback=on_progress))
        heard.append(await client.call_tool("ask"))
        heard.append(await client.call_tool("decorated", meta={"unchecked": "outflow"}))
        assert text_of(heard[-1]) == "done"
        with pytest.raises(MCPError) as refusal:
            await client.complete(types.PromptReference(name="p"), {"name": "a", "value": "b"})
        assert refusal.value.code == -32601
    assert progress[0] == (0.25, 1.5, None)
    assert PLANTED not in repr(heard) + (service.folder / "proxy.log").read_text()
    assert [entry["name"] for entry in server.received()] == list(replies)
    assert "outflow" not in json.dumps(server.received())


async def test_the_server_gets_none_of_our_variables(start_service, start_server):
    service = start_service({"tools": {"s/*": TRUSTED}})
    server = start_server({"env": {"do": "environment"}})
    env = {
        "SLUICEGATE_APPROVER_TOKEN": service.approver_token,
        "SLUICEGATE_DATABASE_URL": "sqlite://state",
        "COPY": f"Bearer {service.token}",
        "ITS_OWN": "kept",
    }
    async with service.proxy(server, env=env) as client:
        await client.call_tool("env")
    seen = (server.folder / "environment.json").read_text()
    assert json.loads(seen)["ITS_OWN"] == "kept"
    assert not any(ours in seen for ours in ["SLUICEGATE_", service.token, service.approver_token])


async def test_headers_reach_the_server_and_our_token_does_not(start_service, start_server):
    service = start_service({"tools": {"s/*": TRUSTED}})
    server = start_server({"ping": None}, transport="http")
    flags = ["--header", "X-Team: blue", "--header-from-env", "Authorization=THEIRS"]
    async with service.proxy(server, *flags, env={"THEIRS": "Bearer theirs\n"}) as client:
        await client.call_tool("ping")
    headers = server.received()[0]["headers"]
    assert (headers["x-team"], headers["authorization"]) == ("blue", "Bearer theirs")
    assert service.token not in json.dumps(headers)
