#!/usr/bin/env bash
# The store's tests again on the newest Postgres. `cargo test` has run them on the oldest, which is Debian's.
set -euo pipefail

# Outside the repository, since Postgres runs as another user when the tests run as root.
prefix=/var/tmp/sluicegate-postgres-18
[ -d "$prefix" ] || micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge postgresql=18
PATH="$prefix/bin:$PATH" cargo test --test store --test faults --test api --test auditor -- postgres outages restores tls
