#!/usr/bin/env bash
# Creates .env/, or brings it up to date: the toolchain, the C libraries and what builds Python
# packages. With a major version of CUDA as its argument, it adds CuPy, nvCOMP and PyTorch for that.
# Without one, setup-tests.sh adds PyTorch's CPU build, which is far smaller.
set -euo pipefail
cd "$(dirname "$0")/.."

cuda=${1:-}
packages=(--requirement requirements-build.txt)
case $cuda in
  "") ;;
  12 | 13)
    packages+=("cupy-cuda${cuda}x[ctk]>=14" "nvidia-libnvcomp-cu${cuda}>=5.1,<7")
    # PyPI's PyTorch is built for CUDA 12 before 2.11, and for CUDA 13 from then on.
    if ((cuda == 12)); then packages+=("torch<2.11"); else packages+=("torch>=2.11"); fi
    ;;
  *)
    echo "The GPU's driver is for CUDA $cuda, not 12 or 13. Give make CUDA_MAJOR=13 to use" >&2
    echo "the CUDA 13 packages on a newer driver, or CUDA_MAJOR= to go without the GPU." >&2
    exit 1
    ;;
esac

source scripts/conda.sh

echo "Installing the toolchain into .env/"
conda_install .env --file environment.yml

echo "Installing the Python packages into .env/"
pip_install "${packages[@]}"
