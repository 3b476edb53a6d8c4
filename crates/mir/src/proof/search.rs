//! The backward search. A goal is an equation that must hold at a point; each instruction turns it
//! into the one that must hold before, until both sides are the same.
//!
//! A goal that comes round a loop unchanged is assumed, which is sound: every run of the function
//! begins outside the loop, and that path is searched too.

use dbgkeep_ir::debug::expression::Fragment;
use hashbrown::HashSet;

use super::Reason;
use super::addresses::{Point, add};
use super::statement::{Meaning, Statement, Statements};
use super::subject::Subject;
use super::term::{Atom, ResultBits, Term};
use crate::Operand;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Goal {
    /// The term is that which the last record gave the variable.
    Assigned(Wanted, Option<Term>),
    Equal(Term, Term),
}

/// One term of a fragment of the variable in hand, which must be computed in a certain way.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Wanted {
    fragment: Option<Fragment>,
    computation: u32,
    term: usize,
}

pub(super) struct Search<'a> {
    subject: &'a Subject<'a>,
    statements: &'a Statements,
    variable: u32,
    /// The records that come before every instruction with a number that they name.
    early: HashSet<(Point, u32)>,
    /// The variables of those records, with those numbers.
    awaiting: HashSet<(u32, u32)>,
    /// Goals that are proved or being proved: those about the variable in hand, and the others.
    assumed: [HashSet<(Point, Goal)>; 2],
}

impl<'a> Search<'a> {
    pub fn new(subject: &'a Subject<'a>, statements: &'a Statements) -> Self {
        let (mut early, mut awaiting, mut defined) =
            (HashSet::new(), HashSet::new(), HashSet::<u32>::new());
        for &block in subject.cfg.order() {
            for (index, instruction) in subject.function.blocks[block]
                .instructions
                .iter()
                .enumerate()
            {
                defined.extend(subject.number_of(instruction));
                let Some(statement) = statements.at((block, index)) else {
                    continue;
                };
                for term in statement
                    .assigns
                    .iter()
                    .flatten()
                    .flat_map(|meaning| &meaning.terms)
                {
                    if let Atom::Result(result) = term.atom
                        && !defined.contains(&result.number)
                    {
                        early.insert(((block, index), result.number));
                        awaiting.insert((statement.variable, result.number));
                    }
                }
            }
        }
        Self {
            subject,
            statements,
            variable: 0,
            early,
            awaiting,
            assumed: Default::default(),
        }
    }

    pub fn forget_variable(&mut self) {
        self.assumed[0] = HashSet::new();
    }

    pub fn prove(&mut self, claim: &Statement, meaning: &Meaning, at: Point) -> Result<(), Reason> {
        self.variable = claim.variable;
        let wanted = |term| Wanted {
            fragment: claim.fragment,
            computation: meaning.computation,
            term,
        };
        let terms =
            (0..meaning.terms.len().max(1)).map(|index| (index, meaning.terms.get(index).copied()));
        let mut goals: Vec<_> = terms
            .map(|(index, term)| (at, Goal::Assigned(wanted(index), term)))
            .collect();
        let mut added = Vec::new();
        while let Some((point, goal)) = goals.pop() {
            let left = self.through_block(point, goal).inspect_err(|_| {
                for assumption in &added {
                    self.assumed[1].remove(assumption);
                }
            })?;
            let Some(goal) = left else { continue };
            for exit in self.entrances(point.0) {
                let is_general = matches!(goal, Goal::Equal(..));
                if self.assumed[usize::from(is_general)].insert((exit, goal)) {
                    added.extend(is_general.then_some((exit, goal)));
                    goals.push((exit, goal));
                }
            }
        }
        Ok(())
    }

    /// The points from which control comes to a block. An exception comes from a call.
    fn entrances(&self, block: usize) -> impl Iterator<Item = Point> + use<'a> {
        let Subject {
            function,
            decoder,
            cfg,
            ..
        } = self.subject;
        cfg.predecessors(block).iter().map(move |&from| {
            let instructions = &function.blocks[from].instructions;
            let is_thrown = function.blocks[block].is_landing_pad;
            let call = is_thrown
                .then(|| {
                    instructions
                        .iter()
                        .rposition(|it| decoder.opcode(it).is_call)
                })
                .flatten();
            (from, call.map_or(instructions.len(), |call| call + 1))
        })
    }

    /// The goal that is left at the start of the block, if any.
    fn through_block(&self, (block, done): Point, mut goal: Goal) -> Result<Option<Goal>, Reason> {
        for index in (0..done).rev() {
            goal = self.with_results((block, index), goal)?;
            if self.is_evident((block, index + 1), goal) {
                return Ok(None);
            }
            goal = self.over_instruction((block, index), goal)?;
        }
        match goal {
            _ if self.is_evident((block, 0), goal) => Ok(None),
            _ if block != 0 => Ok(Some(goal)),
            Goal::Assigned(wanted, left) => match self.after_prologue(wanted) {
                Some(right) if left == Some(right) => Ok(Some(goal)),
                _ => Err(Reason::Unassigned),
            },
            Goal::Equal(left, right) if at_entry(left) == at_entry(right) => Ok(Some(goal)),
            Goal::Equal(..) => Err(Reason::NeverHeld),
        }
    }

    /// The stack address that a record right after the prologue gives. Such a record opened the
    /// function until the prologue was put in front of it.
    fn after_prologue(&self, wanted: Wanted) -> Option<Term> {
        let Subject {
            function, decoder, ..
        } = self.subject;
        let instructions = function.blocks[0].instructions.iter();
        let count = instructions
            .take_while(|it| it.is_frame_setup() || decoder.opcode(it).is_meta)
            .count();
        let term = (0..count).find_map(|index| self.record((0, index), wanted))???;
        matches!(term.atom, Atom::Address(_)).then_some(term)
    }

    fn is_evident(&self, point: Point, goal: Goal) -> bool {
        let Goal::Equal(left, right) = goal else {
            return false;
        };
        let address = |term: Term| match term.atom {
            Atom::Address(address) => Some(add(address, term.addend)),
            Atom::Register(it) if it.size_bits == 64 => self
                .subject
                .addresses
                .at(point, it.root)
                .map(|at| add(at, term.addend)),
            _ => None,
        };
        let has_address = [left, right]
            .iter()
            .any(|term| matches!(term.atom, Atom::Address(_)));
        left == right || (has_address && address(left) == address(right))
    }

    /// Just after a numbered instruction, its result is the place that it wrote.
    fn with_results(&self, point: Point, goal: Goal) -> Result<Goal, Reason> {
        let instruction = self.subject.instruction(point);
        let Some(number) = self.subject.number_of(instruction) else {
            return Ok(goal);
        };
        let (left, right) = match goal {
            Goal::Equal(left, right) => (left, right),
            Goal::Assigned(wanted, Some(left))
                if let Some(right) = self.awaited(point, number, wanted) =>
            {
                (left, right)
            }
            Goal::Assigned(..) => return Ok(goal),
        };
        match right.atom {
            Atom::Result(bits @ ResultBits { number: wanted, .. }) if wanted == number => {
                let atom = self
                    .subject
                    .result(instruction, bits)
                    .ok_or(Reason::Overwritten(instruction.position))?;
                Ok(Goal::Equal(left, Term { atom, ..right }))
            }
            _ => Ok(goal),
        }
    }

    fn over_instruction(&self, point: Point, goal: Goal) -> Result<Goal, Reason> {
        let position = self.subject.instruction(point).position;
        let before = |term: Term| {
            let atom = self
                .subject
                .before(point, term.atom)
                .ok_or(Reason::Overwritten(position))?;
            Ok(Term { atom, ..term })
        };
        match goal {
            Goal::Assigned(wanted, left) if let Some(given) = self.record(point, wanted) => {
                let right = given.ok_or(Reason::OtherRecord(position))?;
                // A computation without terms has nothing more to prove.
                let nothing = Term {
                    atom: Atom::Constant(Operand::NoRegister),
                    addend: 0,
                };
                Ok(Goal::Equal(
                    left.unwrap_or(nothing),
                    right.unwrap_or(nothing),
                ))
            }
            Goal::Assigned(wanted, left) => {
                Ok(Goal::Assigned(wanted, left.map(before).transpose()?))
            }
            Goal::Equal(left, right) => Ok(Goal::Equal(before(left)?, before(right)?)),
        }
    }

    /// If a record at `point` assigns the fragment: whether it does so as wanted, and with which term.
    #[inline]
    fn record(&self, point: Point, wanted: Wanted) -> Option<Option<Option<Term>>> {
        let statement = self
            .statements
            .at(point)
            .filter(|it| it.variable == self.variable)?;
        let meaning = statement
            .assigns
            .as_ref()
            .filter(|_| statement.overlaps(wanted.fragment))?;
        let agrees = |it: &&Meaning| {
            statement.fragment == wanted.fragment && it.computation == wanted.computation
        };
        Some(
            meaning
                .as_ref()
                .filter(agrees)
                .map(|meaning| meaning.terms.get(wanted.term).copied()),
        )
    }

    /// The term that the variable takes here, if on every path its last record names the result of
    /// this instruction, and the instruction has not run since.
    fn awaited(&self, point: Point, number: u32, wanted: Wanted) -> Option<Term> {
        if !self.awaiting.contains(&(self.variable, number)) {
            return None;
        }
        let (mut pending, mut seen, mut awaited) = (vec![point], HashSet::<Point>::new(), None);
        'paths: while let Some((block, done)) = pending.pop() {
            for point in (0..done).rev().map(|index| (block, index)) {
                if let Some(given) = self.record(point, wanted) {
                    let term = given??;
                    let names_it = matches!(term.atom, Atom::Result(it) if it.number == number)
                        && self.early.contains(&(point, number));
                    (names_it && *awaited.get_or_insert(term) == term).then_some(())?;
                    continue 'paths;
                }
                (self.subject.number_of(self.subject.instruction(point)) != Some(number))
                    .then_some(())?;
            }
            (block != 0).then_some(())?;
            pending.extend(self.entrances(block).filter(|&exit| seen.insert(exit)));
        }
        awaited
    }
}

fn at_entry(term: Term) -> Term {
    match term.atom {
        Atom::Register(register) => Term {
            atom: Atom::Entry(register),
            ..term
        },
        _ => term,
    }
}
