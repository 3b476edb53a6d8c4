//! The arguments of a coroutine, where it is resumed: the ramp has put them into its frame.

use crate::analysis::Analysis;
use crate::flow::Place;
use crate::machine::{INTEGER_ARGUMENTS, Link};
use crate::passing::Passing;
use crate::source::Source;
use crate::term::{Leaf, Operator, Term, Terms};

/// Each argument that the frame keeps unchanged, with a read of its slot.
pub fn saved_arguments(
    terms: &mut Terms,
    analysis: &Analysis,
    source: &Source,
) -> Vec<(Term, Term)> {
    let frame = terms.leaf(Leaf::Entry(INTEGER_ARGUMENTS[0]));
    let stores = stores(terms, analysis);
    let mut found = Vec::new();
    for (number, offset, bits) in slots(analysis).unwrap_or_default() {
        let argument = Leaf::Argument(number as u32);
        let is_overwritten = stores
            .iter()
            .any(|it| it.0.base == frame && overlaps(it, offset, bits));
        let has_escaped = source.memory.stored.iter().any(|(place, values)| {
            source
                .memory
                .object_at(terms, place.base)
                .is_some_and(|it| it.has_escaped)
                && values.iter().any(|&it| terms.as_leaf(it) == Some(argument))
        });
        if !is_overwritten && !has_escaped {
            let address = terms.offset(frame, offset);
            found.push((
                terms.leaf(argument),
                terms.apply(Operator::Load, &[address], bits),
            ));
        }
    }
    found
}

fn stores(terms: &mut Terms, analysis: &Analysis) -> Vec<(Place, Option<Term>)> {
    let steps = analysis.machine.steps.iter().flatten();
    steps
        .filter_map(|step| {
            Some((
                Place::of(terms, step.written?),
                step.store.map(|it| it.value),
            ))
        })
        .collect()
}

fn overlaps(store: &(Place, Option<Term>), offset: i64, bits: u8) -> bool {
    // A narrow store ends before the next slot; a vector is at most 64 bytes.
    let reach = if store.1.is_some() { 1 } else { 64 };
    (offset + 1 - reach..offset + i64::from(bits / 8)).contains(&store.0.offset)
}

/// The number, offset and width of each argument that the ramp is the only one to store.
fn slots(resume: &Analysis) -> Option<Vec<(usize, i64, u8)>> {
    let (program, terms) = (resume.program, &mut Terms::default());
    let ramp = Analysis::new(terms, program, program.ramp_of(resume.function)?)?;
    let stores = stores(terms, &ramp);
    // A frame starts with the address at which it is resumed.
    let entry = Link::Defined(resume.function.code.start).term(terms);
    let start = stores.iter().find(|it| it.1 == entry)?.0;
    let id = ramp.id?;
    let slot = |number: usize| {
        let Passing::Register(register) = program.own_passing(id, number) else {
            return None;
        };
        let in_frame = || stores.iter().filter(|it| it.0.base == start.base);
        let holds = |value| terms.as_leaf(value) == Some(Leaf::Entry(register));
        let store = in_frame().find(|it| it.1.is_some_and(holds))?;
        let bits = terms.bits(store.1?);
        let is_only = in_frame().all(|it| it == store || !overlaps(it, store.0.offset, bits));
        is_only.then_some((number, store.0.offset - start.offset, bits))
    };
    Some(
        (0..program.module.body(id)?.arguments().len())
            .filter_map(slot)
            .collect(),
    )
}
