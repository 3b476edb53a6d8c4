//! Writes a small input, and the one `opt` or `llc` command that shows the loss on it.

use std::fs;
use std::path::Path;
use std::process::Command;

use dbgkeep_ir::text;

use super::findings::{Cause, Stage};
use super::ir::Views;
use super::verdict::Verdict;
use super::walk::Topic;
use super::{Error, Inquiry};
use crate::compile;
use crate::replay::machine::MachineDump;
use crate::replay::{Replay, without_unused_nodes};
use crate::scratch;

/// Pipeline names that are not the class's name in other spelling.
const OTHER_NAMES: &[(&str, &str)] = &[
    ("AlwaysInlinerPass", "always-inline"),
    ("ArgumentPromotionPass", "argpromotion"),
    ("AssignmentTrackingPass", "declare-to-assign"),
    ("CorrelatedValuePropagationPass", "correlated-propagation"),
    ("DeadArgumentEliminationPass", "deadargelim"),
    ("IndVarSimplifyPass", "indvars"),
    ("InlinerPass", "inline"),
    ("LoopFullUnrollPass", "loop-unroll-full"),
    ("LoopIdiomRecognizePass", "loop-idiom"),
    ("LoopLoadEliminationPass", "loop-load-elim"),
    ("MergeFunctionsPass", "mergefunc"),
    ("MergedLoadStoreMotionPass", "mldst-motion"),
    ("PromotePass", "mem2reg"),
];

/// Sets the cause's `reproducer`, or leaves a note on why there is none.
pub(super) fn write(
    inquiry: &Inquiry,
    replay: &Replay,
    topic: &dyn Topic,
    cause: &mut Cause,
    notes: &mut Vec<String>,
) -> Result<(), Error> {
    let (Some(folder), Some(pass), Some(snapshots)) =
        (&inquiry.question.reproducer, &cause.pass, &cause.snapshots)
    else {
        return Ok(());
    };
    let [before, after] = snapshots.each_ref().map(String::as_bytes);
    let level = match inquiry.build.compile.settings.optimization.as_str() {
        level @ ("0" | "1" | "3") => level,
        "g" => "1",
        _ => "2",
    };
    // llc refuses MIR that has call sites unless it is told to use them.
    let llc = |name: &str, options: &str| {
        let llc = tool(inquiry, "llc");
        format!("{llc} -O{level} -emit-call-site-info {options} {name} -o -")
    };
    let (name, input, command) = match cause.stage {
        Some(Stage::Optimizer) => {
            let input = without_unused_nodes(before);
            let Some(passes) = confirmed_passes(inquiry, pass, topic, &input, after)? else {
                notes.push(format!("No reproducer: run on its own by a matching `opt`, {pass} does not repeat the step, or there is no such `opt`."));
                return Ok(());
            };
            (
                "before.ll",
                input,
                format!("{} -S -passes='{passes}' before.ll", tool(inquiry, "opt")),
            )
        }
        Some(Stage::BackEndIr) => (
            "before.ll",
            before.to_vec(),
            llc(
                "before.ll",
                &format!("-start-before={pass} -stop-after={pass}"),
            ),
        ),
        // Instruction selection starts from IR, and has no MIR in front of it.
        Some(Stage::Machine) if before.is_empty() => {
            let mir = readable_mir(replay.mir_before("finalize-isel")?);
            let module = dbgkeep_mir::read(&mir)
                .map(|mir| mir.module_text().trim_ascii_start().to_vec())
                .unwrap_or_default();
            (
                "before.ll",
                module,
                llc(
                    "before.ll",
                    &format!(
                        "-relocation-model=pic -start-before={pass} -stop-before=finalize-isel"
                    ),
                ),
            )
        }
        Some(Stage::Machine) => {
            match machine_input(replay, pass, before)? {
                // Register allocation keeps records outside the MIR, so it is run as a whole.
                Some((start, mir)) if start != *pass => (
                    "before.mir",
                    mir,
                    llc(
                        "before.mir",
                        &format!("-start-before={start} -stop-after=virtregrewriter"),
                    ),
                ),
                Some((_, mir)) => (
                    "before.mir",
                    mir,
                    llc("before.mir", &format!("-run-pass={pass}")),
                ),
                None => {
                    notes.push(format!("No reproducer: the compiler cannot be stopped in front of this run of {pass}."));
                    return Ok(());
                }
            }
        }
        _ => {
            notes.push(
                "No reproducer: the front end is to blame, and its input is the source itself."
                    .to_owned(),
            );
            return Ok(());
        }
    };
    fs::create_dir_all(folder)?;
    scratch::replace_file(&folder.join(name), input.as_ref())?;
    let readme = readme(name, &command, cause);
    scratch::replace_file(&folder.join("README.txt"), readme.as_bytes())?;
    cause.reproducer = Some(command);
    Ok(())
}

fn readme(name: &str, command: &str, cause: &Cause) -> String {
    let indented = |lines: &[String]| {
        lines
            .iter()
            .map(|line| format!("    {line}\n"))
            .collect::<String>()
    };
    format!(
        "Run:\n    {command}\n\nIn {name}:\n{}\nIn the output:\n{}",
        indented(&cause.before),
        indented(&cause.after)
    )
}

/// The program's name for the compiler's LLVM release.
fn tool(inquiry: &Inquiry, name: &str) -> String {
    let found = inquiry
        .build
        .version
        .llvm_major
        .and_then(|major| inquiry.question.tools.release(name, major));
    let file_name = found.as_ref().and_then(|tool| tool.path.file_name());
    file_name.map_or(name.to_owned(), |name| name.to_string_lossy().into_owned())
}

/// The form of the pass, among those in the standard pipeline, that repeats the step.
fn confirmed_passes(
    inquiry: &Inquiry,
    class: &str,
    topic: &dyn Topic,
    before: &[u8],
    after: &[u8],
) -> Result<Option<String>, Error> {
    let major = inquiry.build.version.llvm_major;
    let Some(opt) = major.and_then(|major| inquiry.question.tools.release("opt", major)) else {
        return Ok(None);
    };
    let folder = scratch::folder()?;
    let input = folder.path().join("before.ll");
    fs::write(&input, before)?;
    let outcome = |text: &[u8]| {
        let judgement = topic.in_ir(&Views::new(&text::read(text).ok()?), true);
        // Metadata is numbered afresh.
        let evidence = judgement
            .evidence
            .concat()
            .replace(|c: char| c.is_ascii_digit(), "");
        Some((judgement.verdict, evidence))
    };
    let wanted = outcome(after);
    let is_lost = |outcome: &Option<(Verdict, String)>| {
        outcome.as_ref().is_some_and(|outcome| outcome.0.is_lost())
    };
    Ok(candidates(&opt.path, &input, class)
        .into_iter()
        .find(|passes| {
            let output = compile::run(
                Command::new(&opt.path)
                    .arg("-S")
                    .arg(format!("-passes={passes}"))
                    .arg(&input),
            );
            output.is_ok_and(|output| {
                let got = outcome(&output.stdout);
                got == wanted || is_lost(&got) && is_lost(&wanted)
            })
        }))
}

fn candidates(opt: &Path, input: &Path, class: &str) -> Vec<String> {
    let other = OTHER_NAMES
        .iter()
        .find(|entry| entry.0 == class)
        .map(|entry| entry.1);
    let name = other.map_or_else(
        || class.trim_end_matches("Pass").to_lowercase(),
        str::to_owned,
    );
    let options = [
        "-passes=default<O3>",
        "-print-pipeline-passes",
        "-disable-output",
    ];
    let pipeline = compile::run(Command::new(opt).args(options).arg(input))
        .map(|output| output.stdout)
        .unwrap_or_default();
    let pipeline = String::from_utf8_lossy(&pipeline);
    let bare = |pass: &str| pass.split('<').next().unwrap_or_default().to_owned();
    let forms: Vec<_> = pipeline
        .split(['(', ')', ','])
        .filter(|pass| bare(pass).replace('-', "") == name.replace('-', ""))
        .collect();
    let mut candidates = vec![forms.first().map_or(name, |form| bare(form))];
    for form in forms {
        candidates.extend(
            [form.to_owned(), format!("loop-mssa({form})")]
                .into_iter()
                .filter(|new| !candidates.contains(new))
                .collect::<Vec<_>>(),
        );
    }
    candidates
}

/// The pass to start at, and the MIR in front of it. A pass can run several times.
fn machine_input(
    replay: &Replay,
    pass: &str,
    before: &[u8],
) -> Result<Option<(String, Vec<u8>)>, Error> {
    const ALLOCATION: &[&str] = &[
        "phi-node-elimination",
        "twoaddressinstruction",
        "register-coalescer",
        "machine-scheduler",
        "greedy",
        "virtregrewriter",
    ];
    const MAX_RUNS: usize = 3;
    if ALLOCATION.contains(&pass) {
        return Ok(Some((
            "livevars".to_owned(),
            readable_mir(replay.mir_before("livevars")?),
        )));
    }
    let dump = String::from_utf8_lossy(before);
    let dump = MachineDump::parse(&dump);
    let opcodes: Vec<_> = dump
        .blocks
        .iter()
        .flatten()
        .map(|instruction| instruction.opcode())
        .collect();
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
