#!/usr/bin/env bash
# What `why` and `losses` cost, in compiles of the same file, and how often `why` names a pass.
# Usage: bench/why.sh [questions|sqlite|cases|losses|sample]...; the default is all of them.
source "$(dirname "$0")/lib.sh"

declare -ri SAMPLE=${BENCH_SAMPLE:-100}
WORK=$(mktemp -d)
declare -r WORK
trap 'rm -rf "$WORK"' EXIT
export DBGKEEP_CACHE_DIR=$WORK/cache
declare -ra LUA=(clang-22 -g -O2 -DLUA_USE_LINUX -c) ZLIB=(clang-22 -g -O2 -c)
declare -ra SEMVER=(rustc -g -O -Ccodegen-units=1 --edition=2021 --crate-type=lib --crate-name=semver --cfg 'feature="std"' src/lib.rs)

# Prints the wall time of one run, in microseconds.
elapsed() {
  local -ri start=${EPOCHREALTIME/[.,]/}
  "$@" >/dev/null 2>&1 </dev/null
  echo $((${EPOCHREALTIME/[.,]/} - start))
}

ratio() {
  printf '%d.%d' $(($1 / $2)) $((10 * $1 / $2 % 10))
}

# question FOLDER FILE:LINE VARIABLE COMPILE...: a first question, and the same again.
question() (
  cd "$CACHE/$1"
  rm -rf "$DBGKEEP_CACHE_DIR"
  local -ri stock=$(elapsed "${@:4}" -o "$WORK/out")
  local -ri first=$(elapsed "$DBGKEEP" why "$2" "$3" -- "${@:4}")
  local -ri second=$(elapsed "$DBGKEEP" why "$2" "$3" -- "${@:4}")
  local -r pass=$("$DBGKEEP" why "$2" "$3" -- "${@:4}" | awk '$1 == "pass" && !seen++ { print $2 }')
  printf '%-28s %-22s %5s compiles, then %s\n' "$2 $3" "$pass" "$(ratio $first $stock)" "$(ratio $second $stock)"
)

questions() {
  question lua ltable.c:703 mp "${LUA[@]}" ltable.c
  question lua ltable.c:755 alimit "${LUA[@]}" ltable.c
  question lua ltable.c:700 f "${LUA[@]}" ltable.c
}

sqlite() {
  local -ra compile=(clang-22 -g -O2 -c sqlite3.c)
  cached sqlite.O2.o clang-22 -g -O2 -c sqlite/sqlite3.c
  local position name
  read -r position name < <(missing_lines "$CACHE/sqlite.O2.o" sqlite3BtreeInsert | tail -n 1)
  question sqlite "${position##*/}" "$name" "${compile[@]}"
}

cases() (
  cd "$ROOT/tests/programs"
  local file compiler flags line variable right
  local -i stock asked
  tail -n +2 cases.tsv | while IFS=$'\t' read -r file compiler flags line variable _ right _; do
    local -a compile question=("$file:$line" "$variable")
    read -ra compile <<<"$compiler $flags $file"
    [[ $variable != @caller ]] || question=("$file:${right##* }")
    stock=$(elapsed "${compile[@]}" -o "$WORK/out")
    asked=$(elapsed "$DBGKEEP" why "${question[@]}" --run --no-cache -- "${compile[@]}")
    ratio $asked $stock && echo
  done | sort -n | awk '{ all[NR] = $1 } END { printf "--run on %d cases: median %.1f compiles, most %.1f\n", NR, (all[NR / 2] + all[NR / 2 + 1]) / 2, all[NR] }'
)

# Each file on its own, one after another, as is the stock compile.
losses() (
  cd "$CACHE/lua"
  local -i stock=0 ranked=0
  local file
  for file in ${BENCH_FILES:-l*.c}; do
    stock+=$(elapsed "${LUA[@]}" "$file" -o "$WORK/out")
    ranked+=$(elapsed "$DBGKEEP" losses --save "$WORK/$file.losses" -- "${LUA[@]}" "$file")
  done
  "$DBGKEEP" losses --merge "$WORK"/*.losses
  echo "losses on Lua: $(ratio $ranked $stock) compiles"
)

# missing_lines OBJECT FUNCTION [VARIABLE]: FILE:LINE and name, where a variable is unreadable at some stop.
missing_lines() {
  "$DBGKEEP" coverage "$1" --function "$2" --format json | jq -r --arg name "${3:-}" '
    .listings[] | .file as $file | .lines[] | .line as $line | .variables[]
    | select(.readable < .stops and ($name == "" or .name == $name)) | "\($file):\($line) \(.name)"'
}

shuffle() {
  shuf --random-source=<(seq "${BENCH_SEED:-1}" 999999 | gzip -1 | tail -c +1000)
}

# draw FOLDER COUNT COMPILE...: asks about COUNT variables, each at a random line where it is missing.
# The last word of COMPILE is a pattern for the sources.
draw() (
  cd "$CACHE/$1"
  local -ra compile=("${@:3:$#-3}")
  local -i left=$2
  local source object function name position answer
  for source in ${*: -1}; do
    object=$WORK/$1-${source##*/}.o
    [[ ${compile[0]} != rustc ]] || local -r emit=--emit=obj
    "${compile[@]}" ${emit:-} "$source" -o "$object" 2>/dev/null || continue
    "$DBGKEEP" coverage "$object" --exclude-std --top 0 --format json 2>/dev/null | jq -r --arg source "$source" '
      .variables[] | select(.readable_bytes < .scope_bytes) | [$source, .function, .variable] | @tsv' || true
  done | shuffle >"$WORK/drawn"
  while ((left > 0)) && IFS=$'\t' read -r source function name; do
    position=$(missing_lines "$WORK/$1-${source##*/}.o" "$function" "$name" | shuffle | sed -n '1s/ .*//p')
    [[ $position ]] || continue
    answer=$("$DBGKEEP" why "$position" "$name" --format json -- "${compile[@]}" "$source" </dev/null |
      jq -r '.variables[0] | select(.status == "missing") | .pass // "none: \(.reason)"') || answer="none: failed"
    [[ $answer ]] || continue
    echo "$1 $source ${position##*/} $name $answer"
    left=left-1
  done <"$WORK/drawn"
)

sample() {
  {
    draw lua $((SAMPLE * 4 / 10)) "${LUA[@]}" 'l*.c'
    draw zlib $((SAMPLE * 3 / 10)) "${ZLIB[@]}" '[acditz]*.c'
    draw semver $((SAMPLE * 3 / 10)) "${SEMVER[@]}"
  } | awk '{ print; fflush(); named += $5 != "none:" } END { print named, "of", NR, "missing variables get a pass" }'
}

build_dbgkeep
fetch_sources
(($#)) || set -- questions sqlite cases losses sample
for part; do
  "$part"
done
