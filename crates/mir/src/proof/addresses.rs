//! Which registers hold known stack addresses, and which addresses are spill slots.

use smallvec::SmallVec;

use crate::target::{Address, Decoder, Move, Register, Root};
use crate::{Cfg, Instruction, MachineFunction, Slot, StackObject};

/// What a stack address is counted from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Anchor {
    /// The stack pointer at entry.
    Entry,
    /// The stack pointer after a step of the prologue that we cannot follow.
    Realigned,
}

pub(super) type StackAddress = (Anchor, i64);

type Facts = SmallVec<[(Root, StackAddress); 4]>;

pub(super) struct Addresses {
    /// For each block, what is known after so many instructions, wherever that changes.
    facts: Vec<Vec<(usize, Facts)>>,
    /// The registers that address the frame, as they are once the prologue is done.
    frame_registers: Facts,
    /// By index in the frame's objects.
    objects: Vec<Option<StackAddress>>,
    /// With their sizes in bytes, sorted.
    spill_slots: Vec<(StackAddress, u64)>,
}

impl Addresses {
    pub fn new(function: &MachineFunction, decoder: &Decoder, cfg: &Cfg) -> Self {
        let target = decoder.target;
        let start = Facts::from_slice(&[(target.stack_pointer, (Anchor::Entry, 0))]);
        let mut facts: Vec<Vec<(usize, Facts)>> = vec![Vec::new(); function.blocks.len()];
        cfg.settle(|block| {
            let exits = cfg
                .predecessors(block)
                .iter()
                .filter_map(|&from| facts[from].last());
            let mut sides = exits
                .chain(facts[block].first())
                .map(|it| &it.1)
                .chain((block == 0).then_some(&start));
            let mut known = sides.next().cloned().unwrap_or_default();
            sides.for_each(|side| known.retain(|fact| side.contains(fact)));
            let mut track = vec![(0, known.clone())];
            for (done, instruction) in (1..).zip(&function.blocks[block].instructions) {
                let after = step(function, decoder, instruction, &known);
                if after != known {
                    known = after;
                    track.push((done, known.clone()));
                }
            }
            std::mem::replace(&mut facts[block], track) != facts[block]
        });
        let mut addresses = Self {
            facts,
            frame_registers: start,
            objects: Vec::new(),
            spill_slots: Vec::new(),
        };
        addresses.find_frame(function, decoder);
        addresses
    }

    pub fn at(&self, (block, done): Point, root: Root) -> Option<StackAddress> {
        let track = &self.facts[block];
        find(
            &track[..track.partition_point(|&(after, _)| after <= done)]
                .last()?
                .1,
            root,
        )
    }

    pub fn of(&self, point: Point, address: Address) -> Option<StackAddress> {
        self.at(point, address.base.root)
            .map(|base| add(base, address.offset_bytes))
    }

    /// What a register means in a record that was made from a frame index.
    pub fn in_record(&self, root: Root) -> Option<StackAddress> {
        find(&self.frame_registers, root)
    }

    pub fn of_slot(&self, function: &MachineFunction, slot: Slot) -> Option<StackAddress> {
        self.objects[function.frame.index_of(slot)?]
    }

    /// The size in bytes of the spill slot that starts here. No other store can reach one.
    pub fn spill_slot_at(&self, address: StackAddress) -> Option<u64> {
        let index = self
            .spill_slots
            .binary_search_by_key(&address, |slot| slot.0)
            .ok()?;
        Some(self.spill_slots[index].1)
    }

    /// AArch64 sets its base pointer by a copy that has no flag, and no location either.
    fn unmarked_base_pointer(
        &self,
        function: &MachineFunction,
        decoder: &Decoder,
    ) -> Option<StackAddress> {
        let root = decoder.target.base_pointer;
        function
            .blocks
            .iter()
            .enumerate()
            .find_map(|(block, each)| {
                let sets_it = |it: &Instruction| {
                    it.location.is_none() && decoder.defined(function, it).any(|it| it.root == root)
                };
                self.at(
                    (block, each.instructions.iter().position(sets_it)? + 1),
                    root,
                )
            })
    }

    fn find_frame(&mut self, function: &MachineFunction, decoder: &Decoder) {
        let (target, frame) = (decoder.target, &function.frame);
        let blocks = function
            .blocks
            .iter()
            .enumerate()
            .take_while(|(_, block)| !block.is_funclet_entry);
        let mut set_up = SmallVec::<[Root; 8]>::from_slice(&[target.stack_pointer]);
        for (block, each) in blocks {
            for (done, instruction) in (1..)
                .zip(&each.instructions)
                .filter(|(_, it)| it.is_frame_setup())
            {
                set_up.extend(
                    decoder
                        .defined(function, instruction)
                        .map(|register| register.root),
                );
                let bases = [
                    target.stack_pointer,
                    target.frame_pointer,
                    target.base_pointer,
                ]
                .into_iter();
                let known = bases.filter_map(|root| Some((root, self.at((block, done), root)?)));
                self.frame_registers = known.filter(|(root, _)| set_up.contains(root)).collect();
            }
        }
        let bottom = self.in_record(target.stack_pointer);
        let size_bytes = if frame.uses_red_zone {
            0
        } else {
            frame.size_bytes
        };
        let address = |object: &StackObject| {
            let from_entry = object
                .offset_bytes
                .wrapping_add(target.return_address_bytes);
            let is_incoming = matches!(object.slot, Slot::Fixed(_)) || object.saves_callee_register;
            match bottom? {
                _ if object.is_scalable => None,
                (Anchor::Realigned, _) if is_incoming => Some((Anchor::Entry, from_entry)),
                bottom => Some(add(bottom, from_entry.wrapping_add(size_bytes))),
            }
        };
        self.objects = frame.objects.iter().map(address).collect();
        let spills = frame
            .objects
            .iter()
            .zip(&self.objects)
            .filter(|(it, _)| it.is_spill_slot && !it.saves_callee_register);
        self.spill_slots = spills
            .filter_map(|(object, address)| Some(((*address)?, object.size_bytes)))
            .collect();
        self.spill_slots.sort_unstable();
        if frame.objects.iter().any(|object| object.is_variable_sized) {
            let base = self
                .unmarked_base_pointer(function, decoder)
                .filter(|&base| Some(base) == bottom);
            self.frame_registers
                .extend(base.map(|address| (target.base_pointer, address)));
            self.frame_registers
                .retain(|fact| fact.0 != target.stack_pointer);
        }
    }
}

pub(super) fn add((anchor, offset): StackAddress, bytes: i64) -> StackAddress {
    (anchor, offset.wrapping_add(bytes))
}

fn find(facts: &Facts, root: Root) -> Option<StackAddress> {
    facts.iter().find(|fact| fact.0 == root).map(|fact| fact.1)
}

fn step(
    function: &MachineFunction,
    decoder: &Decoder,
    instruction: &Instruction,
    before: &Facts,
) -> Facts {
    let (target, mut after) = (decoder.target, before.clone());
    if decoder.opcode(instruction).is_meta {
        return after;
    }
    if let Some(mask) = decoder.mask(function, instruction) {
        after.retain(|fact| {
            mask.preserves(Register {
                size_bits: 64,
                ..target.whole(fact.0)
            })
        });
    }
    let mut moves_stack = false;
    for register in decoder.defined(function, instruction) {
        after.retain(|fact| fact.0 != register.root);
        moves_stack |= register.root == target.stack_pointer;
    }
    for (to, from, bytes) in decoder
        .moves(function, instruction)
        .into_iter()
        .filter_map(Move::as_offset)
    {
        after.retain(|fact| fact.0 != to);
        after.extend(find(before, from).map(|address| (to, add(address, bytes))));
    }
    if moves_stack && instruction.is_frame_setup() && find(&after, target.stack_pointer).is_none() {
        after.retain(|fact| fact.1.0 != Anchor::Realigned);
        after.push((target.stack_pointer, (Anchor::Realigned, 0)));
    }
    after.sort_unstable();
    after
}

/// A block, and how many of its instructions have run.
pub(super) type Point = (usize, usize);
