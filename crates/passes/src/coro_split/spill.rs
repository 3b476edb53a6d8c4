//! A value that lives across a suspend point, and so is kept in the frame.

use dbgkeep_ir::edit::Editor;
use dbgkeep_ir::{Align, TypeId, Value};

use super::ir::pointer_layout;
use super::shape::Refusal;

/// A field that holds a copy of an SSA value.
pub(super) struct Spill {
    pub value: Value,
    pub ty: TypeId,
    pub size_bytes: u64,
    pub align: Align,
    pub offset_bytes: u64,
}

impl Spill {
    pub fn new(editor: &Editor<'_>, value: Value) -> Result<Self, Refusal> {
        let (module, ty) = (editor.module(), editor.type_of(value));
        let layout = module.layout_of(ty).ok_or(Refusal::Unsized)?;
        // A wide vector must not ask more of the allocator than the source does.
        let align = layout.align.min(pointer_layout(module).align);
        Ok(Self {
            value,
            ty,
            size_bytes: layout.store_bytes,
            align,
            offset_bytes: 0,
        })
    }
}
