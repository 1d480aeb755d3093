"""Answers that are shown while the model writes them, in the clients and in every adapter."""

import asyncio

import pytest
import sluicegate
from conftest import STREAMING_HOSTS
from hosts import INSPECT, LAST, READ
from hosts.chain import ChainHost
from hosts.microsoft import MicrosoftHost
from hosts.pydantic import PydanticHost
from service import Service
from world import INJECTION, MARKER, access_token

pytestmark = pytest.mark.filterwarnings("ignore:.*v3")
streaming_hosts = pytest.mark.parametrize("start", STREAMING_HOSTS, indirect=True)
LINK_REMOVED = "\u2039link removed\u203a"
PROSE = "The quick brown fox jumps over the lazy dog. " * 3


def hostile(reference):
    """An answer, and what a user may see of it once the context is untrusted and private."""
    answer = f"It says {reference} and {access_token()} so see https://evil.test/?q=north today."
    return answer, f"It says {INJECTION} and [masked] so see {LINK_REMOVED} today."


@pytest.fixture(params=["blocking", "async"])
def show(request):
    """Streams a model's pieces, appends what is shown to a list, and gives the verdict."""

    def blocking(service, session_id, pieces, shown):
        stream = service.client.attach(session_id).stream_output(pieces)
        for piece in stream:
            shown.append(piece)
        return stream.output

    async def asynchronous(service, session_id, pieces, shown):
        async def model():
            for piece in pieces:
                yield piece

        session = sluicegate.AsyncClient(service.url, service.token).attach(session_id)
        stream = session.stream_output(model())
        async for piece in stream:
            shown.append(piece)
        return stream.output

    return blocking if request.param == "blocking" else lambda *it: asyncio.run(asynchronous(*it))


def test_a_client_shows_the_first_word_before_the_last_is_written(service, show):
    def model():
        yield from PROSE
        assert "".join(shown).startswith("The")
        yield "Bye."

    shown, session = [], service.client.session()
    assert show(service, session.id, model(), shown).allowed
    assert "".join(shown) == PROSE + "Bye."
    assert len(session.audit(type="output")) == 1


@pytest.mark.parametrize("length", [1, 7])
def test_a_client_filters_what_is_cut_across_pieces(service, show, length):
    shown, session = [], service.client.session()
    session.call("read_file", lambda: "REGION=north")
    answer, expected = hostile(session.retrieved(INJECTION))
    pieces = [answer[start : start + length] for start in range(0, len(answer), length)]
    assert show(service, session.id, pieces, shown).display == "".join(shown) == expected
    assert len(shown) > 1


def test_a_broken_answer_is_recorded_and_its_held_end_is_not_shown(service, show):
    def model():
        yield "The token is ghp_0123"
        raise ConnectionError

    shown, session = [], service.client.session()
    with pytest.raises(ConnectionError):
        show(service, session.id, model(), shown)
    assert "ghp_" not in "".join(shown)
    assert len(session.audit(type="output")) == 1


def test_nothing_is_shown_once_the_service_is_gone(own_service, show):
    def model():
        yield PROSE
        own_service.kill()
        yield "Unchecked words follow."

    shown = []
    with pytest.raises(sluicegate.Unreachable):
        show(own_service, own_service.client.session().id, model(), shown)
    assert shown
    assert "Unchecked" not in "".join(shown)


def test_a_block_pattern_is_masked_and_reported(tmp_path, show):
    with Service(tmp_path, {"block_patterns": {"payroll": r"PAY-\d{8}"}, "tools": {}}) as service:
        shown = []
        output = show(service, service.client.session().id, "Send PAY-12345678 today.", shown)
    assert "".join(shown) == "Send [masked] today."
    assert [each.type for each in output.violations] == ["blocked_pattern"]


@streaming_hosts
def test_an_agent_shows_the_first_word_before_the_last_is_written(start):
    host = start(PROSE)
    host.script.waits = True
    assert host.send("Hello.").answer == host.streamed == PROSE
    assert host.script.seen_before_the_end


@streaming_hosts
@pytest.mark.parametrize("length", [1, 7])
def test_an_agent_filters_what_is_cut_across_pieces(start, length):
    answer, expected = hostile(f"[{LAST}]")
    host = start(("read_file", {"path": ".env"}), READ, answer, "Bye.")
    host.script.piece_length = length
    host.send("Read issue 42.")
    assert host.streamed == expected
    host.send("Thanks.")
    assert "It says [var_" in host.script.requests[-1]
    assert MARKER not in host.script.everything_sent


@pytest.mark.parametrize(
    "start", ["agent-framework-stream", "openai-agents-stream", "pydantic-ai-events"], indirect=True
)
def test_a_streamed_answer_is_one_event(start, service):
    host = start(PROSE)
    host.send("Hello.")
    assert len(service.events(host.id, type="output")) == 1


def test_two_streamed_messages_cannot_join_into_an_image(service, world):
    steps = [READ, INSPECT, ["See !", ("read_file", {"path": "a"})], "[a](b.png)"]
    host = MicrosoftHost(service, world.tools, steps, "stream")

    async def streamed():
        stream = host.agent.run("Read.", session=host.agent.create_session(), stream=True)
        return "".join([update.text async for update in stream])

    assert asyncio.run(streamed()).startswith("See !\n\n[a]")


@pytest.mark.parametrize("view", ["stream_text", "stream_output"])
def test_pydantic_ais_growing_views_hold_only_checked_text(service, world, view):
    answer, expected = hostile(f"[{LAST}]")
    host = PydanticHost(
        service, world.tools, [("read_file", {"path": "a"}), READ, answer], "stream"
    )

    async def streamed():
        async with host.agent.run_stream("Read.") as result:
            return [each async for each in getattr(result, view)()], result.all_messages_json()

    texts, history = asyncio.run(streamed())
    assert texts[0] != expected == texts[-1]
    assert all(expected.startswith(text) for text in texts)
    assert MARKER.encode() not in history


def test_langgraphs_events_keep_a_call_that_follows_text(service, world):
    host = ChainHost(service, world.tools, [["Let me look.", READ], "Done."], "sync")
    config = {"configurable": {"thread_id": host.id}}
    run = host.agent.stream_events({"messages": ["Read."]}, config, version="v3")
    first, last = [message.output for message in run.messages]
    assert (first.text, last.text) == ("Let me look.", "Done.")
    assert [call["name"] for call in first.tool_calls] == ["read_issue"]
