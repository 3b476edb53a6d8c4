//! The user's binary beside its build, for the questions that `repair` answers.

use std::path::{Path, PathBuf};

use dbgkeep_driver::cache::Cache;
use dbgkeep_driver::project::Project;
use dbgkeep_dwarf::edit::{File, Form};
use dbgkeep_ir::Module;
use dbgkeep_launch::{Request, Shipped};
use dbgkeep_repair::{Binary, Options, Sources};

/// It owns its parts, so that another thread can work on it.
#[derive(Clone)]
pub(crate) struct ShippedBinary {
    pub path: PathBuf,
    /// `None` has it looked for.
    pub project: Option<Project>,
    pub cache: Cache,
}

impl ShippedBinary {
    fn open(&self) -> Option<Shipped> {
        let request = Request {
            binary: &self.path,
            project: self.project.clone(),
            cache: &self.cache,
            has_same_sources: false,
        };
        Shipped::open(request, &|_| ()).ok()
    }

    /// What `dbgkeep repair` makes of the source that has the code at an address. `None` if it leaves that alone.
    pub fn repaired_at(&self, address: u64) -> Option<Vec<u8>> {
        let repaired =
            (self.open()?).repair(Some(address), &Options::default(), Form::Whole, &|_| ());
        repaired.ok().filter(|it| it.1.units > 0).map(|it| it.0)
    }

    /// Hands `work` the IR of the function at an address, once that has been shown to be the binary's.
    /// The functions at `neighbours` can be looked at too, without their IR.
    pub fn with_sources<T>(
        &self,
        address: u64,
        neighbours: &[u64],
        work: impl FnOnce(&Sources) -> T,
    ) -> Option<T> {
        let shipped = self.open()?;
        let module = shipped.module_at(address, &|_| ()).ok()?.ok()?;
        let file = &shipped.file;
        let wanted: Vec<_> = [address]
            .iter()
            .chain(neighbours)
            .filter_map(|&it| file.unit_at(it))
            .collect();
        let mut units = file.unit_headers();
        let own = units
            .iter()
            .find(|it| Some(&it.id) == wanted.first())?
            .origin
            .source_path();
        units.retain(|it| wanted.contains(&it.id) || it.origin.source_path() == own);
        units
            .iter_mut()
            .try_for_each(|it| file.read_functions(it))
            .ok()?;
        let binary = Binary::new(file, &units).ok()?;
        Some(work(&Sources::new(
            &binary,
            &module,
            shipped.has_link_time_passes(),
        )))
    }
}

/// The same for an object that has just been compiled from `module`.
pub(crate) fn with_sources_of_object<T>(
    object: &Path,
    module: &Module,
    work: impl FnOnce(&Sources) -> T,
) -> Option<T> {
    let file = File::open(object).ok()?;
    let units = file.units().ok()?;
    let binary = Binary::new(&file, &units).ok()?;
    Some(work(&Sources::new(&binary, module, false)))
}
