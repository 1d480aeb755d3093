from pathlib import Path

import pytest
from clients.base import Endpoint
from clients.every import CLIENTS
from launcher import Sluicegate
from provider import Provider
from script import received
from world import SECRET, World

POLICY = Path(__file__).with_name("policy.yaml").read_text()


@pytest.fixture(scope="session")
def listening_provider():
    with Provider() as provider:
        yield provider


@pytest.fixture
def provider(listening_provider):
    """It must have refused nothing, and played its script to the end."""
    listening_provider.play()
    yield listening_provider
    assert listening_provider.refusals == []
    assert not listening_provider.script


@pytest.fixture(scope="session")
def start_gateway(tmp_path_factory, listening_provider):
    def start(mode, *flags):
        return Sluicegate(
            tmp_path_factory.mktemp(mode),
            f"mode: {mode}\n{POLICY}",
            *("--upstream", f"scripted={listening_provider.url}", *flags),
            env={"SLUICEGATE_UPSTREAM_SCRIPTED_API_KEY": Provider.KEY},
        )

    return start


@pytest.fixture(scope="session")
def gateway(start_gateway):
    with start_gateway("block") as service:
        yield service


@pytest.fixture
def world(tmp_path):
    return World(tmp_path / "work")


@pytest.fixture
def client(name, gateway, provider, world):
    """The client that the test's `name` picks, behind the gateway."""
    yield CLIENTS[name](Endpoint(f"{gateway.url}/gateway/scripted", gateway.token), world)
    assert SECRET not in received(provider)
    assert gateway.token not in received(provider)
