#!/usr/bin/env bash
# What `why` and `losses` cost, in compiles of the same file, and how often `why` names a pass.
# Usage: bench/why.sh [questions|sqlite|cases|losses|project|sample]...; the default is all of them.
# BENCH_FILES limits `losses` to some files, and BENCH_PROJECTS limits `sample` to some projects.
source "$(dirname "$0")/lib.sh"

declare -ri SAMPLE=${BENCH_SAMPLE:-100}
WORK=$(mktemp -d)
declare -r WORK
trap 'rm -rf "$WORK"' EXIT
export DBGKEEP_CACHE_DIR=$WORK/cache
declare -ra LUA=(clang-22 -g -O2 -DLUA_USE_LINUX -c) ZLIB=(clang-22 -g -O2 -c)
declare -ra SEMVER=(rustc -g -O -Ccodegen-units=1 --edition=2021 --crate-type=lib --crate-name=semver --cfg 'feature="std"' src/lib.rs)

# Prints the wall time of one run, in microseconds, and leaves its output in $WORK/printed.
elapsed() {
  local -ri start=${EPOCHREALTIME/[.,]/}
  "$@" >"$WORK/printed" 2>/dev/null </dev/null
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
  local -r pass=$(awk '$1 == "pass" && !seen++ { print $2 }' "$WORK/printed")
  printf '%-32s %-22s %5s compiles, then %s\n' "$2 $3" "$pass" "$(ratio $first $stock)" "$(ratio $second $stock)"
)

questions() {
  question lua ltable.c:703 mp "${LUA[@]}" ltable.c
  question lua ltable.c:755 alimit "${LUA[@]}" ltable.c
  question lua ltable.c:700 f "${LUA[@]}" ltable.c
  question lua lvm.c:1352 ra "${LUA[@]}" lvm.c
  question zlib inflate.c:754 copy "${ZLIB[@]}" inflate.c
  question semver src/parse.rs:363 has_wildcard "${SEMVER[@]}"
}

# In the largest function of the largest file.
sqlite() {
  question sqlite sqlite3.c:107687 pIn2 clang-22 -g -O2 -c sqlite3.c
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

# All of Lua at once, against compiling its files on every core.
project() (
  cd "$CACHE/lua"
  printf '%s\n' l*.c | jq -Rn --arg folder "$PWD" --arg command "${LUA[*]}" '
    [inputs | {directory: $folder, file: ., command: "\($command) \(.)"}]' >"$WORK/compile_commands.json"
  printf '%s\n' l*.c >"$WORK/files"
  local -ri stock=$(elapsed xargs -a "$WORK/files" -P "$(nproc)" -I FILE "${LUA[@]}" FILE -o "$WORK/FILE.o")
  local -ri ranked=$(elapsed "$DBGKEEP" losses -p "$WORK")
  cat "$WORK/printed"
  echo "losses -p on Lua: $(ratio $ranked $stock) parallel builds"
)

# missing_lines OBJECT FUNCTION VARIABLE: each FILE:LINE where the variable is unreadable at some stop.
missing_lines() {
  "$DBGKEEP" coverage "$1" --function "$2" --format json | jq -r --arg name "$3" '
    .listings[] | .file as $file | .lines[] | .line as $line | .variables[]
    | select(.readable < .stops and .name == $name) | "\($file):\($line)"'
}

# shuffle [STREAM]: each stream has its own order, which only BENCH_SEED changes.
shuffle() {
  awk -v seed=$((${BENCH_SEED:-1} * 1000 + ${1:-0})) 'BEGIN { srand(seed) } { printf "%.9f\t%s\n", rand(), $0 }' | sort -n | cut -f 2-
}

# draw FOLDER COUNT COMPILE...: asks about COUNT variables, each at a random line where it is missing,
# and with an empty cache.
# The last word of COMPILE is a pattern for the sources.
draw() (
  cd "$CACHE/$1"
  local -ra compile=("${@:3:$#-3}")
  local -i left=$2 asked stock
  local -A seen
  local source object function name position answer
  for source in ${*: -1}; do
    object=$WORK/$1-${source##*/}.o
    [[ ${compile[0]} != rustc ]] || local -r emit=--emit=obj
    "${compile[@]}" ${emit:-} "$source" -o "$object" 2>/dev/null || continue
    "$DBGKEEP" coverage "$object" --exclude-std --top 0 --format json 2>/dev/null | jq -r --arg source "$source" '
      .variables[] | select(.readable_bytes < .scope_bytes) | [$source, .function, .variable] | @tsv' || true
  done | shuffle >"$WORK/drawn"
  while ((left > 0)) && IFS=$'\t' read -r source function name; do
    position=$(missing_lines "$WORK/$1-${source##*/}.o" "$function" "$name" | shuffle $left | sed -n 1p)
    [[ $position && ! -v seen["$position $name"] ]] || continue
    seen["$position $name"]=
    asked=$(elapsed "$DBGKEEP" why "$position" "$name" --no-cache --format json -- "${compile[@]}" "$source")
    answer=$(jq -rs '.[0].variables // [{status: "missing", reason: "the command failed"}]
      | .[0] | select(.status == "missing") | .pass // "none: \(.reason)"' "$WORK/printed")
    [[ $answer ]] || continue
    stock=$(elapsed "${compile[@]}" "$source" -o "$WORK/out")
    echo "$(ratio $asked $stock) $source ${position##*/} $name $answer"
    left=left-1
  done <"$WORK/drawn"
)

sample() {
  local project
  for project in ${BENCH_PROJECTS:-lua zlib semver}; do
    case $project in
    lua) draw lua $((SAMPLE * 4 / 10)) "${LUA[@]}" 'l*.c' ;;
    zlib) draw zlib $((SAMPLE * 3 / 10)) "${ZLIB[@]}" '[acditz]*.c' ;;
    semver) draw semver $((SAMPLE * 3 / 10)) "${SEMVER[@]}" ;;
    esac
  done | tee "$WORK/answers"
  sort -n "$WORK/answers" | awk '{ cost[NR] = $1; named += $5 != "none:"; dear += $1 > 6 } END {
    print named, "of", NR, "missing variables get a pass"
    print "median", cost[int((NR + 1) / 2)], "compiles, most", cost[NR] ";", dear, "above 6" }'
}

build_dbgkeep
fetch_sources
(($#)) || set -- questions sqlite cases losses project sample
for part; do
  "$part"
done
