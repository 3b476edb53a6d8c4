#!/usr/bin/env bash
# `dbgkeep coverage` against `llvm-dwarfdump --statistics`, on SQLite and on ten copies of it.
source "$(dirname "$0")/lib.sh"

build_dbgkeep
cached sqlite.O2.o clang-22 -O2 -g -c sqlite/sqlite3.c
declare -a copies=(sqlite.O2.o{,,,,,,,,,})
cached sqlite.x10 ld.lld-22 --allow-multiple-definition --unresolved-symbols=ignore-all --entry=0 "${copies[@]}"

declare file
for file in sqlite.O2.o sqlite.x10; do
  echo "$file"
  measure 'llvm-dwarfdump-22 --statistics' llvm-dwarfdump-22 --statistics "$CACHE/$file"
  set_peer
  measure 'dbgkeep coverage' "$DBGKEEP" coverage "$CACHE/$file"
  compare
  measure 'dbgkeep coverage --threads 1' "$DBGKEEP" coverage --threads 1 "$CACHE/$file"
  compare
done
