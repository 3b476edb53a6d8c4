//! Reads a function's debug records into what they assign.
//!
//! A *piece* is a variable, or a fragment of one, in one inlined copy. A *cell* follows one value:
//! a tracked term of a piece, or a numbered instruction's result.

use std::ops::Range;

use dbgkeep_ir::debug::expression::{Expression, Fragment};
use dbgkeep_ir::{MdId, Module};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::formula::{Formula, Input, Term};
use super::horizons;
use super::places::{Lane, Lanes, Place, Places};
use super::values::{Numbered, Point, Reference};
use crate::frame::Base;
use crate::scopes::{ScopeId, Scopes};
use crate::target::Decoder;
use crate::{Cfg, DebugValue, Instruction, Kind, MachineFunction, Operand, Symbol};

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
        let mut reader = Reader {
            module,
            function,
            decoder,
            places,
            cfg,
            numbered: Numbered::new(function, decoder, places),
            found: Self::default(),
            pieces: HashMap::new(),
            formulas: HashMap::new(),
            values: HashMap::new(),
            first_definitions: Vec::new(),
        };
        for (block, each) in (0..).zip(&function.blocks) {
            for (index, instruction) in (0..).zip(&each.instructions) {
                reader.read((block, index), instruction, scopes);
            }
        }
        let Reader {
            mut found, pieces, ..
        } = reader;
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

struct Reader<'a> {
    module: &'a Module,
    function: &'a MachineFunction,
    decoder: &'a Decoder,
    places: &'a Places,
    cfg: &'a Cfg,
    numbered: Numbered<'a>,
    found: Records,
    pieces: HashMap<PieceKey, u32>,
    formulas: HashMap<Formula, u32>,
    values: HashMap<Reference, u32>,
    /// For each value, the rank and index of its first definition.
    first_definitions: Vec<Option<(u32, u32)>>,
}

impl Reader<'_> {
    fn read(&mut self, point: Point, instruction: &Instruction, scopes: &mut Scopes) -> Option<()> {
        let value = self.function.debug_value(instruction)?;
        let expression = self.function.expression(value.expression)?;
        let piece = self.piece(value.variable, expression, instruction.location, scopes)?;
        let is_zero = |&it: &Operand| {
            self.decoder
                .register(it)
                .is_some_and(|it| Some(it.root) == self.places.target.zero)
        };
        let needs_restating =
            instruction.kind == Kind::DebugInstrRef || value.operands.iter().any(is_zero);
        let mut bases = value.operands.iter().filter_map(|&it| {
            self.places
                .layout
                .base_in_record(self.decoder.register(it)?.root)
        });
        let base = bases
            .next()
            .filter(|&first| bases.all(|other| other == first));
        let assigned = self.assigned(point, value, expression, piece);
        let (formula, sources) = assigned.map_or((None, SmallVec::new()), |(formula, sources)| {
            (Some(formula), sources)
        });
        self.found.records.push(Record {
            point,
            piece,
            formula,
            sources,
            base,
            needs_restating,
        });
        Some(())
    }

    fn piece(
        &mut self,
        symbol: Symbol,
        expression: &Expression,
        location: Option<Symbol>,
        scopes: &mut Scopes,
    ) -> Option<u32> {
        let (variable, fragment) = (self.function.node(symbol)?, expression.fragment());
        let inlined_at = self
            .module
            .metadata
            .location(self.function.node(location?)?)?
            .inlined_at;
        let id = self
            .pieces
            .entry((variable, inlined_at, fragment))
            .or_insert_with(|| {
                let node = self.module.node(variable);
                self.found.pieces.push(Piece {
                    variable: symbol,
                    location,
                    fragment,
                    size_bits: fragment.map(|it| it.size_bits).or_else(|| node.size_bits()),
                    scope: scopes.find(node.scope().unwrap_or(node).id(), inlined_at),
                    cells: 0..0,
                    overlaps: Vec::new(),
                });
                self.found.pieces.len() as u32 - 1
            });
        Some(*id)
    }

    fn assigned(
        &mut self,
        point: Point,
        value: DebugValue,
        expression: &Expression,
        piece: u32,
    ) -> Option<(u32, SmallVec<[Source; 1]>)> {
        let is_entry_value = expression.is_entry_value();
        let mut references = SmallVec::<[Reference; 2]>::new();
        let input = |&operand: &Operand| match operand {
            Operand::Reference {
                instruction,
                operand,
            } => {
                references.push(self.numbered.resolve(instruction, operand)?);
                Some(Input::Numbered(
                    references.len() - 1,
                    references.last()?.size_bits,
                ))
            }
            Operand::Immediate(_) | Operand::Other(_) => Some(Input::Constant(operand)),
            Operand::Register { .. } if is_entry_value => Some(Input::Constant(operand)),
            _ => self.register_input(operand),
        };
        let inputs = value
            .operands
            .iter()
            .map(input)
            .collect::<Option<SmallVec<[_; 2]>>>()?;
        if is_entry_value && !references.is_empty() {
            return None;
        }
        let size_bits = self.found.pieces[piece as usize].size_bits;
        let (formula, origins) = Formula::of(
            expression,
            value.is_indirect,
            &inputs,
            size_bits,
            self.places,
        )?;
        let source = |(input, size_bits): (Input, u16)| match input {
            Input::Bits(bits) => Some(Source::Place(
                bits.container
                    .place(self.lane(bits.offset_bits, size_bits)?),
            )),
            Input::Numbered(index, _) => Some(self.value(references[index], size_bits, point)),
            Input::Constant(_) | Input::Base(_) => None,
        };
        let sources = origins.into_iter().map(source).collect::<Option<_>>()?;
        let id = self.formulas.entry(formula).or_insert_with_key(|formula| {
            self.found.formulas.push(formula.clone());
            self.found.formulas.len() as u32 - 1
        });
        Some((*id, sources))
    }

    fn register_input(&self, operand: Operand) -> Option<Input> {
        let register = self.decoder.register(operand)?;
        if Some(register.root) == self.places.target.zero {
            return Some(Input::Constant(Operand::Immediate(0)));
        }
        let base = self
            .places
            .layout
            .base_in_record(register.root)
            .filter(|_| register.size_bits == 64);
        base.map(Input::Base)
            .or_else(|| self.places.of_register(register).map(Input::Bits))
    }

    fn lane(&mut self, offset_bits: u64, size_bits: u16) -> Option<Lane> {
        let lane = Lane::exactly(offset_bits, size_bits.into())?;
        // A copy of `$ah` lands in a low byte.
        let landing = if offset_bits == 0 {
            lane
        } else {
            Lane::LOW_BYTE
        };
        self.found.lanes = self.found.lanes.with(lane).with(landing);
        Some(lane)
    }

    fn value(&mut self, mut reference: Reference, size_bits: u16, (block, index): Point) -> Source {
        reference.size_bits = size_bits.into();
        let cell = *self
            .values
            .entry(reference)
            .or_insert(self.found.value_count);
        if cell == self.found.value_count {
            self.found.value_count += 1;
            let definitions: SmallVec<[_; 2]> = self.numbered.definitions(reference).collect();
            let order =
                |&((block, index), _): &(Point, _)| Some((self.cfg.rank(block as usize)?, index));
            self.first_definitions
                .push(definitions.iter().filter_map(order).min());
            for (point, bits) in definitions {
                let bits = bits.filter(|bits| bits.size_bits == reference.size_bits);
                let place = bits.and_then(|bits| {
                    Some(
                        bits.container
                            .place(self.lane(bits.offset_bits, size_bits)?),
                    )
                });
                self.found
                    .definitions
                    .push(Definition { point, cell, place });
            }
        }
        let here = self.cfg.rank(block as usize).map(|rank| (rank, index));
        Source::Value {
            cell,
            is_early: here < self.first_definitions[cell as usize],
        }
    }
}
