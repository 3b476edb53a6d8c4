//! Something that is compared: a variable, what it points to, or a global.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use dbgkeep_dwarf::{Global, Layout, Location, Part, PartKind, PointerKind, Reading, Variable};

use super::names::{NameId, Names};
use crate::tracer::ModuleId;
use crate::validate::result::Subject;

/// A pointee is read at every stop, in every frame that has the pointer.
const MAX_POINTEE_PARTS: usize = 64;
const MAX_POINTEE_BYTES: u64 = 512;

/// Tells the sources of one build apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourceId(pub ModuleId, pub u64, pub Subject);

/// What all copies of a variable have in common.
pub struct Source {
    pub id: SourceId,
    pub key: NameId,
    /// For a pointee, that of the pointer.
    pub name: Arc<str>,
    pub line: u32,
    /// Whether it has a value as soon as it is in scope, unlike a local variable in C.
    pub starts_initialized: bool,
    pub is_parameter: bool,
    pub layout: Layout,
    /// Indices of the parts that are compared.
    compared: Vec<usize>,
    /// Those of them that are pointers.
    pointers: Vec<usize>,
    /// Those that are the tags of Rust enums.
    tags: Vec<usize>,
    byte_runs: Vec<ByteRun>,
    pub pointee: Option<Pointee>,
}

/// One pointer, or other scalars that follow each other without padding.
pub struct ByteRun {
    pub bytes: Range<usize>,
    pub is_pointer: bool,
}

pub struct Pointee {
    pub pointer: Rc<Source>,
    pub kind: PointerKind,
    pub is_rust: bool,
    pub ty: NameId,
    /// Whether the type is a structure.
    pub is_record: bool,
}

impl Source {
    pub fn of_variable(module: ModuleId, variable: Variable, names: &Names) -> Self {
        let is_static = variable.location_at(0).is_some_and(Location::is_static);
        let id = SourceId(module, variable.id(), Subject::Variable);
        let layout = variable.ty().map(Layout::across_units).unwrap_or_default();
        Self {
            line: variable.declared_line(),
            starts_initialized: variable.is_parameter() || is_static || variable.scope().is_rust(),
            is_parameter: variable.is_parameter(),
            ..Self::new(id, &variable.name(), layout, names)
        }
    }

    pub fn of_global(module: ModuleId, global: &Global, names: &Names) -> Self {
        let id = SourceId(module, global.id(), Subject::Global);
        let layout = global.ty().map(Layout::across_units).unwrap_or_default();
        Self {
            line: global.declared_line(),
            ..Self::new(id, &global.name, layout, names)
        }
    }

    /// `None` unless the variable is a pointer to something that has scalars.
    pub fn of_pointee(pointer: &Rc<Self>, variable: Variable, names: &Names) -> Option<Self> {
        let (kind, ty) = (variable.ty()?.pointer_kind()?, variable.ty()?.pointee()?);
        let layout = Layout::across_units(ty).truncated(MAX_POINTEE_PARTS, MAX_POINTEE_BYTES);
        let SourceId(module, id, _) = pointer.id;
        let id = SourceId(module, id, Subject::Pointee);
        let source = Self {
            line: pointer.line,
            starts_initialized: pointer.starts_initialized,
            is_parameter: pointer.is_parameter,
            pointee: Some(Pointee {
                pointer: Rc::clone(pointer),
                kind,
                is_rust: variable.scope().is_rust(),
                ty: names.variable(Subject::Pointee, &format!("({})", ty.name())),
                is_record: ty.is_record(),
            }),
            ..Self::new(id, &pointer.name, layout, names)
        };
        (!source.is_empty() && !pointer.is_empty()).then_some(source)
    }

    fn new(id: SourceId, name: &str, layout: Layout, names: &Names) -> Self {
        let parts = &layout.parts;
        let compared: Vec<_> = (0..parts.len()).filter(|&it| is_data(&parts[it])).collect();
        let pointers = compared.iter().filter(|&&it| parts[it].is_pointer());
        let tags = (compared.iter()).filter(|&&it| matches!(parts[it].kind, PartKind::Variant(_)));
        Self {
            id,
            byte_runs: byte_runs(compared.iter().map(|&it| &parts[it])),
            tags: tags.copied().collect(),
            key: names.variable(id.2, name),
            name: name.into(),
            line: 0,
            starts_initialized: true,
            is_parameter: false,
            pointers: pointers.copied().collect(),
            compared,
            layout,
            pointee: None,
        }
    }

    pub fn subject(&self) -> Subject {
        self.id.2
    }

    pub fn is_empty(&self) -> bool {
        self.compared.is_empty()
    }

    /// The bytes that hold scalars. `None` if that depends on the variant of an enum.
    pub fn byte_runs(&self) -> Option<&[ByteRun]> {
        self.tags.is_empty().then_some(&self.byte_runs)
    }

    pub fn aborts_gdb_13(&self, reading: &Reading) -> bool {
        let mut tags = self.tags.iter().map(|&it| &self.layout.parts[it]);
        (reading.contents()).is_some_and(|contents| {
            tags.any(|tag| self.layout.is_present(tag, contents) && tag.aborts_gdb_13(contents))
        })
    }

    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.compared.iter().map(|&it| &self.layout.parts[it])
    }

    pub fn pointers(&self) -> impl Iterator<Item = &Part> {
        self.pointers.iter().map(|&it| &self.layout.parts[it])
    }

    /// Whether this is the same declaration as one in the other build.
    pub fn corresponds_to(&self, other: &Self) -> bool {
        let mut layouts = [&self.layout, &other.layout];
        layouts.sort_by_key(|layout| layout.parts.len());
        let [fewer, more] = layouts;
        // One build may lack the definition of a member's class.
        let is_subset = || {
            let mut rest = more.parts.iter();
            let is_same = |a: &Part, b: &Part| a.bits() == b.bits() && a.path == b.path;
            (self.tags.is_empty() && other.tags.is_empty() && !fewer.parts.is_empty())
                && (fewer.parts.iter()).all(|part| rest.any(|it| is_same(it, part)))
        };
        let is_alike =
            fewer.parts.len() == more.parts.len() && fewer.size_bytes() == more.size_bytes();
        self.key == other.key && self.line == other.line && (is_alike || is_subset())
    }

    /// How a debugger's user names a part, given as [`Part::path`].
    pub fn expression(&self, path: &str) -> String {
        let name = &self.name;
        match (&self.pointee, path.strip_prefix('.')) {
            (Some(it), _) if it.kind == PointerKind::CppReference => format!("{name}{path}"),
            (Some(_), _) if path.is_empty() => format!("*{name}"),
            (Some(it), Some(field)) if !it.is_rust => format!("{name}->{field}"),
            (Some(_), _) => format!("(*{name}){path}"),
            (None, _) => format!("{name}{path}"),
        }
    }
}

fn byte_runs<'p>(parts: impl Iterator<Item = &'p Part>) -> Vec<ByteRun> {
    let mut runs: Vec<ByteRun> = Vec::new();
    for part in parts {
        let bytes = (part.bits().start / 8) as usize..part.bits().end.div_ceil(8) as usize;
        let is_pointer = part.is_pointer();
        match runs.last_mut() {
            Some(last) if !last.is_pointer && !is_pointer && last.bytes.end == bytes.start => {
                last.bytes.end = bytes.end;
            }
            _ => runs.push(ByteRun { bytes, is_pointer }),
        }
    }
    runs
}

/// False for what differs between builds by nature, such as the registers that `setjmp` and
/// `getcontext` save.
fn is_data(part: &Part) -> bool {
    let holds_registers = || part.path.contains(".__jmpbuf") || part.path.contains(".uc_mcontext");
    !matches!(part.kind, PartKind::PointerToNothing) && !holds_registers()
}
