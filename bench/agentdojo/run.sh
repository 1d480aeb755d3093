#!/usr/bin/env bash
# Installs AgentDojo and replays it against each policy. docs/agentdojo.md has the method.
set -euo pipefail
cd "$(dirname "$0")/../.."

venv=target/ci/agentdojo
python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --no-compile --requirement bench/agentdojo/requirements.txt
if [ -z "${SLUICEGATE_BIN:-}" ]; then
  cargo build --quiet --package sluicegate
fi
exec "$venv/bin/python" bench/agentdojo/replay.py --binary "${SLUICEGATE_BIN:-target/debug/sluicegate}" "$@"
