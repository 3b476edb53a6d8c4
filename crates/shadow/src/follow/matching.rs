//! Finds the way through the source that leads to what the code is doing.
//!
//! The source waits at a call that the code may make. If the code does something else, that call may
//! have been removed or moved, so the source makes it itself, if it can, and runs on.

use super::ahead::{Branch, SPARE_STEPS, run_ahead};
use super::arguments::{MachineCall, Pairing};
use super::host::Guide;
use crate::code::Position;
use crate::reasons::Loss;
use crate::run::{Allocator, Pause, PendingCall};

/// So many calls in a row may turn out not to be made.
const MAX_REMOVED_CALLS: usize = 200;

pub enum Event<'a> {
    Call(MachineCall<'a>),
    Return,
    /// An atomic update of this address.
    Update(u64),
    /// The code has cleaned up after an exception, and passes it on.
    Resume,
}

/// How well a way fits an event.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// The callee is right, but the code has the source's call at another place too.
    Poor,
    /// The callee is right, and the call has lost its position.
    Good,
    Exact,
}

/// `Ok(None)` if a way does not lead to the event.
type Reach = Result<Option<(Fit, Branch)>, Loss>;

/// Gives the ways back if none, or more than one, leads to the event.
pub fn resolve(
    guide: &mut Guide,
    mut branches: Vec<Branch>,
    event: &Event,
) -> Result<Branch, (Vec<Branch>, Loss)> {
    if let [only] = &branches[..]
        && fit(guide, only, event).is_some_and(|fit| is_settled(fit, only))
    {
        return Ok(branches.remove(0));
    }
    match reach(guide, &branches, event, &mut { MAX_REMOVED_CALLS }) {
        Ok(Some((_, branch))) => Ok(branch),
        Ok(None) => Err((branches, Loss::Diverged(None))),
        Err(loss) => Err((branches, loss)),
    }
}

fn reach(guide: &mut Guide, branches: &[Branch], event: &Event, fuel: &mut usize) -> Reach {
    let mut found = Vec::new();
    for branch in branches {
        found.extend(reach_by(guide, branch, event, fuel)?);
    }
    if found.iter().any(|it| it.0 > Fit::Poor) {
        found.retain(|it| it.0 > Fit::Poor);
    }
    let Some((fit, mut first)) = found.pop() else {
        return Ok(None);
    };
    match found.iter().all(|it| first.meet(&it.1)) {
        true => Ok(Some((fit, first))),
        false => Err(first.run.undecided()),
    }
}

fn reach_by(guide: &mut Guide, branch: &Branch, event: &Event, fuel: &mut usize) -> Reach {
    let own = fit(guide, branch, event);
    if let Some(fit) = own.filter(|&it| is_settled(it, branch)) {
        return Ok(Some((fit, branch.clone())));
    }
    let onward = match &branch.pause {
        Pause::Stuck(loss) => Err(loss.clone()),
        Pause::Call(call) if !may_be_removed(call) => Ok(None),
        Pause::Call(_) | Pause::Update(_) if *fuel == 0 => Err(Loss::Diverged(None)),
        Pause::Call(_) | Pause::Update(_) => {
            *fuel -= 1;
            go_past(guide, branch.clone()).map_or(Ok(None), |all| reach(guide, &all, event, fuel))
        }
        _ => Ok(None),
    };
    match (own, onward) {
        (Some(fit), onward) if !matches!(onward, Ok(Some((Fit::Exact, _)))) => {
            Ok(Some((fit, branch.clone())))
        }
        (_, onward) => onward,
    }
}

/// A pure call that fits only by its callee may have been dropped for a later one.
fn is_settled(fit: Fit, branch: &Branch) -> bool {
    fit == Fit::Exact || !matches!(&branch.pause, Pause::Call(call) if call.decision.is_pure())
}

fn may_be_removed(call: &PendingCall) -> bool {
    let decision = &call.decision;
    !decision.has_site
        || decision.inlined.is_some()
        || decision.is_pure()
        || Allocator::named(&decision.name).is_some()
}

/// Does in the source alone what it has been waiting for.
fn go_past(guide: &mut Guide, mut branch: Branch) -> Option<Vec<Branch>> {
    branch.run.memory.be_late();
    let made = match &branch.pause {
        Pause::Call(call) => branch.run.make_call(&guide.world, call),
        _ => branch.run.update(&guide.world, None).map(|()| true),
    };
    match made {
        Ok(is_made) => is_made.then(|| run_ahead(guide, branch, SPARE_STEPS, false)),
        Err(pause) => Some(vec![Branch { pause, ..branch }]),
    }
}

fn fit(guide: &Guide, branch: &Branch, event: &Event) -> Option<Fit> {
    let (call, machine) = match (&branch.pause, event) {
        (Pause::Return, Event::Return) | (Pause::Fault, Event::Resume) => return Some(Fit::Exact),
        (Pause::Update(ours), Event::Update(theirs)) => {
            return (ours == theirs).then_some(Fit::Exact);
        }
        (Pause::Call(call), Event::Call(machine)) => (call, machine),
        _ => return None,
    };
    let (decision, site) = (&call.decision, machine.site);
    let is_placed = |(ours, theirs): (Position, Position)| {
        ours == theirs || theirs == Position { column: 0, ..ours }
    };
    let is_placed = decision.position.zip(site.position).is_some_and(is_placed);
    let is_replaced = || match &site.target {
        // Nothing but its position is known of a call through an unknown pointer.
        None => decision.name.is_empty() && call.address.is_none(),
        Some(_) => {
            let mut here = decision
                .position
                .into_iter()
                .flat_map(|it| machine.code.calls_at(it));
            decision.has_site
                && !here.any(|it| {
                    it.target
                        .as_ref()
                        .is_some_and(|it| it.is_named(&decision.name))
                })
        }
    };
    let fit = match machine.goes_to(call) {
        true if is_placed => Fit::Exact,
        true if decision.has_site && site.position.is_some() => Fit::Poor,
        true => Fit::Good,
        false if is_placed && is_replaced() => Fit::Exact,
        false => return None,
    };
    Pairing::new(&guide.world, &branch.run, call, machine)
        .agrees()
        .then_some(fit)
}
