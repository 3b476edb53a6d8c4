// `item` of the inlined `store` is in a slot. gdb must not look for `item@entry` in `work`'s caller.
use std::hint::black_box;
#[inline(never)]
fn note(v: u64) {
    black_box(v); // STOP
}
#[inline(always)]
fn store(all: &mut Vec<(String, Option<u64>)>, item: (String, Option<u64>)) {
    note(1);
    all.push(item);
}
#[inline(never)]
fn work(all: &mut Vec<(String, Option<u64>)>, make: fn() -> (String, Option<u64>)) {
    store(all, make());
}
fn main() {
    work(black_box(&mut Vec::new()), black_box(|| ("a".into(), None)));
}
