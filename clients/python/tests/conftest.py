import os

import pytest
from hosts.chain import ChainHost
from hosts.microsoft import MicrosoftHost
from hosts.openai import OpenAIHost
from hosts.pydantic import PydanticHost
from service import Service
from world import World

os.environ |= {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "ENABLE_INSTRUMENTATION": "false",
    "OTEL_SDK_DISABLED": "true",
}


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("data")) as running:
        yield running


@pytest.fixture
def world():
    return World()


@pytest.fixture
def own_service(tmp_path):
    """A service that the test may stop."""
    with Service(tmp_path / "data") as running:
        yield running


HOSTS = {
    "agent-framework": (MicrosoftHost, "async"),
    "agent-framework-stream": (MicrosoftHost, "stream"),
    "langchain": (ChainHost, "sync"),
    "langchain-async": (ChainHost, "async"),
    "langchain-stream": (ChainHost, "stream"),
    "langchain-async-stream": (ChainHost, "async-stream"),
    "langchain-events": (ChainHost, "events"),
    "openai-agents": (OpenAIHost, "async"),
    "openai-agents-restored": (OpenAIHost, "restored"),
    "openai-agents-stream": (OpenAIHost, "stream"),
    "pydantic-ai": (PydanticHost, "async"),
    "pydantic-ai-stream": (PydanticHost, "stream"),
    "pydantic-ai-events": (PydanticHost, "events"),
}
STREAMING_HOSTS = {
    **{name: host for name, host in HOSTS.items() if name.endswith(("stream", "events"))},
    "langchain-v3-events": (ChainHost, "v3-events"),
}


@pytest.fixture(params=HOSTS)
def start(request, service, world):
    host_type, mode = (HOSTS | STREAMING_HOSTS)[request.param]

    def start(*steps, on=service, tools=(), **options):
        return host_type(on, [*world.tools, *tools], steps, mode, **options)

    return start
