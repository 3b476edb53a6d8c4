//! Which module is loaded where, as the dynamic loader's own list says.

use std::ops::Range;

use dbgkeep_dwarf::Segments;

use super::memory::{Bases, Mapping, Memory};
use super::program::{Module, ModuleId, Program};

/// A damaged list can be a ring.
const MAX_LIBRARIES: usize = 1 << 14;

pub struct AddressSpace<'p> {
    program: &'p Program,
    bases: Bases,
    /// The executable comes first.
    loaded: Vec<Loaded<'p>>,
}

#[derive(Clone)]
pub struct Loaded<'p> {
    pub module: Module<'p>,
    pub load_bias: u64,
    addresses: Range<u64>,
    segments: Segments,
    /// Its place in each thread's vector of thread-local blocks.
    thread_local_index: Option<u64>,
}

/// What a look at the loader's list found.
#[derive(Default)]
pub struct Changes<'p> {
    pub unloaded: Vec<ModuleId>,
    pub loaded: Vec<Loaded<'p>>,
}

impl<'p> AddressSpace<'p> {
    pub fn new(program: &'p Program, bases: Bases) -> Self {
        let entry_point = program.info.entry_point().unwrap_or(0);
        let load_bias = bases.entry_point.wrapping_sub(entry_point);
        let mut space = Self {
            program,
            bases,
            loaded: Vec::new(),
        };
        space.add(program.executable(), load_bias);
        space
    }

    pub fn executable(&self) -> &Loaded<'p> {
        &self.loaded[0]
    }

    pub fn at(&self, address: u64) -> Option<&Loaded<'p>> {
        (self.loaded.iter()).find(|loaded| loaded.addresses.contains(&address))
    }

    pub fn with_bias(&self, load_bias: u64) -> Option<&Loaded<'p>> {
        (self.loaded.iter()).find(|loaded| loaded.load_bias == load_bias)
    }

    pub fn modules(&self) -> impl Iterator<Item = &Loaded<'p>> {
        self.loaded.iter()
    }

    /// The function that the loader calls whenever its list changes.
    pub fn loader_hook(&self, memory: &dyn Memory) -> Option<u64> {
        let base = self.bases.interpreter;
        let loader = self.library_at(base, &memory.mappings())?;
        let mut exports = loader.info.exports().into_iter();
        let hook = exports.find(|export| export.name == "_dl_debug_state")?;
        Some(hook.address.wrapping_add(base))
    }

    /// Reads the loader's list again. Nothing changes while the loader is in the middle of its work.
    pub fn refresh(&mut self, memory: &dyn Memory) -> Changes<'p> {
        let Some(listed) = self.listed(memory) else {
            return Changes::default();
        };
        let (mappings, mut changes) = (memory.mappings(), Changes::default());
        let library = |&(bias, inside): &(u64, u64)| {
            let is_executable = self.executable().addresses.contains(&inside);
            let known = self.at(inside).filter(|known| known.load_bias == bias);
            let module =
                (known.map(|known| known.module)).or_else(|| self.library_at(inside, &mappings));
            Some((module.filter(|_| !is_executable)?, bias))
        };
        let libraries: Vec<_> = listed.iter().filter_map(library).collect();
        let is_same = |loaded: &Loaded, (module, bias): &(Module, u64)| {
            (loaded.module.id, loaded.load_bias) == (module.id, *bias)
        };
        self.loaded.retain(|loaded| {
            let stays = loaded.module.id == ModuleId::EXECUTABLE
                || libraries.iter().any(|library| is_same(loaded, library));
            changes
                .unloaded
                .extend((!stays).then_some(loaded.module.id));
            stays
        });
        for library in libraries {
            if !self.loaded.iter().any(|loaded| is_same(loaded, &library)) {
                changes.loaded.push(self.add(library.0, library.1).clone());
            }
        }
        changes
    }

    /// Where a thread has a module's thread-local variables. A library's block is made on first use.
    pub fn thread_local_block(
        &self,
        loaded: &Loaded,
        thread_pointer: u64,
        memory: &dyn Memory,
    ) -> Option<u64> {
        const ENTRY_BYTES: u64 = 16;
        const UNALLOCATED: u64 = u64::MAX;
        let segment = loaded
            .segments
            .thread_local
            .filter(|_| thread_pointer != 0)?;
        if loaded.module.id == ModuleId::EXECUTABLE {
            // The psABI puts it just below the thread pointer, aligned as it is in the file.
            let end = segment.address.checked_add(segment.size_bytes)?;
            let padded = end.checked_next_multiple_of(segment.alignment_bytes)?;
            return Some(thread_pointer.wrapping_sub(padded - segment.address));
        }
        // glibc's vector: its length comes before it, and a generation count first in it.
        let (vector, index) = (
            memory.word(thread_pointer.wrapping_add(8))?,
            loaded.thread_local_index?,
        );
        (index <= memory.word(vector.wrapping_sub(ENTRY_BYTES))?).then_some(())?;
        let block = memory.word(vector.wrapping_add(index * ENTRY_BYTES))?;
        (block != 0 && block != UNALLOCATED).then_some(block)
    }

    fn add(&mut self, module: Module<'p>, load_bias: u64) -> &Loaded<'p> {
        let segments = module.info.segments();
        // The loader hands out the lowest index that is free.
        let is_free = |&index: &u64| {
            (self.loaded.iter()).all(|other| other.thread_local_index != Some(index))
        };
        let thread_local_index = segments.thread_local.and_then(|_| (1..).find(is_free));
        let Range { start, end } = segments.extent;
        self.loaded.push(Loaded {
            module,
            load_bias,
            addresses: start.wrapping_add(load_bias)..end.wrapping_add(load_bias),
            segments,
            thread_local_index,
        });
        &self.loaded[self.loaded.len() - 1]
    }

    /// The list's own names may be relative to a folder that the program has left.
    fn library_at(&self, address: u64, mappings: &[Mapping]) -> Option<Module<'p>> {
        let next = mappings.partition_point(|mapping| mapping.addresses.end <= address);
        let mapping = (mappings.get(next)).filter(|it| it.addresses.contains(&address))?;
        self.program.library(&mapping.file.as_ref()?.0)
    }

    /// For each entry of the list in `r_debug`: the load bias, and an address in the module.
    fn listed(&self, memory: &dyn Memory) -> Option<Vec<(u64, u64)>> {
        const DT_DEBUG: u64 = 21;
        const RT_CONSISTENT: u32 = 0;
        let executable = self.executable();
        let field = |base: u64, index: u64| memory.word(base.wrapping_add(index * 8));
        let entry = (executable.segments.dynamic.clone()?.step_by(16))
            .map(|entry| entry.wrapping_add(executable.load_bias))
            .take_while(|&entry| field(entry, 0).is_some_and(|tag| tag != 0))
            .find(|&entry| field(entry, 0) == Some(DT_DEBUG))?;
        let r_debug = field(entry, 1)?;
        (field(r_debug, 3)? as u32 == RT_CONSISTENT).then_some(())?;
        let links = std::iter::successors(field(r_debug, 1), |&link| field(link, 3));
        (links.take_while(|&link| link != 0).take(MAX_LIBRARIES))
            .map(|link| field(link, 0).zip(field(link, 2)))
            .collect()
    }
}
