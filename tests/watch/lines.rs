//! The values at watched lines.

use crate::{Built, values_in, variable};

#[test]
fn a_loop_that_the_code_does_not_have_is_hit_in_each_iteration() {
    let built = Built::new("loops.c");
    let expected: Vec<_> = (0..6)
        .map(|step| format!("{step}; {}; {}", step * (step - 1) / 2, step * step))
        .collect();
    assert_eq!(built.values("triangle", "step total unused"), expected);

    let weights = (0..40).map(|index| (index * 3 + 1) * 2 + index);
    let sums = weights.scan(0, |sum, weight| {
        Some(format!(
            "{}; {weight}",
            std::mem::replace(sum, *sum + weight)
        ))
    });
    assert_eq!(
        built.values("weigh", "sum weight"),
        sums.collect::<Vec<_>>()
    );
}

#[test]
fn every_inlined_copy_is_hit_and_so_is_a_line_that_only_calls_one() {
    let built = Built::new("loops.c");
    let copies = built.values("twice", "number doubled");
    assert_eq!(
        (copies.len(), &*copies[39], &*copies[40]),
        (41, "118; 236", "3; 6")
    );
    let hits = built.hits("inlined-call", &[]);
    assert_eq!(values_in(&hits[0], "gross net"), "21; ?");
    assert_eq!(variable(&hits[0], "net")["reason"], "not assigned yet");
}

#[test]
fn values_outlive_calls_and_belong_to_their_own_frames() {
    let built = Built::new("loops.c");
    assert_eq!(
        built.values("price-end", "amount rate gross net"),
        ["7; 3; 21; 15"]
    );
    assert_eq!(
        built.values("descend", "depth mark"),
        ["0; 7", "1; 107", "2; 207"]
    );
    let narrow = &built.hits("narrow", &[])[0];
    assert_eq!(values_in(narrow, "ignored"), "41");
    assert_eq!(variable(narrow, "point")["target"], "{x = 21, y = 31}");
}

#[test]
fn c_values_are_printed_whole_or_by_their_parts() {
    let built = Built::new("loops.c");
    let shape = r#"{name = "box", corner = {x = 14, y = 5}, colour = BLUE, filled = 1, area = 6}"#;
    assert_eq!(
        built.values("draw", "shape buffer label"),
        [format!(r#"{shape}; "<14>"; "a \"label\"""#)]
    );
    let named = [
        "--variable",
        "corner->x",
        "--variable",
        "buffer[1]",
        "--variable",
        "shape.nothing",
    ];
    assert_eq!(
        values_in(
            &built.hits("draw", &named)[0],
            "corner->x buffer[1] shape.nothing"
        ),
        "14; 49 '1'; ?"
    );
}

#[test]
fn hits_can_be_chosen_and_come_with_their_callers() {
    let built = Built::new("loops.c");
    let indices = |options: &[&str]| {
        Vec::from_iter(
            built
                .hits("weigh", options)
                .iter()
                .map(|it| values_in(it, "index")),
        )
    };
    assert_eq!(indices(&["--hits", "2"]), ["0", "1"]);
    assert_eq!(
        indices(&["--if", "index == 7 || weight > 260 && index != 38"]),
        ["7", "37", "39"]
    );
    assert_eq!(
        built
            .hits(
                "draw",
                &["--if", r#"shape.colour == BLUE && buffer == "<14>""#]
            )
            .len(),
        1
    );
    let hit = &built.hits("twice", &["--backtrace", "--hits", "1"])[0];
    let callers = hit["backtrace"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["function"].as_str().unwrap());
    assert_eq!(callers.collect::<Vec<_>>(), ["weigh", "main"]);
}

#[test]
fn the_program_runs_as_it_would_and_its_file_is_not_written() {
    let built = Built::new("loops.c");
    let (own, bytes) = (
        built.run(built.binary, &[]),
        std::fs::read(built.path("app")).unwrap(),
    );
    let finished = built.watch(&[&built.at("price"), "--hits", "1"]);
    assert_eq!(
        finished.stdout,
        "price at loops.c:41\n  amount = 7\n  rate = 3\n  gross = 21\n  net = 15\n"
    );
    assert_eq!((finished.code, finished.stderr), (Some(0), own));
    assert!(bytes == std::fs::read(built.path("app")).unwrap());
}

#[test]
fn what_cannot_be_watched_is_refused_before_the_program_runs() {
    let (built, price) = (Built::new("loops.c"), "loops.c:41");
    for (arguments, message) in [
        (
            &["other.c:3"][..],
            "no code of ./app or its libraries comes from that file",
        ),
        (&["loops.c:5"], "no statement of ./app starts on that line"),
        (&["loops.c"], "write it as FILE:LINE"),
        (
            &[price, "--variable", "nothing"],
            "there is no variable `nothing` at loops.c:41",
        ),
        (
            &[price, "--if", "nothing > 1"],
            "there is no variable `nothing`",
        ),
        (
            &[price, "--if", "net + 1"],
            "`net + 1` is no constant, variable or path",
        ),
    ] {
        let finished = built.watch(arguments);
        assert!(
            finished.code == Some(2) && finished.stderr.contains(message),
            "{finished:?}"
        );
        assert!(!finished.stderr.contains("consumed"), "{finished:?}");
    }
    assert_eq!(built.watch(&[price, "--if", "net < 0"]).code, Some(1));
    built.write(
        "loops.c",
        built.source.replace("amount * rate", "amount + rate"),
    );
    assert_eq!(built.watch(&[price]).code, Some(2));
}

#[test]
fn exceptions_leave_no_stale_values_and_their_handlers_are_followed() {
    let built = Built::new("throws.cpp");
    assert_eq!(
        built.values("check", "value squared"),
        ["0; 0", "2; 4", "4; 16"]
    );
    assert_eq!(
        built.values("caught", "tag failures evens log"),
        [r#"51; 1; {0}; "log""#, r#"53; 2; {0, 2}; "log!""#]
    );
    assert_eq!(built.values("gathered", "failures evens"), ["2; {0, 2, 4}"]);
}

#[test]
fn what_the_optimiser_did_to_calls_and_memory_changes_no_value() {
    for flags in [
        &[][..],
        &["-Os", "-no-pie"],
        &["-O3", "-flto", "-fuse-ld=lld"],
    ] {
        let built = Built::with_flags("moved.c", flags);
        let places = [
            "promoted",
            "hoisted",
            "allocated",
            "overwritten",
            "flag",
            "jumped",
            "looped",
            "hashed",
            "landed",
        ]
        .map(|it| built.at(it));
        let arguments: Vec<_> = places
            .iter()
            .map(String::as_str)
            .chain(["--variable", "seen", "--format", "json"])
            .collect();
        let seen: Vec<_> = crate::hits_in(&built.watch(&arguments))
            .iter()
            .map(|it| values_in(it, "seen"))
            .collect();
        // With link-time optimisation, no one module says what a flag stands for.
        let modes = if flags.contains(&"-flto") {
            "? ?"
        } else {
            "0 9"
        };
        assert_eq!(
            seen.join(" "),
            format!("1 3 6 11 12 13 42 5 5 {modes} 70 71 72 4 7 9 ? 20 21 22"),
            "{flags:?}"
        );
    }
}

#[test]
fn a_line_in_a_shared_library_is_watched() {
    let built = Built::with_flags("loops.c", &["-shared", "-fPIC", "-Dmain=run"]);
    built.write(
        "host.c",
        "int run(int, char **);\nint main(int c, char **v) { return run(c, v); }\n",
    );
    built.run("clang-22", &["host.c", "./app", "-o", "host"]);
    let finished = built.try_run(
        crate::DBGKEEP,
        &["watch", "host", &built.at("price-end"), "--format", "json"],
        b"",
    );
    assert_eq!(
        values_in(&crate::hits_in(&finished)[0], "gross net"),
        "21; 15"
    );
}

#[test]
fn a_line_that_rustc_copied_into_two_branches_is_hit_in_both() {
    let hits = Built::new("threaded.rs").hits("last", &[]);
    let functions: Vec<_> = hits.iter().map(|it| &it["function"]).collect();
    assert_eq!(
        functions,
        [
            "app::Span::last",
            "app::Span::last",
            "app::Span::last::{{closure}}"
        ]
    );
}

#[test]
fn rust_values_read_as_in_the_source_on_every_thread() {
    let built = Built::new("shapes.rs");
    let places = ["area", "total", "word", "work"].map(|it| built.at(it));
    let arguments: Vec<_> = places
        .iter()
        .map(String::as_str)
        .chain(["--format", "json"])
        .collect();
    let hits = crate::hits_in(&built.watch(&arguments));
    let areas: Vec<_> = hits[..3]
        .iter()
        .map(|it| values_in(it, "index copy sum area"))
        .collect();
    assert_eq!(
        areas,
        [
            "0; Circle(2); 0; 12",
            "1; Dot; 12; 0",
            "2; Box {width: 4, height: 5}; 12; 20"
        ]
    );
    assert_eq!(
        values_in(&hits[3], "cut title firsts pair"),
        r#"Some(8); "für you"; [Circle(2), Dot]; (32, 8)"#
    );
    assert_eq!(values_in(&hits[4], "seen"), r#"{"a": 1}"#);
    assert_eq!(
        values_in(&hits[6], "words label"),
        r#"["a:1", "b:1"]; "a:2""#
    );

    // Under the lock each hit sees another count, whichever thread comes first.
    let number = |hit, name| values_in(hit, name).parse::<usize>().ok();
    let mut counts: Vec<_> = hits[7..]
        .iter()
        .filter_map(|it| number(it, "before"))
        .collect();
    let (known, mut codes) = (
        counts.len(),
        Vec::from_iter(hits[7..].iter().filter_map(|it| number(it, "code"))),
    );
    counts.sort_unstable();
    counts.dedup();
    assert!(
        counts.len() == known && known > 50 && counts[known - 1] < 60,
        "{counts:?}"
    );
    codes.retain(|code| code / 100 >= 3 || code % 100 >= 20);
    assert!(codes.is_empty(), "{codes:?}");
}
