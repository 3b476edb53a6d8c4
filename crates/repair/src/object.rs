//! Takes each function of an object through the stages.

use dbgkeep_dwarf::Error;
use dbgkeep_dwarf::edit::{File, Function};
use dbgkeep_ir::Module;
use rayon::prelude::*;

use crate::analysis::Analysis;
use crate::check::{Relation, check};
use crate::gather::gather;
use crate::locate::{self, FunctionRepair};
use crate::machine::{self, Code};
use crate::program::Program;
use crate::propose::Guesses;
use crate::report::{Explanation, Obstacle, Options, Report, Skipped};
use crate::term::Terms;
use crate::vet::vet;

/// Returns `object` with better debug sections. `module` is its IR from before optimisation.
pub fn repair(
    object: &[u8],
    module: &Module,
    options: &Options,
) -> Result<(Vec<u8>, Report), Error> {
    let file = File::parse(object)?;
    let unit = file.units()?.remove(0);
    let (program, mut report) = (Program::new(&file.elf, &unit, module), Report::default());
    let repairs = (unit.functions.par_iter()).map(|it| repair_function(&program, it, options));
    let mut edits = gather(&program, repairs.collect(), &mut report);
    vet(&file, &unit, &mut edits)
        .iter()
        .for_each(|cut| report.note_cut(cut));
    report.stats.variables = edits.locations.len();
    let split = unit.split_functions.iter();
    report
        .skipped
        .extend(split.map(|it| Skipped::new(it, Obstacle::SeveralRanges)));
    report.stats.functions = unit.functions.len() + unit.split_functions.len();
    report.stats.skipped_functions = report.skipped.len();
    let repaired = match edits.is_empty() {
        true => object.to_vec(),
        false => file.rewrite(&edits)?,
    };
    Ok((repaired, report))
}

/// All that is concluded about the function with this symbol, as text for people who work on the crate.
pub fn dump(object: &[u8], module: &Module, symbol: &str) -> Result<Option<String>, Error> {
    let file = File::parse(object)?;
    let unit = file.units()?.remove(0);
    let (program, terms) = (
        Program::new(&file.elf, &unit, module),
        &mut Terms::default(),
    );
    let mut dump = || {
        let function = unit
            .functions
            .iter()
            .find(|it| it.linkage_name == symbol.as_bytes())?;
        let code = machine::decode(&program.object, function.code.clone())?;
        let analysis = Analysis::new(terms, &program, function, &code).ok()?;
        let relation = relate(terms, &analysis, &Options::default())?;
        Some(locate::dump(terms, &analysis, &relation))
    };
    Ok(dump())
}

fn relate<'a>(
    terms: &mut Terms,
    analysis: &'a Analysis<'a>,
    options: &Options,
) -> Option<Relation<'a>> {
    let source = analysis.source.as_ref().ok()?;
    let guesses = Guesses::new(terms, analysis, source);
    Some(check(terms, analysis, source, &guesses, options.without))
}

fn repair_function(program: &Program, function: &Function, options: &Options) -> FunctionRepair {
    let code = machine::decode(&program.object, function.code.clone());
    let located = (code.as_ref().ok_or(Obstacle::UnknownCode))
        .and_then(|it| locate_variables(program, function, it, options));
    let (mut repair, obstacle) = located.unwrap_or_else(|obstacle| {
        let unchanged = FunctionRepair {
            lists: function
                .variables
                .iter()
                .map(|it| it.locations.clone())
                .collect(),
            ..FunctionRepair::default()
        };
        (unchanged, Some(obstacle))
    });
    if let Some(obstacle) = obstacle {
        repair
            .report
            .skipped
            .push(Skipped::new(&function.linkage_name, obstacle));
        let explained = function
            .variables
            .iter()
            .filter(|it| options.explains(&it.name));
        (repair.report.explanations)
            .extend(explained.map(|it| Explanation::skipped(function, it, obstacle)));
    }
    repair
}

/// A function without a source still has its calls described.
fn locate_variables(
    program: &Program,
    function: &Function,
    code: &Code,
    options: &Options,
) -> Result<(FunctionRepair, Option<Obstacle>), Obstacle> {
    let terms = &mut Terms::default();
    let analysis = Analysis::new(terms, program, function, code)?;
    let relation = relate(terms, &analysis, options);
    let repair = locate::repair(terms, &analysis, relation.as_ref(), options);
    Ok((repair, analysis.source.as_ref().err().copied()))
}
