#!/usr/bin/env bash
# Installs the servers that the tests of remote stores start, in a prefix of their own, which keeps
# their libraries apart from the toolchain's.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/conda.sh

echo "Installing nginx and SeaweedFS into .env/servers/"
conda_install .env/servers nginx openssl seaweedfs
