#!/usr/bin/env bash
# The console in Chromium on SQLite, and in Firefox on two replicas of Postgres. Also the webhook, against the Standard
# Webhooks library.
set -euo pipefail

if ! command -v "${CHROMIUM:-chromium}" >/dev/null || ! command -v "${FIREFOX:-firefox-esr}" >/dev/null; then
  apt-get update --quiet=2
  DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet=2 --no-install-recommends chromium firefox-esr >/dev/null
fi
chromium="$(command -v "${CHROMIUM:-chromium}")"
firefox="$(command -v "${FIREFOX:-firefox-esr}")"
SLUICEGATE_BIN="$(realpath "$SLUICEGATE_BIN")"
export SLUICEGATE_BIN

cd tests/browser
npm install --silent --ignore-scripts --no-package-lock
# Most of a test's time goes on waiting for a poll or for the buttons to arm, so two files run at once.
tests=(node --test --test-concurrency=2 --test-reporter=spec "$@" ./*.test.js)
CHROMIUM="$chromium" FIREFOX='' "${tests[@]}"
FIREFOX="$firefox" POSTGRES=1 pg_virtualenv -t -o fsync=off "${tests[@]}"
