//! The shadow builds of a clang command, and the objects or the program that they lead to.

use std::fs;
use std::path::{Path, PathBuf};

use dbgkeep_dwarf::edit::{debug_bytes, same_loaded_bytes};
use dbgkeep_ir::edit::Position;
use dbgkeep_ir::{GlobalId, Module, RecordId, RecordKind, Value};
use dbgkeep_lint::{Options, Safety};

use super::{
    Delivery, Refusal, Repaired, both, guarded, read_module, repair_object, replace_program,
};
use dbgkeep_driver::compile::{self, Compile, Product, Role, Source, Stage};
use dbgkeep_driver::scratch;

/// Linker options that name a file to write. The last of each counts.
const REPORT_OPTIONS: [&str; 2] = ["-Map", "--dependency-file"];

pub struct Shadow {
    /// As the front end made it.
    module: Module,
    /// Made only where the compiler keeps none, because it goes on to link.
    object: Option<Vec<u8>>,
    /// The object of the IR with the safe fixes applied, and their number.
    fixed: Option<(Vec<u8>, usize)>,
}

pub fn build(compile: &Compile, folder: &Path) -> Vec<Result<Shadow, Refusal>> {
    let sources = compile.settings.sources.iter().enumerate();
    sources
        .map(|(index, source)| Shadow::build(compile, source, &folder.join(index.to_string())))
        .collect()
}

impl Shadow {
    fn build(compile: &Compile, source: &Source, stem: &Path) -> Result<Self, Refusal> {
        let make = |product, extension| {
            let path = stem.with_extension(extension);
            compile.variant(source).run(product, &path).map(|()| path)
        };
        let object = || match compile.settings.stage {
            Stage::Link => Ok(Some(fs::read(make(Product::Object, "o")?)?)),
            _ => Ok(None),
        };
        let (object, (module, fixed)) = both(object, || {
            let mut module = read_module(&make(Product::UnoptimizedIr, "ll")?)?;
            // Splitting a coroutine makes faults of its own, so those are fixed after the optimiser.
            let fixed = match module.find_global(b"llvm.coro.begin") {
                Some(_) => compile_fixed(
                    compile,
                    source,
                    &mut read_module(&make(Product::Ir, "late.ll")?)?,
                    true,
                    stem,
                ),
                None => compile_fixed(compile, source, &mut module, false, stem),
            };
            Ok((module, fixed))
        })?;
        Ok(Self {
            module,
            object,
            fixed,
        })
    }

    fn repair(&self, compile: &Compile, stock: &[u8]) -> Result<(Vec<u8>, Repaired), Refusal> {
        let fixed = self
            .fixed
            .as_ref()
            .filter(|fixed| same_loaded_bytes(stock, &fixed.0).unwrap_or(false));
        let (base, fixes) = fixed.map_or((stock, 0), |(object, count)| (object, *count));
        let (better, repaired) = repair_object(compile, base, &self.module)?;
        Ok((
            better,
            Repaired {
                fixes,
                debug_bytes_before: debug_bytes(stock)?,
                ..repaired
            },
        ))
    }
}

/// `None` if there is nothing to fix, or if clang does not take the result.
fn compile_fixed(
    compile: &Compile,
    source: &Source,
    module: &mut Module,
    is_optimized: bool,
    stem: &Path,
) -> Option<(Vec<u8>, usize)> {
    let moved = if compile.is_optimized() {
        0
    } else {
        hoist_safe_stack_declares(module)
    };
    let count = Some(
        moved
            + dbgkeep_lint::fix(module, &Options::default(), Safety::Safe)
                .repaired
                .len(),
    )
    .filter(|&count| count > 0)?;
    let (ir, object) = (
        stem.with_extension("fixed.ll"),
        stem.with_extension("fixed.o"),
    );
    fs::write(&ir, dbgkeep_ir::text::write(module)).ok()?;
    let flags: &[&str] = if is_optimized {
        &["-Xclang", "-disable-llvm-passes"]
    } else {
        &[]
    };
    compile
        .variant(source)
        .reading_ir(&ir)
        .args(flags)
        .run(Product::Object, &object)
        .ok()?;
    Some((fs::read(object).ok()?, count))
}

/// SafeStack turns a slot into an offset from a pointer that it loads in the entry block, and at -O0
/// a declare of that in any other block is dropped. For a static slot the block makes no difference.
fn hoist_safe_stack_declares(module: &mut Module) -> usize {
    let is_protected = |id: &GlobalId| {
        module
            .global(*id)
            .as_function()
            .is_some_and(|it| module.has_attribute(it.attributes.function, "safestack"))
    };
    let functions: Vec<_> = module
        .definitions()
        .map(|it| it.0)
        .filter(is_protected)
        .collect();
    let mut count = 0;
    for function in functions {
        module.edit(function, |editor| {
            let Some(entry) = editor.entry_block() else {
                return;
            };
            let is_late = |&id: &RecordId| {
                let slot = editor[id].single_value().and_then(Value::as_inst);
                editor[id].kind == RecordKind::Declare
                    && editor.block_of(id) != Some(entry)
                    && slot.is_some_and(|it| editor.is_static_alloca(it))
            };
            for record in editor.records().filter(is_late).collect::<Vec<_>>() {
                editor.move_record(record, Position::BeforeTerminator(entry));
                count += 1;
            }
        });
    }
    count
}

pub fn deliver(
    compile: &Compile,
    shadows: Vec<Result<Shadow, Refusal>>,
    folder: &Path,
) -> Vec<Delivery> {
    let settings = &compile.settings;
    if settings.stage == Stage::Link {
        let file = settings.output.clone().unwrap_or("a.out".into());
        let result = guarded(|| relink(compile, shadows, &file, folder));
        return vec![Delivery { file, result }];
    }
    let deliver = |(source, shadow): (&Source, Result<Shadow, Refusal>)| {
        let beside =
            || PathBuf::from(source.path.file_name().unwrap_or_default()).with_extension("o");
        let file = settings.output.clone().unwrap_or_else(beside);
        let result = guarded(|| {
            let (better, repaired) = shadow?.repair(compile, &fs::read(&file)?)?;
            scratch::replace_file(&file, &better)?;
            Ok(repaired)
        });
        Delivery { file, result }
    };
    settings.sources.iter().zip(shadows).map(deliver).collect()
}

/// Links again, with a repaired object in the place of each source.
fn relink(
    compile: &Compile,
    shadows: Vec<Result<Shadow, Refusal>>,
    output: &Path,
    folder: &Path,
) -> Result<Repaired, Refusal> {
    let (mut command, mut total) = (compile.bare_command(), Repaired::default());
    let mut shadows = shadows.into_iter().enumerate();
    for argument in &compile.arguments {
        match argument.role {
            Role::Source => {
                let (index, shadow) = shadows.next().ok_or(Refusal::Bug)?;
                let (shadow, path) = (shadow?, folder.join(format!("{index}.o")));
                let (better, repaired) =
                    shadow.repair(compile, shadow.object.as_ref().ok_or(Refusal::Bug)?)?;
                fs::write(&path, better)?;
                total += repaired;
                command.arg(path)
            }
            Role::Link | Role::Other => command.args(&argument.words),
            Role::Language | Role::Output | Role::SideEffect => continue,
        };
    }
    // The linker's reports stay those of the first link, and it may put the file's name into the file.
    let folder = folder.join("linked");
    fs::create_dir(&folder)?;
    for option in REPORT_OPTIONS {
        let mut words = compile.arguments.iter().flat_map(|it| &it.words);
        if words.any(|it| {
            it.to_string_lossy()
                .split([',', '='])
                .any(|it| it == option)
        }) {
            command.args(["-Xlinker", option, "-Xlinker", "/dev/null"]);
        }
    }
    let relinked = folder.join(output.file_name().unwrap_or_default());
    compile::run(
        command
            .args(["-w", "-Qunused-arguments", "-o"])
            .arg(&relinked),
    )?;
    replace_program(output, &relinked)?;
    Ok(total)
}
