#!/usr/bin/env bash
# `dbgkeep check` with every rule, beside an `opt` that only parses.
source "$(dirname "$0")/lib.sh"

# A module with ten copies of every function and node of the one given, each under a new name and number.
tenfold() {
  local -r input=$1 output=$3
  local -i copy
  for copy in {0..9}; do
    # Types, attributes, flags and intrinsics come once. `!12` becomes `!127` in copy 7.
    perl -pe 'BEGIN { $copy = shift }
      $_ = "" if $copy && /^(%|source_filename|target |attributes |declare .*\@llvm\.|!llvm\.module\.flags)/;
      s/("[^"]*")|!(\d+)|\@(?!llvm\.)([\w.\$]+)/$1 \/\/ (defined $2 ? "!" . ($2 * 10 + $copy) : "\@c$copy.$3")/ge' "$copy" "$input"
  done >"$output"
}

against_opt() {
  local -r file=$CACHE/$1
  echo "$1: $(($(stat --format %s "$file") / 1000000)) MB"
  measure '  opt-22, parsing only' opt-22 -disable-verify -disable-auto-upgrade-debug-info -disable-output "$file"
  set_peer
  measure '  dbgkeep check' "$DBGKEEP" check --select all "$file"
  compare
  measure '  dbgkeep check, one thread' "$DBGKEEP" check --select all --threads 1 "$file"
  compare
}

build_dbgkeep
sqlite_ir
cached regex-syntax.O2.ll rustc --edition 2021 --crate-type lib --crate-name regex_syntax --cfg 'feature="std"' \
  --cap-lints allow -g -O -Ccodegen-units=1 --emit=llvm-ir regex-syntax/src/lib.rs
cached sqlite.tenfold.ll tenfold sqlite.O2.ll

against_opt sqlite.O2.ll
against_opt regex-syntax.O2.ll
measure 'dbgkeep check, SQLite ten times over' "$DBGKEEP" check --select all "$CACHE/sqlite.tenfold.ll"
