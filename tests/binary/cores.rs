//! The tracer's view of a core file.

use dbgkeep_dwarf::MachineFrame;
use dbgkeep_trace::tracer::{Core, Program, ThreadState};

use crate::debugger::print;
use crate::{run, scratch_with};

/// The frames that have debug info, innermost first.
fn backtrace<'a>(thread: &'a ThreadState) -> Vec<(String, MachineFrame<'a>)> {
    let frames = std::iter::successors(Some(thread.frame()), MachineFrame::caller);
    let named =
        |frame: MachineFrame<'a>| Some((frame.frames().first()?.function.name().into(), frame));
    frames.take(100).filter_map(named).collect()
}

#[test]
fn a_core_has_every_thread_with_its_frames_and_values() {
    let scratch = scratch_with(&["doomed.c"]);
    run(&scratch, "clang-22 -g doomed.c -o doomed");
    scratch.gdb("doomed", &["run", "continue", "generate-core-file core"]);
    // The program need not be where it was.
    std::fs::rename(scratch.path("doomed"), scratch.path("moved")).unwrap();
    let program = Program::open(&scratch.path("moved")).unwrap();
    let core = Core::open(&scratch.path("core"), &program).unwrap();
    assert_eq!(core.signal(), 6);
    assert!(core.modules().any(|it| it.path.ends_with("libc.so.6")));

    let threads: Vec<_> = core.threads().collect();
    let [crashed, main] = [0, 1].map(|index| backtrace(&threads[index]));
    let names: Vec<_> = crashed.iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["handler", "compare", "worker"]);
    assert!(crashed[0].1.is_calling() && !crashed[1].1.is_calling());
    for (frame, path, value) in [
        (&crashed[0].1, "number", "11"),
        (&crashed[1].1, "depth", "12"),
        (&crashed[1].1, "row[2]", "30"),
        (&crashed[2].1, "ratio", "2.5"),
        (&main[0].1, "answer", "42"),
    ] {
        assert_eq!(print(frame, path), value, "{path}");
    }

    let error = |name, program| Core::open(&scratch.path(name), program).err().unwrap();
    run(&scratch, "clang-22 -g -O2 doomed.c -o other");
    let other = Program::open(&scratch.path("other")).unwrap();
    assert!(error("core", &other).to_string().contains("another build"));
    assert!(
        error("other", &other)
            .to_string()
            .contains("not the core file")
    );

    // A core is often cut short, by a limit or a full disk.
    let bytes = std::fs::read(scratch.path("core")).unwrap();
    scratch.write("short", &bytes[..bytes.len() / 2]);
    assert!(error("short", &program).to_string().contains("cut short"));
}
