//! Compiles one source as the user does, and keeps its IR and its object.
//!
//! Every result is a file in the build's folder, made when it is first needed, so a second
//! question finds it there.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use dbgkeep_driver::cache::{BuildFolder, Cache};
use dbgkeep_driver::compile::{
    Compile, DebugLevel, Family, Product, Source, Stage, Variant, Version,
};
use dbgkeep_driver::llvm_tools::LlvmTools;
use dbgkeep_driver::scratch;
use dbgkeep_dwarf::DebugInfo;
use dbgkeep_ir::{Module, text};
use hashbrown::HashSet;

use crate::error::Error;

const FRONT_END_IR: &str = "front-end.ll";
const STOCK_OBJECT: &str = "stock.o";

/// One source, compiled as the user does.
pub(crate) struct Build {
    pub compile: Compile,
    pub source: Source,
    pub version: Version,
    /// What the front end hands to LLVM.
    pub module: Module,
    pub module_bytes: usize,
    pub object: DebugInfo,
    /// A clang that takes IR through the same passes. rustc reads no IR.
    pub engine: Option<Compile>,
    pub folder: BuildFolder,
}

impl Build {
    pub fn new(
        compile: &Compile,
        source: &Source,
        cache: &Cache,
        tools: &LlvmTools,
    ) -> Result<Self, Error> {
        check_supported(compile)?;
        let folder = BuildFolder::open(cache, compile, source)?;
        let stock = stock_variant(compile, source);
        let [ir, fresh, object] =
            [FRONT_END_IR, "fresh.ll", STOCK_OBJECT].map(|name| folder.path().join(name));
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
            Error::Compile(cause) => cause.of_own_command(&compile.directory).into(),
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

    pub fn object_path(&self) -> PathBuf {
        self.folder.path().join(STOCK_OBJECT)
    }

    pub fn module_path(&self) -> PathBuf {
        self.folder.path().join(FRONT_END_IR)
    }

    /// The functions that were neither inlined everywhere nor removed.
    pub fn functions_with_code(&self) -> HashSet<&[u8]> {
        let symbols = self.object.symbols().iter();
        symbols.map(|symbol| symbol.name.as_bytes()).collect()
    }

    /// rustc optimises before LLVM does. This is its IR when it does not.
    pub fn unoptimized_module(&self) -> Result<Module, Error> {
        let path = self.folder.path().join("unoptimized.ll");
        if !path.exists() {
            let variant =
                stock_variant(&self.compile, &self.source).args(self.compile.unoptimized_flags());
            produce(&variant, Product::UnoptimizedIr, &path)?;
        }
        Ok(text::read(&fs::read(path)?)?)
    }

    /// What the optimiser hands to the back end.
    pub fn optimized_module(&self) -> Result<Module, Error> {
        let path = self.folder.path().join("optimized.ll");
        let stock = stock_variant(&self.compile, &self.source);
        produce(&stock, Product::Ir, &path)?;
        Ok(text::read(&fs::read(path)?)?)
    }
}

pub(super) fn check_supported(compile: &Compile) -> Result<(), Error> {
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
