//! The values that `dbgkeep debug` keeps, in the real gdb and lldb.

use crate::{Built, DBGKEEP};

impl Built {
    fn in_gdb(&self, commands: &[&str]) -> String {
        self.debug(&[], &["-nx", "-q", "-batch"], "-ex", commands)
    }

    fn in_lldb(&self, commands: &[&str]) -> String {
        self.debug(&["--lldb"], &["-x", "-b"], "-o", commands)
    }

    fn debug(&self, options: &[&str], flags: &[&str], each: &str, commands: &[&str]) -> String {
        let mut arguments = [&["debug", self.binary], options, &["--"], flags].concat();
        arguments.extend(commands.iter().flat_map(|it| [each, it]));
        let finished = self.try_run(DBGKEEP, &arguments, b"");
        finished.stdout + &finished.stderr
    }
}

#[track_caller]
fn assert_in_order(output: &str, parts: &[&str]) {
    parts.iter().fold(output, |rest, part| {
        rest.split_once(part)
            .unwrap_or_else(|| panic!("no `{part}` where it belongs in:\n{output}"))
            .1
    });
}

#[test]
fn gdb_shows_kept_values_at_a_breakpoint_and_while_it_steps() {
    let built = Built::new("loops.c");
    let stop = format!("break {}", built.at("price"));
    assert_in_order(
        &built.gdb("app", &[&stop, "run", "next", "print gross"]),
        &["$1 = <optimized out>"],
    );
    let draw = format!("break {}", built.at("draw"));
    let commands = [
        &stop,
        &draw,
        "run",
        "info locals",
        "print consume(5)",
        "next",
        "print gross + net",
        "continue",
        "print *corner",
        "finish",
        "continue",
    ];
    let parts = [
        "price (amount=7, rate=3)",
        "gross = 21\nnet = 15",
        "$2 = 36",
        "$3 = {x = 14, y = 5}",
        "main (",
        "exited normally",
    ];
    let output = built.in_gdb(&commands);
    assert_in_order(&output, &parts);
    assert_in_order(
        &output,
        &["consumed 21\nconsumed 5\nconsumed 16\n"].map(|it| &it[..11]),
    );
}

#[test]
fn gdb_tests_conditions_on_kept_values_in_a_loop_and_in_recursion() {
    let built = Built::new("steps.c");
    let (in_loop, deep) = (
        format!("break {} if index == 37", built.at("scan")),
        format!("break {} if mark == 107", built.at("deep")),
    );
    let output = built.in_gdb(&[
        &in_loop,
        &deep,
        "run",
        "print offset",
        "print total",
        "continue",
        "bt full",
        "continue",
    ]);
    assert_in_order(
        &output,
        &[
            "$1 = 111",
            "$2 = 666",
            "mark = 107",
            "mark = 207",
            "mark = 307",
            "exited normally",
        ],
    );
}

#[test]
fn signals_threads_watchpoints_and_changes_work_as_always() {
    let built = Built::new("steps.c");
    let worker = format!("break {}", built.at("worker"));
    let commands = [
        &worker,
        "run signal > output",
        "continue",
        "print code - 10 * number",
        "continue",
        "print code - 10 * number",
        "delete",
        "watch finished",
        "continue",
        "delete",
        "print errno_copy = 3",
        "continue",
    ];
    let parts = [
        "received signal SIGUSR1",
        "$1 = 4",
        "$2 = 4",
        "Old value = 0",
        "exited with code 03",
    ];
    assert_in_order(&built.in_gdb(&commands), &parts);
    assert_in_order(&built.read("output"), &["handled"]);
}

#[test]
fn a_changed_variable_ends_the_keeping_in_its_frame() {
    let built = Built::new("steps.c");
    let stop = format!("break {}", built.at("deep"));
    let output = built.in_gdb(&[
        &stop,
        "run",
        "print mark",
        "set var finished = 1",
        "print mark",
    ]);
    assert_in_order(&output, &["$1 = 7", "$2 = <optimized out>"]);
}

#[test]
fn after_a_crash_one_command_keeps_all_frames() {
    let built = Built::new("crash.c");
    let gdb = built.in_gdb(&["run", "print hop", "keep", "run", "bt full"]);
    assert_in_order(
        &gdb,
        &[
            "$1 = <optimized out>",
            "hop = 2",
            "sum = 9",
            "budget = 350",
            "wanted = 3",
            // Standard error comes last here.
            "the next run keeps",
        ],
    );
    let lldb = built.debug(
        &["--lldb"],
        &["-x", "-O", "settings set auto-confirm true"],
        "-o",
        &["run", "keep", "run", "frame variable hop", "quit"],
    );
    assert_in_order(&lldb, &["the next run keeps", "(int) hop = 2"]);
}

#[test]
fn lldb_shows_kept_values_with_its_own_commands() {
    let built = Built::new("loops.c");
    let [price, draw] = ["price", "draw"].map(|it| format!("b {}", built.at(it)));
    let output = built.in_lldb(&[
        &price,
        &draw,
        "run",
        "next",
        "frame variable",
        "continue",
        "p corner->x",
        "continue",
    ]);
    assert_in_order(
        &output,
        &[
            "step over",
            "(int) gross = 21\n(int) net = 15",
            "(int) 14",
            "exited with status = 0",
        ],
    );
}
