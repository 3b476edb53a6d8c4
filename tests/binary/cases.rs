//! `validate` on the programs of `tests/programs`, whose faults are known.

use dbgkeep_testkit::Scratch;

use crate::{confirm_in_gdb, dbgkeep, json, run};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");

fn check_cases(extension: &str) {
    let table = std::fs::read_to_string(format!("{FOLDER}/cases.tsv")).unwrap();
    let rows = table.lines().map(|row| row.split('\t').collect::<Vec<_>>());
    let rows: Vec<_> = rows.filter(|row| row[0].ends_with(extension)).collect();
    assert!(!rows.is_empty());
    for row in rows {
        let [file, compiler, flags, line, variable, shown, right, ..] = row[..] else {
            panic!("{row:?}");
        };
        let scratch = Scratch::new();
        scratch.write(file, std::fs::read(format!("{FOLDER}/{file}")).unwrap());
        let plain = (flags.replace("-O2", "-O0").replace("level=2", "level=0"))
            .replace("-fsanitize=safe-stack", "");
        run(&scratch, &format!("{compiler} {flags} {file} -o fast"));
        run(&scratch, &format!("{compiler} {plain} {file} -o slow"));

        let own = json(&dbgkeep(
            &scratch,
            "validate slow --against slow --format json",
        ));
        assert_eq!(own["wrong"], serde_json::json!([]), "{file}");
        assert!(own["compared"].as_u64() > Some(0), "{file}");

        let finished = dbgkeep(&scratch, "validate fast --against slow --format json");
        let result = json(&finished);
        let findings = result["wrong"].as_array().unwrap();
        if shown.contains("optimized out") || shown.starts_with("No symbol") {
            // Some of these programs have garbage in a calling frame besides.
            for finding in findings {
                assert_eq!(finding["calling_frame"], true, "{file}: {result:#}");
                confirm_in_gdb(&scratch, "fast", finding);
            }
            assert!(result["missing"].as_u64() > Some(0), "{file}");
            continue;
        }
        assert_eq!(finished.code, Some(1), "{file}");
        let finding = (findings.iter())
            .find(|at| at["variable"] == variable && at["line"].as_u64() == line.parse().ok())
            .unwrap_or_else(|| panic!("{file}: {result:#}"));
        assert_eq!(finding["shown"], shown, "{file}");
        assert_eq!(finding["expected"], right, "{file}");
        confirm_in_gdb(&scratch, "fast", finding);
    }
}

#[test]
fn c_cases() {
    check_cases(".c");
}

#[test]
fn cpp_cases() {
    check_cases(".cpp");
}

#[test]
fn rust_cases() {
    check_cases(".rs");
}
