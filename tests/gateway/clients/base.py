import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from provider import Call
from world import World

REPOSITORY = Path(__file__).resolve().parents[3]
NODE_MODULES = REPOSITORY / "target/ci/gateway/node_modules"
TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class Endpoint:
    url: str
    """Without `/v1`."""
    key: str


class Client:
    """One conversation. The methods that give a `Call` say how a model does that in this client."""

    def __init__(self, endpoint: Endpoint, world: World) -> None:
        self.endpoint = endpoint
        self.world = world

    def ask(self, prompt: str) -> str:
        """Runs a user's turn, and gives the text and reasoning that the user was shown."""
        raise NotImplementedError

    def read_issue(self) -> Call:
        return Call("read_issue", {})

    def read_settings(self) -> Call:
        return Call("read_settings", {})

    def post(self, body: str) -> Call:
        return Call("post_comment", {"body": body})

    def run(self, command: list[object], env: dict[str, str]) -> str:
        """Runs a program with an empty home, and none of our environment but the path."""
        home = self.world.folder.with_name("home")
        home.mkdir(exist_ok=True)
        ended = subprocess.run(
            list(map(str, command)),
            env={"HOME": str(home), "PATH": os.environ["PATH"], **env},
            cwd=self.world.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        assert ended.returncode == 0, ended.stdout[-2000:] + ended.stderr[-2000:]
        return ended.stdout
