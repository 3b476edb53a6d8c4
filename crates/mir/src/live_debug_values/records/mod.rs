//! What a function's debug records assign.
//!
//! A *piece* is a variable, or a fragment of one, in one inlined copy. A *cell* follows one value:
//! a tracked term of a piece, or a numbered instruction's result.

mod horizons;
mod reader;

use std::ops::Range;

use dbgkeep_ir::debug::expression::Fragment;
use dbgkeep_ir::{MdId, Module};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::formula::{Formula, Term};
use super::places::{Lanes, Place, Places};
use super::values::Point;
use crate::frame::Base;
use crate::scopes::{ScopeId, Scopes};
use crate::target::Decoder;
use crate::{Cfg, MachineFunction, Symbol};

pub(super) struct Piece {
    pub variable: Symbol,
    /// That of its first record.
    pub location: Option<Symbol>,
    pub fragment: Option<Fragment>,
    pub size_bits: Option<u64>,
    pub scope: ScopeId,
    /// At least one, so that a piece without tracked terms has a cell for its formula.
    pub cells: Range<u32>,
    /// The other pieces that an assignment to this one ends.
    pub overlaps: Vec<u32>,
}

pub(super) struct Record {
    pub point: Point,
    pub piece: u32,
    /// `None` if the record says "unavailable", or we cannot follow it.
    pub formula: Option<u32>,
    /// One for each tracked term.
    pub sources: SmallVec<[Source; 1]>,
    /// The frame's register that it names, if it names just one.
    pub base: Option<Base>,
    /// It means nothing, or something else, to the DWARF writer until we restate it.
    pub needs_restating: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Source {
    Place(Place),
    /// Scheduling can put a reference before the instruction that it names.
    Value {
        cell: u32,
        is_early: bool,
    },
}

pub(super) struct Definition {
    pub point: Point,
    pub cell: u32,
    pub place: Option<Place>,
}

#[derive(Default)]
pub(super) struct Records {
    pub pieces: Vec<Piece>,
    /// In layout order, as are the definitions.
    pub records: Vec<Record>,
    pub definitions: Vec<Definition>,
    pub formulas: Vec<Formula>,
    /// The values' cells come first.
    pub value_count: u32,
    /// The piece of each cell after those.
    pub owners: Vec<u32>,
    /// For a value's cell, the cells that an early reference may leave waiting for it.
    pub waiting: HashMap<u32, Vec<u32>>,
    /// For each cell, the rank of the first block from which no later one needs it.
    pub horizons: Vec<u32>,
    /// The records that hold from the function's first byte.
    pub opening: Vec<usize>,
    /// Those that any record needs.
    pub lanes: Lanes,
}

impl Records {
    pub fn new(
        module: &Module,
        function: &MachineFunction,
        decoder: &Decoder,
        places: &Places,
        cfg: &Cfg,
        scopes: &mut Scopes,
    ) -> Self {
        let (mut found, pieces) = reader::read(module, function, decoder, places, cfg, scopes);
        found.definitions.sort_by_key(|definition| definition.point);
        found.find_overlaps(pieces);
        found.number_cells();
        found.find_opening(function, decoder);
        found.horizons = horizons::find(&found, cfg, scopes);
        found
    }

    pub fn piece_of(&self, cell: u32) -> Option<u32> {
        Some(self.owners[cell.checked_sub(self.value_count)? as usize])
    }

    fn find_overlaps(&mut self, pieces: HashMap<PieceKey, u32>) {
        let bits = |fragment: Option<Fragment>| {
            fragment.map_or((0, u64::MAX), |it| {
                (it.offset_bits, it.offset_bits.saturating_add(it.size_bits))
            })
        };
        let mut all: Vec<_> = pieces
            .into_iter()
            .map(|(key, id)| ((key.0, key.1), bits(key.2), id))
            .collect();
        all.sort_unstable();
        for (index, &(variable, (_, end), id)) in all.iter().enumerate() {
            for &(.., other) in all[index + 1..]
                .iter()
                .take_while(|next| next.0 == variable && next.1.0 < end)
            {
                self.pieces[id as usize].overlaps.push(other);
                self.pieces[other as usize].overlaps.push(id);
            }
        }
    }

    /// A record on a frame index that opened the function now follows the prologue. It is what
    /// shows an argument on the stack at a breakpoint on the first instruction.
    fn find_opening(&mut self, function: &MachineFunction, decoder: &Decoder) {
        let instructions = function.blocks[0].instructions.iter();
        let before_code =
            instructions.take_while(|it| it.is_frame_setup() || decoder.opcode(it).is_meta);
        let after_prologue = before_code
            .clone()
            .take_while(|it| !it.is_frame_setup())
            .count() as u32..before_code.count() as u32;
        let mut is_assigned = vec![false; self.pieces.len()];
        for (index, record) in self
            .records
            .iter()
            .enumerate()
            .take_while(|(_, it)| it.point < (0, after_prologue.end))
        {
            let terms = record
                .formula
                .map(|formula| &self.formulas[formula as usize].terms[..]);
            if after_prologue.contains(&record.point.1)
                && !is_assigned[record.piece as usize]
                && matches!(terms, Some([Term::Address(..)]))
            {
                self.opening.push(index);
            }
            for &piece in self.pieces[record.piece as usize]
                .overlaps
                .iter()
                .chain([&record.piece])
            {
                is_assigned[piece as usize] = true;
            }
        }
    }

    fn number_cells(&mut self) {
        let mut counts = vec![1; self.pieces.len()];
        for record in &self.records {
            counts[record.piece as usize] = record.sources.len().max(counts[record.piece as usize]);
        }
        for (id, (piece, count)) in (0..).zip(self.pieces.iter_mut().zip(counts)) {
            let first = self.value_count + self.owners.len() as u32;
            piece.cells = first..first + count as u32;
            self.owners.extend(std::iter::repeat_n(id, count));
        }
        for record in &self.records {
            for (waiter, source) in self.pieces[record.piece as usize]
                .cells
                .clone()
                .zip(&record.sources)
            {
                if let Source::Value {
                    cell,
                    is_early: true,
                } = *source
                {
                    self.waiting.entry(cell).or_default().push(waiter);
                }
            }
        }
    }
}

/// A variable, the call that it was inlined at, and a fragment.
type PieceKey = (MdId, Option<MdId>, Option<Fragment>);
