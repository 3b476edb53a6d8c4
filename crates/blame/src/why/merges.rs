//! What a question finds out about merged calls and folded functions.

use std::collections::BTreeMap;
use std::path::Path;

use dbgkeep_driver::stamps::stamp;
use dbgkeep_dwarf::{DebugInfo, Scope};
use dbgkeep_repair::{Origin, Sources, Stack};

use super::answer::{Diagnosis, LineOrigin, Note};
use super::diagnose::Diagnoser;
use super::question::Question;
use crate::error::Error;
use crate::locate::{Extent, Stop};
use crate::stock::{Build, ShippedBinary, SourceLine, with_sources_of_object};
use crate::symptom::{Folded, Merged, lacks_line};

/// So many functions that hold a line are searched for its merged calls.
const MAX_FUNCTIONS: usize = 8;
/// The frames on each side of a merged call whose functions are read.
const NEIGHBOURS: usize = 4;
/// The number is the version of what is kept.
const KEPT_CALLS: &str = "merged-calls-1";

/// A stopped program, and the index of the frame in question.
pub(super) type Standing<'s> = (&'s Stack<'s>, usize);

/// For each of some frames, given by index and address: its merged call, and the origin that ran if the stack tells.
pub(super) fn calls_in(
    binary: &ShippedBinary,
    info: &DebugInfo,
    stack: &Stack,
    frames: &[(usize, u64)],
) -> Vec<(usize, Merged, Option<Origin>)> {
    let mut by_function = BTreeMap::<_, Vec<_>>::new();
    for &(index, address) in frames {
        info.function_at(address).inspect(|it| {
            by_function
                .entry(it.id())
                .or_default()
                .push((index, address))
        });
    }
    let of_function = |frames: Vec<(usize, u64)>| {
        let function = info.function_at(frames[0].1)?;
        let near = |index: usize| {
            (stack
                .activations
                .iter()
                .skip(index.saturating_sub(NEIGHBOURS)))
            .take(2 * NEIGHBOURS + 1)
        };
        let neighbours: Vec<_> = frames
            .iter()
            .flat_map(|it| near(it.0))
            .flatten()
            .map(|it| it.address)
            .collect();
        binary.with_sources(frames[0].1, &neighbours, |sources| {
            let all = Merged::in_function(sources, function);
            let of_frame = |&(index, address): &_| {
                let merged = all.iter().find(|it| it.address == address)?;
                Some((index, merged.clone(), sources.which_ran(stack, index)))
            };
            Vec::from_iter(frames.iter().filter_map(of_frame))
        })
    };
    by_function
        .into_values()
        .filter_map(of_function)
        .flatten()
        .collect()
}

pub(super) fn at_stop(
    diagnoser: &mut Diagnoser,
    build: &Build,
    (binary, stop): (&ShippedBinary, &Stop),
    standing: Option<Standing>,
) -> Result<Option<(Diagnosis, Vec<LineOrigin>)>, Error> {
    let no_stack = Stack {
        activations: Vec::new(),
        load_bias: 0,
        read: &|_, _| None,
    };
    let (stack, index) = standing.unwrap_or((&no_stack, 0));
    let last_byte = match stop.copy.extent {
        Extent::Calls => Some(stop.address),
        _ => stop.info.instruction_end(stop.address).map(|it| it - 1),
    };
    let is_call = |&it: &u64| {
        stop.frames[0]
            .function
            .return_addresses()
            .contains(&(it + 1))
    };
    let call = last_byte
        .filter(|&it| lacks_line(stop.info, it))
        .filter(is_call)
        .map(|it| (index, it));
    if let Some((_, merged, ran)) = calls_in(binary, stop.info, stack, call.as_slice()).pop() {
        return Ok(Some((
            diagnoser.merged(&merged)?,
            list(&merged, ran.as_ref()),
        )));
    }
    let Some(folded) = Folded::at(stop, &build.module) else {
        return Ok(None);
    };
    let caller = stack.activations.get(index + 1).and_then(Option::as_ref);
    let ran = caller
        .and_then(|it| folded.callers.get(&(it.address + 1)))
        .map(|&it| &folded.places[it]);
    Ok(Some((
        diagnoser.folded(&folded)?,
        LineOrigin::list(folded.places.iter(), ran),
    )))
}

pub(super) fn list(merged: &Merged, ran: Option<&Origin>) -> Vec<LineOrigin> {
    let frames = merged
        .origins
        .iter()
        .filter_map(|it| merged.telling_frame(it));
    LineOrigin::list(frames, ran.and_then(|it| merged.telling_frame(it)))
}

/// The first merged call that has an origin on a line. A note says if gdb names the line for another.
pub(super) fn on_line(
    question: &Question,
    diagnoser: &mut Diagnoser,
    (build, binary): (&Build, Option<&Path>),
    line: &SourceLine,
) -> Option<Merged> {
    let info = &build.object;
    let is_line =
        |file: &str, number| number == line.number && Path::new(file).ends_with(&line.path);
    let mut found = None;
    for function in holders(build, line) {
        for merged in kept_calls(question, (build, binary), function).unwrap_or_default() {
            let origins = list(&merged, None);
            if origins.iter().any(|it| is_line(&it.file, it.line)) {
                found = found.or(Some(merged));
            } else if info
                .position_at(merged.address)
                .is_some_and(|it| is_line(it.file, it.line))
                && info
                    .row_at(merged.address)
                    .is_some_and(|it| it.position.line == 0)
            {
                diagnoser.note(Note::NamedForMergedCall(
                    origins.iter().map(|it| it.line).collect(),
                ));
            }
        }
    }
    found
}

/// The merged calls of a function. To find them costs as much as to repair it, so they are kept for the next question.
fn kept_calls(
    question: &Question,
    (build, binary): (&Build, Option<&Path>),
    function: Scope,
) -> Option<Vec<Merged>> {
    let start = function.entry_address();
    let key = (
        KEPT_CALLS,
        stamp([build.object_path.clone()]),
        start,
        function.linkage_name(),
    );
    let bytes = build.kept(&key, || {
        let work = |sources: &Sources| Merged::in_function(sources, function);
        let all = match binary.zip(start) {
            Some((binary, address)) => question.shipped(binary).with_sources(address, &[], work),
            None => with_sources_of_object(&build.object_path, &build.module, work),
        };
        postcard::to_allocvec(&all?).ok()
    })?;
    postcard::from_bytes(&bytes).ok()
}

/// The machine functions that have a call without a line, and code of a function that makes a call on the line.
fn holders<'b>(build: &'b Build, line: &SourceLine) -> Vec<Scope<'b>> {
    let (module, info) = (&build.module, &build.object);
    let mut names = hashbrown::HashSet::new();
    for (id, body) in module.definitions() {
        let calls = body.insts().filter(|&it| body.call(module, it).is_some());
        let mut frames = calls
            .filter_map(|it| body[it].location)
            .flat_map(|it| module.node(it).inlined_frames());
        if frames.any(|it| it.line() == line.number && line.is_file_of(it)) {
            names.insert(String::from_utf8_lossy(module.global_name(id)));
        }
    }
    let symbols = info.symbols().iter().filter(|_| !names.is_empty());
    let mut functions: Vec<_> = symbols
        .filter_map(|it| info.function_at(it.addresses.start))
        .collect();
    functions.dedup_by_key(|it| it.id());
    let holds_line = |function: &Scope| {
        function
            .descendants()
            .any(|it| !it.is_block() && names.contains(&it.linkage_name()))
    };
    let has_merged = |function: &Scope| {
        function
            .return_addresses()
            .into_iter()
            .any(|it| lacks_line(info, it - 1))
    };
    functions
        .into_iter()
        .filter(holds_line)
        .filter(has_merged)
        .take(MAX_FUNCTIONS)
        .collect()
}
