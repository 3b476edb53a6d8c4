//! A signal, a full disk or a compiler that dies leaves no file, folder or process behind.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::{Duration, Instant};

use dbgkeep_testkit::Scratch;

use crate::{DBGKEEP, copy_in, dbgkeep};

const COMPILING: [&str; 4] = [
    "why reassoc_sum.c:8 -- ./clang -g -O2 -c reassoc_sum.c",
    "why reassoc_sum.c:8 --no-cache --run -- ./clang -g -O2 reassoc_sum.c",
    "losses --save saved -- ./clang -g -O2 -c reassoc_sum.c",
    "cc ./clang -g -O2 -c reassoc_sum.c",
];

/// A `clang` that starts a long job of its own, notes both ids, and then does `ending`.
fn scratch_with_compiler(ending: &str) -> Scratch {
    let scratch = Scratch::new();
    copy_in(&scratch, "tests/programs/reassoc_sum.c");
    let body = format!(
        "[ \"$1\" = --version ] && exec clang-22 --version\n\
         sleep 60 >/dev/null 2>&1 &\necho $$ $! >>ids\n{ending}"
    );
    scratch.script("clang", &body);
    scratch
}

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    let with_contents = |path: PathBuf| match path.is_dir() {
        true => [files_below(&path), vec![path]].concat(),
        false => vec![path],
    };
    paths.flat_map(with_contents).collect()
}

#[track_caller]
fn assert_no_files_left(scratch: &Scratch, arguments: &str) {
    let mut left = files_below(&scratch.path(""));
    left.retain(|path| {
        let name = path.file_name().unwrap().to_string_lossy();
        path.parent() == Some(&scratch.path("tmp")) || name.starts_with('.') || name == "saved"
    });
    assert!(left.is_empty(), "{arguments}: {left:?}");
}

#[track_caller]
fn assert_no_processes_left(scratch: &Scratch, arguments: &str) {
    for id in scratch.read("ids").split_whitespace() {
        assert!(!Path::new("/proc").join(id).exists(), "{arguments}: {id}");
    }
}

/// Signals the command, or its whole group as a terminal does, once `ids` has been written.
fn interrupt(scratch: &Scratch, arguments: &str, signal: i32, to_group: bool) -> Output {
    let mut command = dbgkeep(scratch, arguments);
    command.process_group(0).stderr(Stdio::piped());
    let child = command.spawn().unwrap();
    let start = Instant::now();
    while !scratch.path("ids").exists() {
        assert!(start.elapsed() < Duration::from_secs(60), "{arguments}");
        std::thread::sleep(Duration::from_millis(10));
    }
    std::thread::sleep(Duration::from_millis(100));
    let target = format!("{}{}", if to_group { "-" } else { "" }, child.id());
    scratch.run("kill", &[&format!("-{signal}"), "--", &target]);
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(signal), "{arguments}");
    output
}

/// A shell starts its background jobs with Ctrl-C ignored, and dbgkeep then ignores it too.
fn ctrl_c() -> i32 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let is_ignored = u64::from_str_radix(ignored.unwrap().trim(), 16).unwrap() & 2 != 0;
    if is_ignored { 15 } else { 2 }
}

#[test]
fn a_signal_ends_the_compilers_and_removes_the_temporary_files() {
    for arguments in COMPILING {
        for (signal, to_group) in [(ctrl_c(), true), (15, false)] {
            let scratch = scratch_with_compiler("wait");
            let output = interrupt(&scratch, arguments, signal, to_group);
            assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{arguments}");
            assert_no_files_left(&scratch, arguments);
            assert_no_processes_left(&scratch, arguments);
        }
    }
}

#[test]
fn a_compiler_that_ignores_the_signal_is_killed() {
    let scratch = scratch_with_compiler("trap '' TERM; wait");
    interrupt(&scratch, COMPILING[3], 15, false);
    assert_no_processes_left(&scratch, COMPILING[3]);
}

#[test]
fn a_signal_ends_the_traced_program() {
    let scratch = Scratch::new();
    let source = r#"#include <stdio.h>
        #include <unistd.h>
        int main(void) { FILE *f = fopen("ids", "w"); fprintf(f, "%d", getpid()); fclose(f); pause(); }"#;
    scratch.write("waits.c", source);
    scratch.run("clang-22", &["-g", "waits.c", "-o", "waits"]);
    let arguments = "validate waits --against waits";
    interrupt(&scratch, arguments, ctrl_c(), true);
    assert_no_files_left(&scratch, arguments);
    assert_no_processes_left(&scratch, arguments);
}

#[test]
fn a_compiler_that_dies_is_reported_and_its_own_children_are_ended() {
    for arguments in COMPILING {
        let scratch = scratch_with_compiler("kill -KILL $$");
        let output = dbgkeep(&scratch, arguments).output().unwrap();
        if arguments.starts_with("cc") {
            assert_eq!(output.status.code(), Some(128 + 9));
        } else {
            assert_eq!(output.status.code(), Some(2), "{arguments}");
            let message = String::from_utf8_lossy(&output.stderr);
            assert!(message.contains("SIGKILL"), "{arguments}: {message}");
        }
        std::fs::remove_file(scratch.path("saved")).ok();
        assert_no_files_left(&scratch, arguments);
        assert_no_processes_left(&scratch, arguments);
    }
}

/// `strace` stands in for a busy machine: it holds up the first process, but not the worker that it forks.
#[test]
fn the_children_of_a_compiler_that_dies_at_once_are_ended_too() {
    let scratch = scratch_with_compiler("kill -KILL $$");
    let delayed = ["--trace=prctl", "--inject=prctl:delay_enter=1s", DBGKEEP].into_iter();
    let words: Vec<_> = delayed.chain(COMPILING[3].split(' ')).collect();
    let finished = scratch.try_run("strace", &words, b"");
    assert_eq!(finished.code, Some(128 + 9), "{finished:?}");
    assert!(finished.stderr.contains("DELAYED"), "{finished:?}");
    assert_no_processes_left(&scratch, COMPILING[3]);
}

/// There dbgkeep is process 1, and the leader of its session has no id.
#[test]
#[ignore = "needs a system that lets a user make namespaces"]
fn in_a_container_it_tidies_up_and_reports_the_signal() {
    let container = "--user --map-root-user --pid --fork --mount-proc";
    let scratch = scratch_with_compiler("kill -TERM 1; wait");
    let in_container = |command: &[&str]| {
        let words: Vec<_> = container.split(' ').chain(command.to_vec()).collect();
        scratch.try_run("unshare", &words, b"")
    };
    std::fs::create_dir(scratch.path("tmp")).unwrap();
    let command = ["env", "TMPDIR=tmp", DBGKEEP].into_iter();
    let finished = in_container(&command.chain(COMPILING[3].split(' ')).collect::<Vec<_>>());
    assert_eq!((finished.code, &*finished.stderr), (Some(128 + 15), ""));
    assert_no_files_left(&scratch, COMPILING[3]);
}

#[test]
fn a_job_that_the_shell_started_for_our_output_outlives_an_error() {
    let scratch = Scratch::new();
    let line = r#"exec "$0" check absent.ll 2> >(sleep 0.3; cat)"#;
    let finished = scratch.try_run("bash", &["-c", line, DBGKEEP], b"");
    assert!(finished.stdout.contains("absent.ll"), "{finished:?}");
}

/// A limit on the size of files stands in for the full disk.
#[test]
fn a_write_that_fails_leaves_the_old_file() {
    let scratch = Scratch::new();
    copy_in(&scratch, "samples/coroutine.ll");
    copy_in(&scratch, "tests/programs/reassoc_sum.c");
    scratch.run("clang-22", &["-g", "-O2", "-c", "reassoc_sum.c"]);
    scratch.write("saved.json", "an earlier baseline");
    for (arguments, file) in [
        ("fix coroutine.ll --in-place", "coroutine.ll"),
        ("opt coroutine.ll -o coroutine.ll", "coroutine.ll"),
        ("coverage reassoc_sum.o --save saved.json", "saved.json"),
    ] {
        let original = scratch.read(file);
        let limited = ["--fsize=64", DBGKEEP].into_iter();
        let words: Vec<_> = limited.chain(arguments.split(' ')).collect();
        let finished = scratch.try_run("prlimit", &words, b"");
        assert_eq!(finished.code, Some(2), "{arguments}");
        assert!(
            finished.stderr.contains(&format!("cannot write {file}")),
            "{finished:?}"
        );
        assert_eq!(scratch.read(file), original, "{arguments}");
        assert_no_files_left(&scratch, arguments);
    }
}
