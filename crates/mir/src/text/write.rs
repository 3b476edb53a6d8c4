//! Writes MIR. Comments are left out; whatever nobody changed is as it was read.

use std::io::Write;

use rayon::prelude::*;

use super::body::DERIVED_NOTE;
use super::numbering::Numbering;
use super::scan::lines;
use super::sites;
use crate::model::{Block, Instruction, Kind, MachineFunction, MirFile, Operand, Symbol};

/// The text of a file, which llc can read even if it cannot read the text that the file came from.
pub fn write(file: &MirFile) -> Vec<u8> {
    let numbering = Numbering::new(file);
    let (mut out, functions): (_, Vec<_>) = rayon::join(
        || module(file, &numbering),
        || {
            file.functions
                .par_iter()
                .map(|it| function(it, &numbering))
                .collect()
        },
    );
    out.reserve(functions.iter().map(Vec::len).sum());
    for function in functions {
        out.extend_from_slice(&function);
    }
    out
}

fn module(file: &MirFile, numbering: &Numbering) -> Vec<u8> {
    let Some(embedded) = &file.embedded else {
        return Vec::new();
    };
    let mut out = b"--- |\n".to_vec();
    out.reserve(embedded.text.len() * 9 / 8);
    for line in lines(embedded.text.trim_ascii_start()).chain(lines(&numbering.definitions)) {
        out.extend_from_slice(b"  ");
        out.extend_from_slice(line);
    }
    out.extend_from_slice(b"...\n");
    out
}

fn function(function: &MachineFunction, numbering: &Numbering) -> Vec<u8> {
    let mut fields = String::from("---\n");
    function.fields.write_block(&mut fields, 0);
    sites::write(function, &mut fields);
    let out = numbering.in_fields(fields).into_bytes();
    let mut writer = Writer {
        function,
        references: numbering.by_symbol(function),
        out,
    };
    writer.out.reserve(function.text.len() * 3 / 2);
    for (index, block) in function.blocks.iter().enumerate() {
        writer.push(if index == 0 {
            b"body:             |\n"
        } else {
            b"\n"
        });
        writer.block(block);
    }
    writer.push(b"...\n");
    writer.out
}

impl MachineFunction {
    /// An instruction as it stands in the text.
    pub fn display(&self, instruction: &Instruction) -> String {
        let mut writer = Writer {
            function: self,
            references: Vec::new(),
            out: Vec::new(),
        };
        writer.instruction(instruction);
        String::from_utf8_lossy(&writer.out).into_owned()
    }
}

struct Writer<'f> {
    function: &'f MachineFunction,
    /// By symbol, what to write for an expression.
    references: Vec<Option<&'f [u8]>>,
    out: Vec<u8>,
}

impl<'f> Writer<'f> {
    fn push(&mut self, text: &[u8]) {
        self.out.extend_from_slice(text);
    }

    fn reference(&self, symbol: Symbol) -> Option<&'f [u8]> {
        *self.references.get(symbol.index())?
    }

    fn block(&mut self, block: &Block) {
        for (index, line) in block.heading.iter().enumerate() {
            self.push(if index == 0 { b"  " } else { b"    " });
            self.push(&self.function.text[line.range()]);
            self.push(if index == 0 { b":\n" } else { b"\n" });
        }
        if block.heading.len() > 1 && !block.instructions.is_empty() {
            self.push(b"\n");
        }
        for (index, instruction) in block.instructions.iter().enumerate() {
            self.push(if instruction.is_bundled() {
                b"      "
            } else {
                b"    "
            });
            self.instruction(instruction);
            let continues = block
                .instructions
                .get(index + 1)
                .is_some_and(Instruction::is_bundled);
            if instruction.is_derived() && !continues {
                self.push(b" ");
                self.push(DERIVED_NOTE.as_bytes());
            }
            self.push(match (instruction.is_bundled(), continues) {
                (false, true) => b" {\n",
                (true, false) => b"\n    }\n",
                _ => b"\n",
            });
        }
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let function = self.function;
        let text = &function.text[instruction.text.range()];
        if text.is_empty() {
            return self.made_instruction(instruction);
        }
        if instruction.kind != Kind::Code
            && let Some(value) = function.debug_value(instruction)
            && let Some(reference) = self.reference(value.expression)
            && let expression = function.text(value.expression)
            && let Some(at) =
                memchr::memchr_iter(b'!', text).find(|&at| text[at..].starts_with(expression))
        {
            return [&text[..at], reference, &text[at + expression.len()..]]
                .into_iter()
                .for_each(|part| self.push(part));
        }
        self.push(text);
    }

    /// Only debug values are made or changed, and they define nothing.
    fn made_instruction(&mut self, instruction: &Instruction) {
        let function = self.function;
        self.push(function.text(instruction.opcode));
        for (index, &operand) in function.operands(instruction).iter().enumerate() {
            self.push(if index == 0 { b" " } else { b", " });
            self.operand(operand).expect("a vector takes any bytes");
        }
        if let Some(location) = instruction.location {
            self.push(b", debug-location ");
            self.push(function.text(location));
        }
    }

    fn operand(&mut self, operand: Operand) -> std::io::Result<()> {
        match operand {
            Operand::Register { name: symbol, .. }
            | Operand::VirtualRegister(symbol)
            | Operand::Mask(symbol)
            | Operand::Metadata(symbol)
            | Operand::Other(symbol) => self
                .out
                .write_all(self.reference(symbol).unwrap_or(self.function.text(symbol))),
            Operand::NoRegister => self.out.write_all(b"$noreg"),
            Operand::Immediate(value) => write!(self.out, "{value}"),
            Operand::Block(number) => write!(self.out, "%bb.{number}"),
            Operand::Slot(slot) => write!(self.out, "{slot}"),
            Operand::Reference {
                instruction,
                operand,
            } => write!(self.out, "dbg-instr-ref({instruction}, {operand})"),
        }
    }
}
