//! `watch --crash`.

use serde_json::Value;

use crate::{Built, hits_in, values_in};

#[track_caller]
fn frame<'f>(frames: &'f [Value], function: &str) -> &'f Value {
    (frames.iter().find(|it| it["function"] == function))
        .unwrap_or_else(|| panic!("no `{function}` in {frames:?}"))
}

#[test]
fn a_fault_has_the_values_of_its_own_iteration_and_of_every_caller() {
    let built = Built::new("crash.c");
    let finished = built.watch(&["--crash", "--format", "json"]);
    let frames = hits_in(&finished);
    assert_eq!(
        values_in(frame(&frames, "weigh"), "node hop sum"),
        "0x0; 2; 9"
    );
    assert_eq!(
        values_in(frame(&frames, "visit"), "extra hops budget"),
        "3; 7; 350"
    );
    assert_eq!(
        values_in(frame(&frames, "main"), "wanted last"),
        "3; {weight = 5, next = 0x0}"
    );
    assert!(
        finished.stdout.contains(r#""cause": "SIGSEGV""#) && !finished.stderr.contains("warning"),
        "{finished:?}"
    );
}

#[test]
fn an_uncaught_exception_has_the_values_of_its_inlined_thrower() {
    let frames = hits_in(&Built::new("crash.cpp").watch(&["--crash", "--format", "json"]));
    assert_eq!(
        values_in(frame(&frames, "Shelf::take"), "first wanted taken end slot"),
        "1; 6; 13; 7; 3"
    );
    assert_eq!(
        values_in(frame(&frames, "order"), "boxes spare note"),
        r#"4; 2; "north order""#
    );
    assert_eq!(values_in(frame(&frames, "main"), "is_large"), "true");
}

#[test]
fn a_second_run_that_ends_otherwise_is_said_to() {
    let built = Built::new("crash.c");
    let once = built.watch(&["--crash", "--", "marker"]);
    assert!(
        once.stderr
            .contains("the second run did not crash: it exited with status 0"),
        "{once:?}"
    );
    assert!(
        once.stdout.contains("#1  visit at crash.c:19\n#2"),
        "{once:?}"
    );
    let never = built.watch(&["--crash", "--", "marker"]);
    assert!(
        never.code == Some(1) && never.stderr.contains("did not crash"),
        "{never:?}"
    );
}

#[test]
fn the_lines_on_the_way_to_a_fault_are_reported() {
    let finished = Built::new("crash.c").watch(&["crash.c:9", "--variable", "hop"]);
    assert_eq!(finished.stdout.matches("hop = ").count(), 3, "{finished:?}");
    assert!(
        finished.stderr.contains("the program was ended by SIGSEGV"),
        "{finished:?}"
    );
}

#[test]
fn a_panic_shows_the_values_of_the_sample() {
    let built = Built::new("bill.rs");
    let frames = hits_in(&built.watch(&["--crash", "--format", "json"]));
    assert_eq!(
        values_in(frame(&frames, "app::share"), "food tip payers table"),
        "3500; 525; 0; [Invited, Invited, Invited]"
    );
}
