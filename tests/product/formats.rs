//! What a release stored opens, whole, in every later one.
//!
//! `promised/` has a sample of each version of each format. A sample is never changed: a new
//! version gets a new one, and the old one's test stays.

use std::collections::BTreeSet;

use dbgkeep_testkit::Scratch;
use serde_json::{Value, json};

use crate::command_line::add_keys;
use crate::{DBGKEEP, copy_in};

fn scratch_with(sample: &str) -> Scratch {
    let scratch = Scratch::new();
    copy_in(&scratch, &format!("tests/product/promised/{sample}"));
    copy_in(&scratch, "tests/programs/cvp_ring.c");
    copy_in(&scratch, "tests/programs/lsr_scan.c");
    let flags = ["-g", "-O2", "-fdebug-compilation-dir=/src", "cvp_ring.c"];
    scratch.run("clang-22", &flags);
    scratch
}

fn stored(scratch: &Scratch, name: &str) -> Value {
    serde_json::from_str(&scratch.read(name)).unwrap()
}

#[track_caller]
fn assert_same_layout(today: &Value, sample: &Value) {
    let keys = |json| {
        let mut keys = BTreeSet::new();
        add_keys("", json, &mut keys);
        keys
    };
    assert_eq!(keys(today), keys(sample), "this needs a new version");
    assert_eq!(today["version"], sample["version"]);
}

/// The sample is of the unoptimised program.
#[test]
fn a_coverage_baseline_of_each_version_is_read_and_the_last_written() {
    let scratch = scratch_with("coverage-1.json");
    copy_in(&scratch, "tests/product/promised/coverage-2.json");
    for sample in ["coverage-1.json", "coverage-2.json"] {
        let words = format!("coverage a.out --baseline {sample} --save today.json --format json");
        let finished = scratch.try_run(DBGKEEP, &words.split(' ').collect::<Vec<_>>(), b"");
        assert_eq!(finished.code, Some(1), "{finished:?}");
        let report: Value = serde_json::from_str(&finished.stdout).unwrap();
        let worst = &report["regressions"][0];
        assert_eq!(worst["variable"], "slot");
        let whole = json!({"scope_bytes": 63, "covered_bytes": 63, "readable_bytes": 63});
        assert_eq!(worst["before"], whole);
    }
    assert_same_layout(
        &stored(&scratch, "today.json"),
        &stored(&scratch, "coverage-2.json"),
    );
}

#[test]
fn saved_losses_of_version_1_are_read_and_written() {
    let scratch = scratch_with("losses-1.json");
    let sample = stored(&scratch, "losses-1.json");
    let ranking = scratch.run(
        DBGKEEP,
        &["losses", "--merge", "losses-1.json", "--save", "again.json"],
    );
    assert!(ranking.contains("lsr_scan.c:8 pos"), "{ranking}");
    assert_eq!(stored(&scratch, "again.json"), sample);

    let words = "losses --save today.json -- clang-22 -g -O2 -c lsr_scan.c";
    scratch.run(DBGKEEP, &words.split(' ').collect::<Vec<_>>());
    assert_same_layout(&stored(&scratch, "today.json"), &sample);
}

#[test]
fn a_file_from_a_later_release_asks_for_that_release() {
    let scratch = scratch_with("losses-1.json");
    scratch.write("later.json", r#"{"version": 3}"#);
    for words in [
        &["losses", "--merge", "later.json"][..],
        &["coverage", "a.out", "--baseline", "later.json"],
    ] {
        let finished = scratch.try_run(DBGKEEP, words, b"");
        assert_eq!(finished.code, Some(2));
        assert!(
            finished.stderr.contains("use a newer dbgkeep"),
            "{finished:?}"
        );
    }
}
