//! Compiles one source as the user does, and keeps its IR and its object.
//!
//! Every result is a file in the build's folder, made when it is first needed, so a second
//! question finds it there.

use std::borrow::Cow;
use std::ffi::OsString;
use std::fs;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use dbgkeep_driver::cache::{BuildFolder, fingerprint};
use dbgkeep_driver::compile::{
    self, Compile, DebugLevel, Family, Product, Role, Source, Stage, Variant, Version,
};
use dbgkeep_driver::llvm_tools::LlvmTools;
use dbgkeep_driver::scratch;
use dbgkeep_driver::stamps::{sources_stamp, tools_stamp};
use dbgkeep_dwarf::DebugInfo;
use dbgkeep_ir::{Module, text};
use hashbrown::HashSet;

use super::link_time::LinkTime;
use super::object::without_unit_suffix;
use crate::error::Error;

/// A module, the object that comes of it, and what takes the one to the other.
pub(crate) struct Build {
    pub compile: Compile,
    pub source: Source,
    pub version: Version,
    /// What the front end hands to LLVM, or what link-time optimisation starts from.
    pub module: Module,
    pub module_bytes: usize,
    pub module_path: PathBuf,
    /// The user's own binary, if they gave one.
    pub object: DebugInfo,
    pub object_path: PathBuf,
    /// A clang or llc that takes IR through the same passes. rustc reads no IR.
    pub engine: Option<Compile>,
    /// For passes that the engine does not run: those of link-time optimisation, or of an `opt` command.
    pub optimizer: Option<Optimizer>,
    pub folder: Arc<BuildFolder>,
}

/// An `opt`, and the pipeline that it is to run.
#[derive(Clone, Hash)]
pub(crate) struct Optimizer {
    pub program: PathBuf,
    pub pipeline: String,
    /// The user's own, with paths that start from `directory`.
    pub options: Vec<OsString>,
    pub directory: PathBuf,
}

impl Optimizer {
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir(&self.directory).args(&self.options);
        command.arg(format!("-passes={}", self.pipeline));
        command
    }
}

impl Build {
    /// With `binary`, no object is compiled.
    pub fn new(
        (compile, source): (&Compile, &Source),
        binary: Option<&Path>,
        folder: BuildFolder,
        tools: &LlvmTools,
    ) -> Result<Self, Error> {
        let stock = stock_variant(compile, source);
        let path = |name| folder.path().join(name);
        let [ir, fresh, list, stamps] = ["front-end.ll", "fresh.ll", "fresh.d", "stamps"].map(path);
        let object_path = binary.map_or(path("stock.o"), Path::to_owned);
        let of_tools = tools_stamp(compile);
        // The stamps are written last, and vouch for all other files.
        let earlier = fs::read_to_string(&stamps)
            .ok()
            .filter(|it| it.starts_with(&of_tools));
        if earlier.is_none() {
            folder.clear()?;
        }
        let stamp = || Some(of_tools.clone() + &sources_stamp(compile, &list)?);
        let is_current = earlier.is_some() && earlier == stamp();
        let make_object = || match binary {
            None if !object_path.exists() => produce(&stock, Product::Object, &object_path),
            _ => Ok(()),
        };
        let run_front_end = || {
            if !is_current {
                produce(
                    &stock.clone().listing_sources_in(&list),
                    Product::UnoptimizedIr,
                    &fresh,
                )?;
            }
            let text = fs::read(if is_current { &ir } else { &fresh })?;
            Ok::<_, Error>((text::read(&text), text))
        };
        // Each thread mostly waits for a process, so it does not matter how many cores there are.
        let (front_end, stock_result, version) = std::thread::scope(|threads| {
            let (object, version) = (
                threads.spawn(make_object),
                threads.spawn(|| compile.version()),
            );
            let panic = "these threads only wait for the compiler";
            (
                run_front_end(),
                object.join().expect(panic),
                version.join().expect(panic),
            )
        });
        let failed = |error| match error {
            Error::Compile(cause) => cause.of_own_command(&compile.directory).into(),
            other => other,
        };
        let (module, ir_text) = front_end.map_err(failed)?;
        let version = version?;
        stock_result.map_err(failed)?;
        if version.llvm_major.is_some_and(|major| major < 16) {
            return Err(Error::TooOld(version.description));
        }
        if !is_current {
            let listed = fs::read(&list).unwrap_or_default();
            // The IR holds every header, so it tells whether anything that matters has changed.
            if earlier.is_some() && fs::read(&ir)? != ir_text {
                fs::remove_file(&stamps)?;
                folder.clear()?;
                make_object()?;
                fs::write(&fresh, &ir_text)?;
                fs::write(&list, listed)?;
            }
            fs::rename(fresh, &ir)?;
            scratch::replace_file(&stamps, stamp().unwrap_or(of_tools).as_bytes())?;
        }
        Ok(Self {
            engine: engine(compile, &version, tools),
            optimizer: None,
            module: module?,
            module_bytes: ir_text.len(),
            module_path: ir,
            object: DebugInfo::open(&object_path)?,
            object_path,
            compile: compile.clone(),
            source: source.clone(),
            version,
            folder: Arc::new(folder),
        })
    }

    /// Whether the module is one that the compiler saved on the way to a link, and not the source's own.
    pub fn is_link_time(&self) -> bool {
        self.module_path.parent() != Some(self.folder.path())
    }

    /// Whether the user's build makes this source's code together with other modules, or in pieces.
    pub fn has_link_time_passes(&self) -> bool {
        self.compile.settings.lto || self.compile.has_several_codegen_units()
    }

    /// Whether the user's code has been through passes that a replay of this module leaves out.
    pub fn lacks_link_time_passes(&self) -> bool {
        self.has_link_time_passes() && !self.is_link_time()
    }

    /// Those that have the source's code as it is linked.
    pub fn final_objects<'a>(&'a self, link_time: Option<&'a LinkTime>) -> Vec<&'a DebugInfo> {
        match link_time {
            Some(link_time) => link_time.objects.iter().map(|it| &it.1).collect(),
            None => vec![&self.object],
        }
    }

    /// The bytes that `make` gives. It runs only if no earlier question has kept them under this key.
    pub fn kept(&self, key: &impl Hash, make: impl FnOnce() -> Option<Vec<u8>>) -> Option<Vec<u8>> {
        let path = (self.folder.path()).join(fingerprint(&(&self.module_path, key)));
        let path = path.with_extension("kept");
        fs::read(&path).ok().or_else(|| {
            let bytes = make()?;
            scratch::replace_file(&path, &bytes).ok();
            Some(bytes)
        })
    }

    /// The object that `dbgkeep cc` makes of the source. `None` if it does not repair it.
    pub fn repaired_object(&self, dbgkeep: &Path) -> Option<DebugInfo> {
        if !matches!(self.compile.family, Family::Clang | Family::Rustc) {
            return None;
        }
        let path = self.folder.path().join("repaired.o");
        if !path.exists() && !self.needs_fixes() {
            let mut module = Cow::Borrowed(&self.module);
            if self.compile.family == Family::Rustc {
                let read = |path: &Path| fs::read(self.compile.directory.join(path)).ok();
                dbgkeep_repair::separate_merged_variables(module.to_mut(), read);
            }
            let repaired = dbgkeep_repair::repair(
                &fs::read(&self.object_path).ok()?,
                &module,
                &Default::default(),
            );
            scratch::replace_file(&path, &repaired.map(|it| it.0).unwrap_or_default()).ok()?;
        }
        self.object_through_cc(dbgkeep, &path, &["--strict"])
    }

    /// The object that `dbgkeep cc --coro-split` makes of the source.
    pub fn split_object(&self, dbgkeep: &Path) -> Option<DebugInfo> {
        let path = self.folder.path().join("split.o");
        let is_clang = self.compile.family == Family::Clang;
        is_clang.then(|| self.object_through_cc(dbgkeep, &path, &["--strict", "--coro-split"]))?
    }

    fn object_through_cc(
        &self,
        dbgkeep: &Path,
        path: &Path,
        options: &[&str],
    ) -> Option<DebugInfo> {
        if !path.exists() {
            let scratch = scratch::folder_in(self.folder.path()).ok()?;
            let partial = scratch.path().join("output.o");
            let stock = self
                .compile
                .variant(&self.source)
                .command(Product::Object, &partial);
            // An empty file keeps the next question from trying again.
            match compile::run(&mut through_cc(&stock, dbgkeep, options)) {
                Ok(_) => fs::rename(partial, path).ok()?,
                Err(_) => fs::write(path, "").ok()?,
            }
        }
        DebugInfo::open(path).ok()
    }

    /// Whether `cc` would change the IR and compile it again, and not only repair the object.
    fn needs_fixes(&self) -> bool {
        let is_safe_stack = |word: &OsString| word.to_string_lossy().contains("safe-stack");
        self.has_coroutines()
            || self.compile.words(&[Role::Other]).any(is_safe_stack)
            || (self.source.path.extension()).is_some_and(|it| it == "ll" || it == "bc")
    }

    pub fn has_coroutines(&self) -> bool {
        self.module.find_global(b"llvm.coro.begin").is_some()
    }

    /// The functions that were neither inlined everywhere nor removed.
    pub fn functions_with_code(&self) -> HashSet<&[u8]> {
        let symbols = self.object.symbols().iter();
        symbols
            .map(|symbol| without_unit_suffix(&symbol.name).as_bytes())
            .collect()
    }

    /// The front end's IR with more flags.
    pub fn module_with(&self, flags: &[&str]) -> Result<Module, Error> {
        let path = self.product_with(flags, Product::UnoptimizedIr, "ll")?;
        Ok(text::read(&fs::read(path)?)?)
    }

    /// The whole source's object with more flags.
    pub fn object_with(&self, flags: &[&str]) -> Option<DebugInfo> {
        DebugInfo::open(&self.product_with(flags, Product::Object, "o").ok()?).ok()
    }

    fn product_with(
        &self,
        flags: &[&str],
        product: Product,
        extension: &str,
    ) -> Result<PathBuf, Error> {
        let path = (self.folder.path().join(fingerprint(&flags))).with_extension(extension);
        if !path.exists() {
            let variant = stock_variant(&self.compile, &self.source).args(flags);
            produce(&variant, product, &path)?;
        }
        Ok(path)
    }

    /// What the optimiser hands to the back end.
    pub fn optimized_module(&self) -> Result<Module, Error> {
        let path = self.folder.path().join("optimized.ll");
        // An `opt` command has written it already.
        if !self.compile.family.takes_only_ir() {
            let stock = stock_variant(&self.compile, &self.source);
            produce(&stock, Product::Ir, &path)?;
        }
        Ok(text::read(&fs::read(path)?)?)
    }
}

pub(crate) fn check_supported(compile: &Compile) -> Result<(), Error> {
    let settings = &compile.settings;
    match compile.family {
        Family::Gcc => Err(Error::Gcc(compile.program.to_string_lossy().into_owned())),
        _ if settings.stage == Stage::NoCode => Err(Error::NoCode),
        _ if settings.debug != DebugLevel::Full => Err(Error::NoDebugInfo),
        _ => Ok(()),
    }
}

/// The source on its own. With a section for each function, its bytes do not depend on where the others lie.
pub(crate) fn stock_variant<'a>(compile: &'a Compile, source: &Source) -> Variant<'a> {
    let flags: &[&str] = match (compile.family, compile.settings.splits_dwarf) {
        (Family::Rustc, true) => &["-Csplit-debuginfo=off"],
        (Family::Rustc, false) => &[],
        (Family::Opt | Family::Llc, _) => &["-function-sections"],
        (Family::Flang, true) => &["-gno-split-dwarf"],
        (Family::Flang, false) => &[],
        (_, true) => &["-ffunction-sections", "-gno-split-dwarf"],
        (_, false) => &["-ffunction-sections"],
    };
    let without_lto: &[&str] = match (compile.family, compile.settings.lto) {
        (_, false) => &[],
        (Family::Rustc, true) => &["-Clto=off", "-Clinker-plugin-lto=no"],
        (Family::Flang, true) => &["-fno-lto"],
        (_, true) => &["-fno-lto", "-fno-whole-program-vtables"],
    };
    compile.variant(source).args(flags).args(without_lto)
}

/// The same command behind `dbgkeep cc`, with these options of its own.
pub(super) fn through_cc(command: &Command, dbgkeep: &Path, options: &[&str]) -> Command {
    let mut launched = Command::new(dbgkeep);
    launched
        .arg("cc")
        .args(options)
        .arg(command.get_program())
        .args(command.get_args());
    launched.envs(
        command
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    launched.current_dir(command.get_current_dir().unwrap_or(".".as_ref()));
    launched
}

/// The file appears whole or not at all, even if we are interrupted.
pub(super) fn produce(variant: &Variant, product: Product, path: &Path) -> Result<(), Error> {
    let scratch = scratch::folder_in(path.parent().unwrap_or(path))?;
    let partial = scratch.path().join("output");
    variant.run(product, &partial)?;
    Ok(fs::rename(partial, path)?)
}

fn engine(compile: &Compile, version: &Version, tools: &LlvmTools) -> Option<Compile> {
    if compile.family == Family::Clang {
        return Some(compile.clone());
    }
    let major = version.llvm_major?;
    let clang = tools.release("clang", major)?;
    let level = &compile.settings.optimization;
    let mut flags = format!(
        "-O{level} --target={} -fPIC -Xclang -fexperimental-assignment-tracking=disabled",
        version.target.as_ref()?
    );
    // What rustc sets up differently from clang.
    if compile.family == Family::Rustc {
        flags += " -fdata-sections -mllvm -trap-unreachable -mllvm -no-trap-after-noreturn";
        if compile.is_optimized() {
            flags += " -Xclang -fmerge-functions";
        }
        if level != "3" {
            flags += " -fno-slp-vectorize";
        }
    }
    let words = [clang.path.into()].into_iter();
    let words: Vec<OsString> = words.chain(flags.split(' ').map(Into::into)).collect();
    Compile::parse(&words, &compile.directory).ok()
}
