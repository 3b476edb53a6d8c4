//! Links the user's program as it is, without optimisation, and from a snapshot.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::compile::{self, Compile, Family, Product, Role, Stage};
use crate::replay::Build;
use crate::scratch::{self, TempDir};
use crate::validate::trace::Program;
use crate::why::Error;

pub(in crate::why) struct Programs {
    pub optimized: Program,
    pub reference: Program,
    folder: TempDir,
}

impl Programs {
    pub fn build(build: &Build) -> Result<Self, Error> {
        let compile = &build.compile;
        check_makes_program(compile)?;
        let folder = scratch::folder()?;
        let make = |name: &str, extra: &[&str]| {
            let path = folder.path().join(name).join("program");
            fs::create_dir(folder.path().join(name))?;
            compile::run(link_command(compile, None, &path).args(extra))?;
            Ok::<_, Error>(Program::open(&path)?)
        };
        let unoptimized = unoptimized_flags(compile);
        let (optimized, reference) =
            rayon::join(|| make("stock", &[]), || make("reference", &unoptimized));
        Ok(Self {
            optimized: optimized?,
            reference: reference?,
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
        let [module, object, program] =
            ["snapshot.ll", "snapshot.o", "program"].map(|name| folder.path().join(name));
        fs::write(&module, ir)?;
        let mut command = link_command(
            &build.compile,
            Some((&build.source.path, &module)),
            &program,
        );
        if build.compile.family == Family::Rustc {
            // rustc knows what the crate links with; the linker then starts at our `main`.
            if engine
                .variant(&build.source)
                .reading_ir(&module)
                .args(["-O0"])
                .run(Product::Object, &object)
                .is_err()
            {
                return Ok(None);
            }
            let mut argument = OsString::from("-Clink-arg=");
            argument.push(&object);
            command.arg(argument).arg("-Clink-arg=-Wl,--wrap=main");
        } else {
            command.args(["-O0", "-w"]);
        }
        let built = compile::run(&mut command)
            .ok()
            .and_then(|_| Program::open(&program).ok());
        Ok(built.map(|program| (program, folder)))
    }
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

/// Without optimisation rustc would turn on its checks, which may change what the program does.
fn unoptimized_flags(compile: &Compile) -> Vec<&'static str> {
    if compile.family != Family::Rustc {
        return vec!["-O0", "-w"];
    }
    let is_chosen = compile
        .words(&[Role::Other])
        .any(|word| word.to_string_lossy().contains("debug-assertions"));
    let checks = (compile.is_optimized() && !is_chosen).then_some("-Cdebug-assertions=off");
    ["-Copt-level=0"].into_iter().chain(checks).collect()
}

/// The user's command with another output, and for clang perhaps IR in place of one source.
fn link_command(compile: &Compile, replaced: Option<(&Path, &Path)>, output: &Path) -> Command {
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
                match replaced.filter(|(path, _)| *path == source.path) {
                    Some((_, module)) => command.args(["-x", "ir"]).arg(module),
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
