//! Our warnings against llc and gdb, on sound modules with one thing changed.
//!
//! A change that crashes llc needs a finding. So does one that changes what gdb shows, unless
//! the module's `.unseen` file lists it as one that the IR cannot tell from another program.
//!
//! `DBGKEEP_MUTANTS=all cargo test --release --test lint mistakes -- --nocapture` tries every change.
//! With `DBGKEEP_BLESS=1` it writes those files anew; read what it adds.

mod mutants;
mod session;

use std::collections::BTreeMap;

use dbgkeep_lint::{Options, Safety};
use dbgkeep_testkit::repository_path;

use self::mutants::{Mutant, mutants};
use self::session::{Outcome, outcomes};
use crate::{check, fix, has_error, input, summaries};

const HEADER: &str = "\
# Changes to the module of this name that gdb shows and `check` cannot see: each leaves a module that could be right
# for another program. Another line, name, constant, sign or operand, or one record, member or enumerator fewer, is such.
# A row has the start of the line, the part that is changed, and what is put there; `-` takes the part out.
";

#[test]
fn mistakes_with_variables_in_memory_are_found() {
    try_mutants("memory", "-O0", "row = {11, 12, 13}");
}

#[test]
fn mistakes_with_variables_in_registers_are_found() {
    try_mutants("registers", "-O2", "thrice = 15000000000");
}

fn try_mutants(name: &str, level: &str, a_right_line: &str) {
    let sound = input(&format!("sound/{name}.ll"));
    assert_eq!(summaries(&check(&sound)), [""; 0]);
    let chosen = choose(&sound);
    let texts: Vec<&str> = chosen.iter().map(|it| &*it.text).chain([&*sound]).collect();
    let mut seen = outcomes(&texts, level);
    let right = seen.pop().unwrap();
    assert!(
        lines(&right).iter().any(|it| it == a_right_line),
        "{right:?}"
    );

    let harmful: Vec<_> = (chosen.iter().zip(&seen))
        .filter(|it| *it.1 != right && *it.1 != Outcome::Rejected)
        .collect();
    let missed: Vec<_> = harmful
        .iter()
        .filter(|it| check(&it.0.text).is_empty())
        .collect();
    let crashes = harmful
        .iter()
        .filter(|it| *it.1 == Outcome::Crashed)
        .count();
    println!(
        "{name}: of {} changes {crashes} crash llc and {} alter what gdb shows; {} have no finding",
        chosen.len(),
        harmful.len() - crashes,
        missed.len()
    );
    assert!(harmful.len() > chosen.len() / 4 && missed.len() < harmful.len() * 2 / 3);

    let path = repository_path(&format!("tests/lint/inputs/sound/{name}.unseen"));
    if is_exhaustive() && std::env::var_os("DBGKEEP_BLESS").is_some() {
        std::fs::write(&path, listing(missed.iter().map(|it| it.0))).unwrap();
    }
    let unseen = std::fs::read_to_string(path).unwrap();
    // The shape of a module flag is no matter of debug info.
    let is_ours = |mutant: &Mutant| !mutant.lines[0].starts_with("!llvm.module.flags");
    for (mutant, outcome) in missed.into_iter().filter(|it| is_ours(it.0)) {
        let (row, value) = entry(mutant);
        let values = unseen.lines().find_map(|line| line.strip_prefix(&row));
        let is_listed = values.is_some_and(|values| values.split(" | ").any(|it| it == value));
        assert!(
            is_listed && **outcome != Outcome::Crashed,
            "no finding for\n{}\n{outcome:#?}",
            mutant.lines[1]
        );
    }
    assert_fixes_invent_nothing(&harmful, &right, level);
}

/// Where a record's kind or expression is at fault, the right value can be had or else none.
fn assert_fixes_invent_nothing(harmful: &[(&Mutant, &Outcome)], right: &Outcome, level: &str) {
    // A module that still has a finding afterwards is not silently wrong.
    let has_fix = |mutant: &Mutant| {
        !check(&mutant.text).is_empty() && check(&fix(&mutant.text, Safety::Unsafe)).is_empty()
    };
    let fixable = harmful
        .iter()
        .filter(|it| ["kind", "expression"].contains(&&*it.0.part) && has_fix(it.0));
    let fixed: Vec<String> = fixable
        .clone()
        .map(|it| fix(&it.0.text, Safety::Unsafe))
        .collect();
    let after = outcomes(&Vec::from_iter(fixed.iter().map(String::as_str)), level);
    let mut invented = Vec::new();
    for ((mutant, before), after) in fixable.zip(&after) {
        assert!(
            matches!(after, Outcome::Shown(_)),
            "{after:?}: {}",
            mutant.lines[1]
        );
        let is_old = |line: &String| lines(right).contains(line) || lines(before).contains(line);
        let says_nothing = |line: &String| {
            line.contains("<optimized out>") || line.starts_with("No ") || line.starts_with('#')
        };
        let new = lines(after)
            .iter()
            .filter(|it| !is_old(it) && !says_nothing(it));
        invented.extend(new.map(|line| format!("{} => {line}", mutant.lines[1])));
    }
    assert!(invented.is_empty(), "{invented:#?}");
}

fn lines(outcome: &Outcome) -> &[String] {
    match outcome {
        Outcome::Shown(lines) => lines,
        _ => &[],
    }
}

fn is_exhaustive() -> bool {
    std::env::var("DBGKEEP_MUTANTS").is_ok_and(|it| it == "all")
}

/// Those that LLVM's verifier accepts. `mutation.rs` is about the others.
fn choose(sound: &str) -> Vec<Mutant> {
    let setting =
        |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap_or(usize::MAX));
    let mut all = mutants(sound);
    if !is_exhaustive() {
        fastrand::Rng::with_seed(setting("DBGKEEP_SEED", 1) as u64).shuffle(&mut all);
    }
    let is_valid = |mutant: &Mutant| {
        let module = dbgkeep_ir::text::read(mutant.text.as_bytes());
        module.is_ok_and(|it| !has_error(&dbgkeep_lint::check(&it, &Options::default())))
    };
    all.into_iter()
        .filter(is_valid)
        .take(setting("DBGKEEP_MUTANTS", 70))
        .collect()
}

/// The start of a mutant's row in an `.unseen` file, and its place in that row.
fn entry(mutant: &Mutant) -> (String, &str) {
    let line = mutant.lines[0].trim();
    let head = match line.split_once(" = ") {
        Some((node, _)) if line.starts_with('!') => node,
        _ => line
            .split(", !D")
            .next()
            .unwrap()
            .split(", !dbg")
            .next()
            .unwrap(),
    };
    let value = Some(&*mutant.value).filter(|it| !it.is_empty());
    (format!("{head}\t{}\t", mutant.part), value.unwrap_or("-"))
}

fn listing<'m>(missed: impl Iterator<Item = &'m Mutant>) -> String {
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    for (row, value) in missed.map(entry) {
        rows.entry(row).or_default().push(value);
    }
    let rows = rows
        .into_iter()
        .map(|(row, values)| row + &values.join(" | ") + "\n");
    HEADER.to_owned() + &String::from_iter(rows)
}
