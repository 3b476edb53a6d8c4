//! Reads a debug instruction as a statement: this part of this variable is that computation on
//! those terms. A claim agrees with a record if the computations are equal and so are the terms.

use dbgkeep_ir::MdId;
use dbgkeep_ir::debug::expression::{Expression, Fragment, Op};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::addresses::Point;
use super::operands::Operands;
use super::subject::Subject;
use super::term::Term;
use crate::{DebugValue, Instruction, Kind, MachineFunction};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Computation {
    /// `Op::Arg(0)` pushes the next term.
    ops: Vec<Op>,
    yields_address: bool,
    tag_offset: Option<u64>,
}

/// Equal computations have equal numbers.
#[derive(Clone, Debug)]
pub(super) struct Meaning {
    pub computation: u32,
    pub terms: SmallVec<[Term; 1]>,
}

#[derive(Debug)]
pub(super) struct Statement {
    pub node: MdId,
    /// Numbers the variable in one inlined copy.
    pub variable: u32,
    pub fragment: Option<Fragment>,
    /// What it assigns, if it is a record; inside, `None` for "unavailable".
    pub assigns: Option<Option<Meaning>>,
    /// What a debugger will make of it, if that is to be proved.
    pub claims: Option<Meaning>,
}

impl Statement {
    pub fn overlaps(&self, fragment: Option<Fragment>) -> bool {
        self.fragment
            .zip(fragment)
            .is_none_or(|(ours, theirs)| ours.overlaps(theirs))
    }
}

pub(super) struct Statements {
    /// By block and instruction.
    all: Vec<Vec<Option<Box<Statement>>>>,
    /// LLVM never corrects a location as the frame comes down, and saying so each time helps no one.
    pub forgives_epilogues: bool,
}

impl Statements {
    #[inline]
    pub fn at(&self, (block, index): Point) -> Option<&Statement> {
        self.all[block][index].as_deref()
    }
}

pub(super) fn read_all(subject: &Subject, is_ours: bool) -> Statements {
    let function = subject.function;
    let mut reader = Reader {
        subject,
        is_ours,
        operands: Operands::new(subject),
        variables: HashMap::new(),
        computations: HashMap::new(),
    };
    let mut of_block = |block: usize| {
        let count = function.blocks[block].instructions.len();
        (0..count)
            .map(|index| reader.statement((block, index)).map(Box::new))
            .collect()
    };
    let all = (0..function.blocks.len()).map(&mut of_block).collect();
    Statements {
        all,
        forgives_epilogues: !is_ours,
    }
}

struct Reader<'a> {
    subject: &'a Subject<'a>,
    is_ours: bool,
    operands: Operands<'a>,
    variables: HashMap<(MdId, Option<MdId>), u32>,
    computations: HashMap<Computation, u32>,
}

impl Reader<'_> {
    fn statement(&mut self, point: Point) -> Option<Statement> {
        let Subject {
            function, module, ..
        } = *self.subject;
        let instruction = self.subject.instruction(point);
        let value = function.debug_value(instruction)?;
        let (node, expression) = (
            function.node(value.variable)?,
            function.expression(value.expression)?,
        );
        let inlined_at = module
            .metadata
            .location(function.node(instruction.location?)?)?
            .inlined_at;
        let next = self.variables.len() as u32;
        let variable = *self.variables.entry((node, inlined_at)).or_insert(next);
        let fragment = expression.fragment();
        let size_bits = fragment
            .map(|it| it.size_bits)
            .or_else(|| module.node(node).size_bits());

        let is_claim = instruction.kind != Kind::DebugInstrRef;
        let claims = is_claim
            .then(|| self.meaning(point, value, expression, size_bits, false))
            .flatten();
        let is_derived = match self.is_ours {
            true => instruction.is_derived(),
            false => is_claim && self.looks_derived(point, claims.as_ref(), variable == next),
        };
        let assigns =
            (!is_derived).then(|| self.meaning(point, value, expression, size_bits, true));
        Some(Statement {
            node,
            variable,
            fragment,
            assigns,
            claims,
        })
    }

    /// With instruction references, LLVM's own records name a register only for an argument, and
    /// never a spill slot. Its pass restates constants and stack addresses, which changes nothing.
    /// An "unavailable" may be of either kind; taking it for derived can only hide a fault.
    fn looks_derived(
        &self,
        (block, index): Point,
        claim: Option<&Meaning>,
        is_first: bool,
    ) -> bool {
        let (function, instruction) = (
            self.subject.function,
            self.subject.instruction((block, index)),
        );
        let before = &function.blocks[block].instructions[..index];
        let translates = before
            .last()
            .is_some_and(|last| translates(function, last, instruction));
        let is_argument = block == 0 && (is_first || before.iter().all(|it| it.kind != Kind::Code));
        let names_value = |claim: &Meaning| {
            claim
                .terms
                .iter()
                .any(|term| term.atom.size_bits().is_some())
        };
        translates || (claim.is_none_or(names_value) && !is_argument)
    }

    fn meaning(
        &mut self,
        point: Point,
        value: DebugValue,
        expression: &Expression,
        size_bits: Option<u64>,
        is_record: bool,
    ) -> Option<Meaning> {
        let mut ops: Vec<Op> = expression.to_variadic().ops().collect();
        let is_value = ops.contains(&Op::StackValue);
        ops.retain(|op| !matches!(op, Op::StackValue | Op::Fragment(_) | Op::TagOffset(_)));
        let computes = ops
            .iter()
            .any(|op| !matches!(op, Op::Arg(_) | Op::EntryValue(_)));
        let mut yields_address = value.is_indirect || (computes && !is_value);
        if yields_address && !value.is_indirect && ops.last() == Some(&Op::Deref) {
            ops.pop();
        }

        let (mut rest, mut kept, mut terms) = (&ops[..], Vec::new(), SmallVec::<[Term; 1]>::new());
        while let Some(&op) = rest.split_off_first() {
            if let Op::Arg(index) = op {
                let operand = *value.operands.get(usize::try_from(index).ok()?)?;
                terms.push(self.operands.term(point, operand, &mut rest, is_record)?);
            }
            kept.push(if matches!(op, Op::Arg(_)) {
                Op::Arg(0)
            } else {
                op
            });
        }
        let is_one_term = kept.len() == 1 && terms.len() == 1;
        if is_one_term
            && yields_address
            && let Some(contents) = self.operands.load(terms[0], u64::MAX)
        {
            (terms[0], yields_address) = (contents, false);
        }
        // Bits beyond the variable's do not matter, and DWARF computes on words.
        let is_whole = is_one_term && !yields_address && terms[0].addend == 0;
        let needed = if is_whole {
            size_bits.and_then(u64::checked_next_power_of_two)
        } else {
            Some(64)
        };
        terms
            .iter_mut()
            .for_each(|term| term.atom = term.atom.narrowed(needed.unwrap_or(u64::MAX).max(8)));

        let next = self.computations.len() as u32;
        let computation = Computation {
            ops: kept,
            yields_address,
            tag_offset: expression.tag_offset(),
        };
        Some(Meaning {
            computation: *self.computations.entry(computation).or_insert(next),
            terms,
        })
    }
}

/// LLVM's pass follows each `DBG_INSTR_REF` with a `DBG_VALUE_LIST`, unless its scope has no code.
pub(super) fn has_translated_references(function: &MachineFunction) -> bool {
    let pairs = function
        .blocks
        .iter()
        .flat_map(|block| block.instructions.array_windows());
    let translated = pairs
        .filter(|[first, next]| translates(function, first, next))
        .count();
    2 * translated
        > function
            .instructions()
            .filter(|it| it.kind == Kind::DebugInstrRef)
            .count()
}

fn translates(function: &MachineFunction, first: &Instruction, next: &Instruction) -> bool {
    let variable = |it| function.debug_value(it).map(|value| value.variable);
    (first.kind, next.kind) == (Kind::DebugInstrRef, Kind::DebugValueList)
        && variable(first) == variable(next)
}
