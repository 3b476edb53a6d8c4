//! Gives the tracer the IR of a program and of its libraries, from the build that made them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dbgkeep_driver::cache::Cache;
use dbgkeep_driver::project::Project;
use dbgkeep_dwarf::edit::UnitId;
use dbgkeep_ir::Module;
use dbgkeep_launch::{Request, Shipped};
use dbgkeep_trace::Builds;

use super::repair::sentences::absence;

type Found = Result<Arc<Module>, String>;

pub struct ShippedFiles {
    /// `None` has the build looked for.
    folder: Option<PathBuf>,
    has_same_sources: bool,
    cache: Cache,
    opened: RefCell<HashMap<PathBuf, Result<Shipped, String>>>,
    modules: RefCell<HashMap<(PathBuf, Option<UnitId>), Found>>,
}

impl ShippedFiles {
    pub fn new(folder: Option<PathBuf>, has_same_sources: bool) -> Self {
        Self {
            folder,
            has_same_sources,
            cache: Cache::of_user(),
            opened: RefCell::default(),
            modules: RefCell::default(),
        }
    }

    fn open(&self, binary: &Path) -> Result<Shipped, String> {
        let project = self
            .folder
            .as_ref()
            .map(|it| Project::in_folder(it, Some(binary)))
            .transpose();
        let request = Request {
            binary,
            project: project.map_err(|it| it.to_string())?,
            cache: &self.cache,
            has_same_sources: self.has_same_sources,
        };
        // Here the words after `--` are the program's or the debugger's.
        Shipped::open(request, &|_| {})
            .map_err(|it| it.to_string().replace(", or the command after `--`", ""))
    }
}

impl Builds for ShippedFiles {
    fn module_at(&self, file: &Path, address: u64) -> Result<Arc<Module>, String> {
        let mut opened = self.opened.borrow_mut();
        let shipped = opened
            .entry(file.to_owned())
            .or_insert_with(|| self.open(file));
        let shipped = shipped.as_ref().map_err(String::clone)?;
        let find = || {
            shipped
                .module_at(address, &|_| {})
                .map_err(|it| it.to_string())?
                .map_err(|it| absence(&it))
        };
        let unit = (file.to_owned(), shipped.file.unit_at(address));
        self.modules
            .borrow_mut()
            .entry(unit)
            .or_insert_with(find)
            .clone()
    }

    fn module_defining(&self, file: &Path, name: &str) -> Option<Arc<Module>> {
        self.opened
            .borrow()
            .get(file)?
            .as_ref()
            .ok()?
            .module_defining(name)
    }
}

impl Drop for ShippedFiles {
    fn drop(&mut self) {
        self.cache.trim();
    }
}
