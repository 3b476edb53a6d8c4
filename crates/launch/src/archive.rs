//! Replaces one member of a GNU archive, and leaves every other byte as it is.

use std::ops::Range;

const MAGIC: &[u8] = b"!<arch>\n";
const HEADER_BYTES: usize = 60;
const SIZE_FIELD: Range<usize> = 48..58;

pub struct Member<'a> {
    pub name: &'a [u8],
    pub data: Range<usize>,
}

fn decimal(field: &[u8]) -> Option<usize> {
    str::from_utf8(field).ok()?.trim().parse().ok()
}

/// `None` for anything but a whole archive. The symbol index is named `/`.
pub fn members(archive: &[u8]) -> Option<Vec<Member<'_>>> {
    let (mut members, mut long_names) = (Vec::new(), &[][..]);
    let mut at = archive.starts_with(MAGIC).then_some(MAGIC.len())?;
    while at < archive.len() {
        let header = archive.get(at..at + HEADER_BYTES)?;
        let data =
            at + HEADER_BYTES..(at + HEADER_BYTES).checked_add(decimal(&header[SIZE_FIELD])?)?;
        let (contents, field) = (archive.get(data.clone())?, header[..16].trim_ascii_end());
        let name = match field.strip_prefix(b"/").and_then(decimal) {
            Some(offset) => long_names
                .get(offset..)?
                .split(|&byte| byte == b'/')
                .next()?,
            None if field.starts_with(b"/") => field,
            None => field.strip_suffix(b"/").unwrap_or(field),
        };
        if name == b"//" {
            long_names = contents;
        }
        at = data.end.next_multiple_of(2);
        members.push(Member { name, data });
    }
    Some(members)
}

/// `None` if the offsets in the symbol index take, or would take, more than 32 bits.
pub fn replace(
    archive: &[u8],
    members: &[Member],
    old: &Member,
    contents: &[u8],
) -> Option<Vec<u8>> {
    let (header, old_end) = (
        old.data.start - HEADER_BYTES,
        old.data.end.next_multiple_of(2),
    );
    let mut new = [&archive[..old.data.start], contents].concat();
    new[header..][SIZE_FIELD].copy_from_slice(format!("{:<10}", contents.len()).as_bytes());
    new.resize(new.len().next_multiple_of(2), b'\n');
    let new_end = new.len();
    new.extend(archive.get(old_end..).unwrap_or_default());
    match members.first()? {
        Member {
            name: b"/SYM64/", ..
        } => return None,
        Member { name: b"/", data } => {
            let (count, offsets) = new[data.clone()].split_first_chunk_mut()?;
            for field in offsets
                .as_chunks_mut()
                .0
                .iter_mut()
                .take(u32::from_be_bytes(*count) as usize)
            {
                if let Some(distance) = (u32::from_be_bytes(*field) as usize).checked_sub(old_end) {
                    *field = u32::try_from(new_end + distance).ok()?.to_be_bytes();
                }
            }
        }
        _ => {}
    }
    Some(new)
}
