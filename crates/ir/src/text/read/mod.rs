//! The reader: a recursive-descent parser straight over the bytes.
//!
//! A large file is cut into pieces (`split.rs`), each piece is parsed into a module of its own,
//! and `link.rs` joins those in file order, so that ids do not depend on the number of threads.
//!
//! It checks syntax, that every name is defined once, and that uses have the type of their
//! definition. Debug info that parses is accepted however wrong, for the lints to explain.

mod attribute;
mod call;
mod comment;
mod constant;
mod cursor;
mod error;
mod exception;
mod fields;
mod fragment;
mod function;
mod global;
mod instruction;
mod link;
mod locals;
mod memory;
mod metadata;
mod number;
mod printed;
mod record;
mod remap;
mod split;
mod summary;
mod top_level;
mod types;

use std::ops::Range;

pub use error::ReadError;
use hashbrown::HashMap;
use rayon::prelude::*;

use self::error::{Fault, Parsed};
use self::fragment::{Fragment, Unresolved};
use self::link::{LinkFault, link};
use self::locals::Locals;
use super::without_bom;
use crate::{Body, MdId, Module, Name, TypeId};

/// Offsets into the input are 32 bits.
pub const MAX_INPUT_BYTES: usize = u32::MAX as usize - 1;

/// How deep types, constants and unnumbered metadata may nest.
pub const MAX_NESTING: u32 = 256;

/// Reads a module.
pub fn read(text: &[u8]) -> Result<Module, ReadError> {
    read_releasing(text, &|_| {})
}

/// As [`read`]. `release` is told of each part of a large text that has been read, and is
/// needed again only to explain a fault.
pub fn read_releasing(
    text: &[u8],
    release: &(dyn Fn(Range<usize>) + Sync),
) -> Result<Module, ReadError> {
    if text.len() > MAX_INPUT_BYTES {
        return Err(Fault::new(0, "the file is larger than the limit of 4 GiB").locate(b""));
    }
    let mut head = Parser::new(text, Module::new());
    head.header().map_err(|fault| fault.locate(text))?;
    let pieces = split::pieces(text, head.at, rayon::current_num_threads());
    // A cut in the wrong place makes a piece fail, and so does a real fault. Reading in one
    // piece settles which it was, and finds the first fault in the file.
    let in_pieces = (pieces.len() > 1)
        .then(|| read_pieces(&head, pieces, release))
        .flatten();
    in_pieces.map_or_else(|| read_whole(head).map_err(|fault| fault.locate(text)), Ok)
}

/// Reads `!12`, or a node written out, from the front of `text`, and counts the bytes it took.
pub fn read_metadata(module: &mut Module, text: &[u8]) -> Result<(MdId, usize), ReadError> {
    let mut parser = Parser::new(text, std::mem::take(module));
    parser.is_linked = true;
    let node = parser.standalone_node().map_err(|fault| fault.locate(text));
    let length = text[..parser.at].trim_ascii_end().len();
    *module = parser.module;
    Ok((node?, length))
}

fn read_pieces(
    head: &Parser<'_>,
    pieces: Vec<Range<usize>>,
    release: &(dyn Fn(Range<usize>) + Sync),
) -> Option<Module> {
    let parse = |(index, piece): (usize, Range<usize>)| {
        let mut parser = head.clone();
        parser.text = &head.text[..piece.end];
        if index > 0 {
            parser.forget_header();
            parser.start_at(piece.start);
        }
        parser.finish().ok().inspect(|_| release(piece))
    };
    // In the order of the file, so that the code is begun first and the quicker metadata fills the gaps.
    let numbered = pieces.into_iter().enumerate().par_bridge();
    let mut parsed: Vec<_> =
        (numbered.map(|piece| Some((piece.0, parse(piece)?)))).collect::<Option<_>>()?;
    parsed.sort_by_key(|piece| piece.0);
    link(parsed.into_iter().map(|piece| piece.1).collect()).ok()
}

fn read_whole(mut head: Parser<'_>) -> Parsed<Module> {
    match link(vec![head.clone().finish()?]) {
        Ok(module) => Ok(module),
        Err(LinkFault::At(fault)) => Err(fault),
        // Uses of metadata are too many to remember where each was, so look again.
        Err(LinkFault::UndefinedNode(number)) => {
            head.undefined_node = Some(number);
            Err(head.finish().err().expect("linking met a use of the node"))
        }
    }
}

#[derive(Clone)]
struct Parser<'t> {
    text: &'t [u8],
    /// Always at the start of a token, or at the end.
    at: usize,
    /// The last stretch between two tokens that held a comment.
    comments: Range<usize>,
    depth: u32,
    module: Module,
    unresolved: Unresolved,
    /// The module is a finished one, so references resolve at once.
    is_linked: bool,
    /// A node known to have no definition: its first use is the fault to report.
    undefined_node: Option<u32>,
    /// `%name = type i32`, with the length of its text once written out.
    type_aliases: HashMap<Name, (TypeId, usize)>,
    expanded_alias_bytes: usize,
    /// The nodes made so far for each spelling of an expression.
    expressions: HashMap<&'t [u8], MdId>,
    empty_expression: Option<MdId>,
    /// The function being read. Its buffers are reused for the next.
    body: Body,
    locals: Locals<'t>,
}

impl<'t> Parser<'t> {
    fn new(text: &'t [u8], module: Module) -> Self {
        let mut parser = Self {
            text,
            at: 0,
            comments: 0..0,
            depth: 0,
            module,
            unresolved: Unresolved::default(),
            is_linked: false,
            undefined_node: None,
            type_aliases: HashMap::new(),
            expanded_alias_bytes: 0,
            expressions: HashMap::new(),
            empty_expression: None,
            body: Body::default(),
            locals: Locals::default(),
        };
        parser.start_at(text.len() - without_bom(text).len());
        parser
    }

    /// Keeps what the header says about types, but leaves defining them to the first piece.
    fn forget_header(&mut self) {
        self.module.named_structs.clear();
        self.module.assembly.clear();
        self.module.comment = None;
    }

    fn finish(mut self) -> Parsed<Fragment> {
        while !self.is_at_end() {
            self.entity()?;
        }
        Ok(Fragment {
            module: self.module,
            unresolved: self.unresolved,
        })
    }
}
