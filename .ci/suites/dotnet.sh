#!/usr/bin/env bash
# The .NET client and its example, against the real service.
set -euo pipefail

if ! command -v dotnet >/dev/null; then
  prefix="$PWD/target/ci/dotnet"
  [ -d "$prefix" ] || micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge dotnet-sdk=10
  export DOTNET_ROOT="$prefix/lib/dotnet"
  export PATH="$DOTNET_ROOT:$PATH"
fi
export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1
export DOTNET_GENERATE_ASPNET_CERTIFICATE=false DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1

dotnet build --disable-build-servers clients/dotnet
dotnet run --no-build --project clients/dotnet/Sluicegate.Tests
