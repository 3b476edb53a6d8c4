//! The generated tables.

use dbgkeep_mir::target::Target;
use dbgkeep_testkit::{Scratch, repository_path};

#[test]
fn registers_overlap_as_on_the_machine() {
    let overlap = |target: &Target, a: &str, b: &str| {
        target
            .register(a.as_bytes())
            .unwrap()
            .overlaps(target.register(b.as_bytes()).unwrap())
    };
    let (x86, arm) = (Target::x86_64(), Target::aarch64());
    assert!(
        overlap(x86, "ah", "eax")
            && overlap(x86, "xmm3", "zmm3")
            && overlap(arm, "s1", "q1")
            && overlap(arm, "w29", "fp")
    );
    assert!(!overlap(x86, "ah", "al") && !overlap(arm, "sp", "xzr") && !overlap(arm, "x1", "d1"));
    assert_eq!(x86.dwarf_number(x86.register(b"esi").unwrap()), Some(4));
    assert_eq!(arm.dwarf_number(arm.register(b"d8").unwrap()), Some(72));
}

#[test]
fn sub_register_numbers_depend_on_the_release() {
    let arm = Target::aarch64();
    assert_eq!(
        [arm.sub_register(19, 16), arm.sub_register(22, 20)],
        [Some((0, 32)); 2]
    );
    assert_eq!(Target::x86_64().sub_register(22, 2), Some((8, 8)));
}

#[test]
#[ignore = "compiles against LLVM's headers twice, and needs llvm-19-dev"]
fn the_tables_are_fresh() {
    Scratch::new().run(repository_path("scripts/targets/generate"), &["--check"]);
}
