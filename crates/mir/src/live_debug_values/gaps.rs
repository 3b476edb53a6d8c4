//! Finds the variables that LLVM's pass loses only because a block lies outside their scope.
//!
//! LLVM carries a variable through the blocks of its record's scope, and through those that have no
//! line. We solve the problem with and without that restriction, and compare.

use std::collections::VecDeque;

use dbgkeep_ir::{MdId, Module};
use hashbrown::HashSet;

use super::find::Finder;
use super::flow::{self, Solution};
use super::problem::Problem;
use super::{has_records, too_many_locations};
use crate::frame::FrameLayout;
use crate::scopes::ScopeId;
use crate::target::Decoder;
use crate::{Block, Instruction, MachineFunction, MirFile, Position, Refusal};

/// A variable whose value is known in a block of its scope, where LLVM gives it no location.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ScopeGap {
    pub variable: MdId,
    /// Its first record.
    pub position: Position,
    /// The place in the layout of a block outside the scope, at which LLVM drops it.
    pub gap_block: usize,
    /// That of the first block that goes without it.
    pub lost_block: usize,
}

/// The gaps of a function from before or after LLVM's pass, one for each variable. Ours leaves none.
pub fn scope_gaps(file: &MirFile, function: &MachineFunction) -> Result<Vec<ScopeGap>, Refusal> {
    let decoder = file.final_decoder(function)?;
    if !has_records(function) {
        return Ok(Vec::new());
    }
    gaps(&file.module, function, &decoder).ok_or_else(|| too_many_locations(function))
}

fn gaps(module: &Module, function: &MachineFunction, decoder: &Decoder) -> Option<Vec<ScopeGap>> {
    let mut problem = Problem::new(
        module,
        function,
        decoder,
        FrameLayout::new(module, function, decoder),
    );
    let reach = Reach::new(module, function, &mut problem);
    let problem = &problem;
    let passes = |block, piece| reach.passes(problem, block, piece);
    let (ours, restricted) = (
        flow::solve(problem, |_, _| true)?,
        flow::solve(problem, passes)?,
    );

    let (mut found, mut reported, mut finder) = (Vec::new(), HashSet::new(), Finder::new(problem));
    for &block in problem.cfg.order() {
        let instructions = &function.blocks[block].instructions;
        let Some(first_code) = instructions
            .iter()
            .position(|it| !decoder.opcode(it).is_meta)
        else {
            continue;
        };
        let records = &problem.records.records;
        let leading = records[records.partition_point(|it| it.point < (block as u32, 0))..].iter();
        let leading = leading.take_while(|it| it.point < (block as u32, first_code as u32));
        let pieces = &problem.records.pieces;
        let restated: HashSet<u32> = leading
            .flat_map(|it| {
                pieces[it.piece as usize]
                    .overlaps
                    .iter()
                    .copied()
                    .chain([it.piece])
            })
            .collect();
        let (incoming, kept) = (
            ours.incoming(problem, block),
            restricted.incoming(problem, block),
        );
        finder.walker.enter(&incoming);
        finder.bases = problem.bases[block].at_entry;
        for piece in problem.pieces_in_scope(&incoming, block) {
            let variable = pieces[piece as usize].variable;
            if !restated.contains(&piece)
                && !reported.contains(&variable)
                && !kept.has(pieces[piece as usize].cells.start)
                && finder
                    .locate(piece, None, None)
                    .is_some_and(|it| finder.is_current(&it))
                && let Some(gap) = nearest_gap(problem, &restricted, passes, block, piece)
            {
                reported.insert(variable);
                found.extend(function.node(variable).map(|variable| ScopeGap {
                    variable,
                    position: reach.first_records[piece as usize],
                    gap_block: gap,
                    lost_block: block,
                }));
            }
        }
    }
    Some(found)
}

/// The blocks through which LLVM carries each piece.
struct Reach {
    has_no_line: Vec<bool>,
    scopes: Vec<Vec<ScopeId>>,
    assigned: HashSet<(usize, u32)>,
    first_records: Vec<Position>,
}

impl Reach {
    fn new(module: &Module, function: &MachineFunction, problem: &mut Problem) -> Self {
        let location = |it: &Instruction| module.metadata.location(function.node(it.location?)?);
        let has_no_line = |block: &Block| {
            block
                .instructions
                .iter()
                .filter_map(location)
                .all(|it| it.line == 0)
        };
        let mut reach = Self {
            has_no_line: function.blocks.iter().map(has_no_line).collect(),
            scopes: vec![Vec::new(); problem.records.pieces.len()],
            assigned: HashSet::new(),
            first_records: Vec::new(),
        };
        for record in &problem.records.records {
            let (block, piece) = (record.point.0 as usize, record.piece as usize);
            let instruction = &function.blocks[block].instructions[record.point.1 as usize];
            let scope =
                location(instruction).map(|it| problem.scopes.find(it.scope, it.inlined_at));
            let known = &mut reach.scopes[piece];
            known.extend(scope.filter(|scope| !known.contains(scope)));
            reach.assigned.insert((block, record.piece));
            // Pieces are numbered in the order of their first records.
            reach
                .first_records
                .extend((piece == reach.first_records.len()).then_some(instruction.position));
        }
        reach
    }

    fn passes(&self, problem: &Problem, block: usize, piece: u32) -> bool {
        self.has_no_line[block]
            || self.scopes[piece as usize]
                .iter()
                .any(|&scope| problem.scopes.covers(scope, block))
            || self.assigned.contains(&(block, piece))
    }
}

/// Walks back from `lost` through the blocks that lack the piece, to one that does not pass it on.
fn nearest_gap(
    problem: &Problem,
    restricted: &Solution,
    passes: impl Fn(usize, u32) -> bool,
    lost: usize,
    piece: u32,
) -> Option<usize> {
    let cell = problem.records.pieces[piece as usize].cells.start;
    let (mut queue, mut seen) = (VecDeque::from([lost]), HashSet::<usize>::from([lost]));
    while let Some(block) = queue.pop_front() {
        for from in problem
            .cfg
            .predecessors(block)
            .iter()
            .copied()
            .filter(|&from| seen.insert(from))
        {
            if !passes(from, piece) {
                return Some(from);
            }
            queue.extend((!restricted.incoming(problem, from).has(cell)).then_some(from));
        }
    }
    None
}
