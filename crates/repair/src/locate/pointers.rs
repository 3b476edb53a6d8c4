//! A pointer to a variable that has no address any more still leads to that variable's value.

use dbgkeep_dwarf::edit::{Expression, LocationList};
use hashbrown::HashMap;

use super::list;
use super::unproved::Proved;
use super::views::Views;
use crate::analysis::Analysis;
use crate::expression;
use crate::flow::Place;
use crate::ids::InstructionId;
use crate::term::{Leaf, Term, Terms};

/// Variables are known by their places in the function's list.
#[derive(Default)]
pub struct Pointers {
    /// For each object of the source, the variables that are all of it.
    pointees: HashMap<Term, Vec<Pointee>>,
    /// Each pointer, with where it points at each instruction.
    pointers: Vec<(usize, Vec<(InstructionId, Place)>)>,
}

struct Pointee {
    variable: usize,
    size_bytes: i64,
    /// Elsewhere a pointer could only repeat a wrong location of the compiler's.
    proved: Proved,
}

impl Pointers {
    /// Only a whole variable is given one: gdb 13 fails an assertion on such a reference in a struct.
    pub fn note(&mut self, terms: &mut Terms, variable: usize, views: &Views, proved: Proved) {
        let is_object =
            |terms: &Terms, it: &Place| matches!(terms.as_leaf(it.base), Some(Leaf::Object(_)));
        if let Some((_, first)) = views.first()
            && let Some(home) = first
                .home
                .filter(|it| it.offset == 0 && is_object(terms, it))
            && views.iter().all(|it| it.1.home == first.home)
        {
            self.pointees.entry(home.base).or_default().push(Pointee {
                variable,
                size_bytes: first.size_bytes,
                proved,
            });
        }
        let targets = views.iter().filter_map(|(id, view)| {
            let part = view
                .parts
                .first()
                .filter(|it| (it.bytes, view.size_bytes) == (8, 8))?;
            Some((*id, Place::of(terms, part.value))).filter(|it| is_object(terms, &it.1))
        });
        self.pointers.push((variable, targets.collect()));
    }

    /// Gives implicit pointers to those that have no location. Returns their bytes of code.
    pub fn fill(self, analysis: &Analysis, lists: &mut [LocationList]) -> u64 {
        let (function, mut bytes) = (analysis.function, 0);
        for (pointer, targets) in self.pointers {
            let mut changes = LocationList::new();
            for (id, target) in targets {
                let instruction = &analysis.code.instructions[id];
                let (start, end) = (instruction.address(), instruction.end());
                let has_location =
                    |it: usize| list::covering(&lists[it], &(start..start + 1)).is_some();
                let holds_target = |it: &&Pointee| {
                    (0..it.size_bytes).contains(&target.offset)
                        && has_location(it.variable)
                        && it.proved.before.binary_search(&id).is_ok()
                };
                let candidates = self
                    .pointees
                    .get(&target.base)
                    .filter(|_| !has_location(pointer));
                if let Some(pointee) = candidates.into_iter().flatten().find(holds_target) {
                    // The last byte of a call speaks for a calling frame.
                    let is_unproved = instruction.is_call()
                        && pointee.proved.during_call.binary_search(&id).is_err();
                    let end = end - u64::from(is_unproved);
                    let mut location = Expression::default();
                    let own = list::covering(&lists[pointee.variable], &(start..end));
                    // lldb reads no implicit pointer, so one in the frame is given by its address.
                    match own.filter(|it| expression::is_frame_address(&it.bytes)) {
                        Some(address) => (location.append(address).op(gimli::DW_OP_plus_uconst))
                            .unsigned(target.offset as u64)
                            .op(gimli::DW_OP_stack_value),
                        None => location.implicit_pointer(
                            function.variables[pointee.variable].entry,
                            target.offset,
                        ),
                    };
                    list::push(&mut changes, start..end, location);
                    bytes += end - start;
                }
            }
            lists[pointer] = list::overlay(analysis, &lists[pointer], changes);
        }
        bytes
    }
}
