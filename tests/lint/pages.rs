//! The example on each rule's page, and the manual's copy of the pages.

use std::fmt::Write;

use dbgkeep_lint::{EXAMPLE_PRELUDE, Options, Rule, Safety, Severity, rules};
use dbgkeep_testkit::repository_path;

use crate::{check, check_with, complaint, fix, summaries};

fn with_rule(rule: &Rule) -> Options {
    let mut options = Options::default();
    options.extend_select(rule.name()).unwrap();
    options
}

fn rules_with_examples() -> impl Iterator<Item = (&'static Rule, dbgkeep_lint::Example)> {
    rules().filter(|rule| !rule.is_for_mir()).map(|rule| {
        (
            rule,
            rule.example()
                .unwrap_or_else(|| panic!("{rule:?} has no example")),
        )
    })
}

#[test]
fn a_bad_example_has_its_fault_and_a_good_one_has_none() {
    for (rule, example) in rules_with_examples() {
        let findings = check_with(&with_rule(rule), &example.bad);
        let finding = findings.iter().find(|it| it.rule == rule);
        let finding =
            finding.unwrap_or_else(|| panic!("{rule:?} misses its example: {findings:#?}"));
        assert!(finding.place.offset_bytes.is_some(), "{finding:#?}");
        assert!(
            finding.effect.is_some() && finding.help.is_some(),
            "{finding:#?}"
        );
        assert_eq!(finding.fix(), rule.fix(), "{rule:?}");
        let remaining = summaries(&check_with(&with_rule(rule), &example.good));
        assert!(
            remaining.is_empty(),
            "the good example of {rule:?} has {remaining:?}"
        );
    }
}

#[test]
fn llvm_objects_to_the_errors_and_only_to_them() {
    for (rule, example) in rules_with_examples() {
        assert_eq!(complaint("llvm-as-22", &example.good), "", "{rule:?}");
        // LLVM would follow the cycle until the time is up.
        if rule.name() != "scope-cycle" {
            let complaint = complaint("llvm-as-22", &example.bad);
            assert_eq!(
                complaint.is_empty(),
                rule.severity() == Severity::Warning,
                "{rule:?}: {complaint}"
            );
        }
    }
}

#[test]
fn a_fix_leaves_nothing_for_us_or_llvm_to_find() {
    for (rule, example) in rules_with_examples() {
        let Some(safety) = rule.fix() else { continue };
        let fixed = fix(&example.bad, safety);
        assert_eq!(summaries(&check(&fixed)), [""; 0], "{rule:?}\n{fixed}");
        assert_eq!(complaint("opt-22", &fixed), "", "{rule:?}\n{fixed}");
        if safety == Safety::Unsafe {
            let untouched = check(&fix(&example.bad, Safety::Safe));
            assert!(
                untouched.iter().any(|it| it.rule == rule),
                "{rule:?} ran without being allowed"
            );
        }
    }
}

#[test]
fn the_manual_has_every_page_as_it_is_now() {
    let (path, manual) = (repository_path("docs/rules.md"), manual());
    if std::env::var_os("DBGKEEP_BLESS").is_some() {
        std::fs::write(&path, &manual).unwrap();
    }
    let is_fresh = std::fs::read_to_string(path).is_ok_and(|text| text == manual);
    assert!(
        is_fresh,
        "run `DBGKEEP_BLESS=1 cargo test --test lint pages`"
    );
}

fn manual() -> String {
    let mut text = String::from(
        "# Rules\n\n\
         <!-- Generated from the rules' own files by `DBGKEEP_BLESS=1 cargo test --test lint pages`. -->\n\n\
         These are the rules of [`check` and `fix`](check.md). `dbgkeep rules NAME` shows the same pages.\n\n\
         | rule | severity | fix | finds |\n|---|---|---|---|\n",
    );
    for rule in rules() {
        let fix = rule
            .fix()
            .map_or(String::new(), |it| format!("{it:?}").to_lowercase());
        writeln!(
            text,
            "| [`{0}`](#{0}) | {1} | {fix} | {2} |",
            rule.name(),
            rule.severity(),
            rule.summary()
        )
        .unwrap();
    }
    write!(
        text,
        "\n## Reading the examples\n\n\
         Lines with `-` are the fault, and lines with `+` the cure. An example of IR takes these \
         definitions for granted, unless it has its own:\n\n```llvm\n{EXAMPLE_PRELUDE}```\n"
    )
    .unwrap();
    for rule in rules() {
        write!(
            text,
            "\n## {}\n\n*{}, {}*\n\n{}\n",
            rule.name(),
            rule.severity(),
            rule.activation(),
            rule.page()
        )
        .unwrap();
    }
    text
}
