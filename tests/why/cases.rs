//! Every row of `tests/programs/cases.tsv`.

use dbgkeep_testkit::repository_path;

use crate::{json, scratch_with};

fn check_cases(extension: &str) {
    let table = std::fs::read_to_string(repository_path("tests/programs/cases.tsv")).unwrap();
    let rows = table.lines().map(|row| row.split('\t').collect::<Vec<_>>());
    let rows: Vec<_> = rows.filter(|row| row[0].ends_with(extension)).collect();
    assert!(!rows.is_empty());
    for row in rows {
        let [
            file,
            compiler,
            flags,
            line,
            variable,
            shown,
            right,
            passes,
            _,
        ] = row[..]
        else {
            panic!("{row:?}");
        };
        let scratch = scratch_with(&[&format!("tests/programs/{file}")]);
        let is_missing = shown.contains("optimized out") || shown.contains("No symbol");
        let (question, status) = match variable {
            "@caller" => (right.rsplit(' ').next().unwrap().to_owned(), "lost"),
            _ if is_missing => (format!("{line} {variable}"), "missing"),
            _ => (format!("{line} {variable} --run"), "wrong"),
        };
        let answer = json(
            &scratch,
            &format!("why {file}:{question} -- {compiler} {flags} {file}"),
        );
        let found = if status == "lost" {
            &answer["line"]
        } else {
            &answer["variables"][0]
        };
        assert_eq!(found["status"], status, "{file}: {found:#}");
        assert!(
            passes.split('|').any(|pass| found["pass"] == pass),
            "{file}: {found:#}"
        );
        if status == "wrong" {
            assert_eq!(
                (&found["shown"], &found["expected"]),
                (&shown.into(), &right.into())
            );
        }
    }
}

#[test]
fn the_c_cases_get_their_pass() {
    check_cases(".c");
}

#[test]
fn the_cpp_case_gets_its_pass() {
    check_cases(".cpp");
}

#[test]
fn the_rust_cases_get_their_pass() {
    check_cases(".rs");
}
