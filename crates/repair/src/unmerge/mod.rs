//! Gives Rust variables that rustc has merged their own storage again.
//!
//! rustc's destination propagation lets two locals share a slot when one is copied to the other and
//! is dead afterwards. Both keep their declares, so after
//!
//! ```text
//! let old = a + 1; let mut cur = old; cur *= 3;
//! ```
//!
//! the IR says that `old` is tripled. The return value and temporaries are merged likewise. Turning
//! that pass off takes a second compile, with unstable flags, whose IR need not be this object's.
//!
//! So each store to a variable's slot within its scope must be shown to be an assignment to it, and
//! `text` asks the source. If one is not, an immutable scalar gets a slot of its own that keeps its first
//! value, and any other variable loses its declare: its value is unknown.

mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use dbgkeep_ir::debug::vocabulary::{DW_LANG_Rust, DW_TAG_pointer_type};
use dbgkeep_ir::edit::{Editor, Position};
use dbgkeep_ir::graph::{Graph, Loops};
use dbgkeep_ir::{
    Body, Field, Id, InstId, Module, Node, NodeKind, Op, Record, RecordId, RecordKind, Value,
};

use self::text::{Binding, Sources};

const OWN_SLOT: &str = "dbgkeep.unmerged";

/// Whether a declare names a slot that was made here. The compiler's location of such a variable
/// follows the shared slot, and is not to be believed.
pub(crate) fn is_unmerged(body: &Body, record: &Record) -> bool {
    (record.single_value().and_then(|it| body.name(it))) == Some(OWN_SLOT.as_bytes())
}

/// `read` gives a source file's text. Functions of other languages stay as they are.
pub fn separate_merged_variables(module: &mut Module, read: impl Fn(&Path) -> Option<Vec<u8>>) {
    let mut sources = Sources::new(&read);
    let is_rust = |id| {
        let unit = module.node(module.subprogram_of(id)?).child(Field::Unit)?;
        (unit.unsigned(Field::Language)? == DW_LANG_Rust).then_some(id)
    };
    let functions: Vec<_> = module
        .definitions()
        .filter_map(|it| is_rust(it.0))
        .collect();
    for function in functions {
        module.edit(function, |editor| separate(editor, &mut sources));
    }
}

/// The instructions that write a stack slot directly.
#[derive(Default)]
struct Writes {
    /// Each with its offset, if it is a plain store at a constant one.
    all: Vec<(InstId, Option<i64>)>,
    /// Its address goes elsewhere. rustc merges no variable that is borrowed.
    escapes: bool,
}

/// A declare, and the writes to its slot within its variable's scope.
struct Tenant {
    record: RecordId,
    binding: Binding,
    writes: Vec<Write>,
}

struct Write {
    instruction: InstId,
    /// Its line in the variable's own function is an assignment to the variable.
    is_assignment: bool,
    is_in_inlined_call: bool,
}

fn separate(editor: &mut Editor, sources: &mut Sources) {
    let mut declares: BTreeMap<InstId, Vec<RecordId>> = BTreeMap::new();
    for id in editor
        .records()
        .filter(|&it| editor[it].kind == RecordKind::Declare)
    {
        if let Some(Value::Inst(slot)) = editor[id].single_value()
            && matches!(editor[slot].op, Op::Alloca { .. })
        {
            declares.entry(slot).or_default().push(id);
        }
    }
    let mut loops = None;
    for (slot, records) in declares {
        let (writes, is_shared) = (Writes::of(editor, slot), records.len() > 1);
        if writes.all.len() < 2 || writes.escapes && !is_shared {
            continue;
        }
        let tenants = records
            .iter()
            .filter_map(|&it| Tenant::new(editor, sources, it, &writes));
        let tenants: Vec<_> = tenants.collect();
        // On a line that assigns two of them, a store may be meant for either.
        let mut claims: BTreeMap<InstId, usize> = BTreeMap::new();
        for write in tenants
            .iter()
            .flat_map(|it| &it.writes)
            .filter(|it| it.is_assignment)
        {
            *claims.entry(write.instruction).or_default() += 1;
        }
        for tenant in tenants {
            let is_scalar = is_scalar(editor.module().node(editor[tenant.record].variable));
            let is_own = |write: &Write| match tenant.binding {
                _ if write.is_assignment => claims[&write.instruction] == 1,
                Binding::Immutable if is_scalar => false,
                Binding::Unknown => !is_shared,
                // An inlined method writes through a borrow that is gone, as `Cell::set` does.
                // A scalar can just as well be merged with a temporary of the inlined code.
                _ => !is_shared && !is_scalar && write.is_in_inlined_call,
            };
            if tenant.writes.iter().all(is_own) {
                continue;
            }
            // In a loop the variable is initialised again, by a copy of which nothing is left.
            let loops: &Loops<_, usize> = loops.get_or_insert_with(|| {
                let mut successors = vec![Vec::new(); editor.block_capacity()];
                for block in editor.blocks() {
                    successors[block.index()].extend(editor.successors(block));
                }
                Loops::new(&Graph::new(successors))
            });
            let is_in_loop = |it: &Write| {
                editor
                    .block_of(it.instruction)
                    .and_then(|it| loops.innermost(it))
                    .is_some()
            };
            let keeps_first_value = tenant.binding == Binding::Immutable
                && is_scalar
                && !writes.escapes
                && writes.all.iter().all(|it| it.1.is_some())
                && (!tenant.writes.iter().any(is_in_loop)
                    || sources
                        .is_outside_loops(editor.module().node(editor[tenant.record].variable)));
            let home = match keeps_first_value {
                true => copy_of_slot(editor, slot, &writes, &tenant),
                false => editor.poison(editor.type_of(slot)),
            };
            editor.update_record(tenant.record, |record| record.set_value(home));
        }
    }
}

/// A new slot that gets the stores outside the tenant's scope.
fn copy_of_slot(editor: &mut Editor, slot: InstId, writes: &Writes, tenant: &Tenant) -> Value {
    let (op, ty, operands) = (
        editor[slot].op,
        editor[slot].ty,
        editor.operands(slot).to_vec(),
    );
    let copy = editor
        .at(Position::After(slot), None)
        .insert(op, ty, &operands);
    editor.set_name(copy, OWN_SLOT);
    let foreign: BTreeSet<_> = tenant.writes.iter().map(|it| it.instruction).collect();
    for &(store, offset) in writes.all.iter().filter(|it| !foreign.contains(&it.0)) {
        let (value, location) = (editor.operands(store)[0], editor[store].location);
        let ty = editor.type_of(value);
        let mut cursor = editor.at(Position::After(store), location);
        let address = cursor.offset_pointer(copy, offset.unwrap_or(0), ty);
        cursor.store(value, address, None);
    }
    copy.into()
}

/// A number, a pointer or a reference: nothing can change it while it is borrowed.
fn is_scalar(variable: Node) -> bool {
    variable.child(Field::Type).is_some_and(|ty| {
        ty.kind() == NodeKind::BasicType
            || ty.tag() == Some(DW_TAG_pointer_type)
            || ty.name().is_some_and(|name| name.starts_with(b"&"))
    })
}

impl Writes {
    fn of(editor: &Editor, slot: InstId) -> Self {
        let (mut writes, mut pending) = (Self::default(), vec![(slot, Some(0i64))]);
        while let Some((pointer, offset)) = pending.pop() {
            for found in editor.uses(pointer) {
                let name = editor.call(found.user).map_or(&[][..], |call| call.name);
                match (editor[found.user].op, found.operand) {
                    (Op::Load(_), _) => {}
                    (Op::Store(_), 1) => writes.all.push((found.user, offset)),
                    (Op::GetElementPtr { .. }, 0) => {
                        let step = editor
                            .gep_offset(found.user)
                            .filter(|it| it.scaled.is_empty());
                        let sum = offset
                            .zip(step)
                            .and_then(|it| it.0.checked_add(it.1.constant_bytes));
                        pending.push((found.user, sum));
                    }
                    (_, 0) if name.starts_with(b"llvm.mem") => writes.all.push((found.user, None)),
                    _ if name.starts_with(b"llvm.mem") || name.starts_with(b"llvm.lifetime") => {}
                    _ => writes.escapes = true,
                }
            }
        }
        writes
    }
}

impl Tenant {
    fn new(
        editor: &Editor,
        sources: &mut Sources,
        record: RecordId,
        writes: &Writes,
    ) -> Option<Self> {
        let module = editor.module();
        let (variable, declared) = (
            module.node(editor[record].variable),
            module.node(editor[record].location?),
        );
        let (scope, frame) = (variable.scope()?, declared.as_location()?.inlined_at);
        let binding = sources.binding(variable);
        let write = |&(instruction, _): &(InstId, _)| {
            let location = module.node(editor[instruction].location?);
            let own = location.inlined_frames().find(|level| {
                level.as_location().is_some_and(|it| it.inlined_at == frame)
                    && level.local_scopes().any(|it| it == scope)
            })?;
            // A pattern binds its variable within the variable's scope.
            let binds = own == location
                && (own.line(), own.column()) == (declared.line(), declared.column());
            (!binds).then(|| Write {
                instruction,
                is_assignment: binding == Binding::Assignable && sources.assigns(own, variable),
                is_in_inlined_call: own != location,
            })
        };
        let writes = writes.all.iter().filter_map(write).collect();
        Some(Self {
            record,
            binding,
            writes,
        })
    }
}
