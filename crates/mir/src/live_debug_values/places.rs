//! Numbers everything that can hold a value.
//!
//! A *container* is a whole register, a spill slot, or a register as it was at entry. A *place* is
//! one *lane* of it: its low 32 bits, say. Lanes are followed apart, so a 32-bit copy carries a
//! 32-bit variable and not a 64-bit one.

use crate::frame::{Base, FrameAddress, FrameLayout};
use crate::target::{Decoder, Register, Root, Target};
use crate::{Kind, MachineFunction, Slot};

/// Offset and size in bits. The second is `$ah`'s, and the 80 bits are an x87 register's.
const LANES: [(u16, u16); 9] = [
    (0, 8),
    (8, 8),
    (0, 16),
    (0, 32),
    (0, 64),
    (0, 80),
    (0, 128),
    (0, 256),
    (0, 512),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Lane(u8);

impl Lane {
    pub const LOW_BYTE: Self = Self(0);

    pub fn exactly(offset_bits: u64, size_bits: u64) -> Option<Self> {
        let is_it =
            |&(offset, size): &(u16, u16)| (offset_bits, size_bits) == (offset.into(), size.into());
        LANES.iter().position(is_it).map(|index| Self(index as u8))
    }

    pub fn offset_bits(self) -> u16 {
        LANES[usize::from(self.0)].0
    }

    pub fn size_bits(self) -> u16 {
        LANES[usize::from(self.0)].1
    }
}

/// A set of lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Lanes(u16);

impl Lanes {
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Lane> {
        let rests = std::iter::successors(Some(self.0), |rest| Some(rest & rest.wrapping_sub(1)));
        rests
            .take_while(|&rest| rest != 0)
            .map(|rest| Lane(rest.trailing_zeros() as u8))
    }

    pub fn with(self, lane: Lane) -> Self {
        Self(self.0 | 1 << lane.0)
    }

    pub fn without(self, lane: Lane) -> Self {
        Self(self.0 & !(1 << lane.0))
    }

    pub fn contains(self, lane: Lane) -> bool {
        self.0 >> lane.0 & 1 == 1
    }

    pub fn filter(self, keeps: impl Fn(Lane) -> bool) -> Self {
        self.iter()
            .filter(|&lane| keeps(lane))
            .fold(Self(0), Self::with)
    }

    pub fn overlapping(self, start_bits: i64, end_bits: i64) -> Self {
        self.filter(|lane| {
            let start = i64::from(lane.offset_bits());
            start < end_bits && start_bits < start + i64::from(lane.size_bits())
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Container(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Place(pub u32);

impl Container {
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn place(self, lane: Lane) -> Place {
        Place(self.0 << 4 | u32::from(lane.0))
    }
}

impl Place {
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn container(self) -> Container {
        Container(self.0 >> 4)
    }

    pub fn lane(self) -> Lane {
        Lane(self.0 as u8 & 15)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Home {
    Register(Root),
    /// The register's value when the function was entered. Nothing overwrites it.
    Entry(Root),
    Slot {
        address: FrameAddress,
        base: Base,
    },
}

/// Some bits of a container.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bits {
    pub container: Container,
    pub offset_bits: u64,
    pub size_bits: u64,
}

pub(super) struct Places {
    pub target: &'static Target,
    pub layout: FrameLayout,
    homes: Vec<Home>,
    of_root: Vec<Option<Container>>,
    /// By index in the frame's objects.
    of_object: Vec<Option<Container>>,
    /// Each spill slot's address and size in bytes, sorted.
    by_address: Vec<(FrameAddress, u64, Container)>,
}

impl Places {
    pub fn new(function: &MachineFunction, decoder: &Decoder, layout: FrameLayout) -> Self {
        let target = decoder.target;
        let (mut homes, mut of_root) = (Vec::new(), vec![None; target.root_count()]);
        let mut add = |home| {
            homes.push(home);
            Container(homes.len() as u32 - 1)
        };
        let bases = Base::ALL.map(|base| base.root(target));
        for root in decoder
            .roots()
            .chain(bases)
            .filter(|&root| Some(root) != target.zero)
        {
            of_root[root.index()].get_or_insert_with(|| add(Home::Register(root)));
        }
        for root in argument_roots(function, decoder).filter(|root| of_root[root.index()].is_some())
        {
            add(Home::Entry(root));
        }
        let (mut of_object, mut by_address) = (Vec::new(), Vec::new());
        for object in &function.frame.objects {
            // A saved register holds a value of the caller's.
            let address = layout
                .address(object)
                .filter(|_| object.is_spill_slot && !object.saves_callee_register);
            let container = address.map(|address| {
                add(Home::Slot {
                    address,
                    base: layout.preferred_base(object),
                })
            });
            by_address.extend(
                address
                    .zip(container)
                    .map(|(address, it)| (address, object.size_bytes, it)),
            );
            of_object.push(container);
        }
        by_address.sort_by_key(|&(address, ..)| address);
        Self {
            target,
            layout,
            homes,
            of_root,
            of_object,
            by_address,
        }
    }

    pub fn container_count(&self) -> usize {
        self.homes.len()
    }

    pub fn homes(&self) -> impl Iterator<Item = (Container, Home)> {
        (0..).map(Container).zip(self.homes.iter().copied())
    }

    #[inline]
    pub fn home(&self, container: Container) -> Home {
        self.homes[container.index()]
    }

    #[inline]
    pub fn of_root(&self, root: Root) -> Option<Container> {
        self.of_root[root.index()]
    }

    pub fn of_base(&self, base: Base) -> Container {
        self.of_root(base.root(self.target))
            .expect("every base has a container")
    }

    pub fn of_register(&self, register: Register) -> Option<Bits> {
        let (offset_bits, size_bits) = (register.offset_bits.into(), register.size_bits.into());
        Some(Bits {
            container: self.of_root(register.root)?,
            offset_bits,
            size_bits,
        })
    }

    pub fn of_slot(&self, function: &MachineFunction, slot: Slot) -> Option<Container> {
        self.of_object[function.frame.index_of(slot)?]
    }

    /// The whole spill slot that starts at an address.
    pub fn slot_at(&self, address: FrameAddress) -> Option<Bits> {
        let index = self
            .by_address
            .binary_search_by_key(&address, |&(address, ..)| address)
            .ok()?;
        let (_, size_bytes, container) = self.by_address[index];
        Some(Bits {
            container,
            offset_bits: 0,
            size_bits: size_bytes.saturating_mul(8),
        })
    }

    pub fn slots(&self) -> impl Iterator<Item = Container> {
        self.by_address.iter().map(|&(.., container)| container)
    }
}

/// The usual argument registers, and any other that a record names before the first instruction.
fn argument_roots(function: &MachineFunction, decoder: &Decoder) -> impl Iterator<Item = Root> {
    let target = decoder.target;
    let entry = function
        .blocks
        .iter()
        .take(1)
        .flat_map(|block| &block.instructions);
    let named = entry
        .take_while(|it| it.kind != Kind::Code)
        .flat_map(|it| function.operands(it));
    let mut roots: Vec<Root> = named
        .filter_map(|&it| Some(decoder.register(it)?.root))
        .collect();
    roots.retain(|&root| root != target.stack_pointer && root != target.frame_pointer);
    roots.extend(&target.arguments);
    roots.sort_unstable();
    roots.dedup();
    roots.into_iter()
}
