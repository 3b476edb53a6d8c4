//! A build from IR, for an `opt` or `llc` command.
//!
//! `opt` makes no code, so the `llc` of its release follows it. Before `llc`, no pass runs.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use dbgkeep_driver::cache::BuildFolder;
use dbgkeep_driver::compile::{self, Compile, Family, Product, Source};
use dbgkeep_driver::llvm_tools::LlvmTools;
use dbgkeep_driver::scratch;
use dbgkeep_driver::stamps::{stamp, tools_stamp};
use dbgkeep_dwarf::DebugInfo;
use dbgkeep_ir::text;
use dbgkeep_mir::passes::MARKER;

use super::build::{Build, Optimizer, produce, stock_variant};
use crate::error::Error;

pub(super) fn build(
    (compile, source): (&Compile, &Source),
    binary: Option<&std::path::Path>,
    folder: BuildFolder,
    tools: &LlvmTools,
) -> Result<Build, Error> {
    let version = compile.version()?;
    let major = version.llvm_major.filter(|&it| it >= 16);
    let major = major.ok_or_else(|| Error::TooOld(version.description.clone()))?;
    let (optimizer, engine) = both_halves(compile, major, tools)?;
    let [module_path, optimized, object, stamps] =
        ["front-end.ll", "optimized.ll", "stock.o", "stamps"].map(|it| folder.path().join(it));
    let input = compile.directory.join(&source.path);
    let current = tools_stamp(compile) + &stamp([input.clone(), optimizer.program.clone()]);
    // The stamps are written last, and vouch for all other files.
    if fs::read_to_string(&stamps).ok().as_ref() != Some(&current) {
        folder.clear()?;
        let failed = |cause: compile::CompileError| cause.of_own_command(&compile.directory);
        let unchanged = Optimizer {
            pipeline: MARKER.0.to_owned(),
            ..optimizer.clone()
        };
        for (optimizer, from, to) in [
            (&unchanged, &input, &module_path),
            (&optimizer, &module_path, &optimized),
        ] {
            let mut command = optimizer.command();
            command.args(["-S", "-preserve-ll-uselistorder", "-o"]);
            compile::run(command.arg(to).arg(from)).map_err(failed)?;
        }
        let back_end = stock_variant(&engine, source).reading_ir(&optimized);
        produce(&back_end, Product::Object, &object)?;
        scratch::replace_file(&stamps, current.as_bytes())?;
    }
    let ir = fs::read(&module_path)?;
    let module = text::read(&ir)?;
    if module.named_nodes("llvm.dbg.cu").next().is_none() {
        return Err(Error::NoDebugInfo);
    }
    let object_path = binary.map_or(object, Into::into);
    Ok(Build {
        compile: compile.clone(),
        source: source.clone(),
        version,
        module,
        module_bytes: ir.len(),
        module_path,
        object: DebugInfo::open(&object_path)?,
        object_path,
        engine: Some(engine),
        optimizer: Some(optimizer),
        folder: Arc::new(folder),
    })
}

fn both_halves(
    compile: &Compile,
    major: u32,
    tools: &LlvmTools,
) -> Result<(Optimizer, Compile), Error> {
    let optimizer = |program, pipeline, options| Optimizer {
        program,
        pipeline,
        options,
        directory: compile.directory.clone(),
    };
    if compile.family == Family::Llc {
        let opt = sibling(compile, "opt", major, tools)?;
        let optimizer = optimizer(opt, MARKER.0.to_owned(), Vec::new());
        return Ok((optimizer, compile.clone()));
    }
    let level = match compile.settings.optimization.as_str() {
        level @ ("0" | "1" | "3") => level,
        _ => "2",
    };
    let words: [OsString; 3] = [
        sibling(compile, "llc", major, tools)?.into(),
        format!("-O{level}").into(),
        "-relocation-model=pic".into(),
    ];
    let pipeline = Some(compile.pipeline()).filter(|it| !it.is_empty());
    let optimizer = optimizer(
        compile.program.clone().into(),
        pipeline.unwrap_or(MARKER.0.to_owned()),
        compile.options_without_pipeline().cloned().collect(),
    );
    Ok((optimizer, Compile::parse(&words, &compile.directory)?))
}

/// The program beside the user's, which matters to whoever builds LLVM, or else any of that release.
pub(crate) fn sibling(
    compile: &Compile,
    name: &'static str,
    major: u32,
    tools: &LlvmTools,
) -> Result<PathBuf, Error> {
    let folder = std::path::Path::new(&compile.program).parent();
    let beside = LlvmTools {
        folder: folder.filter(|it| it.is_absolute()).map(Into::into),
    };
    let is_beside = tools.folder.is_none() && beside.folder.is_some();
    let found = is_beside.then(|| beside.release(name, major)).flatten();
    let found = found.or_else(|| tools.release(name, major));
    Ok(found.ok_or(Error::NoTool(name, major))?.path)
}
