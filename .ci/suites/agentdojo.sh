#!/usr/bin/env bash
# AgentDojo under each policy, which must keep the figures in docs/agentdojo.md.
set -euo pipefail

# `cargo test` plays these under relaxed.yaml, which they name.
"$SLUICEGATE_BIN" replay examples/agentdojo/scenarios/guards --policy examples/agentdojo/strict.yaml
bench/agentdojo/run.sh

venv=target/ci/agentdojo
"$venv/bin/pip" install --quiet --no-compile mypy==2.5.0
"$venv/bin/mypy" --strict --ignore-missing-imports --follow-imports skip --cache-dir "$venv/mypy-cache" bench/agentdojo/*.py tests/support/launcher.py
