//! Decides what lives in the frame, and how a clone gets each value that it did not compute.

use dbgkeep_ir::cfg::Cfg;
use dbgkeep_ir::edit::{Editor, Use};
use dbgkeep_ir::{InstId, Value};
use hashbrown::{HashMap, HashSet};

use super::analysis::Callees;
use super::ir::{block, block_of_use};
use super::layout::{self, Frame};
use super::part::Part;
use super::prepare::Coroutine;
use super::regions::Regions;
use super::shape::Refusal;
use super::slot::{Slot, find_slots};
use super::spill::Spill;
use super::upkeep::Upkeep;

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
