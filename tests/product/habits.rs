//! Help, man pages, completions, colours and pipes.

use std::process::Stdio;

use dbgkeep_testkit::Scratch;

use crate::{DBGKEEP, commands, copy_in, dbgkeep};

#[test]
fn every_help_and_man_page_has_an_example() {
    let scratch = Scratch::new();
    scratch.run(DBGKEEP, &["man", "-o", "man 1"]);
    for name in commands(&scratch) {
        let help = scratch.run(DBGKEEP, &[&name, "--help"]);
        let examples = help.split("\nExample").nth(1).expect(&name);
        assert!(examples.contains(&format!("dbgkeep {name}")), "{help}");

        let page = format!("man 1/dbgkeep-{name}.1");
        assert_eq!(scratch.read(&page), scratch.run(DBGKEEP, &["man", &name]));
        let shown = scratch.try_run("groff", &["-man", "-Tascii", "-P-cbou", "-ww", &page], b"");
        assert_eq!(shown.stderr, "", "{name}");
        let example = examples.lines().nth(1).unwrap().trim();
        let lines: Vec<_> = shown.stdout.lines().map(str::trim).collect();
        assert!(lines.contains(&example), "{example}\n{}", shown.stdout);
    }
    assert!(scratch.read("man 1/dbgkeep.1").contains("dbgkeep\\-why(1)"));
}

#[test]
fn bash_completes_commands_and_flags() {
    let scratch = Scratch::new();
    scratch.write("script", scratch.run(DBGKEEP, &["completions", "bash"]));
    let complete = r#"source ./script; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _dbgkeep dbgkeep "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}""#;
    let offered = |words: &[&str]| {
        scratch.run(
            "bash",
            &[&["-c", complete, "bash", "dbgkeep"], words].concat(),
        )
    };
    assert_eq!(offered(&["los"]), "losses\n");
    assert_eq!(offered(&["why", "--repro"]), "--reproducer\n");
}

/// One run of each command that prints a result.
const PRINTING: [&str; 14] = [
    "--help",
    "check coroutine.ll",
    "check coroutine.ll --format sarif",
    "fix coroutine.ll --diff",
    "rules",
    "opt coroutine.ll",
    "diff coroutine.ll coroutine.ll --format json",
    "expr deref",
    "coverage fast",
    "validate fast --against plain",
    "why reassoc_sum.c:8 -- clang-22 -g -O2 -c reassoc_sum.c",
    "losses -- clang-22 -g -O2 -c reassoc_sum.c",
    "completions zsh",
    "man",
];

fn scratch_with_inputs() -> Scratch {
    let scratch = Scratch::new();
    copy_in(&scratch, "samples/coroutine.ll");
    copy_in(&scratch, "tests/programs/reassoc_sum.c");
    scratch.run("clang-22", &["-g", "-O2", "reassoc_sum.c", "-o", "fast"]);
    scratch.run("clang-22", &["-g", "reassoc_sum.c", "-o", "plain"]);
    scratch
}

#[test]
fn a_closed_pipe_ends_every_command_quietly() {
    let scratch = scratch_with_inputs();
    for arguments in PRINTING {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = dbgkeep(&scratch, arguments);
        let output = command.stdout(writer).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{arguments}");
        assert!(matches!(output.status.code(), Some(0 | 1)), "{arguments}");
    }
}

#[test]
fn a_full_standard_output_is_an_error() {
    let scratch = scratch_with_inputs();
    for arguments in &PRINTING[1..] {
        let full = std::fs::File::create("/dev/full").unwrap();
        let output = dbgkeep(&scratch, arguments).stdout(full).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(message.contains("No space left"), "{arguments}: {message}");
        assert_eq!(output.status.code(), Some(2), "{arguments}");
    }
}

#[test]
fn no_color_turns_colours_off() {
    let scratch = Scratch::new();
    copy_in(&scratch, "samples/coroutine.ll");
    for arguments in ["--help", "check coroutine.ll", "check absent.ll"] {
        let is_coloured = |no_color: &str| {
            let mut command = dbgkeep(&scratch, arguments);
            command.env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color);
            let output = command.stdout(Stdio::piped()).output().unwrap();
            output.stdout.contains(&0x1b) || output.stderr.contains(&0x1b)
        };
        assert!(is_coloured("") && !is_coloured("1"), "{arguments}");
    }
}

#[test]
fn no_command_overwrites_an_input() {
    let scratch = scratch_with_inputs();
    scratch.write("flags", "-g -O2");
    scratch.write("README.txt", "mine");
    scratch.write("kept.h", "");
    scratch.run("ln", &["-s", "fast", "alias"]);
    scratch.run(
        "clang-22",
        &["-g", "-c", "-emit-llvm", "reassoc_sum.c", "-o", "a.bc"],
    );
    let status = |arguments: &str| dbgkeep(&scratch, arguments).output().unwrap().status.code();
    let compile = "-- clang-22 @flags -c reassoc_sum.c";
    assert_eq!(status("coverage fast --save saved"), Some(0));
    assert_eq!(status(&format!("losses --save losses {compile}")), Some(0));
    let files = [
        "fast",
        "plain",
        "saved",
        "losses",
        "flags",
        "reassoc_sum.c",
        "kept.h",
        "a.bc",
        "README.txt",
    ];
    let before = scratch.run("cksum", &files);
    for arguments in [
        "coverage fast --save fast".to_owned(),
        "coverage fast --html ./alias".to_owned(),
        "coverage fast --html reassoc_sum.c".to_owned(),
        "coverage fast --baseline plain --save plain".to_owned(),
        "coverage fast --baseline saved --html saved".to_owned(),
        "coverage fast --save both --html ./both".to_owned(),
        "losses --merge losses --html losses".to_owned(),
        format!("losses --save reassoc_sum.c {compile}"),
        format!("losses --save flags {compile}"),
        format!("why reassoc_sum.c:8 --html kept.h {compile}"),
        format!("why reassoc_sum.c:8 --reproducer . {compile}"),
        "opt a.bc -o a.bc".to_owned(),
        "fix a.bc -o a.bc".to_owned(),
    ] {
        assert_eq!(status(&arguments), Some(2), "{arguments}");
        assert_eq!(scratch.run("cksum", &files), before, "{arguments}");
    }
    // These replace a file by a newer one of its kind, on purpose.
    for arguments in [
        "coverage fast --baseline saved --save saved",
        "losses --merge losses --save losses",
        "opt coroutine.ll -o coroutine.ll",
    ] {
        assert_eq!(status(arguments), Some(0), "{arguments}");
    }
}
