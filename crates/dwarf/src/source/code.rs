//! The machine code of a file, and the calls in it.

use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, Mnemonic};

use super::Scope;
use crate::{Architecture, DebugInfo, Symbol};

impl DebugInfo {
    /// In an object, what refers to other code or to data is not filled in.
    pub fn code(&self, addresses: &Range<u64>) -> Option<&[u8]> {
        self.files().binary.code(addresses.clone())
    }

    /// The address of the loaded section with this name.
    pub fn section_address(&self, name: &str) -> Option<u64> {
        let mut sections = self.files().binary.loaded.iter();
        Some(
            sections
                .find(|section| section.name == name)?
                .addresses
                .start,
        )
    }

    /// The function that the direct call in front of an address goes to, in a linked file for x86-64.
    pub fn callee_before(&self, return_address: u64) -> Option<&Symbol> {
        const DIRECT_CALL_BYTES: u64 = 5;
        let call = return_address.checked_sub(DIRECT_CALL_BYTES)?..return_address;
        let code = self
            .code(&call)
            .filter(|_| self.architecture() == Architecture::X86_64)?;
        let instruction = Decoder::with_ip(64, code, call.start, DecoderOptions::NONE).decode();
        let target = instruction
            .is_call_near()
            .then(|| instruction.near_branch_target())?;
        self.symbols()
            .iter()
            .find(|it| it.addresses.start == target)
    }

    /// The address after the instruction that starts at this one, on x86-64.
    pub fn instruction_end(&self, address: u64) -> Option<u64> {
        let range = self
            .function_at(address)?
            .ranges()
            .iter()
            .find(|it| it.contains(&address))?;
        let code = self
            .code(&(address..range.end))
            .filter(|_| self.architecture() == Architecture::X86_64)?;
        Some(
            Decoder::with_ip(64, code, address, DecoderOptions::NONE)
                .decode()
                .next_ip(),
        )
    }

    /// Where each instruction starts.
    pub(crate) fn instruction_addresses(&self, addresses: &Range<u64>) -> Vec<u64> {
        let code = self.code(addresses).unwrap_or_default();
        match self.architecture() {
            Architecture::X86_64 => {
                let decoded = Decoder::with_ip(64, code, addresses.start, DecoderOptions::NONE);
                decoded.into_iter().map(|it| it.ip()).collect()
            }
            Architecture::AArch64 => addresses.clone().take(code.len()).step_by(4).collect(),
            Architecture::Other => Vec::new(),
        }
    }

    /// The address after each call. The debug info's call sites would not do, since rustc describes none.
    pub(crate) fn return_addresses(&self, addresses: &Range<u64>) -> Vec<u64> {
        let code = self.code(addresses).unwrap_or_default();
        match self.architecture() {
            Architecture::X86_64 => {
                let decoded = Decoder::with_ip(64, code, addresses.start, DecoderOptions::NONE);
                let calls = decoded
                    .into_iter()
                    .filter(|it| it.mnemonic() == Mnemonic::Call);
                calls.map(|call| call.next_ip()).collect()
            }
            Architecture::AArch64 => {
                // `bl`, then `blr` with or without pointer authentication.
                let is_call =
                    |word: u32| word >> 26 == 0b100101 || word & 0xfeff_f000 == 0xd63f_0000;
                let words = code.as_chunks().0.iter().zip(1u64..);
                let calls = words.filter(|&(&word, _)| is_call(u32::from_le_bytes(word)));
                calls
                    .map(|(_, count)| addresses.start.wrapping_add(4 * count))
                    .collect()
            }
            Architecture::Other => Vec::new(),
        }
    }
}

impl Scope<'_> {
    /// The address after each call in the scope's code.
    pub fn return_addresses(self) -> Vec<u64> {
        let ranges = self.ranges().iter();
        ranges
            .flat_map(|range| self.unit.info.return_addresses(range))
            .collect()
    }
}
