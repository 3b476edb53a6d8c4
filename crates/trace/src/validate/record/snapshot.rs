//! The values of one frame at one stop.

use std::rc::Rc;

use dbgkeep_dwarf::{Machine, MachineFrame, Part, Reading};
use hashbrown::HashMap;

use crate::tracer::{PAGE_BYTES, ThreadState};
use crate::validate::plan::{Access, Source, SourceId, View, Watched};

/// What [`Scalar::of`] gives for every pointer that points somewhere, since builds differ in where.
pub const ANY_ADDRESS: u128 = 1 << 64;
/// Linux puts position-independent programs, their heaps, libraries and stacks here. A number in
/// this range is taken for an address even if its memory has been freed.
const HIGH_ADDRESSES: std::ops::Range<u64> = 0x5000_0000_0000..1 << 47;

pub struct Snapshot<'a> {
    pub view: Rc<View<'a>>,
    /// One for each that the view watches.
    pub values: Box<[Rc<Value>]>,
    /// Variables that have left scope since the frame's last stop.
    pub departed: Box<[(SourceId, Rc<Value>)]>,
}

#[derive(PartialEq, Eq)]
pub struct Value {
    pub reading: Reading,
    /// The pointers in it that point to memory outside [`HIGH_ADDRESSES`].
    low_addresses: Box<[u64]>,
    /// For a pointee that is in memory: its address, and what lies there.
    pub target: Option<(u64, Region)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Region {
    Heap,
    Static,
    /// A frame that was filled when its call began, so that what is uninitialised shows.
    FilledStack,
    Stack,
    /// Below the stack pointer.
    DeadStack,
}

/// One scalar of one source.
#[derive(Clone, Copy)]
pub struct Scalar<'r> {
    pub source: &'r Source,
    pub part: &'r Part,
}

/// Most values are the same as at the last stop, and share their memory with that one.
pub struct Reader {
    last_values: HashMap<SourceId, Rc<Value>>,
    nothing: Rc<Value>,
}

/// Where values are read.
#[derive(Clone, Copy)]
pub struct Context<'c> {
    pub thread: &'c ThreadState<'c, 'c>,
    pub frame: &'c MachineFrame<'c>,
    pub region_of: &'c dyn Fn(u64) -> Region,
}

impl Snapshot<'_> {
    pub fn value(&self, source: &Source) -> Option<&Rc<Value>> {
        match self.view.position(source.key) {
            Some(index) if self.view.watched()[index].source.id == source.id => {
                self.values.get(index)
            }
            _ => Some(&self.departed.iter().find(|(id, _)| *id == source.id)?.1),
        }
    }
}

impl Value {
    /// True only if every scalar is the same in both. It spares the look at each in the common case.
    pub fn is_alike(&self, other: &Self, source: &Source) -> bool {
        let bytes = [self, other].map(|it| it.reading.contents()?.complete_bytes());
        let ([Some(own), Some(theirs)], Some(runs)) = (bytes, source.byte_runs()) else {
            return false;
        };
        let is_address = |value: &Self, bytes: &[u8]| {
            (bytes.try_into()).is_ok_and(|it| value.is_address(u64::from_le_bytes(it)))
        };
        own.len() == theirs.len()
            && runs.iter().all(|run| {
                let (a, b) = (&own[run.bytes.clone()], &theirs[run.bytes.clone()]);
                a == b || run.is_pointer && is_address(self, a) && is_address(other, b)
            })
    }

    fn is_address(&self, number: u64) -> bool {
        HIGH_ADDRESSES.contains(&number) || self.low_addresses.contains(&number)
    }
}

impl<'r> Scalar<'r> {
    pub fn all_of(source: &'r Source) -> impl Iterator<Item = Self> {
        source.parts().map(move |part| Self { source, part })
    }

    /// The number by which it is compared.
    pub fn of(self, value: &Value) -> Option<u128> {
        let bits = self.bits_of(value)?;
        let is_address = self.part.is_pointer() && value.is_address(bits as u64);
        Some(if is_address { ANY_ADDRESS } else { bits })
    }

    /// The number that a debugger prints.
    pub fn bits_of(self, value: &Value) -> Option<u128> {
        let contents = value.reading.contents()?;
        let is_present = self.source.layout.is_present(self.part, contents);
        self.part.value(contents).filter(|_| is_present)
    }

    pub fn at(self, snapshot: &Snapshot) -> Option<u128> {
        self.of(snapshot.value(self.source)?)
    }

    /// For a result of [`Self::of`].
    pub fn is_address(self, value: u128) -> bool {
        self.part.is_pointer() && value == ANY_ADDRESS
    }

    pub fn is_invalid_tag(self, value: &Value) -> bool {
        value.reading.contents().is_some_and(|contents| {
            self.source.layout.is_present(self.part, contents) && self.part.is_invalid_tag(contents)
        })
    }

    /// The fillers of the reference's two runs are each other's complement.
    pub fn is_filler(self, first: u128, second: u128) -> bool {
        (first ^ second).count_ones() == self.part.size_bits
    }
}

impl Reader {
    pub fn new() -> Self {
        Self {
            last_values: HashMap::new(),
            nothing: Rc::new(Value {
                reading: Reading::OptimizedOut,
                low_addresses: Box::default(),
                target: None,
            }),
        }
    }

    pub fn nothing(&self) -> Rc<Value> {
        Rc::clone(&self.nothing)
    }

    pub fn read(&mut self, context: Context, watched: &Watched) -> Rc<Value> {
        let (frame, source) = (context.frame, &watched.source);
        let (address, reading) = match watched.access {
            _ if source.is_empty() => return self.nothing(),
            Access::Missing => return self.nothing(),
            Access::At(location) => (None, frame.read(location, &source.layout)),
            Access::Through(location) => frame.read_pointee(location, &source.layout),
            Access::Copied(address) => {
                let address = context.thread.in_executable(address);
                (None, frame.read_at(address, &source.layout))
            }
        };
        let target = address.map(|address| (address, (context.region_of)(address)));
        let last = self.last_values.entry(source.id);
        let last = last.or_insert_with(|| Rc::clone(&self.nothing));
        if last.reading != reading || last.target != target {
            *last = Rc::new(Value {
                low_addresses: low_addresses(source, &reading, context.thread),
                reading,
                target,
            });
        }
        Rc::clone(last)
    }
}

fn low_addresses(source: &Source, reading: &Reading, machine: &dyn Machine) -> Box<[u64]> {
    // A pointer may point just past the end of its object.
    let is_mapped = |at: u64| {
        [at, at - 1]
            .iter()
            .any(|&it| machine.read_memory(it, &mut [0]))
    };
    (source.pointers())
        .filter_map(|part| Some(part.value(reading.contents()?)? as u64))
        .filter(|&at| (PAGE_BYTES..HIGH_ADDRESSES.start).contains(&at) && is_mapped(at))
        .collect()
}
