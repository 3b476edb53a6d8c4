//! The location of an instruction that stands for several, as LLVM 22's `getMergedLocation` finds it.
//!
//! The result keeps what the inputs share: inlined frames, a scope, a line, a column. Keeping more
//! would let a debugger or a profiler report a line that did not run.

use hashbrown::{HashMap, HashSet};

use crate::{Field, Location, MdId, Module, Node, NodeKind, Uniquing};

/// Each merge walks all the scopes of both locations, through their inlined calls. Compilers stay
/// far below this many.
const MAX_SCOPES: usize = 1024;

/// How two different locations become one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MergeMode {
    /// Keep what both share; line 0 if the lines differ.
    #[default]
    Common,
    /// Take the earlier one whole, as `-pick-merged-source-locations` does. A sampling profiler
    /// gains a line; a debugger may stop at a line that did not run.
    Pick,
}

/// Merges the locations of one module. Keep it between merges: it remembers the atom groups in use.
#[derive(Clone, Debug, Default)]
pub struct LocationMerger {
    mode: MergeMode,
    highest_atom_group: u64,
    /// How many of the module's locations `highest_atom_group` accounts for.
    locations_seen: usize,
}

/// One level of inlining, with every node in its canonical form.
#[derive(Clone, Copy)]
struct Frame {
    id: MdId,
    at: Location,
    subprogram: Option<MdId>,
}

/// Where a scope stands in the source: file, line and column.
type ScopePosition = (Option<MdId>, u32, u16);

impl LocationMerger {
    /// A merger that works in `mode`.
    pub fn new(mode: MergeMode) -> Self {
        Self {
            mode,
            ..Self::default()
        }
    }

    /// The location for an instruction that replaces two. `None` stands for no location.
    pub fn merge(&mut self, module: &mut Module, a: Option<MdId>, b: Option<MdId>) -> Option<MdId> {
        let is_location = |id: &MdId| module.metadata.location(*id).is_some();
        match (a.filter(is_location), b.filter(is_location), self.mode) {
            (Some(a), Some(b), _) if module.metadata.are_same(a, b) => Some(a),
            (Some(a), Some(b), MergeMode::Common) => Some(self.merge_common(module, a, b)),
            (Some(a), Some(b), MergeMode::Pick) => {
                let is_a_earlier = source_order(module.node(a)) < source_order(module.node(b));
                Some(if is_a_earlier { a } else { b })
            }
            (a, b, MergeMode::Pick) => a.or(b),
            (_, _, MergeMode::Common) => None,
        }
    }

    /// The location for an instruction that replaces any number, merged from the left.
    pub fn merge_all(
        &mut self,
        module: &mut Module,
        locations: impl IntoIterator<Item = Option<MdId>>,
    ) -> Option<MdId> {
        locations
            .into_iter()
            .reduce(|merged, next| self.merge(module, merged, next))?
    }

    fn merge_common(&mut self, module: &mut Module, a: MdId, b: MdId) -> MdId {
        let is_too_deep = |location| {
            let frames = module.node(location).inlined_frames();
            let mut scopes = frames.flat_map(Node::local_scopes);
            scopes.nth(MAX_SCOPES).is_some()
        };
        if let Some(&at) = module.metadata.location(a)
            && (is_too_deep(a) || is_too_deep(b))
        {
            let mut without_line = Location::new(0, 0, at.scope);
            without_line.inlined_at = at.inlined_at;
            return module.metadata.add_location(without_line);
        }
        let (a, b) = (frames(module, a), frames(module, b));
        let instance = |frame: &Frame| (frame.subprogram, frame.at.inlined_at);
        let depths: HashMap<_, usize> = a.iter().map(instance).zip(0..a.len()).rev().collect();
        let shared = b
            .iter()
            .enumerate()
            .find_map(|(in_b, frame)| Some((*depths.get(&instance(frame))?, in_b)));
        let mut result = None;
        if let Some((in_a, in_b)) = shared {
            result = a[in_a].at.inlined_at;
            for (x, y) in a[..=in_a].iter().rev().zip(b[..=in_b].iter().rev()) {
                // Atom groups are numbered for each inlined copy of a function.
                let keeps_atoms = a[0].at.inlined_at == result && b[0].at.inlined_at == result;
                let Some(mut merged) = self.merge_frames(module, x, y, keeps_atoms) else {
                    break;
                };
                merged.inlined_at = result;
                result = Some(module.metadata.add_location(merged));
            }
        }
        result.unwrap_or_else(|| {
            module
                .metadata
                .add_location(Location::new(0, 0, a[0].at.scope))
        })
    }

    fn merge_frames(
        &mut self,
        module: &mut Module,
        x: &Frame,
        y: &Frame,
        keeps_atoms: bool,
    ) -> Option<Location> {
        if x.id == y.id {
            return Some(x.at);
        }
        let subprogram = x.subprogram.filter(|_| x.subprogram == y.subprogram)?;
        let (x, y) = (x.at, y.at);
        let mut scope = common_scope(module, x.scope, y.scope)?;
        if !are_in_one_file(module, [scope, x.scope, y.scope]) {
            let (twin, (_, line, column)) = scope_at_same_position(module, x, y)?;
            if twin != subprogram && twin != scope {
                let parent = [(Field::Scope, scope.into())];
                scope = module
                    .metadata
                    .copy_with_fields(twin, Uniquing::Uniqued, &parent);
            } else {
                scope = twin;
            }
            // A line of one file would be read as a line of the scope's file.
            if !are_in_one_file(module, [scope, x.scope, y.scope]) {
                return Some(Location::new(line, column, scope));
            }
        }
        let mut merged = Location::new(0, 0, scope);
        merged.is_implicit_code = x.is_implicit_code && y.is_implicit_code;
        if x.line == y.line {
            merged.line = x.line;
            merged.column = if x.column == y.column { x.column } else { 0 };
            let atoms = [x, y].map(|at| (at.atom_rank, at.atom_group));
            if let Some(atom) = atoms.into_iter().filter(|&(_, group)| group != 0).min() {
                (merged.atom_rank, merged.atom_group) = if keeps_atoms {
                    atom
                } else {
                    (1, self.new_atom_group(module))
                };
            }
        }
        Some(merged)
    }

    fn new_atom_group(&mut self, module: &Module) -> u64 {
        let locations = &module.metadata.locations;
        let groups = locations
            .iter()
            .skip(self.locations_seen)
            .map(|at| at.atom_group);
        self.highest_atom_group = groups
            .fold(self.highest_atom_group, u64::max)
            .saturating_add(1);
        self.locations_seen = locations.len();
        self.highest_atom_group
    }
}

fn source_order(location: Node<'_>) -> impl Ord {
    let discriminator = location
        .scope()
        .and_then(|scope| scope.unsigned(Field::Discriminator));
    let of_file = |field| {
        location
            .file()
            .and_then(|file| file.text(field))
            .unwrap_or_default()
    };
    let position = (
        location.line(),
        location.column(),
        discriminator.unwrap_or(0),
    );
    (
        position,
        of_file(Field::Filename),
        of_file(Field::Directory),
    )
}

/// The frames of a location, innermost first.
fn frames(module: &mut Module, location: MdId) -> Vec<Frame> {
    let frame = |node: Node<'_>| {
        let subprogram = node.subprogram().map(Node::id);
        Some(Frame {
            id: node.id(),
            at: *node.as_location()?,
            subprogram,
        })
    };
    let mut frames: Vec<Frame> = module
        .node(location)
        .inlined_frames()
        .filter_map(frame)
        .collect();
    for frame in &mut frames {
        frame.id = canonical(module, frame.id);
        frame.subprogram = frame.subprogram.map(|scope| canonical(module, scope));
        frame.at.inlined_at = frame.at.inlined_at.map(|call| canonical(module, call));
    }
    frames
}

/// The nearest scope that holds both.
fn common_scope(module: &mut Module, x: MdId, y: MdId) -> Option<MdId> {
    let around_x: HashSet<MdId> = scopes(module, x).into_iter().collect();
    scopes(module, y)
        .into_iter()
        .find(|scope| around_x.contains(scope))
}

/// The innermost scope of `x` that stands where one of `y` does, as when a file is included twice.
fn scope_at_same_position(
    module: &mut Module,
    x: Location,
    y: Location,
) -> Option<(MdId, ScopePosition)> {
    let around_x = positioned_scopes(module, x);
    let innermost: HashMap<_, _> = around_x
        .iter()
        .rev()
        .map(|&(scope, position)| (position, scope))
        .collect();
    let around_y = positioned_scopes(module, y);
    let (scope, position) = around_y
        .into_iter()
        .find(|(_, position)| innermost.contains_key(position))?;
    let is_shared = around_x.contains(&(scope, position));
    Some((
        if is_shared {
            scope
        } else {
            innermost[&position]
        },
        position,
    ))
}

fn positioned_scopes(module: &mut Module, location: Location) -> Vec<(MdId, ScopePosition)> {
    let (mut line, mut column) = (location.line, location.column);
    let mut positioned = Vec::new();
    for scope in scopes(module, location.scope) {
        // A block-file has no position, and borrows that of what is just inside it.
        let node = module.node(scope);
        if node.kind() != NodeKind::LexicalBlockFile {
            (line, column) = (node.line(), node.column());
        }
        positioned.push((scope, (file_of(module, scope), line, column)));
    }
    positioned
}

fn are_in_one_file(module: &mut Module, scopes: [MdId; 3]) -> bool {
    let [first, second, third] = scopes.map(|scope| file_of(module, scope));
    first == second && second == third
}

fn file_of(module: &mut Module, scope: MdId) -> Option<MdId> {
    let file = module.node(scope).file()?.id();
    Some(canonical(module, file))
}

/// From `innermost` out to its subprogram.
fn scopes(module: &mut Module, innermost: MdId) -> Vec<MdId> {
    let written: Vec<MdId> = module
        .node(innermost)
        .local_scopes()
        .map(Node::id)
        .collect();
    written
        .into_iter()
        .map(|scope| canonical(module, scope))
        .collect()
}

/// One id for all the copies of a node that a file spells out twice, which LLVM takes for one.
fn canonical(module: &mut Module, id: MdId) -> MdId {
    if module.node(id).is_distinct() {
        return id;
    }
    module
        .metadata
        .copy_with(id, Uniquing::Uniqued, |operand| operand)
}
