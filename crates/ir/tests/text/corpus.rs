//! The round trip on other projects' test files, where `DBGKEEP_CORPUS` names a folder of them.
//!
//! Its `manifest.tsv` has a row for each file: the path, LLVM 22's verdict, flags and notes.

use std::fs;

use rayon::prelude::*;

use crate::reference::{check_round_trip, rewrite};

/// Each valid file that does not survive, with the reason.
const EXCEPTIONS: &[(&str, &str)] = &[
    (
        "Assembler/thinlto-summary.ll",
        "opt cannot read its summary; only llvm-as can",
    ),
    (
        "Assembler/thinlto-vtable-summary.ll",
        "opt cannot read its summary; only llvm-as can",
    ),
];

#[test]
#[ignore = "needs DBGKEEP_CORPUS"]
fn valid_files_survive_and_no_file_causes_a_panic() {
    let corpus = dbgkeep_testkit::corpus();
    let manifest = fs::read_to_string(corpus.join("manifest.tsv")).unwrap();
    let rows: Vec<Vec<&str>> = manifest
        .lines()
        .map(|row| row.split('\t').collect())
        .collect();
    let outcome = |row: &Vec<&str>| {
        let input = fs::read(corpus.join(row[0])).unwrap();
        let result = match row[1] {
            "valid" => check_round_trip("opt-22", &input),
            class if class == "invalid-debug-info" || row[3].contains("skew") => {
                rewrite(&input).map(drop)
            }
            _ => rewrite(&input).map_or(Ok(()), |once| rewrite(&once).map(drop)),
        };
        let is_exception = EXCEPTIONS
            .iter()
            .any(|exception| row[0].ends_with(exception.0));
        (result.is_err() != is_exception).then(|| format!("{}: {result:?}", row[0]))
    };
    let files: Vec<_> = rows.iter().filter(|row| row[0].ends_with(".ll")).collect();
    let surprises: Vec<String> = files.par_iter().copied().filter_map(outcome).collect();
    assert!(files.iter().any(|row| row[1] == "valid"));
    assert!(
        surprises.is_empty(),
        "{} of {}:\n{}",
        surprises.len(),
        files.len(),
        surprises.join("\n")
    );
}
