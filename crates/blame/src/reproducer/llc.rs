//! A reproducer for a pass of the back end.

use dbgkeep_mir::dump::{Instruction, MachineDump, Numbering, VariableNames};
use dbgkeep_mir::passes::Trait::InAllocation;
use dbgkeep_mir::passes::{AFTER_SELECTION, ALLOCATION_END, ALLOCATION_START};

use super::step::{GuiltyStep, Reproducer};
use crate::error::Error;
use crate::locate::MachineView;
use crate::snapshots::Replay;
use crate::verdict::Detail;

/// `level` is the compile's optimisation level.
pub(super) fn find_on_ir(step: &GuiltyStep, level: &str) -> Result<Option<Reproducer>, Error> {
    let pass = step.pass;
    for input in step.modules(step.before.as_bytes()) {
        let options = format!("-start-before={pass} -stop-after={pass}");
        let reproducer = reproducer("before.ll", input, level, &options);
        let mir =
            (step.run(&reproducer, &[])?).and_then(|output| dbgkeep_mir::read(&output.stdout).ok());
        if mir.is_some_and(|mir| step.is_repeated_in(mir.module_text())) {
            return Ok(Some(reproducer));
        }
    }
    Ok(None)
}

pub(super) fn find_on_machine_code(
    step: &GuiltyStep,
    level: &str,
) -> Result<Option<Reproducer>, Error> {
    let pass = step.pass;
    let mut attempts = Vec::new();
    // Instruction selection starts from IR, and has no MIR in front of it.
    if step.before.is_empty() {
        let mir = dbgkeep_mir::read(&step.replay.final_mir()?).ok();
        let options =
            format!("-relocation-model=pic -start-before={pass} -stop-before={AFTER_SELECTION}");
        let inputs = mir.iter().flat_map(|mir| step.modules(mir.module_text()));
        attempts.extend(inputs.map(|input| reproducer("before.ll", input, level, &options)));
    } else if let Some((start, mir)) = machine_input(step.replay, pass, step.before)? {
        let options = match start == pass {
            true => format!("-run-pass={pass}"),
            // Register allocation keeps records outside the MIR, so it is run as a whole.
            false => format!("-start-before={start} -stop-after={ALLOCATION_END}"),
        };
        attempts.push(reproducer("before.mir", mir, level, &options));
    }
    for attempt in attempts {
        if repeats(step, &attempt)? {
            return Ok(Some(attempt));
        }
    }
    Ok(None)
}

fn reproducer(name: &'static str, input: Vec<u8>, level: &str, options: &str) -> Reproducer {
    let level = match level {
        "0" | "1" | "3" => level,
        "g" => "1",
        _ => "2",
    };
    // llc refuses MIR that has call sites unless it is told to use them.
    let arguments = format!("-O{level} -emit-call-site-info {options} -o -");
    Reproducer {
        name,
        input,
        arguments: arguments.split(' ').map(Into::into).collect(),
    }
}

/// Whether llc ends with the same loss, or else with the very instructions and records of the replay.
fn repeats(step: &GuiltyStep, attempt: &Reproducer) -> Result<bool, Error> {
    let stop = (attempt.arguments.iter()).find_map(|word| word.strip_prefix("-stop-after="));
    let (last, symbol) = (
        stop.unwrap_or(step.pass),
        MachineDump::function_name(step.after).unwrap_or_default(),
    );
    let print = [
        format!("-print-after={last}"),
        format!("-filter-print-funcs={symbol}"),
    ];
    let Some(output) = step.run(attempt, &print)? else {
        return Ok(false);
    };
    let Ok(mir) = dbgkeep_mir::read(&output.stdout) else {
        return Ok(false);
    };
    let dump = String::from_utf8_lossy(&output.stderr).into_owned();
    let dump = VariableNames::of(mir.module()).spell_out(dump);
    let view = MachineView::new(&dump);
    let judgement =
        (step.criterion).in_machine_code(&view, &Numbering::of(&mir, symbol), Detail::VerdictOnly);
    Ok(judgement.verdict.is_lost()
        || outline(&view.dump).eq(outline(&MachineDump::parse(step.after))))
}

/// Registers are numbered afresh when MIR is read.
fn outline<'t>(dump: &MachineDump<'t>) -> impl Iterator<Item = impl PartialEq + use<'t>> {
    let summary = |instruction: Instruction<'t>| (instruction.opcode(), instruction.variable());
    dump.instructions().map(summary)
}

/// The pass to start at, and the MIR in front of it. A pass can run several times.
fn machine_input(
    replay: &Replay,
    pass: &str,
    before: &str,
) -> Result<Option<(String, Vec<u8>)>, Error> {
    const MAX_RUNS: usize = 3;
    if InAllocation.holds_for(pass) {
        return Ok(Some((
            ALLOCATION_START.to_owned(),
            readable_mir(replay.mir_before(ALLOCATION_START)?),
        )));
    }
    let dump = MachineDump::parse(before);
    let opcodes: Vec<_> = dump.instructions().map(Instruction::opcode).collect();
    for run in 0..MAX_RUNS {
        let Ok(Ok(mir)) = replay
            .mir_before(&format!("{pass},{run}"))
            .map(|text| dbgkeep_mir::read(&text))
        else {
            break;
        };
        let is_ours = |function: &dbgkeep_mir::MachineFunction| {
            function
                .instructions()
                .map(|instruction| function.text(instruction.opcode))
                .eq(opcodes.iter().map(|opcode| opcode.as_bytes()))
        };
        if mir.functions.iter().any(is_ours) {
            return Ok(Some((pass.to_owned(), dbgkeep_mir::write(&mir))));
        }
    }
    Ok(None)
}

/// llc cannot read all that it writes, and our writer mends that.
fn readable_mir(text: Vec<u8>) -> Vec<u8> {
    dbgkeep_mir::read(&text).map_or(text, |mir| dbgkeep_mir::write(&mir))
}
