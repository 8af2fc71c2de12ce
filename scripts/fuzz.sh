#!/usr/bin/env bash
# Fuzzes the native decoders and encoders and the parsers of stored bytes, under ASan and UBSan.
# Without arguments, each target gets a short seeded run. Otherwise the first argument is a target,
# and the rest go to libFuzzer:
#
#   scripts/fuzz.sh metadata -max_total_time=600    keeps its corpus in build/fuzz/metadata/corpus
#   scripts/fuzz.sh metadata FILE                   runs one input, such as a finding
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
env=$root/.env
out=$root/build/fuzz
mkdir -p "$out"

declare -A short_runs=([decoders]=15000 [metadata]=3000 [blosc]=3000 [shard]=5000 [frames]=5000
  [container]=5000 [zip]=5000 [encoders]=1500)
if (($#)) && [[ ! -v short_runs[$1] ]]; then
  echo "$1 is no target. These are: ${!short_runs[*]}" >&2
  exit 2
fi

# Optimising the parsers would take longer than their short runs.
level=$(($# ? 1 : 0))
parsers=parsers-O$level

unite() {
  printf '#include "%s"\n' "${@:2}" >"$out/$1.new"
  cmp --silent "$out/$1.new" "$out/$1.cpp" || cp "$out/$1.new" "$out/$1.cpp"
}
unite format "$root"/src/{base/{error,process_mutex,text},format/*,store/zip/zip_{directory,methods}}.cpp
unite codec "$root"/src/codec/{,*/}*.cpp
unite on_host "$root"/src/gpu/kernels/decode/*.cpp
unite encode "$root"/src/gpu/kernels/encode/*.cpp
unite judge "$root"/tests/encoders/{judge,fuzz_encoders}.cpp
unite targets "$root"/tests/fuzz/*.cpp
unite reference "$root"/tests/decoders/{reference,samples}.cpp

# Only the library's code guides the fuzzer. Tracing the comparisons of every thread of a decoder
# would slow it tenfold.
cat >"$out/build.ninja" <<EOF
clang = $env/clang/bin/clang-21 --driver-mode=g++ --no-default-config $
  --target=x86_64-conda-linux-gnu --gcc-toolchain=$env $
  --sysroot=$env/x86_64-conda-linux-gnu/sysroot $
  -fsanitize=address,undefined -fno-sanitize-recover=all
guide = -fsanitize=fuzzer-no-link
rule compile
  command = \$clang -std=c++20 -gline-tables-only -D_GLIBCXX_ASSERTIONS -I$root/src $
    -isystem$env/include \$flags -MD -MF \$out.d -c \$in -o \$out
  depfile = \$out.d
rule link
  command = \$clang -fsanitize=fuzzer \$in -o \$out -L$env/lib -Wl,-rpath,$env/lib $
    -Wl,--allow-shlib-undefined -lblosc -lbz2 -lcrc32c -ldeflate -llz4 -llzma -lsnappy -lz -lzstd
build on_host.o: compile on_host.cpp
  flags = -O1 \$guide -fno-sanitize-coverage=trace-cmp -U_GLIBCXX_ASSERTIONS
build fuzz_decoders.o: compile $root/tests/decoders/fuzz_decoders.cpp
build reference.o: compile reference.cpp
  flags = -O1
build native-decoders: link fuzz_decoders.o reference.o on_host.o
build encode.o: compile encode.cpp
  flags = -O1 \$guide -fno-sanitize-coverage=trace-cmp -U_GLIBCXX_ASSERTIONS
build judge.o: compile judge.cpp
  flags = -I$root/tests/decoders
build native-encoders: link judge.o encode.o reference.o on_host.o
build format-O$level.o: compile format.cpp
  flags = -O$level \$guide
build codec-O$level.o: compile codec.cpp
  flags = -O$level \$guide
build framing-O$level.o: compile $root/src/plan/framing.cpp
  flags = -O$level \$guide
build targets-O$level.o: compile targets.cpp
  flags = -O$level
build $parsers: link format-O$level.o codec-O$level.o framing-O$level.o targets-O$level.o $
  reference.o on_host.o
EOF

fuzz() {
  local target=$1 work=$out/$1
  mkdir -p "$work"
  local flags=(-len_control=0 -timeout=20 -print_funcs=0 -print_final_stats=1 "-artifact_prefix=$work/")
  if [[ $target == *coders ]]; then
    "$out/native-$target" "-max_len=$((level ? 524288 : 16384))" "${flags[@]}" "${@:2}"
    return
  fi
  "$out/$parsers" "--$target" "--prepare=$work" || return
  "$out/$parsers" "--$target" -max_len=4096 "-dict=$work/dictionary" \
    "-seed_inputs=$(printf '%s,' "$work"/seeds/* | sed 's/,$//')" "${flags[@]}" "${@:2}"
}

if (($#)); then
  program=$parsers
  [[ $1 != *coders ]] || program=native-$1
  "$env/bin/ninja" --quiet -C "$out" "$program"
  corpus=("$out/$1/corpus")
  mkdir -p "${corpus[0]}"
  [[ ${*: -1} == -* || $# == 1 ]] || corpus=()
  fuzz "$@" "${corpus[@]}"
  exit
fi

briefly() {
  for target; do
    fuzz "$target" -seed=1 "-runs=${short_runs[$target]}" >"$out/$target.log" 2>&1 ||
      { cat "$out/$target.log" && return 1; }
    echo "$target: $(grep DONE "$out/$target.log")"
  done
}

"$env/bin/ninja" --quiet -C "$out"
briefly decoders blosc frames &
trap wait EXIT
briefly encoders metadata shard container zip
wait $!
