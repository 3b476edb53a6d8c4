//! A function's code in a linked file, apart from where the link has put things.

use std::ops::Range;

use dbgkeep_dwarf::edit::Address;

use super::code::decode;
use super::compare::settled_by_link;
use super::link::Link;
use super::object::Object;

pub struct Outline {
    /// With zeros for the addresses.
    pub bytes: Vec<u8>,
    /// What it calls or jumps to outside itself, in the order of the instructions.
    pub callees: Vec<Link>,
    /// The same for the addresses that it uses as values.
    pub values: Vec<Link>,
}

impl Outline {
    pub fn of(object: &Object, code: &Range<Address>) -> Option<Self> {
        let length = (code.end - code.start) as usize;
        let mut outline = Self {
            bytes: object.elf.bytes_from(code.start)?.get(..length)?.to_vec(),
            callees: Vec::new(),
            values: Vec::new(),
        };
        for field in settled_by_link(object.elf, code.start, length)? {
            outline.bytes.get_mut(field)?.fill(0);
        }
        for instruction in decode(object, code)? {
            match instruction.is_transfer() && instruction.target().is_some() {
                true => outline.callees.extend(instruction.links()),
                false => outline.values.extend(instruction.links()),
            }
        }
        Some(outline)
    }
}
