"""Runs the README's commands as written. In their printed output, `…` stands for anything."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests/support"))
from launcher import REPOSITORY, Program

SEPARATOR = "-- next command --"


def block(language):
    return re.search(f"```{language}\n(.*?)```", (REPOSITORY / "README.md").read_text(), re.S)[1]


def walk_through(environment):
    section = (REPOSITORY / "README.md").read_text().split("\n## ")[1]
    transcript = "".join(re.findall("```console\n(.*?)```", section, re.S))
    steps = [step.split("\n", 1) for step in re.split(r"^\$ ", transcript, flags=re.M)[1:]]
    script = "".join(f"{command}\necho '{SEPARATOR}'\n" for command, _ in steps)
    printed = subprocess.check_output(
        ["bash", "-ec", script], cwd=REPOSITORY, env=environment, text=True
    )
    outputs = printed.split(SEPARATOR + "\n")[:-1]
    for (command, expected), got in zip(steps, outputs, strict=True):
        pattern = ".*".join(map(re.escape, expected.split("…")))
        assert re.fullmatch(pattern, got), f"{command}\nexpected: {expected}got: {got}"
    assert '"decision":"deny"' in outputs[-4]
    assert '"decision":"allow"' in outputs[-1]
    return len(steps)


with tempfile.TemporaryDirectory() as data:
    serve = ["bash", "-c", f"exec {block('sh')}"]
    settings = {"SLUICEGATE_DATA_DIR": data}
    with Program(serve, settings, cwd=REPOSITORY, stdout=subprocess.PIPE) as server:
        greeting = server.process.stdout
        assert greeting.readline().startswith(b"Sluicegate is listening")
        assert greeting.readline().startswith(b"Console: ")
        assert greeting.readline().startswith(b"Store:   SQLite")
        example = greeting.readline().removeprefix(b"Try:")
        assert b'"hops":0' in subprocess.check_output(["bash", "-c", example])
        passed = walk_through(server.env)
    assert server.process.returncode == 0
print(f"readme: {passed} passed, 0 failed")
