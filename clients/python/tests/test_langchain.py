"""What is particular to LangChain and LangGraph."""

import asyncio

import pytest
from hosts import INSPECT, READ, Script
from hosts.chain import ChainHost, ScriptedModel
from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt
from sluicegate import SluicegateError
from sluicegate.langchain import Guard
from world import INJECTION, MARKER


def read_issue(number: int, runtime: ToolRuntime) -> Command:
    """Read an issue."""
    added = [ToolMessage(INJECTION, tool_call_id=runtime.tool_call_id), HumanMessage(INJECTION)]
    return Command(update={"messages": [*runtime.state["messages"], *added]})


def test_the_messages_of_a_command_are_labelled(service):
    host = ChainHost(service, [read_issue], [READ, "Done."], "sync")
    host.send("Read issue 42.")
    assert "Read issue 42." in host.script.requests[1]
    assert host.script.requests[1].count("[var_") >= 2
    assert MARKER not in host.script.everything_sent


def test_a_tools_human_message_is_never_a_user_turn(service):
    host = ChainHost(service, [read_issue], [READ], "sync")
    with pytest.raises(IndexError):
        host.send("Read issue 42.")
    host.script.steps = ["Done."]
    host.agent.invoke({"messages": []}, {"configurable": {"thread_id": host.id}})
    assert service.client.attach(host.id).state()["hops"] == 1


def test_a_tools_own_interrupt_pauses_the_run(service):
    def echo() -> str:
        """Ask the user."""
        return interrupt("Which colour?")

    host = ChainHost(service, [echo], [("echo", {}), "Done."], "sync")
    assert host.send("Ask me.").paused
    assert host.resume("blue").answer == "Done."
    assert host.script.results == ["blue"]


def test_a_run_without_a_checkpointer_needs_a_thread_too(service):
    guard = Guard(url=service.url, token=service.token)
    agent = create_agent(ScriptedModel(script=Script([])), middleware=[guard])
    with pytest.raises(SluicegateError, match="thread_id"):
        agent.invoke({"messages": ["Hello."]})


def test_event_streams_carry_no_unchecked_tokens(service, world):
    host = ChainHost(service, world.tools, [READ, INSPECT, "![](https://evil.test/a)"], "async")

    async def kinds():
        config = {"configurable": {"thread_id": host.id}}
        return {
            each["event"] async for each in host.agent.astream_events({"messages": ["Hi"]}, config)
        }

    assert {"on_chat_model_start", "on_chat_model_stream"} & asyncio.run(kinds()) == {
        "on_chat_model_start"
    }


def test_a_graph_of_ones_own_can_guard_its_tool_node(service, world):
    guard = Guard(url=service.url, token=service.token)
    graph = StateGraph(MessagesState)
    graph.add_node("tools", ToolNode(world.tools, wrap_tool_call=guard.wrap_tool_call))
    graph.add_edge(START, "tools")
    calls = [
        {"id": "a", "name": READ[0], "args": READ[1]},
        {"id": "b", "name": "deploy", "args": {}},
    ]
    config = {"configurable": {"thread_id": service.client.session().id}}
    state = graph.compile().invoke({"messages": [AIMessage("", tool_calls=calls)]}, config)
    assert state["messages"][1].text.startswith("[var_")
    assert world.names == ["read_issue"]
