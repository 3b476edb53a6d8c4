//! What a debugger gets when it evaluates a location, which is not always a value.

use dbgkeep_dwarf::{Machine, MachineFrame, ReadError, Reading};

use super::observation::{Observation, Shown, Symptom, first_bit, parts};
use crate::locate::Extent;

/// A stopped program in which every register and every byte can be read.
struct AnyState {
    address: u64,
}

impl Observation<'_> {
    /// Finds the faults that a location has whatever the program's state.
    pub(super) fn check_location(&mut self) {
        let Some((variable, selection)) = &self.dwarf else {
            return;
        };
        let address = self.stop.address;
        let (Symptom::Available { .. }, Some(location)) =
            (&self.symptom, variable.location_at(address))
        else {
            return;
        };
        let state = AnyState { address };
        let destroyed = location
            .register_destroyed_by_calls()
            .filter(|_| self.stop.copy.extent == Extent::Calls);
        let shown = match MachineFrame::innermost(self.stop.info, &state)
            .read_selection(*variable, selection)
        {
            Reading::Error(error) if error.is_of_expression() => Shown::Error(error),
            Reading::Value(contents) if selection.ty.is_descriptor() && !contents.has_address() => {
                Shown::NoDescriptor
            }
            _ => match destroyed {
                Some(register) => Shown::Leftover(register),
                None => return,
            },
        };
        self.symptom = Symptom::misread(shown);
    }

    /// Takes the value from a frame of a core, where an entry value or a pointer can still fail.
    pub fn read_in(&mut self, frame: &MachineFrame) {
        let (Symptom::Available { .. }, Some((variable, selection))) = (&self.symptom, &self.dwarf)
        else {
            return;
        };
        let layout = selection.layout();
        self.symptom = match frame.read_selection(*variable, selection) {
            _ if layout.parts.is_empty() => return,
            // The program's own pointer may be null or dangle.
            Reading::Error(error @ ReadError::BadAddress(_)) if selection.is_indirect() => {
                let value = Some(Shown::Error(error));
                Symptom::Available { value }
            }
            Reading::Error(error) => Symptom::misread(Shown::Error(error)),
            Reading::Value(contents)
                if layout
                    .parts
                    .iter()
                    .any(|it| layout.is_present(it, &contents) && it.is_invalid_tag(&contents)) =>
            {
                Symptom::misread(Shown::Error(ReadError::NoVariant))
            }
            Reading::OptimizedOut => Symptom::optimized_out(),
            Reading::Value(contents) => match &layout.parts[..] {
                [only] => match contents.bits(only.offset_bits, only.size_bits) {
                    Some(bits) => Symptom::Available {
                        value: Some(Shown::Value(only.format(bits))),
                    },
                    None => Symptom::optimized_out(),
                },
                _ => {
                    let is_missing = |(_, part): &(_, _)| {
                        frame.read_selection(*variable, part) == Reading::OptimizedOut
                    };
                    let Some((path, part)) =
                        parts(&self.path, *variable, selection).find(is_missing)
                    else {
                        return;
                    };
                    (self.part, self.variable.bit) = (Some(path), first_bit(&part));
                    Symptom::optimized_out()
                }
            },
        };
    }

    /// Takes a debugger's word for it that the variable cannot be shown.
    pub fn mark_unreadable(&mut self) {
        if let Symptom::Available { .. } = self.symptom {
            self.symptom = Symptom::optimized_out();
        }
    }

    /// Takes a debugger's word for it that reading the variable fails with this message.
    pub fn mark_failing(&mut self, message: &str) {
        if let Symptom::Available { .. } = self.symptom {
            self.symptom = Symptom::misread(Shown::Value(message.to_owned()));
        }
    }

    /// For a frame whose caller is not known. People ask about what they cannot see, so a value that
    /// some caller does not supply counts as missing. Says whether it was such a value.
    pub fn assume_worst_caller(&mut self) -> bool {
        let is_uncertain = matches!(self.symptom, Symptom::Available { .. })
            && (self.dwarf.as_ref())
                .is_some_and(|(it, _)| it.fails_for_some_caller(self.stop.address));
        if is_uncertain {
            self.mark_unreadable();
        }
        is_uncertain
    }

    /// The location's expression, which is empty for a constant.
    pub fn location_bytes(&self) -> Option<&[u8]> {
        let location = self.dwarf.as_ref()?.0.location_at(self.stop.address)?;
        Some(location.expression().unwrap_or_default())
    }

    /// Whether the value is read from a call site, so that the caller decides whether it can be shown.
    pub fn depends_on_caller(&self) -> bool {
        let location = self
            .dwarf
            .as_ref()
            .and_then(|(variable, _)| variable.location_at(self.stop.address));
        location.is_some_and(|it| it.has_entry_value())
    }
}

impl Machine for AnyState {
    fn address(&self) -> u64 {
        self.address
    }

    fn load_bias(&self) -> u64 {
        0
    }

    fn register(&self, _: u16) -> Option<u128> {
        Some(u128::MAX / 255)
    }

    fn read_memory(&self, _: u64, into: &mut [u8]) -> bool {
        into.fill(1);
        true
    }
}
