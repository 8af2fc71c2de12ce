#!/usr/bin/env bash
# Prints the major version of CUDA that the GPU's driver supports, or nothing without a GPU.
set -euo pipefail

gpus=$(nvidia-smi --list-gpus 2>/dev/null) || exit 0
[[ $gpus == GPU* ]] || exit 0
if [[ $(nvidia-smi) =~ CUDA\ (UMD\ )?Version\ *:\ *([0-9]+) ]]; then
  echo "${BASH_REMATCH[2]}"
fi
