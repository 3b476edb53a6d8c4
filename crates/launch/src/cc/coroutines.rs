//! `dbgkeep cc --coro-split`: the compiler gets a source's IR with its coroutines already split.
//!
//! The user's own run still makes the messages and the side files. A second one, on the IR, then
//! writes the code over the first's, and is repaired like any other compile.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use dbgkeep_driver::compile::{Compile, Family, Invocation, Product, Role, Source, Stage};
use dbgkeep_driver::scratch::{self, TempDir};
use dbgkeep_ir::{Field, Module, text};
use dbgkeep_passes::Pass;

use super::plan::stream_in;
use super::{Compiled, Plan, compile};
use crate::outcome::{Refusal, guarded};
use crate::slots::Slots;

/// Ends the producer of a unit that we split, since no front end's IR describes its code any more.
pub(crate) const MARK: &str = " (dbgkeep coro-split)";

/// Why some coroutines are left to LLVM.
pub enum Unsplit {
    /// The pass's own words, about one coroutine or a source's IR.
    ByPass(PathBuf, String),
    Refused(Refusal),
    /// The compiler did not take the split IR.
    Rejected,
}

struct Split {
    /// What follows the program in the second run.
    arguments: Vec<OsString>,
    folder: TempDir,
}

/// As [`compile`], with our split.
pub fn compile_split(
    program: &OsString,
    arguments: &[OsString],
    slots: &mut Slots,
) -> io::Result<(Compiled, Vec<Unsplit>)> {
    let mut unsplit = Vec::new();
    let split = guarded(|| {
        // The job server has given us no other thread yet.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build();
        (pool.map_err(io::Error::other)?).install(|| prepare(program, arguments, &mut unsplit))
    });
    match split {
        Ok(None) => {}
        Err(refusal) => unsplit.push(Unsplit::Refused(refusal)),
        Ok(Some(split)) => {
            let status = Command::new(program).args(arguments).status()?;
            if !status.success() {
                return Ok((Compiled::new(status, Plan::Nothing), Vec::new()));
            }
            let mut compiled = compile(program, &split.arguments, slots)?;
            if compiled.status.success() {
                compiled.inputs = Some(split.folder);
                return Ok((compiled, unsplit));
            }
            unsplit.push(Unsplit::Rejected);
        }
    }
    Ok((compile(program, arguments, slots)?, unsplit))
}

/// `None` if the command compiles no coroutine.
fn prepare(
    program: &OsString,
    arguments: &[OsString],
    unsplit: &mut Vec<Unsplit>,
) -> Result<Option<Split>, Refusal> {
    let words: Vec<_> = [program].into_iter().chain(arguments).cloned().collect();
    let directory = env::current_dir()?;
    // What can be read or written only once is left to the user's own run.
    let is_stream = |word: &OsString| word == "-" || word == "-o-" || stream_in(word).is_some();
    let compile = (!arguments.iter().any(is_stream))
        .then(|| Compile::parse(&words, &directory).ok())
        .flatten();
    let Some(compile) =
        compile.filter(|it| it.family == Family::Clang && it.settings.stage != Stage::NoCode)
    else {
        return Ok(None);
    };
    let folder = scratch::folder()?;
    let launchers = arguments.len() - Invocation::parse(&words, &directory)?.arguments.len();
    let mut ours = arguments[..launchers].to_vec();
    ours.extend(["-w", "-Qunused-arguments"].map(OsString::from));
    let (mut sources, mut has_split) = (compile.settings.sources.iter().enumerate(), false);
    for argument in &compile.arguments {
        let source = (argument.role == Role::Source).then(|| sources.next());
        let split = source.flatten().map(|(number, source)| {
            let folder = folder.path().join(number.to_string());
            Ok::<_, Refusal>(split_source(&compile, source, &folder, unsplit)?.zip(Some(source)))
        });
        match split.transpose()?.flatten() {
            Some((ir, source)) => {
                has_split = true;
                let language = source.language.clone().unwrap_or("none".into());
                ours.extend(["-x".into(), "ir".into(), ir.into(), "-x".into(), language]);
            }
            None if argument.role == Role::SideEffect => {}
            None => ours.extend(argument.words.iter().cloned()),
        }
    }
    Ok(has_split.then_some(Split {
        arguments: ours,
        folder,
    }))
}

/// The file of split IR. It has the source's stem, after which clang names an output.
fn split_source(
    compile: &Compile,
    source: &Source,
    folder: &Path,
    unsplit: &mut Vec<Unsplit>,
) -> Result<Option<PathBuf>, Refusal> {
    let is_c = source.language.is_none() && source.path.extension().is_some_and(|it| it == "c");
    fs::create_dir(folder)?;
    let name = source.path.file_name().unwrap_or_default();
    let path = folder.join(name).with_extension("ll");
    // The user's own run reports a mistake in the source.
    let front_end = || {
        compile
            .variant(source)
            .quiet()
            .run(Product::UnoptimizedIr, &path)
    };
    if is_c || front_end().is_err() {
        return Ok(None);
    }
    let ir = fs::read(&path)?;
    if memchr::memmem::find(&ir, b"@llvm.coro.begin").is_none() {
        return Ok(None);
    }
    let mut module = text::read(&ir).map_err(Refusal::Ir)?;
    let mut leave = |reason: String| unsplit.push(Unsplit::ByPass(source.path.clone(), reason));
    match dbgkeep_passes::run(&mut module, &[Pass::CoroSplit]) {
        Ok(warnings) => warnings.iter().for_each(|it| leave(it.to_string())),
        Err(broken) => {
            leave(broken.to_string());
            return Ok(None);
        }
    }
    mark(&mut module);
    fs::write(&path, text::write(&module))?;
    Ok(Some(path))
}

fn mark(module: &mut Module) {
    for unit in Vec::from_iter(module.named_nodes("llvm.dbg.cu")) {
        let producer = module.node(unit).text(Field::Producer).unwrap_or_default();
        let marked = module.add_symbol(&[producer, MARK.as_bytes()].concat());
        module.metadata.set_field(unit, Field::Producer, marked);
    }
}
