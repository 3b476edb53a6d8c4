//! The editor: changes a function and keeps its uses, phis and debug records in step.
//!
//! A block is one flat list of instructions and records. A [`Position`] names a gap in that list,
//! and every move or removal says what becomes of the debug info.

mod blocks;
mod clone;
mod cursor;
mod items;
mod offset;
mod phis;
mod position;
mod remap;
mod salvage;
mod slots;
mod uses;

use std::cell::OnceCell;
use std::ops::Deref;

pub use cursor::Cursor;
pub use items::{DebugLocation, DebugUses};
#[doc(hidden)]
pub use offset::GepOffset;
pub use position::Position;
pub use remap::Remap;
#[doc(hidden)]
pub use slots::{ArgumentSlot, Placement, SlotRecords, VariableKey};
pub use uses::Use;

use self::uses::UseLists;
use crate::{Body, Call, GlobalId, Inst, InstId, MdId, Module, Symbol, TypeId, Value};

/// Edits one function. It dereferences to the function's [`Body`] for reading.
///
/// Use lists are built when first asked for, and kept exact from then on.
pub struct Editor<'a> {
    module: &'a mut Module,
    body: &'a mut Body,
    use_lists: OnceCell<UseLists>,
    salvage_work: usize,
}

impl Module {
    /// Runs `edit` on a function, which [`Module::body`] does not show meanwhile.
    /// Gives `None` if the function has no body.
    pub fn edit<T>(
        &mut self,
        function: GlobalId,
        edit: impl FnOnce(&mut Editor<'_>) -> T,
    ) -> Option<T> {
        self.with_body(function, |module, body| {
            edit(&mut Editor::new(module, body))
        })
    }

    /// Runs `edit` on each function that has a body, in order.
    pub fn edit_each(&mut self, mut edit: impl FnMut(GlobalId, &mut Editor<'_>)) {
        let functions: Vec<GlobalId> = self.definitions().map(|(id, _)| id).collect();
        for function in functions {
            self.edit(function, |editor| edit(function, editor));
        }
    }
}

impl<'a> Editor<'a> {
    /// An editor for a body that is not in the module, such as a new one.
    pub fn new(module: &'a mut Module, body: &'a mut Body) -> Self {
        Self {
            module,
            body,
            use_lists: OnceCell::new(),
            salvage_work: 0,
        }
    }

    /// The module, from which the function's body is taken out while it is edited.
    pub fn module(&self) -> &Module {
        self.module
    }

    /// For adding types, constants, metadata and globals.
    pub fn module_mut(&mut self) -> &mut Module {
        self.module
    }

    /// The body as it is now. The editor also dereferences to it.
    pub fn body(&self) -> &Body {
        self.body
    }

    /// The type of any value that the function can use.
    #[inline]
    pub fn type_of(&self, value: impl Into<Value>) -> TypeId {
        self.body.type_of(self.module, value.into())
    }

    /// The parts of a `call`, an `invoke` or a `callbr`.
    #[inline]
    pub fn call(&self, inst: InstId) -> Option<Call<'_>> {
        self.body.call(self.module, inst)
    }

    /// For changing an instruction's opcode, flags, type or location.
    pub fn inst_mut(&mut self, inst: InstId) -> &mut Inst {
        &mut self.body[inst]
    }

    /// Names an argument, a block or an instruction. The empty name removes its name.
    pub fn set_name(&mut self, value: impl Into<Value>, name: impl AsRef<[u8]>) {
        self.body.set_name(value, name.as_ref());
    }

    /// Sets or removes an attachment other than `!dbg`.
    pub fn set_attachment(&mut self, inst: InstId, kind: Symbol, node: Option<MdId>) {
        self.body.set_attachment(inst, kind, node);
    }

    /// The constant of integer type `ty`, with `value` wrapped to its width.
    pub fn integer(&mut self, ty: TypeId, value: i128) -> Value {
        self.module.integer(ty, value).into()
    }

    /// The `poison` of a type.
    pub fn poison(&mut self, ty: TypeId) -> Value {
        self.module.poison(ty).into()
    }
}

impl Deref for Editor<'_> {
    type Target = Body;

    #[inline]
    fn deref(&self) -> &Body {
        self.body
    }
}
