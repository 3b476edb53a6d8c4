use std::hint::black_box;
#[inline(never)]
fn note(v: u64) {
    black_box(v);
}
#[inline(never)]
fn list(all: &[u32], bias: u64) {
    for (index, item) in all.iter().enumerate() {
        let weight = *item as u64 * 3;
        note(weight + bias); // SHOWS index = 0; weight = 12; *item = 4
    }
}
fn main() {
    list(black_box(&[4, 5, 6]), black_box(2));
}
