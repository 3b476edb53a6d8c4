//! Tries the remedies for a missing or wrong variable, so that only those that work are advised.
//!
//! A repair or a flag is tried on the whole source, as the user would run it, and an edit on the
//! function's slice. What changes the code is tried only for the variables that no repair brings back.

use std::fs;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;

use dbgkeep_driver::cache::fingerprint;
use dbgkeep_driver::compile::Family;
use dbgkeep_driver::scratch;
use dbgkeep_driver::stamps::stamp;
use dbgkeep_dwarf::{DebugInfo, is_standard_library};
use dbgkeep_ir::debug::availability::is_declare;
use dbgkeep_ir::debug::source::DebugVariable;
use dbgkeep_ir::edit::Position;
use dbgkeep_ir::{Module, text};

use super::advice::{Advice, RepairCommand};
use crate::locate::{Extent, ModuleView, Stop};
use crate::snapshots::{BUDGETS, Replay, ReplayScope};
use crate::stock::{Build, ShippedBinary, read_line};
use crate::symptom::{Observation, Shown, Symptom};

/// The first clang with `-fextend-variable-liveness`.
const FIRST_THAT_EXTENDS_LIVENESS: u32 = 21;
/// The folder of the cache. The number is the version of what a repair writes.
const KEPT_REPAIR: &str = "tried-repair-3";
const DOWNLOADED_CRATES: [&str; 2] = ["/registry/src/", "/git/checkouts/"];
/// Stands for `black_box`, and for an `asm` statement that takes an address.
const OPAQUE: &str = "dbgkeep_opaque";

/// The repair of the source in question, as the user would get it.
pub(super) enum RepairTrial {
    /// With this program as the launcher.
    OfObject(PathBuf),
    /// It is made while the question is worked on.
    OfBinary(JoinHandle<Option<DebugInfo>>),
}

impl RepairTrial {
    /// For the source that has the code of a stop. The result is kept for the next question about that source.
    pub fn start(binary: ShippedBinary, stop: &Stop) -> Self {
        let (address, unit) = (
            stop.address,
            stop.frames[0].function.machine_function().compile_unit(),
        );
        let key = fingerprint(&(
            stamp([binary.path.clone()]),
            unit.map(|it| it.source_path()),
        ));
        Self::OfBinary(std::thread::spawn(move || {
            let folder = binary
                .cache
                .private_folder(KEPT_REPAIR)
                .and_then(Result::ok);
            let kept = folder.as_ref().map(|it| it.join(key));
            kept.as_ref()
                .and_then(|it| DebugInfo::open(it).ok())
                .or_else(|| {
                    let bytes = binary.repaired_at(address)?;
                    // It is as large as the binary, so only the latest stays.
                    for old in folder.iter().flat_map(fs::read_dir).flatten().flatten() {
                        fs::remove_file(old.path()).ok();
                    }
                    kept.and_then(|it| scratch::replace_file(&it, &bytes).ok());
                    DebugInfo::from_bytes(bytes).ok()
                })
        }))
    }

    fn finish(self, build: &Build) -> Option<(RepairCommand, DebugInfo)> {
        match self {
            Self::OfBinary(work) => Some(RepairCommand::Repair)
                .zip(work.join().unwrap_or_else(|panic| resume_unwind(panic))),
            Self::OfObject(_) if build.has_link_time_passes() || build.compile.is_repaired => None,
            Self::OfObject(dbgkeep) => Some(RepairCommand::Cc).zip(build.repaired_object(&dbgkeep)),
        }
    }
}

/// For each variable, what has been seen to help. `dbgkeep` is this program.
pub(super) fn remedies(
    build: &Build,
    trial: Option<RepairTrial>,
    dbgkeep: &Path,
    observations: &[Observation],
) -> Vec<Vec<Advice>> {
    let mut advice = vec![Vec::new(); observations.len()];
    let mut faults: Vec<_> = (observations.iter().zip(&mut advice))
        .filter(|it| it.0.symptom.is_fault())
        .collect();
    if let Some((command, repaired)) = trial
        .filter(|_| !faults.is_empty())
        .and_then(|it| it.finish(build))
    {
        for (observation, advice) in &mut faults {
            **advice = repair(observation, command, &repaired);
        }
    }
    faults.retain(|it| !it.1.iter().any(|it| matches!(it, Advice::Repair(_))));
    let can_split = !build.has_link_time_passes()
        && faults.iter().any(|it| is_in_coroutine(&build.module, it.0));
    if let Some(split) = can_split.then(|| build.split_object(dbgkeep)).flatten() {
        faults.retain_mut(|(observation, advice)| {
            let helps =
                is_in_coroutine(&build.module, observation) && is_kept(build, observation, &split);
            advice.extend(helps.then_some(Advice::SplitCoroutines));
            !helps
        });
    }
    let kept = keep_alive(build, &Vec::from_iter(faults.iter().map(|it| it.0)));
    for ((_, advice), kept) in faults.into_iter().zip(kept) {
        advice.extend(kept);
    }
    advice
}

fn repair(observation: &Observation, command: RepairCommand, repaired: &DebugInfo) -> Vec<Advice> {
    // A repair may have changed the stop's position, but not its code.
    let same_place = observation.stop.at_same_offset_in(repaired);
    let stops =
        same_place.map_or_else(|| observation.stop.counterparts_in(repaired), |it| vec![it]);
    let mut found: Vec<_> = stops.iter().map(|stop| observation.at(stop)).collect();
    // An entry value that only some callers supply is no promise.
    found.iter_mut().for_each(|it| _ = it.assume_worst_caller());
    // A wrong value that keeps its location stays wrong.
    let is_mended = |other: &Observation| {
        matches!(other.symptom, Symptom::Available { .. })
            && (matches!(observation.symptom, Symptom::Missing { .. })
                && !observation.depends_on_caller()
                || other.location_bytes() != observation.location_bytes())
    };
    match &found[..] {
        [] => Vec::new(),
        all if !all.iter().all(is_mended) => vec![Advice::RepairDoesNotHelp(command)],
        all => {
            let has_same_code = |only: &&Observation| {
                only.stop.offset() == observation.stop.offset()
                    && observation.path == observation.variable.name
            };
            let only = all.first().filter(|_| all.len() == 1).filter(has_same_code);
            let expression =
                only.and_then(|only| only.dwarf.as_ref()?.0.expression_at(only.stop.address));
            let is_rust = observation.stop.frames[0].function.is_rust();
            let print = expression.map(|expression| Advice::Print {
                expression,
                is_rust,
            });
            print.into_iter().chain([Advice::Repair(command)]).collect()
        }
    }
}

fn is_in_coroutine(module: &Module, observation: &Observation) -> bool {
    let wanted = &observation.variable;
    let is_wanted = |it: DebugVariable| {
        it.name() == Some(wanted.name.as_bytes()) && it.node().line() == wanted.declared_line
    };
    module.find_global(b"llvm.coro.begin").is_some()
        && module.definitions().any(|(function, body)| {
            let mut calls = body.insts().filter_map(|it| body.call(module, it));
            calls.any(|it| it.is_intrinsic("llvm.coro.begin"))
                && module.local_variables(function).any(is_wanted)
        })
}

/// For each variable, the first change to the build or the source that keeps it.
fn keep_alive(build: &Build, observations: &[&Observation]) -> Vec<Option<Advice>> {
    let mut advice = vec![None; observations.len()];
    // Another front end made this IR, and has flags and statements of its own.
    if (build.source.path.extension()).is_some_and(|it| it == "ll" || it == "bc")
        || !matches!(build.compile.family, Family::Clang | Family::Rustc)
    {
        return advice;
    }
    // A trial has no link-time passes, and clang's lose much of what a flag or an edit keeps.
    if build.compile.family == Family::Clang && build.has_link_time_passes() {
        return advice;
    }
    let variables: Vec<_> = observations.iter().map(|it| &it.variable).collect();
    let scope = ReplayScope::of_variables(&variables);
    let mut attempt = |remedy: Advice, make_object: &dyn Fn() -> Option<DebugInfo>| {
        let is_open = |(observation, advice): &(&&Observation, &mut Option<Advice>)| {
            // The flag keeps a value alive, and does not mend a record that names another.
            let is_gone = matches!(
                observation.symptom,
                Symptom::Missing { .. }
                    | Symptom::Wrong {
                        shown: Some(Shown::Leftover(_)),
                        ..
                    }
            );
            let can_help = if remedy == Advice::ExtendLiveness {
                is_gone
            } else {
                can_be_named(observation)
            };
            advice.is_none() && !observation.variable.is_global && can_help
        };
        let open: Vec<_> = observations
            .iter()
            .zip(&mut advice)
            .filter(is_open)
            .collect();
        let object = (!open.is_empty()).then(make_object)??;
        for (observation, advice) in open {
            *advice = is_kept(build, observation, &object).then(|| remedy.clone());
        }
        Some(())
    };
    let is_rust = build.compile.family == Family::Rustc;
    if !is_rust
        && build.version.llvm_major >= Some(FIRST_THAT_EXTENDS_LIVENESS)
        && build.compile.is_optimized()
    {
        attempt(Advice::ExtendLiveness, &|| {
            build.object_with(&["-fextend-variable-liveness"])
        });
    }
    attempt(Advice::Escape { is_rust }, &|| {
        let mut ir = scope.kept_slice(build, BUDGETS[0])?;
        ir.extend(format!("\ndeclare void @{OPAQUE}(ptr) nounwind\n").bytes());
        let mut module = text::read(&ir).ok()?;
        let escaped = observations
            .iter()
            .filter_map(|it| escape(&mut module, it))
            .count();
        let ir = (escaped > 0).then(|| text::write(&module))?;
        let replay = Replay::of_ir(build, None, &ir, &[]).ok()??;
        DebugInfo::open(&replay.object().ok()?).ok()
    });
    advice
}

/// Whether the user could write a statement that takes the variable's address. The compiler makes up
/// some variables, such as `this` and the `iter` of a Rust loop, and their lines do not declare them.
fn can_be_named(observation: &Observation) -> bool {
    let (file, variable) = (
        observation.stop.frames[0].position.file,
        &observation.variable,
    );
    let is_declared_in = |text: String| {
        let words = text.split(|it: char| !it.is_alphanumeric() && it != '_' && it != '.');
        words.into_iter().any(|word| word == variable.name)
    };
    let text = read_line(file.as_ref(), variable.declared_line).and_then(Result::ok);
    // A statement in front of its declaration cannot name it.
    let is_declared_before = variable.declared_line < observation.stop.copy.line()
        || observation
            .dwarf
            .as_ref()
            .is_some_and(|it| it.0.is_parameter());
    is_declared_before
        && !is_standard_library(file)
        // cargo does not build a downloaded crate again when it is edited.
        && !DOWNLOADED_CRATES.iter().any(|it| file.contains(it))
        && variable.name != "this"
        && text.is_some_and(is_declared_in)
}

/// Hands the variable's address to an unknown function, in front of the line.
fn escape(module: &mut Module, observation: &Observation) -> Option<()> {
    let mut variable = observation.variable.clone();
    (variable.copy.extent, variable.copy.inlined_code) = (Extent::LineStart, Vec::new());
    // No column has this number, so every instruction of the line fits equally well.
    variable.copy.point.1 = u32::MAX;
    let (view, stops) = ModuleView::new(module).locate(&variable.copy)?;
    let stop = *view.first_stops(&stops).first()?;
    let declare = &view.body[*view.covering_records(&variable, stop).first()?];
    let address = declare
        .single_value()
        .filter(|&it| is_declare(declare) && view.availability.is_computed_at(it, stop.inst))?;
    let (function, opaque) = (view.function, module.find_global(OPAQUE.as_bytes())?);
    drop(view);
    module.edit(function, |editor| {
        editor
            .at(Position::AfterRecords(stop.inst), None)
            .call(opaque, &[address]);
    });
    Some(())
}

/// A remedy changes the code and what is inlined, so every copy of the line has to have the variable.
fn is_kept(build: &Build, observation: &Observation, object: &DebugInfo) -> bool {
    let mut stops = observation.stop.copies_of_line_in(object);
    // A trial says nothing of a copy that only the link-time passes make.
    let is_same_copy = |it: &Stop| it.copy.is_same_copy(&observation.stop.copy);
    if build.has_link_time_passes() && !stops.iter().any(is_same_copy) {
        return false;
    }
    if observation.stop.copy.extent == Extent::Calls {
        stops = stops.iter().flat_map(Stop::calls_on_line).collect();
    }
    let is_readable = |stop: &Stop| {
        let variable = stop.frames[0].variable(&observation.variable.name);
        // A slice has no types, so the location itself has to say what it covers.
        variable
            .and_then(|it| it.location_at(stop.address))
            .is_some_and(|location| {
                location.describes(observation.variable.bit)
                    && !location.has_entry_value()
                    && (stop.copy.extent != Extent::Calls
                        || location.register_destroyed_by_calls().is_none())
            })
    };
    !stops.is_empty() && stops.iter().all(is_readable)
}
