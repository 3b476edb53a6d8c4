//! Finds a frame's caller from the call frame information.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use gimli::{
    BaseAddresses, CfaRule, CieOrFde, DebugFrame, EhFrame, Operation, Register, RegisterRule,
    UnwindExpression, UnwindSection,
};
use hashbrown::HashMap;

use super::frame::{MachineFrame, SAVED_REGISTERS};
use crate::debug_info::{find_range, sorted_by_start};
use crate::{DebugInfo, Location, Reader, Variable};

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
    canonical: Slot,
    /// Whether `canonical` holds the canonical frame address, and is not that address itself.
    is_indirect: bool,
    return_address: Register,
    /// Registers on the stack. `None` if one is kept in another way, or is lost, as the return
    /// address of the outermost frame is.
    saved: Option<Vec<(Register, Slot)>>,
    /// The kernel made this frame for a signal handler to return through.
    is_signal_frame: bool,
}

/// An address on the stack.
#[derive(Clone, Copy)]
struct Slot {
    /// `None` for the canonical frame address.
    base: Option<Register>,
    offset: i64,
}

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
        let Operation::FrameOffset { offset } = sole(self.location_at(address)?)? else {
            return None;
        };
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

impl DebugInfo {
    /// The size of the frame at an address, where the code keeps no frame pointer.
    pub fn frame_size_bytes(&self, address: u64) -> Option<u64> {
        let rule = self.unwind_rule(address)?;
        let Slot { base, offset } = rule.canonical;
        (base == Some(self.architecture().stack_pointer()) && !rule.is_indirect)
            .then_some(offset.unsigned_abs())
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
    // Signal frames and realigned stacks have expressions, all of these two forms.
    let simple = |expression: &UnwindExpression<usize>| {
        let operations = expression
            .get(section)
            .ok()?
            .operations(fde.cie().encoding());
        let operations: Vec<_> = operations.map_while(Result::ok).take(3).collect();
        let (
            &Operation::RegisterOffset {
                register, offset, ..
            },
            rest,
        ) = operations.split_first()?
        else {
            return None;
        };
        let base = Some(register);
        let is_loaded = matches!(rest, [Operation::Deref { .. }]);
        (rest.is_empty() || is_loaded).then_some((Slot { base, offset }, is_loaded))
    };
    let (canonical, is_indirect) = match row.cfa() {
        &CfaRule::RegisterAndOffset { register, offset } => {
            let base = Some(register);
            (Slot { base, offset }, false)
        }
        CfaRule::Expression(expression) => simple(expression)?,
    };
    let on_stack = |(register, rule): &(Register, RegisterRule<usize>)| match rule {
        &RegisterRule::Offset(offset) => Some((*register, Slot { base: None, offset })),
        RegisterRule::Expression(expression) => {
            let (slot, is_loaded) = simple(expression)?;
            (!is_loaded).then_some((*register, slot))
        }
        _ => None,
    };
    let changed = row.registers().filter(|(register, rule)| {
        usize::from(register.0) < SAVED_REGISTERS && *rule != RegisterRule::SameValue
    });
    Some(Rule {
        canonical,
        is_indirect,
        return_address: fde.cie().return_address_register(),
        saved: changed.map(on_stack).collect(),
        is_signal_frame: fde.is_signal_trampoline(),
    })
}
