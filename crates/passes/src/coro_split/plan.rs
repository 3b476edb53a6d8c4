//! Decides what lives in the frame, and how a clone gets each value that it did not compute.

use dbgkeep_ir::cfg::{Cfg, Dominators};
use dbgkeep_ir::edit::{Editor, Use};
use dbgkeep_ir::{Align, BlockId, IdMap, InstId, TypeId, Value};
use hashbrown::{HashMap, HashSet};

use super::analysis::{Callees, closure};
use super::fresh::Upkeep;
use super::layout::{self, Frame};
use super::part::{Part, block_of_use};
use super::prepare::{Coroutine, block};
use super::shape::Refusal;
use super::slot::{Slot, find_slots};

pub(super) struct Plan {
    pub coroutine: Coroutine,
    pub regions: Regions,
    pub slots: Vec<Slot>,
    pub spills: Vec<Spill>,
    pub frame: Frame,
    /// For each value that crosses a suspend, and each address with a known place in the frame.
    pub sources: HashMap<Value, Source>,
    /// Where the ramp uses an address that it computed before its slot moved to the frame.
    pub early_uses: Vec<Use>,
    pub upkeep: Upkeep,
}

/// A field that holds a copy of an SSA value.
pub(super) struct Spill {
    pub value: Value,
    pub ty: TypeId,
    pub size_bytes: u64,
    pub align: Align,
    pub offset_bytes: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Source {
    /// The value is this address in the slot with that number.
    Address {
        slot: usize,
        offset_bytes: i64,
    },
    /// The value is what the slot holds from first to last.
    Contents {
        slot: usize,
    },
    Spill(usize),
}

/// Where the frame exists.
pub(super) struct Regions {
    is_started: IdMap<BlockId, bool>,
    is_released: IdMap<BlockId, bool>,
}

impl Regions {
    fn new(editor: &Editor<'_>, cfg: &Cfg, coroutine: &Coroutine) -> Self {
        let started = Dominators::new(cfg).subtree(coroutine.started).to_vec();
        let released = coroutine.released.iter().copied();
        Self {
            is_started: closure(editor, started, |_| None),
            is_released: closure(editor, released, |at| editor.successors(at)),
        }
    }

    /// Whether `coro.begin` has run on every path to the block.
    pub fn is_started(&self, at: BlockId) -> bool {
        self.is_started[at]
    }

    /// Whether the frame may have been freed, or handed on, on some path to the block.
    pub fn is_released(&self, at: BlockId) -> bool {
        self.is_released[at]
    }
}

impl Plan {
    pub fn new(
        editor: &Editor<'_>,
        coroutine: Coroutine,
        callees: &Callees,
        clones: [&Part; 2],
    ) -> Result<Self, Refusal> {
        let cfg = Cfg::new(editor);
        let regions = Regions::new(editor, &cfg, &coroutine);
        let crossing = crossing_values(clones);
        let mut slots = find_slots(
            editor, &cfg, &coroutine, &regions, callees, clones, &crossing,
        );
        let mut sources = sources_in_slots(editor, &slots);
        let mut spilled: Vec<Value> = crossing.into_iter().collect();
        spilled.retain(|value| !sources.contains_key(value));
        spilled.sort_unstable();
        let spills = spilled.into_iter().map(|value| Spill::new(editor, value));
        let mut spills = spills.collect::<Result<Vec<_>, _>>()?;
        let numbered = spills.iter().enumerate();
        sources.extend(numbered.map(|(number, spill)| (spill.value, Source::Spill(number))));
        let frame = layout::lay_out(editor.module(), &coroutine, &mut slots, &mut spills)?;
        for (number, slot) in slots
            .iter()
            .enumerate()
            .filter(|(_, slot)| slot.is_in_frame())
        {
            sources.extend(addresses(number, slot));
        }
        let early_uses = early_uses(editor, &regions, &slots)?;
        let upkeep = Upkeep::new(editor, &coroutine, &regions, callees, &slots);
        Ok(Self {
            coroutine,
            regions,
            slots,
            spills,
            frame,
            sources,
            early_uses,
            upkeep,
        })
    }
}

impl Spill {
    fn new(editor: &Editor<'_>, value: Value) -> Result<Self, Refusal> {
        let (module, ty) = (editor.module(), editor.type_of(value));
        let layout = module.layout_of(ty).ok_or(Refusal::Unsized)?;
        // A wide vector must not ask more of the allocator than the source does.
        let align = layout.align.min(layout::pointer_layout(module).align);
        Ok(Self {
            value,
            ty,
            size_bytes: layout.store_bytes,
            align,
            offset_bytes: 0,
        })
    }
}

fn crossing_values(clones: [&Part; 2]) -> HashSet<Value> {
    let of_clone = |clone: &Part| {
        let value = |found: &Use| clone.body.operands(found.user)[found.operand];
        clone.crossing_uses.iter().map(value).collect::<Vec<_>>()
    };
    clones.into_iter().flat_map(of_clone).collect()
}

/// The values that need no field of their own.
fn sources_in_slots(editor: &Editor<'_>, slots: &[Slot]) -> HashMap<Value, Source> {
    let mut sources = HashMap::new();
    for (number, slot) in slots
        .iter()
        .enumerate()
        .filter(|(_, slot)| slot.is_required())
    {
        sources.extend(addresses(number, slot));
        let contents = Source::Contents { slot: number };
        sources.extend(
            slot.constant_loads(editor)
                .map(|load| (load.into(), contents)),
        );
    }
    sources
}

fn addresses(number: usize, slot: &Slot) -> impl Iterator<Item = (Value, Source)> {
    let source = move |(value, offset_bytes)| {
        (
            value,
            Source::Address {
                slot: number,
                offset_bytes,
            },
        )
    };
    slot.addresses().map(source)
}

fn early_uses(editor: &Editor<'_>, regions: &Regions, slots: &[Slot]) -> Result<Vec<Use>, Refusal> {
    let is_early = |&&(pointer, _): &&(InstId, _)| !regions.is_started(block(editor, pointer));
    let in_frame = slots.iter().filter(|slot| slot.is_in_frame());
    let mut uses = Vec::new();
    for &(pointer, offset) in in_frame
        .flat_map(|slot| &slot.trace.derived)
        .filter(is_early)
    {
        for found in editor.uses(pointer) {
            if regions.is_started(block_of_use(editor, found)) {
                offset.ok_or(Refusal::EarlyAddress)?;
                uses.push(found);
            }
        }
    }
    Ok(uses)
}
