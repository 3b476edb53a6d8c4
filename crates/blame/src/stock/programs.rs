//! Links the user's program as it is, without optimisation, and from a snapshot.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use dbgkeep_driver::compile::{self, Compile, Family, Product, Role, Source, Stage, Variant};
use dbgkeep_driver::scratch::{self, TempDir};
use dbgkeep_trace::tracer::{Launch, Program};

use super::build::{Build, stock_variant, through_cc};
use super::host::Host;
use crate::error::Error;

const PROGRAM: &str = "program";

pub(crate) struct Programs {
    pub optimized: Program,
    pub reference: Program,
    /// How to run any of them.
    pub launch: Launch,
    /// For a line in a Rust library.
    host: Option<Host>,
    /// The command's other sources and their objects, so that each snapshot need not compile them.
    others: OnceLock<Vec<(PathBuf, PathBuf)>>,
    folder: TempDir,
}

impl Programs {
    pub fn build(
        build: &Build,
        host: Option<Host>,
        mut launch: Launch,
        dbgkeep: &Path,
    ) -> Result<Self, Error> {
        let compile = &build.compile;
        check_makes_program(host.as_ref().map_or(compile, |host| &host.compile))?;
        let folder = scratch::folder()?;
        let make = |name: &str, extra: &[&str], is_repaired: bool| {
            let path = folder.path().join(name).join(PROGRAM);
            fs::create_dir(folder.path().join(name))?;
            let command = command_with(compile, host.as_ref(), extra, &path)?;
            compile::run(&mut if is_repaired {
                through_cc(&command, dbgkeep, &[])
            } else {
                command
            })?;
            Ok::<_, Error>(Program::open(&path)?)
        };
        let unoptimized = compile.unoptimized_flags();
        // Even without optimisation, clang describes a coroutine's parameters as they were passed.
        let has_coroutines = build.has_coroutines();
        let (optimized, reference) = rayon::join(
            || make("stock", &[], compile.is_repaired),
            || make("reference", &unoptimized, has_coroutines),
        );
        let optimized = optimized?;
        // Every build gets the same name, in case the program reads it.
        (launch.name).get_or_insert_with(|| optimized.path.clone().into());
        Ok(Self {
            optimized,
            launch,
            reference: reference?,
            host,
            others: OnceLock::new(),
            folder,
        })
    }

    /// Whether a Rust snapshot takes the place of the whole program, and not of one of its libraries.
    pub fn starts_in_snapshot(&self) -> bool {
        self.host.is_none()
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
            // rustc knows what the program links with.
            let program = (self.host.as_ref()).map_or(&build.compile, |host| &host.compile);
            command = link_command(program, &[], &folder.path().join(PROGRAM));
            if self.starts_in_snapshot() {
                let mut argument = OsString::from("-Clink-arg=");
                argument.push(&object);
                command.arg(argument).arg("-Clink-arg=-Wl,--wrap=main");
            } else {
                // The linker sees a native library before any crate, and keeps the first definition.
                command.arg("-L").arg(folder.path()).args([
                    "-lstatic:+verbatim=snapshot.o",
                    "-Clink-arg=-Wl,--allow-multiple-definition",
                ]);
            }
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
            let options = format!("-Cllvm-args={}", options.join(" "));
            let (flags, output) = (["-Ccodegen-units=1", &options], folder.path().join(PROGRAM));
            match command_with(&build.compile, self.host.as_ref(), &flags, &output) {
                Ok(made) => command = made,
                Err(_) => return Ok(None),
            }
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

/// What makes the program with more flags for the source. A library is built here, beside `output`.
/// Its host gets the flags too, since it compiles the library's generic and inline functions.
fn command_with(
    compile: &Compile,
    host: Option<&Host>,
    flags: &[&str],
    output: &Path,
) -> Result<Command, Error> {
    let mut command = match host {
        None => link_command(compile, &[], output),
        Some(host) if flags.is_empty() => link_command(&host.compile, &[], output),
        Some(host) => {
            let rlib = output.with_file_name("libchanged.rlib");
            compile::run(link_command(compile, &[], &rlib).args(flags))?;
            link_command(&host.with_library(&rlib), &[], output)
        }
    };
    command.args(flags);
    Ok(command)
}

fn made_by(command: &mut Command, folder: TempDir) -> Option<(Program, TempDir)> {
    compile::run(command).ok()?;
    Some((Program::open(&folder.path().join(PROGRAM)).ok()?, folder))
}

fn check_makes_program(compile: &Compile) -> Result<(), Error> {
    let is_shared = compile.words(&[Role::Link]).any(|word| word == "-shared");
    match compile.family {
        Family::Rustc if compile.is_rust_library() || compile.settings.stage != Stage::Link => {
            Err(Error::NoProgram(
                "the line must be in a binary crate, in a library that cargo builds for one, or in a crate built with `--test`",
            ))
        }
        Family::Opt | Family::Llc => Err(Error::NoProgram(
            "give the IR to clang, as in `-- clang -g -O2 a.ll -o a`",
        )),
        _ if is_shared || compile.settings.stage != Stage::Link => Err(Error::NoProgram(
            "leave out `-c` or `-shared`, and add the other sources, objects and libraries",
        )),
        _ => Ok(()),
    }
}

/// The user's command with another output, and for clang other inputs in place of some sources.
pub(super) fn link_command(
    compile: &Compile,
    replaced: &[(PathBuf, PathBuf)],
    output: &Path,
) -> Command {
    let (mut command, folder) = (compile.bare_command(), output.parent().unwrap_or(output));
    if compile.family == Family::Rustc {
        let mut emit = OsString::from("--emit=link=");
        emit.push(output);
        command
            .args(compile.words(&[Role::Other, Role::Source]))
            .arg(emit);
        command
            .arg("-Csplit-debuginfo=off")
            .arg("--out-dir")
            .arg(folder)
            .args(compile.linker_reports_into(folder));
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
    if compile.family == Family::Flang {
        command.arg("-J").arg(folder);
    }
    command
        .args(compile.linker_reports_into(folder))
        .args(["-Qunused-arguments", "-gno-split-dwarf", "-o"])
        .arg(output);
    command
}
