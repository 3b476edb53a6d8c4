//! Reads each debug instruction into a piece, a formula and the sources of its terms.

use dbgkeep_ir::Module;
use dbgkeep_ir::debug::expression::Expression;
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{Definition, Piece, PieceKey, Record, Records, Source};
use crate::live_debug_values::formula::{Formula, Input};
use crate::live_debug_values::places::{Lane, Places};
use crate::live_debug_values::values::{Numbered, Point, Reference};
use crate::scopes::Scopes;
use crate::target::Decoder;
use crate::{Cfg, DebugValue, Instruction, Kind, MachineFunction, Operand, Symbol};

/// The records as they stand, and the number of each piece.
pub(super) fn read(
    module: &Module,
    function: &MachineFunction,
    decoder: &Decoder,
    places: &Places,
    cfg: &Cfg,
    scopes: &mut Scopes,
) -> (Records, HashMap<PieceKey, u32>) {
    let mut reader = Reader {
        module,
        function,
        decoder,
        places,
        cfg,
        numbered: Numbered::new(function, decoder, places),
        found: Records::default(),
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
    (reader.found, reader.pieces)
}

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
