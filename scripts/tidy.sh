#!/usr/bin/env bash
# Runs clang-tidy on the given C++ and CUDA files and folders, or on all of them, and on the headers
# that they include. It needs the compile commands that `make tidy` leaves in build/tidy.
set -euo pipefail
cd "$(dirname "$0")/.."

env=$PWD/.env
cuda=$env/targets/x86_64-linux
toolchain=(--target=x86_64-conda-linux-gnu "--gcc-toolchain=$env"
  "--sysroot=$env/x86_64-conda-linux-gnu/sysroot" "-isystem$env/include")
tidy=("$env/bin/clang-tidy" --quiet -p build/tidy "${toolchain[@]/#/--extra-arg=}")

# Most of a file's time goes on its headers. So a folder is first checked as one text, in the place
# of its first file. Only if that fails are its files checked alone, and their verdict counts.
check_folder() {
  local files=("$1"/*.cpp) joined=$PWD/build/tidy/${1//\//_}
  [[ $1 != tests/cpp ]] || files=(tests/cpp/*/*_test.cpp)
  cat "${files[@]}" >"$joined.cpp"
  printf '{"version": 0, "use-external-names": false, "roots": [
    {"type": "file", "name": "%s", "external-contents": "%s"}]}' \
    "$PWD/${files[0]}" "$joined.cpp" >"$joined.json"
  "${tidy[@]}" --checks=-readability-duplicate-include "--vfsoverlay=$joined.json" "${files[0]}" \
    >"$joined.log" 2>&1 || scripts/tidy.sh "${files[@]}"
}

if (($# != 1)); then
  paths=("$@")
  (($#)) || mapfile -t paths < <(
    find python/src src tests/fuzz -name '*.cpp' -printf '%h\n' | sort --unique
    find src -name '*.cu'
    echo tests/cpp
    find tests/cpp/support tests/decoders tests/encoders -name '*.cpp'
  )
  printf '%s\0' "${paths[@]}" | xargs --null --max-args=1 --max-procs="$(nproc)" scripts/tidy.sh
elif [[ -d $1 ]]; then
  check_folder "${1%/}"
elif [[ $1 == *.cu ]]; then
  # clang does not understand nvcc's command line, and includes a cuRAND header that nothing uses.
  touch build/tidy/curand_mtgp32_kernel.h
  "$env/bin/clang-tidy" --quiet "$1" -- "${toolchain[@]}" -std=c++20 -Isrc -idirafter build/tidy \
    --cuda-host-only "--cuda-path=$cuda" -nocudalib -Wno-unknown-cuda-version
else
  "${tidy[@]}" "$1"
fi
