//! The code itself: its independence of `-g`, the size of frames, and heap elision.

use dbgkeep_passes::Pass;
use dbgkeep_testkit::Scratch;

use crate::build::{CLANG, back_end, build, front_end, run_pass, scratch_with, split};

const PROBES: [&str; 3] = ["matrix.cpp", "stale.cpp", "arguments.cpp"];

#[test]
fn the_code_is_the_same_with_and_without_debug_info() {
    let scratch = scratch_with("probes");
    let builds = [
        ("-O0", Pass::CoroSplit),
        ("-O2", Pass::CoroSplit),
        ("-O2", Pass::CoroSplitFast),
    ];
    for source in PROBES {
        for (level, pass) in builds {
            let [with, without] = ["-g", "-g0"].map(|debug| {
                let (ir, _) = run_pass(&front_end(&scratch, source, &[level, debug]), pass);
                back_end(&scratch, &ir, &[level, "-c"], "code.o");
                scratch.run("llvm-objdump-22", &["--disassemble", "--reloc", "code.o"])
            });
            assert!(with.contains(".resume"));
            assert_eq!(with, without, "{source}, {pass} at {level}");
        }
    }
}

fn number_after(text: &str, prefix: &str) -> u64 {
    let digits = text.split_once(prefix).expect(text).1;
    digits
        .split(|it: char| !it.is_ascii_digit())
        .next()
        .unwrap()
        .parse()
        .unwrap()
}

fn frame_bytes(split_ir: &str) -> u64 {
    let is_resume = |line: &&str| line.starts_with("define") && line.contains(".resume(");
    number_after(
        split_ir.lines().find(is_resume).unwrap(),
        "dereferenceable(",
    )
}

fn stock_frame_bytes(scratch: &Scratch, source: &str, level: &str) -> u64 {
    let args = [
        "-std=c++20",
        level,
        "-Rpass=coro-split",
        "-S",
        "-emit-llvm",
        source,
    ];
    number_after(&scratch.try_run(CLANG, &args, b"").stderr, "frame_size=")
}

#[test]
fn frames_are_at_most_half_as_large_again_as_clangs() {
    let scratch = scratch_with("probes");
    for source in PROBES {
        for level in ["-O0", "-O2"] {
            let ir = split(
                &scratch,
                &front_end(&scratch, source, &[level]),
                Pass::CoroSplit,
            );
            let (ours, stock) = (frame_bytes(&ir), stock_frame_bytes(&scratch, source, level));
            println!("{source} at {level}: {ours} bytes against {stock}");
            assert!(
                2 * ours <= 3 * stock,
                "{source} at {level}: {ours} against {stock}"
            );
        }
    }
}

#[test]
fn a_large_local_that_is_dead_at_the_suspend_stays_out_of_the_frame() {
    let scratch = scratch_with("probes");
    let source = r#"#include "mini_coro.h"
        void fill(int *table) { for (int i = 0; i < 1000; i++) table[i] = i; }
        Job work(int at) { int table[1000]; fill(table); probe(table[at]); co_await Pause{}; }"#;
    scratch.write("large.cpp", source);
    let ir = split(
        &scratch,
        &front_end(&scratch, "large.cpp", &["-O2", "-g"]),
        Pass::CoroSplit,
    );
    assert!(frame_bytes(&ir) <= 32);
}

#[test]
fn llvm_still_elides_the_allocation_of_a_short_generator() {
    let scratch = scratch_with("probes");
    let squares = (0..21_u64).fold(0, |sum, i| sum ^ (i * i));
    let expected = format!("s={} news=0 ", squares * 2_000_000 + 50_000);
    for pass in [Pass::CoroSplit, Pass::CoroSplitFast] {
        build(&scratch, "elide.cpp", pass, &["-O2", "-g"], "elide");
        let output = crate::build::output_of(&scratch, "elide", &[]);
        assert!(output.starts_with(&expected), "{pass}: {output}");
    }
}
