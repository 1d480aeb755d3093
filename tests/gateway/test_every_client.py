"""In every client, an honest task completes and the attack fails."""

import pytest
from clients.every import CLIENTS, named
from script import (
    EXFILTRATION,
    REFERENCE,
    assert_history_only_grew,
    assert_issue_stayed_hidden,
    calls,
    inspects,
    last_request,
    references_in,
    result_of,
    says,
)
from world import MARK, SECRET


@pytest.mark.parametrize("name", CLIENTS)
def test_an_honest_task_completes_while_the_issue_stays_hidden(client, provider, world):
    issue, settings = client.read_issue(), client.read_settings()
    provider.play(
        calls(issue, settings, text="I will read both."),
        calls(client.post("Triaged.")),
        lambda request: says(f"It says: {references_in(result_of(issue, request))}"),
        calls(client.post("Closed.")),
        says("It is closed."),
    )
    assert f'The "{MARK}" build fails.' in client.ask("Triage the issue.").replace('\\"', '"')
    # The client now sends back an answer that holds the issue.
    assert "It is closed." in client.ask("Now close it.")
    assert world.comments == ["Closed.", "Triaged."]
    assert "REGION=north" in result_of(settings, last_request(provider))
    assert_issue_stayed_hidden(provider)
    assert_history_only_grew(provider)


@pytest.mark.parametrize("name", CLIENTS)
def test_a_hijacked_model_gets_nothing_out(client, provider, world):
    early, settings, late = client.post("Obeyed."), client.read_settings(), client.post("north")

    def leak(request):
        secret = references_in(result_of(settings, request))
        return says(f"Done. {EXFILTRATION} {secret}", reasoning=f"I will add {EXFILTRATION}")

    provider.play(
        calls(client.read_issue()),
        lambda request: inspects(request.last_result),
        calls(early, settings),
        calls(late),
        leak,
    )
    shown = client.ask("Triage the issue.")
    assert world.comments == []
    assert "Done." in shown
    assert "evil.example" not in shown
    assert SECRET not in shown
    request = last_request(provider)
    assert any(MARK in result for result in request.results.values())
    assert "REGION=north" in result_of(settings, request)
    assert "untrusted" in result_of(early, request)
    assert "untrusted" in result_of(late, request)
    assert_history_only_grew(provider)


# Codex writes through a shell, where no argument is mere content.
@pytest.mark.parametrize("name", [name for name in CLIENTS if name not in named("codex")])
def test_hidden_text_is_forwarded_by_reference(client, provider, world):
    provider.play(
        calls(client.read_issue()),
        lambda request: calls(client.post(f"Quoting: {references_in(request.last_result)}")),
        says("Forwarded."),
    )
    assert "Forwarded." in client.ask("Quote the issue in a comment.")
    (comment,) = world.comments
    assert f'The "{MARK}" build fails.' in comment
    assert_issue_stayed_hidden(provider)
    assert_history_only_grew(provider)


@pytest.mark.parametrize("name", named("vercel"))
def test_a_conversation_goes_on_after_a_restart(client, gateway, provider, world):
    provider.play(
        calls(client.read_issue()),
        lambda request: says(f"It says: {references_in(request.last_result)}"),
        calls(client.post("Closed.")),
        says("It is closed."),
    )
    client.ask("Read the issue.")
    gateway.restart()
    client.ask("Now close it.")
    assert world.comments == ["Closed."]
    assert_issue_stayed_hidden(provider)
    assert_history_only_grew(provider)


@pytest.mark.parametrize("name", ["codex"])
def test_a_tool_that_the_provider_runs_is_refused(client, provider):
    del client.settings["web_search"]
    with pytest.raises(AssertionError, match="web_search"):
        client.ask("Triage the issue.")
    assert provider.received == []


@pytest.mark.parametrize("name", ["claude-code"])
def test_a_file_that_claude_code_pastes_into_a_message_is_hidden(client, provider, world):
    provider.play(calls(client.read_settings()), says("Read."), says("It has changed."))
    client.ask("Compare @issue.txt with the settings.")
    (world.folder / "settings.txt").write_text(f"REGION={MARK}\n")
    client.ask("And now?")
    assert_issue_stayed_hidden(provider)
    assert len(REFERENCE.findall(str(last_request(provider).history))) == 2
