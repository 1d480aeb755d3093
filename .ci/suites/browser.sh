#!/usr/bin/env bash
# The console in Chromium, and the webhook against the Standard Webhooks library.
set -euo pipefail

if ! command -v "${CHROMIUM:-chromium}" >/dev/null; then
  apt-get update --quiet=2
  DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet=2 chromium >/dev/null
fi
CHROMIUM="$(command -v "${CHROMIUM:-chromium}")"
SLUICEGATE_BIN="$(realpath "$SLUICEGATE_BIN")"
export CHROMIUM SLUICEGATE_BIN

cd tests/browser
npm install --silent --ignore-scripts --no-package-lock
node --test --test-concurrency=1 --test-reporter=spec "$@" ./*.test.js
