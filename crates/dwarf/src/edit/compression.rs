//! The contents of sections that `-gz` compressed.

use std::io::Write;

use object::{CompressedData, CompressionFormat};

use crate::Error;

const ZLIB: u64 = 1;
const ZSTD: u64 = 2;
/// The format, the size and the alignment of the contents.
const HEADER_BYTES: usize = 24;

pub fn expand(stored: &[u8]) -> Result<Vec<u8>, Error> {
    let (header, data) = (stored.split_first_chunk::<HEADER_BYTES>())
        .ok_or_else(|| Error::Elf("a compressed section is cut short".into()))?;
    let word = |index: usize| u64::from_le_bytes(header.as_chunks().0[index]);
    let format = match word(0) {
        ZLIB => CompressionFormat::Zlib,
        ZSTD => CompressionFormat::Zstandard,
        _ => CompressionFormat::Unknown,
    };
    Ok(CompressedData {
        format,
        data,
        uncompressed_size: word(1),
    }
    .decompress()?
    .into_owned())
}

/// Always with zlib, which every linker reads. Debug sections need no alignment.
pub fn compress(contents: &[u8]) -> Vec<u8> {
    let header = [ZLIB, contents.len() as u64, 1]
        .map(u64::to_le_bytes)
        .concat();
    let mut encoder = flate2::write::ZlibEncoder::new(header, flate2::Compression::default());
    let written = encoder.write_all(contents).and_then(|()| encoder.finish());
    written.expect("writing to memory does not fail")
}
