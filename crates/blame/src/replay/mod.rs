//! Compiles one source again with LLVM's pass dumps turned on.
//!
//! A [`Build`] holds the front end's IR and the stock object. A [`Replay`] takes either the whole
//! source or a slice of that IR through the same passes. Every result is a file in the build's
//! folder, made when it is first needed, so a second question finds it there.

mod code;
mod dumps;
mod folder;
pub(crate) mod machine;
mod machine_steps;
mod names;
mod optional;
mod passes;
mod runs;
mod slice;
mod snapshots;
mod statics;
mod thin;
mod timeline;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use dbgkeep_dwarf::DebugInfo;
use dbgkeep_ir::{Module, text};

pub(crate) use self::code::{function_code, references_to};
pub use self::folder::Cache;
use self::folder::Folder;
pub(crate) use self::folder::fingerprint;
pub(crate) use self::machine_steps::{LIVE_DEBUG_VALUES, MachineStep, MachineSteps};
pub(crate) use self::names::VariableNames;
pub(crate) use self::runs::Replay;
pub(crate) use self::slice::{Wanted, callees, isolate, slice};
pub(crate) use self::snapshots::can_choose_snapshots;
pub(crate) use self::statics::{Static, statics_in};
pub(crate) use self::thin::{thin, without_unused_nodes};
pub(crate) use self::timeline::Timeline;
use dbgkeep_driver::compile::{
    Compile, CompileError, DebugLevel, Family, Product, Source, Stage, Variant, Version,
};
use dbgkeep_driver::llvm_tools::LlvmTools;
use dbgkeep_driver::scratch;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Compile(#[from] CompileError),
    #[error("{0}\nhelp: make the command work on its own first; it runs in {folder}", folder = .1.display())]
    DoesNotCompile(CompileError, PathBuf),
    #[error(
        "`{0}` is gcc, which has no LLVM passes to examine\n\
         help: give the same flags to clang (CMake: -DCMAKE_C_COMPILER=clang); `dbgkeep coverage` and `dbgkeep validate` read gcc's output"
    )]
    Gcc(String),
    #[error(
        "the command asks for no debug info about variables\nhelp: add `-g` (CMake: -DCMAKE_BUILD_TYPE=RelWithDebInfo)"
    )]
    NoDebugInfo,
    #[error(
        "with link-time optimisation the linker makes the code, and its passes cannot be replayed\n\
         help: ask again without {0}; most losses are the same"
    )]
    Lto(&'static str),
    #[error("the command makes no code\nhelp: give the command that compiles the file")]
    NoCode,
    #[error("`{0}` is too old to report its passes\nhelp: use LLVM 16 or newer")]
    TooOld(String),
    #[error("cannot read the compiler's IR: {0}")]
    Ir(#[from] text::ReadError),
    #[error("cannot read the compiler's object: {0}")]
    Object(#[from] dbgkeep_dwarf::Error),
    #[error("cannot keep the compiler's output: {0}")]
    Io(#[from] io::Error),
}

/// One source, compiled as the user does.
pub struct Build {
    pub compile: Compile,
    pub source: Source,
    pub version: Version,
    /// What the front end hands to LLVM.
    pub module: Module,
    pub module_bytes: usize,
    pub object: DebugInfo,
    /// A clang that takes IR through the same passes. rustc reads no IR.
    pub(crate) engine: Option<Compile>,
    pub(crate) folder: Folder,
}

impl Build {
    pub fn new(
        compile: &Compile,
        source: &Source,
        cache: &Cache,
        tools: &LlvmTools,
    ) -> Result<Self, Error> {
        check_supported(compile)?;
        let folder = Folder::open(cache, compile, source)?;
        let stock = stock_variant(compile, source);
        let [ir, fresh, object] =
            ["front-end.ll", "fresh.ll", "stock.o"].map(|name| folder.path().join(name));
        let earlier = fs::read(&ir).ok().filter(|_| object.exists());
        // The IR is written last, and vouches for all other files.
        if earlier.is_none() {
            folder.clear()?;
        }
        let make_object = || produce(&stock, Product::Object, &object);
        let (front_end, stock_result) = rayon::join(
            || {
                produce(&stock, Product::UnoptimizedIr, &fresh)?;
                Ok::<_, Error>((fs::read(&fresh)?, compile.version()?))
            },
            || earlier.is_none().then(make_object).transpose(),
        );
        let failed = |error| match error {
            Error::Compile(cause @ CompileError::Failed { .. }) => {
                Error::DoesNotCompile(cause, compile.directory.clone())
            }
            other => other,
        };
        let (ir_text, version) = front_end.map_err(failed)?;
        stock_result.map_err(failed)?;
        if version.llvm_major.is_some_and(|major| major < 16) {
            return Err(Error::TooOld(version.description));
        }
        // The IR names the compiler and holds every header, so it tells whether anything changed.
        if earlier.is_some_and(|earlier| earlier != ir_text) {
            fs::remove_file(&ir)?;
            folder.clear()?;
            make_object()?;
            scratch::replace_file(&ir, &ir_text)?;
        } else {
            fs::rename(fresh, &ir)?;
        }
        Ok(Self {
            engine: engine(compile, &version, tools),
            module: text::read(&ir_text)?,
            module_bytes: ir_text.len(),
            object: DebugInfo::open(&object)?,
            compile: compile.clone(),
            source: source.clone(),
            version,
            folder,
        })
    }

    pub(crate) fn object_path(&self) -> PathBuf {
        self.folder.path().join("stock.o")
    }

    /// The user's own compiler on the source itself.
    pub(crate) fn replay_whole(&self, watched: &[String]) -> Result<Replay<'_>, Error> {
        Ok(Replay {
            build: self,
            variant: stock_variant(&self.compile, &self.source),
            input: self.folder.path().join("front-end.ll"),
            folder: self.folder.subfolder(fingerprint(&watched))?,
            watched: watched.to_vec(),
        })
    }

    /// `None` if nothing here can take IR through the compiler's passes.
    pub(crate) fn replay_ir(
        &self,
        ir: &[u8],
        watched: &[String],
    ) -> Result<Option<Replay<'_>>, Error> {
        let Some(engine) = &self.engine else {
            return Ok(None);
        };
        let folder = self.folder.subfolder(fingerprint(&(ir, watched)))?;
        let input = folder.join("input.ll");
        fs::write(&input, ir)?;
        Ok(Some(Replay {
            build: self,
            variant: stock_variant(engine, &self.source).reading_ir(&input),
            input,
            folder,
            watched: watched.to_vec(),
        }))
    }

    /// rustc optimises before LLVM does. This is its IR when it does not.
    pub(crate) fn unoptimized_module(&self) -> Result<Module, Error> {
        let path = self.folder.path().join("unoptimized.ll");
        if !path.exists() {
            let variant =
                stock_variant(&self.compile, &self.source).args(self.compile.unoptimized_flags());
            produce(&variant, Product::UnoptimizedIr, &path)?;
        }
        Ok(text::read(&fs::read(path)?)?)
    }

    /// What the optimiser hands to the back end.
    pub(crate) fn optimized_module(&self) -> Result<Module, Error> {
        let path = self.folder.path().join("optimized.ll");
        let stock = stock_variant(&self.compile, &self.source);
        produce(&stock, Product::Ir, &path)?;
        Ok(text::read(&fs::read(path)?)?)
    }

    /// Only the back end, on every function. `None` as for [`Self::replay_ir`].
    pub(crate) fn replay_back_end(&self, ir: &[u8]) -> Result<Option<Replay<'_>>, Error> {
        Ok(self.replay_ir(ir, &[])?.map(|replay| Replay {
            variant: replay.variant.args(["-Xclang", "-disable-llvm-passes"]),
            ..replay
        }))
    }
}

pub(crate) fn check_supported(compile: &Compile) -> Result<(), Error> {
    let settings = &compile.settings;
    match compile.family {
        Family::Gcc => Err(Error::Gcc(compile.program.to_string_lossy().into_owned())),
        _ if settings.stage == Stage::NoCode => Err(Error::NoCode),
        _ if settings.debug != DebugLevel::Full => Err(Error::NoDebugInfo),
        Family::Clang if settings.lto => Err(Error::Lto("`-flto`")),
        Family::Rustc if settings.lto => Err(Error::Lto(
            "`-C lto` (cargo: set CARGO_PROFILE_RELEASE_LTO=false)",
        )),
        _ => Ok(()),
    }
}

/// With a section for each function, its bytes do not depend on where the others lie.
pub(crate) fn stock_variant<'a>(compile: &'a Compile, source: &Source) -> Variant<'a> {
    let flags: &[&str] = match (compile.family, compile.settings.splits_dwarf) {
        (Family::Rustc, true) => &["-Csplit-debuginfo=off"],
        (Family::Rustc, false) => &[],
        (_, true) => &["-ffunction-sections", "-gno-split-dwarf"],
        (_, false) => &["-ffunction-sections"],
    };
    compile.variant(source).args(flags)
}

/// The file appears whole or not at all, even if we are interrupted.
fn produce(variant: &Variant, product: Product, path: &Path) -> Result<(), Error> {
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
    // What rustc sets up differently from clang.
    let mut flags = format!(
        "-O{level} --target={} -fPIC -fdata-sections -mllvm -trap-unreachable \
         -mllvm -no-trap-after-noreturn -Xclang -fexperimental-assignment-tracking=disabled",
        version.target.as_ref()?
    );
    if compile.is_optimized() {
        flags += " -Xclang -fmerge-functions";
    }
    if level != "3" {
        flags += " -fno-slp-vectorize";
    }
    let words = [clang.path.into()].into_iter();
    let words: Vec<OsString> = words.chain(flags.split(' ').map(Into::into)).collect();
    Compile::parse(&words, &compile.directory).ok()
}
