//! The words for each cause, reason, note and piece of advice.

use crate::cli::validate::warnings;
use dbgkeep_blame::why::{Activity, Advice, Note, RepairCommand};
use dbgkeep_blame::{
    Cause, Held, Loss, Need, NoReproducer, Reason, RunRemark, Shown, Stage, Whereabouts,
};
use dbgkeep_dwarf::{Debugger, ReadError};
use dbgkeep_ir::debug::availability::Unavailable;

use super::names::readable_names;
use crate::cli::source::short_path;

pub const NO_CODE: &str = "The front end made no code for this line, so no pass is to blame.";

/// What happened to the variable or the part with this name, at a line of `file`. `None` if the cause is unknown.
pub fn explanation(cause: &Cause, name: &str, file: &str) -> Option<String> {
    Some(match cause {
        Cause::Unknown(_) => return None,
        // The program may well still compute the value.
        Cause::Pass(pass, Loss::Records(Unavailable::Killed)) if pass.stage == Stage::Machine => format!("{} had no way to describe the value of `{name}` in machine code, and marked the variable unavailable.", pass.name),
        Cause::Pass(pass, loss) if pass.stage != Stage::FrontEnd => deed(*loss, name, &pass.name),
        Cause::Pass(_, Loss::LineGone | Loss::CallWithoutLine) => {
            "The line has code without optimisation, but the front end hands none to LLVM: it removed the code, \
             or left the function to the crates that call it.".to_owned()
        }
        Cause::Pass(_, Loss::WrongValue) => format!("Before any pass of LLVM's, the front end's IR already gives `{name}` this wrong value."),
        Cause::Pass(..) => format!("Before any pass of LLVM's, the front end's IR already has no value for `{name}` at this line."),
        Cause::NoPlace(whereabouts) => no_place(whereabouts, name, file),
        Cause::DestroyedByCall(register) => format!("`{name}` was in {register}, which the called function may have changed. LLVM ends that location only after the call, so gdb prints what {register} holds now, and lldb prints nothing."),
    })
}

fn no_place(whereabouts: &Whereabouts, name: &str, file: &str) -> String {
    let state = match whereabouts.need {
        Need::InCode => format!(
            "The program still needs the value of `{name}`, but LLVM lost track of where it is"
        ),
        Need::OnlyInSource => format!(
            "The source reads `{name}` again, but the optimised code gets by without the value, and LLVM knows of no copy that is left"
        ),
        Need::None => format!(
            "The program has no more use for the value of `{name}`, and LLVM knows of no copy that is left"
        ),
        Need::Unknown => format!(
            "LLVM knows of no register or stack slot that holds `{name}` on every path to here"
        ),
    };
    let last_seen = match (&whereabouts.overwrite, &whereabouts.spill_slot) {
        (Some(overwrite), _) => {
            let at = match (&overwrite.file, overwrite.line) {
                (Some(other), Some(line))
                    if !file.ends_with(other.trim_start_matches(['.', '/'])) =>
                {
                    format!(" at {}:{line}", short_path(other))
                }
                (_, Some(line)) => format!(" on line {line}"),
                (_, None) => String::new(),
            };
            let held = match overwrite.held {
                Held::Value => "it was in",
                Held::Address => "its address was in",
                Held::Operand => "it was computed from",
            };
            format!(
                ": {held} {}, and `{}`{at} overwrote that",
                overwrite.register,
                readable_names(&overwrite.instruction)
            )
        }
        (None, Some((register, offset))) => {
            format!(": it was last seen on the stack, at {register}{offset:+}")
        }
        (None, None) => String::new(),
    };
    let of_caller = match whereabouts.is_entry_value {
        true => {
            " A debugger can take it from the caller, but only from one whose debug info describes the argument."
        }
        false => "",
    };
    format!("{state}{last_seen}.{of_caller}")
}

#[rustfmt::skip]
fn deed(loss: Loss, name: &str, pass: &str) -> String {
    use Unavailable::*;
    match loss {
        Loss::Records(NoRecord) => format!("Nothing says any more where `{name}` is: {pass} left no debug record for it in the function."),
        Loss::Records(NotReached) => format!("This line's code now runs before `{name}` is described: {pass} left every debug record of it behind the line, or off its path."),
        Loss::Records(SomePaths) => format!("`{name}` is described on only some of the paths to this line, since {pass}."),
        Loss::Records(Killed) => format!("{pass} rewrote the code around `{name}`, and left the variable marked as unavailable here."),
        Loss::Records(Overlapped) => format!("`{name}` was described together with another part of its variable, and {pass} ended that when it described the other part anew."),
        Loss::Records(Unmerged) => format!("`{name}` has different values on the paths to this line, and {pass} left nothing that joins them."),
        Loss::Records(NotYetComputed) => format!("`{name}` has not been computed yet: {pass} put that behind this line."),
        Loss::Records(NeverWritten) => format!("The memory of `{name}` is never written: {pass} took away every store to it."),
        Loss::Dangling => format!("The instruction that computed `{name}` is gone, and {pass} named none to take its place."),
        Loss::GlobalGone => format!("`{name}` has no memory any more: {pass} removed it, once no code needed it."),
        Loss::WrongValue => format!("The debug info points to another value than that of `{name}`, since {pass}."),
        Loss::BadExpression => format!("`{name}` is described by a formula that mixes types, on which gdb fails. {pass} wrote it."),
        Loss::FunctionFolded => format!("Several functions have the same code, and {pass} kept one for them all, so a backtrace names that one."),
        Loss::LineGone => format!("No instruction has this line any more: {pass} removed its code, merged it with other code, or moved it and dropped the line."),
        Loss::InstructionWithoutLine(opcode) => format!("The `{opcode}` of this line is still there, but {pass} took away its line number."),
        Loss::CallWithoutLine => format!("The call on this line is still made, but {pass} took away its line number, so a backtrace shows another."),
    }
}

#[rustfmt::skip]
pub fn reason(reason: &Reason) -> String {
    const SAME_CLANG: &str = "takes a clang of the same LLVM release as rustc (`rustc -vV` names it); install one";
    match reason {
        Reason::TooLargeToReplay => format!("the module is too large to replay whole, and replaying a part of a Rust crate {SAME_CLANG}"),
        Reason::NoBuild => "no build was found for the binary; give it with `-p DIR`, or its compile command after `--`".into(),
        Reason::NotInBuild(source) => format!("the build has no command for {source}, so this code came compiled"),
        Reason::DescriptorInPieces => "the array's descriptor was taken apart, and a debugger reads one only from memory".into(),
        Reason::NeedsRun => "only a run shows where a wrong location comes from; ask about the line with `--run`".into(),
        Reason::OnlyInBinary => "a fresh compile does not show the same symptom: a repair has withdrawn a location that could not be trusted, or the sources have changed".into(),
        Reason::NeedsLinkTime => "the source on its own does not show the same symptom, and replaying the link-time passes takes the clang, opt and lld of the compiler's LLVM release; install them".into(),
        Reason::OtherSymptom => "the replay of this function does not show the same symptom".into(),
        Reason::FoldedByLinker => "the compiler keeps these functions apart, and the linker folds them; link with `--icf=none`".into(),
        Reason::LineKept => "the replay, of this function or with one codegen unit, keeps the line".into(),
        Reason::UnreadableMir(error) => format!("the compiler's MIR cannot be read: {error}"),
        Reason::Unjudged => "the snapshot after the last good one does not hold this stop, or cannot be judged".into(),
        Reason::NoSnapshot | Reason::LostAfterLastSnapshot => "the loss comes from a pass that prints no snapshot".into(),
        Reason::SlotDropped => "the back end gave it a stack slot and later dropped that, which no dump shows".into(),
        Reason::GlobalNotWritten => "its global reaches the back end, and LLVM writes no location for it".into(),
        Reason::LocationNotWritten => "the machine code has a location for it, which LLVM did not write into the DWARF".into(),
        Reason::TooLargeToRun => "the module is too large to run a snapshot after each pass".into(),
        Reason::NoClang => format!("replaying this {SAME_CLANG}"),
        Reason::UnnamedPart => "the wrong part cannot be named by a path".into(),
        Reason::NotBisected => "the IR is right, and builds with fewer machine passes do not show where the fault starts".into(),
        Reason::PassChangesNothing => "the IR is right, and the machine pass with which the fault starts changes no instruction".into(),
        Reason::InAllocationOrTracking => "the IR is right, and so is instruction selection; the fault comes with register allocation or `livedebugvalues`".into(),
        Reason::InMandatoryPass => "the IR is right, and the fault comes with instruction selection, register allocation or `livedebugvalues`, none of which can be left out".into(),
    }
}

/// `path` is what was asked about, such as `*task.counter`.
#[rustfmt::skip]
pub fn advice(advice: &Advice, path: &str) -> String {
    let variable = path.trim_start_matches('*').split(['.', '[', '-']).next().unwrap_or_default();
    match advice {
        Advice::DistrustDebugger => "Do not trust the debugger here: the program itself is right.".into(),
        Advice::StopAtLine(line) => format!("Stop at line {line}, the last where it can be read."),
        Advice::AskAboutLine(line) => format!("gdb moves a breakpoint here to line {line}; ask about that line for its variables."),
        Advice::DisableMirPasses => "rustc optimises its own MIR before LLVM starts. To turn that off, set `RUSTC_BOOTSTRAP=1` and add `-Zmir-opt-level=0`; then ask again, since LLVM's passes may take their turn.".into(),
        Advice::Print { expression, is_rust: false } => format!("The value is still there. To see it now: `print {expression}`"),
        Advice::Print { expression, is_rust: true } => format!("The value is still there. To see it now, in gdb: `with language c -- print {expression}`"),
        Advice::StopBeforeCall(line) => format!("Stop at line {line}, where it can be read before the call."),
        Advice::Repair(RepairCommand::Repair) => "Run `dbgkeep repair` on the binary, which brings it back without a rebuild.".into(),
        Advice::RepairDoesNotHelp(RepairCommand::Repair) => "`dbgkeep repair` does not bring it back.".into(),
        Advice::Repair(RepairCommand::Cc) => "Build through `dbgkeep cc`, which brings it back without changing the code.".into(),
        Advice::RepairDoesNotHelp(RepairCommand::Cc) => "`dbgkeep cc` does not bring it back.".into(),
        Advice::SplitCoroutines => "Build through `dbgkeep cc --coro-split`, which keeps it by splitting the coroutine in another way, at some cost in speed.".into(),
        Advice::ExtendLiveness => "Compile with `-fextend-variable-liveness`, which keeps it at some cost in speed.".into(),
        Advice::Escape { is_rust: true } => format!("Put `std::hint::black_box(&{variable});` before the line, which keeps it in memory unless it has been moved."),
        Advice::Escape { is_rust: false } => format!("Put `asm volatile(\"\" :: \"r\"(&{variable}) : \"memory\");` before the line, which keeps it in memory."),
        Advice::MarkUsed => format!("To keep it in memory, mark `{variable}` `__attribute__((used))`."),
        Advice::MarkCalleeNoMerge => "To keep such calls apart, mark the callee `__attribute__((nomerge))`.".into(),
        Advice::WriteReproducer => "To report it, add `--reproducer DIR`.".into(),
    }
}

#[rustfmt::skip]
pub fn note(note: &Note, line: u32) -> String {
    match note {
        Note::NoStatement => format!("No instruction starts a statement of line {line}, so gdb moves a breakpoint there to a later line. The answer is for the first instruction of its code."),
        Note::Run(RunRemark::LineNotReached(ending)) => format!("The program {} without reaching the line, so no value was checked.", warnings::ending(*ending)),
        Note::Run(RunRemark::WrongInDuplicate { path, gdb }) => format!("The line's code was duplicated. `{path}` is wrong in a duplicate that stepping reaches and a breakpoint on the line misses; in gdb: {}", gdb.join("; ")),
        Note::Run(RunRemark::OfValidation(warning)) => warnings::sentence(warning),
        Note::OtherCode => "The function was replayed apart from the rest of the file. That gave the same symptom, but not the same bytes of code.".into(),
        Note::WithoutLinkTime => "The build has several codegen units or link-time optimisation. The passes were replayed on the source alone, which gives the same symptom.".into(),
        Note::DependsOnCaller(name) => format!("`{name}` can be read if the caller describes its argument, and only some callers do. `--core` or `dbgkeep debug` tells for your backtrace."),
        Note::NamedForMergedCall(lines) => format!("gdb also names line {line} in a backtrace through a merged call, which is really on line {}.", Vec::from_iter(lines.iter().map(u32::to_string)).join(" or ")),
        Note::DiffersDuringCall => "A backtrace through a call on this line does not show the same as a breakpoint on it.".into(),
        Note::SameFrontEnd => "The values were compared with an unoptimised build, so a fault that the front end puts into both is not seen. `dbgkeep check` finds some of those in the IR.".into(),
        Note::NothingToCompare => "The command does not optimise, so the run compared the program with itself and proves nothing. `dbgkeep check` finds some faults of the front end in the IR.".into(),
        Note::NoReproducer(NoReproducer::FrontEnd) => "No reproducer: the front end is to blame, and its input is the source itself.".into(),
        Note::NoReproducer(NoReproducer::NoTool { tool, llvm_major }) => format!("No reproducer: it takes the `{tool}` of LLVM {llvm_major}; install that, or name its folder with `--llvm-bin`."),
        Note::NoReproducer(NoReproducer::NotRepeated { tool, pass }) => format!("No reproducer: run on its own by `{tool}`, {pass} does not repeat the step."),
    }
}

/// In gdb's words.
pub fn shown(shown: &Shown) -> String {
    match shown {
        Shown::Value(value) => value.clone(),
        Shown::OptimizedOut => "<optimized out>".to_owned(),
        Shown::NoSymbol {
            name,
            is_rust: false,
        } => format!("No symbol \"{name}\" in current context."),
        Shown::NoSymbol {
            name,
            is_rust: true,
        } => format!("No symbol '{name}' in current context"),
        Shown::SyntheticPointer => "<synthetic pointer>".to_owned(),
        Shown::Error(error) => error.as_printed_by(Debugger::Gdb),
        Shown::NoDescriptor => ReadError::WrongSize.as_printed_by(Debugger::Gdb),
        Shown::Leftover(register) => format!("whatever the call has left in {register}"),
    }
}

pub fn activity(activity: Activity) -> String {
    match activity {
        Activity::FindingCommands => "finding the compile command".to_owned(),
        Activity::TryingAdvice => "trying the remedies".to_owned(),
        Activity::Compiling => "compiling".to_owned(),
        Activity::RunningProgram => "running the program".to_owned(),
        Activity::RunningSnapshots(path) => format!("running the snapshots for `{path}`"),
        Activity::ReplayingFunction(name) => format!("replaying the passes on {name}"),
        Activity::ReplayingLine => "replaying the passes on the line".to_owned(),
    }
}
