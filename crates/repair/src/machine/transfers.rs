//! Finds calls and jumps without following the code, so in any function.

use std::ops::Range;

use dbgkeep_dwarf::edit::{Address, Elf};
use iced_x86::{Decoder, DecoderOptions, FlowControl};

/// The address after each, and whether it is a call.
pub fn calls_and_jumps(elf: &Elf, code: &Range<Address>) -> impl Iterator<Item = (Address, bool)> {
    let bytes =
        (elf.bytes_from(code.start)).and_then(|it| it.get(..(code.end - code.start) as usize));
    let decoder = Decoder::new(64, bytes.unwrap_or_default(), DecoderOptions::NONE);
    decoder.into_iter().filter_map(|instruction| {
        let is_call = instruction.mnemonic() == iced_x86::Mnemonic::Call;
        (instruction.flow_control() != FlowControl::Next)
            .then_some((code.start + instruction.next_ip(), is_call))
    })
}
