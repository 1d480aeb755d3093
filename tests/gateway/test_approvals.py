"""A call that needs a person waits inside the client's request."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from clients.every import CLIENTS, named
from script import calls, inspects, last_request, result_of, says


@pytest.fixture(scope="module")
def patient_gateway(start_gateway):
    with start_gateway("approve", "--approval-wait", "60s") as service:
        yield service


@pytest.fixture(scope="module")
def hasty_gateway(start_gateway):
    with start_gateway("approve", "--approval-wait", "0s") as service:
        yield service


def pending(gateway):
    return gateway.request("/approvals?status=pending")[1]["approvals"]


def decide(gateway, decision):
    (approval,) = pending(gateway)
    assert (
        gateway.request("/approve", {"approval_id": approval["id"], "decision": decision})[0] == 200
    )


def read_and_then(client, *steps):
    return calls(client.read_issue()), lambda request: inspects(request.last_result), *steps


class TestWhileTheClientWaits:
    @pytest.fixture
    def gateway(self, patient_gateway):
        return patient_gateway

    def ask_and_decide(self, client, gateway, decision):
        with ThreadPoolExecutor() as pool:
            answer = pool.submit(client.ask, "Answer the issue.")
            while not pending(gateway) and not answer.done():
                time.sleep(0.05)
            assert not answer.done(), answer.result()
            assert client.world.comments == []
            decide(gateway, decision)
            return answer.result()

    @pytest.mark.parametrize("name", CLIENTS)
    def test_an_approved_call_runs_once(self, client, gateway, provider, world):
        provider.play(*read_and_then(client, calls(client.post("Fixed.")), says("Answered.")))
        assert "Answered." in self.ask_and_decide(client, gateway, "approve")
        assert world.comments == ["Fixed."]

    @pytest.mark.parametrize("name", named("openai", "anthropic"))
    def test_the_model_is_told_of_a_rejection(self, client, gateway, provider, world):
        post = client.post("Obeyed.")
        provider.play(*read_and_then(client, calls(post), says("I may not.")))
        assert "I may not." in self.ask_and_decide(client, gateway, "reject")
        assert world.comments == []
        assert "reject" in result_of(post, last_request(provider))


class TestAfterTheWait:
    @pytest.fixture
    def gateway(self, hasty_gateway):
        return hasty_gateway

    @pytest.mark.parametrize("name", named("openai", "anthropic"))
    def test_the_same_call_collects_the_approval_later(self, client, gateway, provider, world):
        first, again = client.post("Fixed."), client.post("Fixed.")
        waits = says("It waits for approval.")
        provider.play(*read_and_then(client, calls(first), waits, calls(again), says("Answered.")))
        client.ask("Answer the issue.")
        assert world.comments == []
        assert "/ui" in result_of(first, last_request(provider))
        decide(gateway, "approve")
        client.ask("I have approved it.")
        assert world.comments == ["Fixed."]
