//! Random C programs. `CSMITH_PROGRAMS=500` runs the full set, and `CSMITH_FIRST_SEED` another part.

use dbgkeep_testkit::Scratch;

use crate::support::*;

/// Writes the program `t.c`.
pub fn generate(scratch: &Scratch, seed: u64) {
    let seed = seed.to_string();
    let limits = [
        "--max-funcs",
        "3",
        "--max-block-depth",
        "3",
        "--max-array-dim",
        "2",
    ];
    let args = [&["--seed", &seed, "--no-argc", "--concise"], &limits[..]].concat();
    scratch.write("t.c", scratch.run("csmith", &args));
}

pub fn compile(scratch: &Scratch, flags: &[&str]) -> String {
    let files = ["-I/usr/include/csmith", "t.c", "-o", "-"];
    scratch.run("clang-22", &[&UNOPTIMIZED_IR[..], flags, &files].concat())
}

#[test]
fn programs_stay_valid_and_behave_the_same_whatever_their_debug_info() {
    let orders = [
        ALL_PASSES,
        "merge-code,merge-blocks,sroa,merge-blocks,merge-code,dce,pointer-args",
    ];
    let scratch = Scratch::new();
    let (mut ours, mut llvms) = (0, 0);
    let (wanted, mut done) = (count_from("CSMITH_PROGRAMS", 4), 0);
    for seed in count_from("CSMITH_FIRST_SEED", 1).. {
        generate(&scratch, seed);
        let plain = compile(&scratch, &[]);
        // Some programs never end.
        let Some(expected) = execute(&scratch, &plain, 1) else {
            continue;
        };
        let (passes, what) = (orders[seed as usize % 2], format!("seed {seed}"));
        let after = transform(&compile(&scratch, &["-g"]), passes);
        assert_valid(&scratch, "22", &after, &what);
        assert_same_code(&after, &transform(&plain, passes), &what);
        assert_eq!(execute(&scratch, &after, 20), Some(expected), "{what}");
        let removed = slots_removed(&scratch, "22", &plain);
        (ours, llvms, done) = (ours + removed.0, llvms + removed.1, done + 1);
        println!("{done} programs, to {what}: we remove {ours} slots, LLVM {llvms}");
        if done == wanted {
            break;
        }
    }
    assert!(
        llvms > 0 && 10 * ours >= 9 * llvms,
        "{ours} slots of {llvms}"
    );
}
