#!/usr/bin/env bash
# Installs conda-forge's micromamba under .bootstrap/, by way of py-rattler from PyPI.
# It needs root only on a machine without Python or without CA certificates.
set -euo pipefail
cd "$(dirname "$0")/.."

if ! command -v python3 >/dev/null || [[ ! -d /etc/ssl/certs ]]; then
  sudo=()
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update --quiet
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install --quiet --yes --no-install-recommends ca-certificates python3 python3-pip
fi

pip=(python3 -m pip)
if ! "${pip[@]}" --version >/dev/null 2>&1; then
  # Debian and Ubuntu ship Python without pip. Anyone may download and unpack the package.
  source scripts/debian.sh
  debian_unpack .bootstrap/pip python3-pip-whl
  wheels=(.bootstrap/pip/usr/share/python-wheels/pip-*.whl)
  pip=(python3 "${wheels[0]}/pip")
fi

echo "Installing micromamba into .bootstrap/"
PIP_ROOT_USER_ACTION=ignore \
  "${pip[@]}" install --quiet --upgrade --only-binary :all: --target .bootstrap/python py-rattler
PYTHONPATH=.bootstrap/python python3 scripts/install_micromamba.py .bootstrap
