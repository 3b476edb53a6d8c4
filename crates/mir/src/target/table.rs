//! Reads a generated table. Each line is a keyword and its fields:
//!
//! ```text
//! index LLVM_MAJOR NUMBER OFFSET_BITS SIZE_BITS NAME
//! register NAME ROOT OFFSET_BITS SIZE_BITS DWARF_NUMBER
//! tuple NAME REGISTER...
//! mask NAME PRESERVED_REGISTER...
//! opcodes PROPERTY OPCODE...
//! moves SHAPE BITS OPCODE...
//! ```

use std::str::FromStr;

use hashbrown::HashMap;

use super::shape::Shape;
use super::{Register, Root};

const WELL_FORMED: &str = "the generated table is well formed";

/// What is known about an opcode. One that is not in the table has no property.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Opcode {
    /// Control never goes on to the next instruction.
    pub is_barrier: bool,
    pub is_call: bool,
    /// It becomes no bytes, so it changes nothing, whatever it claims to define.
    pub is_meta: bool,
    pub is_terminator: bool,
    pub may_store: bool,
    pub(super) moves: Option<(Shape, u16)>,
}

#[derive(Debug, Default)]
pub(super) struct RootFacts {
    /// Narrowest first.
    pub parts: Vec<(Register, &'static str)>,
    /// Sizes in bits with their numbers, narrowest first.
    pub dwarf_numbers: Vec<(u16, u16)>,
}

#[derive(Debug, Default)]
pub(super) struct Table {
    pub roots: Vec<RootFacts>,
    pub registers: HashMap<&'static [u8], Register>,
    pub tuples: HashMap<&'static [u8], Vec<Register>>,
    pub masks: HashMap<&'static [u8], Vec<Register>>,
    pub indices: HashMap<(u32, u32), (u16, u16)>,
    pub opcodes: HashMap<&'static [u8], Opcode>,
}

impl Table {
    pub fn parse(text: &'static str) -> Self {
        let (mut table, mut roots) = (Self::default(), HashMap::new());
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["index", major, index, offset, size, _] => {
                    table.indices.insert(
                        (number(major), number(index)),
                        (number(offset), number(size)),
                    );
                }
                ["register", name, root, offset, size, dwarf] => {
                    let next = Root(roots.len() as u16);
                    let root = *roots.entry(root).or_insert(next);
                    // A register in no class has no size; it has no parts either.
                    let size_bits = if size == "0" { 32 } else { number(size) };
                    let register = Register {
                        root,
                        offset_bits: number(offset),
                        size_bits,
                    };
                    table.add_register(name, register, dwarf.parse().ok());
                }
                ["tuple", name, ref parts @ ..] => {
                    table.tuples.insert(name.as_bytes(), table.all(parts));
                }
                ["mask", name, ref preserved @ ..] => {
                    table.masks.insert(name.as_bytes(), table.all(preserved));
                }
                ["opcodes", property, ref names @ ..] => {
                    table.update(names, |opcode| match property {
                        "barrier" => opcode.is_barrier = true,
                        "call" => opcode.is_call = true,
                        "meta" => opcode.is_meta = true,
                        "store" => opcode.may_store = true,
                        "terminator" => opcode.is_terminator = true,
                        _ => unreachable!("{WELL_FORMED}"),
                    })
                }
                ["moves", shape, bits, ref names @ ..] => {
                    let moves = Some((Shape::named(shape).expect(WELL_FORMED), number(bits)));
                    table.update(names, |opcode| opcode.moves = moves);
                }
                _ => unreachable!("{WELL_FORMED}"),
            }
        }
        for root in &mut table.roots {
            root.parts.sort_by_key(|(part, _)| part.size_bits);
            root.dwarf_numbers.sort_unstable();
        }
        table
    }

    pub fn root(&self, name: &str) -> Root {
        self.registers[name.as_bytes()].root
    }

    fn add_register(&mut self, name: &'static str, register: Register, dwarf_number: Option<u16>) {
        self.roots.resize_with(
            self.roots.len().max(register.root.index() + 1),
            RootFacts::default,
        );
        let root = &mut self.roots[register.root.index()];
        root.parts.push((register, name));
        root.dwarf_numbers
            .extend(dwarf_number.map(|number| (register.size_bits, number)));
        self.registers.insert(name.as_bytes(), register);
    }

    fn all(&self, names: &[&str]) -> Vec<Register> {
        names
            .iter()
            .map(|name| self.registers[name.as_bytes()])
            .collect()
    }

    fn update(&mut self, names: &[&'static str], change: impl Fn(&mut Opcode)) {
        for name in names {
            change(self.opcodes.entry(name.as_bytes()).or_default());
        }
    }
}

fn number<T: FromStr>(text: &str) -> T {
    text.parse().ok().expect(WELL_FORMED)
}
