//! The suffixes that LLVM gives to a symbol when it moves, renames or clones what it stands for.

/// ThinLTO's, for a local that another module is to use; that of a clone for constant arguments; and our own.
const NUMBERED: [&[u8]; 4] = [
    b".llvm",
    b".specialized",
    b".memprof",
    dbgkeep_ir::Import::SUFFIX,
];

fn without_number(name: &[u8]) -> Option<&[u8]> {
    let dot = name.iter().rposition(|&byte| byte == b'.')?;
    let digits = &name[dot + 1..];
    (!digits.is_empty() && digits.iter().all(u8::is_ascii_digit)).then(|| &name[..dot])
}

/// The name that it had in its own module, unless a link of whole modules has numbered it.
pub fn original(mut name: &[u8]) -> &[u8] {
    while let Some(rest) = without_number(name)
        .and_then(|rest| NUMBERED.iter().find_map(|word| rest.strip_suffix(*word)))
    {
        name = rest;
    }
    name
}

/// The names that it may have had, the likelier first. Full LTO numbers a local whose name is taken.
pub fn originals(name: &[u8], is_link_time: bool) -> impl Iterator<Item = &[u8]> {
    let name = original(name);
    [name]
        .into_iter()
        .chain(without_number(name).filter(|_| is_link_time))
}

/// Rust's mangled names stand for the same code in every module.
pub fn is_rust(name: &[u8]) -> bool {
    let hash = name.len().checked_sub(20).map(|start| &name[start..]);
    name.starts_with(b"_R")
        || name.starts_with(b"_ZN") && hash.is_some_and(|it| it.starts_with(b"17h"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_copies_lose_their_suffix() {
        assert_eq!(original(b"f.specialized.2.llvm.77"), b"f");
        assert_eq!(original(b"f.cold.1"), b"f.cold.1");
        assert_eq!(
            Vec::from_iter(originals(b"f.buffer.3", false)),
            [b"f.buffer.3"]
        );
        assert_eq!(originals(b"f.12", true).last().unwrap(), b"f");
    }
}
