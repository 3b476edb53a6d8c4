//! Reads a function's body: block labels, their lists, and bundles of instructions.

use hashbrown::HashSet;

use super::ReadError;
use super::error::Parsed;
use super::scan::{comma_separated, find_outside, leading_number, lines, offset_in, quoted, word};
use crate::model::{Block, Instruction, Kind, MachineFunction, Operand, Position, Span};

pub(super) const DERIVED_NOTE: &str = "; derived";

pub(super) fn read(function: &mut MachineFunction, body: &[u8], first_line: u32) -> Parsed<()> {
    function.text.reserve(body.len());
    let mut reader = Reader {
        function,
        line: &[],
        line_number: 0,
        bundle: None,
    };
    for (line_number, line) in (first_line..).zip(lines(body)) {
        (reader.line, reader.line_number) = (line, line_number);
        let mut rest = line.trim_ascii();
        while !rest.is_empty() && rest[0] != b';' {
            rest = reader.item(rest)?.trim_ascii_start();
        }
    }
    reader.expect_no_bundle()?;
    check_block_numbers(function)
}

pub(super) struct Reader<'r> {
    pub function: &'r mut MachineFunction,
    line: &'r [u8],
    line_number: u32,
    /// Where the open bundle's `{` is.
    bundle: Option<Position>,
}

impl<'r> Reader<'r> {
    /// The position of a slice of the current line.
    pub fn position(&self, part: &[u8]) -> Position {
        Position {
            line: self.line_number,
            column: offset_in(self.line, part) as u32 + 1,
        }
    }

    pub fn error(&self, part: &[u8], message: impl Into<String>) -> ReadError {
        ReadError::new(self.position(part), message)
    }

    /// Splits `text` where `is_end` first holds outside brackets and quotes.
    #[inline]
    pub fn split(
        &self,
        text: &'r [u8],
        is_end: impl Fn(&[u8]) -> bool,
    ) -> Parsed<(&'r [u8], &'r [u8])> {
        let end = find_outside(text, is_end).map_err(|at| {
            self.error(
                &text[at..],
                format!("this {} has no partner", quoted(&text[at..=at])),
            )
        })?;
        Ok((text[..end].trim_ascii_end(), &text[end..]))
    }

    pub fn keep(&mut self, text: &[u8]) -> Span {
        let start = self.function.text.len();
        self.function.text.extend_from_slice(text);
        Span::new(start..start + text.len())
    }

    fn block(&mut self, at: &[u8]) -> Parsed<&mut Block> {
        let position = self.position(at);
        let message = "a body begins with a block's label, such as `bb.0:`";
        self.function
            .blocks
            .last_mut()
            .ok_or_else(|| ReadError::new(position, message))
    }

    fn expect_no_bundle(&self) -> Parsed<()> {
        self.bundle.map_or(Ok(()), |open| {
            Err(ReadError::new(open, "this bundle has no `}`"))
        })
    }

    /// Reads a label, a list, a brace or an instruction, and returns the rest of the line.
    fn item(&mut self, text: &'r [u8]) -> Parsed<&'r [u8]> {
        match text {
            [b'b', b'b', b'.', ..] => return self.label(text),
            [b'}', rest @ ..] if self.bundle.take().is_some() => return Ok(rest),
            [b'/', b'*', ..] => {
                if let Some(end) = memchr::memmem::find(text, b"*/") {
                    return Ok(&text[end + 2..]);
                }
            }
            [b's' | b'l', ..] if matches!(word(text).0, b"successors" | b"liveins") => {
                return self.list(text);
            }
            _ => {}
        }
        let (text, rest) = self.split(text, |rest| matches!(rest[0], b';' | b'{' | b'}'))?;
        let mut instruction = self.instruction(text)?;
        instruction.flags.bundled = self.bundle.is_some();
        instruction.flags.derived =
            rest == DERIVED_NOTE.as_bytes() && instruction.kind != Kind::Code;
        self.block(text)?.instructions.push(instruction);
        let Some(inside) = rest.strip_prefix(b"{") else {
            return Ok(rest);
        };
        self.expect_no_bundle()?;
        self.bundle = Some(self.position(rest));
        Ok(inside)
    }

    fn label(&mut self, text: &'r [u8]) -> Parsed<&'r [u8]> {
        self.expect_no_bundle()?;
        let (label, rest) = self.split(text, |rest| matches!(rest[0], b':' | b';'))?;
        let (Some((number, _)), [b':', rest @ ..]) = (leading_number(&label[3..]), rest) else {
            return Err(self.error(text, "expected a block's label, such as `bb.0:`"));
        };
        let attributes = word(label).1.trim_ascii_start().strip_prefix(b"(");
        let attributes = attributes
            .and_then(|text| text.strip_suffix(b")"))
            .unwrap_or_default();
        let has = |name: &[u8]| comma_separated(attributes).any(|attribute| attribute == name);
        let block = Block {
            number,
            position: self.position(text),
            is_landing_pad: has(b"landing-pad"),
            is_funclet_entry: has(b"ehfunclet-entry"),
            heading: vec![self.keep(label)],
            ..Block::default()
        };
        self.function.blocks.push(block);
        Ok(rest)
    }

    fn list(&mut self, text: &'r [u8]) -> Parsed<&'r [u8]> {
        let (text, rest) = self.split(text, |rest| rest[0] == b';')?;
        let (keyword, items) = word(text);
        let items = items.trim_ascii_start().strip_prefix(b":");
        let items = items
            .ok_or_else(|| self.error(text, format!("expected `:` after {}", quoted(keyword))))?;
        if !self.block(text)?.instructions.is_empty() {
            return Err(self.error(
                text,
                format!("{} must come before the instructions", quoted(keyword)),
            ));
        }
        if keyword == b"successors" {
            let number = |item: &[u8]| match item.strip_prefix(b"%bb.").and_then(leading_number) {
                Some((number, _)) => Ok(number),
                None => Err(self.error(item, "expected a block, such as `%bb.1`")),
            };
            let numbers = comma_separated(items)
                .map(number)
                .collect::<Parsed<Vec<_>>>()?;
            self.block(text)?
                .successors
                .get_or_insert_default()
                .extend(numbers);
        } else if let Some(item) = comma_separated(items).find(|item| !item.starts_with(b"$")) {
            return Err(self.error(item, "expected a register, such as `$rdi`"));
        }
        let span = self.keep(text);
        self.block(text)?.heading.push(span);
        Ok(rest)
    }
}

/// llc shows a node that only the machine code refers to as an address, `<0x55d0...>`. Nothing can
/// be said of a variable or label that has such a record, so all of its records go.
pub(super) fn drop_unnamed_variables(function: &mut MachineFunction) {
    let mut blocks = std::mem::take(&mut function.blocks);
    let variable = |it: &Instruction| function.debug_value(it).map(|value| value.variable);
    let is_unreadable = |it: &Instruction| it.kind != Kind::Code && it.flags.had_address;
    let all = blocks.iter().flat_map(|block| &block.instructions);
    let lost: HashSet<_> = all.filter(|it| is_unreadable(it)).map(variable).collect();
    if !lost.is_empty() {
        let is_lost = |it: &Instruction| variable(it).is_some_and(|it| lost.contains(&Some(it)));
        for block in &mut blocks {
            block
                .instructions
                .retain(|it| !is_unreadable(it) && !is_lost(it));
        }
    }
    function.blocks = blocks;
}

fn check_block_numbers(function: &MachineFunction) -> Parsed<()> {
    let mut numbers = HashSet::with_capacity(function.blocks.len());
    if let Some(twin) = function
        .blocks
        .iter()
        .find(|block| !numbers.insert(block.number))
    {
        return Err(ReadError::new(
            twin.position,
            format!("`bb.{}` is defined twice", twin.number),
        ));
    }
    let check = |number: u32, position| match numbers.contains(&number) {
        true => Ok(()),
        false => Err(ReadError::new(
            position,
            format!("the function has no block `bb.{number}`"),
        )),
    };
    for block in &function.blocks {
        block
            .successors
            .iter()
            .flatten()
            .try_for_each(|&number| check(number, block.position))?;
        for instruction in &block.instructions {
            for operand in function.operands(instruction) {
                if let Operand::Block(number) = *operand {
                    check(number, instruction.position)?;
                }
            }
        }
    }
    Ok(())
}
