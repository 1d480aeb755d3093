"""Agent frameworks, with no adapter of ours."""

import asyncio
import shutil
from pathlib import Path
from typing import Any

from agent_framework import Agent
from agent_framework.openai import OpenAIChatClient, OpenAIChatCompletionClient
from agent_framework_orchestrations import HandoffAgentUserRequest, HandoffBuilder
from deepagents import create_deep_agent
from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI
from provider import Call
from world import World

from .base import NODE_MODULES, Client, Endpoint


class VercelAi(Client):
    def __init__(self, endpoint: Endpoint, world: World, dialect: str) -> None:
        super().__init__(endpoint, world)
        self._dialect = dialect
        # Node looks for packages beside a script, so it runs from a copy.
        self._script = shutil.copy(Path(__file__).with_name("vercel.mjs"), world.folder.parent)
        world.folder.with_name("node_modules").symlink_to(NODE_MODULES)

    def ask(self, prompt: str) -> str:
        provider = "ANTHROPIC" if self._dialect == "messages" else "OPENAI"
        env = {
            f"{provider}_BASE_URL": f"{self.endpoint.url}/v1",
            f"{provider}_API_KEY": self.endpoint.key,
        }
        return self.run(["node", self._script, self._dialect, prompt], env)


class DeepAgents(Client):
    """A LangGraph graph, whose `task` tool starts a sub-agent with the same tools."""

    def __init__(self, endpoint: Endpoint, world: World, dialect: str) -> None:
        super().__init__(endpoint, world)
        options: dict[str, Any] = {"model": "scripted", "api_key": endpoint.key, "max_retries": 0}
        if dialect == "messages":
            model: Any = ChatAnthropic(base_url=endpoint.url, streaming=True, **options)
        else:
            is_responses = dialect == "responses"
            model = ChatOpenAI(
                base_url=f"{endpoint.url}/v1", use_responses_api=is_responses, **options
            )
        self._graph = create_deep_agent(model, world.tools)
        self._messages: list[Any] = []

    def ask(self, prompt: str) -> str:
        turn = {"role": "user", "content": prompt}
        self._messages = self._graph.invoke({"messages": [*self._messages, turn]})["messages"]
        return str(self._messages[-1].text)

    def delegate(self, prompt: str) -> Call:
        return Call("task", {"description": prompt, "subagent_type": "general-purpose"})


class AgentFramework(Client):
    """A handoff from a reader to a writer. On Responses, the provider keeps the history."""

    def __init__(self, endpoint: Endpoint, world: World, dialect: str) -> None:
        super().__init__(endpoint, world)
        kind = OpenAIChatClient if dialect == "responses" else OpenAIChatCompletionClient
        client = kind(model="scripted", base_url=f"{endpoint.url}/v1", api_key=endpoint.key)
        agents = [
            Agent(
                client,
                f"You are the {name}.",
                name=name,
                tools=world.tools,
                require_per_service_call_history_persistence=True,
            )
            for name in ("reader", "writer")
        ]
        self._workflow = HandoffBuilder(participants=agents).with_start_agent(agents[0]).build()
        self._loop = asyncio.Runner()
        self._waiting: list[Any] = []

    def ask(self, prompt: str) -> str:
        return self._loop.run(self._ask(prompt))

    async def _ask(self, prompt: str) -> str:
        answer = HandoffAgentUserRequest.create_response(prompt)
        responses = {request.request_id: answer for request in self._waiting}
        result = await (
            self._workflow.run(responses=responses) if responses else self._workflow.run(prompt)
        )
        self._waiting = result.get_request_info_events()
        return "\n".join(output.text for output in result.get_outputs())

    def hand_off(self) -> Call:
        return Call("handoff_to_writer", {})
