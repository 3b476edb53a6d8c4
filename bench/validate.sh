#!/usr/bin/env bash
# `dbgkeep validate` on Lua running a one-second script, and on zlib. The reports stay in the cache.
source "$(dirname "$0")/lib.sh"

build_dbgkeep
fetch_sources
declare -r inputs=$ROOT/bench/inputs
declare level program
for level in O0 O2; do
  cached "lua.$level" clang-22 -g "-$level" -w -DLUA_USE_LINUX -Ilua "$inputs/lua_main.c" "$CACHE"/lua/*.c -lm
  cached "zlib.$level" clang-22 -g "-$level" -w -Izlib "$inputs/zlib_main.c" "$CACHE"/zlib/[!g]*.c
done

for program in lua zlib; do
  /usr/bin/time --quiet --format "$program: %e s, %M KiB" "$DBGKEEP" validate "$CACHE/$program.O2" \
    --against "$CACHE/$program.O0" -- "$inputs/work.lua" </dev/null >"$CACHE/$program.txt" || (($? == 1))
  tail -n 2 "$CACHE/$program.txt"
done
