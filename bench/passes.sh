#!/usr/bin/env bash
# `sroa,dce` on unoptimised SQLite, from text to text, beside opt.
source "$(dirname "$0")/lib.sh"

build_dbgkeep
cached sqlite.unopt.ll clang-22 -O1 -g -Xclang -disable-llvm-passes -S -emit-llvm sqlite/sqlite3.c
declare -r input=$CACHE/sqlite.unopt.ll output=$CACHE/passes.$$.ll
trap 'rm -f "$output"' EXIT

count_slots() {
  printf '%44s %d of %d slots remain\n' '' \
    "$(grep -c ' = alloca ' "$output")" "$(grep -c ' = alloca ' "$input")"
}

measure 'opt-22 -passes=sroa,dce' opt-22 -S -passes=sroa,dce "$input" -o "$output"
set_peer
count_slots
measure 'opt-22 -passes=sroa,dce -disable-verify' opt-22 -S -passes=sroa,dce -disable-verify "$input" -o "$output"
compare
for threads in 1 2; do
  measure "dbgkeep opt --passes sroa,dce --threads $threads" \
    "$DBGKEEP" opt --passes sroa,dce --threads "$threads" "$input" -o "$output"
  compare
done
count_slots
