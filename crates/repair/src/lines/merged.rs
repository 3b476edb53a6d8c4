//! Calls that stand for several of the source's, or that have lost their line.

use std::ops::Range;
use std::path::{Path, PathBuf};

use dbgkeep_dwarf::edit::Unit;
use dbgkeep_dwarf::normalize;
use dbgkeep_ir::debug::LocationMerger;
use dbgkeep_ir::{Field, Location, MdId, Module, Node, NodeKind, Uniquing};
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::anchors::Anchors;
use super::origins::{Origins, Tracer};
use super::table::{Level, Table};
use crate::analysis::Analysis;
use crate::check::{Landmark, Relation};
use crate::ids::{InstructionId, NodeId};
use crate::position::{Context, Line, Position};
use crate::source::linkage_name;
use crate::term::Terms;

/// A call of the code whose frames do not say which of the source's it is.
#[derive(Clone, Debug)]
pub struct MergedCall {
    /// From the start of the function.
    pub offsets: Range<u64>,
    pub origins: Vec<Origin>,
}

/// One call of the source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// Innermost first. The last is the machine function's.
    pub frames: Vec<SourceFrame>,
    /// Its symbol. `None` for a call through a pointer.
    pub callee: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceFrame {
    /// Its linkage name.
    pub function: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
}

pub fn merged_calls<'a>(
    terms: &mut Terms,
    analysis: &'a Analysis<'a>,
    relation: &Relation<'a>,
) -> Vec<MergedCall> {
    let (Some(table), Some(anchors)) = (
        Table::new(analysis),
        Anchors::new(terms, analysis, relation),
    ) else {
        return Vec::new();
    };
    let mut tracer = Tracer::new(&anchors);
    let merged = |id| {
        let origins = origins_if_unclear(terms, &table, &mut tracer, id)?;
        let origins: Vec<_> = likeliest(&anchors, &origins)
            .into_iter()
            .map(|it| Origin::of(&anchors, it))
            .collect();
        let offsets = analysis.offset_of(id)
            ..analysis.code.instructions[id].end() - analysis.code.range.start;
        (!origins.is_empty()).then_some(MergedCall { offsets, origins })
    };
    calls(analysis).filter_map(merged).collect()
}

fn calls(analysis: &Analysis) -> impl Iterator<Item = InstructionId> {
    (analysis.code.instructions.ids())
        .filter(|&it| analysis.code.makes_call(it) && analysis.step(it).is_some())
}

/// Gives each such call the merged location of its origins. Where that has no line, gdb is kept from
/// naming the line of the code before it.
pub(super) fn mend<'a>(
    terms: &mut Terms,
    table: &mut Table<'a>,
    mut tracer: Option<Tracer<'_, '_, 'a>>,
) {
    let analysis = table.analysis;
    for id in calls(analysis) {
        let mut may_have_line = true;
        if let Some(tracer) = tracer.as_mut().filter(|it| !it.is_exhausted()) {
            let anchors = tracer.anchors;
            if table.new[id].own.line.number == 0 {
                let candidates = tracer.candidates(terms, id);
                let has_line = |&it: &NodeId| {
                    anchors
                        .source
                        .backtrace(it)
                        .first()
                        .is_some_and(|it| it.line() != 0)
                };
                let resumes_unwinding = || {
                    let callee = analysis.code.instructions[id]
                        .target()
                        .and_then(|it| analysis.program.object.function(it));
                    callee.is_some_and(|it| it.name.starts_with(b"_Unwind_Resume"))
                };
                may_have_line = candidates.iter().any(has_line)
                    || candidates.is_empty() && !resumes_unwinding();
            }
            if may_have_line
                && let Some(origins) = origins_if_unclear(terms, table, tracer, id)
                && let Some(merged) = merged_level(table, anchors, id, &origins.all())
            {
                let is_sure =
                    origins.is_complete && is_all_that_is_missing(terms, tracer, id, &origins);
                let own = &mut table.new[id].own;
                if own.line.number != 0 && claims_too_much(anchors, id, &origins)
                    || own.line.number == 0 && is_sure
                {
                    let line = Line {
                        number: if is_sure { merged.line.number } else { 0 },
                        ..merged.line
                    };
                    *own = Level {
                        line,
                        column: if is_sure { merged.column } else { 0 },
                        ..merged
                    };
                    table.new[id].is_statement &= line == table.old[id].own.line;
                }
            }
        }
        let entry = &mut table.new[id];
        entry.hides_line =
            may_have_line && entry.own.line.number == 0 && analysis.code.instructions[id].is_call();
    }
}

/// `None` for a call whose frames are known to be right, or not known to be wrong.
pub(super) fn origins_if_unclear<'a>(
    terms: &mut Terms,
    table: &Table,
    tracer: &mut Tracer<'_, '_, 'a>,
    id: InstructionId,
) -> Option<Origins<'a>> {
    let lacks_line = table.levels(id).any(|it| it.line.number == 0);
    (tracer.anchors.relation.route.landmarks[id] == Landmark::StrayCall).then_some(())?;
    (lacks_line || !table.analysis.points_at(id).is_empty()).then_some(())?;
    tracer
        .origins(terms, id)
        .filter(|it| lacks_line || claims_too_much(tracer.anchors, id, it))
}

/// Whether one path leads to the call that has the instruction's position, and another only to other calls.
fn claims_too_much(anchors: &Anchors, id: InstructionId, origins: &Origins) -> bool {
    let is_own = |node: &NodeId| {
        anchors.source.nodes[*node]
            .end
            .is_some_and(|it| anchors.analysis.points_at(id).contains(&it))
    };
    let is_missing = |node: &NodeId| !anchors.relation.route.is_barrier(*node);
    let paths = || origins.paths.iter().map(|it| &it.calls);
    paths().any(|calls| calls.iter().any(is_own))
        && paths().any(|calls| !calls.iter().any(is_own) && calls.iter().any(is_missing))
}

/// A merged store or branch that has kept one of its lines would hide the other origins from the search.
/// So a single one counts only if no other call of that function is missing from the code.
pub(super) fn is_all_that_is_missing(
    terms: &mut Terms,
    tracer: &mut Tracer,
    id: InstructionId,
    origins: &Origins,
) -> bool {
    let (all, route) = (origins.all(), &tracer.anchors.relation.route);
    tracer
        .candidates(terms, id)
        .iter()
        .all(|it| all.contains(it) || route.is_barrier(*it))
}

/// A call that the code also makes elsewhere is an origin only if it was copied before it was merged.
fn likeliest(anchors: &Anchors, origins: &Origins) -> Vec<NodeId> {
    let all = origins.all();
    let missing: Vec<_> = all
        .iter()
        .copied()
        .filter(|&it| !anchors.relation.route.is_barrier(it))
        .collect();
    let mut chosen = if missing.len() > 1 { missing } else { all };
    chosen.retain(|&it| anchors.source.backtrace(it).iter().any(|it| it.line() != 0));
    chosen
}

/// The origins' merged location, in the innermost of its frames that the instruction is in.
fn merged_level<'a>(
    table: &Table<'a>,
    anchors: &Anchors,
    id: InstructionId,
    origins: &[NodeId],
) -> Option<Level<'a>> {
    let backtraces: Vec<_> = origins
        .iter()
        .map(|&it| anchors.source.backtrace(it))
        .collect();
    let (mut context, mut found) = (Context::FUNCTION, None);
    let (merged, first) = (merge(&backtraces)?, backtraces.first()?);
    let mut frames = merged.into_iter().zip(first.iter().rev()).peekable();
    while let Some(((number, column), frame)) = frames.next() {
        let Some(own) = table.levels(id).find(|it| it.line.context == context) else {
            break;
        };
        let line = Line { context, number };
        let file = if number == 0 {
            own.file
        } else {
            file_of(table.analysis.program.unit, *frame)?
        };
        found = Some(Level {
            line,
            column,
            file,
            scope: own.scope,
        });
        let callee = frames
            .peek()
            .and_then(|it| linkage_name(it.1.subprogram()?));
        match callee.and_then(|it| {
            table
                .analysis
                .positions
                .inlined(Position { line, column }, it)
        }) {
            Some(inner) => context = inner,
            None => break,
        }
    }
    found
}

/// The line and column of each frame that backtraces share, outermost first. Their module is shared
/// among threads and the merger adds nodes, so it works on copies.
fn merge(backtraces: &[Vec<Node>]) -> Option<Vec<(u32, u32)>> {
    let (mut module, mut functions) = (Module::new(), HashMap::<_, MdId>::new());
    let mut copy = |backtrace: &Vec<Node>| {
        backtrace.iter().rev().try_fold(None, |inlined_at, frame| {
            let key = (frame.subprogram()?.id(), frame.file().map(Node::id));
            let function = || {
                module
                    .metadata
                    .add_node(NodeKind::Subprogram, Uniquing::Distinct, &[])
            };
            let mut location = Location::new(
                frame.line(),
                frame.column(),
                *functions.entry(key).or_insert_with(function),
            );
            location.inlined_at = inlined_at;
            Some(Some(module.metadata.add_location(location)))
        })?
    };
    let locations: Vec<_> = backtraces.iter().map(&mut copy).collect();
    let merged = LocationMerger::default().merge_all(&mut module, locations)?;
    let mut frames: Vec<_> = module
        .node(merged)
        .inlined_frames()
        .map(|it| (it.line(), it.column().into()))
        .collect();
    frames.reverse();
    Some(frames)
}

/// The line table's name for the file of a location.
fn file_of<'u>(unit: &'u Unit, location: Node) -> Option<&'u str> {
    let path = path_of(location)?;
    let mut known = unit
        .files
        .iter()
        .map(|it| it.path.as_str())
        .filter(|it| Path::new(it).ends_with(&path));
    known.next().filter(|&first| known.all(|it| it == first))
}

fn path_of(location: Node) -> Option<PathBuf> {
    let file = location.file()?;
    let text = |field| String::from_utf8_lossy(file.text(field).unwrap_or_default());
    Some(normalize(
        &Path::new(&*text(Field::Directory)).join(&*text(Field::Filename)),
    ))
}

impl Origin {
    pub(super) fn of(anchors: &Anchors, node: NodeId) -> Self {
        let program = anchors.analysis.program;
        let text = |name: &[u8]| String::from_utf8_lossy(name).into_owned();
        let frame = |location: Node| SourceFrame {
            function: location
                .subprogram()
                .and_then(linkage_name)
                .map(text)
                .unwrap_or_default(),
            file: (file_of(program.unit, location).map(str::to_owned))
                .or_else(|| Some(path_of(location)?.display().to_string()))
                .unwrap_or_default(),
            line: location.line(),
            column: location.column().into(),
        };
        let callee = anchors.source.call_in(node).and_then(|it| it.callee);
        Self {
            frames: anchors
                .source
                .backtrace(node)
                .into_iter()
                .map(frame)
                .collect(),
            callee: callee.map(|it| text(program.module.global_name(it))),
        }
    }
}
