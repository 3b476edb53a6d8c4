//! Which variables a question is about at each stop.

use dbgkeep_dwarf::AccessPath;
use dbgkeep_ir::NodeKind;
use hashbrown::HashSet;

use super::observation::{Observation, Symptom, select};
use crate::error::{Error, NearMiss};
use crate::locate::{ModuleView, Stop};
use crate::stock::Debuggee;

/// `asked` is a name or a path; without it, every variable in scope is observed.
pub(crate) fn observe_variables<'a>(
    debuggee: &Debuggee,
    stops: &'a [Stop<'a>],
    asked: Option<&str>,
) -> Result<Vec<Observation<'a>>, Error> {
    let member = asked.and_then(|asked| as_member(asked, stops.first()?));
    let asked = member.as_deref().or(asked);
    let path: Option<AccessPath> = asked.map(str::parse).transpose()?;
    let (mut observations, mut names) = (Vec::new(), Vec::new());
    // A variable is observed at the first stop of each copy that has it in scope.
    let mut observed = HashSet::new();
    let front_end = ModuleView::new(&debuggee.build.module);
    for stop in stops {
        let (frame, source) = (&stop.frames[0], front_end.locate(&stop.copy));
        // The source's scopes also have the variables that the DWARF lost altogether.
        let listed =
            (frame.variables().into_iter()).map(|it| (it.name().into_owned(), it.declared_line()));
        let declared = (source.iter()).flat_map(|(view, stops)| view.variables_at(stops[0]));
        let (mut in_scope, mut seen): (Vec<_>, _) =
            (listed.chain(declared).collect(), HashSet::new());
        in_scope.retain(|(name, _)| seen.insert(name.clone()));
        in_scope.sort_by_key(|&(_, declared_line)| declared_line);
        names.extend(seen);
        for (name, declared_line) in in_scope {
            if path.as_ref().is_some_and(|path| path.variable != name)
                || !observed.insert((&stop.copy.functions, frame.function.id(), name.clone()))
            {
                continue;
            }
            let mut observation =
                Observation::new(stop, asked.unwrap_or(&name), &name, declared_line);
            observation.read_dwarf(path.as_ref())?;
            if let Some((view, stops)) = &source {
                let (variable, is_rust) = (&observation.variable, frame.function.is_rust());
                observation.assigned_on_line = view.last_assignment(variable, stops, is_rust);
                if view.is_unassigned(variable, stops, is_rust) {
                    observation.symptom = Symptom::Unassigned;
                }
            }
            observations.push(observation);
        }
    }
    match (path, stops.first()) {
        (Some(path), Some(stop)) if observations.is_empty() => {
            Ok(vec![not_in_scope(debuggee, stop, &path.variable, names)?])
        }
        _ => Ok(observations),
    }
}

/// As in a debugger, a name that no variable has can be a member of `this`, or a lambda's capture.
fn as_member(asked: &str, stop: &Stop) -> Option<String> {
    let (frame, name) = (&stop.frames[0], asked.parse::<AccessPath>().ok()?.variable);
    let member = asked.replacen(&name, &format!("this->{name}"), 1);
    let this = frame
        .variable("this")
        .filter(|_| frame.variable(&name).is_none())?;
    select(this, &member).map(|_| member)
}

/// A variable that the function declares further down is unassigned; any other is a mistake.
fn not_in_scope<'a>(
    debuggee: &Debuggee,
    stop: &'a Stop<'a>,
    name: &str,
    mut in_scope: Vec<String>,
) -> Result<Observation<'a>, Error> {
    let (module, line) = (&debuggee.build.module, debuggee.line.number);
    let holder = ModuleView::new(module)
        .locate(&stop.copy)
        .and_then(|(_, stops)| module.node(stops[0].frame).subprogram());
    let nodes = module.metadata.ids().map(|id| module.node(id));
    let named: Vec<_> = nodes
        .filter(|node| node.name() == Some(name.as_bytes()))
        .collect();
    let mut local = named
        .iter()
        .filter(|node| node.kind() == NodeKind::LocalVariable && node.subprogram() == holder);
    if let Some(later) = local.clone().find(|node| node.line() >= line) {
        let mut observation = Observation::new(stop, name, name, later.line());
        observation.symptom = Symptom::Unassigned;
        return Ok(observation);
    }
    in_scope.sort();
    in_scope.dedup();
    let distance = |other: &&String| strsim::damerau_levenshtein(name, other);
    let closest = in_scope
        .iter()
        .min_by_key(distance)
        .filter(|other| distance(other) <= name.len().div_ceil(3));
    let help = if let Some(earlier) = local.next() {
        NearMiss::InEndedBlock(earlier.line())
    } else if (named.iter()).any(|node| node.kind() == NodeKind::GlobalVariable) {
        NearMiss::Global
    } else if let Some(closest) = closest {
        NearMiss::SimilarName(closest.clone())
    } else if in_scope.is_empty() {
        NearMiss::EmptyScope
    } else {
        NearMiss::OtherNames(in_scope)
    };
    Err(Error::NoVariable {
        name: name.to_owned(),
        line,
        help,
    })
}
