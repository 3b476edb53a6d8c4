#![no_main]

use dbgkeep_fuzz::{seeds, start, targets};

libfuzzer_sys::fuzz_target!(init: start("elf", &seeds::elf()), |input: &[u8]| {
    targets::elf(input);
});
