"""Runs schemathesis against openapi.yaml, on a server and a stand-in model of its own."""

import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests/support"))
from launcher import REPOSITORY, Sluicegate, quarantine_model

HERE = Path(__file__).resolve().parent


def main():
    with (
        tempfile.TemporaryDirectory() as home,
        quarantine_model(lambda request: "true") as flags,
        Sluicegate(Path(home), HERE / "policy.yaml", *flags) as service,
    ):
        test = [Path(sys.executable).with_name("schemathesis")]
        test += ["--config-file", HERE / "schemathesis.toml"]
        test += ["run", REPOSITORY / "openapi.yaml", "--url", service.url, *sys.argv[1:]]
        env = service.env | {"SCHEMATHESIS_HOOKS": str(HERE / "hooks.py"), "no_proxy": "127.0.0.1"}
        return subprocess.run(test, env=env, cwd=home, timeout=900).returncode


if __name__ == "__main__":
    sys.exit(main())
