#!/usr/bin/env bash
# Installs the compiler that libFuzzer needs, in a prefix of its own.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/conda.sh

echo "Installing Clang into .env/clang/"
conda_install .env/clang clang-21 compiler-rt21
