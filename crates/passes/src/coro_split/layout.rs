//! Gives each field its place in the frame.
//!
//! Code that only has a handle relies on the start: the resume function, the destroy function,
//! and then the promise at its own alignment. The rest is ours to arrange.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use dbgkeep_ir::{Align, Module, Value};

use super::ir::pointer_layout;
use super::policy::Policy;
use super::prepare::Coroutine;
use super::shape::Refusal;
use super::slot::{Need, Slot};
use super::spill::Spill;

/// No target can address more, and sums of such sizes do not overflow in bits.
const MAX_FRAME_BYTES: u64 = 1 << 56;

pub(super) struct Frame {
    pub size_bytes: u64,
    pub align: Align,
    pub index_offset_bytes: u64,
}

/// Slots that are never alive at the same time.
struct Field {
    size_bytes: u64,
    align: Align,
    slots: Vec<usize>,
    /// The first and last places of their lifetimes. It is empty if the field is not to be shared.
    lifetimes: BTreeMap<u32, u32>,
}

pub(super) fn lay_out(
    module: &Module,
    coroutine: &Coroutine,
    slots: &mut [Slot],
    spills: &mut [Spill],
) -> Result<Frame, Refusal> {
    let pointer = pointer_layout(module);
    let index = module
        .layout_of(coroutine.index_type)
        .expect("an integer has a size");
    let sizes = slots
        .iter()
        .filter(|it| it.need != Need::Stack)
        .map(|it| it.size_bytes);
    let mut sizes = sizes.chain(spills.iter().map(|spill| Some(spill.size_bytes)));
    let total = sizes.try_fold(0_u64, |sum, size| sum.checked_add(size?));
    total
        .filter(|&bytes| bytes < MAX_FRAME_BYTES)
        .ok_or(Refusal::Unsized)?;

    let mut space = Space {
        end: 2 * pointer.alloc_bytes,
        align: pointer.align,
        holes: Vec::new(),
    };
    let promise = coroutine.shape.promise.map(Value::from);
    if let Some(slot) = slots.iter_mut().find(|slot| Some(slot.root) == promise) {
        slot.offset_bytes = Some(space.take(size_of(slot), slot.align));
    }
    let spill_bytes: u64 = spills.iter().map(|spill| spill.size_bytes).sum();
    let fixed_bytes = space.end + index.alloc_bytes + spill_bytes;
    let mut fields = choose_fields(slots, coroutine.policy, fixed_bytes, pointer.alloc_bytes);
    let mut index_offset_bytes = 0;
    let mut offsets = vec![0; fields.len()];
    let of_fields = fields
        .iter()
        .zip(&mut offsets)
        .map(|(it, to)| (it.size_bytes, it.align, to));
    let of_spills = spills
        .iter_mut()
        .map(|it| (it.size_bytes, it.align, &mut it.offset_bytes));
    let of_index = (index.alloc_bytes, index.align, &mut index_offset_bytes);
    let mut requests: Vec<_> = of_fields.chain(of_spills).chain([of_index]).collect();
    requests.sort_by_key(|&(_, align, _)| Reverse(align));
    for (size_bytes, align, offset_bytes) in requests {
        *offset_bytes = space.take(size_bytes, align);
    }
    for (field, offset_bytes) in fields.drain(..).zip(offsets) {
        let needs_fence = field.needs_fence(module, slots);
        for number in field.slots {
            (slots[number].offset_bytes, slots[number].needs_fence) =
                (Some(offset_bytes), needs_fence);
        }
    }
    let size_bytes = space.end.next_multiple_of(pointer.align.bytes());
    Ok(Frame {
        size_bytes,
        align: space.align,
        index_offset_bytes,
    })
}

/// Slots that only a debugger wants may grow the frame by a third. The small ones come first.
fn choose_fields(slots: &[Slot], policy: Policy, fixed_bytes: u64, word_bytes: u64) -> Vec<Field> {
    let with_need = |need| {
        let numbered = slots.iter().enumerate();
        numbered
            .filter(move |(_, slot)| slot.need == need && !slot.is_in_frame())
            .collect::<Vec<_>>()
    };
    let (mut required, mut wanted) = (with_need(Need::Required), with_need(Need::Wanted));
    required.sort_by_key(|(_, slot)| Reverse(size_of(slot)));
    wanted.sort_by_key(|(_, slot)| size_of(slot));
    let mut fields = Vec::new();
    for (number, slot) in required {
        if !share(&mut fields, number, slot, policy) {
            fields.push(Field::new(number, slot, policy));
        }
    }
    let mut used_bytes = fixed_bytes + fields.iter().map(|field| field.size_bytes).sum::<u64>();
    let limit_bytes = used_bytes.div_ceil(word_bytes) * 4 / 3 * word_bytes;
    let max_align = fields
        .iter()
        .map(|field| field.align.bytes())
        .fold(2 * word_bytes, u64::max);
    for (number, slot) in wanted
        .into_iter()
        .filter(|(_, it)| it.align.bytes() <= max_align)
    {
        if !share(&mut fields, number, slot, policy) && used_bytes + size_of(slot) <= limit_bytes {
            used_bytes += size_of(slot);
            fields.push(Field::new(number, slot, policy));
        }
    }
    fields
}

/// Adds the slot to a field that is large enough and free while the slot lives, if there is one.
fn share(fields: &mut [Field], number: usize, slot: &Slot, policy: Policy) -> bool {
    let Some((first, last)) = shareable_lifetime(slot, policy) else {
        return false;
    };
    let is_free = |field: &&mut Field| {
        let mut earlier = field.lifetimes.range(..=last);
        size_of(slot) <= field.size_bytes
            && !field.lifetimes.is_empty()
            && earlier.next_back().is_none_or(|(_, &end)| end < first)
    };
    fields.iter_mut().find(is_free).is_some_and(|field| {
        field.align = field.align.max(slot.align);
        field.slots.push(number);
        field.lifetimes.insert(first, last);
        true
    })
}

fn shareable_lifetime(slot: &Slot, policy: Policy) -> Option<(u32, u32)> {
    let may_share = policy != Policy::Unoptimised && !slot.is_written_early;
    slot.lifetime
        .filter(|_| may_share)
        .map(|lifetime| (lifetime.first, lifetime.last))
}

/// An empty object takes a byte, so that its address is its own.
fn size_of(slot: &Slot) -> u64 {
    slot.size_bytes.expect("sizes were checked").max(1)
}

impl Field {
    fn new(number: usize, slot: &Slot, policy: Policy) -> Self {
        Self {
            size_bytes: size_of(slot),
            align: slot.align,
            slots: vec![number],
            lifetimes: shareable_lifetime(slot, policy).into_iter().collect(),
        }
    }

    /// Type-based alias analysis takes objects of different types to be apart, and may reorder the
    /// last read of one with the first write of the next. It is not asked where offsets are plain.
    fn needs_fence(&self, module: &Module, slots: &[Slot]) -> bool {
        let members = || self.slots.iter().map(|&number| &slots[number]);
        let ty = slots[self.slots[0]].ty;
        let is_one_class = module.struct_body(ty).is_some() && members().all(|it| it.ty == ty);
        let is_plain = |slot: &Slot| {
            size_of(slot) == 1
                || slot
                    .trace
                    .accesses
                    .iter()
                    .all(|access| access.bytes.is_some())
        };
        self.slots.len() > 1 && !is_one_class && !members().all(is_plain)
    }
}

/// The frame's bytes, handed out first-fit.
struct Space {
    end: u64,
    align: Align,
    holes: Vec<Range<u64>>,
}

impl Space {
    fn take(&mut self, size_bytes: u64, align: Align) -> u64 {
        self.align = self.align.max(align);
        let aligned = |offset: u64| offset.next_multiple_of(align.bytes());
        let fits = |hole: &Range<u64>| aligned(hole.start) + size_bytes <= hole.end;
        let free = match self.holes.iter().position(fits) {
            Some(hole) => self.holes.remove(hole),
            None => self.end..aligned(self.end) + size_bytes,
        };
        let start = aligned(free.start);
        self.end = self.end.max(free.end);
        let rests = [free.start..start, start + size_bytes..free.end];
        self.holes
            .extend(rests.into_iter().filter(|rest| !rest.is_empty()));
        start
    }
}
