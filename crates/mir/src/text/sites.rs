//! Ties the entries of `callSites` and `calledGlobals` to their calls.
//!
//! An entry names a block and an offset. llc prints the block's number there, but reads its place
//! in the layout. We accept either and write the place.

use std::fmt::Write;

use hashbrown::HashMap;

use super::ReadError;
use super::documents::BY_POSITION_NOTE;
use super::error::Parsed;
use super::yaml::{Node, Value};
use crate::model::{Instruction, Kind, MachineFunction, Operand, Site};

const LISTS: [&str; 2] = ["callSites", "calledGlobals"];

pub(super) fn attach(function: &mut MachineFunction, is_by_position: bool) -> Parsed<()> {
    let mut entries: Vec<(&str, Node, (usize, usize))> = Vec::new();
    for list in LISTS {
        if !function.fields.list(list)?.is_empty()
            && let Some(Value::Sequence(nodes)) =
                function.fields.remove(list).map(|node| node.value)
        {
            for node in nodes {
                let place = (node.required("bb")?, node.required("offset")?);
                entries.push((list, node, place));
            }
        }
    }
    let blocks = &function.blocks;
    let numbered: HashMap<usize, _> = blocks
        .iter()
        .map(|block| (block.number as usize, block))
        .collect();
    let find = |by_number: bool, (block, offset): (usize, usize)| {
        let block = if by_number {
            numbered.get(&block).copied()
        } else {
            blocks.get(block)
        };
        block?.instructions.get(offset)
    };
    let calls_found = |by_number| {
        let found = entries.iter().filter_map(|entry| find(by_number, entry.2));
        found
            .filter(|instruction| looks_like_call(function, instruction))
            .count()
    };
    let by_number = !is_by_position && calls_found(true) >= calls_found(false).max(1);

    let mut sites = Vec::with_capacity(entries.len());
    for (list, node, place) in entries {
        let no_call =
            || ReadError::new(node.position, "no instruction is at this block and offset");
        let call = find(by_number, place).ok_or_else(no_call)?.position;
        if let Value::Mapping(mut fields) = node.value {
            fields
                .0
                .retain(|(key, _)| !matches!(&**key, "bb" | "offset"));
            sites.push(Site { list, call, fields });
        }
    }
    function.sites = sites;
    Ok(())
}

fn looks_like_call(function: &MachineFunction, instruction: &Instruction) -> bool {
    function
        .operands(instruction)
        .iter()
        .any(|operand| matches!(operand, Operand::Mask(_)))
}

pub(super) fn write(function: &MachineFunction, out: &mut String) {
    if function.sites.is_empty() {
        return;
    }
    let mut places: HashMap<_, _> = function
        .sites
        .iter()
        .map(|site| (site.call, None))
        .collect();
    for (index, block) in function.blocks.iter().enumerate() {
        let instructions = block.instructions.iter().enumerate();
        for (offset, code) in instructions.filter(|(_, it)| it.kind == Kind::Code) {
            places
                .entry(code.position)
                .and_modify(|place| *place = Some((index, offset)));
        }
    }
    if (0..)
        .zip(&function.blocks)
        .any(|(index, block)| block.number != index)
    {
        out.extend([BY_POSITION_NOTE, "\n"]);
    }
    for sites in function.sites.chunk_by(|a, b| a.list == b.list) {
        out.extend([sites[0].list, ":\n"]);
        for site in sites {
            if let Some((block, offset)) = places[&site.call] {
                write!(out, "  - {{ bb: {block}, offset: {offset}")
                    .expect("a string takes any text");
                site.fields.write_flow_fields(out, ", ");
                out.push_str(" }\n");
            }
        }
    }
}
