#!/usr/bin/env bash
# Runs clang-tidy on the given C++ and CUDA files, or on all of them, and on the headers that they
# include. It needs the compile commands of build/release.
set -euo pipefail
cd "$(dirname "$0")/.."

env=$PWD/.env
cuda=$env/targets/x86_64-linux
toolchain=(--target=x86_64-conda-linux-gnu "--gcc-toolchain=$env"
  "--sysroot=$env/x86_64-conda-linux-gnu/sysroot" "-isystem$env/include")

# clang cannot read GCC's precompiled header, which would also hide a missing include.
commands=build/tidy/compile_commands.json
if [[ build/release/compile_commands.json -nt $commands ]]; then
  mkdir -p build/tidy
  sed -E 's/ -include [^ ]*cmake_pch.hxx//' build/release/compile_commands.json >"$commands"
fi

if (($# != 1)); then
  files=("$@")
  (($#)) || mapfile -t files < <(find python/src src tests -name '*.cpp' -o -name '*.cu')
  printf '%s\0' "${files[@]}" | xargs --null --max-args=1 --max-procs="$(nproc)" scripts/tidy.sh
elif [[ $1 == *.cu ]]; then
  # clang does not understand nvcc's command line, and includes a cuRAND header that nothing uses.
  touch build/tidy/curand_mtgp32_kernel.h
  "$env/bin/clang-tidy" --quiet "$1" -- "${toolchain[@]}" -std=c++20 -Isrc -idirafter build/tidy \
    --cuda-host-only "--cuda-path=$cuda" -nocudalib -Wno-unknown-cuda-version
else
  "$env/bin/clang-tidy" --quiet -p build/tidy "${toolchain[@]/#/--extra-arg=}" "$1"
fi
