//! The breakpoints of one run, and the copies of the instructions that they cover.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

use hashbrown::HashMap;

use super::displace::{INSTRUCTION_BYTES, SLOT_BYTES, displace};
use super::memory::{Memory, ProcessMemory};
use super::program::{CodeAddress, ModuleId};

const INT3: u8 = 0xcc;
const PAGE_BYTES: u64 = 4096;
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
    load_biases: HashMap<ModuleId, u64>,
    /// By loaded address. Entries stay, since another thread may have hit one just before it went.
    sites: BTreeMap<u64, Site>,
    /// For each copy, the address of its original.
    originals: HashMap<u64, u64>,
    /// What is left of each area.
    areas: Vec<Range<u64>>,
}

struct Site {
    /// `None` for the tracer's own breakpoint in the loader.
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

    pub(super) fn insert_own(&self, address: u64) {
        self.state.borrow_mut().arm(address, None, &self.memory);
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

    /// The observer's breakpoint at a loaded address, if it still wants it.
    pub(super) fn armed_at(&self, address: u64) -> Option<CodeAddress> {
        let state = self.state.borrow();
        state.sites.get(&address).filter(|site| site.is_armed)?.code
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
                (page.iter()).for_each(|&(at, site)| bytes[(at - start) as usize] = site.original);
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
        if !self.sites.contains_key(&address) && !memory.read(address, &mut original) {
            return;
        }
        let site = self.sites.entry(address).or_insert(Site {
            code,
            original: original[0],
            is_armed: false,
            copy: None,
        });
        site.is_armed = site.is_armed || memory.write(address, &[INT3]);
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
