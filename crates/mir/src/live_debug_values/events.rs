//! Turns instructions into the few things that they can do to places and cells.

use smallvec::SmallVec;

use super::places::{Bits, Container, Home, Lane, Lanes, Place, Places};
use super::records::Records;
use crate::target::{Address, Decoder, Mask, Move, Register};
use crate::{Block, Instruction, Kind, MachineFunction, SlotAccess};

#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    Copy {
        to: Place,
        from: Place,
    },
    /// The container is written to, and these lanes get unknown values.
    Write(Container, Lanes),
    /// A store that says nothing of where it goes.
    WriteAnySlot,
    /// Applies one of [`Events::masks`].
    Call(u32),
    /// An exception leaves the block here.
    Throw,
    /// An index into the definitions.
    Define(u32),
    /// An index into the records.
    Assign(u32),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Event {
    /// The instruction's place in its block.
    pub index: u32,
    pub action: Action,
}

#[derive(Default)]
pub(super) struct Events {
    all: Vec<Event>,
    block_ends: Vec<usize>,
    /// For each register mask, the containers that it does not wholly preserve, and the lanes lost.
    pub masks: Vec<Vec<(Container, Lanes)>>,
}

impl Events {
    pub fn new(
        function: &MachineFunction,
        decoder: &Decoder,
        places: &Places,
        records: &Records,
    ) -> Self {
        let lanes = records.lanes;
        let mut builder = Builder {
            function,
            decoder,
            places,
            lanes,
            index: 0,
            masks: Vec::new(),
            events: Self::default(),
        };
        let mut assignments = (0..).zip(&records.records).peekable();
        let mut definitions = (0..).zip(&records.definitions).peekable();
        let has_landing_pads = function.blocks.iter().any(|block| block.is_landing_pad);
        for (number, block) in (0..).zip(&function.blocks) {
            let thrower = has_landing_pads
                .then(|| last_call(block, decoder))
                .flatten();
            // What a bundle's head defines is only there when the bundle ends.
            let mut deferred = SmallVec::<[u32; 2]>::new();
            for (index, instruction) in block.instructions.iter().enumerate() {
                builder.index = index as u32;
                let point = (number, builder.index);
                if instruction.kind == Kind::Code {
                    builder.instruction(instruction);
                }
                if thrower == Some(index) {
                    builder.push(Action::Throw);
                }
                let continues = block
                    .instructions
                    .get(index + 1)
                    .is_some_and(Instruction::is_bundled);
                while let Some((id, _)) = definitions.next_if(|(_, it)| it.point == point) {
                    match continues && !instruction.is_bundled() {
                        true => deferred.push(id),
                        false => builder.push(Action::Define(id)),
                    }
                }
                if !continues {
                    deferred
                        .drain(..)
                        .for_each(|id| builder.push(Action::Define(id)));
                }
                if let Some((id, _)) = assignments.next_if(|(_, it)| it.point == point) {
                    builder.push(Action::Assign(id));
                }
            }
            builder.events.block_ends.push(builder.events.all.len());
        }
        builder.events
    }

    pub fn of(&self, block: usize) -> &[Event] {
        let start = block
            .checked_sub(1)
            .map_or(0, |previous| self.block_ends[previous]);
        &self.all[start..self.block_ends[block]]
    }
}

fn last_call(block: &Block, decoder: &Decoder) -> Option<usize> {
    block
        .instructions
        .iter()
        .rposition(|instruction| decoder.opcode(instruction).is_call)
}

struct Builder<'a> {
    function: &'a MachineFunction,
    decoder: &'a Decoder,
    places: &'a Places,
    lanes: Lanes,
    index: u32,
    masks: Vec<Mask<'a>>,
    events: Events,
}

impl<'a> Builder<'a> {
    fn push(&mut self, action: Action) {
        self.events.all.push(Event {
            index: self.index,
            action,
        });
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let (function, decoder) = (self.function, self.decoder);
        if decoder.opcode(instruction).is_meta {
            return;
        }
        let first = self.events.all.len();
        if let Some(mask) = decoder.mask(function, instruction) {
            let id = self.mask_id(mask);
            self.push(Action::Call(id));
        }
        self.moves(instruction);
        for register in decoder.defined(function, instruction) {
            if let Some(container) = self.places.of_root(register.root) {
                self.write(
                    container,
                    register.offset_bits.into(),
                    register.end_bits().into(),
                    first,
                );
            }
        }
        for store in function
            .slot_accesses(instruction)
            .iter()
            .filter(|access| access.stores)
        {
            if let Some(container) = self.places.of_slot(function, store.slot) {
                let start = store.offset_bytes.saturating_mul(8);
                let end = store
                    .size_bits
                    .map_or(i64::MAX, |bits| start.saturating_add(bits.into()));
                self.write(container, start, end, first);
            }
        }
    }

    /// Loses the lanes that overlap these bits, but for those that the events from `first` copy to.
    fn write(&mut self, container: Container, start_bits: i64, end_bits: i64, first: usize) {
        let mut lanes = self.lanes.overlapping(start_bits, end_bits);
        for event in &self.events.all[first..] {
            match event.action {
                Action::Copy { to, .. } if to.container() == container => {
                    lanes = lanes.without(to.lane())
                }
                _ => {}
            }
        }
        self.push(Action::Write(container, lanes));
    }

    fn moves(&mut self, instruction: &Instruction) {
        let (places, accesses) = (self.places, self.function.slot_accesses(instruction));
        let moves = self.decoder.moves(self.function, instruction);
        let is_pair = moves
            .iter()
            .filter(|it| matches!(it, Move::Load { .. } | Move::Store { .. }))
            .count()
            > 1;
        let register = |register: Register| places.of_register(register);
        for step in moves {
            let slot = |address, size_bits: u16, stores| {
                let container = self.accessed_slot(accesses, address, is_pair, stores)?;
                Some(Bits {
                    container,
                    offset_bits: 0,
                    size_bits: size_bits.into(),
                })
            };
            let (to, from) = match step {
                Move::Copy { to, from } => (register(to), register(from)),
                Move::Load { to, address } => (register(to), slot(address, to.size_bits, false)),
                Move::Store { address, .. } if !instruction.flags.has_memory_operands => {
                    if self.may_hit_slot(instruction, address) {
                        self.push(Action::WriteAnySlot);
                    }
                    continue;
                }
                Move::Store {
                    from: Some(from),
                    address,
                    ..
                } => (slot(address, from.size_bits, true), register(from)),
                _ => continue,
            };
            if let Some((to, from)) = to.zip(from) {
                self.copy(to, from);
            }
        }
    }

    /// The spill slot whose start a load or store accesses.
    fn accessed_slot(
        &self,
        accesses: &[SlotAccess],
        address: Option<Address>,
        is_pair: bool,
        stores: bool,
    ) -> Option<Container> {
        let mut slots = accesses
            .iter()
            .filter(|it| it.stores == stores && it.offset_bytes == 0);
        let container = |access: &SlotAccess| self.places.of_slot(self.function, access.slot);
        if !is_pair {
            return container(slots.next().filter(|_| accesses.len() == 1)?);
        }
        // A pair's memory operands are in no particular order.
        let (layout, address) = (&self.places.layout, address?);
        let start = layout
            .in_body(layout.base_in_record(address.base.root)?)?
            .plus(address.offset_bytes);
        let found = self.places.slot_at(start)?.container;
        slots
            .any(|access| container(access) == Some(found))
            .then_some(found)
    }

    /// For a store without memory operands. Pushes go below every slot.
    fn may_hit_slot(&self, instruction: &Instruction, address: Option<Address>) -> bool {
        let is_base =
            |register: Register| self.places.layout.base_in_record(register.root).is_some();
        let mut operands = self.function.operands(instruction).iter();
        let uses_base = match address {
            Some(address) => is_base(address.base),
            None => operands.any(|&operand| self.decoder.register(operand).is_some_and(is_base)),
        };
        let stack_pointer = self.places.target.stack_pointer;
        let pushes = self
            .decoder
            .defined(self.function, instruction)
            .any(|it| it.root == stack_pointer);
        uses_base && !pushes && !instruction.is_frame_setup()
    }

    fn copy(&mut self, to: Bits, from: Bits) {
        for lane in self.lanes.iter() {
            let (start, size_bits) = (u64::from(lane.offset_bits()), u64::from(lane.size_bits()));
            let within = start
                .checked_sub(to.offset_bits)
                .filter(|within| within + size_bits <= to.size_bits);
            let source =
                within.and_then(|within| Lane::exactly(from.offset_bits + within, size_bits));
            if let Some(source) = source.filter(|&source| self.lanes.contains(source)) {
                self.push(Action::Copy {
                    to: to.container.place(lane),
                    from: from.container.place(source),
                });
            }
        }
    }

    fn mask_id(&mut self, mask: Mask<'a>) -> u32 {
        let known = self.masks.iter().position(|&other| other == mask);
        known.unwrap_or_else(|| {
            let lost = self.places.homes().filter_map(|(container, home)| {
                let Home::Register(root) = home else {
                    return None;
                };
                let is_lost = |lane: Lane| {
                    !mask.preserves(Register {
                        root,
                        offset_bits: lane.offset_bits(),
                        size_bits: lane.size_bits(),
                    })
                };
                (!mask.preserves(self.places.target.whole(root)))
                    .then(|| (container, self.lanes.filter(is_lost)))
            });
            self.events.masks.push(lost.collect());
            self.masks.push(mask);
            self.masks.len() - 1
        }) as u32
    }
}
