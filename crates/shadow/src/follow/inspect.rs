//! The values of a frame that stands anywhere: in a call, at a debugger's breakpoint, or at a fault.
//!
//! A frame that is in a call is exactly where its source waits. For any other, the source may have
//! passed the instruction's line many times since the last landmark. The code's own count of passes
//! says which is meant if the instruction has one copy, and the values that the compiler still
//! describes must bear that out. Where several remain, only what they agree on is known.

use std::ops::Range;
use std::rc::Rc;

use dbgkeep_dwarf::{Layout, MachineFrame, Variable};

use super::ahead::Branch;
use super::follower::{Entry, Follower, world};
use super::host::Stop;
use super::shadow::{Segment, Shadow, State};
use super::visits::{Reading, Visits};
use crate::code::Code;
use crate::reasons::{Gap, Loss};
use crate::run::{Byte, Pause, Run, World, is_synthetic};
use crate::show::{Frame, Level, Viewer, frames_of, in_scope, levels};
use crate::source::linkage_name;

/// So many visits after the last one that was chosen are compared with the compiler's values.
const HORIZON: usize = 20_000;
/// The visits around the counted one that may fit those values better.
const NEIGHBOURS: usize = 4;
const MAX_VISITS: usize = 500_000;
const MAX_VALUE_BYTES: u64 = 1 << 16;

/// The value of a variable that the debug info does not give, or gives wrongly.
pub struct Kept {
    pub name: String,
    pub declared_line: u32,
    /// How many inlined calls it is in.
    pub depth: usize,
    /// A pointer in it may be synthetic: see [`Follower::read_synthetic`].
    pub bytes: Vec<u8>,
}

/// A variable of the debug info, and the compiler's value of it.
struct Described<'a> {
    variable: Variable<'a>,
    depth: usize,
    compilers: Option<Vec<u8>>,
}

/// One activation of a shadow, and where the code has it and the shadow's innermost.
struct Subject<'s, 'a> {
    shadow: &'s mut Shadow,
    index: usize,
    innermost: &'s MachineFrame<'a>,
}

impl Follower<'_> {
    /// The frames of the source that one frame of the code stands for. `stack` has the thread's frames
    /// from the innermost on, and `has_faulted` says whether it has stopped by its own fault.
    pub fn frames(
        &mut self,
        stop: &Stop,
        stack: &[MachineFrame],
        number: usize,
        has_faulted: bool,
    ) -> Result<Vec<Frame>, Loss> {
        let world = world(self.binary, self.load_bias, &self.shared, stop);
        let subject = subject(self.threads.get_mut(&stop.thread), stack, number)?;
        let code = Rc::clone(&subject.shadow.innermost().code);
        let mut run = match &subject.shadow.state {
            State::Ahead(branches)
                if let Some(run) = at_fault(branches).filter(|_| has_faulted) =>
            {
                run.clone()
            }
            State::Ahead(_) => {
                let visits = visits_of(&world, subject.shadow, subject.innermost.address())?;
                let is_certain = visits.is_placed
                    && visits.starts.len() == 1
                    && (visits.is_complete || !code.is_in_loop(subject.innermost.address()));
                is_certain
                    .then(|| visits.run_at(&world, 0).clone())
                    .ok_or(Loss::Undecided(Box::new(Gap::Operation)))?
            }
            State::Waiting(_) => waiting_run(&world, &subject)?,
        };
        let own = levels_of(&run, subject.index);
        Ok(frames_of(&mut run, &world, &own))
    }

    /// The same for a debugger, which finds the rest by itself.
    pub fn kept_values(
        &mut self,
        stop: &Stop,
        stack: &[MachineFrame],
        number: usize,
        has_faulted: bool,
    ) -> Result<Vec<Kept>, Loss> {
        let world = world(self.binary, self.load_bias, &self.shared, stop);
        let subject = subject(self.threads.get_mut(&stop.thread), stack, number)?;
        let (frame, index) = (&stack[number], subject.index);
        let described = described_in(frame);
        let (readings, run) = match &subject.shadow.state {
            State::Waiting(_) => {
                let mut run = waiting_run(&world, &subject)?;
                (read_all(&world, &mut run, index, frame, &described), run)
            }
            State::Ahead(branches)
                if let Some(run) = at_fault(branches).filter(|_| has_faulted) =>
            {
                let mut run = run.clone();
                (read_all(&world, &mut run, index, frame, &described), run)
            }
            State::Ahead(_) => {
                let (innermost, last) = (subject.innermost, subject.shadow.activations.len() - 1);
                let code = Rc::clone(&subject.shadow.innermost().code);
                let passes = passes(
                    &subject.shadow.segment,
                    &self.counted,
                    &code,
                    innermost.address(),
                );
                let visits = visits_of(&world, subject.shadow, innermost.address())?;
                let chosen = choose(&world, visits, &code, (innermost, last), passes);
                let readings = match index == last {
                    true => agreed(chosen.iter().map(|&it| visits.readings[it].clone())),
                    false => agreed(chosen.iter().map(|&it| {
                        read_all(&world, visits.run_at(&world, it), index, frame, &described)
                    })),
                };
                // Objects without an address can be read only if it is certain which moment it is.
                let run = match chosen[..] {
                    [only] if readings.iter().any(has_synthetic) => {
                        visits.run_at(&world, only).clone()
                    }
                    _ => Run::new(0),
                };
                (readings, run)
            }
        };
        self.inspected
            .extend((!run.frames.is_empty()).then_some(run));
        let kept = described
            .into_iter()
            .zip(readings)
            .filter_map(|(described, reading)| match reading {
                Reading::Bytes(bytes) if described.compilers.as_ref() != Some(&bytes) => {
                    Some(Kept {
                        name: described.variable.name().into_owned(),
                        declared_line: described.variable.declared_line(),
                        depth: described.depth,
                        bytes,
                    })
                }
                _ => None,
            });
        Ok(kept.collect())
    }

    /// Reads from an object that only the source has. Gives as many bytes as are known, from the first on.
    pub fn read_synthetic(&mut self, stop: &Stop, addresses: Range<u64>) -> Vec<u8> {
        let world = world(self.binary, self.load_bias, &self.shared, stop);
        let mut empty = Run::new(0);
        let run = self
            .inspected
            .iter_mut()
            .rfind(|it| it.memory.holds(addresses.start))
            .unwrap_or(&mut empty);
        let byte = |address| {
            let mut byte = [Byte::UNKNOWN];
            run.memory.read(&world, address, &mut byte).ok()?;
            // A debugger reads whole structs and blocks, with their padding.
            let is_padding = byte[0] == Byte::UNASSIGNED
                || run.gap.is_none()
                || run.memory.object_at(&world, address + 1).is_none();
            byte[0].known().or(is_padding.then_some(0))
        };
        addresses.map_while(byte).collect()
    }
}

fn subject<'s, 'a>(
    entries: Option<&'s mut Vec<Entry>>,
    stack: &'s [MachineFrame<'a>],
    number: usize,
) -> Result<Subject<'s, 'a>, Loss> {
    let is_at = |frame: &MachineFrame, code: &Code, own: u64| {
        frame.canonical_address() == Some(own) && code.contains(frame.address())
    };
    for entry in entries.into_iter().flatten().rev() {
        match entry {
            Entry::Lost {
                code,
                canonical_address,
                loss,
                ..
            } if is_at(&stack[number], code, *canonical_address) => return Err(loss.clone()),
            Entry::Followed(shadow) => {
                let Some(index) = shadow
                    .activations
                    .iter()
                    .rposition(|it| is_at(&stack[number], &it.code, it.canonical_address))
                else {
                    continue;
                };
                // One that has made a tail call has no frame, and its caller's run waits all the same.
                let last = shadow.innermost();
                let innermost = stack[..=number]
                    .iter()
                    .rfind(|it| is_at(it, &last.code, last.canonical_address));
                let innermost = innermost
                    .or(last.has_left.then_some(&stack[number]))
                    .ok_or(Loss::Unsupported)?;
                return Ok(Subject {
                    shadow,
                    index,
                    innermost,
                });
            }
            Entry::Lost { .. } => {}
        }
    }
    Err(Loss::AlreadyRunning)
}

/// The source, if it has run into a fault.
fn at_fault(branches: &[Branch]) -> Option<&Run> {
    match branches {
        [
            Branch {
                run,
                pause: Pause::Fault,
                ..
            },
        ] => Some(run),
        _ => None,
    }
}

/// The run of a shadow that is in a call, with what the callee has written so far.
fn waiting_run(world: &World, subject: &Subject) -> Result<Run, Loss> {
    let (frame, shadow) = (subject.innermost, &*subject.shadow);
    match &shadow.state {
        // Otherwise an exception has brought it to a landing pad.
        State::Waiting(waiting)
            if shadow.innermost().has_left
                || frame.is_calling()
                    && frame.address().wrapping_add(world.load_bias) + 1 == waiting.until.0 =>
        {
            let mut run = waiting.run.clone();
            run.catch_up(world);
            Ok(run)
        }
        _ => Err(Loss::Unsupported),
    }
}

fn visits_of<'s>(
    world: &World,
    shadow: &'s mut Shadow,
    address: u64,
) -> Result<&'s mut Visits, Loss> {
    let position = shadow
        .innermost()
        .code
        .position_at(world.binary.info, address);
    let (State::Ahead(branches), Some(start)) = (&shadow.state, &shadow.segment.start) else {
        return Err(Loss::Unsupported);
    };
    Ok(shadow.segment.visits.entry(address).or_insert_with(|| {
        let mut origin = start.clone();
        branches
            .iter()
            .for_each(|it| origin.memory.share_reads(&it.run.memory));
        Visits::find(world, origin, position)
    }))
}

/// How often the code has come to an instruction since the last landmark, if that is known.
fn passes(
    segment: &Segment,
    counted: &hashbrown::HashMap<u64, u32>,
    code: &Code,
    address: u64,
) -> Option<usize> {
    let block = code.block_start(address, &code.blocks_around(address));
    let block = block.filter(|it| {
        counted
            .get(it)
            .is_some_and(|&since| since <= segment.generation)
    });
    Some(
        *segment
            .passes
            .get(&block.or(segment.is_stepped.then_some(address))?)? as usize,
    )
}

/// The visits that the code may be at. Their readings are filled in.
fn choose(
    world: &World,
    visits: &mut Visits,
    code: &Code,
    (frame, activation): (&MachineFrame, usize),
    passes: Option<usize>,
) -> Vec<usize> {
    let (described, count) = (described_in(frame), visits.starts.len().min(MAX_VISITS));
    let is_all = visits.is_complete && count == visits.starts.len();
    let (latest, is_placed) = (visits.latest, visits.is_placed);
    // How many of the compiler's values a visit contradicts.
    let mut misfits = |index: usize| {
        while visits.readings.len() <= index {
            let next = visits.readings.len();
            let readings = read_all(
                world,
                visits.run_at(world, next),
                activation,
                frame,
                &described,
            );
            visits.readings.push(readings);
        }
        let pairs = described.iter().zip(&visits.readings[index]);
        pairs.filter(|(theirs, ours)| matches!((&theirs.compilers, ours), (Some(theirs), Reading::Bytes(ours)) if theirs != ours && ours.len() <= 8)).count()
    };
    let is_in_loop = code.is_in_loop(frame.address());
    let counted = passes.filter(|it| {
        is_placed
            && is_in_loop
            && (1..=count).contains(it)
            && code.has_one_copy(world.binary.info, frame.address())
    });
    let chosen: Vec<usize> = match counted.map(|it| it - 1) {
        Some(own) => {
            let fit = misfits(own);
            let near = own.saturating_sub(NEIGHBOURS)..count.min(own + NEIGHBOURS + 1);
            near.filter(|&it| it == own || fit > 0 && misfits(it) < fit)
                .collect()
        }
        None if !is_placed || count == 1 && !is_in_loop => {
            (0..count).inspect(|&it| _ = misfits(it)).collect()
        }
        None => {
            let window = latest..count.min(latest + HORIZON);
            let is_whole = is_all && window.end == count;
            let first = window.clone().find(|&it| misfits(it) == 0);
            let fitting: Vec<_> = first
                .into_iter()
                .flat_map(|first| first..window.end)
                .filter(|&it| misfits(it) == 0)
                .collect();
            match fitting.last() {
                // Later ones may fit as well.
                Some(&last) if !is_whole && last + 1 == window.end => Vec::new(),
                Some(_) => fitting,
                None => window.filter(|_| is_whole).collect(),
            }
        }
    };
    visits.latest = chosen
        .first()
        .map_or(latest, |&it| it.saturating_sub(NEIGHBOURS));
    chosen
}

fn agreed(all: impl Iterator<Item = Vec<Reading>>) -> Vec<Reading> {
    let meet = |(ours, theirs): (Reading, Reading)| match (ours, theirs) {
        (Reading::Absent, it) | (it, Reading::Absent) => it,
        (ours, theirs) if ours == theirs => ours,
        _ => Reading::Unknown,
    };
    all.reduce(|ours, theirs| ours.into_iter().zip(theirs).map(meet).collect())
        .unwrap_or_default()
}

fn has_synthetic(reading: &Reading) -> bool {
    matches!(reading, Reading::Bytes(bytes) if bytes.as_chunks().0.iter().any(|&it| is_synthetic(u64::from_le_bytes(it))))
}

fn described_in<'a>(frame: &MachineFrame<'a>) -> Vec<Described<'a>> {
    let (frames, strict) = (frame.frames(), frame.clone().strict());
    let variables = frames
        .iter()
        .rev()
        .enumerate()
        .flat_map(|(depth, it)| it.variables().into_iter().map(move |it| (depth, it)));
    let described = variables.map(|(depth, variable)| {
        let read = || {
            let reading = strict.read(
                variable.location_at(frame.address())?,
                &Layout::of(variable.ty()?),
            );
            Some(reading.contents()?.complete_bytes()?.to_vec())
        };
        Described {
            variable,
            depth,
            compilers: read(),
        }
    });
    described.collect()
}

/// The levels of one activation, the innermost first.
fn levels_of(run: &Run, activation: usize) -> Vec<Level> {
    let mut starts = run
        .frames
        .iter()
        .enumerate()
        .filter(|it| it.1.is_machine)
        .map(|it| it.0)
        .skip(activation);
    let frames = starts.next().unwrap_or(usize::MAX)..starts.next().unwrap_or(usize::MAX);
    levels(run)
        .filter(|it| frames.contains(&it.frame))
        .collect()
}

fn read_all(
    world: &World,
    run: &mut Run,
    activation: usize,
    frame: &MachineFrame,
    described: &[Described],
) -> Vec<Reading> {
    let mut own = levels_of(run, activation);
    // Where recursion has become a loop, the debugger's frame is the latest call.
    let is_outermost = |it: &Level| {
        let frame = &run.frames[it.frame];
        frame.context == Some(crate::code::Context::FUNCTION)
            && frame
                .routine
                .module()
                .node(it.location)
                .as_location()
                .is_some_and(|it| it.inlined_at.is_none())
    };
    own.truncate(own.iter().position(is_outermost).map_or(0, |it| it + 1));
    own.reverse();
    let (theirs, mut matched) = (frame.frames(), 0);
    for (depth, (ours, theirs)) in own.iter().zip(theirs.iter().rev()).enumerate() {
        let node = |level: &Level| {
            run.frames[level.frame]
                .routine
                .module()
                .node(level.location)
        };
        let call = theirs.function.call_position();
        let is_same_call = depth == 0
            || (
                node(&own[depth - 1]).line(),
                node(&own[depth - 1]).column().into(),
            ) == (call.line, call.column);
        if !is_same_call || linkage_name(node(ours)) != theirs.function.linkage_name() {
            break;
        }
        matched += 1;
    }
    let top = run.memory.stack.top();
    let readings = described
        .iter()
        .map(|it| match own[..matched].get(it.depth) {
            Some(&level) => read_one(world, run, level, it.variable),
            None => Reading::Absent,
        });
    let readings = readings.collect();
    run.memory.release(top);
    readings
}

fn read_one(world: &World, run: &mut Run, level: Level, wanted: Variable) -> Reading {
    let routine = Rc::clone(&run.frames[level.frame].routine);
    let mut all = in_scope(&routine, level.location);
    all.retain(|it| {
        it.node.line() == wanted.declared_line() && it.node.name() == Some(wanted.name().as_bytes())
    });
    let [variable] = all[..] else {
        return if all.is_empty() {
            Reading::Absent
        } else {
            Reading::Unknown
        };
    };
    let mut viewer = Viewer::new(run, world, &routine);
    let item = viewer
        .item(variable, level.frame)
        .ok()
        .filter(|&it| viewer.gap_in(it, 0).is_none());
    let Some(item) = item.filter(|it| it.size_bits() / 8 <= MAX_VALUE_BYTES) else {
        return Reading::Unknown;
    };
    let mut bytes = vec![Byte::UNKNOWN; item.size_bits() as usize / 8];
    if run.memory.read(world, item.address, &mut bytes).is_err()
        || !bytes.is_empty() && bytes.iter().all(|it| it.missing == u8::MAX)
    {
        return Reading::Unknown;
    }
    let mut bytes: Vec<u8> = bytes.iter().map(|it| it.value & !it.missing).collect();
    for word in bytes.as_chunks_mut().0 {
        *word = run
            .memory
            .real_address(world, u64::from_le_bytes(*word))
            .map_or(*word, u64::to_le_bytes);
    }
    Reading::Bytes(bytes)
}
