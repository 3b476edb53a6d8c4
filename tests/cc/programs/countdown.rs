use std::hint::black_box;
static SIZES: [u32; 3] = [5, 3, 4];
#[inline(never)]
fn note(v: u64) {
    black_box(v);
}
#[inline(never)]
fn reversed(which: usize) {
    let count = SIZES[which % 3] as u64;
    for index in (0..count).rev() {
        note(index * 8 + 100); // SHOWS index = 4
    }
}
#[inline(never)]
fn drained(which: usize) {
    let mut left = SIZES[which % 3] as u64;
    while left > 0 {
        left -= 1;
        note(left * 24 + 7); // SHOWS left = 2
    }
}
fn main() {
    reversed(black_box(0));
    drained(black_box(1));
}
