#!/usr/bin/env bash
# The README's commands, as written. Their release build is not optimised here, which would take most of ten minutes.
set -euo pipefail

export CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_CODEGEN_UNITS=256
python3 tests/readme/walk_through.py
