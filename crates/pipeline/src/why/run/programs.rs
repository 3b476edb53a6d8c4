//! Links the user's program as it is, without optimisation, and from a snapshot.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::compile::{self, Compile, Family, Product, Role, Source, Stage, Variant};
use crate::replay::{Build, stock_variant};
use crate::scratch::{self, TempDir};
use crate::validate::trace::Program;
use crate::why::Error;

const PROGRAM: &str = "program";

pub(in crate::why) struct Programs {
    pub optimized: Program,
    pub reference: Program,
    /// The command's other sources and their objects, so that each snapshot need not compile them.
    others: OnceLock<Vec<(PathBuf, PathBuf)>>,
    folder: TempDir,
}

impl Programs {
    pub fn build(build: &Build) -> Result<Self, Error> {
        let compile = &build.compile;
        check_makes_program(compile)?;
        let folder = scratch::folder()?;
        let make = |name: &str, extra: &[&str]| {
            let path = folder.path().join(name).join(PROGRAM);
            fs::create_dir(folder.path().join(name))?;
            compile::run(link_command(compile, &[], &path).args(extra))?;
            Ok::<_, Error>(Program::open(&path)?)
        };
        let unoptimized = compile.unoptimized_flags();
        let (optimized, reference) =
            rayon::join(|| make("stock", &[]), || make("reference", &unoptimized));
        Ok(Self {
            optimized: optimized?,
            reference: reference?,
            others: OnceLock::new(),
            folder,
        })
    }

    /// The program with the source's module replaced, and optimised no further.
    /// `None` if it does not build. In Rust the module's `main` must be named `__wrap_main`.
    pub fn with_module(
        &self,
        build: &Build,
        engine: &Compile,
        ir: &[u8],
    ) -> Result<Option<(Program, TempDir)>, Error> {
        let folder = scratch::folder_in(self.folder.path())?;
        let [module, object] = ["snapshot.ll", "snapshot.o"].map(|name| folder.path().join(name));
        fs::write(&module, ir)?;
        let mut command;
        if build.compile.family == Family::Rustc {
            let variant = engine.variant(&build.source).reading_ir(&module);
            if variant.args(["-O0"]).run(Product::Object, &object).is_err() {
                return Ok(None);
            }
            // rustc knows what the crate links with; the linker then starts at our `main`.
            let mut argument = OsString::from("-Clink-arg=");
            argument.push(&object);
            command = link_command(&build.compile, &[], &folder.path().join(PROGRAM));
            command.arg(argument).arg("-Clink-arg=-Wl,--wrap=main");
        } else {
            command = self.link_in_place_of_source(build, module, &folder);
            command.args(["-O0", "-w"]);
        }
        Ok(made_by(&mut command, folder))
    }

    /// The program with some of LLVM's options added for the source. `None` if it does not build.
    pub fn with_options(
        &self,
        build: &Build,
        options: &[&str],
    ) -> Result<Option<(Program, TempDir)>, Error> {
        let folder = scratch::folder_in(self.folder.path())?;
        let mut command;
        if build.compile.family == Family::Rustc {
            command = link_command(&build.compile, &[], &folder.path().join(PROGRAM));
            command.args([
                "-Ccodegen-units=1",
                &format!("-Cllvm-args={}", options.join(" ")),
            ]);
        } else {
            let object = folder.path().join("source.o");
            let stock = stock_variant(&build.compile, &build.source);
            let variant = options.iter().copied().fold(stock, Variant::llvm_option);
            if variant.quiet().run(Product::Object, &object).is_err() {
                return Ok(None);
            }
            command = self.link_in_place_of_source(build, object, &folder);
        }
        Ok(made_by(&mut command, folder))
    }

    fn link_in_place_of_source(&self, build: &Build, input: PathBuf, folder: &TempDir) -> Command {
        let compile = &build.compile;
        let object = |(number, source): (usize, &Source)| {
            let object = self.folder.path().join(format!("other-{number}.o"));
            let variant = stock_variant(compile, source).args(["-O0"]);
            variant.run(Product::Object, &object).ok()?;
            Some((source.path.clone(), object))
        };
        let others = self.others.get_or_init(|| {
            let sources = compile
                .settings
                .sources
                .iter()
                .filter(|source| **source != build.source);
            sources.enumerate().filter_map(object).collect()
        });
        let replaced = [&others[..], &[(build.source.path.clone(), input)]].concat();
        link_command(compile, &replaced, &folder.path().join(PROGRAM))
    }
}

fn made_by(command: &mut Command, folder: TempDir) -> Option<(Program, TempDir)> {
    compile::run(command).ok()?;
    Some((Program::open(&folder.path().join(PROGRAM)).ok()?, folder))
}

fn check_makes_program(compile: &Compile) -> Result<(), Error> {
    let is_library = compile
        .settings
        .crate_types
        .iter()
        .any(|kind| kind != "bin");
    let is_shared = compile.words(&[Role::Link]).any(|word| word == "-shared");
    match compile.family {
        Family::Rustc if is_library || compile.settings.stage != Stage::Link => Err(
            Error::NoProgram("the line must be in a binary crate, or in one built with `--test`"),
        ),
        _ if is_shared || compile.settings.stage != Stage::Link => Err(Error::NoProgram(
            "leave out `-c` or `-shared`, and add the other sources, objects and libraries",
        )),
        _ => Ok(()),
    }
}

/// The user's command with another output, and for clang other inputs in place of some sources.
fn link_command(compile: &Compile, replaced: &[(PathBuf, PathBuf)], output: &Path) -> Command {
    let mut command = compile.bare_command();
    if compile.family == Family::Rustc {
        let mut emit = OsString::from("--emit=link=");
        emit.push(output);
        command
            .args(compile.words(&[Role::Other, Role::Source]))
            .arg(emit);
        command
            .arg("-Csplit-debuginfo=off")
            .arg("--out-dir")
            .arg(output.parent().unwrap_or(output));
        return command;
    }
    let mut sources = compile.settings.sources.iter();
    for argument in &compile.arguments {
        match (
            argument.role,
            (argument.role == Role::Source)
                .then(|| sources.next())
                .flatten(),
        ) {
            (_, Some(source)) => {
                match replaced.iter().find(|(path, _)| *path == source.path) {
                    Some((_, input)) => command.arg(input),
                    None => command
                        .arg("-x")
                        .arg(source.language.as_deref().unwrap_or("none".as_ref()))
                        .arg(&source.path),
                };
                command.args(["-x", "none"]);
            }
            (Role::Other | Role::Link, _) => _ = command.args(&argument.words),
            _ => {}
        }
    }
    command
        .args(["-Qunused-arguments", "-gno-split-dwarf", "-o"])
        .arg(output);
    command
}
