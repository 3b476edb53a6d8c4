#!/usr/bin/env bash
# The live-debug-values pass beside LLVM's. Arguments choose among `speed`, `scale` and `programs`.
source "$(dirname "$0")/lib.sh"

declare -r PHASES=$ROOT/target/release/examples/phases
declare -ra LLC=(llc-22 -O2 -relocation-model=pic -emit-call-site-info)

# The pass alone on SQLite, on one thread. Both times are the best of the runs.
speed() {
  sqlite_ir
  cached sqlite.O2.mir "${LLC[@]}" -stop-before=livedebugvalues sqlite.O2.ll
  local -i run
  for ((run = 0; run < RUNS; run++)); do
    "${LLC[@]}" -time-passes -filetype=null "$CACHE/sqlite.O2.ll" -o /dev/null 2>&1 |
      sed -n 's/([^)]*)//g; s/ *Live DEBUG_VALUE analysis//p' | awk '{ printf "%s ", $NF }'
    "$PHASES" "$CACHE/sqlite.O2.mir" /dev/null
  done | awk -v megabytes=$(($(stat --format %s "$CACHE/sqlite.O2.mir") / 1000000)) '
    { for (i = 1; i <= 4; i++) if (NR == 1 || $i < best[i]) best[i] = $i }
    END {
      printf "SQLite: LLVM %.2f s, dbgkeep %.2f s, %.1f times as fast\n", best[1], best[3], best[1] / best[3]
      printf "  reading %d MB of MIR %.2f s, writing it %.2f s\n", megabytes, best[2], best[4]
    }'
}

# One loop of 10,000 blocks. Each defines a value, spills it to one of 50 slots and gives it to a variable of its own.
large_function() {
  awk -v count=10000 'BEGIN {
    print "--- |\n  target triple = \"x86_64-linux-gnu\"\n  define void @f() !dbg !1 { ret void }"
    print "  !0 = !DIBasicType(size: 64)\n  !1 = distinct !DISubprogram(name: \"f\")\n  !2 = !DILocation(line: 1, scope: !1)"
    for (i = 1; i <= count; i++) printf "  !%d = !DILocalVariable(name: \"v%d\", scope: !1, type: !0)\n", i + 2, i
    print "...\n---\nname: f\ndebugInstrRef: true\nframeInfo: { stackSize: 400 }\nstack:"
    for (i = 0; i < 50; i++) printf "  - { id: %d, type: spill-slot, offset: %d, size: 8 }\n", i, 8 * i - 408
    print "body: |\n  bb.0:"
    for (i = 1; i <= count; i++) {
      printf "  bb.%d:\n    $rax = MOV64ri %d, debug-instr-number %d, debug-location !2\n", i, i, i
      printf "    DBG_INSTR_REF !%d, !DIExpression(DW_OP_LLVM_arg, 0), dbg-instr-ref(%d, 0), debug-location !2\n", i + 2, i
      printf "    MOV64mr $rsp, 1, $noreg, %d, $noreg, $rax :: (store (s64) into %%stack.%d)\n", i % 50 * 8, i % 50
      print "    JCC_1 %bb.1, 4, implicit $eflags"
    }
  }' >"$2"
}

scale() {
  cached blocks.mir large_function
  measure '10,000 blocks and variables, read to written' "$PHASES" "$CACHE/blocks.mir" /dev/null
}

# compile_c PROJECT TARGET LEVEL [FLAG...]
compile_c() {
  local source output
  for source in "$CACHE/${1%-hwasan}"/*.c; do
    output=$CACHE/machine/$(basename "$source" .c).$1.$2.$3.bc
    [[ -e $output || $source == */gz* ]] ||
      clang-22 "--target=$2-linux-gnu" -isystem "/usr/$2-linux-gnu/include" "-$3" "${@:4}" \
        -g -w -DLUA_USE_LINUX -c -emit-llvm "$source" -o "$output"
  done
}

# Coverage, proofs and frame indices, on Lua, zlib and the crate semver.
programs() {
  fetch_sources
  mkdir -p "$CACHE/machine"
  local project target level
  for project in lua zlib; do
    for target in x86_64 aarch64; do
      for level in O0 O2; do
        compile_c $project $target $level
        compile_c $project-hwasan $target $level -fsanitize=hwaddress
      done
    done
  done
  cached semver.O2.ll rustc --edition 2021 --crate-type lib --crate-name semver --cfg 'feature="std"' \
    -g -Copt-level=2 -Ccodegen-units=1 --cap-lints allow --emit=llvm-ir semver/src/lib.rs
  llvm-as-22 "$CACHE/semver.O2.ll" -o "$CACHE/machine/semver.semver.x86_64.O2.bc"
  # The same IR serves for AArch64, which saves installing Rust's library for that target.
  sed -E 's/^target triple.*/target triple = "aarch64-linux-gnu"/; /^target datalayout/d; s/"target-cpu"="[^"]*"//' \
    "$CACHE/semver.O2.ll" | llvm-as-22 -o "$CACHE/machine/semver.semver.aarch64.O2.bc"
  DBGKEEP_MIR_PROGRAMS=$CACHE/machine cargo test --quiet --release --manifest-path "$ROOT/Cargo.toml" \
    -p dbgkeep-mir --test machine -- large_programs --ignored --nocapture
}

cargo build --quiet --release --manifest-path "$ROOT/Cargo.toml" -p dbgkeep-mir --example phases
(($# > 0)) || set -- speed scale programs
for part in "$@"; do
  case $part in
  speed | scale | programs) "$part" ;;
  *) echo "usage: $0 [speed] [scale] [programs]" >&2 && exit 2 ;;
  esac
done
