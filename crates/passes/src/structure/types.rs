//! The types that each instruction needs of its operands.

use dbgkeep_ir::{BinaryOp, Body, CastOp, InstId, Module, Op, Type, TypeId, Value};
use hashbrown::HashSet;
use smallvec::SmallVec;

/// What is wrong with `inst`, to follow "this `opcode`". `result` is the function's.
pub(super) fn complaint(
    module: &Module,
    body: &Body,
    inst: InstId,
    result: Option<TypeId>,
) -> Option<&'static str> {
    let (operands, ty) = (body.operands(inst), body[inst].ty);
    let types: SmallVec<[TypeId; 8]> = (operands.iter())
        .map(|&operand| body.type_of(module, operand))
        .collect();
    let scalar = |ty| module.ty(module.scalar_type(ty));
    let is_pointer = |ty| module.ty(ty).address_space().is_some();
    let is_data = |ty| !matches!(ty, TypeId::VOID | TypeId::LABEL | TypeId::METADATA);
    let same = |a, b| is_same_type(module, a, b);
    let unless = |holds: bool, complaint| (!holds).then_some(complaint);
    match (body[inst].op, &types[..]) {
        (Op::Ret, [] | [_]) => unless(
            result.is_some_and(|it| same(it, types.first().copied().unwrap_or(TypeId::VOID))),
            "does not return the function's result type",
        ),
        (Op::Br, [TypeId::LABEL] | [TypeId::I1, TypeId::LABEL, TypeId::LABEL]) => None,
        (Op::Switch, [_, TypeId::LABEL, ..]) => switch_complaint(module, operands, &types),
        (Op::Binary(op), &[left, right]) => {
            use BinaryOp::*;
            let fits = match scalar(ty) {
                Type::Float(_) => matches!(op, FAdd | FSub | FMul | FDiv | FRem),
                Type::Integer { .. } => !matches!(op, FAdd | FSub | FMul | FDiv | FRem),
                _ => false,
            };
            unless(fits && left == ty && right == ty, WRONG_TYPES)
        }
        (Op::ICmp(_), &[left, right]) => {
            let fits = matches!(scalar(left), Type::Integer { .. } | Type::Pointer { .. });
            unless(fits && same(left, right), WRONG_TYPES)
        }
        (Op::FCmp(_), &[left, right]) => unless(
            matches!(scalar(left), Type::Float(_)) && left == right,
            WRONG_TYPES,
        ),
        (Op::Cast(op), &[from]) => unless(
            is_valid_cast(module, op, from, ty),
            "cannot convert between these types",
        ),
        (Op::Select, &[condition, a, b]) => unless(
            module.scalar_type(condition) == TypeId::I1 && same(a, b),
            WRONG_TYPES,
        ),
        (Op::Load(_), &[pointer]) => unless(is_pointer(pointer) && is_data(ty), WRONG_TYPES),
        (Op::Store(_), &[value, pointer]) => {
            unless(is_pointer(pointer) && is_data(value), WRONG_TYPES)
        }
        (Op::Alloca { allocated, .. }, [] | [_]) => unless(is_data(allocated), WRONG_TYPES),
        (Op::GetElementPtr { .. }, [pointer, indices @ ..]) => {
            let are_integers = indices
                .iter()
                .all(|&it| scalar(it).integer_bits().is_some());
            unless(
                scalar(*pointer).address_space().is_some() && are_integers,
                WRONG_TYPES,
            )
        }
        (Op::Phi, _) => unless(
            types
                .chunks(2)
                .all(|it| matches!(*it, [value, TypeId::LABEL] if same(value, ty))),
            WRONG_TYPES,
        ),
        (op, _) if op.call_site().is_some() => unless(
            matches_signature(module, body, inst) == Some(true),
            "has arguments that do not fit the callee's type",
        ),
        (Op::Ret | Op::Br | Op::Switch | Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_), _)
        | (Op::Cast(_) | Op::Select | Op::Load(_) | Op::Store(_), _)
        | (Op::Alloca { .. } | Op::GetElementPtr { .. }, _) => Some(WRONG_TYPES),
        _ => None,
    }
}

const WRONG_TYPES: &str = "has operands of the wrong type";

/// LLVM reads `i8*` as `ptr`, so a file may mix the two spellings.
fn is_same_type(module: &Module, a: TypeId, b: TypeId) -> bool {
    let space = |ty| module.ty(ty).address_space();
    let is_opaque = |ty| matches!(module.ty(ty), Type::Pointer { pointee: None, .. });
    a == b || (space(a) == space(b) && (is_opaque(a) || is_opaque(b)))
}

fn switch_complaint(module: &Module, operands: &[Value], types: &[TypeId]) -> Option<&'static str> {
    let is_typed = module.ty(types[0]).integer_bits().is_some()
        && types
            .chunks(2)
            .all(|pair| pair == [types[0], TypeId::LABEL]);
    let mut seen = HashSet::new();
    let mut cases = operands.iter().step_by(2).skip(1);
    if !is_typed {
        Some(WRONG_TYPES)
    } else if !cases.all(|case| case.as_constant().is_some_and(|case| seen.insert(case))) {
        Some("has a case that is not a constant, or is repeated")
    } else {
        None
    }
}

fn matches_signature(module: &Module, body: &Body, inst: InstId) -> Option<bool> {
    let call = body.call(module, inst)?;
    let signature = module.ty(call.site.function_type).as_function()?;
    let (fixed, extra) = (call.arguments).split_at_checked(signature.parameters().len())?;
    let fits = |(&argument, &ty)| {
        ty == TypeId::METADATA || is_same_type(module, body.type_of(module, argument), ty)
    };
    Some(
        fixed.iter().zip(signature.parameters()).all(fits)
            && (extra.is_empty() || signature.variadic),
    )
}

fn is_valid_cast(module: &Module, op: CastOp, from: TypeId, to: TypeId) -> bool {
    use {CastOp::*, Type::*};
    let scalar = |ty| module.ty(module.scalar_type(ty));
    match (op, scalar(from), scalar(to)) {
        (Trunc, Integer { bits: from }, Integer { bits: to }) => from > to,
        (ZExt | SExt, Integer { bits: from }, Integer { bits: to }) => from < to,
        (FpTrunc | FpExt, Float(_), Float(_))
        | (UiToFp | SiToFp, Integer { .. }, Float(_))
        | (FpToUi | FpToSi, Float(_), Integer { .. })
        | (IntToPtr, Integer { .. }, Pointer { .. })
        | (PtrToInt | PtrToAddr, Pointer { .. }, Integer { .. })
        | (AddrSpaceCast, Pointer { .. }, Pointer { .. }) => true,
        (BitCast, a, b) if a.address_space() == b.address_space() => {
            let bits = |ty| module.layout_of(ty).map(|layout| layout.size_bits);
            bits(from) == bits(to)
        }
        _ => false,
    }
}
