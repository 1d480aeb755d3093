"""Runs the README's commands as written. In their printed output, `…` stands for anything."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
SEPARATOR = "-- next command --"


def block(language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]


def walk_through(environment):
    steps = [step.split("\n", 1) for step in re.split(r"^\$ ", block("console"), flags=re.M)[1:]]
    script = "".join(f"{command}\necho '{SEPARATOR}'\n" for command, _ in steps)
    printed = subprocess.check_output(["bash", "-ec", script], cwd=ROOT, env=environment, text=True)
    outputs = printed.split(SEPARATOR + "\n")[:-1]
    for (command, expected), got in zip(steps, outputs, strict=True):
        pattern = ".*".join(map(re.escape, expected.split("…")))
        assert re.fullmatch(pattern, got), f"{command}\nexpected: {expected}got: {got}"
    assert '"decision":"deny"' in outputs[-1]
    return len(steps)


with tempfile.TemporaryDirectory() as data:
    environment = {key: value for key, value in os.environ.items() if "SLUICEGATE" not in key}
    environment["SLUICEGATE_DATA_DIR"] = data
    serve = ["bash", "-c", f"exec {block('sh')}"]
    with subprocess.Popen(serve, cwd=ROOT, env=environment, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline().startswith(b"Sluicegate is listening")
            assert server.stdout.readline().startswith(b"Console: ")
            assert server.stdout.readline().startswith(b"Store:   SQLite")
            example = server.stdout.readline().removeprefix(b"Try:")
            assert b'"hops":0' in subprocess.check_output(["bash", "-c", example])
            passed = walk_through(environment)
        finally:
            server.terminate()
    assert server.returncode == 0
print(f"readme: {passed} passed, 0 failed")
