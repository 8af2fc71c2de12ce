#!/usr/bin/env bash
# Installs a wheel of zarrjet into the Python of an image that has the CUDA toolkit, and tries it.
#
#   install.sh WHEEL CUDA_MAJOR
set -euo pipefail
usage="usage: install.sh WHEEL CUDA_MAJOR"
wheel=${1:?$usage} cuda=${2:?$usage}

if ! python3 -c 'import ctypes; ctypes.CDLL("libcurl.so.4")' 2>/dev/null; then
  apt-get update --quiet
  apt-get install --quiet --yes --no-install-recommends ca-certificates libcurl4
fi
# The image's PyTorch may need the NumPy that it came with, which the newest CuPy would replace.
mapfile -t keep < <(python3 -m pip list --format=freeze | grep '^numpy==')
# Not the extra cu12 or cu13, which would put a second toolkit and cuFile before the image's own.
python3 -m pip install --no-cache-dir "$wheel" "${keep[@]}" "cupy-cuda${cuda}x"

zarrjet doctor
zarrjet demo --scale "${SCALE:-1}"
