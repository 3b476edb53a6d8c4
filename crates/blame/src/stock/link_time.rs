//! The modules that link-time optimisation starts from.
//!
//! rustc's several codegen units count too, since it runs ThinLTO among them. rustc and lld both
//! save these modules when asked to, and `opt` can take one through the same pipeline.

use std::ffi::OsStr;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::sync::Arc;

use dbgkeep_driver::compile::{self, Compile, CompileError, Family, Product, Stage};
use dbgkeep_driver::scratch;
use dbgkeep_driver::stamps::stamp;
use dbgkeep_dwarf::{CompileUnit, DebugInfo, Scope};
use dbgkeep_ir::text;
use dbgkeep_mir::passes::FIRST_IN_FULL_LTO;
use hashbrown::HashMap;

use super::build::{Build, Optimizer, produce};
use super::builds::Builds;
use super::object::{global_definitions, without_unit_suffix};
use super::programs::link_command;
use super::thin::thin_text;
use crate::error::Error;

const RUSTC_FULL: &str = ".lto.after-restriction.bc";
/// The ends of the names under which rustc and lld save a module, each with its pipeline.
const SAVED_MODULES: &[(&str, Kind)] = &[
    (".thin-lto-after-import.bc", Kind::Thin),
    (RUSTC_FULL, Kind::Full),
    (".no-opt.bc", Kind::None),
    (".3.import.bc", Kind::Thin),
    (".0.2.internalize.bc", Kind::Full),
];

/// A larger module is kept without its types, which each question would otherwise read again.
const MAX_UNTHINNED_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Thin,
    Full,
    /// A codegen unit that is optimised on its own.
    None,
}

pub(crate) struct LinkTime {
    /// The build whose command optimises across modules. Its folder holds the saved ones.
    linker: Rc<Build>,
    folder: PathBuf,
    /// rustc's objects, or the program that clang links.
    pub objects: Vec<(PathBuf, DebugInfo)>,
}

impl LinkTime {
    /// `None` if `build`'s source is compiled on its own and in one piece.
    pub fn of(builds: &Builds, build: &Rc<Build>) -> Result<Option<Self>, Error> {
        if !build.has_link_time_passes() {
            return Ok(None);
        }
        let (linker, binary) = (linker_of(builds, build)?, builds.binary);
        let name = format!("link-time-{}", stamp(binary.map(Path::to_owned)));
        let folder = linker.folder.path().join(name);
        if !folder.exists() {
            let scratch = scratch::folder_in(linker.folder.path())?;
            match linker.compile.family {
                Family::Rustc => {
                    save_with_rustc(&linker.compile, binary.is_none(), scratch.path())?
                }
                _ => save_with_lld(builds, &linker, scratch.path())?,
            }
            fs::rename(scratch.keep(), &folder)?;
        }
        let mut paths = files_in(&folder)?;
        paths.retain(|path| has_ending(path, ".rcgu.o") || has_ending(path, "/program"));
        // A unit that only holds the allocator's entry points has no debug info.
        let open = |path: PathBuf| Some((path.clone(), DebugInfo::open(&path).ok()?));
        let objects = paths.into_iter().filter_map(open).collect();
        Ok(Some(Self {
            linker,
            folder,
            objects,
        }))
    }

    /// The module in which a machine function was optimised last. `None` if it cannot be found or replayed.
    pub fn build_of(
        &self,
        builds: &Builds,
        function: Scope,
        symbol: &str,
        needs_globals: bool,
    ) -> Result<Option<Build>, Error> {
        let linker = &*self.linker;
        let has_symbol = |object: &DebugInfo| {
            object
                .symbols()
                .iter()
                .any(|it| without_unit_suffix(&it.name) == symbol)
        };
        let object = self.objects.iter().find(|(_, object)| has_symbol(object));
        let object_path = object.map_or(&linker.object_path, |it| &it.0);
        let stem = match (linker.compile.family, object) {
            (Family::Rustc, Some((path, _))) => path.with_extension(""),
            // rustc was stopped when it had saved the one module of the whole program.
            (Family::Rustc, None) => {
                let stem =
                    |path: &PathBuf| path.to_str()?.strip_suffix(RUSTC_FULL).map(PathBuf::from);
                match files_in(&self.folder)?.iter().find_map(stem) {
                    Some(stem) if self.objects.is_empty() => stem,
                    _ => return Ok(None),
                }
            }
            _ => self.folder.join(
                function
                    .compile_unit()
                    .as_ref()
                    .map(input_name)
                    .unwrap_or_default(),
            ),
        };
        let saved = SAVED_MODULES.iter().find_map(|&(ending, kind)| {
            let stems = [&stem, &self.folder.join("linked")]
                .map(|stem| format!("{}{ending}", stem.display()));
            Some((
                stems
                    .into_iter()
                    .map(PathBuf::from)
                    .find(|path| path.exists())?,
                kind,
            ))
        });
        let (Some((bitcode, kind)), Some(engine)) = (saved, &linker.engine) else {
            return Ok(None);
        };
        let optimizer = match kind {
            Kind::None => None,
            Kind::Thin => optimizer(builds, linker, "thinlto"),
            Kind::Full => optimizer(builds, linker, "lto"),
        };
        if optimizer.is_none() && kind != Kind::None {
            return Ok(None);
        }
        let module_path = bitcode.with_extension(if needs_globals { "ll" } else { "thin.ll" });
        if !module_path.exists() {
            let raw = bitcode.with_extension("raw");
            match &optimizer {
                // Most of the standard library is in there unused, and the pipeline too starts by removing it.
                Some(Optimizer { program, .. }) if kind == Kind::Full => {
                    let mut command = Command::new(program);
                    command
                        .args(["-S", "-passes=globaldce", "-disable-verify"])
                        .arg(&bitcode);
                    compile::run(command.arg("-o").arg(&raw))?;
                }
                _ => {
                    let reader = engine.variant(&linker.source).reading_ir(&bitcode);
                    produce(&reader.args(["-fno-lto"]), Product::UnoptimizedIr, &raw)?;
                }
            }
            let mut ir = without_unit_suffixes(&fs::read_to_string(&raw)?).into_bytes();
            if !needs_globals && ir.len() > MAX_UNTHINNED_BYTES {
                ir = thin_text(text::read(&ir)?);
            }
            scratch::replace_file(&module_path, &ir)?;
            fs::remove_file(raw)?;
        }
        let ir = fs::read(&module_path)?;
        Ok(Some(Build {
            compile: linker.compile.clone(),
            source: linker.source.clone(),
            version: linker.version.clone(),
            module: text::read(&ir)?,
            module_bytes: ir.len(),
            module_path,
            object: DebugInfo::open(object_path)?,
            object_path: object_path.clone(),
            engine: linker.engine.clone(),
            optimizer,
            folder: Arc::clone(&linker.folder),
        }))
    }
}

/// What prepares `unit`'s source for the link-time passes of `linked`.
pub(crate) fn pre_link_optimizer(
    builds: &Builds,
    linked: &Build,
    unit: &Build,
) -> Option<Optimizer> {
    let is_thin = linked.optimizer.as_ref()?.pipeline.starts_with("thin");
    // rustc prepares a crate in one way for both kinds.
    let name = if is_thin || unit.compile.family == Family::Rustc {
        "thinlto-pre-link"
    } else {
        "lto-pre-link"
    };
    optimizer(builds, unit, name)
}

fn optimizer(builds: &Builds, build: &Build, name: &str) -> Option<Optimizer> {
    let level = match build.compile.settings.optimization.as_str() {
        "g" => "1",
        "fast" => "3",
        other => other,
    };
    Some(Optimizer {
        program: builds.tools.release("opt", build.version.llvm_major?)?.path,
        pipeline: format!("{name}<O{level}>"),
        options: Vec::new(),
        directory: build.compile.directory.clone(),
    })
}

/// With LTO across crates, it is the program's rustc that makes the code of them all.
fn linker_of(builds: &Builds, build: &Rc<Build>) -> Result<Rc<Build>, Error> {
    let compile = &build.compile;
    if compile.family != Family::Rustc || !compile.settings.lto || !compile.is_rust_library() {
        return Ok(Rc::clone(build));
    }
    let links_it = |(compile, _): &(&Compile, _)| match builds.binary {
        Some(binary) => compile.makes_rust_program(binary),
        None => compile.settings.stage == Stage::Link && !compile.is_rust_library(),
    };
    builds.of(compile::sources_of(builds.compiles)
        .find(links_it)
        .ok_or(Error::NoLink)?)
}

/// Only a link has the user's own codegen units: asking for objects makes rustc cut the crate otherwise.
fn save_with_rustc(compile: &Compile, needs_objects: bool, folder: &Path) -> Result<(), Error> {
    let mut command = link_command(compile, &[], &folder.join("output"));
    command.arg("-Csave-temps");
    match needs_objects || !compile.settings.lto {
        true => drop(compile::run(&mut command)?),
        false => run_until_full_lto(&mut command)?,
    }
    for path in files_in(folder)? {
        if !has_ending(&path, ".rcgu.o") && !SAVED_MODULES.iter().any(|it| has_ending(&path, it.0))
        {
            fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path))?;
        }
    }
    Ok(())
}

/// Full LTO takes most of a build's time, and rustc has saved the module by the time that it starts.
fn run_until_full_lto(command: &mut Command) -> Result<(), Error> {
    command
        .arg("-Cllvm-args=-print-pass-numbers")
        .stdin(Stdio::null())
        .stdout(Stdio::null());
    let mut child = (command.stderr(Stdio::piped()).spawn())
        .map_err(|cause| CompileError::start(command, cause))?;
    let mut messages = Vec::new();
    let mut lines =
        BufReader::new(child.stderr.take().expect("standard error is a pipe")).split(b'\n');
    let has_started = lines.by_ref().map_while(Result::ok).any(|line| {
        // Several threads print, so a line may start with the words of another.
        let text = String::from_utf8_lossy(&line);
        if !text.contains("Running pass") {
            messages.extend(line.iter().chain(b"\n"));
        }
        text.contains(FIRST_IN_FULL_LTO)
    });
    if has_started {
        child.kill().ok();
    }
    match child.wait()? {
        status if has_started || status.success() => Ok(()),
        status => Err(CompileError::failed(command, status, &messages).into()),
    }
}

/// Links the binary's units again, only as far as their modules are final.
fn save_with_lld(builds: &Builds, build: &Build, folder: &Path) -> Result<(), Error> {
    let binary = builds.binary.map_or(folder.join("program"), Path::to_owned);
    if builds.binary.is_none() {
        (build.compile.settings.stage == Stage::Link)
            .then_some(())
            .ok_or(Error::NoLink)?;
        compile::run(&mut link_command(&build.compile, &[], &binary))?;
    }
    let Some(lld) = build
        .version
        .llvm_major
        .and_then(|major| builds.tools.release("ld.lld", major))
    else {
        return Ok(());
    };
    let info = DebugInfo::open(&binary)?;
    let mut words: Vec<String> = global_definitions(&fs::read(&binary)?)
        .iter()
        .map(|name| format!("-u{name}"))
        .collect();
    for unit in info.compile_units() {
        let Some((compile, source)) = builds.source_of(&unit).filter(|it| it.0.settings.lto) else {
            continue;
        };
        let (name, own) = (input_name(&unit), compile.settings.output.as_ref());
        let input = folder.join(&name);
        // The user's own object is what the binary was linked from.
        let own = own
            .filter(|_| compile.settings.stage == Stage::Object)
            .map(|it| compile.directory.join(it));
        if !input.exists() {
            if own.is_none_or(|own| fs::copy(own, &input).is_err()) {
                compile.variant(source).run(Product::Object, &input)?;
            }
            words.push(name);
        }
    }
    let quoted = words
        .iter()
        .map(|word| format!("\"{}\"\n", word.escape_default()));
    fs::write(folder.join("arguments"), String::from_iter(quoted))?;
    let mut command = Command::new(std::path::absolute(lld.path)?);
    command
        .current_dir(folder)
        .arg(if info.entry_point().is_some() {
            "-pie"
        } else {
            "-shared"
        });
    command.args([
        "@arguments",
        "-o",
        "linked",
        "--unresolved-symbols=ignore-all",
        "--allow-multiple-definition",
    ]);
    command.args([
        "--save-temps=import",
        "--save-temps=internalize",
        "--lto-newpm-passes=verify",
        "--lto-emit-llvm",
    ]);
    // An lld that cannot do this leaves no modules, and the source is then replayed on its own.
    compile::run(&mut command).ok();
    Ok(())
}

fn input_name(unit: &CompileUnit) -> String {
    format!(
        "{}.o",
        dbgkeep_driver::cache::fingerprint(&unit.source_path())
    )
}

/// Gives promoted functions the names that the debug info has, unless two would then share one.
fn without_unit_suffixes(ir: &str) -> String {
    const SUFFIX: &str = ".llvm.";
    let promoted = || {
        ir.match_indices(SUFFIX).filter_map(|(at, _)| {
            let digits = ir[at + SUFFIX.len()..]
                .bytes()
                .take_while(u8::is_ascii_digit)
                .count();
            let start = ir[..at].rfind(['@', '"', ' '])? + 1;
            (digits > 0).then(|| {
                (
                    ir[start..at].trim_start_matches('$'),
                    at..at + SUFFIX.len() + digits,
                )
            })
        })
    };
    let mut suffixes = HashMap::new();
    for (name, suffix) in promoted() {
        let known = suffixes.entry(name).or_insert(Some(&ir[suffix.clone()]));
        *known = known.filter(|it| *it == &ir[suffix]);
    }
    for line in ir.lines().filter(|line| line.starts_with(['@', 'd'])) {
        let name = line
            .split_once('@')
            .and_then(|(_, rest)| rest.trim_start_matches('"').split(['"', '(', ' ']).next());
        name.and_then(|name| suffixes.remove(name));
    }
    let (mut renamed, mut end) = (String::with_capacity(ir.len()), 0);
    for (_, suffix) in
        promoted().filter(|(name, _)| suffixes.get(name).is_some_and(Option::is_some))
    {
        renamed += &ir[end..suffix.start];
        end = suffix.end;
    }
    renamed + &ir[end..]
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut paths: Vec<_> = fs::read_dir(folder)?
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    Ok(paths)
}

fn has_ending(path: &Path, ending: &str) -> bool {
    OsStr::as_encoded_bytes(path.as_ref()).ends_with(ending.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::without_unit_suffixes;

    #[test]
    fn a_suffix_stays_only_where_it_tells_two_names_apart() {
        let kept = "declare @b.llvm.1()\ndeclare @b.llvm.2()\ndefine @c()\ndeclare @c.llvm.3()\n";
        let ir = format!("define @\"a$.llvm.12\"() {{ call @\"a$.llvm.12\"() }}\n{kept}");
        assert_eq!(without_unit_suffixes(&ir), ir.replace(".llvm.12", ""));
    }
}
