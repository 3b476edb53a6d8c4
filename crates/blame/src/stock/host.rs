//! The program through which a Rust library is run: the workspace's binary that depends on it.

use std::ffi::OsString;
use std::path::Path;

use dbgkeep_driver::compile::{Argument, Compile, Role, Stage};

use crate::error::Error;

pub(crate) struct Host {
    pub compile: Compile,
    /// The place of the library's `--extern` among the arguments, and the name that it gives.
    dependency: (usize, String),
}

impl Host {
    /// `None` if `library` is no Rust library, or if none of `compiles` is a program that names it.
    pub fn of(library: &Compile, compiles: &[Compile]) -> Result<Option<Self>, Error> {
        let kinds = &library.settings.crate_types;
        let is_rlib = !kinds.is_empty() && kinds.iter().all(|it| it == "lib" || it == "rlib");
        let Some(crate_name) = library.crate_name().filter(|_| is_rlib) else {
            return Ok(None);
        };
        let mut hosts = (compiles.iter().filter(|it| is_program(it))).filter_map(|compile| {
            let dependency = (compile.arguments.iter().enumerate())
                .find_map(|(index, it)| Some((index, name_given_to(crate_name, it)?.to_owned())))?;
            Some(Self {
                compile: compile.clone(),
                dependency,
            })
        });
        match (hosts.next(), hosts.next()) {
            (host, None) => Ok(host),
            _ => Err(Error::SeveralPrograms),
        }
    }

    /// The program's compile with another build of the library.
    pub fn with_library(&self, rlib: &Path) -> Compile {
        let (index, name) = &self.dependency;
        let mut value = OsString::from(format!("{name}="));
        value.push(rlib);
        let mut compile = self.compile.clone();
        compile.arguments[*index].words = vec!["--extern".into(), value];
        compile
    }
}

fn is_program(compile: &Compile) -> bool {
    compile.settings.stage == Stage::Link
        && !compile.is_rust_library()
        && !compile.words(&[Role::Other]).any(|word| word == "--test")
}

/// A program may rename a dependency, so the crate is known by its file.
fn name_given_to<'a>(crate_name: &str, argument: &'a Argument) -> Option<&'a str> {
    let (name, path) = value_of(argument, "--extern")?.split_once('=')?;
    let stem = Path::new(path).file_stem()?.to_str()?.strip_prefix("lib")?;
    (stem.split('-').next() == Some(crate_name)).then_some(name)
}

/// cargo gives these options and their values as two words.
fn value_of<'a>(argument: &'a Argument, option: &str) -> Option<&'a str> {
    match &argument.words[..] {
        [name, value] if name == option => value.to_str(),
        _ => None,
    }
}
