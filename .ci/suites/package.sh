#!/usr/bin/env bash
# The binary runs when built from the packaged crates, outside the checkout, and the Compose file is valid.
set -euo pipefail

root="$PWD"
outside="$(mktemp -d)"
trap 'rm -rf "$outside"' EXIT

cargo package --quiet --locked --allow-dirty --no-verify --workspace --exclude sluicegate-bench --exclude sluicegate-testkit
for crate in target/package/*.crate; do
  tar --extract --touch --file "$crate" --directory "$outside"
done
cd "$outside"
# The crates name each other by version, as they would in a registry.
patches=()
for library in sluicegate-[a-z]*; do
  patches+=(--config "patch.crates-io.${library%-*}.path='$outside/$library'")
done
# The packaged lock file has checksums of the unpublished crates, which the patches replace.
binary=(sluicegate-[0-9]*)
cp "$root/Cargo.lock" "${binary[0]}"
cargo build --quiet --manifest-path "${binary[0]}/Cargo.toml" --target-dir "$root/target/ci/package" "${patches[@]}" \
  --config profile.dev.debug=false
cp "$root/target/ci/package/debug/sluicegate" .
./sluicegate init project
./sluicegate replay project/scenarios

cd "$root"
compose="$root/target/ci/compose"
[ -d "$compose" ] || micromamba create --yes --quiet --prefix "$compose" --channel conda-forge docker-compose
POSTGRES_PASSWORD=x SLUICEGATE_SECRET_KEY=x SLUICEGATE_AGENT_TOKEN=x SLUICEGATE_APPROVER_TOKEN=x \
  "$compose/bin/docker-compose" config --quiet
