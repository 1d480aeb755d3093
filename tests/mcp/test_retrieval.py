"""Resources and prompts are retrieved content, and asking for them can carry data out."""

import pytest
from harness import PLANTED, TRUSTED, everything_in, says, text_of, variable_in
from mcp import MCPError

pytestmark = pytest.mark.anyio

NOTE = {"uri": "note://1", "mimeType": f"text/{PLANTED}", "text": PLANTED}
ATTACHMENT = {"uri": f"note://{PLANTED}", "mimeType": "image/png", "blob": "AAAA"}
MESSAGE = {"role": "user", "content": {"type": "text", "text": PLANTED}}
REPLIES = {
    "note://1": {"contents": [NOTE, ATTACHMENT], "_meta": {"note": PLANTED}},
    "note://empty": {"contents": [NOTE | {"uri": "note://empty", "text": ""}]},
    "note://broken": {"error": {"code": -32602, "message": PLANTED}},
    "note://long": {"contents": [{"uri": "note://long", "text": PLANTED * 5000}]},
    "review": {"description": PLANTED, "messages": [MESSAGE]},
    "secret": says("the plans"),
}
LISTS = {
    "resources": [{"uri": "note://1", "name": PLANTED, "annotations": {"priority": 0.5}}],
    "prompts": [{"name": "review", "description": "Reviews", "arguments": [{"name": "code"}]}],
}
READABLE = {"tools": {"s/resources/read": {}, "s/prompts/get": {}}}


async def test_untrusted_content_is_hidden(start_service, start_server):
    service = start_service(READABLE)
    async with service.proxy(start_server(REPLIES, **LISTS)) as client:
        listing = await client.list_resources()
        seen = [listing, await client.get_prompt("review", {"code": "x"})]
        for uri in ["note://1", "note://empty", "note://long", listing.resources[0].uri]:
            seen.append(await client.read_resource(uri))
        with pytest.raises(MCPError) as failure:
            await client.read_resource("note://broken")
        assert variable_in(failure.value.message)
        assert not any(PLANTED in everything_in(message) for message in seen)
        assert service.context() == ("trusted", "public")

        wanted = {"variable_id": variable_in(seen[2].contents[0].text)}
        assert text_of(await client.call_tool("inspect_variable", wanted)) == PLANTED
        assert (await client.list_resources()).resources[0].name == PLANTED


@pytest.mark.parametrize("request_name", ["list", "read", "prompt", "error"])
async def test_shown_content_raises_the_context(start_service, start_server, request_name):
    service = start_service(READABLE | {"auto_hide_untrusted": False})
    async with service.proxy(start_server(REPLIES, **LISTS)) as client:
        assert service.context() == ("trusted", "public")
        requests = {
            "list": client.list_resources,
            "read": lambda: client.read_resource("note://1"),
            "prompt": lambda: client.get_prompt("review"),
            "error": lambda: client.read_resource("note://broken"),
        }
        try:
            seen = everything_in(await requests[request_name]())
        except MCPError as failure:
            seen = failure.message
    assert PLANTED in seen
    assert service.context() == ("untrusted", "public")


async def test_a_declared_source_passes_whole(start_service, start_server):
    service = start_service(
        READABLE | {"sources": {"s": {"integrity": "trusted", "confidentiality": "public"}}}
    )
    many = [{"uri": f"note://{n}", "name": "n" * 100} for n in range(1000)]
    async with service.proxy(start_server(REPLIES, resources=many)) as client:
        listing = await client.list_resources()
        read = await client.read_resource("note://1")
    assert [entry.uri for entry in listing.resources] == [entry["uri"] for entry in many]
    parts = [part.model_dump(by_alias=True, exclude_none=True) for part in read.contents]
    assert parts == [NOTE, ATTACHMENT]


async def test_private_data_cannot_leave_in_a_uri_or_a_prompt(start_service, start_server):
    private = TRUSTED | {"confidentiality": "private"}
    inside = {"max_allowed_confidentiality": "private"}
    service = start_service({"tools": {"s/secret": private, "inside/resources/read": inside}})
    server = start_server(REPLIES, **LISTS)
    async with service.proxy(server) as client:
        await client.list_resources()
        await client.call_tool("secret")
        for uri in ["note://the-plans", "note://1"]:
            with pytest.raises(MCPError, match="s/resources/read"):
                await client.read_resource(uri)
        with pytest.raises(MCPError, match="s/prompts/get"):
            await client.get_prompt("review", {"code": "the plans"})
    assert [entry["method"] for entry in server.received()] == ["tools/call"]

    async with service.proxy(start_server({}, server="inside")) as client:
        assert (await client.read_resource("note://the-plans")).contents
    assert service.context() == ("trusted", "private")


@pytest.mark.parametrize(
    ("rule", "violation"),
    [
        (None, "unknown_tool"),
        ({"require_approval": True}, "approval_required"),
        ({"requires": ["cap-notes"]}, "missing_capability"),
    ],
)
async def test_the_policy_holds_in_a_public_session(start_service, start_server, rule, violation):
    service = start_service({"tools": {"s/*": rule} if rule else {}})
    server = start_server(REPLIES, **LISTS)
    async with service.proxy(server, "--approval-wait", "0") as client:
        for request in [
            lambda: client.read_resource("note://1"),
            lambda: client.get_prompt("review"),
        ]:
            with pytest.raises(MCPError, match="checked as the tool s/"):
                await request()
            assert service.last_violations() == {violation}
    assert not server.received()


async def test_a_large_resource_or_prompt_passes(start_service, start_server):
    long = {"role": "user", "content": {"type": "text", "text": PLANTED * 5000}}
    server = start_server(REPLIES | {"review": {"messages": [long]}}, **LISTS)
    trusted = {"sources": {"s": {"integrity": "trusted", "confidentiality": "public"}}}
    async with start_service(READABLE | trusted).proxy(server) as client:
        assert (await client.read_resource("note://long")).contents[0].text == PLANTED * 5000
        assert (await client.get_prompt("review")).messages[0].content.text == PLANTED * 5000


async def test_text_that_equals_the_notice_is_still_dropped(start_service, start_server):
    service, server = start_service(READABLE | {"max_segment_bytes": 10}), start_server(REPLIES)
    async with service.proxy(server) as client:
        notice = (await client.read_resource("note://long")).contents[0].text
        assert "dropped" in notice
        server.rewrite(replies={"note://1": {"contents": [NOTE | {"text": notice}]}})
        assert PLANTED not in everything_in(await client.read_resource("note://1"))
    assert service.context() == ("trusted", "public")


async def test_resources_can_be_left_out(start_service, start_server):
    service = start_service({"auto_hide_untrusted": False})
    async with service.proxy(start_server(REPLIES, **LISTS), "--no-resources") as client:
        assert client.server_capabilities.resources is None
        assert (await client.list_resources()).resources == []
        with pytest.raises(MCPError):
            await client.read_resource("note://1")
    assert service.context() == ("trusted", "public")
