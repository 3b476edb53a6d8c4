//! Finds the debug info that lives outside a binary: a separate debug file, or split DWARF.

use std::fs;
use std::path::{Path, PathBuf};

use gimli::{Dwarf, DwarfPackage, DwoId, UnitType};
use hashbrown::HashMap;
use object::Object;

use super::ElfFile;
use super::proportions::check_abbreviations;
use crate::allowance::Allowance;
use crate::{Error, Reader};

const SYSTEM_DEBUG_FOLDER: &str = "/usr/lib/debug";

pub(crate) struct Files {
    pub binary: ElfFile,
    pub separate: Option<ElfFile>,
    package: Option<ElfFile>,
    /// Where each skeleton unit says that its other half is, and that file if it was found.
    split: HashMap<DwoId, (PathBuf, Option<ElfFile>)>,
}

impl Files {
    /// Companions are looked for relative to `path`, which is empty for a file in memory.
    pub fn gather(binary: ElfFile, path: &Path) -> Result<Self, Error> {
        let path = fs::canonicalize(path).unwrap_or_default();
        let separate = (!has_dwarf(&binary))
            .then(|| find_debug_file(&binary, &path))
            .transpose()?;
        let mut files = Self {
            separate,
            ..Self::alone(binary)
        };
        let (debug, allowance) = (files.debug(), files.allowance());
        check_abbreviations(
            debug.section(".debug_info"),
            debug.section(".debug_abbrev"),
            &allowance,
        )?;
        let skeletons = files.skeletons();
        if !skeletons.is_empty() {
            files.package = open_regular(&path.with_added_extension("dwp"));
        }
        for (id, recorded) in skeletons {
            let beside = path.with_file_name(recorded.file_name().unwrap_or_default());
            let found = (files.package.is_none())
                .then(|| open_regular(&recorded).or_else(|| open_regular(&beside)));
            files.split.insert(id, (recorded, found.flatten()));
        }
        Ok(files)
    }

    /// A file whose DWARF, if it has any, is not looked for.
    pub fn alone(binary: ElfFile) -> Self {
        Self {
            binary,
            separate: None,
            package: None,
            split: HashMap::new(),
        }
    }

    /// The file that has the DWARF and the full symbol table.
    pub fn debug(&self) -> &ElfFile {
        self.separate.as_ref().unwrap_or(&self.binary)
    }

    /// A fresh allowance for one pass over all the DWARF.
    pub fn allowance(&self) -> Allowance {
        Allowance::for_input(self.with_dwarf().map(ElfFile::debug_bytes).sum())
    }

    pub fn with_dwarf(&self) -> impl Iterator<Item = &ElfFile> {
        let split = self.split.values().filter_map(|(_, file)| file.as_ref());
        split.chain(&self.package).chain([self.debug()])
    }

    pub fn dwarf(&self) -> Dwarf<Reader<'_>> {
        load(|id| self.debug().section(id.name()))
    }

    pub fn package(&self) -> Option<DwarfPackage<Reader<'_>>> {
        let file = self.package.as_ref()?;
        let section = |id| Ok::<_, gimli::Error>(split_section(file, id));
        DwarfPackage::load(section, Reader::default()).ok()
    }

    pub fn split_dwarf<'a>(
        &'a self,
        id: DwoId,
        parent: &Dwarf<Reader<'a>>,
    ) -> Option<Dwarf<Reader<'a>>> {
        let file = self.split.get(&id)?.1.as_ref()?;
        let mut dwarf = load(|id| split_section(file, id));
        dwarf.make_dwo(parent);
        Some(dwarf)
    }

    pub fn missing_split_file(&self, id: DwoId) -> Error {
        let recorded = self.split.get(&id).map(|(path, _)| path.clone());
        Error::SplitFileMissing(recorded.unwrap_or_default())
    }

    /// Damaged units are passed over here, and reported when all units are read.
    fn skeletons(&self) -> Vec<(DwoId, PathBuf)> {
        let dwarf = self.dwarf();
        // Before DWARF 5 only split units use an address table.
        let may_be_gnu_split = !self.debug().section(".debug_addr").is_empty();
        let headers = dwarf.units().map_while(Result::ok).filter(|header| {
            matches!(header.type_(), UnitType::Skeleton(_))
                || (header.version() < 5 && may_be_gnu_split)
        });
        let skeleton = |header| {
            let unit = dwarf.unit(header).ok()?;
            let name = dwarf.attr_string(&unit, unit.dwo_name().ok()??).ok()?;
            let folder = unit.comp_dir.unwrap_or_default().to_string_lossy();
            let path = Path::new(&*folder).join(&*name.to_string_lossy());
            Some((unit.dwo_id?, path))
        };
        headers.filter_map(skeleton).collect()
    }
}

fn load<'a>(section: impl Fn(gimli::SectionId) -> Reader<'a>) -> Dwarf<Reader<'a>> {
    let Ok(dwarf) = Dwarf::load(|id| Ok::<_, std::convert::Infallible>(section(id)));
    dwarf
}

fn split_section(file: &ElfFile, id: gimli::SectionId) -> Reader<'_> {
    file.section(id.dwo_name().unwrap_or_default())
}

fn has_dwarf(file: &ElfFile) -> bool {
    !file.section(".debug_info").is_empty()
}

/// A name taken from an input could be a pipe or a device, on which `open` would wait.
fn open_regular(path: &Path) -> Option<ElfFile> {
    path.is_file().then(|| ElfFile::open(path).ok())?
}

/// Where debuggers look, in each of their folders, for the debug file of a binary.
pub fn path_by_build_id(id: &[u8]) -> Option<PathBuf> {
    let (first, rest) = id.split_first()?;
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    Some(format!(".build-id/{first:02x}/{rest}.debug").into())
}

/// Looks where gdb does: by build ID, then by the name in `.gnu_debuglink`.
fn find_debug_file(binary: &ElfFile, path: &Path) -> Result<ElfFile, Error> {
    let object = binary.object();
    let build_id = object.build_id()?;
    let (link, checksum) = object.gnu_debuglink()?.unzip();
    let link = link.map(String::from_utf8_lossy);
    let system = Path::new(SYSTEM_DEBUG_FOLDER);
    let mut candidates = Vec::new();
    candidates.extend(
        build_id
            .and_then(path_by_build_id)
            .map(|it| system.join(it)),
    );
    if let (Some(name), Some(folder)) = (&link, path.parent()) {
        let mirrored = system.join(folder.strip_prefix("/").unwrap_or(folder));
        let folders = [folder.to_owned(), folder.join(".debug"), mirrored];
        candidates.extend(folders.map(|folder| folder.join(&**name)));
    }
    let found = (candidates.iter().filter_map(|path| open_regular(path)))
        .filter(|file| has_dwarf(file) && file.object().build_id().ok() == Some(build_id))
        // Without a build ID, only the checksum tells it from the file of another build.
        .find(|file| build_id.is_some() || checksum == Some(file.checksum()));
    found.ok_or_else(|| match link {
        Some(name) => Error::DebugFileMissing(name.into_owned()),
        None if !binary.section(".debug_info.dwo").is_empty() => {
            Error::Unsupported(".dwo and .dwp files without their object or program")
        }
        None if object.symbol_table().is_none() => Error::Stripped,
        None => Error::NoDebugInfo,
    })
}
