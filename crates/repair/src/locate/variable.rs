//! Decides on one variable's location at one moment.
//!
//! The compiler's location stays if it is proved, or if there is nothing proved to put in its place.
//! It is taken away without a replacement where it is refuted, and in the cases of `unproved`.

use std::ops::Range;

use dbgkeep_dwarf::edit::{Expression, Variable};

use super::emit;
use super::formulas::{Finder, needs_entry_value};
use super::implausible;
use super::pieces::{Patch, compose, without};
use super::stale::{Lag, Lags};
use super::unproved::has_fixed_home;
use super::views::{Views, view_at};
use crate::check::{Moment, Proof, Relation, Restated};
use crate::expression::{self, Piece};
use crate::flow::Place;
use crate::ids::InstructionId;
use crate::machine::is_vector_register;
use crate::meaning::{Meaning, meaning};
use crate::only::only;
use crate::position::Context;
use crate::report::Gap;
use crate::source::{Part, Source, View, root};
use crate::term::{Leaf, Term};

/// So many instructions around one are searched for an assignment.
const MAX_NEIGHBOURS: usize = 48;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// A proved location for one that was not, or a place of its own for an entry value.
    Improved,
    Gained,
    Corrected,
    Withdrawn,
}

/// What becomes of a variable, or of a part of one.
pub enum Decision {
    /// Whether the compiler's location is proved.
    Keep(bool),
    Missing(Gap),
    Change {
        change: Change,
        location: Expression,
        proofs: Vec<(Part, Proof)>,
        /// Whether all that is left of the compiler's location is proved too.
        is_proved: bool,
    },
}

impl Decision {
    pub fn is_proved(&self) -> bool {
        matches!(
            self,
            Self::Keep(true)
                | Self::Change {
                    is_proved: true,
                    ..
                }
        )
    }
}

pub struct Judge<'j, 'r, 'a> {
    pub finder: &'j mut Finder<'r, 'a>,
    pub source: &'a Source<'a>,
    pub relation: &'r Relation<'a>,
    pub variable: &'a Variable,
    pub views: &'j Views,
    pub lags: &'j Lags,
    /// In order.
    pub new_stops: &'j [InstructionId],
    /// Whether the source may give it more than one value.
    pub is_reassigned: bool,
    /// If it is a pointer.
    pub pointee_bytes: Option<i64>,
}

struct Home {
    address: Expression,
    /// The bytes that are current there, in order.
    current: Vec<Range<i64>>,
    proof: (Part, Proof),
}

impl Home {
    fn holds(&self, bytes: Range<i64>) -> bool {
        (self.current.iter()).any(|it| it.start <= bytes.start && bytes.end <= it.end)
    }

    fn patch(&self, bytes: Range<i64>) -> Patch {
        Patch::in_memory(self.address.clone(), bytes.start, bytes)
    }
}

/// What is known of the compiler's location of a part.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Review {
    Proved,
    Unproved,
    /// Nothing is known of the memory that it names.
    Unread,
    Refuted,
    /// It is none of the values that the part ever has.
    Absurd,
}

impl Judge<'_, '_, '_> {
    fn context(&self) -> Context {
        self.finder.analysis.positions.of_scope[self.variable.scope]
    }

    pub fn decide(&mut self, moment: Moment, view: &View) -> Decision {
        let (decision, id) = (
            self.decide_beside_compilers(moment, view),
            moment.instruction,
        );
        let address = self.finder.analysis.code.instructions[id].address();
        let is_new_stop = !moment.is_during_call && self.new_stops.binary_search(&id).is_ok();
        if !is_new_stop || expression::location_at(self.variable, address).is_none() {
            decision
        } else if self.has_stale_pointee(id, view, false) {
            withdrawal()
        } else if decision.is_proved() {
            decision
        } else if !has_fixed_home(self.finder.analysis, self.variable) {
            self.by_parts(moment, view, &[])
        } else if self.may_be_stale(id, view) {
            withdrawal()
        } else {
            decision
        }
    }

    fn decide_beside_compilers(&mut self, moment: Moment, view: &View) -> Decision {
        let (analysis, id) = (self.finder.analysis, moment.instruction);
        let compilers =
            expression::location_at(self.variable, analysis.code.instructions[id].address());
        let compilers = compilers.map_or(&[][..], |it| &it.bytes);
        // Splitting a coroutine can make an address of one of a variable's values, and keep it for good.
        let is_local = (view.home).is_some_and(|it| {
            self.source
                .memory
                .object_at(self.finder.terms, it.base)
                .is_some()
        });
        let is_void =
            analysis.id.is_none() && is_local && expression::is_computed_address(compilers)
                || self.names_its_pointer(id, view, compilers);
        let Some(pieces) =
            expression::pieces(if is_void { &[] } else { compilers }, view.size_bytes)
        else {
            return Decision::Keep(false);
        };
        // Where the compiler describes no calls, its entry values become readable only through ours.
        let is_entry_value = expression::entry_registers(compilers).next().is_some();
        let is_shown = !pieces.is_empty() && (analysis.function.describes_calls || !is_entry_value);
        if view.parts.first().is_some_and(|it| it.bytes == 8)
            && self.has_stale_pointee(moment.instruction, view, is_shown && !is_entry_value)
        {
            return match pieces.is_empty() {
                true => Decision::Missing(Gap::StalePointee),
                // The other fields of a struct are still right, and are worth more.
                false if is_shown && (is_entry_value || view.pointee_bytes > Some(8)) => {
                    Decision::Keep(false)
                }
                false => withdrawal(),
            };
        }
        // gdb 13 fails on a conversion to more than 64 bits.
        let is_wide =
            matches!(pieces[..], [only] if only.bytes > 8 && expression::is_typed(only.location));
        let anew = is_wide
            .then(|| self.by_parts(moment, view, &[]))
            .filter(|it| {
                let bytes = |proofs: &[(Part, Proof)]| {
                    proofs.iter().map(|it| i64::from(it.0.bytes)).sum::<i64>()
                };
                matches!(it, Decision::Change { proofs, .. } if bytes(proofs) == view.size_bytes)
                    && self.is_portable(it)
            });
        let own = anew.unwrap_or_else(|| self.by_parts(moment, view, &pieces));
        match own {
            Decision::Change {
                location,
                proofs,
                is_proved,
                ..
            } if is_void => Decision::Change {
                change: Change::Corrected,
                location,
                proofs,
                is_proved,
            },
            _ if is_void => withdrawal(),
            own => own,
        }
    }

    /// An argument that is passed by its address can be described by the stack slot that holds the address.
    fn names_its_pointer(&mut self, id: InstructionId, view: &View, compilers: &[u8]) -> bool {
        let (analysis, terms) = (self.finder.analysis, &mut *self.finder.terms);
        let is_argument = |it: &Place| matches!(terms.as_leaf(it.base), Some(Leaf::Argument(_)));
        let (Some(home), Some(step)) = (view.home.filter(is_argument), analysis.step(id)) else {
            return false;
        };
        let Some(slot @ Meaning::Memory(address)) =
            meaning(terms, &step.before, analysis, compilers)
        else {
            return false;
        };
        let (held, home) = (slot.read(terms, &step.before, 0, 8), home.address(terms));
        let targets = self.finder.targets(id, Restated::new(home));
        targets
            .iter()
            .any(|it| Some(it.term()) == held && it.term() != address)
    }

    /// Where a variable is in memory that others can reach.
    fn home(&mut self, moment: Moment, view: &View) -> Option<Home> {
        let place = view
            .home
            .filter(|it| !self.source.memory.is_private(self.finder.terms, it.base))?;
        let (proof, current) = self.finder.find_home(moment, place, view.size_bytes)?;
        let formula = self
            .finder
            .readable(&proof, moment.instruction, self.context())?;
        let part = Part {
            offset: 0,
            bytes: 8,
            value: place.address(self.finder.terms),
            place,
        };
        Some(Home {
            address: emit::value(self.finder.terms, formula, None)?,
            current,
            proof: (part, proof),
        })
    }

    fn by_parts(&mut self, moment: Moment, view: &View, pieces: &[Piece]) -> Decision {
        let (mut patches, mut changes, mut all_proofs) = (Vec::new(), Vec::new(), Vec::new());
        let is_followed = |piece: &Piece| {
            view.parts
                .iter()
                .any(|it| piece.overlaps(it.offset, it.bytes.into()))
        };
        let (mut is_proved, mut gap) = (pieces.iter().all(is_followed), Gap::NoValue);
        for part in &view.parts {
            let end = part.offset + i64::from(part.bytes);
            let mut overlapping = pieces
                .iter()
                .filter(|it| it.overlaps(part.offset, part.bytes.into()));
            let decision = match (overlapping.next(), overlapping.next()) {
                (None, _) => self
                    .locate(moment, part, Change::Gained)
                    .unwrap_or_else(Decision::Missing),
                (Some(piece), None)
                    if piece.offset <= part.offset
                        && end <= piece.offset.saturating_add(piece.bytes) =>
                {
                    self.weigh(moment, part, piece)
                }
                // The compiler has only some bytes of it.
                _ if pieces.iter().all(|it| {
                    !it.overlaps(part.offset, part.bytes.into())
                        || it.is_within(part.offset, part.bytes.into())
                }) =>
                {
                    let ours = self.locate(moment, part, Change::Gained).ok();
                    ours.filter(|it| self.is_portable(it))
                        .unwrap_or(Decision::Keep(false))
                }
                _ => Decision::Keep(false),
            };
            match decision {
                Decision::Keep(it) => is_proved &= it,
                Decision::Missing(it) => gap = it,
                Decision::Change {
                    change,
                    location,
                    proofs,
                    ..
                } => {
                    patches.push(Patch {
                        offset: part.offset,
                        bytes: part.bytes.into(),
                        location,
                    });
                    changes.push(change);
                    all_proofs.extend(proofs);
                }
            }
        }
        let stale: Vec<_> = (pieces
            .iter()
            .flat_map(|it| self.stale_bytes(moment.instruction, it)))
        .collect();
        // The compiler can keep a variable's last known value through a call that changes it.
        let is_doubtful = |piece: &Piece| {
            let is_known = (view.parts.iter()).any(|it| {
                piece.overlaps(it.offset, it.bytes.into()) && self.is_current(moment, it)
            });
            expression::is_implicit(piece.location) && !is_known
                || moment.is_during_call && expression::is_destroyed_by_calls(piece.location)
        };
        let (doubtful, sound): (Vec<&Piece>, Vec<_>) =
            pieces.iter().partition(|it| is_doubtful(it));
        let is_complete = sound.iter().map(|it| it.bytes).sum::<i64>() >= view.size_bytes;
        let home = (!is_complete || !stale.is_empty())
            .then(|| self.home(moment, view))
            .flatten();
        let is_at_home = |bytes: Range<i64>| home.as_ref().is_some_and(|it| it.holds(bytes));
        let stale: Vec<_> = stale
            .into_iter()
            .filter(|it| !is_at_home(it.clone()))
            .collect();
        let has_patch = |patches: &[Patch], offset| patches.iter().any(|it| it.offset == offset);
        if let Some(home) = home.filter(|_| !is_complete) {
            let is_covered = pieces.iter().map(|it| it.bytes).sum::<i64>() >= view.size_bytes;
            let change = if is_covered {
                Change::Improved
            } else {
                Change::Gained
            };
            // An entry value that cannot be found would take the compiler's pieces with it.
            let is_safe = sound.is_empty() || !needs_entry_value(self.finder.terms, &home.proof.1);
            if home.holds(0..view.size_bytes) && is_safe {
                return Decision::Change {
                    change,
                    location: home.address,
                    proofs: vec![home.proof],
                    is_proved: true,
                };
            }
            let replaced = doubtful.iter().map(|it| it.offset..it.offset + it.bytes);
            let replaced: Vec<_> = replaced.filter(|it| home.holds(it.clone())).collect();
            patches.retain(|patch| !replaced.iter().any(|it| it.contains(&patch.offset)));
            let taken = (pieces
                .iter()
                .map(|it| it.offset..it.offset.saturating_add(it.bytes)))
            .chain(patches.iter().map(|it| it.offset..it.offset + it.bytes));
            let holes = without(&home.current, taken.collect());
            for bytes in replaced.into_iter().chain(holes) {
                patches.push(home.patch(bytes));
                changes.push(change);
            }
            all_proofs.extend(has_patch(&patches, 0).then_some(home.proof));
        }
        for stale in stale {
            if (patches.iter())
                .all(|it| it.offset + it.bytes <= stale.start || stale.end <= it.offset)
            {
                patches.push(Patch {
                    offset: stale.start,
                    bytes: stale.end - stale.start,
                    location: Expression::default(),
                });
                changes.push(Change::Withdrawn);
            }
        }
        drop_lone_entry_values(&mut patches, pieces, view.size_bytes);
        all_proofs.retain(|it| {
            patches
                .iter()
                .any(|patch| patch.offset == it.0.offset && !patch.location.bytes.is_empty())
        });
        match changes.into_iter().max().filter(|_| !patches.is_empty()) {
            Some(change) => Decision::Change {
                change,
                location: compose(patches, pieces, view.size_bytes),
                proofs: all_proofs,
                is_proved,
            },
            None if pieces.is_empty() => Decision::Missing(gap),
            None => Decision::Keep(is_proved),
        }
    }

    /// Memory that others can reach has the source's value only until the next call.
    fn is_current(&self, moment: Moment, part: &Part) -> bool {
        self.source
            .memory
            .is_private(self.finder.terms, part.place.base)
            || self.relation.standings[moment.instruction].is_in_order && !moment.is_during_call
    }

    fn locate(&mut self, moment: Moment, part: &Part, change: Change) -> Result<Decision, Gap> {
        if !self.is_current(moment, part) {
            return Err(Gap::NoValue);
        }
        // Code that was moved past a call would show a value that the variable has left behind, or has
        // yet to get. Where it can crash, the values that it works with are the ones that matter.
        let (code, id) = (self.finder.analysis.code, moment.instruction);
        let is_moved = !self.relation.standings[id].is_in_order
            && !code.makes_call(id)
            && !code.instructions[id].names_memory();
        if is_moved && self.is_reassigned {
            return Err(Gap::NoPosition);
        }
        let proof = self.finder.find(moment, part.value)?;
        if change == Change::Gained
            && self
                .finder
                .leads_to_stale_memory(moment, part.value, self.pointee_bytes)
        {
            return Err(Gap::StalePointee);
        }
        let location = self
            .finder
            .location(&proof, moment.instruction, self.context());
        Ok(Decision::Change {
            change,
            location: location.ok_or(Gap::Inexpressible)?,
            proofs: vec![(*part, proof)],
            is_proved: true,
        })
    }

    /// Whether a new location can cost no debugger the value that the old one may have given it.
    fn is_portable(&self, decision: &Decision) -> bool {
        let (Decision::Change { proofs, .. }, terms) = (decision, &*self.finder.terms) else {
            return false;
        };
        proofs.iter().all(|(_, proof)| {
            let is_vector = |leaf| matches!(leaf, Leaf::Register(it) if is_vector_register(it));
            !needs_entry_value(terms, proof)
                && !terms.has_float_operation(proof.formula())
                && (terms.as_leaf(proof.formula()).is_some()
                    || !terms.has_leaf(proof.formula(), is_vector))
        })
    }

    /// Weighs the compiler's location of a part against the source.
    fn weigh(&mut self, moment: Moment, part: &Part, piece: &Piece) -> Decision {
        let (analysis, id) = (self.finder.analysis, moment.instruction);
        let is_exact = (piece.offset, piece.bytes) == (part.offset, part.bytes.into());
        if !analysis.machine.has_frame[id] && expression::is_on_stack(piece.location) {
            return Decision::Keep(false);
        }
        if moment.is_during_call && expression::is_destroyed_by_calls(piece.location) {
            let ours = is_exact.then(|| self.locate(moment, part, Change::Corrected).ok());
            return ours.flatten().unwrap_or(Decision::Keep(false));
        }
        let before = Moment {
            is_during_call: false,
            ..moment
        };
        let found = meaning(
            self.finder.terms,
            self.finder.state(before),
            analysis,
            piece.location,
        );
        let meaning = found.filter(|_| !expression::is_unreliable(piece.location));
        let is_memory = matches!(meaning, Some(Meaning::Memory(_)));
        if !is_exact && !is_memory || !self.is_current(before, part) {
            return Decision::Keep(false);
        }
        let review = meaning.map_or(Review::Unproved, |it| self.review(before, part, piece, &it));
        let is_unmerged = analysis
            .declared(self.variable)
            .iter()
            .any(|it| it.is_unmerged);
        let review = match review {
            Review::Unproved if is_unmerged => Review::Refuted,
            other => other,
        };
        let is_shared = !self
            .source
            .memory
            .is_private(self.finder.terms, part.place.base);
        let change = match review {
            Review::Refuted | Review::Absurd => Change::Corrected,
            Review::Proved if expression::entry_registers(piece.location).next().is_some() => {
                Change::Improved
            }
            // A variable in memory keeps its address, which a user may need.
            Review::Unproved | Review::Unread if is_exact && !(is_memory && is_shared) => {
                Change::Improved
            }
            _ => return Decision::Keep(review == Review::Proved),
        };
        let is_certain =
            review == Review::Absurd || review == Review::Refuted && self.is_settled(id, part);
        match self.locate(moment, part, change) {
            Ok(ours) if is_certain || self.is_portable(&ours) && !(is_memory && is_shared) => ours,
            _ if is_certain => withdrawal(),
            _ => Decision::Keep(review == Review::Proved),
        }
    }

    fn review(&mut self, moment: Moment, part: &Part, piece: &Piece, meaning: &Meaning) -> Review {
        let (id, state) = (moment.instruction, self.finder.state(moment));
        let Some(theirs) = meaning.read(
            self.finder.terms,
            state,
            part.offset - piece.offset,
            part.bytes,
        ) else {
            let is_stale = self
                .stale_bytes(id, piece)
                .iter()
                .any(|it| it.contains(&part.offset));
            return if is_stale {
                Review::Refuted
            } else {
                Review::Unread
            };
        };
        let mut review = self.review_form(part, theirs);
        for target in self.finder.targets(id, Restated::new(part.value)) {
            let (ours, terms) = (target.term(), &mut *self.finder.terms);
            if terms.proves_equal(ours, theirs, &state.conditions) {
                return Review::Proved;
            }
            // The code may know that the upper bits of a flag or a small number are clear.
            let narrow = terms.unextended(ours);
            if narrow == terms.resize(theirs, terms.bits(narrow)) {
                continue;
            }
            // Two formulas can be equal by a relation that we do not know. A constant, or memory that
            // was last given another value, can be so only by chance.
            let difference = terms.sub(ours, theirs);
            let is_fixed =
                matches!(meaning, Meaning::Memory(_)) || terms.as_constant(theirs).is_some();
            let is_free = !terms.has_leaf(theirs, |leaf| !terms.has_leaf(ours, |it| it == leaf))
                && terms.bearing_on(difference, &state.conditions).is_empty();
            if terms.as_constant(difference).is_some()
                || is_fixed && is_free && terms.can_differ(ours, theirs)
            {
                review = review.max(Review::Refuted);
            }
        }
        review
    }

    fn review_form(&mut self, part: &Part, theirs: Term) -> Review {
        let (analysis, terms) = (self.finder.analysis, &mut *self.finder.terms);
        let is_pointer = |it| self.source.variables.has_pointer_at(it, part.offset);
        if implausible::is_index(terms, theirs)
            && !implausible::is_index(terms, part.value)
            && only(analysis.declared(self.variable).iter()).is_some_and(is_pointer)
        {
            Review::Absurd
        } else if implausible::has_counted_past(terms, part.value, theirs) {
            Review::Refuted
        } else {
            Review::Unproved
        }
    }

    /// The bytes of a piece in memory that lag behind the source.
    fn stale_bytes(&mut self, id: InstructionId, piece: &Piece) -> Vec<Range<i64>> {
        let (analysis, terms) = (self.finder.analysis, &mut *self.finder.terms);
        let step = analysis
            .step(id)
            .filter(|_| !self.lags.at[id].is_empty() && analysis.machine.has_frame[id]);
        let Some(Meaning::Memory(address)) =
            step.and_then(|it| meaning(terms, &it.before, analysis, piece.location))
        else {
            return Vec::new();
        };
        let start = Place::of(terms, address);
        // Variables that are not alive together can share a slot.
        let own = view_at(self.views, id).and_then(|it| root(terms, it.home?.base));
        let is_own = |lag: &Lag| {
            own.zip(root(terms, lag.source))
                .is_none_or(|it| it.0 == it.1)
        };
        let inside = self.lags.at[id]
            .iter()
            .filter(|it| it.is_certain && it.overlaps(start, piece.bytes) && is_own(it));
        let each = inside.map(|lag| {
            let first = lag.place.offset - start.offset;
            piece.offset + first.max(0)..piece.offset + piece.bytes.min(first + lag.bytes)
        });
        each.collect()
    }

    /// Whether the variable is a pointer, and some of what it points at lags behind the source.
    fn has_stale_pointee(&mut self, id: InstructionId, view: &View, must_be_certain: bool) -> bool {
        let (Some(bytes), [pointer]) = (view.pointee_bytes, &view.parts[..]) else {
            return false;
        };
        self.lags_behind(id, pointer.value, bytes, must_be_certain)
    }

    /// Whether some bytes at an address of the source lag behind it.
    fn lags_behind(
        &mut self,
        id: InstructionId,
        address: Term,
        bytes: i64,
        must_be_certain: bool,
    ) -> bool {
        let (terms, points) = (&mut *self.finder.terms, &self.relation.standings[id].points);
        let base = terms.split_offset(address).0;
        let mut lags = self.lags.at[id]
            .iter()
            .filter(|it| it.is_certain || !must_be_certain);
        !must_be_certain && self.lags.is_doubtful(self.source, base, points)
            || lags.any(|lag| {
                let distance = terms.sub(lag.source, address);
                (terms.as_constant(distance)).is_some_and(|it| (0..bytes).contains(&(it as i64)))
            })
    }

    /// Whether some of a variable in memory may lag. The search for lost stores leaves out private memory.
    fn may_be_stale(&mut self, id: InstructionId, view: &View) -> bool {
        view.home.is_none_or(|home| {
            let address = home.address(self.finder.terms);
            self.source.memory.is_private(self.finder.terms, home.base)
                || self.lags_behind(id, address, view.size_bytes, false)
        })
    }

    /// Whether a part has one value all around an instruction, so that their order does not matter.
    fn is_settled(&self, id: InstructionId, part: &Part) -> bool {
        let code = self.finder.analysis.code;
        if code.makes_call(id) {
            return true;
        }
        let is_plain = |it: &InstructionId| !code.makes_call(*it);
        let earlier = code.before(id).take_while(is_plain).take(MAX_NEIGHBOURS);
        let later = code.after(id).take_while(is_plain).take(MAX_NEIGHBOURS);
        let mut views = earlier
            .chain(later)
            .filter_map(|it| view_at(self.views, it));
        !self.finder.analysis.points_at(id).is_empty() && views.all(|it| it.parts.contains(part))
    }
}

fn withdrawal() -> Decision {
    Decision::Change {
        change: Change::Withdrawn,
        location: Expression::default(),
        proofs: Vec::new(),
        is_proved: true,
    }
}

/// An entry value that no call site turns out to supply takes its whole location with it, so it must
/// not join other pieces.
fn drop_lone_entry_values(patches: &mut Vec<Patch>, pieces: &[Piece], size_bytes: i64) {
    let is_entry = |location: &[u8]| expression::entry_registers(location).next().is_some();
    let is_replaced = |piece: &Piece| {
        patches
            .iter()
            .any(|it| piece.is_within(it.offset, it.bytes))
    };
    if pieces
        .iter()
        .any(|it| !is_entry(it.location) && !is_replaced(it))
        || (patches.iter()).any(|it| !is_entry(&it.location.bytes) && !it.location.bytes.is_empty())
    {
        for patch in patches
            .iter_mut()
            .filter(|it| it.bytes != size_bytes && is_entry(&it.location.bytes))
        {
            patch.location = Expression::default();
        }
    }
    patches.retain(|patch| {
        !patch.location.bytes.is_empty() || pieces.iter().any(|it| it.overlaps(patch.offset, 1))
    });
}
