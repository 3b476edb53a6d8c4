// `base` stays 15, though rustc gives it one slot with `height`.
use std::hint::black_box;
#[inline(never)]
fn note(v: u64) {
    black_box(v);
}
#[inline(never)]
fn climb(start: u64, steps: u64) -> u64 {
    let base = start * 3;
    let mut height = base;
    if steps > 1 { height += steps; }
    note(height); // STOP
    height
}
fn main() { assert!(climb(black_box(5), black_box(4)) == 19); }
