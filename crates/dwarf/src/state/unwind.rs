//! Finds a frame's caller from the call frame information.

use std::cell::OnceCell;

use gimli::Operation;

use super::frame::MachineFrame;
use super::unwind_rules::{Rule, Slot};
use crate::{Location, Reader, Variable};

impl MachineFrame<'_> {
    /// The stack pointer as it was before the call, which tells activations apart.
    pub fn canonical_address(&self) -> Option<u64> {
        self.canonical_address_by(&*self.info.unwind_rule(self.address)?)
    }

    /// `None` for the outermost frame, and for code that no known file describes.
    pub fn caller(&self) -> Option<Self> {
        let rule = self.info.unwind_rule(self.address)?;
        let canonical = self.canonical_address_by(&rule)?;
        let mut caller = Self {
            base: OnceCell::new(),
            is_calling: !rule.is_signal_frame,
            ..*self
        };
        for &(register, slot) in rule.saved.as_ref()? {
            if let Some(restored) = caller.restored.get_mut(usize::from(register.0)) {
                *restored = Some(self.word(self.slot_address(slot, canonical)?)?);
            }
        }
        caller.restored[usize::from(self.info.architecture().stack_pointer().0)] = Some(canonical);
        let return_address = caller.raw_register(rule.return_address)? as u64;
        let loaded = return_address.wrapping_sub(caller.is_calling.into());
        if let Some(file) = self.machine.file_at(loaded) {
            (caller.info, caller.load_bias) = file;
        }
        caller.address = loaded.wrapping_sub(caller.load_bias);
        Some(caller)
    }

    fn canonical_address_by(&self, rule: &Rule) -> Option<u64> {
        let address = self.slot_address(rule.canonical, 0)?;
        match rule.is_indirect {
            true => self.word(address),
            false => Some(address),
        }
    }

    fn slot_address(&self, slot: Slot, canonical: u64) -> Option<u64> {
        let base = match slot.base {
            Some(register) => self.raw_register(register)? as u64,
            None => canonical,
        };
        Some(base.wrapping_add_signed(slot.offset))
    }
}

impl Variable<'_> {
    /// For a variable in a slot of a frame that has a frame pointer: its offset from that pointer.
    pub fn frame_pointer_offset(self, address: u64) -> Option<i64> {
        fn sole(location: Location<'_>) -> Option<Operation<Reader<'_>>> {
            let mut operations = location.operations();
            operations.next().filter(|_| operations.next().is_none())
        }
        let offset = self.location_at(address)?.sole_frame_offset()?;
        let function = self.scope().machine_function().entry();
        let canonical = function.unit.info.unwind_rule(address)?.canonical;
        match sole(function.location(gimli::DW_AT_frame_base, address)?)? {
            _ if canonical.base != Some(gimli::X86_64::RBP) => None,
            Operation::Register { register } => (register == gimli::X86_64::RBP).then_some(offset),
            Operation::CallFrameCFA => offset.checked_add(canonical.offset),
            _ => None,
        }
    }
}
