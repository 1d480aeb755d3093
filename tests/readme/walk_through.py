"""Runs the README's commands as written. In their printed output, `…` stands for anything."""

import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests/support"))
from launcher import REPOSITORY, Program

SEPARATOR = "-- next command --"
GATEWAY = "## Guard an agent by changing its base URL"
PROVIDER = REPOSITORY / "examples/gateway/provider.py"


def blocks(heading, language):
    """The code in that language between the heading and the next."""
    readme = (REPOSITORY / "README.md").read_text()
    section = readme.partition(f"{heading}\n")[2].partition("\n## ")[0]
    return "".join(re.findall(f"```{language}\n(.*?)```", section, re.S))


@contextmanager
def serving(heading):
    with tempfile.TemporaryDirectory() as data:
        serve = ["bash", "-c", f"exec env {blocks(heading, 'sh')}"]
        settings = {"SLUICEGATE_DATA_DIR": data}
        with Program(serve, settings, cwd=REPOSITORY, stdout=subprocess.PIPE) as server:
            assert server.process.stdout.readline().startswith(b"Sluicegate is listening")
            yield server
        assert server.process.returncode == 0


def walk_through(heading, environment):
    console = blocks(heading, "console")
    steps = [step.split("\n", 1) for step in re.split(r"^\$ ", console, flags=re.M)[1:]]
    script = "".join(f"{command}\necho '{SEPARATOR}'\n" for command, _ in steps)
    printed = subprocess.check_output(
        ["bash", "-ec", script], cwd=REPOSITORY, env=environment, text=True
    )
    outputs = printed.split(SEPARATOR + "\n")[:-1]
    for (command, expected), got in zip(steps, outputs, strict=True):
        pattern = ".*".join(map(re.escape, expected.split("…")))
        assert re.fullmatch(pattern, got), f"{command}\nexpected: {expected}got: {got}"
    return outputs


with serving("# Sluicegate") as server:
    greeting = server.process.stdout
    assert greeting.readline().startswith(b"Console: ")
    assert greeting.readline().startswith(b"Store:   SQLite")
    example = greeting.readline().removeprefix(b"Try:")
    assert b'"hops":0' in subprocess.check_output(["bash", "-c", example])
    by_hand = walk_through("## Watch an injection fail", server.env)
    assert '"decision":"deny"' in by_hand[-4]
    assert '"decision":"allow"' in by_hand[-1]

with serving(GATEWAY) as server, Program([sys.executable, PROVIDER]) as provider:
    provider.wait_for_port(8586)
    unguarded, *_, guarded = through_gateway = walk_through(GATEWAY, server.env)
    assert "ran post_comment" in unguarded
    assert "ran post_comment" not in guarded
print(f"readme: {len(by_hand) + len(through_gateway)} passed, 0 failed")
