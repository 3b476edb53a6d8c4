//! What a module says about itself: its target and its compile unit.

use crate::debug::vocabulary::emission_kind::FullDebug;
use crate::{DataLayoutError, Field, MdId, Module, NodeKind, Operand, TypeId, Uniquing};

/// The machine that a module is for. Its data layout decides the sizes and offsets in debug info.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    triple: String,
    data_layout: String,
}

impl Target {
    /// Any target. `clang --target=TRIPLE -S -emit-llvm` prints the data layout of a triple.
    pub fn new(triple: &str, data_layout: &str) -> Result<Self, DataLayoutError> {
        Module::new().set_data_layout(data_layout.as_bytes())?;
        Ok(Self {
            triple: triple.into(),
            data_layout: data_layout.into(),
        })
    }

    /// `x86_64-pc-linux-gnu`.
    pub fn x86_64_linux() -> Self {
        let layout =
            "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128";
        Self {
            triple: "x86_64-pc-linux-gnu".into(),
            data_layout: layout.into(),
        }
    }

    /// `aarch64-unknown-linux-gnu`.
    pub fn aarch64_linux() -> Self {
        let layout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32";
        Self {
            triple: "aarch64-unknown-linux-gnu".into(),
            data_layout: layout.into(),
        }
    }

    pub(super) fn empty_module(&self) -> Module {
        let mut module = Module::new();
        module.target_triple = Some(module.add_symbol(self.triple.as_bytes()));
        module
            .set_data_layout(self.data_layout.as_bytes())
            .expect("a target's layout is well formed");
        module
    }
}

/// A compile unit: the source file that is being compiled, and how.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unit {
    /// A `DW_LANG_*`. It decides how a debugger reads expressions and prints values.
    pub language: u64,
    /// The main source file, relative to `directory` or absolute.
    pub filename: String,
    /// The folder in which the compiler ran.
    pub directory: String,
    /// The compiler's name and version; empty at first.
    pub producer: String,
    /// Whether the code will be optimised; false at first.
    pub is_optimized: bool,
    /// 5 at first.
    pub dwarf_version: u32,
}

impl Unit {
    /// A unit with the other fields at their defaults.
    pub fn new(language: u64, filename: &str, directory: &str) -> Self {
        Self {
            language,
            filename: filename.into(),
            directory: directory.into(),
            producer: String::new(),
            is_optimized: false,
            dwarf_version: 5,
        }
    }

    /// Gives the `DICompileUnit` and its `DIFile`.
    pub(super) fn add_to(&self, module: &mut Module) -> (MdId, MdId) {
        const WARN_ON_MISMATCH: u32 = 2;
        const TAKE_MAXIMUM: u32 = 7;
        module.source_filename = Some(module.add_symbol(self.filename.as_bytes()));
        let file = add_file(module, &self.filename, &self.directory);
        let fields = [
            (Field::Language, self.language.into()),
            (Field::File, file.into()),
            (
                Field::Producer,
                module.add_symbol(self.producer.as_bytes()).into(),
            ),
            (Field::IsOptimized, self.is_optimized.into()),
            (Field::EmissionKind, FullDebug.into()),
        ];
        let unit = module
            .metadata
            .add_node(NodeKind::CompileUnit, Uniquing::Distinct, &fields);
        module.add_named_node("llvm.dbg.cu", unit);
        add_module_flag(module, TAKE_MAXIMUM, "Dwarf Version", self.dwarf_version);
        add_module_flag(module, WARN_ON_MISMATCH, "Debug Info Version", 3);
        (unit, file)
    }
}

pub(super) fn add_file(module: &mut Module, filename: &str, directory: &str) -> MdId {
    let fields = [(Field::Filename, filename), (Field::Directory, directory)]
        .map(|(field, text)| (field, module.add_symbol(text.as_bytes()).into()));
    module
        .metadata
        .add_node(NodeKind::File, Uniquing::Uniqued, &fields)
}

fn add_module_flag(module: &mut Module, when_linking: u32, key: &str, value: u32) {
    let members: [Operand; 3] = [
        module.integer(TypeId::I32, when_linking.into()).into(),
        module.add_symbol(key.as_bytes()).into(),
        module.integer(TypeId::I32, value.into()).into(),
    ];
    let flag = module.metadata.add_tuple(members);
    module.add_named_node("llvm.module.flags", flag);
}
