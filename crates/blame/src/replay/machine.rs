//! Reads a machine function as a pass dump shows it.
//!
//! A dump is not MIR: it has no metadata, but spells out each location and variable name. One run
//! gives a dump for every pass, where MIR would take a run for each.

use hashbrown::HashMap;

/// What a record's comment has in front of the line that declares its variable.
pub(super) const DECLARED_LINE: &str = " line no:";

/// A line and a column.
pub(crate) type Point = (u32, u32);

pub(crate) struct MachineDump<'t> {
    /// In layout order.
    pub blocks: Vec<Vec<Instruction<'t>>>,
    /// The N of each block's `bb.N`.
    pub block_numbers: Vec<u32>,
    pub successors: Vec<Vec<usize>>,
    /// The `debug-instr-number`s and `DBG_PHI` numbers that exist, each with its block and index.
    pub numbers: HashMap<u32, (usize, usize)>,
    /// Those among them that belong to a `PHI`.
    pub phi_numbers: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(crate) struct Instruction<'t> {
    /// Up to the location.
    pub code: &'t str,
    /// `a.c:3:7 @[ a.c:9:2 ]`, and for a record ` line no:3`.
    comment: &'t str,
}

impl<'t> MachineDump<'t> {
    pub fn parse(text: &'t str) -> Self {
        let mut dump = Self {
            blocks: Vec::new(),
            block_numbers: Vec::new(),
            successors: Vec::new(),
            numbers: HashMap::new(),
            phi_numbers: Vec::new(),
        };
        let mut positions = HashMap::new();
        for line in text.lines().map(without_slot_index) {
            if let Some(number) = line.strip_prefix("bb.").and_then(leading_number) {
                positions.insert(number as usize, dump.blocks.len());
                dump.blocks.push(Vec::new());
                dump.block_numbers.push(number);
                dump.successors.push(Vec::new());
            } else if line.starts_with("  ") && !dump.blocks.is_empty() {
                dump.add_line(line.trim_start());
            }
        }
        for targets in &mut dump.successors {
            *targets = targets
                .iter()
                .filter_map(|number| positions.get(number).copied())
                .collect();
        }
        dump
    }

    /// `None` if the text is not machine code.
    pub fn function_name(text: &str) -> Option<&str> {
        let heading = text
            .trim_start()
            .strip_prefix("# Machine code for function ")?;
        Some(heading.split_once(": ")?.0)
    }

    fn add_line(&mut self, line: &'t str) {
        let block = self.blocks.len() - 1;
        if let Some(list) = line.strip_prefix("successors: ") {
            let targets = list.split(';').next().unwrap_or(list).split("%bb.");
            self.successors[block] = targets
                .filter_map(leading_number)
                .map(|n| n as usize)
                .collect();
        } else if !line.starts_with("liveins:") && !line.starts_with(['}', ';']) && !line.is_empty()
        {
            let instruction = Instruction::parse(line);
            if let Some(number) = instruction.number() {
                self.numbers
                    .insert(number, (block, self.blocks[block].len()));
                self.phi_numbers
                    .extend((instruction.opcode() == "PHI").then_some(number));
            }
            self.blocks[block].push(instruction);
        }
    }
}

impl<'t> Instruction<'t> {
    fn parse(line: &'t str) -> Self {
        match line.split_once(" debug-location ") {
            Some((code, rest)) => Self {
                code: code.trim_end_matches(','),
                comment: rest.split_once("; ").map_or("", |parts| parts.1),
            },
            None => Self {
                code: line.split(" :: ").next().unwrap_or(line),
                comment: "",
            },
        }
    }

    pub fn opcode(self) -> &'t str {
        let rest = self
            .code
            .split_once(" = ")
            .map_or(self.code, |parts| parts.1);
        let mut words = rest.split(' ');
        words
            .find(|word| word.starts_with(char::is_uppercase))
            .unwrap_or_default()
    }

    pub fn is_debug(self) -> bool {
        self.code.starts_with("DBG_")
    }

    pub fn is_call(self) -> bool {
        self.code.contains("<regmask")
    }

    /// Whether it takes up bytes, and so can be stopped at.
    pub fn is_code(self) -> bool {
        const MARKERS: &[&str] = &[
            "PHI",
            "KILL",
            "IMPLICIT_DEF",
            "CFI_INSTRUCTION",
            "EH_LABEL",
            "LIFETIME_START",
            "LIFETIME_END",
            "FAKE_USE",
        ];
        !self.is_debug() && !MARKERS.contains(&self.opcode())
    }

    pub fn number(self) -> Option<u32> {
        match self.code.strip_prefix("DBG_PHI ") {
            Some(operands) => leading_number(operands.split(", ").nth(1)?),
            None => leading_number(self.code.rsplit_once("debug-instr-number ")?.1),
        }
    }

    /// The file and point of its location, then of each call that it was inlined at.
    pub fn frames(self) -> impl Iterator<Item = (&'t str, Point)> + Clone {
        let location = self.comment.split(DECLARED_LINE).next().unwrap_or_default();
        let frames = location.trim_end_matches([' ', ']']).split(" @[ ");
        frames.filter_map(|frame| {
            let (rest, last) = frame.rsplit_once(':')?;
            let last = last.parse().ok()?;
            let line = rest
                .rsplit_once(':')
                .and_then(|(file, line)| Some((file, line.parse().ok()?)));
            Some(line.map_or((rest, (last, 0)), |(file, line)| (file, (line, last))))
        })
    }

    /// The name and the declaring line of a record's variable.
    pub fn variable(self) -> Option<(&'t str, u32)> {
        let is_record = self.is_debug() && !self.code.starts_with("DBG_LABEL");
        let name = self
            .code
            .split_once("!\"")
            .filter(|_| is_record)?
            .1
            .split('"')
            .next()?;
        Some((
            name,
            leading_number(self.comment.rsplit_once(DECLARED_LINE)?.1)?,
        ))
    }

    /// Whether it is a record that could be any variable's, which one of an unnamed parameter is not.
    pub fn is_obscure_record(self) -> bool {
        self.is_debug()
            && self.references().next().is_some()
            && !self.comment.contains(DECLARED_LINE)
    }

    /// Whether a record describes this bit of its variable.
    pub fn covers(self, bit: u64) -> bool {
        let fragment = || {
            let (offset, size) = self
                .code
                .split_once("DW_OP_LLVM_fragment, ")?
                .1
                .split_once(", ")?;
            Some((
                u64::from(leading_number(offset)?),
                u64::from(leading_number(size)?),
            ))
        };
        fragment().is_none_or(|(offset, size)| (offset..offset + size).contains(&bit))
    }

    /// What a record says that its variable is made from.
    pub fn operands(self) -> impl Iterator<Item = &'t str> {
        let list = match self.code.strip_prefix("DBG_VALUE ") {
            Some(rest) => rest.split(", ").next(),
            None => (self.code.split_once("!DIExpression("))
                .and_then(|(_, rest)| Some(rest.split_once(')')?.1)),
        };
        list.unwrap_or_default()
            .split(", ")
            .filter(|operand| !operand.is_empty())
    }

    /// The instruction numbers that a `DBG_INSTR_REF` refers to.
    pub fn references(self) -> impl Iterator<Item = u32> {
        self.code
            .split("dbg-instr-ref(")
            .skip(1)
            .filter_map(leading_number)
    }
}

/// Dumps made during register allocation start each line with a slot index and a tab.
fn without_slot_index(line: &str) -> &str {
    match line.split_once('\t') {
        Some((index, rest)) if index.len() < 12 && !index.contains(' ') => rest,
        _ => line,
    }
}

fn leading_number(text: &str) -> Option<u32> {
    let end = text
        .find(|c: char| !c.is_ascii_digit())
        .unwrap_or(text.len());
    text[..end].parse().ok()
}
