#!/usr/bin/env bash
# Installs TensorZero and LiteLLM, and times the model gateway beside them. docs/performance.md has the method.
set -euo pipefail
cd "$(dirname "$0")/../.."

venv="$PWD/target/ci/gateway-bench"
python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --requirement bench/gateway/requirements.txt
# Each open stream takes two sockets.
ulimit -n 8192
cd bench
exec "$venv/bin/python" -m gateway.measure "$@"
