//! Runs the programs in `examples/`, and gdb on what they make.

use std::process::Command;

use dbgkeep_testkit::{Finished, Scratch};

/// Runs an example in `scratch`.
fn run_example(scratch: &Scratch, name: &str, args: &[&str], stdin: &str) -> Finished {
    // `cargo test --workspace` has built them already; a run of this test alone has not.
    let built = Command::new(env!("CARGO"))
        .args([
            "build",
            "--workspace",
            "--examples",
            "--message-format=json",
        ])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .unwrap();
    assert!(
        built.status.success(),
        "{}",
        String::from_utf8_lossy(&built.stderr)
    );
    let messages =
        serde_json::Deserializer::from_slice(&built.stdout).into_iter::<serde_json::Value>();
    let artifact = messages
        .map(Result::unwrap)
        .find(|message| message["target"]["name"] == name);
    scratch.try_run(
        artifact.unwrap()["executable"].as_str().unwrap(),
        args,
        stdin.as_bytes(),
    )
}

#[test]
fn gdb_steps_through_what_the_front_end_builds() {
    let scratch = Scratch::new();
    scratch.write("squares.toy", include_str!("../../examples/squares.toy"));
    let compiled = run_example(&scratch, "front_end", &["squares.toy"], "");
    assert_eq!((compiled.code, compiled.stderr.as_str()), (Some(0), ""));
    scratch.write("squares.ll", compiled.stdout);
    scratch.run("clang-22", &["-Werror", "squares.ll", "-o", "squares"]);

    let mut commands = vec!["break main", "run"];
    commands.extend(["next"; 5]);
    commands.extend(["print square", "print n"]);
    commands.extend(["next"; 4]);
    commands.extend(["break 14", "continue", "info locals", "continue"]);
    let output = scratch.gdb("./squares", &commands);
    let stops = output
        .lines()
        .filter_map(|line| line.split_once('\t')?.0.parse().ok());
    assert_eq!(
        stops.collect::<Vec<u32>>(),
        [4, 5, 6, 7, 9, 10, 11, 12, 13, 7, 14],
        "{output}"
    );
    assert!(output.contains("$1 = 9\n$2 = 3\n"), "{output}");
    // `square` has gone out of scope.
    assert!(
        output.contains("- 14\nsums = {count = 3, squares = 14}\nn = 0\n["),
        "{output}"
    );
    assert!(output.contains("exited normally"), "{output}");
}

#[test]
fn the_front_end_names_the_line_of_a_mistake() {
    let scratch = Scratch::new();
    scratch.write("bad.toy", "var n int\nn.x = 1\n");
    let compiled = run_example(&scratch, "front_end", &["bad.toy"], "");
    assert!(
        compiled.stderr.contains("bad.toy:2: `n.x` is not an int"),
        "{compiled:?}"
    );
}

const LAST: &str = "\
volatile int seen;
int is_last(int index) {
    int next = index + 3;
    seen = 1;
    return next == 10;
}
int main(void) { return !is_last(7) + is_last(10); }
";

#[test]
fn the_pass_keeps_a_variable_whose_instruction_it_erases() {
    assert!(
        include_str!("../../examples/fold_compare.rs")
            .lines()
            .count()
            < 60
    );
    let scratch = Scratch::new();
    scratch.write("last.c", LAST);
    let unoptimised = [
        "-g",
        "-S",
        "-emit-llvm",
        "-Xclang",
        "-disable-O0-optnone",
        "last.c",
    ];
    scratch.run("clang-22", &unoptimised);
    let before = scratch.run("opt-22", &["-S", "-passes=mem2reg", "last.ll"]);
    let after = run_example(&scratch, "fold_compare", &[], &before).stdout;
    assert!(before.contains("add nsw i32 %0, 3") && !after.contains("add nsw i32 %0, 3"));
    assert!(after.contains("icmp eq i32 %0, 7, !dbg"), "{after}");

    scratch.write("after.ll", after);
    scratch.run("clang-22", &["-Werror", "after.ll", "-o", "last"]);
    let commands = [
        "break 5",
        "run",
        "print next",
        "continue",
        "print next",
        "continue",
    ];
    let output = scratch.gdb("./last", &commands);
    for expected in ["$1 = 10\n", "$2 = 13\n", "exited normally"] {
        assert!(output.contains(expected), "no `{expected}` in\n{output}");
    }
}
