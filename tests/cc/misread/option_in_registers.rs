// `found` is Some(700), in registers, and `all` is [Some(5), None].
// gdb 13 reads the fields of such enums as those of their first variant.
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
fn work(k: u64, all: &[Option<u64>]) -> u64 {
    let found = find(k);
    note(0); // STOP
    found.unwrap_or(1) + black_box(all).len() as u64
}
fn main() {
    note(work(black_box(7), black_box(&[Some(5), None])));
}
