//! Julia's address spaces, and what the rules about them share.

use dbgkeep_ir::{InstId, Module, Op, Value};

use crate::Finding;
use crate::context::Function;
use crate::finding::Report;

/// A reference to the start of a managed object.
pub(super) const TRACKED: u32 = 10;

/// A pointer into an object, whose base must stay alive.
const DERIVED: u32 = 11;

/// A reference that the callee keeps alive.
pub(super) const CALLEE_ROOTED: u32 = 12;

/// A data pointer that was loaded from a managed object.
pub(super) const LOADED: u32 = 13;

pub(crate) fn has_julia_layout(module: &Module) -> bool {
    (TRACKED..=LOADED).all(|space| module.data_layout().is_non_integral(space))
}

pub(super) fn is_special(space: u32) -> bool {
    (TRACKED..=LOADED).contains(&space)
}

/// Whether the collector cannot find the object from such a pointer alone.
pub(super) fn is_decayed(space: u32) -> bool {
    matches!(space, DERIVED | CALLEE_ROOTED)
}

/// The address space of a pointer, or of a vector of them.
pub(super) fn space_of(function: &Function<'_>, value: impl Into<Value>) -> Option<u32> {
    let module = function.module;
    let ty = module.scalar_type(function.body.type_of(module, value.into()));
    module.ty(ty).address_space()
}

/// `a derived pointer (address space 11)`.
pub(super) fn pointer_in(space: u32) -> String {
    let kind = match space {
        TRACKED => "a tracked pointer",
        DERIVED => "a derived pointer",
        CALLEE_ROOTED => "a callee-rooted pointer",
        LOADED => "a loaded pointer",
        _ => "an untracked pointer",
    };
    format!("{kind} (address space {space})")
}

pub(super) fn instructions<'f>(
    function: &'f Function<'_>,
) -> impl Iterator<Item = (InstId, Op, &'f [Value])> {
    let body = function.body;
    body.insts()
        .map(|inst| (inst, body[inst].op, body.operands(inst)))
}

impl Report {
    /// `fault` continues a sentence that begins with the function's name.
    pub(super) fn breaks_gc(
        &mut self,
        function: &Function<'_>,
        inst: InstId,
        fault: String,
    ) -> &mut Finding {
        self.at_item(function, inst, format!("{} {fault}", function.name()))
            .effect("Julia's verifier rejects this; where it does not run, the collector may free an object that is in use")
    }
}
