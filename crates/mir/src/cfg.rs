//! A function's control flow. Blocks are named by their place in the layout.

use hashbrown::HashMap;
use smallvec::SmallVec;

use crate::target::Decoder;
use crate::{Block, Kind, MachineFunction, Operand};

type Edges = SmallVec<[u32; 4]>;

#[derive(Debug)]
pub struct Cfg {
    successors: Vec<Edges>,
    predecessors: Vec<Edges>,
    order: Vec<u32>,
    ranks: Vec<u32>,
}

impl Cfg {
    const UNREACHABLE: u32 = u32::MAX;

    pub fn new(function: &MachineFunction, decoder: &Decoder) -> Self {
        let places: HashMap<u32, u32> = function
            .blocks
            .iter()
            .map(|block| block.number)
            .zip(0..)
            .collect();
        let count = function.blocks.len();
        let edges = |(index, block): (usize, &Block)| {
            let mut edges: Edges = match &block.successors {
                Some(numbers) => numbers.iter().map(|number| places[number]).collect(),
                None => {
                    let next = (index + 1 < count && falls_through(block, decoder))
                        .then_some(index as u32 + 1);
                    branch_targets(function, block)
                        .map(|number| places[&number])
                        .chain(next)
                        .collect()
                }
            };
            edges.sort_unstable();
            edges.dedup();
            edges
        };
        let successors: Vec<Edges> = function.blocks.iter().enumerate().map(edges).collect();
        let order = reverse_post_order(&successors);
        let (mut predecessors, mut ranks) =
            (vec![Edges::new(); count], vec![Self::UNREACHABLE; count]);
        for (rank, &block) in (0..).zip(&order) {
            ranks[block as usize] = rank;
            for &successor in &successors[block as usize] {
                predecessors[successor as usize].push(block);
            }
        }
        Self {
            successors,
            predecessors,
            order,
            ranks,
        }
    }

    pub fn successors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.successors[block].iter().map(|&block| block as usize)
    }

    /// Those that can be reached.
    pub fn predecessors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.predecessors[block].iter().map(|&block| block as usize)
    }

    /// The blocks that can be reached, in reverse post-order.
    pub fn order(&self) -> impl ExactSizeIterator<Item = usize> {
        self.order.iter().map(|&block| block as usize)
    }

    /// A block's place in [`Self::order`].
    pub fn rank(&self, block: usize) -> Option<u32> {
        Some(self.ranks[block]).filter(|&rank| rank != Self::UNREACHABLE)
    }

    /// Calls `visit` on blocks until none is left whose predecessor changed, as `visit` reports it.
    ///
    /// Each sweep goes forward, so a block with many predecessors is visited once for them all.
    pub(crate) fn settle(&self, mut visit: impl FnMut(usize) -> bool) {
        let mut is_stale = vec![true; self.order.len()];
        let mut restart = Some(0);
        while let Some(first) = restart.take() {
            for rank in first..is_stale.len() {
                let block = self.order[rank] as usize;
                if std::mem::take(&mut is_stale[rank]) && visit(block) {
                    for next in self.successors(block).map(|next| self.ranks[next] as usize) {
                        is_stale[next] = true;
                        if next <= rank {
                            restart = Some(restart.map_or(next, |other: usize| other.min(next)));
                        }
                    }
                }
            }
        }
    }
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

fn reverse_post_order(successors: &[Edges]) -> Vec<u32> {
    let (mut order, mut is_seen) = (
        Vec::with_capacity(successors.len()),
        vec![false; successors.len()],
    );
    // Taking the last successor first keeps the order close to the layout.
    let mut stack: Vec<_> = successors
        .first()
        .map(|edges| (0, edges.iter().rev()))
        .into_iter()
        .collect();
    while let Some((block, edges)) = stack.last_mut() {
        is_seen[*block as usize] = true;
        match edges.find(|&&next| !is_seen[next as usize]) {
            Some(&next) => stack.push((next, successors[next as usize].iter().rev())),
            None => order.extend(stack.pop().map(|(block, _)| block)),
        }
    }
    order.reverse();
    order
}
