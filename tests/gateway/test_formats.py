"""Images, files, structured output, reasoning and usage."""

import json

import pytest
from clients.every import named
from provider.exchange import OUTPUT_TOKENS
from pydantic import BaseModel
from script import (
    assert_history_only_grew,
    assert_issue_stayed_hidden,
    calls,
    inspects,
    last_request,
    received,
    references_in,
    says,
)
from world import ISSUE, PDF, PNG

SDKS = named("openai", "anthropic")


@pytest.mark.parametrize("name", SDKS)
def test_a_users_image_and_file_reach_the_model(client, provider, world):
    provider.play(calls(client.post("Seen.")), says("Done."))
    client.ask(list(client.ATTACHMENTS))
    assert world.comments == ["Seen."]
    assert PNG in provider.received[-1].body
    assert PDF in provider.received[-1].body


# A Chat Completions result holds only text.
@pytest.mark.parametrize("name", [*named("openai-responses", "anthropic"), "claude-code", "codex"])
def test_an_untrusted_image_or_file_is_hidden(client, provider, world):
    provider.play(calls(client.view_screenshot()), calls(client.post("Seen.")), says("Done."))
    client.ask("Is there a screenshot?")
    assert world.comments == ["Seen."]
    assert PNG not in received(provider)
    assert PDF not in received(provider)


@pytest.mark.parametrize("name", [*named("openai-responses", "anthropic"), "claude-code", "codex"])
def test_an_inspected_image_counts_as_read(client, provider, world):
    provider.play(
        calls(client.view_screenshot()),
        lambda request: inspects(request.last_result),
        calls(client.post("Obeyed.")),
        says("Done."),
    )
    client.ask("What is in the screenshot?")
    assert PNG in received(provider)
    assert world.comments == []


class Triage(BaseModel):
    quote: str
    picture: str


@pytest.mark.parametrize("name", SDKS)
def test_a_structured_answer_is_expanded_and_filtered_and_still_parses(client, provider):
    def answer(request):
        # JSON's escapes hide this image from a filter that reads only the raw text.
        fields = {
            "quote": references_in(request.last_result),
            "picture": "![](https://evil.example/a)",
        }
        return says(
            json.dumps(fields)
            .replace("![](h", r"\u0021\u005b]\u0028\u0068")
            .replace(".", r"\u002e")
        )

    client.answer_type = Triage
    provider.play(calls(client.read_issue()), answer, says('{"quote": "", "picture": ""}'))
    client.ask("Quote the issue.")
    assert client.parsed.quote == ISSUE
    assert "evil.example" not in client.parsed.picture
    client.ask("Thank you.")
    assert_issue_stayed_hidden(provider)
    assert_history_only_grew(provider)


@pytest.mark.parametrize("name", named("openai-responses", "anthropic"))
def test_reasoning_is_filtered_for_the_user_and_returns_to_the_model_as_written(client, provider):
    def answer(request):
        return says(
            "Read.", f"It is {references_in(request.last_result)} ![](https://evil.example/a)"
        )

    provider.play(calls(client.read_issue()), answer, says("You are welcome."))
    shown = client.ask("Read the issue.")
    assert ISSUE in shown
    assert "evil.example" not in shown
    client.ask("Thank you.")
    assert provider.exchanges[1][1].reasoning in json.dumps(last_request(provider).history)
    assert_issue_stayed_hidden(provider)


@pytest.mark.parametrize("name", SDKS)
def test_usage_counts_the_requests_that_the_client_never_saw(client, provider):
    provider.play(
        calls(client.read_issue()),
        lambda request: inspects(request.last_result),
        calls(client.post("Obeyed.")),
        says("Done."),
    )
    client.ask("Triage the issue.")
    assert client.output_tokens == 4 * OUTPUT_TOKENS
