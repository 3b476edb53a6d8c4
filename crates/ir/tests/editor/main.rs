//! The editor and the control-flow analyses, each against a model that shares none of its logic.

mod blocks;
mod dominators;
mod flat_list;
mod salvage;
mod salvage_debuggers;
mod use_lists;

use dbgkeep_ir::edit::Editor;
use dbgkeep_ir::{BlockId, InstId, text};
use dbgkeep_testkit::Scratch;

/// Edits `@f`, and returns the module's text once LLVM has verified it.
#[track_caller]
fn edited(ir: &str, edit: impl FnOnce(&mut Editor<'_>)) -> String {
    let mut module = text::read(ir.as_bytes()).unwrap();
    module.edit(module.find_global(b"f").unwrap(), edit);
    verified(&module)
}

#[track_caller]
fn verified(module: &dbgkeep_ir::Module) -> String {
    let output = text::write(module);
    let finished = Scratch::new().try_run("opt-22", &["-disable-output", "-"], &output);
    let output = String::from_utf8(output).unwrap();
    assert_eq!(
        (finished.code, &*finished.stderr),
        (Some(0), ""),
        "{output}"
    );
    output
}

fn block(editor: &Editor<'_>, name: &str) -> BlockId {
    let mut blocks = editor.blocks();
    blocks
        .find(|&it| editor.name(it) == Some(name.as_bytes()))
        .unwrap()
}

fn inst(editor: &Editor<'_>, name: &str) -> InstId {
    let mut insts = editor.insts();
    insts
        .find(|&it| editor.name(it) == Some(name.as_bytes()))
        .unwrap()
}
