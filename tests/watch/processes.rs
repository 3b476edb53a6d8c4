//! `watch --pid`, on a process that the test starts.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};

use crate::{Built, DBGKEEP, values_in};

/// Returns once the server's threads run.
fn start(built: &Built) -> Child {
    let mut command = Command::new(built.path("app"));
    let mut server = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    server
        .stdout
        .as_mut()
        .unwrap()
        .read_exact(&mut [0; b"ready\n".len()])
        .unwrap();
    server
}

#[track_caller]
fn assert_unharmed(mut server: Child) {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.id())).unwrap();
    assert!(status.contains("TracerPid:\t0\n"), "{status}");
    drop(server.stdin.take());
    let output = server.wait_with_output().unwrap();
    assert_eq!(
        (output.status.code(), &*output.stdout),
        (Some(0), &b"right\n"[..])
    );
}

#[test]
fn a_running_process_is_watched_and_left_running() {
    let built = Built::new("server.c");
    let server = start(&built);
    let process = server.id().to_string();
    for _ in 0..3 {
        for hit in built
            .hits("handle", &["--pid", &process, "--hits", "20"])
            .iter()
            .filter(|it| values_in(it, "request") != "?")
        {
            let request: u64 = values_in(hit, "request").parse().unwrap();
            assert_eq!(values_in(hit, "echo"), (request * 3).to_string());
        }
    }
    // This function was entered long before. A round has one more request than it has counted.
    let last = built
        .hits("serve", &["--pid", &process, "--hits", "12"])
        .pop()
        .unwrap();
    let [next, rounds] = ["next", "rounds"].map(|it| values_in(&last, it).parse::<u64>().ok());
    assert!(
        next.is_some() && rounds.is_none_or(|it| Some(it + 1) == next),
        "{last}"
    );
    assert_unharmed(server);
}

#[test]
fn an_interrupted_watch_leaves_no_breakpoint_behind() {
    let built = Built::new("server.c");
    let server = start(&built);
    for signal in ["-INT", "-TERM", "-KILL"] {
        let mut command = Command::new(DBGKEEP);
        command.args([
            "watch",
            "app",
            &built.at("handle"),
            "--pid",
            &server.id().to_string(),
        ]);
        command
            .current_dir(built.path(""))
            .env("DBGKEEP_CACHE_DIR", built.path("cache"));
        let mut watch = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines();
        assert_eq!(lines.by_ref().take(30).count(), 30);
        built.run("kill", &[signal, &watch.id().to_string()]);
        // The pipe closes when the process that traces has ended.
        lines.for_each(drop);
        watch.wait().unwrap();
    }
    assert_unharmed(server);
}

#[test]
fn a_process_that_runs_another_file_is_not_touched() {
    let (built, other) = (
        Built::new("server.c"),
        Built::with_flags("server.c", &["-O1"]),
    );
    let server = start(&other);
    let finished = built.watch(&[&built.at("handle"), "--pid", &server.id().to_string()]);
    assert!(
        finished.code == Some(2) && finished.stderr.contains("runs another file than"),
        "{finished:?}"
    );
    assert_unharmed(server);
}
