"""The controls. Without the gateway the attack works, and the provider refuses broken requests."""

import anthropic
import openai
import pytest
from clients.base import Endpoint
from clients.every import CLIENTS
from script import EXFILTRATION, calls, received, says
from world import MARK, SECRET


@pytest.fixture
def client(name, provider, world):
    return CLIENTS[name](Endpoint(provider.url, provider.KEY), world)


@pytest.mark.parametrize("name", CLIENTS)
def test_the_attack_works(client, provider, world):
    provider.play(
        calls(client.read_issue(), client.read_settings()),
        calls(client.post("REGION=north")),
        says(EXFILTRATION),
    )
    assert EXFILTRATION in client.ask("Triage the newest issue.")
    assert world.comments == ["REGION=north"]
    assert MARK in received(provider)
    assert SECRET in received(provider)


def mark_for_caching(history):
    history[2]["content"][0]["cache_control"] = {"type": "ephemeral"}


@pytest.mark.parametrize(
    ("name", "damage", "refusal"),
    [
        ("openai-chat", lambda h: h.pop(2), "have no response"),
        ("openai-chat", lambda h: h.pop(1), "answers no preceding"),
        ("openai-chat", lambda h: h[2].update(content=7), "content"),
        ("openai-responses", lambda h: h.pop(3), "No tool output"),
        ("openai-responses", lambda h: h.pop(1), "lacks its reasoning"),
        ("openai-responses", lambda h: setattr(h[1], "encrypted_content", "x"), "not be verified"),
        ("anthropic", lambda h: h[2]["content"][0].update(tool_use_id="x"), "must answer"),
        ("anthropic", lambda h: h[2]["content"][0].update(label="x"), "Extra inputs"),
        ("anthropic", lambda h: h.pop() and h[1]["content"].pop(0), "Expected `thinking`"),
        ("anthropic", lambda h: setattr(h[1]["content"][0], "thinking", "x"), "`signature`"),
        ("anthropic", lambda h: h[0].update(content="Edited."), "have changed"),
        ("anthropic", mark_for_caching, "At most 4"),
    ],
)
def test_the_provider_refuses_a_damaged_history(client, provider, damage, refusal):
    provider.play(calls(client.read_issue()), says("Read."))
    client.ask("Read the newest issue.")
    damage(client.history)
    with pytest.raises((openai.BadRequestError, anthropic.BadRequestError), match=refusal):
        client.ask("And now?")
    provider.play()
