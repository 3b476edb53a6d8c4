//! Takes each function of a file through the stages.

use std::collections::BTreeMap;

use dbgkeep_dwarf::edit::{Edits, File, Form, Function, Unit, UnitId};
use dbgkeep_dwarf::{Error, is_standard_library};
use dbgkeep_ir::Module;
use rayon::prelude::*;

use crate::analysis::Analysis;
use crate::binary::Binary;
use crate::check::{Relation, check};
use crate::gather::{UnitRepair, agree, gather};
use crate::lines;
use crate::locate::{self, FunctionRepair};
use crate::machine;
use crate::program::Program;
use crate::propose::Guesses;
use crate::report::{Explanation, Obstacle, Options, Report, Skipped};
use crate::sources::Sources;
use crate::statics::Statics;
use crate::term::Terms;
use crate::vet::vet;

/// Returns a file of one source with better debug sections. `module` is its IR from before optimisation.
pub fn repair(
    object: &[u8],
    module: &Module,
    options: &Options,
) -> Result<(Vec<u8>, Report), Error> {
    let file = File::parse(object)?;
    file.check_writable(Form::Whole)?;
    let units = file.units()?;
    let binary = Binary::new(&file, &units)?;
    let sources = Sources::new(&binary, module, false);
    let statics = Statics::of(module);
    let repairs = units.iter().filter(|it| !it.is_repaired).map(|unit| {
        let functions = unit.functions.par_iter().with_max_len(1);
        UnitRepair {
            unit,
            statics: statics.complete(&file, unit),
            functions: (functions.map(|it| sources.repair_function(unit, it, options))).collect(),
        }
    });
    let (edits, report) = binary.edits(repairs.collect());
    Ok((file.rewrite(edits, Form::Whole)?, report))
}

/// All that is concluded about the function with this symbol, as text for people who work on the crate.
pub fn dump(object: &[u8], module: &Module, symbol: &str) -> Result<Option<String>, Error> {
    let file = File::parse(object)?;
    let units = file.units()?;
    let binary = Binary::new(&file, &units)?;
    let sources = Sources::new(&binary, module, false);
    let dump = |unit: &Unit| {
        let function = (unit.functions.iter()).find(|it| it.linkage_name == symbol.as_bytes())?;
        let dumped = sources.analyse(unit, function, |terms, analysis| {
            let relation = relate(terms, analysis, &Options::default())?;
            Some(locate::dump(terms, analysis, &relation))
        });
        dumped.ok()?
    };
    Ok(units.iter().find_map(dump))
}

impl<'a> Sources<'a> {
    /// Runs both sides of a function, and hands them to `work`.
    pub(crate) fn analyse<T>(
        &self,
        unit: &Unit,
        function: &Function,
        work: impl for<'b> FnOnce(&mut Terms, &'b Analysis<'b>) -> T,
    ) -> Result<T, Obstacle> {
        let code = machine::decode(&self.object, function.code.clone());
        let code = code.ok_or(Obstacle::UnknownCode)?;
        let (program, terms) = (
            Program::new(self, unit, function, &code),
            &mut Terms::default(),
        );
        let analysis = Analysis::new(terms, &program, function, &code)?;
        Ok(work(terms, &analysis))
    }

    /// A function without a source still has its calls described.
    pub(crate) fn repair_function(
        &self,
        unit: &Unit,
        function: &Function,
        options: &Options,
    ) -> FunctionRepair {
        let located = self.analyse(unit, function, |terms, analysis| {
            let relation = relate(terms, analysis, options);
            let lags = (relation.as_ref()).map(|it| locate::lags(terms, analysis, it));
            let related = relation.as_ref().zip(lags.as_ref());
            let is_barred = |id| related.is_some_and(|(it, lags)| lags.bars_stop(it, id));
            let lines = lines::repair(terms, analysis, relation.as_ref(), &is_barred);
            let repair = locate::repair(terms, analysis, related, lines, options);
            (repair, analysis.source.as_ref().err().copied())
        });
        let (mut repair, obstacle) = located
            .unwrap_or_else(|obstacle| (FunctionRepair::unchanged(function), Some(obstacle)));
        // Link-time optimisation can put the standard library's own code in any unit.
        let is_foreign = self.is_link_time
            && obstacle == Some(Obstacle::NoSource)
            && (unit.row_at(function.code.start)).is_some_and(|it| is_standard_library(&it.file));
        repair.lists.iter_mut().for_each(Vec::shrink_to_fit);
        repair.report.stats.functions = usize::from(!is_foreign);
        if let Some(obstacle) = obstacle.filter(|_| !is_foreign) {
            (repair.report.skipped).push(Skipped::new(&function.linkage_name, obstacle));
            let explained = (function.variables.iter()).filter(|it| options.explains(&it.name));
            (repair.report.explanations)
                .extend(explained.map(|it| Explanation::skipped(function, it, obstacle)));
        }
        repair
    }
}

impl Binary<'_> {
    /// What is to be written for the repairs of some of its units.
    pub fn edits(&self, mut repairs: Vec<UnitRepair>) -> (BTreeMap<UnitId, Edits>, Report) {
        let needs = agree(self, &mut repairs);
        let finish = |repair: UnitRepair| {
            let (unit, mut report) = (repair.unit, Report::default());
            let mut edits = gather(self, repair, &needs, &mut report);
            (vet(self.file, unit, &mut edits).iter()).for_each(|cut| report.note_cut(cut));
            report.stats.variables = edits.locations.len();
            let split = unit.split_functions.iter();
            (report.skipped).extend(split.map(|it| Skipped::new(it, Obstacle::SeveralRanges)));
            report.stats.functions += unit.split_functions.len();
            report.stats.skipped_functions = report.skipped.len();
            ((unit.id, edits), report)
        };
        let (edits, reports): (Vec<(_, Edits)>, Vec<_>) =
            repairs.into_par_iter().map(finish).unzip();
        let mut total = Report::default();
        reports.into_iter().for_each(|report| total += report);
        let edits = edits.into_iter().filter(|it| !it.1.is_empty());
        (edits.collect(), total)
    }
}

pub(crate) fn relate<'a>(
    terms: &mut Terms,
    analysis: &'a Analysis<'a>,
    options: &Options,
) -> Option<Relation<'a>> {
    let source = analysis.source.as_ref().ok()?;
    let guesses = Guesses::new(terms, analysis, source);
    Some(check(terms, analysis, source, &guesses, options.without))
}
