#!/usr/bin/env bash
# The model gateway between real, unchanged clients and a scripted provider.
set -euo pipefail

home="$PWD/target/ci/gateway"
python3 -m venv "$home/venv"
"$home/venv/bin/pip" install --quiet --no-compile --requirement tests/gateway/requirements.txt
npm install --silent --ignore-scripts --prefix "$home" \
  ai@7.1.21 @ai-sdk/openai@4.0.145 @ai-sdk/anthropic@4.0.129 zod@4.6.7 \
  @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4

for source in examples/gateway tests/gateway/provider; do
  "$home/venv/bin/mypy" --strict --ignore-missing-imports --no-site-packages --cache-dir "$home/mypy" "$source"
done
"$home/venv/bin/pytest" --quiet -p no:cacheprovider tests/gateway "$@"
