#!/usr/bin/env bash
# `coro-split` against LLVM's split: the time to split 1,000 suspend points, and the speed of the code.
source "$(dirname "$0")/lib.sh"

declare -r PROBES=$ROOT/crates/passes/tests/coro_split/probes
declare -ra FRONT_END=(clang++-22 -std=c++20 -O2 -g -I "$PROBES" -Xclang -disable-llvm-passes -S -emit-llvm)

# Every tenth suspend point has a variable that lives to the end.
write_long_coroutine() {
  local -i point
  echo '#include "mini_coro.h"'
  echo 'int next(int) noexcept; Job work(int sum) {'
  for ((point = 0; point < 1000; point++)); do
    ((point % 10)) || echo "int kept$point = next(sum);"
    echo "{ int step = next(kept$((point / 10 * 10))); co_await Pause{}; sum += step; }"
  done
  echo 'next(sum); }'
}

# Prints the best of each of the two times that elide.cpp measures.
time_elide() {
  local -r label=$1
  local -i run generator=999999 loop=999999
  for ((run = 0; run < RUNS; run++)); do
    [[ $("$CACHE/elide") =~ news=([0-9]+)\ gen=([0-9]+)ms\ loop=([0-9]+)ms ]]
    ((BASH_REMATCH[2] >= generator)) || generator=${BASH_REMATCH[2]}
    ((BASH_REMATCH[3] >= loop)) || loop=${BASH_REMATCH[3]}
  done
  printf '%-18s generator %4d ms, %s allocations; loop %4d ms\n' \
    "$label" "$generator" "${BASH_REMATCH[1]}" "$loop"
}

build_dbgkeep
write_long_coroutine >"$CACHE/long-coroutine.cpp"
cached long-coroutine.ll "${FRONT_END[@]}" long-coroutine.cpp
cached elide.ll "${FRONT_END[@]}" "$PROBES/elide.cpp"

echo 'A coroutine with 1,000 suspend points: read, split and write'
measure 'opt-22' opt-22 -disable-verify -passes='coro-early,cgscc(coro-split)' -S "$CACHE/long-coroutine.ll" -o -
set_peer
measure 'dbgkeep opt' "$DBGKEEP" opt --passes coro-split "$CACHE/long-coroutine.ll" -o -
compare

echo 'elide.cpp at -O2'
clang++-22 -O2 "$CACHE/elide.ll" -o "$CACHE/elide"
time_elide 'clang alone'
declare pass
for pass in coro-split coro-split-fast; do
  "$DBGKEEP" opt --passes "$pass" "$CACHE/elide.ll" -o "$CACHE/elide.split.ll"
  clang++-22 -O2 "$CACHE/elide.split.ll" -o "$CACHE/elide"
  time_elide "$pass"
done
