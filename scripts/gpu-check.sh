#!/bin/bash
# Everything that needs a GPU, each step under a time limit. `python` must import zarrjet, CuPy and
# the test dependencies.
#
#   scripts/gpu-check.sh [tests] [decoders] [encoders] [sanitizer] [bench]     (default: all)
#
# STORES is where the benchmark keeps its stores, LOGS where each step's output is saved, and
# PROGRAMS where those of tests/decoders and tests/encoders were built.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
stores=${STORES:-build/stores}
logs=${LOGS:-build/logs}
programs=${PROGRAMS:-build/release/tests/decoders}
mkdir -p "$logs"
failed=()

step() {
  local name=$1 seconds=$2
  shift 2
  echo "== $name"
  PYTHONUNBUFFERED=1 timeout "$seconds" "$@" 2>&1 | tee -a "$logs/${name%% *}.log" || failed+=("$name")
}

(($#)) || set -- tests decoders encoders sanitizer bench
for part; do
  case $part in
    tests)
      step tests 400 python -m pytest -q -m gpu --require-gpu --numprocesses=6 -k "not really_full"
      # This one would starve the others.
      step "tests on a full GPU" 60 python -m pytest -q -m gpu --require-gpu tests/python/read/test_out_of_memory.py -k really_full
      ;;
    decoders)
      step "decoders mutated" 300 "$programs/mutate_on_gpu" 100000
      step "decoders long" 300 "$programs/mutate_long_on_gpu" 1000000
      nvcomp=$(python -c 'from zarrjet._interop.libraries import nvcomp_paths; print(nvcomp_paths().decode())')
      step "decoders fields" 60 python tests/decoders/write_fields.py "$stores/fields"
      step "decoders race" 200 "$programs/race_nvcomp" "$stores/fields" "$nvcomp"
      ;;
    encoders)
      nvcomp=$(python -c 'from zarrjet._interop.libraries import nvcomp_paths; print(nvcomp_paths().decode())')
      step "encoders race" 60 "$programs/race_encoders" "$nvcomp"
      ;;
    sanitizer)
      # Only zarrjet's kernels: nvCOMP's and the frameworks' are not ours to fix. Racecheck
      # is slow, so it sees the decoders and encoders on their samples alone.
      for tool in memcheck racecheck; do
        sanitize=(compute-sanitizer --tool "$tool" --error-exitcode 1)
        kernels='place|check|join|copy|probe|row|digest'
        [[ $tool == racecheck ]] || kernels+='|pass'
        [[ $tool == racecheck ]] && long=6 || long=600
        step "sanitizer $tool, mutated" 300 "${sanitize[@]}" "$programs/mutate_on_gpu" 200
        step "sanitizer $tool, long" 300 "${sanitize[@]}" "$programs/mutate_long_on_gpu" "$long"
        step "sanitizer $tool, encoders" 300 "${sanitize[@]}" "$programs/race_encoders" --small
        step "sanitizer $tool, tests" 1200 "${sanitize[@]}" --kernel-name "regex=($kernels)_kernel" \
          python -m pytest -q -m gpu --require-gpu --numprocesses=12 --dist=worksteal --durations=5 \
          tests/python/*/test_{gpu_codecs,random,views,conversions,caches,write_random,gpu_encoding}.py
      done
      ;;
    bench)
      step "bench all cores" 900 python -m zarrjet bench "$stores" --check --chart "$logs/reads.svg"
      step "bench soak" 100 python -m zarrjet bench "$stores" --check --sections soak --decoder native
      step "bench 4 cores" 200 python -m zarrjet bench "$stores" --check --cores 4 --sections workloads guards
      ;;
    *)
      echo "unknown step: $part" >&2
      exit 2
      ;;
  esac
done
((${#failed[@]} == 0)) || { echo "failed: ${failed[*]}" >&2; exit 1; }
