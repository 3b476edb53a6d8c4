//! Vets one location of one variable, beside the location that the compiler gave it there.
//!
//! Two rules decide. A debugger prints nothing false because of us. And it keeps what it read from
//! the compiler's location, unless that needs a false value beside it.
//!
//! So a hole that the compiler left stays open, though lldb prints it as zeros: lldb has no way to
//! show one field and not another, and would lose the right ones.

use std::collections::BTreeMap;
use std::ops::Range;

use dbgkeep_dwarf::Shape;
use dbgkeep_dwarf::edit::{Expression, IntegerType};

use super::calls::CallKind;
use super::enums::Reading;
use super::pieces::{self, Piece, covers, overlap};
use super::{Objection, conversions, widths};

/// The variable whose locations are vetted.
pub struct Subject<'a> {
    pub size_bytes: Option<u64>,
    /// `None` for a type that is too large to follow.
    pub shape: Option<&'a Shape>,
    /// Its language has enums with fields.
    pub may_have_tags: bool,
    pub integer_types: &'a BTreeMap<usize, IntegerType>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vetted {
    /// Empty for none.
    pub location: Expression,
    /// The last one, if anything was taken out.
    pub objection: Option<Objection>,
}

impl Subject<'_> {
    pub fn has_tag(&self) -> bool {
        (self.shape).is_some_and(|shape| Reading::of(shape, &[]).lacks_tag)
    }

    /// `call` is the call in progress, for a calling frame.
    pub fn vet(
        &self,
        proposed: &Expression,
        compilers: Option<&Expression>,
        call: Option<CallKind>,
    ) -> Vetted {
        let is_destroyed = |it: &Expression| call.is_some_and(|call| call.destroys(it));
        let size_bytes = self.size_bytes.filter(|&it| it > 0);
        let Some((size_bytes, given)) =
            size_bytes.and_then(|it| Some((it, pieces::split(proposed, it)?)))
        else {
            let is_lost = is_destroyed(proposed) && self.size_bytes != Some(0);
            return Vetted {
                location: if is_lost {
                    Expression::default()
                } else {
                    proposed.clone()
                },
                objection: is_lost.then_some(Objection::DestroyedByCall),
            };
        };
        let original = compilers
            .and_then(|it| pieces::split(it, size_bytes))
            .unwrap_or_default();
        let mut draft = Draft {
            subject: self,
            size_bytes,
            lldb_had_value: !original.is_empty()
                && !(original.iter()).any(|it| it.is_for_gdb_alone() || is_destroyed(&it.location)),
            original,
            pieces: given,
            objection: None,
        };
        draft.retain(Objection::DestroyedByCall, |_, it| {
            !is_destroyed(&it.location)
        });
        draft.keep_what_debuggers_had();
        let before = draft.pieces.clone();
        if let Err(objection) = draft.restate() {
            // What the stages before took from the compiler's location was refuted, and stays out.
            draft.pieces = before;
            draft.retain(objection, Draft::is_compilers);
            if draft.restate().is_err() {
                draft.pieces.clear();
            }
            draft.objection = Some(objection);
        }
        draft.finish().unwrap_or_else(|| Vetted {
            location: compilers.cloned().unwrap_or_default(),
            objection: None,
        })
    }
}

struct Draft<'a> {
    subject: &'a Subject<'a>,
    size_bytes: u64,
    /// The compiler's pieces.
    original: Vec<Piece>,
    lldb_had_value: bool,
    pieces: Vec<Piece>,
    objection: Option<Objection>,
}

impl Draft<'_> {
    fn retain(&mut self, objection: Objection, keeps: impl Fn(&Self, &Piece) -> bool) {
        let (count, mut pieces) = (self.pieces.len(), std::mem::take(&mut self.pieces));
        pieces.retain(|piece| keeps(self, piece));
        self.objection = (pieces.len() < count)
            .then_some(objection)
            .or(self.objection);
        self.pieces = pieces;
    }

    fn is_compilers(&self, piece: &Piece) -> bool {
        let found = (self.original).binary_search_by_key(&piece.bytes.start, |it| it.bytes.start);
        found.is_ok_and(|index| self.original[index] == *piece)
    }

    fn fills_hole(&self, piece: &Piece) -> bool {
        pieces::holes(&self.original, &piece.bytes) == [piece.bytes.clone()]
    }

    /// Either debugger hides the whole variable if an entry value cannot be found, and lldb also for
    /// one operation that it does not know.
    fn keep_what_debuggers_had(&mut self) {
        let objection = Objection::HidesOtherPieces;
        if self.lldb_had_value {
            self.retain(objection, |draft, it| {
                !(it.is_for_gdb_alone() && draft.fills_hole(it))
            });
        }
        if !self.pieces.iter().all(Piece::needs_entry_value) {
            self.retain(objection, |draft, it| {
                !it.needs_entry_value() || draft.is_compilers(it)
            });
        }
    }

    fn reading(&self) -> Reading {
        match self.subject.shape {
            Some(shape) => Reading::of(shape, &self.pieces),
            None => Reading {
                scalars: std::iter::once(0..self.size_bytes).collect(),
                ..Reading::default()
            },
        }
    }

    /// Mends each piece, and fails if the whole would still be misread.
    fn restate(&mut self) -> Result<(), Objection> {
        // Where we add nothing, gdb 13 is no worse off, and the other debuggers keep their value.
        let was_covered = (self.pieces.iter()).all(|it| covers(&self.original, &it.bytes));
        if !was_covered && self.reading().elements_mislead_gdb_13 {
            return Err(Objection::EnumOutsideMemory);
        }
        if is_whole_memory(&self.pieces, self.size_bytes) {
            return widths::fit(&mut self.pieces[0], None, |_| false);
        }
        let adds_nothing = was_covered && !is_whole_memory(&self.original, self.size_bytes);
        let scalars = self.reading().scalars;
        let is_padding = |bytes: &Range<u64>| scalars.iter().all(|it| overlap(it, bytes).is_none());
        self.pieces.retain_mut(|piece| {
            let outcome = conversions::restate(piece, self.subject.integer_types)
                .and_then(|typed_bytes| widths::fit(piece, typed_bytes, is_padding));
            self.objection = outcome.err().or(self.objection);
            outcome.is_ok()
        });
        let reading = self.reading();
        let known = reading
            .scalars
            .iter()
            .filter(|it| covers(&self.pieces, it))
            .count();
        if known == reading.scalars.len()
            && let Some(location) = pieces::common_address(&self.pieces)
        {
            let bytes = 0..self.size_bytes;
            self.pieces = vec![Piece { bytes, location }];
        }
        match self.subject.shape {
            _ if self.pieces.is_empty() || is_whole_memory(&self.pieces, self.size_bytes) => Ok(()),
            None if adds_nothing || !self.subject.may_have_tags => Ok(()),
            None => Err(Objection::MissingTag),
            _ if reading.lacks_tag => Err(Objection::MissingTag),
            _ if self.ends_in_half_register(&reading.scalars) => Ok(()),
            _ if known == 0 && !reading.scalars.is_empty() => Err(Objection::TooNarrow),
            _ if reading.misleads_gdb_13 && !adds_nothing => Err(Objection::EnumOutsideMemory),
            _ => Ok(()),
        }
    }

    /// LLVM gives the last word of a variable four bytes if the code set only the low half of its
    /// register, which clears the rest. gdb 13 and lldb supply those zeros, so this stays as it is.
    fn ends_in_half_register(&self, scalars: &[Range<u64>]) -> bool {
        self.pieces == self.original
            && self.pieces.last().is_some_and(|last| {
                let word = last.bytes.start..last.bytes.end.saturating_add(4);
                last.size_bytes() == 4
                    && matches!(last.operations()[..], [gimli::Operation::Register { .. }])
                    && scalars.contains(&word)
                    && scalars.iter().all(|it| it.end <= word.end)
            })
    }

    /// `None` keeps the compiler's location.
    fn finish(self) -> Option<Vetted> {
        let scalars = self.reading().scalars;
        if self.objection.is_none() && self.ends_in_half_register(&scalars) {
            return None;
        }
        let is_new_to_lldb = |bytes: Range<u64>| {
            !self.lldb_had_value || pieces::holes(&self.original, &bytes) != [bytes]
        };
        let is_hidden = |hole: &Range<u64>| {
            (scalars.iter().filter_map(|it| overlap(it, hole))).any(is_new_to_lldb)
        };
        // In place of what it had, lldb would print an error for the form that hides a hole.
        let all = 0..self.size_bytes;
        if self.lldb_had_value && pieces::holes(&self.pieces, &all).iter().any(is_hidden) {
            return Some(Vetted {
                location: Expression::default(),
                objection: self.objection.or(Some(Objection::HidesOtherPieces)),
            });
        }
        Some(Vetted {
            location: pieces::join(&self.pieces, self.size_bytes, is_hidden),
            objection: self.objection,
        })
    }
}

fn is_whole_memory(pieces: &[Piece], size_bytes: u64) -> bool {
    matches!(pieces, [only] if only.bytes == (0..size_bytes) && only.is_in_memory())
}
