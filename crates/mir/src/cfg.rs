//! A function's control flow. Blocks are named by their place in the layout.

use dbgkeep_ir::graph::Graph;
use hashbrown::HashMap;
use smallvec::SmallVec;

use crate::target::Decoder;
use crate::{Block, Kind, MachineFunction, Operand};

pub type Cfg = Graph<usize>;

pub fn control_flow(function: &MachineFunction, decoder: &Decoder) -> Cfg {
    let numbers = function.blocks.iter().map(|block| block.number);
    let places: HashMap<u32, usize> = numbers.zip(0..).collect();
    let successors = |(index, block): (usize, &Block)| -> SmallVec<[usize; 4]> {
        if let Some(numbers) = &block.successors {
            return numbers.iter().map(|number| places[number]).collect();
        }
        let goes_on = index + 1 < function.blocks.len() && falls_through(block, decoder);
        let targets = branch_targets(function, block).map(|number| places[&number]);
        targets.chain(goes_on.then_some(index + 1)).collect()
    };
    Cfg::new(function.blocks.iter().enumerate().map(successors))
}

fn branch_targets(function: &MachineFunction, block: &Block) -> impl Iterator<Item = u32> {
    let operands = block
        .instructions
        .iter()
        .flat_map(|it| function.operands(it));
    operands.filter_map(|operand| match *operand {
        Operand::Block(number) => Some(number),
        _ => None,
    })
}

fn falls_through(block: &Block, decoder: &Decoder) -> bool {
    let last = block.instructions.iter().rfind(|it| it.kind == Kind::Code);
    last.is_none_or(|last| !decoder.opcode(last).is_barrier)
}
