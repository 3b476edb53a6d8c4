//! Gives the words of one function their meaning on a target.

use super::{Opcode, Register, Root, Target};
use crate::{Instruction, MachineFunction, Operand};

/// A target's facts, looked up once for each word of one function.
#[derive(Debug)]
pub struct Decoder {
    pub target: &'static Target,
    words: Vec<Word>,
}

#[derive(Debug)]
enum Word {
    Other,
    Register(Register),
    Tuple(&'static [Register]),
    Opcode(Opcode),
    /// For each root, how many of its low bits are preserved.
    Mask(Box<[u16]>),
}

impl Decoder {
    pub fn new(target: &'static Target, function: &MachineFunction) -> Self {
        let words = function
            .symbols
            .all()
            .map(|symbol| word(target, function.text(symbol)));
        Self {
            target,
            words: words.collect(),
        }
    }

    #[inline]
    pub fn opcode(&self, instruction: &Instruction) -> Opcode {
        match self.words.get(instruction.opcode.index()) {
            Some(&Word::Opcode(opcode)) => opcode,
            _ => Opcode::default(),
        }
    }

    /// The register that an operand names, unless it is a tuple.
    #[inline]
    pub fn register(&self, operand: Operand) -> Option<Register> {
        let Operand::Register { name, .. } = operand else {
            return None;
        };
        match self.words.get(name.index())? {
            &Word::Register(register) => Some(register),
            _ => None,
        }
    }

    /// Every root that the function names, some more than once.
    pub fn roots(&self) -> impl Iterator<Item = Root> {
        self.words
            .iter()
            .flat_map(Word::registers)
            .map(|register| register.root)
    }

    /// The registers that an instruction changes, besides those that its mask does not preserve.
    ///
    /// A call leaves the stack pointer as it was, although it claims to define it.
    #[inline]
    pub fn defined(
        &self,
        function: &MachineFunction,
        instruction: &Instruction,
    ) -> impl Iterator<Item = Register> {
        let opcode = self.opcode(instruction);
        let operands = if opcode.is_meta {
            &[]
        } else {
            function.operands(instruction)
        };
        let registers = operands.iter().flat_map(|operand| match *operand {
            Operand::Register {
                name,
                is_defined: true,
            } => self.words[name.index()].registers(),
            _ => &[],
        });
        registers
            .copied()
            .filter(move |it| !(opcode.is_call && it.root == self.target.stack_pointer))
    }

    /// The instruction's register mask. One that the target does not have preserves nothing.
    #[inline]
    pub fn mask(&self, function: &MachineFunction, instruction: &Instruction) -> Option<Mask<'_>> {
        function.operands(instruction).iter().find_map(|operand| {
            let Operand::Mask(name) = operand else {
                return None;
            };
            let preserved_bits = match &self.words[name.index()] {
                Word::Mask(bits) => &bits[..],
                _ => &[],
            };
            Some(Mask {
                preserved_bits,
                stack_pointer: self.target.stack_pointer,
            })
        })
    }
}

/// What a call preserves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mask<'d> {
    preserved_bits: &'d [u16],
    stack_pointer: Root,
}

impl Mask<'_> {
    #[inline]
    pub fn preserves(self, register: Register) -> bool {
        let kept = self.preserved_bits.get(register.root.index());
        register.root == self.stack_pointer || kept.is_some_and(|&bits| register.end_bits() <= bits)
    }
}

impl Word {
    #[inline]
    fn registers(&self) -> &[Register] {
        match self {
            Self::Register(register) => std::slice::from_ref(register),
            Self::Tuple(registers) => registers,
            _ => &[],
        }
    }
}

fn word(target: &'static Target, text: &[u8]) -> Word {
    let table = &target.table;
    match text {
        [b'!' | b'@', ..] => Word::Other,
        [b'$', name @ ..] => match (target.register(name), table.tuples.get(name)) {
            (Some(register), _) => Word::Register(register),
            (_, parts) => parts.map_or(Word::Other, |parts| Word::Tuple(parts)),
        },
        _ if let Some(&opcode) = table.opcodes.get(text) => Word::Opcode(opcode),
        _ if let Some(preserved) = table.masks.get(text) => mask(target, preserved.iter().copied()),
        _ if let Some(list) = text.strip_prefix(b"CustomRegMask") => {
            let names = list.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
            mask(target, names.filter_map(|name| target.register(name)))
        }
        _ => Word::Other,
    }
}

fn mask(target: &Target, preserved: impl Iterator<Item = Register>) -> Word {
    let mut bits = vec![0; target.root_count()];
    for register in preserved.filter(|register| register.offset_bits == 0) {
        bits[register.root.index()] = register.size_bits.max(bits[register.root.index()]);
    }
    Word::Mask(bits.into())
}
