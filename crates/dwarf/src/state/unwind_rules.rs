//! Reads the call frame information: how to leave the frame at each address.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use gimli::{
    BaseAddresses, CfaRule, CieOrFde, DebugFrame, EhFrame, Operation, Register, RegisterRule,
    UnwindExpression, UnwindSection,
};
use hashbrown::HashMap;

use crate::debug_info::{find_range, sorted_by_start};
use crate::{DebugInfo, Reader};

#[derive(Default)]
pub(crate) struct Unwinder {
    eh_frame: OnceLock<Descriptions>,
    debug_frame: OnceLock<Descriptions>,
    rules: Mutex<HashMap<u64, Option<Arc<Rule>>>>,
}

/// The section offset of each function's description.
type Descriptions = Vec<(Range<u64>, usize)>;

/// How to leave the frame at one address.
pub(super) struct Rule {
    pub canonical: Slot,
    /// Whether `canonical` holds the canonical frame address, and is not that address itself.
    pub is_indirect: bool,
    pub return_address: Register,
    /// Registers on the stack. `None` if one is kept in another way, or is lost, as the return
    /// address of the outermost frame is.
    pub saved: Option<Vec<(Register, Slot)>>,
    /// The kernel made this frame for a signal handler to return through.
    pub is_signal_frame: bool,
}

/// An address on the stack.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    /// `None` for the canonical frame address.
    pub base: Option<Register>,
    pub offset: i64,
}

impl DebugInfo {
    /// The size of the frame at an address, where the code keeps no frame pointer.
    pub fn frame_size_bytes(&self, address: u64) -> Option<u64> {
        let rule = self.unwind_rule(address)?;
        let Slot { base, offset } = rule.canonical;
        (base == Some(self.architecture().stack_pointer()) && !rule.is_indirect)
            .then_some(offset.unsigned_abs())
    }

    pub(super) fn unwind_rule(&self, address: u64) -> Option<Arc<Rule>> {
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

/// The general registers have numbers below this.
pub(super) const SAVED_REGISTERS: usize = 32;
