//! Objects that only the source is known to have: its stack, its constants, and allocations that the
//! optimiser removed. Their addresses are *synthetic*: no program can have them.

/// The top bits of a synthetic address. Below them come a run's number, an arena's, and an offset.
const TAG: u64 = 0xdb9e;
const MAX_ARENA_BYTES: usize = 1 << 28;
/// Between two objects, so that the end of one is not the start of the next.
const GUARD_BYTES: usize = 8;

/// A byte's value, and which of its bits are missing. Where all are, the value says why.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Byte {
    pub value: u8,
    pub missing: u8,
}

impl Byte {
    pub const UNKNOWN: Self = Self::absent(0);
    pub const UNASSIGNED: Self = Self::absent(1);
    const GUARD: Self = Self::absent(2);

    const fn absent(value: u8) -> Self {
        Self {
            value,
            missing: u8::MAX,
        }
    }

    pub const fn of(value: u8) -> Self {
        Self { value, missing: 0 }
    }

    pub fn known(self) -> Option<u8> {
        (self.missing == 0).then_some(self.value)
    }

    /// Whether it is known to be something else.
    pub fn contradicts(self, other: u8) -> bool {
        (self.value ^ other) & !self.missing != 0
    }
}

/// Eight bytes that are all known.
pub fn word_of(bytes: &[Byte]) -> Option<u64> {
    let bytes: &[Byte; 8] = bytes.try_into().ok()?;
    (bytes.iter().all(|it| it.missing == 0)).then(|| u64::from_le_bytes(bytes.map(|it| it.value)))
}

pub fn bytes_of(word: u64) -> [Byte; 8] {
    word.to_le_bytes().map(Byte::of)
}

pub fn is_synthetic(address: u64) -> bool {
    address >> 48 == TAG
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Object {
    pub start: u64,
    pub size_bytes: u64,
    pub align_bytes: u64,
}

#[derive(Clone)]
pub struct Arena {
    base: u64,
    bytes: Vec<Byte>,
    objects: Vec<Object>,
}

impl Arena {
    /// Arenas with different numbers share no address.
    pub fn new(number: u16) -> Self {
        Self {
            base: TAG << 48 | u64::from(number) << 32,
            bytes: vec![Byte::GUARD; GUARD_BYTES],
            objects: Vec::new(),
        }
    }

    pub fn holds(&self, address: u64) -> bool {
        address >> 32 == self.base >> 32
    }

    pub fn top(&self) -> u64 {
        self.base + self.bytes.len() as u64
    }

    pub fn allocate(&mut self, size_bytes: u64, align_bytes: u64, fill: Byte) -> Option<u64> {
        let start = self
            .bytes
            .len()
            .next_multiple_of(align_bytes.clamp(8, 4096) as usize);
        let end = (start.checked_add(size_bytes as usize)).filter(|&it| it < MAX_ARENA_BYTES)?;
        self.bytes.resize(start, Byte::GUARD);
        self.bytes.resize(end, fill);
        self.bytes.resize(end + GUARD_BYTES, Byte::GUARD);
        let start = self.base + start as u64;
        self.objects.push(Object {
            start,
            size_bytes,
            align_bytes,
        });
        Some(start)
    }

    /// Frees all that was allocated since [`Self::top`] was `top`.
    pub fn release(&mut self, top: u64) {
        self.objects
            .truncate(self.objects.partition_point(|it| it.start < top));
        self.bytes.truncate((top - self.base) as usize);
    }

    /// The object that an address is in, or is the end of.
    pub fn object_at(&self, address: u64) -> Option<Object> {
        let before = &self.objects[..self.objects.partition_point(|it| it.start <= address)];
        before
            .last()
            .copied()
            .filter(|it| address - it.start <= it.size_bytes)
    }

    pub fn get(&self, address: u64, count: usize) -> Option<&[Byte]> {
        self.bytes
            .get(address.wrapping_sub(self.base) as usize..)?
            .get(..count)
    }

    /// `None` if the bytes are not all in one object.
    pub fn get_mut(&mut self, address: u64, count: usize) -> Option<&mut [Byte]> {
        let bytes = self
            .bytes
            .get_mut(address.wrapping_sub(self.base) as usize..)?;
        bytes
            .get_mut(..count)
            .filter(|it| !it.contains(&Byte::GUARD))
    }

    /// Keeps what two ways through the source agree on. False if they have other objects.
    pub fn meet(&mut self, other: &Self) -> bool {
        let pairs = self.bytes.iter_mut().zip(&other.bytes);
        pairs
            .filter(|it| *it.0 != *it.1)
            .for_each(|it| *it.0 = Byte::UNKNOWN);
        self.objects == other.objects
    }
}

/// What a read past an object's end gives.
pub fn without_guard(byte: Byte) -> Byte {
    if byte == Byte::GUARD {
        Byte::UNKNOWN
    } else {
        byte
    }
}
