// `text` is Some("67"), and not in memory: gdb 13 must not abort on it.
#[inline(never)]
fn note(n: usize) {
    std::hint::black_box(n);
}
#[inline(never)]
fn field(bytes: &[u8]) -> Option<usize> {
    let text = std::str::from_utf8(bytes).ok();
    let n: usize = text.and_then(|s| s.parse().ok())?;
    note(n); // STOP
    Some(n + 1)
}
fn main() {
    println!("{:?}", field(std::hint::black_box(b"67")));
}
