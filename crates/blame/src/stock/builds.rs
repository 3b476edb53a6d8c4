//! The builds of a project's sources, each made when a question first needs it.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use dbgkeep_driver::cache::{BuildFolder, Cache, IfBusy};
use dbgkeep_driver::compile::{self, Compile, Source};
use dbgkeep_driver::llvm_tools::LlvmTools;
use dbgkeep_driver::paths::is_same_file;
use dbgkeep_dwarf::{CompileUnit, normalize};

use super::build::{Build, check_supported};
use super::ir_tools;
use crate::error::Error;

pub(crate) struct Builds<'a> {
    pub compiles: &'a [Compile],
    /// What the user debugs, if they said.
    pub binary: Option<&'a Path>,
    pub tools: &'a LlvmTools,
    cache: &'a Cache,
    /// Each under the address of its source among `compiles`.
    made: RefCell<Vec<(*const Source, Rc<Build>)>>,
}

impl<'a> Builds<'a> {
    pub fn new(
        compiles: &'a [Compile],
        binary: Option<&'a Path>,
        cache: &'a Cache,
        tools: &'a LlvmTools,
    ) -> Self {
        Self {
            compiles,
            binary,
            tools,
            cache,
            made: RefCell::default(),
        }
    }

    pub fn of(&self, (compile, source): (&Compile, &Source)) -> Result<Rc<Build>, Error> {
        let mut made = self.made.borrow_mut();
        if let Some((_, build)) = made.iter().find(|(known, _)| std::ptr::eq(*known, source)) {
            return Ok(Rc::clone(build));
        }
        check_supported(compile)?;
        // A build that nothing uses any more gives up its memory and its folder.
        made.retain(|(_, build)| Rc::strong_count(build) > 1);
        let if_busy = if made.is_empty() {
            IfBusy::Wait
        } else {
            IfBusy::DoWithout
        };
        let folder = BuildFolder::open(self.cache, compile, source, if_busy)?;
        let make = match compile.family.takes_only_ir() {
            true => ir_tools::build,
            false => Build::new,
        };
        let build = Rc::new(make((compile, source), self.binary, folder, self.tools)?);
        made.push((source, Rc::clone(&build)));
        Ok(build)
    }

    /// The source that a unit of the binary was compiled from.
    pub fn source_of(&self, unit: &CompileUnit) -> Option<(&'a Compile, &'a Source)> {
        let path = unit.source_path();
        // One file can be the root of a library and of its tests.
        let is_its_crate = |compile: &Compile| match (&unit.codegen_unit, compile.crate_name()) {
            (Some(unit), Some(name)) => unit
                .split_once('.')
                .is_none_or(|(theirs, _)| theirs == name),
            _ => true,
        };
        let is_test = |compile: &Compile| {
            compile
                .words(&[compile::Role::Other])
                .any(|it| it == "--test")
        };
        let fit = |&(compile, source): &(&Compile, &Source)| {
            let ours = normalize(&compile.directory.join(&source.path));
            // The build may have been moved, or have given its files other names.
            let rank = match () {
                _ if ours == path || is_same_file(&ours, &path) => 0,
                _ if ours.ends_with(normalize(unit.source.as_ref())) => 1,
                _ => return None,
            };
            let is_program = self
                .binary
                .is_some_and(|binary| compile.makes_rust_program(binary));
            is_its_crate(compile).then_some((rank, !is_program, is_test(compile)))
        };
        let sources = compile::sources_of(self.compiles);
        Some(
            sources
                .filter_map(|it| Some((fit(&it)?, it)))
                .min_by_key(|it| it.0)?
                .1,
        )
    }
}
