//! The names of a body's arguments, blocks and instructions.
//!
//! Names need not be unique: the writer adds a suffix where two collide, and numbers the
//! values that have none.

use std::num::NonZeroU32;

use crate::{Body, Value};

/// Where a name's text starts; its length stands in the four bytes before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NameId(NonZeroU32);

#[derive(Clone, Debug, Default)]
pub(crate) struct Names(Vec<u8>);

impl Names {
    /// The empty name is no name.
    #[inline]
    pub fn add(&mut self, text: &[u8]) -> Option<NameId> {
        if text.is_empty() {
            return None;
        }
        self.0.extend_from_slice(&(text.len() as u32).to_le_bytes());
        let id = NonZeroU32::new(self.0.len() as u32).map(NameId);
        self.0.extend_from_slice(text);
        id
    }

    #[inline]
    pub fn text(&self, name: NameId) -> &[u8] {
        let (before, text) = self.0.split_at(name.0.get() as usize);
        let length = before.last_chunk().expect("a name follows its length");
        &text[..u32::from_le_bytes(*length) as usize]
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl Body {
    /// The name of an argument, a block or an instruction, without the `%`.
    #[inline]
    pub fn name(&self, value: impl Into<Value>) -> Option<&[u8]> {
        let name = match value.into() {
            Value::Inst(inst) => self.insts[inst].name,
            Value::Argument(argument) => self.arguments[argument].name,
            Value::Block(block) => self.blocks[block].name,
            Value::Constant(_) | Value::Metadata(_) => None,
        };
        Some(self.names.text(name?))
    }

    /// Names an argument, a block or an instruction. The empty name removes its name.
    pub fn set_name(&mut self, value: impl Into<Value>, name: &[u8]) {
        let name = self.names.add(name);
        self.changes.names = true;
        match value.into() {
            Value::Inst(inst) => self.insts[inst].name = name,
            Value::Argument(argument) => self.arguments[argument].name = name,
            Value::Block(block) => self.blocks[block].name = name,
            Value::Constant(_) | Value::Metadata(_) => {}
        }
    }
}
