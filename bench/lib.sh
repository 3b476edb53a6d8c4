# What the benchmarks share. Inputs are built once, under target/bench or in $BENCH_CACHE.
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${BENCH_CACHE:-$ROOT/target/bench}
DBGKEEP=$ROOT/target/release/dbgkeep
declare -r ROOT CACHE DBGKEEP
declare -ri RUNS=${BENCH_RUNS:-7}
mkdir -p "$CACHE"

build_dbgkeep() {
  cargo build --quiet --release --manifest-path "$ROOT/Cargo.toml"
}

# Puts the sources of lua, zlib, sqlite, semver and regex-syntax into folders of those names in $CACHE.
fetch_sources() {
  [[ ! -d $CACHE/regex-syntax ]] || return 0
  local -r project=$CACHE/fetch
  mkdir -p "$project/src"
  touch "$project/src/lib.rs"
  cat >"$project/Cargo.toml" <<'MANIFEST'
[package]
name = "sources"
edition = "2024"
[workspace]
[dependencies]
libsqlite3-sys = "=0.41.0"
libz-sys = "=1.1.33"
lua-src = "=551.1.1"
regex-syntax = "=0.8.12"
semver = "=1.0.28"
MANIFEST
  cargo vendor --quiet --respect-source-config --manifest-path "$project/Cargo.toml" "$project/vendor" >/dev/null
  cp -rT "$project/vendor/lua-src/lua-5.4.9" "$CACHE/lua"
  cp -rT "$project/vendor/libz-sys/src/zlib" "$CACHE/zlib"
  cp -rT "$project/vendor/libsqlite3-sys/sqlite3" "$CACHE/sqlite"
  cp -rT "$project/vendor/semver" "$CACHE/semver"
  cp -rT "$project/vendor/regex-syntax" "$CACHE/regex-syntax"
}

# cached FILE COMMAND...: unless $CACHE/FILE exists, runs `COMMAND... -o` there to make it.
cached() {
  local -r file=$1
  shift
  [[ ! -e $CACHE/$file ]] || return 0
  fetch_sources
  echo "building $file" >&2
  (cd "$CACHE" && "$@" -o "partial.$file" && mv "partial.$file" "$file")
}

sqlite_ir() {
  cached sqlite.O2.ll clang-22 -O2 -g -S -emit-llvm sqlite/sqlite3.c
}

# measure LABEL COMMAND...: prints the best wall time of $RUNS runs and the peak memory,
# and leaves them in $MICROSECONDS and $KIBIBYTES. Exit status 1, a gate's findings, is accepted.
measure() {
  local -r label=$1
  shift
  local -i run start elapsed
  MICROSECONDS=0
  for ((run = 0; run < RUNS; run++)); do
    start=${EPOCHREALTIME/[.,]/}
    /usr/bin/time --quiet --format %M --output "$CACHE/memory.$$" "$@" >/dev/null || (($? == 1))
    elapsed=$((${EPOCHREALTIME/[.,]/} - start))
    ((run > 0 && elapsed >= MICROSECONDS)) || MICROSECONDS=$elapsed
  done
  KIBIBYTES=$(<"$CACHE/memory.$$")
  rm "$CACHE/memory.$$"
  printf '%-44s %7d ms %6d MiB\n' "$label" $((MICROSECONDS / 1000)) $((KIBIBYTES / 1024))
}

# Takes the last measurement as the one that `compare` holds others against.
set_peer() {
  PEER_MICROSECONDS=$MICROSECONDS
  PEER_KIBIBYTES=$KIBIBYTES
}

compare() {
  local -ri tenths=$((10 * PEER_MICROSECONDS / MICROSECONDS))
  printf '%44s %d.%d times as fast, in %d%% of the memory\n' '' \
    $((tenths / 10)) $((tenths % 10)) $((100 * KIBIBYTES / PEER_KIBIBYTES))
}
