#!/usr/bin/env bash
# Installs the servers that the tests of remote stores start.
set -euo pipefail
