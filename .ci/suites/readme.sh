#!/usr/bin/env bash
# The README's first command, and its curl walk-through.
set -euo pipefail

python3 tests/readme/walk_through.py
