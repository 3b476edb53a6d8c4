//! Makes up what comes from outside the module: arguments, memory, globals and results.
//!
//! Each is a function of the seed and of a name or an address, never of the order of asking, so
//! two versions of a module meet the same world.

use std::rc::Rc;

use dbgkeep_ir::{AttrSetId, Attribute, AttributeArgument, GlobalId, Module, Type, TypeId};

use super::arithmetic::{float_bits, width};
use super::value::{Val, is_in_range, mask, signed};
use crate::source::{Key, digest, text};

const MOST_NOTES: usize = 6;

#[derive(Clone)]
pub(crate) struct World {
    pub seed: u64,
    /// Numbers that the function compares with, which random ones would seldom hit.
    landmarks: Rc<[i128]>,
    /// The first globals and results that were made up, for the report.
    pub notes: Vec<String>,
}

impl World {
    pub fn new(seed: u64, landmarks: Rc<[i128]>) -> Self {
        Self {
            seed,
            landmarks,
            notes: Vec::new(),
        }
    }

    /// A value for a parameter, if one is found that keeps what its attributes promise.
    pub fn argument(
        &self,
        module: &Module,
        index: usize,
        ty: TypeId,
        attributes: AttrSetId,
    ) -> Option<Val> {
        let mut candidates =
            (0..32).map(|attempt| self.value(module, digest((index, attempt)), ty));
        candidates.find(|value| keeps_promises(module, attributes, ty, value))
    }

    /// Whether the arguments keep what the function's attributes promise.
    pub fn accepts(module: &Module, function: GlobalId, arguments: &[Val]) -> bool {
        let global = module.global(function);
        let declared = global
            .as_function()
            .zip(module.ty(global.value_type).as_function());
        declared.is_some_and(|(function, signature)| {
            let mut parameters = signature.parameters().iter().zip(arguments).enumerate();
            parameters.all(|(index, (&ty, value))| {
                keeps_promises(module, function.attributes.parameter(index), ty, value)
            })
        })
    }

    /// Every other world leaves globals as they are initialised.
    pub(super) fn changes_globals(&self) -> bool {
        self.seed % 2 == 1
    }

    pub(super) fn global(&mut self, module: &Module, name: &[u8], ty: TypeId) -> Val {
        let value = self.value(module, digest(name), ty);
        self.note(module, ty, &value, || format!("{} is", text(name)));
        value
    }

    pub(super) fn result(
        &mut self,
        module: &Module,
        callee: &[u8],
        history: Key,
        ty: TypeId,
    ) -> Val {
        let value = self.value(module, history, ty);
        self.note(module, ty, &value, || format!("{}() returns", text(callee)));
        value
    }

    /// A value as C would write it.
    pub fn describe(module: &Module, ty: TypeId, value: &Val) -> Option<String> {
        let (bits, width) = value.known().zip(width(module, ty))?;
        Some(match ty {
            TypeId::FLOAT => f32::from_bits(bits as u32).to_string(),
            TypeId::DOUBLE => f64::from_bits(bits as u64).to_string(),
            TypeId::I1 => (bits != 0).to_string(),
            _ if module.ty(ty).address_space().is_some() => format!("{bits:#x}"),
            _ => signed(bits, width).to_string(),
        })
    }

    fn note(&mut self, module: &Module, ty: TypeId, value: &Val, subject: impl FnOnce() -> String) {
        if self.notes.len() < MOST_NOTES {
            self.notes.extend(
                Self::describe(module, ty, value).map(|value| format!("{} {value}", subject())),
            );
        }
    }

    fn value(&self, module: &Module, purpose: Key, ty: TypeId) -> Val {
        let Some(width) = width(module, ty) else {
            return Val::Unknown;
        };
        let random = digest((self.seed, purpose));
        let (choice, rest) = (random % 8, i128::from(random >> 3));
        // The first worlds have small numbers, which make the clearest reports.
        let integer = match choice {
            0 | 1 => rest % 3,
            2 | 3 if !self.landmarks.is_empty() => self.landmarks
                [(rest / 3) as usize % self.landmarks.len()]
            .wrapping_add(rest % 3 - 1),
            _ if self.seed < 8 => rest % 100,
            4 => -(rest % 100),
            5 => rest % (1 << 17),
            6 => i128::from(digest(random)),
            _ => rest % 1000,
        };
        match module.ty(ty) {
            Type::Pointer { .. } => Val::of(pointer(random).into()),
            Type::Float(_) => float_bits(ty, integer as f64 / 4.0).into(),
            _ => Val::masked(integer as u128, 0, width),
        }
    }
}

/// The eight bytes at an address of the caller's memory. They cannot depend on the type that reads
/// them, which a pass may change, so they are shaped to make sense as several.
pub(super) fn word(seed: u64, address: u64) -> u64 {
    let random = digest((seed, address));
    match random % 8 {
        0 => 0,
        1 | 2 => (random >> 8) % 40,
        3 | 4 => (((random >> 8) % 40) << 32) | ((random >> 32) % 40),
        5 => random,
        _ => pointer(random),
    }
}

/// Far from any other, and aligned for anything.
fn pointer(random: u64) -> u64 {
    0x7000_0000_0000 | (random >> 16 & 0xfff_ffff) << 16
}

/// Whether a value has what `nonnull` and `range` say of it.
pub(super) fn keeps_promises(
    module: &Module,
    attributes: AttrSetId,
    ty: TypeId,
    value: &Val,
) -> bool {
    let (Some(bits), Some(width)) = (value.known(), width(module, ty)) else {
        return true;
    };
    let bound = |argument: &AttributeArgument| {
        let AttributeArgument::Words { words, .. } = argument else {
            return None;
        };
        Some(
            str::from_utf8(module.text(*words.last()?))
                .ok()?
                .parse::<i128>()
                .ok()? as u128
                & mask(width),
        )
    };
    module.attributes(attributes).all(|attribute| {
        match (attribute.name().map(|name| module.text(name)), attribute) {
            (Some(b"nonnull" | b"dereferenceable"), _) => bits != 0,
            (Some(b"range"), Attribute::Arguments(_, bounds)) => {
                match bounds.iter().filter_map(bound).collect::<Vec<_>>()[..] {
                    [start, end] => is_in_range(bits, start, end),
                    _ => true,
                }
            }
            _ => true,
        }
    })
}
