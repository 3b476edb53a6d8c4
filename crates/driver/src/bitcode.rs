//! Turns bitcode into text with an installed `llvm-dis`.
//!
//! The release that wrote the file is preferred, since a newer one rewrites the IR into a dialect
//! that the producer cannot read back.

use std::io::{self, Seek, Write};
use std::process::Command;

use crate::llvm_tools::{LlvmTools, Tool};

const MAGIC: &[u8] = b"BC\xC0\xDE";
const WRAPPER_MAGIC: &[u8] = b"\xDE\xC0\x17\x0B";

/// The oldest release whose text the reader is made for, and the newest.
const OLDEST_MAJOR: u32 = 14;
const NEWEST_MAJOR: u32 = 22;

/// The first release that can be told not to strip debug info that it finds invalid.
const FIRST_THAT_KEEPS_INVALID: u32 = 17;

#[derive(Debug, thiserror::Error)]
pub enum BitcodeError {
    #[error(
        "reading this bitcode needs `llvm-dis` {0} or newer, and none was found\n\
         help: install it (`apt install llvm-{0}`), or name its folder with `--llvm-bin DIR`"
    )]
    NoTool(u32),
    #[error("`{tool}` cannot read this bitcode: {message}")]
    Rejected { tool: String, message: String },
    #[error("cannot run `llvm-dis`: {0}")]
    Io(#[from] io::Error),
}

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

pub fn disassemble(bitcode: &[u8], tools: &LlvmTools) -> Result<Vec<u8>, BitcodeError> {
    let producer = producer_major(bitcode).filter(|&major| major >= OLDEST_MAJOR);
    let mut candidates = tools.releases("llvm-dis");
    match producer {
        Some(major) => candidates.retain(|tool| tool.major >= major),
        None => candidates.reverse(),
    }
    // A file, because two pipes would need a thread each.
    let mut file = tempfile::tempfile()?;
    file.write_all(bitcode)?;
    let mut first_failure = None;
    for tool in candidates {
        file.rewind()?;
        match run(&tool, file.try_clone()?) {
            Ok(text) => return Ok(text),
            Err(error) => first_failure.get_or_insert(error),
        };
    }
    Err(first_failure.unwrap_or(BitcodeError::NoTool(producer.unwrap_or(NEWEST_MAJOR))))
}

fn run(tool: &Tool, bitcode: std::fs::File) -> Result<Vec<u8>, BitcodeError> {
    let output = Command::new(&tool.path)
        .args(
            (tool.major >= FIRST_THAT_KEEPS_INVALID).then_some("-disable-auto-upgrade-debug-info"),
        )
        .args(["-", "-o", "-"])
        .stdin(bitcode)
        .output()?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    // Text from which the debug info was stripped would hide the very faults that we look for.
    let stripped = stderr
        .lines()
        .find(|line| line.contains("warning: ignoring"));
    if output.status.success() && stripped.is_none() {
        return Ok(output.stdout);
    }
    let message = stripped
        .or(stderr.lines().next())
        .map_or(output.status.to_string(), str::to_owned);
    Err(BitcodeError::Rejected {
        tool: tool.path.display().to_string(),
        message,
    })
}

/// The release named in the identification block, with which bitcode has begun since LLVM 3.8.
fn producer_major(bitcode: &[u8]) -> Option<u32> {
    const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
    const UNABBREVIATED: u32 = 3;
    let start = match bitcode.strip_prefix(WRAPPER_MAGIC) {
        Some(header) => u32::from_le_bytes(*header.get(4..)?.first_chunk()?) as usize,
        None => 0,
    };
    // After the magic: a word that enters block 13 with 5-bit abbreviation ids, and its length.
    let block = bitcode
        .get(start..)?
        .strip_prefix(MAGIC)?
        .strip_prefix(b"\x35\x14\0\0")?
        .get(4..)?;
    let mut bits = block
        .iter()
        .flat_map(|byte| (0..8).map(move |bit| u32::from(byte >> bit & 1)));
    let mut take =
        |width: u32| (0..width).try_fold(0, |value, bit| Some(value | bits.next()? << bit));
    // The definition of an abbreviation for strings of 6-bit characters; the name's record follows.
    take(27)?;
    let is_unabbreviated = take(5)? == UNABBREVIATED;
    let mut chunked = || {
        let low = take(6)?;
        if is_unabbreviated && low >= 32 {
            Some(low - 32 + (take(6)? << 5))
        } else {
            Some(low)
        }
    };
    // An unabbreviated record starts with its code; both go on with the length.
    (0..1 + u32::from(is_unabbreviated)).try_for_each(|_| chunked().map(drop))?;
    let character = |value: u32| {
        if is_unabbreviated {
            value as u8
        } else {
            CHAR6[value as usize]
        }
    };
    let name: String = (0.."LLVM22.".len())
        .map(|_| chunked().map(character).map(char::from))
        .collect::<Option<_>>()?;
    name.strip_prefix("LLVM")?.split('.').next()?.parse().ok()
}
