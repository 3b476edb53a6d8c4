//! One function, reduced to what the analysis needs.

use dbgkeep_ir::Module;

use super::events::Events;
use super::places::Places;
use super::records::Records;
use crate::frame::{BaseTrack, FrameLayout};
use crate::scopes::Scopes;
use crate::target::Decoder;
use crate::{Cfg, MachineFunction};

pub(super) struct Problem<'a> {
    pub decoder: &'a Decoder,
    pub cfg: Cfg,
    pub scopes: Scopes<'a>,
    pub places: Places,
    pub records: Records,
    pub events: Events,
    pub bases: Vec<BaseTrack>,
    pub is_landing_pad: Vec<bool>,
    pub most_locations: usize,
}

impl<'a> Problem<'a> {
    pub(super) fn new(
        module: &'a Module,
        function: &MachineFunction,
        decoder: &'a Decoder,
        layout: FrameLayout,
    ) -> Self {
        let cfg = crate::control_flow(function, decoder);
        let mut scopes = Scopes::new(module, function, decoder);
        let bases = BaseTrack::all(function, decoder, &layout, &cfg);
        let places = Places::new(function, decoder, layout);
        let records = Records::new(module, function, decoder, &places, &cfg, &mut scopes);
        let events = Events::new(function, decoder, &places, &records);
        let is_landing_pad = function
            .blocks
            .iter()
            .map(|block| block.is_landing_pad)
            .collect();
        Self {
            decoder,
            cfg,
            scopes,
            places,
            records,
            events,
            bases,
            is_landing_pad,
            most_locations: most_locations(function),
        }
    }
}

/// Each variable needs a location in each block, so a small function can ask for gigabytes.
pub(super) fn most_locations(function: &MachineFunction) -> usize {
    let instructions = function.blocks.iter().map(|block| block.instructions.len());
    (1 << 23) + 16 * instructions.sum::<usize>()
}
