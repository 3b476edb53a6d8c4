//! Compiles one source again with LLVM's pass dumps turned on.
//!
//! A [`Build`] holds the front end's IR and the stock object. A [`Replay`] takes either the whole
//! source or a slice of that IR through the same passes. Every result is a file in the build's
//! folder, made when it is first needed, so a second question finds it there.

mod code;
mod dumps;
mod folder;
pub(crate) mod machine;
mod slice;
mod thin;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use dbgkeep_dwarf::DebugInfo;
use dbgkeep_ir::{Module, text};

pub(crate) use self::code::function_code;
pub(crate) use self::dumps::{Dump, Dumps};
pub use self::folder::Cache;
use self::folder::Folder;
pub(crate) use self::folder::fingerprint;
pub(crate) use self::slice::{Wanted, callees, slice};
pub(crate) use self::thin::{thin, without_unused_nodes};
use crate::compile::{
    Compile, CompileError, DebugLevel, Family, Product, Source, Stage, Variant, Version,
};
use crate::llvm_tools::LlvmTools;
use crate::scratch;

/// The back end's passes on IR, which `-print-changed` passes over.
#[rustfmt::skip]
const BACK_END_IR_PASSES: &[&str] = &[
    "pre-isel-intrinsic-lowering", "atomic-expand", "canon-freeze", "loop-reduce", "mergeicmps",
    "expand-memcmp", "unreachableblockelim", "consthoist", "partially-inline-libcalls",
    "select-optimize", "interleaved-access", "indirectbr-expand", "type-promotion",
    "codegenprepare", "dwarf-eh-prepare", "safe-stack", "stack-protector",
];

/// LLVM 19 has `-ir-dump-directory` too, but crashes with it.
const FIRST_THAT_DUMPS_TO_FILES: u32 = 22;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Compile(#[from] CompileError),
    #[error("{0}\nhelp: make the command work on its own first; it runs in {folder}", folder = .1.display())]
    DoesNotCompile(CompileError, PathBuf),
    #[error(
        "`{0}` is gcc, which has no LLVM passes to examine\n\
         help: give the same flags to clang; `dbgkeep coverage` and `dbgkeep validate` read gcc's output"
    )]
    Gcc(String),
    #[error("the command asks for no debug info about variables\nhelp: add `-g`")]
    NoDebugInfo,
    #[error(
        "with link-time optimisation the linker makes the code, and its passes cannot be replayed\n\
         help: ask again without `{0}`; most losses are the same"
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

/// One way through the passes, with some functions watched.
pub(crate) struct Replay<'a> {
    variant: Variant<'a>,
    /// The IR from which the passes start.
    input: PathBuf,
    folder: PathBuf,
    filter: String,
    family: Family,
    can_dump_to_files: bool,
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
        let [ir, object] = ["front-end.ll", "stock.o"].map(|name| folder.path().join(name));
        let earlier = fs::read(&ir).ok().filter(|_| object.exists());
        let make_object = || produce(&stock, Product::Object, &object);
        let (front_end, stock_result) = rayon::join(
            || {
                let fresh = folder.path().join("fresh.ll");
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
            folder.clear()?;
            make_object()?;
        }
        fs::write(&ir, &ir_text)?;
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
            variant: stock_variant(&self.compile, &self.source),
            input: self.folder.path().join("front-end.ll"),
            folder: self.folder.subfolder(fingerprint(&watched))?,
            filter: watched.join(","),
            family: self.compile.family,
            can_dump_to_files: self.can_dump_to_files(),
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
            variant: stock_variant(engine, &self.source).reading_ir(&input),
            input,
            folder,
            filter: watched.join(","),
            family: engine.family,
            can_dump_to_files: self.can_dump_to_files(),
        }))
    }

    /// Only the back end, on every function. `None` as for [`Self::replay_ir`].
    pub(crate) fn replay_back_end(&self) -> Result<Option<Replay<'_>>, Error> {
        let path = self.folder.path().join("optimized.ll");
        produce(
            &stock_variant(&self.compile, &self.source),
            Product::Ir,
            &path,
        )?;
        let mut module = text::read(&fs::read(path)?)?;
        thin(&mut module);
        let replay = self.replay_ir(&without_unused_nodes(&text::write(&module)), &[])?;
        Ok(replay.map(|replay| Replay {
            variant: replay.variant.args(["-Xclang", "-disable-llvm-passes"]),
            ..replay
        }))
    }

    /// rustc splits LLVM's options at spaces.
    fn can_dump_to_files(&self) -> bool {
        self.version.llvm_major >= Some(FIRST_THAT_DUMPS_TO_FILES)
            && !self
                .folder
                .path()
                .to_string_lossy()
                .contains(char::is_whitespace)
    }
}

impl Replay<'_> {
    /// Frees the disk space of its dumps.
    pub fn discard(&self) -> io::Result<()> {
        fs::remove_dir_all(&self.folder)
    }

    pub fn input(&self) -> io::Result<Vec<u8>> {
        fs::read(&self.input)
    }

    /// The whole module after each of the optimiser's passes on a watched function, where it
    /// differs from the one before.
    pub fn optimizer_dumps(&self) -> Result<Dumps, Error> {
        // Printing each module once into a file takes half as long as having LLVM compare them.
        let when = match self.can_dump_to_files {
            true => "-print-after-all",
            false => "-print-changed=quiet",
        };
        self.dumps(
            "optimizer",
            Product::Bitcode,
            &[when, "-print-module-scope"],
        )
    }

    /// The same for the back end's passes on IR, changed or not.
    pub fn back_end_ir_dumps(&self) -> Result<Dumps, Error> {
        let passes = format!("-print-after={}", BACK_END_IR_PASSES.join(","));
        self.dumps(
            "back-end-ir",
            Product::Object,
            &[&passes, "-print-module-scope"],
        )
    }

    /// The watched functions after each machine pass that changed them.
    pub fn machine_dumps(&self) -> Result<Dumps, Error> {
        self.dumps(
            "machine",
            Product::Object,
            &["-print-changed=quiet", "-print-regmask-num-regs=-1"],
        )
    }

    /// What the run for [`Self::machine_dumps`] made.
    pub fn object_path(&self) -> PathBuf {
        self.folder.join("machine.out")
    }

    /// The MIR file in front of a machine pass: `NAME`, or `NAME,N` for its later runs.
    pub fn mir_before(&self, pass: &str) -> Result<Vec<u8>, Error> {
        let path = self.folder.join(format!("before-{pass}.mir"));
        if !path.exists() {
            let variant = self.variant.clone();
            produce(
                &variant.llvm_option(&format!("-stop-before={pass}")),
                Product::Object,
                &path,
            )?;
        }
        Ok(fs::read(path)?)
    }

    fn dumps(&self, name: &str, product: Product, options: &[&str]) -> Result<Dumps, Error> {
        let path = self.folder.join(format!("{name}.dumps"));
        if !path.exists() {
            let scratch = scratch::folder_in(&self.folder)?;
            let [output, messages] = ["output", "messages"].map(|name| scratch.path().join(name));
            let files = options
                .contains(&"-print-after-all")
                .then(|| scratch.path().join("files"));
            let filter =
                (!self.filter.is_empty()).then(|| format!("-filter-print-funcs={}", self.filter));
            let to_files = files
                .as_ref()
                .map(|files| format!("-ir-dump-directory={}", files.display()));
            let options = options
                .iter()
                .copied()
                .chain(filter.as_deref())
                .chain(to_files.as_deref());
            let mut variant = options.fold(self.variant.clone(), Variant::llvm_option);
            if self.family == Family::Rustc {
                variant = variant.args(["-Awarnings"]);
            }
            let mut command = variant.command(product, &output);
            let status = (command.stdout(Stdio::null()))
                .stderr(File::create(&messages)?)
                .status()
                .map_err(|cause| CompileError::start(&command, cause))?;
            if !status.success() {
                return Err(CompileError::failed(&command, status, &fs::read(messages)?).into());
            }
            if let Some(files) = files {
                dumps::gather(&files, &messages)?;
            }
            fs::rename(output, self.folder.join(format!("{name}.out")))?;
            fs::rename(messages, &path)?;
        }
        Ok(Dumps::index(&path)?)
    }
}

pub(crate) fn check_supported(compile: &Compile) -> Result<(), Error> {
    let settings = &compile.settings;
    match compile.family {
        Family::Gcc => Err(Error::Gcc(compile.program.to_string_lossy().into_owned())),
        _ if settings.stage == Stage::NoCode => Err(Error::NoCode),
        _ if settings.debug != DebugLevel::Full => Err(Error::NoDebugInfo),
        Family::Clang if settings.lto => Err(Error::Lto("-flto")),
        Family::Rustc if settings.lto => Err(Error::Lto("-C lto")),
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
