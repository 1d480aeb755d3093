"""Each gateway before the same provider, on loopback, with its telemetry off."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.load import Json
from harness.servers import AGENT, DATABASES, Peer, Rig, Server
from launcher import free_port

HERE = Path(__file__).parent
DIRECT = "The provider itself"
MODELS = ("one-call", "brief-stream", "endless-stream")
# A trusted result is shown, so the provider is sent as much as the client sent.
POLICY = {
    "max_tool_hops": 1000,
    "tools": {"read_ticket": {"source_integrity": "trusted", "confidentiality": "private"}},
}
SERVE_TENSORZERO = """
import signal, sys, tensorzero
gateway = tensorzero._start_http_gateway(
    config_file=sys.argv[1], async_setup=False,
    clickhouse_url=None, postgres_url=None, valkey_url=None,
)
print(gateway.base_url, flush=True)
signal.pause()
"""


@dataclass(frozen=True)
class Contender:
    server: Server
    path: str = "/v1/chat/completions"
    model_prefix: str = ""

    def request(self, model: str, **fields: object) -> Json:
        return {"model": self.model_prefix + model, **fields}


class TensorZero(Server):
    def __init__(self, folder: Path, provider_url: str) -> None:
        config = "[gateway]\nobservability.enabled = false\n"
        config += "disable_pseudonymous_usage_analytics = true\n"
        for model in MODELS:
            config += f"""
                [models.{model}]
                routing = ["local"]
                [models.{model}.providers.local]
                type = "openai"
                model_name = "{model}"
                api_base = "{provider_url}/v1"
                api_key_location = "none"
            """
        (folder / "tensorzero.toml").write_text(config)
        command = [sys.executable, "-c", SERVE_TENSORZERO, folder / "tensorzero.toml"]
        super().__init__(command, {"RUST_LOG": "off"}, stdout=subprocess.PIPE, text=True)

    def start(self) -> None:
        super().start()
        assert self.process.stdout
        self.port = int(self.process.stdout.readline().split(":")[2].split("/")[0])


def litellm(folder: Path, provider_url: str) -> Server:
    upstream = {"api_base": f"{provider_url}/v1", "api_key": "dummy"}
    models = [
        {"model_name": model, "litellm_params": {"model": f"openai/{model}", **upstream}}
        for model in MODELS
    ]
    config, port = folder / "litellm.yaml", free_port()
    config.write_text(json.dumps({"model_list": models}))
    command = [
        Path(sys.executable).with_name("litellm"),
        "--config",
        config,
        "--telemetry",
        "False",
    ]
    env = {
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LITELLM_LOG": "ERROR",
        "LITELLM_MASTER_KEY": AGENT,
    }
    return Peer([*command, "--host", "127.0.0.1", "--port", port], port, env)


@contextmanager
def running(rig: Rig) -> Iterator[dict[str, Contender]]:
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    contenders = {DIRECT: Contender(Peer([sys.executable, HERE / "provider.py", port], port, {}))}
    for kind in DATABASES:
        service = rig.sluicegate(
            rig.database(kind, "gateway"), POLICY, "--upstream", f"local={url}"
        )
        service.env["SLUICEGATE_UPSTREAM_LOCAL_API_KEY"] = "dummy"
        contenders[f"Sluicegate, {kind}"] = Contender(service, "/gateway/local/v1/chat/completions")
    contenders["TensorZero"] = Contender(
        TensorZero(rig.folder, url), "/openai/v1/chat/completions", "tensorzero::model_name::"
    )
    contenders["LiteLLM"] = Contender(litellm(rig.folder, url))
    with ExitStack() as stack:
        for contender in contenders.values():
            contender.server.start()
            # Asked to stop, LiteLLM waits for its streams, which never end.
            stack.callback(contender.server.kill)
        yield contenders
