//! Questions about the merged calls of a function, and about the frames of a stopped program.

use dbgkeep_dwarf::edit::{Address, Function, Unit};

use crate::lines::{self, Activation, Known, MergedCall, Origin, Stack};
use crate::machine::{self, Link};
use crate::object::relate;
use crate::report::Options;
use crate::sources::Sources;

/// So many frames on each side of a merged call are asked what was passed.
const MAX_NEIGHBOURS: usize = 4;

impl Sources<'_> {
    /// The calls in a function's code whose frames lack a line, or claim one of several.
    pub fn merged_calls(&self, unit: &Unit, function: &Function) -> Vec<MergedCall> {
        let found = self.analyse(unit, function, |terms, analysis| {
            let relation = relate(terms, analysis, &Options::default())?;
            Some(lines::merged_calls(terms, analysis, &relation))
        });
        found.ok().flatten().unwrap_or_default()
    }

    /// The origin of the merged call that the frame with this index is in, if the stack tells it.
    pub fn which_ran(&self, stack: &Stack, index: usize) -> Option<Origin> {
        let links = |frames: &mut dyn Iterator<Item = (usize, usize)>| {
            let near = frames.take(MAX_NEIGHBOURS);
            Vec::from_iter(
                near.take_while(|&(callee, _)| self.is_called_directly(stack, callee))
                    .map(|it| it.1),
            )
        };
        let (mut passed, mut entry) = (Known::default(), Known::default());
        for callee in links(&mut (0..index).rev().map(|it| (it, it)))
            .into_iter()
            .rev()
        {
            let (unit, function, activation) = self.frame(stack, callee)?;
            let held = self.analyse(unit, function, |terms, it| {
                Known::on_entry(terms, it, (stack, activation), &passed)
            });
            passed = held.unwrap_or_default();
        }
        for caller in links(&mut (index..).map(|it| (it, it + 1)))
            .into_iter()
            .rev()
        {
            let (unit, function, activation) = self.frame(stack, caller)?;
            let held = self.analyse(unit, function, |terms, it| {
                Known::passed(terms, it, (stack, activation), &entry)
            });
            entry = held.unwrap_or_default();
        }
        let (unit, function, activation) = self.frame(stack, index)?;
        let found = self.analyse(unit, function, |terms, analysis| {
            let relation = relate(terms, analysis, &Options::default())?;
            lines::which_ran(
                terms,
                &relation,
                analysis,
                (stack, activation),
                [&entry, &passed],
            )
        });
        found.ok()?
    }

    fn frame<'s>(
        &self,
        stack: &'s Stack,
        index: usize,
    ) -> Option<(&Unit, &Function, &'s Activation)> {
        let activation = stack.activations.get(index)?.as_ref()?;
        let (unit, function) = self
            .binary
            .function_at(Address::linked(activation.address))?;
        Some((unit, function, activation))
    }

    /// Whether a frame got its arguments from the next one's call, and not from a tail call in between.
    fn is_called_directly(&self, stack: &Stack, callee: usize) -> bool {
        let (Some((_, callee, _)), Some((unit, caller, activation))) =
            (self.frame(stack, callee), self.frame(stack, callee + 1))
        else {
            return false;
        };
        let is_entered = self.analyse(unit, caller, |terms, it| {
            lines::is_entered_from(terms, it, activation, callee.code.start)
        });
        // A chain of tail calls could lead back to it, with other arguments.
        let is_leaf = |link: &Option<Link>| match link {
            Some(Link::Defined(start)) => (self.binary.function_at(*start))
                .and_then(|it| self.tail_calls(it.1))
                .is_some_and(|it| it.is_empty()),
            other => other.is_some(),
        };
        is_entered == Ok(true)
            && self
                .tail_calls(callee)
                .is_some_and(|all| all.iter().all(is_leaf))
    }

    fn tail_calls(&self, function: &Function) -> Option<Vec<Option<Link>>> {
        let code = machine::decode(&self.object, function.code.clone())?;
        let jumps = (code.instructions.iter())
            .filter(|(id, it)| code.is_call_or_tail_call(*id) && !it.is_call());
        Some(jumps.map(|it| it.1.target()).collect())
    }
}
