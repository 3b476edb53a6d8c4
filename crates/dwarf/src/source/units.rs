//! What a compile unit says about the compile that made it.

use std::path::{Path, PathBuf};

use super::{Scope, normalize};
use crate::DebugInfo;
use crate::debug_info::Unit;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompileUnit {
    /// The main source, as the compiler was given it.
    pub source: String,
    /// The name of rustc's codegen unit, which starts with that of the crate.
    pub codegen_unit: Option<String>,
    /// Where the compiler ran.
    pub folder: String,
    /// The compiler and its version.
    pub producer: String,
}

impl DebugInfo {
    /// Every file that a line table names, once for each unit.
    pub fn source_files(&self) -> impl Iterator<Item = &str> {
        self.units().flat_map(Unit::files).map(String::as_str)
    }

    pub fn compile_units(&self) -> Vec<CompileUnit> {
        self.units().filter_map(CompileUnit::of).collect()
    }
}

impl Scope<'_> {
    /// The unit that has the function's source. After link-time inlining, its code is in another.
    pub fn compile_unit(self) -> Option<CompileUnit> {
        CompileUnit::of(self.entry().abstract_origin().unit)
    }
}

impl CompileUnit {
    /// `name` and `folder` are as in `DW_AT_name` and `DW_AT_comp_dir`, or in a `DIFile`.
    pub fn new(name: &str, folder: &str) -> Self {
        let (source, codegen_unit) = name.split_once("/@/").unzip();
        Self {
            source: source.unwrap_or(name).to_owned(),
            codegen_unit: codegen_unit.map(str::to_owned),
            folder: folder.to_owned(),
            producer: String::new(),
        }
    }

    pub fn source_path(&self) -> PathBuf {
        normalize(&Path::new(&self.folder).join(&self.source))
    }

    pub(crate) fn of(unit: Unit) -> Option<Self> {
        let folder = unit.with_lines().comp_dir.map(|it| it.to_string_lossy());
        let producer = unit.root().string(gimli::DW_AT_producer);
        Some(Self {
            producer: String::from_utf8_lossy(producer.unwrap_or_default()).into(),
            ..Self::new(&unit.root().name()?, &folder.unwrap_or_default())
        })
    }
}
