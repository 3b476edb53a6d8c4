//! Starts a run in the middle of an activation that began before it was followed.
//!
//! It starts at a call that the code is about to make. Its variables are those that the debug info
//! gives during that call, and all else is unknown until the source assigns it.

use std::rc::Rc;

use dbgkeep_dwarf::{Layout, MachineFrame};
use dbgkeep_ir::Node;

use crate::code::{Code, Context, Position, Site};
use crate::reasons::{Gap, Loss};
use crate::run::{Byte, Run, World};
use crate::show::{in_scope, levels};
use crate::source::{Action, Callee, Routine, linkage_name};

/// A run whose next step is the call at an address. `None` if it is not certain which call that is.
pub fn run_at_call(world: &World, code: &Rc<Code>, address: u64, number: u16) -> Option<Run> {
    let (site, mut run) = (&code.sites[&address], Run::new(number));
    let mut frames = world.binary.info.frames_at(address);
    frames.reverse();
    let own = site.position?;
    let calls = frames[1..]
        .iter()
        .map(|it| it.function.call_position())
        .map(|it| (it.line, it.column));
    let positions: Vec<_> = calls.chain([(own.line, own.column)]).collect();
    run.gap = Some(Gap::Lost(Loss::AlreadyRunning));
    let (mut routine, mut context, mut depth) =
        (world.binary.origin(code).ok()?, Context::FUNCTION, 0);
    loop {
        let name_at = |depth: usize| frames.get(depth).map(|it| it.function.linkage_name());
        let (step, count) = sole_call(
            &routine,
            &positions[depth..],
            |count, callee| match name_at(depth + count) {
                Some(inlined) => callee == Some(&*inlined),
                None => is_called(site, callee),
            },
        )?;
        let machine = run.frames.is_empty().then(|| Rc::clone(code));
        run.enter_at(world, Rc::clone(&routine), context, machine, step)?;
        depth += count;
        let (Some(name), Some(Callee::Direct(callee))) =
            (name_at(depth), routine.call_at(step).map(|it| &it.callee))
        else {
            break;
        };
        let call: Position = run.top().position(routine.steps[step].location?)?;
        context = code.inlined(call, &name)?;
        routine = world.binary.callee(&routine.unit, *callee)?;
    }
    seed(world, &mut run, site, &frames);
    Some(run)
}

fn is_called(site: &Site, callee: Option<&str>) -> bool {
    site.target
        .as_ref()
        .zip(callee)
        .is_none_or(|(target, callee)| target.is_named(callee))
}

/// The only call whose chain of locations, from the outermost on, starts `positions`, with the chain's length.
fn sole_call(
    routine: &Routine,
    positions: &[(u32, u32)],
    is_callee: impl Fn(usize, Option<&str>) -> bool,
) -> Option<(usize, usize)> {
    let mut fitting = routine
        .steps
        .iter()
        .enumerate()
        .filter_map(|(index, step)| {
            let Action::Call(call) = &step.action else {
                return None;
            };
            let name = match call.callee {
                Callee::Direct(callee) => Some(routine.unit.name_of(callee)),
                Callee::Indirect(_) => None,
                Callee::Builtin(_) => return None,
            };
            let chain = routine.module().node(step.location?).inlined_frames();
            let mut chain: Vec<_> = chain
                .map(|it: Node| (it.line(), it.column().into()))
                .collect();
            chain.reverse();
            (positions.starts_with(&chain) && is_callee(chain.len(), name))
                .then_some((index, chain.len()))
        });
    fitting.next().filter(|_| fitting.next().is_none())
}

/// A location counts only if it holds all through the call, as one in a register that the call destroys does not.
fn seed(world: &World, run: &mut Run, site: &Site, frames: &[dbgkeep_dwarf::Frame]) -> Option<()> {
    let machine = MachineFrame::innermost(world.binary.info, world.machine).strict();
    let mut own: Vec<_> = levels(run).collect();
    own.reverse();
    for (level, frame) in own.into_iter().zip(frames) {
        let routine = Rc::clone(&run.frames[level.frame].routine);
        (linkage_name(routine.module().node(level.location)) == frame.function.linkage_name())
            .then_some(())?;
        let ours = in_scope(&routine, level.location);
        for theirs in frame.variables() {
            let mut same = ours.iter().filter(|it| {
                it.node.line() == theirs.declared_line()
                    && it.node.name() == Some(theirs.name().as_bytes())
            });
            let location = theirs
                .location_at(site.end() - 1)
                .filter(|it| it.register_destroyed_by_calls().is_none());
            let (Some(variable), None, Some(location), Some(ty)) =
                (same.next(), same.next(), location, theirs.ty())
            else {
                continue;
            };
            let layout = Layout::of(ty);
            let reading = machine.read(location, &layout);
            let (Some(contents), Some(object)) =
                (reading.contents(), variable.own_object(run, level.frame))
            else {
                continue;
            };
            let bytes = (0..layout.size_bytes() as u64).map(|it| {
                contents
                    .bits(it * 8, 8)
                    .map_or(Byte::UNKNOWN, |it| Byte::of(it as u8))
            });
            run.assume(
                world,
                level.frame,
                object,
                &bytes.collect::<Vec<_>>(),
                !contents.is_in_memory(),
            );
        }
    }
    Some(())
}
