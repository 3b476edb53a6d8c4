//! Compiles a source once more with the safe fixes of `dbgkeep fix` applied to its IR.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use dbgkeep_driver::compile::{CompileError, Job};
use dbgkeep_dwarf::edit::same_but_for_debug_info;
use dbgkeep_ir::Module;
use dbgkeep_lint::{Options, Safety};

use crate::outcome::Refusal;

pub struct Fixed {
    /// Differs from the compiler's object only in its debug sections.
    pub object: Vec<u8>,
    /// What `object` was compiled from, unless that had been optimised already.
    pub module: Option<Module>,
    pub count: usize,
}

type Run<'a> = &'a dyn Fn(&Job) -> Result<(), CompileError>;

const NO_PASSES: &[&str] = &["-disable-llvm-passes"];

/// `None` if there is nothing to fix, or if the fixed IR does not compile to the code of `stock`.
///
/// `dumped` is the source's IR, where it is at hand. It only says whether there is something to fix: a
/// dump lacks the order of uses, without which the IR can compile to other code.
pub fn apply(
    compiler: &Job,
    dumped: Option<&Module>,
    stock: &[u8],
    folder: &Path,
    run: Run,
) -> Result<Option<Fixed>, Refusal> {
    if dumped.is_some_and(|module| !has_coroutines(module) && !has_safe_fixes(module)) {
        return Ok(None);
    }
    let (ir, object) = (folder.join("fixed.ll"), folder.join("fixed.o"));
    let emit_ir = |flags: &[&str]| {
        let mut job = with_action(compiler, "-emit-llvm", flags, &ir);
        job.arguments.push("-emit-llvm-uselists".into());
        run(&job)?;
        Ok::<_, Refusal>(dbgkeep_ir::text::read(&fs::read(&ir)?)?)
    };
    let early = dumped
        .is_none_or(|module| !has_coroutines(module))
        .then(|| emit_ir(NO_PASSES));
    // Splitting a coroutine makes faults of its own, so those are fixed after the optimiser.
    let (mut module, is_late) = match early.transpose()?.filter(|module| !has_coroutines(module)) {
        Some(module) => (module, false),
        None => (emit_ir(&[])?, true),
    };
    let hoisted = match compiler.is_optimized() {
        true => 0,
        false => dbgkeep_lint::hoist_safe_stack_declares(&mut module),
    };
    let count = hoisted
        + dbgkeep_lint::fix(&mut module, &Options::default(), Safety::Safe)
            .repaired
            .len();
    if count == 0 {
        return Ok(None);
    }
    fs::write(&ir, dbgkeep_ir::text::write(&module))?;
    // A compiler's job ends in `-x LANGUAGE SOURCE`.
    let mut from_ir = compiler.clone();
    from_ir
        .arguments
        .truncate(compiler.arguments.len().saturating_sub(2));
    from_ir.arguments.extend(["ir".into(), ir.into()]);
    let flags = if is_late { NO_PASSES } else { &[] };
    if run(&with_action(&from_ir, "-emit-obj", flags, &object)).is_err() {
        return Ok(None);
    }
    let (object, module) = (fs::read(object)?, (!is_late).then_some(module));
    Ok(same_but_for_debug_info(stock, &object)?.then_some(Fixed {
        object,
        module,
        count,
    }))
}

fn with_action(compiler: &Job, action: &str, flags: &[&str], output: &Path) -> Job {
    let mut job = compiler.clone();
    for old in ["-emit-obj", "-S", "-emit-llvm-bc"] {
        job.replace(old.as_ref(), action.as_ref());
    }
    job.set_output(output);
    job.arguments
        .extend(flags.iter().chain(&["-w"]).map(OsString::from));
    job
}

fn has_coroutines(module: &Module) -> bool {
    module.find_global(b"llvm.coro.begin").is_some()
}

fn has_safe_fixes(module: &Module) -> bool {
    let findings = dbgkeep_lint::check(module, &Options::default());
    findings
        .iter()
        .any(|finding| finding.fix() == Some(Safety::Safe))
}
