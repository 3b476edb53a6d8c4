//! Follows the ranges that the DWARF writer will make, and asks for a proof wherever one begins or
//! something happens that the writer does not notice.

use hashbrown::HashMap;

use super::addresses::Point;
use super::search::Search;
use super::statement::{Meaning, Statement, Statements};
use super::subject::Subject;
use super::term::Atom;
use super::{Reason, Report, Unproved};
use crate::target::Register;
use crate::{Instruction, Kind};

/// A claim, and an instruction at which it must be true.
struct Duty {
    variable: u32,
    claim: Point,
    at: Point,
}

struct Range<'s> {
    claim: Point,
    statement: &'s Statement,
    is_proved: bool,
}

pub(super) fn check(subject: &Subject, statements: &Statements) -> Report {
    let mut duties = Vec::new();
    subject
        .cfg
        .order()
        .iter()
        .for_each(|&block| find_duties(subject, statements, block, &mut duties));
    duties.sort_by_key(|duty| duty.variable);

    let (mut report, mut search) = (Report::default(), Search::new(subject, statements));
    let mut failures: HashMap<_, Unproved> = HashMap::new();
    for duties in duties.chunk_by(|a, b| a.variable == b.variable) {
        search.forget_variable();
        for duty in duties {
            let statement = statements
                .at(duty.claim)
                .expect("a duty comes from a statement");
            let meaning = reading(subject, statements, duty).ok_or(Reason::FrameMoved);
            let Err(reason) = meaning.and_then(|meaning| search.prove(statement, meaning, duty.at))
            else {
                report.proved += 1;
                continue;
            };
            let (claim, at) = (
                *subject.instruction(duty.claim),
                *subject.instruction(duty.at),
            );
            failures.entry(statement.node).or_insert(Unproved {
                variable: statement.node,
                claim,
                at,
                reason,
            });
            break;
        }
    }
    report.unproved = failures.into_values().collect();
    report
        .unproved
        .sort_by_key(|it| (it.at.position, it.variable));
    report
}

/// What a claim says, unless a register that it takes for a stack address has moved since.
fn reading<'s>(subject: &Subject, statements: &'s Statements, duty: &Duty) -> Option<&'s Meaning> {
    let value = subject
        .function
        .debug_value(subject.instruction(duty.claim))?;
    let mut registers = value
        .operands
        .iter()
        .filter_map(|&operand| subject.decoder.register(operand));
    let is_unmoved = |it: Register| {
        subject.addresses.at(duty.claim, it.root) == subject.addresses.at(duty.at, it.root)
    };
    let meaning = statements.at(duty.claim)?.claims.as_ref()?;
    let is_entry_value = meaning
        .terms
        .iter()
        .any(|term| matches!(term.atom, Atom::Entry(_)));
    (is_entry_value || registers.all(is_unmoved)).then_some(meaning)
}

fn find_duties(subject: &Subject, statements: &Statements, block: usize, duties: &mut Vec<Duty>) {
    let mut open: Vec<Range> = Vec::new();
    for (index, instruction) in subject.function.blocks[block]
        .instructions
        .iter()
        .enumerate()
    {
        let point = (block, index);
        if let Some(statement) = statements.at(point) {
            let is_affected = |it: &Range| {
                it.statement.variable == statement.variable
                    && it.statement.overlaps(statement.fragment)
            };
            if instruction.kind == Kind::DebugInstrRef {
                open.iter_mut()
                    .filter(|range| is_affected(range))
                    .for_each(|range| range.is_proved = false);
            } else {
                open.retain(|range| !is_affected(range));
                open.extend(statement.claims.as_ref().map(|_| Range {
                    claim: point,
                    statement,
                    is_proved: false,
                }));
            }
        } else if !subject.decoder.opcode(instruction).is_meta {
            // Nothing can be said inside a bundle or between branches.
            let follows_branch = index > 0
                && subject
                    .decoder
                    .opcode(subject.instruction((block, index - 1)))
                    .is_terminator;
            let is_forgiven = statements.forgives_epilogues && in_epilogue(subject, point);
            let is_stop = !(instruction.is_bundled() || follows_branch || is_forgiven);
            for range in open.iter_mut().filter(|range| is_stop && !range.is_proved) {
                duties.push(Duty {
                    variable: range.statement.variable,
                    claim: range.claim,
                    at: point,
                });
                range.is_proved = true;
            }
            open.retain_mut(|range| survives(subject, point, range));
        }
    }
}

/// Whether the frame has begun to come down.
fn in_epilogue(subject: &Subject, (block, index): Point) -> bool {
    let before = subject.function.blocks[block].instructions[..index]
        .iter()
        .rev();
    before
        .filter(|it| it.kind == Kind::Code)
        .take(2)
        .any(Instruction::is_frame_destroy)
}

/// Whether the writer keeps a range open past an instruction. If that may change what the range
/// reads, the range needs a new proof.
fn survives(subject: &Subject, point: Point, range: &mut Range) -> bool {
    let instruction = subject.instruction(point);
    let Subject {
        function, decoder, ..
    } = *subject;
    let target = decoder.target;
    let value = function
        .debug_value(subject.instruction(range.claim))
        .expect("a claim is a debug value");
    let is_entry_value = function
        .expression(value.expression)
        .is_some_and(|it| it.is_entry_value());
    let named = value
        .operands
        .iter()
        .filter_map(|&operand| decoder.register(operand));
    for register in named.filter(|_| !is_entry_value) {
        let is_defined = decoder
            .defined(function, instruction)
            .any(|it: Register| it.overlaps(register));
        let is_lost = decoder
            .mask(function, instruction)
            .is_some_and(|mask| !mask.preserves(register));
        let is_frame = [target.stack_pointer, target.frame_pointer].contains(&register.root);
        let is_hidden = instruction.is_bundled()
            || (is_frame && (instruction.is_frame_setup() || instruction.is_frame_destroy()));
        if (is_defined || is_lost) && !is_hidden {
            return false;
        }
        range.is_proved &= !is_defined && !is_lost;
    }
    let terms = range
        .statement
        .claims
        .iter()
        .flat_map(|meaning| &meaning.terms);
    for term in terms.filter(|term| matches!(term.atom, Atom::Memory(..))) {
        range.is_proved &= subject.before(point, term.atom) == Some(term.atom);
    }
    true
}
