import itertools

import pytest
from harness import ScriptedServer, Service


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def start_service(tmp_path, request):
    def start(policy, *flags):
        service = Service(tmp_path / "service", policy, *flags)
        service.start()
        request.addfinalizer(service.kill)
        return service

    return start


@pytest.fixture
def start_server(tmp_path, request):
    numbers = itertools.count()

    def start(replies, server="s", transport="stdio", handshake_only=False, **script):
        folder = tmp_path / f"server{next(numbers)}"
        started = ScriptedServer(folder, server, replies, transport, handshake_only, **script)
        request.addfinalizer(started.stop)
        return started

    return start
