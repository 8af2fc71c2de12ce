#!/usr/bin/env bash
# Creates .env/, or brings it up to date: the toolchain, the C libraries and the Python packages.
# With a major version of CUDA as its argument, it adds CuPy and nvCOMP for that version.
set -euo pipefail
cd "$(dirname "$0")/.."

cuda=${1:-}
packages=(--requirement requirements-dev.txt)
case $cuda in
  "") ;;
  12 | 13) packages+=("cupy-cuda${cuda}x[ctk]>=14" "nvidia-libnvcomp-cu${cuda}>=5.1,<7") ;;
  *)
    echo "The GPU's driver is for CUDA $cuda, not 12 or 13. Give make CUDA_MAJOR=13 to use" >&2
    echo "the CUDA 13 packages on a newer driver, or CUDA_MAJOR= to go without the GPU." >&2
    exit 1
    ;;
esac

if ! micromamba=$(command -v micromamba); then
  micromamba=.bootstrap/micromamba/bin/micromamba
  [[ -x $micromamba ]] || scripts/bootstrap.sh
  export MAMBA_ROOT_PREFIX=$PWD/.bootstrap/cache
fi

# With this file, `install` serves a new environment, an old one and a half-made one alike.
mkdir -p .env/conda-meta
touch .env/conda-meta/history
echo "Installing the toolchain into .env/"
"$micromamba" install --yes --quiet --prefix "$PWD/.env" --file environment.yml

echo "Installing the Python packages into .env/"
.env/bin/python -I -m pip install --quiet --root-user-action=ignore "${packages[@]}"
