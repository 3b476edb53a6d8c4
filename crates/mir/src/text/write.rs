//! Writes MIR. Comments are left out; whatever nobody changed is as it was read.

use std::io::Write;

use rayon::prelude::*;

use super::body::DERIVED_NOTE;
use super::scan::lines;
use super::sites;
use crate::model::{Block, Instruction, MachineFunction, MirFile, Operand};

/// The text of a file, which llc can read even if it cannot read the text that the file came from.
pub fn write(file: &MirFile) -> Vec<u8> {
    let (module, functions): (_, Vec<_>) = rayon::join(
        || module(file),
        || file.functions.par_iter().map(function).collect(),
    );
    let mut out = module;
    out.reserve(functions.iter().map(Vec::len).sum());
    for function in functions {
        out.extend_from_slice(&function);
    }
    out
}

fn module(file: &MirFile) -> Vec<u8> {
    let Some(embedded) = &file.embedded else {
        return Vec::new();
    };
    let mut out = b"--- |\n".to_vec();
    out.reserve(embedded.text.len() * 9 / 8);
    for line in lines(embedded.text.trim_ascii_start()) {
        out.extend_from_slice(b"  ");
        out.extend_from_slice(line);
    }
    out.extend_from_slice(b"...\n");
    out
}

fn function(function: &MachineFunction) -> Vec<u8> {
    let mut fields = String::from("---\n");
    function.fields.write_block(&mut fields, 0);
    sites::write(function, &mut fields);
    let mut out = fields.into_bytes();
    out.reserve(function.text.len() * 5 / 4);
    for (index, each) in function.blocks.iter().enumerate() {
        out.extend_from_slice(if index == 0 {
            b"body:             |\n"
        } else {
            b"\n"
        });
        block(function, each, &mut out);
    }
    out.extend_from_slice(b"...\n");
    out
}

fn block(function: &MachineFunction, block: &Block, out: &mut Vec<u8>) {
    for (index, line) in block.heading.iter().enumerate() {
        let (indent, end): (&[u8], &[u8]) = if index == 0 {
            (b"  ", b":\n")
        } else {
            (b"    ", b"\n")
        };
        for part in [indent, &function.text[line.range()], end] {
            out.extend_from_slice(part);
        }
    }
    if block.heading.len() > 1 && !block.instructions.is_empty() {
        out.push(b'\n');
    }
    for (index, instruction) in block.instructions.iter().enumerate() {
        out.extend_from_slice(if instruction.is_bundled() {
            b"      "
        } else {
            b"    "
        });
        function.write_instruction(instruction, out);
        let continues = block
            .instructions
            .get(index + 1)
            .is_some_and(Instruction::is_bundled);
        if instruction.is_derived() && !continues {
            out.push(b' ');
            out.extend_from_slice(DERIVED_NOTE.as_bytes());
        }
        out.extend_from_slice(match (instruction.is_bundled(), continues) {
            (false, true) => b" {\n",
            (true, false) => b"\n    }\n",
            _ => b"\n",
        });
    }
}

impl MachineFunction {
    /// An instruction as it stands in the text.
    pub fn display(&self, instruction: &Instruction) -> String {
        let mut text = Vec::new();
        self.write_instruction(instruction, &mut text);
        String::from_utf8_lossy(&text).into_owned()
    }

    fn write_instruction(&self, instruction: &Instruction, out: &mut Vec<u8>) {
        let text = &self.text[instruction.text.range()];
        if !text.is_empty() {
            return out.extend_from_slice(text);
        }
        // Only debug values are made or changed, and they define nothing.
        out.extend_from_slice(self.text(instruction.opcode));
        for (index, &operand) in self.operands(instruction).iter().enumerate() {
            out.extend_from_slice(if index == 0 { b" " } else { b", " });
            self.write_operand(operand, out)
                .expect("a vector takes any bytes");
        }
        if let Some(location) = instruction.location {
            out.extend_from_slice(b", debug-location ");
            out.extend_from_slice(self.text(location));
        }
    }

    fn write_operand(&self, operand: Operand, out: &mut Vec<u8>) -> std::io::Result<()> {
        match operand {
            Operand::Register { name: symbol, .. }
            | Operand::VirtualRegister(symbol)
            | Operand::Mask(symbol)
            | Operand::Metadata(symbol)
            | Operand::Other(symbol) => out.write_all(self.text(symbol)),
            Operand::NoRegister => out.write_all(b"$noreg"),
            Operand::Immediate(value) => write!(out, "{value}"),
            Operand::Block(number) => write!(out, "%bb.{number}"),
            Operand::Slot(slot) => write!(out, "{slot}"),
            Operand::Reference {
                instruction,
                operand,
            } => {
                write!(out, "dbg-instr-ref({instruction}, {operand})")
            }
        }
    }
}
