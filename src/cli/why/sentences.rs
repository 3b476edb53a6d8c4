//! The words for each cause, reason, note and piece of advice.

use crate::cli::validate::warnings;
use dbgkeep_blame::why::{Activity, Advice, Note};
use dbgkeep_blame::{Cause, Loss, NoReproducer, Reason, RunRemark, Shown, Stage};
use dbgkeep_ir::debug::availability::Unavailable;

pub const NO_CODE: &str = "The front end made no code for this line, so no pass is to blame.";

/// What happened to the variable or the part with this name. `None` if the cause is unknown.
pub fn explanation(cause: &Cause, name: &str) -> Option<String> {
    Some(match cause {
        Cause::Unknown(_) => return None,
        Cause::Pass(pass, loss) if pass.stage != Stage::FrontEnd => format!("{} {}.", pass.name, deed(*loss, name)),
        Cause::Pass(_, Loss::LineGone | Loss::CallWithoutLine) => {
            "The line has code without optimisation, but the front end hands none to LLVM: it removed the code, \
             or left the function to the crates that call it.".to_owned()
        }
        Cause::Pass(_, Loss::WrongValue) => format!("Before any pass of LLVM's, the front end's IR already gives `{name}` this wrong value."),
        Cause::Pass(..) => format!("Before any pass of LLVM's, the front end's IR already has no value for `{name}` at this line."),
        Cause::ValueGone(None) => format!("The debug records of `{name}` are intact, but on some path to this line no register or stack slot is known to hold its value."),
        Cause::ValueGone(Some(overwrite)) => format!(
            "The value is gone: `{name}` was in {}, the program had no more use for it, and `{}`{} overwrote it.",
            overwrite.register,
            overwrite.instruction,
            (overwrite.line.map(|line| format!(" on line {line}"))).unwrap_or_default()
        ),
    })
}

#[rustfmt::skip]
fn deed(loss: Loss, name: &str) -> String {
    use Unavailable::*;
    match loss {
        Loss::Records(NoRecord) => format!("left no debug record for `{name}` in the function"),
        Loss::Records(NotReached) => format!("left every debug record of `{name}` behind this line's code, or off its path"),
        Loss::Records(SomePaths) => format!("left `{name}` with a debug record on only some of the paths to this line"),
        Loss::Records(Killed) => format!("could no longer describe the value of `{name}`, and marked it unavailable"),
        Loss::Records(Overlapped) => format!("left a debug record of another part of the variable, which ends the one that covered `{name}` too"),
        Loss::Records(Unmerged) => format!("left `{name}` with different values on the paths to this line, and nothing that joins them"),
        Loss::Records(NotYetComputed) => format!("put the computation of `{name}` behind this line"),
        Loss::Records(NeverWritten) => format!("took away every write to the memory of `{name}`"),
        Loss::Dangling => format!("removed the instruction that computes `{name}`, and named none to take its place"),
        Loss::GlobalGone => format!("removed the memory of the static `{name}`, once no code read it"),
        Loss::WrongValue => format!("left this line with a debug record of `{name}` that names another value"),
        Loss::LineGone => "left no instruction with this line: it merged the code with other code, or found it needless".to_owned(),
        Loss::CallWithoutLine => "kept the call on this line but took away its line number, so a backtrace shows another".to_owned(),
    }
}

#[rustfmt::skip]
pub fn reason(reason: &Reason, has_several_codegen_units: bool) -> String {
    const SAME_CLANG: &str = "takes a clang of the same LLVM release as rustc (`rustc -vV` names it); install one";
    match reason {
        Reason::TooLargeToReplay => format!("the module is too large to replay whole, and replaying a part of a Rust crate {SAME_CLANG}"),
        Reason::CopyNotReplayed(function) => format!("this copy was not replayed; ask with `--function '{function}'`"),
        Reason::OtherSymptom if has_several_codegen_units => "passes can be replayed only with one codegen unit, and then the symptom is not the same; build with `-C codegen-units=1` and ask again".into(),
        Reason::OtherSymptom => "the replay of this function does not show the same symptom".into(),
        Reason::LineKept => "the replay, of this function or with one codegen unit, keeps the line".into(),
        Reason::UnreadableMir(error) => format!("the compiler's MIR cannot be read: {error}"),
        Reason::Unjudged => "the snapshot after the last good one does not hold this stop, or cannot be judged".into(),
        Reason::NoSnapshot | Reason::LostAfterLastSnapshot => "the loss comes from a pass that prints no snapshot".into(),
        Reason::SlotDropped => "the back end gave it a stack slot and later dropped that, which no dump shows".into(),
        Reason::GlobalNotWritten => "its global reaches the back end, and LLVM writes no location for it".into(),
        Reason::LocationNotWritten => "the machine code has a location for it, which LLVM did not write into the DWARF".into(),
        Reason::TooLargeToRun => "the module is too large to run a snapshot after each pass".into(),
        Reason::NoClang => format!("running a snapshot {SAME_CLANG}"),
        Reason::UnnamedPart => "the wrong part cannot be named by a path".into(),
        Reason::NotBisected => "the IR is right, and builds with fewer machine passes do not show where the fault starts".into(),
        Reason::PassChangesNothing => "the IR is right, and the machine pass with which the fault starts changes no instruction".into(),
        Reason::InAllocationOrTracking => "the IR is right, and so is instruction selection; the fault comes with register allocation or `livedebugvalues`".into(),
        Reason::InMandatoryPass => "the IR is right, and the fault comes with instruction selection, register allocation or `livedebugvalues`, none of which can be left out".into(),
    }
}

/// `path` is what was asked about, such as `*task.counter`.
#[rustfmt::skip]
pub fn advice(advice: Advice, path: &str) -> String {
    let variable = path.trim_start_matches('*').split(['.', '[', '-']).next().unwrap_or_default();
    match advice {
        Advice::DistrustDebugger => "Do not trust the debugger here: the program itself is right.".into(),
        Advice::StopAtLine(line) => format!("Stop at line {line}, the last where it can be read."),
        Advice::AskAboutLine(line) => format!("gdb moves a breakpoint here to line {line}; ask about that line for its variables."),
        Advice::DisableMirPasses => "rustc optimises its own MIR before LLVM starts. To turn that off, set `RUSTC_BOOTSTRAP=1` and add `-Zmir-opt-level=0`; then ask again, since LLVM's passes may take their turn.".into(),
        Advice::BlackBox => format!("To keep it alive, put `std::hint::black_box(&{variable});` after the line, if it has not been moved."),
        Advice::MarkUsed => format!("To keep it in memory, mark `{variable}` `__attribute__((used))`."),
        Advice::ExtendLiveness => "To keep it alive at some cost in speed, compile with `-fextend-variable-liveness`.".into(),
        Advice::MakeVolatile => format!("To keep it in memory, declare `{variable}` volatile, or mark the function `__attribute__((optnone))`."),
        Advice::MarkCalleeNoMerge => "To keep such calls apart, mark the callee `__attribute__((nomerge))`.".into(),
        Advice::Repair => "`dbgkeep cc` may recover it without changing the code.".into(),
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
        Note::OneCodegenUnit => "rustc may cut this crate into several codegen units. The passes were replayed with one, which gives the same symptom.".into(),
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
        Shown::NoSymbol(name) => format!("No symbol \"{name}\" in current context."),
        Shown::BadAddress(address) => format!("Cannot access memory at address {address:#x}"),
    }
}

pub fn activity(activity: Activity) -> String {
    match activity {
        Activity::Compiling => "compiling".to_owned(),
        Activity::RunningProgram => "running the program".to_owned(),
        Activity::RunningSnapshots(path) => format!("running the snapshots for `{path}`"),
        Activity::ReplayingFunction(name) => format!("replaying the passes on {name}"),
        Activity::ReplayingLine => "replaying the passes on the line".to_owned(),
    }
}
