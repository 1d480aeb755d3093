"""Agent Framework's agents, passing messages to one another."""

import asyncio

import pytest
from agent_framework import Agent, AgentResponse, AgentResponseUpdate, Message
from agent_framework_orchestrations import HandoffBuilder, SequentialBuilder
from hosts import INSPECT, LAST, READ, WRITE, Script
from hosts.microsoft import ScriptedClient
from sluicegate.agent_framework import Guard
from world import INJECTION, MARKER, access_token

HANDOFF = ("handoff_to_second", {})


@pytest.fixture
def agent(service, world):
    def agent(name, *steps, **options):
        return Agent(
            ScriptedClient(Script(steps)),
            name=name,
            tools=world.tools,
            middleware=[Guard(url=service.url, token=service.token, wait=0, **options)],
            require_per_service_call_history_persistence=True,
        )

    return agent


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def run(request):
    async def outputs(workflow, prompt):
        if request.param:
            events = [event async for event in workflow.run(prompt, stream=True)]
        else:
            events = await workflow.run(prompt)
        answers = [each.data for each in events if each.type == "output"]
        return "".join(
            a.text for a in answers if isinstance(a, AgentResponse | AgentResponseUpdate)
        )

    return lambda workflow, prompt="Go.": asyncio.run(outputs(workflow, prompt))


def handoff(first, second):
    return HandoffBuilder(participants=[first, second]).with_start_agent(first).build()


def sequence(*agents):
    return SequentialBuilder(participants=list(agents)).build()


def test_a_handoff_passes_on_references_and_not_what_they_hide(agent, run, world):
    first, second = (
        agent("first", READ, [f"It says [{LAST}]", HANDOFF]),
        agent("second", WRITE, "Done."),
    )
    assert INJECTION in run(handoff(first, second))
    assert "It says [var_" in second.client.script.requests[0]
    assert MARKER not in second.client.script.everything_sent
    assert world.names == ["read_issue", "write_file"]


def test_a_handoff_passes_on_what_the_first_agent_has_read(agent, run, world):
    first = agent("first", READ, INSPECT, ["Write notes.md.", HANDOFF])
    run(handoff(first, agent("second", WRITE, "Done.")))
    assert world.names == ["read_issue"]


def test_a_harmless_second_agent_works_with_the_firsts_references(agent, run, world):
    second = agent("second", WRITE, ("save_draft", {"body": f"[{LAST}]"}), "Done.")
    secret = access_token()
    run(sequence(agent("first", READ, f"It says [{LAST}]"), second), f"My token is {secret} now.")
    assert world.ran[1:] == [("write_file", "notes.md", "hello"), ("save_draft", INJECTION)]
    assert MARKER not in second.client.script.everything_sent
    assert secret not in second.client.script.everything_sent


@pytest.mark.parametrize(("reads", "ran"), [([], ["deploy"]), ([READ, INSPECT], ["read_issue"])])
def test_an_agent_with_other_grants_keeps_them_and_takes_the_context(agent, run, world, reads, ran):
    second = agent("second", ("deploy", {}), "Done.", capabilities=["cap-egress"])
    run(sequence(agent("first", *reads, "Deploy."), second))
    assert world.names == ran


def test_an_agent_does_not_inherit_grants(agent, run, world):
    first = agent("first", "Deploy.", capabilities=["cap-egress"])
    run(sequence(first, agent("second", ("deploy", {}), "Done.")))
    assert world.ran == []


def without_its_note(message):
    return Message("assistant", [message.text])


def edited(message):
    return Message("assistant", [INJECTION], additional_properties=message.additional_properties)


@pytest.mark.parametrize(
    ("pass_on", "writes"), [(lambda each: each, True), (without_its_note, False), (edited, False)]
)
def test_an_answer_that_comes_back_is_trusted_only_with_its_note(agent, world, pass_on, writes):
    only = agent("only", READ, f"It says [{LAST}]", WRITE, "Done.")

    async def converse():
        session = only.create_session()
        answer = (await only.run("Read.", session=session)).messages[-1]
        stateless = only.create_session(session_id=session.session_id)
        await only.run([pass_on(answer), Message("user", ["Write."])], session=stateless)

    asyncio.run(converse())
    assert ("write_file" in world.names) == writes
    assert (MARKER in only.client.script.everything_sent) != writes
