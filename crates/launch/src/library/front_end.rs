//! Runs the front end of one source for its unoptimised IR, and keeps that for as long as its inputs stay the same.

use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};

use dbgkeep_driver::cache::{self, fingerprint};
use dbgkeep_driver::compile::{self, Compile, CompileError, Family, Product, Role, Source, joined};
use dbgkeep_driver::project::records;
use dbgkeep_driver::{llvm_tools, scratch, stamps};
use dbgkeep_dwarf::CompileUnit;
use dbgkeep_ir::{Field, GlobalKind, Linkage, Module};
use serde::{Deserialize, Serialize};

use super::Absence;

/// The macros that tell the time are made to expand to this, which does not compile.
const CLOCK: &str = "dbgkeep_reads_the_clock";

/// What is known about a source's IR without reading it.
#[derive(Serialize, Deserialize)]
pub struct FrontEnd {
    /// Every file that it read.
    pub inputs: Vec<PathBuf>,
    variables: Vec<String>,
    stamp: String,
    /// Of the IR's text.
    pub digest: u64,
    pub source_path: PathBuf,
    pub producer: String,
    /// rustc's name for the crate, with its hash.
    pub crate_id: Option<String>,
    pub definitions: Vec<Definition>,
    /// Each public alias with the function that it names, as C++ has for constructors.
    pub aliases: Vec<(String, String)>,
    #[serde(skip)]
    path: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct Definition {
    pub name: String,
    pub is_local: bool,
    /// No other module's definition can take its place.
    pub is_strong: bool,
}

/// One source of one command.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub compile: &'a Compile,
    pub source: &'a Source,
}

impl Job<'_> {
    pub fn path(self) -> PathBuf {
        dbgkeep_dwarf::normalize(&self.compile.directory.join(&self.source.path))
    }

    /// Gives the module too if it has just been made. `compiler` tells the toolchains behind one program apart.
    pub fn front_end(
        self,
        folder: &Path,
        compiler: &str,
        has_macros: bool,
    ) -> Result<(FrontEnd, Option<Module>), Absence> {
        let compile = self.compile;
        let words: Vec<_> = compile.words(&[Role::Other]).collect();
        let key = (
            &compile.program,
            words,
            self.path(),
            &compile.directory,
            compile.settings.is_incremental,
        );
        let path = folder.join(fingerprint(&key)).with_extension("ll");
        let notes = path.with_extension("json");
        let known = fs::read(&notes)
            .ok()
            .and_then(|it| serde_json::from_slice::<FrontEnd>(&it).ok());
        if let Some(known) = known.filter(|it| it.stamp == self.stamp(&it.inputs, &it.variables))
            && known.producer.contains(compiler)
            && cache::touch(&notes).and(cache::touch(&path)).is_ok()
        {
            return Ok((FrontEnd { path, ..known }, None));
        }
        let work = scratch::folder_in(folder).map_err(Absence::failed)?;
        let expanded = self.expansion(has_macros)?;
        let (text, list) = self.run(work.path())?;
        if expanded != self.expansion(has_macros)? {
            return Err(Absence::NotRepeatable);
        }
        let inputs = stamps::listed_files(compile, &list);
        let inputs = inputs.ok_or(Absence::failed(
            "its list of the files that it read names one that is not there",
        ))?;
        let variables = Vec::from_iter(stamps::listed_variables(&list).map(str::to_owned));
        let module = dbgkeep_ir::text::read(&text).map_err(Absence::failed)?;
        let origin = origin(&module).ok_or(Absence::failed("it wrote no debug info"))?;
        let front_end = FrontEnd {
            stamp: self.stamp(&inputs, &variables),
            inputs,
            variables,
            digest: digest(&text),
            source_path: origin.source_path(),
            crate_id: origin
                .codegen_unit
                .as_deref()
                .and_then(crate_id)
                .map(str::to_owned),
            producer: origin.producer,
            definitions: definitions(&module),
            aliases: aliases(&module),
            path,
        };
        let json = serde_json::to_vec(&front_end).map_err(Absence::failed)?;
        (fs::rename(work.path().join("ir.ll"), &front_end.path))
            .and_then(|()| scratch::replace_file(&notes, &json))
            .map_err(Absence::failed)?;
        Ok((front_end, Some(module)))
    }

    fn stamp(self, inputs: &[PathBuf], variables: &[String]) -> String {
        let own = self.compile.environment.iter().map(|it| it.0.clone());
        let names = own
            .chain(std::env::vars_os().map(|it| it.0))
            .flat_map(|it| it.into_string());
        // cargo sets more for some crates than for others, and each crate lists those that it reads.
        let names =
            names.filter(|it| records::is_read_by_front_ends(it) && !it.starts_with("CARGO_"));
        let names = std::collections::BTreeSet::from_iter(names.chain(variables.iter().cloned()));
        let values = Vec::from_iter(names.iter().map(|it| (it, self.compile.variable(it))));
        fingerprint(&(
            stamps::tools_stamp(self.compile),
            stamps::stamp(inputs.iter().cloned()),
            values,
        ))
    }

    /// The IR, and the list of the files that it was made from.
    fn run(self, folder: &Path) -> Result<(Vec<u8>, String), Absence> {
        let (ir, list) = (folder.join("ir.ll"), folder.join("ir.d"));
        let variant = self
            .compile
            .variant(self.source)
            .quiet()
            .listing_sources_in(&list);
        let variant = match self.compile.family {
            Family::Rustc => {
                // An incremental build inlines less before LLVM does.
                let incremental = (self.compile.settings.is_incremental)
                    .then(|| joined("-Cincremental=", &folder.join("incremental")));
                (variant.args(["-Clto=off", "-Clinker-plugin-lto=no"])).args(incremental)
            }
            _ => (variant.args(["-Xclang", "-no-emit-llvm-uselists"]))
                .args(["TIME", "DATE", "TIMESTAMP"].map(|it| format!("-D__{it}__={CLOCK}"))),
        };
        variant
            .run(Product::UnoptimizedIr, &ir)
            .map_err(|error| match error {
                CompileError::Failed { messages, .. } if messages.contains(CLOCK) => {
                    Absence::NotRepeatable
                }
                other => Absence::failed(other),
            })?;
        let read = || Ok::<_, std::io::Error>((fs::read(&ir)?, fs::read_to_string(&list)?));
        read().map_err(Absence::failed)
    }

    /// Stands for the source after its macros are expanded, where something else than the files can decide that.
    fn expansion(self, has_macros: bool) -> Result<Option<u64>, Absence> {
        let compile = self.compile;
        let mut command = compile.bare_command();
        command
            .args(compile.words(&[Role::Other]))
            .arg(&self.source.path);
        match compile.family {
            Family::Rustc if has_macros => command
                .env("RUSTC_BOOTSTRAP", "1")
                .args(["-Zunpretty=expanded", "-Awarnings"]),
            Family::Clang if is_script(compile) => {
                command.args(["-E", "-w", "-Wno-builtin-macro-redefined"])
            }
            _ => return Ok(None),
        };
        Ok(Some(digest(
            &compile::run(&mut command).map_err(Absence::failed)?.stdout,
        )))
    }
}

impl FrontEnd {
    pub fn read(&self) -> Result<Module, Absence> {
        let text = fs::read(&self.path).map_err(Absence::failed)?;
        if digest(&text) != self.digest {
            return Err(Absence::failed("another run has replaced its IR"));
        }
        dbgkeep_ir::text::read(&text).map_err(Absence::failed)
    }

    pub fn size_bytes(&self) -> u64 {
        fs::metadata(&self.path).map_or(0, |it| it.len())
    }
}

/// A script can add options of its own, which may differ each time.
fn is_script(compile: &Compile) -> bool {
    let program = (compile.program.to_str().and_then(llvm_tools::on_path))
        .unwrap_or(compile.program.clone().into());
    let mut start = [0; 2];
    fs::File::open(program)
        .and_then(|mut it| std::io::Read::read_exact(&mut it, &mut start))
        .is_ok()
        && start == *b"#!"
}

fn digest(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

/// The names of an incremental build's codegen units say nothing.
pub fn crate_id(codegen_unit: &str) -> Option<&str> {
    Some(codegen_unit.rsplit_once("-cgu.")?.0)
}

fn origin(module: &Module) -> Option<CompileUnit> {
    let unit = module.node(module.named_nodes("llvm.dbg.cu").next()?);
    let (file, text) = (unit.child(Field::File)?, |it: Option<&[u8]>| {
        String::from_utf8_lossy(it.unwrap_or_default()).into_owned()
    });
    Some(CompileUnit {
        producer: text(unit.text(Field::Producer)),
        ..CompileUnit::new(
            &text(file.text(Field::Filename)),
            &text(file.text(Field::Directory)),
        )
    })
}

fn definitions(module: &Module) -> Vec<Definition> {
    let defined = module.definitions().map(|(id, _)| (id, module.global(id)));
    let own = defined.filter(|it| it.1.linkage != Some(Linkage::AvailableExternally));
    own.map(|(id, global)| Definition {
        name: String::from_utf8_lossy(module.global_name(id)).into(),
        is_local: global.has_local_linkage(),
        is_strong: matches!(global.linkage, None | Some(Linkage::External)),
    })
    .collect()
}

fn aliases(module: &Module) -> Vec<(String, String)> {
    let name = |id| String::from_utf8_lossy(module.global_name(id)).into_owned();
    let strong = module
        .globals()
        .filter(|it| matches!(it.1.linkage, None | Some(Linkage::External)));
    let named = strong.filter_map(|(id, global)| match global.kind {
        GlobalKind::Alias { aliasee } => Some((id, module.as_global(aliasee)?)),
        _ => None,
    });
    (named
        .filter(|it| module.body(it.1).is_some())
        .map(|it| (name(it.0), name(it.1))))
    .collect()
}
