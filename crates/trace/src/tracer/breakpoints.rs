//! The breakpoints of one run, and the copies of the instructions that they cover.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

use hashbrown::HashMap;

use super::displace::{INSTRUCTION_BYTES, SLOT_BYTES, displace};
use super::memory::{Memory, PAGE_BYTES, ProcessMemory};
use super::program::{CodeAddress, ModuleId};

const INT3: u8 = 0xcc;
/// How much room for copies is taken from the program's address space at a time.
pub const AREA_BYTES: u64 = 256 << 10;
/// A copy must reach the original's data with 32 bits.
const NEAR_BYTES: u64 = 1 << 30;

/// A breakpoint is inserted as often as there are reasons for it, and goes with the last removal.
/// It comes back if its library is loaded again.
pub struct Breakpoints {
    pub(super) memory: ProcessMemory,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    reasons: HashMap<CodeAddress, u32>,
    /// The same for those that were inserted by their loaded address.
    loaded_reasons: HashMap<u64, u32>,
    load_biases: HashMap<ModuleId, u64>,
    /// By loaded address. Entries stay, since another thread may have hit one just before it went.
    sites: BTreeMap<u64, Site>,
    /// For each copy, the address of its original.
    originals: HashMap<u64, u64>,
    /// What is left of each area.
    areas: Vec<Range<u64>>,
}

struct Site {
    /// `None` for one that was inserted by its loaded address.
    code: Option<CodeAddress>,
    original: u8,
    is_armed: bool,
    copy: Option<u64>,
}

/// How a thread gets past an address.
pub(super) enum Passage {
    /// By going on there: at the address itself, or at the copy of its instruction.
    At(u64),
    /// A copy needs a new area first.
    NeedsArea,
    /// By a single step with the breakpoint lifted.
    Step,
}

impl Breakpoints {
    pub(super) fn new(memory: ProcessMemory) -> Self {
        Self {
            memory,
            state: RefCell::default(),
        }
    }

    pub fn insert(&self, code: CodeAddress) {
        let mut state = self.state.borrow_mut();
        *state.reasons.entry(code).or_default() += 1;
        if let Some(address) = state.loaded(code) {
            state.arm(address, Some(code), &self.memory);
        }
    }

    pub fn remove(&self, code: CodeAddress) {
        let mut state = self.state.borrow_mut();
        let Some(reasons) = state.reasons.get_mut(&code) else {
            return;
        };
        *reasons -= 1;
        if *reasons == 0 {
            state.reasons.remove(&code);
            if let Some(address) = state.loaded(code) {
                state.disarm(address, &self.memory);
            }
        }
    }

    /// By an address of the running program. False if it has no memory there.
    pub fn insert_loaded(&self, address: u64) -> bool {
        let mut state = self.state.borrow_mut();
        state.arm(address, None, &self.memory);
        let is_armed = state.sites.get(&address).is_some_and(|it| it.is_armed);
        if is_armed {
            *state.loaded_reasons.entry(address).or_default() += 1;
        }
        is_armed
    }

    pub fn remove_loaded(&self, address: u64) {
        let mut state = self.state.borrow_mut();
        match state.loaded_reasons.get_mut(&address) {
            Some(reasons @ 2..) => *reasons -= 1,
            Some(_) => {
                state.loaded_reasons.remove(&address);
                state.disarm(address, &self.memory);
            }
            None => {}
        }
    }

    pub fn load_bias(&self, module: ModuleId) -> Option<u64> {
        self.state.borrow().load_biases.get(&module).copied()
    }

    /// Leaves the program's code as it was.
    pub(super) fn remove_all(&self) {
        let mut state = self.state.borrow_mut();
        (state.reasons, state.loaded_reasons) = Default::default();
        let armed: Vec<_> = state
            .sites
            .iter()
            .filter(|it| it.1.is_armed)
            .map(|it| *it.0)
            .collect();
        armed
            .into_iter()
            .for_each(|it| state.disarm(it, &self.memory));
    }

    /// Reads the program's memory as it would be without breakpoints.
    pub(super) fn read_original(&self, address: u64, into: &mut [u8]) -> bool {
        let is_read = self.memory.read(address, into);
        let state = self.state.borrow();
        let covered = state
            .sites
            .range(address..address.saturating_add(into.len() as u64));
        for (at, site) in covered.filter(|it| is_read && it.1.is_armed) {
            into[(at - address) as usize] = site.original;
        }
        is_read
    }

    /// Writes to the program's memory, under its breakpoints.
    pub(super) fn write_original(&self, address: u64, bytes: &[u8]) -> bool {
        let (mut state, mut bytes) = (self.state.borrow_mut(), bytes.to_vec());
        for (at, site) in state
            .sites
            .range_mut(address..address.saturating_add(bytes.len() as u64))
        {
            let byte = &mut bytes[(at - address) as usize];
            (site.original, site.copy) = (*byte, None);
            *byte = if site.is_armed { INT3 } else { *byte };
        }
        self.memory.write(address, &bytes)
    }

    pub(super) fn is_armed(&self, address: u64) -> bool {
        self.state
            .borrow()
            .sites
            .get(&address)
            .is_some_and(|it| it.is_armed)
    }

    /// For an address anywhere in the copy of an instruction, that of its original.
    pub(super) fn original_around(&self, address: u64) -> Option<u64> {
        let state = self.state.borrow();
        (0..SLOT_BYTES).find_map(|back| state.originals.get(&address.wrapping_sub(back)).copied())
    }

    pub(super) fn load(&self, module: ModuleId, load_bias: u64) {
        let mut state = self.state.borrow_mut();
        state.load_biases.insert(module, load_bias);
        let wanted = state.reasons.keys().filter(|code| code.module == module);
        for code in wanted.copied().collect::<Vec<_>>() {
            let address = code.address.wrapping_add(load_bias);
            state.arm(address, Some(code), &self.memory);
        }
    }

    pub(super) fn unload(&self, module: ModuleId) {
        let mut state = self.state.borrow_mut();
        state.load_biases.remove(&module);
        (state.sites).retain(|_, site| site.code.is_none_or(|code| code.module != module));
    }

    /// Whether a trap at a loaded address is ours.
    pub(super) fn is_site(&self, address: u64) -> bool {
        (self.state.borrow().sites.get(&address))
            .is_some_and(|it| it.is_armed || it.original != INT3)
    }

    /// For the address of a copy, that of its original.
    pub(super) fn original_of(&self, address: u64) -> Option<u64> {
        self.state.borrow().originals.get(&address).copied()
    }

    pub(super) fn passage(&self, address: u64) -> Passage {
        let state = &mut *self.state.borrow_mut();
        match state.sites.get(&address).filter(|site| site.is_armed) {
            None => return Passage::At(address),
            Some(&Site { copy: Some(at), .. }) => return Passage::At(at),
            Some(_) => {}
        }
        let instruction = state.instruction_at(address, &self.memory);
        let is_usable = |area: &&mut Range<u64>| {
            area.end - area.start >= SLOT_BYTES && area.start.abs_diff(address) < NEAR_BYTES
        };
        let Some(area) = state.areas.iter_mut().find(is_usable) else {
            return Passage::NeedsArea;
        };
        let slot = area.start;
        if !displace(&instruction, address, slot).is_some_and(|it| self.memory.write(slot, &it)) {
            return Passage::Step;
        }
        area.start += SLOT_BYTES;
        state.originals.insert(slot, address);
        state
            .sites
            .entry(address)
            .and_modify(|site| site.copy = Some(slot));
        Passage::At(slot)
    }

    /// Unused addresses near some code. They lie below it, where they are not in the heap's way.
    pub(super) fn room_for_area(&self, address: u64) -> Option<u64> {
        const LOWEST: u64 = 0x1_0000;
        let mappings = self.memory.mappings();
        let below = &mappings[..mappings.partition_point(|it| it.addresses.start <= address)];
        (0..below.len()).rev().find_map(|index| {
            let free = (index.checked_sub(1)).map_or(LOWEST, |it| below[it].addresses.end);
            let start = below[index].addresses.start.checked_sub(AREA_BYTES)?;
            (start >= free && address - start < NEAR_BYTES).then_some(start)
        })
    }

    pub(super) fn add_area(&self, start: u64) {
        (self.state.borrow_mut().areas).push(start..start + AREA_BYTES);
    }

    /// Runs `action` with the original instruction in place.
    pub(super) fn lifted<T>(&self, address: u64, action: impl FnOnce() -> T) -> T {
        let original = self.state.borrow().sites[&address].original;
        self.memory.write(address, &[original]);
        let result = action();
        self.memory.write(address, &[INT3]);
        result
    }

    /// Takes them all out of a forked child, also those that have gone here since the fork.
    pub(super) fn remove_from(&self, child: &ProcessMemory) {
        let state = self.state.borrow();
        let sites: Vec<_> = state.sites.iter().collect();
        for page in sites.chunk_by(|a, b| a.0 / PAGE_BYTES == b.0 / PAGE_BYTES) {
            let (start, mut bytes) = (page[0].0 / PAGE_BYTES * PAGE_BYTES, [0; PAGE_BYTES as _]);
            if child.read(start, &mut bytes) {
                for &(at, site) in page {
                    let byte = &mut bytes[(at - start) as usize];
                    *byte = if *byte == INT3 { site.original } else { *byte };
                }
                child.write(start, &bytes);
            }
        }
    }
}

impl State {
    fn loaded(&self, code: CodeAddress) -> Option<u64> {
        Some(
            code.address
                .wrapping_add(*self.load_biases.get(&code.module)?),
        )
    }

    /// Damaged debug info can name an address that the program does not have. Nothing stops there.
    fn arm(&mut self, address: u64, code: Option<CodeAddress>, memory: &ProcessMemory) {
        let mut original = [0];
        if self.sites.get(&address).is_some_and(|it| it.is_armed)
            || !memory.read(address, &mut original)
        {
            return;
        }
        let site = self.sites.entry(address).or_insert(Site {
            code,
            original: original[0],
            is_armed: false,
            copy: None,
        });
        // A debugger puts breakpoints on the stack too, and another library may have been loaded here.
        if std::mem::replace(&mut site.original, original[0]) != original[0] {
            site.copy = None;
        }
        site.is_armed = memory.write(address, &[INT3]);
    }

    fn disarm(&mut self, address: u64, memory: &ProcessMemory) {
        if let Some(site) = self.sites.get_mut(&address) {
            site.is_armed = false;
            // This fails only if the program is dead, which resuming it reports.
            memory.write(address, &[site.original]);
        }
    }

    /// The bytes from an address on, without breakpoints.
    fn instruction_at(&self, address: u64, memory: &ProcessMemory) -> Vec<u8> {
        let mut bytes = vec![0; INSTRUCTION_BYTES];
        // The code may end with its page.
        while !bytes.is_empty() && !memory.read(address, &mut bytes) {
            bytes.pop();
        }
        for (at, site) in self.sites.range(address..address + bytes.len() as u64) {
            bytes[(at - address) as usize] = site.original;
        }
        bytes
    }
}
