//! An executable, and the shared libraries that its runs have loaded.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

use dbgkeep_dwarf::{Architecture, DebugInfo};
use elsa::sync::FrozenMap;

use super::error::Error;

pub struct Program {
    pub path: PathBuf,
    pub info: DebugInfo,
    /// Why `info` has no DWARF, for a program from [`Self::open_host`].
    missing_dwarf: Option<dbgkeep_dwarf::Error>,
    /// Each is opened once, however many runs load it. `None` if it is no ELF file any more.
    libraries: FrozenMap<PathBuf, Box<Option<Library>>>,
    library_count: AtomicU32,
}

struct Library {
    id: ModuleId,
    path: PathBuf,
    info: DebugInfo,
    is_of_system: bool,
    missing_dwarf: Option<dbgkeep_dwarf::Error>,
}

/// The executable or a library. It is the same in every run of a [`Program`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModuleId(u32);

/// An address in the file of a module, wherever a run loads that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CodeAddress {
    pub module: ModuleId,
    pub address: u64,
}

#[derive(Clone, Copy)]
pub struct Module<'p> {
    pub id: ModuleId,
    pub path: &'p Path,
    /// Without DWARF, it still serves for unwinding.
    pub info: &'p DebugInfo,
    pub origin: Origin<'p>,
}

#[derive(Clone, Copy)]
pub enum Origin<'p> {
    /// The user's, with its debug info.
    Described,
    Undescribed(&'p dbgkeep_dwarf::Error),
    /// A library of the system or the toolchain. Its debug info is not read.
    System,
}

impl ModuleId {
    pub const EXECUTABLE: Self = Self(0);
}

impl Program {
    /// Opens an executable that has debug info.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let mut program = Self::open_host(path)?;
        match program.missing_dwarf.take() {
            Some(cause) => Err(Error::Read {
                path: program.path,
                cause,
            }),
            None => Ok(program),
        }
    }

    /// Opens an executable that may have no debug info, for the sake of its libraries.
    pub fn open_host(path: &Path) -> Result<Self, Error> {
        let path = path.to_owned();
        let (info, missing_dwarf) = match open_file(&path) {
            Ok(opened) => opened,
            Err(cause) => return Err(Error::Read { path, cause }),
        };
        if info.entry_point().is_none() {
            return Err(Error::NotExecutable(path));
        }
        if info.architecture() != Architecture::X86_64 {
            return Err(Error::Unsupported(path));
        }
        Ok(Self {
            path,
            info,
            missing_dwarf,
            libraries: FrozenMap::new(),
            library_count: AtomicU32::new(0),
        })
    }

    pub fn executable(&self) -> Module<'_> {
        Module {
            id: ModuleId::EXECUTABLE,
            path: &self.path,
            info: &self.info,
            origin: (self.missing_dwarf.as_ref()).map_or(Origin::Described, Origin::Undescribed),
        }
    }

    pub(super) fn library(&self, path: &Path) -> Option<Module<'_>> {
        let known = self.libraries.get(path).unwrap_or_else(|| {
            let id = ModuleId(self.library_count.fetch_add(1, Ordering::Relaxed) + 1);
            (self.libraries).insert(path.to_owned(), Box::new(Library::open(id, path)))
        });
        let library = known.as_ref()?;
        Some(Module {
            id: library.id,
            path: &library.path,
            info: &library.info,
            origin: match &library.missing_dwarf {
                _ if library.is_of_system => Origin::System,
                Some(cause) => Origin::Undescribed(cause),
                None => Origin::Described,
            },
        })
    }
}

impl Module<'_> {
    pub fn at(&self, address: u64) -> CodeAddress {
        CodeAddress {
            module: self.id,
            address,
        }
    }
}

impl Library {
    fn open(id: ModuleId, path: &Path) -> Option<Self> {
        // The name comes from the program or its core, and could be that of a pipe.
        path.is_file().then_some(())?;
        let is_of_system = is_system_library(path);
        let (info, missing_dwarf) = match is_of_system {
            true => (DebugInfo::open_without_dwarf(path).ok()?, None),
            false => open_file(path).ok()?,
        };
        Some(Self {
            id,
            path: path.to_owned(),
            info,
            is_of_system,
            missing_dwarf,
        })
    }
}

/// With the reason why it has no DWARF, if so.
fn open_file(
    path: &Path,
) -> Result<(DebugInfo, Option<dbgkeep_dwarf::Error>), dbgkeep_dwarf::Error> {
    match DebugInfo::open(path) {
        Ok(info) => Ok((info, None)),
        // A pipe cannot be read again.
        Err(cause) if !path.is_file() => Err(cause),
        Err(cause) => match DebugInfo::open_without_dwarf(path) {
            Ok(info) => Ok((info, Some(cause))),
            Err(_) => Err(cause),
        },
    }
}

fn is_system_library(path: &Path) -> bool {
    const FOLDERS: [&str; 4] = ["/lib", "/lib64", "/usr/lib", "/usr/lib64"];
    const RUNTIMES: [&str; 8] = [
        "ld-linux",
        "libc.so",
        "libstd-",
        "libstdc++.",
        "libc++.",
        "libc++abi.",
        "libgcc_s.",
        "libclang_rt.",
    ];
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    FOLDERS.iter().any(|folder| path.starts_with(folder))
        || RUNTIMES.iter().any(|runtime| name.starts_with(runtime))
}
