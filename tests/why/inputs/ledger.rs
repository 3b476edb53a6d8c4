//! A library with two wrong values, and a function that its users compile.
use std::hint::black_box;
#[inline(never)]
fn note(v: u64) {
    black_box(v);
}
#[inline(never)]
fn double_all(mut batch: [u64; 8]) -> u64 {
    for v in batch.iter_mut() {
        *v *= 2;
    }
    black_box(&batch)[0]
}

#[inline(never)]
pub fn submit(first: u64) -> u64 {
    let batch = [first; 8];
    let head = double_all(batch);
    note(head);
    head
}

#[inline(never)]
pub fn ring(ticket: u64) {
    let slot = ticket % 16;
    // Only the use below is guarded.
    note(1);
    note(if ticket < 16 { slot } else { 99 });
}

#[inline]
pub fn twice(value: u64) -> u64 {
    note(value);
    value * 2
}
