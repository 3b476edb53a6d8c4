//! Where a laid-out frame's objects are, from which register.
//!
//! MIR gives each object's offset but not the frame's registers, so those are read off the prologue.

use dbgkeep_ir::Module;

use crate::target::{Architecture, Decoder, Move, Root, Target};
use crate::{Frame, Instruction, MachineFunction, Slot, StackObject};

/// A register that addresses the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Base {
    StackPointer,
    FramePointer,
    /// A copy of the stack pointer from before any dynamic allocation.
    Locals,
}

impl Base {
    pub const ALL: [Self; 3] = [Self::StackPointer, Self::FramePointer, Self::Locals];

    pub fn root(self, target: &Target) -> Root {
        [
            target.stack_pointer,
            target.frame_pointer,
            target.base_pointer,
        ][self as usize]
    }
}

/// An address in the frame, counted as MIR counts offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FrameAddress {
    /// Below a gap whose size is only known when the program runs.
    pub is_past_gap: bool,
    pub offset_bytes: i64,
}

impl FrameAddress {
    pub fn plus(self, bytes: i64) -> Self {
        Self {
            offset_bytes: self.offset_bytes.wrapping_add(bytes),
            ..self
        }
    }

    pub fn distance_from(self, base: Self) -> Option<i64> {
        (self.is_past_gap == base.is_past_gap)
            .then(|| self.offset_bytes.wrapping_sub(base.offset_bytes))
    }
}

/// A stack object as a register and an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Placement {
    /// Without its `$`.
    pub register: &'static str,
    pub offset_bytes: i64,
    pub size_bytes: u64,
}

/// The frame of a function that has its prologue.
#[derive(Debug)]
pub struct FrameLayout {
    target: &'static Target,
    frame: Frame,
    /// Each base's value between the prologue and the epilogue, if the function has that base.
    body: [Option<FrameAddress>; 3],
    /// The frame is realigned, or has vectors of unknown length.
    has_gap: bool,
    is_dynamic: bool,
    prefers_frame_pointer: bool,
}

impl FrameLayout {
    pub fn new(module: &Module, function: &MachineFunction, decoder: &Decoder) -> Self {
        let (target, frame) = (decoder.target, &function.frame);
        let prologue = Prologue::read(function, decoder);
        let has_gap = prologue.realigns || frame.objects.iter().any(|object| object.is_scalable);
        let is_dynamic = frame.objects.iter().any(|object| object.is_variable_sized);
        let size_bytes = if frame.uses_red_zone {
            0
        } else {
            frame.size_bytes
        };
        let offset_bytes = (-target.return_address_bytes).wrapping_sub(size_bytes);
        let stack = FrameAddress {
            is_past_gap: has_gap,
            offset_bytes,
        };
        let frame_pointer = prologue.frame_pointer.map(|(stack_bytes, distance)| {
            let known = stack_bytes.map(|offset_bytes| FrameAddress {
                is_past_gap: false,
                offset_bytes,
            });
            known.unwrap_or(stack).plus(distance)
        });
        // AArch64 does not mark the copy to its base pointer as part of the prologue.
        let has_base_pointer = match target.architecture {
            Architecture::X86_64 => prologue.sets_base_pointer,
            Architecture::AArch64 => is_dynamic && (has_gap || frame.local_size_bytes >= 256),
        };
        Self {
            target,
            frame: frame.clone(),
            body: [
                Some(stack),
                frame_pointer,
                has_base_pointer.then_some(stack),
            ],
            has_gap,
            is_dynamic,
            prefers_frame_pointer: has_attribute(module, &function.name, "sanitize_hwaddress"),
        }
    }

    /// The register and offset that LLVM gives an object in debug info.
    pub fn placement(&self, slot: Slot) -> Option<Placement> {
        let object = self.frame.object(slot)?;
        let base = self.preferred_base(object);
        Some(Placement {
            register: self
                .target
                .name(self.target.whole(base.root(self.target)))?,
            offset_bytes: self.address(object)?.distance_from(self.in_body(base)?)?,
            size_bytes: object.size_bytes,
        })
    }

    pub(crate) fn address(&self, object: &StackObject) -> Option<FrameAddress> {
        let is_local = matches!(object.slot, Slot::Local(_)) && !object.saves_callee_register;
        let address = FrameAddress {
            is_past_gap: self.has_gap && is_local,
            offset_bytes: object.offset_bytes,
        };
        (!object.is_scalable && !object.is_variable_sized).then_some(address)
    }

    pub(crate) fn in_body(&self, base: Base) -> Option<FrameAddress> {
        self.body[base as usize]
    }

    pub(crate) fn at_entry(&self) -> FrameAddress {
        FrameAddress {
            is_past_gap: false,
            offset_bytes: -self.target.return_address_bytes,
        }
    }

    /// The base that a register stands for in a debug record. Beside dynamic allocations the stack
    /// pointer addresses no object, so there it is a value like any other.
    pub(crate) fn base_in_record(&self, root: Root) -> Option<Base> {
        let base = Base::ALL
            .into_iter()
            .find(|base| base.root(self.target) == root)?;
        (self.in_body(base).is_some() && !(base == Base::StackPointer && self.is_dynamic))
            .then_some(base)
    }

    pub(crate) fn preferred_base(&self, object: &StackObject) -> Base {
        let below = if self.in_body(Base::Locals).is_some() {
            Base::Locals
        } else {
            Base::StackPointer
        };
        let distance = |base| self.address(object)?.distance_from(self.in_body(base)?);
        let (Some(from_frame), from_below) = (distance(Base::FramePointer), distance(below)) else {
            return below;
        };
        // AArch64's loads reach less far downwards, so it takes the nearer base for a local.
        let has_choice = self.target.architecture == Architecture::AArch64
            && matches!(object.slot, Slot::Local(_))
            && from_frame < 0
            && (!self.is_dynamic || below == Base::Locals)
            && !self.prefers_frame_pointer;
        let is_nearer = from_below.is_some_and(|bytes| bytes <= from_frame.saturating_neg());
        if has_choice && is_nearer {
            below
        } else {
            Base::FramePointer
        }
    }
}

fn has_attribute(module: &Module, function: &str, name: &str) -> bool {
    let function = module
        .find_global(function.as_bytes())
        .and_then(|id| module.global(id).as_function());
    function.is_some_and(|function| module.has_attribute(function.attributes.function, name))
}

/// The instructions of the prologue, with their blocks and places. A funclet has one of its own.
pub(super) fn prologue(
    function: &MachineFunction,
) -> impl Iterator<Item = ((usize, usize), &Instruction)> {
    let blocks = function
        .blocks
        .iter()
        .take_while(|block| !block.is_funclet_entry)
        .enumerate();
    blocks.flat_map(|(index, block)| {
        let setup = block
            .instructions
            .iter()
            .enumerate()
            .filter(|(_, it)| it.is_frame_setup());
        setup.map(move |(offset, instruction)| ((index, offset), instruction))
    })
}

#[derive(Default)]
struct Prologue {
    /// The stack pointer when the frame pointer is set, if known, and the distance between them.
    frame_pointer: Option<(Option<i64>, i64)>,
    sets_base_pointer: bool,
    realigns: bool,
}

impl Prologue {
    fn read(function: &MachineFunction, decoder: &Decoder) -> Self {
        let (target, mut found) = (decoder.target, Self::default());
        let mut stack = Some(-target.return_address_bytes);
        for (_, instruction) in prologue(function) {
            let before = stack;
            stack = stack.filter(|_| {
                decoder
                    .defined(function, instruction)
                    .all(|it| it.root != target.stack_pointer)
            });
            for step in decoder.moves(function, instruction) {
                found.realigns |= matches!(step, Move::Align { .. });
                match step
                    .as_offset()
                    .filter(|&(_, from, _)| from == target.stack_pointer)
                {
                    Some((to, _, bytes)) if to == target.stack_pointer => {
                        stack = before.map(|before| before.wrapping_add(bytes));
                    }
                    Some((to, _, bytes)) if to == target.frame_pointer => {
                        found.frame_pointer = Some((before, bytes))
                    }
                    Some((to, ..)) if to == target.base_pointer => found.sets_base_pointer = true,
                    _ => {}
                }
            }
        }
        found
    }
}
