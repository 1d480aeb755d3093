#!/usr/bin/env bash
# The server against openapi.yaml: no 5xx, no reply outside its schema, an example of everything,
# and a generated client that can read every GET endpoint.
set -euo pipefail

home="$PWD/target/ci/schemathesis"
python3 -m venv "$home"
"$home/bin/pip" install --quiet --requirement tests/openapi/requirements.txt

export PYTHONDONTWRITEBYTECODE=1
SLUICEGATE_BIN="$(realpath "$SLUICEGATE_BIN")"
"$home/bin/python" tests/openapi/examples.py
"$home/bin/python" tests/openapi/generated_client.py
"$home/bin/python" tests/openapi/run.py --no-color --no-shrink "$@"
