//! Turns the finished parts into functions of the module.

use dbgkeep_ir::edit::{Editor, Position, Remap};
use dbgkeep_ir::{
    AttrSetId, Attribute, Attributes, Body, ConstantKind, Field, Global, GlobalId, GlobalKind,
    Linkage, Module, Operand, Symbol, Type, TypeId, Uniquing, Value, Variable,
};
use hashbrown::HashSet;

use super::ir::{function_type, pointer_layout};
use super::plan::Plan;
use super::prepare::clone_convention;

/// What the coroutine's attributes say about its own signature and effects is not true of a clone.
const RAMP_ATTRIBUTES: [&str; 7] = [
    "memory",
    "allocsize",
    "allockind",
    "noreturn",
    "norecurse",
    "nofree",
    "speculatable",
];

/// The intrinsics that no split coroutine calls.
const SPENT_INTRINSICS: [&str; 8] = [
    "suspend",
    "save",
    "end",
    "await.suspend",
    "is_in_ramp",
    "size",
    "align",
    "frame",
];

pub(super) fn install(
    module: &mut Module,
    plan: &Plan,
    mut ramp: Body,
    resume: Body,
    destroy: Body,
) {
    let function = plan.coroutine.function;
    mark_as_split(module, function, &ramp);
    let clones = [
        add_clone(module, plan, ".resume", resume, true),
        add_clone(module, plan, ".destroy", destroy.clone(), true),
        add_clone(module, plan, ".cleanup", destroy, false),
    ];
    link_ramp(&mut Editor::new(module, &mut ramp), plan, clones);
    set_body(module, function, ramp);
}

/// LLVM 22 would reject the declaration of LLVM 21's `coro.end`, even if nothing calls it.
pub(super) fn remove_spent_declarations(module: &mut Module) {
    let is_spent = |&id: &GlobalId| {
        let name = module
            .global_name(id)
            .strip_prefix(b"llvm.coro.")
            .unwrap_or_default();
        SPENT_INTRINSICS
            .iter()
            .any(|spent| name.starts_with(spent.as_bytes()))
    };
    let mut unused: HashSet<GlobalId> = module
        .globals()
        .map(|(id, _)| id)
        .filter(is_spent)
        .collect();
    for (_, body) in module.definitions() {
        for callee in body
            .insts()
            .filter_map(|inst| body.call(module, inst)?.function)
        {
            unused.remove(&callee);
        }
    }
    unused.into_iter().for_each(|id| module.remove_global(id));
}

/// `noalias` ends with the call, but the frame keeps the argument for longer.
fn mark_as_split(module: &mut Module, function: GlobalId, ramp: &Body) {
    let mut attributes = function_mut(module, function).attributes.clone();
    attributes.function = module.without_attribute(attributes.function, "presplitcoroutine");
    for index in 0..ramp.arguments().len() {
        let set = module.without_attribute(attributes.parameter(index), "noalias");
        attributes.set_parameter(index, set);
    }
    function_mut(module, function).attributes = attributes;
}

fn add_clone(
    module: &mut Module,
    plan: &Plan,
    suffix: &str,
    mut body: Body,
    frees: bool,
) -> GlobalId {
    let (original, shape) = (plan.coroutine.function, &plan.coroutine.shape);
    body.set_argument_types(&[TypeId::PTR]);
    let mut editor = Editor::new(module, &mut body);
    let frame = editor.arguments().next().expect("it was just added");
    editor.set_name(frame, "frame");
    editor.replace(shape.begin, frame);
    let null = editor.module_mut().zero(TypeId::PTR).into();
    for &free in &shape.calls.frees {
        let memory = if frees {
            editor.operands(free)[2]
        } else {
            null
        };
        editor.replace(free, memory);
    }
    // Cloning the coroutine with the part as its body copies only the scopes that the part has.
    set_body(module, original, body);
    let name = [module.global_name(original), suffix.as_bytes()].concat();
    let clone = module.clone_function(original, name, &mut Remap::new());
    make_internal(module, clone);
    set_signature(module, clone, plan);
    give_own_declaration(module, clone);
    clone
}

/// A clone is in no comdat: a copy of the ramp may be inlined where that comdat is dropped.
fn make_internal(module: &mut Module, clone: GlobalId) {
    let global = module.global_mut(clone);
    global.linkage = Some(Linkage::Internal);
    (
        global.preemption,
        global.visibility,
        global.dll_storage,
        global.comdat,
    ) = Default::default();
    global
        .attachments
        .retain(|attached| attached.kind == Symbol::DBG);
}

/// Heap elision reads the frame's size and alignment from the parameter.
fn set_signature(module: &mut Module, clone: GlobalId, plan: &Plan) {
    let [defined, non_null, align, size] = ["noundef", "nonnull", "align", "dereferenceable"]
        .map(|name| module.add_symbol(name.as_bytes()));
    let parameter = module.add_attribute_set([
        Attribute::Flag(defined),
        Attribute::Flag(non_null),
        Attribute::Integer(align, plan.frame.align.bytes()),
        Attribute::Integer(size, plan.frame.size_bytes),
    ]);
    let mut attributes = Attributes::default();
    let inherited = function_mut(module, clone).attributes.function;
    let without = |set: AttrSetId, name| module.without_attribute(set, name);
    attributes.function = RAMP_ATTRIBUTES.into_iter().fold(inherited, without);
    attributes.set_parameter(0, parameter);
    module.global_mut(clone).value_type = function_type(module, TypeId::VOID, &[TypeId::PTR]);
    let convention = clone_convention(module);
    let function = function_mut(module, clone);
    (function.attributes, function.convention) = (attributes, convention);
    (function.prefix, function.prologue) = (None, None);
}

/// DWARF takes a method's linkage name from its declaration.
fn give_own_declaration(module: &mut Module, clone: GlobalId) {
    let Some(subprogram) = module.subprogram_of(clone) else {
        return;
    };
    let node = module.node(subprogram);
    if let (Some(declaration), name @ Operand::Text(_)) = (
        node.child(Field::Declaration),
        node.field(Field::LinkageName),
    ) && declaration.kind() == node.kind()
    {
        let (declaration, fields) = (declaration.id(), [(Field::LinkageName, name)]);
        let copy = module
            .metadata
            .copy_with_fields(declaration, Uniquing::Uniqued, &fields);
        module
            .metadata
            .set_field(subprogram, Field::Declaration, copy);
    }
}

/// Tells the frame and `coro.id` about the clones.
fn link_ramp(editor: &mut Editor<'_>, plan: &Plan, clones: [GlobalId; 3]) {
    let (function, shape) = (plan.coroutine.function, &plan.coroutine.shape);
    let module = editor.module_mut();
    let table = add_table(module, function, clones);
    let [resume, destroy, cleanup] = clones.map(|clone| Value::from(module.address_of(clone)));
    let (itself, table) = (module.address_of(function), module.address_of(table));
    let pointer_bytes = pointer_layout(module).alloc_bytes;
    editor.set_operand(shape.id, 3, itself);
    editor.set_operand(shape.id, 4, table);
    let is_on_heap = shape
        .calls
        .allocs
        .first()
        .map(|&alloc| editor.operands(alloc)[0]);
    let is_on_heap = is_on_heap.and_then(|callee| editor.module().as_global(callee));
    let mut cursor = editor.at(Position::After(shape.begin), editor[shape.begin].location);
    cursor.store(resume, shape.begin, None);
    let destroy = match is_on_heap {
        Some(alloc) => {
            let is_on_heap = cursor.call(alloc, &[shape.id.into()]);
            cursor.select(is_on_heap, destroy, cleanup).into()
        }
        None => destroy,
    };
    let field = cursor.offset_pointer(shape.begin, pointer_bytes as i64, TypeId::PTR);
    cursor.store(destroy, field, None);
}

fn add_table(module: &mut Module, function: GlobalId, clones: [GlobalId; 3]) -> GlobalId {
    let addresses = clones.map(|clone| module.address_of(clone));
    let element = module.constant(addresses[0]).ty;
    let ty = module.add_type(Type::Array { length: 3, element });
    let mut variable = Variable::default();
    variable.is_constant = true;
    variable.initializer = Some(module.add_constant(ty, ConstantKind::Aggregate(addresses.into())));
    let name = module.add_symbol(&[module.global_name(function), b".resumers"].concat());
    let mut table = Global::new(name, ty, GlobalKind::Variable(variable));
    table.linkage = Some(Linkage::Private);
    module.add_global(table)
}

fn set_body(module: &mut Module, function: GlobalId, body: Body) {
    module.with_body(function, |_, old| *old = body);
}

fn function_mut(module: &mut Module, function: GlobalId) -> &mut dbgkeep_ir::Function {
    module
        .global_mut(function)
        .as_function_mut()
        .expect("a coroutine is a function")
}
