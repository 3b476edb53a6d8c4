//! The anchors that hold all through a function: its arguments, and the addresses of its objects.

use hashbrown::HashMap;

use super::facts::{Facts, Ledger, Reason};
use super::route::{Landmark, Route};
use crate::analysis::Analysis;
use crate::flow::{Access, Place};
use crate::ids::{InstructionId, ObjectId};
use crate::machine::{
    self, Link, Slot, argument_slots, integer_argument_registers, is_in_frame,
    next_argument_register, register_value,
};
use crate::only::only;
use crate::report::Evidence;
use crate::signature::Passing;
use crate::source::{Event, Source};
use crate::term::{Leaf, Operator, Term, Terms};

/// Each argument of the source with its value in the machine.
pub fn arguments(terms: &mut Terms, analysis: &Analysis, source: &Source) -> Vec<(Term, Term)> {
    let (program, module) = (analysis.program, analysis.program.module);
    let own = analysis
        .id
        .and_then(|id| Some((id, module.global(id).as_function()?, module.body(id)?)));
    let Some((id, function, body)) = own else {
        return saved_arguments(terms, analysis, source).unwrap_or_default();
    };
    let types = body.arguments().map(|it| body.type_of(module, it.into()));
    let (usual, mut found) = (
        argument_slots(module, &function.attributes, types),
        Vec::new(),
    );
    for (argument, &passing) in (0..).zip(program.signature(id)) {
        // Callers of a function that others can name too pass at least what its code reads.
        let passing = match usual.get(argument as usize) {
            Some(&slot @ Slot::Register(register))
                if !program.is_local(id)
                    && analysis
                        .machine
                        .used_values
                        .contains(&terms.leaf(Leaf::Entry(register))) =>
            {
                Passing::In(slot)
            }
            _ => passing,
        };
        let value = match passing {
            Passing::In(Slot::Register(number)) | Passing::Removed(number) => {
                terms.leaf(Leaf::Entry(number))
            }
            Passing::In(Slot::Stack(offset)) => terms.leaf(Leaf::Passed(offset)),
            Passing::Constant(value) => terms.constant(value, 64),
            Passing::In(Slot::Copy { offset, bytes }) => {
                for word in 0..bytes.div_ceil(8).min(16) {
                    let leaves = [
                        Leaf::ArgumentWord { argument, word },
                        Leaf::Passed(offset + 8 * word),
                    ];
                    found.push(leaves.map(|it| terms.leaf(it)).into());
                }
                continue;
            }
            Passing::Unknown => continue,
        };
        found.push((terms.leaf(Leaf::Argument(argument)), value));
        let ty = body
            .arguments()
            .nth(argument as usize)
            .map(|it| body.type_of(module, it.into()));
        if let (Some(128), Passing::In(Slot::Register(lower))) =
            (ty.and_then(|it| module.ty(it).integer_bits()), passing)
            && let Some(upper) = next_argument_register(lower)
        {
            let leaves = [Leaf::ArgumentWord { argument, word: 1 }, Leaf::Entry(upper)];
            found.push(leaves.map(|it| terms.leaf(it)).into());
        }
    }
    found
}

/// Where a coroutine is resumed: the arguments that its ramp has put into its frame, for good.
fn saved_arguments(
    terms: &mut Terms,
    resume: &Analysis,
    source: &Source,
) -> Option<Vec<(Term, Term)>> {
    let (program, ramp_terms) = (resume.program, &mut Terms::default());
    let function = program.ramp_of(resume.function)?;
    let code = machine::decode(program.object, function.code.clone())?;
    let ramp = Analysis::new(ramp_terms, program, function, &code).ok()?;
    let (first_stores, later_stores) = (stores(ramp_terms, &ramp), stores(terms, resume));
    // A frame starts with the address at which it is resumed.
    let entry = Link::Defined(resume.function.code.start).term(ramp_terms);
    let start = first_stores.iter().find(|it| it.value == entry)?.place;
    let frame = terms.leaf(Leaf::Entry(integer_argument_registers().next()?));
    let saved = |(number, passing): (u32, &Passing)| {
        let &Passing::In(Slot::Register(register)) = passing else {
            return None;
        };
        let is_argument = |value| ramp_terms.as_leaf(value) == Some(Leaf::Entry(register));
        let store = (first_stores.iter())
            .find(|it| it.place.base == start.base && it.value.is_some_and(is_argument))?;
        let slot = Place::of(terms, frame).plus(store.place.offset - start.offset);
        let argument = Leaf::Argument(number);
        let has_escaped = (source.memory.assigned.iter()).any(|&(place, value)| {
            terms.as_leaf(value) == Some(argument) && !source.memory.is_private(terms, place.base)
        });
        let is_kept = only(
            first_stores
                .iter()
                .filter(|it| it.overlaps(store.place, store.bytes)),
        )
        .is_some()
            && !later_stores.iter().any(|it| it.overlaps(slot, store.bytes));
        let address = slot.address(terms);
        let read = terms.apply(Operator::Load, &[address], store.bytes as u8 * 8);
        (is_kept && !has_escaped).then(|| (terms.leaf(argument), read))
    };
    Some(
        (0..)
            .zip(program.signature(ramp.id?))
            .filter_map(saved)
            .collect(),
    )
}

struct Store {
    place: Place,
    bytes: i64,
    value: Option<Term>,
}

impl Store {
    fn overlaps(&self, place: Place, bytes: i64) -> bool {
        self.place < place.plus(bytes) && place < self.place.plus(self.bytes)
    }
}

fn stores(terms: &mut Terms, analysis: &Analysis) -> Vec<Store> {
    let steps = analysis.machine.steps.values().iter().flatten();
    let each = steps.filter_map(|step| {
        let (address, bytes) = step.written?;
        Some(Store {
            place: Place::of(terms, address),
            bytes,
            value: step.store.map(|it| it.value),
        })
    });
    each.collect()
}

/// Accepts an object's proposed address if an anchor shows it, and no call is passed another.
/// An argument that no location describes is in the register with which all its anchors agree.
pub fn accept_addresses(
    terms: &mut Terms,
    (analysis, source, route): (&Analysis, &Source, &Route),
    (ledger, facts): (&mut Ledger, &mut Facts),
    proposed: &[(ObjectId, Term)],
) {
    let mut shown: HashMap<Term, Vec<(Term, Evidence, InstructionId)>> = HashMap::new();
    for id in analysis.code.instructions.ids() {
        for (ours, theirs, evidence) in addresses_at(terms, analysis, source, route, id) {
            let place = Place::of(terms, ours);
            if matches!(
                terms.as_leaf(place.base),
                Some(Leaf::Object(_) | Leaf::Argument(_))
            ) {
                let start = terms.offset(theirs, place.offset.wrapping_neg());
                shown
                    .entry(place.base)
                    .or_default()
                    .push((start, evidence, id));
            }
        }
    }
    // A local that is returned may be built in the caller's slot.
    let result_slot = analysis
        .result_slot(terms)
        .and_then(|it| facts.recall(terms, it))
        .map(|it| it.0);
    for &(object, address) in proposed {
        let object = terms.leaf(Leaf::Object(object));
        let anchors = shown.get(&object).map_or(&[][..], Vec::as_slice);
        let is_disputed = (anchors.iter()).any(|it| {
            it.1 == Evidence::Call
                && it.0 != address
                && (is_in_frame(terms, it.0) || !is_in_frame(terms, address))
        });
        let is_fixed = is_in_frame(terms, address) && terms.leaf_hint(address) == 0
            || Some(terms.split_offset(address).0) == result_slot;
        if let Some(&(_, evidence, at)) = anchors
            .iter()
            .find(|it| it.0 == address && is_fixed && !is_disputed)
        {
            ledger.record(terms, facts, object, address, Reason::new(evidence, at));
        }
    }
    let signature = analysis
        .id
        .map_or(&[][..], |it| analysis.program.signature(it));
    for (number, _) in (0..)
        .zip(signature)
        .filter(|it| matches!(it.1, Passing::Removed(_) | Passing::Unknown))
    {
        let argument = terms.leaf(Leaf::Argument(number));
        let is_free = |register| {
            integer_argument_registers().any(|it| it == register)
                && !signature.contains(&Passing::In(Slot::Register(register)))
        };
        let anchors = shown.get(&argument).into_iter().flatten();
        let entries: Vec<_> = anchors
            .filter(|it| matches!(terms.as_leaf(it.0), Some(Leaf::Entry(_))))
            .collect();
        if let Some(&&(value, evidence, at)) = entries.first()
            && entries.iter().all(|it| it.0 == value)
            && matches!(terms.as_leaf(value), Some(Leaf::Entry(register)) if is_free(register))
        {
            ledger.record(terms, facts, argument, value, Reason::new(evidence, at));
        }
    }
}

/// The source's and the machine's side of each address that an instruction passes or accesses.
fn addresses_at(
    terms: &mut Terms,
    analysis: &Analysis,
    source: &Source,
    route: &Route,
    id: InstructionId,
) -> Vec<(Term, Term, Evidence)> {
    let (Some(step), mut found) = (analysis.step(id), Vec::new()) else {
        return Vec::new();
    };
    if let Landmark::At(node) = route.landmarks[id]
        && let Some(call) = source.call_in(node)
    {
        for (value, register) in super::anchors::passed_in_registers(analysis, call) {
            found.extend(
                register_value(terms, &step.before, register).map(|it| (value, it, Evidence::Call)),
            );
        }
    }
    let events = || {
        analysis
            .points_at(id)
            .iter()
            .map(|&it| &source.points[it].event)
    };
    let stores = events().filter_map(|it| {
        if let Event::Store(store) = it {
            Some(store)
        } else {
            None
        }
    });
    let sides = [
        (only(events().flat_map(Event::loads)), step.load),
        (only(stores), step.store),
    ];
    for (ours, theirs) in sides {
        let is_as_wide =
            |(ours, theirs): &(&Access, Access)| terms.bits(ours.value) == terms.bits(theirs.value);
        found.extend(
            (ours.zip(theirs).filter(is_as_wide))
                .map(|it| (it.0.address, it.1.address, Evidence::Access)),
        );
    }
    found
}
