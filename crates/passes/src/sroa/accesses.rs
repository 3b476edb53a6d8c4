//! Finds all that touches a slot, and at which bytes.

use dbgkeep_ir::edit::{Editor, Use};
use dbgkeep_ir::{CastOp, Flags, InstId, Op, TypeId, Value};

/// The uses of a slot whose address goes nowhere else.
pub(super) struct Accesses {
    /// The slot's type, of which it may hold several.
    pub ty: TypeId,
    pub size_bytes: u64,
    /// The slot, then each pointer derived from it with its offset, parents first.
    pub pointers: Vec<(InstId, i64)>,
    /// Sorted by their start.
    pub list: Vec<Access>,
    pub lifetime_markers: Vec<Use>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Access {
    pub at: Use,
    pub bytes: Bytes,
    pub kind: Kind,
    /// It must reach memory as it is.
    pub is_fixed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Load(TypeId),
    Store(TypeId),
    Set { byte: Value },
    CopyIn { other: Value },
    CopyOut { other: Value },
}

/// A run of a slot's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Bytes {
    pub start: u64,
    pub end: u64,
}

impl Bytes {
    pub fn len(self) -> u64 {
        self.end - self.start
    }
}

impl Access {
    /// The type of a load or a store.
    pub fn ty(&self) -> Option<TypeId> {
        match self.kind {
            Kind::Load(ty) | Kind::Store(ty) => Some(ty),
            _ => None,
        }
    }
}

/// Bit offsets must fit in 64 bits.
const MAX_SLOT_BYTES: u64 = 1 << 56;

impl Accesses {
    /// `None` if the address escapes, or an access is out of bounds or at an unknown offset.
    pub fn find(editor: &Editor<'_>, slot: InstId) -> Option<Self> {
        let module = editor.module();
        let (ty, count) = editor.slot_contents(module, slot)?;
        let size_bytes = module.layout_of(ty)?.alloc_bytes.checked_mul(count);
        let mut found = Self {
            ty,
            size_bytes: size_bytes.filter(|&size| size < MAX_SLOT_BYTES)?,
            pointers: vec![(slot, 0)],
            list: Vec::new(),
            lifetime_markers: Vec::new(),
        };
        let mut next = 0;
        while let Some(&(pointer, offset_bytes)) = found.pointers.get(next) {
            for at in editor.uses(pointer) {
                found.add(editor, at, offset_bytes)?;
            }
            next += 1;
        }
        found.fix_copies_within();
        found.list.sort_by_key(|access| access.bytes.start);
        Some(found)
    }

    pub fn writers(&self) -> Vec<InstId> {
        let writes = |it: &&Access| !matches!(it.kind, Kind::Load(_) | Kind::CopyOut { .. });
        self.list
            .iter()
            .filter(writes)
            .map(|it| it.at.user)
            .collect()
    }

    fn add(&mut self, editor: &Editor<'_>, at: Use, offset_bytes: i64) -> Option<()> {
        let (module, inst) = (editor.module(), &editor[at.user]);
        let is_volatile = inst.flags.contains(Flags::VOLATILE);
        let stored_bytes = |ty| Some(module.layout_of(ty)?.store_bytes);
        let (kind, length, is_fixed) = match inst.op {
            Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast) => {
                self.pointers.push((at.user, offset_bytes));
                return Some(());
            }
            Op::GetElementPtr { .. } => {
                let offset = editor.gep_offset(at.user)?;
                let total = offset_bytes.checked_add(offset.constant_bytes)?;
                self.pointers.push((at.user, total));
                return offset.scaled.is_empty().then_some(());
            }
            // Nothing else can see the slot, so an atomic access orders nothing.
            Op::Load(_) => (Kind::Load(inst.ty), stored_bytes(inst.ty)?, is_volatile),
            Op::Store(_) if at.operand == 1 => {
                let ty = editor.type_of(editor.operands(at.user)[0]);
                (Kind::Store(ty), stored_bytes(ty)?, is_volatile)
            }
            Op::Call(_) if editor.is_lifetime_marker(module, at.user) => {
                self.lifetime_markers.push(at);
                return Some(());
            }
            Op::Call(_) => memory_intrinsic(editor, at)?,
            _ => return None,
        };
        let start = u64::try_from(offset_bytes).ok()?;
        let end = start
            .checked_add(length)
            .filter(|&end| end <= self.size_bytes)?;
        self.list.push(Access {
            at,
            bytes: Bytes { start, end },
            kind,
            is_fixed,
        });
        Some(())
    }

    /// A copy within the slot cannot be cut at one end alone.
    fn fix_copies_within(&mut self) {
        self.list.sort_by_key(|it| (it.at.user, it.at.operand));
        for ends in self.list.chunk_by_mut(|a, b| a.at.user == b.at.user) {
            if let [destination, source] = ends {
                (destination.is_fixed, source.is_fixed) = (true, true);
            }
        }
    }
}

/// The kind and the length of a `memset`, a `memcpy` or a `memmove`, and whether it is volatile.
pub(super) fn memory_intrinsic(editor: &Editor<'_>, at: Use) -> Option<(Kind, u64, bool)> {
    let (module, call) = (editor.module(), editor.call(at.user)?);
    let &[destination, source, length, is_volatile] = call.arguments else {
        return None;
    };
    let is = |name: &str| {
        let suffix = call.name.strip_prefix(name.as_bytes());
        let types = suffix.map(|suffix| suffix.strip_prefix(b".inline").unwrap_or(suffix));
        // Not `.pattern` or `.element`: a pointer's type is `p` and its address space.
        matches!(types, Some([] | [b'.', b'p', b'0'..=b'9', ..]))
    };
    let is_copy = is("llvm.memcpy") || is("llvm.memmove");
    let kind = match at.operand {
        1 if is_copy => Kind::CopyIn { other: source },
        2 if is_copy => Kind::CopyOut { other: destination },
        1 if is("llvm.memset") && editor.type_of(source) == TypeId::I8 => {
            Kind::Set { byte: source }
        }
        _ => return None,
    };
    let is_pointer = |value| module.ty(editor.type_of(value)).address_space().is_some();
    let length = module.as_unsigned(length)?.try_into().ok()?;
    (call.site.bundles.is_empty() && is_pointer(destination) && (!is_copy || is_pointer(source)))
        .then_some((kind, length, module.as_unsigned(is_volatile)? != 0))
}
