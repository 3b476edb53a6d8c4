//! The operations that only compute, for instructions and constant expressions alike.

use std::cmp::Ordering;

use dbgkeep_ir::{BinaryOp, CastOp, Flags, FloatPredicate, IntPredicate, Module, Op, Type, TypeId};

use super::value::{Val, is_private, mask, signed};
use super::{Halt, Step};

/// Longer vectors and arrays are unknown as values.
pub(super) const MOST_MEMBERS: u64 = 1 << 16;

pub type Typed = (TypeId, Val);

pub(super) fn evaluate(
    module: &Module,
    op: Op,
    flags: Flags,
    ty: TypeId,
    operands: &[Typed],
) -> Step<Val> {
    let index = |value: &Val| value.known().and_then(|index| usize::try_from(index).ok());
    Ok(match (op, operands) {
        (Op::ExtractValue | Op::ExtractElement, [(_, whole), path @ ..]) => {
            path.iter().fold(whole.clone(), |whole, (_, step)| {
                index(step).map_or(Val::Unknown, |step| whole.member(step))
            })
        }
        (Op::InsertValue | Op::InsertElement, [(_, whole), (_, part), path @ ..]) => {
            insert(module, ty, whole, part, path).unwrap_or(Val::Unknown)
        }
        (Op::ShuffleVector, [(source, left), (_, right), (_, Val::Members(choices))]) => {
            let length = lanes(module, *source).unwrap_or(0);
            let choose = |choice| match index(choice) {
                Some(lane) if lane < length => left.member(lane),
                Some(lane) => right.member(lane - length),
                None => Val::Unknown,
            };
            Val::Members(choices.iter().map(choose).collect())
        }
        (Op::Cast(CastOp::BitCast), [(from, _)]) if lanes(module, *from) != lanes(module, ty) => {
            Val::Unknown
        }
        _ => {
            return by_lanes(module, ty, operands, |ty, operands| {
                scalar(module, op, flags, ty, operands)
            });
        }
    })
}

/// Applies `operation` to scalars, or to each lane of vectors.
pub(super) fn by_lanes(
    module: &Module,
    ty: TypeId,
    operands: &[Typed],
    operation: impl Fn(TypeId, &[Typed]) -> Step<Val>,
) -> Step<Val> {
    let Some(count) = lanes(module, ty) else {
        return operation(ty, operands);
    };
    let lane = |lane| {
        let pick = |(ty, value): &Typed| {
            (
                module.scalar_type(*ty),
                lanes(module, *ty).map_or_else(|| value.clone(), |_| value.member(lane)),
            )
        };
        operation(
            module.scalar_type(ty),
            &operands.iter().map(pick).collect::<Vec<_>>(),
        )
    };
    (0..count).map(lane).collect::<Step<_>>().map(Val::Members)
}

fn lanes(module: &Module, ty: TypeId) -> Option<usize> {
    match *module.ty(ty) {
        Type::Vector {
            length,
            scalable: false,
            ..
        } if length <= 1024 => Some(length as usize),
        _ => None,
    }
}

pub fn member_count(module: &Module, ty: TypeId) -> Option<usize> {
    match *module.ty(ty) {
        Type::Array { length, .. } => (length <= MOST_MEMBERS).then_some(length as usize),
        _ => lanes(module, ty).or_else(|| Some(module.struct_body(ty)?.fields.len())),
    }
}

/// The bits of a scalar that is modelled.
pub fn width(module: &Module, ty: TypeId) -> Option<u32> {
    match *module.ty(ty) {
        Type::Integer { bits } => Some(bits).filter(|&bits| bits <= 128),
        Type::Pointer { address_space, .. } => {
            Some(64).filter(|_| module.data_layout().pointer_bits(address_space) == 64)
        }
        Type::Float(kind) => matches!(ty, TypeId::FLOAT | TypeId::DOUBLE).then(|| kind.bits()),
        _ => None,
    }
}

fn insert(module: &Module, ty: TypeId, whole: &Val, part: &Val, path: &[Typed]) -> Option<Val> {
    let Some(((_, step), rest)) = path.split_first() else {
        return Some(part.clone());
    };
    let step = usize::try_from(step.known()?)
        .ok()
        .filter(|_| path.len() < 16)?;
    let mut members: Vec<Val> = (0..member_count(module, ty)?)
        .map(|index| whole.member(index))
        .collect();
    let member = members.get_mut(step)?;
    *member = insert(
        module,
        module.element_type(ty, step as u64)?,
        member,
        part,
        rest,
    )?;
    Some(Val::Members(members.into()))
}

fn scalar(module: &Module, op: Op, flags: Flags, ty: TypeId, operands: &[Typed]) -> Step<Val> {
    let first_width = operands.first().and_then(|first| width(module, first.0));
    Ok(match (op, operands, first_width) {
        // With a fast-math flag the optimiser may change the result.
        _ if !(flags & Flags::FAST).is_empty() => Val::Unknown,
        (Op::Select, [(_, condition), (_, yes), (_, no)], _) => condition
            .known()
            .map_or(Val::Unknown, |bit| if bit != 0 { yes } else { no }.clone()),
        (Op::Freeze, [(_, value)], _) => value.known().into(),
        (Op::GetElementPtr { source }, [(_, base), indices @ ..], Some(_)) => {
            address(module, source, base, indices).into()
        }
        (Op::Cast(cast), [value], Some(from)) => width(module, ty)
            .and_then(|to| convert(cast, flags, value, from, (ty, to)))
            .unwrap_or(Val::Unknown),
        (Op::FNeg, [(_, value)], Some(width)) => {
            value.known().map(|bits| bits ^ 1 << (width - 1)).into()
        }
        (Op::Binary(op), [left, right], Some(_)) if matches!(module.ty(ty), Type::Float(_)) => {
            float_binary(op, left, right).into()
        }
        (Op::Binary(op), [(_, left), (_, right)], Some(width)) => {
            return integer_binary(op, flags, left, right, width);
        }
        (Op::ICmp(predicate), [(_, left), (_, right)], Some(width)) => left
            .known()
            .zip(right.known())
            .and_then(|operands| compare(predicate, flags, operands, width))
            .map(u128::from)
            .into(),
        (Op::FCmp(predicate), [left, right], _) => float(left)
            .zip(float(right))
            .map(|(left, right)| float_compare(predicate, left, right).into())
            .into(),
        _ => Val::Unknown,
    })
}

fn address(module: &Module, source: TypeId, base: &Val, indices: &[Typed]) -> Option<u128> {
    let (mut address, mut inside) = (base.known()? as u64, None);
    for (index_type, index) in indices {
        let index = signed(index.known()?, width(module, *index_type)?) as u64;
        let element = inside.map_or(Some(source), |aggregate| {
            module.element_type(aggregate, index)
        })?;
        address = address.wrapping_add(
            match inside.filter(|&aggregate| module.struct_body(aggregate).is_some()) {
                Some(structure) => module.field_offset(structure, index as usize)?,
                None => module.layout_of(element)?.alloc_bytes.wrapping_mul(index),
            },
        );
        inside = Some(element);
    }
    Some(address.into())
}

fn integer_binary(op: BinaryOp, flags: Flags, left: &Val, right: &Val, width: u32) -> Step<Val> {
    use BinaryOp::*;
    let (
        &Val::Bits {
            bits: a,
            undefined: a_undefined,
        },
        &Val::Bits {
            bits: b,
            undefined: b_undefined,
        },
    ) = (left, right)
    else {
        return Ok(Val::Unknown);
    };
    if a_undefined | b_undefined != 0 {
        let shift = right
            .known()
            .filter(|&shift| shift < width.into() && flags.is_empty());
        return Ok(match (op, shift) {
            (And, _) => Val::masked(
                a & b,
                (a_undefined | b_undefined) & (a | a_undefined) & (b | b_undefined),
                width,
            ),
            (Or, _) => Val::masked(a | b, (a_undefined | b_undefined) & !(a | b), width),
            (Shl, Some(shift)) => Val::masked(a << shift, a_undefined << shift, width),
            (LShr, Some(shift)) => Val::masked(a >> shift, a_undefined >> shift, width),
            _ => Val::Unknown,
        });
    }
    let (x, y) = (signed(a, width), signed(b, width));
    let overflows = x == signed(1 << (width - 1), width) && y == -1;
    if (matches!(op, UDiv | URem | SDiv | SRem) && b == 0)
        || (matches!(op, SDiv | SRem) && overflows)
    {
        return Err(Halt::UndefinedBehaviour);
    }
    let is_poison = |flag: Flags, is_broken: bool| flags.contains(flag) && is_broken;
    let result = match op {
        Add | Sub | Mul => {
            let (result, wraps_unsigned, wraps_signed) = with_overflow(op, a, b, width);
            (!is_poison(Flags::NUW, wraps_unsigned) && !is_poison(Flags::NSW, wraps_signed))
                .then_some(result)
        }
        Shl | LShr | AShr if b >= width.into() => None,
        Shl => Some(a << b & mask(width)).filter(|&result| {
            !is_poison(Flags::NUW, result >> b != a)
                && !is_poison(Flags::NSW, signed(result, width) >> b != x)
        }),
        LShr | AShr if is_poison(Flags::EXACT, a >> b << b != a) => None,
        LShr => Some(a >> b),
        AShr => Some((x >> b) as u128),
        UDiv => (!is_poison(Flags::EXACT, a % b != 0)).then(|| a / b),
        SDiv => (!is_poison(Flags::EXACT, x % y != 0)).then(|| (x / y) as u128),
        URem => Some(a % b),
        SRem => Some((x % y) as u128),
        And => Some(a & b),
        Or => (!is_poison(Flags::DISJOINT, a & b != 0)).then_some(a | b),
        Xor => Some(a ^ b),
        _ => None,
    };
    Ok(result.map(|bits| bits & mask(width)).into())
}

/// An `add`, `sub` or `mul`: the wrapped result, and whether it wraps unsigned and signed.
pub(super) fn with_overflow(op: BinaryOp, a: u128, b: u128, width: u32) -> (u128, bool, bool) {
    let (x, y) = (signed(a, width), signed(b, width));
    let ((wrapped, carries), exact) = match op {
        BinaryOp::Add => (a.overflowing_add(b), x.checked_add(y)),
        BinaryOp::Sub => (a.overflowing_sub(b), x.checked_sub(y)),
        _ => (a.overflowing_mul(b), x.checked_mul(y)),
    };
    (
        wrapped & mask(width),
        carries || wrapped > mask(width),
        exact != Some(signed(wrapped, width)),
    )
}

fn compare(
    predicate: IntPredicate,
    flags: Flags,
    (a, b): (u128, u128),
    width: u32,
) -> Option<bool> {
    use IntPredicate::*;
    let (x, y) = (signed(a, width), signed(b, width));
    let order = if matches!(predicate, Sgt | Sge | Slt | Sle) {
        x.cmp(&y)
    } else {
        a.cmp(&b)
    };
    let holds = match predicate {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Ugt | Sgt => order.is_gt(),
        Uge | Sge => order.is_ge(),
        Ult | Slt => order.is_lt(),
        Ule | Sle => order.is_le(),
        _ => return None,
    };
    (!flags.contains(Flags::SAME_SIGN) || (x < 0) == (y < 0)).then_some(holds)
}

fn convert(
    cast: CastOp,
    flags: Flags,
    value: &Typed,
    from: u32,
    (ty, to): (TypeId, u32),
) -> Option<Val> {
    use CastOp::*;
    let Val::Bits { bits, undefined } = value.1 else {
        return None;
    };
    let is_poison = (flags.contains(Flags::NUW) && bits > mask(to))
        || (flags.contains(Flags::NSW) && signed(bits, from) != signed(bits, to))
        || (flags.contains(Flags::NON_NEGATIVE) && signed(bits, from) < 0);
    let whole = || {
        float(value)
            .map(f64::trunc)
            .filter(|number| number.abs() < 1e37)
            .map(|number| number as i128)
    };
    let known = value.1.known();
    let bits = match cast {
        _ if is_poison => return None,
        // Where a slot or a global lies differs between the two modules.
        PtrToInt | PtrToAddr if is_private(bits as u64) => return None,
        Trunc | ZExt | BitCast | IntToPtr | PtrToInt | PtrToAddr | AddrSpaceCast => {
            return Some(Val::masked(bits, undefined, to));
        }
        SExt => signed(known?, from) as u128,
        FpToSi => whole().filter(|&number| number == signed(number as u128, to))? as u128,
        FpToUi => u128::try_from(whole()?)
            .ok()
            .filter(|&number| number <= mask(to))?,
        FpExt | FpTrunc => float_bits(ty, float(value)?)?,
        // Going through `f64` would round twice.
        SiToFp if ty == TypeId::FLOAT => (signed(known?, from) as f32).to_bits().into(),
        UiToFp if ty == TypeId::FLOAT => (known? as f32).to_bits().into(),
        SiToFp => float_bits(ty, signed(known?, from) as f64)?,
        UiToFp => float_bits(ty, known? as f64)?,
        _ => return None,
    };
    Some(Val::masked(bits, 0, to))
}

fn float((ty, value): &Typed) -> Option<f64> {
    match *ty {
        TypeId::FLOAT => Some(f32::from_bits(value.known()? as u32).into()),
        TypeId::DOUBLE => Some(f64::from_bits(value.known()? as u64)),
        _ => None,
    }
}

/// The bits of a NaN that is computed are not specified.
pub(super) fn float_bits(ty: TypeId, number: f64) -> Option<u128> {
    match ty {
        _ if number.is_nan() => None,
        TypeId::FLOAT => Some((number as f32).to_bits().into()),
        TypeId::DOUBLE => Some(number.to_bits().into()),
        _ => None,
    }
}

/// An `f64` has bits enough that rounding its result to `f32` gives what `f32` arithmetic would.
fn float_binary(op: BinaryOp, left: &Typed, right: &Typed) -> Option<u128> {
    let (a, b) = float(left).zip(float(right))?;
    let result = match op {
        BinaryOp::FAdd => a + b,
        BinaryOp::FSub => a - b,
        BinaryOp::FMul => a * b,
        BinaryOp::FDiv => a / b,
        BinaryOp::FRem => a % b,
        _ => return None,
    };
    float_bits(left.0, result)
}

fn float_compare(predicate: FloatPredicate, left: f64, right: f64) -> bool {
    use FloatPredicate::*;
    match left.partial_cmp(&right) {
        None => matches!(predicate, True | Uno | Ueq | Une | Ugt | Uge | Ult | Ule),
        Some(Ordering::Less) => matches!(predicate, True | Ord | One | Une | Olt | Ult | Ole | Ule),
        Some(Ordering::Equal) => {
            matches!(predicate, True | Ord | Oeq | Ueq | Oge | Uge | Ole | Ule)
        }
        Some(Ordering::Greater) => {
            matches!(predicate, True | Ord | One | Une | Ogt | Ugt | Oge | Uge)
        }
    }
}
