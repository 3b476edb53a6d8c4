//! The frames of a stack that nothing follows.

use dbgkeep_dwarf::{MachineFrame, demangle};
use dbgkeep_shadow::{Frame, Gap, unknown_variables};

use crate::tracer::ThreadState;

/// What the debug info or the symbols say. With a `gap`, the variables are listed as unknown for that reason.
pub fn frames_of(thread: &ThreadState, frame: &MachineFrame, gap: Option<&Gap>) -> Vec<Frame> {
    let described = frame.frames().into_iter().map(|it| Frame {
        function: it.function.qualified_name().into_owned(),
        file: it.position.file.to_owned(),
        line: it.position.line,
        variables: gap.map_or_else(Vec::new, |gap| unknown_variables(&it, &[], gap)),
    });
    let described: Vec<_> = described.collect();
    if !described.is_empty() {
        return described;
    }
    let module = thread.module_of(frame);
    let symbol = module
        .info
        .symbols()
        .iter()
        .find(|it| it.addresses.contains(&frame.address()));
    let name = symbol.map(|it| demangle(it.name.as_bytes()).unwrap_or_else(|| it.name.clone()));
    vec![Frame {
        function: name.unwrap_or_else(|| "??".to_owned()),
        file: module.path.to_string_lossy().into_owned(),
        ..Frame::default()
    }]
}

/// How many of a stack's frames to show: as in gdb, none beyond `main`.
pub fn up_to_main(frames: &[Frame]) -> usize {
    let is_main = |it: &Frame| {
        it.function == "main"
            || it
                .function
                .split_once("::")
                .is_some_and(|it| it.1 == "main")
    };
    frames
        .iter()
        .position(is_main)
        .map_or(frames.len(), |it| it + 1)
}
