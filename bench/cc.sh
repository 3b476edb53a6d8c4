#!/usr/bin/env bash
# What `dbgkeep cc` wins and costs, beside stock clang, gcc and -fextend-variable-liveness.
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
build_dbgkeep
fetch_sources
WORK=$(mktemp -d)
trap 'rm -r "$WORK"' EXIT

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
  local -ri start=${EPOCHREALTIME/[.,]/}
  local file
  for file in "${SOURCES[@]}"; do
    "$@" -O2 -g -w -fPIC -DLUA_USE_LINUX -c "$file" -o "$folder/$(basename "$file").o"
  done
  local -ri milliseconds=$(((${EPOCHREALTIME/[.,]/} - start) / 1000))
  clang-22 -shared "$folder"/*.o -o "$folder/all.so"
  report "$label" "$folder/all.so" "$milliseconds"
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
  local -ri start=${EPOCHREALTIME/[.,]/}
  "$@" -g -Copt-level=2 -Ccodegen-units=1 --edition=2021 --cap-lints=allow --crate-type=lib \
    --crate-name=semver --cfg 'feature="std"' --emit=obj "$CACHE/semver/src/lib.rs" -o "$WORK/semver.o"
  report "$label" "$WORK/semver.o" $(((${EPOCHREALTIME/[.,]/} - start) / 1000))
}

printf '%-44s %8s %9s %8s %9s %7s\n' '' covered readable code debug ms
SOURCES=("$CACHE"/zlib/{adler32,compress,crc32,deflate,infback,inffast,inflate,inftrees,trees,uncompr,zutil}.c)
compare_compilers zlib
SOURCES=("$CACHE"/lua/*.c)
compare_compilers Lua
build_semver 'semver, rustc' rustc
build_semver 'semver, dbgkeep cc rustc' "$DBGKEEP" cc --strict rustc
