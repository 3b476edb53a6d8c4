//! Finds a variable of the DWARF among the IR's declares, and reads it at a source position.

use dbgkeep_ir::debug::expression::Op;
use dbgkeep_ir::debug::vocabulary::{
    DW_TAG_member, DW_TAG_pointer_type, DW_TAG_reference_type, DW_TAG_rvalue_reference_type,
    DW_TAG_structure_type,
};
use dbgkeep_ir::{Field, Id, IdMap, InstId, MdId, Node, Record};
use hashbrown::HashMap;

use super::expand::Expansion;
use super::point::Point;
use crate::flow::{Place, State};
use crate::ids::{FrameId, PointId};
use crate::position::{Line, Positions};
use crate::term::{Term, Terms};

/// A larger variable keeps the compiler's description of its parts.
const MAX_PARTS: usize = 16;
const MAX_TYPEDEFS: usize = 16;

/// By the line of the declaration, and the name. Macros and shadowing can give several.
#[derive(Default)]
pub struct Declarations(HashMap<(Line, Vec<u8>), Vec<Declared>>);

/// The variables of a function and of the calls that are expanded in it.
pub struct Variables<'a> {
    pub(super) expansion: Expansion<'a>,
    declarations: Declarations,
}

pub struct Declared {
    frame: FrameId,
    variable: MdId,
    /// rustc had merged it with another.
    pub is_unmerged: bool,
    /// `None` if the variable has a record that we do not follow.
    homes: Option<Vec<Home>>,
}

/// An address, and the expression that leads from there to the variable or a part of it.
type Home = (Term, Option<MdId>);

/// Tells apart variables of one name and line that are in scope together.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Nesting {
    pub count: usize,
    /// How many of them enclose the one that is meant.
    pub outer: usize,
}

/// What is known of a variable at a position.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct View {
    pub size_bytes: i64,
    /// For a pointer or a reference, the size of what it points at.
    pub pointee_bytes: Option<i64>,
    /// Where the whole of it is in the source's memory.
    pub home: Option<Place>,
    pub parts: Vec<Part>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub offset: i64,
    pub bytes: u8,
    pub value: Term,
    pub place: Place,
}

impl Declarations {
    pub(super) fn add(
        &mut self,
        expansion: &Expansion,
        positions: &Positions,
        frame: FrameId,
        record: &Record,
        home: Option<Home>,
    ) {
        let Some(position) = record
            .location
            .and_then(|it| expansion.position(positions, frame, it))
        else {
            return;
        };
        let variable = expansion.module.node(record.variable);
        let key = (
            Line {
                number: variable.line(),
                ..position.line
            },
            variable.name().unwrap_or_default().to_vec(),
        );
        let all = self.0.entry(key).or_default();
        let index = all
            .iter()
            .position(|it| (it.frame, it.variable) == (frame, record.variable))
            .unwrap_or_else(|| {
                all.push(Declared {
                    frame,
                    variable: record.variable,
                    is_unmerged: crate::unmerge::is_unmerged(expansion.frames[frame].body, record),
                    homes: Some(Vec::new()),
                });
                all.len() - 1
            });
        // A coroutine declares each parameter a second time, for the copy that outlives a suspension.
        let function = expansion
            .module
            .global(expansion.frames[frame].function)
            .as_function();
        let is_coroutine = function.is_some_and(|it| {
            expansion
                .module
                .has_attribute(it.attributes.function, "presplitcoroutine")
        });
        match (&mut all[index].homes, home) {
            (Some(homes), Some(home)) if is_coroutine && homes.iter().all(|it| it.1 == home.1) => {
                *homes = vec![home]
            }
            (Some(homes), Some(home)) => homes.extend((!homes.contains(&home)).then_some(home)),
            (homes, _) => *homes = None,
        }
    }
}

impl Declared {
    /// The addresses from which it is found.
    pub fn addresses(&self) -> impl Iterator<Item = Term> {
        self.homes.iter().flatten().map(|it| it.0)
    }
}

impl<'a> Variables<'a> {
    pub(super) fn new(expansion: Expansion<'a>, declarations: Declarations) -> Self {
        Self {
            expansion,
            declarations,
        }
    }

    /// The name of a variable that is at an address. It searches, and is only for messages.
    pub fn name_at(&self, address: Term) -> Option<&[u8]> {
        let named = self
            .declarations
            .0
            .iter()
            .filter(|it| it.1.iter().any(|it| it.addresses().any(|it| it == address)));
        named.map(|it| it.0.1.as_slice()).min()
    }

    /// The line and the column of a frame's instruction.
    pub fn line_of(&self, frame: FrameId, instruction: u32) -> Option<(u32, u32)> {
        let body = self.expansion.frames[frame].body;
        let index = Some(instruction as usize).filter(|&it| it < body.inst_capacity())?;
        let location = (self.expansion.module).node(body[InstId::from_index(index)].location?);
        Some((location.line(), location.column().into()))
    }

    pub fn declared(&self, line: Line, name: &[u8]) -> &[Declared] {
        self.declarations
            .0
            .get(&(line, name.to_vec()))
            .map_or(&[], Vec::as_slice)
    }

    /// Whether a variable is a pointer, or a struct with one at this offset.
    pub fn has_pointer_at(&self, declared: &Declared, offset_bytes: i64) -> bool {
        let whole = (
            self.expansion.module.node(declared.variable),
            offset_bytes as u64 * 8,
        );
        let member = |&(outer, offset_bits): &(Node<'a>, u64)| {
            let mut types = outer
                .base_types()
                .take(MAX_TYPEDEFS)
                .take_while(|it| !is_pointer(it));
            let structure = types.find(|it| it.tag() == Some(DW_TAG_structure_type))?;
            structure.children(Field::Elements).find_map(|member| {
                let within =
                    offset_bits.checked_sub(member.unsigned(Field::Offset).unwrap_or(0))?;
                (member.tag() == Some(DW_TAG_member) && within < member.unsigned(Field::Size)?)
                    .then_some((member, within))
            })
        };
        let mut members = std::iter::successors(Some(whole), member).take(MAX_TYPEDEFS);
        members.any(|(it, offset_bits)| {
            offset_bits == 0 && it.base_types().take(MAX_TYPEDEFS).any(|it| is_pointer(&it))
        })
    }

    /// What holds at every one of `points` that has the variable in scope.
    pub fn view(
        &self,
        terms: &mut Terms,
        candidates: &[Declared],
        nesting: Option<Nesting>,
        (points, ids): (&IdMap<PointId, Point>, &[PointId]),
        memory_at: impl Fn(PointId, Term) -> State,
    ) -> Option<View> {
        let (mut common, mut previous): (Option<View>, Option<&Point>) = (None, None);
        for (id, point) in ids.iter().map(|&it| (it, &points[it])) {
            let is_repeat = |it: &Point| {
                (it.frame, it.location) == (point.frame, point.location)
                    && it.state.has_same_cells(&point.state)
            };
            if previous.replace(point).is_some_and(is_repeat) {
                continue;
            }
            let mut visible: Vec<_> = candidates
                .iter()
                .filter(|it| self.is_in_scope(it, point))
                .collect();
            if let Some(nesting) = nesting.filter(|it| it.count == visible.len()) {
                visible.sort_by_key(|it| {
                    self.expansion
                        .module
                        .node(it.variable)
                        .local_scopes()
                        .count()
                });
                visible = visible.get(nesting.outer).copied().into_iter().collect();
            }
            for declared in visible {
                let view = self.view_in(terms, declared, |base| memory_at(id, base))?;
                let common = common.get_or_insert_with(|| view.clone());
                if common.size_bytes != view.size_bytes {
                    return None;
                }
                common.home = common.home.filter(|&home| view.home == Some(home));
                common.parts.retain(|part| {
                    view.parts
                        .iter()
                        .any(|it| (it.offset, it.value) == (part.offset, part.value))
                });
            }
        }
        common
    }

    fn is_in_scope(&self, declared: &Declared, point: &Point) -> bool {
        let (module, frames) = (self.expansion.module, &self.expansion.frames);
        let (mut frame, mut location) = (point.frame, point.location);
        while frame != declared.frame {
            let Some((caller, call)) = frames[frame].caller else {
                return false;
            };
            (frame, location) = (caller, frames[caller].body[call].location);
        }
        let scope = module.node(declared.variable).scope().map(|it| it.id());
        let levels = location
            .into_iter()
            .flat_map(|it| module.node(it).inlined_frames());
        levels
            .flat_map(|level| level.local_scopes())
            .any(|it| Some(it.id()) == scope)
    }

    /// What a variable is at one moment. `memory_at` gives a state with what is then known behind a pointer.
    pub fn view_in(
        &self,
        terms: &mut Terms,
        declared: &Declared,
        memory_at: impl Fn(Term) -> State,
    ) -> Option<View> {
        let module = self.expansion.module;
        let size_bytes = module.node(declared.variable).size_bits()?.div_ceil(8) as i64;
        let mut types = module
            .node(declared.variable)
            .base_types()
            .take(if size_bytes == 8 { MAX_TYPEDEFS } else { 0 });
        let pointer = types.find(is_pointer);
        let mut view = View {
            size_bytes,
            pointee_bytes: pointer
                .and_then(|it| Some(it.child(Field::BaseType)?.size_bits()? as i64 / 8)),
            ..View::default()
        };
        for &(mut address, expression) in declared.homes.as_ref()? {
            let (mut start, mut bytes) = (0, size_bytes);
            let expression =
                expression.map_or(Some(None), |it| module.metadata.expression(it).map(Some))?;
            for op in expression.into_iter().flat_map(|it| it.ops()) {
                match op {
                    Op::Deref => {
                        let place = Place::of(terms, address);
                        address = memory_at(place.base).read(terms, place, 8)?;
                    }
                    Op::PlusUconst(offset) => address = terms.offset(address, offset as i64),
                    Op::Fragment(it) if (it.offset_bits | it.size_bits) % 8 == 0 => {
                        (start, bytes) = (it.offset_bits as i64 / 8, it.size_bits as i64 / 8)
                    }
                    _ => return None,
                }
            }
            let home = Place::of(terms, address);
            let state = memory_at(home.base);
            view.home = (bytes == size_bytes).then_some(home);
            let whole = (1..=8)
                .contains(&bytes)
                .then(|| state.read(terms, home, bytes as u8))
                .flatten();
            let is_inside =
                |cell: &&crate::flow::Cell| home <= cell.place && cell.end() <= home.plus(bytes);
            let cells = state.overlapping(home, bytes).iter().filter(is_inside);
            let parts: Vec<_> = cells
                .map(|cell| Part {
                    offset: start + cell.place.offset - home.offset,
                    bytes: cell.bytes,
                    value: terms.resize(cell.value, cell.bytes * 8),
                    place: cell.place,
                })
                .collect();
            match whole.filter(|_| parts.is_empty()) {
                Some(value) => view.parts.push(Part {
                    offset: start,
                    bytes: bytes as u8,
                    value,
                    place: home,
                }),
                None => view.parts.extend(parts.into_iter().take(MAX_PARTS)),
            }
        }
        view.parts.sort_by_key(|part| part.offset);
        // Two declares of the same bytes leave it open which of them is meant.
        let is_disjoint = view
            .parts
            .windows(2)
            .all(|pair| pair[0].offset + i64::from(pair[0].bytes) <= pair[1].offset);
        is_disjoint.then_some(view)
    }
}

fn is_pointer(ty: &Node) -> bool {
    let tags = [
        DW_TAG_pointer_type,
        DW_TAG_reference_type,
        DW_TAG_rvalue_reference_type,
    ];
    ty.tag().is_some_and(|it| tags.contains(&it))
}
