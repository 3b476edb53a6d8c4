//! Builds the `DBG_VALUE` for a piece whose terms are in known spots.

use dbgkeep_ir::debug::expression::{Expression, Fragment, Op};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::formula::{Formula, Term};
use super::places::{Home, Place};
use super::problem::Problem;
use crate::frame::Base;
use crate::target::{Architecture, Register, Root};
use crate::{DebugValue, Instruction, MachineFunction, Operand, Symbol};

/// Where one term is read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Spot {
    Constant,
    /// A register, now or at entry.
    Register(Place),
    Slot(Place, Base, i64),
    Address(Base, i64),
}

/// A formula with a spot for each of its terms.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Location {
    pub formula: u32,
    pub spots: SmallVec<[Spot; 2]>,
}

/// What a term adds to the expression after its operand is pushed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Access {
    Direct,
    /// The low bits of a register.
    Register {
        is_entry_value: bool,
        size_bits: u16,
        writer_masks: bool,
    },
    Slot {
        offset_bytes: i64,
        size_bits: u16,
    },
    Offset(i64),
}

/// All that an expression depends on: formula, accesses, fragment and the piece's size.
type Spelling = (u32, SmallVec<[Access; 2]>, Option<Fragment>, Option<u64>);

#[derive(Default)]
pub(super) struct Renderer {
    expressions: HashMap<Spelling, (Symbol, bool)>,
    registers: HashMap<Register, Operand>,
}

impl Renderer {
    /// Without a location, the instruction says that the piece is unavailable.
    pub fn render(
        &mut self,
        function: &mut MachineFunction,
        problem: &Problem,
        piece: u32,
        location: Option<&Location>,
    ) -> Instruction {
        let piece = &problem.records.pieces[piece as usize];
        let formula = location.map(|location| &problem.records.formulas[location.formula as usize]);
        let (mut operands, mut accesses) = (SmallVec::<[Operand; 2]>::new(), SmallVec::new());
        for (&term, &spot) in formula
            .zip(location)
            .into_iter()
            .flat_map(|(it, at)| it.terms.iter().zip(&at.spots))
        {
            let (operand, access) = self.operand(function, problem, term, spot);
            operands.push(operand);
            accesses.push(access);
        }
        if location.is_none() {
            operands.push(Operand::NoRegister);
        }
        let spelling = (
            location.map_or(u32::MAX, |it| it.formula),
            accesses,
            piece.fragment,
            piece.size_bits,
        );
        let (expression, is_indirect) =
            *self
                .expressions
                .entry(spelling)
                .or_insert_with_key(|(_, accesses, ..)| {
                    let spelled = formula.map(|formula| spell(formula, accesses, piece.size_bits));
                    let (expression, is_indirect) = spelled.unwrap_or_default();
                    (
                        function.add_expression(expression.with_fragment(piece.fragment)),
                        is_indirect,
                    )
                });
        let value = DebugValue {
            variable: piece.variable,
            expression,
            is_indirect,
            operands: &operands,
        };
        let mut instruction = function.new_debug_value(value, piece.location);
        instruction.flags.derived = true;
        instruction
    }

    fn operand(
        &mut self,
        function: &mut MachineFunction,
        problem: &Problem,
        term: Term,
        spot: Spot,
    ) -> (Operand, Access) {
        let target = problem.places.target;
        let whole = |base: Base| target.whole(base.root(target));
        let bits = |root: Root, place: Place| Register {
            root,
            offset_bits: place.lane().offset_bits(),
            size_bits: place.lane().size_bits(),
        };
        let (register, access) = match (term, spot) {
            (Term::Constant(operand), _) => return (operand, Access::Direct),
            (_, Spot::Address(base, offset_bytes)) => (whole(base), Access::Offset(offset_bytes)),
            (_, Spot::Slot(place, base, offset_bytes)) => (
                whole(base),
                Access::Slot {
                    offset_bytes,
                    size_bits: place.lane().size_bits(),
                },
            ),
            (_, Spot::Register(place))
                if let home @ (Home::Register(root) | Home::Entry(root)) =
                    problem.places.home(place.container()) =>
            {
                // `$eax` has no DWARF number, so the writer takes `$rax` and masks it. `$w0` has one.
                let writer_masks = target.architecture == Architecture::X86_64
                    && target.whole(root).size_bits == 64;
                let (is_entry_value, size_bits) =
                    (matches!(home, Home::Entry(_)), place.lane().size_bits());
                (
                    bits(root, place),
                    Access::Register {
                        is_entry_value,
                        size_bits,
                        writer_masks,
                    },
                )
            }
            _ => unreachable!("a spot is of its term's kind"),
        };
        let operand = self.registers.entry(register).or_insert_with(|| {
            let name = target
                .name(register)
                .expect("only places that have a name are chosen");
            Operand::Register {
                name: function.add_symbol(format!("${name}").as_bytes()),
                is_defined: false,
            }
        });
        (*operand, access)
    }
}

/// The expression, without its fragment, and whether the `DBG_VALUE` is indirect.
fn spell(formula: &Formula, accesses: &[Access], piece_bits: Option<u64>) -> (Expression, bool) {
    let tag = formula.tag_offset.map(Op::TagOffset);
    if formula.is_bare() {
        match accesses[0] {
            // The variable is the slot's contents, so a debugger can take its address and set it.
            Access::Slot {
                offset_bytes,
                size_bits,
            } if size_bits > 64 || piece_bits.is_none_or(|it| it == size_bits.into()) => {
                return (
                    Op::offset(offset_bytes).into_iter().chain(tag).collect(),
                    true,
                );
            }
            Access::Register {
                is_entry_value,
                size_bits,
                ..
            } if tag.is_none()
                && (size_bits >= 64
                    || piece_bits.is_none_or(|it| it <= size_bits.into() || it > 64)) =>
            {
                return (
                    Expression::new(is_entry_value.then_some(Op::EntryValue(1))),
                    false,
                );
            }
            Access::Direct | Access::Offset(0) if tag.is_none() => return Default::default(),
            _ => {}
        }
    }
    let (mut ops, mut tag) = (Vec::new(), tag);
    for &step in &formula.steps {
        ops.extend(Some(step).filter(|_| !(formula.is_single() && step == Op::Arg(0))));
        if let Op::Arg(term) = step {
            push_access(&mut ops, accesses[term as usize]);
            // An entry value that the record had must stay first.
            ops.extend(tag.take_if(|_| !matches!(formula.steps.get(1), Some(Op::EntryValue(_)))));
        }
    }
    ops.extend(tag);
    ops.extend((formula.is_stack_value || formula.is_bare()).then_some(Op::StackValue));
    (Expression::new(ops), formula.is_indirect)
}

fn push_access(ops: &mut Vec<Op>, access: Access) {
    match access {
        Access::Direct => {}
        Access::Offset(offset_bytes) => ops.extend(Op::offset(offset_bytes)),
        Access::Slot {
            offset_bytes,
            size_bits,
        } => {
            ops.extend(Op::offset(offset_bytes));
            ops.push(if size_bits == 64 {
                Op::Deref
            } else {
                Op::DerefSize(u64::from(size_bits / 8))
            });
        }
        Access::Register {
            is_entry_value,
            size_bits,
            writer_masks,
        } => {
            ops.extend(is_entry_value.then_some(Op::EntryValue(1)));
            // The value may have been copied into a register whose other bits are anything.
            if size_bits < 64 && !writer_masks {
                ops.extend([Op::Constu((1 << size_bits) - 1), Op::And]);
            }
        }
    }
}
