#!/usr/bin/env bash
# What `dbgkeep cc` wins and costs, beside stock clang, gcc and -fextend-variable-liveness.
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
build_dbgkeep
fetch_sources
declare -r WORK=$(mktemp -d)
declare -i CPU_MILLISECONDS
declare -a SOURCES
trap 'rm -r "$WORK"' EXIT

# The processor time of all finished child processes, in $CPU_MILLISECONDS.
read_clock() {
  times >"$WORK/times"
  CPU_MILLISECONDS=$(awk -F '[ms ]+' 'NR == 2 { printf "%d", 60000 * ($1 + $3) + 1000 * ($2 + $4) }' "$WORK/times")
}

# report LABEL FILE MILLISECONDS
report() {
  local -r json=$("$DBGKEEP" coverage --format json "$2" | tr -d ' \n')
  local -A bytes
  local key
  for key in scope covered readable; do
    bytes[$key]=$(grep -o "\"${key}_bytes\":[0-9]*" <<<"$json" | sed -n '1s/.*://p')
  done
  size -A "$2" | awk -v label="$1" -v time="$3" -v scope="${bytes[scope]}" \
    -v covered="${bytes[covered]}" -v readable="${bytes[readable]}" '
    /^\.text/ { code += $2 }
    /^\.debug_/ { debug += $2 }
    END { printf "%-44s %7.1f%% %8.1f%% %8d %9d %7d\n", label, 100 * covered / scope, 100 * readable / scope, code, debug, time }'
}

# build LABEL COMPILER...: compiles $SOURCES one at a time, and links them into one library.
build() {
  local -r label=$1 folder=$(mktemp -d -p "$WORK")
  shift
  read_clock
  local -ri start=CPU_MILLISECONDS
  local file
  for file in "${SOURCES[@]}"; do
    "$@" -O2 -g -w -fPIC -DLUA_USE_LINUX -c "$file" -o "$folder/$(basename "$file").o"
  done
  read_clock
  clang-22 -shared "$folder"/*.o -o "$folder/all.so"
  report "$label" "$folder/all.so" $((CPU_MILLISECONDS - start))
}

compare_compilers() {
  build "$1, clang" clang-22
  build "$1, dbgkeep cc clang" "$DBGKEEP" cc --strict clang-22
  build "$1, clang -fextend-variable-liveness" clang-22 -fextend-variable-liveness
  build "$1, gcc" gcc
}

build_semver() {
  local -r label=$1
  shift
  read_clock
  local -ri start=CPU_MILLISECONDS
  "$@" -g -Copt-level=2 -Ccodegen-units=1 --edition=2021 --cap-lints=allow --crate-type=lib \
    --crate-name=semver --cfg 'feature="std"' --emit=obj "$CACHE/semver/src/lib.rs" -o "$WORK/semver.o"
  read_clock
  report "$label" "$WORK/semver.o" $((CPU_MILLISECONDS - start))
}

printf '%-44s %8s %9s %8s %9s %7s\n' '' covered readable code debug 'CPU ms'
SOURCES=("$CACHE"/zlib/{adler32,compress,crc32,deflate,infback,inffast,inflate,inftrees,trees,uncompr,zutil}.c)
compare_compilers zlib
SOURCES=("$CACHE"/lua/*.c)
compare_compilers Lua
build_semver 'semver, rustc' rustc
build_semver 'semver, dbgkeep cc rustc' "$DBGKEEP" cc --strict rustc
