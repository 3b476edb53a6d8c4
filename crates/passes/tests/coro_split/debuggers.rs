//! What gdb and lldb show. The probes' comments hold the true values.

use dbgkeep_passes::Pass;
use dbgkeep_testkit::Scratch;

use crate::build::{build, scratch_with};

const LEVELS: [&str; 2] = ["-O0", "-O2"];

fn probe(source: &str, pass: Pass, level: &str) -> Scratch {
    let scratch = scratch_with("probes");
    build(&scratch, source, pass, &[level, "-g"], "probe");
    scratch
}

fn stops(output: &str) -> Vec<&str> {
    let stops: Vec<&str> = output
        .lines()
        .filter(|line| line.starts_with("STOP"))
        .collect();
    assert_eq!(stops.len(), 6, "{output}");
    stops
}

/// How many of the reads in the `AT` comments of `source` are right, and how many wrong.
fn right_and_wrong(source: &str, pass: Pass, level: &str) -> (u32, u32) {
    let scratch = probe(source, pass, level);
    scratch.write("stale.cpp", scratch.read(source));
    let output = scratch.gdb("probe", &["source stale-probe.py"]);
    let result = output
        .lines()
        .find(|line| line.starts_with("RES"))
        .expect(&output);
    println!("{source}, {pass} at {level}: {result}");
    let words: Vec<&str> = result.split(' ').collect();
    (words[2].parse().unwrap(), words[4].parse().unwrap())
}

#[test]
fn every_kind_of_variable_is_right_at_every_kind_of_stop() {
    for level in LEVELS {
        let scratch = probe("matrix.cpp", Pass::CoroSplit, level);
        let in_gdb = scratch.gdb("probe", &["source probe.py"]);
        let in_lldb = scratch.lldb("probe", &["command script import probe.py"]);
        for stop in [stops(&in_gdb), stops(&in_lldb)].concat() {
            assert!(stop.ends_with("all ok"), "{level}: {stop}");
        }
    }
}

#[test]
fn no_value_is_stale() {
    assert_eq!(
        right_and_wrong("stale.cpp", Pass::CoroSplit, "-O0"),
        (30, 0)
    );
    let (right, wrong) = right_and_wrong("stale.cpp", Pass::CoroSplit, "-O2");
    assert!(right >= 24 && wrong == 0, "{right} right, {wrong} wrong");
    assert_eq!(
        right_and_wrong("indirect.cpp", Pass::CoroSplit, "-O2"),
        (14, 0)
    );
}

#[test]
fn the_fast_pass_hides_what_could_be_stale() {
    let (right, wrong) = right_and_wrong("stale.cpp", Pass::CoroSplitFast, "-O2");
    assert!(right > 0 && wrong == 0, "{right} right, {wrong} wrong");
    assert_eq!(
        right_and_wrong("indirect.cpp", Pass::CoroSplitFast, "-O2").1,
        0
    );
    let output = probe("matrix.cpp", Pass::CoroSplitFast, "-O2").gdb("probe", &["source probe.py"]);
    for stop in stops(&output) {
        println!("{stop}");
        assert!(
            !stop.contains("WRONG") && !stop.contains("unreadable"),
            "{stop}"
        );
    }
}

#[test]
fn arguments_are_readable_at_a_breakpoint_on_the_name() {
    let print =
        r#"printf "read %d %d %ld %ld %d\n", this->id, step, two.b, large.words[4], owned.id"#;
    for level in LEVELS {
        let scratch = probe("arguments.cpp", Pass::CoroSplit, level);
        let in_resume = "break '_ZN6Worker3runEi3Two5Large5Owned.resume'";
        let output = scratch.gdb(
            "probe",
            &[
                "tbreak Worker::run",
                "run",
                print,
                in_resume,
                "continue",
                print,
            ],
        );
        assert_eq!(
            output.matches("read 9 3 4 5 6\n").count(),
            2,
            "{level}: {output}"
        );
        let show = "frame variable this->id step two.b";
        let output = scratch.lldb("probe", &["breakpoint set -n Worker::run", "run", show]);
        for expected in ["this->id = 9", ") step = 3", "two.b = 4"] {
            assert!(output.contains(expected), "{level}: {output}");
        }
    }
}

/// The ramp's copies have the line of the first suspend, so a breakpoint there stops among them.
#[test]
fn a_parameter_is_not_read_from_its_field_before_it_is_copied() {
    let scratch = scratch_with("programs");
    build(
        &scratch,
        "parameters.cpp",
        Pass::CoroSplit,
        &["-O2", "-g"],
        "probe",
    );
    let output = scratch.gdb("probe", &["break parameters.cpp:9", "run", "print huge"]);
    let right = format!("$1 = {}\n", 3_u128 << 70);
    assert!(
        output.contains(&right) || output.contains("$1 = <optimized out>"),
        "{output}"
    );
}

#[test]
fn the_frame_names_its_fields_and_where_it_rests() {
    for level in LEVELS {
        let commands = [
            "break probe",
            "run",
            "python block = gdb.block_for_pc(int(gdb.parse_and_eval('*(long *)resting')))",
            "python frame = gdb.lookup_symbol('__coro_frame', block)[0].type",
            "python print(gdb.parse_and_eval('resting').cast(frame.pointer()).dereference())",
            "continue",
            "up",
            "print __coro_frame.total + __promise.mark",
        ];
        let output = probe("arguments.cpp", Pass::CoroSplit, level).gdb("probe", &commands);
        let fields = [
            "__coro_index = __suspend_1_line_18",
            "total = 3",
            "step = 3",
            "mark = 77",
        ];
        for expected in fields.into_iter().chain(["$1 = 336"]) {
            assert!(
                output.contains(expected),
                "{level}: no {expected} in {output}"
            );
        }
    }
}

/// When the loop has read `table[200]`, `total` is long past the 3 that its field holds.
#[test]
fn a_variable_is_not_stale_inside_a_vectorised_loop() {
    for pass in [Pass::CoroSplit, Pass::CoroSplitFast] {
        let commands = [
            "break probe",
            "run",
            "rwatch table[200]",
            "continue",
            "print total",
        ];
        let output = probe("arguments.cpp", pass, "-O2").gdb("probe", &commands);
        assert!(output.contains("$1 = <optimized out>"), "{pass}: {output}");
    }
}
