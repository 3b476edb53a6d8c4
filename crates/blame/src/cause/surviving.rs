//! Tells a line whose code went from one whose code only lost its location.

use dbgkeep_diff::Fault;
use dbgkeep_ir::text;

use super::blame::{Blame, Cause};
use crate::stock::SourceLine;
use crate::verdict::Loss;

pub(crate) fn tell_surviving_code(blame: &mut Blame, line: &SourceLine) {
    let (Cause::Pass(_, loss @ Loss::LineGone), Some(snapshots)) =
        (&mut blame.cause, &blame.snapshots)
    else {
        return;
    };
    let read = |ir: &String| {
        text::read(ir.as_bytes())
            .ok()
            .filter(|it| dbgkeep_passes::check_structure(it).is_ok())
    };
    let [Some(before), Some(after)] = snapshots.each_ref().map(read) else {
        return;
    };
    for change in dbgkeep_diff::diff(&before, &after).changes {
        if let Fault::InstructionWithoutLine { opcode } = change.fault
            && change.line == Some(line.number)
            && change.file.is_some_and(|it| line.is_spelled(it.as_bytes()))
        {
            *loss = Loss::InstructionWithoutLine(opcode);
        }
    }
}
