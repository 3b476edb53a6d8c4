//! MIR text: a YAML stream whose first document may be IR, and whose others are functions.

mod body;
mod documents;
mod error;
mod header;
mod instruction;
mod names;
mod numbering;
mod operand;
mod scan;
mod sites;
mod write;
pub(crate) mod yaml;

use dbgkeep_ir::Module;
use rayon::prelude::*;

use self::documents::Document;
use self::error::Parsed;
use crate::model::{EmbeddedText, MachineFunction, MirFile, Position};
use crate::passable::find_target;

pub use self::error::ReadError;
pub use write::write;

/// Spans are 32 bits wide, and repairs may add to a function's text.
const SIZE_LIMIT_BYTES: usize = 1 << 31;

/// Reads MIR as llc prints it or as people write it, for any target.
///
/// What llc prints but cannot read is repaired on the way, so that it can read what [`write`] gives.
pub fn read(text: &[u8]) -> Result<MirFile, ReadError> {
    if text.len() > SIZE_LIMIT_BYTES {
        return Err(ReadError::new(
            Position { line: 1, column: 1 },
            "MIR may be at most 2 GiB",
        ));
    }
    let (embedded, documents) = documents::split(text);
    let (module, functions) = rayon::join(
        || {
            embedded
                .as_ref()
                .map_or_else(|| Ok(Module::new()), read_module)
        },
        || documents.par_iter().map(read_function).collect::<Vec<_>>(),
    );
    let module = module?;
    let functions = functions.into_iter().collect::<Parsed<Vec<_>>>()?;
    let target = find_target(&module, &functions);
    let mut file = MirFile {
        functions,
        module,
        embedded,
        target,
    };
    names::resolve(&mut file)?;
    Ok(file)
}

fn read_module(embedded: &EmbeddedText) -> Parsed<Module> {
    dbgkeep_ir::text::read(&embedded.text).map_err(|error| {
        let column = error.column() as u32 + embedded.indent;
        ReadError::new(
            Position {
                line: error.line() as u32,
                column,
            },
            error.message(),
        )
    })
}

fn read_function(document: &Document) -> Parsed<MachineFunction> {
    let mut function = header::read(document)?;
    body::read(&mut function, document.body, document.body_line)?;
    sites::attach(&mut function, document.numbers_sites_by_position)?;
    body::drop_unnamed_variables(&mut function);
    header::separate_shared_slots(&mut function);
    Ok(function)
}
