//! What the frame's registers hold at each instruction.
//!
//! The stack pointer moves in the prologue, in the epilogue and around calls that push arguments.
//! An offset from it that ignores this shows another slot's bytes.

use smallvec::SmallVec;

use super::layout::prologue;
use super::{Base, FrameAddress, FrameLayout};
use crate::target::Decoder;
use crate::{Cfg, MachineFunction};

/// The value of each [`Base`], where it is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Bases([Option<FrameAddress>; 3]);

impl Bases {
    pub fn get(&self, base: Base) -> Option<FrameAddress> {
        self.0[base as usize]
    }

    /// A base that can reach `address`, with the offset from it.
    pub fn reach(&self, address: FrameAddress, preferred: Base) -> Option<(Base, i64)> {
        let mut bases = [preferred].into_iter().chain(Base::ALL);
        bases.find_map(|base| Some((base, address.distance_from(self.get(base)?)?)))
    }

    fn meet(self, other: Self) -> Self {
        Self(Base::ALL.map(|base| self.get(base).filter(|_| self.get(base) == other.get(base))))
    }
}

/// The bases through one block.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct BaseTrack {
    pub at_entry: Bases,
    /// Each instruction that changes them, with what they are after it.
    pub changes: Vec<(usize, Bases)>,
}

#[derive(Clone, Copy)]
enum Effect {
    Call,
    /// Each base's new value, as an old base and an offset.
    Assign([Option<(Base, i64)>; 3]),
    /// However the prologue got there, the stack pointer is now where the layout says.
    EndOfPrologue,
}

impl BaseTrack {
    /// The track of each block.
    pub fn all(
        function: &MachineFunction,
        decoder: &Decoder,
        layout: &FrameLayout,
        cfg: &Cfg,
    ) -> Vec<Self> {
        let effects = effects(function, decoder, layout);
        let in_body = Bases(Base::ALL.map(|base| layout.in_body(base)));
        // People leave the prologue out of tests.
        let has_moves = effects
            .iter()
            .flatten()
            .any(|(_, effect)| !matches!(effect, Effect::Call));
        let start = if has_moves {
            Bases([Some(layout.at_entry()), None, None])
        } else {
            in_body
        };
        let mut tracks: Vec<Option<Self>> = vec![None; effects.len()];
        cfg.settle(|block| {
            let incoming = cfg
                .predecessors(block)
                .iter()
                .filter_map(|&from| Some(tracks[from].as_ref()?.at_exit()));
            let earlier = tracks[block].as_ref().map(|track| track.at_entry);
            let incoming = incoming
                .chain((block == 0).then_some(start))
                .chain(earlier)
                .reduce(Bases::meet);
            let at_entry = incoming
                .filter(|_| !function.blocks[block].is_funclet_entry)
                .unwrap_or_default();
            let track = Some(Self::through(at_entry, &effects[block], layout));
            let has_changed = tracks[block] != track;
            tracks[block] = track;
            has_changed
        });
        let unreachable = || Self {
            at_entry: in_body,
            changes: Vec::new(),
        };
        tracks
            .into_iter()
            .map(|track| track.unwrap_or_else(unreachable))
            .collect()
    }

    fn at_exit(&self) -> Bases {
        self.changes.last().map_or(self.at_entry, |change| change.1)
    }

    /// Some conventions have the callee pop its arguments, and MIR does not say so. A block whose
    /// stack pointer seems not to come back is taken to have such a call.
    fn through(at_entry: Bases, effects: &[(usize, Effect)], layout: &FrameLayout) -> Self {
        let trusting = Self::run(at_entry, effects, layout, true);
        let end = trusting.at_exit().get(Base::StackPointer);
        let is_balanced = [
            layout.in_body(Base::StackPointer),
            Some(layout.at_entry()),
            None,
        ]
        .contains(&end);
        if is_balanced {
            trusting
        } else {
            Self::run(at_entry, effects, layout, false)
        }
    }

    fn run(
        at_entry: Bases,
        effects: &[(usize, Effect)],
        layout: &FrameLayout,
        trusts_calls: bool,
    ) -> Self {
        let mut track = Self {
            at_entry,
            changes: Vec::new(),
        };
        for &(index, effect) in effects {
            let before = track.at_exit();
            let with_stack = |stack| Bases([stack, before.0[1], before.0[2]]);
            let after = match effect {
                Effect::Call if trusts_calls => before,
                Effect::Call => with_stack(None),
                Effect::EndOfPrologue => with_stack(layout.in_body(Base::StackPointer)),
                Effect::Assign(sources) => Bases(
                    sources
                        .map(|it| it.and_then(|(from, bytes)| Some(before.get(from)?.plus(bytes)))),
                ),
            };
            if after != before {
                track.changes.push((index, after));
            }
        }
        track
    }
}

fn effects(
    function: &MachineFunction,
    decoder: &Decoder,
    layout: &FrameLayout,
) -> Vec<Vec<(usize, Effect)>> {
    let target = decoder.target;
    let bases: SmallVec<[Base; 3]> = Base::ALL
        .into_iter()
        .filter(|&it| layout.in_body(it).is_some())
        .collect();
    let base_of = |root| bases.iter().copied().find(|base| base.root(target) == root);
    // A loop that probes the stack ends in a branch.
    let moving = prologue(function).filter(|(_, it)| {
        decoder.opcode(it).is_terminator
            || decoder
                .defined(function, it)
                .any(|it| it.root == target.stack_pointer)
    });
    let end_of_prologue = moving.last().map(|(place, _)| place);

    let mut all = vec![Vec::new(); function.blocks.len()];
    for (block, effects) in all.iter_mut().enumerate() {
        for (index, instruction) in function.blocks[block].instructions.iter().enumerate() {
            let unchanged = Base::ALL.map(|base| Some((base, 0)));
            let mut sources = unchanged;
            for base in decoder
                .defined(function, instruction)
                .filter_map(|it| base_of(it.root))
            {
                let mut offsets = decoder
                    .moves(function, instruction)
                    .into_iter()
                    .filter_map(|it| it.as_offset());
                let offset = offsets.find(|&(to, ..)| to == base.root(target));
                sources[base as usize] =
                    offset.and_then(|(_, from, bytes)| Some((base_of(from)?, bytes)));
            }
            if sources != unchanged {
                effects.push((index, Effect::Assign(sources)));
            }
            if decoder.opcode(instruction).is_call {
                effects.push((index, Effect::Call));
            }
            if end_of_prologue == Some((block, index)) {
                effects.push((index, Effect::EndOfPrologue));
            }
        }
    }
    all
}
