#!/usr/bin/env bash
# Builds real projects stock and twice through `dbgkeep cc`, by their own build files and in parallel.
# Fails unless the loaded bytes are the same, the two builds through `cc` are identical, and the tests pass.
#
# Usage: bench/cc-builds.sh LUA_RELEASE ZLIB_RELEASE, both unpacked folders.
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
declare -r LUA=$(realpath "$1") ZLIB=$(realpath "$2") WORK=$(mktemp -d)
trap 'rm -r "$WORK"' EXIT
build_dbgkeep
export DBGKEEP_CC_STATS=1

# Each of these builds and tests in the current folder, through the launcher $1 unless that is empty.
lua() {
  cp -r "$LUA"/. .
  make -j"$(nproc)" linux CC="${1:+$1 cc }clang-22 -std=gnu99" MYCFLAGS=-g
  make test
  src/lua "$ROOT/bench/inputs/work.lua"
}

zlib() {
  cp -r "$ZLIB" source
  cmake -S source -B . -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_C_COMPILER=clang-22 -DCMAKE_C_COMPILER_LAUNCHER="${1:+$1;cc}"
  cmake --build . --parallel "$(nproc)"
  ctest --no-tests=error
}

cargo_project() {
  cp -r "$ROOT/bench/inputs/cargo-project"/. .
  export RUSTC_WRAPPER=$1 CARGO_TARGET_DIR=target
  cargo test --release
  cargo run --release
}

# Each loaded section of a linked file, but for the build id, as it lies in memory.
image() {
  objcopy --output-target=binary --remove-section=.note.gnu.build-id "$1" "$WORK/image"
  sha256sum <"$WORK/image"
}

# check PROJECT OUTPUT...
check() {
  local -r project=$1 build=$WORK/build
  shift
  local run file
  for run in stock first second; do
    mkdir "$build"
    (cd "$build" && set -e && "$project" "$([[ $run == stock ]] || echo "$DBGKEEP")") >"$WORK/log" 2>&1 &
    wait $! || { cat "$WORK/log"; exit 1; }
    mv "$build" "$WORK/$run"
  done
  for file; do
    [[ $(image "$WORK/stock/$file") == "$(image "$WORK/first/$file")" ]] || { echo "$file: other loaded bytes"; exit 1; }
    cmp "$WORK/first/$file" "$WORK/second/$file"
  done
  grep 'dbgkeep left' "$WORK/log" || true
  printf '%-14s %3d outputs repaired, %d left as they were\n' "$project" \
    "$(grep -c 'variables changed' "$WORK/log")" "$(grep -c 'dbgkeep left' "$WORK/log")"
  rm -r "$WORK"/{stock,first,second}
}

check lua src/lua src/luac
check zlib libz.so example minigzip
check cargo_project target/release/versions
