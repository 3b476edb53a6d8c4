//! Runs a function and notes what a debugger would show along the way.

use dbgkeep_ir::{Flags, GlobalId, InstId, Op, RecordId, RecordKind};
use hashbrown::{HashMap, HashSet};

use super::view::{Bytes, Watched};
use crate::interpret::{Frame, Machine, Observer, Step, Val, is_private, spend};
use crate::source::{Key, Source, Variable, digest, operation};

/// Variables are read at so many hits of one place, and a variable's values are kept up to so many.
const MOST_HITS: usize = 8;
const MOST_VALUES: usize = 256;
/// For each step that a run may take, so many records may be passed or variables looked at.
const LOOKS_PER_STEP: usize = 32;

/// Which module is run. Only the earlier one's `held` is needed, and only the later one's `given`.
#[derive(Clone, Copy)]
pub(super) enum Role<'r> {
    Truth {
        /// The functions whose recursion the later module has turned into a loop. Its one frame
        /// stands for the innermost of ours, so an outer one is no truth once it has made its call.
        looped: &'r HashSet<GlobalId>,
    },
    Suspect,
}

struct Held<'r> {
    role: Role<'r>,
    values: HashMap<Key, Option<HashSet<Bytes>>>,
}

pub(super) struct Trace {
    pub end: Step<Option<u128>>,
    pub history: Key,
    pub has_read_undefined: bool,
    pub stops: Vec<Stop>,
    /// Every value that each variable had. `None` once there are too many.
    pub held: HashMap<Key, Option<HashSet<Bytes>>>,
    /// What each record gave, at the first instruction after it that has a line.
    pub given: Vec<Reading>,
    /// What was made up besides the arguments.
    pub inputs: Vec<String>,
}

/// An instruction that no transformation moves: a call, a volatile access, a return.
pub(super) struct Stop {
    /// Its site, and those of the calls that led to it.
    pub place: Key,
    pub history: Key,
    /// Those that are the same in both modules if both behave alike.
    pub operands: Vec<Option<u128>>,
    pub readings: Vec<Reading>,
}

pub(super) struct Reading {
    pub function: GlobalId,
    pub inst: InstId,
    pub variable: Variable,
    pub bytes: Bytes,
}

pub(super) fn run<'m>(
    mut machine: Machine<'m>,
    function: GlobalId,
    arguments: &[Val],
    source: &mut Source<'m>,
    role: Role<'_>,
) -> Trace {
    let mut tracer = Tracer {
        source,
        looks_left: machine.steps_left * LOOKS_PER_STEP,
        frames: Vec::new(),
        last_site: 0,
        hits: HashMap::new(),
        owners: HashMap::new(),
        stops: Vec::new(),
        held: Held {
            role,
            values: HashMap::new(),
        },
        given: Vec::new(),
    };
    let end = machine
        .run(function, arguments.to_vec(), &mut tracer)
        .map(|result| comparable(&result));
    let words = machine
        .memory
        .inputs
        .iter()
        .map(|(address, word)| format!("the 8 bytes at {address:#x} are {word:#x}"));
    let Tracer {
        stops, held, given, ..
    } = tracer;
    let inputs = machine.world.notes.iter().cloned().chain(words).collect();
    Trace {
        end,
        history: machine.history,
        has_read_undefined: machine.has_read_undefined,
        stops,
        held: held.values,
        given,
        inputs,
    }
}

struct Tracer<'s, 'm> {
    source: &'s mut Source<'m>,
    looks_left: usize,
    frames: Vec<TracedFrame<'m>>,
    /// The site of the last call, which is how the next frame was reached.
    last_site: Key,
    hits: HashMap<Key, usize>,
    /// For an object in memory, the variables that may be read from it, by frame and index.
    owners: HashMap<u64, Vec<(usize, usize)>>,
    stops: Vec<Stop>,
    held: Held<'s>,
    given: Vec<Reading>,
}

#[derive(Default)]
struct TracedFrame<'m> {
    path: Key,
    variables: Vec<Watched<'m>>,
    by_key: HashMap<Key, usize>,
    /// The variables that got a value since the last instruction with a line.
    fresh: Vec<usize>,
    /// It has made a call that the later module turned into a jump.
    is_replaced: bool,
}

impl<'m> Observer<'m> for Tracer<'_, 'm> {
    fn enter(&mut self, _: &Frame<'m>) {
        let path = self
            .frames
            .last()
            .map_or(0, |caller| digest((caller.path, self.last_site)));
        self.frames.push(TracedFrame {
            path,
            ..TracedFrame::default()
        });
    }

    fn leave(&mut self) {
        self.frames.pop();
    }

    fn record(
        &mut self,
        machine: &mut Machine<'m>,
        frame: &Frame<'m>,
        record: RecordId,
    ) -> Step<()> {
        self.note_writes(machine)?;
        let (record, depth) = (&frame.body[record], self.frames.len() - 1);
        let expression = record.expression_in(machine.module);
        spend(
            &mut self.looks_left,
            1 + expression.map_or(0, |it| it.elements().len() / 8),
        )?;
        let Some(variable) = self.source.variable(record) else {
            return Ok(());
        };
        let traced = &mut self.frames[depth];
        let index = *traced
            .by_key
            .entry(variable.key)
            .or_insert(traced.variables.len());
        if index == traced.variables.len() {
            traced.variables.push(Watched::new(machine, variable));
        }
        let watched = &mut traced.variables[index];
        watched.pass_record(machine, frame, record);
        for object in watched.objects() {
            let owners = self.owners.entry(object).or_default();
            spend(&mut self.looks_left, owners.len() / 64)?;
            owners.extend((!owners.contains(&(depth, index))).then_some((depth, index)));
        }
        self.held.add(variable, || {
            let bytes = watched.read_latest(&machine.memory);
            // A slot that is still empty is not a value that the variable has.
            let is_empty = bytes.iter().all(|byte| byte.undefined == u8::MAX);
            (record.kind != RecordKind::Declare || !is_empty).then_some(bytes)
        });
        if matches!(self.held.role, Role::Suspect)
            && record.kind == RecordKind::Value
            && !std::mem::replace(&mut watched.is_fresh, true)
        {
            traced.fresh.push(index);
        }
        Ok(())
    }

    fn instruction(
        &mut self,
        machine: &mut Machine<'m>,
        frame: &Frame<'m>,
        inst: InstId,
    ) -> Step<()> {
        self.note_writes(machine)?;
        let (module, body) = (machine.module, frame.body);
        let call = body.call(module, inst);
        let is_stop = match call {
            Some(call) => machine.is_fixed_call(&call),
            None => body[inst].op == Op::Ret || body[inst].flags.contains(Flags::VOLATILE),
        };
        let has_fresh = self
            .frames
            .last()
            .is_some_and(|traced| !traced.fresh.is_empty());
        let site = (is_stop || has_fresh || call.is_some())
            .then(|| self.source.site(body, inst))
            .flatten();
        if call.is_some() {
            self.last_site = site.unwrap_or_else(|| operation(module, body, inst));
        }
        let is_looped =
            matches!(self.held.role, Role::Truth { looped } if looped.contains(&frame.function));
        let was_replaced = self.frames.last_mut().is_some_and(|traced| {
            let is_jump = is_looped && call.is_some_and(|it| it.function == Some(frame.function));
            let was_replaced = traced.is_replaced;
            traced.is_replaced |= is_jump;
            was_replaced
        });
        let (Some(site), Some(location), Some(traced)) =
            (site, body[inst].location, self.frames.last_mut())
        else {
            return Ok(());
        };
        let reading = |watched: &Watched<'m>, bytes| Reading {
            function: frame.function,
            inst,
            variable: watched.variable,
            bytes,
        };
        for index in traced.fresh.drain(..) {
            let watched = &mut traced.variables[index];
            watched.is_fresh = false;
            if self.source.is_in_scope(watched.variable, location) {
                self.given
                    .push(reading(watched, watched.read_latest(&machine.memory)));
            }
        }
        if !is_stop {
            return Ok(());
        }
        let place = digest((traced.path, site));
        let hits = self.hits.entry(place).or_default();
        *hits += 1;
        let candidates = if *hits <= MOST_HITS && !was_replaced {
            &traced.variables[..]
        } else {
            &[]
        };
        let visible = (candidates.iter())
            .filter(|watched| self.source.is_in_scope(watched.variable, location));
        let readings: Vec<Reading> = visible
            .map(|watched| reading(watched, watched.read(&machine.memory)))
            .collect();
        spend(&mut self.looks_left, readings.len() + candidates.len() / 8)?;
        readings.iter().for_each(|reading| {
            self.held
                .add(reading.variable, || Some(reading.bytes.clone()))
        });
        let operands = call
            .map_or(body.operands(inst), |call| call.arguments)
            .iter();
        let operands = operands
            .map(|&operand| comparable(&machine.value(frame, operand)))
            .collect();
        self.stops.push(Stop {
            place,
            history: machine.history,
            operands,
            readings,
        });
        Ok(())
    }
}

impl<'m> Tracer<'_, 'm> {
    /// A write to memory gives the variables that live there a new value, in whichever frame.
    fn note_writes(&mut self, machine: &mut Machine<'m>) -> Step<()> {
        while let Some(object) = machine.memory.written.pop() {
            for &(depth, index) in self.owners.get(&object).into_iter().flatten() {
                spend(&mut self.looks_left, 1)?;
                if let Some(watched) = self
                    .frames
                    .get(depth)
                    .and_then(|traced| traced.variables.get(index))
                {
                    self.held
                        .add(watched.variable, || Some(watched.read(&machine.memory)));
                }
            }
        }
        Ok(())
    }
}

impl Held<'_> {
    /// `read` is called only while the variable's values are still being kept.
    fn add(&mut self, variable: Variable, read: impl FnOnce() -> Option<Bytes>) {
        let is_kept = matches!(self.role, Role::Truth { .. })
            && !matches!(self.values.get(&variable.key), Some(None));
        if let Some(bytes) = is_kept.then(read).flatten() {
            let values = self
                .values
                .entry(variable.key)
                .or_insert_with(|| Some(HashSet::new()));
            values.take_if(|values| values.insert(bytes) && values.len() > MOST_VALUES);
        }
    }
}

fn comparable(value: &Val) -> Option<u128> {
    value.known().filter(|&bits| !is_private(bits as u64))
}
