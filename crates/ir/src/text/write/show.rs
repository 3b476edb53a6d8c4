//! Single things as text, for messages. All of it is printable ASCII, as the writer escapes the rest.

use super::printer::{Printer, Shared};
use super::slots::Slots;
use crate::{Body, ConstId, GlobalId, Item, MdId, Module, Predecessors, TypeId, Value};

/// `i32`.
pub fn ty(module: &Module, id: TypeId) -> String {
    text(module, |printer| _ = printer.ty(id))
}

/// `i32 7`.
pub fn constant(module: &Module, id: ConstId) -> String {
    text(module, |printer| _ = printer.typed_constant(id))
}

/// `@main`.
pub fn global(module: &Module, id: GlobalId) -> String {
    text(module, |printer| {
        _ = printer.name("@", module.global(id).name)
    })
}

/// `!7`, or the node itself if it has no number.
pub fn reference(module: &Module, id: MdId) -> String {
    text(module, |printer| _ = printer.node_reference(id))
}

/// `!DILocation(line: 1, scope: !7)`.
pub fn node(module: &Module, id: MdId) -> String {
    text(module, |printer| _ = printer.node_content(id))
}

/// Spells the values of one body. Making one costs a walk over the body.
pub struct BodyText<'m> {
    module: &'m Module,
    slots: Slots<'m>,
    predecessors: Predecessors,
}

impl<'m> BodyText<'m> {
    pub fn new(module: &'m Module, body: &'m Body) -> Self {
        Self {
            module,
            slots: Slots::new(body),
            predecessors: body.predecessors(),
        }
    }

    /// `%x`.
    pub fn value(&self, value: impl Into<Value>) -> String {
        text(self.module, |printer| {
            _ = printer.value(&self.slots, value.into())
        })
    }

    /// An instruction or a record, without its indentation.
    pub fn item(&self, item: impl Into<Item>) -> String {
        let line = text(self.module, |printer| {
            printer.item(&self.slots, item.into(), false, &self.predecessors)
        });
        line.trim_start().to_owned()
    }
}

fn text(module: &Module, print: impl FnOnce(&mut Printer<'_>)) -> String {
    let shared = Shared::new(module);
    let mut printer = Printer::new(&shared);
    print(&mut printer);
    String::from_utf8_lossy(&printer.out).into_owned()
}
