//! Small questions and edits on IR that several steps share.

use dbgkeep_ir::edit::{Editor, Position, Use};
use dbgkeep_ir::{
    Align, BlockId, Body, Function, FunctionType, Global, GlobalId, GlobalKind, InstId, Module, Op,
    Type, TypeId, TypeLayout, Value,
};

pub(super) fn declare(
    module: &mut Module,
    name: &str,
    result: TypeId,
    parameters: &[TypeId],
) -> GlobalId {
    let known = module.find_global(name.as_bytes());
    let known = known.filter(|&it| module.global(it).as_function().is_some());
    known.unwrap_or_else(|| {
        let ty = function_type(module, result, parameters);
        let name = module.add_symbol(name.as_bytes());
        module.add_global(Global::new(
            name,
            ty,
            GlobalKind::Function(Function::default()),
        ))
    })
}

pub(super) fn function_type(module: &mut Module, result: TypeId, parameters: &[TypeId]) -> TypeId {
    module.add_type(Type::Function(FunctionType::new(result, parameters)))
}

pub(super) fn add_slot(editor: &mut Editor<'_>, ty: TypeId, name: &str) -> InstId {
    let entry = editor.entry_block().expect("a body has an entry");
    let slot = editor
        .at(Position::Start(entry), None)
        .alloca(ty, None::<Align>);
    editor.set_name(slot, name);
    slot
}

/// The first place at which `inst` is done and its result known. It may split an invoke's edge.
pub(super) fn position_after(editor: &mut Editor<'_>, inst: InstId) -> Position {
    let from = block(editor, inst);
    match editor[inst].op {
        Op::Phi => Position::AfterPhis(from),
        Op::Invoke(_) => {
            let next = editor
                .successors(from)
                .next()
                .expect("an invoke has targets");
            let is_own = editor.edges_into(next).nth(1).is_none() && editor.phis(next).count() == 0;
            Position::Start(if is_own {
                next
            } else {
                editor.split_edge(from, next)
            })
        }
        _ => Position::After(inst),
    }
}

#[track_caller]
pub(super) fn block(body: &Body, inst: InstId) -> BlockId {
    body.block_of(inst).expect("the instruction is in a block")
}

pub(super) fn has_function_attribute(module: &Module, function: GlobalId, name: &str) -> bool {
    let function = module.global(function).as_function();
    function.is_some_and(|it| module.has_attribute(it.attributes.function, name))
}

/// Where an operand is needed: for a phi, that is the predecessor.
pub(super) fn block_of_use(body: &Body, found: Use) -> BlockId {
    let next = body.operands(found.user).get(found.operand + 1);
    let from = next
        .filter(|_| body[found.user].op == Op::Phi)
        .and_then(|it| it.as_block());
    from.unwrap_or_else(|| block(body, found.user))
}

/// The target of the first case of a switch that `is_case` accepts, or else the default.
pub(super) fn switch_target(
    operands: &[Value],
    is_case: impl Fn(Value) -> bool,
) -> Option<BlockId> {
    let found = operands
        .get(2..)?
        .chunks_exact(2)
        .find(|case| is_case(case[0]));
    found.map_or(operands[1], |case| case[1]).as_block()
}

pub(super) fn pointer_layout(module: &Module) -> TypeLayout {
    module.layout_of(TypeId::PTR).expect("a pointer has a size")
}
