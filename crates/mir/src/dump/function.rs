//! The blocks and edges of a dumped machine function.

use hashbrown::HashMap;

use super::instruction::{Instruction, leading_number};

/// A block's place in the layout, and an instruction's in the block.
pub type Position = (usize, usize);

pub struct MachineDump<'t> {
    /// In layout order.
    pub blocks: Vec<Vec<Instruction<'t>>>,
    /// The N of each block's `bb.N`.
    pub block_numbers: Vec<u32>,
    pub successors: Vec<Vec<usize>>,
    /// The `debug-instr-number`s and `DBG_PHI` numbers that exist.
    pub numbers: HashMap<u32, Position>,
    /// Those among them that belong to a `PHI`.
    pub phi_numbers: Vec<u32>,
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

    pub fn at(&self, (block, index): Position) -> Instruction<'t> {
        self.blocks[block][index]
    }

    /// In layout order, debug records included.
    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'t>> {
        self.blocks.iter().flatten().copied()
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

/// Dumps made during register allocation start each line with a slot index and a tab.
fn without_slot_index(line: &str) -> &str {
    match line.split_once('\t') {
        Some((index, rest)) if index.len() < 12 && !index.contains(' ') => rest,
        _ => line,
    }
}
