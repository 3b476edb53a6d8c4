//! Finds the call on a line that may have lost its location.

use std::fs;

use dbgkeep_dwarf::DebugInfo;
use dbgkeep_ir::{Body, InstId, Module};

use crate::replay::references_to;
use crate::why::Inquiry;
use crate::why::trail::survivors;

pub(super) struct Call {
    pub column: u32,
    /// Empty for a call through a pointer.
    pub callee: String,
    /// Whether the callee still has code of its own, here or elsewhere.
    pub can_remain: bool,
}

/// The calls among `code` that the source makes on the line.
pub(super) fn on_line(
    inquiry: &Inquiry,
    body: &Body,
    code: impl Iterator<Item = InstId>,
) -> Vec<Call> {
    let (module, survivors): (&Module, _) = (&inquiry.build.module, survivors(inquiry.build));
    let call = |inst| {
        let call = body.call(module, inst)?;
        let location = module.metadata.location(body[inst].location?)?;
        let is_real = location.line == inquiry.question.line && !call.name.starts_with(b"llvm.");
        is_real.then(|| Call {
            column: location.column.into(),
            callee: String::from_utf8_lossy(call.name).into_owned(),
            can_remain: call.function.is_none_or(|id| module.body(id).is_none())
                || survivors.contains(call.name),
        })
    };
    code.filter_map(call).collect()
}

impl Call {
    /// Whether the stock object calls the callee without a line, and never on ours.
    /// The line table does not tell, since a jump can be left with the call's very location.
    pub fn is_made_without_line(&self, inquiry: &Inquiry) -> bool {
        let build = inquiry.build;
        let references = fs::read(build.object_path())
            .ok()
            .and_then(|object| references_to(&object, &self.callee));
        let lines: Vec<_> = (references.iter().flatten())
            .filter_map(|(function, offset)| line_at(&build.object, function, *offset))
            .collect();
        lines.contains(&0) && !lines.contains(&inquiry.question.line)
    }
}

fn line_at(object: &DebugInfo, function: &str, offset: u64) -> Option<u32> {
    let symbol = object
        .symbols()
        .iter()
        .find(|symbol| symbol.name == function)?;
    Some(
        object
            .frames_at(symbol.addresses.start + offset)
            .first()?
            .position
            .line,
    )
}
