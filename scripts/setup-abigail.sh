#!/usr/bin/env bash
# Unpacks Debian's libabigail under .env/abigail/, with whatever the system lacks for it.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/debian.sh

echo "Installing libabigail into .env/abigail/"
debian_unpack .env/abigail abigail-tools
