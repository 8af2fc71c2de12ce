#!/bin/bash
# Everything that needs a GPU, each step under a time limit. `python` must import zarrjet, CuPy and
# the test dependencies.
#
#   scripts/gpu-check.sh [tests] [sanitizer] [bench]     (default: all three)
#
# STORES is where the benchmark keeps its stores, and LOGS where each step's output is saved.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
stores=${STORES:-build/stores}
logs=${LOGS:-build/logs}
mkdir -p "$logs"
failed=()

step() {
  local name=$1 seconds=$2
  shift 2
  echo "== $name"
  PYTHONUNBUFFERED=1 timeout "$seconds" "$@" 2>&1 | tee -a "$logs/${name%% *}.log" || failed+=("$name")
}

(($#)) || set -- tests sanitizer bench
for part; do
  case $part in
    tests)
      step tests 400 python -m pytest -q -m gpu --require-gpu --numprocesses=6
      ;;
    sanitizer)
      # Only zarrjet's kernels: nvCOMP's and the frameworks' are not ours to fix.
      for tool in memcheck racecheck; do
        step "sanitizer $tool" 600 compute-sanitizer --tool "$tool" --error-exitcode 1 \
          --kernel-name regex='(place|check|join|copy|row|digest)_kernel' \
          python -m pytest -q -m gpu --require-gpu --numprocesses=6 \
          tests/python/test_{gpu_codecs,random,views,conversions,caches,write_random}.py
      done
      ;;
    bench)
      step "bench all cores" 400 python -m zarrjet bench "$stores" --check
      step "bench 4 cores" 200 python -m zarrjet bench "$stores" --check --cores 4 --sections workloads guards
      ;;
    *)
      echo "unknown step: $part" >&2
      exit 2
      ;;
  esac
done
((${#failed[@]} == 0)) || { echo "failed: ${failed[*]}" >&2; exit 1; }
