//! A damaged file is an error or a smaller answer, never a panic.

use dbgkeep_dwarf::{DebugInfo, coverage};

use crate::{run, scratch_with};

/// `DBGKEEP_MUTATIONS=100000` makes this the large run.
#[test]
fn mutated_objects_are_read_or_refused() {
    let count = std::env::var("DBGKEEP_MUTATIONS").map_or(500, |text| text.parse().unwrap());
    let scratch = scratch_with(&["kinds.c"]);
    run(
        &scratch,
        "clang-22 -g -O2 -c -fdebug-compilation-dir=. kinds.c",
    );
    let original = std::fs::read(scratch.path("kinds.o")).unwrap();
    let mut refused = 0;
    for seed in 0..count {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut bytes = original.clone();
        for _ in 0..random.usize(1..8) {
            bytes[random.usize(..original.len())] = random.u8(..);
        }
        refused += u64::from(read_everything(bytes).is_err());
    }
    assert!(0 < refused && refused < count, "{refused} of {count}");
}

fn read_everything(bytes: Vec<u8>) -> Result<(), dbgkeep_dwarf::Error> {
    let info = DebugInfo::from_bytes(bytes)?;
    let measured = coverage::measure(&info)?;
    coverage::function_lines(&info, &measured.functions);
    Ok(())
}
