//! Finds a frame's caller from the call frame information.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use gimli::{
    BaseAddresses, CfaRule, CieOrFde, DebugFrame, EhFrame, Register, RegisterRule, UnwindSection,
};
use hashbrown::HashMap;

use super::MachineFrame;
use crate::debug_info::{find_range, sorted_by_start};
use crate::{Architecture, DebugInfo, Reader};

/// The general registers have numbers below this.
pub(super) const SAVED_REGISTERS: usize = 32;

#[derive(Default)]
pub(crate) struct Unwinder {
    eh_frame: OnceLock<Descriptions>,
    debug_frame: OnceLock<Descriptions>,
    rules: Mutex<HashMap<u64, Option<Arc<Rule>>>>,
}

/// The section offset of each function's description.
type Descriptions = Vec<(Range<u64>, usize)>;

/// How to leave the frame at one address.
struct Rule {
    base: Register,
    offset: i64,
    return_address: Register,
    /// Registers on the stack, with their offsets from the canonical frame address. `None` if one
    /// is kept in another way, or is lost, as the return address of the outermost frame is.
    saved: Option<Vec<(Register, i64)>>,
}

impl MachineFrame<'_> {
    /// The stack pointer as it was before the call, which tells activations apart.
    pub fn canonical_address(&self) -> Option<u64> {
        self.canonical_address_by(&*self.info.unwind_rule(self.address)?)
    }

    /// `None` when this frame's code is outside the file.
    pub fn caller(&self) -> Option<Self> {
        let rule = self.info.unwind_rule(self.address)?;
        let canonical = self.canonical_address_by(&rule)?;
        let mut caller = Self {
            base: OnceCell::new(),
            ..*self
        };
        for &(register, offset) in rule.saved.as_ref()? {
            if let Some(slot) = caller.restored.get_mut(usize::from(register.0)) {
                *slot = Some(self.word(canonical.wrapping_add_signed(offset))?);
            }
        }
        caller.restored[usize::from(self.info.architecture().stack_pointer().0)] = Some(canonical);
        let return_address = caller.register(rule.return_address)? as u64;
        caller.address = return_address
            .wrapping_sub(self.load_bias())
            .wrapping_sub(1);
        Some(caller)
    }

    fn canonical_address_by(&self, rule: &Rule) -> Option<u64> {
        Some((self.register(rule.base)? as u64).wrapping_add_signed(rule.offset))
    }
}

impl DebugInfo {
    /// The size of the frame at an address, where the code keeps no frame pointer.
    pub fn frame_size_bytes(&self, address: u64) -> Option<u64> {
        let rule = self.unwind_rule(address)?;
        (rule.base == self.architecture().stack_pointer()).then_some(rule.offset.unsigned_abs())
    }

    fn unwind_rule(&self, address: u64) -> Option<Arc<Rule>> {
        let mut rules = (self.unwinder.rules.lock()).unwrap_or_else(PoisonError::into_inner);
        let rule = rules.entry(address).or_insert_with(|| {
            let binary = &self.files().binary;
            let loaded = binary.loaded.iter().find(|at| at.name == ".eh_frame");
            let bases =
                BaseAddresses::default().set_eh_frame(loaded.map_or(0, |at| at.addresses.start));
            let eh_frame = EhFrame::from(binary.section(".eh_frame"));
            let debug_frame = DebugFrame::from(self.files().debug().section(".debug_frame"));
            (find_rule(&eh_frame, &bases, &self.unwinder.eh_frame, address))
                .or_else(|| find_rule(&debug_frame, &bases, &self.unwinder.debug_frame, address))
                .map(Arc::new)
        });
        rule.clone()
    }
}

fn find_rule<'a, S: UnwindSection<Reader<'a>>>(
    section: &S,
    bases: &BaseAddresses,
    descriptions: &OnceLock<Descriptions>,
    address: u64,
) -> Option<Rule> {
    let descriptions = descriptions.get_or_init(|| {
        let mut all = Vec::new();
        let mut entries = section.entries(bases);
        while let Ok(Some(entry)) = entries.next() {
            if let CieOrFde::Fde(partial) = entry
                && let Ok(fde) = partial.parse(S::cie_from_offset)
            {
                all.push((fde.initial_address()..fde.end_address(), fde.offset()));
            }
        }
        sorted_by_start(all)
    });
    let offset = S::Offset::from(*find_range(descriptions, address)?);
    let fde = (section.fde_from_offset(bases, offset, S::cie_from_offset)).ok()?;
    let mut context = gimli::UnwindContext::new();
    let row = (fde.unwind_info_for_address(section, bases, &mut context, address)).ok()?;
    let CfaRule::RegisterAndOffset { register, offset } = *row.cfa() else {
        return None;
    };
    let on_stack = |(register, rule): &(Register, RegisterRule<usize>)| match rule {
        RegisterRule::Offset(offset) => Some((*register, *offset)),
        _ => None,
    };
    let changed = row.registers().filter(|(register, rule)| {
        usize::from(register.0) < SAVED_REGISTERS && *rule != RegisterRule::SameValue
    });
    Some(Rule {
        base: register,
        offset,
        return_address: fde.cie().return_address_register(),
        saved: changed.map(on_stack).collect(),
    })
}

impl Architecture {
    fn stack_pointer(self) -> Register {
        match self {
            Self::AArch64 => gimli::AArch64::SP,
            _ => gimli::X86_64::RSP,
        }
    }

    pub(super) fn register_bytes(self, register: Register) -> usize {
        let first_vector = match self {
            Self::AArch64 => gimli::AArch64::V0,
            _ => gimli::X86_64::XMM0,
        };
        if register.0 < first_vector.0 { 8 } else { 16 }
    }
}
