//! A question about a frame of a core file.

use std::path::Path;

use dbgkeep_dwarf::{AccessPath, DebugInfo, Machine, MachineFrame, is_standard_library};
use dbgkeep_repair::{Activation, Stack};
use dbgkeep_trace::tracer::{Core, Module, Program};
use hashbrown::HashMap;

use super::answer::Answer;
use super::at_address::{Witness, answer, stops_at};
use super::question::{Progress, Question, Seen};
use crate::error::Error;
use crate::locate::Stop;

/// A damaged stack can lead round in a ring, and the frames of a runaway recursion are all alike.
const MAX_FRAMES: usize = 100_000;

/// One line of gdb's backtrace.
struct BacktraceLine<'a> {
    module: Module<'a>,
    /// A function that ended in a tail call has no state left.
    state: Option<MachineFrame<'a>>,
    /// That of its machine frame.
    index: usize,
    address: u64,
    is_return_address: bool,
    inlined_depth: usize,
}

pub(super) fn ask(
    question: &Question,
    binary: &Path,
    core: &Path,
    frame: Option<usize>,
    progress: Progress,
) -> Result<Answer, Error> {
    let program = Program::open_host(binary)?;
    let core = Core::open(core, &program)?;
    let thread = core
        .threads()
        .next()
        .expect("a core that opens has a thread");
    // The tracer leaves out the DWARF of the system's libraries, and gdb counts their inlined frames.
    let (mut with_dwarf, mut lines) = (HashMap::new(), Vec::new());
    let states: Vec<_> = std::iter::successors(Some(thread.frame()), MachineFrame::caller)
        .take(MAX_FRAMES)
        .collect();
    for (index, state) in states.iter().enumerate() {
        let module = thread.module_of(state);
        let info = with_dwarf
            .entry(module.id)
            .or_insert_with(|| DebugInfo::open(module.path).ok());
        let info = info.as_ref().unwrap_or(module.info);
        let mut add = |state: Option<&_>, address: u64, is_return_address: bool| {
            let count = info
                .frames_at(address - u64::from(is_return_address))
                .len()
                .max(1);
            // For a tail call, gdb shows only the innermost of the inlined frames.
            let outermost = if state.is_some() { 0 } else { count - 1 };
            lines.extend((outermost..count).rev().map(|inlined_depth| BacktraceLine {
                module,
                state: state.cloned(),
                index,
                address,
                is_return_address,
                inlined_depth,
            }));
        };
        add(
            Some(state),
            state
                .address()
                .wrapping_add(state.is_calling().into())
                .max(1),
            state.is_calling(),
        );
        let caller = states
            .get(index + 1)
            .filter(|it| it.is_calling() && it.load_bias() == state.load_bias());
        if let (Some(function), Some(caller)) = (info.function_at(state.address()), caller) {
            for address in info.tail_calls_into(function, caller.address() + 1) {
                add(None, address, true);
            }
        }
    }
    let name = question
        .variable
        .as_deref()
        .map(str::parse::<AccessPath>)
        .transpose()?;
    let own: Vec<_> = (lines.iter().enumerate())
        .filter_map(|(number, line)| Some((number, line.stops().ok()?.pop()?)))
        .filter(|(_, stop)| !is_standard_library(stop.frames[0].position.file))
        .collect();
    let with_variable = own.iter().find(|(_, stop)| {
        name.as_ref()
            .is_some_and(|it| stop.frames[0].variable(&it.variable).is_some())
    });
    let number = frame
        .or(with_variable.or(own.first()).map(|it| it.0))
        .ok_or(Error::NoOwnFrame)?;
    let line = lines.get(number).ok_or(Error::NoFrame {
        asked: number,
        last: lines.len() - 1,
    })?;
    let stops = line.stops()?;
    let activation = |state: &MachineFrame| {
        (thread.module_of(state).id == line.module.id).then(|| Activation {
            address: state.address(),
            is_calling: state.is_calling(),
            registers: std::array::from_fn(|it| state.own_register(it as u16)),
        })
    };
    let read = |address, bytes: u8| {
        let mut word = [0; 8];
        thread
            .read_memory(address, word.get_mut(..bytes.into())?)
            .then(|| u64::from_le_bytes(word))
    };
    let stack = Stack {
        activations: states.iter().map(activation).collect(),
        load_bias: states[line.index].load_bias(),
        read: &read,
    };
    let mut answer = answer(
        question,
        line.module.path,
        &stops,
        line.state
            .as_ref()
            .map_or(Witness::Debugger(&Seen::default()), |it| {
                Witness::State(it, (&stack, line.index))
            }),
        progress,
    )?;
    answer.place.frame = Some(number);
    Ok(answer)
}

impl<'a> BacktraceLine<'a> {
    fn stops(&self) -> Result<Vec<Stop<'a>>, Error> {
        let Module { path, info, .. } = self.module;
        stops_at(
            path,
            info,
            self.address,
            self.is_return_address,
            Some(self.inlined_depth),
        )
    }
}
