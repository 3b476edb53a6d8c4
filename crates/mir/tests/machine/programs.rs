//! The pass on compilers' output, beside LLVM's: the same code, no fewer bytes, everything proved.

use dbgkeep_mir::live_debug_values;
use dbgkeep_testkit::Scratch;

use crate::support::{ARM, Program, X86, assert_proved, compile, large_programs, read, written};

fn covered_bytes(scratch: &Scratch, object: &str) -> u64 {
    let statistics = scratch.run("llvm-dwarfdump-22", &["--statistics", object]);
    let key = "\"sum_all_variables(#bytes in parent scope covered by DW_AT_location)\": ";
    statistics
        .split_once(key)
        .unwrap()
        .1
        .split(',')
        .next()
        .unwrap()
        .parse()
        .unwrap()
}

fn loaded_bytes(scratch: &Scratch, object: &str) -> Vec<u8> {
    scratch.run("llvm-objcopy-22", &["--strip-all", object, "stripped.o"]);
    std::fs::read(scratch.path("stripped.o")).unwrap()
}

/// The bytes that LLVM covers and that we do, and how many locations were proved.
fn compare(scratch: &Scratch, version: u32, program: &Program) -> [u64; 3] {
    let mut flags = vec!["-stop-before=livedebugvalues"];
    // MIR lacks the entry size of AArch64's jump tables, which llc works out again only when optimising.
    flags.extend((program.level == "-O0").then_some("-min-jump-table-entries=1000000"));
    let mut mir = read(program.llc(scratch, version, &program.bitcode, &flags, "stopped.mir"));
    scratch.write("before.mir", written(&mir));
    live_debug_values::run(&mut mir).unwrap();
    let after = written(&mir);
    scratch.write("after.mir", &after);
    let proved = assert_proved(&read(&after), &program.bitcode);
    for function in &mir.functions {
        let gaps = live_debug_values::scope_gaps(&mir, function).unwrap();
        assert!(gaps.is_empty(), "{}: {gaps:?}", program.bitcode);
    }

    program.llc(
        scratch,
        version,
        "before.mir",
        &["-start-before=livedebugvalues", "-filetype=obj"],
        "llvm.o",
    );
    program.llc(
        scratch,
        version,
        "after.mir",
        &["-start-after=livedebugvalues", "-filetype=obj"],
        "ours.o",
    );
    assert!(
        loaded_bytes(scratch, "llvm.o") == loaded_bytes(scratch, "ours.o"),
        "{}",
        program.bitcode
    );
    let [theirs, ours] = ["llvm.o", "ours.o"].map(|object| covered_bytes(scratch, object));
    [theirs, ours, proved as u64]
}

#[test]
fn the_samples_are_covered_and_proved() {
    let scratch = Scratch::new();
    for triple in [X86, ARM] {
        for (version, source, level, flags) in [
            (22, "sample.c", "-O2", &[][..]),
            (22, "sample.c", "-O2", &["-fno-omit-frame-pointer"]),
            (22, "sample.c", "-O0", &["-fsanitize=hwaddress"]),
            (22, "throwing.cpp", "-O2", &[]),
            (19, "sample.c", "-O2", &[]),
        ] {
            let program = compile(&scratch, version, source, triple, level, flags);
            let [theirs, ours, proved] = compare(&scratch, version, &program);
            assert!(
                ours >= theirs,
                "{}: {ours} bytes against {theirs}",
                program.bitcode
            );
            assert!(proved > 0 || level == "-O0", "{}", program.bitcode);
        }
    }
}

#[test]
#[ignore = "needs DBGKEEP_MIR_PROGRAMS, which bench/live-debug-values.sh fills"]
fn large_programs_are_covered_and_proved() {
    let programs = large_programs();
    let (scratch, mut totals) = (
        Scratch::new(),
        std::collections::BTreeMap::<String, [u64; 3]>::new(),
    );
    for program in programs
        .iter()
        .filter(|program| !program.bitcode.contains("hwasan"))
    {
        let figures = compare(&scratch, 22, program);
        assert!(figures[1] >= figures[0], "{}: {figures:?}", program.bitcode);
        // A name is FILE.PROJECT.TARGET.LEVEL.bc.
        let group = program
            .bitcode
            .rsplit('/')
            .next()
            .unwrap()
            .split_once('.')
            .unwrap()
            .1;
        let total = totals
            .entry(group.trim_end_matches(".bc").to_owned())
            .or_default();
        total
            .iter_mut()
            .zip(figures)
            .for_each(|(total, figure)| *total += figure);
    }
    for (group, [theirs, ours, proved]) in totals {
        println!("{group}: LLVM covers {theirs} bytes, dbgkeep {ours}; {proved} locations proved");
    }
}
