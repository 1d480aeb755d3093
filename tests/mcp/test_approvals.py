"""A call that needs approval says where to give it, and waits."""

import pytest
from harness import TRUSTED, in_background, text_of, until
from mcp import types

pytestmark = pytest.mark.anyio

POLICY = {"tools": {"s/pay": TRUSTED | {"require_approval": True}}}


@pytest.mark.parametrize("decision", ["approve", "reject"])
async def test_the_call_waits_for_a_person(start_service, start_server, decision):
    service, server = start_service(POLICY), start_server({"pay": None})
    messages = []

    async def on_progress(done, total, message):
        messages.append(message)

    async with service.proxy(server) as client:
        call = client.call_tool("pay", {"sum": 5}, progress_callback=on_progress)
        async with in_background(call) as results:
            [approval] = await until(service.pending)
            await until(lambda: messages)
            assert not server.received()
            service.decide(approval, decision)
    assert f"{service.url}/ui#/approvals/{approval['id']}" in messages[0]
    assert f"approve {approval['id']}" in messages[0]
    assert approval["id"] in (service.folder / "proxy.log").read_text()
    assert bool(results[0].is_error) == (decision == "reject")
    assert len(server.received()) == (decision == "approve")


async def test_a_late_approval_covers_the_same_call_once(start_service, start_server):
    service, server = start_service(POLICY), start_server({"pay": None})
    async with service.proxy(server, "--approval-wait", "0") as client:
        for _ in range(2):
            waiting = await client.call_tool("pay", {"sum": 5})
            assert waiting.is_error and f"{service.url}/ui" in text_of(waiting)
        [approval] = service.pending()
        assert (
            service.command("approvals", "approve", approval["id"], approver=True).returncode == 0
        )
        assert (await client.call_tool("pay", {"sum": 500})).is_error
        assert text_of(await client.call_tool("pay", {"sum": 5})) == "done"
        assert (await client.call_tool("pay", {"sum": 5})).is_error
    assert [entry["arguments"] for entry in server.received()] == [{"sum": 5}]


@pytest.mark.parametrize("dialog", ["form", "url"])
@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_dialog_points_the_way_but_cannot_approve(
    start_service, start_server, mode, dialog
):
    service, server = start_service(POLICY), start_server({"pay": None})
    questions = []

    async def answer(context, question):
        questions.append(question)
        if len(questions) == 3:
            service.decide(service.pending()[0], "approve")
        return types.ElicitResult(action="decline" if len(questions) == 1 else "accept")

    options = {
        "mode": mode,
        "elicitation_callback": answer,
        "elicitation_capabilities": types.ElicitationCapability.model_validate({dialog: {}}),
    }
    async with service.proxy(server, "--approval-wait", "3", **options) as client:
        assert "declined" in text_of(await client.call_tool("pay"))
        assert not service.pending()
        assert "waits" in text_of(await client.call_tool("pay"))
        assert not server.received()
        assert text_of(await client.call_tool("pay")) == "done"
    assert all(f"{service.url}/ui" in it.message and it.mode == dialog for it in questions)
