//! A fix that is no rule, since the IR has no fault: it works around what SafeStack will do to it.

use dbgkeep_ir::edit::Position;
use dbgkeep_ir::{GlobalId, Module, RecordId, RecordKind, Value};

/// SafeStack turns a slot into an offset from a pointer that it loads in the entry block, and at -O0
/// a declare of that in any other block is dropped. For a static slot the block makes no difference.
///
/// Returns how many declares it moved.
pub fn hoist_safe_stack_declares(module: &mut Module) -> usize {
    let is_protected = |id: &GlobalId| {
        module
            .global(*id)
            .as_function()
            .is_some_and(|it| module.has_attribute(it.attributes.function, "safestack"))
    };
    let functions: Vec<_> = module
        .definitions()
        .map(|it| it.0)
        .filter(is_protected)
        .collect();
    let mut count = 0;
    for function in functions {
        module.edit(function, |editor| {
            let Some(entry) = editor.entry_block() else {
                return;
            };
            let is_late = |&id: &RecordId| {
                let slot = editor[id].single_value().and_then(Value::as_inst);
                editor[id].kind == RecordKind::Declare
                    && editor.block_of(id) != Some(entry)
                    && slot.is_some_and(|it| editor.is_static_alloca(it))
            };
            for record in editor.records().filter(is_late).collect::<Vec<_>>() {
                editor.move_record(record, Position::BeforeTerminator(entry));
                count += 1;
            }
        });
    }
    count
}
