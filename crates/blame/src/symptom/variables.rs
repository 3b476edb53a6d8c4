//! Which variables a question is about at each stop.

use std::sync::Arc;

use dbgkeep_dwarf::AccessPath;
use dbgkeep_ir::{Module, NodeKind};
use hashbrown::HashSet;

use super::observation::{Observation, Symptom, select};
use crate::error::{Error, NearMiss};
use crate::locate::{Extent, ModuleView, Stop};

/// `asked` is a name or a path; without it, every variable in scope is observed.
/// `modules` are the front end's IR, which knows what the source declares and assigns. The first is that of the
/// machine function, and the others have what link-time optimisation has inlined into it.
pub(crate) fn observe_variables<'a>(
    modules: &[&Module],
    stops: &'a [Stop<'a>],
    asked: Option<&str>,
) -> Result<Vec<Observation<'a>>, Error> {
    let member = asked.and_then(|asked| as_member(asked, stops));
    let asked = member.as_deref().or(asked);
    let path: Option<AccessPath> = asked.map(str::parse).transpose()?;
    let (mut observations, mut names) = (Vec::new(), Vec::new());
    // A variable is observed at the first stop of each copy that has it in scope.
    let mut observed = HashSet::new();
    let front_end = Vec::from_iter(modules.iter().map(|it| ModuleView::new(it)));
    for stop in stops {
        let (frame, source) = (
            &stop.frames[0],
            front_end.iter().find_map(|it| it.locate(&stop.copy)),
        );
        // The source's scopes also have the variables that the DWARF lost altogether.
        let listed =
            (frame.variables().into_iter()).map(|it| (it.name().into_owned(), it.declared_line()));
        let declared = (source.iter()).flat_map(|(view, stops)| view.variables_at(stops[0]));
        let (mut in_scope, mut seen): (Vec<_>, _) =
            (listed.chain(declared).collect(), HashSet::new());
        in_scope.retain(|(name, _)| seen.insert(name.clone()));
        in_scope.sort_by_key(|&(_, declared_line)| declared_line);
        names.extend(seen);
        let lines_passed =
            (source.as_ref()).map(|(view, stops)| Arc::new(view.lines_passed(stops[0])));
        for (name, declared_line) in in_scope {
            if path.as_ref().is_some_and(|path| path.variable != name)
                || !observed.insert((&stop.copy.functions, frame.function.id(), name.clone()))
            {
                continue;
            }
            let mut observation =
                Observation::new(stop, asked.unwrap_or(&name), &name, declared_line);
            observation.lines_passed = lines_passed.clone();
            observation.read_dwarf(&name, path.as_ref())?;
            // In a loop, the last iteration's assignment is no value of a variable that is declared afresh.
            if stop.copy.line() != 0
                && declared_line > stop.copy.line()
                && is_declared_below(&observation)
            {
                observation.symptom = Symptom::Unassigned;
            }
            // Where the code has this position several times, the variable may be lost at a later one.
            if stop.copy.extent == Extent::First
                && let Some((variable, _)) = observation.dwarf
                && stop
                    .first_address_of_position()
                    .is_some_and(|it| variable.location_at(it).is_some())
            {
                observation.variable.copy.extent = Extent::All;
            }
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
        (Some(path), Some(stop)) if observations.is_empty() => Ok(vec![not_local(
            modules,
            stop,
            asked.unwrap_or_default(),
            &path,
            names,
        )?]),
        _ => Ok(observations),
    }
}

/// As in a debugger, a name that no variable has can be a member of `this`, or a lambda's capture.
fn as_member(asked: &str, stops: &[Stop]) -> Option<String> {
    let name = asked.parse::<AccessPath>().ok()?.variable;
    let member = asked.replacen(&name, &format!("this->{name}"), 1);
    let frames = || stops.iter().map(|stop| &stop.frames[0]);
    let mut objects = frames().filter_map(|frame| frame.variable("this"));
    (frames().all(|frame| frame.variable(&name).is_none())
        && objects.any(|this| select(this, &member).is_some()))
    .then_some(member)
}

/// A parameter of a function whose header spans several lines is no such variable, nor is a `static`.
fn is_declared_below(observation: &Observation) -> bool {
    let Stop {
        frames, address, ..
    } = observation.stop;
    observation.dwarf.as_ref().is_none_or(|(variable, _)| {
        !variable.is_parameter()
            && variable.declared_file() == frames[0].position.file
            && !variable
                .location_at(*address)
                .is_some_and(|it| it.is_static())
    })
}

/// A global, or a variable that the function declares further down; any other name is a mistake.
fn not_local<'a>(
    modules: &[&Module],
    stop: &'a Stop<'a>,
    asked: &str,
    path: &AccessPath,
    mut in_scope: Vec<String>,
) -> Result<Observation<'a>, Error> {
    let (name, line) = (path.variable.as_str(), stop.frames[0].position.line);
    let mut global = Observation::new(stop, asked, name, 0);
    let (module, holder) = (modules.iter().find_map(|&module| {
        let (_, stops) = ModuleView::new(module).locate(&stop.copy)?;
        Some((Some(module), module.node(stops[0].frame).subprogram()))
    }))
    .unwrap_or((modules.first().copied(), None));
    let nodes = module
        .into_iter()
        .flat_map(|module| module.metadata.ids().map(|id| module.node(id)));
    let named: Vec<_> = nodes
        .filter(|node| node.name() == Some(global.variable.name.as_bytes()))
        .collect();
    let mut local = named
        .iter()
        .filter(|node| node.kind() == NodeKind::LocalVariable && node.subprogram() == holder);
    if let Some(other) = local
        .clone()
        .next()
        .filter(|_| stop.copy.extent != Extent::LineStart)
    {
        let mut observation = Observation::new(stop, name, name, other.line());
        observation.symptom = Symptom::OutOfScope;
        return Ok(observation);
    }
    if let Some(later) = local.clone().find(|node| node.line() >= line) {
        let mut observation = Observation::new(stop, name, name, later.line());
        observation.symptom = Symptom::Unassigned;
        return Ok(observation);
    }
    // gdb lists it, so it is no mistake, even where there is no IR to find it in.
    if local.clone().next().is_none() && stop.frames[0].has_in_lost_block(name) {
        let mut observation = Observation::new(stop, name, name, 0);
        observation.symptom = Symptom::OutOfScope;
        return Ok(observation);
    }
    let in_ir = (named.iter())
        .find(|node| node.kind() == NodeKind::GlobalVariable && node.subprogram().is_none());
    if let Some(line) =
        (stop.variable(name).map(|it| it.declared_line())).or(in_ir.map(|it| it.line()))
    {
        (global.variable.is_global, global.variable.declared_line) = (true, line);
        global.read_dwarf(name, Some(path))?;
        return Ok(global);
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
