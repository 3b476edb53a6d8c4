// `found` is Some(700), in registers. gdb 13 reads such an enum's fields as those of its first variant.
use std::hint::black_box;
#[inline(never)]
fn note(v: u64) {
    black_box(v);
}
#[inline(never)]
fn find(k: u64) -> Option<u64> {
    (k > 3).then_some(k * 100)
}
#[inline(never)]
fn work(k: u64) -> u64 {
    let found = find(k);
    note(0); // STOP
    found.unwrap_or(1)
}
fn main() {
    note(work(black_box(7)));
}
