import os

import pytest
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
