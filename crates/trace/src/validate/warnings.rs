//! What a user must know besides the findings: how the runs ended, and what was not checked.

use super::plan::Plan;
use super::record::Recording;
use super::result::{Unfollowed, Validation, Warning};
use crate::tracer::{Ending, Module, Origin};

type Build<'r, 'a> = (&'r Plan<'a>, &'r Recording<'a>);

/// The tested build comes first.
pub fn add([tested, reference]: [Build; 2], validation: &mut Validation) {
    let endings = [tested, reference].map(|(plan, it)| (plan.program.path.clone(), it.run.ending));
    let mut warnings = Vec::new();
    for (program, ending) in endings.iter().rev().cloned() {
        if !matches!(ending, Ending::Exited(_)) {
            warnings.push(Warning::CutShort { program, ending });
        }
    }
    validation.partial = !warnings.is_empty();
    if !validation.partial && endings[0].1 != endings[1].1 {
        warnings.push(Warning::DifferentEndings(endings));
    }
    let optimized = (reference.0.modules.values()).filter(|own| own.looks_optimized());
    warnings.extend(optimized.map(|own| Warning::OptimizedReference(own.module.path.into())));
    let modules = tested.1.run.modules.iter();
    let mut unfollowed: Vec<_> =
        (modules.filter_map(|&it| gap_in(it, tested.0, reference))).collect();
    let functions = tested.0.undescribed_callees().into_iter().map(String::from);
    unfollowed.extend(
        Some(functions.collect())
            .filter(|all: &Vec<_>| !all.is_empty())
            .map(Unfollowed::Functions),
    );
    unfollowed.extend((tested.1.run.forks > 0).then_some(Unfollowed::Children(tested.1.run.forks)));
    warnings.extend(unfollowed.into_iter().map(Warning::NotFollowed));
    validation.warnings.splice(..0, warnings);
}

fn gap_in(module: Module, tested: &Plan, (reference, recording): Build) -> Option<Unfollowed> {
    let path = module.path.to_owned();
    let own = match module.origin {
        Origin::System => return None,
        Origin::Undescribed(cause) => {
            let (module, cause) = (path, cause.to_string());
            return Some(Unfollowed::Undescribed { module, cause });
        }
        Origin::Described => &tested.modules[&module.id],
    };
    if own.sites.values().any(|&place| reference.has_line(place)) {
        (!own.has_variables()).then_some(Unfollowed::NoVariables(path))
    } else if recording.run.modules.iter().any(|it| it.path == path) {
        Some(Unfollowed::SharedLibrary(path))
    } else {
        (!own.sites.is_empty()).then_some(Unfollowed::NoCounterpart(path))
    }
}
