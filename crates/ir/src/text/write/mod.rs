//! The writer. It lays text out as LLVM does, in the dialect that the module was read in.

mod attribute;
mod call;
mod constant;
mod function;
mod global;
mod instruction;
mod metadata;
mod printer;
mod record;
pub mod show;
mod slots;
mod top_level;
mod types;

use rayon::prelude::*;

use self::printer::{Printer, Shared};
use crate::global::Presence;
use crate::{GlobalId, MdId, Module};

/// Nodes are printed in runs of this many, each run by one thread.
const NODES_PER_RUN: usize = 4096;

/// The module as text. Metadata keeps its numbers, and added nodes follow the others.
pub fn write(module: &Module) -> Vec<u8> {
    let shared = Shared::new(module);
    let print = |part: &dyn Fn(&mut Printer<'_>)| {
        let mut printer = Printer::new(&shared);
        part(&mut printer);
        printer.out
    };
    let is_written = |id: &GlobalId| {
        module.global(*id).presence == Presence::Written
            && module.global(*id).as_function().is_some()
    };
    let functions: Vec<GlobalId> = module.globals.ids().filter(is_written).collect();
    let nodes: Vec<MdId> = module
        .metadata
        .ids()
        .filter(|&id| module.metadata.number(id).is_some())
        .collect();

    let mut parts = vec![print(&|printer| printer.before_functions())];
    parts.par_extend(
        functions
            .par_iter()
            .map(|&id| print(&|printer| printer.function(id))),
    );
    parts.push(print(&|printer| printer.after_functions()));
    parts.extend((!nodes.is_empty()).then(|| b"\n".to_vec()));
    let runs = nodes.par_chunks(NODES_PER_RUN);
    parts.par_extend(
        runs.map(|run| print(&|printer| run.iter().for_each(|&id| printer.node_definition(id)))),
    );
    parts.push(print(&|printer| printer.summary()));

    let mut text = Vec::with_capacity(parts.iter().map(Vec::len).sum());
    parts.into_iter().for_each(|part| text.extend(part));
    text
}
