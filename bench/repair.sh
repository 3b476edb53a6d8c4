#!/usr/bin/env bash
# What a second `dbgkeep repair` costs after one file has changed, and what a large binary takes.
# `bench/debuggers --shipped` has the cost of a first repair.
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
build_dbgkeep
fetch_sources
declare -r WORK=$(mktemp -d)
export DBGKEEP_CACHE_DIR=$WORK/cache
trap 'rm -r "$WORK"' EXIT

# timed LABEL COMMAND...: prints its processor time and the peak memory of its largest process.
timed() {
  local -r label=$1
  shift
  /usr/bin/time --format '%U %S %M' --output "$WORK/time" "$@" >/dev/null
  awk -v label="$label" '{ printf "%-44s %7.2f s %6d MiB\n", label, $1 + $2, $3 / 1024 }' "$WORK/time"
}

lua() {
  local -r source=$WORK/lua build=$WORK/lua/build
  cp -r "$CACHE/lua" "$source"
  cp "$ROOT/bench/inputs/lua_main.c" "$source"
  cat >"$source/CMakeLists.txt" <<'CMAKE'
cmake_minimum_required(VERSION 3.20)
project(lua C)
file(GLOB sources *.c)
add_executable(lua ${sources})
target_include_directories(lua PRIVATE .)
target_link_libraries(lua m)
CMAKE
  cmake -S "$source" -B "$build" -DCMAKE_C_COMPILER=clang-22 -DCMAKE_BUILD_TYPE=RelWithDebInfo \
    -DCMAKE_EXPORT_COMPILE_COMMANDS=ON >/dev/null
  timed 'Lua, the build' cmake --build "$build"
  timed 'Lua, repair' "$DBGKEEP" repair "$build/lua" -o "$WORK/out"
  printf 'int added(int n) { return n * n + 1; }\n' >>"$source/ldblib.c"
  cmake --build "$build" >/dev/null
  timed 'Lua, repair after one file has changed' "$DBGKEEP" repair "$build/lua" -o "$WORK/out"
}

itself() {
  local -rx CARGO_PROFILE_RELEASE_DEBUG=true CARGO_PROFILE_RELEASE_OPT_LEVEL=1
  local -r build=(cargo build --quiet --release --manifest-path "$ROOT/Cargo.toml" --target-dir "$WORK/target")
  timed 'dbgkeep, the build' "${build[@]}"
  size -A "$WORK/target/release/dbgkeep" | awk '/^\.debug_/ { sum += $2 } END { printf "%d MB of DWARF\n", sum / 1e6 }'
  timed 'dbgkeep, repair' "$DBGKEEP" repair "$WORK/target/release/dbgkeep" -o "$WORK/out" -- "${build[@]}"
}

lua
itself
