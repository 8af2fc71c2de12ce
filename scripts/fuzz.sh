#!/usr/bin/env bash
# Fuzzes the native decoders under ASan and UBSan. The arguments go to libFuzzer; without any, it
# makes a short seeded run. For a long one that keeps what it finds:
#
#   mkdir corpus && scripts/fuzz.sh -max_total_time=3600 corpus
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
env=$root/.env
out=$root/build/fuzz
mkdir -p "$out"

clang=("$env/clang/bin/clang-21" --driver-mode=g++ --no-default-config
  --target=x86_64-conda-linux-gnu "--gcc-toolchain=$env"
  "--sysroot=$env/x86_64-conda-linux-gnu/sysroot" "-fsanitize=address,undefined"
  -fno-sanitize-recover=all)
compile=(-std=c++20 -O1 -gline-tables-only "-I$root/src" "-isystem$env/include")

# Only the decoders guide the fuzzer. Tracing the comparisons of every thread would slow it tenfold.
"${clang[@]}" "${compile[@]}" -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp \
  -c "$root/src/decode/on_host.cpp" -o "$out/decoders.o" &
for name in fuzz_decoders reference samples; do
  "${clang[@]}" "${compile[@]}" -c "$root/tests/decoders/$name.cpp" -o "$out/$name.o"
done
wait $!
"${clang[@]}" -fsanitize=fuzzer "$out"/*.o -o "$out/fuzz_decoders" "-L$env/lib" \
  "-Wl,-rpath,$env/lib" -Wl,--allow-shlib-undefined -lblosc -ldeflate -llz4 -lsnappy -lz -lzstd

(($#)) || set -- -seed=1 -runs=15000 -verbosity=0 -print_funcs=0 -print_final_stats=1
exec "$out/fuzz_decoders" -max_len=16384 -len_control=0 -timeout=20 "-artifact_prefix=$out/" "$@"
