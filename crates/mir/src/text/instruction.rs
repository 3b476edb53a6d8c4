//! Reads one instruction: `DEFINITIONS = FLAGS OPCODE OPERANDS, EXTRAS :: MEMORY OPERANDS`.

use memchr::memmem;

use super::body::Reader;
use super::error::Parsed;
use super::operand::{is_register_flag, slot};
use super::scan::{comma_separated, find_outside, leading_number, number, quoted, word};
use crate::model::{Flags, Instruction, Kind, SlotAccess, Span};

const FLAGS: [&[u8]; 23] = [
    b"frame-setup",
    b"frame-destroy",
    b"nuw",
    b"nsw",
    b"exact",
    b"nofpexcept",
    b"nnan",
    b"ninf",
    b"nsz",
    b"arcp",
    b"contract",
    b"afn",
    b"reassoc",
    b"nomerge",
    b"unpredictable",
    b"noconvergent",
    b"nneg",
    b"disjoint",
    b"nusw",
    b"samesign",
    b"inbounds",
    b"lr-split",
    b"fast",
];

impl<'r> Reader<'r> {
    pub fn instruction(&mut self, text: &'r [u8]) -> Parsed<Instruction> {
        let first_operand = self.function.operands.len();
        let mut flags = Flags::default();
        let (mut opcode, mut rest) = word(self.definitions(text)?);
        while opcode.first().is_some_and(u8::is_ascii_lowercase) && FLAGS.contains(&opcode) {
            flags.frame_setup |= opcode == b"frame-setup";
            flags.frame_destroy |= opcode == b"frame-destroy";
            (opcode, rest) = word(rest.trim_ascii_start());
        }
        if !opcode
            .first()
            .is_some_and(|byte| byte.is_ascii_alphabetic() || *byte == b'_')
        {
            return Err(self.error(opcode, "expected an instruction"));
        }
        let mut instruction = Instruction {
            kind: Kind::of(opcode),
            opcode: self.function.add_symbol(opcode),
            location: None,
            number: 0,
            position: self.position(text),
            flags,
            operands: Span::default(),
            accesses: Span::default(),
            text: Span::default(),
        };
        let is_directive = opcode == b"CFI_INSTRUCTION";
        let memory = self.operands(rest, &mut instruction, is_directive)?;
        instruction.operands = Span::new(first_operand..self.function.operands.len());
        if let Some(memory) = memory {
            instruction.flags.has_memory_operands = true;
            instruction.accesses = self.memory_operands(memory)?;
        }
        instruction.text = match memchr::memchr(b'<', text) {
            None => self.keep(text),
            // llc prints a directive's label, but reads none.
            Some(start) if is_directive => {
                let length = memchr::memchr(b'>', &text[start..]).map_or(0, |end| end + 1);
                self.keep(&[&text[..start], &text[start + length..]].concat())
            }
            Some(_) => {
                instruction.flags.had_address = memmem::find(text, b"<0x").is_some();
                self.keep(&repaired(text, instruction.position.line))
            }
        };
        Ok(instruction)
    }

    /// Reads the registers before `=`, if there is one, and returns what follows it.
    fn definitions(&mut self, text: &'r [u8]) -> Parsed<&'r [u8]> {
        let first = word(text).0;
        if !matches!(text, [b'$' | b'%', ..]) && first != b"_" && !is_register_flag(first) {
            return Ok(text);
        }
        let (registers, [b'=', rest @ ..]) = self.split(text, |rest| rest[0] == b'=')? else {
            return Err(self.error(
                text,
                "expected `=` and an instruction after these registers",
            ));
        };
        for register in comma_separated(registers) {
            let operand = self.register(register, true);
            let operand = operand.ok_or_else(|| self.error(register, "expected a register"))?;
            self.function.operands.push(operand);
        }
        Ok(rest.trim_ascii_start())
    }

    /// Reads up to `::`, and returns what follows it.
    fn operands(
        &mut self,
        text: &'r [u8],
        instruction: &mut Instruction,
        is_directive: bool,
    ) -> Parsed<Option<&'r [u8]>> {
        let mut rest = text.trim_ascii_start();
        while !rest.is_empty() {
            if let Some(memory) = rest.strip_prefix(b"::") {
                return Ok(Some(memory));
            }
            let (item, after) =
                self.split(rest, |rest| matches!(rest, [b',', ..] | [b':', b':', ..]))?;
            rest = after.strip_prefix(b",").unwrap_or(after).trim_ascii_start();
            let (keyword, value) = word(item);
            let value = value.trim_ascii_start();
            match keyword {
                b"debug-location" if memchr::memchr(b'<', value).is_some() => {}
                b"debug-location" if value.starts_with(b"!") || value.starts_with(b"distinct") => {
                    instruction.location = Some(self.function.add_symbol(value));
                }
                b"debug-location" => {
                    return Err(self.error(value, "expected a location, such as `!7`"));
                }
                b"debug-instr-number" => {
                    instruction.number =
                        number(value).ok_or_else(|| self.error(value, "expected a number"))?;
                }
                b"pre-instr-symbol"
                | b"post-instr-symbol"
                | b"heap-alloc-marker"
                | b"pcsections"
                | b"mmra"
                | b"cfi-type"
                | b"deactivation-symbol" => {}
                _ if is_directive => {}
                _ => {
                    let operand = self.operand(item)?;
                    self.function.operands.push(operand);
                }
            }
        }
        Ok(None)
    }

    fn memory_operands(&mut self, text: &'r [u8]) -> Parsed<Span> {
        let first = self.function.accesses.len();
        for operand in comma_separated(text) {
            let [b'(', inside @ .., b')'] = operand else {
                let message = format!(
                    "expected a memory operand in parentheses, not {}",
                    quoted(operand)
                );
                return Err(self.error(operand, message));
            };
            let access = comma_separated(inside).next().and_then(slot_access);
            if let Some(access) = access {
                self.expect_slot(access.slot, operand)?;
                self.function.accesses.push(access);
            }
        }
        Ok(Span::new(first..self.function.accesses.len()))
    }
}

/// Reads `store (s64) into %stack.2 + 8` and the like. `None` if it is about other memory.
fn slot_access(text: &[u8]) -> Option<SlotAccess> {
    let (before, place) = text.split_at(memchr::memchr(b'%', text)?);
    let (slot, rest) = slot(place)?;
    let offset_bytes = match word(rest).1.trim_ascii() {
        [b'+', digits @ ..] => number(digits.trim_ascii())?,
        [b'-', digits @ ..] => number::<i64>(digits.trim_ascii())?.wrapping_neg(),
        _ => 0,
    };
    let words = || before.split(u8::is_ascii_whitespace);
    let size_bits = match memchr::memrchr(b'(', before) {
        Some(open) => type_bits(&before[open + 1..]),
        None => words()
            .find_map(number::<u32>)
            .and_then(|bytes| bytes.checked_mul(8)),
    };
    Some(SlotAccess {
        slot,
        offset_bytes,
        size_bits,
        stores: words().any(|word| word.starts_with(b"store")),
    })
}

/// The size of `s64` or `<4 x s32>`.
fn type_bits(text: &[u8]) -> Option<u32> {
    let (count, element) = match text.strip_prefix(b"<") {
        Some(vector) => leading_number(vector)
            .and_then(|(count, rest)| Some((count, rest.strip_prefix(b" x ")?)))?,
        None => (1, text),
    };
    leading_number(element.strip_prefix(b"s")?)?
        .0
        .checked_mul(count)
}

/// Mends what llc prints but cannot read: a label without a name, and metadata that it had no
/// number for and shows as an address.
fn repaired(text: &[u8], line: u32) -> Vec<u8> {
    let (mut out, mut rest) = (Vec::with_capacity(text.len()), text);
    while let Some(at) = memchr::memchr2(b'<', b'"', rest) {
        out.extend_from_slice(&rest[..at]);
        rest = &rest[at..];
        if let Some(after) = rest.strip_prefix(b"<mcsymbol >") {
            out.extend_from_slice(format!("<mcsymbol .Lunnamed{line}_{}>", out.len()).as_bytes());
            rest = after;
        } else if rest.starts_with(b"<0x") {
            rest = drop_annotation(&mut out, rest);
        } else {
            let string = (rest[0] == b'"')
                .then(|| memchr::memchr(b'"', &rest[1..]))
                .flatten();
            let (kept, after) = rest.split_at(string.map_or(1, |length| length + 2));
            out.extend_from_slice(kept);
            rest = after;
        }
    }
    out.extend_from_slice(rest);
    out
}

/// Removes the `, !range <0x...>` or the `, debug-location ...` that `rest` continues.
fn drop_annotation<'t>(out: &mut Vec<u8>, rest: &'t [u8]) -> &'t [u8] {
    let location = memmem::rfind(out, b"debug-location ")
        .filter(|&at| memmem::find(&out[at..], b"::").is_none());
    let start = location
        .or_else(|| memchr::memrchr(b'!', out))
        .unwrap_or(out.len());
    let kept = out[..start].trim_ascii_end();
    out.truncate(kept.strip_suffix(b",").unwrap_or(kept).len());
    match location {
        Some(_) => memmem::find(rest, b" ::").map_or(&[], |at| &rest[at..]),
        None => {
            &rest[find_outside(rest, |rest| matches!(rest[0], b',' | b')')).unwrap_or(rest.len())..]
        }
    }
}
